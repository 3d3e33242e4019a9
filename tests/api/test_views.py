"""Views."""

import pytest

from harness import RawTable, namespace_path
from harness.files import files_under, local_path, read_metadata
from harness.views import RawView, replace_view, view_request, view_version


@pytest.fixture
def view(rest, namespace):
    return RawView.create(rest, namespace)


def ids(metadata, key):
    return [entry["version-id"] for entry in metadata[key]]


def test_a_new_view_keeps_its_field_ids_and_starts_at_version_1(rest, namespace):
    field = {"id": 7, "name": "n", "type": "int", "required": False}
    fields = {
        "schema": {"type": "struct", "schema-id": 5, "fields": [field]},
        "view-version": view_version(**{"schema-id": 5}),
        "location": None,
    }
    loaded = RawView.create(rest, namespace, **fields).load()
    metadata = loaded["metadata"]
    assert metadata["schemas"] == [fields["schema"] | {"schema-id": 0}]
    assert metadata["versions"] == [view_version()] and ids(metadata, "version-log") == [1]
    assert metadata["view-uuid"] in metadata["location"]
    assert read_metadata(loaded["metadata-location"]) == metadata


def test_a_replace_adds_a_version_or_returns_to_an_equal_one(view):
    second = view.commit(*replace_view(("spark", "select 2")))
    assert second["metadata"]["current-version-id"] == 2
    resent = view.commit(*replace_view(("spark", "select 2"), **{"timestamp-ms": 2000}))
    assert resent["metadata-location"] == second["metadata-location"]
    metadata = view.commit(*replace_view(("spark", "select 1")))["metadata"]
    assert (ids(metadata, "versions"), ids(metadata, "version-log")) == ([1, 2], [1, 2, 1])


def test_a_refused_commit_changes_nothing(rest, view):
    before = view.load()
    other = {"type": "assert-view-uuid", "uuid": "00000000-0000-0000-0000-000000000000"}
    for requirements, updates, status, cause in [
        ([other], replace_view(("spark", "2")), 409, "Requirement failed: view UUID does not"),
        ([], replace_view(("trino", "2")), 400, "dialect"),
        ([], [{"action": "add-snapshot"}], 400, "add-snapshot"),
        ([], [{"action": "set-location", "location": "/outside"}], 400, "outside the warehouse"),
    ]:
        body = {"requirements": requirements, "updates": updates}
        assert cause in rest.error("POST", view.path, status, json=body)["message"]
    assert view.load() == before and len(files_under(before["metadata"]["location"])) == 1


def test_two_queries_for_one_dialect_are_an_illegal_argument(rest, namespace):
    body = view_request("v", **{"view-version": view_version(("trino", "1"), ("trino", "2"))})
    error = rest.error("POST", f"{namespace_path(namespace)}/views", 400, json=body)
    assert error["type"] == "IllegalArgumentException"
    assert "Invalid view version: Cannot add multiple queries for dialect trino" in error["message"]


def test_a_taken_name_says_what_holds_it(rest, namespace, view):
    table = RawTable.create(rest, namespace)
    file = {"metadata-location": view.load()["metadata-location"]}
    for name, words in [(view.name, "View"), (table.name, "Table with same name")]:
        for route in ["views", "register-view"]:
            path = f"{namespace_path(namespace)}/{route}"
            error = rest.error("POST", path, 409, json=view_request(name, **file))
            assert error["message"] == f"{words} already exists: {namespace}.{name}"


@pytest.mark.parametrize("method", ["GET", "POST", "DELETE"])
def test_no_such_view_also_under_a_missing_namespace_or_a_tables_name(rest, namespace, method):
    RawTable.create(rest, namespace, name="t")
    for parent, name in [(namespace, "v"), (namespace, "t"), ("absent", "v")]:
        body = {"updates": []} if method == "POST" else None
        error = rest.error(method, RawView(rest, parent, name).path, 404, json=body)
        assert error["type"] == "NoSuchViewException"
        assert error["message"] == f"View does not exist: {parent}.{name}"


def test_a_view_is_renamed_dropped_and_registered_again_from_its_file(rest, namespace, view):
    before = view.load()
    renamed = RawView(rest, namespace, "renamed")
    body = {"source": view.identifier, "destination": renamed.identifier}
    rest.post("/v1/views/rename", body, expect=204)
    rest.call("HEAD", view.path, expect=404)
    rest.call("HEAD", renamed.path, expect=204)
    rest.delete(renamed.path, expect=204)
    body = {"name": view.name, "metadata-location": before["metadata-location"]}
    assert rest.post(f"{namespace_path(namespace)}/register-view", body) == before
    assert view.commit(*replace_view(("spark", "2")))["metadata"]["current-version-id"] == 2


def test_a_views_files_follow_its_metadata_path(server, rest, namespace):
    folder = f"file:{server.warehouse}/{namespace}/elsewhere"
    view = RawView.create(rest, namespace, properties={"write.metadata.path": folder})
    file = view.load()["metadata-location"]
    assert file.startswith(f"{folder}/00000-") and local_path(file).is_file()


def test_a_percent_sign_in_a_name_is_kept_unless_pyiceberg_escaped_it(rest, namespace):
    path = f"{namespace_path(namespace)}/views"
    for name, agent in [("a%20b", "Apache-HttpClient"), ("c%20d e", "PyIceberg/9")]:
        rest.post(path, view_request(name), headers={"User-Agent": agent})
    assert [view["name"] for view in rest.get(path)["identifiers"]] == ["a%20b", "c%20d e"]
