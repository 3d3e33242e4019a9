"""The installed tools, and an environment in which they tell nobody about their use."""

import os
import subprocess
from pathlib import Path

from harness.openapi import PROJECT

PATIENCE_SECONDS = 180

NO_TELEMETRY = {
    "DO_NOT_TRACK": "1",
    "SCARF_ANALYTICS": "false",
    "AIRFLOW__USAGE_DATA_COLLECTION__ENABLED": "false",
    "OTEL_SDK_DISABLED": "true",
    "DAGSTER_DISABLE_TELEMETRY": "1",
    "DBT_SEND_ANONYMOUS_USAGE_STATS": "false",
    "AWS_EC2_METADATA_DISABLED": "true",
}


def installed(folder: str) -> Path:
    root = os.environ.get("FRESHBERG_TEST_TOOLS_DIR")
    assert root, "FRESHBERG_TEST_TOOLS_DIR must name the cache; scripts/test python sets it"
    return Path(root, folder)


def environment(programs: Path, home: Path, **variables: str) -> dict[str, str]:
    """Nothing of the developer's own. The package comes from this checkout."""
    return {
        **NO_TELEMETRY,
        "PATH": f"{programs}:{os.environ['PATH']}",
        "HOME": str(home),
        "LANG": "C.UTF-8",
        "PYTHONPATH": str(PROJECT / "python" / "src"),
        **variables,
    }


def run_tool(
    program: Path, *arguments: str | Path, home: Path, **variables: str
) -> subprocess.CompletedProcess[str]:
    """All its output is in `stdout`."""
    return subprocess.run(
        [program, *arguments],
        cwd=home,
        env=environment(program.parent, home, **variables),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=PATIENCE_SECONDS,
    )
