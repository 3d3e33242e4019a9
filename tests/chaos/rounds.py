"""One round: start the clients, inflict the planned faults, let all settle, gather the evidence."""

import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from random import Random

from chaos.clients import READERS, WRITERS, Client, Workload
from chaos.cluster import Cluster
from chaos.faults import NETWORK_FAULTS, NETWORK_LANES, PROCESS_FAULTS, Fault, plan
from chaos.history import History
from chaos.operator import Operator
from chaos.recorder import NAMESPACE, Recorder
from harness import RawTable, RestClient, wait_until

TABLES_AT_ONCE = 6
FAULTS_PER_STAGE = 100
# About the gap between a table's commits, so that contracts keep turning fresh and stale.
STALE_AFTER_MS = 250
# A step that lost a race has no effect to cut off, so such a fault waits for another.
MOST_MISSES = 50


@dataclass
class Result:
    history: History
    hits: Counter[str]
    seconds: float


class Round:
    """`pause_s` is a client's mean rest between its operations."""

    def __init__(self, cluster: Cluster, seed: int, pause_s: float) -> None:
        self._cluster = cluster
        self._seed = seed
        self._recorder = Recorder(History(STALE_AFTER_MS))
        urls = [server.url for server in cluster.servers]
        self._workload = Workload(urls, self._recorder, pause_s, [])
        self._operator = Operator(cluster, self._recorder.history)
        self._hits: list[str] = []

    def run(self, fault_count: int) -> Result:
        started = time.monotonic()
        faults = plan(fault_count, Random(self._seed))
        stages = [
            faults[first : first + FAULTS_PER_STAGE]
            for first in range(0, len(faults), FAULTS_PER_STAGE)
        ]
        rest = self._cluster.servers[0].rest
        rest.post("/v1/namespaces", {"namespace": [NAMESPACE]})
        groups = [self._create_tables(rest, stage) for stage in range(len(stages))]
        self._work_through(stages, groups)
        self._cluster.settle()
        wait_until(self._operator.settle, "every table to be recovered", timeout=90)
        for group in groups:
            for table in group:
                self._recorder.note_end(self._cluster.servers[0].rest, table)
        self._recorder.note_files(self._cluster.store)
        return Result(self._recorder.history, Counter(self._hits), time.monotonic() - started)

    def _create_tables(self, rest: RestClient, stage: int) -> list[str]:
        policy = {"freshness.stale-after": f"{STALE_AFTER_MS}ms"}
        names = [f"t{stage}_{index}" for index in range(TABLES_AT_ONCE)]
        return [RawTable.create(rest, NAMESPACE, policy, name).name for name in names]

    def _work_through(self, stages: list[list[Fault]], groups: list[list[str]]) -> None:
        def client(name: str) -> Client:
            return Client(self._workload, f"{self._seed} {name}")

        self._workload.tables = groups[0]
        with ThreadPoolExecutor(len(WRITERS) + READERS + NETWORK_LANES + 2) as pool:
            clients = [pool.submit(client(f"reader {index}").read) for index in range(READERS)]
            clients += [pool.submit(client(str(habits)).write, habits) for habits in WRITERS]
            clients.append(pool.submit(self._operator.watch, self._workload.is_over))
            try:
                for stage, faults in enumerate(stages):
                    self._workload.tables = groups[stage]
                    network = [fault for fault in faults if fault in NETWORK_FAULTS]
                    shares = [[fault for fault in faults if fault in PROCESS_FAULTS]]
                    shares += [network[lane::NETWORK_LANES] for lane in range(NETWORK_LANES)]
                    lanes = [
                        pool.submit(self._inflict, share, f"{stage} {lane}")
                        for lane, share in enumerate(shares)
                    ]
                    for lane in lanes:
                        lane.result()
            finally:
                self._workload.is_over.set()
                for finished in clients:
                    finished.result()

    def _inflict(self, faults: list[Fault], lane: str) -> None:
        for index, fault in enumerate(faults):
            random = Random(f"{self._seed} {lane} {index} {fault.name}")
            self._await_commit()
            if self._workload.is_over.is_set():
                return
            has_hit = any(fault.inflict(self._cluster, random) for _ in range(MOST_MISSES))
            assert has_hit, f'"{fault.name}" missed {MOST_MISSES} times'
            self._hits.append(fault.name)
        self._await_commit(least_tables=2)

    def _await_commit(self, least_tables: int = 1) -> None:
        """Shows that the catalog has recovered, and that the next fault will meet a busy one."""

        def has_come() -> bool:
            return self._workload.is_over.is_set() or any(
                commit.outcome == "acknowledged" and commit.attempts[-1].sent_ms > since_ms
                for commit in commits[known:]
                if len(commit.tables) >= least_tables
            )

        commits = self._recorder.history.commits
        known, since_ms = len(commits), self._recorder.now_ms()
        wait_until(has_come, "a commit to be acknowledged", timeout=90)
