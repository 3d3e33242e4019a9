"""Views driven by plain requests."""

from typing import Any
from urllib.parse import quote

from harness.clients import RestClient, namespace_path, unique_name
from harness.tables import SCHEMA


def view_version(*queries: tuple[str, str], **fields: Any) -> dict[str, Any]:
    """Each query is a dialect and its SQL."""
    return {
        "version-id": 1,
        "timestamp-ms": 1000,
        "schema-id": 0,
        "summary": {},
        "default-namespace": [],
        "representations": [
            {"type": "sql", "dialect": dialect, "sql": sql}
            for dialect, sql in queries or [("spark", "select 1")]
        ],
        **fields,
    }


def view_request(name: str, **fields: Any) -> dict[str, Any]:
    version = view_version()
    return {"name": name, "schema": SCHEMA, "view-version": version, "properties": {}, **fields}


def replace_view(*queries: tuple[str, str], **fields: Any) -> list[dict[str, Any]]:
    return [
        {"action": "add-view-version", "view-version": view_version(*queries, **fields)},
        {"action": "set-current-view-version", "view-version-id": -1},
    ]


class RawView:
    def __init__(self, rest: RestClient, namespace: str, name: str) -> None:
        self.rest = rest
        self.name = name
        self.identifier = {"namespace": [namespace], "name": name}
        self.path = f"{namespace_path(namespace)}/views/{quote(name, safe='')}"

    @classmethod
    def create(
        cls, rest: RestClient, namespace: str, name: str | None = None, **fields: Any
    ) -> "RawView":
        name = name or unique_name("v")
        rest.post(f"{namespace_path(namespace)}/views", view_request(name, **fields))
        return cls(rest, namespace, name)

    def load(self) -> Any:
        return self.rest.get(self.path)

    def commit(self, *updates: Any, **options: Any) -> Any:
        return self.rest.post(self.path, {"updates": list(updates)}, **options)
