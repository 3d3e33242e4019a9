"""The conditions of a gate."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Self

from freshberg._contract import HEALTHS, STATUSES, Contract
from freshberg._errors import ParameterError
from freshberg._values import (
    format_duration,
    format_time,
    read_duration,
    read_text,
    read_time,
    read_words,
)


def read_partition(value: object) -> str:
    text = read_text("partition", value)
    if "=" not in text:
        raise ParameterError(f'partition: "{text}" is not FIELD=VALUE, such as region=eu')
    return text


@dataclass(frozen=True)
class Conditions:
    status: tuple[str, ...] | None
    health: tuple[str, ...] | None
    max_age: timedelta | None
    watermark: datetime | None
    partition: str | None

    @classmethod
    def read(
        cls,
        status: object = None,
        health: object = None,
        max_age: object = None,
        watermark: object = None,
        partition: object = None,
    ) -> Self:
        """Only None leaves a condition out. An empty one is a mistake, and must open no gate."""
        if status is None and max_age is None and watermark is None:
            status = "fresh"
        return cls(
            None if status is None else read_words("status", status, STATUSES),
            None if health is None else read_words("health", health, HEALTHS),
            None if max_age is None else read_duration("max_age", max_age),
            None if watermark is None else read_time("watermark", watermark),
            None if partition is None else read_partition(partition),
        )

    def as_text(self) -> dict[str, str]:
        """Arguments from which `read` makes the same conditions."""
        texts = {
            "status": self.status and ",".join(self.status),
            "health": self.health and ",".join(self.health),
            "max_age": None if self.max_age is None else format_duration(self.max_age),
            "watermark": self.watermark and format_time(self.watermark),
            "partition": self.partition,
        }
        return {name: text for name, text in texts.items() if isinstance(text, str)}

    def as_query(self) -> dict[str, str]:
        renamed = {"status": "require", "max_age": "max-age"}
        return {renamed.get(name, name): text for name, text in self.as_text().items()}

    def hold_for(self, contract: Contract) -> bool:
        as_of, watermark = contract.as_of, contract.watermark
        return (
            (self.status is None or contract.status in self.status)
            and (self.health is None or contract.health in self.health)
            and (
                self.max_age is None
                or (as_of is not None and contract.evaluated_at - as_of <= self.max_age)
            )
            and (self.watermark is None or (watermark is not None and watermark >= self.watermark))
        )
