import json
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest


@pytest.fixture(scope="module")
def unpacked(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    with tarfile.open(
        Path(__file__).with_name(getattr(request.module, "STUDIO", "studio.tar.xz"))
    ) as archive:
        archive.extractall(folder, filter="data")
    return folder


@pytest.fixture
def studio(unpacked, tmp_path, monkeypatch):
    """The released project, moved to a new place, which is the working folder."""
    monkeypatch.chdir(shutil.copytree(unpacked, tmp_path / "studio"))
    return tmp_path / "studio"


@pytest.fixture
def command():
    """Run the program, check its exit status, and return its JSON."""

    def run(*arguments, status=0):
        line = [sys.executable, "-m", "refpipe", *map(str, arguments), "--json"]
        done = subprocess.run(line, capture_output=True, text=True, check=False, timeout=300)
        assert done.returncode == status, done.stderr
        return json.loads(done.stdout)

    return run
