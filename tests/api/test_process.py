"""Starting, signals and stopping."""

import json
import resource
import signal
import socket

import pytest

from harness import wait_until
from harness.wire import Wire


def refuses_connections(server):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", server.port)) != 0


def test_standard_output_says_what_to_try_and_the_log_stays_apart(start_server):
    server = start_server()
    assert f"curl {server.url}/" in server.output
    assert "level=" not in server.output
    assert all(line.startswith("time=") for line in server.log.splitlines())


@pytest.mark.parametrize("stop_signal", [signal.SIGTERM, signal.SIGINT])
def test_a_request_in_flight_finishes_and_new_ones_are_turned_away(start_server, stop_signal):
    server = start_server(database=None)
    body = json.dumps({"namespace": ["late"]}).encode()
    with Wire(server.port) as busy, Wire(server.port) as idle:
        idle.send_head("GET /healthz")
        idle.response()
        busy.start_upload("/v1/namespaces", len(body))
        server.process.send_signal(stop_signal)
        wait_until(lambda: refuses_connections(server), "the port to close")

        idle.send_head("GET /healthz")
        refusal, reason = idle.response()
        assert refusal.status == 503 and b"the server is stopping" in reason

        busy.send(body)
        answer, _ = busy.response()
        assert (answer.status, answer.headers["Connection"]) == (200, "close")
    assert server.wait() == 0
    assert server.start().rest.get("/v1/namespaces")["namespaces"] == [["late"]]


def test_an_idle_connection_does_not_hold_up_a_stop(start_server):
    server = start_server()
    with Wire(server.port) as idle:
        idle.send_head("GET /healthz")
        idle.response()
        server.stop()
        assert idle.is_closed()
    assert "unfinished requests" not in server.log


def test_a_second_signal_stops_at_once(start_server):
    server = start_server()
    with Wire(server.port) as busy:
        busy.start_upload("/v1/namespaces", 10)
        server.process.terminate()
        wait_until(lambda: "msg=stopping" in server.log)
        server.process.send_signal(signal.SIGINT)
        assert server.wait() == 130


def test_a_signal_ends_a_start_that_is_stuck(new_server):
    with socket.create_server(("127.0.0.1", 0)) as silent_database:
        silent_database.settimeout(30)
        server = new_server(database=f"postgresql://127.0.0.1:{silent_database.getsockname()[1]}")
        server.launch()
        with silent_database.accept()[0]:
            server.process.terminate()
            assert server.wait() == 143


def test_signals_that_the_parent_ignored_still_work(start_server):
    def ignore_signals():
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)

    server = start_server(database=None, preexec_fn=ignore_signals)
    server.stop(signal.SIGINT)
    assert "msg=stopped" in server.log


def test_a_broken_pipe_does_not_end_the_server(server):
    server.process.send_signal(signal.SIGPIPE)
    assert server.rest.send("GET", "/healthz").ok


def test_the_open_file_limit_is_raised(start_server):
    server = start_server(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (64, 512)))
    assert resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE) == (512, 512)


def test_replicas_need_no_data_folder(start_server, postgres, tmp_path):
    shared = {"database": postgres.new_database(), "warehouse": tmp_path / "lake"}
    first, second = (start_server("--data-dir", tmp_path / "unused", **shared) for _ in range(2))
    first.rest.post("/v1/namespaces", {"namespace": ["both"]})
    assert second.rest.get("/v1/namespaces")["namespaces"] == [["both"]]
    assert not (tmp_path / "unused").exists()


def test_a_data_folder_that_is_a_file_is_explained(new_server):
    server = new_server()
    server.data_dir.touch()
    server.launch()
    assert server.wait() == 1
    assert "is not a folder" in server.log
