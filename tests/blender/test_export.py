import shutil

import bpy
import numpy as np
import pytest

import refpipe
from benchmarks.rig import export_error_mm, heads, import_export, open_rig
from refpipe.blender.keying.curves import curves_of
from tests.support import made, run


@pytest.mark.parametrize("kind", ["glb", "fbx", "bvh"])
def test_a_cycle_reimports_within_a_millimetre_as_one_skeleton(walk, kind):
    assert export_error_mm(walk, kind) < 1
    rig = import_export(walk / f"blocking.{kind}", 24)
    assert [bone.name for bone in rig.data.bones if not bone.parent] == ["root"]
    assert kind == "bvh" or (rig.children and "walk" in rig.animation_data.action.name)


def test_a_bvh_cycle_does_not_double_its_seam(walk):
    assert "Frames: 24\n" in (walk / "blocking.bvh").read_text()


def test_the_glb_passes_khronoss_validator(walk, inspect):
    issues = inspect("validate", walk / "blocking.glb")
    assert issues["numErrors"] == 0, issues["messages"]


def test_the_glb_loops_cleanly_in_three_js(walk, inspect):
    played = inspect("play", walk / "blocking.glb")
    assert (played["errors"], played["name"], played["roots"], played["seconds"]) == (
        [],
        "walk",
        1,
        pytest.approx(1),
    )
    moves = np.linalg.norm(np.diff(played["frames"], axis=0), axis=2).mean(1)
    # The second half of the walk mirrors the first, so the seam must move as its middle does.
    assert moves[23:25] == pytest.approx(moves[11:13], rel=0.02) and moves.min() > 0.005


def test_the_animators_edits_are_baked_at_any_rate(sample, tmp_path):
    out = shutil.copytree(sample, tmp_path / "out")
    for point in (
        curves_of(open_rig(out).animation_data.action)
        .find('pose.bones["torso"].location', index=2)
        .keyframe_points
    ):
        point.co.y -= 0.2
    bpy.ops.wm.save_mainfile()
    saved = (out / "blocking.blend").read_bytes()
    assert len(made("export", out, "--format", "glb,bvh", "--fps", 48)["files"]) == 2
    assert (out / "blocking.blend").read_bytes() == saved
    assert max(export_error_mm(out, kind, 48) for kind in ("glb", "bvh")) < 1


def test_travel_can_be_left_out(walk, tmp_path):
    (path,) = refpipe.export(shutil.copytree(walk, tmp_path / "out"), "fbx", in_place=True).files
    assert np.ptp(heads(import_export(path, 24), range(25), "root")["root"], axis=0).max() < 1e-4


def test_a_wrong_format_or_folder_is_explained(walk):
    wrong, missing = run("export", walk, "--format", "gltf"), run("export", "nowhere")
    assert (wrong.returncode, missing.returncode) == (2, 1)
    assert "`glb`" in wrong.stderr and "not a refpipe result" in missing.stderr
