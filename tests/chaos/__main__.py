"""A long run, for tests/chaos/run."""

import argparse
import pickle
import shutil
import sys
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from chaos.checker import check
from chaos.cluster import Cluster
from chaos.report import Figures, count, describe
from chaos.rounds import Round
from harness.clouds.stores import EMULATORS, MOCKS, start_store
from harness.processes import isolate_environment

# Each round has a new cluster, so that a history fits in memory and a failure can be repeated.
FAULTS_PER_ROUND = 500


def run_round(
    kind: str, pause_ms: int, seed: int, faults: int
) -> tuple[Figures, dict[str, list[str]]]:
    folder = Path(tempfile.mkdtemp(prefix="freshberg-chaos-"))
    print(f"Seed {seed} runs in {folder}, which stays only on a failure.", flush=True)
    with (
        start_store(kind, folder) as store,
        Cluster(folder, store) as cluster,
    ):
        result = Round(cluster, seed, pause_ms / 1000).run(faults)
    violations = check(result.history)
    print(f"Seed {seed} took {result.seconds:.0f} s, and broke {list(violations)}.", flush=True)
    if violations:
        (folder / "history.pickle").write_bytes(pickle.dumps(result.history))
    else:
        shutil.rmtree(folder)
    return count(result, violations), violations


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="tests/chaos/run",
        description="Inflicts faults on three busy replicas, and checks what their clients saw.",
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
    )
    parser.add_argument("--faults", type=int, default=1000, help="at least one of each kind")
    parser.add_argument("--seed", type=int, default=1, help="for the faults and the clients")
    parser.add_argument("--pause-ms", type=int, default=100, help="a client's mean rest")
    parser.add_argument("--jobs", type=int, default=1, help="rounds at once")
    parser.add_argument(
        "--store", choices=["s3", *MOCKS, *EMULATORS], default="s3", help="its kind"
    )
    options = parser.parse_args()
    isolate_environment()
    starts = range(0, options.faults, FAULTS_PER_ROUND)
    sizes = [min(options.faults - start, FAULTS_PER_ROUND) for start in starts]
    seeds = range(options.seed, options.seed + len(sizes))
    totals: Figures = {}
    violations: dict[str, list[str]] = {}
    with ProcessPoolExecutor(options.jobs) as pool:
        for figures, found in pool.map(
            partial(run_round, options.store, options.pause_ms), seeds, sizes
        ):
            for title, counts in figures.items():
                totals.setdefault(title, Counter()).update(counts)
            for name, cases in found.items():
                violations.setdefault(name, []).extend(cases)
    print(describe(totals, violations))
    return 1 if violations else 0


if __name__ == "__main__":
    sys.exit(main())
