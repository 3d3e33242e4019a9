"""What the protocol demands of a server when a client errs, which its SDK never does."""

import base64

import pytest

CURRENT = "2026-07-28"
META = "io.modelcontextprotocol/"


def request(method="tools/call", version=CURRENT, headers=None, meta=None):
    """A header or a key of `_meta` that is given as None is left out."""
    meta = {"protocolVersion": version, "clientCapabilities": {}} | (meta or {})
    meta = {META + key: value for key, value in meta.items() if value is not None}
    params = {"name": "list_tables", "_meta": meta}
    usual = {"MCP-Protocol-Version": version, "Mcp-Method": method, "Mcp-Name": "list_tables"}
    return {
        "json": {"jsonrpc": "2.0", "id": "one", "method": method, "params": params},
        "headers": usual | (headers or {}),
    }


@pytest.mark.parametrize(
    ("options", "status", "code"),
    [
        ({"data": "{"}, 400, -32700),
        ({"data": ""}, 400, -32700),
        ({"json": [request()["json"]]}, 400, -32600),
        ({"json": {"id": 1, "method": "ping"}}, 400, -32600),
        ({"json": {"jsonrpc": "2.0", "id": None, "method": "ping"}}, 400, -32600),
        ({"json": {"jsonrpc": "2.0", "id": 1, "method": "ping", "params": []}}, 400, -32600),
        ({"data": " " * (2**20 + 1)}, 413, -32600),
        (request(headers={"MCP-Protocol-Version": None}), 400, -32020),
        (request(headers={"MCP-Protocol-Version": "2025-11-25"}), 400, -32020),
        (request(headers={"Mcp-Method": "tools/list"}), 400, -32020),
        (request(headers={"Mcp-Name": "pin_snapshot"}), 400, -32020),
        (request(headers={"Mcp-Name": "=?base64?="}), 400, -32020),
        (request(meta={"protocolVersion": None}), 400, -32602),
        (request(meta={"clientCapabilities": None}), 400, -32602),
        (request("resources/list"), 404, -32601),
        (request("initialize"), 404, -32601),
        ({"json": {"jsonrpc": "2.0", "id": 1, "method": "resources/list"}}, 200, -32601),
    ],
)
def test_a_bad_message_gets_the_protocols_error(rest, options, status, code):
    assert rest.call("POST", "/mcp", expect=status, **options)["error"]["code"] == code


def test_an_unknown_version_is_told_the_known_ones(rest):
    answer = rest.call("POST", "/mcp", expect=400, **request(version="2099-01-01"))
    assert (answer["id"], answer["error"]["code"]) == ("one", -32022)
    assert answer["error"]["data"]["supported"][0] == CURRENT
    assert answer["error"]["data"]["requested"] == "2099-01-01"


@pytest.mark.parametrize(
    ("wanted", "given"), [("2025-03-26", "2025-03-26"), ("2024-11-05", "2025-11-25")]
)
def test_an_earlier_client_negotiates(rest, wanted, given):
    hello = {"id": 0, "method": "initialize", "params": {"protocolVersion": wanted}}
    assert rest.post("/mcp", {"jsonrpc": "2.0", **hello})["result"]["protocolVersion"] == given
    done = {"jsonrpc": "2.0", "method": "notifications/initialized"}
    assert rest.post("/mcp", done, expect=202) is None


def test_a_header_may_be_encoded(rest):
    encoded = f"=?base64?{base64.b64encode(b'list_tables').decode()}?="
    result = rest.call("POST", "/mcp", **request(headers={"Mcp-Name": encoded}))["result"]
    assert (result["resultType"], result["isError"]) == ("complete", False)


def test_there_is_no_stream_and_no_other_origin(rest):
    rest.error("GET", "/mcp", 405)
    rest.error("DELETE", "/mcp", 405)
    rest.error("POST", "/mcp", 403, **request(headers={"Origin": "https://example.com"}))
    assert rest.call("POST", "/mcp", **request(headers={"Origin": rest.url}))["result"]
