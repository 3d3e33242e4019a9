"""What the dashboard asks of the server: its files, search, series, upstreams, newest events."""

import re
from datetime import timedelta

import pytest

from harness import RawTable, instant, namespace_path, rfc3339, wait_until
from harness.access import ADMIN_SECRET, SignedIn
from harness.manifests import File, ManifestTable, surveyed
from harness.openapi import PROJECT
from harness.server import CHANGED_TABLES
from harness.tables import COMPACTION, DATA, EMPTY, set_ref
from harness.views import view_request

EVENTS = "/v1/freshness/events"


@pytest.fixture(scope="module")
def shared_server(replicas):
    return replicas.first


def names(items):
    return [item["identifier"]["name"] for item in items]


def test_every_file_is_served_as_it_is_with_a_strict_policy(rest):
    types = {".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/"}
    files = [file for file in (PROJECT / "server/ui").iterdir() if file.suffix in types]
    assert {file.suffix for file in files} == set(types)
    for file in files:
        path = "/" if file.name == "index.html" else f"/ui/{file.name}"
        answer = rest.send("GET", path)
        assert answer.content == file.read_bytes()
        assert answer.headers["Content-Type"].startswith(types[file.suffix])
        policy = answer.headers["Content-Security-Policy"]
        assert "default-src 'none'" in policy and not re.search(r"unsafe|\*|:", policy)
        again = rest.send("GET", path, headers={"If-None-Match": answer.headers["ETag"]})
        assert (again.status_code, again.content) == (304, b"")
    for name in ["absent.js", "types.d.ts", "..%2Fmain.c"]:
        assert "has no file" in rest.error("GET", f"/ui/{name}", 404)["message"]


def test_a_search_picks_and_counts_the_same_whether_or_not_verdicts_are_settled(
    server, rest, namespace
):
    inner = [namespace, "EU"]
    rest.post("/v1/namespaces", {"namespace": inner})
    owned = {"owner": "ops"}
    for name in ["Orders", "order_lines", "orderXlines", "100%", "a\\b", "v1.rates"]:
        RawTable.create(rest, namespace, owned, name)
    sick = owned | {"freshness.health.too-many-snapshots.warning": "1"}
    RawTable.create(rest, inner, sick, "orders").add_snapshot()
    server.wait_for_no_rows(CHANGED_TABLES)
    for search, expected in {
        "ORDERS": ["orders", "Orders"],
        " orders\u00a0 eu ": ["orders"],
        "eu.orders": ["orders"],
        "eu\x1forders": ["orders"],
        "order_": ["order_lines"],
        "%": ["100%"],
        "\\": ["a\\b"],
        f'`{namespace}`."v1.rates"': ["v1.rates"],
        "orders absent": [],
    }.items():
        # With an owner, every table is judged afresh. Without, the store searches and counts.
        for more in [{}, {"owner": "ops"}]:
            query = {"namespace": namespace, "search": search, **more}
            assert names(rest.get("/v1/freshness", params=query)["tables"]) == expected, query
            page = rest.get("/v1/freshness", params=query | {"pageSize": 1, "status": "stale"})
            warned = expected.count("orders")
            assert page["counts"]["unknown"] == len(expected), query
            healths = {"critical": 0, "warning": warned, "healthy": len(expected) - warned}
            assert page["health-counts"] == healths, query
    refusal = rest.error("GET", "/v1/freshness", 400, params={"search": "a " * 33})
    assert "at most 32 words" in refusal["message"]


def test_events_come_newest_first_in_pages_with_a_cursor_to_follow(rest, namespace):
    def ask(**query):
        return rest.get(EVENTS, params={"namespace": namespace, **query})

    for name in "abc":
        RawTable.create(rest, namespace, name=name)
        wait_until(lambda name=name: name in names(ask()["events"]))
    first = ask(order=" Newest", pageSize=2)
    second = ask(order="newest", pageSize=2, pageToken=first["next-page-token"])
    assert (names(first["events"]), names(second["events"])) == (["c", "b"], ["a"])
    assert second["next-page-token"] is None
    RawTable.create(rest, namespace, name="d")
    assert wait_until(lambda: names(ask(cursor=first["cursor"])["events"])) == ["d"]
    assert '"oldest" or "newest"' in rest.error("GET", f"{EVENTS}?order=desc", 400)["message"]


def series(table, **query):
    return table.rest.get(f"{table.path}/freshness/series", params=query)


def minutes(points, measure="age-ms"):
    return [None if one[measure] is None else round(one[measure] / 60_000) for one in points]


def test_the_series_follows_main_through_compaction_branches_and_rollback(rest, namespace, clock):
    limits = {"freshness.stale-after": "5h", "freshness.max-watermark-lag": "9h"}
    table = RawTable.create(rest, namespace, limits)

    def an_hour_later(summary, ref="main"):
        clock.advance(hours=1)
        watermark = rfc3339(clock.now() - timedelta(hours=3))
        declared = {"freshness.watermark": watermark} if summary is DATA else {}
        return table.add_snapshot(summary | declared, ref)

    first = an_hour_later(DATA)
    an_hour_later(COMPACTION)
    an_hour_later(DATA, "audit")
    an_hour_later(EMPTY)
    second = an_hour_later(DATA)
    clock.advance(hours=1)
    table.commit(set_ref(first))
    clock.advance(hours=1)
    answer = series(table)
    points = answer["points"]

    def hours(points, measure="age-ms"):
        return [value and round(value / 60) for value in minutes(points, measure)]

    assert hours(points) == [None, None, 0, 1, 1, 2, 2, 3, 3, 4, 0, 1, 5, 6]
    assert hours(points, "lag-ms") == [None, None, 3, 4, 4, 5, 5, 6, 6, 7, 3, 4, 8, 9]
    assert [point["snapshot-id"] for point in points[-3:]] == [str(second), str(first), str(first)]
    assert answer["compactions"] == [points[3]["time"]]
    assert (answer["from"], answer["to"]) == (
        table.history()[-1]["committed-at"],
        points[-1]["time"],
    )
    assert list(answer["limits"].values()) == [5 * 3_600_000, None, 9 * 3_600_000]
    report = f"{table.path}/freshness/report"
    [breach] = wait_until(lambda: series(table)["breaches"])
    assert breach["started-at"] == rest.get(report)["breaches"][0]["started-at"]
    recent = series(table, window="30m")
    assert [round(age / 30) for age in minutes(recent["points"])] == [11, 12]
    assert (instant(recent["to"]) - instant(recent["from"]), recent["compactions"]) == (
        timedelta(minutes=30),
        [],
    )


def test_the_series_has_observed_watermarks_and_keeps_them_through_other_commits(
    rest, namespace, clock
):
    table = ManifestTable.create(rest, namespace, {"freshness.event-time-column": "ts"})
    table.write([File(clock.now() - timedelta(hours=2))])
    surveyed(table)
    clock.advance(hours=1)
    table.set_properties({"comment": "no new data"})
    clock.advance(hours=1)
    lags = minutes(series(table, window="90m")["points"], "lag-ms")
    assert [round(lag / 30) for lag in lags] == [5, 6, 6, 8]


def test_a_busy_series_is_sampled_without_losing_its_longest_wait(rest, namespace, clock):
    table = RawTable.create(rest, namespace)
    table.add_snapshot()
    clock.advance(days=80)
    for wait_minutes in [1, 1, 1, 1, 1, 40, 1, 1, 1, 1, 1, 1]:
        table.add_snapshot()
        clock.advance(minutes=wait_minutes)
    points = series(table, window="90d")["points"]
    assert len(points) < 2 * 12
    ages = minutes(points[2:])
    assert {round(age / 40) for age in ages} == {0, 1, 80 * 24 * 60 // 40}


def upstreams(client, table):
    answer = client.get(f"{table.path}/freshness/upstreams")
    assert not answer["truncated"]
    return [
        (
            one["identifier"]["name"],
            one["kind"],
            one["depth"],
            one["read-by"]["name"],
            one["freshness"] and one["freshness"]["status"],
        )
        for one in answer["upstreams"]
    ]


def test_upstreams_come_nearest_first_and_stop_where_the_caller_may_not_see(start_server):
    admin = SignedIn(start_server("--admin-secret", ADMIN_SECRET).url)

    def create(namespace, name, limit, sources=None):
        lineage = {"freshness.upstreams": sources} if sources else {}
        table = RawTable.create(admin, namespace, {"freshness.stale-after": limit} | lineage, name)
        table.add_snapshot()
        return table

    for namespace in ["open", "closed"]:
        admin.new_namespace(namespace)
    create("closed", "telltale", "1h")
    create("closed", "middle", "1h", "closed.telltale")
    root = create("open", "root", "1ms")
    lineage = {"freshness.upstreams": "open.root"}
    admin.post(f"{namespace_path('open')}/views", view_request("over", properties=lineage))
    top = create("open", "top", "1h", "open.over, closed.middle, open.gone, closed.gone")
    assert upstreams(admin, root) == []
    assert upstreams(admin, top) == [
        ("over", "view", 1, "top", "stale"),
        ("middle", "table", 1, "top", "fresh"),
        ("gone", "missing", 1, "top", None),
        ("gone", "missing", 1, "top", None),
        ("root", "table", 2, "over", "stale"),
        ("telltale", "table", 2, "middle", "fresh"),
    ]
    assert upstreams(admin.new_client("monitor", "open"), top) == [
        ("over", "view", 1, "top", "stale"),
        ("middle", "hidden", 1, "top", None),
        ("gone", "missing", 1, "top", None),
        ("gone", "hidden", 1, "top", None),
        ("root", "table", 2, "over", "stale"),
    ]
    found = admin.new_client("monitor", "open").get("/v1/freshness?search=telltale")
    assert not any([*found["tables"], *found["counts"].values(), *found["health-counts"].values()])


def test_a_wide_lineage_is_cut_and_says_so(rest, namespace):
    for name in "ab":
        sources = ", ".join(f"{namespace}.{name}{number}" for number in range(100))
        RawTable.create(rest, namespace, {"freshness.upstreams": sources}, name)
    top = RawTable.create(rest, namespace, {"freshness.upstreams": f"{namespace}.a, {namespace}.b"})
    answer = rest.get(f"{top.path}/freshness/upstreams")
    assert (len(answer["upstreams"]), answer["truncated"]) == (200, True)
