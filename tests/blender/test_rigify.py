"""The animator's own character, measured on its evaluated bones."""

from dataclasses import replace
from pathlib import Path

import bpy
import cv2
import numpy as np
import pytest

import refpipe
from benchmarks.rig import heads, open_rig, soles
from refpipe.blender.apply import key_rig
from refpipe.blender.keying.curves import curves_of
from refpipe.blender.keying.soles import inspect_rig
from refpipe.blender.rigs.character_file import load_rig
from refpipe.blender.rigs.rigify.bone_map import BoneMap, load_table
from refpipe.core.errors import RigError, UsageError
from refpipe.core.skeleton import joints
from tests import rigs
from tests.sequencer import rendered
from tests.support import ARMS, LEGS, degrees_apart, limbs, made, run

BONES = {
    "hip": "thigh",
    "knee": "shin",
    "ankle": "foot",
    "shoulder": "upper_arm",
    "elbow": "forearm",
    "wrist": "hand",
}


def keyed(rig, sample, **settings):
    result = refpipe.load_result(sample)
    result = replace(result, options=replace(result.options, **settings))
    key_rig(rig, result)
    return result


def rig_joints(rig, result):
    at = heads(rig, [key.frame for key in result.keys])
    return {f"{joint}.{side}": at[f"ORG-{bone}.{side}"] for joint, bone in BONES.items() for side in "LR"}


def limb_errors(rig, result, pairs, turn=0.0):
    motion = result.motion().placed(turn)
    solved = joints(motion.body, motion.at(np.array([key.pose_time for key in result.keys])))
    return degrees_apart(limbs(rig_joints(rig, result), pairs), limbs(solved, pairs))


def assert_planted(rig, result, floor=0.0):
    feet, motion = soles(rig, [key.frame for key in result.keys]), result.motion()
    for plant in motion.plants:
        points = feet[plant.side][[plant.covers(key.pose_time) for key in result.keys]]
        assert abs(points[..., 2].min(1) - floor).max(initial=0) < 0.005
        assert np.linalg.norm(np.diff(points, axis=0), axis=2).min(1).max(initial=0) < 0.005


def test_the_mannequin_matches_the_solved_motion(sample):
    assert limb_errors(open_rig(sample), refpipe.load_result(sample), ARMS + LEGS).max() < 2


@pytest.mark.parametrize(
    "change",
    [
        rigs.scaled(0.55),
        rigs.scaled(3),
        rigs.short_legs,
        rigs.arms(longer=1.4),
        rigs.arms(turn=28),
        rigs.arms(turn=-30),
        rigs.rolled,
    ],
    ids=["child", "giant", "short legs", "long arms", "T-pose", "low A-pose", "other rolls"],
)
def test_other_proportions_and_rest_poses(sample, change):
    rig = rigs.character(change)
    result = keyed(rig, sample)
    assert_planted(rig, result)
    assert limb_errors(rig, result, ARMS).mean() < 2 and limb_errors(rig, result, LEGS).mean() < 3
    leg = rig.data.bones["ORG-thigh.L"].length + rig.data.bones["ORG-shin.L"].length
    travel = np.ptp(rig_joints(rig, result)["hip.L"][:, 1]) / leg
    motion = result.motion()
    assert travel == pytest.approx(
        np.ptp(motion.at(np.array([k.time for k in result.keys])).hips[:, 1]) / 0.85, rel=0.03
    )


def test_human_with_its_face(sample):
    rig = rigs.character(kind="human", face=True)
    result = keyed(rig, sample, hands="fist")
    assert_planted(rig, result)
    at = heads(rig, [result.keys[0].frame])
    assert (
        np.linalg.norm(at["ORG-f_middle.03.L"] - at["ORG-hand.L"])
        < 0.8
        * (rig.data.bones["ORG-f_middle.03.L"].head_local - rig.data.bones["ORG-hand.L"].head_local).length
    )


def test_arms_clear_a_broad_chest(sample):
    rig = rigs.character(rigs.arms(wider=0.06))
    bpy.ops.mesh.primitive_uv_sphere_add(radius=1, location=(0, 0, 1.3), scale=(0.3, 0.18, 0.6))
    bpy.context.object.parent = rig
    at = rig_joints(rig, keyed(rig, sample))
    spine = (at["hip.L"] + at["hip.R"] + at["shoulder.L"] + at["shoulder.R"]) / 4
    assert min(np.linalg.norm((at[f"elbow.{side}"] - spine)[:, :2], axis=1).min() for side in "LR") > 0.26


def test_a_scaled_moved_and_turned_object_starts_where_it_stands(sample):
    rig = rigs.character(rigs.scaled(100))
    rig.scale, rig.location, rig.rotation_euler = (0.01,) * 3, (4, 5, 2), (0, 0, 1)
    result = keyed(rig, sample)
    assert_planted(rig, result, floor=2)
    assert limb_errors(rig, result, ARMS, turn=1).mean() < 2
    assert rig_joints(rig, result)["hip.L"][0, :2] == pytest.approx((4, 5), abs=0.5)


@pytest.mark.parametrize(("arms", "legs"), [("ik", "fk"), ("fk", "ik")])
def test_flipping_a_switch_changes_nothing(sample, arms, legs):
    rig = rigs.character()
    rig.pose.bones["thigh_parent.L"]["IK_FK"] = rig.pose.bones["upper_arm_parent.R"]["IK_FK"] = 1.0
    rig.pose.bones["root"].location = rig.pose.bones["thigh_tweak.L"].location = (0.2, 0.1, 0)
    result = keyed(rig, sample, arms=arms, legs=legs)
    assert_planted(rig, result)
    assert limb_errors(rig, result, ARMS).mean() < 2
    before = heads(rig, [key.frame for key in result.keys])
    for curve in curves_of(rig.animation_data.action):
        if "IK_FK" in curve.data_path:
            assert curve.evaluate(1) == ((arms if "arm" in curve.data_path else legs) == "fk")
            for point in curve.keyframe_points:
                point.co.y = 1 - point.co.y
    rig.animation_data.action.update_tag()
    after = heads(rig, [key.frame for key in result.keys])
    assert max(np.linalg.norm(after[name] - before[name], axis=1).max() for name in before) < 0.003


def test_a_rig_from_an_older_rigify(sample):
    """Before Blender 3.2 a foot had one toe control, and limbs had no pole parent."""
    thing = rigs.metarig()
    for side in "LR":
        thing.pose.bones[f"thigh.{side}"].rigify_parameters.extra_ik_toe = False
    rig = rigs.generate(thing)
    del rig.pose.bones["torso"]["torso_parent"]
    assert "toe_ik.L" not in rig.data.bones
    assert_planted(rig, keyed(rig, sample))


def test_renamed_bones_are_named_and_can_be_mapped(sample, tmp_path):
    rig = rigs.character()
    rig.data.bones["torso"].name = 'C.O.G "main"'
    with pytest.raises(RigError, match=r"'torso'.*--bone-map"):
        keyed(rig, sample)
    (tmp_path / "map.toml").write_text("[controls]\ntoros = 'x'")
    with pytest.raises(UsageError, match=r"controls\.torso"):
        keyed(rig, sample, bone_map=Path("map.toml"))
    (tmp_path / "map.toml").write_text("[controls]\ntorso = 'C.O.G \"main\"'")
    assert_planted(rig, keyed(rig, sample, bone_map=Path("map.toml")))


def test_a_bone_map_may_be_typed_loosely(tmp_path):
    rig = rigs.character()
    rig.data.bones["torso"].name = "Bassin é"
    (tmp_path / "map.toml").write_text('[Controls]\nTorso = "Bassin\xa0e\u0301 "', "utf-16")
    assert BoneMap(rig, load_table("map.toml")).controls["torso"] == "Bassin é"
    for text in ("[controls]\ntorso = []", "[sides]\nL = ['l']"):
        (tmp_path / "map.toml").write_text(text)
        with pytest.raises(UsageError, match="in quotes"):
            load_table("map.toml")


def test_a_foot_that_slides_late_in_a_shot_is_measured(sample):
    rig, result = rigs.character(), refpipe.load_result(sample)
    made = key_rig(rig, replace(result, options=replace(result.options, interpolation="spline")))
    assert inspect_rig(made.rig, made.performance)["slide_cm"] < 1.5
    root, late, last = rig.pose.bones["root"], result.keys[-9].frame, result.keys[-1].frame
    assert late > result.keys[0].frame + 24
    for frame in (late, last):
        root.location.x = 0.05 * (frame - late)
        root.keyframe_insert("location", frame=frame)
    measured = inspect_rig(made.rig, made.performance)
    assert measured["slide_cm"] > 3
    assert made.performance.motion.plants[measured["worst_plant"]].end > result.keys[-9].time


def test_a_pose_is_read_back_and_its_controls_know_their_parts(sample):
    armature = rigs.character()
    armature.location, armature.rotation_euler.z = (1, 2, 0), 1
    result = refpipe.load_result(sample)
    made, key = key_rig(armature, result), result.keys[3]
    bpy.context.scene.frame_set(key.frame)
    body = made.rig.rest.body
    read, keyed = joints(body, made.rig.read_pose()), joints(body, made.performance.motion.at(key.pose_time))
    assert max(np.linalg.norm(read[joint] - keyed[joint]) for joint in read) < 0.02
    assert {curve.group.name for curve in curves_of(made.actions[0])} <= made.rig.keyed()
    parts = [made.rig.part_of(name) for name in ("forearm_fk.L", "foot_ik.R", "shin_fk.R", "chest", "root")]
    assert parts == ["arm.L", "foot.R", "leg.R", "trunk", None]


def test_a_quadruped_is_refused(sample):
    with pytest.raises(RigError, match="quadruped"):
        keyed(rigs.character(kind="basic_quadruped"), sample)


def test_a_file_must_have_one_rig_or_name_it(tmp_path):
    second = rigs.character().copy()
    second.name = "Villain"
    bpy.context.scene.collection.objects.link(second)
    two = rigs.save(tmp_path / "two.blend")
    bpy.ops.wm.read_homefile(use_empty=True)
    none = rigs.save(tmp_path / "none.blend")
    for path, words in ((two, "several rigs.*Villain"), (none, "no armature")):
        bpy.ops.wm.read_homefile(use_empty=True)
        with pytest.raises(RigError, match=words):
            load_rig(path, None)
    bpy.ops.wm.read_homefile(use_empty=True)
    assert load_rig(two, "Villain")[0].name == "Villain"
    done = run("cycle", "walk", "--rig", none)
    assert done.returncode == 1 and "no armature" in done.stderr


def test_their_file_is_only_read_and_its_scripts_never_run(clip, tmp_path):
    rig = rigs.character()
    rigs.add_body(rig)
    bpy.ops.mesh.primitive_plane_add(size=200)
    rig.pose.bones["head"].keyframe_insert("rotation_quaternion", frame=3)
    rig.animation_data.action.name, bpy.context.scene.render.fps = "Their nod", 30
    script = bpy.data.texts.new("startup.py")
    script.write(f"open({str(tmp_path / 'ran')!r}, 'w')")
    script.use_module = True
    hero = rigs.save(tmp_path / "hero.blend")
    before = hero.read_bytes()
    data = made(
        "block",
        clip,
        "--rig",
        hero,
        "--frame-start",
        101,
        "--at",
        "3,0,1",
        "--heading",
        90,
        "--export",
        "glb",
    )
    assert hero.read_bytes() == before and not (tmp_path / "ran").exists()
    assert data["fps"] == 30 and data["keys"][0]["frame"] == round(101 + 30 * data["keys"][0]["time"])
    result = refpipe.load_result(data["out"])
    rig = open_rig(result.folder)
    assert_planted(rig, result, floor=1)
    assert np.ptp(rig_joints(rig, result)["hip.L"], axis=0).argmax() == 0
    assert (
        rig.animation_data.action.name == "walk-side" and len(curves_of(bpy.data.actions["Their nod"])) == 4
    )
    assert bpy.data.objects["Body"].material_slots[0].name == "Skin"
    covered = (
        abs(rendered(130, "Footage", "Rig over footage").astype(int) - rendered(130, "Footage")).max(2) > 9
    )
    assert 0 < covered.mean() < 0.05


def test_a_metarig_is_generated(clip, tmp_path):
    rigs.metarig()
    result = refpipe.block(clip, rig=str(rigs.save(tmp_path / "meta.blend")))
    assert "rig-generated" in [note.code for note in result.notes]
    assert_planted(open_rig(result.folder), result)


def test_a_library_override(clip, tmp_path):
    rig = rigs.character()
    hero = bpy.data.collections.new("Hero")
    bpy.context.scene.collection.children.link(hero)
    for thing in (rig, rigs.add_body(rig)):
        hero.objects.link(thing)
    for text in bpy.data.texts:  # with its panel's script, it would be made local
        text.use_module = False
    rigs.save(tmp_path / "library.blend")
    bpy.ops.wm.read_homefile(use_empty=True)
    with bpy.data.libraries.load(str(tmp_path / "library.blend"), link=True) as (_, wanted):
        wanted.collections = ["Hero"]
    wanted.collections[0].override_hierarchy_create(
        bpy.context.scene, bpy.context.view_layer, do_fully_editable=True
    )
    result = refpipe.block(clip, rig=str(rigs.save(tmp_path / "shot.blend")))
    rig = open_rig(result.folder)
    assert rig.override_library
    assert_planted(rig, result)


def test_a_bare_rig_with_a_soloed_track_and_then_its_own_result(tmp_path):
    rig = rigs.character()
    rig.pose.bones["head"].keyframe_insert("rotation_quaternion", frame=3)
    rig.animation_data.nla_tracks.new().strips.new("nod", 1, rig.animation_data.action)
    rig.animation_data.nla_tracks[0].is_solo = True
    first = refpipe.cycle(
        "walk with a box", rig=str(rigs.save(tmp_path / "bare.blend")), fps=30, frame_start=101
    )
    assert {"solo-cleared", "stand-in-added"} <= {note.code for note in first.notes} and not first.warnings
    assert (cv2.imread(str(first.folder / "poses.png")).max(2) == 0).mean() > 0.03
    second = refpipe.cycle("run", rig=str(first.blend), fps=12, out="second")
    scenes = open_rig(second.folder).users_scene
    rates = {scene.name: scene.render.fps for scene in scenes}
    assert rates == {"Scene": 24, "Character": 12, "Silhouette": 12}
    assert "Load" not in bpy.data.objects and "walk" in bpy.data.actions


def test_only_what_moves_has_curves_and_euler_is_noted_beside_other_actions(sample):
    rig, blocked = rigs.character(kind="human"), refpipe.load_result(sample)
    key_rig(rig, blocked)
    counts = {curve.data_path: len(curve.keyframe_points) for curve in curves_of(rig.animation_data.action)}
    assert not [path for path in counts if '"root"' in path]
    assert counts['pose.bones["f_index.01.L"].rotation_quaternion'] == 1
    again = key_rig(rig, replace(blocked, options=replace(blocked.options, rotation="euler")))
    assert "rotation-mode-changed" in [note.code for note in again.notes]
