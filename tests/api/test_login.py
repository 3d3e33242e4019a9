"""`freshberg login` and `logout`."""

import re
import stat
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import parse_qs, urlsplit

import pytest
import requests

from harness import RawTable, Server, wait_until
from harness.access import ADMIN_SECRET, SignedIn
from harness.commands import Commands
from harness.issuer import SignInIssuer, bearing
from harness.openapi import check_response


@pytest.fixture(scope="module")
def running_issuer(tmp_path_factory):
    with SignInIssuer(tmp_path_factory.mktemp("issuer")) as running:
        yield running


@pytest.fixture
def issuer(running_issuer):
    running_issuer.person, running_issuer.lifetime_seconds = {"sub": "ana"}, 3600
    running_issuer.refresh_tokens.clear()
    return running_issuer


@pytest.fixture(scope="module")
def shared_server(tmp_path_factory, postgres, running_issuer):
    flags = ["--admin-secret", ADMIN_SECRET, *running_issuer.server_flags]
    with Server(
        tmp_path_factory.mktemp("login"), *flags, database=postgres.new_database()
    ) as server:
        SignedIn(server.url).grant("user:ana", "monitor")
        yield server


@pytest.fixture
def freshberg(server, issuer, tmp_path):
    return Commands(server.url, XDG_CONFIG_HOME=str(tmp_path), BROWSER="")


def address_in(login):
    login.wait_for("state=")
    return wait_until(lambda: re.search(r"(http://\S+)\n", login.said))[1]


def sign_in(freshberg):
    with freshberg.start("login") as login:
        requests.get(address_in(login), timeout=30)
        return login.finish(), login.said


def test_a_login_serves_the_other_commands_until_logout(server, issuer, freshberg, tmp_path):
    check_response(server.client().send("GET", "/v1/access/sign-in"))
    assert 'run "freshberg login"' in freshberg("status", status=1)
    status, said = sign_in(freshberg)
    assert status == 0 and f"Signed in to {server.url} as user:ana.\n" in said
    freshberg("status", "--url", f"{server.url}/v1/")
    token = freshberg("login", "--print-token").strip()
    assert bearing(server.url, token).get("/v1/access/me")["principal"] == "user:ana"
    [file] = (tmp_path / "freshberg/logins").iterdir()
    assert stat.S_IMODE(file.stat().st_mode) == 0o600 and token not in said

    other_address = server.url.replace("127.0.0.1", "localhost")
    assert "needs you to sign in" in freshberg("status", "--url", other_address, status=1)
    freshberg("client", "list", "--credential", f"admin:{ADMIN_SECRET}")
    assert "Signed out" in freshberg("logout")
    assert not file.exists() and not issuer.refresh_tokens
    assert "not signed in" in freshberg("login", "--print-token", status=1)


def test_only_the_redirect_that_knows_the_state_counts(freshberg):
    with freshberg.start("login") as login:
        address = address_in(login)
        [back] = parse_qs(urlsplit(address).query)["redirect_uri"]
        assert requests.get(f"{back}?code=planted&state=guess", timeout=30).status_code == 404
        assert "close this tab" in requests.get(address, timeout=30).text
        assert login.finish() == 0, login.said


@pytest.mark.parametrize(
    ("person", "words"), [(None, "access_denied"), ({"aud": "another"}, "audience")]
)
def test_a_refusal_is_told_and_nothing_is_kept(issuer, freshberg, tmp_path, person, words):
    issuer.person = person
    status, said = sign_in(freshberg)
    assert status == 1 and words in said
    assert not list(tmp_path.rglob("*.json"))


def test_a_device_waits_for_its_code_to_be_confirmed(issuer, freshberg):
    issuer.person = None
    with freshberg.start("login", "--device") as login:
        login.wait_for("confirm the code ABCD")
        wait_until(lambda: "device_code" in issuer.requests[-1].form)
        issuer.person = {"sub": "ana"}
        assert login.finish() == 0, login.said
    freshberg("status")


def test_commands_that_run_together_renew_the_token_in_turn(server, issuer, freshberg):
    issuer.lifetime_seconds = 0
    sign_in(freshberg)
    first = set(issuer.refresh_tokens)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: freshberg("status"), range(8)))
    assert len(issuer.refresh_tokens) == 1 and issuer.refresh_tokens != first

    admin = SignedIn(server.url)
    table = RawTable.create(admin, admin.new_namespace(), {"freshness.stale-after": "1h"})
    with freshberg.start("check", table.dotted, "--wait=1m") as check:
        check.wait_for("waiting")
        table.add_snapshot()
        assert check.finish() == 0, check.said
    issuer.refresh_tokens.clear()
    assert "your login has ended" in freshberg("status", status=1)


def test_a_server_with_no_provider_says_so(guarded_server, tmp_path):
    freshberg = Commands(guarded_server.url, XDG_CONFIG_HOME=str(tmp_path))
    assert "--oidc-client-id" in freshberg("login", status=1)
