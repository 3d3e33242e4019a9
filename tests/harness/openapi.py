"""Checks real responses against openapi/ and schema/."""

import re
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import urljoin, urlsplit

import requests
import yaml
from jsonschema import Draft202012Validator
from jsonschema.exceptions import best_match
from referencing import Registry
from referencing.jsonschema import DRAFT202012

PROJECT = Path(__file__).parents[2]
SPECIFICATION = PROJECT / "openapi" / "freshberg.yaml"


@cache
def document(path: Path) -> Any:
    return yaml.load(path.read_text(), yaml.CSafeLoader)


@cache
def _validator(uri: str) -> Draft202012Validator:
    files = [*PROJECT.glob("openapi/*.yaml"), *PROJECT.glob("schema/*.json")]
    resources = [(file.as_uri(), DRAFT202012.create_resource(document(file))) for file in files]
    return Draft202012Validator({"$ref": uri}, registry=Registry().with_resources(resources))


def check_schema(value: Any, reference: str) -> None:
    """`reference` is relative to the specification, as in `../schema/contract.json`."""
    error = best_match(_validator(urljoin(SPECIFICATION.as_uri(), reference)).iter_errors(value))
    assert not error, f"{error.json_path} does not fit {reference}: {error.message[:1000]}"


def component(reference: Any) -> Any:
    """What a `$ref` to one of the specification's components stands for."""
    if "$ref" not in reference:
        return reference
    _, _, section, name = reference["$ref"].split("/")
    return document(SPECIFICATION)["components"][section][name]


@cache
def _routes() -> list[tuple[re.Pattern[str], Any]]:
    paths = document(SPECIFICATION)["paths"].items()
    return [
        (re.compile("/*" + re.sub("{.*?}", "[^/]+", path) + "/?"), item) for path, item in paths
    ]


def check_response(response: requests.Response) -> None:
    method = (response.request.method or "").lower()
    path = urlsplit(response.request.path_url.lstrip("/")).path
    item: Any = next((item for pattern, item in _routes() if pattern.fullmatch("/" + path)), {})
    operation = item.get(method) or (item.get("get") if method == "head" else None)
    described = operation["responses"].get(str(response.status_code)) if operation else None
    assert described or response.status_code >= 400, f"{method} {path} gave {response.status_code}"
    described = component(described or {"$ref": "#/components/responses/Error"})
    for name, header in described.get("headers", {}).items():
        assert name in response.headers or not header.get("required"), f"{name} is missing"
    if "content" in described and method != "head":
        check_schema(response.json(), described["content"]["application/json"]["schema"]["$ref"])
