"""The skin goes where the pose puts it, is seen whole, and leaves for an engine as the engine has it."""

import re
import shlex
from dataclasses import replace
from pathlib import Path

import bpy
import numpy as np
import pytest

from benchmarks.common import SHARED
from benchmarks.rig import heads, import_export
from refpipe.blender.apply import add_camera, key_rig
from refpipe.blender.export.formats import export
from refpipe.blender.scene.meshes import read_figures
from refpipe.core.errors import RigError
from refpipe.core.skeleton import joints
from refpipe.pipeline.deliver.media import crops_of
from refpipe.results.exports import Baking
from refpipe.results.storage import save
from tests import rigs
from tests.blender.test_plain import assert_performs, loaded, planned
from tests.skeletons import Figure, written
from tests.support import needs_shared


def test_drivers_that_would_overrule_the_keys_are_switched_off(sample):
    figure = Figure()
    armature = figure.build()
    knee = armature.pose.bones["LeftLeg"]
    limit = armature.pose.bones["RightArm"].constraints.new("LIMIT_ROTATION")
    limit.use_limit_x = limit.use_limit_y = limit.use_limit_z = True
    for curve in (*knee.driver_add("rotation_quaternion"), limit.driver_add("enabled")):
        curve.driver.expression = "1"
    keyed = key_rig(armature, planned(sample))
    assert "'LeftLeg'" in next(note.message for note in keyed.notes if note.code == "constraints-off")
    assert_performs(figure, keyed)


def test_skin_on_other_bones_is_refused_with_a_map_that_works(sample, tmp_path):
    figure = Figure(fingers=False)
    armature, arm = figure.build(), ("LeftArm", "LeftForeArm", "LeftHand")

    def add_a_second_arm(bones):
        for number, name in enumerate(arm):
            bone, like = bones.new(f"skin{number}"), bones[name]
            bone.head, bone.tail, bone.parent = (
                like.head,
                like.tail,
                bones.get(f"skin{number - 1}", like.parent),
            )

    rigs.edit(armature, add_a_second_arm)
    for number, name in enumerate(arm):
        bpy.data.objects["Body"].vertex_groups[name].name = f"skin{number}"
    limit = armature.pose.bones["Neck"].constraints.new("LIMIT_SCALE")
    armature.pose.bones["Head"].keyframe_insert("location", frame=1)
    theirs = armature.animation_data.action
    with pytest.raises(RigError, match="does not take the poses: its bone 'skin2'") as raised:
        key_rig(armature, planned(sample), tmp_path / "my hero.blend")
    assert limit.enabled and list(bpy.data.actions) == [theirs] == [armature.animation_data.action]
    template = Path(shlex.split(raised.value.remedy.partition("--bone-map")[2])[0])
    text = template.read_text()
    for number, (part, name) in enumerate(zip(("upper_arm", "forearm", "hand"), arm, strict=True)):
        text, figure.bones[f"{part}.L"] = text.replace(f'= "{name}"', f'= "skin{number}"'), f"skin{number}"
    template.write_text(text)
    assert_performs(figure, key_rig(armature, planned(sample, bone_map=template)))


def test_a_rigify_rig_that_is_tied_down_is_refused_until_it_is_freed(sample):
    rig, post = rigs.character(), bpy.data.objects.new("Post", None)
    bpy.context.scene.collection.objects.link(post)
    for bone, kind in (("foot_ik.L", "COPY_LOCATION"), ("DEF-hand.R", "COPY_ROTATION"), ("head", "TRACK_TO")):
        tie = rig.pose.bones[bone].constraints.new(kind)
        tie.target = post
        with pytest.raises(RigError, match="Switch off the constraint") as raised:
            key_rig(rig, planned(sample))
        assert bone.startswith("DEF") or f"'{bone}'" in raised.value.remedy
        tie.enabled = False
    assert key_rig(rig, planned(sample)).actions


def test_a_heel_pivot_is_not_taken_for_the_toe_nor_the_left_for_the_right(sample):
    figure = Figure(None, root=True)
    armature = figure.build()

    def add_pivots(bones):
        for side in "LR":
            foot, pivot = bones[figure.bones[f"foot.{side}"]], bones.new(f"pivot{side == 'L'}")
            pivot.head = np.array(foot.head) + np.array([0, 0.2, -0.07])
            pivot.tail, pivot.parent = np.array(pivot.head) + 0.05, foot
            foot.name = figure.bones[f"foot.{side}"] = f"pied.{side}"

    keyed = key_rig(rigs.edit(armature, add_pivots), planned(sample))
    assert [keyed.rig.joints[part] for part in ("toe.L", "hand.L")] == [
        figure.bones["toe.L"],
        figure.bones["hand.L"],
    ]


@needs_shared
def test_a_cloudrig_is_refused_until_it_is_on_fk(sample):
    bpy.ops.wm.open_mainfile(filepath=str(SHARED / "characters/cloudrig.blend"))
    rig = bpy.data.objects["RIG-Sintel"]
    with pytest.raises(RigError, match=r"DEF-Wrist.*to FK") as raised:
        key_rig(rig, planned(sample))
    for switch, bone in re.findall(r"'(\w+)' of the bone '(\w+)'", raised.value.remedy):
        rig.pose.bones[bone][switch] = 0.0
    keyed = key_rig(rig, planned(sample))
    assert (keyed.rig.joints["thigh.L"], keyed.rig.joints["toe.L"]) == ("Thigh.L", "Toes.L")
    motion, keys = keyed.performance.motion, keyed.performance.blocking.keys[::5]
    wanted = joints(motion.body, motion.at(np.array([key.pose_time for key in keys])))
    at = heads(keyed.rig.armature, [key.frame for key in keys], "DEF-Wrist")
    assert max(abs(at[f"DEF-Wrist.{side}"] - wanted[f"wrist.{side}"]).max() for side in "LR") < 0.04


def as_unreal_exports(path):
    """The top joint is the armature object, with the IK markers beside the pelvis."""
    armature = Figure("unreal").build()

    def add_markers(bones):
        for name, parent, like in (
            ("ik_foot_root", None, None),
            ("ik_foot_l", "ik_foot_root", "foot_l"),
            ("ik_hand_root", None, None),
            ("ik_hand_gun", "ik_hand_root", "hand_r"),
            ("ik_hand_l", "ik_hand_gun", "hand_l"),
        ):
            bone = bones.new(name)
            bone.head = bones[like].head if like else (0, 0, 0)
            bone.tail, bone.parent = np.array(bone.head) + 0.1, parent and bones[parent]

    rigs.edit(armature, add_markers).name = "root"
    return written(path)


@pytest.mark.parametrize(
    ("kind", "interpolation"), [("fbx", "spline"), ("glb", "stepped"), ("bvh", "spline")]
)
def test_unreals_root_carries_a_cycle_and_its_markers_follow(walk, tmp_path, kind, interpolation):
    blocked, original = planned(walk, interpolation=interpolation), as_unreal_exports(tmp_path / "hero.fbx")
    keyed = key_rig(loaded(original), blocked)
    wanted, frames = heads(keyed.rig.armature, range(1, 25), ""), np.arange(24) + (kind == "bvh")
    export(keyed.rig.armature, blocked, tmp_path, Baking((kind,)))
    skeleton = import_export(tmp_path / f"blocking.{kind}", 24)
    at, keys = heads(skeleton, frames, ""), [key.frame - 1 for key in blocked.keys[:-1]]
    assert max(abs(at[name] - wanted[name]).max() for name in ("pelvis", "hand_l", "ball_r")) < 0.001
    assert abs(at["ik_foot_l"] - at["foot_l"]).max() < 0.001
    assert abs(at["ik_hand_l"] - at["hand_l"])[keys].max() < 0.001
    if kind == "bvh":
        assert re.findall("ROOT (.*)", (tmp_path / "blocking.bvh").read_text()) == ["root"]
    root = at["root"][-1] if "root" in at else np.array(skeleton.matrix_world.translation)
    assert root[1] < -1 and np.ptp((at["pelvis"] - at["ik_foot_root"])[:, 1]) < 0.1
    assert at["ik_foot_root"][-1] == pytest.approx(root, abs=0.001)


BUILDS = {"chibi": Figure(leg=0.12), "stilts": Figure(leg=0.9)}


@pytest.mark.parametrize("framing", ["full", "upper"])
@pytest.mark.parametrize("build", BUILDS)
def test_any_build_is_shown_whole_and_as_large_as_the_performer(sample, tmp_path, build, framing):
    armature, blocked = BUILDS[build].build(), planned(sample)
    body = bpy.data.objects["Body"]
    head = body.vertex_groups["Head"].index
    for point in (point for point in body.data.vertices if point.groups[0].group == head):
        point.co.z += 0.5 * (point.co.z > armature.data.bones["Head"].head_local.z)
    scene, blocked = blocked.scene(), replace(blocked, folder=tmp_path)
    motion = replace(scene.lead, framing=framing)
    if framing == "upper":  # which stays where it is
        still = motion.pose.moved(-(motion.pose.hips - motion.pose.hips.mean(0)) * [1, 1, 0])
        motion = replace(motion, pose=still, contacts=())
    (tmp_path / "data").mkdir()
    save(tmp_path / blocked.moves[0].motion_file, scene := scene.with_lead(motion))
    keyed, frames = key_rig(armature, blocked), np.array([key.frame for key in blocked.keys])
    figures = read_figures(armature, add_camera(bpy.context.scene, keyed, blocked), frames.tolist())
    filmed = scene.camera.at(blocked.blocking.timeline.time(frames))
    for number, (key, window) in enumerate(
        zip(blocked.keys, crops_of(blocked, [scene], figures).windows, strict=True)
    ):
        ours = figures.camera.project(number, figures.points[number], blocked.stage.size)[:, :2]
        theirs = filmed.project(
            number, np.array(list(joints(motion.body, motion.at(key.pose_time)).values())), blocked.stage.size
        )
        near = 0.08 * np.ptp(theirs[:, 1])
        assert abs(ours[:, 1].min() - theirs[:, 1].min()) < near and ours[:, 1].min() >= window[1]
        if framing == "full":
            assert abs(ours[:, 1].max() - theirs[:, 1].max()) < near
            assert abs(ours[:, 0].mean() - theirs[:, 0].mean()) < 2 * near
            assert (ours >= window[:2]).all() and (ours <= window[2:]).all()
