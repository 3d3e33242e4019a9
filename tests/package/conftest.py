"""One build, in a clone that is gone before any test starts."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness.openapi import PROJECT


def clone_project(clone):
    """With the changes that are not yet committed."""
    subprocess.run(["git", "clone", "--quiet", PROJECT, clone], check=True)
    changed = ["git", "diff", "HEAD", "--name-only", "--no-renames", "-z"]
    new = ["git", "ls-files", "--others", "--exclude-standard", "-z"]
    for command in [changed, new]:
        for name in subprocess.check_output(command, cwd=PROJECT, text=True).split("\0")[:-1]:
            (clone / name).unlink(missing_ok=True)
            if (PROJECT / name).is_file():
                (clone / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(PROJECT / name, clone / name)


@pytest.fixture(scope="session")
def built():
    """Holds `freshberg.deb`, its files in `package/`, and an installation in `from source/`."""
    # Not under pytest's folder, which an unprivileged user may not enter.
    with tempfile.TemporaryDirectory(prefix="freshberg-package-") as name:
        folder, clone = Path(name), Path(name, "clone")
        folder.chmod(0o755)
        clone_project(clone)
        package = subprocess.check_output([clone / "scripts/package"], text=True).strip()
        os.rename(package, folder / "freshberg.deb")
        subprocess.run(["dpkg-deb", "-R", "freshberg.deb", "package"], cwd=folder, check=True)
        install = ["cmake", "--install", clone / "build-package", "--prefix", "from source"]
        subprocess.run(install, cwd=folder, check=True, umask=0o022)
        shutil.rmtree(clone)
        yield folder


@pytest.fixture(params=["package/usr", "from source"])
def prefix(request, built):
    return built / request.param
