"""How the server deals with STS, played by a mock."""

import json
import re
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest

from harness import RawTable, Server, namespace_path, rfc3339, table_path, wait_until
from harness.access import ADMIN_SECRET, SignedIn
from harness.mocks import FakeS3, MockServer, s3_error
from harness.tables import SCHEMA
from harness.vending import ASK

ROLE = "arn:aws:iam::123456789012:role/lake"
OWN_KEYS = {"AWS_ACCESS_KEY_ID": "own", "AWS_SECRET_ACCESS_KEY": "own-secret"}


class FakeSts(MockServer):
    """The next requests get the replies in `faults`."""

    def __init__(self):
        super().__init__(self._answer)
        self.life = timedelta(hours=1)
        self.faults = []

    def _answer(self, _):
        if self.faults:
            return self.faults.pop(0)
        fields = {
            "AccessKeyId": f"vended-{len(self.requests)}",
            "SecretAccessKey": "vended-secret",
            "SessionToken": "vended-token",
            "Expiration": rfc3339(datetime.now(UTC) + self.life),
        }
        leaves = "".join(f"<{name}>{text}</{name}>" for name, text in fields.items())
        return 200, f"<AssumeRoleResponse>{leaves}</AssumeRoleResponse>"


class ConfiningS3(FakeS3):
    def _act(self, request):
        is_own = request.access_key == "own"
        return super()._act(request) if is_own else s3_error(403, "AccessDenied")


@pytest.fixture(scope="module")
def mocks():
    with ConfiningS3() as s3, FakeSts() as sts:
        yield s3, sts


@pytest.fixture
def sts(mocks, server):
    _, sts = mocks
    sts.life, sts.faults, sts.requests = timedelta(hours=1), [], []
    return sts


def flags(s3, sts):
    return ["--vend-credentials", f"--s3-endpoint={s3.url}", f"--sts-endpoint={sts.url}"]


@pytest.fixture(scope="module")
def shared_server(tmp_path_factory, postgres, mocks):
    with Server(
        tmp_path_factory.mktemp("server"),
        *flags(*mocks),
        f"--sts-role-arn= {ROLE} ",
        "--vended-lifetime=2h",
        f"--admin-secret={ADMIN_SECRET}",
        database=postgres.new_database(),
        warehouse="s3://lake/w",
        env=OWN_KEYS,
    ) as server:
        yield server


@pytest.fixture
def rest(server):
    return SignedIn(server.url)


def key_id(client, table):
    return client.get(table.path, headers=ASK)["config"]["s3.access-key-id"]


def test_the_request_names_the_principal_the_role_and_the_lifetime(rest, namespace, sts):
    table = RawTable.create(rest, namespace, location=f"s3://lake/w/{namespace}")
    reader = rest.new_client("read", namespace)
    key_id(reader, table)
    [request] = sts.requests
    assert re.search(r"Credential=own/\d+/us-east-1/sts/", request.headers["Authorization"])
    form = request.form
    policy = json.loads(form.pop("Policy"))
    assert form == {
        "Action": "AssumeRole",
        "Version": "2011-06-15",
        "RoleArn": ROLE,
        "RoleSessionName": f"freshberg-{reader.name}",
        "DurationSeconds": "7200",
    }
    assert [part["Action"] for part in policy["Statement"]] == [["s3:GetObject"], ["s3:ListBucket"]]


def test_keys_are_shared_by_a_principal_and_no_further(rest, server, namespace, sts):
    table, other = (RawTable.create(rest, namespace) for _ in range(2))
    first, second = (rest.new_client("read", namespace) for _ in range(2))
    workers = [SignedIn(server.url, first.name, first.secret) for _ in range(8)]
    with ThreadPoolExecutor(len(workers)) as pool:
        list(pool.map(lambda worker: key_id(worker, table), workers))
    asked = len(sts.requests)
    assert asked < len(workers)
    assert len({key_id(worker, table) for worker in workers}) == 1
    assert len(sts.requests) == asked
    assert len({key_id(first, table), key_id(second, table), key_id(first, other)}) == 3


def test_keys_are_replaced_long_before_they_expire(rest, namespace, sts):
    sts.life = timedelta(seconds=4)
    table = RawTable.create(rest, namespace)
    first = key_id(rest, table)

    def is_replaced():
        asked_at = time.time()
        config = rest.get(table.path, headers=ASK)["config"]
        assert int(config["s3.session-token-expires-at-ms"]) / 1000 - asked_at > 2
        return config["s3.access-key-id"] != first

    wait_until(is_replaced, "new keys")


@pytest.mark.parametrize("fault", [None, (503, ""), s3_error(400, "Throttling")])
def test_a_passing_fault_is_not_noticed(rest, namespace, sts, fault):
    sts.faults = [fault]
    assert key_id(rest, RawTable.create(rest, namespace)) == "vended-2"


def test_a_failure_refuses_loads_and_undoes_no_change(rest, server, namespace, sts):
    echo = "not allowed\nx-amz-security-token:own-token"
    refusal = f"<Error><Code>AccessDenied</Code><Message>{echo}</Message></Error>"
    sts.faults = [(403, refusal)] * 5
    tables, body = f"{namespace_path(namespace)}/tables", {"name": "t", "schema": SCHEMA}
    rest.error("POST", tables, 503, json=body | {"stage-create": True}, headers=ASK)
    created = rest.post(tables, body, headers=ASK)
    again = {"name": "t", "metadata-location": created["metadata-location"], "overwrite": True}
    registered = rest.post(f"{namespace_path(namespace)}/register", again, headers=ASK)

    path = table_path(namespace, "t")
    messages = [
        *(answer["config"]["freshberg.vending-error"] for answer in [created, registered]),
        *(
            rest.error("GET", path + end, 503, headers=ASK)["message"]
            for end in ["", "/credentials"]
        ),
    ]
    for message in messages:
        assert f"could not vend keys for table {namespace}.t" in message
        assert "403 AccessDenied (not allowed); check --sts-role-arn" in message
    assert "own-token" not in server.log
    assert rest.get(path)["config"] == {}
    assert key_id(rest, RawTable(rest, namespace, "t"))


def refusal_at_start(new_server, *given, warehouse="s3://lake/w"):
    server = new_server(*given, warehouse=warehouse, env=OWN_KEYS)
    server.launch()
    assert server.wait() in (1, 2)
    return server.log


def test_a_store_that_ignores_the_policy_is_refused_at_start(new_server):
    with FakeS3() as s3, FakeSts() as sts:
        assert "ignores session policies" in refusal_at_start(new_server, *flags(s3, sts))


@pytest.mark.parametrize(
    ("reply", "remedy"),
    [
        ((200, "<html/>"), "did not answer with temporary keys"),
        ((404, ""), "check that --sts-endpoint is the address of an STS API"),
        (
            (400, "<E><Code>ValidationError</Code><Message>DurationSeconds</Message></E>"),
            "lower --vended-lifetime",
        ),
    ],
)
def test_a_wrong_sts_is_reported_at_start(new_server, mocks, reply, remedy):
    with MockServer(lambda _: reply) as sts:
        assert remedy in refusal_at_start(new_server, *flags(mocks[0], sts))


@pytest.mark.parametrize(
    ("flag", "cause"),
    [("--sts-role-arn=lake", "is not an ARN"), ("--sts-endpoint=sts", "--sts-endpoint: ")],
)
def test_a_malformed_setting_is_refused(new_server, mocks, flag, cause):
    assert cause in refusal_at_start(new_server, *flags(*mocks), flag)


def test_vending_needs_a_location_on_s3(new_server, start_server, mocks):
    assert "keys are for S3" in refusal_at_start(new_server, *flags(*mocks), warehouse=None)

    server = start_server(*flags(*mocks), "--allow-location=s3://lake/w", env=OWN_KEYS)
    server.rest.post("/v1/namespaces", {"namespace": ["open"]})
    assert key_id(server.rest, RawTable.create(server.rest, "open", location="s3://lake/w/t"))
    assert mocks[1].requests[-1].form["RoleSessionName"] == "freshberg"
