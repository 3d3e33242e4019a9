"""The server's route table, read from its source."""

import re

from harness.openapi import PROJECT


def routes_in_source() -> dict[tuple[str, str], set[str] | None]:
    """Each method and path, with its query parameters if the row lists them."""
    source = (PROJECT / "server/api/routes.c").read_text()
    macros = dict(re.findall(r"^#define (\w+) (.*\".*)$", source, re.MULTILINE))

    def text(expression: str) -> str:
        pieces = re.findall(r'"([^"]*)"|(\w+)', expression)
        return "".join(text(macros[name]) if name else literal for literal, name in pieces)

    rows = re.findall(r'\{"([A-Z]+)", (.*?), \w+,\s.*?,\s+([^,]*)\},\n', source, re.DOTALL)
    assert len(rows) == len(re.findall(r'"[A-Z]+",', source)), "a row was not understood"
    return {
        (method, text(path)): None if names == "NULL" else set(text(names).split())
        for method, path, names in rows
    }
