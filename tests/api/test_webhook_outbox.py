"""Delivery over time: backoff, giving up, flapping, restarts and two servers."""

import signal
from contextlib import contextmanager
from datetime import timedelta

import pytest

from harness import CatalogClock, Receiver, instant, wait_until
from harness.webhooks import WEBHOOKS, Hook, flip, quiet_table


@pytest.fixture
def server(start_server):
    private = start_server()
    private.rest.post("/v1/namespaces", {"namespace": ["db"]})
    return private


@pytest.fixture
def clock(server):
    return CatalogClock(server)


@pytest.fixture
def receiver():
    with Receiver() as listening:
        yield listening


@pytest.fixture
def table(server):
    return quiet_table(server.rest, "db")


@pytest.fixture
def hook(server, receiver, table):
    return Hook(server.rest, url=receiver.url, types="status")


@contextmanager
def frozen(server):
    server.process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        server.process.send_signal(signal.SIGCONT)


def pause_after(hook, failures):
    """The number of failures, once there are that many, and the seconds until the next attempt."""
    state = wait_until(lambda: (now := hook.state())["failures"] >= failures and now, "a failure")
    pause = instant(state["next-attempt-at"]) - instant(state["last-attempt-at"])
    return state["failures"], pause.total_seconds()


def test_a_failing_receiver_is_tried_ever_less_often_and_then_gets_all_in_order(
    clock, receiver, hook, table
):
    receiver.status = 503
    flip(table)
    flip(table)
    failures = 0
    while failures < 10:
        failures, pause = pause_after(hook, failures + 1)
        longest = min(2 ** (failures - 1), 300)
        assert 0.74 * longest <= pause <= longest + 0.1
        if failures == 10:
            state = hook.state()
            assert (state["state"], state["pending"]) == ("failing", 2)
            assert state["last-error"] == "the receiver answered 503"
            receiver.status = 204
        clock.advance(seconds=pause)

    wait_until(lambda: hook.state()["pending"] == 0, "the backlog to go")
    assert [event["to"] for event in receiver.events()] == ["stale", "fresh"]
    assert len({message.body for message in receiver.received[:-1]}) == 1
    assert [delivery["attempts"] for delivery in hook.deliveries(page_size=1)] == [1, 11]
    assert hook.state() | {"last-attempt-at": None, "last-success-at": None} == {
        "state": "ok",
        "pending": 0,
        "open-alerts": 0,
        "failures": 0,
        "last-attempt-at": None,
        "last-success-at": None,
        "next-attempt-at": None,
        "last-error": None,
    }


def test_retry_after_is_heeded_up_to_a_limit_and_a_put_ends_the_pause(
    server, receiver, hook, table
):
    receiver.status = 429
    for failures, (asked, heeded) in enumerate([("120", 120), ("9" * 15, 300)], 1):
        receiver.headers = {"Retry-After": asked}
        if failures == 1:
            flip(table)
        else:
            server.rest.put(hook.path, server.rest.get(hook.path))
        assert pause_after(hook, failures)[1] == pytest.approx(heeded, abs=0.1)


def test_the_attempt_that_a_put_brings_forward_is_dated_now(server, receiver, hook, table):
    receiver.status = 429
    receiver.headers = {"Retry-After": "120"}
    flip(table)
    pause_after(hook, 1)
    receiver.is_answering.clear()
    state = server.rest.put(hook.path, server.rest.get(hook.path))["delivery"]
    receiver.is_answering.set()
    pause = instant(state["next-attempt-at"]) - instant(state["last-attempt-at"])
    assert 0 <= pause.total_seconds() < 60


def test_a_message_that_is_rejected_five_times_makes_way(clock, receiver, hook, table):
    receiver.status = 400
    flip(table)
    wait_until(
        lambda: clock.advance(seconds=20) or hook.deliveries()[0]["state"] == "failed", "giving up"
    )
    assert len(receiver.received) == 5
    receiver.status = 200
    flip(table)
    hook.wait_for_state("ok")
    assert [event["to"] for event in receiver.events()] == ["fresh"]


def test_a_message_is_given_up_after_a_day(clock, receiver, hook, table):
    receiver.status = 500
    flip(table)
    hook.wait_for_state("failing")
    clock.advance(hours=25)
    wait_until(lambda: hook.state()["pending"] == 0, "giving up")
    [delivery] = hook.deliveries()
    assert (delivery["state"], delivery["last-error"]) == ("failed", "the receiver answered 500")


def test_a_flapping_table_does_not_flood_and_its_last_word_arrives(server, clock, receiver, table):
    calm = quiet_table(server.rest, "db")
    limits = {"types": "status", "burst": 2, "burst-window": "10 min"}
    hook = Hook(server.rest, url=receiver.url, **limits)
    with Receiver() as slack:
        Hook(server.rest, url=slack.url, format="slack", **limits)
        for _ in range(7):
            flip(table)
        flip(calm)
        receiver.wait_for(3)
        names = [event["identifier"]["name"] for event in receiver.events()]
        assert names == [table.name, table.name, calm.name]
        _, held, _, first = hook.deliveries()
        assert (held["state"], held["suppressed"]) == ("pending", 4)
        waited = instant(held["scheduled-at"]) - instant(first["scheduled-at"])
        assert waited == timedelta(minutes=10)

        clock.advance(minutes=10)
        last = receiver.wait_for(4)[-1].json
        assert (last["suppressed"], last["data"]["to"]) == (4, table.contract()["status"])
        wait_until(
            lambda: clock.advance(seconds=2) or b"its changes went unsent" in slack.bodies(),
            "the word of its flapping",
        )


def test_a_message_under_way_at_a_crash_is_sent_again(server, clock, receiver, hook, table):
    receiver.is_answering.clear()
    flip(table)
    receiver.wait_for(1)
    server.kill()
    receiver.is_answering.set()
    server.start()
    clock.advance(seconds=15)
    first, second = receiver.wait_for(2)
    assert first.body == second.body
    hook.wait_for_state("ok")


def test_a_sender_that_lost_its_lease_records_nothing(
    start_server, server, clock, receiver, hook, table
):
    receiver.status = 503
    receiver.is_answering.clear()
    flip(table)
    receiver.wait_for(1)
    receiver.status = 200
    clock.advance(minutes=1)
    with frozen(server):
        other = start_server(database=server.database, warehouse=server.warehouse)
        receiver.wait_for(2)
        receiver.is_answering.set()
        delivered = "SELECT id FROM freshberg.deliveries WHERE state = 'delivered'"
        wait_until(lambda: other.sql(delivered), "the other server's delivery")
    wait_until(lambda: "webhook failed" in server.log, "the first sender to wake")
    server.restart()
    assert [(found["state"], found["attempts"]) for found in hook.deliveries()] == [
        ("delivered", 1)
    ]
    assert hook.state()["failures"] == 0 and len(receiver.received) == 2


def test_a_stop_is_not_held_against_the_receiver(server, receiver, hook, table):
    receiver.is_answering.clear()
    flip(table)
    receiver.wait_for(1)
    server.restart()
    receiver.wait_for(2)
    assert (hook.state()["state"], hook.state()["last-error"]) == ("untried", None)
    receiver.is_answering.set()
    hook.wait_for_state("ok")


def test_two_servers_send_each_event_once_and_in_order(server, start_server, receiver):
    other = start_server(database=server.database, warehouse=server.warehouse)
    tables = [quiet_table(each.rest, "db") for each in [server, other] * 2]
    hook = Hook(other.rest, url=receiver.url, types="status")
    for table in tables * 3:
        flip(table)
    wait_until(lambda: hook.state()["pending"] == 0, "the outbox to empty")
    ids = [int(event["id"]) for event in receiver.events()]
    assert len(ids) == 12 and ids == sorted(set(ids))
    assert len({message.json["source"] for message in receiver.received}) == 1


def test_the_number_of_webhooks_is_limited(server, receiver):
    hooks = [Hook(server.rest, url=receiver.url) for _ in range(100)]
    error = server.rest.error("PUT", f"{WEBHOOKS}/one-more", 400, json={"url": receiver.url})
    assert "at most 100" in error["message"]
    server.rest.put(hooks[0].path, {"url": receiver.url})
