"""Managing grants, and the record of who did what."""

import pytest

from harness import CatalogClock, RawTable, Receiver, namespace_path, wait_until
from harness.access import ADMIN_SECRET, SignedIn
from harness.tables import SCHEMA
from harness.webhooks import Hook, read_pages

GRANTS = "/v1/access/grants"
AUDIT = "/v1/access/audit"


@pytest.fixture(scope="module")
def shared_server(guarded_server):
    return guarded_server


@pytest.fixture
def rest(server):
    return SignedIn(server.url)


def grants_of(rest, client):
    return rest.get(GRANTS, params={"principal": client.name})["grants"]


def test_a_grant_replaces_the_one_on_its_target_and_the_greatest_counts(rest, namespace):
    table = RawTable.create(rest, namespace)
    table.rest = client = rest.new_client("write", namespace)
    rest.grant(client.name, "monitor", namespace, table.name)
    table.add_snapshot()
    rest.grant(f" {client.name} ", " Read", namespace)
    assert [one["privilege"] for one in grants_of(rest, client)] == ["read", "monitor"]
    assert client.get("/v1/access/me")["grants"] == grants_of(rest, client)
    table.set_properties({"a": "b"}, expect=403)


@pytest.mark.parametrize(
    ("fields", "status", "cause"),
    [
        ({"privilege": "reed"}, 400, 'did you mean "read"'),
        ({"namspace": ["sales"]}, 400, "namspace"),
        ({"table": "orders"}, 400, 'needs field "namespace"'),
        ({"namespace": []}, 400, "leave it out"),
        ({"namespace": ["absent"]}, 404, "Namespace does not exist"),
        ({"namespace": ["absent"], "table": "t"}, 404, "Table does not exist"),
        ({"principal": "stranger"}, 404, "create it first"),
        ({"principal": "admin"}, 400, "already do everything"),
        ({"principal": "user:"}, 400, "needs a name"),
        ({"principal": "group: analysts"}, 400, "space after the colon"),
        ({"principal": "user:" + "x" * 300}, 400, "at most 300 bytes"),
    ],
)
def test_a_wrong_grant_is_refused_with_its_cause(rest, fields, status, cause):
    body = {"principal": "user:wrong", "privilege": "read", **fields}
    assert cause in rest.error("POST", GRANTS, status, json=body)["message"]
    assert rest.get(GRANTS, params={"principal": body["principal"]})["grants"] == []


def test_a_namespaces_administrator_grants_nothing_above_it(rest, namespace):
    rest.new_namespace(namespace, "eu")
    lead = rest.new_client("admin", [namespace, "eu"])
    for place in [None, [namespace]]:
        body = {"principal": lead.name, "privilege": "monitor", "namespace": place}
        lead.error("POST", GRANTS, 403, json=body)


def test_a_grant_follows_its_table_and_not_the_name(rest, namespace):
    table = RawTable.create(rest, namespace)
    reader = rest.new_client("read", namespace, table.name)
    renamed = table.rename("renamed")
    RawTable.create(rest, namespace, name=table.name)
    reader.get(renamed.path)
    reader.error("GET", table.path, 403)
    rest.delete(renamed.path)
    RawTable.create(rest, namespace, name="renamed")
    reader.error("GET", renamed.path, 403)


def test_grants_on_a_dropped_table_can_be_revoked_or_come_back_with_it(rest, namespace):
    table = RawTable.create(rest, namespace)
    table_uuid = table.load()["metadata"]["table-uuid"]
    stayer, leaver = (rest.new_client("read", namespace, table.name) for _ in range(2))
    rest.delete(table.path)
    lead = rest.new_client("admin", namespace)
    [dormant] = grants_of(lead, leaver)
    assert (dormant["table"], dormant["dropped"]) == (table.name, True)
    assert leaver.get("/v1/access/me")["grants"] == []
    lead.delete(f"{GRANTS}/{dormant['id']}")
    rest.post(f"/v1/dropped/{table_uuid}/undrop")
    stayer.get(table.path)
    leaver.error("GET", table.path, 403)


def test_grants_end_with_an_unregistered_table_or_a_dropped_namespace(rest, namespace):
    table = RawTable.create(rest, namespace)
    reader = rest.new_client("read", namespace, table.name)
    rest.grant(reader.name, "read", namespace)
    file = rest.post(f"{table.path}/unregister")["metadata-location"]
    rest.delete(namespace_path(namespace))
    assert grants_of(rest, reader) == []
    rest.new_namespace(namespace)
    body = {"name": table.name, "metadata-location": file}
    rest.post(f"{namespace_path(namespace)}/register", body)
    reader.error("GET", table.path, 403)


def test_another_replica_follows_a_revocation(server, start_server, rest, namespace):
    options = {"database": server.database, "warehouse": server.warehouse}
    replica = start_server("--admin-secret", ADMIN_SECRET, **options)
    table = RawTable.create(rest, namespace)
    reader = rest.new_client("read", namespace)
    reader.url = replica.url
    reader.get(table.path)
    rest.delete(f"{GRANTS}/{grants_of(rest, reader)[0]['id']}")
    wait_until(lambda: reader.send("GET", table.path).status_code == 403, "the revocation")


def test_a_transaction_needs_write_on_each_table(rest, namespace):
    mine, theirs = RawTable.create(rest, namespace), RawTable.create(rest, namespace)
    writer = rest.new_client("write", namespace, mine.name)
    rest.grant(writer.name, "read", namespace)
    changes = [{"identifier": one.identifier, **one.snapshot_request()} for one in (mine, theirs)]
    for second in [changes[1], {**changes[1], "updates": []}]:
        writer.post("/v1/transactions/commit", {"table-changes": [changes[0], second]}, expect=403)
    assert not mine.load()["metadata"].get("snapshots")


def test_only_an_administrator_changes_who_maintains_a_table(rest, namespace):
    observe = {"freshness.maintenance": "observe"}
    here = namespace_path(namespace)
    table = RawTable.create(rest, namespace, observe)
    table.rest = writer = rest.new_client("write", namespace)
    table.set_properties({"freshness.stale-after": "1h"})
    table.set_properties({"freshness.maintenance": "run"}, expect=403)
    table.commit({"action": "remove-properties", "removals": list(observe)}, expect=403)
    writer.put(f"{table.path}/freshness/policy", {"maintenance": None}, expect=403)
    writer.post(
        f"{here}/tables", {"name": "t", "schema": SCHEMA, "properties": observe}, expect=403
    )
    writer.post(f"{here}/properties", {"updates": observe}, expect=403)
    rest.grant(writer.name, "admin", namespace, table.name)
    table.set_properties({"freshness.maintenance": "run"})


def test_the_ledger_names_the_principal_of_each_commit_and_heartbeat(rest, namespace):
    table = RawTable.create(rest, namespace)
    table.rest = writer = rest.new_client("write", namespace)
    table.add_snapshot()
    writer.post(f"{table.path}/freshness/heartbeat", {"writer": "admin"})
    change = {"identifier": table.identifier, **table.snapshot_request()}
    writer.post("/v1/transactions/commit", {"table-changes": [change]})
    assert [commit["principal"] for commit in table.history()] == [writer.name] * 3 + ["admin"]


def test_the_audit_log_holds_logins_changes_and_refusals_in_pages(rest, namespace):
    here = namespace_path(namespace)
    lead = rest.new_client("admin", namespace)
    table = RawTable.create(lead, namespace, name="t")
    table.add_snapshot()
    lead.error("DELETE", here, 409)
    grant = lead.grant("user:ana", "read", namespace, "t")
    lead.delete(f"{GRANTS}/{grant['id']}")
    renamed = table.rename("u")
    lead.delete(f"{renamed.path}?purgeRequested=true")
    lead.error("GET", AUDIT, 403)
    change = {"identifier": {"namespace": ["other"], "name": "t"}, "updates": []}
    lead.post("/v1/transactions/commit", {"table-changes": [change]}, expect=403)

    entries = read_pages(rest, f"{AUDIT}?principal={lead.name}", "entries", 3)[::-1]
    granted = f"read on table {namespace}.t to user:ana"
    assert [(one["method"], one["path"], one["status"]) for one in entries] == [
        ("POST", "/v1/oauth/tokens", 200),
        ("POST", f"{here}/tables", 200),
        ("POST", GRANTS, 200),
        ("DELETE", f"{GRANTS}/{grant['id']}", 204),
        ("POST", "/v1/tables/rename", 204),
        ("DELETE", f"{renamed.path}?purgeRequested=true", 204),
        ("GET", AUDIT, 403),
        ("POST", "/v1/transactions/commit", 403),
    ]
    subjects = [one["subject"] for one in entries]
    assert subjects[1:5] == [table.dotted, granted, granted, f"{table.dotted} to {renamed.dotted}"]
    assert {(one["principal"], one["address"]) for one in entries} == {(lead.name, "127.0.0.1")}


def test_the_audit_log_names_a_new_webhook_and_holds_no_secret(server, rest):
    client = rest.new_client()
    with Receiver() as receiver:
        hook = Hook(rest, url=f"{receiver.url}/secret-path", secret="signing-secret")
        assert rest.get(AUDIT)["entries"][0]["subject"] == hook.created["name"]
        rest.delete(hook.path)
    client.error("GET", f"/v1/namespaces/a/tables/b?access_token={client.token}", 403)
    record = f"{server.sql('SELECT * FROM freshberg.audit')}{server.log}"
    secrets = [ADMIN_SECRET, rest.token, client.secret, client.token, "signing-secret"]
    assert not [secret for secret in [*secrets, "secret-path"] if secret in record]


def test_audit_entries_are_kept_as_long_as_history(start_server):
    server = start_server("--admin-secret", ADMIN_SECRET, "--history-retention", "1h")
    clock = CatalogClock(server)
    for name in ["old", "recent"]:
        SignedIn(server.url).new_namespace(name)
        clock.advance(minutes=40)
    server.restart()
    admin = SignedIn(server.url)

    def subjects():
        return {entry["subject"] for entry in admin.get(AUDIT)["entries"]}

    wait_until(lambda: "old" not in subjects(), "the pruning")
    assert "recent" in subjects()
