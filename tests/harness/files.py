"""The files of a local warehouse."""

import gzip
import json
from pathlib import Path
from typing import Any


def local_path(location: str) -> Path:
    return Path("/" + location.removeprefix("file:").lstrip("/"))


def files_under(location: str | Path) -> set[Path]:
    return {path for path in local_path(str(location)).rglob("*") if path.is_file()}


def read_metadata(location: str) -> Any:
    """Like engines, it goes by the name to tell whether the file is compressed."""
    content = local_path(location).read_bytes()
    return json.loads(gzip.decompress(content) if ".gz" in local_path(location).name else content)


def write_metadata(metadata: Any, name: str = "00007-copy.metadata.json") -> str:
    """Puts it in the folder of its own location, and gives the file's."""
    location = f"{metadata['location']}/metadata/{name}"
    local_path(location).parent.mkdir(parents=True, exist_ok=True)
    local_path(location).write_text(json.dumps(metadata))
    return location
