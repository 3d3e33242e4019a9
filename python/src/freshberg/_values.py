"""Durations, times and lists of words, read as the catalog reads them."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from freshberg._errors import ParameterError

Duration = timedelta | str
Time = datetime | str
Words = str | Iterable[str]

MILLISECOND = timedelta(milliseconds=1)
_LONGEST = timedelta(days=36525)
# As milliseconds, smaller numbers fall before March 1973: they were meant as something else.
_LEAST_EPOCH_MS = 10**11

_UNITS = {
    name: length
    for names, length in {
        "w wk wks week weeks": timedelta(weeks=1),
        "d day days": timedelta(days=1),
        "h hr hrs hour hours": timedelta(hours=1),
        "m min mins minute minutes": timedelta(minutes=1),
        "s sec secs second seconds": timedelta(seconds=1),
        "ms msec milli millis millisecond milliseconds": MILLISECOND,
    }.items()
    for name in names.split()
}
_NUMBER = r"([0-9]+\.?[0-9]*|\.[0-9]+)"
_PART = re.compile(rf"{_NUMBER} *([a-z]*)[ ,]*(?:and )?")
_ISO_DURATION = re.compile(
    rf"p(?:{_NUMBER}w)?(?:{_NUMBER}d)?(?:t(?:{_NUMBER}h)?(?:{_NUMBER}m)?(?:{_NUMBER}s)?)?"
)
_TIME = re.compile(
    r"(\d{4})[-/](\d\d?)[-/](\d\d?)"
    r"(?:[t ](\d\d?):(\d\d)(?::(\d\d))?(?:[.,](\d+))?"
    r"(?: ?(?:z|utc|gmt)| ?([-+ ])([01]\d|2[0-3])(?::?([0-5]\d))?)?)?"
    r"(?:\[.*\])?",
    re.ASCII,
)


def _duration_parts(text: str) -> list[tuple[str, str]]:
    if iso := _ISO_DURATION.fullmatch(text):
        return [(n, unit) for n, unit in zip(iso.groups(), "wdhms", strict=True) if n]
    if re.match(r"p[0-9.]+[ym]", text):
        raise ValueError("months and years vary in length, so count days")
    if re.search(r"[0-9],[0-9]", text):
        raise ValueError("a comma in a number is ambiguous, so use a point for decimals")
    if _PART.sub("", text):
        raise ValueError("it is negative" if text.startswith("-") else "a number is missing")
    return _PART.findall(text)


def _parse_duration(text: str) -> timedelta:
    if text == "0":
        return timedelta()
    parts = _duration_parts(text)
    if not parts:
        raise ValueError("a number is missing")
    total_ms, last = 0.0, timedelta.max
    for number, name in parts:
        if not name:
            raise ValueError("a number without a unit is ambiguous")
        if re.fullmatch(r"y|yrs?|years?|mon?|months?", name):
            raise ValueError("months and years vary in length, so count days")
        if name not in _UNITS:
            raise ValueError(f'"{name}" is not a unit (ms, s, m, h, d, w)')
        if _UNITS[name] >= last:
            raise ValueError("its units must go from large to small, each once")
        last = _UNITS[name]
        total_ms += float(number) * (last / MILLISECOND)
    if total_ms > _LONGEST / MILLISECOND:
        raise ValueError("it is longer than the limit of 100 years")
    return int(total_ms + 0.5) * MILLISECOND


def read_duration(parameter: str, value: object) -> timedelta:
    """In whole milliseconds, as the catalog counts."""
    if isinstance(value, timedelta):
        # A plain one, since Pendulum's kinds do their arithmetic differently.
        length = timedelta(seconds=value.total_seconds())
        if not timedelta() <= length <= _LONGEST:
            raise ParameterError(f"{parameter}: {value} is not between 0 and 100 years")
        return length // MILLISECOND * MILLISECOND
    if not isinstance(value, str):
        raise ParameterError(
            f"{parameter}: {value!r} is not a duration; give a timedelta, or text with a unit, "
            'such as "5m"'
        )
    try:
        return _parse_duration(value.strip().lower())
    except ValueError as cause:
        raise ParameterError(
            f'{parameter}: "{value}" is not a duration: {cause}; write one such as 30s, 5m or 1h30m'
        ) from None


def _parse_time(text: str) -> datetime | None:
    if re.fullmatch("[0-9]+", text) and int(text) >= _LEAST_EPOCH_MS:
        return datetime.fromtimestamp(0, UTC) + int(text) * MILLISECOND
    found = _TIME.fullmatch(text)
    if not found:
        return None
    year, month, day, hour, minute, second = (int(n or 0) for n in found.groups()[:6])
    fraction, sign, hours, minutes = found.groups()[6:]
    second = 59 if second == 60 else second
    local = datetime(year, month, day, hour, minute, second, tzinfo=UTC)
    local += int(f"{fraction or ''}000"[:3]) * MILLISECOND
    offset = timedelta(hours=int(hours or 0), minutes=int(minutes or 0))
    return local + offset if sign == "-" else local - offset


def read_time(parameter: str, value: object) -> datetime:
    """In UTC and whole milliseconds, as the catalog counts."""
    if isinstance(value, datetime) and value.utcoffset() is None:
        raise ParameterError(
            f"{parameter}: the datetime {value} has no time zone, so it could mean local time or "
            "UTC; give it a tzinfo, such as datetime.UTC"
        )
    text = value.isoformat() if isinstance(value, datetime) else value
    if isinstance(text, str):
        with suppress(ValueError, OverflowError):
            if time := _parse_time(text.strip().lower()):
                return time
    raise ParameterError(
        f"{parameter}: {value!r} is not a time; give a datetime with a time zone, or text such as "
        '"2026-12-25T10:00:00Z", "2026-12-25" or epoch milliseconds'
    )


def format_time(time: datetime) -> str:
    return time.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def format_duration(length: timedelta) -> str:
    return f"{length // MILLISECOND}ms"


def read_words(parameter: str, value: object, choices: tuple[str, ...]) -> tuple[str, ...]:
    items = value if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    words = re.findall(r"[^,;|\s]+", ",".join(map(str, items)).lower())
    for word in words:
        if word not in choices:
            raise ParameterError(f'{parameter}: "{word}" is not one of {", ".join(choices)}')
    if not words:
        raise ParameterError(f"{parameter}: it must list some of {', '.join(choices)}")
    return tuple(dict.fromkeys(words))


def read_text(parameter: str, value: object) -> str:
    if not isinstance(value, str) or not value.strip():
        raise ParameterError(f"{parameter}: it must be text that is not empty, and is {value!r}")
    return value


def read_snapshot_id(value: object) -> str:
    """A float is refused, since it has lost the id's last digits."""
    text = str(value).strip()
    if not re.fullmatch("-?[0-9]{1,19}", text):
        raise ParameterError(f"snapshot_id: {value!r} is not a 64-bit integer")
    return text
