"""The built zip, installed into a Blender of its own. `session.py` holds what runs there."""

import os
import subprocess
import sys

from benchmarks.common import ROOT
from tools.build_addon import build


def test_the_installed_addon(sample, walk, tmp_path):
    (tmp_path / "blender").mkdir()
    given = {
        "BLENDER_USER_RESOURCES": tmp_path / "blender",
        "ADDON": build(tmp_path),
        "SAMPLE": sample,
        "WALK": walk,
    }
    done = subprocess.run(
        [
            sys.executable,
            "-m",
            "pytest",
            "-q",
            "--tb=short",
            "--show-capture=no",
            "--basetemp",
            tmp_path / "t",
            ROOT / "tests/addon/session.py",
        ],
        env=os.environ | {name: str(path) for name, path in given.items()},
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stdout
