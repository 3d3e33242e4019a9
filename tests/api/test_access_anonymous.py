"""Without authentication, neither another machine nor a web page may use the catalog."""

import pytest

from harness import namespace_path, run_freshberg, unique_name
from harness.access import ADMIN_SECRET, SignedIn


def status_for(rest, **headers):
    return rest.send("GET", "/v1/config", headers=headers).status_code


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--listen=0.0.0.0:0"], "give --admin-secret, or --allow-anonymous"),
        (["--listen=127.0.0.1:0", "--allow-anonymous", "--admin-secret=x"], "only one of them"),
    ],
)
def test_the_server_refuses_to_start_exposed(tmp_path, flags, cause):
    # No server could start on this warehouse, even if the check were gone.
    result = run_freshberg("serve", f"--data-dir={tmp_path}", "--warehouse=none://", *flags)
    assert result.returncode != 0
    assert cause in result.stderr


@pytest.mark.parametrize(
    "origin",
    ["https://site.example", "null", "http://127.0.0.1:1", "http://127.0.0.1", "{}.site.example"],
)
def test_a_page_of_another_origin_changes_nothing(server, rest, origin):
    name = unique_name("ns")
    headers = {"Origin": origin.format(server.url), "Content-Type": "text/plain"}
    body = f'{{"namespace": ["{name}"]}}'
    error = rest.error("POST", "/v1/namespaces", 403, data=body, headers=headers)
    assert "--admin-secret" in error["message"]
    rest.error("GET", namespace_path(name), 404)


def test_a_page_of_the_servers_own_origin_is_served(server, rest):
    assert status_for(rest, Origin=server.url) == 200


@pytest.mark.parametrize(
    "host", ["site.example", "localhost.site.example:8181", "127.0.0.1.site.example", "catalog"]
)
def test_a_name_that_was_pointed_at_this_machine_is_refused(rest, host):
    headers = {"Host": host, "Origin": f"http://{host}"}
    assert "--allow-host" in rest.error("GET", "/v1/config", 403, headers=headers)["message"]
    rest.get("/healthz", headers=headers)


@pytest.mark.parametrize("host", ["localhost:1", "LOCALHOST.", "app.localhost", "[::1]:8181"])
def test_the_machines_own_names_are_served(rest, host):
    assert status_for(rest, Host=host) == 200


def test_allow_host_adds_names_as_people_type_them(start_server):
    names = ["--allow-host", "Lake.example", "--allow-host", " https://other.example:8443/ "]
    rest = start_server("--allow-anonymous", *names).rest
    for host in ["lake.example:8181", "other.example", "container"]:
        assert status_for(rest, Host=host) == 200
    assert status_for(rest, Host="sub.lake.example") == 403
    assert status_for(rest, Host="lake.example", Origin="http://other.example") == 403


def test_any_host_may_be_allowed_and_still_no_other_origin(start_server):
    rest = start_server("--allow-host", "*").rest
    assert status_for(rest, Host="site.example") == 200
    assert status_for(rest, Origin="http://site.example") == 403


def test_with_authentication_the_token_alone_decides(start_server):
    admin = SignedIn(start_server("--admin-secret", ADMIN_SECRET).url)
    assert status_for(admin, Host="lake.example", Origin="http://site.example") == 200


def test_nobody_can_plant_a_client_or_a_grant_for_later(rest):
    grant = {"principal": "user:x", "privilege": "admin"}
    for path, body in [("/v1/access/clients", {"name": "x"}), ("/v1/access/grants", grant)]:
        assert "no authentication" in rest.error("POST", path, 400, json=body)["message"]
