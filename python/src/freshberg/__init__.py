"""A client of Freshberg, the Iceberg REST catalog whose tables carry a freshness contract."""

from freshberg._client import Client
from freshberg._contract import Contract, Finding
from freshberg._errors import (
    AccessError,
    FreshbergError,
    NoSuchTableError,
    ParameterError,
    StaleTableError,
    UnavailableError,
)
from freshberg._pyiceberg import contract_of

__all__ = [
    "AccessError",
    "Client",
    "Contract",
    "Finding",
    "FreshbergError",
    "NoSuchTableError",
    "ParameterError",
    "StaleTableError",
    "UnavailableError",
    "contract_of",
]
