"""Four incidents from end to end: status, reason, event and webhook."""

from datetime import timedelta

import pytest

from harness import CatalogClock, Receiver, instant, wait_until
from harness.manifests import findings, surveyed
from harness.rows import compact, create_events, raw, rows

POLICY = {
    "freshness.stale-after": "5m",
    "freshness.max-watermark-lag": "10m",
    "freshness.health.small-files.warning": "15",
    # PyIceberg's clock stays behind when the catalog's is moved on.
    "freshness.health.clock-skew.warning": "off",
}


class Drill:
    """A stream that has been fresh since its first commit, and a receiver of what follows."""

    def __init__(self, server, receiver):
        self.rest, self.receiver, self.clock = server.rest, receiver, CatalogClock(server)
        self.rest.post("/v1/namespaces", {"namespace": ["sales"]})
        self.table = create_events(server.catalog(), "sales", POLICY, by_day=True)
        self.plain = raw(self.rest, self.table)
        self.commit()
        feed = "/v1/freshness/events"
        wait_until(lambda: [e for e in self.rest.get(feed)["events"] if e["to"] == "fresh"])
        self.cursor = self.rest.get(feed)["cursor"]
        self.rest.post("/v1/freshness/webhooks", {"name": "pager", "url": receiver.url})

    def commit(self, event_time=None):
        time = event_time or self.clock.now() - timedelta(seconds=2)
        self.table.append(rows(time), snapshot_properties={"flink.job-id": "job"})
        return surveyed(self.plain)

    def alerts(self, count):
        """All the events so far, once there are that many and each has reached the receiver."""
        wait_until(lambda: len(self.receiver.events()) >= count, "the webhooks")
        events = self.rest.get("/v1/freshness/events", params={"cursor": self.cursor})["events"]
        assert self.receiver.events() == events
        return events


def changes(events):
    return [(event["type"], event["from"], event["to"]) for event in events]


@pytest.fixture
def drill(start_server):
    with Receiver() as receiver:
        yield Drill(start_server(), receiver)


def test_a_healthy_stream_raises_nothing_until_it_stops(drill):
    for _ in range(12):
        drill.clock.advance(minutes=1)
        contract = drill.commit()
        assert (contract["status"], contract["health"]["status"]) == ("fresh", "healthy")
        assert contract["watermark"]["kind"] == "observed"
    # Events are in order, so that this one is the first shows that none came before it.
    drill.clock.advance(minutes=6)
    assert changes(drill.alerts(1)) == [("status", "fresh", "stale")]


def test_a_stalled_writer_is_not_hidden_by_compaction(drill):
    last = drill.commit()
    drill.clock.advance(minutes=4)
    compact(drill.table)
    drill.table.maintenance.expire_snapshots().older_than(drill.clock.now()).commit()
    drill.clock.advance(minutes=2)

    contract = surveyed(drill.plain)
    assert (contract["status"], contract["reasons"]) == ("stale", ["data-too-old"])
    assert "the maintenance since then brought no new data" in contract["warning"]
    assert contract["watermark"]["time"] == last["watermark"]["time"]
    stranding, alert = sorted(drill.alerts(2), key=lambda event: event["type"])
    assert [finding["code"] for finding in stranding["findings"]] == ["checkpoint-expired"]
    assert (alert["to"], alert["reasons"]) == ("stale", ["data-too-old"])
    assert instant(alert["time"]) - instant(last["stale-at"]) == timedelta(milliseconds=1)
    drill.commit()
    recovery = [("health", "warning", "healthy"), ("status", "stale", "fresh")]
    assert sorted(changes(drill.alerts(4))[2:]) == recovery


def test_a_small_file_spike_is_cleared_by_compaction(drill):
    one_moment = drill.clock.now()
    for _ in range(15):
        contract = drill.commit(one_moment)
    assert (contract["status"], contract["health"]["status"]) == ("fresh", "warning")
    assert f"partition day={one_moment.date()}" in findings(contract)["small-files"]["message"]
    assert drill.alerts(1)[0]["findings"][0]["code"] == "small-files"
    compact(drill.table)
    assert surveyed(drill.plain)["health"] == {"status": "healthy", "findings": []}
    assert changes(drill.alerts(2)) == [
        ("health", "healthy", "warning"),
        ("health", "warning", "healthy"),
    ]


def test_a_consumer_that_commits_on_time_but_falls_behind_in_event_time(drill):
    event_time = drill.clock.now()
    for _ in range(6):
        drill.clock.advance(minutes=2)
        event_time += timedelta(seconds=5)
        contract = drill.commit(event_time)
    assert (contract["status"], contract["reasons"]) == ("stale", ["watermark-behind"])
    assert contract["as-of"]["age-ms"] < 60_000
    assert "Its writer commits, but has fallen behind its source." in contract["warning"]
    [alert] = drill.alerts(1)
    assert (alert["to"], alert["reasons"]) == ("stale", ["watermark-behind"])
    assert drill.commit()["status"] == "fresh"
    assert changes(drill.alerts(2))[1:] == [("status", "stale", "fresh")]
