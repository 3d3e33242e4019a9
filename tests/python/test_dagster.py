"""The asset checks, in real Dagster."""

import json
import re

import pytest

from engines import manual
from harness.access import ADMIN_SECRET, SignedIn
from harness.openapi import PROJECT
from harness.tables import DATA
from python.shop import Shop, head, make_fresh
from python.tools import installed, run_tool

PAGE = "use/schedulers.md"
PROGRAMS = installed("schedulers") / "bin"

# It follows the manual's blocks, and notes what came of each run.
CASES = """
import json
from freshberg import Client, ParameterError
outcomes = {}

def run(name, assets, checks=(), **options):
    defs = dg.Definitions(assets=assets, asset_checks=checks, jobs=[dg.define_asset_job("all")])
    result = defs.resolve_job_def("all").execute_in_process(raise_on_error=False, **options)
    outcomes[name] = {
        "success": result.success,
        "built": [one.asset_key.path[-1] for one in result.get_asset_materialization_events()],
        "checks": [
            {"passed": one.passed, "severity": one.severity.value, "description": one.description}
            | {key: value.text for key, value in one.metadata.items()}
            for one in result.get_asset_check_evaluations()
        ],
        "errors": str(result.get_step_failure_events()),
    }

def run_with(name, table, **arguments):
    run(name, [source_table(orders.key, table, **arguments), invoices])

run("stale", defs.assets)
run_with("fresh", "web.clicks")
run_with("warned", None, blocking=False)
run_with("missing", "sales.absent")
run_with("no_time", "web.clicks", watermark=lambda context: None)
run_with("refused", "web.clicks", client=Client(credential="etl:fbs_wrong"))
run("complete_hour", [clicks], partition_key="2026-03-01-09:00")
impatient = source_table(
    clicks.key, partitions_def=hours, watermark=lambda c: c.partition_time_window.end, timeout="1ms"
)
run("open_hour", [impatient], partition_key="2026-03-01-10:00")

@dg.asset(deps=[invoices])
def report(): ...

run("built_stale", [invoices, report], checks)
run("built_fresh", [invoices, report], [freshness_check(invoices, "web.clicks")])

for name, define in {
    "no_unit": lambda: source_table("sales.orders", max_age="5"),
    "external": lambda: freshness_check(dg.AssetSpec(["sales", "orders"])),
}.items():
    try:
        define()
    except ParameterError as error:
        outcomes[name] = str(error)
with open("outcomes.json", "w") as file:
    json.dump(outcomes, file)
"""

OWNER = "[team](javascript:alert(1)) <b>*x*</b> %s"


@pytest.fixture
def shop(start_server):
    return Shop(SignedIn(start_server(f"--admin-secret={ADMIN_SECRET}").url), "sales")


@pytest.fixture
def run(shop, tmp_path):
    variables = {"FRESHBERG_URL": shop.admin.url, "FRESHBERG_CREDENTIAL": shop.monitor.credential}
    (tmp_path / "defs.py").write_text(manual.code_block("Dagster", "python", PAGE))
    return lambda program, *words: run_tool(PROGRAMS / program, *words, home=tmp_path, **variables)


def test_a_check_blocks_the_assets_below_unless_its_table_passes(shop, run, tmp_path):
    shop.stale("orders", **{"freshness.owner": OWNER})
    finance, web = Shop(shop.admin, "finance"), Shop(shop.admin, "web")
    shop.admin.grant(shop.monitor.name, "monitor")
    finance.stale("invoices")
    clicks = web.empty("clicks")
    clicks.add_snapshot({**DATA, "freshness.watermark": "2026-03-01T10:00Z"})
    section = (PROJECT / "docs" / PAGE).read_text().partition("## Dagster")[2]
    blocks = re.findall(r"```python\n(.*?)```", section, re.DOTALL)
    (tmp_path / "cases.py").write_text("".join([*blocks, CASES]))
    result = run("python", "cases.py")
    assert result.returncode == 0 and "fbs_" not in result.stdout, result.stdout
    outcomes = json.loads((tmp_path / "outcomes.json").read_text())

    assert "without a unit is ambiguous" in outcomes.pop("no_unit")
    assert "use source_table" in outcomes.pop("external")
    assert {name: (one["success"], one["built"]) for name, one in outcomes.items()} == {
        **{name: (False, []) for name in ["stale", "missing", "no_time", "refused", "open_hour"]},
        **{name: (True, ["orders", "invoices"]) for name in ["fresh", "warned"]},
        "complete_hour": (True, ["clicks"]),
        "built_stale": (False, ["invoices"]),
        "built_fresh": (True, ["invoices", "report"]),
    }
    assert "requires 2026-03-01T11:00:00.000Z" in outcomes["open_hour"]["checks"][0]["refusal"]
    [stale], [fresh], [warned] = (outcomes[name]["checks"] for name in ["stale", "fresh", "warned"])
    assert (stale["passed"], stale["severity"], stale["status"]) == (False, "ERROR", "stale")
    assert stale["refusal"].startswith("sales.orders is stale")
    assert (stale["owner"], stale["description"]) == (OWNER, None)
    assert (fresh["passed"], fresh["snapshot_id"]) == (True, str(head(clicks)))
    assert (warned["passed"], warned["severity"]) == (False, "WARN")
    assert "there is no table sales.absent" in outcomes["missing"]["errors"]
    assert "watermark: None is not a time" in outcomes["no_time"]["errors"]
    assert "could not sign in" in outcomes["refused"]["errors"]


@pytest.mark.thorough
def test_it_blocks_when_each_step_has_a_process_of_its_own(shop, run):
    orders = shop.stale("orders")
    command = ["dagster", "asset", "materialize", "-f", "defs.py", "--select", "*invoices"]
    blocked = run(*command)
    assert blocked.returncode != 0 and "sales.orders is stale" in blocked.stdout, blocked.stdout
    assert "ASSET_MATERIALIZATION -" not in blocked.stdout
    make_fresh(orders)
    passed = run(*command)
    assert passed.returncode == 0 and "ASSET_MATERIALIZATION -" in passed.stdout, passed.stdout
