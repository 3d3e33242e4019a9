"""What a grant lets its holder do."""

import pytest

from harness import RawTable, Server, unique_name
from harness.access import ADMIN_SECRET, SignedIn


@pytest.fixture(scope="module")
def shared_server(tmp_path_factory, postgres):
    folder = tmp_path_factory.mktemp("guarded")
    with Server(folder, "--admin-secret", ADMIN_SECRET, database=postgres.new_database()) as server:
        yield server


@pytest.fixture
def rest(server):
    return SignedIn(server.url)


def test_a_writer_works_in_its_namespace_and_sees_no_other(rest, namespace):
    other = unique_name("other")
    rest.post("/v1/namespaces", {"namespace": [other]})
    hidden = RawTable.create(rest, other)
    writer = rest.new_client("write", namespace)
    table = RawTable.create(writer, namespace)
    table.add_snapshot()
    assert writer.get(f"{table.path}/freshness/history")["commits"][0]["principal"] == writer.name
    assert "needs the read privilege" in writer.error("GET", hidden.path, 403)["message"]
    assert writer.get("/v1/namespaces")["namespaces"] == [[namespace]]
    assert [one["identifier"] for one in writer.get("/v1/freshness")["tables"]] == [
        table.identifier
    ]
    events = writer.get("/v1/freshness/events")["events"]
    assert all(event["identifier"] == table.identifier for event in events)
    entries = rest.get("/v1/access/audit", params={"principal": writer.name})["entries"]
    assert [entry["status"] for entry in entries] == [403, 200, 200]
