"""Policies that cover many tables. Each is scoped to its test's namespace."""

import pytest

from harness import RawTable

POLICIES = "/v1/freshness/policies"


@pytest.fixture
def put(rest, namespace):
    """Saves a policy that makes its own name the owner, which shows who won."""
    paths = set()

    def put_policy(name, **fields):
        paths.add(path := f"{POLICIES}/{namespace}-{name}")
        return rest.put(path, {"scope": namespace, "settings": {"owner": name}, **fields})

    yield put_policy
    for path in paths:
        rest.delete(path)


def owners(*tables):
    return [table.contract()["owner"] for table in tables]


def test_a_policy_is_created_read_replaced_and_deleted(rest, namespace):
    path = f"{POLICIES}/{namespace}"
    body = {"name": namespace, "scope": namespace, "settings": {"freshness.stale-after": "5m"}}
    created = rest.post(POLICIES, body)
    assert created == {
        "name": namespace,
        "scope": [namespace],
        "pattern": None,
        "exclude": [],
        "exclude-pattern": None,
        "priority": 0,
        "settings": {"stale-after": "5m"},
    }
    rest.error("POST", POLICIES, 409, json=body)
    assert rest.get(path) == created
    rest.put(path, {**created, "priority": 3})
    assert rest.get(path) == {**created, "priority": 3}
    rest.delete(path)
    rest.error("GET", path, 404)
    rest.error("DELETE", path, 404)


def test_policies_are_listed_by_name_in_pages(rest, namespace, put):
    for name in "cab":
        put(name)
    names, token = [], ""
    while token is not None:
        page = rest.get(POLICIES, params={"pageSize": 2, "pageToken": token})
        assert len(page["policies"]) <= 2
        names += [policy["name"] for policy in page["policies"]]
        token = page["next-page-token"]
    assert [name[-1] for name in names if name.startswith(namespace)] == list("abc")


def test_a_scope_covers_whole_names_and_what_is_nested_in_them(rest, namespace, put):
    for inner in (["eu"], ["eu", "fr"], ["europe"]):
        rest.post("/v1/namespaces", {"namespace": [namespace, *inner]})
    nested = RawTable.create(rest, [namespace, "eu", "fr"])
    lookalike = RawTable.create(rest, [namespace, "europe"])
    dotted = RawTable.create(rest, namespace, name="eu.rates")
    put("eu", scope=f"{namespace}.eu")
    assert owners(nested, lookalike, dotted) == ["eu", None, None]
    put("eu", scope=[f"{namespace}.europe", f'{namespace}."eu.rates"'])
    assert owners(nested, lookalike, dotted) == [None, "eu", "eu"]


def test_patterns_and_exclusions_narrow_a_scope(rest, namespace, put):
    names = ["raw_a", "raw_b", "raw_c_tmp", "mart"]
    tables = [RawTable.create(rest, namespace, name=name) for name in names]
    exclusions = {"exclude": f"{namespace}.raw_b", "exclude-pattern": "_tmp$"}
    put("raw", scope=[], pattern=rf"^{namespace}\.raw_", **exclusions)
    assert owners(*tables) == ["raw", None, None, None]
    assert owners(tables[3].rename("raw_d")) == ["raw"]


def test_the_most_specific_policy_wins_and_then_the_highest_priority(rest, namespace, put):
    table = RawTable.create(rest, namespace)
    for name, fields in [
        ("anywhere", {"scope": [], "pattern": namespace, "priority": 99}),
        ("namespace", {}),
        ("urgent", {"priority": 5}),
        ("matching", {"pattern": table.name}),
        ("table", {"scope": table.dotted, "priority": -1}),
    ]:
        put(name, **fields)
        assert owners(table) == [name]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"scopes": ["sales"]}, '"scope"'),
        ({"scope": "sales.*"}, "regular expression"),
        ({"scope": ""}, "names of namespaces"),
        ({"scope": 7}, "scope"),
        ({"pattern": "*_raw"}, "not a regular expression"),
        ({"exclude-pattern": ""}, "every table"),
        ({"pattern": "a" * 501}, "500 bytes"),
        ({"priority": "high"}, "priority"),
        ({"settings": None}, "settings"),
        ({"settings": {"upstreams": "a.b"}}, "never inherited"),
        ({"name": "other"}, "name"),
    ],
)
def test_a_bad_policy_is_refused_with_the_cause(rest, namespace, fields, cause):
    path = f"{POLICIES}/{namespace}"
    body = {"scope": namespace, "settings": {"stale-after": "5m"}, **fields}
    assert cause in rest.error("PUT", path, 400, json=body)["message"]
    rest.error("GET", path, 404)
