import json
import os
import shutil
import subprocess

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import pytest
from filelock import FileLock
from hypothesis import settings

from benchmarks.common import ROOT
from tests.fired import pytest_configure  # noqa: F401
from tests.support import SAMPLE, made

settings.register_profile("seeded", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def once(tmp_path_factory):
    """Make a folder once for all workers."""
    base = tmp_path_factory.getbasetemp()
    base = base.parent if os.environ.get("PYTEST_XDIST_WORKER") else base

    def make_once(name, make):
        with FileLock(base / f"{name}.lock"):
            if not (base / name).exists():
                make(base / name)
        return base / name

    return make_once


@pytest.fixture(scope="session")
def sample(once):
    """The sample clip, blocked with default options. Tests only read it."""
    return once("walk-side.refpipe", lambda out: made("block", SAMPLE, "--rig", "rigify", "--out", out))


@pytest.fixture(scope="session")
def walk(once):
    """The default cycle from words, exported."""
    return once("walk.refpipe", lambda out: made("cycle", "walk", "--export", "glb,fbx,bvh", "--out", out))


@pytest.fixture(scope="session")
def inspect(once):
    """Run tests/browser/inspect.mjs."""
    npm, browser = shutil.which("npm"), shutil.which("chromium") or shutil.which("google-chrome")
    if not (npm and browser):
        pytest.skip("this needs Node.js and Chromium")

    def install(folder):
        shutil.copytree(ROOT / "tests/browser", folder)
        subprocess.run(
            [npm, "install", "--silent", "--ignore-scripts", "--no-audit", "--no-fund"],
            cwd=folder,
            check=True,
        )

    folder = once("browser", install)
    return lambda job, path: json.loads(
        subprocess.check_output(["node", "inspect.mjs", job, path, browser], cwd=folder, timeout=600)
    )


@pytest.fixture
def clip(sample, tmp_path):
    """A copy of the sample clip with its result beside it, so that blocking it again needs no tracking."""
    shutil.copytree(sample, tmp_path / "walk-side.refpipe")
    return shutil.copyfile(SAMPLE, tmp_path / SAMPLE.name)


@pytest.fixture(autouse=True)
def _away_from_the_checkout(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
