"""The tokens of an outside issuer."""

import hmac
import json
import random
import ssl
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import Server, unique_name, wait_until
from harness.access import ADMIN_SECRET, SignedIn
from harness.issuer import AUDIENCE, Issuer, Key, bearing, encode, openssl
from harness.server import run_freshberg

ME = "/v1/access/me"
EXCHANGE = "urn:ietf:params:oauth:grant-type:token-exchange"


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    folder = tmp_path_factory.mktemp("keys")
    return {kind: Key(folder, kind) for kind in [1024, 2048, "P-256", "P-384", "P-521"]}


@pytest.fixture(scope="module")
def issuer(tmp_path_factory, keys):
    rsa = keys[2048].public
    with Issuer(tmp_path_factory.mktemp("issuer")) as running:
        running.keys += [
            "not a key",
            {"kty": "OKP", "kid": "edwards", "crv": "Ed25519", "x": encode(bytes(32))},
            {"kty": "oct", "kid": "shared", "k": encode(bytes(32))},
            {"kty": "RSA", "kid": "broken", "n": "?", "e": ""},
            keys["P-256"].public | {"kid": "off-curve", "y": keys["P-256"].public["x"]},
            rsa | {"kid": "encrypting", "use": "enc"},
            {"kty": "RSA", "kid": "wrapping", "n": rsa["n"], "e": "AQAB", "key_ops": ["wrapKey"]},
            rsa | {"kid": "only-ps256", "alg": "PS256"},
            *(keys[kind].public for kind in [1024, 2048, "P-384", "P-521"]),
        ]
        yield running


@pytest.fixture(scope="module")
def shared_server(tmp_path_factory, postgres, issuer):
    with Server(
        tmp_path_factory.mktemp("oidc"),
        f"--admin-secret={ADMIN_SECRET}",
        *issuer.server_flags,
        "--oidc-audience=second",
        "--oidc-algorithms= rs256, RS512,PS256 ES256,ES384,ES512,",
        "--log-level=debug",
        database=postgres.new_database(),
    ) as server:
        yield server


@pytest.fixture
def rest(server):
    return SignedIn(server.url)


@pytest.fixture
def own_issuer(tmp_path):
    with Issuer(tmp_path) as running:
        yield running


@pytest.fixture
def start_trusting(start_server, own_issuer):
    return lambda *flags: start_server(
        f"--admin-secret={ADMIN_SECRET}", *own_issuer.server_flags, *flags
    )


def principal(server, token):
    return bearing(server.url, token).get(ME)["principal"]


def refusal(server, token, status=401):
    return bearing(server.url, token).error("GET", ME, status)["message"]


def status_of(server, token):
    return bearing(server.url, token).send("GET", ME).status_code


@pytest.mark.parametrize(
    ("kind", "algorithm"),
    [(2048, "RS256"), (2048, "RS512"), (2048, "PS256"), ("P-384", "ES384"), ("P-521", "ES512")],
)
def test_each_allowed_algorithm_is_accepted(server, issuer, keys, kind, algorithm):
    assert principal(server, issuer.token(keys[kind], {"alg": algorithm})) == "user:analyst"


def test_tokens_are_accepted_in_the_shapes_that_providers_give_them(server, issuer, keys):
    now = time.time()
    for token in [
        issuer.token(aud=["account", AUDIENCE]),
        issuer.token(aud="second"),
        issuer.token(iss=f"{issuer.url}/"),
        issuer.token(exp=now + 100.5, nbf=now + 20),
        issuer.token(exp=now - 1),
        issuer.token(keys[2048], {"kid": None, "typ": "at+jwt"}),
        issuer.token(groups=[f"a-group-with-a-long-name-{number}" for number in range(500)]),
    ]:
        assert principal(server, token) == "user:analyst"


@pytest.mark.parametrize(
    ("claims", "cause"),
    [
        ({"iss": "https://other.example"}, 'issuer, "https://other.example", is not'),
        ({"iss": None}, "--oidc-issuer"),
        ({"aud": ["one", "two"]}, 'audience, "one, two", is not'),
        ({"aud": f"{AUDIENCE}-2"}, "--oidc-audience"),
        ({"aud": None}, "--oidc-audience"),
        ({"exp": int(time.time()) - 31}, "has expired"),
        ({"exp": None}, 'needs an "exp" claim'),
        ({"exp": "9999999999"}, "must be numbers"),
        ({"nbf": 1e300}, "not valid yet"),
        ({"nbf": "0"}, "must be numbers"),
        ({"sub": None}, 'needs a "sub" claim'),
        ({"sub": ""}, 'needs a "sub" claim'),
        ({"sub": ["analyst"]}, 'needs a "sub" claim'),
        ({"sub": "x" * 256}, "at most 255 bytes"),
        ({"sub": "analyst\0more"}, "not a well-formed"),
        ({"padding": "x" * 25000}, "longer than 32 KiB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_wrong_claim_is_refused_by_name(server, issuer, claims, cause):
    assert cause in refusal(server, issuer.token(**claims))


def test_a_token_in_use_ends_when_it_expires(server, issuer):
    def token_with_a_moment_left():
        token = issuer.token(exp=time.time() - 29)
        return token if status_of(server, token) == 200 else None

    token = wait_until(token_with_a_moment_left)
    wait_until(lambda: status_of(server, token) == 401, "the token to expire")


@pytest.mark.parametrize(
    ("kind", "header", "cause"),
    [
        (2048, {"alg": "RS384"}, "not among --oidc-algorithms"),
        (2048, {"kid": "unknown"}, 'no RS256 key with the token\'s id, "unknown"'),
        (2048, {"kid": "encrypting"}, "no RS256 key"),
        (2048, {"kid": "wrapping"}, "no RS256 key"),
        (2048, {"kid": "only-ps256"}, "no RS256 key"),
        (2048, {"kid": "shared"}, "no RS256 key"),
        (2048, {"alg": "ES256"}, "no ES256 key"),
        (2048, {"kid": "broken"}, "signature is wrong"),
        (2048, {"kid": 7}, "not a well-formed"),
        (2048, {"crit": ["b64"], "b64": True}, "crit"),
        (1024, {}, "fewer than 2,048 bits"),
        ("P-384", {"alg": "ES256"}, "no ES256 key"),
        ("P-256", {"kid": "off-curve"}, "signature is wrong"),
        ("P-256", {"kid": None}, "signature is wrong"),
    ],
)
def test_only_a_published_key_of_the_right_kind_counts(server, issuer, keys, kind, header, cause):
    assert cause in refusal(server, issuer.token(keys[kind], header))


def test_a_key_that_the_token_itself_offers_is_not_used(server, issuer, own_issuer):
    header = {"jwk": own_issuer.key.public, "jku": f"{own_issuer.url}/keys"}
    assert "no ES256 key" in refusal(server, issuer.token(own_issuer.key, header))
    assert not own_issuer.requests


@pytest.mark.parametrize("algorithm", ["none", "None", "HS256"])
def test_unsigned_and_hmac_tokens_are_refused(server, issuer, algorithm):
    text = f"{encode({'alg': algorithm, 'kid': 'shared'})}.{issuer.token().split('.')[1]}"
    signature = hmac.digest(bytes(32), text.encode(), "sha256") if algorithm == "HS256" else b""
    assert "--oidc-algorithms" in refusal(server, f"{text}.{encode(signature)}")


def test_a_damaged_token_is_refused_and_never_logged(server, issuer, keys):
    chance = random.Random(5)
    for key in [issuer.key, keys[2048]]:
        token = issuer.token(key)
        assert principal(server, token) == "user:analyst"
        header, claims, signature = token.split(".")
        damaged = [
            f"{header}.{issuer.token(sub='other').split('.')[1]}.{signature}",
            f"{header}.{claims}.",
            f"{header}.{claims}.{encode(bytes(64))}",
            f"{header}.{claims}",
            f"{token}.{signature}",
            f"{header}.{encode([])}.{signature}",
            "..",
        ]
        for _ in range(60):
            # The last character has bits that mean nothing.
            at = chance.randrange(len(token) - 2)
            inserted = chance.choice(["", "A" + token[at], ".", "=", "\xe9", "%00"])
            damaged.append(token[:at] + inserted + token[at + 1 :])
        assert [one for one in damaged if status_of(server, one) != 401] == []
        assert signature[:20] not in server.log
    assert all(line.startswith("time=") for line in server.log.splitlines())


def test_a_user_has_its_own_grants_and_those_of_its_groups(server, rest, issuer):
    user, group, own, shared, other = (unique_name("one") for _ in range(5))
    group += ' {"R&D", \\é}'
    for name, holder in [(own, f"user:{user}"), (shared, f"group:{group}"), (other, "group:x")]:
        rest.post("/v1/namespaces", {"namespace": [name]})
        rest.grant(holder, "read", name)

    def visible(**claims):
        catalog = server.catalog({"token": issuer.token(**claims)})
        return {name for [name] in catalog.list_namespaces()}

    assert visible(sub=user) == {own}
    assert visible(sub=user, groups=["unknown", 7, group]) == {own, shared}
    assert visible(groups=group) == {shared}
    assert visible(sub=group, groups=[user]) == set()


def test_an_outside_token_is_never_a_client(server, rest, issuer):
    client = rest.new_client("admin")
    for name in ["admin", client.name]:
        outsider = bearing(server.url, issuer.token(sub=name, groups=[name], client_id=name))
        assert outsider.get(ME) == {
            "principal": f"user:{name}",
            "groups": [f"group:{name}"],
            "grants": [],
        }
        outsider.error("GET", "/v1/access/clients", 403)


@pytest.mark.parametrize("field", ["subject_token", "actor_token"])
def test_an_outside_token_is_not_traded_for_one_of_ours(server, issuer, field):
    token = issuer.token()
    form = {"grant_type": EXCHANGE, "subject_token": "anything", field: token}
    answer = bearing(server.url, token).call("POST", "/v1/oauth/tokens", 400, data=form)
    assert answer["error"] == "invalid_grant"
    assert "use it as it is" in answer["error_description"]
    assert principal(server, token) == "user:analyst"


def test_an_outside_token_cannot_be_revoked_here(server, issuer):
    outsider = bearing(server.url, issuer.token())
    assert "until it expires" in outsider.error("DELETE", f"{ME}/token", 400)["message"]


def test_other_claims_can_name_the_user_and_the_groups(start_trusting, own_issuer):
    server = start_trusting(
        "--oidc-user-claim=email",
        "--oidc-groups-claim=realm.roles",
        f"--oidc-issuer={own_issuer.url}/.well-known/openid-configuration",
        f"--oidc-jwks-url={own_issuer.url}/keys",
    )
    SignedIn(server.url).grant("group:ops", "monitor")
    for claims in [{"realm": {"roles": ["ops"]}}, {"realm.roles": "ops"}]:
        token = own_issuer.token(email="a@b.example", email_verified=True, **claims)
        caller = bearing(server.url, token).get(ME)
        assert (caller["principal"], len(caller["grants"])) == ("user:a@b.example", 1)
    assert "not verified" in refusal(server, own_issuer.token(email="a@b", email_verified=False))
    assert {request.path for request in own_issuer.requests} == {"/keys"}


def test_many_tokens_of_a_new_key_work_at_once_on_one_reading(start_trusting, own_issuer, keys):
    server = start_trusting()
    assert principal(server, own_issuer.token()) == "user:analyst"
    refusal(server, own_issuer.token(keys[2048], aud="another service"))
    own_issuer.keys.append(keys[2048].public)
    tokens = [own_issuer.token(keys[2048]) for _ in range(8)]
    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(lambda token: status_of(server, token), tokens)) == {200}
    assert own_issuer.key_readings == 2

    started = time.monotonic()
    _, rest_of_token = tokens[0].split(".", 1)
    for number in range(50):
        refusal(server, f"{encode({'alg': 'RS256', 'kid': str(number)})}.{rest_of_token}")
    assert own_issuer.key_readings <= 3 + (time.monotonic() - started) // 5


def test_a_withdrawn_key_stops_working(start_trusting, own_issuer, keys):
    own_issuer.keys.append(keys[2048].public)
    server = start_trusting("--oidc-key-refresh=200ms")
    withdrawn, kept = own_issuer.token(), own_issuer.token(keys[2048])
    assert status_of(server, withdrawn) == 200
    del own_issuer.keys[0]
    wait_until(lambda: status_of(server, withdrawn) == 401, "the key to be withdrawn")
    assert status_of(server, kept) == 200
    own_issuer.keys.clear()
    wait_until(lambda: status_of(server, kept) == 503, "the last key to be withdrawn")


def test_known_keys_outlast_an_outage_for_a_while(start_trusting, own_issuer, keys):
    server = start_trusting("--oidc-key-refresh=400ms")
    first, second, strange = own_issuer.token(), own_issuer.token(), own_issuer.token(keys[2048])
    assert status_of(server, first) == 200
    own_issuer.fault = (500, "down")
    wait_until(lambda: "status 500" in server.log, "a failed reading")
    assert status_of(server, second) == 200
    assert "keys could not be read" in refusal(server, strange, 503)

    wait_until(lambda: status_of(server, first) == 503, "the keys to grow too old")
    assert SignedIn(server.url).get(ME)["principal"] == "admin"
    own_issuer.fault = None
    wait_until(lambda: status_of(server, first) == 200, "the keys to be read again")
    assert server.log.count("issuer's keys not read") == 1


@pytest.mark.parametrize(
    ("fault", "discovery", "cause"),
    [
        ((200, "<html>"), {}, "the discovery document: "),
        ((200, json.dumps({"padding": "x" * 2**20})), {}, "larger than the limit"),
        (None, {"issuer": "https://other.example"}, "names another issuer"),
        (None, {"jwks_uri": "file:///keys"}, "must start with http"),
    ],
    ids=["no JSON", "too large", "another issuer", "a file"],
)
def test_a_broken_issuer_is_a_503_and_a_line_in_the_log(
    start_trusting, own_issuer, fault, discovery, cause
):
    own_issuer.fault, own_issuer.discovery = fault, discovery
    server = start_trusting()
    assert "log says why" in refusal(server, own_issuer.token(), 503)
    assert cause in server.log


def test_a_silent_issuer_holds_up_neither_start_nor_stop(start_trusting, own_issuer):
    released = threading.Event()
    own_issuer.answer = lambda _: released.wait(60) and None
    try:
        server = start_trusting()
        assert SignedIn(server.url).get(ME)["principal"] == "admin"
        wait_until(lambda: own_issuer.requests, "a reading")
        server.stop()
    finally:
        released.set()


def test_an_https_issuer_needs_a_trusted_certificate(start_server, tmp_path):
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=issuer"
    names = ["-addext", "subjectAltName=IP:127.0.0.1"]
    openssl(*request.split(), *names, "-keyout", key, "-out", certificate)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    issuer = Issuer(tmp_path)
    issuer.socket = context.wrap_socket(issuer.socket, server_side=True)
    issuer.url = issuer.url.replace("http", "https")
    with issuer:
        server = start_server(f"--admin-secret={ADMIN_SECRET}", *issuer.server_flags)
        refusal(server, issuer.token(), 503)
        assert "certificate" in server.log
        server.flags.append(f"--oidc-ca-file={certificate}")
        server.restart()
        assert principal(server, issuer.token()) == "user:analyst"


LOCAL = "--oidc-issuer=http://127.0.0.1:1"
COMPLETE = [f"--admin-secret={ADMIN_SECRET}", LOCAL, "--oidc-audience=a"]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (COMPLETE[1:], "needs --admin-secret"),
        (COMPLETE[:2], "needs --oidc-audience"),
        ([*COMPLETE[:2], "--oidc-audience= "], "--oidc-audience"),
        ([COMPLETE[0], "--oidc-audience=a"], "need --oidc-issuer"),
        ([*COMPLETE, "--oidc-issuer=http://login.invalid"], "--oidc-issuer: the URL must be https"),
        ([*COMPLETE, "--oidc-issuer=login.invalid"], "must start with http:// or https://"),
        ([*COMPLETE, "--oidc-issuer=https://me:word@login.invalid"], "a user or a password"),
        ([*COMPLETE, "--oidc-jwks-url=http://login.invalid"], "--oidc-jwks-url: the URL must be"),
        ([*COMPLETE, "--oidc-algorithms=RS256,HS256"], '"HS256" is not one of the public-key'),
        ([*COMPLETE, "--oidc-algorithms=none"], '"none" is not one of the public-key'),
        ([*COMPLETE, "--oidc-algorithms=,"], "at least one algorithm"),
        ([*COMPLETE, "--oidc-user-claim=nickname"], '"nickname" is a display name'),
        ([*COMPLETE, '--oidc-scope=a"b'], "--oidc-scope: a scope is made of ASCII"),
        ([*COMPLETE, "--oidc-ca-file=absent.pem"], "--oidc-ca-file: cannot read"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unsafe_or_incomplete_flags_stop_the_start(tmp_path, flags, cause):
    result = run_freshberg("serve", "--listen=127.0.0.1:0", "--data-dir", tmp_path, *flags)
    assert result.returncode != 0
    assert cause in result.stderr
