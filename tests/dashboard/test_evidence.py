"""What a `fresh` is worth, and a table that took another's name."""

from datetime import timedelta

import pytest
from playwright.sync_api import expect

from harness.browser import table_link, table_with_data
from harness.manifests import File, ManifestTable, surveyed


def test_a_reloaded_table_shows_its_evidence_and_the_commit_that_did_not_count(
    dashboard, lake, sales, clock
):
    policy = {"freshness.stale-after": "1h", "freshness.event-time-column": "ts"}
    table = ManifestTable.create(lake.rest, sales, policy, "orders")
    rows = File(clock.now() - timedelta(minutes=5))
    table.write([rows])
    surveyed(table)
    clock.advance(hours=2)
    table.write([rows.rewritten()], [rows], "overwrite")
    surveyed(table)
    dashboard.go(f"#/?namespace={sales}")
    expect(dashboard.page.get_by_role("row").nth(1)).to_contain_text("evidence: newer events")
    dashboard.go(table_link(table))
    expect(dashboard.fact("Evidence")).to_be_in_viewport(ratio=0.9)
    expect(dashboard.fact("Evidence")).to_contain_text("Loading old rows again does not count")
    newest = dashboard.panel("Commits").get_by_role("row").nth(1)
    expect(newest).to_contain_text("rewrite overwrite, did not count as new data")


@pytest.mark.parametrize(
    ("as_of", "listed", "age"),
    [
        ({}, "evidence: changed files, pending", " / 1 h"),
        ({"evidence": None, "age-ms": None, "committed-at": None}, "evidence: pending", "reading"),
        ({"evidence": "of-a-newer-server"}, "evidence: of-a-newer-server, pending", " / 1 h"),
    ],
)
def test_evidence_that_is_still_being_read_says_so(dashboard, lake, sales, as_of, listed, age):
    table = table_with_data(lake.rest, sales, "orders", stale_after="1h")
    contract = surveyed(table) | {"status": "unknown", "reasons": ["evidence-pending"]}
    contract["as-of"] |= {"pending": True, **as_of}
    overview = lake.rest.get("/v1/freshness", params={"namespace": sales})
    overview["tables"][0]["freshness"] = contract
    page = dashboard.page
    page.route("**/v1/freshness?*", lambda route: route.fulfill(json=overview))
    page.route("**/orders/freshness", lambda route: route.fulfill(json=contract))
    dashboard.go()
    expect(page.get_by_role("row").nth(1)).to_contain_text(listed)
    dashboard.go(table_link(table))
    expect(dashboard.fact("Evidence")).to_contain_text("A commit is still being read")
    expect(dashboard.fact("Age / limit")).to_contain_text(age)


def test_a_successor_has_its_event_and_can_drop_what_it_took_over(dashboard, lake, sales):
    old = table_with_data(lake.rest, sales, "orders", stale_after="1000d", owner="checkout")
    new = table_with_data(lake.rest, sales, "orders__dbt_tmp")
    old_id, new_id = (table.load()["metadata"]["table-uuid"] for table in (old, new))
    old.rename("orders__dbt_backup")
    table = new.rename("orders")
    dashboard.go(f"#/events?type=replaced&namespace={sales}")
    event = dashboard.page.get_by_role("row").nth(1)
    expect(event).to_contain_text(f"Table {new_id} took the name from {old_id}")

    dashboard.go(table_link(table))
    expect(dashboard.fact("Age / limit")).to_contain_text("limit from the table that it replaced")
    expect(dashboard.panel("Commits").get_by_role("row").nth(1)).to_contain_text("metadata rename")
    policy = dashboard.panel("Policy")
    policy.get_by_role("button", name="Edit").click()
    expect(policy.locator("[name=owner]")).to_have_value("checkout")
    policy.locator("[name=owner]").fill("")
    policy.get_by_label("Another setting").fill("new-data")
    policy.get_by_label("Its value").fill("changed-rows")
    policy.get_by_role("button", name="Save").click()
    expect(policy.get_by_role("button", name="Edit")).to_be_focused()
    assert lake.rest.get(f"{table.path}/freshness/policy")["policy"] == {
        "new-data": {"value": "changed-rows", "from": "table"},
        "stale-after": {"value": "1000d", "from": "predecessor"},
    }
