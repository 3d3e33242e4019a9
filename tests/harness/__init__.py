"""Starts the real server and what it needs, on loopback, for black-box tests."""

from harness.clients import RestClient, namespace_path, open_catalog, table_path, unique_name
from harness.minio import Minio
from harness.postgres import Postgres
from harness.processes import free_port, wait_until
from harness.server import Server, run_freshberg

__all__ = [
    "Minio",
    "Postgres",
    "RestClient",
    "Server",
    "free_port",
    "namespace_path",
    "open_catalog",
    "run_freshberg",
    "table_path",
    "unique_name",
    "wait_until",
]
