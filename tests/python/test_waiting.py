"""Waits, through all that may happen meanwhile."""

import time

import pytest

from freshberg import Client, FreshbergError, NoSuchTableError, StaleTableError, UnavailableError
from harness import wait_until
from harness.access import ADMIN_SECRET, SignedIn
from python.relay import Relay
from python.shop import Shop, head, make_fresh, make_stale


def test_a_wait_may_be_longer_than_the_servers_limit(shop, relay, relayed, background, monkeypatch):
    monkeypatch.setattr("freshberg._gate.LONGEST_REQUEST_WAIT_SECONDS", 0.2)
    table = shop.empty()
    outcome = background(relayed.wait, table.dotted, timeout="10m")
    relay.await_wait(count=3)
    snapshot_id = table.add_snapshot()
    assert outcome.result(30)[table.dotted].snapshot_id == snapshot_id


def test_a_wait_that_runs_out_gives_the_reason(shop, relay, relayed):
    tables = [shop.stale().dotted for _ in range(3)]
    started = time.monotonic()
    with pytest.raises(StaleTableError, match="its limit is 1 ms") as raised:
        relayed.wait(tables, timeout="1s")
    assert 1 <= time.monotonic() - started < 2.9
    assert list(raised.value.refusals) == tables
    assert len(relay.waits()) <= 2


def test_a_table_that_lapses_meanwhile_does_not_count(shop, relay, relayed, background):
    first, second = shop.fresh(), shop.stale()
    outcome = background(relayed.wait, first.dotted, second.dotted, timeout="1m")
    relay.await_wait(second.name)
    make_stale(first)
    make_fresh(second)
    relay.await_wait(first.name)
    assert not outcome.done()
    snapshot_id = first.add_snapshot()
    make_fresh(first)
    assert outcome.result(30)[first.dotted].snapshot_id == snapshot_id


@pytest.mark.parametrize("is_free_at_start", [False, True])
def test_a_wait_goes_on_while_the_table_is_replaced(
    shop, relay, relayed, background, is_free_at_start
):
    old, new = shop.empty("revenue"), shop.fresh("revenue__dbt_tmp")
    if is_free_at_start:
        old.rename("revenue__dbt_backup")
    outcome = background(relayed.wait, old.dotted, timeout="1m")
    relay.await_wait()
    if not is_free_at_start:
        old.rename("revenue__dbt_backup")
    snapshot_id = head(new.rename("revenue"))
    assert outcome.result(30)[old.dotted].snapshot_id == snapshot_id


def test_another_table_may_be_replaced_as_the_awaited_one_passes(shop, relay, relayed, background):
    awaited, old, new = shop.stale(), shop.fresh("old"), shop.fresh()
    outcome = background(relayed.wait, awaited.dotted, old.dotted, timeout="1m")
    relay.await_wait(awaited.name)
    old.rename("gone")
    make_fresh(awaited)
    relay.await_wait("/old/")
    snapshot_id = head(new.rename("old"))
    assert outcome.result(30)[old.dotted].snapshot_id == snapshot_id


def test_a_look_alike_does_not_answer_for_a_table_that_is_being_replaced(
    shop, admin, relay, relayed, background
):
    shop.fresh("eu.rates")
    shop.name = [shop.name, admin.new_namespace(shop.name, "eu")]
    table = shop.empty("rates")
    away = table.rename("away")
    outcome = background(relayed.require, table.dotted)
    relay.await_wait()
    away.rename("rates")
    assert isinstance(outcome.exception(30), StaleTableError)


def test_a_table_that_never_was_is_not_waited_for(shop, client):
    with pytest.raises(NoSuchTableError, match="there is no table"):
        client.wait(f"{shop.name}.absent", timeout="1h")


def test_a_proxy_that_drops_the_conditions_opens_no_gate(shop, relay, relayed):
    relay.dropped = ["require", "health", "max-age", "watermark"]
    fresh = shop.fresh().dotted
    for table, conditions in [
        (shop.stale().dotted, {}),
        (shop.empty().dotted, {"max_age": "1h"}),
        (fresh, {"max_age": "0"}),
        (fresh, {"health": "critical"}),
        (fresh, {"watermark": "2000-01-01"}),
    ]:
        with pytest.raises(FreshbergError, match="no verdict on these conditions"):
            relayed.require(table, **conditions)


def test_a_proxy_that_drops_the_wait_causes_no_flood(shop, relay, relayed):
    relay.dropped = ["wait"]
    with pytest.raises(StaleTableError):
        relayed.wait(shop.stale().dotted, timeout="1s")
    assert len(relay.waits()) <= 3


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ((200, "<html>Sign in</html>"), "no freshness contract"),
        ((200, {"status": "fresh"}), "no freshness contract"),
        ((302, "", {"Location": "/elsewhere"}), "a redirect, which is not followed"),
        ((404, ""), "is it a Freshberg"),
        ((500, "oops"), "answered 500"),
    ],
)
def test_another_servers_answer_opens_no_gate(relay, reply, cause):
    relay.answer = lambda request: (reply[0], "", *reply[2:]) if request.method == "HEAD" else reply
    with pytest.raises(FreshbergError, match=cause):
        Client(relay.url).wait("sales.orders", timeout="1m")


def test_a_wait_outlasts_a_crash_and_its_tokens(start_server, background, caplog):
    server = start_server(f"--admin-secret={ADMIN_SECRET}")
    shop = Shop(SignedIn(server.url))
    table = shop.stale()
    server.flags.append("--token-lifetime=2s")
    server.restart()
    shop.admin.session.close()
    with Relay(server.url) as relay:
        by_credential = Client(server.url, credential=shop.monitor.credential)
        token = SignedIn(server.url, shop.monitor.name, shop.monitor.secret).token
        clients = [by_credential, Client(relay.url, token=token)]
        outcomes = [background(one.wait, table.dotted, timeout="1m") for one in clients]
        relay.await_wait()
        first = {"Authorization": f"Bearer {token}"}
        wait_until(
            lambda: server.rest.send("GET", "/v1/config", headers=first).status_code == 401,
            "the first token to expire",
        )
        server.kill()
        wait_until(lambda: caplog.text.count("trying again") == 2, "both to meet the outage")
        server.start()
        shop.admin.session.close()
        make_fresh(table)
        assert [one.result(30)[table.dotted].snapshot_id for one in outcomes] == [head(table)] * 2


def test_no_server_at_the_start_is_not_waited_for(relay):
    relay.answer = lambda request: None
    with pytest.raises(UnavailableError, match=f"could not reach the catalog at {relay.url}"):
        Client(relay.url).wait("sales.orders", timeout="1h")


def test_no_server_at_the_end_is_no_verdict(shop, relay, relayed):
    relay.answer = lambda request: (503, "") if relay.waits() else relay.pass_on(request)
    with pytest.raises(UnavailableError, match="is not available"):
        relayed.wait(shop.stale().dotted, timeout="1s")
