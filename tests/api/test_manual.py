"""What the README and the manual tell users to do."""

import json
import re
import subprocess

import pytest

from harness import CatalogClock
from harness.openapi import PROJECT, check_schema

PAGES = [PROJECT / "README.md", *sorted(PROJECT.glob("docs/*.md"))]


def code_blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def test_the_first_screen_gives_fresh_and_then_stale(start_server):
    server = start_server(database=None)
    example, *commands = code_blocks(PROJECT / "README.md", "sh")[1].splitlines()

    def run(command):
        command = command.replace("http://127.0.0.1:8181", server.url)
        return subprocess.check_output(command, shell=True, cwd=PROJECT, text=True)

    assert run(f"{example.split()[0]} {server.url}") == "sales.orders is fresh\n"
    first, pause, second = commands
    assert json.loads(run(first))["status"] == "fresh"
    CatalogClock(server).advance(seconds=int(pause.removeprefix("sleep ")))
    stale = json.loads(run(second))
    assert (stale["status"], stale["reasons"]) == ("stale", ["data-too-old"])
    assert re.fullmatch(
        r"sales.orders last received data .* ago; its limit is 30 s. Its writer \(PyIceberg/.*\) "
        r"seems to have stopped.",
        stale["warning"],
    )
    assert run(f"{example.split()[0]} {server.url}") == "sales.orders is fresh\n"


def test_the_manuals_contract_fits_the_schema():
    [example] = code_blocks(PROJECT / "docs/freshness.md", "json")
    check_schema(json.loads(example), "../schema/contract.json")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            slugs = [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]
            assert anchor in slugs, f"{path}#{anchor}"
