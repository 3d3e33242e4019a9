"""Commits and transactions: what is refused, what is written, and what a resend gets."""

import json
import time

import pytest

from harness import RawTable
from harness.files import files_under, local_path, read_metadata
from harness.tables import SCHEMA, set_ref

TRANSACTION = "/v1/transactions/commit"
MARK = {"action": "set-properties", "updates": {"marked": "yes"}}


@pytest.fixture
def table(rest, namespace):
    return RawTable.create(rest, namespace)


@pytest.fixture
def tables(rest, namespace):
    return [RawTable.create(rest, namespace) for _ in range(3)]


def state(table):
    loaded = table.load()
    return loaded["metadata-location"], files_under(loaded["metadata"]["location"]), table.history()


def snapshot_id(request):
    return request["updates"][0]["snapshot"]["snapshot-id"]


def ms_from_now(minutes):
    return int((time.time() + 60 * minutes) * 1000)


@pytest.mark.parametrize(
    ("kind", "field", "right", "words"),
    [
        ("last-assigned-field-id", "last-assigned-field-id", 2, "last assigned field id changed"),
        ("current-schema-id", "current-schema-id", 0, "current schema changed"),
        ("last-assigned-partition-id", "last-assigned-partition-id", 999, "last assigned part"),
        ("default-spec-id", "default-spec-id", 0, "default partition spec changed"),
        ("default-sort-order-id", "default-sort-order-id", 0, "default sort order changed"),
    ],
)
def test_the_first_failed_requirement_is_a_409_that_changes_nothing(
    table, kind, field, right, words
):
    before = state(table)
    wrong = [
        {"type": f"assert-{kind}", field: right + 1},
        {"type": "assert-table-uuid", "uuid": "00000000-0000-0000-0000-000000000000"},
    ]
    error = table.commit(MARK, requirements=wrong, expect=409)["error"]
    assert error["type"] == "CommitFailedException"
    assert error["message"].startswith(f"Requirement failed: {words}")
    assert state(table) == before
    table.commit(MARK, requirements=[{"type": f"assert-{kind}", field: right}])


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b"", "body"),
        (b'{"updates": [', "body"),
        (b"[]", "object"),
        (b'{"updates": []} {}', "body"),
        (b'{"updates": [], "updates": []}', "duplicate"),
        (b'{"updates": [], "a": "\xff"}', "not valid UTF-8"),
        (b'{"updates": [], "a": "\\ud800"}', "Unicode"),
        (b'{"updates": [], "a": "\\x"}', "escape"),
        (b'{"updates": [], "a": 9223372036854775808}', "too big"),
        (b'{"updates": ' + b"[" * 100000, "256"),
        ({}, '"updates"'),
        ({"updates": {}}, '"updates"'),
        ({"updates": [MARK], "requirements": "none"}, '"requirements"'),
        ({"updates": [MARK], "requirements": [{"type": "assert-luck"}]}, "assert-luck"),
        ({"updates": [MARK, 7]}, "update"),
        ({"updates": [MARK, {"action": "make-tea"}]}, "make-tea"),
        ({"updates": [MARK, {"action": "add-view-version"}]}, "add-view-version"),
        ({"updates": [{"action": "set-properties", "updates": {"count": 1}}]}, "count"),
        ({"updates": [MARK, set_ref("1")]}, '"snapshot-id"'),
        ({"updates": [MARK, set_ref(1)]}, "does not exist"),
        ({"updates": [MARK, {"action": "upgrade-format-version", "format-version": 1}]}, "downgr"),
    ],
    ids=range(21),
)
def test_a_bad_commit_is_a_400_that_names_the_cause_and_changes_nothing(rest, table, body, cause):
    before = state(table)
    data = body if isinstance(body, bytes) else json.dumps(body)
    assert cause in rest.error("POST", table.path, 400, data=data)["message"]
    assert state(table) == before


def test_a_commit_that_changes_nothing_writes_nothing(table):
    head = table.add_snapshot()
    before = state(table)
    for updates in [[], [set_ref(head)], [{"action": "remove-snapshots", "snapshot-ids": [1]}]]:
        assert table.commit(*updates)["metadata-location"] == before[0]
    assert state(table) == before


def test_a_replace_keeps_the_identity_and_the_history(table):
    old = table.add_snapshot()
    uuid = table.load()["metadata"]["table-uuid"]
    request = table.snapshot_request(**{"parent-snapshot-id": None, "sequence-number": 1})
    schema = SCHEMA | {"fields": [{"id": 3, "name": "new", "type": "int", "required": False}]}
    metadata = table.commit(
        {"action": "remove-snapshot-ref", "ref-name": "main"},
        {"action": "add-schema", "schema": schema},
        {"action": "set-current-schema", "schema-id": -1},
        *request["updates"],
        requirements=[{"type": "assert-table-uuid", "uuid": uuid.upper()}],
    )["metadata"]
    assert (metadata["table-uuid"], metadata["current-schema-id"]) == (uuid, 1)
    for key in ["snapshots", "snapshot-log"]:
        assert [entry["snapshot-id"] for entry in metadata[key]] == [old, snapshot_id(request)]


def test_the_second_of_two_branches_with_one_sequence_number_gets_409(rest, table):
    table.add_snapshot()
    first, second = (table.snapshot_request(ref=branch) for branch in ["a", "b"])
    rest.post(table.path, first)
    assert rest.error("POST", table.path, 409, json=second)["type"] == "CommitFailedException"
    table.add_snapshot(ref="b")


def test_an_upgrade_to_version_3_starts_row_ids_and_stale_ones_get_409(rest, table):
    table.add_snapshot()
    upgraded = table.commit({"action": "upgrade-format-version", "format-version": 3})
    assert read_metadata(upgraded["metadata-location"])["next-row-id"] == 0
    rows = {"first-row-id": 0, "added-rows": 10}
    table.add_snapshot(**rows)
    assert table.load()["metadata"]["next-row-id"] == 10
    rest.error("POST", table.path, 409, json=table.snapshot_request(**rows))


def test_the_logs_stay_in_order_whatever_the_writers_clocks_say(rest, table):
    first = table.add_snapshot()
    table.add_snapshot(**{"timestamp-ms": ms_from_now(-5)})
    table.add_snapshot(**{"timestamp-ms": ms_from_now(0.9)})
    ahead = table.snapshot_request(**{"timestamp-ms": ms_from_now(5)})
    assert "clock skew" in rest.error("POST", table.path, 400, json=ahead)["message"]
    metadata = table.commit(set_ref(first))["metadata"]
    for log in [metadata["snapshot-log"], metadata["metadata-log"]]:
        times = [entry["timestamp-ms"] for entry in log] + [metadata["last-updated-ms"]]
        assert len(log) == 4 and times == sorted(times)
    assert metadata["snapshot-log"][-1]["snapshot-id"] == first


def test_a_snapshot_id_keeps_all_64_bits(table):
    request = table.snapshot_request(ref=None, **{"snapshot-id": 2**63 - 1})
    metadata = table.commit(*request["updates"], set_ref(2**63 - 1))["metadata"]
    assert metadata["current-snapshot-id"] == 2**63 - 1


def test_the_codec_property_decides_each_files_name_and_content(table):
    for number, (codec, suffix) in enumerate([("gzip", ".gz"), ("none", "")], 1):
        answer = table.set_properties({"write.metadata.compression-codec": codec})
        name = local_path(answer["metadata-location"]).name
        assert (name[:6], name[42:]) == (f"{number:05}-", f"{suffix}.metadata.json")
        assert read_metadata(answer["metadata-location"]) == answer["metadata"]


@pytest.mark.parametrize(("is_enabled", "kept"), [("true", 3), ("false", 6)])
def test_files_that_fall_off_the_log_are_deleted_only_on_request(rest, namespace, is_enabled, kept):
    properties = {
        "write.metadata.delete-after-commit.enabled": is_enabled,
        "write.metadata.previous-versions-max": "2",
    }
    table = RawTable.create(rest, namespace, properties)
    files = [table.load()["metadata-location"]]
    files += [table.set_properties({"turn": str(turn)})["metadata-location"] for turn in range(5)]
    metadata = table.load()["metadata"]
    assert [entry["metadata-file"] for entry in metadata["metadata-log"]] == files[3:5]
    assert files_under(metadata["location"]) == set(map(local_path, files[-kept:]))


def test_a_commit_whose_file_cannot_be_written_changes_nothing(rest, table):
    folder = local_path(table.load()["metadata"]["location"]) / "moved"
    folder.mkdir()
    (folder / "metadata").touch()
    before = state(table)
    error = table.commit({"action": "set-location", "location": str(folder)}, expect=400)["error"]
    assert "Not a directory" in error["message"] and state(table) == before


def test_a_resent_commit_succeeds_without_acting_even_after_later_commits(rest, table):
    request = table.snapshot_request()
    first = rest.post(table.path, request)
    assert rest.post(table.path, request)["metadata-location"] == first["metadata-location"]
    later = table.add_snapshot()
    before = state(table)
    assert rest.post(table.path, request)["metadata"]["current-snapshot-id"] == later
    assert state(table) == before


def test_another_snapshot_with_a_used_id_is_no_resend(rest, table):
    request = table.snapshot_request()
    rest.post(table.path, request)
    request["updates"][0]["snapshot"]["manifest-list"] += ".other"
    rest.error("POST", table.path, 409, json=request)


def transaction(*changes):
    """Each is a table and its request."""
    return {"table-changes": [{"identifier": t.identifier, **request} for t, request in changes]}


def test_a_transaction_changes_every_table_at_one_time_and_can_be_resent(rest, tables):
    requests = [table.snapshot_request() for table in tables[:2]] + [{"updates": [MARK]}]
    body = transaction(*zip(tables, requests, strict=True))
    rest.post(TRANSACTION, body, expect=204)
    heads = [table.load()["metadata"]["current-snapshot-id"] for table in tables]
    assert heads == [snapshot_id(requests[0]), snapshot_id(requests[1]), -1]
    assert len({table.history()[0]["committed-at"] for table in tables}) == 1
    before = [state(table) for table in tables]
    rest.post(TRANSACTION, body, expect=204)
    assert [state(table) for table in tables] == before


def test_a_transaction_of_one_table_is_an_ordinary_commit(rest, table):
    request = table.snapshot_request()
    rest.post(TRANSACTION, transaction((table, request)), expect=204)
    assert table.load()["metadata"]["current-snapshot-id"] == snapshot_id(request)


@pytest.mark.parametrize(
    ("last", "status"),
    [
        ({"requirements": [{"type": "assert-create"}], "updates": []}, 409),
        ({"updates": [{"action": "make-tea"}]}, 400),
        ({"updates": [{"action": "set-location", "location": "/outside"}]}, 400),
        ({"updates": [{"action": "set-properties", "updates": {"freshness.x": "1"}}]}, 400),
        (None, 404),
    ],
)
def test_a_transaction_with_one_bad_part_names_it_and_changes_no_table(rest, tables, last, status):
    good, bad = tables[:2]
    if not last:
        rest.delete(bad.path)
    body = transaction((good, good.snapshot_request()), (bad, last or {"updates": []}))
    before = state(good)
    assert bad.dotted in rest.error("POST", TRANSACTION, status, json=body)["message"]
    assert state(good) == before


def test_a_transaction_of_which_only_a_part_was_applied_is_no_resend(rest, tables):
    changes = [(table, table.snapshot_request()) for table in tables]
    rest.post(tables[0].path, changes[0][1])
    rest.error("POST", TRANSACTION, 409, json=transaction(*changes))
    assert tables[1].load()["metadata"]["snapshots"] == []


def test_a_transaction_lists_from_1_to_256_distinct_tables(rest, table):
    change = (table, {"updates": [MARK]})
    for body, cause in [
        (transaction(), "from 1 to 256"),
        (transaction(*[change] * 257), "from 1 to 256"),
        (transaction(change, change), "twice"),
        ({"table-changes": [{"updates": []}]}, '"identifier"'),
    ]:
        assert cause in rest.error("POST", TRANSACTION, 400, json=body)["message"]
