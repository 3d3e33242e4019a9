"""Dagster asset checks that pass when a table's contract does."""

from collections.abc import Callable, Sequence
from datetime import timedelta
from typing import Any

from dagster import (
    AssetCheckExecutionContext,
    AssetCheckResult,
    AssetChecksDefinition,
    AssetCheckSeverity,
    AssetKey,
    AssetsDefinition,
    AssetSpec,
    MetadataValue,
    asset_check,
)

from freshberg._client import Client
from freshberg._conditions import Conditions
from freshberg._contract import Contract
from freshberg._errors import ParameterError, StaleTableError, printable
from freshberg._names import Name, format_name, read_name
from freshberg._values import Duration, Time, Words, format_time, read_duration, read_time

__all__ = ["freshness_check"]


def _metadata(table: str, contract: Contract, refusal: str | None) -> dict[str, MetadataValue[Any]]:
    """All as text: Dagster shows a description as Markdown, and a browser rounds a snapshot id."""
    facts = {
        "table": table,
        "refusal": refusal,
        "status": contract.status,
        "reasons": ", ".join(contract.reasons) or None,
        "snapshot_id": contract.snapshot_id,
        "as_of": contract.as_of and format_time(contract.as_of),
        "evidence": contract.evidence,
        "watermark": contract.watermark and format_time(contract.watermark),
        "health": contract.health,
        "owner": contract.owner,
    }
    return {
        key: MetadataValue.text(printable(str(value)))
        for key, value in facts.items()
        if value is not None
    }


def _key_of(asset: AssetKey | AssetSpec | AssetsDefinition | str | Sequence[str]) -> AssetKey:
    if isinstance(asset, AssetSpec | AssetsDefinition):
        return asset.key
    return AssetKey.from_coercible(asset)


def freshness_check(
    asset: AssetKey | AssetSpec | AssetsDefinition | str | Sequence[str],
    table: Name | None = None,
    *,
    status: Words | None = None,
    health: Words | None = None,
    max_age: Duration | None = None,
    watermark: Time | Callable[[AssetCheckExecutionContext], Time] | None = None,
    partition: str | None = None,
    timeout: Duration = timedelta(),
    blocking: bool = True,
    name: str = "freshness",
    client: Client | None = None,
    **options: Any,
) -> AssetChecksDefinition:
    """A check of the asset that passes if the table does, within `timeout`.

    By default the asset's key names the table. The conditions are those of `Client.require`, and
    `watermark` may be a function of the run's context. Without `client`, the catalog comes from the
    FRESHBERG_ variables when the check runs. Other options go to Dagster's `asset_check`.
    """
    key = _key_of(asset)
    if table is None:
        table = key.path[0] if len(key.path) == 1 else tuple(key.path)
    # Mistakes show when the definitions load, and not in the first run.
    table_name = format_name(read_name(table))
    patience = read_duration("timeout", timeout)
    fixed_watermark = "1970-01-01" if callable(watermark) else watermark
    conditions = Conditions.read(status, health, max_age, fixed_watermark, partition)
    if client is not None and not isinstance(client, Client):
        raise ParameterError(
            f"client: it must be a freshberg.Client, not a {type(client).__name__}"
        )

    @asset_check(asset=key, name=name, blocking=blocking, **options)
    def check(context: AssetCheckExecutionContext) -> AssetCheckResult:
        arguments: dict[str, Any] = conditions.as_text()
        if callable(watermark):
            arguments["watermark"] = read_time("watermark", watermark(context))
        try:
            contracts = (client or Client()).wait(table_name, timeout=patience, **arguments)
            refusal = None
        except StaleTableError as error:
            contracts, refusal = error.contracts, str(error)
            context.log.warning("%s", refusal)
        return AssetCheckResult(
            passed=refusal is None,
            # Only an error blocks.
            severity=AssetCheckSeverity.ERROR if blocking else AssetCheckSeverity.WARN,
            metadata=_metadata(table_name, contracts[table_name], refusal),
        )

    return check
