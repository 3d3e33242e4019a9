"""Commands that run for long, and grants, on a server that has authentication on."""

import json
import signal

import pytest

from harness import CatalogClock, RawTable, wait_until
from harness.access import SignedIn
from harness.commands import Commands

CLEAR = "\x1b[H\x1b[J"
WATCH = ["status", "--watch", "--interval=100ms"]


@pytest.fixture
def shared_server(guarded_server):
    return guarded_server


@pytest.fixture
def rest(server):
    return SignedIn(server.url)


@pytest.fixture
def table(rest, namespace):
    table = RawTable.create(rest, namespace, {"freshness.stale-after": "1d"}, "orders")
    table.add_snapshot()
    return table


@pytest.fixture
def monitor(rest, namespace):
    return rest.new_client("monitor", namespace)


@pytest.fixture
def run(server, monitor):
    return Commands(server.url, FRESHBERG_CREDENTIAL=monitor.credential, NO_COLOR="1")


def wait_for_screen(watch, text):
    """Gives the first new screen that has the text."""
    watch.forget()
    return wait_until(
        lambda: next((each for each in watch.said.split(CLEAR)[1:] if text in each), None), text
    )


def test_grants_decide_what_a_command_shows_and_does(server, rest, run, table):
    hidden = RawTable.create(rest, rest.new_namespace(), name="payroll")
    assert [entry["identifier"] for entry in run.json("status")["tables"]] == [table.identifier]
    for command in ["status", "check", "history", "report", "policy"]:
        assert run(command, table.dotted)
    assert "that you may monitor" in run("check", hidden.dotted, status=2)
    assert "did you mean" not in run("status", "payrol", status=1)
    assert run("--complete", "status", "") == f"{table.namespace}.\n"
    assert "write" in run("policy", "set", table.dotted, "owner=me", status=1)
    assert "set FRESHBERG_CREDENTIAL" in Commands(server.url)("check", table.dotted, status=2)


def test_a_watch_and_a_wait_outlive_a_restart_and_their_tokens(server, rest, run, table):
    empty = RawTable.create(rest, table.namespace, {"freshness.stale-after": "1d"})
    with (
        run.start(*WATCH, table.dotted, size=(40, 100)) as watch,
        run.start(*WATCH, "--json") as feed,
        run.start("check", empty.dotted, "--wait=1h") as check,
    ):
        watch.wait_for("Status       fresh")
        feed.wait_for('"counts"')
        check.wait_for("waiting: ")
        CatalogClock(server).advance(hours=2)
        server.stop()
        assert "fresh\n" not in wait_for_screen(watch, "Status       unknown: no answer")
        feed.wait_for('{"error":{"message":"no answer')
        check.wait_for("; trying again")
        server.start()
        assert "Status       fresh" in wait_for_screen(watch, "(2 h")
        RawTable(SignedIn(server.url), table.namespace, empty.name).add_snapshot()
        assert check.finish() == 0
        feed.wait_for('"fresh":2')
        assert all(json.loads(line) for line in feed.said.split("\n")[:-1])


def test_a_watch_drops_its_last_answer_when_the_server_hangs(server, run, table):
    with run.start(*WATCH, table.dotted, size=(6, 100)) as watch:
        screen = wait_for_screen(watch, "...\n")
        assert "Status       fresh" in screen and screen.count("\n") == 5
        server.process.send_signal(signal.SIGSTOP)
        try:
            assert "fresh\n" not in wait_for_screen(watch, "Status       unknown: no answer")
        finally:
            server.process.send_signal(signal.SIGCONT)
        watch.type("\x03")
        assert watch.finish() == -signal.SIGINT


def test_a_watch_exchanges_a_token_and_ends_when_it_is_revoked(server, rest, monitor, table):
    with Commands(server.url, FRESHBERG_TOKEN=monitor.token).start(*WATCH, table.dotted) as watch:
        watch.wait_for("Status       fresh")
        monitor.delete("/v1/access/me/token")
        table.set_properties({"freshness.stale-after": "1ms"})
        watch.wait_for("Status       stale")
        rest.delete(f"/v1/access/clients/{monitor.name}/tokens")
        assert watch.finish() == 1
        assert "Status       unknown" in watch.said and "FRESHBERG_CREDENTIAL" in watch.said
