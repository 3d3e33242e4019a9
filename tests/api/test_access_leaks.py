"""No answer tells of what its caller may not see. All of that has TELLTALE in its name."""

import uuid
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from harness import (
    CatalogClock,
    RawTable,
    namespace_path,
    rfc3339,
    table_path,
    unique_name,
    wait_until,
)
from harness.access import SignedIn
from harness.lineage import selecting
from harness.server import CHANGED_TABLES, DUE_EVALUATIONS, UNREAD_MANIFESTS
from harness.tables import DATA, SCHEMA
from harness.views import RawView
from harness.webhooks import read_pages

TELLTALE = "telltale"
EVENTS = "/v1/freshness/events"


@pytest.fixture(scope="module")
def shared_server(guarded_server):
    return guarded_server


@pytest.fixture
def rest(server):
    return SignedIn(server.url)


@pytest.fixture
def hidden(rest):
    return rest.new_namespace(unique_name(TELLTALE))


def watched(client):
    """From now on, any answer to it that holds the telltale fails the test."""

    def search(response, **_):
        assert TELLTALE not in f"{response.headers}{response.text}", response.url

    client.session.hooks["response"].append(search)
    return client


def settle(server):
    due_manifests = f"{UNREAD_MANIFESTS} AND due_at_ms <= freshberg.now_ms()"
    server.wait_for_no_rows(CHANGED_TABLES, DUE_EVALUATIONS, due_manifests)


def made_from(*names):
    return {"freshness.upstreams": ", ".join(names)} if names else {}


def fresh_table(rest, namespace, *upstreams, name=None):
    properties = {"freshness.stale-after": "30d", **made_from(*upstreams)}
    table = RawTable.create(rest, namespace, properties, name)
    table.add_snapshot()
    return table


def stale_table(rest, namespace, *upstreams):
    """Its owner, its writer and its watermark's writer tell tales too."""
    properties = {"freshness.stale-after": "1ms", "owner": TELLTALE, **made_from(*upstreams)}
    table = RawTable.create(rest, namespace, properties)
    summary = {"freshness.writer": TELLTALE, "freshness.watermark": "2020-01-01T00:00:00Z"}
    table.add_snapshot(DATA | summary)
    return table


def test_lists_and_their_pages_hold_only_what_is_granted(server, rest, namespace, hidden):
    for name in ["a", "c", "e"]:
        rest.new_namespace(namespace, name)
        rest.new_namespace(namespace, f"{name}-{TELLTALE}")
        RawTable.create(rest, [namespace, f"{name}-{TELLTALE}"])
        for suffix in ["", f"-{TELLTALE}"]:
            RawTable.create(rest, namespace, name=f"{name}{suffix}")
            RawView.create(rest, namespace, f"{name}-view{suffix}")
            gone = RawTable.create(rest, [namespace, f"{name}{suffix}"], name="gone")
            rest.delete(gone.path)
    stale_table(rest, hidden)
    caller = watched(rest.new_client())
    for name in ["a", "c", "e"]:
        rest.grant(caller.name, "admin", [namespace, name])
        rest.grant(caller.name, "monitor", namespace, name)
        rest.grant(caller.name, "monitor", namespace, f"{name}-view")
        rest.grant(f"user:{TELLTALE}", "read", namespace, name)
    settle(server)

    def listed(path, key):
        paged = read_pages(caller, path, key, 1)
        assert len(paged) == len(caller.get(path)[key])
        return paged

    here = namespace_path(namespace)
    assert listed("/v1/namespaces", "namespaces") == [[namespace]]
    children = listed(f"/v1/namespaces?parent={namespace}", "namespaces")
    assert children == [[namespace, name] for name in "ace"]
    assert [one["name"] for one in listed(f"{here}/tables", "identifiers")] == list("ace")
    assert len(listed(f"{here}/views", "identifiers")) == 3
    assert [one["identifier"]["name"] for one in listed("/v1/freshness", "tables")] == list("ace")
    assert len(listed("/v1/dropped", "dropped")) == 3
    assert {one["principal"] for one in listed("/v1/access/grants", "grants")} == {caller.name}
    assert {one["identifier"]["name"] for one in listed(EVENTS, "events")} - {"gone"} == set("ace")
    counts = caller.get("/v1/freshness")["counts"]
    assert counts == {"stale": 0, "late": 0, "unknown": 3, "fresh": 0}
    assert not any(caller.get("/v1/freshness", params={"owner": TELLTALE})["counts"].values())
    assert caller.get(EVENTS, params={"table": f"a-{TELLTALE}"})["events"] == []


def test_old_events_do_not_tell_the_hidden_name_that_their_table_took(server, rest, namespace):
    caller = rest.new_client("monitor", namespace)
    table = RawTable.create(rest, namespace)
    settle(server)
    hidden = {"namespace": [rest.new_namespace()], "name": TELLTALE}
    rest.post("/v1/tables/rename", {"source": table.identifier, "destination": hidden})
    assert list(caller.get(EVENTS)["moved"].values()) == [None]
    assert list(rest.get(EVENTS, params={"namespace": namespace})["moved"].values()) == [hidden]
    for parameter in ["table", "search"]:
        assert caller.get(EVENTS, params={parameter: TELLTALE})["events"] == []


def test_a_refusal_reads_the_same_whether_or_not_its_target_exists(rest, namespace):
    caller = rest.new_client("admin", namespace)
    own = RawTable.create(caller, namespace)
    other = unique_name("other")
    there = {"namespace": [other], "name": "t"}
    table, here = table_path(other, "t"), namespace_path(other)
    create = {"requirements": [{"type": "assert-create"}], "updates": []}
    upstream = {"action": "set-properties", "updates": made_from(f"{other}.t")}
    grant = {"principal": "user:x", "privilege": "read", "namespace": [other], "table": "t"}
    requests = [
        *[("GET", path, None) for path in (table, f"{table}/freshness", f"{here}/views/t")],
        *[("GET", path, None) for path in (here, f"{here}/tables", f"{table}/credentials")],
        ("GET", f"/v1/namespaces?parent={other}", None),
        *[("GET", f"{path}?namespace={other}", None) for path in ("/v1/freshness", EVENTS)],
        ("GET", table_path([other, "t"], "files"), None),
        ("POST", table, create),
        ("POST", f"{here}/tables", {"name": "t", "schema": SCHEMA}),
        ("POST", "/v1/namespaces", {"namespace": [other]}),
        ("POST", "/v1/tables/rename", {"source": there, "destination": own.identifier}),
        ("POST", "/v1/tables/rename", {"source": own.identifier, "destination": there}),
        ("POST", "/v1/transactions/commit", {"table-changes": [{"identifier": there, **create}]}),
        ("POST", own.path, {"updates": [upstream]}),
        ("POST", "/v1/access/grants", grant),
        ("DELETE", table, None),
        ("DELETE", here, None),
    ]

    def answers():
        responses = [caller.send(method, path, json=body) for method, path, body in requests]
        return [(response.status_code, response.text) for response in responses]

    before = answers()
    RawTable.create(rest, rest.new_namespace(other), name="t")
    assert answers() == before
    assert sorted(status for status, _ in before) == [403] * (len(requests) - 5) + [404] * 5


def stale_source(rest, hidden):
    return stale_table(rest, hidden).dotted


def missing_source(rest, hidden):
    return fresh_table(rest, hidden, f"{hidden}.absent").dotted


def empty_source(rest, hidden):
    return RawTable.create(rest, hidden).dotted


def bare_view(rest, hidden):
    return f"{hidden}.{RawView.create(rest, hidden, properties=made_from('')).name}"


def view_of_a_function(rest, hidden):
    view = RawView.create(rest, hidden, **selecting(f"SELECT * FROM {TELLTALE}()", hidden))
    return f"{hidden}.{view.name}"


def deep_source(rest, hidden):
    view = RawView.create(rest, hidden, properties=made_from(stale_source(rest, hidden)))
    return fresh_table(rest, hidden, f"{hidden}.{view.name}").dotted


def cycle(rest, hidden):
    second = fresh_table(rest, hidden, f"{hidden}.first")
    fresh_table(rest, hidden, second.dotted).rename("first")
    return second.dotted


@pytest.mark.parametrize(
    ("make_source", "reason"),
    [
        (stale_source, "upstream-stale"),
        (deep_source, "upstream-stale"),
        (missing_source, "upstream-missing"),
        (empty_source, "upstream-missing"),
        (bare_view, "upstream-missing"),
        (view_of_a_function, "upstream-unknown"),
        (cycle, "upstream-cycle"),
    ],
)
def test_trouble_in_a_hidden_upstream_is_told_without_names(
    server, rest, namespace, hidden, make_source, reason
):
    source = make_source(rest, hidden)
    direct = fresh_table(rest, namespace, source)
    indirect = fresh_table(rest, namespace, direct.dotted)
    views = [
        RawView.create(rest, namespace, properties=made_from(name))
        for name in (source, indirect.dotted)
    ]
    settle(server)
    now = rfc3339(CatalogClock(server).now())
    caller = watched(rest.new_client("write", namespace))
    for path in [direct.path, indirect.path, *(view.path for view in views)]:
        assert TELLTALE in rest.get(f"{path}/freshness")["warning"]
        assert caller.get(f"{path}/freshness")["status"] == rest.get(path)["freshness"]["status"]
        caller.error("GET", f"{path}/freshness?require=fresh&health=healthy", 412)
        caller.error("GET", path, 412, headers={"Freshberg-Require": "fresh"})
    for table in [direct, indirect]:
        for query in [{}, {"at": now}, {"ref": "main"}]:
            assert reason in caller.get(f"{table.path}/freshness", params=query)["reasons"]
        caller.get(f"{table.path}/freshness/report")
        caller.get(f"{table.path}/freshness/history")
        caller.post(f"{table.path}/freshness/heartbeat", {"writer": "job"})
    # The other two name the source in their own properties.
    caller.get(indirect.path, headers={"Freshberg-Config": "true"})
    caller.get(views[1].path)
    assert len(caller.get("/v1/freshness")["tables"]) == 2
    caller.get(EVENTS)
    if make_source is stale_source:
        assert TELLTALE in str(rest.get(EVENTS, params={"namespace": namespace}))


def test_an_upstream_that_the_caller_may_see_is_named(rest, namespace, hidden):
    source = stale_table(rest, hidden)
    table = fresh_table(rest, namespace, source.dotted)
    caller = rest.new_client("monitor", namespace)
    rest.grant(caller.name, "monitor", hidden, source.name)
    assert source.dotted in caller.get(f"{table.path}/freshness")["warning"]


def test_a_refused_cycle_names_no_hidden_table(rest, namespace, hidden):
    first = fresh_table(rest, namespace)
    last = fresh_table(rest, namespace, fresh_table(rest, hidden, first.dotted).dotted)
    caller = watched(rest.new_client("write", namespace))
    policy = {"upstreams": [last.dotted]}
    message = caller.error("PUT", f"{first.path}/freshness/policy", 400, json=policy)["message"]
    assert f"{last.dotted} -> a table that you may not see -> {first.dotted}" in message


def test_a_writer_may_keep_a_hidden_upstream_but_not_add_one(rest, namespace, hidden):
    kept, other = fresh_table(rest, hidden), fresh_table(rest, hidden)
    table = fresh_table(rest, namespace, kept.dotted)
    table.rest = rest.new_client("write", namespace)
    table.set_properties(made_from(kept.dotted, f"{namespace}.later"))
    table.set_properties(made_from(kept.dotted, other.dotted), expect=403)


def test_a_hidden_dropped_table_cannot_be_told_from_none(rest, namespace, hidden):
    table = fresh_table(rest, hidden)
    table_uuid = table.load()["metadata"]["table-uuid"]
    rest.delete(table.path)
    caller = watched(rest.new_client("admin", namespace))

    def refusal(key):
        body = {"namespace": [namespace]}
        message = caller.error("POST", f"/v1/dropped/{key}/undrop", 404, json=body)["message"]
        return message.replace(key, "")

    dropped_id = rest.get("/v1/dropped")["dropped"][0]["id"]
    assert refusal(table_uuid) == refusal(dropped_id) == refusal(str(uuid.uuid4()))


def move(rest, table, namespace):
    destination = {"namespace": [namespace], "name": table.name}
    rest.post("/v1/tables/rename", {"source": table.identifier, "destination": destination})
    return RawTable(rest, namespace, table.name)


def test_a_replay_shows_nothing_of_a_table_that_has_left_the_callers_sight(rest, namespace, hidden):
    caller = watched(rest.new_client("write", namespace))
    request = {
        "json": {"name": "t", "schema": SCHEMA},
        "headers": {"Idempotency-Key": str(uuid.uuid4())},
    }
    path = f"{namespace_path(namespace)}/tables"
    created = caller.call("POST", path, **request)
    assert caller.call("POST", path, **request)["metadata"] == created["metadata"]
    move(rest, RawTable(rest, namespace, "t"), hidden).set_properties({"note": TELLTALE})
    assert "may no longer read" in caller.error("POST", path, 500, **request)["message"]


def test_one_principals_key_replays_nothing_to_another(rest, namespace, hidden):
    request = {
        "json": {"namespace": [hidden, "child"]},
        "headers": {"Idempotency-Key": str(uuid.uuid4())},
    }
    rest.call("POST", "/v1/namespaces", **request)
    rest.new_client("write", namespace).error("POST", "/v1/namespaces", 403, **request)


@pytest.fixture
def waiting(server, rest, namespace):
    """A gate that a holder of a grant on the table has sent, and that is not answered yet."""
    table = RawTable.create(rest, namespace, {"freshness.stale-after": "30d"})
    caller = watched(rest.new_client())
    grant = rest.grant(caller.name, "monitor", namespace, table.name)
    query = {"require": "fresh", "wait": "30s"}
    settle(server)
    with server.connect() as database, ThreadPoolExecutor() as pool:
        [(began,)] = database.execute("SELECT clock_timestamp()")
        answer = pool.submit(caller.send, "GET", f"{table.path}/freshness", params=query)
        polls = (
            "SELECT FROM pg_stat_activity WHERE datname = current_database()"
            " AND query LIKE 'SELECT id, concat_ws%%' AND query_start > %s"
        )
        wait_until(lambda: database.execute(polls, [began]).rowcount, "the gate to wait")
        yield SimpleNamespace(table=table, grant=grant, answer=answer)


def test_a_waiting_gate_is_refused_once_its_grant_is_revoked(rest, waiting):
    rest.delete(f"/v1/access/grants/{waiting.grant['id']}")
    waiting.table.set_properties({"owner": TELLTALE, "freshness.stale-after": "29d"})
    assert waiting.answer.result(20).status_code == 403


def test_a_waiting_gate_does_not_pass_to_the_next_holder_of_the_name(rest, namespace, waiting):
    successor = fresh_table(rest, namespace)
    successor.set_properties({"owner": TELLTALE})
    waiting.table.rename("former")
    successor.rename(waiting.table.name)
    assert waiting.answer.result(20).status_code in (403, 404)
