"""Every route, called by every role. A new route needs a row in ROWS, and nothing else."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import pytest

from harness import RawTable, Receiver, Server, namespace_path, unique_name, wait_until
from harness.access import ADMIN_SECRET, SignedIn, request_token
from harness.following import record_absent_warehouse
from harness.lineage import named, run_event
from harness.openapi import check_response
from harness.routes import routes_in_source
from harness.tables import SCHEMA
from harness.views import view_request

# The routes act on table `orders` and view `totals` in namespace `company.sales`. `sibling` is
# another table there, and `neighbour` another namespace in `company`.
SALES = ["company", "sales"]
PLACES = {
    "catalog": [(None, None)],
    "parent": [(["company"], None)],
    "namespace": [(SALES, None)],
    "table": [(SALES, "orders"), (SALES, "totals")],
    "sibling": [(SALES, "orders2")],
    "neighbour": [(["company", "sales2"], None)],
}
PRIVILEGES = ["monitor", "read", "write", "admin"]


def holders(least, *places):
    return {f"{one} on {at}" for one in PRIVILEGES[PRIVILEGES.index(least) :] for at in places}


def on_catalog(least):
    return holders(least, "catalog")


def on_namespace(least):
    return holders(least, "catalog", "parent", "namespace")


def on_table(least):
    return holders(least, "catalog", "parent", "namespace", "table")


INSIDERS = on_table("monitor") | holders("monitor", "sibling")
SIGNED_IN = holders("monitor", *PLACES) | {"no grant"}
ANYONE = SIGNED_IN | {"no token", "bad token"}


@dataclass
class Row:
    """The functions take the Scene. The others are tried first, and must change nothing."""

    allowed: set[str]
    # Makes what the call needs, and gives its `json` or `data`, and what the path's placeholders
    # are to be instead of the usual ones. It runs again after each success.
    prepare: Callable[[Any], dict[str, Any]] = lambda scene: {}
    # After each success: fails unless the call had its effect, and puts the scene back.
    undo: Callable[[Any], object] = lambda scene: None
    # Texts that are in the answer for just these roles.
    shows: dict[str, set[str]] = field(default_factory=dict)
    refusal: int | dict[str, int] = 403  # For every role, or for each.
    served: tuple[int, ...] = (200, 204)


class Scene:
    def __init__(self, server, receiver):
        self.admin = admin = SignedIn(server.url)
        self.hook_url = receiver.url
        admin.new_namespace(*SALES, motto="sell more")
        admin.new_namespace("company", "sales2")
        admin.post(WEBHOOKS, {"name": "chat", "url": receiver.url, "shared": True})
        admin.post(WEBHOOKS, {"name": "of-sales", **ROUTED})
        self.table = RawTable.create(admin, SALES, name="orders")
        self.table.add_snapshot()
        RawTable.create(admin, SALES, name="orders2")
        upstreams = {"freshness.upstreams": "company.sales.orders"}
        admin.post(f"{HERE}/views", view_request("totals", properties=upstreams))
        wait_until(lambda: "orders" in event_tables(admin), "the table's first event")
        self.roles = {"no token": server.client(), "bad token": server.client()}
        self.roles["bad token"].session.headers["Authorization"] = f"Bearer {admin.token}x"
        self.roles["no grant"] = admin.new_client()
        for place, targets in PLACES.items():
            for privilege in PRIVILEGES:
                client = self.roles[f"{privilege} on {place}"] = admin.new_client()
                for target in targets:
                    admin.grant(client.name, privilege, *target)
        self.server = server
        self.caller = None
        self.name = self.answer = None

    def new_name(self):
        self.name = unique_name("new")
        return self.name

    def made(self, collection, **fields):
        """Has the administrator add one, whose name goes in the path."""
        self.admin.post(collection, {"name": self.new_name(), **fields})
        return {"name": self.name}

    def dropped(self, kind="tables"):
        """Makes a table or a view, drops it, and gives its entry among the dropped."""
        self.admin.post(f"{HERE}/{kind}", new_relation(self, kind))
        self.admin.delete(f"{HERE}/{kind}/{self.name}")
        return self.last_dropped()

    def last_dropped(self):
        return self.admin.get("/v1/dropped", params={"pageToken": "", "pageSize": 1})["dropped"][0]

    def failed_purge(self):
        dropped_id = self.dropped()["id"]
        self.server.sql(
            "WITH failed AS (UPDATE freshberg.relations SET purge_requested = true,"
            "  has_purge_begun = true, purge_failed_at_ms = 0 WHERE id = %s RETURNING id)"
            "INSERT INTO freshberg.work (kind, subject_id, last_error)"
            " SELECT 'purge', id, 'refused' FROM failed"
            " ON CONFLICT (kind, subject_id) DO UPDATE SET last_error = 'refused'",
            int(dropped_id),
        )
        return {"id": dropped_id}

    def held_table(self):
        dropped = self.dropped()
        self.server.sql(
            "UPDATE freshberg.relations SET checked_epoch = -1, check_at_ms = 9e15,"
            """ hold = '{"cause": "a doubt", "candidates": []}' WHERE id = %s""",
            int(dropped["id"]),
        )
        held = self.admin.get("/v1/recovery")["held"][-1]
        choice = {key: held[key] for key in ["hold-id", "metadata-location"]}
        return {"id": held["id"], "json": choice}

    def absent_warehouse(self):
        name = unique_name("warehouse")
        record_absent_warehouse(self.server, self.admin, name)
        return {"name": name}

    def undrop(self):
        self.admin.post(f"/v1/dropped/{self.last_dropped()['id']}/undrop")

    def stop_maintenance(self):
        self.admin.put(f"{self.table.path}/freshness/policy", {"maintenance": None})

    def sign_in_again(self):
        self.caller.error("GET", "/v1/config", 401)
        token = request_token(self.admin, self.caller.name, self.caller.secret)
        self.caller.session.headers["Authorization"] = f"Bearer {token}"


def event_tables(rest):
    return {event["identifier"]["name"] for event in rest.get("/v1/freshness/events")["events"]}


def new_relation(scene, kind):
    name = scene.new_name()
    return view_request(name) if kind == "views" else {"name": name, "schema": SCHEMA}


def new_run(scene):
    """One that is leased to the next caller."""
    scene.server.sql("DELETE FROM freshberg.maintenance_runs")
    [(run_id,)] = scene.server.sql(
        """INSERT INTO freshberg.maintenance_runs (table_id, operation, state, is_requested, engine,
            holder, deadline_ms, table_key)
        SELECT id, 'rewrite-manifests', 'running', false, 'spark', %s, 9e15,
            namespace || chr(31) || name
        FROM freshberg.relations WHERE name = 'orders' AND namespace IS NOT NULL RETURNING id""",
        getattr(scene.caller, "name", None),
    )
    scene.server.sql(
        "INSERT INTO freshberg.work (kind, subject_id, due_at_ms, lease_until_ms, lease_number)"
        " VALUES ('run', %s, 0, 9e15, 1)",
        run_id,
    )
    return {"id": run_id, "is_leased": True}


def finishing(scene):
    return new_run(scene) | {"json": {"outcome": "cancelled"}}


def maintained_run(scene):
    scene.admin.put(f"{scene.table.path}/freshness/policy", {"maintenance": "run"})
    return new_run(scene)


def body(**fields):
    return lambda scene: {"json": fields}


def named_body(**fields):
    return lambda scene: {"json": {"name": scene.new_name(), **fields}}


def delete_new(collection):
    return lambda scene: scene.admin.delete(f"{collection}/{scene.name}")


def is_gone(collection):
    return lambda scene: scene.admin.error("DELETE", f"{collection}/{scene.name}", 404)


def mark(scene):
    return {"updates": [{"action": "set-properties", "updates": {"mark": scene.new_name()}}]}


def is_marked(path):
    def check(scene):
        assert scene.name in scene.admin.send("GET", path).text

    return check


def creating(kind):
    def prepare(scene):
        return {"json": new_relation(scene, kind)}

    return Row(on_namespace("write"), prepare, delete_new(f"{HERE}/{kind}"))


def registering(kind):
    def prepare(scene):
        file = scene.dropped(kind)["metadata-location"]
        return {"json": {"name": scene.name, "metadata-location": file}}

    return Row(on_namespace("write"), prepare, delete_new(f"{HERE}/{kind}"))


def renaming(kind, name):
    old, new = ({"namespace": SALES, "name": one} for one in (name, "renamed"))
    return Row(
        on_namespace("write"),
        body(source=old, destination=new),
        lambda scene: scene.admin.post(f"/v1/{kind}/rename", {"source": new, "destination": old}),
    )


def prepare_unregister(scene):
    """Grants do not outlast it, so this table is granted anew each time."""
    scene.made(f"{HERE}/tables", schema=SCHEMA)
    for privilege in PRIVILEGES:
        scene.admin.grant(scene.roles[f"{privilege} on table"].name, privilege, SALES, scene.name)
    return {"table": scene.name}


def prepare_retirement(scene):
    beat = {"writer": scene.new_name(), "watermark": "2020-01-01T00:00:00Z"}
    scene.admin.post(f"{scene.table.path}/freshness/heartbeat", beat)
    return {"name": scene.name}


def prepare_partition(scene):
    scene.server.sql(
        """INSERT INTO freshberg.partition_values (table_id, label, field, is_promised,
            manifest_key, state, as_of_ms, is_empty, is_age_unknown)
        SELECT id, 'region=eu', 'region', false, 0, '{}', 0, false, false FROM freshberg.relations
        WHERE name = 'orders' AND namespace IS NOT NULL ON CONFLICT DO NOTHING"""
    )
    return {"name": "region=eu"}


def prepare_file(scene):
    return {"json": {"tables": {"company.sales.orders": {"owner": scene.new_name()}}}}


def remove_file_entry(scene):
    removed = scene.admin.post(POLICY_FILE, {"tables": {"company.sales.orders": None}})
    assert removed["changes"][0]["keys"]["owner"]["from"] == scene.name


def new_policy(scene):
    return scene.made(POLICIES, **POLICY)


def managing_hook(undo=lambda scene: None):
    hidden = {role: 404 if role in NAMESPACE_ADMINS else 403 for role in SIGNED_IN}
    return Row(on_namespace("admin"), lambda s: s.made(WEBHOOKS, **ROUTED), undo, refusal=hidden)


def new_silence(scene):
    return {"id": scene.admin.post(SILENCES, SILENCE)["id"]}


def new_client(scene):
    return scene.made(CLIENTS)


def new_grant(scene):
    return {"id": scene.admin.grant("user:guest", "read", SALES, "orders")["id"]}


N = "/v1/namespaces/{namespace}"
T = N + "/tables/{table}"
V = N + "/views/{view}"
HERE = namespace_path(SALES)
ORDERS = f"{HERE}/tables/orders"
USUAL = {"namespace": HERE.rpartition("/")[2], "table": "orders", "view": "totals"}
RUNS = "/v1/maintenance/runs"
HIDDEN_OR_REFUSED = {role: 403 if role in on_table("monitor") else 404 for role in SIGNED_IN}
POLICIES, POLICY_FILE = "/v1/freshness/policies", "/v1/freshness/policy-file"
POLICY = {"scope": "elsewhere", "settings": {"owner": "ops"}}
WEBHOOKS = "/v1/freshness/webhooks"
ROUTED = {"receiver": "chat", "namespace": SALES, "types": "rollback"}
NAMESPACE_ADMINS = on_namespace("admin") | {"admin on neighbour"}
SILENCES = "/v1/freshness/silences"
SILENCE = {"namespace": SALES, "table": "orders", "for": "1h", "reason": "upgrade"}
CLIENTS = "/v1/access/clients"
GRANTS = "/v1/access/grants"
LOGIN = {"grant_type": "client_credentials", "client_id": "admin", "client_secret": ADMIN_SECRET}
LISTED = {'"orders"': on_table("monitor")}


def prepare_run(scene):
    reads = [named("company.sales.totals")]
    return {"json": run_event(reads, [named("company.sales.orders")], job=scene.new_name())}


ROWS = {
    f"GET {T}": Row(on_table("read")),
    f"HEAD {T}": Row(on_table("monitor")),
    f"POST {T}": Row(on_table("write"), lambda s: {"json": mark(s)}, is_marked(ORDERS)),
    f"DELETE {T}": Row(on_table("write"), undo=Scene.undrop),
    f"POST {T}/metrics": Row(on_table("read"), body(**{"report-type": "scan-report"})),
    f"GET {T}/credentials": Row(on_table("read")),
    # This server signs nothing, and says so only to those for whom it would.
    f"POST {T}/sign": Row(on_table("read"), body(method="GET", uri="", headers={}), served=(400,)),
    "POST /v1/signed-delete": Row(ANYONE, served=(403,)),
    f"POST {T}/unregister": Row(on_table("write"), prepare_unregister, is_gone(f"{HERE}/tables")),
    f"GET {N}/tables": Row(INSIDERS, refusal=404, shows=LISTED),
    f"POST {N}/tables": creating("tables"),
    f"POST {N}/register": registering("tables"),
    "POST /v1/tables/rename": renaming("tables", "orders"),
    "POST /v1/transactions/commit": Row(
        on_table("write"),
        lambda s: {"json": {"table-changes": [{"identifier": s.table.identifier, **mark(s)}]}},
        is_marked(ORDERS),
    ),
    #
    "GET /v1/namespaces": Row(SIGNED_IN, shows={'"company"': SIGNED_IN - {"no grant"}}),
    "POST /v1/namespaces": Row(
        on_namespace("write"),
        body(namespace=[*SALES, "eu"]),
        lambda s: s.admin.delete(namespace_path([*SALES, "eu"])),
    ),
    f"GET {N}": Row(INSIDERS, refusal=404, shows={"sell more": on_namespace("read")}),
    f"HEAD {N}": Row(INSIDERS, refusal=404),
    f"DELETE {N}": Row(
        on_namespace("write"),
        lambda s: {"namespace": f"{USUAL['namespace']}%1F{s.admin.new_namespace(*SALES, 'old')}"},
        lambda s: s.admin.error("GET", namespace_path([*SALES, "old"]), 404),
    ),
    f"POST {N}/properties": Row(
        on_namespace("write"),
        lambda s: {"json": {"updates": {"mark": s.new_name()}}},
        is_marked(HERE),
    ),
    #
    f"GET {V}": Row(on_table("read")),
    f"HEAD {V}": Row(on_table("monitor")),
    f"POST {V}": Row(
        on_table("write"), lambda s: {"json": mark(s)}, is_marked(f"{HERE}/views/totals")
    ),
    f"DELETE {V}": Row(on_table("write"), undo=Scene.undrop),
    f"GET {N}/views": Row(INSIDERS, refusal=404, shows={'"totals"': on_table("monitor")}),
    f"POST {N}/views": creating("views"),
    f"POST {N}/register-view": registering("views"),
    "POST /v1/views/rename": renaming("views", "totals"),
    #
    f"GET {T}/freshness": Row(on_table("monitor")),
    f"GET {V}/freshness": Row(on_table("monitor")),
    f"POST {T}/freshness/heartbeat": Row(
        on_table("write"),
        lambda s: {"json": {"writer": s.new_name()}},
        is_marked(f"{ORDERS}/freshness/history"),
    ),
    f"DELETE {T}/freshness/writers/{{name}}": Row(on_table("write"), prepare_retirement),
    f"GET {T}/freshness/partitions": Row(on_table("monitor")),
    f"DELETE {T}/freshness/partitions/{{name}}": Row(on_table("write"), prepare_partition),
    f"GET {T}/freshness/suggestion": Row(on_table("monitor")),
    f"GET {T}/freshness/policy": Row(on_table("monitor")),
    f"PUT {T}/freshness/policy": Row(
        on_table("write"), lambda s: {"json": {"owner": s.new_name()}}, is_marked(ORDERS)
    ),
    f"GET {T}/freshness/history": Row(on_table("monitor")),
    f"GET {T}/freshness/report": Row(on_table("monitor")),
    f"GET {T}/freshness/series": Row(on_table("monitor")),
    f"GET {T}/freshness/upstreams": Row(on_table("monitor")),
    f"GET {V}/freshness/upstreams": Row(on_table("monitor")),
    f"GET {T}/freshness/downstream": Row(on_table("monitor")),
    f"GET {V}/freshness/downstream": Row(on_table("monitor")),
    "POST /v1/lineage": Row(
        on_table("write"), prepare_run, is_marked(f"{ORDERS}/freshness/upstreams")
    ),
    "POST /api/v1/lineage": Row(
        on_table("write"), prepare_run, is_marked(f"{ORDERS}/freshness/upstreams")
    ),
    f"GET {T}/maintenance": Row(on_table("monitor")),
    f"GET {T}/maintenance/runs": Row(on_table("monitor")),
    f"POST {T}/maintenance/runs": Row(on_table("admin"), body(**{"dry-run": True})),
    "GET /v1/maintenance": Row(SIGNED_IN),
    f"GET {RUNS}": Row(SIGNED_IN, new_run, shows={'"orders"': on_table("monitor")}),
    f"GET {RUNS}/{{id}}": Row(on_table("monitor"), new_run, refusal=404),
    "POST /v1/maintenance/leases": Row(holders("admin", *PLACES), body(engine="spark")),
    f"POST {RUNS}/{{id}}/finish": Row(on_table("admin"), finishing, refusal=HIDDEN_OR_REFUSED),
    f"POST {RUNS}/{{id}}/renew": Row(
        on_table("admin"), maintained_run, Scene.stop_maintenance, refusal=HIDDEN_OR_REFUSED
    ),
    "GET /v1/freshness": Row(SIGNED_IN, shows=LISTED),
    "GET /v1/freshness/report": Row(SIGNED_IN, shows=LISTED),
    "GET /v1/access/sign-in": Row(ANYONE),
    "GET /v1/freshness/suggestions": Row(SIGNED_IN, shows=LISTED),
    "GET /v1/freshness/events": Row(SIGNED_IN, shows=LISTED),
    #
    f"GET {POLICY_FILE}": Row(SIGNED_IN),
    f"POST {POLICY_FILE}": Row(on_namespace("write"), prepare_file, remove_file_entry),
    f"GET {POLICIES}": Row(on_catalog("admin")),
    f"POST {POLICIES}": Row(on_catalog("admin"), named_body(**POLICY), delete_new(POLICIES)),
    f"GET {POLICIES}/{{name}}": Row(on_catalog("admin"), new_policy),
    f"PUT {POLICIES}/{{name}}": Row(
        on_catalog("admin"), lambda s: {"name": s.new_name(), "json": POLICY}, delete_new(POLICIES)
    ),
    f"DELETE {POLICIES}/{{name}}": Row(on_catalog("admin"), new_policy, is_gone(POLICIES)),
    #
    f"GET {WEBHOOKS}": Row(NAMESPACE_ADMINS, shows={'"of-sales"': on_namespace("admin")}),
    f"POST {WEBHOOKS}": Row(on_namespace("admin"), named_body(**ROUTED), delete_new(WEBHOOKS)),
    f"GET {WEBHOOKS}/{{name}}": managing_hook(),
    f"PUT {WEBHOOKS}/{{name}}": Row(
        on_namespace("admin"),
        lambda s: {"name": s.new_name(), "json": ROUTED},
        delete_new(WEBHOOKS),
    ),
    f"DELETE {WEBHOOKS}/{{name}}": managing_hook(is_gone(WEBHOOKS)),
    f"POST {WEBHOOKS}/{{name}}/test": managing_hook(),
    f"GET {WEBHOOKS}/{{name}}/deliveries": managing_hook(),
    #
    f"GET {SILENCES}": Row(SIGNED_IN, new_silence, shows=LISTED),
    f"POST {SILENCES}": Row(
        on_table("write"),
        body(**SILENCE),
        lambda s: s.admin.delete(f"{SILENCES}/{s.answer.json()['id']}"),
    ),
    f"DELETE {SILENCES}/{{id}}": Row(on_table("write"), new_silence, refusal=HIDDEN_OR_REFUSED),
    #
    "GET /v1/dropped": Row(
        SIGNED_IN, lambda s: {"id": s.dropped()["id"]}, shows={'"sales"': on_namespace("write")}
    ),
    "POST /v1/dropped/{id}/undrop": Row(
        on_namespace("write"),
        lambda s: {"id": s.dropped()["id"]},
        delete_new(f"{HERE}/tables"),
        refusal=404,
    ),
    "POST /v1/dropped/{id}/purge": Row(on_namespace("write"), Scene.failed_purge, refusal=404),
    "DELETE /v1/dropped/{id}/purge": Row(on_namespace("write"), Scene.failed_purge, refusal=404),
    #
    "GET /v1/warehouses": Row(SIGNED_IN),
    "DELETE /v1/warehouses/{name}": Row(on_catalog("admin"), Scene.absent_warehouse),
    #
    "GET /v1/recovery": Row(on_catalog("admin")),
    "POST /v1/recovery/{id}": Row(on_catalog("admin"), Scene.held_table),
    #
    "POST /v1/oauth/tokens": Row(ANYONE, lambda s: {"data": LOGIN}),
    "GET /v1/access/me": Row(SIGNED_IN),
    "DELETE /v1/access/me/token": Row(SIGNED_IN, undo=Scene.sign_in_again),
    f"GET {CLIENTS}": Row(on_catalog("admin")),
    f"POST {CLIENTS}": Row(on_catalog("admin"), named_body(), delete_new(CLIENTS)),
    f"DELETE {CLIENTS}/{{name}}": Row(on_catalog("admin"), new_client, is_gone(CLIENTS)),
    f"POST {CLIENTS}/{{name}}/secret": Row(on_catalog("admin"), new_client),
    f"DELETE {CLIENTS}/{{name}}/tokens": Row(on_catalog("admin"), new_client),
    f"GET {GRANTS}": Row(SIGNED_IN, shows={'"orders"': on_table("admin")}),
    f"POST {GRANTS}": Row(
        on_table("admin"),
        body(principal="user:guest", privilege="admin", namespace=SALES, table="orders"),
        lambda s: s.admin.delete(f"{GRANTS}/{s.answer.json()['id']}"),
    ),
    f"DELETE {GRANTS}/{{id}}": Row(on_table("admin"), new_grant, refusal=404),
    "GET /v1/access/audit": Row(on_catalog("admin")),
    #
    "POST /mcp": Row(
        SIGNED_IN,
        body(jsonrpc="2.0", id=1, method="tools/call", params={"name": "list_tables"}),
        shows={'"company.sales.orders"': on_table("monitor")},
    ),
    "GET /.well-known/oauth-protected-resource/mcp": Row(ANYONE),
    "GET /.well-known/oauth-authorization-server": Row(ANYONE),
    #
    "GET /v1/config": Row(SIGNED_IN),
    "GET /": Row(ANYONE),
    "GET /ui/{name}": Row(ANYONE, lambda s: {"name": "main.js"}),
    "GET /healthz": Row(ANYONE),
    "GET /readyz": Row(ANYONE),
    "GET /metrics": Row(SIGNED_IN, shows={'"company.sales.orders"': on_table("monitor")}),
}


@pytest.fixture(scope="module")
def scene(tmp_path_factory, postgres):
    folder, database = tmp_path_factory.mktemp("routes"), postgres.new_database()
    with (
        Receiver() as receiver,
        Server(folder, "--admin-secret", ADMIN_SECRET, database=database) as server,
    ):
        yield Scene(server, receiver)


def send(client, route, prepared):
    method, path = route.split()
    options = {key: prepared[key] for key in ("json", "data") if key in prepared}
    return client.send(method, path.format_map(USUAL | prepared), **options)


def test_the_rows_are_those_of_the_route_table():
    assert set(ROWS) == {f"{method} {path}" for method, path in routes_in_source()}


@pytest.mark.parametrize("route", ROWS)
def test_a_route_serves_its_roles_and_no_other(scene, route):
    row = ROWS[route]
    assert set(scene.roles) == ANYONE
    prepared = row.prepare(scene)
    refused = {role: send(scene.roles[role], route, prepared) for role in ANYONE - row.allowed}
    statuses = (
        row.refusal if isinstance(row.refusal, dict) else dict.fromkeys(SIGNED_IN, row.refusal)
    )
    assert {role: answer.status_code for role, answer in refused.items()} == {
        role: statuses.get(role, 401) for role in refused
    }
    for turn, role in enumerate(sorted(row.allowed)):
        scene.caller = scene.roles[role]
        prepared = row.prepare(scene) if turn or prepared.get("is_leased") else prepared
        scene.answer = answer = send(scene.caller, route, prepared)
        assert answer.status_code in row.served, f"{role}: {answer.text}"
        for text, viewers in row.shows.items():
            assert (text in answer.text) == (role in viewers), f"{role}: {answer.text}"
        row.undo(scene)
    if "text" not in scene.answer.headers.get("Content-Type", ""):
        check_response(scene.answer)


def test_only_the_catalogs_administrators_have_to_do_with_a_url(scene):
    own = {"url": scene.hook_url, "namespace": SALES, "types": "rollback"}
    path = f"{WEBHOOKS}/{scene.made(WEBHOOKS, **own)['name']}"
    for role in SIGNED_IN - on_catalog("admin"):
        client, is_admin = scene.roles[role], role in NAMESPACE_ADMINS
        client.error("POST", WEBHOOKS, 403, json={"name": "mine", **own})
        client.error("PUT", path, 403, json=own)
        client.error("PUT", path, 409 if is_admin else 403, json=ROUTED)
        for method, tail in [
            ("GET", ""),
            ("DELETE", ""),
            ("POST", "/test"),
            ("GET", "/deliveries"),
        ]:
            client.error(method, path + tail, 404 if is_admin else 403)
        for method, tail in [("DELETE", ""), ("POST", "/test"), ("GET", "/deliveries")]:
            client.error(method, f"{WEBHOOKS}/chat{tail}", 403)
