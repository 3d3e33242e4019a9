"""HTTP itself: limits, escapes, request ids and connections."""

import json
import resource
from contextlib import ExitStack

import pytest
import requests

from harness import Server, namespace_path, unique_name, wait_until
from harness.wire import Wire

LIMIT = 64 * 1024


@pytest.fixture(scope="module")
def strict(tmp_path_factory, postgres):
    """A server with a small body limit."""
    folder = tmp_path_factory.mktemp("strict")
    with Server(folder, "--max-body-size=64KiB", database=postgres.new_database()) as server:
        yield server


def padded_create(name, size):
    return json.dumps({"namespace": [name]}).encode().ljust(size)


def whole(body):
    return body


def chunked(body):
    return (body[start : start + 10000] for start in range(0, len(body), 10000))


def assert_too_large(status, body, limit="64 KiB"):
    error = json.loads(body)["error"]
    assert status == error["code"] == 413
    assert f"limit of {limit}" in error["message"] and "--max-body-size" in error["message"]


@pytest.mark.parametrize("framing", [whole, chunked])
def test_a_body_at_the_limit_is_taken(strict, framing):
    name = unique_name("ns")
    created = strict.rest.post("/v1/namespaces", data=framing(padded_create(name, LIMIT)))
    assert created["namespace"] == [name]


@pytest.mark.parametrize("framing", [whole, chunked])
@pytest.mark.parametrize("size", [LIMIT + 1, 300 * LIMIT])
def test_a_body_over_the_limit_is_refused_and_changes_nothing(strict, framing, size):
    name = unique_name("ns")
    response = strict.rest.send("POST", "/v1/namespaces", data=framing(padded_create(name, size)))
    assert_too_large(response.status_code, response.content)
    strict.rest.error("GET", namespace_path(name), 404)


def test_a_client_that_reads_only_after_sending_everything_gets_the_refusal(strict):
    with Wire(strict.port) as wire:
        wire.send_head("POST /v1/namespaces", f"Content-Length: {300 * LIMIT}")
        wire.send(b" " * 300 * LIMIT)
        response, body = wire.response()
    assert_too_large(response.status, body)


@pytest.mark.parametrize("size", [32 * 2**20 + 1, 2**63 + 1])
def test_a_declared_size_is_refused_before_the_body_is_sent(server, size):
    with Wire(server.port) as wire:
        wire.send_head("POST /v1/namespaces", f"Content-Length: {size}")
        response, body = wire.response()
        assert_too_large(response.status, body, limit="32 MiB")
        assert wire.is_closed()


def test_a_chunked_body_is_refused_before_it_ends(strict):
    with Wire(strict.port) as wire:
        wire.send_head("POST /v1/namespaces", "Transfer-Encoding: chunked")
        wire.send(b"%x\r\n%s\r\n" % (LIMIT + 1, b" " * (LIMIT + 1)))
        response, body = wire.response()
    assert_too_large(response.status, body)


def test_a_body_that_is_cut_short_changes_nothing(server):
    name = unique_name("ns")
    with Wire(server.port) as wire:
        wire.start_upload("/v1/namespaces", 1000)
        wire.send(padded_create(name, 999))
        wire.stop_sending()
        assert wire.is_closed()
    server.rest.error("GET", namespace_path(name), 404)


@pytest.mark.parametrize("segment", ["%", "%2", "%zz", "a%00b", "%ff", "%c0%af", "\xff"])
def test_a_bad_escape_is_an_iceberg_error(server, segment):
    for target in [f"/v1/namespaces/{segment}", f"/v1/namespaces?parent={segment}"]:
        with Wire(server.port) as wire:
            wire.send_head(f"GET {target}")
            response, body = wire.response()
        assert response.status == json.loads(body)["error"]["code"] == 400


@pytest.mark.parametrize("suffix", ["/tables", "%2F", "?#é"])
def test_an_escaped_character_is_part_of_the_name(rest, suffix):
    name = unique_name("ns") + suffix
    rest.post("/v1/namespaces", {"namespace": [name]})
    assert rest.get(namespace_path(name))["namespace"] == [name]


@pytest.mark.parametrize(
    "garbage",
    [
        b"\x16\x03\x01\x02\x00\r\n\r\n",
        b"GET\r\n\r\n",
        b"GET \r\n\r\n",
        b"GET /healthz HTTP/9.9\r\n\r\n",
        b"GET /healthz HTTP/1.1\r\nno colon\r\n\r\n",
        b"POST /healthz HTTP/1.1\r\nHost: x\r\nContent-Length: -1\r\n\r\n",
        b"POST /healthz HTTP/1.1\r\nHost: x\r\nTransfer-Encoding: chunked\r\n\r\nzz\r\n",
        b"GET /healthz HTTP/1.1\r\nHost: x\r\nLong: " + b"x" * 70000 + b"\r\n\r\n",
        b"GET /healthz?" + b"a&" * 20000 + b" HTTP/1.1\r\nHost: x\r\n\r\n",
    ],
    ids=range(9),
)
def test_what_is_not_http_is_refused_and_the_server_goes_on(server, garbage):
    with Wire(server.port) as wire:
        wire.send(garbage)
        try:
            assert wire.response()[0].status >= 400
        except ConnectionError:
            assert wire.is_closed()
    assert server.rest.send("GET", "/healthz").ok


def test_one_connection_serves_many_requests_and_head_has_no_body(server):
    with Wire(server.port) as wire:
        for method, path, status in [
            ("HEAD", "/v1/namespaces/none", 404),
            ("GET", "/healthz", 200),
        ]:
            for _ in range(3):
                wire.send_head(f"{method} {path}")
                response, _ = wire.response(method)
                assert response.status == status and not response.will_close


def request_id(server, given=None):
    headers = {"X-Request-Id": given}
    return server.rest.send("GET", "/v1/config", headers=headers).headers["X-Request-Id"]


def test_request_ids_differ_between_requests_and_servers(server, strict):
    assert len({request_id(each) for each in [server, strict] * 20}) == 40


def test_a_clients_request_id_is_kept_only_if_it_is_sane(server):
    assert request_id(server, "trace-1.a_B:2") == "trace-1.a_B:2"
    for given in ['a" level=error', "x" * 129, "é", ""]:
        assert request_id(server, given) not in ["", given]


def test_a_request_is_one_log_line_with_its_id_whatever_it_names(server):
    response = server.rest.send("GET", namespace_path('a"\nlevel=error'))
    id = response.headers["X-Request-Id"]
    [line] = [line for line in server.log.splitlines() if f"request={id}" in line]
    assert " level=info " in line and " status=404 " in line and line.endswith('level=error"')


def test_a_stalled_client_holds_up_nobody_and_256_are_served_at_once(server):
    with ExitStack() as stack:
        stalled, *wires = (stack.enter_context(Wire(server.port)) for _ in range(257))
        stalled.start_upload("/v1/namespaces", 10)
        for wire in wires:
            wire.send_head("GET /healthz")
        assert [wire.response()[0].status for wire in wires] == [200] * 256


def test_connections_past_the_limit_are_closed_until_others_leave(start_server):
    def is_served():
        try:
            return server.client().send("GET", "/healthz").ok
        except requests.ConnectionError:
            return False

    server = start_server(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (128, 128)))
    with ExitStack() as stack:
        wires = [stack.enter_context(Wire(server.port)) for _ in range(70)]
        assert wires[-1].is_closed()
        wires[0].send_head("GET /readyz")
        assert wires[0].response()[0].status == 200
    wait_until(is_served, "a free connection")
    assert "connection limit" in server.log
