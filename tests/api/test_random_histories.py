"""Random histories, with every contract compared with a model that shares no code with the server.

The server carries values forward from commit to commit. The model keeps only the snapshots, and
works each answer out from the head's ancestry and its live files.
"""

import os
import random
from dataclasses import dataclass, field
from datetime import datetime, timedelta

import pytest

from harness import CatalogClock, instant, rfc3339
from harness.manifests import BY_DAY, File, ManifestTable, surveyed
from harness.tables import set_ref

SEEDS = range(int(os.environ.get("FRESHBERG_TEST_SEEDS", "6")))
STEPS = 60
WARN_AFTER, STALE_AFTER, MAX_LAG = (timedelta(minutes=minutes) for minutes in (10, 20, 45))


@dataclass
class Snapshot:
    id: int
    kind: str
    at: datetime
    parent: "Snapshot | None"
    files: list
    source: "Snapshot | None" = None
    declares: dict = field(default_factory=dict)

    def lineage(self):
        """The snapshots that count toward this one, back to where the table last started anew."""
        parent = self.parent
        if not self.files and parent and parent.files:
            return []
        earlier = parent.lineage() if parent else []
        return earlier + (self.source.lineage() if self.source else [self])

    def started_at(self):
        starts_here = not self.parent or (self.parent.files and not self.files)
        return self.at if starts_here else self.parent.started_at()


def latest(snapshots, *kinds):
    return max((snapshot.at for snapshot in snapshots if snapshot.kind in kinds), default=None)


def expected_contract(head, policy, now):
    lineage = head.lineage()
    as_of = latest(lineage, "data", *(["rewrite"] if policy["overwrite-is-data"] else []))
    heartbeat = latest(lineage, "empty")
    waiting_since = as_of or head.started_at()
    if policy["idle-is-fresh"] and heartbeat:
        waiting_since = max(waiting_since, heartbeat)
        as_of = as_of and waiting_since
    promises = {}
    for snapshot in lineage:
        for writer, time in snapshot.declares.items():
            promises[writer] = max(time, promises.get(writer, time))
    newest = max((file.newest for file in head.files), default=None)
    watermark = min(promises.values()) if promises else newest

    limits = {"data-too-old" if as_of else "no-data": waiting_since + STALE_AFTER}
    if watermark:
        limits["watermark-behind"] = watermark + MAX_LAG
    stale = {reason for reason, limit in limits.items() if now > limit}
    late = {"data-late"} if as_of and now > as_of + WARN_AFTER else set()
    unknown = {"no-data"} if not as_of else set()
    unknown |= {"watermark-unknown"} if not watermark else set()
    return {
        "status": "stale" if stale else "late" if late else "unknown" if unknown else "fresh",
        "reasons": stale | late | unknown,
        "head": str(head.id),
        "as-of": as_of,
        "stale-at": min(limits.values()),
        "heartbeat": heartbeat,
        "watermark": watermark,
        "newest-event": newest,
    }


def compare(contract, head, policy):
    def time(text):
        return text and instant(text)

    assert {
        "status": contract["status"],
        "reasons": set(contract["reasons"]),
        "head": contract["as-of"]["snapshot-id"],
        "as-of": time(contract["as-of"]["committed-at"]),
        "stale-at": time(contract["stale-at"]),
        "heartbeat": time(contract["last-heartbeat-at"]),
        "watermark": time(contract["watermark"]["time"]),
        "newest-event": time(contract["watermark"]["newest-event-at"]),
    } == expected_contract(head, policy, instant(contract["evaluated-at"]))


class History:
    """Each public method is one step, taken on the real table and noted in the model."""

    def __init__(self, server, seed):
        self.server, self.random, self.clock = server, random.Random(seed), CatalogClock(server)
        self.policy = {"idle-is-fresh": False, "overwrite-is-data": False}
        self.has_declarers = seed % 2 == 1
        limits = {
            "warn-after": WARN_AFTER,
            "stale-after": STALE_AFTER,
            "max-watermark-lag": MAX_LAG,
        }
        properties = {f"freshness.{key}": f"{limit.seconds}s" for key, limit in limits.items()}
        server.rest.post("/v1/namespaces", {"namespace": ["sales"]})
        self.table = ManifestTable.create(
            server.rest, "sales", properties, **{"partition-spec": BY_DAY}
        )
        self.live, self.refs = [], {}
        self.append()

    def _past(self, least, most):
        time = self.clock.now() - timedelta(minutes=self.random.uniform(least, most))
        return instant(rfc3339(time))

    def _file(self, least=0.1, most=5):
        return File(self._past(least, most), day=self.random.randrange(3))

    def _write(self, kind, added=(), removed=(), operation="append", ref="main", source=None):
        summary = {"source-snapshot-id": str(source.id)} if source else {}
        declares = {}
        if self.has_declarers and kind == "data" and not source and self.random.random() < 0.5:
            writer = self.random.choice(["", "eu", "us"])
            declares[writer] = self._past(1, 30)
            summary = {"freshness.writer": writer, "freshness.watermark": rfc3339(declares[writer])}
        before = self.clock.now()
        stamp = {"timestamp-ms": int(before.timestamp() * 1000)}
        snapshot_id = self.table.write(added, removed, operation, summary, ref, **stamp)
        at = instant(self.table.history()[0]["committed-at"])
        assert before - timedelta(milliseconds=5) <= at <= self.clock.now()
        parent = self.refs.get(ref) or self.refs.get("main")
        files = [file for file in (parent.files if parent else []) if file not in removed]
        snapshot = Snapshot(snapshot_id, kind, at, parent, [*files, *added], source, declares)
        self.live.append(snapshot)
        if ref:
            self.refs[ref] = snapshot

    def _move_main(self, snapshot):
        self.table.commit(set_ref(snapshot.id))
        self.refs["main"] = snapshot

    def _some_files(self):
        files = self.refs["main"].files
        return self.random.sample(files, self.random.randint(min(len(files), 1), len(files)))

    def append(self):
        self._write("data", [self._file() for _ in range(self.random.randint(1, 3))])

    def append_late_data(self):
        self._write("data", [self._file(60, 600)])

    def commit_nothing(self):
        self._write("empty")

    def delete(self):
        self._write("delete", [], self._some_files(), "delete")

    def delete_by_rewriting(self):
        if doomed := self._some_files():
            survivors = File(min(file.newest for file in doomed), records=1)
            kind = "rewrite" if sum(file.records for file in doomed) > 1 else "data"
            self._write(kind, [survivors], doomed, "overwrite")

    def compact(self):
        if parts := self._some_files():
            merged = File(max(file.newest for file in parts))
            self._write("maintenance", [merged], parts, "replace")

    def write_to_branch(self):
        self._write("data", [self._file()], ref="audit")

    def fast_forward(self):
        if "audit" in self.refs:
            self._move_main(self.refs.pop("audit"))
            self.table.commit({"action": "remove-snapshot-ref", "ref-name": "audit"})

    def stage_and_cherry_pick(self):
        file = self._file()
        self._write("data", [file], ref=None)
        source = self.live[-1]
        self.wait()
        self.random.choice([self.append, self.commit_nothing, self.compact])()
        self._write("data", [file], source=source)

    def roll_back(self):
        self._move_main(self.random.choice(self.live))

    def replace(self):
        self.table.commit({"action": "remove-snapshot-ref", "ref-name": "main"})
        del self.refs["main"]
        self.append()

    def expire(self):
        heads = [snapshot.id for snapshot in self.refs.values()]
        ids = [old.id for old in self.live if old.id not in heads and self.random.random() < 0.6]
        self.table.commit({"action": "remove-snapshots", "snapshot-ids": ids})
        self.live = [snapshot for snapshot in self.live if snapshot.id not in ids]

    def change_policy(self):
        key = self.random.choice(list(self.policy))
        self.policy[key] = not self.policy[key]
        self.table.set_properties({f"freshness.{key}": str(self.policy[key])})

    def rename(self):
        self.table = self.table.rename(f"t{self.random.getrandbits(32)}")

    def restart(self):
        self.server.restart()

    def wait(self):
        self.clock.advance(minutes=self.random.uniform(1, 15))


WEIGHTS = {name: 2 for name in vars(History) if not name.startswith("_")}
WEIGHTS |= {"append": 5, "wait": 8, "replace": 1, "rename": 1, "restart": 1}


@pytest.mark.parametrize("seed", SEEDS)
def test_every_contract_matches_the_model(start_server, seed):
    history = History(start_server(), seed)
    for step in history.random.choices(list(WEIGHTS), list(WEIGHTS.values()), k=STEPS):
        print(step)
        getattr(history, step)()
        compare(surveyed(history.table), history.refs["main"], history.policy)
        other = history.random.choice(history.live)
        compare(history.table.contract(snapshot_id=other.id), other, history.policy)
