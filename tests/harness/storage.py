"""What the tests of storage share."""

from pathlib import Path
from typing import Any

import yaml

from harness.clients import namespace_path, unique_name
from harness.server import Server

KEYS = {"AWS_ACCESS_KEY_ID": "from-environment", "AWS_SECRET_ACCESS_KEY": "never-shown"}
SCHEMA = {"type": "struct", "fields": [{"id": 1, "name": "id", "type": "long", "required": False}]}


def create_table(server: Server, expect: int = 200) -> Any:
    """Makes the server write one file."""
    namespace = unique_name("ns")
    server.rest.post("/v1/namespaces", {"namespace": [namespace]})
    request = {"name": "t", "schema": SCHEMA}
    return server.rest.post(f"{namespace_path(namespace)}/tables", request, expect=expect)


def failed_start(server: Server) -> str:
    """The log of a server that must refuse to start."""
    server.launch()
    assert server.wait() != 0
    assert "never-shown" not in server.log
    return server.log


def config_file(folder: Path, **warehouses: dict[str, Any]) -> str:
    """Writes one with those named warehouses, and gives the flag that names it."""
    path = folder / f"{unique_name('config')}.yaml"
    path.write_text(yaml.safe_dump({"warehouses": warehouses}))
    return f"--config={path}"
