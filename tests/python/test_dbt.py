"""The dbt package, in real dbt on DuckDB. tests/engines runs it on Trino and Spark."""

import subprocess
from datetime import UTC, datetime, timedelta

import pyarrow as pa
import pytest
import yaml

from engines import manual
from harness import RawTable, instant
from harness.access import ADMIN_SECRET
from harness.openapi import PROJECT
from harness.regions import with_past
from harness.tables import COMPACTION
from python.dbt_project import PAGE, DbtProject
from python.shop import Shop, make_stale
from python.tools import installed

ROWS = pa.table({"id": [1, 2]})


@pytest.fixture
def server(start_server):
    """A private one, since each test has the manual's namespace."""
    return start_server(f"--admin-secret={ADMIN_SECRET}")


@pytest.fixture
def shop(admin):
    return Shop(admin, "sales")


def new_project(shop, folder, sends_header=True):
    reader = shop.admin.new_client("read", "sales")
    own = {"http://localhost:8181": shop.admin.url, "id: etl": f"id: {reader.name}"}
    profiles = yaml.safe_load(manual.substitute(manual.code_block("DuckDB", "yaml", PAGE), own))
    target = profiles["shop"]["outputs"]["lake"]
    # Extensions come from their Python packages, so that nothing is downloaded.
    dbt = installed("engines/dbt")
    target["extensions"] = [
        str(next(dbt.glob(f"lib/*/site-packages/duckdb_extension_{name}/**/*.duckdb_extension")))
        for name in ["avro", *target["extensions"]]
    ]
    target["config_options"] = {
        "custom_extension_repository": str(folder),
        "autoinstall_known_extensions": False,
    }
    if not sends_header:
        del target["secrets"][0]["extra_http_headers"]
    # dbt must not take the as-of for local time.
    variables = {"DBT_ENV_SECRET_FRESHBERG": reader.secret, "TZ": "Asia/Tokyo"}
    return DbtProject(dbt / "bin" / "dbt", folder, target, **variables), reader


def with_rows(shop, name):
    shop.admin.catalog().create_table(("sales", name), ROWS.schema).append(ROWS)
    return RawTable(shop.admin, "sales", name)


def test_source_freshness_goes_by_the_as_of(shop, tmp_path):
    loaded = with_past(shop.admin, "sales", [datetime.now(UTC) - timedelta(hours=2)])
    orders = loaded.rename("orders")
    orders.add_snapshot(COMPACTION)
    odd = shop.empty("it's \\ odd")
    refunds = shop.empty("refunds")
    for table in refunds, odd:
        table.add_snapshot()
    shop.empty("nothing")
    project, _ = new_project(shop, tmp_path)
    project.source["tables"] += [{"name": "odd", "identifier": odd.name}, {"name": "nothing"}]

    results = project.freshness(code=1)
    statuses = {name: result["status"] for name, result in results.items()}
    assert statuses == {"orders": "error", "refunds": "pass", "odd": "pass", "nothing": "error"}
    for table in orders, refunds:
        as_of = table.contract()["as-of"]["committed-at"]
        assert instant(results[table.name]["max_loaded_at"]) == instant(as_of)
    assert 7200 <= results["orders"]["max_loaded_at_time_ago_in_s"] < 7500
    assert "sales.nothing is unknown" in project.output


def test_a_build_skips_what_reads_a_stale_source(shop, tmp_path):
    orders, refunds = with_rows(shop, "orders"), with_rows(shop, "refunds")
    make_stale(orders)
    refunds.set_properties({"freshness.warn-after": "1ms"})
    refunds.contract(require="late", wait="30s")
    project, reader = new_project(shop, tmp_path)
    assert project.build(code=1) == {"invoices": "skipped", "credits": "success"}
    assert "sales.orders is stale. sales.orders last received data" in project.output
    for file in [*tmp_path.glob("logs/*"), *tmp_path.glob("target/**/*.*")]:
        assert file.is_dir() or reader.secret.encode() not in file.read_bytes(), file


@pytest.mark.thorough
def test_without_the_header_nothing_passes(shop, tmp_path):
    with_rows(shop, "orders"), with_rows(shop, "refunds")
    project, _ = new_project(shop, tmp_path, sends_header=False)
    assert project.build(code=1) == {"invoices": "skipped", "credits": "skipped"}
    assert "add Freshberg-Config" in project.output
    assert {result["status"] for result in project.freshness(code=1).values()} == {"error"}
    assert "add Freshberg-Config" in project.output


@pytest.mark.thorough
def test_a_misspelt_status_gets_the_cause(shop, tmp_path):
    project, _ = new_project(shop, tmp_path)
    project.source["tables"][1]["data_tests"][0]["freshberg.fresh"]["arguments"]["status"] = "frsh"
    project.dbt("build", code=2)
    assert 'status "frsh" must list some of fresh, unknown, late, stale' in project.output


@pytest.mark.thorough
def test_the_package_installs_from_git(shop, tmp_path):
    with_rows(shop, "orders"), with_rows(shop, "refunds")
    project, _ = new_project(shop, tmp_path)
    (tmp_path / "dbt_packages" / "freshberg").unlink()
    commit = subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=PROJECT, text=True).strip()
    own = {"REPOSITORY-URL": PROJECT.as_uri(), "main": commit}
    packages = manual.substitute(manual.code_block("dbt", "yaml", PAGE), own)
    (tmp_path / "packages.yml").write_text(packages)
    project.dbt("deps")
    assert project.build() == {"invoices": "success", "credits": "success"}
