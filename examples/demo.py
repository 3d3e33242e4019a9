"""Feeds five tables to a catalog: one healthy, and four that each go wrong in their own way.

scripts/demo installs what this needs and runs it.
For a catalog that has authentication on, set FRESHBERG_CREDENTIAL to ID:SECRET.
"""

import argparse
import itertools
import os
import random
import re
import signal
import sys
import time
import uuid
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import pyarrow as pa
import pyarrow.parquet as pq
import requests
from pyiceberg import exceptions
from pyiceberg.catalog.rest import RestCatalog
from pyiceberg.io.pyarrow import parquet_file_to_data_file
from pyiceberg.table import Table

# Only tables with this property are ever dropped.
MARK = "freshberg-demo"

# In seconds at the normal speed.
COMMIT_INTERVAL = 4
WRITER_DIES_AFTER = 12
PATIENCE = 30

COMMITS_PER_COMPACTION = 7
FILES_PER_CLICKS_COMMIT = 12
# The share of real time by which the event time of `sensors` advances.
SENSORS_PROGRESS = 0.2

EVENTS = pa.schema({"at": pa.timestamp("us", "UTC"), "region": pa.string(), "value": pa.int64()})
TOTALS = pa.schema({"region": pa.string(), "total": pa.int64()})


@dataclass(frozen=True)
class Story:
    name: str
    owner: str
    plot: str


STORIES = [
    Story("orders", "checkout-team", "stays fresh and healthy, and is compacted as it goes"),
    Story("payments", "billing-team", "its writer dies: late, then stale, though compacted"),
    Story("sensors", "devices-team", "commits on time, but falls behind in event time: stale"),
    Story("clicks", "web-team", "stays fresh, but piles up small files: a health warning"),
    Story("revenue", "finance-team", "is rebuilt on time, but from stale payments: late"),
]


class DemoError(Exception):
    pass


def policies(namespace: str, speed: float) -> dict[str, dict[str, str]]:
    """Only the limits that are meant to break shrink with the speed."""

    def scaled(seconds: float) -> str:
        return f"{round(seconds / speed * 1000)}ms" if speed != 1 else f"{seconds}s"

    stream = {"stale-after": "1m", "event-time-column": "at"}
    return {
        "orders": stream | {"max-watermark-lag": "2m"},
        "payments": stream | {"warn-after": scaled(PATIENCE // 2), "stale-after": scaled(PATIENCE)},
        "sensors": stream | {"max-watermark-lag": scaled(PATIENCE)},
        "clicks": stream,
        "revenue": {
            "stale-after": "1m",
            "upstreams": f"{namespace}.payments",
            "overwrite-is-data": "true",
        },
    }


def connect(url: str) -> RestCatalog:
    credential = os.environ.get("FRESHBERG_CREDENTIAL", "").strip()
    token = os.environ.get("FRESHBERG_TOKEN", "").strip()
    if credential:
        sign_in = {"credential": credential, "oauth2-server-uri": f"{url}/v1/oauth/tokens"}
    else:
        sign_in = {"token": token} if token else {}
    return RestCatalog("freshberg", uri=url, **sign_in)


def drop_tables(catalog: RestCatalog, namespace: str) -> None:
    """Those of an earlier run. A namespace that holds anything else is left as it is."""
    tables = catalog.list_tables(namespace)
    others = [name for name in tables if MARK not in catalog.load_table(name).properties]
    others += catalog.list_views(namespace) + catalog.list_namespaces(namespace)
    if others:
        raise DemoError(
            f"namespace {namespace} holds {'.'.join(others[0])!r}, which is not the demo's; "
            "choose another with --namespace NAME"
        )
    for name in tables:
        catalog.purge_table(name)


def create_tables(catalog: RestCatalog, namespace: str, speed: float) -> dict[str, Table]:
    if catalog.namespace_exists(namespace):
        drop_tables(catalog, namespace)
    else:
        catalog.create_namespace(namespace)
    tables = {}
    for story in STORIES:
        policy = policies(namespace, speed)[story.name] | {"owner": story.owner}
        tables[story.name] = catalog.create_table(
            (namespace, story.name),
            TOTALS if story.name == "revenue" else EVENTS,
            properties={MARK: "true", "comment": story.plot}
            | {f"freshness.{key}": value for key, value in policy.items()},
        )
    return tables


def events(newest: datetime, count: int) -> pa.Table:
    columns = {
        "at": [newest - timedelta(microseconds=index) for index in range(count)],
        "region": random.choices(["americas", "asia", "europe"], k=count),
        "value": random.choices(range(1, 500), k=count),
    }
    return pa.table(columns, EVENTS)


def write_file(table: Table, rows: pa.Table) -> str:
    path = table.location_provider().new_data_location(f"{uuid.uuid4()}.parquet")
    with table.io.new_output(path).create() as file:
        pq.write_table(rows, file)
    return path


def stream(table: Table, newest: datetime, files: int = 1) -> None:
    """One commit of a streaming job that has this many tasks."""
    paths = [write_file(table, events(newest, random.randint(40, 160))) for _ in range(files)]
    writer = {"freshness.writer": f"{table.name()[-1]}-stream"}
    table.add_files(paths, writer, check_duplicate_files=False)


def compact(table: Table) -> None:
    """PyIceberg writes no `replace` snapshots, so the summary says what this overwrite is."""
    old_files = [task.file for task in table.scan().plan_files()]
    if len(old_files) < 2:
        return
    merged = write_file(table, table.scan().to_arrow().cast(EVENTS))
    summary = {"freshness.kind": "maintenance", "engine-name": "compactor"}
    with table.transaction() as change, change.update_snapshot(summary).overwrite() as rewrite:
        for file in old_files:
            rewrite.delete_data_file(file)
        rewrite.append_data_file(parquet_file_to_data_file(table.io, table.metadata, merged))


def expire_snapshots(table: Table) -> None:
    old = [snapshot.snapshot_id for snapshot in table.snapshots()[:-30]]
    if old:
        table.maintenance.expire_snapshots().by_ids(old).commit()


def rebuild_revenue(revenue: Table, payments: Table) -> None:
    sums = payments.scan().to_arrow().group_by("region").aggregate([("value", "sum")])
    totals = pa.table({"region": sums["region"], "total": sums["value_sum"]}, TOTALS)
    write = revenue.overwrite if revenue.current_snapshot() else revenue.append
    write(totals, snapshot_properties={"engine-name": "revenue-job"})


def commit_round(tables: dict[str, Table], number: int, started: datetime) -> None:
    stream(tables["orders"], datetime.now(UTC))
    if number * COMMIT_INTERVAL <= WRITER_DIES_AFTER:
        stream(tables["payments"], datetime.now(UTC))
    stream(tables["sensors"], started + (datetime.now(UTC) - started) * SENSORS_PROGRESS)
    stream(tables["clicks"], datetime.now(UTC), FILES_PER_CLICKS_COMMIT)
    rebuild_revenue(tables["revenue"], tables["payments"])
    if number > 0 and number % COMMITS_PER_COMPACTION == 0:
        for name in ["orders", "payments", "sensors"]:
            compact(tables[name])
        for name in ["orders", "sensors", "revenue"]:
            expire_snapshots(tables[name])


def narrate(tables: Iterable[Table], told: dict[str, str], elapsed: float) -> None:
    """Prints what the catalog says of each table whose verdict has changed."""
    for table in tables:
        name, contract = ".".join(table.name()), table.refresh().config
        verdict = f"{contract['freshness.status']}, health: {contract['freshness.health']}"
        if told.get(name) != verdict:
            told[name] = verdict
            warning = contract.get("freshness.warning", "")
            print(f"{elapsed:4.0f} s  {name} is {verdict}. {warning}".rstrip(), flush=True)


def introduce(url: str, namespace: str, speed: float) -> None:
    print(f"Open {url}/ in a browser, or run: freshberg status {namespace} --watch --url {url}\n")
    for story in STORIES:
        print(f"  {namespace}.{story.name:<9} {story.plot}")
    seconds = (WRITER_DIES_AFTER + PATIENCE + COMMIT_INTERVAL) / speed
    print(f"\nAll of it shows within about {seconds:.0f} seconds. Ctrl-C stops.\n", flush=True)


def feed(tables: dict[str, Table], speed: float, minutes: float) -> None:
    started, start = datetime.now(UTC), time.monotonic()
    told: dict[str, str] = {}
    for number in itertools.count():
        next_round = time.monotonic() + COMMIT_INTERVAL / speed
        commit_round(tables, number, started)
        narrate(tables.values(), told, time.monotonic() - start)
        if next_round - start > minutes * 60:
            return
        time.sleep(max(next_round - time.monotonic(), 0))


def remove(catalog: RestCatalog, namespace: str) -> None:
    if catalog.namespace_exists(namespace):
        drop_tables(catalog, namespace)
        catalog.drop_namespace(namespace)
    print(f"Namespace {namespace} is gone.")


def positive(text: str) -> float:
    if not 0 < float(text) < float("inf"):
        raise ValueError(text)
    return float(text)


def read_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("demo", description=__doc__)
    parser.add_argument("url", nargs="?", default="http://127.0.0.1:8181")
    parser.add_argument("--namespace", default="demo", type=str.strip, metavar="NAME")
    parser.add_argument("--minutes", default=30, type=positive, metavar="N")
    parser.add_argument("--speed", default=1, type=positive, metavar="N")
    parser.add_argument("--remove", action="store_true")
    options = parser.parse_args()
    if not re.fullmatch(r"[\w-]+", options.namespace):
        parser.error("--namespace takes one name of letters, digits, _ and -")
    return options


def run(options: argparse.Namespace) -> None:
    url = options.url.rstrip("/")
    catalog = connect(url)
    if options.remove:
        remove(catalog, options.namespace)
        return
    tables = create_tables(catalog, options.namespace, options.speed)
    introduce(url, options.namespace, options.speed)
    try:
        feed(tables, options.speed, options.minutes)
    except KeyboardInterrupt:
        print()
    print("Stopped. The tables stay, and will all turn stale; --remove drops them.")


def explain(error: Exception, options: argparse.Namespace) -> str:
    if isinstance(error, requests.ConnectionError):
        return f"no catalog answers at {options.url}"
    if isinstance(error, exceptions.OAuthError | exceptions.UnauthorizedError):
        return f"could not sign in; set FRESHBERG_CREDENTIAL to ID:SECRET ({error})"
    if isinstance(error, exceptions.ForbiddenError):
        return f"the demo needs write on the catalog, or on namespace {options.namespace} ({error})"
    if isinstance(error, DemoError | exceptions.RESTError):
        return str(error)
    if isinstance(error, OSError):
        return f"could not write to the warehouse, as any engine must ({error})"
    return f"something else changed the tables, perhaps another run of the demo ({error})"


def main() -> None:
    options = read_options()
    for stop in [signal.SIGINT, signal.SIGTERM]:
        signal.signal(stop, signal.default_int_handler)
    try:
        run(options)
    except KeyboardInterrupt:
        print("\nStopped.")
    except (
        DemoError,
        OSError,
        ValueError,
        exceptions.RESTError,
        exceptions.CommitFailedException,
        exceptions.NoSuchTableError,
        exceptions.TableAlreadyExistsError,
        exceptions.ValidationException,
    ) as error:
        sys.exit(f"demo: {explain(error, options)}")


if __name__ == "__main__":
    main()
