"""Starts the real server and what it needs, on loopback, for black-box tests."""

from harness.clients import RestClient, namespace_path, open_catalog, table_path, unique_name
from harness.clock import CatalogClock, instant, rfc3339
from harness.minio import Minio
from harness.postgres import Postgres
from harness.processes import free_port, wait_until
from harness.receiver import Receiver
from harness.server import Server, run_freshberg
from harness.tables import RawTable

__all__ = [
    "CatalogClock",
    "Minio",
    "Postgres",
    "RawTable",
    "Receiver",
    "RestClient",
    "Server",
    "free_port",
    "instant",
    "namespace_path",
    "open_catalog",
    "rfc3339",
    "run_freshberg",
    "table_path",
    "unique_name",
    "wait_until",
]
