"""People sign in at a real Keycloak, in the dashboard and from a terminal."""

import json
import re

import pytest
from playwright.sync_api import expect

from engines.drivers import EngineError
from engines.keycloak import GROUP, PASSWORD, USER, start_keycloak
from engines.lake import Table
from engines.spark import add_catalog
from harness import RawTable, Server, wait_until
from harness.access import ADMIN_SECRET, SignedIn
from harness.browser import Dashboard, chromium
from harness.commands import Commands
from harness.processes import free_port

pytestmark = pytest.mark.thorough


@pytest.fixture(scope="module")
def port():
    return free_port()


@pytest.fixture(scope="module")
def issuer(tmp_path_factory, port):
    with start_keycloak(tmp_path_factory.mktemp("keycloak"), f"http://127.0.0.1:{port}") as url:
        yield url


@pytest.fixture(scope="module")
def catalog(tmp_path_factory, postgres, minio, issuer, port):
    with Server(
        tmp_path_factory.mktemp("catalog"),
        *minio.server_flags,
        f"--admin-secret={ADMIN_SECRET}",
        f"--oidc-issuer={issuer}",
        "--oidc-audience=freshberg",
        "--oidc-client-id=freshberg-people",
        "--oidc-user-claim=preferred_username",
        f"--listen=127.0.0.1:{port}",
        database=postgres.new_database(),
        warehouse=f"s3://{minio.new_bucket()}/warehouse",
        env=minio.server_environment,
    ) as server:
        yield server


@pytest.fixture
def admin(catalog):
    return SignedIn(catalog.url)


@pytest.fixture
def sales(admin):
    namespace = admin.new_namespace()
    admin.grant(f"group:{GROUP}", "write", namespace)
    return namespace


@pytest.fixture
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def freshberg(catalog, tmp_path):
    return Commands(catalog.url, XDG_CONFIG_HOME=str(tmp_path), BROWSER="")


def type_password(page):
    page.locator("#username").fill(USER)
    page.locator("#password").fill(PASSWORD)
    page.keyboard.press("Enter")


def test_the_dashboard_signs_in_and_out(catalog, admin, sales, issuer, browser):
    own = RawTable.create(admin, sales, {"freshness.owner": GROUP}, "orders")
    RawTable.create(admin, sales, {"freshness.owner": "bi"})
    dashboard = Dashboard(browser, catalog.url)
    dashboard.tolerate("401")
    dashboard.may_visit(issuer.partition("/realms")[0])
    page = dashboard.page
    dashboard.go("#/mine")
    page.get_by_role("button", name="Sign in at 127.0.0.1").click()
    type_password(page)
    expect(page.locator(".table-link")).to_have_text([own.dotted])
    with page.expect_response(re.compile("/revoke$")) as revocation:
        page.get_by_role("button", name=f"Sign out user:{USER}").click()
    assert revocation.value.ok
    page.get_by_role("button", name="Sign in at 127.0.0.1").click()
    expect(page.locator("#password")).to_be_visible()
    dashboard.close()


def test_spark_writes_with_the_token_of_a_login(
    catalog, admin, sales, freshberg, browser, spark, minio, tmp_path
):
    with freshberg.start("login") as login:
        page = browser.new_page()
        page.goto(wait_until(lambda: re.search(r"(http://\S+state=\S+)\n", login.said))[1])
        type_password(page)
        expect(page.locator("body")).to_contain_text("close this tab")
        assert login.finish() == 0 and f"as user:{USER}" in login.said
    token = freshberg("login", "--print-token").strip()
    add_catalog(spark, "personal", catalog.url, minio.endpoint, token=token)
    spark.sql(f"CREATE TABLE personal.{sales}.orders AS SELECT 1 AS id")
    assert spark.sql(f"SELECT * FROM personal.{sales}.orders") == [[1]]
    [commit] = Table(admin, sales, "orders").snapshot_history()
    assert commit["principal"] == f"user:{USER}"
    with pytest.raises(EngineError):
        spark.sql(f"CREATE TABLE personal.{admin.new_namespace()}.orders (id int)")

    # Keycloak takes each refresh token once, so the second renewal needs what the first gave.
    [file] = (tmp_path / "freshberg/logins").iterdir()
    for _ in range(2):
        file.write_text(json.dumps(json.loads(file.read_text()) | {"renew-at": 0}))
        renewed = freshberg("login", "--print-token").strip()
        assert renewed != token
        token = renewed
    kept = json.loads(file.read_text())
    freshberg("logout")
    file.write_text(json.dumps(kept | {"renew-at": 0}))
    assert "your login has ended" in freshberg("status", status=1)


def test_a_device_signs_in(freshberg, browser):
    with freshberg.start("login", "--device") as login:
        page = browser.new_page()
        page.goto(wait_until(lambda: re.search(r"(http://\S+user_code=\S+)\s", login.said))[1])
        type_password(page)
        page.get_by_role("button", name="Yes").click()
        expect(page.locator("body")).to_contain_text("Device Login Successful")
        assert login.finish() == 0, login.said
    freshberg("status")
