"""The MCP tools, through the official Python SDK."""

import asyncio
import json
import re
from datetime import timedelta

import httpx2
import pytest
from mcp import Client, MCPError
from mcp.client.oauth import ClientCredentialsAuth
from mcp.client.streamable_http import streamable_http_client

from harness import RawTable, instant, unique_name, wait_until
from harness.access import ADMIN_SECRET, SignedIn
from harness.lineage import selecting
from harness.openapi import PROJECT
from harness.tables import set_ref
from harness.views import RawView, view_request

HOURLY = {"freshness.stale-after": "1h"}
EXPIRED = {"freshness.stale-after": "1ms"}


class Agent:
    def __init__(self, url, bearer=None, auth=None, mode="auto"):
        self.url, self.auth, self.mode = f"{url}/mcp", auth, mode
        self.headers = {"Authorization": f"Bearer {bearer}"} if bearer else {}

    def session(self, action):
        async def run():
            options = {"headers": self.headers, "auth": self.auth, "verify": False}
            async with httpx2.AsyncClient(trust_env=False, timeout=60, **options) as http:
                transport = streamable_http_client(self.url, http_client=http)
                async with Client(transport, mode=self.mode) as client:
                    return await action(client)

        return asyncio.run(run())

    def use(self, tool, **arguments):
        """The SDK checks the result against the tool's output schema."""
        result = self.session(lambda client: client.call_tool(tool, arguments))
        assert not result.is_error, result.content[0].text
        assert json.loads(result.content[0].text) == result.structured_content
        return result.structured_content

    def refusal(self, tool, **arguments):
        result = self.session(lambda client: client.call_tool(tool, arguments))
        assert result.is_error and result.structured_content is None
        return result.content[0].text


@pytest.fixture(scope="module")
def shared_server(guarded_server):
    return guarded_server


@pytest.fixture
def rest(server):
    return SignedIn(server.url)


@pytest.fixture
def agent(rest):
    return Agent(rest.url, rest.token)


@pytest.fixture
def fed(rest, namespace):
    def create(name, properties=HOURLY, **fields):
        table = RawTable.create(rest, namespace, properties, name, **fields)
        table.snapshot_id = table.add_snapshot()
        return table

    return create


@pytest.mark.parametrize(("mode", "version"), [("auto", "2026-07-28"), ("legacy", "2025-11-25")])
def test_the_tools_are_listed_and_work_in_each_revision(rest, fed, mode, version):
    agent = Agent(rest.url, rest.token, mode=mode)

    async def look(client):
        with pytest.raises(MCPError, match='did you mean "list_tables"'):
            await client.call_tool("list_table", {})
        return client.protocol_version, client.instructions, (await client.list_tools()).tools

    negotiated, instructions, tools = agent.session(look)
    assert negotiated == version and "check_freshness" in instructions
    assert {tool.name: tool.annotations.read_only_hint for tool in tools} == {
        "check_freshness": True,
        "list_tables": True,
        "get_table_profile": True,
        "get_table_events": True,
        "get_table_lineage": True,
        "check_query": True,
        "pin_snapshot": False,
    }
    assert agent.use("check_freshness", tables=[fed("orders").dotted])["holds"]


def test_fresh_tables_hold_as_of_the_oldest(agent, fed):
    older, newer = fed("older"), fed("newer")
    answer = agent.use("check_freshness", tables=[newer.dotted, older.dotted, newer.dotted])
    as_of = older.contract()["as-of"]["committed-at"]
    assert (answer["holds"], answer["status"]) == (True, "fresh")
    assert (answer["oldest-as-of"], answer["oldest-table"]) == (as_of, older.dotted)
    assert [one["snapshot-id"] for one in answer["tables"]] == [
        str(newer.snapshot_id),
        str(older.snapshot_id),
    ]
    assert answer["sentence"].startswith(
        f"All 2 tables are fresh. The oldest data, in {older.dotted}, is as of "
        f"{as_of[:10]} {as_of[11:19]} UTC ("
    )


def test_one_stale_table_spoils_the_answer(agent, fed):
    stale, fresh = fed("stale", EXPIRED), fed("fresh")
    answer = agent.use("check_freshness", tables=[fresh.dotted, stale.dotted])
    assert (answer["holds"], answer["status"]) == (False, "stale")
    assert answer["sentence"].startswith(answer["tables"][1]["warning"])

    tolerant = agent.use("check_freshness", tables=[stale.dotted], max_age="1 Hour")
    assert tolerant["holds"] and tolerant["tables"][0]["warning"] in tolerant["sentence"]


@pytest.mark.parametrize(
    ("condition", "said"),
    [
        ({"max_age": "1ms"}, "the request allows 1 ms"),
        ({"max-age": "1ms"}, "the request allows 1 ms"),
        ({"watermark": "2026-01-01 10:00"}, "requires a watermark"),
        ({"require": ["late"]}, "requires late"),
    ],
)
def test_conditions_apply_to_a_fresh_table(agent, fed, condition, said):
    answer = agent.use("check_freshness", tables=[fed("orders").dotted], **condition)
    assert not answer["holds"] and said in answer["sentence"]


def test_a_table_with_no_data_leaves_the_as_of_unknown(agent, rest, namespace, fed):
    empty = RawTable.create(rest, namespace, HOURLY)
    answer = agent.use("check_freshness", tables=[fed("orders").dotted, empty.dotted])
    assert (answer["holds"], answer["status"], answer["oldest-as-of"]) == (False, "unknown", None)
    assert f"It is not known as of when {empty.dotted} speaks." in answer["sentence"]


def test_the_sentence_stays_short_and_tells_of_older_sources(agent, fed):
    source = fed("source")
    stale = [fed(f"stale{number}", EXPIRED).dotted for number in range(6)]
    derived = fed("derived", HOURLY | {"freshness.upstreams": source.dotted})
    sentence = agent.use("check_freshness", tables=[*stale, derived.dotted])["sentence"]
    assert sentence.count("last received data") == 3 and "3 more tables fall short" in sentence
    assert f"{derived.dotted} was made from data as of" in sentence


def test_a_view_is_checked_through_its_upstreams(agent, rest, namespace, fed):
    upstreams = {"freshness.upstreams": fed("stale", EXPIRED).dotted}
    for name, properties in [("listed", upstreams), ("bare", {})]:
        rest.post(f"/v1/namespaces/{namespace}/views", view_request(name, properties=properties))
    assert agent.use("check_freshness", tables=[f"{namespace}.listed"])["status"] == "stale"
    assert "reads no table" in agent.refusal("check_freshness", tables=[f"{namespace}.bare"])
    assert "is a view" in agent.refusal("get_table_profile", table=f"{namespace}.listed")


def test_a_listed_name_can_be_used_as_it_is(agent, namespace, fed):
    names = ["eu.rates", 'say "hi"', "a,b", " padded ", "`", "Ünï", "x;y", "plain-1"]
    for name in names:
        fed(name)
    listed = [one["table"] for one in agent.use("list_tables", namespace=namespace)["tables"]]
    assert f'{namespace}."eu.rates"' in listed and f"{namespace}.plain-1" in listed
    checked = agent.use("check_freshness", tables=listed)["tables"]
    assert [one["table"] for one in checked] == listed and len(listed) == len(names)


def test_names_may_come_as_models_write_them(agent, namespace, fed):
    expected = [fed("a").dotted, fed("b").dotted]
    for tables in [", ".join(expected), [f" `{namespace}`.`a` ", f'"{namespace}".b']]:
        answer = agent.use("check_freshness", tables=tables, max_age=None, require=[])
        assert [one["table"] for one in answer["tables"]] == expected


def test_mistakes_are_explained(agent, namespace, fed):
    orders = fed("orders").dotted
    for arguments, said in [
        ({"tables": [orders, f"{namespace}.ordrs"]}, f"did you mean {orders}?"),
        ({"tables": [f"lake.{orders}"]}, "without the engine's name for the catalog"),
        ({"tables": ["orders"]}, "write namespace.table"),
        ({"tables": []}, 'needs the argument "tables"'),
        ({"tables": [","]}, "from 1 to 100 tables"),
        ({"tables": [f"a.t{number}" for number in range(101)]}, "from 1 to 100 tables"),
        ({"tables": [orders], "maxage": "1h"}, 'did you mean "max_age"?'),
        ({"tables": [orders], "max_age": 5}, 'argument "max_age"'),
        ({"tables": [orders], "max_age": "1h", "max-age": "1s"}, "given twice"),
        ({"tables": [orders], "require": "frsh"}, 'did you mean "fresh"?'),
    ]:
        assert said in agent.refusal("check_freshness", **arguments)
    assert '"limit"' in agent.refusal("list_tables", limit=0)
    assert '"page_token"' in agent.refusal("list_tables", page_token="next")
    assert "does not exist" in agent.refusal("list_tables", namespace="nowhere")


def test_tables_are_listed_worst_first_in_pages(agent, namespace, fed):
    names = [fed("z_stale", EXPIRED).dotted, fed("clicks").dotted, fed("orders").dotted]

    def ask(**arguments):
        answer = agent.use("list_tables", namespace=namespace, **arguments)
        return [one["table"] for one in answer["tables"]], answer

    listed, first = ask(limit=2)
    assert listed == names[:2] and first["counts"]["fresh"] == 2
    listed, last = ask(limit="2", page_token=first["next-page-token"])
    assert listed == names[2:] and last["next-page-token"] is None
    assert ask(status=["stale", "late"])[0] == names[:1]
    assert ask(search="ORD")[0] == names[2:]


def test_a_profile_has_the_schema_the_contract_and_the_findings(agent, fed):
    city = {"id": 3, "name": "city", "type": "string", "required": False}
    schema = {
        "type": "struct",
        "fields": [
            {"id": 1, "name": "at", "type": "timestamptz", "required": True, "doc": "When"},
            {
                "id": 2,
                "name": "to",
                "type": {"type": "struct", "fields": [city]},
                "required": False,
            },
        ],
    }
    spec = {"fields": [{"source-id": 1, "name": "at_day", "transform": "day"}]}
    properties = HOURLY | {"freshness.health.too-many-snapshots.warning": "1", "comment": "Sales"}
    table = fed("orders", properties, schema=schema, **{"partition-spec": spec})
    profile = agent.use("get_table_profile", table=table.dotted)
    assert profile["columns"] == [
        {"name": "at", "type": "timestamptz", "required": True, "doc": "When"},
        {"name": "to", "type": "struct"},
        {"name": "to.city", "type": "string"},
    ]
    assert (profile["partitioned-by"], profile["comment"]) == (["day(at)"], "Sales")
    assert profile["freshness"]["as-of"]["snapshot-id"] == str(table.snapshot_id)
    assert profile["freshness"]["health"]["findings"][0]["code"] == "too-many-snapshots"
    [step] = profile["maintenance"]["operations"]
    assert (step["operation"], step["state"]) == ("expire-snapshots", "held")


def test_a_wide_profile_says_what_it_leaves_out(agent, fed):
    fields = [{"id": n, "name": f"c{n}", "type": "int", "required": False} for n in range(1, 306)]
    table = fed("wide", schema={"type": "struct", "fields": fields})
    profile = agent.use("get_table_profile", table=table.dotted)
    assert (len(profile["columns"]), profile["omitted-columns"]) == (300, 5)


def test_lineage_is_listed_in_both_directions(agent, fed, rest, namespace):
    orders = fed("orders")
    RawView.create(rest, namespace, "recent", **selecting("SELECT * FROM orders", namespace))
    RawView.create(rest, namespace, "top", **selecting("SELECT * FROM recent", namespace))
    answer = agent.use("get_table_lineage", table=f"{namespace}.recent")
    link = {"status": "fresh", "origin": "view-sql", "depth": 1}
    assert answer["upstreams"] == [{"table": orders.dotted, "kind": "table", **link}]
    assert answer["downstream"] == [{"table": f"{namespace}.top", "kind": "view", **link}]
    assert agent.use("get_table_lineage", table=orders.dotted, limit=1)["has-more"]


def await_status(agent, table, status):
    def newest():
        answer = agent.use("get_table_events", table=table.dotted, types=["status"], limit=1)
        return answer if [event["to"] for event in answer["events"]] == [status] else None

    return wait_until(newest, f"the event of turning {status}")


def test_events_come_newest_first(agent, fed):
    table = fed("orders")
    await_status(agent, table, "fresh")
    table.set_properties(EXPIRED)
    answer = await_status(agent, table, "stale")
    assert answer["has-older"]
    assert answer["events"][0]["description"].startswith(f"{table.dotted} is stale (was fresh).")
    events = agent.use("get_table_events", table=table.dotted)["events"]
    assert "policy" in [event["type"] for event in events]
    assert [event["time"] for event in events] == sorted((e["time"] for e in events), reverse=True)


def refs(table):
    return table.load()["metadata"]["refs"]


def test_a_pin_keeps_the_snapshot_that_was_read_from_now_on(agent, rest, namespace):
    table = RawTable.create(rest, namespace, HOURLY)
    now = instant(table.contract()["evaluated-at"])
    born_ms = int((now - timedelta(days=40)).timestamp() * 1000)
    read = table.add_snapshot(**{"timestamp-ms": born_ms})
    table.add_snapshot()
    as_of = table.contract()["as-of"]

    pin = agent.use("pin_snapshot", table=table.dotted, snapshot_id=str(read))
    tag = refs(table)[f"pin_{read}"]
    assert (pin["tag"], tag["type"], tag["snapshot-id"]) == (f"pin_{read}", "tag", read)
    kept_until = instant(pin["kept-until"])
    assert round(kept_until.timestamp() * 1000) == born_ms + tag["max-ref-age-ms"]
    assert timedelta(days=30) <= kept_until - now < timedelta(days=30, minutes=5)
    assert table.contract()["as-of"] | {"age-ms": 0} == as_of | {"age-ms": 0}

    assert agent.use("pin_snapshot", table=table.dotted, snapshot_id=read, retention="1d") == pin
    longer = agent.use("pin_snapshot", table=table.dotted, snapshot_id=read, retention="90 days")
    assert instant(longer["kept-until"]) - kept_until >= timedelta(days=60)
    assert refs(table)[pin["tag"]]["max-ref-age-ms"] > tag["max-ref-age-ms"]


def test_a_pin_never_moves_or_shortens_a_ref(agent, fed):
    table = fed("orders")
    first, second = table.snapshot_id, table.add_snapshot()
    table.commit(set_ref(first, "audit", "tag"), set_ref(second, "dev"))
    before = refs(table)
    pin = {"table": table.dotted, "snapshot_id": str(second)}
    for change, said in [
        ({"tag": "audit"}, "choose another name"),
        ({"tag": "dev"}, "choose another name"),
        ({"tag": " main"}, 'cannot be named "main"'),
        ({"retention": "400d"}, "retention must be from"),
        ({"retention": "0"}, "retention must be from"),
        ({"snapshot_id": "17"}, "has no snapshot 17"),
        ({"snapshot_id": float(second)}, "with all its digits"),
    ]:
        assert said in agent.refusal("pin_snapshot", **pin | change)
    kept = agent.use("pin_snapshot", table=table.dotted, snapshot_id=str(first), tag="audit")
    assert kept["kept-until"] is None and refs(table) == before


def test_agents_may_pin_one_snapshot_at_once(agent, fed):
    table = fed("orders")
    pin = {"table": table.dotted, "snapshot_id": str(table.snapshot_id)}
    pins = [pin | {"retention": f"{days}d"} for days in [1, 300, 2, 3, 4, 5]]
    results = agent.session(
        lambda client: asyncio.gather(*(client.call_tool("pin_snapshot", one) for one in pins))
    )
    assert [result.is_error for result in results] == [False] * 6
    assert refs(table)[f"pin_{table.snapshot_id}"]["max-ref-age-ms"] >= 300 * 86_400_000


def test_a_pin_lengthens_a_retention_that_the_table_sets(agent, fed):
    table = fed("orders", HOURLY | {"history.expire.max-ref-age-ms": "1000"})
    table.commit(set_ref(table.snapshot_id, "audit", "tag"))
    agent.use("pin_snapshot", table=table.dotted, snapshot_id=table.snapshot_id, tag="audit")
    assert refs(table)["audit"]["max-ref-age-ms"] >= 30 * 86_400_000


def test_each_tool_keeps_to_the_callers_grants(agent, rest, namespace, fed):
    hidden = fed("orders_secret", EXPIRED)
    table = fed("orders", HOURLY | {"freshness.upstreams": hidden.dotted})
    await_status(agent, table, "late")
    monitor, reader, writer = (
        Agent(rest.url, rest.new_client(privilege, namespace, "orders").token)
        for privilege in ["monitor", "read", "write"]
    )
    seen = [
        monitor.use("list_tables"),
        monitor.use("check_freshness", tables=[table.dotted]),
        monitor.use("get_table_events", table=table.dotted),
        profile := monitor.use("get_table_profile", table=table.dotted),
        monitor.refusal("check_freshness", tables=[f"{namespace}.orders_secre"]),
    ]
    assert hidden.name not in json.dumps(seen) and len(seen[0]["tables"]) == 1
    assert "columns" not in profile and '"read"' in profile["note"]
    assert reader.use("get_table_profile", table=table.dotted)["columns"]
    for tool in ["get_table_profile", "get_table_events", "get_table_lineage"]:
        assert "monitor" in writer.refusal(tool, table=hidden.dotted)

    pin = {"table": table.dotted, "snapshot_id": str(table.snapshot_id), "tag": "review"}
    assert "write" in reader.refusal("pin_snapshot", **pin) and "review" not in refs(table)
    writer.use("pin_snapshot", **pin)
    done, refused = [entry["subject"] for entry in rest.get("/v1/access/audit")["entries"][:2]]
    assert done == f"pin_snapshot {table.snapshot_id} of {table.dotted} as review"
    assert refused.startswith("pin_snapshot refused")


def test_a_secret_serves_as_a_token_for_mcp_alone(server, rest, namespace, fed):
    table = fed("orders")
    client = rest.new_client("monitor", namespace)
    assert Agent(rest.url, client.secret).use("check_freshness", tables=[table.dotted])["holds"]

    def status(method, path, bearer):
        headers = {"Authorization": f"Bearer {bearer}"}
        body = {"jsonrpc": "2.0", "id": 1, "method": "ping"} if method == "POST" else None
        return server.client().send(method, path, headers=headers, json=body).status_code

    assert status("POST", "/mcp", client.secret) == 200
    assert status("GET", f"{table.path}/freshness", client.secret) == 401
    assert status("POST", "/mcp", ADMIN_SECRET) == 401
    rest.post(f"/v1/access/clients/{client.name}/secret")
    assert status("POST", "/mcp", client.secret) == 401
    assert client.secret not in server.log


def test_the_sdk_finds_the_token_route_by_itself(rest, namespace, fed):
    client = rest.new_client("monitor", namespace)
    login = {"client_id": client.name, "client_secret": client.secret}
    auth = ClientCredentialsAuth(f"{rest.url}/mcp", issuer=rest.url, scopes=[], **login)
    assert Agent(rest.url, auth=auth).use("check_freshness", tables=[fed("a").dotted])["holds"]

    proxied = {"Host": "lake.example.com", "X-Forwarded-Proto": "https"}
    described = rest.get("/.well-known/oauth-protected-resource/mcp", headers=proxied)
    assert described["resource"] == "https://lake.example.com/mcp"
    assert described["authorization_servers"] == ["https://lake.example.com"]


def test_the_manuals_example_runs_without_authentication(start_server):
    server = start_server()
    namespace = unique_name("ns")
    server.rest.post("/v1/namespaces", {"namespace": [namespace]})
    table = RawTable.create(server.rest, namespace, HOURLY)
    table.add_snapshot()
    page = (PROJECT / "docs/use/mcp.md").read_text()
    example, shown = re.findall(r"```(?:python|json)\n(.*?)```", page, re.DOTALL)
    names = {}
    exec(example.replace("http://127.0.0.1:8181", server.url), names)
    answer = asyncio.run(names["check"](table.dotted))
    assert answer["holds"] and list(answer) == list(json.loads(shown))
    server.rest.error("GET", "/.well-known/oauth-protected-resource/mcp", 404)
