"""The server keeps to the warehouse and the allowed locations, and knows whose files are whose."""

import json
import uuid
from pathlib import Path

import pytest

from harness import RawTable, namespace_path
from harness.files import files_under, local_path, write_metadata
from harness.tables import SCHEMA
from harness.views import view_request

PRUNING = {
    "write.metadata.delete-after-commit.enabled": "true",
    "write.metadata.previous-versions-max": "1",
}


@pytest.fixture
def home(server, namespace):
    """A folder in the warehouse."""
    folder = Path(server.warehouse, namespace)
    folder.mkdir()
    return folder


@pytest.fixture
def outside(tmp_path):
    folder = tmp_path / "outside"
    folder.mkdir()
    return folder


@pytest.fixture(params=["plain", "dots", "link", "sibling", "bucket", "scheme", "relative"])
def way_out(request, server, home, outside):
    """A location that must not be used, and the reason that is given."""
    (home / "link").symlink_to(outside)
    return {
        "plain": (f"file://{outside}/t", "outside the warehouse"),
        "dots": (f"{home}{'/..' * len(home.parts)}{outside}/t", '".." segment'),
        "link": (f"{home}/link/t", "symbolic link"),
        "sibling": (f"{server.warehouse}2/t", "outside the warehouse"),
        "bucket": ("s3://bucket/t", "outside the warehouse"),
        "scheme": ("hdfs:///t", "only file:, s3://"),
        "relative": ("t", "absolute path"),
    }[request.param]


def test_no_request_leads_the_server_out(server, rest, namespace, outside, way_out):
    location, cause = way_out
    base = namespace_path(namespace)
    table = RawTable.create(rest, namespace)
    metadata = table.load()["metadata"]
    new = {"name": "t", "schema": SCHEMA}
    pointing_out = local_path(write_metadata(metadata))
    pointing_out.write_text(json.dumps(metadata | {"location": location}))
    requests = [
        (f"{base}/tables", new | {"location": location}),
        (f"{base}/tables", new | {"location": location, "stage-create": True}),
        (f"{base}/views", view_request("v", location=location)),
        (f"{base}/views", view_request("v", properties={"write.metadata.path": location})),
        (f"{base}/register", {"name": "t", "metadata-location": f"{location}/v1.metadata.json"}),
        (f"{base}/register", {"name": "t", "metadata-location": str(pointing_out)}),
        (table.path, {"updates": [{"action": "set-location", "location": location}]}),
    ]
    for kind in ["metadata", "data", "folder-storage", "object-storage"]:
        properties = {f"write.{kind}.path": location}
        requests += [
            (f"{base}/tables", new | {"properties": properties}),
            (table.path, {"updates": [{"action": "set-properties", "updates": properties}]}),
        ]
    for path, body in requests:
        assert cause in rest.error("POST", path, 400, json=body)["message"], body
    rest.post(f"{base}/properties", {"updates": {"location": location}})
    error = rest.error("POST", f"{base}/tables", 400, json=new)
    assert cause in error["message"]
    assert table.load()["metadata"] == metadata
    assert list(outside.iterdir()) == [] and not Path(f"{server.warehouse}2").exists()


def test_a_link_put_in_later_is_not_followed(rest, namespace, outside):
    table = RawTable.create(rest, namespace)
    folder = local_path(table.load()["metadata-location"]).parent
    folder.rename(outside / "metadata")
    folder.symlink_to(outside / "metadata")
    before = files_under(outside)
    assert "symbolic link" in table.set_properties({"a": "b"}, expect=400)["error"]["message"]
    assert files_under(outside) == before


def test_a_linked_file_is_not_registered(rest, namespace, home, outside):
    (outside / "file").write_text(json.dumps(RawTable.create(rest, namespace).load()["metadata"]))
    (home / "v1.metadata.json").symlink_to(outside / "file")
    body = {"name": "t", "metadata-location": str(home / "v1.metadata.json")}
    error = rest.error("POST", f"{namespace_path(namespace)}/register", 400, json=body)
    assert "symbolic link" in error["message"]


@pytest.mark.parametrize("name", ["../../up", "/root", "%2e%2e", "a\\..\\b", "s3://b/*?$"])
def test_a_name_never_steers_the_default_location(rest, namespace, home, name):
    rest.post("/v1/namespaces", {"namespace": [namespace, name]})
    metadata = RawTable.create(rest, [namespace, name], name=name).load()["metadata"]
    folder = local_path(metadata["location"])
    assert folder.resolve().parents[1] == home and folder.name.endswith(metadata["table-uuid"])


def test_tables_go_under_the_location_of_their_namespace(rest, namespace, home):
    assert rest.get(namespace_path(namespace))["properties"]["location"] == f"file://{home}"
    rest.post(f"{namespace_path(namespace)}/properties", {"updates": {"location": f"{home}/x/"}})
    assert RawTable.create(rest, namespace).load()["metadata"]["location"].startswith(f"{home}/x/t")


@pytest.mark.parametrize("scheme", ["", "file:", "file://"])
def test_a_given_location_loses_only_its_trailing_slashes(rest, namespace, home, scheme):
    table = RawTable.create(rest, namespace, location=f"{scheme}{home}/a b%20é//")
    assert table.load()["metadata"]["location"] == f"{scheme}{home}/a b%20é"
    assert len(files_under(home / "a b%20é")) == 1


def test_an_allowed_location_works_for_as_long_as_it_is_allowed(start_server, outside):
    server = start_server("--allow-location", outside)
    server.rest.post("/v1/namespaces", {"namespace": ["ns"]})
    table = RawTable.create(server.rest, "ns", location=str(outside / "t"))
    assert len(files_under(outside)) == 1
    server.flags = []
    server.restart()
    assert "--allow-location" in server.rest.error("GET", table.path, 400)["message"]
    server.rest.delete(table.path)


def test_every_prefix_that_a_table_has_used_is_recorded(server, rest, namespace, home):
    properties = {"write.data.path": f"file:{home}/data/"}
    table = RawTable.create(rest, namespace, properties, location=f"{home}/first")
    moved = table.commit({"action": "set-location", "location": f"file://{home}/second"})
    assert moved["metadata-location"].startswith(f"file://{home}/second/metadata/00001-")
    table.set_properties({"write.metadata.path": f"{home}//meta"})
    recorded = server.sql(
        "SELECT prefix FROM freshberg.locations JOIN freshberg.relations ON id = relation_id"
        " WHERE name = %s ORDER BY prefix",
        table.name,
    )
    assert recorded == [(f"file://{home}/{name}",) for name in ["data", "first", "meta", "second"]]


def test_a_staged_create_reserves_its_prefix(server, rest, namespace):
    body = {"name": "t", "schema": SCHEMA, "stage-create": True}
    staged = rest.post(f"{namespace_path(namespace)}/tables", body)["metadata"]
    query = "SELECT prefix FROM freshberg.reservations WHERE uuid = %s"
    assert server.sql(query, staged["table-uuid"]) == [(staged["location"],)]


def test_delete_after_commit_spares_whatever_else_a_registered_log_names(
    rest, namespace, home, outside
):
    neighbour = RawTable.create(rest, namespace, PRUNING, location=f"{home}/test2").load()
    (home / "test").mkdir()
    (home / "test/link").symlink_to(outside)
    own = home / "test/old.metadata.json"
    spared = [outside / "v1.metadata.json", home / "test/rows.parquet"]
    for file in [own, *spared]:
        file.touch()
    spared += [local_path(neighbour["metadata-location"]), home / "test/link/v1.metadata.json"]
    spared += [home / "test/../test2/metadata" / spared[2].name]
    metadata = neighbour["metadata"] | {
        "table-uuid": str(uuid.uuid4()),
        "location": f"{home}/test",
        "metadata-log": [{"timestamp-ms": 1, "metadata-file": str(f)} for f in [own, *spared]],
    }
    body = {"name": "t", "metadata-location": write_metadata(metadata)}
    rest.post(f"{namespace_path(namespace)}/register", body)
    RawTable(rest, namespace, "t").set_properties({"a": "b"})
    assert all(file.exists() for file in spared) and not own.exists()


def test_delete_after_commit_spares_a_file_that_another_table_points_at(rest, namespace):
    table = RawTable.create(rest, namespace, PRUNING)
    file = table.load()["metadata-location"]
    rest.post(f"{namespace_path(namespace)}/register", {"name": "twin", "metadata-location": file})
    for turn in "abc":
        table.set_properties({"turn": turn})
    assert RawTable(rest, namespace, "twin").load()["metadata-location"] == file
