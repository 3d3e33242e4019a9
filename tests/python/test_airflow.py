"""The sensor, in a real Airflow with a scheduler and a triggerer."""

import json
import re
import shlex
from datetime import timedelta

import pytest

from engines import manual
from harness import wait_until
from harness.access import ADMIN_SECRET, SignedIn
from harness.clock import CatalogClock
from harness.manifests import File, ManifestTable
from harness.manual import commands_under, run_in_home
from harness.pagerduty import PagerDuty
from harness.server import UNREAD_MANIFESTS
from harness.tables import DATA
from harness.webhooks import drain
from python.shop import Shop, head, make_fresh
from python.team import OWNERS, fill_lake
from python.tools import installed, run_tool

PAGE = "use/schedulers.md"
TEAM_PAGE = "start/team.md"


def dag_of(name, options="", **sensors):
    """Each sensor has a task below it, named `after_` and its own name."""
    lines = [
        "import datetime",
        "from airflow.providers.standard.operators.empty import EmptyOperator",
        "from airflow.sdk import DAG",
        "from freshberg.airflow import FreshnessSensor",
        f"with DAG({name!r}, {options}):",
        *(
            f"    FreshnessSensor(task_id={task!r}, **{arguments!r})"
            f" >> EmptyOperator(task_id='after_{task}')"
            for task, arguments in sensors.items()
        ),
    ]
    return "\n".join(lines)


def wait_for_triggerer(run, task):
    wait_until(lambda: "waiting: " in run.log(task), "the trigger to wait", timeout=120)


def test_the_manuals_dag_defers_and_outlasts_a_restart_of_the_catalog(airflow, start_server):
    server = start_server(f"--admin-secret={ADMIN_SECRET}")
    shop = Shop(SignedIn(server.url), "sales")
    orders = shop.stale("orders")
    airflow.connect(server.url, shop.monitor.credential)

    run = airflow.run(manual.code_block("Airflow", "python", PAGE), "invoices")
    assert run.wait_for(orders="deferred") == {"orders": "deferred", "invoice": None}
    assert "Waiting: sales.orders is stale" in run.log("orders")
    [(stored,)] = airflow.sql("SELECT kwargs FROM trigger")
    assert "freshberg_default" in stored and shop.monitor.secret not in stored
    assert "fbt_" not in stored

    wait_for_triggerer(run, "orders")
    server.stop()
    wait_until(lambda: "trying again" in run.log("orders"), "the trigger to meet the outage")
    server.start()
    shop.admin.session.close()
    snapshot_id = orders.add_snapshot()
    assert run.states() == {"orders": "deferred", "invoice": None}
    make_fresh(orders)
    run.wait_for(orders="success", invoice="success")
    assert run.result("orders") == {"sales.orders": snapshot_id}
    assert run.result("invoice").endswith(f"AS OF {snapshot_id}")
    assert shop.monitor.secret not in airflow.logs() and "fbt_" not in airflow.logs()


def test_the_manuals_hourly_dag_waits_for_its_interval_beside_another_wait(airflow, server, admin):
    shop = Shop(admin, "web")
    clicks = shop.empty("clicks")
    clicks.add_snapshot({**DATA, "freshness.watermark": "2026-03-01T09:59:59Z"})
    airflow.connect(server.url, shop.monitor.credential)
    source = manual.code_block("Waiting for a run's interval", "python", PAGE)

    def start(hour):
        start, end = (f"2026-03-01T{one:02}:00:00Z" for one in (hour, hour + 1))
        interval = {"data_interval_start": start, "data_interval_end": end}
        return airflow.run(source, "sessions", logical_date=start, **interval)

    later, sooner = start(10), start(9)
    for run in later, sooner:
        wait_for_triggerer(run, "clicks")
    assert "requires 2026-03-01T10:00:00.000Z" in sooner.log("clicks")
    # Were the event loop blocked by one wait, it would hold the other up for 25 seconds.
    snapshot_id = clicks.add_snapshot({**DATA, "freshness.watermark": "2026-03-01T10:00:00Z"})
    wait_until(lambda: sooner.states()["clicks"] != "deferred", "the trigger", timeout=15)
    sooner.wait_for(clicks="success")
    assert sooner.result("clicks") == {"web.clicks": snapshot_id}
    assert later.states() == {"clicks": "deferred"}

    # A table that is dropped ends the wait with the cause, and never with a pass.
    admin.delete(clicks.path)
    later.wait_for(clicks="failed")
    assert "there is no table web.clicks" in later.log("clicks")


def test_each_way_to_end(airflow, server, shop):
    fresh, stale = shop.fresh(), shop.stale()
    view = shop.view_of(fresh)
    airflow.connect(server.url, shop.monitor.credential, "shop")
    airflow.connect(server.url, f"{shop.monitor.name}:fbs_wrong", "wrong")
    sensors = {
        "passes": {"tables": ["{{ dag_run.conf.table }}", view], "max_age": timedelta(hours=1)},
        "runs_out": {"tables": [fresh.dotted, stale.dotted], "timeout": "12s"},
        "brief": {"tables": stale.dotted, "timeout": "1s"},
        "skips": {"tables": stale.dotted, "timeout": 0.5, "soft_fail": True, "deferrable": False},
        "no_time": {"tables": fresh.dotted, "watermark": "{{ dag_run.conf.get('hour') }}"},
        "refused": {"tables": fresh.dotted, "conn_id": "wrong", "soft_fail": True, "retries": 0},
    }
    options = "render_template_as_native_obj=True, default_args={'conn_id': 'shop', 'retries': 3}"
    run = airflow.run(dag_of("ends", options, **sensors), "ends", conf={"table": fresh.dotted})
    run.wait_for(
        after_passes="success",
        after_runs_out="upstream_failed",
        after_brief="upstream_failed",
        after_skips="skipped",
        after_no_time="upstream_failed",
        after_refused="upstream_failed",
    )
    assert run.result("passes") == {fresh.dotted: head(fresh), view: None}
    for task, cause in {
        "runs_out": f"AirflowSensorTimeout: The wait ran out: {stale.dotted} is stale",
        "brief": f"AirflowSensorTimeout: The wait ran out: {stale.dotted} is stale",
        "no_time": "watermark: its template gave None",
        "refused": "could not sign in",
    }.items():
        wait_until(lambda task=task, cause=cause: cause in run.log(task), cause)
    assert "DEFERRED" not in run.log("brief")
    assert "fbs_wrong" not in airflow.logs()


SLOW_WORKER = """
import atexit, time
from airflow.sdk import DAG
from freshberg.airflow import FreshnessSensor

class Slow(FreshnessSensor):
    def execute(self, context):
        atexit.register(time.sleep, 4)
        return super().execute(context)

    def execute_complete(self, context, event):
        time.sleep(5)
        return super().execute_complete(context, event)

with DAG("slow"):
    Slow(task_id="orders", tables="{{ dag_run.conf.table }}")
"""


def test_a_table_may_pass_before_the_worker_that_deferred_has_left(airflow, server, shop):
    table = shop.stale()
    airflow.connect(server.url, shop.monitor.credential)
    run = airflow.run(SLOW_WORKER, "slow", conf={"table": table.dotted})
    run.wait_for(orders="deferred")
    make_fresh(table)
    run.wait_for(orders="success")
    assert run.result("orders") == {table.dotted: head(table)}


READER_OF_CONNECTIONS = """
import json, sys
from airflow.sdk import Connection
from freshberg.airflow import _open_session

for given in [*json.loads(sys.argv[1]), None]:
    if isinstance(given, str):
        connection = Connection.from_uri(given, "c")
    else:
        connection = given and Connection(conn_id="c", **given)
    settings = _open_session(connection).settings
    secret = settings.credential or settings.token
    kind = "credential" if settings.credential else "token"
    print("read", settings.url, kind, secret and secret.reveal())
"""


def test_a_connection_may_be_written_in_each_usual_way(tmp_path):
    """They are only read: no request is sent."""
    (tmp_path / "token").write_text("rotated\n")
    in_file = json.dumps({"token_file": str(tmp_path / "token")})
    cases = [
        ("http://etl:a%3Ab@localhost:8181", "http://localhost:8181 credential etl:a:b"),
        ("https://:fbs_x@localhost", "https://localhost credential fbs_x"),
        ("generic://:fbt_x@localhost:1/http", "http://localhost:1 token fbt_x"),
        ({"host": "localhost", "extra": in_file}, "https://localhost token rotated"),
        ({"host": "http://localhost/lake/v1/", "port": 1}, "http://localhost:1/lake token None"),
        ({"host": "http://localhost:1", "port": 1}, "http://localhost:1 token None"),
    ]
    given = json.dumps([connection for connection, _ in cases])
    variables = {"FRESHBERG_URL": "localhost:2", "FRESHBERG_TOKEN": "fbt_variable"}
    python = installed("schedulers") / "bin" / "python"
    said = run_tool(python, "-c", READER_OF_CONNECTIONS, given, home=tmp_path, **variables).stdout
    assert [line[5:] for line in said.splitlines() if line.startswith("read ")] == [
        *(expected for _, expected in cases),
        "http://localhost:2 token fbt_variable",
    ], said


@pytest.mark.thorough
def test_a_wait_outlasts_a_restart_of_the_triggerer(airflow, server, shop):
    table = shop.stale()
    [first, second] = commands_under(PAGE, "The connection")
    own = {
        "freshberg_default": "typed",
        "https://catalog.example.com:8181": server.url,
        "etl": shop.monitor.name,
        "CLIENT-SECRET": shop.monitor.secret,
    }
    airflow.command(*shlex.split(manual.substitute(first.rstrip("\\") + second, own))[1:])
    sensor = {"tables": table.dotted, "conn_id": "typed"}
    run = airflow.run(dag_of("restarted", orders=sensor), "restarted")
    wait_for_triggerer(run, "orders")
    airflow.stop("triggerer")
    make_fresh(table)
    assert run.states()["orders"] == "deferred"
    airflow.start("triggerer")
    run.wait_for(after_orders="success")
    assert run.result("orders") == {table.dotted: head(table)}


def review(file):
    """Edits the suggestions as the team's page says."""
    page = (manual.REPOSITORY / "docs" / TEAM_PAGE).read_text()
    owners, entries = re.findall(r"```yaml\n(.*?)```", page, re.DOTALL)
    replaced = r"^  lake\.(web\.clicks|finance\.revenue):\n(    .*\n)+"
    kept, count = re.subn(replaced, "", file.read_text(), flags=re.MULTILINE)
    assert count == 2
    file.write_text(kept + entries + owners)


@pytest.mark.parametrize("size", [30, pytest.param(2000, marks=pytest.mark.thorough)])
def test_the_manual_puts_a_team_of_three_owners_on_call(airflow, start_server, tmp_path, size):
    server = start_server(f"--admin-secret={ADMIN_SECRET}")
    admin, clock = SignedIn(server.url), CatalogClock(server)
    clicks = fill_lake(admin, size)
    keys = {owner: owner.ljust(32, "0") for owner in OWNERS.values()}
    for owner, key in keys.items():
        (tmp_path / f"{owner}.key").write_text(f"{key}\n")

    def counts():
        return admin.get("/v1/freshness", params={"namespace": "lake", "pageSize": 1})["counts"]

    def follow(heading):
        script = "\n".join(commands_under(TEAM_PAGE, heading))
        script = script.replace("https://events.pagerduty.com/v2/enqueue", pagerduty.url)
        signed_in = {"FRESHBERG_URL": server.url, "FRESHBERG_CREDENTIAL": f"admin:{ADMIN_SECRET}"}
        return run_in_home(tmp_path, script, **signed_in)

    def settle():
        server.wait_for_no_rows(UNREAD_MANIFESTS, timeout=120)
        drain(server, clock)

    with PagerDuty() as pagerduty:
        settle()
        follow("Have limits suggested")
        assert (tmp_path / "policies.yaml").read_text().count("Would not have alerted") == size
        review(tmp_path / "policies.yaml")
        assert f"it would change {size + 3:,} entries" in follow("Apply it")
        follow("Give each owner a pager")
        settle()
        assert counts() == {"stale": 0, "late": 0, "unknown": 0, "fresh": size}
        assert not pagerduty.pages

        clock.advance(minutes=16)
        settle()
        assert counts() == {"stale": 1, "late": 1, "unknown": 0, "fresh": size - 2}
        assert "lake.finance.revenue" in follow("When the stream stalls")
        airflow.connect(server.url, admin.new_client("monitor", "lake").credential)
        run = airflow.run(manual.code_block("Hold the jobs below", "python", TEAM_PAGE), "revenue")
        assert run.wait_for(clicks="deferred") == {"clicks": "deferred", "attribute": None}
        clock.advance(minutes=30)
        settle()
        assert len(pagerduty.open) == 1

        now = clock.now()
        snapshot_id = ManifestTable(admin, clicks.namespace, clicks.name).write([File(now)])
        run.wait_for(clicks="success", attribute="success")
        assert run.result("attribute").endswith(f"AS OF {snapshot_id}")
        settle()
        assert counts()["fresh"] == size and not pagerduty.open
        [page] = pagerduty.pages
        assert page["routing_key"] == keys["web"]
        assert "lake.web.clicks" in page["payload"]["summary"]
