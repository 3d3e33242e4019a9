"""What the package raises."""

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from freshberg._contract import Contract

# Control characters, line separators, and those that turn the direction of the text around.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """So that a name or an owner cannot start a line of a log, or steer a terminal."""
    return _UNPRINTABLE.sub("?", text)


class FreshbergError(Exception):
    """Any failure. Unless it is a `StaleTableError`, it says nothing about the tables."""

    def __init__(self, message: str) -> None:
        super().__init__(printable(message))


class ParameterError(FreshbergError, ValueError):
    """An argument or a variable is wrong. Nothing has changed."""


class AccessError(FreshbergError):
    """The catalog refused the sign-in, or a grant is missing."""


class NoSuchTableError(FreshbergError):
    """The table, view or snapshot does not exist, is hidden, or has no contract."""


class UnavailableError(FreshbergError):
    """The catalog did not answer, or cannot just now."""


class StaleTableError(FreshbergError):
    """A condition does not hold.

    `refusals` has the reason for each table that failed, and `contracts` those of all the tables.
    """

    def __init__(
        self,
        message: str,
        refusals: Mapping[str, str] | None = None,
        contracts: "Mapping[str, Contract] | None" = None,
    ) -> None:
        super().__init__(message)
        self.refusals = dict(refusals or {})
        self.contracts = dict(contracts or {})
