"""Filters, grouping, paging and silences, on two servers that share a database."""

import os
import re
from contextlib import ExitStack
from functools import partial

import pytest

from harness import RawTable, Receiver, namespace_path, wait_until
from harness.alertmanager import Alertmanager
from harness.commands import Commands
from harness.pagerduty import ROUTING_KEY, PagerDuty
from harness.webhooks import SILENCES, WEBHOOKS, Hook, drain, flip, quiet_table


@pytest.fixture(scope="module")
def shared_server(replicas):
    return replicas.first


@pytest.fixture
def settle(server, clock):
    return partial(drain, server, clock)


@pytest.fixture
def connect(rest, namespace, settle):
    """Gives a new receiver of that format, with a `hook` for the test's namespace."""
    with ExitStack() as cleanup:

        def make(format, **fields):
            receiver = cleanup.enter_context(PagerDuty() if format == "pagerduty" else Receiver())
            usual = {"url": receiver.url, "format": format, "namespaces": [namespace]}
            key = {"routing-key": ROUTING_KEY} if format == "pagerduty" else {}
            receiver.hook = Hook(rest, **usual | key | fields)
            cleanup.callback(settle)
            cleanup.callback(rest.send, "DELETE", receiver.hook.path)
            return receiver

        yield make


@pytest.fixture
def freshberg(server):
    return Commands(server.url)


def changes(receiver):
    return [(event["identifier"]["name"], event["to"]) for event in receiver.events()]


def rename(table, name):
    destination = table.identifier | {"name": name}
    table.rest.post("/v1/tables/rename", {"source": table.identifier, "destination": destination})
    return RawTable(table.rest, table.namespace, name)


def test_filters_choose_and_the_recovery_follows_a_change_of_owner(
    rest, namespace, connect, settle
):
    for level in "abc":
        rest.post("/v1/namespaces", {"namespace": [namespace, level]})
    tables = [quiet_table(rest, [namespace, level], level, owner="Ingest") for level in "abc"]
    tables.append(quiet_table(rest, [namespace, "a"], "other", owner="finance"))
    chosen = {"namespaces": [f"{namespace}.a", [namespace, "b"]], "owner": " ingest "}
    events = connect("cloudevents", status="Stale", **chosen)
    pager = connect("pagerduty", **chosen)
    shown = rest.get(events.hook.path)
    assert (shown["status"], shown["types"]) == (["stale"], ["status"])
    assert rest.put(events.hook.path, shown) == shown
    for table in tables:
        flip(table)
    settle()
    assert changes(events) == [("a", "stale"), ("b", "stale")] and len(pager.open) == 2

    tables[0].set_properties({"owner": "finance"})
    settle()
    assert len(pager.open) == pager.hook.state()["open-alerts"] == 2
    for table in tables:
        flip(table)
    settle()
    flip(tables[0])
    settle()
    assert changes(events)[2:] == [("a", "fresh"), ("b", "fresh")]
    assert (len(pager.pages), pager.open) == (2, {})


def test_a_stale_source_with_fifty_dependents_is_one_message_and_pages_its_owner_alone(
    server, rest, namespace, connect, settle
):
    source = quiet_table(rest, namespace, "source", owner="ingest")
    made = {"freshness.upstreams": source.dotted, "freshness.stale-after": "never", "owner": "bi"}
    for number in range(50):
        RawTable.create(rest, namespace, made, f"mart{number:02}").add_snapshot()
    settle()
    slack, events = connect("slack"), connect("cloudevents")
    ingest, others = connect("pagerduty", owner="ingest"), connect("pagerduty", owner="bi")
    flip(source)
    settle()
    [text] = slack.texts()
    link = f"/#/tables/{namespace}/source"
    assert text.startswith(f"{source.dotted} is stale") and text.endswith(link)
    assert f"It spoils 50 tables, now late: {namespace}.mart00, " in text
    assert [event.get("stale-upstream") for event in events.events()].count(source.identifier) == 50
    [page] = ingest.pages
    assert page["links"][0]["href"].endswith(link) and page["payload"]["severity"] == "critical"

    flip(source)
    settle()
    assert slack.texts()[1].startswith("51 tables are fresh: ") and len(slack.texts()) == 2
    assert (len(ingest.received), ingest.open, others.received) == (2, {}, [])
    assert len(events.received) == 102


def test_a_storm_that_trickles_in_over_many_batches_is_few_messages(
    server, rest, namespace, clock, connect, settle
):
    slack, pager = connect("slack"), connect("pagerduty")
    for number in range(200):
        RawTable.create(rest, namespace, {"freshness.stale-after": f"{3600 + number // 8}s"})
    settle()
    clock.advance(minutes=59, seconds=50)
    wait_until(lambda: clock.advance(seconds=1) or len(slack.hook.deliveries(1000)) == 200)
    settle()
    told = "\n".join(slack.texts())
    counted = sum(map(int, re.findall(r"^(\d+) tables are stale", told, re.MULTILINE)))
    assert counted + told.count(" is stale (") == 200
    assert 1 < len(slack.texts()) <= 10 and 1 <= len(pager.pages) <= 6

    at_once = connect("pagerduty")
    settle()
    assert at_once.summaries()[0].startswith("200 tables are stale: ")
    assert len(at_once.received) == 1


def test_a_page_ends_with_its_tables_name_and_outlasts_a_stale_rebuild(
    rest, namespace, connect, settle
):
    tables = {name: quiet_table(rest, namespace, name) for name in ["drop", "move", "mend", "keep"]}
    for table in tables.values():
        flip(table)
    pager = connect("pagerduty")
    settle()
    assert len(pager.open) == 4, "they were stale before the webhook was made"
    rest.delete(tables["drop"].path)
    rename(tables["move"], "moved")
    for name, limit in [("mend", "never"), ("keep", "1ms")]:
        rebuilt = RawTable.create(rest, namespace, {"freshness.stale-after": limit}, "t__dbt_tmp")
        rebuilt.add_snapshot()
        backup = rename(tables[name], "t__dbt_backup")
        rename(rebuilt, name)
        rest.delete(backup.path)
    settle()
    names = [summary.split()[0] for summary in pager.summaries()]
    assert names == [f"{namespace}.keep", f"{namespace}.moved"] and len(pager.pages) == 5


def test_a_stale_table_that_falls_into_doubt_has_not_recovered(
    server, rest, namespace, connect, settle
):
    table = quiet_table(rest, namespace)
    pager, events = connect("pagerduty"), connect("cloudevents", types="status")
    flip(table)
    settle()
    server.sql(
        """WITH held AS (UPDATE freshberg.relations SET checked_epoch = -1, check_at_ms = 9e15,
            hold = '{"cause": "a doubt", "candidates": []}' WHERE name = %s RETURNING id)
        INSERT INTO freshberg.changed_tables (table_id) TABLE held""",
        table.name,
    )
    settle()
    assert [to for _, to in changes(events)] == ["stale", "unknown"]
    assert len(pager.open) == len(pager.received) == 1


def test_a_page_survives_an_outage_and_a_crash_while_it_is_sent(
    replicas, rest, namespace, clock, connect, settle
):
    table = quiet_table(rest, namespace)
    pager = connect("pagerduty")
    pager.status = 429
    flip(table)
    wait_until(lambda: clock.advance(seconds=1) or pager.hook.state()["failures"], "a failure")
    clock.advance(days=2)
    wait_until(lambda: pager.hook.state()["failures"] > 1, "another")
    assert pager.hook.state()["pending"] == 1
    pager.is_answering.clear()
    pager.status = 202
    wait_until(lambda: pager.open or clock.advance(seconds=1), "the page")
    replicas.first.kill()
    replicas.second.kill()
    pager.is_answering.set()
    replicas.first.start()
    replicas.second.start()
    flip(table)
    clock.advance(seconds=15)
    settle()
    assert (len(pager.pages), pager.open) == (1, {})


def test_open_pages_move_with_the_routing_key_and_end_with_the_webhook(
    server, rest, namespace, connect, settle
):
    flip(quiet_table(rest, namespace))
    pager = connect("pagerduty")
    settle()
    rest.put(pager.hook.path, rest.get(pager.hook.path))
    settle()
    assert len(pager.received) == 1
    rest.put(pager.hook.path, rest.get(pager.hook.path) | {"routing-key": "f" * 32})
    settle()
    assert [key for key, _ in pager.open] == ["f" * 32]
    assert pager.hook.send_test()["delivered"] and len(pager.open) == 1
    assert pager.pages[-1]["payload"]["severity"] == "info"
    rest.delete(pager.hook.path)
    settle()
    assert pager.open == {} and server.sql("SELECT FROM freshberg.webhooks") == []


def test_the_real_alertmanager_fires_is_reminded_and_resolves(
    rest, namespace, clock, settle, freshberg, tmp_path
):
    binary = os.environ.get("FRESHBERG_TEST_ALERTMANAGER")
    if not binary:
        pytest.skip("there is no Alertmanager")
    table = quiet_table(rest, namespace, 'o"r{{ders}}', owner="ingest\\")
    with Receiver() as people, Alertmanager(binary, tmp_path, people.url) as alertmanager:
        add = ["webhook", "add", "am", alertmanager.url, "--format", "alertmanager"]
        freshberg(*add, "--namespace", namespace)
        flip(table)
        settle()
        [alert] = alertmanager.firing()
        wanted = {"namespace": namespace, "table": table.name, "owner": "ingest\\"}
        assert alert["labels"].items() >= (wanted | {"severity": "critical"}).items()
        assert "/#/tables/" in alert["generatorURL"]
        assert people.wait_for(1)[0].json["status"] == "firing"

        alertmanager.restart()
        assert alertmanager.firing() == []
        clock.advance(minutes=1)
        settle()
        assert [one["fingerprint"] for one in alertmanager.firing()] == [alert["fingerprint"]]
        people.wait_for(2)
        flip(table)
        settle()
        assert alertmanager.firing() == [] and people.wait_for(3)[2].json["status"] == "resolved"
        assert "took the test" in freshberg("webhook", "test", "am")
        assert alertmanager.firing()[0]["labels"]["alertname"] == "FreshbergTest"
        freshberg("webhook", "remove", "am")


def test_a_silence_pages_nobody_and_what_is_still_stale_pages_at_its_end(
    rest, namespace, clock, connect, settle, freshberg
):
    stays, heals = quiet_table(rest, namespace, "stays"), quiet_table(rest, namespace, "heals")
    slack, events, pager = connect("slack"), connect("cloudevents"), connect("pagerduty")
    said = freshberg("silence", namespace, "--for", "2h", "--reason", "an\x1b[2J upgrade")
    assert said.startswith(f"Silenced namespace {namespace} until ")
    for table in [stays, heals, heals]:
        flip(table)
    settle()
    clock.advance(minutes=110)
    settle()
    assert slack.received == events.received == pager.received == []
    rest.get(f"{stays.path}/freshness", params={"require": "fresh"}, expect=412)
    listed = freshberg("silence")
    assert f"namespace {namespace}" in listed and "upgrade" in listed and "\x1b" not in listed

    clock.advance(minutes=10)
    settle()
    assert changes(events) == [("stays", "stale")] and rest.get(SILENCES)["silences"] == []
    for [text] in [slack.texts(), pager.summaries()]:
        assert text.startswith(f"{stays.dotted} is stale") and "(As of 2 h ago.)" in text


def test_a_silence_of_a_table_stops_its_page_covers_what_it_spoils_and_ends_early(
    rest, namespace, connect, settle, freshberg
):
    source = quiet_table(rest, namespace, "source")
    quiet_table(rest, namespace, "mart", **{"freshness.upstreams": source.dotted})
    slack, events, pager = connect("slack"), connect("cloudevents"), connect("pagerduty")
    silence = ["silence", source.dotted, "--for", "1 hour", "--reason", "known"]
    freshberg(*silence)
    flip(source)
    settle()
    assert slack.received == events.received == pager.received == []
    for round in [1, 2]:
        assert "Ended the silence" in freshberg("silence", source.dotted, "--end")
        settle()
        assert (len(pager.open), len(pager.pages), len(slack.texts())) == (1, round, round)
        assert "It spoils 1 table" in slack.texts()[-1] and len(events.received) == 2
        freshberg(*silence)
        settle()
        assert pager.open == {}
    flip(source)
    settle()
    assert sorted(changes(events)[2:]) == [("mart", "fresh"), ("source", "fresh")]
    freshberg("silence", source.dotted, "--end")
    assert "has no silence" in freshberg("silence", source.dotted, "--end", status=1)


def test_a_bad_silence_is_refused_with_the_cause(rest, namespace, freshberg):
    for fields, status, cause in [
        ({"for": "2"}, 400, '"for"'),
        ({"for": "0"}, 400, "from 1 second"),
        ({"for": "31d"}, 400, "30 days"),
        ({"for": 7200}, 400, '"for"'),
        ({"reason": " "}, 400, '"reason"'),
        ({"reason": None}, 400, '"reason"'),
        ({"reason": "w" * 501}, 400, "500 bytes"),
        ({"namespace": None}, 400, '"namespace"'),
        ({"namespace": []}, 400, "namespace"),
        ({"namespace": "nowhere"}, 404, "nowhere"),
        ({"table": "nothing"}, 404, "nothing"),
        ({"tabel": "orders"}, 400, 'did you mean "table"'),
    ]:
        request = {"namespace": namespace, "for": "2h", "reason": "upgrade"} | fields
        assert cause in rest.error("POST", SILENCES, status, json=request)["message"], fields
    assert "is a number" in rest.error("DELETE", f"{SILENCES}/{namespace}", 400)["message"]
    assert "--for and --reason" in freshberg("silence", namespace, "--for", "2h", status=2)
    typo = ["silence", namespace[:-1], "--for", "2h", "--reason", "upgrade"]
    assert f"did you mean {namespace}" in freshberg(*typo, status=1)
    assert rest.get(SILENCES)["silences"] == []


def test_the_command_takes_secrets_from_files_and_variables_and_shows_none(
    server, rest, namespace, settle, tmp_path
):
    flip(quiet_table(rest, namespace, owner="ingest"))
    freshberg = Commands(server.url, FRESHBERG_ROUTING_KEY=ROUTING_KEY)
    with PagerDuty() as pager, Receiver() as other:
        (tmp_path / "url").write_text(f"{other.url}/hush\n")
        (tmp_path / "headers").write_text("Authorization: Bearer hush\r\nX-Teams=a, hush\n")
        files = [f"--target-file={tmp_path}/url", f"--header-file={tmp_path}/headers"]
        said = freshberg("webhook", "add", "chat", *files, "--format=slack", "--types=rollback")
        add = ["webhook", "add", "pager", pager.url, "--format", "PagerDuty", "--owner", "ingest"]
        said += freshberg(*add, "--namespace", namespace)
        assert "--replace" in freshberg(*add, status=1)
        settle()
        assert len(pager.open) == 1
        rest.put(f"{WEBHOOKS}/chat", rest.get(f"{WEBHOOKS}/chat"))
        other.status = 500
        said += freshberg("webhook", "test", "chat", status=1)
        [message] = other.received
        assert (message.path, message.headers["X-Teams"]) == ("/hook/hush", "a, hush")
        assert message.headers["Authorization"] == "Bearer hush" and "answered 500" in said

        moved = rest.get(f"{WEBHOOKS}/chat") | {"url": pager.url}
        assert (
            "needs its value" in rest.error("PUT", f"{WEBHOOKS}/chat", 400, json=moved)["message"]
        )
        row = freshberg("webhook", "list").splitlines()[2].split()
        assert row[3:] == [namespace, "ingest", "stale", "ok", "1", "0", "-"]
        said += freshberg("webhook") + freshberg("webhook", "list", "--json") + server.log
        assert "hush" not in said and ROUTING_KEY not in said
        for name in ["chat", "pager"]:
            freshberg("webhook", "remove", name)
        settle()
    assert "needs a URL" in freshberg("webhook", "add", "chat", status=2)
    assert "hush" not in freshberg("webhook", "add", f"{other.url}/hush", status=2)


def test_one_change_to_a_namespace_is_one_message(rest, namespace, connect, settle):
    for _ in range(20):
        RawTable.create(rest, namespace)
    settle()
    slack = connect("slack", types="status, policy")
    limit = {"updates": {"freshness.stale-after": "1ms"}}
    rest.post(f"{namespace_path(namespace)}/properties", limit)
    settle()
    [text] = slack.texts()
    stale, policy, link = text.split("\n")
    assert stale.startswith("20 tables are stale") and "policy of 20 tables has changed" in policy
    assert link.endswith(f"/#/?namespace={namespace}")
    assert {delivery["state"] for delivery in slack.hook.deliveries()} == {"delivered"}
