"""The wheel, the installation from git, and the types of the modules for the schedulers."""

import os
import re
import shutil
import subprocess
import sys
import zipfile

from harness.openapi import PROJECT
from python.tools import installed, run_tool

PYTHON = installed("schedulers") / "bin" / "python"


def succeed(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, timeout=300, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def pip(*arguments):
    """With the pinned build backend and dependencies, so that it needs no network."""
    return succeed(PYTHON, "-m", "pip", *arguments, "--no-index", "--no-build-isolation")


def test_the_wheel_has_every_module_its_types_and_the_servers_version(tmp_path):
    pip("wheel", "--no-deps", "--wheel-dir", tmp_path, PROJECT / "python")
    version = re.search(
        r"project\(freshberg VERSION (\S+)", (PROJECT / "CMakeLists.txt").read_text()
    )
    with zipfile.ZipFile(tmp_path / f"freshberg-{version[1]}-py3-none-any.whl") as wheel:
        packed = {name for name in wheel.namelist() if ".dist-info/" not in name}
    modules = {f"freshberg/{file.name}" for file in PROJECT.glob("python/src/freshberg/*.py")}
    assert packed == {*modules, "freshberg/py.typed"}
    assert f"\nversion: {version[1]}\n" in (PROJECT / "dbt/dbt_project.yml").read_text()


def test_it_installs_from_a_git_url(server, shop, tmp_path):
    # A repository of its own, so that work which is not yet committed is tested too.
    repository, target = tmp_path / "repository", tmp_path / "installed"
    shutil.copytree(
        PROJECT / "python", repository / "python", ignore=shutil.ignore_patterns("__pycache__")
    )
    git = ["git", "-c", "user.name=tests", "-c", "user.email=tests@example.com"]
    for command in ["init"], ["add", "."], ["commit", "--no-gpg-sign", "--message=Add it"]:
        succeed(*git, *command, cwd=repository)
    source = f"git+{repository.as_uri()}#subdirectory=python"
    pip("install", "--no-deps", "--target", target, f"freshberg @ {source}")
    # The versions that the tests run meet what the extras ask for.
    assert "Would install freshberg-" in pip(
        "install", "--dry-run", f"freshberg[airflow,dagster] @ {source}"
    )

    script = """
import sys, freshberg
print(freshberg.__file__, freshberg.Client().contract(sys.argv[1]).status)
assert not {"airflow", "dagster", "pyiceberg"} & set(sys.modules)"""
    variables = {"FRESHBERG_URL": server.url, "FRESHBERG_TOKEN": shop.monitor.token}
    table = shop.fresh().dotted
    result = run_tool(
        PYTHON, "-c", script, table, home=tmp_path, PYTHONPATH=str(target), **variables
    )
    assert (result.returncode, result.stdout) == (0, f"{target}/freshberg/__init__.py fresh\n")


def test_the_modules_for_the_schedulers_pass_mypy():
    options = ["--config-file=tests/python/mypy.ini", f"--python-executable={PYTHON}"]
    options.append(f"--cache-dir={os.devnull}")
    said = succeed(sys.executable, "-m", "mypy", *options, "python/src/freshberg", cwd=PROJECT)
    assert said.startswith("Success")
