"""The address, the sign-in and the certificates, and that no secret shows."""

import logging
import subprocess
import traceback

import pytest

from freshberg import AccessError, Client, FreshbergError, ParameterError, UnavailableError
from harness import RawTable
from harness.access import SignedIn


@pytest.mark.parametrize("kind", ["credential", "token"])
def test_a_secret_may_come_in_each_way(server, shop, monkeypatch, tmp_path, kind):
    table, secret, file = shop.fresh().dotted, getattr(shop.monitor, kind), tmp_path / "secret"
    file.write_text(f"{secret}\r\n")
    monkeypatch.setenv("FRESHBERG_URL", server.url)
    with pytest.raises(AccessError, match=r"needs you to sign in.*FRESHBERG_CREDENTIAL"):
        Client().require(table)
    for name, value in (kind, secret), (f"{kind}_file", file):
        assert table in Client(**{name: value}).require(table)
        with monkeypatch.context() as patch:
            patch.setenv(f"FRESHBERG_{name.upper()}", f'"{value}"')
            assert table in Client().require(table)


def test_an_argument_wins_and_then_the_credential(server, shop, admin, monkeypatch):
    table = shop.fresh().dotted
    monkeypatch.setenv("FRESHBERG_TOKEN", "fbt_wrong")
    monkeypatch.setenv("FRESHBERG_CREDENTIAL", admin.credential)
    assert table in Client(server.url).require(table)
    monkeypatch.setenv("FRESHBERG_CREDENTIAL", "etl:fbs_wrong")
    assert table in Client(server.url, token=f"Bearer {admin.token}").require(table)
    assert table in Client(server.url, credential=shop.monitor.secret).require(table)


def test_the_address_may_be_pasted_in_any_form(server, monkeypatch):
    monkeypatch.setenv("FRESHBERG_URL", "")
    assert repr(Client()) == "Client('http://127.0.0.1:8181')"
    for ending in "/", "/v1", "/v1/", "/v1/config", "\n":
        assert repr(Client(server.url + ending)) == f"Client('{server.url}')"
    assert repr(Client(server.url.removeprefix("http://"))) == f"Client('{server.url}')"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"url": "https://etl:hunter2@127.0.0.1"}, "no query, user name or password"),
        ({"url": "ftp://127.0.0.1"}, "with http or https"),
        ({"url": ""}, "with http or https"),
        ({"token": "hunter2", "credential": "etl:hunter2"}, "both a token and a credential"),
        ({"token": "hunter2", "token_file": "x"}, "both token and token_file"),
        ({"token": "hunter2\nhunter2"}, "no spaces"),
        ({"credential": ""}, "credential: it must be text that is not empty"),
        ({"credential_file": "etl:hunter2"}, "credential_file: cannot read the file: No such"),
        ({"ca_cert": __file__}, "cannot read certificates from"),
    ],
)
def test_a_bad_setting_gets_the_cause(arguments, cause):
    with pytest.raises(ParameterError, match=cause) as raised:
        Client(**arguments)
    assert "hunter2" not in "".join(traceback.format_exception(raised.value))


def test_a_rotated_token_is_read_again(server, shop, admin, tmp_path):
    table, file = shop.fresh().dotted, tmp_path / "token"
    file.write_text(shop.monitor.token)
    client = Client(server.url, token_file=file)
    admin.delete(f"/v1/access/clients/{shop.monitor.name}/tokens")
    with pytest.raises(AccessError, match="refused the token"):
        client.require(table)
    file.write_text(SignedIn(server.url, shop.monitor.name, shop.monitor.secret).token)
    assert table in client.require(table)


def test_no_secret_shows(shop, relay, caplog):
    caplog.set_level(logging.DEBUG)
    table = shop.stale().dotted

    def echo(request):
        said = f"{request.headers} {request.body}"
        return 400, "" if request.method == "HEAD" else {"error": {"message": said}}

    def echo_gates(request):
        return echo(request) if "freshness" in request.path else relay.pass_on(request)

    shown = []
    for answer in relay.pass_on, echo, echo_gates:
        relay.answer = answer
        for login in {"credential": shop.monitor.credential}, {"token": shop.monitor.token}:
            client = Client(relay.url, **login)
            with pytest.raises(FreshbergError) as raised:
                client.wait(table, timeout="200ms")
            shown += [*traceback.format_exception(raised.value), repr(client._session.settings)]
            shown += [repr(client), repr(vars(client)), repr(vars(raised.value))]
    text = "".join(shown) + caplog.text
    assert "Bearer ***" in text and "client_secret=***" in text
    assert "fbs_" not in text and "fbt_" not in text


def test_a_private_authority_is_trusted_only_if_it_is_named(new_server, tmp_path, monkeypatch):
    command = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
        " -subj /CN=server -addext subjectAltName=IP:127.0.0.1 -keyout own.key -out own.pem"
    )
    subprocess.run(command.split(), cwd=tmp_path, check=True, capture_output=True)
    server = new_server("--tls-cert", tmp_path / "own.pem", "--tls-key", tmp_path / "own.key")
    server.authority = tmp_path / "own.pem"
    server.start().rest.post("/v1/namespaces", {"namespace": ["sales"]})
    table = RawTable.create(server.rest, "sales").dotted
    with pytest.raises(UnavailableError, match="certificate verify failed"):
        Client(server.url).contract(table)
    assert Client(server.url, ca_cert=server.authority).contract(table).reasons == ("no-data",)
    monkeypatch.setenv("FRESHBERG_CA_CERT", str(server.authority))
    assert Client(server.url).contract(table).reasons == ("no-data",)
