"""The page of alerts, and a table's button for a silence."""

from playwright.sync_api import expect

from harness import Receiver
from harness.browser import table_link, table_with_data
from harness.webhooks import SILENCES, Hook, flip, quiet_table

MARKUP = "<img src=x onerror=alert(1)>"
PHONE = {"width": 360, "height": 740}


def test_a_table_is_silenced_on_its_page_and_the_silence_is_ended_in_the_list(
    open_dashboard, lake, sales
):
    table = table_with_data(lake.rest, sales, "orders")
    dashboard = open_dashboard(lake, viewport=PHONE)
    dashboard.tolerate("400")
    dashboard.go(table_link(table))
    panel = dashboard.panel("Alerts")
    expect(panel).to_contain_text("not silenced")
    panel.get_by_role("button", name="Silence", exact=True).click()
    panel.get_by_label("Reason").fill(MARKUP + "W" * 300)
    panel.get_by_label("For").fill("2")
    panel.get_by_role("button", name="Start the silence").click()
    expect(panel.get_by_label("For")).to_have_attribute("aria-invalid", "true")
    panel.get_by_label("For").fill("90 min")
    panel.get_by_role("button", name="Start the silence").click()
    expect(panel.locator("td").nth(2)).to_contain_text(MARKUP)
    assert [one["table"] for one in lake.rest.get(SILENCES)["silences"]] == ["orders"]
    assert not dashboard.overflows()

    dashboard.page.get_by_role("link", name="Alerts").click()
    panel = dashboard.panel("Silences")
    panel.get_by_role("button", name="Silence a namespace").click()
    panel.get_by_label("Namespace").fill(sales)
    panel.get_by_label("Reason").fill("upgrade")
    panel.get_by_role("button", name="Start the silence").click()
    for left in [2, 1]:
        expect(panel.get_by_role("button", name="End now")).to_have_count(left)
        assert not dashboard.overflows() and panel.locator("img").count() == 0
        panel.get_by_role("button", name="End now").first.click()
    expect(panel).to_contain_text("Nothing is silenced")
    assert lake.rest.get(SILENCES)["silences"] == []


def test_the_page_shows_a_failing_webhook_and_none_of_its_secrets(open_dashboard, lake, sales):
    table = quiet_table(lake.rest, sales, owner=MARKUP)
    dashboard = open_dashboard(lake, viewport=PHONE)
    with Receiver() as receiver:
        receiver.status = 503
        fields = {"namespace": sales, "owner": MARKUP, "status": "stale"}
        hook = Hook(lake.rest, name=MARKUP, url=f"{receiver.url}/hush", **fields)
        flip(table)
        dashboard.go("#/alerts")
        panel = dashboard.panel("Webhooks")
        expect(panel).to_contain_text("failing the receiver answered 503")
        expect(panel).to_contain_text(f"{sales} · owner {MARKUP} · stale")
        assert "hush" not in panel.inner_text() and panel.locator("img").count() == 0
        assert not dashboard.overflows()
        lake.rest.delete(hook.path)
