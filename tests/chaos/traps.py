"""Lets a fault wait in the proxies for the very step of a commit that it is aimed at."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Literal

from harness.mocks import Reply, Request
from harness.proxy import Statement

# `swap` is the one statement of a single table's commit. `part` is one table's swap within a
# transaction that has already swapped another's, and `commit` is such a transaction's COMMIT.
Step = Literal["swap", "part", "commit", "write", "read"]

PATIENCE_S = 90


@dataclass
class Hit:
    """A step that a trap has caught, in a proxy's thread."""

    replica: int
    # Lets it reach the database or the store, and tells whether it took effect there.
    deliver: Callable[[], bool]
    # Tells the server of the failure now, and not when the fault is over. For statements only.
    hang_up: Callable[[], None] = lambda: None
    # For storage calls: the reply, and how many of the server's retries fail likewise.
    reply: Reply = None
    repeats: int = 0


@dataclass
class _Trap:
    action: Callable[[Hit], bool]
    result: Future[bool] = field(default_factory=Future)

    def spring(self, hit: Hit) -> None:
        try:
            self.result.set_result(self.action(hit))
        except OSError:
            # Another fault took the database away meanwhile.
            self.result.set_result(False)
        except Exception as error:
            self.result.set_exception(error)


def _is_swap(sql: str) -> bool:
    return "INSERT INTO ledger" in sql


def _step_of(statement: Statement) -> Step | None:
    if not statement.earlier:
        return "swap" if _is_swap(statement.sql) else None
    if not any(map(_is_swap, statement.earlier)):
        return None
    if statement.sql == "COMMIT":
        return "commit"
    return "part" if _is_swap(statement.sql) else None


class Traps:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._waiting: dict[Step, list[_Trap]] = {}
        self._repeating: dict[tuple[int, Step, str], tuple[_Trap, int]] = {}

    def catch(self, step: Step, action: Callable[[Hit], bool]) -> bool:
        """Fails the next such step on any replica, after running `action` on it.

        Gives the action's result, which says whether the fault hit as it was meant to.
        """
        trap = _Trap(action)
        with self._lock:
            self._waiting.setdefault(step, []).append(trap)
        try:
            return trap.result.result(PATIENCE_S)
        except TimeoutError:
            raise AssertionError(f"no server came to a {step} in {PATIENCE_S} s") from None

    def on_statement(self, replica: int, statement: Statement) -> bool:
        def deliver() -> bool:
            answer = statement.deliver()
            return b"INSERT 0 1\0" in answer or b"COMMIT\0" in answer

        step = _step_of(statement)
        trap = self._take(step) if step else None
        if trap:
            trap.spring(Hit(replica, deliver, statement.hang_up))
        return trap is not None

    def on_call(self, replica: int, request: Request, forward: Callable[[], Reply]) -> Reply:
        # An upload to Google names its file in the query.
        file = request.query.get("name", request.path)
        if not file.endswith(".metadata.json") or request.method == "DELETE":
            return forward()
        step: Step = "read" if request.method == "GET" else "write"
        call = (replica, step, file)
        # Google and Azure refuse a repeated write whose file is there.
        hit = Hit(replica, lambda: (forward() or (None,))[0] in (200, 201, 409, 412))
        if repeating := self._repeating.pop(call, None):
            trap, repeats = repeating
            trap.action(hit)
            hit.repeats = repeats - 1
        elif taken := self._take(step):
            trap = taken
            trap.spring(hit)
        else:
            return forward()
        if hit.repeats > 0:
            self._repeating[call] = (trap, hit.repeats)
        return hit.reply

    def _take(self, step: Step) -> _Trap | None:
        with self._lock:
            waiting = self._waiting.get(step)
            return waiting.pop(0) if waiting else None
