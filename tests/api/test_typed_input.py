"""What people type and paste either works, or is refused with its cause."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from harness import RawTable, namespace_path, unique_name
from harness.access import SignedIn
from harness.commands import Commands
from harness.manifests import surveyed
from harness.regions import with_past
from harness.server import run_freshberg
from harness.wire import Wire


def refusal(response, status=400):
    assert response.status_code == status, response.text
    return response.json()["error"]["message"]


def set_policy(rest, table, **settings):
    changes = {key.replace("_", "-"): value for key, value in settings.items()}
    return rest.send("PUT", f"{table.path}/freshness/policy", json=changes)


def register_with(rest, namespace, properties):
    """A table whose file already has the properties, as one of an earlier release may."""
    table = RawTable.create(rest, namespace, name="old")
    table.add_snapshot()
    file = table.load()["metadata-location"]
    rest.post(f"{table.path}/unregister", {})
    with open(file.removeprefix("file://"), "r+") as stored:
        metadata = json.load(stored) | {"properties": properties}
        stored.seek(0)
        stored.truncate()
        json.dump(metadata, stored)
    rest.post(f"{namespace_path(namespace)}/register", {"name": "old", "metadata-location": file})
    return table


def test_variables_and_secrets_may_come_with_their_quotes(start_server, tmp_path):
    secret = "a long secret #1 of ours"
    variables = {
        "FRESHBERG_WAREHOUSE": f'"{tmp_path}/lake"',
        "FRESHBERG_ALLOW_LOCATION": f"'{tmp_path}/disk #2,{tmp_path}/b'",
        "FRESHBERG_ADMIN_SECRET": f'"{secret}"\r',
        "FRESHBERG_TRINO_URL": '""',
    }
    server = start_server(env=variables, cwd=tmp_path)
    SignedIn(server.url, secret=variables["FRESHBERG_ADMIN_SECRET"])
    admin = SignedIn(server.url, secret=secret)
    admin.post("/v1/namespaces", {"namespace": ["sales"]})
    table = RawTable.create(admin, "sales")
    assert table.load()["metadata"]["location"].startswith(f"file://{tmp_path}/lake/")
    RawTable.create(admin, "sales", name="other", location=f"file://{tmp_path}/b/other")
    (tmp_path / "credential").write_text(f"'admin:{secret}'\n")
    freshberg = Commands(f'"{server.url}"', FRESHBERG_CREDENTIAL_FILE=f'"{tmp_path}/credential"')
    assert "sales.other" in freshberg("status")


def test_a_generated_secret_is_not_taken_for_a_variable(start_server):
    secret = "k7${9q}Zr${w!x2}Lm4${Tb"
    SignedIn(start_server(env={"FRESHBERG_ADMIN_SECRET": secret}).url, secret=secret)


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("WAREHOUSE", "/srv/lake # the big disk", "a comment"),
        ("WAREHOUSE", '"/srv/lake', "does not close"),
        ("WAREHOUSE", "$HOME/lake", "nothing has expanded"),
        ("ADMIN_SECRET", "${SECRET_OF_OURS}", "nothing has expanded"),
        ("ADMIN_SECRET", "of-ours-${STAGE:-test}", "nothing has expanded"),
    ],
)
def test_what_only_a_shell_would_read_is_refused(tmp_path, name, value, cause):
    variables = {f"FRESHBERG_{name}": value}
    result = run_freshberg("serve", "--listen=no address", env=variables, cwd=tmp_path)
    assert result.returncode == 2 and f"FRESHBERG_{name}: " in result.stderr
    assert cause in result.stderr and value not in result.stderr


def upstream_names(rest, table):
    found = rest.get(f"{table.path}/freshness/upstreams")["upstreams"]
    return [(each["identifier"]["name"], each["kind"]) for each in found]


def test_upstreams_may_stand_on_separate_lines(server, rest, namespace):
    *_, sums = (RawTable.create(rest, namespace, name=name) for name in ["a", "b", "sums"])
    set_policy(rest, sums, upstreams=f"\r\n  {namespace}.a\r\n  {namespace}.\n b\r\n")
    assert upstream_names(rest, sums) == [("a", "table"), ("b", "table")]
    listed = f"upstreams={namespace}.b\n{namespace}.a"
    shown = Commands(server.url)("policy", "set", f"{namespace}.sums", listed)
    assert f"{namespace}.b, {namespace}.a" in shown
    assert upstream_names(rest, sums) == [("b", "table"), ("a", "table")]


def test_a_list_in_another_form_is_refused_unless_its_names_are_quoted(rest, namespace):
    table = RawTable.create(rest, namespace)
    for text in ["raw.a raw.b", "raw.a\\nraw.b", "- raw.a\n- raw.b", "['raw.a', 'raw.b']"]:
        assert "commas or line breaks" in refusal(set_policy(rest, table, upstreams=text))
        named = {"scope": text, "settings": {}}
        assert "commas" in refusal(rest.send("PUT", "/v1/freshness/policies/lists", json=named))
    assert set_policy(rest, table, upstreams='raw."a raw".b, raw.order lines').ok


def test_a_key_with_other_separators_is_refused_and_ones_own_is_kept(rest, namespace):
    def update(key):
        path = f"{namespace_path(namespace)}/properties"
        return rest.send("POST", path, json={"updates": {key: "5m"}})

    for key in [
        *("freshness_stale_after", "freshness-stale-after", "FRESHNESS_STALE_AFTER"),
        *("freshnessStaleAfter", "freshnes.stale-after", "freshberg.stale-after"),
        *("'freshness.stale-after'", "stale-after"),
    ]:
        assert 'did you mean "freshness.stale-after"' in refusal(update(key))
    own = ["freshness_sla", "fresh_owner_id", "freshdesk.owner", "freshness_sla_deadline"]
    table = RawTable.create(rest, namespace, dict.fromkeys(own, "7"))
    assert "did you mean" in refusal(set_policy(rest, table, **{"freshnessStaleAfter": "5m"}))
    assert table.contract()["health"]["findings"] == []


def test_stale_after_below_warn_after_is_refused_where_both_are_set(rest, namespace):
    update = {"updates": {"freshness.warn-after": "1h"}}
    rest.post(f"{namespace_path(namespace)}/properties", update)
    table = RawTable.create(rest, namespace)
    assert set_policy(rest, table, stale_after="5m").json()["problems"] == []
    assert "warn-after (10 min) is above" in refusal(set_policy(rest, table, warn_after="10m"))
    assert set_policy(rest, table, warn_after="2m").ok
    assert "stale-after (1 min)" in refusal(set_policy(rest, table, stale_after="1m"))


def test_what_is_stored_is_judged_as_before_and_its_faults_are_named(server, rest, namespace):
    limits = {"freshness.stale-after": "1000d", "freshness.warn-after": "2000d"}
    table = register_with(rest, namespace, limits | {"freshness_owner": "ingest"})
    table.add_snapshot()
    assert table.contract()["status"] == "fresh"
    misspelt, order = set_policy(rest, table, owner="ingest").json()["problems"]
    assert "freshness_owner" in misspelt and "is above" in order
    shown = Commands(server.url)("policy", "unset", f"{namespace}.old", "freshness_owner")
    assert "freshness_owner" not in shown


def test_a_webhook_that_could_never_fire_is_refused(rest, namespace):
    path = f"/v1/freshness/webhooks/{unique_name('hook')}"

    def put(value):
        return rest.send("PUT", path, json={"url": rest.url, "namespace": value})

    assert 'in field "namespaces"' in refusal(put([namespace, "marts"]))
    assert 'in field "namespaces"' in refusal(put([f"{namespace}.eu"]))
    assert "nor a pattern" in refusal(put(f"{namespace}*"))
    assert f'did you mean "{namespace}"' in refusal(put(namespace.upper()))
    planned = put(f"{namespace}.planned").json()
    assert put(planned["namespace"]).ok
    rest.delete(path)


def test_a_byte_order_mark_is_passed_over_and_other_invisible_characters_are_named(rest):
    def post(text):
        return rest.send("POST", "/v1/namespaces", data=text.encode())

    assert post("\ufeff" + json.dumps({"namespace": [unique_name("marked")]})).ok
    assert "an invisible character" in refusal(post('{"namespace":\u00a0["a"]}'))


@pytest.mark.parametrize("query", ["search=" + "a" * 65400, "a=b&" * 1000], ids=["long", "many"])
def test_a_url_that_fills_the_connection_gets_an_error_like_any_other(server, query):
    with Wire(server.port) as wire:
        wire.send_head(f"GET /v1/freshness?{query}")
        response, body = wire.response()
    assert response.status == 414 and "its URL" in json.loads(body)["error"]["message"]


def test_a_page_size_over_the_limit_is_refused_except_where_iceberg_makes_it_a_bound(rest):
    assert "at most 10,000" in refusal(rest.send("GET", "/v1/freshness/events?pageSize=10001"))
    rest.get("/v1/freshness/policies?pageSize=10000")
    rest.get("/v1/namespaces?pageToken=&pageSize=10001")


def test_commands_tell_of_every_limit_and_of_a_learned_one_only_without_any(
    server, rest, namespace
):
    freshberg = Commands(server.url)
    times = [datetime.now(UTC) - timedelta(hours=hours) for hours in range(26, 0, -1)]
    surveyed(with_past(rest, namespace, times).rename("daily"))
    assert "With no limit set" in freshberg("policy", f"{namespace}.daily")
    settings = ["deadline=0 6 1 1 *", "deadline-window=1h", "time-zone=Europe/Berlin"]
    assert "With no limit set" not in freshberg("policy", "set", f"{namespace}.daily", *settings)
    shown = freshberg("status", f"{namespace}.daily")
    assert "Limits       deadline 0 6 1 1 * (table)" in shown and "Europe/Berlin" in shown
    assert "due in " in freshberg("status", f"{namespace}.")
