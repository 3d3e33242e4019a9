"""Names of tables and views, written as on the command line."""

import itertools
import re
from collections.abc import Iterable
from urllib.parse import quote

from freshberg._errors import ParameterError

# The levels of the namespace, and then the table's own name.
Parts = tuple[str, ...]
Name = str | Parts

# Inside quotes, a doubled quote stands for itself. A line break ends a name.
_PART = re.compile(r'[^\S\n]*(?:"((?:[^"]|"")*+)"|`((?:[^`]|``)*+)`|([^.,;\n"`]*))[^\S\n]*')
_BETWEEN_NAMES = re.compile(r"[\s,;]*")
# A name with more parts has too many readings to try them all.
_MOST_PARTS_TO_JOIN = 7


def _parse(text: str) -> list[Parts]:
    names: list[Parts] = []
    parts: list[str] = []
    rest = text
    while parts or (rest := _BETWEEN_NAMES.sub("", rest, count=1)):
        found = _PART.match(rest)
        assert found, "the pattern matches the empty text too"
        quoted, ticked, bare = found.groups("")
        parts.append(quoted.replace('""', '"') or ticked.replace("``", "`") or bare.strip())
        after, rest = rest[found.end() : found.end() + 1], rest[found.end() + 1 :]
        if after not in ".,;\n":
            cause = f'a dot or a comma must follow "{parts[-1]}"'
            cause = cause if parts[-1] else f"a {after} is never closed"
            raise ParameterError(f"cannot read the name {text}: {cause}")
        if after != ".":
            names.append(tuple(parts))
            parts = []
    return names


def _checked(parts: Parts) -> Parts:
    for part in parts:
        # In a URL, these would lead to another table.
        if not part or part in (".", "..") or re.search("[\x00-\x1f\x7f\ud800-\udfff]", part):
            fault = "an empty part" if not part else f"the part {part!a}, which no table can have"
            raise ParameterError(f"cannot read the name {'.'.join(parts)!a}: it has {fault}")
    if len(parts) < 2:
        raise ParameterError(
            f'"{".".join(parts)}" names no namespace; write a table as NAMESPACE.TABLE'
        )
    return parts


def format_name(parts: Parts) -> str:
    return ".".join(
        part if re.fullmatch("[A-Za-z0-9_-]+", part) else '"' + part.replace('"', '""') + '"'
        for part in parts
    )


def _read(table: object) -> dict[str, Parts]:
    if isinstance(table, list):
        return read_names(table)
    if isinstance(table, tuple) and all(isinstance(part, str) for part in table):
        return {format_name(table): _checked(table)}
    if not isinstance(table, str):
        raise ParameterError(
            f'a {type(table).__name__} is no name; give text such as "sales.orders"'
        )
    names = _parse(table)
    if not names:
        raise ParameterError(f'"{table}" names no table')
    return {table if len(names) == 1 else format_name(parts): _checked(parts) for parts in names}


def read_names(tables: Iterable[object]) -> dict[str, Parts]:
    """Each name's parts, under the text that the caller will look for in the result."""
    names = {key: parts for table in tables for key, parts in _read(table).items()}
    if not names:
        raise ParameterError("no table is named; give at least one")
    return names


def read_name(table: object) -> Parts:
    first, *others = _read(table).values()
    if others:
        raise ParameterError(f'"{table}" is not one name')
    return first


def look_alikes(parts: Parts) -> list[Parts]:
    """The other names that read the same without their quotes, as raw."eu.rates" does."""
    if len(parts) > _MOST_PARTS_TO_JOIN or any("." in part for part in parts):
        return []
    readings = (
        tuple("".join(map(str.__add__, parts, (*joints, ""))).split("\x1f"))
        for joints in itertools.product("\x1f.", repeat=len(parts) - 1)
    )
    return [reading for reading in readings if 1 < len(reading) < len(parts)]


def path_of(parts: Parts, kind: str = "tables") -> str:
    """Below /v1. A named warehouse is the first level of the namespace."""
    namespace = quote("\x1f".join(parts[:-1]), safe="")
    return f"namespaces/{namespace}/{kind}/{quote(parts[-1], safe='')}"
