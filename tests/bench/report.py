"""Results, as Markdown."""

import statistics
from collections.abc import Sequence


def number(value: float) -> str:
    """Three significant digits, or all of the whole ones."""
    return f"{value:,.0f}" if value >= 99.5 else f"{value:.1f}" if value >= 9.95 else f"{value:.2f}"


def spread(values: Sequence[float]) -> str:
    return f"{number(statistics.median(values))} ({number(min(values))}–{number(max(values))})"


def verdict(text: str, holds: bool) -> str:
    return text if holds else f"{text}, **missed**"


def print_table(title: str, heading: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    print(f"\n## {title}\n")
    for cells in [heading, ["---"] * len(heading), *rows]:
        print("| " + " | ".join(map(str, cells)) + " |", flush=True)
