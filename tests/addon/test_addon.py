"""The built zip, installed into a Blender of its own. `session.py` holds what runs there."""

import io
import os
import re
import subprocess
import sys
from zipfile import ZipFile

from benchmarks.common import ROOT
from refpipe.runtime.addon_package import packed


def test_the_addon_imports_nothing_by_the_programs_name():
    """The animator's Blender has no `refpipe`, though that of these tests does."""
    with ZipFile(io.BytesIO(packed())) as archive:
        absolute = re.compile(rb"^\s*(import|from) refpipe\b", re.M)
        assert not [name for name in archive.namelist() if absolute.search(archive.read(name))]


def test_the_installed_addon(sample, walk, tmp_path):
    (tmp_path / "blender").mkdir()
    (tmp_path / "addon.zip").write_bytes(packed())
    given = {
        "BLENDER_USER_RESOURCES": tmp_path / "blender",
        "ADDON": tmp_path / "addon.zip",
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
