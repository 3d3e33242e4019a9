"""Setting webhooks up, and what their receivers get."""

import hashlib
import hmac
from contextlib import ExitStack

import pytest

from harness import RawTable, Receiver, free_port, unique_name, wait_until
from harness.webhooks import WEBHOOKS, Hook, flip, quiet_table, read_pages


@pytest.fixture
def receiver():
    with Receiver() as listening:
        yield listening


@pytest.fixture
def new_hook(rest, namespace, receiver):
    with ExitStack() as cleanup:

        def make(**fields):
            hook = Hook(rest, **{"url": receiver.url, "namespace": [namespace], **fields})
            cleanup.callback(rest.send, "DELETE", hook.path)
            return hook

        yield make


@pytest.fixture
def table(rest, namespace):
    return quiet_table(rest, namespace)


def is_signed(message, secret):
    digest = hmac.new(secret.encode(), message.body, hashlib.sha256).hexdigest()
    return message.headers["Freshberg-Signature"] == f"sha256={digest}"


def test_a_table_that_turns_stale_by_itself_sends_a_signed_cloud_event(
    rest, namespace, receiver, new_hook
):
    hook = new_hook(secret="sécret")
    table = RawTable.create(rest, namespace, {"freshness.stale-after": "300ms"})
    [message] = receiver.wait_for(1)

    feed = rest.get("/v1/freshness/events", params={"namespace": namespace, "type": "status"})
    event = feed["events"][-1]
    assert event["to"] == "stale" and table.dotted in event["warning"]
    assert message.json == {
        "specversion": "1.0",
        "id": event["id"],
        "source": message.json["source"],
        "type": "freshberg.status",
        "time": event["time"],
        "datacontenttype": "application/json",
        "subject": table.dotted,
        "suppressed": 0,
        "data": event,
    }
    assert message.json["source"].startswith("urn:uuid:")
    assert message.headers["Content-Type"] == "application/cloudevents+json"
    assert is_signed(message, "sécret")

    assert hook.wait_for_state("ok")["pending"] == 0
    [delivery] = hook.deliveries()
    assert (delivery["state"], delivery["attempts"], delivery["event"]) == ("delivered", 1, event)


def test_a_slack_message_says_it_in_words_and_mentions_nobody(rest, namespace, receiver, new_hook):
    table = quiet_table(rest, namespace, name="<!channel>&co", owner="<@U1>")
    new_hook(format=" Slack ", types="status")
    flip(table)
    [message] = receiver.wait_for(1)
    text, link = message.json["text"].split("\n")
    assert link == f"{rest.url}/#/tables/{namespace}/%3C%21channel%3E%26co"
    assert "&lt;!channel&gt;&amp;co" in text and " is stale (was fresh)." in text
    assert text.endswith("Owner: &lt;@U1&gt;.") and "<" not in text
    assert message.headers["Content-Type"] == "application/json"


def test_only_the_chosen_types_and_namespaces_are_sent(rest, namespace, receiver, new_hook):
    for levels in [[namespace, "eu"], [namespace, "eu", "north"], [namespace, "europe"]]:
        rest.post("/v1/namespaces", {"namespace": levels})
    outside = quiet_table(rest, [namespace, "europe"])
    inside = quiet_table(rest, [namespace, "eu", "north"])
    hook = new_hook(namespace=f"{namespace}.eu", types=[" Policy"])
    flip(outside)
    flip(inside)
    receiver.wait_for(1)
    sent = [(item["event"]["type"], item["event"]["identifier"]) for item in hook.deliveries()]
    assert sent == [("policy", inside.identifier)]


def test_a_change_of_health_is_sent_by_default(rest, namespace, receiver, new_hook):
    new_hook()
    RawTable.create(rest, namespace).add_snapshot(has_manifest_list=False)
    [message] = receiver.wait_for(1)
    assert (message.json["type"], message.json["data"]["to"]) == ("freshberg.health", "critical")


def test_a_made_up_secret_is_shown_once_and_kept(rest, receiver, new_hook):
    hook = new_hook()
    secret = hook.created["secret"]
    assert len(secret) == 64 and secret != new_hook().created["secret"]
    assert "secret" not in new_hook(secret="given").created
    shown = rest.get(hook.path)
    assert secret not in str([shown, rest.get(WEBHOOKS)])

    assert rest.put(hook.path, shown) == shown
    hook.send_test()
    rest.put(hook.path, shown | {"secret": "rotated"})
    hook.send_test()
    assert is_signed(receiver.received[0], secret) and is_signed(receiver.received[1], "rotated")


def test_webhooks_are_listed_in_pages_and_deleted(rest, new_hook):
    stem = unique_name("zz")
    hooks = [new_hook(name=f"{stem} {letter}") for letter in ["b", "a/é", "c"]]
    rest.error("POST", WEBHOOKS, 409, json={"name": f"{stem} b", "url": hooks[0].created["url"]})
    names = [item["name"] for item in read_pages(rest, WEBHOOKS, "webhooks", 2)]
    assert names[-3:] == [f"{stem} {letter}" for letter in ["a/é", "b", "c"]]

    rest.delete(hooks[1].path)
    for method, tail in [("GET", ""), ("DELETE", ""), ("POST", "/test"), ("GET", "/deliveries")]:
        assert "no webhook" in rest.error(method, hooks[1].path + tail, 404)["message"]


def test_a_test_message_reports_the_answer_and_queues_nothing(server, receiver, new_hook):
    hook = new_hook(url=f" {receiver.url}/never-shown?a=b ")
    assert hook.send_test() == {"delivered": True, "status": 200, "reason": None}
    assert receiver.received[0].json["type"] == "freshberg.test"
    assert receiver.received[0].path == "/hook/never-shown?a=b"
    receiver.status = 500
    failed = {"delivered": False, "status": 500, "reason": "the receiver answered 500"}
    assert hook.send_test() == failed
    assert hook.deliveries() == [] and hook.state()["state"] == "untried"

    silent = new_hook(url=f"http://127.0.0.1:{free_port()}/never-shown").send_test()
    assert silent["status"] is None and "no answer from http://127.0.0.1" in silent["reason"]
    assert "never-shown" not in silent["reason"] + server.log


@pytest.mark.parametrize("status", [302, 307])
def test_redirects_are_not_followed(receiver, new_hook, table, status):
    with Receiver() as elsewhere:
        receiver.status, receiver.headers = status, {"Location": elsewhere.url}
        hook = new_hook(types="status")
        assert "redirects are not followed" in hook.send_test()["reason"]
        flip(table)
        assert "redirects are not followed" in hook.wait_for_state("failing")["last-error"]
        assert elsewhere.received == []


def test_a_dead_receiver_delays_no_other(receiver, new_hook, table):
    with Receiver() as dead:
        dead.is_answering.clear()
        stuck = [new_hook(url=dead.url, types="status") for _ in range(8)]
        new_hook(types="status")
        flip(table)
        dead.wait_for(8)
        flip(table)
        receiver.wait_for(2)
        assert [event["to"] for event in receiver.events()] == ["stale", "fresh"]
        assert stuck[0].state()["last-attempt-at"] is None, "its first attempt is still waiting"


def test_a_mended_url_is_used_at_once_even_if_the_old_one_fails_later(
    rest, receiver, new_hook, table
):
    with Receiver() as old:
        old.status, old.headers = 503, {"Retry-After": "300"}
        old.is_answering.clear()
        hook = new_hook(url=old.url, types="status")
        flip(table)
        old.wait_for(1)
        rest.put(hook.path, {"url": receiver.url, "namespace": table.namespace, "types": "status"})
        old.is_answering.set()
        assert receiver.wait_for(1)[0].json["id"] == old.received[0].json["id"]


def test_a_new_url_starts_untried(rest, receiver, new_hook, table):
    hook = new_hook(types="status")
    flip(table)
    hook.wait_for_state("ok")
    shown = rest.get(hook.path)
    assert rest.put(hook.path, shown)["delivery"]["state"] == "ok"
    moved = rest.put(hook.path, shown | {"url": f"{receiver.url}/2"})
    assert moved["delivery"]["state"] == "untried"


def test_a_webhook_that_is_deleted_while_sending_sends_no_more(server, receiver, new_hook, table):
    receiver.is_answering.clear()
    hook = new_hook(types="status")
    flip(table)
    flip(table)
    receiver.wait_for(1)
    server.rest.delete(hook.path)
    successor = new_hook(name=hook.created["name"], types="status")
    receiver.is_answering.set()
    flip(table)
    wait_until(lambda: successor.state()["last-success-at"], "the successor's message")
    assert [event["to"] for event in receiver.events()] == ["stale", "stale"]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"url": None}, '"url"'),
        ({"url": 7}, '"url"'),
        ({"url": "127.0.0.1/hook"}, "must start with http:// or https://"),
        ({"url": "ftp://127.0.0.1/hook"}, "must start with http:// or https://"),
        ({"url": "http://127.0.0.1:99999/"}, "malformed host or port"),
        ({"url": "http://127.0.0.1/a\r\nX: b"}, '"url"'),
        ({"url": "http://127.0.0.1/" + "a" * 2048}, "limit of 2048 bytes"),
        ({"name": ""}, "name"),
        ({"name": "n" * 1000}, "name"),
        ({"format": "teams"}, '"cloudevents" or "slack"'),
        ({"secret": ""}, '"secret"'),
        ({"secret": "a\x00b"}, ""),
        ({"types": ["stale"]}, "status"),
        ({"types": []}, '"types"'),
        ({"types": [1]}, "types"),
        ({"namespace": []}, "namespace"),
        ({"namespace": "a, b"}, "one namespace"),
        ({"burst": 0}, '"burst"'),
        ({"burst": "6"}, '"burst"'),
        ({"burst-window": "5"}, '"burst-window"'),
        ({"burst-window": "2d"}, "at most one day"),
        ({"namespaces": []}, "is empty"),
        ({"namespaces": [7]}, '"namespaces"'),
        ({"namespace": "a", "namespaces": ["b"]}, "not both"),
        ({"owner": " "}, '"owner"'),
        ({"status": "stail"}, 'did you mean "stale"'),
        ({"status": "stale", "types": "health"}, 'among the "types"'),
        ({"format": "alertmanager", "status": "fresh"}, "nobody is paged"),
        ({"format": "alertmanager", "types": "health"}, 'only "status"'),
        ({"format": "pagerduty"}, '"routing-key"'),
        ({"routing-key": "key"}, 'only for format "pagerduty"'),
        ({"headers": ["a: b"]}, "an object"),
        ({"headers": {"X-Key": "a\r\nHost: b"}}, "one line"),
        ({"headers": {"X Key": "a"}}, "letters, digits and dashes"),
        ({"headers": {"content-length": "1"}}, "sets Content-Length itself"),
        ({"url": "http://127.0.0.1/***"}, "give it whole"),
        ({"shared": True, "owner": "ops"}, 'does not go with "shared"'),
        ({"receiver": "chat", "namespace": "a"}, '"url" does not go with'),
        ({"url": None, "receiver": "chat"}, 'needs its "namespaces"'),
        ({"url": None, "receiver": "chat", "namespace": "a"}, "no shared webhook"),
        ({"secert": "x"}, 'did you mean "secret"'),
    ],
)
def test_a_bad_webhook_is_refused_with_the_cause(rest, receiver, fields, cause):
    request = {"name": "refused", "url": receiver.url, **fields}
    assert cause in rest.error("POST", WEBHOOKS, 400, json=request)["message"]
    rest.error("GET", f"{WEBHOOKS}/refused", 404)
