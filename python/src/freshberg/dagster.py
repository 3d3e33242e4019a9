"""Dagster asset checks that pass when a table's contract does."""

from collections.abc import Callable, Iterator, Sequence
from datetime import timedelta
from typing import Any, Generic, TypeVar

from dagster import (
    AssetCheckExecutionContext,
    AssetCheckResult,
    AssetChecksDefinition,
    AssetCheckSeverity,
    AssetCheckSpec,
    AssetExecutionContext,
    AssetKey,
    AssetsDefinition,
    AssetSpec,
    MaterializeResult,
    MetadataValue,
    SourceAsset,
    asset,
    asset_check,
)

from freshberg._client import Client
from freshberg._conditions import Conditions
from freshberg._contract import Contract
from freshberg._errors import ParameterError, StaleTableError, printable
from freshberg._names import Name, format_name, read_name
from freshberg._values import Duration, Time, Words, format_time, read_duration, read_time

__all__ = ["freshness_check", "source_table"]

Context = TypeVar("Context", bound=AssetExecutionContext | AssetCheckExecutionContext)
_CHECK_NAME = "freshness"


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


class _Check(Generic[Context]):
    """Mistakes show when the definitions load, and not in the first run."""

    def __init__(
        self,
        key: AssetKey,
        table: Name | None,
        status: Words | None,
        health: Words | None,
        max_age: Duration | None,
        watermark: Time | Callable[[Context], Time] | None,
        partition: str | None,
        timeout: Duration,
        blocking: bool,
        client: Client | None,
    ) -> None:
        if table is None:
            table = key.path[0] if len(key.path) == 1 else tuple(key.path)
        self._table = format_name(read_name(table))
        self._timeout = read_duration("timeout", timeout)
        self._watermark = watermark
        # A function's time is not known yet, and any other stands in for it.
        time = "1970-01-01" if callable(watermark) else watermark
        self._conditions = Conditions.read(status, health, max_age, time, partition)
        # Only an error blocks.
        self._severity = AssetCheckSeverity.ERROR if blocking else AssetCheckSeverity.WARN
        self._client = client

    def run(self, context: Context) -> AssetCheckResult:
        arguments: dict[str, Any] = self._conditions.as_text()
        if callable(self._watermark):
            arguments["watermark"] = read_time("watermark", self._watermark(context))
        client = self._client or Client()
        try:
            contracts, refusal = client.wait(self._table, timeout=self._timeout, **arguments), None
        except StaleTableError as error:
            contracts, refusal = error.contracts, str(error)
            context.log.warning("%s", refusal)
        return AssetCheckResult(
            passed=refusal is None,
            severity=self._severity,
            metadata=_metadata(self._table, contracts[self._table], refusal),
        )


def source_table(
    key: AssetKey | str | Sequence[str],
    table: Name | None = None,
    *,
    status: Words | None = None,
    health: Words | None = None,
    max_age: Duration | None = None,
    watermark: Time | Callable[[AssetExecutionContext], Time] | None = None,
    partition: str | None = None,
    timeout: Duration = timedelta(),
    blocking: bool = True,
    client: Client | None = None,
    **options: Any,
) -> AssetsDefinition:
    """An asset for a table that is written outside Dagster. Its step writes nothing, and checks.

    Dagster leaves a check of an external asset out of a job, even one of all assets, and what is
    below then runs unchecked. A run that has this asset always has its check. The arguments are
    those of `freshness_check`, but other options go to Dagster's `asset`.
    """
    key = AssetKey.from_coercible(key)
    check = _Check(
        key, table, status, health, max_age, watermark, partition, timeout, blocking, client
    )
    spec = AssetCheckSpec(_CHECK_NAME, asset=key, blocking=blocking)

    def source(context: AssetExecutionContext) -> Iterator[Any]:
        result = check.run(context)
        # A table that did not pass must not set off the assets that wait for it.
        if result.passed or not blocking:
            yield MaterializeResult(metadata=result.metadata)
        yield result

    define: Callable[[Any], AssetsDefinition] = asset(
        key=key, check_specs=[spec], output_required=False, **options
    )
    return define(source)


def freshness_check(
    asset: AssetsDefinition | AssetSpec | AssetKey | str | Sequence[str],
    table: Name | None = None,
    *,
    status: Words | None = None,
    health: Words | None = None,
    max_age: Duration | None = None,
    watermark: Time | Callable[[AssetCheckExecutionContext], Time] | None = None,
    partition: str | None = None,
    timeout: Duration = timedelta(),
    blocking: bool = True,
    client: Client | None = None,
    name: str = _CHECK_NAME,
    **options: Any,
) -> AssetChecksDefinition:
    """A check of an asset that Dagster builds, which passes if its table does within `timeout`.

    By default the asset's key names the table. The conditions are those of `Client.require`, and
    `watermark` may be a function of the step's context. Without `client`, the catalog comes from
    the FRESHBERG_ variables when the check runs. Other options go to Dagster's `asset_check`.
    """
    is_external = isinstance(asset, AssetSpec | SourceAsset) or (
        isinstance(asset, AssetsDefinition) and not asset.is_materializable
    )
    if is_external and blocking:
        raise ParameterError(
            "Dagster's jobs leave out the checks of an external asset, so this one would block "
            "nothing; use source_table in place of the asset"
        )
    key = AssetKey.from_coercible(asset) if isinstance(asset, AssetKey | Sequence) else asset.key
    check = _Check(
        key, table, status, health, max_age, watermark, partition, timeout, blocking, client
    )

    @asset_check(asset=key, name=name, blocking=blocking, **options)
    def freshness(context: AssetCheckExecutionContext) -> AssetCheckResult:
        return check.run(context)

    return freshness
