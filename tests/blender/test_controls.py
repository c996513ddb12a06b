"""--controls: a Rigify rig that drives a plain skeleton."""

from dataclasses import replace

import bpy
import numpy as np
import pytest
from mathutils import Matrix

import refpipe
from benchmarks.controls import leg_keys_pct, slide_cm
from benchmarks.rig import furthest_mm, heads, import_export, open_rig, replayed_error_mm
from refpipe.blender.apply import key_rig
from refpipe.blender.equipping import equipped, refuse_new_controls_into, with_controls
from refpipe.blender.export.formats import export
from refpipe.blender.keying.curves import curves_of
from refpipe.blender.rigs.driven import adding
from refpipe.blender.rigs.kinds import rig_for
from refpipe.core.errors import RigError, UsageError
from refpipe.results.exports import Baking
from tests.blender.test_for_engines import roots_way
from tests.blender.test_plain import FACING_BACK, Y_UP_CENTIMETRES, planned
from tests.skeletons import Figure, written
from tests.support import made, stored

SMALL = Figure(fingers=False, space=Y_UP_CENTIMETRES)
PLACED = Matrix.Translation((2, 1, 0)) @ Matrix.Rotation(0.7, 4, "Z") @ Y_UP_CENTIMETRES.inverted()


def matrices(armature, frames):
    """Return every bone's place in metres, and its axes."""
    found = []
    for frame in frames:
        bpy.context.scene.frame_set(frame)
        posed = (armature.matrix_world @ bone.matrix for bone in armature.pose.bones)
        found.append([[*one.translation, *np.ravel(one.to_3x3().normalized())] for one in posed])
    return np.array(found)


def with_a_long_crooked_neck(armature):
    bpy.ops.object.mode_set(mode="EDIT")
    bones = armature.data.edit_bones
    upper, knee = bones.new("neck_02"), bones["calf_l"]
    upper.head, upper.tail = (bones["neck_01"].head + bones["head"].head) / 2, bones["head"].head
    upper.parent, bones["head"].parent = bones["neck_01"], upper
    knee.head.x += 0.03 * knee.head.length
    bpy.ops.object.mode_set(mode="OBJECT")
    return armature


FIGURES = {
    "twists, two neck bones and a knock knee": lambda: with_a_long_crooked_neck(
        Figure("unreal", spine=5, droop=50, twists=True, space=Y_UP_CENTIMETRES, placed=PLACED).build()
    ),
    "feet on the root, and little else": Figure(
        "unreal", root=True, spine=1, loose_feet=True, toes=False, fingers=False, **FACING_BACK
    ).build,
}


@pytest.mark.parametrize("name", FIGURES)
def test_every_bone_is_posed_as_without_controls_on_ik_and_on_fk(sample, name):
    blocked, skeleton = planned(sample, hands="fist"), FIGURES[name]()
    frames = [key.frame for key in blocked.keys]
    key_rig(skeleton, blocked)
    wanted, skeleton = matrices(skeleton, frames), FIGURES[name]()
    rests = {bone.name: bone.matrix_local.copy() for bone in skeleton.data.bones}

    controls = with_controls(rig_for(skeleton))[0].armature

    for arms, legs in (("fk", "ik"), ("ik", "fk")):
        key_rig(controls, planned(sample, hands="fist", arms=arms, legs=legs))
        apart = abs(matrices(skeleton, frames) - wanted)
        assert apart[..., :3].max() < 0.001 and apart[..., 3:].max() < 0.005
    assert rests == {bone.name: bone.matrix_local for bone in skeleton.data.bones}
    assert not skeleton.animation_data and bpy.data.objects["Body"].find_armature() == skeleton


def test_a_spline_has_the_same_keys_and_few_more_and_its_export_plays_on_the_original(walk, tmp_path):
    blocked = planned(walk, interpolation="spline")
    frames = [key.frame for key in blocked.keys]
    without, skeleton = heads(key_rig(SMALL.build(), blocked).rig.armature, frames, ""), SMALL.build()
    original = written(tmp_path / "hero.glb")
    controls = with_controls(rig_for(skeleton))[0].armature
    key_rig(controls, blocked)
    assert furthest_mm(heads(skeleton, frames, ""), without) < 1
    assert leg_keys_pct(controls) < 50 and slide_cm(skeleton, controls, stored(walk)["contacts"]) < 0.3
    wanted = heads(skeleton, range(1, 25), "")
    spans = np.linalg.norm(wanted["LeftUpLeg"] - wanted["LeftFoot"], axis=1)
    assert spans.max() < 0.9997 * 2 * SMALL.leg  # no knee snaps straight between keys
    export(controls, blocked, tmp_path, Baking(("glb",)))
    assert replayed_error_mm(original, tmp_path / "blocking.glb", 24, wanted) < 1


def test_the_rig_is_generated_once_and_an_added_root_follows_its_root(walk, tmp_path, monkeypatch):
    blocked = planned(walk, controls=True)
    _, (added,) = equipped(SMALL.build(), blocked.options, None, tmp_path)
    monkeypatch.setattr(adding, "build", None)
    controls, _ = equipped(replace(SMALL, placed=PLACED).build(), blocked.options, None, tmp_path)
    assert not bpy.data.libraries and not any(text.use_module for text in bpy.data.texts)
    assert controls.pose.bones["foot_ik.L"].custom_shape.data.vertices
    same, (there,) = equipped(controls, blocked.options, None, tmp_path)
    assert (added.code, there.code, same) == ("controls-added", "has-controls", controls)

    key_rig(controls, blocked)
    travel = np.diff(heads(controls, [1, 25], "root")["root"], axis=0)
    export(controls, blocked, tmp_path, Baking(("glb",), root_bone=True))
    places, _ = roots_way(import_export(tmp_path / "blocking.glb", 24), [0, 24])
    assert np.diff(places, axis=0) == pytest.approx(travel, abs=1e-3) and np.linalg.norm(travel) > 1


def test_the_file_keeps_its_other_curves_and_shapes_and_a_broken_tie_is_refused(walk):
    skeleton = SMALL.build()
    for bone in ("Spine1", "head_end"):
        skeleton.pose.bones[bone].location.x = 20
        skeleton.pose.bones[bone].keyframe_insert("location", frame=1)
    own, shapes = skeleton.animation_data.action, bpy.data.collections.new("WGTS_rig")
    shapes.objects.link(bpy.data.objects.new("WGT-rig_torso", bpy.data.meshes.new("Theirs")))
    bpy.context.scene.collection.children.link(shapes)
    with pytest.raises(UsageError, match="--into"):
        refuse_new_controls_into(rig_for(skeleton))

    rig, notes = with_controls(rig_for(skeleton))

    assert {"action-stashed", "curves-carried"} <= {note.code for note in notes} and len(curves_of(own)) == 6
    assert [thing.data.name for thing in shapes.objects] == ["Theirs"]
    bpy.context.scene.frame_set(1)
    assert [skeleton.pose.bones[bone].location.x for bone in ("Spine1", "head_end")] == [0, 20]
    skeleton.pose.bones["LeftUpLeg"].constraints[0].enabled = False
    with pytest.raises(RigError, match="no longer follow"):
        key_rig(rig.armature, planned(walk))


def test_an_edit_of_a_control_is_kept_and_moves_the_skeleton(clip, tmp_path):
    SMALL.build()
    flags = clip, "--rig", written(tmp_path / "hero.glb"), "--controls"
    out = clip.with_suffix(".refpipe")
    data = made("block", *flags)
    skeleton, frame = open_rig(out), data["keys"][3]["frame"]
    controls, hips = bpy.data.objects[data["controls"]], heads(skeleton, [frame], "Hips")["Hips"]
    assert "Hips" in skeleton.data.bones and bpy.context.view_layer.objects.active == controls
    controls.pose.bones["torso"].location.z -= 0.1
    controls.pose.bones["torso"].keyframe_insert("location", frame=frame)
    bpy.ops.wm.save_mainfile()

    with pytest.raises(UsageError, match="Add --controls"):
        refpipe.block(clip, rig=str(flags[2]), keep_edits=True)
    kept = refpipe.block(clip, rig=str(flags[2]), controls=True, keep_edits=True)

    assert heads(open_rig(kept.folder), [frame], "Hips")["Hips"] - hips == pytest.approx(
        np.array([[0, 0, -0.1]]), abs=0.002
    )
