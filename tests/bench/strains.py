"""Freshberg under strain: slow storage, a fleet of writers, and more tables than fit the cache."""

import statistics
import time
from collections.abc import Sequence
from datetime import UTC, datetime

from bench import servers, streams
from bench.drive import CONNECTIONS, Answer, Lane, Step, drive, percentile
from bench.report import number, print_table, spread, verdict
from bench.rounds import Bench
from harness import Server
from harness.access import ADMIN_SECRET
from harness.mocks import FakeS3, Reply, Request

STORAGE_DELAY_SECONDS = 0.1
FLEET_TABLES = 1000
FLEET_READS_PER_SECOND = 1000
# Each waits at a gate after its commits, which is work too.
WATCHED_EVERY = 5
CACHE_MIB = 64


class SlowS3(FakeS3):
    def _answer(self, request: Request) -> Reply:
        self.requests.clear()
        time.sleep(STORAGE_DELAY_SECONDS)
        return super()._answer(request)


def _loads_of_any_head(tables: Sequence[streams.Stream]) -> list[Lane]:
    return [Lane([Step(table.load().request, b"current-snapshot-id")], True) for table in tables]


def slow_storage(bench: Bench) -> None:
    keys = {"AWS_ACCESS_KEY_ID": "bench", "AWS_SECRET_ACCESS_KEY": "bench"}
    with SlowS3() as s3:
        flags = ["--warehouse=s3://bench", f"--s3-endpoint={s3.url}", "--s3-region=us-east-1"]
        with servers.freshberg(bench.folder, bench.postgres, *flags, env=keys) as (ours, _):
            tables = streams.new_streams(ours.catalog, 100)
            loads = _loads_of_any_head(tables)
            calm, busy, commit_rates = [], [], []
            for _round in range(bench.rounds):
                outcome = drive(ours.url, loads, bench.seconds).checked("loads")
                calm.append(percentile([answer.ms for answer in outcome.answers], 99))
                count = int(bench.seconds / STORAGE_DELAY_SECONDS) + 1
                commits = streams.plan_commits(tables, count, STORAGE_DELAY_SECONDS / CONNECTIONS)
                outcome = drive(ours.url, commits + loads, bench.seconds).checked("both")
                streams.note_commits(tables, outcome)
                read = [answer.ms for answer in outcome.answers if answer.lane >= len(commits)]
                busy.append(percentile(read, 99))
                commit_rates.append((len(outcome.answers) - len(read)) / outcome.seconds)
                time.sleep(1)
    ratio = statistics.median(busy) / statistics.median(calm)
    print_table(
        "Loads while 16 commits to the same tables wait on storage that takes 100 ms",
        ["p99 undisturbed, ms", "p99 beside the commits, ms", "Commits a second", "Ratio"],
        [[spread(calm), spread(busy), spread(commit_rates), verdict(f"{ratio:.2f} ×", ratio <= 2)]],
    )


def other_replica(bench: Bench) -> None:
    """A load that follows another replica's commit must read the new file."""
    rows = []
    with servers.freshberg(bench.folder, bench.postgres) as (ours, first):
        flags = ["--admin-secret", ADMIN_SECRET]
        folder = bench.folder / "second"
        with Server(folder, *flags, database=first.database, warehouse=first.warehouse) as second:
            for kept in [100, 1000]:
                table = streams.new_streams(ours.catalog, kept)[0]
                times = []
                for _commit in range(100):
                    streams.note_commits(
                        [table], drive(ours.url, streams.plan_commits([table], 1), 60)
                    )
                    loads = drive(second.url, [Lane([table.load()] * 2)], 60).checked("loads")
                    times.append([answer.ms for answer in loads.answers])
                medians = [number(statistics.median(column)) for column in zip(*times, strict=True)]
                rows.append([f"{kept:,}", number(times[0][0]), *medians])
    print_table(
        "Loads on a second replica, in ms",
        ["Snapshots", "Its first of the table", "Its first after a commit", "The next"],
        rows,
    )


def _writer_lane(table: streams.Stream, index: int, period: float, seconds: float) -> Lane:
    steps = []
    for turn in range(round(seconds / period)):
        table.head += 1
        newest_us = streams.FIRST_EVENT_US + table.head * 1_000_000
        table.add_manifests(1, 4, newest_us)
        steps.append(table.commit(table.head, (turn + index / FLEET_TABLES) * period))
        if index % WATCHED_EVERY == 0:
            watermark = datetime.fromtimestamp(newest_us / 1e6, UTC).strftime("%Y-%m-%dT%H:%M:%S")
            gate = f"{table.path}/freshness?watermark={watermark}Z&wait=60s"
            steps.append(Step(table.catalog.request("GET", gate), watermark.encode()))
    return Lane(steps)


def _reader_lanes(tables: Sequence[streams.Stream], seconds: float) -> list[Lane]:
    loads = [lane.steps[0] for lane in _loads_of_any_head(tables)]
    steps = [
        loads[n * 7 % len(loads)]._replace(due_seconds=n / FLEET_READS_PER_SECOND)
        for n in range(int(seconds * FLEET_READS_PER_SECOND))
    ]
    return [Lane(steps[first::CONNECTIONS]) for first in range(CONNECTIONS)]


def _fleet_round(tables: Sequence[streams.Stream], period: float, seconds: float) -> list[str]:
    writers = [_writer_lane(table, n, period, seconds) for n, table in enumerate(tables)]
    lanes = writers + _reader_lanes(tables, seconds)
    answers = drive(tables[0].catalog.url, lanes, seconds + 300).answers
    errors = sum(not answer.is_right for answer in answers)
    loads = [answer.ms for answer in answers if answer.lane >= len(writers)]

    def step(answer: Answer) -> Step:
        return lanes[answer.lane].steps[answer.step]

    written = [answer for answer in answers if answer.lane < len(writers)]
    # From when each was due, so that a writer that has fallen behind shows it.
    commits = [
        answer.end_us / 1000 - step(answer).due_seconds * 1000
        for answer in written
        if step(answer).request.startswith(b"POST")
    ]
    gates = [answer.ms for answer in written if step(answer).request.startswith(b"GET")]
    keeps_up = not errors and max(percentile(gates, 99), percentile(commits, 99)) <= 1000
    figures = [
        percentile(commits, 99),
        percentile(loads, 99),
        *(percentile(gates, p) for p in [50, 99]),
    ]
    return [
        number(len(tables) / period),
        str(errors),
        *map(number, figures),
        "yes" if keeps_up else "no",
    ]


def fleet(bench: Bench) -> None:
    with servers.freshberg(bench.folder, bench.postgres) as (ours, _):
        streams.create_namespace(ours.catalog, "fleet")
        tables = [streams.Stream(ours.catalog, "fleet", f"t{n}", 30) for n in range(FLEET_TABLES)]
        for table in tables:
            table.add_manifests(5, 4, streams.FIRST_EVENT_US)
            table.fill()
        for table in tables:
            ours.catalog.call("GET", f"{table.path}/freshness?watermark=2000-01-01&wait=60s")
        rows = [_fleet_round(tables, 10, 30)]
        for period in [5, 10 / 3, 2.5, 2, 10 / 7, 1, 2 / 3, 0.5]:
            if rows[-1][-1] == "yes":
                rows.append(_fleet_round(tables, period, 10))
        tables[0].verify()
    heading = ["Commits a second", "Errors", "Commit p99, ms", "Load p99, ms"]
    print_table(
        "1,000 tables committing new manifests, beside 1,000 loads a second",
        [*heading, "Watermark p50, ms", "Watermark p99, ms", "Keeps up"],
        rows,
    )


def small_cache(bench: Bench) -> None:
    with servers.freshberg(bench.folder, bench.postgres, f"--cache-size={CACHE_MIB}MiB") as (
        ours,
        _,
    ):
        idle = servers.resident_mb(ours.pid)
        groups = [streams.new_streams(ours.catalog, 1000) for _group in range(16)]
        lanes = [Lane([group[n].load() for group in groups], True) for n in range(CONNECTIONS)]
        outcome = drive(ours.url, lanes, 3 * bench.seconds).checked("loads")
        metadata_mb = outcome.answers[0].body_bytes * len(groups) * CONNECTIONS / 1e6
        time.sleep(2)
        after, peak = servers.resident_mb(ours.pid), servers.resident_mb(ours.pid, "VmHWM")
    figures = [metadata_mb, CACHE_MIB * 1.048576, idle, after, peak, outcome.rate]
    print_table(
        "Loads of more metadata than the cache holds",
        ["Metadata, MB", "Cache, MB", "Idle, MB", "Afterwards, MB", "Peak, MB", "Loads a second"],
        [list(map(number, figures))],
    )
