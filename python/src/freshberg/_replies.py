"""The catalog's answers, and the errors that they stand for."""

import json
from dataclasses import dataclass
from typing import Any, Self

from freshberg._errors import (
    AccessError,
    FreshbergError,
    NoSuchTableError,
    ParameterError,
    UnavailableError,
)

_ERRORS: dict[int, type[FreshbergError]] = {
    400: ParameterError,
    401: AccessError,
    403: AccessError,
    404: NoSuchTableError,
    429: UnavailableError,
    502: UnavailableError,
    503: UnavailableError,
    504: UnavailableError,
}


@dataclass(frozen=True, repr=False)
class Reply:
    status: int
    body: dict[str, Any]

    @classmethod
    def read(cls, status: int, content: bytes) -> Self:
        try:
            body = json.loads(content)
        except ValueError:
            body = None
        return cls(status, body if isinstance(body, dict) else {})

    @property
    def is_success(self) -> bool:
        return 200 <= self.status < 300

    @property
    def is_unseen(self) -> bool:
        """The catalog does not tell a hidden table from a missing one."""
        return self.status in (403, 404)

    @property
    def is_outage(self) -> bool:
        return _ERRORS.get(self.status) is UnavailableError

    @property
    def message(self) -> str:
        """From Iceberg's shape of error, or OAuth's."""
        error = self.body.get("error")
        text = error.get("message") if isinstance(error, dict) else None
        text = text or self.body.get("error_description")
        if isinstance(text, str):
            return text
        hint = ", a redirect, which is not followed" if 300 <= self.status < 400 else ""
        return f"the server answered {self.status}{hint}"

    def checked(self) -> dict[str, Any]:
        if not self.is_success:
            raise _ERRORS.get(self.status, FreshbergError)(self.message)
        return self.body
