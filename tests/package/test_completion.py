"""The installed completion, with Tab pressed in real shells."""

import os
from contextlib import ExitStack

import pytest

from harness import RawTable, Server
from harness.commands import running

# Each shell, and the line that has it look under a prefix as it would under /usr.
SHELLS = {
    "bash": (["--norc"], "source /usr/share/bash-completion/bash_completion"),
    "zsh": (["--no-rcs"], "fpath+=($XDG_DATA_DIRS/zsh/*); autoload compinit; compinit -uD"),
    "fish": (["--private", "--init-command", "set -g fish_autosuggestion_enabled 0"], "true"),
}

COMPLETED = {
    "stat\t--inte\t1s": "status --interval 1s",
    "check sa\tor\tra\teu\t": "check sales.orders raw.eu.rates",
    "check --require=fr\t--health healthy,w\t": "check --require=fresh --health healthy,warning",
    "status --ca-cert cert\t": "status --ca-cert certificate.pem",
    "status --ca-cert=cert\t": "status --ca-cert=certificate.pem",
    "history raw.x\t": "history raw.x",
    "history --url {url} sales.o\t": "history --url {url} sales.orders",
}


@pytest.fixture(scope="module")
def server(built, tmp_path_factory, postgres):
    with ExitStack() as cleanup:
        patch = cleanup.enter_context(pytest.MonkeyPatch.context())
        patch.setenv("FRESHBERG_BINARY", str(built / "package/usr/bin/freshberg"))
        folder = tmp_path_factory.mktemp("server")
        server = cleanup.enter_context(Server(folder, database=postgres.new_database()))
        for namespace, names in {"sales": ["orders"], "raw": ["eu.rates", "x$(id)"]}.items():
            server.rest.post("/v1/namespaces", {"namespace": [namespace]})
            for name in names:
                RawTable.create(server.rest, namespace, name=name)
        yield server


@pytest.mark.parametrize("shell", SHELLS)
def test_tab_completes_commands_flags_values_files_and_names(built, server, shell, tmp_path):
    prefix = built / "package/usr"
    (tmp_path / "certificate.pem").touch()
    # It stands in for the program, and says what a completed line would have run.
    program = tmp_path / "bin/freshberg"
    program.parent.mkdir()
    program.write_text(
        '#!/bin/sh\n[ "$1" != --complete ] || exec "$INSTALLED" "$@"\necho "ran<$*>"\n'
    )
    program.chmod(0o755)
    # Else fish would start to read every manual page, in the background.
    (tmp_path / "data/fish/generated_completions").mkdir(parents=True)
    env = {
        "FRESHBERG_URL": server.url,
        "HOME": str(tmp_path),
        "INSTALLED": str(prefix / "bin/freshberg"),
        "PATH": f"{program.parent}:{os.environ['PATH']}",
        "XDG_CONFIG_HOME": str(tmp_path / "config"),
        "XDG_DATA_DIRS": str(prefix / "share"),
        "XDG_DATA_HOME": str(tmp_path / "data"),
    }
    flags, preparation = SHELLS[shell]
    with running([shell, *flags, "-i"], env, size=(40, 200)) as terminal:
        terminal.type(f"cd; {preparation}; freshberg ready\n")
        terminal.wait_for("ran<ready>")
        for keys, line in COMPLETED.items():
            terminal.forget()
            terminal.type(f"freshberg {keys.format(url=server.url)}\n")
            terminal.wait_for("ran<")
            terminal.wait_for(f"ran<{line.format(url=server.url)}>")


@pytest.mark.parametrize(
    ("packaged", "from_source"),
    [
        ("bash-completion/completions/freshberg.bash", None),
        ("fish/vendor_completions.d/freshberg.fish", None),
        ("zsh/vendor-completions/_freshberg", "zsh/site-functions/_freshberg"),
    ],
)
def test_an_installation_from_source_has_the_same_scripts(built, packaged, from_source):
    script = (built / "package/usr/share" / packaged).read_text()
    assert (built / "from source/share" / (from_source or packaged)).read_text() == script
