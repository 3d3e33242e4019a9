"""`Idempotency-Key`: a repeat gets the first outcome, and does not act."""

import uuid

import pytest

from harness import RawTable, namespace_path, table_path
from harness.files import files_under
from harness.tables import SCHEMA
from harness.views import RawView, replace_view, view_request


def new_key():
    return {"Idempotency-Key": str(uuid.uuid4())}


def outcome(response):
    body = response.json() if response.content else {}
    return response.status_code, {k: body[k] for k in body.keys() - {"freshness", "labels"}}


def test_every_change_can_be_repeated(rest, namespace):
    table, other = (RawTable.create(rest, namespace) for _ in range(2))
    view = RawView.create(rest, namespace)
    base = namespace_path(namespace)
    table_file, view_file = (each.load()["metadata-location"] for each in [other, view])
    rest.post(f"{base}/properties", {"updates": {"a": "b"}})

    def new_schema(id):
        column = {"id": 3, "name": f"c{id}", "type": "int", "required": False}
        updates = [
            {"action": "add-schema", "schema": SCHEMA | {"fields": [column]}},
            {"action": "set-current-schema", "schema-id": -1},
        ]
        requirement = {"type": "assert-current-schema-id", "current-schema-id": id}
        return {"identifier": table.identifier, "requirements": [requirement], "updates": updates}

    def renaming(source, name):
        return {"source": source.identifier, "destination": source.identifier | {"name": name}}

    for method, path, body in [
        ("POST", "/v1/namespaces", {"namespace": [namespace, "child"]}),
        ("DELETE", namespace_path([namespace, "child"]), None),
        ("POST", f"{base}/properties", {"removals": ["a"]}),
        ("POST", f"{base}/tables", {"name": "new", "schema": SCHEMA}),
        ("POST", f"{base}/tables", {"name": "staged", "schema": SCHEMA, "stage-create": True}),
        ("POST", table.path, new_schema(0)),
        ("POST", "/v1/transactions/commit", {"table-changes": [new_schema(1)]}),
        ("POST", "/v1/tables/rename", renaming(table, "renamed")),
        ("DELETE", table_path(namespace, "renamed"), None),
        ("POST", f"{other.path}/unregister", None),
        ("POST", f"{base}/register", {"name": "again", "metadata-location": table_file}),
        ("POST", f"{base}/views", view_request("view")),
        ("POST", view.path, {"updates": replace_view(("spark", "select 2"))}),
        ("POST", "/v1/views/rename", renaming(view, "renamed")),
        ("DELETE", f"{base}/views/renamed", None),
        ("POST", f"{base}/register-view", {"name": "back", "metadata-location": view_file}),
    ]:
        key = str(uuid.uuid4())
        first, second = (
            rest.send(method, path, json=body, headers={"Idempotency-Key": spelling})
            for spelling in [key, key.upper()]
        )
        assert first.ok and outcome(second) == outcome(first), (method, path)


def test_a_repeated_commit_does_not_undo_a_later_one(rest, namespace):
    table, key = RawTable.create(rest, namespace), new_key()
    table.set_properties({"step": "first"}, headers=key)
    later = table.set_properties({"step": "second"})
    assert table.set_properties({"step": "first"}, headers=key)["metadata"] == later["metadata"]
    assert len(files_under(later["metadata"]["location"])) == 3


def test_a_repeated_commit_that_changed_nothing_still_does_not_act(rest, namespace):
    table, key = RawTable.create(rest, namespace, {"step": "first"}), new_key()
    table.set_properties({"step": "first"}, headers=key)
    table.set_properties({"step": "second"})
    table.set_properties({"step": "first"}, headers=key)
    assert table.load()["metadata"]["properties"]["step"] == "second"


def test_a_repeated_commit_succeeds_although_the_table_has_been_renamed(rest, namespace):
    table, key = RawTable.create(rest, namespace), new_key()
    request = table.snapshot_request()
    first = rest.post(table.path, request, headers=key)
    table.rename("renamed")
    assert rest.post(table.path, request, headers=key)["metadata"] == first["metadata"]


def test_a_repeated_drop_spares_a_new_table_of_that_name(rest, namespace):
    table, key = RawTable.create(rest, namespace), new_key()
    rest.delete(table.path, headers=key)
    RawTable.create(rest, namespace, name=table.name)
    rest.delete(table.path, headers=key, expect=204)
    rest.call("HEAD", table.path, expect=204)


def test_a_refusal_is_repeated_although_its_cause_has_gone(rest, namespace):
    path, key = table_path(namespace, "t"), new_key()
    first = rest.error("DELETE", path, 404, headers=key)
    RawTable.create(rest, namespace, name="t")
    assert rest.error("DELETE", path, 404, headers=key) == first
    rest.call("HEAD", path, expect=204)


def test_a_key_serves_one_request_only(rest, namespace):
    table, key = RawTable.create(rest, namespace), new_key()
    first = table.set_properties({"a": "1"}, headers=key)
    error = table.set_properties({"a": "2"}, headers=key, expect=400)["error"]
    assert "was used for a different request" in error["message"]
    rest.error("DELETE", table.path, 400, headers=key)
    assert rest.get(table.path, headers=key)["metadata"] == first["metadata"]


@pytest.mark.parametrize("key", ["", "1", "z" * 36, uuid.UUID(int=1).hex])
def test_a_key_that_is_no_uuid_is_refused(rest, namespace, key):
    path = namespace_path(namespace)
    error = rest.error("DELETE", path, 400, headers={"Idempotency-Key": key})
    assert "Idempotency-Key must be a UUID" in error["message"]
    rest.call("HEAD", path, expect=204)


def test_a_key_outlives_the_server_that_took_it(start_server):
    server, key = start_server(), new_key()
    first = server.rest.post("/v1/namespaces", {"namespace": ["once"]}, headers=key)
    server.kill()
    assert server.start().rest.post("/v1/namespaces", {"namespace": ["once"]}, headers=key) == first
