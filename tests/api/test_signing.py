"""Remote signing, on MinIO. The rules themselves have unit tests."""

import io
import tarfile
from hashlib import sha256
from urllib.parse import quote

import pytest
import requests

from harness import RawTable, Server, namespace_path, wait_until
from harness.access import ADMIN_SECRET, SignedIn
from harness.clock import CatalogClock
from harness.mocks import FakeS3
from harness.storage import KEYS, SCHEMA, config_file, failed_start
from harness.vending import (
    EVERYTHING,
    READS,
    abilities,
    bucket_and_key,
    reach_beyond,
    signed_client,
)

ASK = {"X-Iceberg-Access-Delegation": "vended-credentials, remote-signing"}


@pytest.fixture(scope="module")
def shared_server(tmp_path_factory, postgres, minio):
    with Server(
        tmp_path_factory.mktemp("server"),
        *minio.server_flags,
        "--sign-requests",
        f"--admin-secret={ADMIN_SECRET}",
        database=postgres.new_database(),
        warehouse=f"s3://{minio.new_bucket()}/lake",
        env=minio.server_environment,
    ) as server:
        yield server
        assert minio.secret_key not in server.log and "Signature=" not in server.log


@pytest.fixture
def rest(server):
    return SignedIn(server.url)


@pytest.fixture
def folder(server, namespace):
    return f"{server.warehouse}/{namespace}/or ders+é"


@pytest.fixture
def table(rest, namespace, folder):
    return RawTable.create(rest, namespace, location=folder)


def url_of(minio, location):
    return f"{minio.endpoint}/{quote(location.removeprefix('s3://'))}"


def signed(table, method, uri, body=None):
    """The arguments of a request."""
    asked = {"method": method, "uri": uri, "region": "any", "headers": {}, "body": body}
    answer = table.rest.post(f"{table.path}/sign", asked)
    headers = {name: value for name, [value] in answer["headers"].items()}
    return {"method": method, "url": answer["uri"], "headers": headers, "timeout": 30}


@pytest.mark.parametrize(("privilege", "allowed"), [("read", READS), ("write", EVERYTHING)])
def test_signatures_reach_one_table_as_far_as_the_grant(
    rest, namespace, table, folder, minio, privilege, allowed
):
    caller = rest.new_client(privilege, namespace, table.name)
    client = signed_client(minio.endpoint, caller, caller.get(table.path, headers=ASK)["config"])
    assert abilities(client, minio.client(), folder) == allowed
    assert reach_beyond(client, minio.client(), folder, f"{folder}2") == set()
    rest.delete(f"/v1/access/clients/{caller.name}")
    assert abilities(client, minio.client(), folder) == set()


def test_a_new_location_counts_at_once_and_a_shared_one_takes_both_grants(
    server, rest, namespace, table, folder, minio
):
    caller = rest.new_client("write", namespace, table.name)
    client = signed_client(minio.endpoint, caller, caller.get(table.path, headers=ASK)["config"])
    elsewhere = f"{server.warehouse}/{namespace}/elsewhere"
    assert abilities(client, minio.client(), elsewhere) == set()
    table.set_properties({"write.data.path": elsewhere})
    assert abilities(client, minio.client(), elsewhere) == EVERYTHING

    RawTable.create(rest, namespace, location=f"{elsewhere}/inner")
    wait_until(lambda: not abilities(client, minio.client(), f"{elsewhere}/inner"), "the overlap")
    assert abilities(client, minio.client(), folder) == EVERYTHING


def test_only_a_client_that_asks_is_told_to_have_requests_signed(rest, table):
    assert "s3.remote-signing-enabled" not in rest.get(table.path)["config"]
    keys_only = {"X-Iceberg-Access-Delegation": "vended-credentials"}
    assert "s3.remote-signing-enabled" not in rest.get(table.path, headers=keys_only)["config"]
    config = rest.get(table.path, headers=ASK)["config"]
    assert config["s3.remote-signing-enabled"] == "true" and "s3.access-key-id" not in config


def test_a_staged_table_is_signed_for_its_creator_alone(rest, namespace, minio):
    writer, other = (rest.new_client("write", namespace) for _ in range(2))
    body = {"name": "staged", "schema": SCHEMA, "stage-create": True}
    staged = writer.post(f"{namespace_path(namespace)}/tables", body, headers=ASK)
    for caller, allowed in [(writer, EVERYTHING), (other, set())]:
        client = signed_client(minio.endpoint, caller, staged["config"])
        assert abilities(client, minio.client(), staged["metadata"]["location"]) == allowed


def test_a_signature_serves_no_other_request(table, folder, minio):
    bucket, path = bucket_and_key(folder)
    owner, other = minio.client(), {"Bucket": bucket, "Key": f"{path}2/file"}
    owner.put_object(**other, Body=b"another table's")
    upload = signed(table, "PUT", url_of(minio, f"{folder}/file"))
    assert requests.request(**upload, data=b"own").ok

    upload_id = owner.create_multipart_upload(Bucket=bucket, Key=f"{path}/file")["UploadId"]
    part = signed(table, "PUT", f"{upload['url']}?partNumber=1&uploadId={upload_id}")
    for call in upload, part:
        as_copy = call["headers"] | {"x-amz-copy-source": quote(f"{bucket}/{other['Key']}")}
        assert requests.request(**call | {"headers": as_copy}).status_code == 412
    deletion = signed(table, "DELETE", upload["url"])
    forced = deletion["headers"] | {"x-minio-force-delete": "true"}
    assert requests.request(**deletion | {"headers": forced}).status_code == 403
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as packed:
        packed.addfile(tarfile.TarInfo(other["Key"]))
    as_archive = upload["headers"] | {"x-amz-meta-snowball-auto-extract": "true"}
    assert not requests.request(**upload | {"headers": as_archive}, data=archive.getvalue()).ok

    assert owner.get_object(**other)["Body"].read() == b"another table's"
    assert requests.request(**signed(table, "GET", upload["url"])).content == b"own"


def test_a_refusal_names_its_cause(rest, table, folder, minio):
    def refusal(status, **fields):
        body = {"method": "GET", "uri": url_of(minio, f"{folder}/f"), "headers": {}} | fields
        return rest.error("POST", f"{table.path}/sign", status, json=body)["message"]

    assert "outside the table's" in refusal(403, uri=url_of(minio, f"{folder}2/f"))
    assert '".." segment' in refusal(403, uri=url_of(minio, f"{folder}/") + "%2e%2e/f")
    assert "not the warehouse's store" in refusal(403, uri="https://store.invalid/bucket/f")
    assert "provider" in refusal(400, provider="gs")
    assert "x-amz-a" in refusal(400, headers={"x-amz-a": "text"})
    assert "16 KiB" in refusal(400, uri="x" * 20_000)


def test_a_server_that_signs_nothing_says_so(start_server, new_server):
    rest = start_server().rest
    rest.post("/v1/namespaces", {"namespace": ["sales"]})
    body = {"method": "GET", "uri": "https://store.invalid/b/k", "headers": {}}
    path = f"{RawTable.create(rest, 'sales').path}/sign"
    assert "--sign-requests" in rest.error("POST", path, 400, json=body)["message"]
    assert "--warehouse is not there" in failed_start(new_server("--sign-requests"))


def deletion_of(*keys):
    objects = "".join(f"<Object><Key>{key}</Key></Object>" for key in keys)
    return f"<Delete>{objects}</Delete>"


@pytest.mark.parametrize("shows_body", [True, False])
def test_a_batch_delete_cannot_be_given_another_list(server, table, folder, minio, shows_body):
    bucket, path = bucket_and_key(folder)
    owner, own, other = minio.client(), f"{path}/file", f"{path}2/file"
    for key in own, other:
        owner.put_object(Bucket=bucket, Key=key, Body=b"rows")

    def left():
        listed = owner.list_objects_v2(Bucket=bucket, Prefix=path)["Contents"]
        return {item["Key"] for item in listed} & {own, other}

    uri = f"{minio.endpoint}/{bucket}?delete"
    call = signed(table, "POST", uri, deletion_of(own) if shows_body else None)
    assert requests.request(**call, data=deletion_of(own, other).encode()).status_code == 403
    [(stored,), *_] = server.sql("SELECT hash FROM freshberg.delete_tickets")
    for ticket in [call["headers"]["Freshberg-Ticket"][:-1], stored, ""]:
        forged = call | {"headers": {"Freshberg-Ticket": ticket}}
        assert requests.request(**forged, data=deletion_of(own).encode()).status_code == 403
    assert left() == {own, other}
    assert "<Deleted>" in requests.request(**call, data=deletion_of(own).encode()).text
    assert left() == {other}

    body = {"method": "POST", "uri": uri, "headers": {}, "body": deletion_of(own, other)}
    table.rest.error("POST", f"{table.path}/sign", 403, json=body)


def test_a_ticket_holds_for_5_minutes_on_a_replica_with_other_keys(start_server, postgres, minio):
    bucket, owner = minio.new_bucket(), minio.client()
    shared = {"database": postgres.new_database(), "warehouse": f"s3://{bucket}/lake"}
    first, second = (
        start_server(*minio.server_flags, "--sign-requests", **shared, env=environment)
        for environment in [minio.server_environment, minio.temporary_environment()]
    )
    first.rest.post("/v1/namespaces", {"namespace": ["sales"]})
    table = RawTable.create(first.rest, "sales", location=f"s3://{bucket}/lake/t")
    uri = f"{minio.endpoint}/{bucket}?delete"
    call = signed(table, "POST", uri)
    call["url"] = call["url"].replace(first.url, second.url)

    def delete(key):
        owner.put_object(Bucket=bucket, Key=key, Body=b"rows")
        status = requests.request(**call, data=deletion_of(key).encode()).status_code
        return status, owner.list_objects_v2(Bucket=bucket, Prefix=key)["KeyCount"]

    assert delete("lake/t/early") == (200, 0)
    CatalogClock(first).advance(minutes=5)
    assert delete("lake/t/late") == (403, 1)
    signed(table, "POST", uri)
    # A server prunes as it starts.
    first.restart()
    kept = "SELECT count(*) FROM freshberg.delete_tickets"
    wait_until(lambda: first.sql(kept) == [(1,)], "the pruning")


def test_a_ticket_is_served_by_its_own_warehouse(start_server, tmp_path, minio):
    bucket, owner = minio.new_bucket(), minio.client()
    store = {"s3-endpoint": minio.endpoint, "s3-region": minio.region, "sign-requests": True}
    config = config_file(tmp_path, prod={"warehouse": f"s3://{bucket}/lake", **store})
    rest = start_server(config, env=minio.server_environment).rest
    rest.post("/v1/namespaces", {"namespace": ["prod", "sales"]})
    table = RawTable.create(rest, ["prod", "sales"], location=f"s3://{bucket}/lake/t")
    owner.put_object(Bucket=bucket, Key="lake/t/file", Body=b"rows")
    call = signed(table, "POST", f"{minio.endpoint}/{bucket}?delete")
    assert "<Deleted>" in requests.request(**call, data=deletion_of("lake/t/file").encode()).text
    assert owner.list_objects_v2(Bucket=bucket, Prefix="lake/t/file")["KeyCount"] == 0


def test_a_store_that_keeps_to_a_signature_gets_the_requests_as_they_are(start_server):
    with FakeS3() as store:
        flags = ["--sign-requests", f"--s3-endpoint={store.url}"]
        rest = start_server(*flags, warehouse="s3://lake/w", env=KEYS).rest
        rest.post("/v1/namespaces", {"namespace": ["sales"]})
        table = RawTable.create(rest, "sales", location="s3://lake/w/t")
        body = deletion_of("w/t/file")
        call = signed(table, "POST", f"{store.url}/lake?delete", body)
        assert call["url"].startswith(store.url)
        assert call["headers"]["x-amz-content-sha256"] == sha256(body.encode()).hexdigest()
        upload = signed(table, "PUT", f"{store.url}/lake/w/t/file")
        assert set(upload["headers"]) == set(call["headers"])


def test_a_store_that_copies_whatever_was_signed_is_refused(new_server):
    with FakeS3() as store:
        answer = store.answer

        def lax(request):
            if source := request.headers["x-amz-copy-source"]:
                request.body = store.objects[f"/{source}"]
            return answer(request)

        store.answer = lax
        flags = ["--sign-requests", f"--s3-endpoint={store.url}"]
        log = failed_start(new_server(*flags, warehouse="s3://lake/w", env=KEYS))
        assert "into a copy of any file" in log
