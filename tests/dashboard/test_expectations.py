"""Partitions, and suggested policies."""

from datetime import timedelta

import yaml
from playwright.sync_api import expect

from harness.browser import table_link
from harness.manifests import surveyed
from harness.regions import by_region, load, with_past


def nightly(lake, namespace, clock):
    """Its last load was an hour ago, and it missed the one of five days before."""
    last = clock.now() - timedelta(hours=1)
    times = [last - timedelta(days=back) for back in range(20, -1, -1) if back != 5]
    table = with_past(lake.rest, namespace, times)
    surveyed(table)
    return table


def test_the_value_that_is_behind_comes_first_and_can_be_retired(dashboard, lake, sales, clock):
    table = by_region(lake.rest, sales, partition_by="region", stale_after="1h")
    load(table, clock.now(), "eu", "<b>zz</b>/1")
    clock.advance(hours=2)
    load(table, clock.now(), "eu")
    surveyed(table)
    dashboard.go(table_link(table))
    rows = dashboard.panel("Partitions").locator("tbody tr")
    expect(rows).to_contain_text(["stale", "fresh"])
    expect(rows.first).to_contain_text("region=<b>zz</b>/1")
    expect(dashboard.panel("Summary")).to_contain_text("(region=<b>zz</b>/1) last received data")

    dashboard.will_confirm(False, True)
    rows.first.get_by_role("button", name="Retire").click()
    assert table.contract()["status"] == "stale"
    rows.first.get_by_role("button", name="Retire").click()
    expect(rows).to_contain_text(["fresh", "retired"])
    assert table.contract()["status"] == "fresh"


def test_a_tables_suggestion_shows_its_backtest_and_can_be_applied(dashboard, lake, sales, clock):
    table = nightly(lake, sales, clock)
    dashboard.go(table_link(table))
    expect(dashboard.panel("Partitions")).to_be_hidden()
    policy = dashboard.panel("Policy")
    policy.get_by_role("button", name="Suggest").click()
    expect(policy).to_contain_text("Would have alerted once in 20 days")
    assert lake.rest.get(f"{table.path}/freshness/policy")["policy"] == {}
    policy.get_by_role("button", name="Apply").click()
    expect(policy.get_by_role("form", name="Suggested policy")).to_be_hidden()
    settings = lake.rest.get(f"{table.path}/freshness/policy")["policy"]
    assert set(settings) == {"deadline", "event-time-column"}


def test_the_list_gives_a_file_of_policies_for_its_namespace(dashboard, lake, sales, clock):
    table = nightly(lake, sales, clock)
    dashboard.go(f"#/?namespace={sales}")
    dashboard.page.get_by_role("button", name="Suggest policies").click()
    file = dashboard.panel("Suggested policies").locator("pre").inner_text()
    assert list(yaml.safe_load(file)["tables"]) == [table.dotted]
    assert not dashboard.overflows()
