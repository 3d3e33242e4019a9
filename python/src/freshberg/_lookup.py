"""Finds the table or view that a name stands for."""

import difflib
import time
from collections.abc import Mapping
from dataclasses import dataclass

from freshberg._contract import STATUSES
from freshberg._errors import FreshbergError, NoSuchTableError, ParameterError
from freshberg._names import Parts, format_name, look_alikes, path_of
from freshberg._session import Session
from freshberg._steps import Steps

# A little more than the server lets a name be free while its table is replaced.
_REPLACEMENT_SECONDS = 6.0


@dataclass(frozen=True)
class Target:
    parts: Parts
    is_view: bool

    @property
    def path(self) -> str:
        return path_of(self.parts, "views" if self.is_view else "tables")


def _probe(session: Session, parts: Parts) -> Steps[Target | None]:
    for target in Target(parts, is_view=False), Target(parts, is_view=True):
        reply = yield from session.read(target.path, method="HEAD")
        if not reply.is_unseen:
            reply.checked()
            return target
    return None


def find_exact(session: Session, parts: Parts, patience: float) -> Steps[Target | None]:
    """A rebuild leaves a table's name free for a moment. The server holds a waiting request until
    the successor has it, and answers at once for any other name."""
    target = yield from _probe(session, parts)
    held = min(patience, _REPLACEMENT_SECONDS)
    if target or held <= 0:
        return target
    query = {"require": ",".join(STATUSES)}
    reply = yield from session.send("GET", f"{path_of(parts)}/freshness", held, params=query)
    if reply.is_success:
        return Target(parts, is_view=False)
    return (yield from _probe(session, parts))


def _suggestion(session: Session, parts: Parts) -> Steps[str]:
    """Raises if it is not the table that is missing or refused, but every route."""
    reply = yield from session.read("freshness", {"pageSize": "1000"})
    if reply.status == 404:
        raise FreshbergError(f"{session.settings.url} has no freshness routes; is it a Freshberg?")
    listed = [table["identifier"] for table in reply.checked().get("tables", [])]
    names = [format_name((*one["namespace"], one["name"])) for one in listed]
    by_lower_case = {name.lower(): name for name in names}
    nearest = difflib.get_close_matches(format_name(parts).lower(), by_lower_case, 1, 0.85)
    return f"; did you mean {by_lower_case[nearest[0]]}?" if nearest else ""


def no_such_table(parts: Parts, hint: str = "") -> NoSuchTableError:
    return NoSuchTableError(f"there is no table {format_name(parts)} that you may monitor{hint}")


def find(session: Session, parts: Parts, patience: float = 0) -> Steps[Target]:
    if target := (yield from find_exact(session, parts, patience)):
        return target
    alike = []
    for other in look_alikes(parts):
        if target := (yield from find_exact(session, other, patience)):
            alike.append(target)
    if not alike:
        raise no_such_table(parts, (yield from _suggestion(session, parts)))
    # A look-alike must not answer for a table that is just being replaced.
    if target := (yield from find_exact(session, parts, _REPLACEMENT_SECONDS)):
        return target
    if len(alike) > 1:
        choices = " or ".join(format_name(one.parts) for one in alike)
        raise ParameterError(f"{format_name(parts)} could be {choices}; put the quotes in")
    return alike[0]


def find_all(
    session: Session, names: Mapping[str, Parts], patience: float
) -> Steps[dict[str, Target]]:
    """An outage here is not waited out, since a wrong address looks the same."""
    deadline = time.monotonic() + patience
    targets = {}
    for name, parts in names.items():
        targets[name] = yield from find(session, parts, deadline - time.monotonic())
    return targets
