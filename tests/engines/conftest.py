from functools import partial

import pytest

from engines import manual
from engines.flink import start_flink
from engines.guarded import start_guarded
from engines.lake import Lake
from harness import Server


@pytest.fixture(scope="session")
def s3_server(tmp_path_factory, postgres, minio):
    with Server(
        tmp_path_factory.mktemp("server"),
        *minio.server_flags,
        f"--allow-location={tmp_path_factory.getbasetemp()}",
        "--purge-after=1s",
        database=postgres.new_database(),
        warehouse=f"s3://{minio.new_bucket()}/warehouse",
        env=minio.server_environment,
    ) as server:
        yield server


@pytest.fixture(scope="session")
def lake(s3_server, minio):
    return Lake(s3_server.url, minio.endpoint, minio.access_key, minio.secret_key)


@pytest.fixture(scope="session")
def guarded(tmp_path_factory, postgres, minio):
    with start_guarded(tmp_path_factory.mktemp("guarded"), postgres, minio) as catalog:
        yield catalog


@pytest.fixture(scope="session")
def flink(lake, tmp_path_factory):
    with start_flink(lake, tmp_path_factory.mktemp("flink")) as session:
        yield session


@pytest.fixture(scope="session")
def recipe(lake):
    """Gives a block of the watermark recipes, and makes the namespace that they use."""
    lake.rest.post("/v1/namespaces", {"namespace": ["sales"]})
    lake.set_namespace_policy("sales")
    return partial(manual.code_block, page="watermarks.md")


@pytest.fixture(scope="session")
def stored_files(minio):
    """Lists the keys under an s3:// location."""
    client = minio.client()

    def keys(location):
        bucket, _, prefix = location.removeprefix("s3://").partition("/")
        listing = client.list_objects_v2(Bucket=bucket, Prefix=f"{prefix}/")
        return [item["Key"] for item in listing.get("Contents", [])]

    return keys


def pytest_terminal_summary(terminalreporter):
    """Prints what tests gave to `record_property`, such as the compatibility kit's counts."""
    for outcome in ["passed", "failed"]:
        for report in terminalreporter.stats.get(outcome, []):
            for name, value in report.user_properties:
                terminalreporter.write_line(f"{name}: {value}")
