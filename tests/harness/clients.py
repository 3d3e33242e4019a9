"""Clients of a running server."""

import uuid
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

import requests

from harness.openapi import check_response

if TYPE_CHECKING:
    from pyiceberg.catalog import Catalog


def unique_name(prefix: str) -> str:
    return f"{prefix}_{uuid.uuid4().hex[:12]}"


def namespace_path(namespace: str | Sequence[str]) -> str:
    """A string is one level; a nested namespace is a sequence of them."""
    levels = [namespace] if isinstance(namespace, str) else namespace
    return "/v1/namespaces/" + quote("\x1f".join(levels), safe="")


def table_path(namespace: str | Sequence[str], table: str) -> str:
    return f"{namespace_path(namespace)}/tables/{quote(table, safe='')}"


class RestClient:
    """Each call checks the status (`expect`, or else any 2xx), and the response against openapi/.

    Other keyword arguments go to `requests`. Give each thread a client of its own.
    """

    def __init__(self, url: str) -> None:
        self.url = url
        self.session = requests.Session()
        self.session.trust_env = False

    def send(self, method: str, path: str, **options: Any) -> requests.Response:
        """The response as it came, unchecked."""
        options.setdefault("timeout", 60)
        return self.session.request(method, self.url + path, **options)

    def call(self, method: str, path: str, expect: int | None = None, **options: Any) -> Any:
        """The parsed JSON body, or None if there is no body."""
        response = self.send(method, path, **options)
        status = response.status_code
        is_expected = status == expect if expect else 200 <= status < 300
        assert is_expected, f"{method} {path} gave {status}: {response.text[:2000]}"
        check_response(response)
        return response.json() if response.content else None

    def get(self, path: str, **options: Any) -> Any:
        return self.call("GET", path, **options)

    def post(self, path: str, body: Any = None, **options: Any) -> Any:
        return self.call("POST", path, json=body, **options)

    def put(self, path: str, body: Any = None, **options: Any) -> Any:
        return self.call("PUT", path, json=body, **options)

    def delete(self, path: str, **options: Any) -> Any:
        return self.call("DELETE", path, **options)

    def error(self, method: str, path: str, status: int, **options: Any) -> dict[str, Any]:
        """The `message`, `type` and `code` of a request that must fail in Iceberg's shape."""
        error: dict[str, Any] = self.call(method, path, expect=status, **options)["error"]
        assert error["code"] == status and error["type"] and error["message"], error
        return error


def open_catalog(url: str, properties: dict[str, str] | None = None) -> "Catalog":
    """PyIceberg's client, untouched by the developer's own configuration file."""
    # Imported here because it takes a second, and many test runs never need it.
    from pyiceberg.catalog.rest import RestCatalog

    return RestCatalog("freshberg", uri=url, **(properties or {}))
