"""deploy/compose.yaml, with each service run as a plain process, so without a Docker engine."""

import json
import os
import subprocess
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psycopg
import pyarrow as pa
import pytest

from engines import manual
from engines.drivers import PROGRAMS, log_tail, running
from engines.lake import PATIENCE_SECONDS, Lake
from engines.trino import start_trino
from harness import Server, free_port, wait_until

COMPOSE_FILE = manual.REPOSITORY / "deploy" / "compose.yaml"

# Inside a container these keep their defaults; on a shared machine they must be free.
STORE_PORT_FLAGS = [
    *(f"-{part}.port{kind}" for part in ["master", "volume", "filer"] for kind in ["", ".grpc"]),
    "-s3.port.grpc",
]


def resolve(**variables):
    """The file as Compose itself reads it, which fails if it is invalid."""
    command = [PROGRAMS / "docker-compose", "--file", COMPOSE_FILE, "--profile", "trino", "config"]
    output = subprocess.check_output([*command, "--format=json"], env=variables, text=True)
    return output.replace("$$", "$")


@pytest.fixture
def services(private_postgres, tmp_path):
    """The services' settings, with this machine's addresses and folders for a container's."""
    s3_port = free_port()
    (tmp_path / "s3").mkdir()
    local = {
        "s3:8333": f"127.0.0.1:{s3_port}",
        "127.0.0.1:8333": f"127.0.0.1:{s3_port}",
        "-s3.port=8333": f"-s3.port={s3_port}",
        "0.0.0.0": "127.0.0.1",
        "-dir=/data": f"-dir={tmp_path / 's3'}",
        "postgres:5432": f"127.0.0.1:{private_postgres.port}",
        "127.0.0.1:5432": f"127.0.0.1:{private_postgres.port}",
    }
    return json.loads(manual.substitute(resolve(S3_PORT=str(s3_port)), local))["services"]


def is_healthy(service):
    _, *command = service["healthcheck"]["test"]
    return subprocess.run(command, capture_output=True).returncode == 0


@contextmanager
def store(services, folder):
    s3, bucket = services["s3"], services["bucket"]
    version = subprocess.check_output([PROGRAMS / "weed", "version"], text=True)
    assert s3["image"].partition(":")[2] in version.split()
    ports = {flag: free_port() for flag in STORE_PORT_FLAGS}
    command = [
        PROGRAMS / "weed",
        *s3["command"],
        *(f"{flag}={port}" for flag, port in ports.items()),
        *(f"-{part}.localSocket={part}.socket" for part in ["filer", "s3"]),
    ]
    # The image's entry point sets the last.
    environment = os.environ | s3["environment"] | {"GODEBUG": "fips140=on"}
    with ExitStack() as cleanup:
        cleanup.callback(remove_store_sockets, ports.values())
        process = cleanup.enter_context(running(command, folder, environment))
        wait_until(lambda: process.poll() is not None or is_healthy(s3), "S3", PATIENCE_SECONDS)
        assert process.poll() is None, log_tail(folder)
        # Twice, because every `docker compose up` runs it.
        for _ in range(2):
            subprocess.run(bucket["entrypoint"], env=os.environ | bucket["environment"], check=True)
        yield


def remove_store_sockets(ports):
    """SeaweedFS has no setting for where these go."""
    for port in ports:
        for socket in Path("/tmp").glob(f"seaweedfs-*-grpc-{port}.sock"):
            socket.unlink()


def catalog_server(services, postgres, folder):
    with psycopg.connect(postgres.url(), autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {services['postgres']['environment']['POSTGRES_DB']}")
    assert is_healthy(services["postgres"])
    return Server(folder, env=services["freshberg"]["environment"])


def trino_catalog(services, catalog_url):
    [mount] = services["trino"]["volumes"]
    local = {
        "http://freshberg:8181": catalog_url,
        "http://s3:8333": services["freshberg"]["environment"]["FRESHBERG_S3_ENDPOINT"],
    }
    return manual.substitute(Path(mount["source"]).read_text(), local)


def test_ports_are_published_on_loopback_only():
    services = json.loads(resolve())["services"].values()
    ports = [port for service in services for port in service.get("ports", [])]
    assert sorted(f"{port['host_ip']}:{port['published']}" for port in ports) == [
        "127.0.0.1:8080",
        "127.0.0.1:8181",
        "127.0.0.1:8333",
    ]


def test_a_client_on_the_host_and_trino_share_a_table(services, private_postgres, tmp_path):
    settings = services["freshberg"]["environment"]
    public_endpoint = settings["FRESHBERG_S3_PUBLIC_ENDPOINT"]
    with (
        store(services, tmp_path / "s3"),
        catalog_server(services, private_postgres, tmp_path / "server") as server,
    ):
        config = server.rest.get("/v1/config")
        assert config["defaults"]["s3.endpoint"] == public_endpoint
        assert "s3.endpoint" not in config["overrides"]

        # The manual's keys, unchanged.
        lake = Lake(server.url, public_endpoint, "freshberg", "freshberg-secret")
        catalog = lake.pyiceberg()
        catalog.create_namespace("sales", {"freshness.stale-after": "1h"})
        data = pa.table({"id": [1]})
        catalog.create_table("sales.orders", data.schema).append(data)

        environment = os.environ | services["trino"]["environment"]
        with (
            start_trino(trino_catalog(services, server.url), tmp_path, environment) as trino,
            lake.table("sales.orders").receiving_data(),
        ):
            trino.sql("INSERT INTO sales.orders SELECT id + 1 FROM sales.orders")
        scanned = catalog.load_table("sales.orders").scan().to_arrow()
        assert sorted(scanned["id"].to_pylist()) == [1, 2]
