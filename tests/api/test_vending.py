"""What vended keys can do on MinIO, and who gets them."""

import time
import uuid

import pyarrow as pa
import pytest

from harness import RawTable, Server, namespace_path, open_catalog, table_path, unique_name
from harness.access import ADMIN_SECRET, SignedIn
from harness.tables import SCHEMA
from harness.vending import ASK, EVERYTHING, READS, abilities, reach_beyond, s3_client
from harness.views import view_request

ROWS = pa.table({"id": [1, 2]})


@pytest.fixture(scope="module")
def second_bucket(minio):
    return f"s3://{minio.new_bucket()}"


@pytest.fixture(scope="module")
def shared_server(tmp_path_factory, postgres, minio, second_bucket):
    with Server(
        tmp_path_factory.mktemp("server"),
        *minio.server_flags,
        "--vend-credentials",
        "--log-level=debug",
        f"--admin-secret={ADMIN_SECRET}",
        f"--allow-location={second_bucket}",
        f"--allow-location={tmp_path_factory.getbasetemp()}",
        database=postgres.new_database(),
        warehouse=f"s3://{minio.new_bucket()}/lake",
        env=minio.server_environment,
    ) as server:
        yield server


@pytest.fixture
def rest(server):
    return SignedIn(server.url)


@pytest.fixture
def home(server, namespace):
    return f"{server.warehouse}/{namespace}"


@pytest.fixture(scope="module")
def owner(minio):
    return minio.client()


@pytest.fixture
def can(minio, owner):
    """What the keys in a `config` can do in a folder."""
    return lambda config, folder: abilities(s3_client(minio.endpoint, config), owner, folder)


def config_for(client, table):
    return client.get(table.path, headers=ASK)["config"]


def create(client, namespace, name, headers=ASK, **fields):
    body = {"name": name, "schema": SCHEMA, **fields}
    return client.post(f"{namespace_path(namespace)}/tables", body, headers=headers)


def stage(client, namespace, name, headers=ASK):
    return create(client, namespace, name, headers, **{"stage-create": True})


def refresh(client, config):
    answer = client.get("/" + config["client.refresh-credentials-endpoint"])
    [credential] = answer["storage-credentials"]
    return credential


def pyiceberg(client, **properties):
    return open_catalog(client.url, {"token": client.token, **properties})


def test_pyiceberg_writes_and_reads_with_no_keys_of_its_own(rest, namespace):
    writer = pyiceberg(rest.new_client("write", namespace))
    writer.create_table((namespace, "plain"), ROWS.schema).append(ROWS)
    with writer.create_table_transaction((namespace, "staged"), ROWS.schema) as transaction:
        transaction.append(ROWS)
    file = writer.load_table((namespace, "plain")).metadata_location
    writer.drop_table((namespace, "plain"))
    writer.register_table((namespace, "registered"), file).append(ROWS)

    reader = pyiceberg(rest.new_client("read", namespace))
    staged, registered = (reader.load_table((namespace, name)) for name in ["staged", "registered"])
    assert staged.scan().to_arrow() == ROWS
    assert registered.scan().to_arrow().num_rows == 4
    assert "freshness.status" in staged.config
    with pytest.raises(OSError, match="ACCESS_DENIED"):
        staged.append(ROWS)
    with pytest.raises(OSError, match="ACCESS_DENIED"):
        staged.io.new_input(registered.metadata_location).open()


@pytest.mark.parametrize(
    ("privilege", "expected"), [("read", READS), ("write", EVERYTHING), ("admin", EVERYTHING)]
)
def test_keys_follow_the_privilege_and_stop_at_the_table(
    rest, namespace, home, minio, owner, privilege, expected
):
    table = RawTable.create(rest, namespace, location=f"{home}/orders")
    RawTable.create(rest, namespace, location=f"{home}/orders2")
    client = rest.new_client(privilege, namespace)
    config = config_for(client, table)
    assert config.items() >= refresh(client, config)["config"].items()
    s3 = s3_client(minio.endpoint, config)
    assert abilities(s3, owner, f"{home}/orders") == expected
    assert reach_beyond(s3, owner, f"{home}/orders", f"{home}/orders2") == set()


def test_a_monitor_gets_no_keys(rest, namespace):
    table = RawTable.create(rest, namespace)
    monitor = rest.new_client("monitor", namespace)
    for path in [table.path, f"{table.path}/credentials"]:
        assert "read privilege" in monitor.error("GET", path, 403, headers=ASK)["message"]


def test_a_lowered_grant_gets_lesser_keys_at_once(rest, namespace, home, can):
    table = RawTable.create(rest, namespace, location=f"{home}/t")
    client = rest.new_client("read", namespace)
    grant = rest.grant(client.name, "write", namespace, table.name)
    assert can(config_for(client, table), f"{home}/t") == EVERYTHING
    rest.delete(f"/v1/access/grants/{grant['id']}")
    assert can(config_for(client, table), f"{home}/t") == READS


def test_keys_come_in_both_places_and_are_never_cached(rest, namespace, home):
    table = RawTable.create(rest, namespace, location=f"{home}/t")
    tag = rest.send("GET", table.path).headers["ETag"]
    for known in [tag, "*"]:
        response = rest.send("GET", table.path, headers=ASK | {"If-None-Match": known})
        assert (response.status_code, response.headers["Cache-Control"]) == (200, "no-store")
        assert "ETag" not in response.headers
    assert rest.send("GET", f"{table.path}/credentials").headers["Cache-Control"] == "no-store"

    [credential], config = response.json()["storage-credentials"], response.json()["config"]
    assert credential["prefix"] == f"{home}/t"
    assert config.items() > credential["config"].items()
    assert "s3.endpoint" not in config
    assert 45 * 60 < int(config["s3.session-token-expires-at-ms"]) / 1000 - time.time() <= 3600


def test_duckdb_alone_is_told_the_endpoint_with_its_keys(rest, namespace, minio):
    answer = create(rest, namespace, "t", ASK | {"User-Agent": "duckdb/v1.5.5"})
    address = {"s3.endpoint": minio.endpoint, "s3.path-style-access": "true"}
    for config in [answer["config"], answer["storage-credentials"][0]["config"]]:
        assert config.items() > address.items()


@pytest.mark.parametrize(
    ("header", "is_vended"),
    [
        (None, False),
        ("none", False),
        ("remote-signing", False),
        ("remote-signing, Vended-Credentials", True),
    ],
)
def test_only_a_client_that_asks_gets_keys(rest, namespace, header, is_vended):
    answer = create(rest, namespace, "t", {"X-Iceberg-Access-Delegation": header})
    assert ("storage-credentials" in answer) == bool(answer["config"]) == is_vended
    assert not any(key.startswith("header.") for key in rest.get("/v1/config")["defaults"])


def test_commits_views_and_local_tables_come_with_no_keys(rest, namespace, tmp_path):
    table = RawTable.create(rest, namespace)
    assert "storage-credentials" not in table.set_properties({"a": "b"}, headers=ASK)
    assert "storage-credentials" not in rest.post(f"{table.path}/unregister", headers=ASK)
    assert create(rest, namespace, "local", location=str(tmp_path))["config"] == {}
    assert rest.get(f"{table_path(namespace, 'local')}/credentials") == {"storage-credentials": []}
    body = view_request("v")
    assert rest.post(f"{namespace_path(namespace)}/views", body, headers=ASK)["config"] == {}


def test_keys_cover_every_place_that_the_table_has_had(rest, namespace, home, second_bucket, can):
    places = [f"{home}/t", f"{home}/é +%=名", f"{second_bucket}/{namespace}"]
    table = RawTable.create(rest, namespace, location=places[0].replace("s3:", "s3a:"))
    before = config_for(rest, table)
    for place in [f"{places[0]}/inside", *places[1:]]:
        table.set_properties({"write.data.path": place})
    assert can(before, places[1]) == set()

    answer = rest.get(table.path, headers=ASK)
    assert sorted(entry["prefix"] for entry in answer["storage-credentials"]) == sorted(places)
    refreshed = refresh(rest, answer["config"])
    for place in places:
        assert place.startswith(refreshed["prefix"])
        assert can(refreshed["config"], place) == EVERYTHING
    assert can(answer["config"], f"{second_bucket}/lake/{namespace}/t") == set()


@pytest.mark.parametrize("other_place", ["outer", "outer/t", "outer/t/inner"])
def test_a_shared_prefix_is_vended_as_far_as_both_tables_allow(
    rest, namespace, home, can, other_place
):
    table = RawTable.create(rest, namespace, location=f"{home}/outer/t")
    other = RawTable.create(rest, namespace, location=f"{home}/{other_place}")
    client = rest.new_client("write", namespace, table.name)
    message = client.error("GET", table.path, 403, headers=ASK)["message"]
    assert "overlaps the files of another table" in message and other.name not in message
    assert client.get(table.path)["config"] == {}

    table.set_properties({"write.data.path": f"{home}/apart"})
    for privilege, expected in [("monitor", set()), ("read", READS), ("write", EVERYTHING)]:
        rest.grant(client.name, privilege, namespace, other.name)
        config = config_for(client, table)
        assert can(config, f"{home}/outer/t/inner") == expected
        assert can(config, f"{home}/apart") == EVERYTHING


def test_a_dropped_table_does_not_hold_back_its_successor(rest, namespace, home, can):
    rest.delete(RawTable.create(rest, namespace, location=f"{home}/t").path)
    table = RawTable.create(rest, namespace, location=f"{home}/t")
    client = rest.new_client("read", namespace, table.name)
    assert can(config_for(client, table), f"{home}/t") == READS


def test_a_staged_create_is_refreshed_for_whoever_staged_it(rest, can):
    namespace, name = [unique_name("ns"), "a b/é"], "new & table?"
    rest.post("/v1/namespaces", {"namespace": namespace[:1]})
    rest.post("/v1/namespaces", {"namespace": namespace})
    stager, colleague = rest.new_client("read", namespace), rest.new_client("write", namespace)
    grant = rest.grant(stager.name, "write", namespace[:1])
    attempts = [stage(stager, namespace, name) for _ in range(2)]
    for staged in attempts:
        credential = refresh(stager, staged["config"])
        assert credential["prefix"] == staged["metadata"]["location"]
        assert can(credential["config"], credential["prefix"]) == EVERYTHING

    by_name = f"{table_path(namespace, name)}/credentials"
    assert stager.get(by_name)["storage-credentials"] == [credential]
    exact = "/" + staged["config"]["client.refresh-credentials-endpoint"]
    for path in [by_name, exact]:
        assert colleague.error("GET", path, 404)["type"] == "NoSuchTableException"
    assert "UUID" in stager.error("GET", f"{by_name}?staged=1", 400)["message"]
    rest.delete(f"/v1/access/grants/{grant['id']}")
    assert "write privilege" in stager.error("GET", exact, 403)["message"]


def test_a_staged_create_gives_way_to_its_table_or_expires(rest, server, namespace):
    client = rest.new_client("write", namespace)
    staged = pyiceberg(client).create_table_transaction((namespace, "t"), ROWS.schema)
    path = f"{table_path(namespace, 't')}/credentials?staged={staged.table_metadata.table_uuid}"
    before = client.get(path)
    staged.commit_transaction()
    assert client.get(path) == before
    rest.delete(table_path(namespace, "t"))
    client.error("GET", path, 404)

    path = "/" + stage(client, namespace, "late")["config"]["client.refresh-credentials-endpoint"]
    server.sql("UPDATE freshberg.reservations SET expires_at_ms = 0 WHERE name = 'late'")
    client.error("GET", path, 404)


@pytest.mark.parametrize("character", "*?$")
def test_a_location_that_reads_as_a_pattern_gets_no_keys(rest, namespace, home, minio, character):
    cause = f'has a "{character}", which a policy would take for a pattern'
    created = create(rest, namespace, "t", location=f"{home}/t{character}")
    assert "storage-credentials" not in created
    assert cause in created["config"]["freshberg.vending-error"]
    for path in [table_path(namespace, "t"), f"{table_path(namespace, 't')}/credentials"]:
        message = rest.error("GET", path, 400, headers=ASK)["message"]
        assert cause in message and 'X-Iceberg-Access-Delegation to "none"' in message

    own_keys = minio.catalog_properties | {"header.X-Iceberg-Access-Delegation": "none"}
    assert "s3.session-token" not in pyiceberg(rest, **own_keys).load_table((namespace, "t")).config


def test_policies_are_accepted_up_to_the_limit_and_refused_past_it(rest, namespace, home):
    table = RawTable.create(rest, namespace)
    statuses = []
    while len(statuses) < 30 and 400 not in statuses:
        table.set_properties({"write.data.path": f"{home}/{len(statuses)}"})
        statuses.append(rest.send("GET", table.path, headers=ASK).status_code)
    assert len(statuses) > 10 and set(statuses[:-1]) == {200}
    assert "STS takes at most 2048" in rest.error("GET", table.path, 400, headers=ASK)["message"]


def test_repeats_get_keys_and_none_is_logged_or_stored(rest, server, namespace):
    secrets = []
    for send, name in [(create, "plain"), (stage, "staged")]:
        headers = ASK | {"Idempotency-Key": str(uuid.uuid4())}
        for _ in range(2):
            config = send(rest, namespace, name, headers)["config"]
            secrets += [config[key] for key in ["s3.secret-access-key", "s3.session-token"]]
    tables = server.sql("SELECT tablename FROM pg_tables WHERE schemaname = 'freshberg'")
    kept = server.log + str([server.sql(f"TABLE freshberg.{name}") for [name] in tables])
    assert not [secret for secret in secrets if secret in kept]
