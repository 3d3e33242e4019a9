"""A change and its audit entry are committed together, or not at all."""

import pytest

from harness import RawTable, Receiver, namespace_path, table_path
from harness.access import SignedIn
from harness.following import record_absent_warehouse
from harness.manifests import surveyed
from harness.regions import by_region, load
from harness.routes import routes_in_source
from harness.tables import SCHEMA
from harness.views import replace_view, view_request

N = "/v1/namespaces/{namespace}"
T, V = f"{N}/tables/{{table}}", f"{N}/views/{{view}}"
CLIENTS, GRANTS = "/v1/access/clients", "/v1/access/grants"
POLICIES, WEBHOOKS = "/v1/freshness/policies", "/v1/freshness/webhooks"
SILENCES = "/v1/freshness/silences"
RECORDED_ELSEWHERE = {
    T,
    f"{T}/metrics",
    f"{T}/sign",
    "/v1/signed-delete",
    f"{T}/freshness/heartbeat",
    "/v1/lineage",
    "/api/v1/lineage",
    "/v1/transactions/commit",
    "/v1/maintenance/leases",
    "/v1/maintenance/runs/{id}/renew",
    "/v1/maintenance/runs/{id}/finish",
}
FAIL_PURGE = """WITH failed AS (UPDATE freshberg.relations SET purge_requested = true,
        has_purge_begun = true, purge_failed_at_ms = 0, expired_at_ms = NULL RETURNING id)
    INSERT INTO freshberg.work (kind, subject_id, last_error)
    SELECT 'purge', id, 'refused' FROM failed
    ON CONFLICT (kind, subject_id) DO UPDATE SET last_error = 'refused'"""
HOLD = """UPDATE freshberg.relations SET checked_epoch = -1, check_at_ms = 9e15,
    hold = '{"cause": "a doubt", "candidates": []}'"""
STATE = """SELECT ARRAY(SELECT (namespace, name, revision, last_error, hold)::text
        FROM freshberg.relations LEFT JOIN freshberg.work ON kind = 'purge' AND subject_id = id
        ORDER BY id),
    ARRAY(SELECT n::text FROM freshberg.namespaces n),
    ARRAY(SELECT c::text FROM freshberg.clients c),
    ARRAY(SELECT hash FROM freshberg.tokens),
    ARRAY(SELECT g::text FROM freshberg.grants g),
    ARRAY(SELECT p::text FROM freshberg.named_policies p),
    ARRAY(SELECT p::text FROM freshberg.table_policies p),
    ARRAY(SELECT url FROM freshberg.webhooks),
    ARRAY(SELECT id FROM freshberg.silences WHERE ends_at_ms > freshberg.now_ms()),
    ARRAY(SELECT prefix FROM freshberg.reservations),
    ARRAY(SELECT retired_at_ms FROM freshberg.partition_values),
    ARRAY(SELECT id FROM freshberg.maintenance_runs)"""


@pytest.fixture(scope="module")
def shared_server(guarded_server):
    return guarded_server


@pytest.fixture
def rest(server):
    return SignedIn(server.url)


def changes(server, rest, hook_url):
    """Yields each route, the values of its placeholders and its body, and is sent each answer."""

    def renaming(source, destination):
        names = {"source": source, "destination": destination}
        return {end: {"namespace": ["sales"], "name": name} for end, name in names.items()}

    def last_subject():
        return rest.get("/v1/access/audit")["entries"][0]["subject"]

    yield "POST /v1/namespaces", {}, {"namespace": ["sales"]}
    yield f"POST {N}/properties", {}, {"updates": {"owner": "ana"}}
    yield f"POST {N}/tables", {}, {"name": "staged", "schema": SCHEMA, "stage-create": True}
    yield f"POST {N}/tables", {}, {"name": "orders", "schema": SCHEMA}
    table = RawTable(rest, "sales", "orders")
    snapshot_id = table.add_snapshot()
    rest.post(f"{table.path}/freshness/heartbeat", {"writer": "feed", "watermark": "2020-01-01"})
    yield f"DELETE {T}/freshness/writers/{{name}}", {"name": "feed"}, None
    yield (
        f"PUT {T}/freshness/policy",
        {},
        {"maintenance": "run", "maintenance.remove-orphans": "true"},
    )
    yield f"POST {T}/maintenance/runs", {}, {"operation": "remove-orphan-files"}
    pin = {"table": "sales.orders", "snapshot_id": str(snapshot_id)}
    call = {"method": "tools/call", "params": {"name": "pin_snapshot", "arguments": pin}}
    yield "POST /mcp", {}, {"jsonrpc": "2.0", "id": 1, **call}
    last = yield f"POST {T}/unregister", {}, None
    file = {"name": "orders", "metadata-location": last["metadata-location"]}
    yield f"POST {N}/register", {}, file
    yield f"POST {N}/register", {}, file | {"overwrite": True}
    yield "POST /v1/tables/rename", {}, renaming("orders", "old")
    yield f"DELETE {T}", {"table": "old"}, None
    [dropped] = rest.get("/v1/dropped")["dropped"]
    yield "POST /v1/dropped/{id}/undrop", dropped, None
    subjects = [last_subject()]
    rest.delete(table_path("sales", "old"))
    for method in ["DELETE", "POST"]:
        server.sql(FAIL_PURGE)
        yield f"{method} /v1/dropped/{{id}}/purge", dropped, None
        subjects.append(last_subject())
    assert subjects == ["sales.old"] * 3
    server.sql(HOLD)
    [held] = rest.get("/v1/recovery")["held"]
    yield (
        "POST /v1/recovery/{id}",
        held,
        {key: held[key] for key in ["hold-id", "metadata-location"]},
    )

    regions = by_region(rest, "sales", name="regions")
    load(regions, None)
    surveyed(regions)
    yield (
        f"DELETE {T}/freshness/partitions/{{name}}",
        {"table": "regions", "name": "region=eu"},
        None,
    )
    rest.delete(regions.path)

    yield f"POST {N}/views", {}, view_request("totals")
    view = yield f"POST {V}", {}, {"updates": replace_view(("spark", "select 2"))}
    yield "POST /v1/views/rename", {}, renaming("totals", "old")
    yield f"DELETE {V}", {"view": "old"}, None
    yield (
        f"POST {N}/register-view",
        {},
        {"name": "totals", "metadata-location": view["metadata-location"]},
    )
    rest.delete(f"{namespace_path('sales')}/views/totals")
    yield f"DELETE {N}", {}, None

    record_absent_warehouse(server, rest, "one")
    yield "DELETE /v1/warehouses/{name}", {}, None

    policy = {"scope": "sales", "settings": {"owner": "ops"}}
    yield f"POST {POLICIES}", {}, {"name": "one", **policy}
    yield f"PUT {POLICIES}/{{name}}", {}, policy | {"scope": "hr"}
    yield f"DELETE {POLICIES}/{{name}}", {}, None
    yield "POST /v1/freshness/policy-file", {}, {"tables": {"sales.later": {"owner": "ops"}}}
    rest.new_namespace("quiet")
    hook = {"url": hook_url, "namespace": ["quiet"]}
    yield f"POST {WEBHOOKS}", {}, {"name": "one", **hook}
    yield f"PUT {WEBHOOKS}/{{name}}", {}, hook | {"url": f"{hook_url}/new"}
    yield f"POST {WEBHOOKS}/{{name}}/test", {}, None
    yield f"DELETE {WEBHOOKS}/{{name}}", {}, None
    silence = yield f"POST {SILENCES}", {}, {"namespace": "quiet", "for": "1h", "reason": "upgrade"}
    yield f"DELETE {SILENCES}/{{id}}", {"id": silence["id"]}, None

    yield f"POST {CLIENTS}", {}, {"name": "one"}
    client = yield f"POST {CLIENTS}/{{name}}/secret", {}, None
    login = f"grant_type=client_credentials&client_secret={client['secret']}"
    yield "POST /v1/oauth/tokens", {}, login
    yield f"DELETE {CLIENTS}/{{name}}/tokens", {}, None
    grant = yield f"POST {GRANTS}", {}, {"principal": "one", "privilege": "read"}
    yield f"DELETE {GRANTS}/{{id}}", grant, None
    yield f"DELETE {CLIENTS}/{{name}}", {}, None
    yield "DELETE /v1/access/me/token", {}, None


def test_no_change_is_made_without_its_entry_and_each_gets_one(server, rest):
    usual = {"namespace": "sales", "table": "orders", "view": "totals", "name": "one"}
    count = "SELECT count(*) FROM freshberg.audit WHERE request_id = %s AND status = %s"
    tried, answer = set(), None
    with Receiver() as receiver, server.connect() as database:
        steps = changes(server, rest, receiver.url)
        while step := next_step(steps, answer):
            route, values, body = step
            method, path = route.format_map(usual | values).split()
            content = {"data" if isinstance(body, str) else "json": body}

            database.execute(
                "ALTER TABLE freshberg.audit ADD CONSTRAINT no CHECK (false) NOT VALID"
            )
            before = database.execute(STATE).fetchall(), len(receiver.received)
            rest.send(method, path, **content)
            assert (database.execute(STATE).fetchall(), len(receiver.received)) == before, route
            database.execute("ALTER TABLE freshberg.audit DROP CONSTRAINT no")

            reply = rest.send(method, path, **content)
            assert reply.ok, (route, reply.text)
            assert (database.execute(STATE).fetchall(), len(receiver.received)) != before, route
            entries = database.execute(count, [reply.headers["X-Request-Id"], reply.status_code])
            assert entries.fetchall() == [(1,)], route
            tried.add(route)
            answer = reply.json() if reply.content else None
    assert tried == {
        f"{method} {path}"
        for method, path in routes_in_source()
        if method not in ("GET", "HEAD") and (method != "POST" or path not in RECORDED_ELSEWHERE)
    }


def next_step(steps, answer):
    try:
        return steps.send(answer)
    except StopIteration:
        return None
