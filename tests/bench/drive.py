"""Plans of requests, and what the load generator (drive.c) made of them."""

import os
import statistics
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

CONNECTIONS = 16


def bench_program(name: str) -> Path:
    return Path(os.environ["FRESHBERG_BINARY"]).parent / "tests" / "bench" / name


class Step(NamedTuple):
    request: bytes
    expected: bytes = b""
    due_seconds: float = 0


class Lane(NamedTuple):
    """What one connection sends, in turn."""

    steps: Sequence[Step]
    repeats: bool = False


class Answer(NamedTuple):
    lane: int
    step: int
    start_us: int
    end_us: int
    status: int
    is_as_expected: int
    body_bytes: int

    @property
    def ms(self) -> float:
        return (self.end_us - self.start_us) / 1000

    @property
    def is_right(self) -> bool:
        return self.status == 200 and bool(self.is_as_expected)


@dataclass
class Outcome:
    answers: list[Answer]
    generator_cpu_seconds: float

    @property
    def seconds(self) -> float:
        return max(answer.end_us for answer in self.answers) / 1e6

    @property
    def rate(self) -> float:
        return len(self.answers) / self.seconds

    def checked(self, what: str) -> "Outcome":
        wrong = [answer for answer in self.answers if not answer.is_right]
        assert not wrong, f"{what}: {len(wrong)} wrong answers, the first {wrong[0]}"
        return self


def percentile(values: Sequence[float], share: int) -> float:
    return statistics.quantiles(values, n=100, method="inclusive")[share - 1]


def drive(url: str, lanes: Sequence[Lane], seconds: float) -> Outcome:
    plan = []
    for lane in lanes:
        plan.append(b"%d %d\n" % (lane.repeats, len(lane.steps)))
        for request, expected, due_seconds in lane.steps:
            sizes = b"%d %d %d\n" % (due_seconds * 1e6, len(expected), len(request))
            plan += [sizes, expected, request]
    address = urlsplit(url)
    command = [str(bench_program("bench_drive")), str(address.hostname), str(address.port or 80)]
    output = subprocess.check_output([*command, str(int(seconds * 1000))], input=b"".join(plan))
    cpu_us, *lines = output.splitlines()
    return Outcome([Answer(*map(int, line.split())) for line in lines], int(cpu_us) / 1e6)
