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
from harness.data_files import compacted
from harness.manifests import BY_DAY, File, ManifestTable, surveyed
from harness.tables import set_ref

SEEDS = range(int(os.environ.get("FRESHBERG_TEST_SEEDS", "6")))
STEPS = 60
WARN_AFTER, STALE_AFTER, MAX_LAG = (timedelta(minutes=minutes) for minutes in (10, 20, 45))


@dataclass(eq=False)
class Snapshot:
    id: int
    kind: str
    at: datetime
    parent: "Snapshot | None"
    added: list
    files: list
    # What `main` had held by then, in order. It outlives rollbacks and replacements.
    held: list
    replaced: "Snapshot | None" = None
    source: "Snapshot | None" = None
    declares: dict = field(default_factory=dict)

    def __repr__(self):
        parent = self.parent and self.parent.id
        return f"{self.kind} {self.id} of {parent} at {self.at} to {self.newest} {self.declares}"

    @property
    def previous(self):
        return self.parent or self.replaced

    @property
    def newest(self):
        return newest_of(self.files)

    def ancestry(self):
        return [*(self.parent.ancestry() if self.parent else []), self]

    def newest_reached_at(self):
        """When the table first had its newest event, or the last that it had if it is empty."""
        previous = self.previous
        if previous and (not self.files or self.newest == previous.newest):
            return previous.newest_reached_at()
        known = [*self.held, *self.ancestry()]
        first = next(one for one in known if one.files and one.newest >= self.newest)
        if first.source:
            return max(first.source.at, first.parent.newest_reached_at())
        return first.at

    def heartbeat_at(self):
        if self.kind == "empty":
            return self.at
        return self.previous and self.previous.heartbeat_at()

    def last_overwrite_at(self):
        if self.kind == "rewrite" or not self.parent:
            return self.at
        return self.parent.last_overwrite_at()

    def promises(self):
        """Each writer's declared watermark, which falls with the newest event."""
        parent = self.parent
        if not self.files:
            return {}
        promises = parent.promises() if parent else {}
        if parent and parent.files and self.newest < parent.newest:
            promises = {writer: min(time, self.newest) for writer, time in promises.items()}
        for writer, time in (self.source or self).declares.items():
            is_backfill = max(time, newest_of(self.added)) < self.newest
            if promises or not is_backfill:
                promises[writer] = max(time, promises.get(writer, time))
        return promises

    def watermark(self):
        return min(self.promises().values(), default=self.newest)


def newest_of(files):
    return max((file.newest for file in files), default=None)


def expected_contract(head, policy, now, last_watermark):
    """While a table is empty, its lag counts from `last_watermark`."""
    heartbeat = head.heartbeat_at()
    last_data = head.newest_reached_at()
    if policy["overwrite-is-data"]:
        last_data = max(last_data, head.last_overwrite_at())
    if policy["idle-is-fresh"] and heartbeat:
        last_data = max(last_data, heartbeat)
    as_of = last_data if head.files else None
    watermark = head.watermark()

    limits = {"data-too-old" if as_of else "no-data": last_data + STALE_AFTER}
    if watermark or last_watermark:
        limits["watermark-behind"] = (watermark or last_watermark) + MAX_LAG
    stale = {reason for reason, limit in limits.items() if now > limit}
    late = {"data-late"} if now > last_data + WARN_AFTER else set()
    unknown = set() if head.files else {"no-data", "watermark-unknown"}
    return {
        "status": "stale" if stale else "late" if late else "unknown" if unknown else "fresh",
        "reasons": stale | late | unknown,
        "head": str(head.id),
        "as-of": as_of,
        "stale-at": min(limits.values()),
        "heartbeat": heartbeat,
        "watermark": watermark,
        "newest-event": head.newest,
    }


def compare(contract, expected):
    def time(text):
        return text and instant(text)

    found = {
        "status": contract["status"],
        "reasons": set(contract["reasons"]),
        "head": contract["as-of"]["snapshot-id"],
        "as-of": time(contract["as-of"]["committed-at"]),
        "stale-at": time(contract["stale-at"]),
        "heartbeat": time(contract["last-heartbeat-at"]),
        "watermark": time(contract["watermark"]["time"]),
        "newest-event": time(contract["watermark"]["newest-event-at"]),
    }
    assert found == expected, contract


class History:
    """Each public method but `check` is a step, taken on the table and noted in the model."""

    def __init__(self, server, seed):
        self.server, self.random, self.clock = server, random.Random(seed), CatalogClock(server)
        self.policy = {"idle-is-fresh": False, "overwrite-is-data": False}
        self.has_declarers = seed % 2 == 1
        limits = {
            "warn-after": WARN_AFTER,
            "stale-after": STALE_AFTER,
            "max-watermark-lag": MAX_LAG,
            "allowed-lateness": timedelta(0),
        }
        properties = {f"freshness.{key}": f"{limit.seconds}s" for key, limit in limits.items()}
        server.rest.post("/v1/namespaces", {"namespace": ["sales"]})
        self.table = ManifestTable.create(
            server.rest, "sales", properties, **{"partition-spec": BY_DAY}
        )
        self.live, self.refs, self.held = [], {}, []
        self.head = self.last_watermark = self.stale_since = None
        self.append()

    def _past(self, least, most):
        time = self.clock.now() - timedelta(minutes=self.random.uniform(least, most))
        # Never a whole minute, which would be taken for a bucket.
        return time.replace(microsecond=time.microsecond // 2000 * 2000 + 1000)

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
        snapshot = Snapshot(snapshot_id, kind, at, parent, added, [*files, *added], [*self.held])
        snapshot.source, snapshot.declares = source, declares
        snapshot.replaced = None if parent else self.head
        self.live.append(snapshot)
        print(f"  {snapshot} on {ref}")
        self._note_commit()
        if ref == "main":
            self._note_head(snapshot)
        elif ref:
            self.refs[ref] = snapshot

    def _commit(self, *updates):
        self.table.commit(*updates)
        self._note_commit()

    def _note_commit(self):
        """A table that is stale before and after a commit has been so since it first turned."""
        at = instant(self.table.history()[0]["committed-at"])
        if self.head:
            before = self._expected(self.head, at)
            self.stale_since = before["stale-at"] if before["status"] == "stale" else None
        self.changed_at = at

    def _note_head(self, snapshot):
        self.head = self.refs["main"] = snapshot
        self.held += [one for one in snapshot.ancestry() if one not in self.held]
        self.last_watermark = snapshot.watermark() or self.last_watermark

    def _expected(self, head, now):
        if head is not self.head:
            return expected_contract(head, self.policy, now, last_watermark=None)
        expected = expected_contract(head, self.policy, now, self.last_watermark)
        if self.stale_since and expected["stale-at"] < self.changed_at:
            expected["stale-at"] = self.stale_since
        return expected

    def check(self, contract, head):
        compare(contract, self._expected(head, instant(contract["evaluated-at"])))

    def _move_main(self, snapshot):
        if snapshot is not self.head:
            self._commit(set_ref(snapshot.id))
            self._note_head(snapshot)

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
            oldest = min(doomed, key=lambda file: file.newest)
            self._write("rewrite", [oldest.rewritten(records=1)], doomed, "overwrite")

    def reload(self):
        if files := self._some_files():
            self._write("rewrite", [file.rewritten() for file in files], files, "overwrite")

    def compact(self):
        if parts := self._some_files():
            self._write("maintenance", compacted(parts), parts, "replace")

    def write_to_branch(self):
        self._write("data", [self._file()], ref="audit")

    def fast_forward(self):
        if "audit" in self.refs:
            self._move_main(self.refs.pop("audit"))
            self._commit({"action": "remove-snapshot-ref", "ref-name": "audit"})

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
        self._commit({"action": "remove-snapshot-ref", "ref-name": "main"})
        del self.refs["main"]
        self.append()

    def expire(self):
        heads = [snapshot.id for snapshot in self.refs.values()]
        ids = [old.id for old in self.live if old.id not in heads and self.random.random() < 0.6]
        if ids:
            self._commit({"action": "remove-snapshots", "snapshot-ids": ids})
        self.live = [snapshot for snapshot in self.live if snapshot.id not in ids]

    def change_policy(self):
        key = self.random.choice(list(self.policy))
        self.table.set_properties({f"freshness.{key}": str(not self.policy[key])})
        self._note_commit()
        self.policy[key] = not self.policy[key]

    def rename(self):
        self.table = self.table.rename(f"t{self.random.getrandbits(32)}")

    def restart(self):
        self.server.restart()

    def wait(self):
        self.clock.advance(minutes=self.random.uniform(1, 15))


WEIGHTS = {name: 2 for name in vars(History) if name[0] != "_" and name != "check"}
WEIGHTS |= {"append": 5, "wait": 8, "replace": 1, "rename": 1, "restart": 1}


@pytest.mark.parametrize("seed", SEEDS)
def test_every_contract_matches_the_model(start_server, seed):
    history = History(start_server(), seed)
    for step in history.random.choices(list(WEIGHTS), list(WEIGHTS.values()), k=STEPS):
        print(step)
        getattr(history, step)()
        history.check(surveyed(history.table), history.head)
        other = history.random.choice(history.live)
        history.check(history.table.contract(snapshot_id=other.id), other)
