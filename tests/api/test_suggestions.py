"""Policies that the catalog proposes, and their backtests."""

from datetime import UTC, datetime, timedelta

import pytest
import yaml

from harness import RawTable, instant
from harness.access import SignedIn
from harness.commands import Commands
from harness.manifests import surveyed
from harness.openapi import check_response
from harness.regions import with_past


def loads(days, hours, weekdays=range(7), missed=()):
    now = datetime.now(UTC)
    midnight = now.replace(hour=0, minute=0, second=0, microsecond=0)
    dates = [midnight - timedelta(days=back) for back in range(days, -1, -1) if back not in missed]
    times = [day.replace(hour=hour, minute=5) for day in dates for hour in hours]
    return [time for time in times if time.weekday() in weekdays and time < now]


def suggested(table):
    surveyed(table)
    answer = table.rest.send("GET", f"{table.path}/freshness/suggestion")
    check_response(answer)
    suggestion = answer.json()
    return suggestion, {key: one["value"] for key, one in suggestion["settings"].items()}


def test_a_nightly_job_gets_a_deadline_and_the_dates_that_it_missed(rest, namespace):
    table = with_past(rest, namespace, loads(40, [4], missed=(5, 12)))
    suggestion, settings = suggested(table)
    assert settings == {"deadline": "30 5 * * *", "event-time-column": "ts"}
    first, second = ((datetime.now(UTC) - timedelta(days=back)).date() for back in (12, 5))
    backtest = suggestion["backtest"]
    assert backtest["summary"] == f"Would have alerted twice in 30 days, on {first} and {second}."
    assert [instant(time).date() for time in backtest["alerts"]] == [first, second]

    rest.put(f"{table.path}/freshness/policy", settings)
    assert surveyed(table)["status"] == "fresh"
    suggestion, settings = suggested(table)
    assert settings == {} and "already has a limit" in suggestion["no-limit"]


def test_an_office_hours_table_gets_its_hours(rest, namespace):
    table = with_past(rest, namespace, loads(15, range(8, 18), range(5)))
    suggestion, settings = suggested(table)
    assert (settings["stale-after"], settings["active-hours"]) == ("3h", "Mon-Fri 08:00-17:00")
    assert suggestion["backtest"]["alerts"] == []


def test_the_command_prints_a_file_of_policies(server, rest, namespace):
    odd = 'a: b # "c"\u2028'
    rest.post("/v1/namespaces", {"namespace": [namespace, "eu"]})
    nightly = with_past(rest, [namespace, "eu"], loads(14, [4], range(5))).rename(odd)
    surveyed(nightly)
    for number in range(21):
        RawTable.create(rest, namespace, name=f"new{number}")
    freshberg = Commands(server.url)
    file = freshberg("policy", "suggest", namespace)
    [(name, settings)] = yaml.safe_load(file)["tables"].items()
    assert settings == {"deadline": "30 5 * * Mon-Fri", "event-time-column": "ts"}
    assert "# Would not have alerted in" in file and "# It loads on Mon-Fri" in file
    assert file.count("Too little is known") == 21
    assert "deadline" in freshberg("policy", "suggest", name)
    assert len(freshberg.json("policy", "suggest", namespace)["tables"]) == 22


@pytest.mark.parametrize(("privilege", "has_column"), [("monitor", False), ("read", True)])
def test_a_column_is_named_only_to_a_reader(guarded_server, privilege, has_column):
    admin = SignedIn(guarded_server.url)
    namespace = admin.new_namespace()
    table = with_past(admin, namespace, loads(8, [4]))
    surveyed(table)
    _, settings = suggested(RawTable(admin.new_client(privilege, namespace), namespace, table.name))
    assert ("event-time-column" in settings, "deadline" in settings) == (has_column, True)
