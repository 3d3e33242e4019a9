"""Contracts, conditions, names and heartbeats, beside `freshberg check` where it has a verdict."""

import pickle
from datetime import UTC, date, datetime, timedelta, timezone

import pytest

from engines import manual
from freshberg import (
    AccessError,
    Client,
    FreshbergError,
    NoSuchTableError,
    ParameterError,
    StaleTableError,
)
from freshberg._values import read_duration, read_time
from harness import RawTable, instant, run_freshberg
from harness.regions import by_region, load
from harness.tables import DATA, set_ref
from harness.views import RawView
from python.shop import Shop, head, make_stale

TEN = datetime(2026, 3, 1, 10, tzinfo=UTC)
UP_TO_TEN = {**DATA, "freshness.watermark": TEN.isoformat()}


def exit_code(client, *tables, **conditions):
    try:
        client.require(*tables, **conditions)
    except StaleTableError:
        return 1
    except FreshbergError:
        return 2
    return 0


@pytest.fixture
def both(server, admin):
    """The exit code of `freshberg check`, once the client has been seen to agree with it."""
    client = Client(server.url, token=admin.token)

    def check(*tables, **conditions):
        flags = [
            f"--{name.replace('status', 'require').replace('_', '-')}={value}"
            for name, value in conditions.items()
        ]
        variables = {"FRESHBERG_URL": server.url, "FRESHBERG_TOKEN": admin.token}
        result = run_freshberg("check", *flags, *tables, env=variables)
        assert exit_code(client, *tables, **conditions) == result.returncode, result
        return result.returncode

    return check


def test_a_contract_has_typed_fields(shop, client):
    table = shop.empty(**{"freshness.owner": "checkout"})
    empty = client.contract(table.dotted)
    assert (empty.status, empty.reasons) == ("unknown", ("no-data",))
    assert (empty.snapshot_id, empty.as_of, empty.age, empty.watermark) == (None,) * 4
    snapshot_id = table.add_snapshot(UP_TO_TEN)
    make_stale(table)
    contract, raw = client.contract(table.dotted), table.contract()
    assert (contract.status, contract.owner, contract.health) == ("stale", "checkout", "healthy")
    assert (contract.snapshot_id, contract.watermark) == (snapshot_id, TEN)
    assert contract.as_of == instant(raw["as-of"]["committed-at"])
    assert contract.age == contract.evaluated_at - contract.as_of
    assert contract.stale_at == instant(raw["stale-at"])
    assert contract.json["policy"] == raw["policy"]
    with pytest.raises(TypeError, match="neither true nor false"):
        bool(contract)


def test_a_contract_may_be_of_another_head_or_time(shop, client):
    table = shop.fresh()
    first = client.contract(table.dotted)
    table.commit(set_ref(first.snapshot_id, "audit"))
    assert table.add_snapshot() == client.contract(table.dotted).snapshot_id
    for other in {"ref": "audit"}, {"snapshot_id": first.snapshot_id}, {"at": first.evaluated_at}:
        assert client.contract(table.dotted, **other).snapshot_id == first.snapshot_id
    with pytest.raises(ParameterError, match="give only one of"):
        client.contract(table.dotted, ref="audit", snapshot_id=first.snapshot_id)


def test_conditions_mean_what_they_do_for_the_command(shop, both):
    fresh, empty, stale = shop.fresh().dotted, shop.empty().dotted, shop.empty()
    stale.add_snapshot(UP_TO_TEN)
    make_stale(stale)
    stale = stale.dotted
    assert [both(fresh), both(stale), both(empty), both(fresh, stale)] == [0, 1, 1, 1]
    assert both(f"{fresh}, {stale}") == 1
    assert both(stale, empty, status=" Stale | UNKNOWN") == 0
    assert [both(fresh, health="healthy"), both(fresh, health="critical")] == [0, 1]
    assert both(stale, health="healthy") == 1
    assert [both(stale, max_age="1 hour"), both(stale, max_age="1h", status="fresh")] == [0, 1]
    assert [both(fresh, max_age="0"), both(empty, max_age="1h")] == [1, 1]
    assert both(stale, watermark="2026-03-01 11:00+01:00") == 0
    assert both(stale, watermark="2026-03-01T10:00:00.001Z") == 1
    assert both(fresh, watermark="2000-01-01") == 1


def test_a_partition_is_asked_about_alone(shop, client, both):
    table = by_region(shop.admin, shop.name, partition_by="region", event_time_column="ts")
    load(table, TEN, "eu")
    load(table, TEN - timedelta(hours=5), "apac")
    ten = TEN.isoformat()
    table.contract(partition="region=apac", require="fresh", wait="30s")
    assert both(table.dotted, watermark=ten, partition="region=eu") == 0
    assert both(table.dotted, watermark=ten, partition="region=apac") == 1
    assert both(table.dotted, watermark=ten) == 1
    assert both(table.dotted, partition="region=mars") == 1
    assert both(table.dotted, partition="country=eu") == 2
    assert client.contract(table.dotted, partition="region=eu").watermark == TEN


def test_names_mean_what_they_do_for_the_command(server, shop, admin, both):
    def fresh_in(levels, name):
        RawTable.create(admin, levels, {"freshness.stale-after": "1h"}, name).add_snapshot()

    top = shop.name
    admin.new_namespace(top, "eu")
    admin.new_namespace("prod", top)
    fresh_in([top, "eu"], "orders")
    fresh_in(["prod", top], "orders")
    shop.stale("orders")
    shop.fresh("eu.rates")
    shop.fresh('a "b"/c?%41 é')
    assert [both(f"{top}.eu.orders"), both(f"prod.{top}.orders")] == [0, 0]
    assert [both(f"{top}.orders"), both(f" {top} . orders\n")] == [1, 1]
    for name in '"eu.rates"', "`eu.rates`", "eu.rates", '"a ""b""/c?%41 é"':
        assert both(f"{top}.{name}") == 0
    for name in "Orders", '"orders', '"orders"x', ".orders", '".."', '"eu\x1forders"x':
        assert both(f"{top}.{name}") == 2
    assert [both("orders"), both(" ")] == [2, 2]
    # The command also takes a namespace, which the client does not.
    client = Client(server.url, token=admin.token)
    assert [exit_code(client, f"{top}.eu"), exit_code(client, f"{top}.")] == [2, 2]

    # The exact name wins over one that only reads the same, and two of those are refused.
    RawTable.create(admin, [top, "eu"], name="rates")
    assert [both(f"{top}.eu.rates"), both(f'{top}."eu.rates"')] == [1, 0]
    shop.fresh("eu.a.b")
    fresh_in([top, "eu"], "a.b")
    assert both(f"{top}.eu.a.b") == 2

    views = shop.view_of(shop.fresh()), shop.view_of(shop.stale())
    assert [both(view) for view in views] == [0, 1]
    assert both(f"{top}.{RawView.create(admin, top).name}") == 2


def test_results_are_under_the_names_as_given(shop, client):
    a, b = shop.fresh("a"), shop.fresh("b.c")
    quoted = f'{shop.name}."b.c"'
    for tables in [a.dotted, (shop.name, "b.c")], [[a.dotted, quoted]], [f"{a.dotted}, {quoted}"]:
        passed = client.require(*tables)
        assert {name: one.snapshot_id for name, one in passed.items()} == {
            a.dotted: head(a),
            quoted: head(b),
        }
    assert list(client.require(f"`{shop.name}`.a")) == [f"`{shop.name}`.a"]


def test_a_refusal_has_each_reason_as_plain_text(shop, client):
    fresh, stale = shop.fresh(), shop.empty("%s {0} <b>\u202e\x85")
    stale.add_snapshot({**DATA, "freshness.writer": "w\x1b[2J\nERROR forged"})
    make_stale(stale)
    name = f'{shop.name}."{stale.name}"'
    with pytest.raises(StaleTableError, match=r"%s \{0\} <b>\?\? is stale") as raised:
        client.require(fresh.dotted, name)
    error = pickle.loads(pickle.dumps(raised.value))
    assert str(error).isprintable() and error.refusals == {name: str(error)}
    assert [one.status for one in error.contracts.values()] == ["fresh", "stale"]


def test_a_missing_table_gets_the_nearest_name_that_may_be_seen(shop, admin, client):
    shop.fresh("orders")
    hidden = Shop(admin).fresh("orders")
    with pytest.raises(NoSuchTableError, match=f"did you mean {shop.name}.orders"):
        client.require(f"{shop.name}.Ordrs")
    with pytest.raises(NoSuchTableError, match=f"no table {hidden.dotted} that you may monitor$"):
        client.wait(hidden.dotted, timeout="1h")
    with pytest.raises(NoSuchTableError, match=r"that you may monitor$"):
        Client(admin.url, token=admin.new_client().token).require(hidden.dotted)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"watermark": datetime(2026, 3, 1)}, "watermark: .* has no time zone"),
        ({"watermark": date(2026, 3, 1)}, "watermark: .* is not a time"),
        ({"watermark": ""}, "watermark: .* is not a time"),
        ({"max_age": 300}, "max_age: 300 is not a duration"),
        ({"max_age": "300"}, "without a unit is ambiguous"),
        ({"max_age": "1 month"}, "months and years vary"),
        ({"max_age": timedelta(seconds=-1)}, "not between 0 and 100 years"),
        ({"timeout": None}, "timeout: None is not a duration"),
        ({"status": []}, "status: it must list some of"),
        ({"status": "frsh"}, '"frsh" is not one of fresh'),
        ({"health": ""}, "health: it must list some of"),
        ({"partition": "eu"}, "not FIELD=VALUE"),
        ({"tables": []}, "no table is named"),
        ({"tables": [[]]}, "no table is named"),
        ({"tables": [None]}, "NoneType is no name"),
        ({"tables": ['a."b']}, "is never closed"),
        ({"tables": [("a", "..")]}, "which no table can have"),
    ],
)
def test_a_bad_parameter_gets_the_cause_and_sends_nothing(relay, arguments, cause):
    arguments = {"timeout": "1s", **arguments}
    with pytest.raises(ParameterError, match=cause):
        Client(relay.url).wait(*arguments.pop("tables", ["a.b"]), **arguments)
    assert relay.requests == []


def test_durations_are_read_as_the_server_reads_them(shop):
    table = shop.empty()
    good = "5m|5 min| 5 Minutes |1h30m|1.5h|2d|1w|500ms|PT5M|P1DT2H|1 hour, 2 min and 3 s|.5s"
    for text in good.split("|"):
        table.set_properties({"freshness.stale-after": text})
        limit = timedelta(milliseconds=table.contract()["policy"]["stale-after-ms"])
        assert read_duration("it", text) == limit, text
    for text in ["300", "1,5h", "1y", "P1M", "P", "-5m", "5 parsecs", "1m1h", "1h 30", "99999d"]:
        shop.admin.error("GET", f"{table.path}/freshness", 400, params={"max-age": text})
        with pytest.raises(ParameterError, match="is not a duration"):
            read_duration("it", text)


def test_times_are_read_as_the_server_reads_them(shop):
    path = f"{shop.empty().path}/freshness"
    good = (
        "2026-03-01|2026/3/1 9:05|2026-03-01t10:00:00.1239z|2026-03-01 10:00-0530|1772359200000"
        "|2026-03-01T10:00:00 01:00|2026-03-01 10:00 UTC|2026-03-01T10:00+01:00[Europe/Berlin]"
    )
    for text in good.split("|"):
        message = shop.admin.error("GET", path, 412, params={"watermark": text})["message"]
        assert read_time("it", text) == instant(message.split()[6].rstrip(",")), text
    for text in ["01/02/2026", "1772359200", "2026-02-30", "2026-03-01 24:00", "now", "9" * 30]:
        shop.admin.error("GET", path, 400, params={"watermark": text})
        with pytest.raises(ParameterError, match="is not a time"):
            read_time("it", text)


def test_a_heartbeat_moves_the_watermark(server, shop, admin, client):
    table = shop.empty()
    snapshot_id = table.add_snapshot({**UP_TO_TEN, "freshness.writer": "feed"})
    writer = Client(server.url, credential=admin.new_client("write", shop.name).credential)
    later = datetime(2026, 3, 1, 12, 0, 0, 999, tzinfo=timezone(timedelta(hours=1)))
    before = table.history()
    for error, cause, sender, arguments in [
        (AccessError, "write", client, {}),
        (ParameterError, "no time zone", writer, {"watermark": datetime(2026, 3, 1)}),
        (ParameterError, "not a 64-bit integer", writer, {"snapshot_id": float(snapshot_id)}),
        (FreshbergError, "snapshot 7", writer, {"snapshot_id": 7}),
        (ParameterError, "writer: it must be text", writer, {"writer": " "}),
        (ParameterError, "is a view", writer, {"table": shop.view_of(table)}),
    ]:
        with pytest.raises(error, match=cause):
            sender.heartbeat(**{"table": table.dotted, "writer": "feed", **arguments})
    assert table.history() == before

    contract = writer.heartbeat(table.dotted, "feed", watermark=later, snapshot_id=snapshot_id)
    assert contract.watermark == TEN + timedelta(hours=1)
    assert contract.last_heartbeat_at
    assert client.require(table.dotted, watermark=later)[table.dotted].snapshot_id == snapshot_id


def test_the_manuals_examples(server, admin, monkeypatch, capsys):
    shop = Shop(admin, "sales")
    orders, _ = shop.fresh("orders"), shop.fresh("refunds")
    monkeypatch.setenv("FRESHBERG_URL", server.url)
    monkeypatch.setenv("FRESHBERG_CREDENTIAL", admin.new_client("write", "sales").credential)
    names = {}
    for heading in "Python", "Requiring and waiting", "Contracts", "Heartbeats":
        exec(manual.code_block(heading, "python", "use/python.md"), names)
    assert names["snapshot_id"] == head(orders)
    assert capsys.readouterr().out.startswith("fresh 0:00:")
    assert orders.history()[0]["writer"] == "eu-feed"
