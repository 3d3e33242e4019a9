from contextlib import closing

import psycopg
import pytest

from cdc.kafka import start_connect
from cdc.pipeline import PAGE, Pipeline
from engines import manual
from harness import Postgres


@pytest.fixture(scope="session")
def source_postgres():
    with Postgres() as cluster:
        with psycopg.connect(cluster.url(), autocommit=True) as connection:
            connection.execute(manual.code_block("PostgreSQL", "sql", PAGE))
            # Each test leaves its slot behind.
            connection.execute("ALTER SYSTEM SET max_replication_slots = 100")
        cluster.restart()
        yield cluster


@pytest.fixture(scope="session")
def connect(tmp_path_factory):
    with start_connect(tmp_path_factory.mktemp("kafka")) as worker:
        yield worker


@pytest.fixture
def server(start_server):
    return start_server()


@pytest.fixture
def pipeline(source_postgres, connect, server):
    """Not yet started."""
    with closing(Pipeline(connect, source_postgres, server)) as recipe:
        yield recipe
