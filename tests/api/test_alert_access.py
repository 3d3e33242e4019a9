"""The webhooks of those who administer only a namespace, and what the audit log has of alerts."""

import pytest

from harness import CatalogClock, Receiver, Server, namespace_path
from harness.access import ADMIN_SECRET, SignedIn
from harness.commands import Commands
from harness.pagerduty import ROUTING_KEY, PagerDuty
from harness.webhooks import SILENCES, WEBHOOKS, Hook, drain, flip, quiet_table

SITE = "https://lake.example.com/freshberg"


@pytest.fixture(scope="module")
def shared_server(tmp_path_factory, postgres):
    flags = ["--admin-secret", ADMIN_SECRET, "--public-url", f"{SITE}/#/events"]
    with Server(tmp_path_factory.mktemp("alerts"), *flags, database=postgres.new_database()) as one:
        yield one


@pytest.fixture(scope="module")
def clock(shared_server):
    return CatalogClock(shared_server)


@pytest.fixture
def rest(server):
    return SignedIn(server.url)


def test_a_namespaces_administrator_routes_its_alerts_and_learns_of_nothing_else(
    server, rest, namespace, clock
):
    plans = quiet_table(rest, rest.new_namespace("hush"), "hush_plans", owner="hush-team")
    quiet_table(rest, namespace, "mart", **{"freshness.upstreams": plans.dotted})
    keeper = rest.new_client("admin", namespace)
    freshberg = Commands(server.url, FRESHBERG_CREDENTIAL=keeper.credential)
    with Receiver() as slack, Receiver() as events, Receiver() as alerts, PagerDuty() as pager:
        receivers = {"slack": slack, "cloudevents": events, "alertmanager": alerts}
        for format, receiver in (receivers | {"pagerduty": pager}).items():
            key = {"routing-key": ROUTING_KEY} if receiver is pager else {}
            fields = {"format": format, "headers": {"X-Key": "hush"}, **key}
            Hook(rest, name=format, url=receiver.url, shared=True, **fields)
            mine = ["--receiver", format, "--namespace", namespace, "--status", "late,stale"]
            freshberg("webhook", "add", f"my-{format}", *mine)
        flip(plans)
        drain(server, clock)
        for receiver in [*receivers.values(), pager]:
            assert f"{namespace}.mart is late".encode() in receiver.bodies()
            assert b"hush" not in receiver.bodies() and len(receiver.received) == 1
            assert receiver.received[0].headers["X-Key"] == "hush"
        assert slack.texts()[0].endswith(f"\n{SITE}/#/tables/{namespace}/mart")
        seen = [keeper.get(WEBHOOKS), keeper.get(f"{WEBHOOKS}/my-slack/deliveries")]
        assert len(seen[0]["webhooks"]) == 8 and len(seen[1]["deliveries"]) == 1
        assert "hush" not in str(seen) and "127.0.0.1" not in str(seen)
        own = keeper.get(f"{WEBHOOKS}/my-slack")
        assert keeper.put(f"{WEBHOOKS}/my-slack", own) == own
        keeper.error("PUT", f"{WEBHOOKS}/my-slack", 403, json=own | {"namespaces": ["hush"]})
        keeper.error("PUT", f"{WEBHOOKS}/my-slack", 400, json=own | {"namespaces": None})

        assert "my-slack" in rest.error("DELETE", f"{WEBHOOKS}/slack", 400)["message"]
        shared = rest.get(f"{WEBHOOKS}/pagerduty")
        rest.put(f"{WEBHOOKS}/pagerduty", shared | {"routing-key": "f" * 32})
        drain(server, clock)
        assert [key for key, _ in pager.open] == ["f" * 32]
        for format in [*receivers, "pagerduty"]:
            freshberg("webhook", "remove", f"my-{format}")
            rest.delete(f"{WEBHOOKS}/{format}")
        drain(server, clock)
        assert pager.open == {}
    entries = [one for one in rest.get("/v1/access/audit")["entries"] if "webhooks" in one["path"]]
    assert entries and not any(word in str(entries) for word in ["hush", ROUTING_KEY, "/v2/"])


def test_a_receiver_can_be_kept_to_some_namespaces_and_a_route_ends_with_its_own(rest, namespace):
    other = rest.new_namespace()
    keeper, stranger = rest.new_client("admin", namespace), rest.new_client("admin", other)
    with Receiver() as receiver:
        shared = Hook(rest, url=receiver.url, shared=True, namespaces=[namespace, "elsewhere"])
        name = shared.created["name"]
        assert keeper.get(shared.path)["namespaces"] == [[namespace]]
        stranger.error("GET", shared.path, 404)
        request = {"name": "theirs", "receiver": name, "namespace": other}
        assert "no shared webhook" in stranger.error("POST", WEBHOOKS, 400, json=request)["message"]
        assert "not shared with" in rest.error("POST", WEBHOOKS, 400, json=request)["message"]

        mine = Hook(keeper, receiver=name, namespace=namespace)
        rest.delete(namespace_path(namespace))
        rest.new_namespace(namespace)
        flip(quiet_table(rest, namespace))
        assert rest.get(mine.path)["namespaces"] == []
        assert rest.get(mine.path)["delivery"]["pending"] == 0 and receiver.received == []
        rest.delete(mine.path)
        rest.delete(shared.path)


def test_a_silence_and_its_early_end_are_audited_with_the_reason(rest, namespace):
    writer = rest.new_client("write", namespace)
    silence = writer.post(SILENCES, {"namespace": namespace, "for": "2h", "reason": " upgrade "})
    assert rest.get(SILENCES)["silences"] == [silence] and silence["principal"] == writer.name
    writer.delete(f"{SILENCES}/{silence['id']}")
    writer.error("DELETE", f"{SILENCES}/{silence['id']}", 404)
    entries = rest.get("/v1/access/audit", params={"principal": writer.name})["entries"]
    subject = f"namespace {namespace} for 2 h: upgrade"
    assert [(one["method"], one["subject"]) for one in entries[:2]] == [
        ("DELETE", subject),
        ("POST", subject),
    ]
