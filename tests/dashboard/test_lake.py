"""The list of tables, the events, and what all pages share."""

import re
import signal

from playwright.sync_api import expect

from harness import CatalogClock, RawTable, wait_until
from harness.browser import table_link, table_with_data

# Text of an element is compared as it is seen, without the "was" that a current page hides.
SEEN = {"use_inner_text": True}


def listed(page):
    return page.locator("main .table-link")


def ending(*names):
    return [re.compile(rf"\.{name}$") for name in names]


def test_tables_come_worst_first_and_every_filter_is_a_link(dashboard, lake, sales):
    rest, page = lake.rest, dashboard.page
    table_with_data(rest, sales, "calm", stale_after="1000d", owner="Checkout & co")
    table_with_data(rest, sales, "stopped", stale_after="1ms", owner="ingest")
    table_with_data(rest, sales, "slow", warn_after="1ms", owner="ingest")
    sick = {"health.too-many-snapshots.warning": "1"}
    table_with_data(rest, sales, "untidy", stale_after="1000d", **sick)
    dashboard.go(f"#/?namespace={sales}")
    expect(listed(page)).to_have_text(ending("stopped", "slow", "untidy", "calm"))
    counts = ["1 stale", "1 late", "0 unknown", "2 fresh", "0 critical", "1 warning", "3 healthy"]
    expect(page.locator(".tile")).to_have_text(counts, **SEEN)
    cells = page.get_by_role("row").nth(1).get_by_role("cell")
    expected = ["stale", re.compile("its limit is 1 ms"), re.compile("s / 1 ms"), "–", "healthy"]
    expect(cells).to_have_text([*expected, "ingest"], **SEEN)

    page.get_by_role("link", name="1 stale").click()
    page.get_by_role("link", name="2 fresh").click()
    expect(listed(page)).to_have_text(ending("stopped", "untidy", "calm"))
    page.get_by_label("Search tables").fill(" LM ")
    expect(listed(page)).to_have_text(ending("calm"))
    page.get_by_role("link", name="Checkout & co").click()
    expect(page.get_by_label("Owner")).to_have_value("Checkout & co")
    page.reload()
    expect(listed(page)).to_have_text(ending("calm"))
    expect(page.get_by_label("Search tables")).to_have_value(" LM ")
    expect(page.locator(".tile[aria-current]")).to_have_text(["0 stale", "1 fresh"], **SEEN)
    page.get_by_label("Search tables").fill("nothing")
    expect(page.get_by_text("No table matches")).to_be_visible()

    dashboard.tolerate("404")
    page.get_by_label("Namespace").fill("nowhere")
    page.keyboard.press("Enter")
    expect(page.get_by_text(re.compile("Namespace.*nowhere"))).to_be_visible()
    expect(page.locator(".tile")).to_have_count(0)


def test_keys_do_it_all_and_the_focus_follows_a_table_that_moves(dashboard, lake, sales, clock):
    page = dashboard.page
    table_with_data(lake.rest, sales, "a", stale_after="1000d")
    table_with_data(lake.rest, sales, "b", stale_after="1h")
    dashboard.go("#/events")
    expect(page.get_by_role("heading", name="Events")).to_be_visible()
    page.keyboard.press("?")
    expect(page.get_by_role("dialog")).to_be_visible()
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog")).to_be_hidden()
    page.keyboard.press("/")
    expect(page.get_by_label("Search tables")).to_be_focused()
    page.keyboard.type(sales)
    expect(page).to_have_url(re.compile(f"search={sales}$"))
    expect(listed(page)).to_have_text([f"{sales}.a", f"{sales}.b"])
    for key in ["ArrowDown", "j", "k"]:
        page.keyboard.press(key)
    clock.advance(hours=2)
    expect(listed(page)).to_have_text(ending("b", "a"))
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text(f"{sales}.a")
    page.go_back()
    expect(page.get_by_label("Search tables")).to_have_value(sales)


def test_a_long_list_comes_in_pages(dashboard, lake, sales):
    page = dashboard.page
    for number in range(52):
        RawTable.create(lake.rest, sales, name=f"t{number:02}")
    dashboard.go(f"#/?namespace={sales}")
    expect(listed(page)).to_have_count(50)
    expect(page.get_by_text("52 tables")).to_be_visible()
    page.get_by_role("link", name="Next 50").click()
    expect(listed(page)).to_have_text(ending("t50", "t51"))
    page.get_by_label("Search tables").fill(".t07")
    expect(listed(page)).to_have_text(ending("t07"))


def test_events_come_newest_first_and_live(dashboard, lake, sales):
    page = dashboard.page
    # Another test may have moved the catalog's clock on.
    no_skew = {"health.clock-skew.warning": "off"}
    table = table_with_data(lake.rest, sales, "orders", stale_after="1000d", **no_skew)
    dashboard.go(table_link(table))
    page.get_by_role("link", name="Its events").click()
    changes = page.locator("td[data-label=Change]")
    expect(changes).to_have_text(["unknown → fresh", "new → unknown"])
    lake.rest.put(f"{table.path}/freshness/policy", {"stale-after": "1ms"})
    expect(changes).to_have_count(4)
    expect(page.get_by_role("row").nth(1)).to_contain_text(re.compile("fresh → stale.*is 1 ms"))
    page.get_by_role("link", name="policy", exact=True).click()
    expect(page.locator("td[data-label=Details]")).to_have_text(["stale-after: 1000d → 1ms"])


def test_an_empty_catalog_shows_how_to_connect_and_then_the_first_table(
    open_dashboard, start_server
):
    server = start_server()
    dashboard = open_dashboard(server)
    dashboard.go()
    for engine in ["Spark", "Flink", "Trino"]:
        expect(dashboard.panel(engine)).to_contain_text(server.url)
    program = {}
    exec(dashboard.panel("PyIceberg").locator("pre").inner_text(), program)
    program["catalog"].create_namespace("sales")
    RawTable.create(server.rest, "sales", name="orders")
    expect(listed(dashboard.page)).to_have_text(["sales.orders"])
    expect(dashboard.panel("Spark")).to_be_hidden()


def expect_nothing_fresh(page):
    expect(page.locator("#pulse")).to_have_text("Not current")
    seen = [text for text in page.locator("main .badge").all_inner_texts() if "fresh" in text]
    assert set(seen) == {"was fresh"}


def test_a_page_that_has_lost_its_server_calls_nothing_fresh(open_dashboard, start_server):
    server = start_server()
    server.rest.post("/v1/namespaces", {"namespace": ["sales"]})
    table_with_data(server.rest, "sales", "raw", stale_after="1h")
    table = table_with_data(server.rest, "sales", "sums", stale_after="1h", upstreams="sales.raw")
    dashboard = open_dashboard(server)
    dashboard.tolerate("net::ERR_CONNECTION", "net::ERR_EMPTY_RESPONSE")
    page = dashboard.page
    page.clock.install()
    dashboard.go()
    expect(page.get_by_role("link", name="2 fresh")).to_be_visible()

    # A server that hangs causes no error, and the page must notice by itself.
    server.process.send_signal(signal.SIGSTOP)
    try:
        page.clock.fast_forward(9000)
        expect_nothing_fresh(page)
    finally:
        server.process.send_signal(signal.SIGCONT)
    expect(page.locator("#pulse")).to_have_text("Live")

    dashboard.go(table_link(table))
    # Each table's, in its panel and in the graph.
    expect(page.locator("main .badge.fresh")).to_have_text(["fresh"] * 4, **SEEN)
    server.kill()
    page.clock.fast_forward(2000)
    expect(page.locator("#banner")).to_contain_text("it cannot be reached")
    expect_nothing_fresh(page)
    CatalogClock(server).advance(hours=2)
    server.start()
    page.clock.fast_forward(2000)
    expect(page.locator("main .badge.stale")).to_have_text(["stale"] * 4, **SEEN)
    expect(page.locator("#banner")).to_be_empty()


CONTRAST = """() => {
  const luminance = (colour) => {
    const scale = colour.startsWith("color(") ? 1 : 255;
    const [r, g, b] = colour.match(/[\\d.]+/g).map((value) => value / scale)
      .map((value) => (value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4));
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const behind = (element) => {
    const colour = getComputedStyle(element).backgroundColor;
    return colour === "rgba(0, 0, 0, 0)" ? behind(element.parentElement) : luminance(colour);
  };
  const ratios = [...document.body.querySelectorAll("*")].map((element) => {
    const ratio = luminance(getComputedStyle(element).color) / behind(element);
    return Math.max(ratio, 1 / ratio);
  });
  return { least: Math.min(...ratios), isDark: behind(document.body) < 0.2 };
}"""


def test_both_themes_are_legible_and_a_choice_is_remembered(open_dashboard, lake, sales):
    for name, policy in {"a": "stale_after", "b": "warn_after"}.items():
        table_with_data(lake.rest, sales, name, **{policy: "1ms"})
    table_with_data(lake.rest, sales, "c", stale_after="1000d")
    RawTable.create(lake.rest, sales, name="d")
    wait_until(lambda: lake.rest.get(f"/v1/freshness?namespace={sales}")["counts"]["late"])
    dashboard = open_dashboard(lake, color_scheme="dark")
    page = dashboard.page
    dashboard.go(f"#/?namespace={sales}")
    for is_dark in [True, False]:
        expect(listed(page)).to_have_count(4)
        looks = page.evaluate(CONTRAST)
        assert looks["isDark"] == is_dark and looks["least"] >= 4.5
        page.get_by_role("button", name="Theme").click()
        page.reload()


def test_a_backlog_is_explained_until_it_is_over(start_server, open_dashboard):
    server = start_server()
    server.rest.post("/v1/namespaces", {"namespace": ["lake"]})
    for _ in range(110):
        RawTable.create(server.rest, "lake")
    with server.evaluator_held():
        limit = {"updates": {"freshness.stale-after": "1ms"}}
        server.rest.post("/v1/namespaces/lake/properties", limit)
        dashboard = open_dashboard(server)
        dashboard.go("#/")
        explanation = dashboard.page.get_by_text("Many tables have just changed")
        expect(explanation).to_be_visible()
    expect(explanation).to_be_hidden(timeout=20_000)
    expect(dashboard.page.get_by_role("link", name="110 stale")).to_be_visible()
