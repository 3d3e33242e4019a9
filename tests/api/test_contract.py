"""The contract in each of its channels."""

import pytest

from harness import RawTable, instant, namespace_path, wait_until
from harness.manifests import BY_DAY, File, ManifestTable, surveyed
from harness.rows import ago, create_events, raw, rows
from harness.tables import DATA, SCHEMA

HOUR = {"freshness.stale-after": "1h"}


def test_a_table_is_fresh_and_then_stale_once_its_writer_stops(rest, catalog, namespace):
    table = create_events(catalog, namespace, {"freshness.stale-after": "2s", "owner": "checkout"})
    table.append(rows(ago(seconds=1)))
    plain = raw(rest, table)
    committed_at = plain.history()[0]["committed-at"]
    assert plain.contract(at=committed_at)["status"] == "fresh"

    stale = plain.contract(require="stale", wait="30s")
    assert stale["reasons"] == ["data-too-old"]
    assert stale["warning"].startswith(f"{plain.dotted} last received data ")
    assert "its limit is 2 s. Its writer (PyIceberg/" in stale["warning"]
    assert stale["as-of"]["snapshot-id"] == str(table.current_snapshot().snapshot_id)
    assert (stale["as-of"]["committed-at"], stale["as-of"]["clock"]) == (committed_at, "catalog")
    age = instant(stale["evaluated-at"]) - instant(committed_at)
    assert stale["as-of"]["age-ms"] == round(age.total_seconds() * 1000)
    assert (instant(stale["stale-at"]) - instant(committed_at)).total_seconds() == 2
    assert stale["policy"] == {"stale-after-ms": 2000, "warn-after-ms": None, "from": "table"}
    assert stale["owner"] == "checkout"


def test_create_register_load_and_commit_all_carry_the_contract(rest, namespace):
    home = namespace_path(namespace)
    body = {"name": "t", "schema": SCHEMA, "properties": HOUR}
    staged = rest.post(f"{home}/tables", {**body, "stage-create": True})
    created = rest.post(f"{home}/tables", body)
    table = RawTable(rest, namespace, "t")
    committed = rest.post(table.path, table.snapshot_request())
    location = committed["metadata-location"]
    registered = rest.post(f"{home}/register", {"name": "u", "metadata-location": location})

    for answer in (staged, created):
        assert answer["freshness"]["reasons"] == ["no-data"]
        assert answer["freshness"]["policy"]["stale-after-ms"] == 3_600_000
    for answer in (committed, table.load(), registered):
        assert answer["freshness"]["status"] == "fresh"
        head = answer["metadata"]["current-snapshot-id"]
        assert answer["freshness"]["as-of"]["snapshot-id"] == str(head)
        assert "freshness" not in answer["metadata"]


def test_labels_and_headers_repeat_the_contract(rest, namespace):
    table = ManifestTable.create(rest, namespace, HOUR, **{"partition-spec": BY_DAY})
    table.write([File(ago(minutes=1))])
    contract = surveyed(table)
    assert table.load()["labels"]["object-labels"] == {
        "freshness.status": "fresh",
        "freshness.as-of": contract["as-of"]["committed-at"],
        "freshness.stale-at": contract["stale-at"],
        "freshness.watermark": contract["watermark"]["time"],
        "freshness.health": "healthy",
    }
    known = {"If-None-Match": rest.send("GET", table.path).headers["ETag"]}
    for method, headers, status in (("GET", {}, 200), ("HEAD", {}, 204), ("GET", known, 304)):
        response = rest.send(method, table.path, headers=headers)
        assert response.status_code == status
        assert response.headers["Freshberg-Status"] == "fresh"
        assert response.headers["Freshberg-As-Of"] == contract["as-of"]["committed-at"]
        assert response.headers["Freshberg-Watermark"] == contract["watermark"]["time"]
        assert response.headers["Freshberg-Health"] == "healthy"


def test_what_is_unknown_is_left_out_of_labels_and_headers(rest, namespace):
    table = RawTable.create(rest, namespace)
    response = rest.send("GET", table.path)
    assert response.json()["labels"]["object-labels"] == {
        "freshness.status": "unknown",
        "freshness.health": "healthy",
        "freshness.warning": response.json()["freshness"]["warning"],
    }
    assert not {"Freshberg-As-Of", "Freshberg-Watermark"} & set(response.headers)


@pytest.mark.parametrize(
    ("headers", "has_keys"),
    [
        ({"User-Agent": "Apache-HttpClient/5.4"}, False),
        ({"User-Agent": "PyIceberg/0.12.0"}, True),
        ({"User-Agent": "PyIceberg/0.12.0", "Freshberg-Config": "false"}, False),
        ({"Freshberg-Config": "True"}, True),
    ],
)
def test_config_has_the_keys_only_for_those_who_want_them(rest, namespace, headers, has_keys):
    loaded = rest.get(RawTable.create(rest, namespace).path, headers=headers)
    if has_keys:
        assert loaded["config"].items() >= loaded["labels"]["object-labels"].items()
    else:
        assert loaded["config"] == {}


def test_pyiceberg_shows_the_contract_as_the_config_of_a_table(catalog, namespace):
    table = create_events(catalog, namespace, HOUR)
    table.append(rows(ago(seconds=1)))
    assert catalog.load_table(table.name()).config["freshness.status"] == "fresh"


def test_a_304_never_keeps_an_old_verdict_alive(rest, namespace):
    table = ManifestTable.create(rest, namespace)
    table.write([File()])
    surveyed(table)

    def set_limit(limit):
        change = {"updates": {"freshness.stale-after": limit}}
        rest.post(f"{namespace_path(namespace)}/properties", change)
        return rest.send("GET", table.path)

    first = set_limit("1h")
    known = {"If-None-Match": first.headers["ETag"]}
    assert first.headers["ETag"].startswith('W/"')
    wait_until(lambda: table.contract()["evaluated-at"] > first.json()["freshness"]["evaluated-at"])
    assert rest.send("GET", table.path, headers=known).status_code == 304
    assert (
        rest.send("GET", table.path, headers={**known, "Freshberg-Config": "1"}).status_code == 200
    )

    second = set_limit("1ms")
    assert second.json()["metadata-location"] == first.json()["metadata-location"]
    assert rest.get(table.path, headers=known, expect=200)["freshness"]["status"] == "stale"


def test_a_snapshot_id_keeps_all_of_its_bits(rest, namespace):
    table = RawTable.create(rest, namespace, HOUR)
    request = table.snapshot_request(DATA)
    request["updates"][0]["snapshot"]["snapshot-id"] = 2**63 - 1
    request["updates"][1]["snapshot-id"] = 2**63 - 1
    contract = rest.post(table.path, request)["freshness"]
    assert contract["as-of"]["snapshot-id"] == table.history()[0]["snapshot-id"] == str(2**63 - 1)


def test_a_writers_name_stays_text(rest, namespace):
    name = "x'); DROP TABLE ledger; --\"\\\r\nSet-Cookie: <b>%s%n"
    table = RawTable.create(rest, namespace, {"freshness.stale-after": "1ms"})
    table.add_snapshot({**DATA, "freshness.writer": name})
    one_line = name.replace("\r\n", "  ")
    assert f"Its writer ({one_line})" in table.contract(require="stale", wait="30s")["warning"]
    assert table.history()[0]["writer"] == one_line
    assert "Set-Cookie" not in rest.send("GET", table.path).headers
