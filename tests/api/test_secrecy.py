"""No secret or token reaches the log or the database, wherever a caller puts it."""

import hashlib
import subprocess
from urllib.parse import quote_plus

from harness import RestClient
from harness.access import ADMIN_SECRET, SignedIn, request_token
from harness.postgres import postgres_program
from harness.wire import Wire

ME = "/v1/access/me"
TOKENS = "/v1/oauth/tokens"
LOGIN = {"grant_type": "client_credentials"}
EXCHANGE = {"grant_type": "urn:ietf:params:oauth:grant-type:token-exchange"}


def misplace(server, caller, secret):
    """Sends the secret wherever a hurried person or a broken client might put it."""
    text = quote_plus(secret)
    for body in [f"client_secret={text}%", f"{text}=%", f"grant_type={text}", f'["{text}"]']:
        caller.send("POST", TOKENS, data=body)
    for form in [LOGIN | {"client_id": secret}, EXCHANGE | {"subject_token": f"{secret}x"}]:
        caller.send("POST", TOKENS, data=form)
    for value in [secret, f"Bearer {secret}x", f"Bearer Bearer {secret}", f"Basic {secret}"]:
        caller.send("GET", ME, headers={"Authorization": value})
    for target in [
        f"POST {TOKENS}?client_secret={text}",
        f"POST {TOKENS}?client_secret={text}%",
        f"POST {TOKENS}&client_secret={text}",
        f"GET {TOKENS}?client_secret={text}",
        f"GET {ME}?access_token={text}%zz",
        f"GET /v1/namespaces/hidden/tables/t?access_token={text}",
    ]:
        with Wire(server.port) as wire:
            wire.send_head(target, f"Authorization: Bearer {caller.token}")
            wire.response()
    for header in [f"Authorization Bearer {secret}", f"Content-Length: {secret}", f" {secret}"]:
        with Wire(server.port) as wire:
            wire.send_head(f"POST {TOKENS}", header, "Connection: close")
            wire.socket.recv(1000)


def test_neither_the_log_nor_the_database_holds_a_secret(start_server):
    server = start_server(f"--admin-secret={ADMIN_SECRET}", "--log-level=debug")
    rest = SignedIn(server.url)
    client = rest.new_client()
    token = request_token(RestClient(server.url), client.name, client.secret)
    for secret in [ADMIN_SECRET, client.secret, token]:
        misplace(server, client, secret)
    for secret in [client.secret, token]:
        client.send("GET", f"{ME}?{secret}")
        client.send("GET", f"/v1/namespaces/{secret}/tables/t")
        rest.send("DELETE", f"/v1/access/clients/{secret}")
        rest.send("POST", "/v1/access/clients", json={"name": f"{client.name}:{secret}"})
    client.send("GET", "/v1/namespaces/fbt_facade/tables/t")

    dump = subprocess.run(
        [postgres_program("pg_dump"), server.database], capture_output=True, text=True, check=True
    ).stdout
    assert all(hashlib.sha256(one.encode()).hexdigest() in dump for one in [client.secret, token])
    assert hashlib.sha256(ADMIN_SECRET.encode()).hexdigest() not in dump
    telling = ["odd%", client.secret[4:20], token[4:20], rest.token[4:20]]
    lines = (server.log + dump).splitlines()
    assert [line for line in lines if any(part in line for part in telling)] == []
    assert "fbt_facade" in server.log and "fbt_facade" in dump
