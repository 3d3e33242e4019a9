"""What the catalog learns of a table's volume, lateness and cadence, and its calendars."""

from datetime import UTC, timedelta

import pytest

from harness import instant, namespace_path
from harness.commands import Commands
from harness.following import events
from harness.manifests import File, ManifestTable, findings, surveyed
from harness.regions import settings_as_properties, with_past
from harness.tables import STREAMED


@pytest.fixture
def shared_server(replicas):
    return replicas.first


@pytest.fixture
def make(rest, namespace):
    return lambda **settings: ManifestTable.create(
        rest, namespace, settings_as_properties(**settings)
    )


def verdict(table):
    contract = table.contract()
    return contract["status"], *contract["reasons"]


def go_to(clock, weekday, hour):
    """The next such time in UTC. Monday is 0."""
    now = clock.now().astimezone(UTC)
    then = now.replace(hour=hour, minute=0, second=0) + timedelta(
        days=(weekday - now.weekday()) % 7
    )
    clock.set((then if then > now else then + timedelta(days=7)).isoformat())


def test_one_row_after_25_loads_of_2000_is_a_drop(rest, make, clock, replicas):
    table = make(stale_after="2h")
    for _ in range(25):
        table.write([File(records=2000)])
        clock.advance(hours=1)
    assert "volume-drop" not in findings(surveyed(table))
    table.write([File(records=1)])
    contract = surveyed(table)
    assert (contract["status"], contract["health"]["status"]) == ("fresh", "warning")
    assert "brought 1 row, where" in findings(contract)["volume-drop"]["message"]
    replicas.settle()
    assert "volume-drop" in str(events(rest, "health", table=table.dotted)[-1])
    clock.advance(hours=1)
    table.write([File(records=2000)])
    assert "volume-drop" not in findings(surveyed(table))


def test_a_rebuild_from_20000_rows_to_1_is_a_drop(make, clock):
    table = make(event_time_column="ts")
    whole = File(clock.now(), records=20_000)
    table.write([whole])
    clock.advance(hours=1)
    table.write([File(clock.now(), records=1)], [whole], "overwrite")
    message = findings(surveyed(table))["volume-drop"]["message"]
    assert "left 1 row, where the table had 20,000" in message


@pytest.mark.parametrize("summary", [None, STREAMED | {"added-records": "999"}])
def test_min_rows_makes_volume_a_promise(make, summary):
    table = make(stale_after="1h", min_rows="1,000")
    table.write([File(records=1000)])
    assert verdict(table) == ("fresh",)
    table.write([File(records=999)], summary=summary)
    assert verdict(table) == ("stale", "too-few-rows")
    assert "had 999 rows; it must have at least 1,000" in table.contract()["warning"]
    table.compact()
    assert verdict(table) == ("stale", "too-few-rows")
    table.write([File(records=600), File(records=400)])
    assert verdict(table) == ("fresh",)


def test_the_watermark_allows_for_the_lateness_that_rows_have_shown(server, rest, make, clock):
    table = make(event_time_column="ts")

    def load(late_minutes):
        clock.advance(hours=1)
        now = clock.now()
        table.write([File(now, oldest=now - timedelta(minutes=59 + late_minutes))])
        return surveyed(table)

    load(0)
    assert load(0)["watermark"]["lateness-learned"] is False
    first = load(21)
    assert findings(first)["late-data"]["severity"] == "warning"
    given = [load(21)["watermark"] for _ in range(3)]
    assert [one["time"] for one in given] == sorted(one["time"] for one in given)
    watermark = given[-1]
    held_back = instant(watermark["newest-event-at"]) - instant(watermark["time"])
    assert timedelta(minutes=19) < held_back < timedelta(minutes=30)
    assert watermark["lateness-learned"]
    assert timedelta(milliseconds=watermark["allowed-lateness-ms"]) == held_back
    assert "by which its rows have been late" in Commands(server.url)("status", table.dotted)

    rest.put(f"{table.path}/freshness/policy", {"allowed-lateness": "0"})
    watermark = table.contract()["watermark"]
    assert (watermark["time"], watermark["lateness-learned"]) == (
        watermark["newest-event-at"],
        False,
    )


def test_the_clock_stops_outside_active_hours(rest, namespace, make, clock, replicas):
    hours = {"freshness.active-hours": "Mon-Fri 08:00-18:00"}
    rest.post(f"{namespace_path(namespace)}/properties", {"updates": hours})
    go_to(clock, 4, 17)
    table = make(stale_after="2h")
    table.write([File()])
    go_to(clock, 0, 8)
    contract = table.contract()
    assert contract["status"] == "fresh"
    assert instant(contract["stale-at"]).strftime("%a %H") == "Mon 09"
    clock.advance(minutes=62)
    assert "its limit is 2 h of active hours" in table.contract()["warning"]
    replicas.settle()
    stale = [one for one in events(rest, "status", table=table.dotted) if one["to"] == "stale"]
    assert [instant(one["time"]).strftime("%a %H") for one in stale] == ["Mon 09"]


def test_a_deadline_on_a_holiday_is_not_due(make, clock):
    go_to(clock, 0, 5)
    holiday = (clock.now() + timedelta(days=1)).date().isoformat()
    table = make(deadline="0 6 * * *", holidays=f"2020-01-01, {holiday}")
    table.write([File()])
    clock.advance(days=1, hours=5)
    assert verdict(table) == ("fresh",)
    clock.advance(days=1)
    assert verdict(table) == ("stale", "deadline-missed")


def test_a_deadline_may_be_the_last_day_of_the_month(make):
    due = instant(make(deadline="0 18 L * *").contract()["stale-at"])
    assert (due.hour, (due + timedelta(days=1)).day) == (18, 1)


@pytest.mark.parametrize(
    ("key", "value", "words"),
    [
        ("active-hours", "Mon-Fry 08:00-18:00", "Fry"),
        ("active-hours", "Mon-Fri 08:00-25:00", "25:00"),
        ("holidays", "01/02/2027", "01/02/2027"),
        ("min-rows", "many", "many"),
    ],
)
def test_a_wrong_value_is_refused_as_it_is_typed(rest, make, key, value, words):
    error = rest.error("PUT", f"{make().path}/freshness/policy", 400, json={key: value})
    assert f"freshness.{key}" in error["message"] and words in error["message"]


def days_before(clock, days, hours, weekdays=range(5)):
    midnight = clock.now().astimezone(UTC).replace(hour=0, minute=0, second=0, microsecond=0)
    dates = [midnight - timedelta(days=back) for back in range(days, 0, -1)]
    return [day.replace(hour=hour) for day in dates if day.weekday() in weekdays for hour in hours]


def test_a_registered_weekday_table_rests_at_weekends_and_not_on_mondays(rest, namespace, clock):
    go_to(clock, 6, 20)
    table = with_past(rest, namespace, days_before(clock, 35, [6]))
    contract = surveyed(table)
    assert (contract["status"], contract["policy"]["from"]) == ("fresh", "learned")
    go_to(clock, 0, 18)
    assert verdict(table) == ("late", "cadence-broken")


def test_an_office_hours_table_is_not_late_at_night(rest, namespace, clock):
    go_to(clock, 3, 5)
    table = with_past(rest, namespace, days_before(clock, 16, range(8, 19)))
    assert surveyed(table)["status"] == "fresh"
    go_to(clock, 3, 14)
    assert verdict(table) == ("late", "cadence-broken")


def test_a_first_load_of_22_quick_commits_teaches_nothing(make, clock):
    table = make()
    for day in range(22, 0, -1):
        table.write([File(clock.now() - timedelta(days=day))])
    clock.advance(hours=3)
    assert verdict(table) == ("unknown", "no-policy")
