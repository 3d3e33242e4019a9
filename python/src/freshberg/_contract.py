"""A table's freshness contract."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any, Literal, get_args

from freshberg._errors import FreshbergError

Status = Literal["fresh", "unknown", "late", "stale"]
Health = Literal["healthy", "warning", "critical"]
STATUSES: tuple[str, ...] = get_args(Status)
HEALTHS: tuple[str, ...] = get_args(Health)


@dataclass(frozen=True)
class Finding:
    """A health check that the table fails."""

    code: str
    severity: str
    message: str


@dataclass(frozen=True)
class Contract:
    """What the catalog said of a table at `evaluated_at`. What is unknown is None."""

    status: Status
    reasons: tuple[str, ...]
    warning: str | None
    evaluated_at: datetime
    stale_at: datetime | None
    snapshot_id: int | None
    as_of: datetime | None
    age: timedelta | None
    evidence: str | None
    watermark: datetime | None
    source_as_of: datetime | None
    last_heartbeat_at: datetime | None
    health: Health
    findings: tuple[Finding, ...]
    owner: str | None
    json: Mapping[str, Any] = field(repr=False, compare=False)

    def __bool__(self) -> bool:
        """Otherwise `if client.contract(name):` would pass for a stale table."""
        raise TypeError('a contract is neither true nor false; test `contract.status == "fresh"`')


def _time(text: str | None) -> datetime | None:
    return None if text is None else datetime.fromisoformat(text)


def read_contract(body: Any) -> Contract:
    try:
        as_of, health = body["as-of"], body["health"]
        if body["version"] != 1:
            raise FreshbergError("the contract is of a later version; upgrade this package")
        if body["status"] not in STATUSES or health["status"] not in HEALTHS:
            raise ValueError
        return Contract(
            status=body["status"],
            reasons=tuple(body["reasons"]),
            warning=body["warning"],
            evaluated_at=datetime.fromisoformat(body["evaluated-at"]),
            stale_at=_time(body["stale-at"]),
            snapshot_id=None if as_of["snapshot-id"] is None else int(as_of["snapshot-id"]),
            as_of=_time(as_of["committed-at"]),
            age=None if as_of["age-ms"] is None else timedelta(milliseconds=as_of["age-ms"]),
            evidence=as_of["evidence"],
            watermark=_time(body["watermark"]["time"]),
            source_as_of=_time(body["source-as-of"]),
            last_heartbeat_at=_time(body["last-heartbeat-at"]),
            health=health["status"],
            findings=tuple(
                Finding(one["code"], one["severity"], one["message"]) for one in health["findings"]
            ),
            owner=body["owner"],
            json=body,
        )
    except (KeyError, TypeError, ValueError):
        raise FreshbergError(
            "the answer is no freshness contract; is this the address of a Freshberg?"
        ) from None
