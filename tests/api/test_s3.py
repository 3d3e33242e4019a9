"""A warehouse on S3: a real MinIO, and a scripted store for what MinIO will not do on demand."""

import base64
import hashlib
import json

import pyarrow as pa
import pytest

from harness import free_port, table_path
from harness.mocks import FakeS3, MockServer, s3_error
from harness.storage import KEYS, create_table, failed_start

ROWS = pa.table({"id": [1, 2, 3]})


@pytest.fixture
def bucket(minio):
    return minio.new_bucket()


@pytest.fixture
def on_minio(new_server, minio, bucket):
    def make(*flags, warehouse=f"s3://{bucket}/lake", **env):
        env = minio.server_environment | env
        return new_server(*minio.server_flags, *flags, warehouse=warehouse, env=env)

    return make


@pytest.fixture
def store():
    with FakeS3() as fake:
        yield fake


@pytest.fixture
def on_store(new_server, store):
    return new_server("--s3-endpoint", store.url, warehouse="s3://b/lake", env=KEYS)


def keys_in(minio, bucket):
    """But for the journal, which is written now and then."""
    items = minio.client().list_objects_v2(Bucket=bucket).get("Contents", [])
    return [item["Key"] for item in items if ".freshberg/" not in item["Key"]]


@pytest.mark.parametrize("scheme", ["s3", "s3a"])
def test_pyiceberg_writes_and_reads_across_a_restart(on_minio, minio, bucket, scheme):
    server = on_minio(warehouse=f"{scheme}://{bucket}/lake/").start()
    assert keys_in(minio, bucket) == []
    catalog = server.catalog(minio.catalog_properties)
    catalog.create_namespace("sales")
    table = catalog.create_table("sales.orders", ROWS.schema)
    table.append(ROWS)
    assert table.metadata_location.startswith(f"{scheme}://{bucket}/lake/sales")

    server.restart()
    catalog.load_table("sales.orders").append(ROWS)
    assert catalog.load_table("sales.orders").scan().to_arrow().num_rows == 6


def test_clients_are_told_where_the_store_is(on_minio, minio):
    public = minio.endpoint.replace("127.0.0.1", "localhost")
    config = on_minio("--s3-public-endpoint", public).start().rest.get("/v1/config")
    settings = config["defaults"] | config["overrides"]
    assert settings["s3.endpoint"] == public
    assert settings["s3.region"] == minio.region
    assert settings["s3.path-style-access"] == "true"
    assert minio.secret_key not in json.dumps(config)


def test_a_real_store_accepts_the_bucket_in_the_host_name(on_minio, minio, bucket):
    # libcurl takes any name under localhost for loopback, and asks no resolver.
    endpoint = minio.endpoint.replace("127.0.0.1", "localhost")
    server = on_minio("--s3-endpoint", endpoint, "--s3-addressing", "virtual-host").start()
    location = create_table(server)["metadata-location"]
    assert keys_in(minio, bucket) == [location.removeprefix(f"s3://{bucket}/")]
    assert server.rest.get("/v1/config")["defaults"]["s3.path-style-access"] == "false"


@pytest.mark.parametrize(
    ("style", "host", "start"),
    [("auto", "localhost", "/b/lake/"), (" Virtual-Host ", "b.localhost", "/lake/")],
)
def test_the_addressing_style_places_the_bucket(new_server, store, style, host, start):
    endpoint = f"http://localhost:{store.server_port}"
    flags = ["--s3-endpoint", endpoint, "--s3-addressing", style]
    new_server(*flags, warehouse="s3://b/lake", env=KEYS).start()
    assert store.requests[-1].headers["Host"] == f"{host}:{store.server_port}"
    assert store.requests[-1].path.startswith(start)


def test_an_unknown_addressing_style_is_refused(on_store):
    on_store.flags += ["--s3-addressing", "dns"]
    assert '"dns" is not path, virtual-host or auto' in failed_start(on_store)


def test_odd_keys_are_stored_as_written(on_minio, minio, bucket):
    folders = ["a b", "a+b", "day=1", "größe/日本/😀", "100%25", "a&b?c#d", "~'(!)*,;:@"]
    server = on_minio().start()
    catalog = server.catalog(minio.catalog_properties)
    catalog.create_namespace("odd")
    for number, folder in enumerate(folders):
        catalog.create_table(f"odd.t{number}", ROWS.schema, location=f"s3://{bucket}/lake/{folder}")
    stored = [key.rpartition("/metadata/")[0] for key in keys_in(minio, bucket)]
    assert sorted(stored) == sorted(f"lake/{folder}" for folder in folders)

    server.restart()
    for number, folder in enumerate(folders):
        loaded = server.rest.get(table_path("odd", f"t{number}"))
        assert loaded["metadata"]["location"] == f"s3://{bucket}/lake/{folder}"


def test_a_session_token_is_signed(on_minio, minio):
    server = on_minio(**minio.temporary_environment())
    location = create_table(server.start())["metadata-location"]
    _, _, bucket, key = location.split("/", 3)
    assert keys_in(minio, bucket) == [key]


@pytest.mark.parametrize(
    ("mistake", "remedy"),
    [
        ({"warehouse": "s3://no-such-bucket/lake"}, "create the bucket"),
        ({"AWS_ACCESS_KEY_ID": "wrong"}, "check the access key id from the environment"),
        ({"AWS_SECRET_ACCESS_KEY": "never-shown"}, "check the secret access key"),
        ({"AWS_SESSION_TOKEN": "never-shown"}, "check the session token"),
    ],
)
def test_a_wrong_bucket_or_key_is_reported_at_start(on_minio, mistake, remedy):
    assert remedy in failed_start(on_minio(**mistake))


def test_a_wrong_endpoint_is_reported_at_start(on_minio, minio, bucket):
    with MockServer(lambda _: (200, "<html>Welcome</html>")) as website:
        mistakes = {
            f"{minio.endpoint}/{bucket}": "leave the bucket out of --s3-endpoint",
            minio.endpoint.removeprefix("http://"): "must start with http://",
            website.url: "the address of an S3 API",
            f"http://127.0.0.1:{free_port()}": "no answer from http://127.0.0.1",
        }
        for endpoint, remedy in mistakes.items():
            assert remedy in failed_start(on_minio("--s3-endpoint", endpoint))


def test_keys_that_cannot_write_are_reported_at_start(on_store, store):
    store.faults = [(200, "<ListBucketResult/>"), s3_error(403, "AccessDenied")]
    assert "could not write" in failed_start(on_store)


@pytest.mark.parametrize("closed", ["/b/lake/", "/b/old/"])
def test_keys_that_cannot_read_are_reported_at_start(on_store, store, closed):
    file = "<Key>old/f</Key><LastModified>2024-01-01T00:00:00Z</LastModified>"
    store.objects["/b/old/f"] = b"rows"
    usual = store.answer

    def answer(request):
        if request.query.get("prefix") == "old/":
            return 200, f"<ListBucketResult><Contents>{file}</Contents></ListBucketResult>"
        is_denied = request.method == "GET" and request.path.startswith(closed)
        return s3_error(403, "AccessDenied") if is_denied else usual(request)

    store.answer = answer
    on_store.flags += ["--allow-location", "s3://b/old"]
    assert f'could not read "s3:/{closed}' in failed_start(on_store)
    assert list(store.objects) == ["/b/old/f"]


def test_a_bucket_with_object_lock_retention_is_usable(on_minio, minio, bucket):
    locked = f"{bucket}-locked"
    rule = {"DefaultRetention": {"Mode": "GOVERNANCE", "Days": 1}}
    client = minio.client()
    client.create_bucket(Bucket=locked, ObjectLockEnabledForBucket=True)
    client.put_object_lock_configuration(
        Bucket=locked, ObjectLockConfiguration={"ObjectLockEnabled": "Enabled", "Rule": rule}
    )
    location = create_table(on_minio(warehouse=f"s3://{locked}/lake").start())["metadata-location"]
    assert keys_in(minio, locked) == [location.removeprefix(f"s3://{locked}/")]


def demand_encryption(store, algorithm, key):
    """As Amazon does for a bucket with Object Lock and a policy on the encryption headers."""
    usual = store.answer

    def answer(request):
        name = "x-amz-server-side-encryption"
        sent = request.headers[name], request.headers[f"{name}-aws-kms-key-id"]
        if request.method != "PUT":
            return s3_error(400, "InvalidArgument") if any(sent) else usual(request)
        digest = base64.b64encode(hashlib.md5(request.body).digest()).decode()
        if request.headers["Content-MD5"] != digest:
            return s3_error(400, "InvalidRequest")
        is_as_demanded = sent == (algorithm, key) and name in request.headers["Authorization"]
        return usual(request) if is_as_demanded else s3_error(403, "AccessDenied")

    store.answer = answer


@pytest.mark.parametrize(
    ("flags", "kind", "algorithm", "key"),
    [
        (["--s3-sse=AES256"], "s3", "AES256", None),
        (["--s3-kms-key= alias/lake "], "kms", "aws:kms", "alias/lake"),
        (["--s3-sse=DSSE-KMS", "--s3-kms-key=k"], "dsse-kms", "aws:kms:dsse", "k"),
    ],
)
def test_writes_ask_for_encryption_and_so_do_clients(on_store, store, flags, kind, algorithm, key):
    demand_encryption(store, algorithm, key)
    on_store.flags += flags
    create_table(on_store.start())
    defaults = on_store.rest.get("/v1/config")["defaults"]
    assert (defaults["s3.sse.type"], defaults.get("s3.sse.key")) == (kind, key)
    assert defaults["s3.server-side-encryption"] == algorithm
    assert defaults.get("s3.sse-kms-key-id") == key


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ([], "set --s3-sse and --s3-kms-key"),
        (["--s3-sse=yes"], "is not s3, kms or dsse-kms"),
        (["--s3-sse=s3", "--s3-kms-key=k"], "--s3-kms-key needs"),
    ],
)
def test_wrong_encryption_is_reported_at_start(on_store, store, flags, said):
    demand_encryption(store, "aws:kms", "k")
    on_store.flags += flags
    assert said in failed_start(on_store)


def test_requests_share_a_connection(on_store, store):
    on_store.start()
    for _ in range(3):
        create_table(on_store)
    assert len(store.requests) > 3
    assert len({request.client_port for request in store.requests}) == 1


def test_passing_faults_are_ridden_out(on_store, store):
    on_store.start()
    store.requests.clear()
    store.faults = [s3_error(503, "SlowDown"), None, s3_error(400, "RequestTimeout"), (502, "")]
    created = create_table(on_store)
    assert [request.method for request in store.requests] == ["PUT"] * 5
    assert [json.loads(content) for content in store.objects.values()] == [created["metadata"]]


def test_throttling_does_not_use_up_the_attempts(on_store, store):
    on_store.start()
    store.faults = [s3_error(503, "SlowDown")] * 5
    assert create_table(on_store)["metadata-location"]


@pytest.mark.parametrize(
    ("status", "code", "attempts"), [(500, "InternalError", 5), (403, "AccessDenied", 1)]
)
def test_a_lasting_fault_fails_the_request_and_no_later_one(
    on_store, store, status, code, attempts
):
    on_store.start()
    store.faults = [s3_error(status, code)] * attempts
    assert code in create_table(on_store, expect=503)["error"]["message"]
    assert store.faults == []
    assert create_table(on_store)["metadata-location"]
