"""Sources that sign in, page, throttle, fail, lie or overflow."""

import json
import threading
import time
import uuid
from urllib.parse import unquote

import pytest

from harness import RawTable, Receiver, Server, namespace_path, unique_name, wait_until
from harness.access import ADMIN_SECRET, SignedIn
from harness.clock import CatalogClock
from harness.following import (
    Relay,
    await_source,
    caught_up,
    end_leases,
    events,
    followed,
    source_of,
    stored_objects,
)
from harness.manifests import File, ManifestTable
from harness.mocks import MockServer
from harness.pagerduty import ROUTING_KEY, PagerDuty
from harness.rows import ago
from harness.storage import KEYS, failed_start
from harness.webhooks import Hook

POLICY = {"freshness.stale-after": "1h", "freshness.event-time-column": "ts"}
NO_SUCH_TABLE = {"error": {"message": "gone", "type": "NoSuchTableException", "code": 404}}


@pytest.fixture
def table(rest, namespace):
    table = ManifestTable.create(rest, namespace, POLICY)
    table.write([File(ago(hours=3))])
    return table


def await_reasons(table, *reasons):
    return wait_until(
        lambda: (now := table.contract())["reasons"] == list(reasons) and now, f"reasons {reasons}"
    )


def await_listings(relay, count=3):
    def listings():
        return sum(request.path.endswith("/tables") for request in relay.requests)

    wanted = listings() + count
    wait_until(lambda: listings() >= wanted, "more listings")


def edit_loads(relay, table, edit):
    """`edit` changes each answer to a load of the table in place."""

    def intercept(request):
        if request.path != table.path:
            return None
        answer = table.load()
        edit(answer)
        return 200, answer

    relay.intercept = intercept


def test_an_outage_is_one_event_and_no_alarm_for_any_table(follow, relay, rest, namespace, table):
    others = [RawTable.create(rest, namespace, POLICY) for _ in range(3)]
    for other in others:
        other.add_snapshot()
    follower = follow()
    copies = [caught_up(follower.rest, one) for one in [table, *others]]
    wait_until(lambda: len(events(follower.rest, "status")) == 4, "their first events")
    with Receiver() as receiver:
        Hook(follower.rest, url=receiver.url, types=["status"])
        relay.is_down = True
        await_source(follower.rest, "unreachable")
        for copy in copies:
            contract = await_reasons(copy, "source-unreachable")
            assert contract["status"] == "unknown" and "last seen" in contract["warning"]
        copies[0].rest.get(copies[0].path, expect=412, headers={"Freshberg-Require": "fresh"})
        table.write([File(ago(minutes=1))])
        relay.is_down = False
        await_source(follower.rest, "ok")
        caught_up(follower.rest, table)
        for copy in copies:
            await_reasons(copy)
        wait_until(lambda: len(receiver.received) >= 2, "the messages")
    told = [(event["from"], event["to"]) for event in events(follower.rest, "source")]
    assert told == [("ok", "unreachable"), ("unreachable", "ok")]
    assert len(events(follower.rest, "status")) == 4 and len(receiver.received) == 2


def test_a_long_outage_pages_once_for_the_source(follow, relay, table):
    follower = follow()
    caught_up(follower.rest, table)
    await_source(follower.rest, "ok")
    clock = CatalogClock(follower)
    with PagerDuty() as pager:
        Hook(follower.rest, url=pager.url, format="pagerduty", **{"routing-key": ROUTING_KEY})
        relay.is_down = True
        await_source(follower.rest, "unreachable")
        wait_until(lambda: pager.open or clock.advance(seconds=10), "the page")
        assert pager.summaries()[0].startswith("The source of warehouse prod is unreachable")
        relay.is_down = False
        wait_until(lambda: not pager.open or clock.advance(seconds=10), "its end")
        assert len(pager.pages) == 1


def test_an_outage_that_begins_within_a_listing_is_one_event_too(follow, relay, table):
    follower = follow()
    caught_up(follower.rest, table)
    await_source(follower.rest, "ok")
    failed = []

    def intercept(request):
        if failed or request.path.endswith("/tables"):
            failed.append(request)
            return 500, ""
        return None

    relay.intercept = intercept
    await_source(follower.rest, "unreachable")
    assert len(events(follower.rest, "source")) == 1


def test_a_table_that_turned_stale_in_an_outage_gets_its_event_afterwards(follow, relay, table):
    follower = follow()
    copy = caught_up(follower.rest, table)
    relay.is_down = True
    await_source(follower.rest, "unreachable")
    follower.rest.put(f"{copy.path}/freshness/policy", {"stale-after": "1ms"})
    assert copy.contract()["status"] == "unknown"
    relay.is_down = False
    wait_until(lambda: events(follower.rest, "status")[-1]["to"] == "stale", "the event")


def test_a_source_that_is_down_at_the_start_is_followed_later(follow, relay, table):
    relay.is_down = True
    follower = follow()
    assert await_source(follower.rest, "unreachable")["cause"]
    relay.is_down = False
    caught_up(follower.rest, table)


@pytest.mark.parametrize(
    "reply",
    [(200, {"identifiers": []}), (404, NO_SUCH_TABLE), (403, ""), (200, "<html>"), (200, {})],
)
def test_an_empty_or_failed_listing_drops_nothing(follow, relay, table, reply):
    follower = follow()
    copy = caught_up(follower.rest, table)
    history = copy.history()

    def intercept(request):
        if request.path == table.path:
            return 404, NO_SUCH_TABLE
        return reply if request.path.endswith("/tables") else None

    relay.intercept = intercept
    await_listings(relay)
    await_reasons(copy, "source-unreachable")
    relay.intercept = lambda request: None
    await_reasons(copy)
    assert copy.history() == history


def test_an_unchanged_table_costs_a_304(follow, relay, table):
    caught_up(follow().rest, table)
    wait_until(lambda: len(relay.loads_of(table)) >= 4, "polls")
    assert relay.forward(relay.loads_of(table)[-1])[0] == 304


def test_retry_after_is_honoured_by_every_request(follow, relay, table):
    follower = follow()
    copy = caught_up(follower.rest, table)
    times = []

    def intercept(request):
        times.append(time.monotonic())
        return (429, "", {"Retry-After": "2"}) if len(times) == 1 else None

    relay.intercept = intercept
    wait_until(lambda: times and times[-1] > times[0] + 1, "requests to go on")
    # Those that had their turn already may still arrive.
    assert not [at for at in times if times[0] + 1 < at < times[0] + 1.9]
    assert copy.contract()["status"] == "fresh" and not events(follower.rest, "source")


def test_replicas_share_one_budget(follow, relay, rest, namespace):
    tables = [RawTable.create(rest, namespace) for _ in range(10)]
    started = time.monotonic()
    first = follow("--follow-rate=20")
    second = follow("--follow-rate=20", database=first.database)
    for table in tables:
        caught_up(second.rest, table)
    wait_until(lambda: len(relay.requests) > 50, "polls")
    assert len(relay.requests) <= 20 * (time.monotonic() - started) + 5
    first.kill()
    tables[0].add_snapshot()
    end_leases(second)
    caught_up(second.rest, tables[0])


def test_prefix_pages_and_separator_are_honoured(start_server, server, rest, namespace):
    nested = [namespace, "größe & co"]
    rest.post("/v1/namespaces", {"namespace": nested})
    tables = [RawTable.create(rest, nested, name=f"a b/{number}") for number in range(3)]

    def intercept(request):
        if request.path == "/v1/config":
            assert request.query == {"warehouse": "shop"}
            return 200, {"defaults": {}, "overrides": {"prefix": "a/b", "namespace-separator": "|"}}
        assert request.path.startswith("/v1/a/b/") and "\x1f" not in unquote(request.path)
        path = request.path.replace("/a/b/", "/").replace("%7C", "%1F").replace("|", "%1F")
        query = {key: value.replace("|", "\x1f") for key, value in request.query.items()}
        if path.endswith(("/tables", "/views", "/namespaces")):
            query = {"pageToken": ""} | query | {"pageSize": "2"}
        return relay.forward(request, path, **query)

    with Relay(server.url) as relay:
        relay.intercept = intercept
        flags = [f"--follow=prod={relay.url}/", "--follow-warehouse=shop"]
        follower = start_server(*flags, f"--follow-namespace={namespace}")
        for table in tables:
            caught_up(follower.rest, table)
        assert await_source(follower.rest, "ok")["tables"] == 3


def test_it_signs_in_with_a_credential_or_a_token(start_server, guarded_server):
    admin = SignedIn(guarded_server.url)
    table = RawTable.create(admin, namespace := admin.new_namespace())
    reader = admin.new_client("read", namespace)
    source = f"--follow=prod={guarded_server.url}"
    for name, secret in [("CREDENTIAL", reader.credential), ("TOKEN", reader.token)]:
        follower = start_server(source, env={f"FRESHBERG_FOLLOW_{name}": secret})
        caught_up(follower.rest, table)
        assert secret not in follower.log + follower.output
    refused = start_server(source, "--follow-credential", f"{reader.name}:never-shown")
    cause = await_source(refused.rest, "unreachable")["cause"]
    assert "401" in cause and "never-shown" not in cause + refused.log


def test_a_token_that_has_ended_is_renewed(start_server, guarded_server):
    admin = SignedIn(guarded_server.url)
    table = RawTable.create(admin, admin.new_namespace())
    with Relay(guarded_server.url) as relay:
        flags = [f"--follow=prod={relay.url}", f"--follow-credential=admin:{ADMIN_SECRET}"]
        follower = start_server(*flags, "--follow-every=100ms")
        caught_up(follower.rest, table)
        ended = relay.loads_of(table)[-1].headers["Authorization"]
        relay.intercept = lambda one: (401, "") if one.headers["Authorization"] == ended else None
        table.add_snapshot()
        caught_up(follower.rest, table)
        assert not events(follower.rest, "source")


def spoil_metadata(answer):
    answer["metadata-location"] += "x"
    answer["metadata"]["schemas"] = "none"


def make_enormous(answer):
    answer["metadata-location"] += "x"
    answer["metadata"]["properties"]["padding"] = "x" * (33 << 20)


def nest_deeply(answer):
    answer["metadata-location"] += "x"
    answer["metadata"]["extra"] = json.loads("[" * 900 + "]" * 900)
    del answer["metadata"]["format-version"]


@pytest.mark.parametrize("edit", [spoil_metadata, make_enormous, nest_deeply, dict.clear])
def test_a_bad_answer_spoils_only_its_own_table(follow, relay, rest, namespace, table, edit):
    other = RawTable.create(rest, namespace, POLICY)
    follower = follow()
    copy = caught_up(follower.rest, table)
    edit_loads(relay, table, edit)
    await_reasons(copy, "source-unreachable")
    other.add_snapshot()
    assert caught_up(follower.rest, other).contract()["status"] == "fresh"
    assert table.name in await_source(follower.rest, "degraded")["cause"]
    relay.intercept = lambda request: None
    await_reasons(copy)
    await_source(follower.rest, "ok")


def test_a_source_cannot_lead_us_to_another_warehouses_files(follow, relay, table):
    follower = follow()
    follower.rest.post("/v1/namespaces", {"namespace": ["own"]})
    own = ManifestTable.create(follower.rest, "own", POLICY)
    own.write([File(ago(minutes=1))])

    def claim(answer):
        answer.update({key: own.load()[key] for key in ("metadata", "metadata-location")})

    edit_loads(relay, table, claim)
    copy = followed(follower.rest, table)
    wait_until(
        lambda: copy.rest.send("GET", copy.path).json().get("metadata") == own.load()["metadata"],
        "the claim",
    )
    contract = copy.contract()
    assert (contract["as-of"]["evidence"], contract["watermark"]["time"]) == ("summary", None)
    own.write([File(ago(seconds=1))])
    assert own.contract()["status"] == "fresh"
    follower.rest.delete(f"{own.path}?purgeRequested=true")


def test_bad_names_in_a_listing_are_left_out(follow, relay, namespace, table):
    names = [table.name, "", "a\x1fb", "a\nb", "x" * 5000, ".."]
    listing = {"identifiers": [{"namespace": [namespace], "name": name} for name in names]}
    relay.intercept = lambda request: (200, listing) if request.path.endswith("/tables") else None
    follower = follow()
    caught_up(follower.rest, table)
    await_source(follower.rest, "degraded")
    assert len(follower.rest.get("/v1/freshness")["tables"]) == 1


def hang(release):
    def answer(request):
        if request.path == "/v1/config":
            return 200, {"defaults": {}, "overrides": {}}
        if request.path.endswith("/namespaces"):
            return 200, {"namespaces": [] if "parent" in request.query else [["a"]]}
        if request.path.endswith(("/tables", "/views", "/a")):
            names = [{"namespace": ["a"], "name": f"t{number}"} for number in range(100)]
            return 200, {"identifiers": names if request.path.endswith("/tables") else []}
        release.wait(60)
        return None

    return answer


def endless(request):
    if request.path == "/v1/config":
        return 200, {"defaults": {}, "overrides": {}}
    names = [[unique_name("n" * 200)] for _ in range(2000)]
    return 200, {"namespaces": names, "next-page-token": unique_name("page")}


def test_slow_and_endless_sources_harm_no_other_warehouse(start_server, server, namespace, table):
    release = threading.Event()
    with MockServer(hang(release)) as slow, MockServer(endless) as huge:
        config = server.folder / unique_name("config")
        good = {"follow": server.url, "follow-namespace": namespace, "follow-every": "100ms"}
        sources = {"prod": good, "slow": {"follow": slow.url}, "huge": {"follow": huge.url}}
        config.write_text(json.dumps({"warehouses": sources}))
        follower = start_server("--config", config)
        wait_until(lambda: sum("/tables/" in one.path for one in slow.requests) >= 8, "polls")
        assert await_source(follower.rest, "degraded", "huge")["tables"] == 0
        table.write([File(ago(minutes=1))])
        assert caught_up(follower.rest, table).contract()["status"] == "fresh"
        follower.rest.post("/v1/namespaces", {"namespace": ["own"]})
        RawTable.create(follower.rest, "own").add_snapshot()
        assert source_of(follower.rest)["state"] == "ok" and not release.is_set()
        assert sum("/tables/" in one.path for one in slow.requests) < 100
        follower.stop()
        release.set()


def test_a_source_whose_store_hangs_holds_up_no_other_warehouses_manifests(
    follow, relay, rest, namespace, table
):
    release, loaded = threading.Event(), table.load()
    listing = [{"namespace": [namespace], "name": f"t{number}"} for number in range(200)]

    def intercept(request):
        name = request.path.rpartition("/")[2]
        if "/tables/" not in request.path:
            return (200, {"identifiers": listing}) if name == "tables" else None
        snapshot = loaded["metadata"]["snapshots"][0] | {"manifest-list": f"s3://lake/{name}.avro"}
        own = {"table-uuid": str(uuid.uuid4()), "snapshots": [snapshot]}
        return 200, loaded | {"metadata": loaded["metadata"] | own}

    def hang_on_manifests(request):
        if request.path.endswith(".avro"):
            release.wait(120)
        return 200, "<ListBucketResult/>"

    relay.intercept = intercept
    with MockServer(hang_on_manifests) as store:
        store.handle_error = relay.handle_error
        flags = [f"--s3-endpoint={store.url}", "--allow-location=s3://lake/"]
        follower = follow(*flags, every="1h", env=KEYS)

        def hanging():
            return sum(request.path.endswith(".avro") for request in store.requests)

        try:
            wait_until(lambda: hanging() >= 16, "the reads that hang")
            follower.rest.post("/v1/namespaces", {"namespace": ["own"]})
            own = ManifestTable.create(follower.rest, "own", POLICY)
            own.write(
                [File(ago(minutes=1))], summary={"flink.job-id": "j", "flink.operator-id": "o"}
            )
            read = "SELECT FROM freshberg.head_stats WHERE read_revision > 1"
            wait_until(lambda: follower.sql(read), "its manifests, which nobody waits for")
            assert own.contract()["watermark"]["time"] and hanging() == 16
        finally:
            release.set()


@pytest.mark.parametrize("keys", ["ours", "vended", "none"])
def test_manifests_are_read_with_our_keys_or_the_sources(
    start_server, minio, tmp_path, postgres, keys
):
    bucket = minio.new_bucket()
    vends = ["--vend-credentials"] if keys == "vended" else []
    with Server(
        tmp_path / "source",
        *minio.server_flags,
        *vends,
        f"--admin-secret={ADMIN_SECRET}",
        warehouse=f"s3://{bucket}/lake",
        database=postgres.new_database(),
        env=minio.server_environment,
    ) as source:
        admin = SignedIn(source.url)
        table = ManifestTable.create(admin, admin.new_namespace(), POLICY)
        follower = start_server(
            f"--follow=prod={source.url}",
            f"--follow-token={admin.new_client('read').token}",
            f"--allow-location=s3://{bucket}/",
            "--follow-every=100ms",
            *minio.server_flags,
            env=minio.server_environment if keys == "ours" else {},
        )
        caught_up(follower.rest, table)
        table.write([File(ago(minutes=1))])
        before = stored_objects(minio.client(), bucket)
        copy = caught_up(follower.rest, table)
        contract = copy.contract()
        assert contract["status"] == "fresh"
        assert contract["as-of"]["evidence"] == ("summary" if keys == "none" else "event-time")
        asking = {"X-Iceberg-Access-Delegation": "vended-credentials"}
        assert "secret" not in follower.rest.send("GET", copy.path, headers=asking).text
        assert stored_objects(minio.client(), bucket) == before


@pytest.mark.parametrize(("suffix", "evidence"), [("--table-s3", "event-time"), ("", "summary")])
def test_the_buckets_of_s3_tables_are_allowed(start_server, minio, suffix, evidence):
    keys = minio.server_environment
    source = start_server(
        *minio.server_flags, warehouse=f"s3://{minio.new_bucket(suffix)}", env=keys
    )
    source.rest.post("/v1/namespaces", {"namespace": ["sales"]})
    table = ManifestTable.create(source.rest, "sales", POLICY)
    with Relay(source.url) as relay:
        flags = [f"--follow=prod={relay.url}", "--follow-sigv4=s3tables", "--follow-every=100ms"]
        follower = start_server(*flags, *minio.server_flags, env=keys)
        caught_up(follower.rest, table)
        table.write([File(ago(minutes=1))])
        assert caught_up(follower.rest, table).contract()["as-of"]["evidence"] == evidence
        assert "/s3tables/aws4_request" in relay.requests[-1].headers["Authorization"]


def test_only_those_with_a_grant_see_a_source(follow, table, namespace):
    admin = SignedIn(follow(f"--admin-secret={ADMIN_SECRET}").url)
    copy = caught_up(admin, table)
    outsider, insider = admin.new_client(), admin.new_client("read", ["prod", namespace])
    assert outsider.get("/v1/warehouses")["warehouses"] == []
    assert outsider.send("GET", copy.path).status_code in (403, 404)
    assert source_of(insider)["tables"] == 1
    insider.get(f"/v1/prod{namespace_path(namespace)[3:]}/tables/{table.name}")
    insider.put(f"{copy.path}/freshness/policy", {"stale-after": "never"}, expect=403)
    body = {"name": "mine", "metadata-location": table.load()["metadata-location"]}
    admin.new_namespace("own")
    assert (
        not admin.new_client("write", "own")
        .send("POST", "/v1/namespaces/own/register", json=body)
        .ok
    )


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--follow=http://127.0.0.1:1"], "write a name before the URL"),
        (["--follow=a.b=http://127.0.0.1:1"], "letters, digits"),
        (["--follow=default=http://127.0.0.1:1"], "is reserved"),
        (["--follow=a=ftp://127.0.0.1:1"], "http"),
        (["--follow=a=http://127.0.0.1:1", "--follow=a=http://127.0.0.1:2"], "already set up"),
        (["--follow-token=never-shown"], "need --follow NAME=URL"),
        (
            ["--follow=a=http://127.0.0.1:1", "--follow=b=http://127.0.0.1:2", "--follow-token=t"],
            "give each its own",
        ),
    ],
)
def test_wrong_flags_are_refused_at_the_start(new_server, flags, message):
    assert message in failed_start(new_server(*flags))
