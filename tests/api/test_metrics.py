"""`/metrics`, and the alert rules that are built on it."""

import os
import re
import subprocess
from datetime import timedelta

import pytest

from harness import RawTable, namespace_path, rfc3339, wait_until
from harness.access import ADMIN_SECRET, SignedIn
from harness.clock import CatalogClock
from harness.metrics import Scrape
from harness.openapi import PROJECT
from harness.processes import free_port
from harness.tables import DATA
from harness.webhooks import Hook
from harness.wire import Wire

TABLE_ROUTE = "/v1/namespaces/{namespace}/tables/{table}"


def promtool(*words, text=None):
    program = os.environ.get("FRESHBERG_TEST_PROMTOOL")
    if not program:
        pytest.skip("FRESHBERG_TEST_PROMTOOL does not name promtool")
    result = subprocess.run([program, *words], input=text, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


def test_requests_are_counted_by_pattern_and_conflicts_apart(server, rest, namespace):
    table = RawTable.create(rest, namespace)
    loser = table.snapshot_request()
    table.add_snapshot()
    before = Scrape(rest)
    table.load()
    rest.call("HEAD", table.path)
    rest.error("GET", f"{table.path}-not", 404)
    rest.error("POST", table.path, 409, json=loser)
    rest.error("POST", "/v1/namespaces", 409, json={"namespace": [namespace]})
    rest.error("BREW", f"/{namespace}", 404)
    rest.error("GET", f"{table.path}/freshness?require=stale&wait=1ms", 412)
    with Wire(server.port) as wire:
        wire.send_head(f"POST {table.path}", f"Content-Length: {2**40}")
        assert wire.response()[0].status == 413
    after = Scrape(rest)

    def growth(name, **labels):
        return after(name, **labels) - before(name, **labels)

    for pair in ["GET 200", "HEAD 204", "GET 404", "POST 409", "POST 413"]:
        method, status = pair.split()
        assert growth("requests_total", route=TABLE_ROUTE, method=method, status=status) == 1
    assert growth("requests_total", route="none", method="any", status="404") == 1
    assert growth("commit_conflicts_total") == 1
    loads = {"route": TABLE_ROUTE, "method": "GET"}
    assert growth("request_duration_seconds_count", **loads) == 2
    assert growth("request_duration_seconds_bucket", le="+Inf", **loads) == 2
    assert growth("request_duration_seconds_sum", **loads) > 0
    assert growth("requests_total", status="412") == 1
    assert growth("request_duration_seconds_count", route=f"{TABLE_ROUTE}/freshness") == 0
    assert growth("cache_hits_total", cache="metadata") >= 1


def test_what_requests_hold_shows_until_they_end(start_server):
    server = start_server()
    server.rest.post("/v1/namespaces", {"namespace": ["sales"]})
    table = RawTable.create(server.rest, "sales")

    def held():
        now = Scrape(server.rest)
        return now("requests_active", kind="wait"), now("request_memory_bytes"), now("connections")

    with Wire(server.port) as gate, Wire(server.port) as upload:
        gate.send_head(f"GET {table.path}/freshness?require=fresh&wait=5m")
        upload.start_upload("/v1/namespaces", 2000)
        upload.send(b" " * 1000)
        wait_until(lambda: held() == (1, 1000, 3))
    wait_until(lambda: held() == (0, 0, 1))


def test_the_worst_tables_get_series_and_all_are_counted(start_server):
    server = start_server("--metrics-tables=3")
    clock = CatalogClock(server)
    server.rest.post("/v1/namespaces", {"namespace": ["sales"]})

    def create(name, key, limit):
        properties = {"freshness.stale-after": "9h", key: limit, "owner": "checkout"}
        properties["freshness.health.too-many-snapshots.critical"] = "1"
        return RawTable.create(server.rest, "sales", properties, name)

    for number in range(8):
        create(f"empty{number}", "freshness.stale-after", "9h")
    create("late", "freshness.warn-after", "10m").add_snapshot()
    watermark = rfc3339(clock.now() - timedelta(hours=2))
    stale = create("stale", "freshness.stale-after", "10m")
    stale.add_snapshot({**DATA, "freshness.watermark": watermark})
    create("fresh", "freshness.stale-after", "9h").add_snapshot()
    clock.advance(hours=1)
    wait_until(lambda: Scrape(server.rest)("tables_by_health", health="critical") == 3)

    scrape = Scrape(server.rest)
    assert scrape.by("table", "table_status") == {
        "sales.stale": 3,
        "sales.late": 2,
        "sales.empty0": 1,
    }
    assert scrape("table_health", table="sales.stale", owner="checkout") == 2
    age = pytest.approx(3600, abs=120)
    assert scrape.by("table", "table_age_seconds") == {"sales.stale": age, "sales.late": age}
    lag = pytest.approx(3 * 3600, abs=120)
    assert scrape.by("table", "table_watermark_lag_seconds") == {"sales.stale": lag}
    counts = {"fresh": 1, "unknown": 8, "late": 1, "stale": 1}
    assert scrape.by("status", "tables_by_status") == counts
    assert scrape("tables_omitted") == 8


def test_any_name_is_a_label_of_its_own_that_promtool_accepts(rest, namespace):
    rest.post("/v1/namespaces", {"namespace": [namespace, "a"]})
    RawTable.create(rest, [namespace, "a"], name="b")
    RawTable.create(rest, namespace, name="a.b")
    RawTable.create(rest, namespace, {"owner": 'x"\nfreshberg_forged 1\\'}, name='é"} 1\\n')
    scrape = Scrape(rest)
    names = {f"{namespace}.{name}" for name in ["a.b", '"a.b"', '"é""} 1\\n"']}
    assert names <= scrape.by("table", "table_status").keys()
    assert scrape("forged") == 0
    promtool("check", "metrics", text=scrape.text)


def test_work_that_is_due_shows_as_backlog(start_server):
    server = start_server("--purge-after=1h")
    rest = server.rest
    rest.post("/v1/namespaces", {"namespace": ["sales"]})
    Hook(rest, url=f"http://127.0.0.1:{free_port()}/")
    stale = RawTable.create(rest, "sales", {"freshness.stale-after": "1h"})
    dropped = RawTable.create(rest, "sales")
    stale.add_snapshot()
    server.wait_until_settled()
    rest.delete(dropped.path, params={"purgeRequested": "true"})
    assert Scrape(rest)("backlog", queue="purges") == 0
    server.sql(
        "WITH begun AS (UPDATE freshberg.relations SET has_purge_begun = true"
        " WHERE purge_requested RETURNING id)"
        "INSERT INTO freshberg.work (kind, subject_id) SELECT 'purge', id FROM begun"
    )
    # Under a new number, or a read that is under way would end this lease.
    server.sql(
        "UPDATE freshberg.work SET lease_until_ms = 9e15, lease_number = lease_number + 1,"
        " due_at_ms = freshberg.now_ms() WHERE kind IN ('manifests', 'purge')"
    )
    wait_until(lambda: Scrape(rest)("backlog", queue="evaluator") == 0)
    with server.connect() as connection, connection.transaction():
        connection.execute("LOCK freshberg.evaluations IN EXCLUSIVE MODE")
        CatalogClock(server).advance(hours=3)
        scrape = Scrape(rest)
    assert scrape.by("queue", "backlog").keys() == {"evaluator", "surveys", "webhooks", "purges"}
    assert scrape("backlog", queue="evaluator") == scrape("backlog", queue="purges") == 1
    assert scrape("backlog", queue="surveys") >= 1
    for queue, hours in [("evaluator", 2), ("purges", 2), ("surveys", 3)]:
        assert scrape("backlog_age_seconds", queue=queue) == pytest.approx(hours * 3600, abs=120)
    wait_until(lambda: Scrape(rest)("backlog", queue="webhooks") >= 1)


def test_a_caller_sees_only_what_it_may_even_while_the_database_is_down(
    start_server, private_postgres
):
    server = start_server("--admin-secret", ADMIN_SECRET, database=private_postgres.new_database())
    admin = SignedIn(server.url)
    for name in ["sales", "secret"]:
        admin.post("/v1/namespaces", {"namespace": [name]})
        RawTable.create(admin, name, name="orders")
    team, operator = admin.new_client("monitor", "sales"), admin.new_client("monitor")
    server.rest.error("GET", "/metrics", 401)
    assert Scrape(admin.new_client())("tables_by_status") == 0
    scrape = Scrape(team)
    assert scrape.by("table", "table_status") == {"sales.orders": 1}
    assert scrape("tables_by_status") == 1 and "secret" not in scrape.text
    assert all(family.startswith("freshberg_table") for family in scrape.families)
    scrape = Scrape(operator)
    assert (scrape("tables_by_status"), scrape("database_up"), scrape("scrape_complete")) == (
        2,
        1,
        1,
    )

    private_postgres.stop()
    wait_until(lambda: "database" in admin.error("GET", namespace_path("sales"), 503)["message"])
    scrape = Scrape(operator)
    assert scrape.by("", "database_up") == scrape.by("", "scrape_complete") == {None: 0}
    assert scrape("requests_total", status="503") >= 1 and scrape("peak_resident_memory_bytes")
    assert "freshberg_table" not in scrape.text
    team.error("GET", "/metrics", 503)


def test_the_manual_lists_every_series_and_the_alerts_use_no_other(rest):
    def named_in(path):
        names = re.findall(r"\b(?:freshberg|process)_\w+", (PROJECT / path).read_text())
        return {name.removesuffix("_bucket") for name in names}

    families = Scrape(rest).families
    assert named_in("docs/operate/metrics.md") == families
    assert named_in("deploy/alerts.yaml") <= families


def test_every_alert_fires_when_it_should():
    rules, tests = PROJECT / "deploy/alerts.yaml", PROJECT / "deploy/alerts.test.yaml"
    alerts = set(re.findall(r"- alert: (\w+)", rules.read_text()))
    assert alerts == set(re.findall(r"alertname: (\w+)\n +exp_alerts", tests.read_text()))
    promtool("check", "rules", "--lint-fatal", rules)
    promtool("test", "rules", tests)
