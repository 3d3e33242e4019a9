"""Runs the commands that the manual shows."""

import os
import re
import subprocess
from pathlib import Path

from harness.openapi import PROJECT
from harness.server import SANITIZER_REPORT, freshberg_binary

DEFAULT_DATA_FOLDER = ".local/share/freshberg"


def commands_under(page: str, heading: str, block: int = 0) -> list[str]:
    """The lines of a shell block, counted from that heading."""
    _, found, rest = (PROJECT / "docs" / page).read_text().partition(f"# {heading}\n")
    assert found, f"{page} has no heading {heading!r}"
    text: str = re.findall(r"^```sh\n(.*?)^```", rest, re.MULTILINE | re.DOTALL)[block]
    return text.splitlines()


def run_in_home(home: Path, *lines: str, **variables: str) -> str:
    """As a user whose home and working folder that is. Gives the output."""
    env = {name: value for name, value in os.environ.items() if not name.startswith("FRESHBERG_")}
    # Root's default data folder would be the machine's own.
    env |= {"HOME": str(home), "FRESHBERG_DATA_DIR": str(home / DEFAULT_DATA_FOLDER)}
    env |= {"program": freshberg_binary(), **variables}
    script = "\n".join(['freshberg() { "$program" "$@"; }', *lines])
    result = subprocess.run(
        ["bash", "-ec", script], cwd=home, env=env, capture_output=True, text=True, timeout=120
    )
    assert result.returncode == 0 and not SANITIZER_REPORT.search(result.stderr), result
    return result.stdout
