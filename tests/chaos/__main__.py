"""A long round, for tests/chaos/run."""

import argparse
import os
import pickle
import shutil
import sys
import tempfile
from pathlib import Path

from chaos.checker import check
from chaos.cluster import Cluster
from chaos.report import describe
from chaos.rounds import Round
from harness import Minio
from harness.processes import isolate_environment


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="tests/chaos/run",
        description="Inflicts faults on three busy replicas, and checks what their clients saw.",
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
    )
    parser.add_argument("--faults", type=int, default=1000, help="at least one of each kind")
    parser.add_argument("--seed", type=int, default=1, help="for the faults and the clients")
    parser.add_argument("--pause-ms", type=int, default=100, help="a client's mean rest")
    options = parser.parse_args()
    isolate_environment()
    folder = Path(tempfile.mkdtemp(prefix="freshberg-chaos-"))
    print(f"Seed {options.seed}. Logs and files are in {folder}, which stays only on a failure.")
    sys.stdout.flush()
    with (
        Minio(os.environ["FRESHBERG_TEST_MINIO"], folder) as minio,
        Cluster(folder, minio) as cluster,
    ):
        result = Round(cluster, options.seed, options.pause_ms / 1000).run(options.faults)
    violations = check(result.history)
    print(describe(result, violations))
    if violations:
        (folder / "history.pickle").write_bytes(pickle.dumps(result.history))
        return 1
    shutil.rmtree(folder)
    return 0


sys.exit(main())
