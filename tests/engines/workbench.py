"""One table on one engine, for the statements of `operations.py`."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from engines import manual
from engines.lake import Json, Table
from engines.operations import ANCIENT, OLD, Shape


@dataclass(frozen=True)
class Dialect:
    """What the engines spell differently, as format strings."""

    table: str
    create: str
    ids: str
    seconds_after: str
    properties: Callable[[Mapping[str, str]], str]


def _assignments(properties: Mapping[str, str]) -> str:
    return ", ".join(f"'{key}' = '{value}'" for key, value in properties.items())


DIALECTS = {
    "spark": Dialect(
        table="{}",
        create="CREATE TABLE <table> USING iceberg",
        ids="range({first}, {end}, 1, 1)",
        seconds_after="timestampadd(SECOND, id, {})",
        properties=lambda given: f"TBLPROPERTIES ({_assignments(given)})" if given else "",
    ),
    "trino": Dialect(
        table="{}",
        create="CREATE TABLE <table>",
        ids="UNNEST(sequence({first}, {end} - 1)) ids(id)",
        seconds_after="date_add('second', id, {})",
        properties=lambda given: (
            f"WITH (extra_properties = MAP(ARRAY{list(given)}, ARRAY{list(given.values())}))"
        ),
    ),
    "duckdb": Dialect(
        table="freshberg.{}",
        create="CREATE TABLE <table>",
        ids="range({first}, {end}) ids(id)",
        seconds_after="{} + to_seconds(id)",
        properties=lambda given: f"WITH ({_assignments(given)})",
    ),
}


def _literal(time: datetime) -> str:
    return f"TIMESTAMP '{time:%F %T.%f}'"


class Workbench:
    def __init__(self, dialect: Dialect, sql: Callable[[str], object], table: Table, folder: Path):
        self.table = table
        self.now = datetime.now(UTC)  # The time of the latest rows that were made with <now>.
        self._dialect = dialect
        self._sql = sql
        self._words = {"<table>": dialect.table.format(table.dotted), "<folder>": str(folder)}

    def create(self, shape: Shape) -> Json:
        """Gives the new table's contract."""
        self._words["<properties>"] = self._dialect.properties(shape.properties)
        create = self._dialect.create
        if shape.partitioned_by:
            create += f" PARTITIONED BY ({shape.partitioned_by})"
        if shape.is_local:
            create += " LOCATION 'file://<folder>-table'"
        contract = self.run(f"{create} <properties> AS {shape.rows}")
        self._words["<first snapshot>"] = contract["as-of"]["snapshot-id"]
        return contract

    def run(self, statements: str) -> Json:
        """Gives the contract after the last one."""
        for statement in manual.statements(statements):
            self._sql(self.expand(statement))
        return self.table.settled_contract()

    def expand(self, statement: str) -> str:
        if "<now" in statement:
            now = datetime.now(UTC)
            self.now = now.replace(microsecond=now.microsecond // 1000 * 1000)
        statement = manual.substitute(statement, self._words | {"<now>": _literal(self.now)})
        return re.sub(r"<(\w+) (\d+) (\d+)>", lambda found: self._rows(*found.groups()), statement)

    def _rows(self, kind: str, first: str, end: str) -> str:
        ids = self._dialect.ids.format(first=first, end=end)
        email = "'u' || CAST(id AS VARCHAR(20)) email"
        if kind == "dim":
            return f"SELECT id, {email}, id % 10 tier FROM {ids}"
        time = {
            "old": self._dialect.seconds_after.format(_literal(OLD)),
            "ancient": self._dialect.seconds_after.format(_literal(ANCIENT)),
            "now": _literal(self.now),
        }[kind]
        return f"SELECT id, IF(id % 2 = 0, '0', '1') region, {email}, {time} ts FROM {ids}"
