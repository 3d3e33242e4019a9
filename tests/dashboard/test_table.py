"""The page of one table."""

import re
from datetime import timedelta

from playwright.sync_api import expect

from harness import RawTable, namespace_path, wait_until
from harness.browser import table_link, table_with_data
from harness.lineage import named, run_event, selecting
from harness.manifests import BY_DAY, File, ManifestTable, surveyed
from harness.openapi import PROJECT, document
from harness.tables import DATA, set_ref
from harness.views import RawView

# Neither survives a double.
LARGEST_ID = 2**63 - 1
NEGATIVE_ID = -(2**62) - 1


def shown(time):
    return time[:19].replace("T", " ") + " UTC"


def cells(panel):
    return [row.locator("td").all_inner_texts() for row in panel.locator("tbody tr").all()]


def test_the_first_screen_has_the_snapshot_its_time_and_the_last_compaction(
    open_dashboard, lake, sales, clock
):
    policy = {"stale-after": "1h", "max-watermark-lag": "9h", "health.small-files.warning": "2"}
    properties = {f"freshness.{key}": value for key, value in policy.items()}
    table = ManifestTable.create(lake.rest, sales, properties, **{"partition-spec": BY_DAY})
    files = [File(clock.now() - timedelta(hours=1), day=1) for _ in range(5)]
    table.write(files, summary={"freshness.writer": "ingest"})
    surveyed(table)
    clock.advance(hours=2)
    head = str(table.write([File(files[0].newest, day=1)], files[:3], "replace"))
    contract = surveyed(table)
    wait_until(lambda: lake.rest.get(f"{table.path}/freshness/series")["breaches"])
    compaction, append, _ = table.history()

    # The browser's zone and clock are not the catalog's, and must not matter.
    dashboard = open_dashboard(
        lake, timezone_id="Asia/Tokyo", permissions=["clipboard-read", "clipboard-write"]
    )
    page = dashboard.page
    dashboard.go(table_link(table))
    for name, texts in {
        "Current snapshot": [head],
        "Last data commit": [shown(append["committed-at"]), "2 h ago"],
        "Age / limit": ["2 h / 1 h", "turned stale 1 h ago", "limit from this table"],
        "Watermark": [shown(contract["watermark"]["time"]), "3 h behind", "observed"],
        "Last compaction": [shown(compaction["committed-at"]), "5 → 3 files", head],
    }.items():
        expect(dashboard.fact(name)).to_be_in_viewport(ratio=0.9)
        for text in texts:
            expect(dashboard.fact(name)).to_contain_text(text)
    expect(dashboard.panel("Summary")).to_contain_text("Its writer (ingest) seems to have stopped")
    expect(dashboard.panel("Findings")).to_contain_text("Remedy: compact it or commit less often")
    page.get_by_label("Copy the snapshot id").click()
    assert page.evaluate("() => navigator.clipboard.readText()") == head

    expect(dashboard.panel("Commits").locator(".kind")).to_have_text(
        ["maintenance", "data", "metadata"]
    )
    assert cells(dashboard.panel("Commits"))[1][3:6] == ["ingest", "+50", "+5"]
    assert cells(dashboard.panel("Small files")) == [["day=1970-01-02", "3", "3", "0", "2.9 KiB"]]
    assert ["ingest", shown(append["committed-at"]), "1", "1"] in cells(dashboard.panel("Writers"))
    expect(dashboard.panel("Schema").get_by_role("row").last).to_have_text("tstimestamptzday")

    chart = page.get_by_role("slider")
    expect(chart.locator(".plot > text")).to_have_text(
        [re.compile("Age.*1 h"), re.compile("lag.*9 h")]
    )
    age = chart.locator(".age")
    expect(age.locator(".breach")).to_have_count(1)
    line, limit, breach, mark = (
        age.locator(part).evaluate("(shape) => DOMRect.fromRect(shape.getBBox()).toJSON()")
        for part in [".line", ".limit", ".breach", ".compaction"]
    )
    # It was stale for the second of two hours, once its age had crossed the limit.
    assert abs(breach["x"] - (line["x"] + line["width"] / 2)) < 10
    assert abs(limit["y"] - (line["y"] + line["height"] / 2)) < 2
    assert abs(mark["x"] - (line["x"] + line["width"])) < 20
    chart.press("Home")
    expect(chart).to_have_attribute("aria-valuetext", re.compile("no data"))
    for _ in range(2):
        chart.press("ArrowRight")
    reading = f"{shown(append['committed-at'])}: age 0 s, lag 1 h, snapshot {append['snapshot-id']}"
    expect(page.get_by_text(reading)).to_be_visible()
    page.get_by_role("link", name="15m").click()
    chart.press("End")
    expect(chart).to_have_attribute("aria-valuemax", "3")


def test_ids_stay_whole_and_a_commit_shows_unasked(dashboard, lake, sales):
    point = {
        "type": "struct",
        "fields": [{"id": 3, "name": "x.y", "type": "int", "required": True}],
    }
    points = {"type": "list", "element-id": 2, "element": point, "element-required": True}
    column = {
        "id": 1,
        "name": "path",
        "type": points,
        "required": False,
        "doc": 'a "snapshot-id": 1',
    }
    table = RawTable.create(lake.rest, sales, schema={"type": "struct", "fields": [column]})

    def commit(snapshot_id, *refs):
        request = table.snapshot_request(DATA, None, **{"snapshot-id": snapshot_id})
        table.commit(*request["updates"], set_ref(snapshot_id), *refs)

    commit(NEGATIVE_ID, set_ref(NEGATIVE_ID, "audited", "tag"))
    dashboard.go(table_link(table))
    refs = dashboard.panel("Branches and tags").locator(".id")
    expect(refs).to_have_text([str(NEGATIVE_ID)] * 2)
    assert cells(dashboard.panel("Schema")) == [
        ['path\na "snapshot-id": 1', "list<struct>", ""],
        ['path.element."x.y"', "int required", ""],
    ]
    commit(LARGEST_ID)
    expect(refs).to_have_text([str(LARGEST_ID), str(NEGATIVE_ID)])
    expect(dashboard.fact("Current snapshot")).to_contain_text(str(LARGEST_ID))

    dashboard.tolerate("404")
    table.rename("moved")
    expect(dashboard.page.get_by_text(f"It was renamed to {sales}.moved")).to_be_visible()
    expect(dashboard.page.locator("main .badge:visible")).to_have_count(0)


def test_the_policy_shows_its_sources_and_saves_only_what_was_changed(dashboard, lake, sales):
    rest, page = lake.rest, dashboard.page
    inherited = {"freshness.stale-after": "1000d"}
    rest.post(f"{namespace_path(sales)}/properties", {"updates": inherited})
    table_with_data(rest, sales, "raw", stale_after="1ms")
    table = table_with_data(rest, sales, "sums", owner="ops", warn_after="900d")
    dashboard.go(table_link(table))
    policy = dashboard.panel("Policy")
    policy.get_by_role("button", name="Edit").click()
    limit = policy.locator("[name=stale-after]")
    expect(limit).to_be_focused()
    expect(limit).to_have_attribute("placeholder", f"1000d, from namespace {sales}")
    offered = policy.locator("[name], option").evaluate_all(
        "(all) => all.map((one) => one.name ?? one.value)"
    )
    keys = document(PROJECT / "schema/policy.json")["propertyNames"]["anyOf"][0]["enum"]
    assert {key for key in offered if not key.startswith("health.")} == set(keys)

    dashboard.tolerate("400")
    limit.fill("300")
    limit.press("Enter")
    expect(policy.get_by_role("alert")).to_contain_text(re.compile("stale-after.*300"))
    rest.put(f"{table.path}/freshness/policy", {"owner": "someone else"})
    limit.fill(" 800 Days ")
    policy.locator("[name=warn-after]").fill("")
    policy.get_by_label("Another setting").fill("upstreams")
    policy.get_by_label("Its value").fill(f"{sales}.raw, {sales}.gone")
    policy.get_by_role("button", name="Save").click()
    expect(policy.get_by_role("button", name="Edit")).to_be_focused()
    settings = {key: rest for key, *rest in cells(policy)}
    assert settings["stale-after"] == ["800 Days", "this table"]
    assert settings["owner"] == ["someone else", "this table"] and "warn-after" not in settings
    upstreams = cells(dashboard.panel("Upstream tables"))
    assert [row[:2] for row in upstreams] == [
        ["stale", f"{sales}.raw"],
        ["missing", f"{sales}.gone"],
    ]
    dashboard.panel("Upstream tables").get_by_role("link").click()
    expect(page.get_by_role("heading", level=1)).to_have_text(f"{sales}.raw")


# Each name, and how it is shown.
HOSTILE = {
    "<img src=x onerror=alert(1)>": "<img src=x onerror=alert(1)>",
    "\"'`&amp;</script>": '"""\'`&amp;</script>"',
    "../a/b\\c/": '"../a/b\\c/"',
    "100% %2F %zz #x?y=1&z": "100% %2F %zz #x?y=1&z",
    "\u202egnp.שלום\u200f 🧊": '"‹U+202E›gnp.שלום‹U+200F› 🧊"',
    "W" * 255: "W" * 255,
    "__proto__": "__proto__",
}


def test_hostile_names_stay_text_and_fit_a_phone(open_dashboard, lake, sales):
    inner = [sales, "<b>a.b/%#?"]
    lake.rest.post("/v1/namespaces", {"namespace": inner})
    for name in HOSTILE:
        table = table_with_data(lake.rest, inner, name, stale_after="1ms", owner=name)
        head = table.add_snapshot(DATA | {"freshness.writer": name})
        table.commit(set_ref(head, name, "tag"))
    dashboard = open_dashboard(lake, viewport={"width": 360, "height": 740})
    page = dashboard.page
    dashboard.go(f"#/?namespace={sales}")
    for name, text in HOSTILE.items():
        full = f'{sales}."<b>a.b/%#?".{text}'
        page.get_by_label("Search tables").fill(name)
        expect(page.locator(".table-link")).to_have_text([full])
        assert not dashboard.overflows()
        page.locator(".table-link").click()
        expect(page.get_by_role("heading", level=1)).to_have_text(full)
        expect(dashboard.panel("Branches and tags").locator(".id")).to_have_count(2)
        expect(dashboard.panel("Commits").get_by_role("row")).to_have_count(5)
        assert not dashboard.overflows()
        assert page.locator("main :is(img, script, b)").count() == 0
        assert page.title() == f"{full} · Freshberg"
        page.go_back()
    dashboard.go(f"#/events?namespace={sales}")
    expect(page.get_by_text("W" * 255).first).to_be_visible()
    assert not dashboard.overflows()
    for broken in ["#/tables/a/%zz", "#/tables/a/..", "#/tables/a", "#/elsewhere"]:
        dashboard.go(broken)
        expect(page.get_by_role("heading", level=1)).to_have_text("There is no such page")


def test_lineage_shows_both_directions_with_origins_and_suggestions(open_dashboard, lake, sales):
    rest = lake.rest
    raw, rates, sums = (table_with_data(rest, sales, name) for name in ("raw", "rates", "sums"))
    inputs = [named(raw), named("topic", "kafka://broker")]
    rest.post("/v1/lineage", run_event(inputs, [named(sums)], job="<b>nightly</b>"))
    RawView.create(rest, sales, "recent", **selecting("SELECT * FROM sums", sales))
    for table, kind in [(rates, "scan-report"), (sums, "commit-report")]:
        rest.post(f"{table.path}/metrics", {"report-type": kind, "metadata": {"app-id": sales}})
    dashboard = open_dashboard(lake)
    dashboard.go(table_link(sums))
    upstreams = dashboard.panel("Upstream tables")
    expect(upstreams.locator("td[data-label=Origin]")).to_have_text("OpenLineage<b>nightly</b>")
    expect(upstreams).to_contain_text("not followed: 1")
    expect(upstreams).to_contain_text(f"Scanned before its last load: {rates.dotted}")
    [view] = cells(dashboard.panel("Made from this table"))
    assert (view[1], view[-1]) == (f"{sales}.recent (view)", "view's SQL")
