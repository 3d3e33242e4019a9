"""OpenLineage's events, and what the catalog has learned from them."""

import uuid
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import Any

from harness.clients import RestClient
from harness.manifests import surveyed
from harness.tables import RawTable
from harness.views import RawView, view_version

Dataset = dict[str, Any]


def loaded_table(
    rest: RestClient, namespace: str | Sequence[str], name: str | None = None, **settings: str
) -> RawTable:
    """Its manifests have been read. Underscores in the settings' names stand for hyphens."""
    settings = {"stale_after": "30d", **settings}
    properties = {f"freshness.{key.replace('_', '-')}": value for key, value in settings.items()}
    table = RawTable.create(rest, namespace, properties, name)
    table.add_snapshot()
    surveyed(table)
    return table


def full_name(relation: RawTable | RawView) -> str:
    return dotted(relation.identifier)


def dotted(identifier: Any) -> str:
    return ".".join([*identifier["namespace"], identifier["name"]])


def named(name: str | RawTable | RawView, system: str = "lake", **facets: Any) -> Dataset:
    text = name if isinstance(name, str) else full_name(name)
    return {"namespace": system, "name": text, "facets": facets}


def as_spark_names(table: RawTable, url: str, version: int | None = None) -> Dataset:
    """Spark's listener gives the location, and the catalog's address and name in a symlink."""
    location = table.load()["metadata"]["location"]
    scheme, _, rest = location.partition("://")
    bucket, _, path = rest.partition("/")
    symlink = {"namespace": url, "name": full_name(table), "type": "TABLE"}
    facets: dict[str, Any] = {
        "symlinks": {"identifiers": [symlink]},
        "storage": {"storageLayer": "iceberg", "fileFormat": "parquet"},
        "catalog": {"framework": "iceberg", "type": "rest", "name": "lake", "metadataUri": url},
    }
    if version is not None:
        facets["version"] = {"datasetVersion": str(version)}
    if scheme == "s3":
        return named(path, f"s3://{bucket}", **facets)
    return named(location.removeprefix("file://"), "file", **facets)


def run_event(
    inputs: Iterable[Dataset],
    outputs: Iterable[Dataset],
    event_type: str = "COMPLETE",
    job: str = "nightly",
    run: str | None = None,
    at: datetime | None = None,
) -> dict[str, Any]:
    return {
        "eventType": event_type,
        "eventTime": (at or datetime.now(UTC)).isoformat(),
        "producer": "https://example.com/tests",
        "run": {"runId": run or str(uuid.uuid4())},
        "job": {"namespace": "tests", "name": job},
        "inputs": list(inputs),
        "outputs": list(outputs),
    }


def edges(relation: RawTable | RawView) -> dict[str, str]:
    """Its direct upstreams, each with its origin."""
    listed = relation.rest.get(f"{relation.path}/freshness/upstreams")["upstreams"]
    return {dotted(one["identifier"]): one["origin"] for one in listed if one["depth"] == 1}


def selecting(sql: str, namespace: str, dialect: str = "spark", **fields: Any) -> dict[str, Any]:
    """The fields of a request to create a view."""
    version = view_version((dialect, sql), **{"default-namespace": [namespace], **fields})
    return {"view-version": version}
