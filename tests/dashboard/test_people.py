"""Signing in at a provider, one's own tables, the report, the lineage graph and views."""

import pytest
from playwright.sync_api import expect

from harness import RawTable, wait_until
from harness.access import ADMIN_SECRET, SignedIn
from harness.browser import table_link, table_with_data
from harness.issuer import SignInIssuer
from harness.lineage import selecting
from harness.views import RawView

PHONE = {"viewport": {"width": 360, "height": 700}}


@pytest.fixture
def issuer(tmp_path):
    with SignInIssuer(tmp_path) as running:
        yield running


def test_a_person_signs_in_at_the_provider_and_finds_their_tables(
    issuer, new_server, open_dashboard
):
    server = new_server("--admin-secret", ADMIN_SECRET, *issuer.server_flags).start()
    admin = SignedIn(server.url)
    namespace = admin.new_namespace()
    admin.grant("user:ana", "monitor")
    table = table_with_data(admin, namespace, "orders", owner="Checkout")
    table_with_data(admin, namespace, "other", owner="bi")
    dashboard = open_dashboard(server)
    dashboard.tolerate("401")
    dashboard.may_visit(issuer.url)
    page = dashboard.page
    sign_in = page.get_by_role("button", name="Sign in at 127.0.0.1")

    person, issuer.person, issuer.lifetime_seconds = issuer.person, None, 2
    dashboard.go(table_link(table))
    expect(sign_in).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert").filter(has_text="refused: access_denied")).to_be_visible()
    issuer.person = person
    sign_in.click()
    expect(page.get_by_role("heading", level=1)).to_have_text(table.dotted)
    assert page.url == f"{server.url}/{table_link(table)}"
    first = set(issuer.refresh_tokens)
    wait_until(lambda: (page.title(), issuer.refresh_tokens - first)[1], "a renewal")

    page.keyboard.press("y")
    expect(page.locator(".table-link")).to_have_text([table.dotted])
    issuer.lifetime_seconds, second = 3600, set(issuer.refresh_tokens)
    wait_until(lambda: (page.title(), issuer.refresh_tokens - second)[1], "a renewal")
    page.get_by_role("button", name="Sign out user:ana").click()
    wait_until(lambda: (page.title(), not issuer.refresh_tokens)[1], "the revocation")
    sign_in.click()
    expect(page.get_by_role("button", name="Sign out user:ana")).to_be_visible()
    assert [one for one in issuer.requests if "state" in one.query][-1].query["prompt"] == "login"

    page.get_by_role("button", name="Sign out user:ana").click()
    dashboard.go("?code=planted&state=guess")
    expect(page.get_by_role("alert").filter(has_text="did not start in this tab")).to_be_visible()


def test_an_owner_can_be_chosen_and_is_remembered(dashboard, lake, sales):
    owner = f"<i>{sales}</i> & co"
    table = table_with_data(lake.rest, sales, "orders", owner=owner)
    dashboard.go("#/mine")
    dashboard.page.get_by_role("button", name=owner).click()
    expect(dashboard.page.locator(".table-link")).to_have_text([table.dotted])
    dashboard.go("#/events")
    dashboard.page.get_by_role("link", name="My tables").click()
    expect(dashboard.page.get_by_label("Owner", exact=True)).to_have_value(owner)
    dashboard.page.get_by_role("link", name="Choose my owner").click()
    expect(dashboard.page.get_by_role("button", name=owner)).to_be_visible()


@pytest.fixture
def diamond(lake, sales):
    """`raw` is stale, and reaches `mart` both through a table that is stale too, and a view."""
    rest = lake.rest
    raw = table_with_data(rest, sales, "raw", stale_after="1ms", owner="ingest")
    table_with_data(rest, sales, "rates", stale_after="999d")
    table_with_data(rest, sales, "clean", stale_after="1ms", upstreams=raw.dotted)
    RawView.create(rest, sales, "recent", **selecting("select '<b>' from raw, rates", sales))
    inputs = f"{sales}.clean, {sales}.recent"
    mart = table_with_data(rest, sales, "mart", stale_after="999d", upstreams=inputs, owner="bi")
    for number in range(10):
        table_with_data(rest, sales, f"out{number}", upstreams=mart.dotted)
    wait_until(lambda: mart.contract()["status"] == "late")
    return mart


def test_the_graph_marks_the_cause_and_leads_to_a_views_page(open_dashboard, lake, sales, diamond):
    dashboard = open_dashboard(lake, **PHONE)
    page = dashboard.page
    dashboard.go(table_link(diamond))
    graph = dashboard.panel("Lineage")
    expect(graph.locator(".cause .name")).to_have_text([f"{sales}.raw"])
    expect(graph.locator(".edge")).to_have_count(5 + 7)
    expect(graph).to_contain_text("and 3 more")
    assert not dashboard.overflows()

    graph.get_by_role("link", name="clean").focus()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text(f"{sales}.recent")
    expect(dashboard.panel("Summary")).to_contain_text(f"{sales}.raw last received data")
    expect(dashboard.panel("SQL").locator("pre")).to_have_text("select '<b>' from raw, rates")
    expect(dashboard.panel("Made from this view")).to_contain_text("mart")
    expect(graph.locator(".cause .name")).to_have_text([f"{sales}.raw"])
    assert not dashboard.overflows()


def test_the_graph_gives_no_count_that_it_does_not_know(dashboard, lake, sales):
    raw = table_with_data(lake.rest, sales, "raw")
    for _ in range(52):
        RawTable.create(lake.rest, sales, {"freshness.upstreams": raw.dotted})
    wait_until(lambda: len(lake.rest.get(f"{raw.path}/freshness/downstream")["downstream"]) > 50)
    dashboard.go(table_link(raw))
    expect(dashboard.panel("Lineage")).to_contain_text("and at least 43 more")


def test_a_view_that_reads_no_table_has_a_page_too(dashboard, lake, sales):
    RawView.create(lake.rest, sales, "one", **selecting("select 1", sales))
    dashboard.tolerate("404")
    dashboard.go(f"#/views/{sales}/one")
    expect(dashboard.panel("Summary")).to_contain_text("It reads no table")


def test_a_namespace_has_a_report(open_dashboard, lake, sales, diamond):
    wait_until(lambda: lake.rest.get(f"{diamond.path}/freshness/report")["time-ms"]["late"])
    dashboard = open_dashboard(lake, **PHONE)
    dashboard.go(table_link(diamond))
    dashboard.page.get_by_role("link", name="Its namespace").click()
    expect(dashboard.fact("Tables")).to_contain_text("14 tables")
    expect(dashboard.panel("By table").locator(".table-link").first).to_have_text(f"{sales}.raw")
    expect(dashboard.panel("Views")).to_contain_text("recent")
    assert not dashboard.overflows()
    dashboard.panel("By owner").get_by_role("link", name="ingest").click()
    own = lake.rest.get(f"/v1/namespaces/{sales}/tables/raw/freshness/report")["breach-count"]
    assert own > 0
    expect(dashboard.fact("Breaches").locator(".value")).to_have_text(str(own))
