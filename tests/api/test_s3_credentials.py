"""Each source of S3 keys, on mocks. The fake store shows which keys signed each request."""

from datetime import UTC, datetime, timedelta

import pytest

from harness import wait_until
from harness.mocks import FakeS3, MockServer, s3_error
from harness.storage import KEYS, create_table, failed_start

PROFILES = """\ufeff# Saved on Windows\r
[default]\r
aws_access_key_id=default-key\r
aws_secret_access_key=never-shown\r
[ lake ]\r
; aws_access_key_id = old-key\r
AWS_ACCESS_KEY_ID = lake-key  # rotated monthly\r
aws_secret_access_key = never-shown\r
aws_session_token = to/ken==\r
[assumed]\r
role_arn = arn:aws:iam::1:role/r\r
"""


class Issuer(MockServer):
    """STS and a container's agent in one. Its keys are key-1, key-2 and so on."""

    def __init__(self):
        super().__init__(self.issue)
        self.life = timedelta(hours=1)
        self.fault = None

    def issue(self, request):
        number = len(self.requests)
        keys = {
            "AccessKeyId": f"key-{number}",
            "SecretAccessKey": "never-shown",
            "SessionToken" if request.method == "POST" else "Token": f"token-{number}",
            "Expiration": (datetime.now(UTC) + self.life).isoformat(),
        }
        elements = "".join(f"<{name}>{value}</{name}>" for name, value in keys.items())
        as_xml = f"<Response><Result><Credentials>{elements}</Credentials></Result></Response>"
        return self.fault or (200, as_xml if request.method == "POST" else keys)


@pytest.fixture
def store():
    with FakeS3() as fake:
        yield fake


@pytest.fixture
def issuer():
    with Issuer() as mock:
        yield mock


@pytest.fixture
def with_env(new_server, store, issuer):
    endpoints = {"AWS_ENDPOINT_URL_S3": store.url, "AWS_ENDPOINT_URL_STS": issuer.url}
    return lambda env: new_server(warehouse="s3://b/lake", env=endpoints | env)


@pytest.fixture
def token_file(tmp_path):
    (tmp_path / "token").write_text("first+token\n")
    return tmp_path / "token"


@pytest.fixture
def web_identity(token_file):
    return {"AWS_WEB_IDENTITY_TOKEN_FILE": str(token_file), "AWS_ROLE_ARN": "arn:aws:iam::1:role/r"}


@pytest.fixture
def container(issuer, token_file):
    return {
        "AWS_CONTAINER_CREDENTIALS_FULL_URI": f"{issuer.url}/v1/credentials",
        "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE": str(token_file),
    }


@pytest.fixture
def profiles(tmp_path):
    (tmp_path / "credentials").write_text(PROFILES)
    (tmp_path / "config").write_text("[profile lake]\nregion = eu-north-1\n")
    return {
        "AWS_SHARED_CREDENTIALS_FILE": str(tmp_path / "credentials"),
        "AWS_CONFIG_FILE": str(tmp_path / "config"),
    }


def last_keys(store):
    return store.requests[-1].access_key, store.requests[-1].headers["x-amz-security-token"]


def keys_after_a_write(server, store):
    create_table(server)
    return last_keys(store)


def test_the_environment_comes_first(with_env, store, issuer, web_identity, profiles, container):
    pasted = {name: f' "{value}"\n' for name, value in KEYS.items()}
    with_env(web_identity | profiles | container | pasted).start()
    assert last_keys(store) == ("from-environment", None)
    assert issuer.requests == []


def test_the_default_profile(with_env, store, profiles):
    with_env(profiles).start()
    assert last_keys(store) == ("default-key", None)


def test_a_named_profile_gives_keys_and_region(with_env, store, profiles):
    with_env(profiles | {"AWS_PROFILE": "lake"}).start()
    assert last_keys(store) == ("lake-key", "to/ken==")
    assert "/eu-north-1/s3/" in store.requests[-1].headers["Authorization"]


def test_a_web_identity_is_exchanged_once(with_env, store, issuer, web_identity):
    server = with_env(web_identity).start()
    assert keys_after_a_write(server, store) == ("key-1", "token-1")
    assert [request.form for request in issuer.requests] == [
        {
            "Action": "AssumeRoleWithWebIdentity",
            "Version": "2011-06-15",
            "RoleArn": "arn:aws:iam::1:role/r",
            "RoleSessionName": "freshberg",
            "WebIdentityToken": "first+token",
        }
    ]


@pytest.mark.parametrize("source", ["web_identity", "container"])
def test_keys_are_renewed_with_the_rotated_token(
    with_env, store, issuer, token_file, source, request
):
    issuer.life = timedelta(seconds=4)
    server = with_env(request.getfixturevalue(source)).start()
    token_file.write_text("second")
    wait_until(lambda: keys_after_a_write(server, store) != ("key-1", "token-1"), "new keys")
    assert last_keys(store) == ("key-2", "token-2")
    sent = [
        ask.form.get("WebIdentityToken", ask.headers["Authorization"]) for ask in issuer.requests
    ]
    assert sent == ["first+token", "second"]


def test_keys_outlast_a_failing_source_until_they_expire(with_env, store, issuer, container):
    issuer.life = timedelta(seconds=10)
    server = with_env(container).start()
    issuer.fault = (500, "")
    wait_until(lambda: create_table(server) and len(issuer.requests) > 1, "an early renewal")
    assert last_keys(store) == ("key-1", "token-1")
    assert "storage keys not renewed" in server.log

    store.expired_keys.add("key-1")
    assert "it answered 500" in create_table(server, expect=503)["error"]["message"]
    issuer.fault = None
    assert keys_after_a_write(server, store)[0] == f"key-{len(issuer.requests)}"


def test_keys_that_the_store_calls_expired_are_read_again(with_env, store, profiles, tmp_path):
    server = with_env(profiles).start()
    (tmp_path / "credentials").write_text(PROFILES.replace("default-key", "new-key"))
    store.expired_keys.add("default-key")
    assert keys_after_a_write(server, store) == ("new-key", None)


@pytest.mark.parametrize(
    ("env", "cause"),
    [
        ({}, "found no S3 keys"),
        ({"AWS_ACCESS_KEY_ID": "alone"}, "set both AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"),
        ({"AWS_WEB_IDENTITY_TOKEN_FILE": "token"}, "AWS_ROLE_ARN is not"),
    ],
)
def test_missing_settings_are_named_at_start(with_env, store, env, cause):
    assert cause in failed_start(with_env(env))
    assert store.requests == []


@pytest.mark.parametrize(
    ("name", "cause"), [("absent", "no profile"), ("assumed", "uses role_arn")]
)
def test_an_unusable_profile_is_not_passed_over(with_env, profiles, container, name, cause):
    assert cause in failed_start(with_env(profiles | container | {"AWS_PROFILE": name}))


@pytest.mark.parametrize(
    ("source", "fault", "cause"),
    [
        ("web_identity", s3_error(403, "AccessDenied"), "STS answered 403: scripted"),
        ("web_identity", (200, "<html/>"), "the reply holds no keys"),
        ("container", (200, '{"SecretAccessKey": "never-shown'), "not a JSON object"),
    ],
)
def test_a_refusing_source_is_named_at_start(with_env, issuer, source, fault, cause, request):
    issuer.fault = fault
    assert cause in failed_start(with_env(request.getfixturevalue(source)))


def test_keys_are_not_fetched_in_the_clear_from_any_address(with_env, issuer):
    # The mock's own address, in a spelling that the server does not take for loopback.
    url = issuer.url.replace("127.0.0.1", "[::ffff:127.0.0.1]")
    assert "use https" in failed_start(with_env({"AWS_CONTAINER_CREDENTIALS_FULL_URI": url}))
    assert issuer.requests == []


class InstanceService(Issuer):
    """IMDSv2, as Amazon's guide to instance metadata has it."""

    def __init__(self):
        super().__init__()
        self.role = "catalog+lake@1"

    def issue(self, request):
        if request.path == "/latest/api/token":
            life = int(request.headers.get("X-aws-ec2-metadata-token-ttl-seconds", 0))
            return (
                (200, "session==") if request.method == "PUT" and 0 < life <= 21600 else (400, "")
            )
        if request.headers["X-aws-ec2-metadata-token"] != "session==":
            return 401, ""
        role = request.path.removeprefix("/latest/meta-data/iam/security-credentials/")
        if not self.role or role not in ("", self.role):
            return 404, ""
        return super().issue(request) if role else (200, self.role)

    @property
    def variables(self):
        return {
            "AWS_EC2_METADATA_DISABLED": "false",
            "AWS_EC2_METADATA_SERVICE_ENDPOINT": f"{self.url}/",
        }


@pytest.fixture
def instance():
    with InstanceService() as mock:
        yield mock


def test_an_instance_profile_gives_keys_and_new_ones(with_env, store, instance):
    with with_env(instance.variables) as server:
        assert keys_after_a_write(server, store) == ("key-3", "token-3")
        store.expired_keys.add("key-3")
        assert keys_after_a_write(server, store) == ("key-6", "token-6")


def test_the_instance_is_asked_last_and_only_if_it_may_be(with_env, instance):
    with_env(instance.variables | KEYS).start()
    for off in [{"AWS_EC2_METADATA_DISABLED": "TRUE"}, {"FRESHBERG_NO_MANAGED_IDENTITY": "true"}]:
        assert "found no S3 keys" in failed_start(with_env(instance.variables | off))
    assert not instance.requests


def test_an_instance_with_no_usable_role_says_so(with_env, instance):
    instance.fault = (200, {"Code": "AssumeRoleUnauthorizedAccess"})
    assert "the role's trust policy" in failed_start(with_env(instance.variables))
    instance.role = None
    assert "found no S3 keys" in failed_start(with_env(instance.variables))
