"""What a signature costs, beside a request for the table's contract."""

import os
import statistics

from bench import servers
from bench.drive import CONNECTIONS, Lane, Step, drive
from bench.report import number, print_table
from bench.rounds import Bench
from bench.servers import cpu_seconds, postgres_pid
from harness import Minio
from harness.tables import SCHEMA

TABLE = "/namespaces/sales/tables/orders"


def _measure(bench: Bench, ours: servers.Running, step: Step) -> tuple[float, float]:
    """Requests a second, and the processor time of each in µs, PostgreSQL's included."""
    pids = [ours.pid, postgres_pid(bench.postgres)]
    before = sum(map(cpu_seconds, pids))
    lanes = [Lane([step], repeats=True) for _ in range(CONNECTIONS)]
    outcome = drive(ours.url, lanes, bench.seconds).checked(ours.name)
    return outcome.rate, (sum(map(cpu_seconds, pids)) - before) / len(outcome.answers) * 1e6


def signing(bench: Bench) -> None:
    if "BENCH_MINIO" not in os.environ:
        print("\nThe part `signing` needs MinIO, and is left out.")
        return
    home = bench.folder / "signed-store"
    home.mkdir()
    with Minio(os.environ["BENCH_MINIO"], home) as minio:
        flags = [f"--warehouse=s3://{minio.new_bucket()}", *minio.server_flags, "--sign-requests"]
        keys = minio.server_environment
        with servers.freshberg(bench.folder, bench.postgres, *flags, env=keys) as (ours, _):
            catalog = ours.catalog
            catalog.call("POST", "/namespaces", {"namespace": ["sales"]})
            table = catalog.call(
                "POST", "/namespaces/sales/tables", {"name": "orders", "schema": SCHEMA}
            )
            uri = table["metadata-location"].replace("s3:/", minio.endpoint)
            asked = {"method": "GET", "uri": uri, "region": minio.region, "headers": {}}
            steps = {
                "`T/freshness`": Step(catalog.request("GET", f"{TABLE}/freshness"), b"as-of"),
                "`T/sign`": Step(catalog.request("POST", f"{TABLE}/sign", asked), b"Signature="),
            }
            rounds = [
                [_measure(bench, ours, step) for step in steps.values()]
                for _ in range(bench.rounds)
            ]
    medians = [
        [statistics.median(figures) for figures in zip(*results, strict=True)]
        for results in zip(*rounds, strict=True)
    ]
    rows = [[name, *map(number, row)] for name, row in zip(steps, medians, strict=True)]
    print_table("A signature", ["Request", "A second", "Processor, µs"], rows)
    print(f"\nA signature costs {number(medians[1][1] / medians[0][1])} × a contract.")
