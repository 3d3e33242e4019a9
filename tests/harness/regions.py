"""Tables that are partitioned by region, and tables with a long past."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any

from harness.clients import RestClient
from harness.manifests import File, ManifestTable
from harness.tables import SCHEMA, RawTable

REGIONS = ("apac", "eu", "us")


def settings_as_properties(**settings: str) -> dict[str, str]:
    """Underscores stand for hyphens. The catalog's clock may run ahead of the writer's."""
    settings = {"health.clock_skew.warning": "off", **settings}
    return {f"freshness.{key.replace('_', '-')}": value for key, value in settings.items()}


def by_region(
    rest: RestClient,
    namespace: str,
    field: str = "region",
    name: str | None = None,
    **settings: str,
) -> ManifestTable:
    column = {"id": 3, "name": field, "type": "string", "required": False}
    schema = {**SCHEMA, "fields": [*SCHEMA["fields"], column]}
    spec = {"fields": [{"source-id": 3, "field-id": 1000, "name": field, "transform": "identity"}]}
    fields: dict[str, Any] = {"schema": schema, "partition-spec": spec}
    return ManifestTable.create(rest, namespace, settings_as_properties(**settings), name, **fields)


def load(table: ManifestTable, newest: datetime | None, *regions: str, **options: Any) -> int:
    return table.write([File(newest, day=region) for region in regions or REGIONS], **options)


def partitions(table: RawTable) -> dict[str, Any]:
    listed = table.rest.get(f"{table.path}/freshness/partitions")["partitions"]
    return {one["partition"]: one for one in listed}


def with_past(rest: RestClient, namespace: str, times: Iterable[datetime]) -> RawTable:
    """A table that another catalog loaded at those times, registered here."""
    table = ManifestTable.create(rest, namespace)
    request = None
    for time in times:
        dated: dict[str, Any] = {"timestamp-ms": int(time.timestamp() * 1000)}
        file = File(time, oldest=time.replace(microsecond=0, second=0, minute=0))
        request = table.write_request([file], after=request, **dated)
    assert request
    table.send_snapshot(request)
    copy = table.register_foreign_copy(lambda snapshots: None)
    rest.delete(table.path)
    return copy
