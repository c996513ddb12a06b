"""The Blender process, as its parent meets it."""

import shutil

import psutil
import pytest

import refpipe
from refpipe.runtime.blender import BlenderProcess


def test_a_fault_of_refpipes_own_is_not_blamed_on_blender():
    with BlenderProcess() as blender, pytest.raises(refpipe.RefpipeError) as raised:
        blender.ask("open", result=56)
    assert "refpipe failed unexpectedly (AttributeError" in raised.value.cause
    assert "--verbose" in raised.value.remedy


def test_no_file_of_a_result_is_held_after_a_job(sample, tmp_path):
    result = refpipe.load_result(shutil.copytree(sample, tmp_path / "out"))
    plan, scratch = result.plan, {name: tmp_path / f"{name}.npz" for name in ("figures", "performed")}
    with BlenderProcess() as blender:

        def held_after(job, **arguments):
            blender.ask(job, **arguments)
            paths = (file.path for child in psutil.Process().children() for file in child.open_files())
            return [path for path in paths if path.startswith(str(result.folder))]

        blender.ask("start", rig_file=None, armature=None, bone_map=None, mannequins=tmp_path / "cache")
        blender.ask("key", plan=plan, **scratch)
        blender.ask("save", result=result, previews=None)
        assert not held_after("aim", folder=result.folder, destination=tmp_path / "there")
        assert not held_after("spline", result=result, to=tmp_path / "splined.blend")
        assert not held_after("export", result=result, to=tmp_path, formats=["bvh"], fps=None, in_place=False)
    assert not list(result.folder.glob("*.blend1"))
