"""Measures Freshberg beside other catalogs, and prints Markdown. scripts/bench runs this."""

import argparse
import os
import platform
import subprocess
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from bench import compare, fleet, follow, lakes, reports, servers, signing, sizes, strains
from bench.catalog import Catalog
from bench.rounds import Bench
from harness import Postgres, run_freshberg
from harness.processes import isolate_environment

COMPARISONS = [*(case.key for case in compare.CASES), "uncached"]
SCENARIOS = {
    "fleet": fleet.throughput,
    "statements": fleet.statements,
    "ledger": fleet.ledger_size,
    "report": reports.report,
    "overview": lakes.overview,
    "lineage": lakes.lineage,
    "follow": follow.follow,
    "signing": signing.signing,
    "memory": strains.memory,
    "slow-storage": strains.slow_storage,
    "other-replica": strains.other_replica,
    "tenfold": sizes.tenfold,
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("scripts/bench", description="Benchmarks Freshberg.")
    parts = [*COMPARISONS, *SCENARIOS]
    parser.add_argument(
        "parts", nargs="*", metavar="PART", help=f"of {', '.join(parts)}; default: all"
    )
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=3, help="of each round")
    parser.add_argument(
        "--warm-up", type=float, default=15, help="seconds, for each peer before each case"
    )
    parser.add_argument(
        "--no-peers", action="store_true", help="leave out the reference, SeaweedFS and S3"
    )
    parser.add_argument(
        "--url", help="another catalog to compare; it is left with bench_* namespaces"
    )
    parser.add_argument("--pid", type=int, help="its process, for processor time and memory")
    parser.add_argument(
        "--no-release", action="store_true", help="leave out release 0.1.0, and the report"
    )
    parser.add_argument("--warehouse", help="to ask that catalog for")
    parser.epilog = "BENCH_CREDENTIAL holds ID:SECRET for that catalog, if it needs one."
    options = parser.parse_args()
    if unknown := set(options.parts) - set(parts):
        parser.error(f"no such part: {', '.join(sorted(unknown))}; choose from {', '.join(parts)}")
    if options.rounds < 1 or options.seconds <= 0 or options.warm_up <= 0:
        parser.error("--rounds, --seconds and --warm-up must be above 0")
    if options.url and not options.url.startswith("http://"):
        parser.error("--url must start with http://, since the load generator has no TLS")
    if options.pid and not (options.url and Path(f"/proc/{options.pid}/stat").exists()):
        parser.error("--pid must be that of a process on this machine, and goes with --url")
    options.parts = options.parts or parts
    return options


def describe_machine(postgres: Postgres) -> None:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    model = next((line.partition(": ")[2] for line in lines if "model name" in line), "unknown")
    version = run_freshberg("--version").stdout.strip()
    print(f"{version}, PostgreSQL {postgres.setting('server_version')}, Linux {platform.release()}")
    print(f"{os.cpu_count()} cores of {model}, at load {os.getloadavg()[0]:.1f}")


def run_comparisons(bench: Bench, options: argparse.Namespace, keys: Sequence[str]) -> None:
    with ExitStack() as running:
        catalogs = [running.enter_context(servers.freshberg(bench.folder, bench.postgres))[0]]
        if not options.no_peers:
            class_path, weed = os.environ["BENCH_REFERENCE_CLASS_PATH"], os.environ["BENCH_WEED"]
            print(subprocess.check_output(["java", "--version"], text=True).splitlines()[0])
            about = subprocess.run([weed, "version"], text=True, capture_output=True, check=True)
            print("SeaweedFS", about.stdout.splitlines()[0])
            catalogs.append(
                running.enter_context(servers.reference(bench.folder, bench.postgres, class_path))
            )
            catalogs.append(running.enter_context(servers.seaweedfs(bench.folder, weed)))
            if any(key.startswith("commit") for key in keys):
                minio = os.environ["BENCH_MINIO"]
                on_s3 = servers.freshberg_on_s3(bench.folder, bench.postgres, minio)
                catalogs.insert(1, running.enter_context(on_s3))
        if options.url:
            other = Catalog(
                "Other", options.url, os.environ.get("BENCH_CREDENTIAL"), options.warehouse
            )
            catalogs.append(servers.Running(other.name, other.url, options.pid, other, True))
        floor = running.enter_context(servers.floor(bench.folder, bench.postgres))
        if set(keys) != {"uncached"}:
            compare.compare(bench, catalogs, floor, keys)
        if "uncached" in keys:
            compare.uncached(bench, catalogs)


def main() -> None:
    options = parse_arguments()
    isolate_environment()
    # Files are deleted only at the end, since ext4 is slow to make new ones after that.
    with (
        Postgres(is_durable=True, settings=servers.POSTGRES_SETTINGS) as postgres,
        tempfile.TemporaryDirectory(prefix="bench-") as folder,
    ):
        describe_machine(postgres)
        bench = Bench(Path(folder), postgres, options.rounds, options.seconds, options.warm_up)
        if keys := [key for key in COMPARISONS if key in options.parts]:
            run_comparisons(bench, options, keys)
        for name, scenario in SCENARIOS.items():
            if name in options.parts:
                scenario(bench)


main()
