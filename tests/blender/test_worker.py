"""The Blender process, as its parent meets it."""

import shutil

import psutil
import pytest

import refpipe
from refpipe.results.exports import Baking
from refpipe.results.handwork import NO_HANDWORK
from refpipe.runtime.blender import BlenderProcess


def test_a_fault_of_refpipes_own_is_not_blamed_on_blender():
    with BlenderProcess() as blender, pytest.raises(refpipe.RefpipeError) as raised:
        blender.ask(lambda session: session.open(56))
    assert "refpipe failed unexpectedly (AttributeError" in raised.value.cause
    assert "--verbose" in raised.value.remedy


def test_no_file_of_a_result_is_held_after_a_job(sample, tmp_path):
    result = refpipe.load_result(shutil.copytree(sample, tmp_path / "out"))
    with BlenderProcess() as blender:

        def held_after(job):
            blender.ask(job)
            paths = (file.path for child in psutil.Process().children() for file in child.open_files())
            return [path for path in paths if path.startswith(str(result.folder))]

        blender.ask(lambda session: session.start(None, None, None, tmp_path / "cache"))
        blender.ask(lambda session: session.key(result, [NO_HANDWORK], [(None, None)]))
        blender.ask(lambda session: session.save(result, None))
        assert not held_after(lambda session: session.aim(result.folder, tmp_path / "there"))
        assert not held_after(lambda session: session.spline(result, tmp_path / "splined.blend"))
        assert not held_after(lambda session: session.export(result, tmp_path, Baking(("bvh",))))
    assert not list(result.folder.glob("*.blend1"))
