"""Maintenance on real engines, when the engine, a server or the job goes away."""

import os
import select
from pathlib import Path

import pytest

from engines import manual
from engines.drivers import log_tail
from engines.guarded import start_guarded
from engines.lake import PATIENCE_SECONDS
from engines.maintenance import SmallFiles
from engines.spark import start_job
from harness import free_port, open_catalog, unique_name, wait_until
from harness.manifests import findings


@pytest.mark.thorough
def test_trino_is_down_and_then_a_replica_is_killed_in_mid_run(
    lake, trino, valve, new_replica, s3_server
):
    namespace = unique_name("maintenance")
    lake.rest.post("/v1/namespaces", {"namespace": [namespace]})
    table = SmallFiles(lake.rest, lake.pyiceberg(), (namespace, "orders"))
    table.append(times=3)
    with new_replica(f"http://127.0.0.1:{free_port()}"):
        table.start("trino")
        assert "could not reach Trino" in table.await_end()["message"]
        assert "maintenance-failed" in findings(table.contract())
        table.append()

    def running_query():
        sql = "SELECT query_id FROM freshberg.maintenance_runs WHERE state = 'running'"
        return next((row[0] for row in s3_server.sql(sql)), None)

    with new_replica(trino.url) as replica:
        with valve.closed():
            assert valve.is_holding.wait(PATIENCE_SECONDS)
            query = wait_until(running_query, "the query's id", PATIENCE_SECONDS)
            replica.kill()
            killed = len(table.runs()) - 1
            table.append()
            # In place of half a minute's wait: this catalog's clock is shared.
            s3_server.sql("UPDATE freshberg.work SET lease_until_ms = 0 WHERE kind = 'run'")
            assert "silent" in table.await_end(index=killed)["message"]
            assert trino.error_of(query) is None
            replica.start()
            error = wait_until(lambda: trino.error_of(query), "a cancellation", PATIENCE_SECONDS)
            assert error == "USER_CANCELED"
        assert table.await_success(index=killed + 1)["after"]["data-files"] == 1
    table.await_health("healthy")
    table.assert_has_each_row_once()


@pytest.fixture(scope="module")
def site(tmp_path_factory, postgres, minio):
    """A catalog whose tokens last a second, and which these tests may restart."""
    with start_guarded(tmp_path_factory.mktemp("site"), postgres, minio) as catalog:
        yield catalog


@pytest.fixture(scope="module")
def client(site):
    client = site.new_writer()
    site.admin.grant(client.name, "admin", client.namespace)
    return client


@pytest.fixture
def new_table(site, client, minio):
    def make(policy=None):
        properties = minio.catalog_properties | {"token": site.admin.token}
        catalog = open_catalog(site.server.url, properties)
        table = SmallFiles(site.admin, catalog, (client.namespace, unique_name("t")))
        table.append(times=3)
        table.start("spark", policy)
        return table

    return make


@pytest.mark.thorough
def test_the_job_outlives_tokens_and_restarts_and_knows_when_to_stop(
    site, client, valve, new_table, tmp_path
):
    def await_log(text):
        log = tmp_path / "log"
        wait_until(lambda: text in log.read_text(errors="replace"), text, PATIENCE_SECONDS)

    settings = manual.properties(client.set_up("Spark with a credential", "properties"))
    settings["spark.sql.catalog.lake.s3.endpoint"] = valve.url
    with start_job(site.lake, tmp_path, settings) as job:
        with valve.closed():
            withdrawn = new_table()
            assert valve.is_holding.wait(PATIENCE_SECONDS), log_tail(tmp_path)
            client.outlive_tokens()
            withdrawn.set_properties({"freshness.maintenance": "advise"})
            await_log("answered 409: the run is cancelled")
        assert withdrawn.await_end()["state"] == "cancelled"

        # The statement fails, since it cannot commit, and the report of that must wait too.
        with valve.closed():
            interrupted = new_table()
            assert valve.is_holding.wait(PATIENCE_SECONDS), log_tail(tmp_path)
            site.server.stop()
        # So that only the report can end it, however slow the machine is.
        site.server.sql(
            "UPDATE freshberg.work SET lease_until_ms = lease_until_ms + 3600000 WHERE kind = 'run'"
        )
        await_log("not reported: could not reach")
        site.server.start()
        assert interrupted.await_end()["state"] == "failed"
        interrupted.await_health("healthy")
        interrupted.assert_has_each_row_once()

        with valve.closed():
            stopped = new_table()
            assert valve.is_holding.wait(PATIENCE_SECONDS), log_tail(tmp_path)
            job.terminate()
            assert job.wait(PATIENCE_SECONDS) == 0, log_tail(tmp_path)
        [run] = stopped.runs()
        assert (run["state"], run["message"]) == ("cancelled", "its Spark job was stopped")
    assert [len(files) for files in withdrawn.files().values()] == [3]
    assert client.secret not in (tmp_path / "log").read_text(errors="replace")

    folder, credential = tmp_path / "scheduled", f"{client.name}:{client.secret}"
    with start_job(
        site.lake, folder, {}, "--exit-when-idle", FRESHBERG_CREDENTIAL=credential
    ) as job:
        assert job.wait(PATIENCE_SECONDS) == 0, log_tail(folder)
    assert [run["state"] for run in stopped.runs()] == ["cancelled", "succeeded"]
    stopped.assert_has_each_row_once()


@pytest.mark.thorough
def test_the_job_cancels_at_the_timeout_and_ends_with_its_jvm(
    site, client, valve, new_table, tmp_path
):
    settings = manual.properties(client.set_up("Spark with a credential", "properties"))
    settings["spark.sql.catalog.lake.s3.endpoint"] = valve.url
    with start_job(site.lake, tmp_path, settings) as job:
        new_table().await_success()
        with valve.closed():
            table = new_table({"freshness.maintenance.timeout": "2s"})
            assert "freshness.maintenance.timeout" in table.await_end()["message"]
            table.set_properties({"freshness.maintenance": "advise"})
        tasks = Path(f"/proc/{job.pid}/task").glob("*/children")
        [python] = [os.pidfd_open(int(pid)) for task in tasks for pid in task.read_text().split()]
    has_exited = select.select([python], [], [], PATIENCE_SECONDS)[0]
    os.close(python)
    assert has_exited, log_tail(tmp_path)


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("arguments", "said"),
    [([], "/v1/oauth/tokens answered 40"), (["--catalog=other"], "other.uri must be")],
)
def test_the_job_says_why_it_cannot_work(site, tmp_path, arguments, said):
    with start_job(site.lake, tmp_path, {}, *arguments, FRESHBERG_CREDENTIAL="etl:wrong") as job:
        assert job.wait(PATIENCE_SECONDS) == 1
    assert said in (tmp_path / "log").read_text(errors="replace")
