"""A transaction whose first attempt lands while its resend is halfway through reading tables."""

import pytest

from harness import RawTable
from harness.mocks import FakeS3
from harness.storage import KEYS
from harness.tables import SCHEMA

ROUTE = "/v1/transactions/commit"


def add_column(_):
    column = {"id": 3, "name": "note", "type": "string", "required": False}
    return {
        "requirements": [{"type": "assert-current-schema-id", "current-schema-id": 0}],
        "updates": [
            {"action": "add-schema", "schema": {**SCHEMA, "fields": [*SCHEMA["fields"], column]}},
            {"action": "set-current-schema", "schema-id": -1},
        ],
    }


@pytest.fixture
def store():
    with FakeS3() as running:
        yield running


@pytest.mark.parametrize("second_change", [RawTable.snapshot_request, add_column])
def test_a_resent_transaction_does_not_conflict_with_its_own_first_attempt(
    store, start_server, postgres, second_change
):
    def land_first_attempt_during_read(request):
        if request.method == "GET" and request.path.endswith(".metadata.json"):
            store.answer = answer
            landed.append(first.client().send("POST", ROUTE, json=body).status_code)
        return answer(request)

    shared = {"database": postgres.new_database(), "warehouse": "s3://lake/w", "env": KEYS}
    first = start_server("--s3-endpoint", store.url, **shared)
    first.rest.post("/v1/namespaces", {"namespace": ["sales"]})
    orders, lines = (RawTable.create(first.rest, "sales") for _ in range(2))
    body = {
        "table-changes": [
            {"identifier": orders.identifier, **orders.snapshot_request()},
            {"identifier": lines.identifier, **second_change(lines)},
        ]
    }
    second = start_server("--s3-endpoint", store.url, **shared)
    # The second server has nothing cached, so it reads a file between the two tables' pointers.
    landed, answer, store.answer = [], store.answer, land_first_attempt_during_read
    second.rest.post(ROUTE, body, expect=204)
    assert landed == [204]
    assert [len(table.history()) for table in (orders, lines)] == [2, 2]


def test_a_commit_that_loses_every_swap_is_not_called_a_conflict(start_server):
    """The last swap may have been lost to its own first attempt, whose files a 409 would doom."""
    server = start_server()
    server.rest.post("/v1/namespaces", {"namespace": ["sales"]})
    table = RawTable.create(server.rest, "sales")
    request = table.snapshot_request()
    server.sql("""
        CREATE FUNCTION lose() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
        CREATE TRIGGER lose BEFORE UPDATE OF revision ON relations
        FOR EACH ROW EXECUTE FUNCTION lose()""")
    assert "send it again" in server.rest.error("POST", table.path, 429, json=request)["message"]
    server.sql("DROP TRIGGER lose ON relations")
    assert str(table.send_snapshot(request)) == table.contract()["as-of"]["snapshot-id"]
