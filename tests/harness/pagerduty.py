"""A strict mock of PagerDuty's Events API v2, on loopback.

It follows the pages "Send an Alert Event" and "Events API Rate Limits" of its documentation.
"""

import json
import time
from datetime import datetime
from email.message import Message
from typing import Any

import jsonschema_rs

from harness.receiver import Receiver

ROUTING_KEY = "0123456789abcdef0123456789abcdef"
MAX_BYTES = 512_000
MAX_CALLS_PER_MINUTE = 120


def _object(required: list[str], **properties: Any) -> dict[str, Any]:
    strict = {"type": "object", "additionalProperties": False}
    return strict | {"required": required, "properties": properties}


_TEXT = {"type": "string", "minLength": 1}
_URL = {"type": "string", "pattern": r"^https?://\S+$"}
_EVENT = _object(
    # PagerDuty would make a key up, which a sender that reads no answer could never resolve.
    ["routing_key", "event_action", "dedup_key"],
    routing_key=_TEXT | {"minLength": 32, "maxLength": 32},
    event_action={"enum": ["trigger", "acknowledge", "resolve"]},
    dedup_key=_TEXT | {"maxLength": 255},
    client=_TEXT,
    client_url=_URL,
    links={"type": "array", "items": _object(["href"], href=_URL, text=_TEXT)},
    payload=_object(
        ["summary", "source", "severity"],
        summary=_TEXT | {"maxLength": 1024},
        source=_TEXT,
        severity={"enum": ["critical", "error", "warning", "info"]},
        custom_details={"type": "object"},
        **dict.fromkeys(["timestamp", "component", "group", "class"], _TEXT),
    ),
) | {
    "if": {"properties": {"event_action": {"const": "trigger"}}},
    "then": {"required": ["payload"]},
}


class PagerDuty(Receiver):
    """`open` has the trigger of each open alert, and `pages` each trigger that opened one.

    A request that breaks a rule is refused, and fails the test. Set `status` for an outage.
    """

    def __init__(self) -> None:
        super().__init__()
        self.status = 202
        self.url = self.url.replace("/hook", "/v2/enqueue")
        self.open: dict[tuple[str, str], Any] = {}
        self.pages: list[Any] = []
        self._faults: list[str] = []
        self._calls: dict[str, list[float]] = {}

    def __exit__(self, *details: object) -> None:
        super().__exit__(*details)
        assert not self._faults

    def summaries(self) -> list[str]:
        """Of the open alerts."""
        return sorted(event["payload"]["summary"] for event in self.open.values())

    def judge(self, path: str, headers: Message, body: bytes) -> int:
        try:
            assert path == "/v2/enqueue" and headers["Content-Type"] == "application/json"
            assert len(body) <= MAX_BYTES
            event = json.loads(body)
            jsonschema_rs.validate(_EVENT, event)
            if stamp := event.get("payload", {}).get("timestamp"):
                datetime.fromisoformat(stamp)
        except (AssertionError, ValueError) as fault:
            self._faults.append(f"{fault}: {body[:1000]!r}")
            return 400
        return self._take(event) if self.status == 202 else self.status

    def _take(self, event: Any) -> int:
        calls = self._calls.setdefault(event["routing_key"], [])
        calls.append(time.monotonic())
        if sum(at > calls[-1] - 60 for at in calls) > MAX_CALLS_PER_MINUTE:
            return 429
        key = event["routing_key"], event["dedup_key"]
        if event["event_action"] == "resolve":
            self.open.pop(key, None)
        elif event["event_action"] == "trigger" and key not in self.open:
            self.open[key] = event
            self.pages.append(event)
        return 202
