"""Namespaces, names in URLs, paging, and what `/v1/config` advertises."""

import os
import re
from pathlib import Path
from urllib.parse import quote

import pytest
import yaml

from harness import RawTable, namespace_path, unique_name
from harness.views import RawView

NAMESPACES = "/v1/namespaces"


def create(rest, *levels, **fields):
    return rest.post(NAMESPACES, {"namespace": levels, **fields}, expect=200)


def children(rest, *levels):
    return rest.get(NAMESPACES, params={"parent": "\x1f".join(levels)})["namespaces"]


def test_a_namespace_is_created_loaded_checked_and_dropped(rest):
    name = unique_name("ns")
    path = namespace_path(name)
    created = create(rest, name, properties={"owner": "ana"})
    assert created == rest.get(path) and created["properties"]["owner"] == "ana"
    rest.call("HEAD", path, expect=204)
    taken = rest.error("POST", NAMESPACES, 409, json={"namespace": [name]})
    assert taken["type"] == "AlreadyExistsException"
    assert "Namespace already exists" in taken["message"]
    rest.delete(path, expect=204)
    rest.call("HEAD", path, expect=404)


@pytest.mark.parametrize(
    ("method", "path"),
    [
        ("GET", "?parent=no%1Fsuch"),
        ("GET", "/no%1Fsuch"),
        ("DELETE", "/no%1Fsuch"),
        ("POST", "/no%1Fsuch/properties"),
        ("GET", "/no%1Fsuch/tables"),
        ("GET", "/no%1Fsuch/views"),
        ("POST", "/no%1Fsuch/tables"),
        ("POST", "/no%1Fsuch/views"),
        ("POST", "/no%1Fsuch/register"),
        ("POST", "/no%1Fsuch/register-view"),
    ],
)
def test_a_missing_namespace_is_named_in_the_words_that_clients_match(rest, method, path):
    body = {"name": "t", "metadata-location": "/none"} if method == "POST" else None
    assert rest.error(method, NAMESPACES + path, 404, json=body) == {
        "message": "Namespace does not exist: no.such",
        "type": "NoSuchNamespaceException",
        "code": 404,
    }


def test_a_list_holds_direct_children_with_their_full_paths(rest, namespace):
    create(rest, namespace, "a", "deep")
    create(rest, namespace, "a.b")
    assert children(rest, namespace) == [[namespace, "a"], [namespace, "a.b"]]
    assert children(rest, namespace, "a") == [[namespace, "a", "deep"]]
    assert children(rest, namespace, "a.b") == []
    top = rest.get(NAMESPACES)["namespaces"]
    assert [namespace] in top and {len(levels) for levels in top} == {1}
    assert children(rest, "") == top


def test_names_are_case_sensitive(rest, namespace):
    create(rest, namespace, "Sales")
    rest.error("GET", namespace_path([namespace, "sales"]), 404)
    create(rest, namespace, "sales")


@pytest.mark.parametrize("kind", ["table", "view", "namespace"])
def test_a_namespace_that_holds_anything_is_not_dropped(rest, namespace, kind):
    path = namespace_path([namespace, "child"])
    if kind == "namespace":
        create(rest, namespace, "child")
    else:
        path = {"table": RawTable, "view": RawView}[kind].create(rest, namespace).path
    error = rest.error("DELETE", namespace_path(namespace), 409)
    assert error["type"] == "NamespaceNotEmptyException"
    assert f"is not empty: it holds 1 {kind}" in error["message"]
    rest.delete(path)
    rest.delete(namespace_path(namespace))


def test_a_change_of_properties_gives_an_account_of_itself(rest, namespace):
    path = f"{namespace_path(namespace)}/properties"
    assert rest.post(path, {}) == {"updated": [], "removed": [], "missing": []}
    rest.post(path, {"updates": {"a": "1", "b": "2"}, "removals": None})
    account = rest.post(path, {"updates": {"a": "'🧊'"}, "removals": ["b", "c", "b", "c"]})
    assert account == {"updated": ["a"], "removed": ["b"], "missing": ["c"]}
    both = rest.error("POST", path, 422, json={"updates": {"a": "4"}, "removals": ["a"]})
    assert both["type"] == "UnprocessableEntityException"
    large = rest.error("POST", path, 400, json={"updates": {"a": "x" * 2**20}})
    assert "at most 1 MiB" in large["message"]
    properties = rest.get(namespace_path(namespace))["properties"]
    assert properties.keys() == {"a", "location"} and properties["a"] == "'🧊'"


@pytest.mark.parametrize("spelling", ["%1Fa+b", "%1Fa%20b", "%1fa%20b"])
def test_each_clients_spelling_of_a_space_finds_the_namespace(rest, namespace, spelling):
    create(rest, namespace, "a b", "child")
    assert rest.get(f"{NAMESPACES}/{namespace}{spelling}")["namespace"] == [namespace, "a b"]
    for parent in [namespace + spelling, quote(namespace + spelling)]:
        listed = rest.get(f"{NAMESPACES}?parent={parent}")["namespaces"]
        assert listed == [[namespace, "a b", "child"]]


@pytest.mark.parametrize(
    ("levels", "cause"),
    [
        ([], "it is empty"),
        (["a", ""], "it is empty"),
        (["a+b"], 'it holds "+"'),
        (["."], "part of a path"),
        (["a", ".."], "part of a path"),
        (["a\x1fb"], "0x1F"),
        (["a\nb"], "control character"),
        (["a\0b"], "NUL"),
        (["é" * 128], "255 bytes"),
        (["a"] * 17, "16 levels"),
        (["x" * 255] * 5, "1024 bytes"),
        (["freshberg", "a"], "reserved"),
    ],
    ids=range(12),
)
def test_a_name_that_would_not_work_is_refused_with_the_cause(rest, levels, cause):
    before = rest.get(NAMESPACES)
    assert cause in rest.error("POST", NAMESPACES, 400, json={"namespace": levels})["message"]
    assert rest.get(NAMESPACES) == before


def test_names_at_the_limits_work(rest):
    levels = [os.urandom(32).hex()[:63] for _ in range(16)]
    create(rest, *levels)
    table = RawTable.create(rest, levels, name=os.urandom(128).hex()[:255])
    assert table.add_snapshot() == table.load()["metadata"]["current-snapshot-id"]


@pytest.fixture(params=["namespaces", "tables", "views"])
def listing(request, rest, namespace):
    """Gives the names and the next token of a list of a, b, c, d, é."""

    def page(**parameters):
        if kind == "namespaces":
            body = rest.get(NAMESPACES, params={"parent": namespace, **parameters})
            return "".join(levels[-1] for levels in body[kind]), body.get("next-page-token")
        body = rest.get(f"{namespace_path(namespace)}/{kind}", params=parameters)
        return "".join(item["name"] for item in body["identifiers"]), body.get("next-page-token")

    kind = request.param
    assert page(pageToken="") == ("", None)
    for name in "écadb":
        if kind == "namespaces":
            create(rest, namespace, name)
        else:
            {"tables": RawTable, "views": RawView}[kind].create(rest, namespace, name=name)
    return page


def test_pages_come_only_to_a_client_that_sends_a_token(listing):
    assert listing(pageSize=2) == listing(pageToken="") == ("abcdé", None)
    assert listing(pageToken="", pageSize=5) == ("abcdé", None)
    pages, token = [], ""
    while token is not None:
        names, token = listing(pageToken=token, pageSize=2)
        pages.append(names)
    assert pages == ["ab", "cd", "é"]


def test_a_drop_between_pages_skips_nothing(rest, namespace):
    tables = [RawTable.create(rest, namespace, name=name) for name in "abc"]
    path = f"{namespace_path(namespace)}/tables"
    token = rest.get(path, params={"pageToken": "", "pageSize": 1})["next-page-token"]
    rest.delete(tables[0].path)
    later = rest.get(path, params={"pageToken": token})["identifiers"]
    assert later == [table.identifier for table in tables[1:]]


@pytest.mark.parametrize("query", ["pageToken=zz", "pageToken=00", "pageSize=0", "pageSize=two"])
def test_a_bad_page_parameter_is_named(rest, query):
    assert query.split("=")[0] in rest.error("GET", f"{NAMESPACES}?{query}", 400)["message"]


def test_config_has_no_prefix_and_takes_any_warehouse(rest):
    config = rest.get("/v1/config")
    assert config == rest.get("/v1/config?warehouse=rck_warehouse") == rest.get("//v1/config/")
    assert (config["defaults"], config["overrides"]) == ({}, {})
    assert config["idempotency-key-lifetime"] == "PT30M"


def is_served(rest, endpoint):
    method, path = endpoint.split(" ")
    path = re.sub(r"\{.*?\}", "absent", path.replace("/{prefix}", ""))
    response = rest.send("GET" if method == "HEAD" else method, path)
    return response.status_code != 405 and "there is no route" not in response.text


def test_every_advertised_route_is_served(rest):
    endpoints = rest.get("/v1/config")["endpoints"]
    assert len(set(endpoints)) == len(endpoints) == 27
    assert all(re.fullmatch(r"[A-Z]+ /v1/\{prefix\}/\S+", endpoint) for endpoint in endpoints)
    assert [endpoint for endpoint in endpoints if not is_served(rest, endpoint)] == []


def test_the_advertised_routes_are_exactly_those_of_the_specification_that_are_served(rest):
    folder = os.environ.get("FRESHBERG_TEST_ICEBERG_DIR")
    if not folder:
        pytest.skip("FRESHBERG_TEST_ICEBERG_DIR is not set")
    text = Path(folder, "rest-catalog-open-api.yaml").read_text()
    specified = [
        f"{method.upper()} {path}"
        for path, item in yaml.load(text, yaml.CSafeLoader)["paths"].items()
        for method in item.keys() & {"get", "head", "post", "put", "delete"}
    ]
    served = {endpoint for endpoint in specified if is_served(rest, endpoint)}
    assert served == {
        "GET /v1/config",
        "POST /v1/oauth/tokens",
        *rest.get("/v1/config")["endpoints"],
    }


def test_a_wrong_path_or_method_says_what_is_right(rest):
    assert "no prefix" in rest.error("GET", "/v1/lake/namespaces", 404)["message"]
    response = rest.send("PUT", NAMESPACES)
    assert (response.status_code, response.headers["Allow"]) == (405, "GET, POST")
