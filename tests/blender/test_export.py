import os
import shutil
from pathlib import Path

import bpy
import numpy as np
import pytest

import refpipe
from benchmarks.common import TOOLS, in_godot
from benchmarks.rig import export_error_mm, heads, import_export, open_rig
from refpipe.blender.apply import key_rig
from refpipe.blender.export.formats import export
from refpipe.blender.keying.curves import curves_of
from refpipe.results.exports import Baking
from tests.skeletons import Figure
from tests.support import made, run

GODOT = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "godot-import/ready"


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
        "walk-loop",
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


def test_godot_loops_a_cycle_at_its_real_height(walk):
    if not (TOOLS / "godot.sh").exists() or not GODOT.exists():
        pytest.skip("this needs the Godot that the shared tools/godot.sh unpacks on its first run")
    found = in_godot(walk / "blocking.fbx")
    assert [(clip["name"], clip["loops"]) for clip in found["animations"]] == [("walk", True)]
    assert 1.5 < found["highest_bone_m"] < 1.7 and found["bones"][0] == "root"


def test_an_fbx_is_in_centimetres_with_no_scale_and_names_its_neck_and_head(walk):
    rig = import_export(walk / "blocking.fbx", 24)
    # The importer turns the file's unit into the armature's scale.
    assert (
        rig.scale[:] == pytest.approx([0.01] * 3) and 80 < rig.data.bones["DEF-spine"].head_local.length < 110
    )
    above_the_skull = [bone.name for bone in rig.data.bones["DEF-spine.006"].parent_recursive]
    assert above_the_skull[:5] == ["head", "DEF-spine.005", "DEF-spine.004", "neck", "DEF-spine.003"]


def add_shape(body, name, move, expression=None):
    """Add a shape key that moves the mesh's first box. An expression drives it from the left knee's bend."""
    block = body.shape_key_add(name=name, from_mix=False)
    block.value = 0
    for point in block.data[:8]:
        point.co = move(point.co)
    if expression:
        driver = block.driver_add("value").driver
        bend = driver.variables.new()
        bend.type, bend.name, driver.expression = "ROTATION_DIFF", "bend", expression
        for target, bone in zip(bend.targets, ("LeftUpLeg", "LeftLeg"), strict=True):
            target.id, target.bone_target = body.parent, bone


def shape_values(body, frames):
    values = []
    for frame in frames:
        bpy.context.scene.frame_set(frame)
        values.append(body.data.shape_keys.key_blocks["Knee"].value)
    return values


def test_shape_keys_outlive_modifiers_and_driven_ones_move(walk, tmp_path):
    armature, body = Figure().build(), bpy.data.objects["Body"]
    body.shape_key_add(name="Basis")
    add_shape(body, "Smile", lambda point: point * 1.1)
    add_shape(body, "Knee", lambda point: point * 1.2, "bend / 4")
    add_shape(body, "Scripted", lambda point: point * 1.2, "[bend][0]")
    add_shape(body, "Crushed", lambda point: point * 0)
    body.modifiers.new("Weld", "WELD")
    body.modifiers.new("Subdivision", "SUBSURF")
    blocked = refpipe.load_result(walk)
    key_rig(armature, blocked)
    bends, faces = shape_values(body, range(1, 25)), len(body.data.polygons)
    notes = {
        note.code: note.message for note in export(armature, blocked, tmp_path, Baking(("glb", "fbx")))[1]
    }
    assert "'Crushed'" in notes["shape-keys-lost"] and "'Scripted'" in notes["shape-keys-frozen"]
    for kind in ("glb", "fbx"):
        (body,) = (t for t in import_export(tmp_path / f"blocking.{kind}", 24).children if t.type == "MESH")
        mesh = body.data
        basis, smile = (mesh.shape_keys.key_blocks[key].data for key in (0, "Smile"))
        assert len(mesh.polygons) > 3 * faces
        assert max((one.co - other.co).length for one, other in zip(basis, smile, strict=True)) > 0.05
        assert np.ptp(bends) > 0.02 and shape_values(body, range(24)) == pytest.approx(bends, abs=0.002)
