"""A take in the animator's shot: in their action, on their set, and through their camera."""

from dataclasses import replace

import bpy
import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import refpipe
from benchmarks import shot
from benchmarks.rig import heads, open_rig
from benchmarks.shot import asked, joints_at
from refpipe import addon
from refpipe.blender.apply import key_rig
from refpipe.blender.keying.curves import bone_path, curves_of
from refpipe.blender.keying.handwork.edits import Edits
from refpipe.blender.keying.handwork.respline import performance_on, respline
from refpipe.blender.shot import keyframes
from refpipe.blender.shot.camera import view_of
from refpipe.blender.shot.ownership import posed_bones
from refpipe.core.arrays import norm
from refpipe.core.contacts import Contact, Spot, in_order, point
from refpipe.core.errors import UsageError
from refpipe.results.storage import save
from tests import rigs
from tests.skeletons import Figure
from tests.support import degrees_apart, made, run, stored

PLAIN, ROOTED = Figure(fingers=False), Figure(fingers=False, root=True)
LIPS = '["lips"]'


@pytest.fixture(scope="module")
def take(sample):
    return refpipe.load_result(sample)


@pytest.fixture
def mannequin(sample):
    """The sample's own rig, whose action is a stepped walk."""
    return open_rig(sample)


def keys_by_curve(action):
    return {(c.data_path, c.array_index): keyframes.keys_of(c)["co"] for c in curves_of(action)}


def add_lip_sync(armature):
    armature["lips"] = 0.0
    for frame, value in ((2.5, 0.2), (60, 1.0), (61, 0.1), (300, 0.7)):
        armature["lips"] = value
        armature.keyframe_insert(LIPS, frame=frame)
    curves_of(armature.animation_data.action).find(LIPS).modifiers.new("NOISE")
    return lips(armature)


def lips(armature):
    curve = curves_of(armature.animation_data.action).find(LIPS)
    return [curve.evaluate(frame) for frame in range(310)]


def moved_rigidly(before, after):
    """Return how far some points are from being others, turned about the vertical and moved."""
    before, after = (one.reshape(-1, 3) - one.reshape(-1, 3).mean(0) for one in (before, after))
    was, now = before[:, 0] + 1j * before[:, 1], after[:, 0] + 1j * after[:, 1]
    turn = np.exp(1j * np.angle(was.conj() @ now))
    return max(abs(was * turn - now).max(), abs(before[:, 2] - after[:, 2]).max())


def walks_twice(armature, take, _walk):
    key_rig(armature, asked(take, interpolation="spline", heading=40))
    return key_rig(armature, asked(take, 85, into="", interpolation="spline"))


def cycles(armature, _take, walk):
    bpy.context.scene.frame_end = 160
    return key_rig(armature, asked(refpipe.load_result(walk), heading=-60))


def rides_its_object(armature, _take, walk):
    keyed = key_rig(armature, asked(refpipe.load_result(walk), in_place=True))
    bpy.context.scene.frame_end = 160
    for frame, place, turn in ((1, (0, 0, 0), 0), (160, (3, -4, 0), 1.5)):
        armature.location, armature.rotation_mode, armature.rotation_euler = place, "XYZ", (0, 0, turn)
        armature.keyframe_insert("location", frame=frame)
        armature.keyframe_insert("rotation_euler", frame=frame)
    return keyed


@pytest.mark.parametrize(
    ("figure", "base"),
    [(None, walks_twice), (None, cycles), (PLAIN, walks_twice), (ROOTED, rides_its_object)],
    ids=["rigify-controls", "rigify-root", "plain-hips", "plain-object"],
)
def test_what_is_around_a_take_plays_as_it_did(sample, take, walk, figure, base):
    armature = figure.build() if figure else open_rig(sample)
    was, inside = base(armature, take, walk), asked(take, 30, into="", interpolation="spline")
    first, last = inside.keys[0].frame, inside.keys[-1].frame
    said, original = add_lip_sync(armature), armature.animation_data.action
    keys = keys_by_curve(original)
    before, after = joints_at(was, range(1, first + 2)), joints_at(was, range(last, 160))
    keyed = key_rig(armature, inside)
    assert "keyed-into" in [note.code for note in keyed.notes]
    assert all(np.array_equal(now, keys[name]) for name, now in keys_by_curve(original).items())
    for name, now in keys_by_curve(armature.animation_data.action).items():
        kept = {*map(tuple, now)}
        assert all(tuple(key) in kept for key in keys.get(name, ()) if key[0] < first), name
    assert lips(armature) == said
    assert abs(joints_at(keyed, range(1, first + 1)) - before[:-1]).max() < 1e-3
    off = norm(joints_at(keyed, range(first + 1, first + 2)) - before[-1])[0]
    assert off.max() < 0.02
    assert moved_rigidly(after, joints_at(keyed, range(last, 160))) < 1e-3
    assert max(shot.seam_step(keyed, first), shot.seam_step(keyed, last - 1)) < 1.5
    assert shot.off_its_take_deg(keyed, inside) < 1


@pytest.mark.parametrize(
    ("figure", "parts"), [(None, ("upper",)), (PLAIN, ("arms", "head"))], ids=["rigify", "plain"]
)
def test_the_upper_body_goes_over_a_walk_and_leaves_its_legs(sample, take, walk, figure, parts):
    armature = figure.build() if figure else open_rig(sample)
    was = cycles(armature, take, walk)
    keys, legs = keys_by_curve(was.actions[0]), tuple(was.rig.joints[f"{p}.R"] for p in ("shin", "foot"))
    before = heads(armature, range(1, 140, 3), legs)
    keyed = key_rig(armature, asked(take, 20, parts=parts))
    upper = tuple(bone_path(bone.name, "") for bone in posed_bones(keyed.rig, parts))
    changed = {
        name[0]
        for name, now in keys_by_curve(keyed.actions[0]).items()
        if not np.array_equal(now, keys.get(name))
    }
    assert changed and all(path.startswith(upper) for path in changed)
    assert all(
        abs(now - before[name]).max() < 1e-4 for name, now in heads(armature, range(1, 140, 3), legs).items()
    )
    key = keyed.performance.blocking.keys[12]
    bpy.context.scene.frame_set(key.frame)
    shown, wanted = keyed.rig.read_pose(), keyed.performance.motion.at(key.pose_time)
    assert (
        max(degrees_apart(shown[p][:, 2], wanted[p][:, 2]) for p in ("upper_arm.L", "forearm.R", "head")) < 3
    )


def test_new_hips_under_arms_on_ik_are_warned_of(mannequin, take):
    key_rig(mannequin, asked(take, arms="ik"))
    keyed = key_rig(mannequin, asked(take, 30, parts=("lower",)))
    assert [warning.code for warning in keyed.warnings] == ["hands-left-behind"]


def test_a_spline_and_a_correction_keep_the_shot_and_the_hands_work(mannequin, take, walk):
    was, inside = cycles(mannequin, take, walk), asked(take, 30, into="")
    said, last, edited = add_lip_sync(mannequin), inside.keys[-1].frame, inside.keys[10].frame
    before = joints_at(was, range(1, 30))
    keyed = key_rig(mannequin, inside)
    bpy.context.scene.frame_set(edited)
    head = mannequin.pose.bones["head"]
    head.rotation_quaternion = (0.9, 0.4, 0, 0)
    head.keyframe_insert("rotation_quaternion", frame=edited)
    after, posed = joints_at(keyed, range(last, 160, 4)), joints_at(keyed, range(edited, edited + 1))

    def assert_kept():
        assert lips(mannequin) == said
        assert abs(joints_at(keyed, range(1, 30)) - before).max() < 1e-3
        assert abs(joints_at(keyed, range(last, 160, 4)) - after).max() < 1e-3
        assert abs(joints_at(keyed, range(edited, edited + 1)) - posed).max() < 1e-3
        assert head.rotation_quaternion.normalized().x == pytest.approx(0.406, abs=2e-3)

    performance = performance_on(keyed.rig, inside)
    edits = Edits.of(keyed.rig, performance).by_hand(keyed.rig, performance.blocking)
    assert list(edits.poses) == [edited] and not edits.removed
    key_rig(mannequin, asked(take, 30), handwork=edits, way="as-before")
    assert_kept()
    respline(keyed.rig, inside)
    assert_kept()
    assert norm(np.diff(joints_at(keyed, range(edited, edited + 8)), axis=0)).max(1).min() > 0.01


def test_the_animators_own_curves_are_carried_into_a_new_action_and_its_spline(take):
    armature = PLAIN.build()
    key_rig(armature, take)
    said = add_lip_sync(armature)
    keyed = key_rig(armature, asked(take, 40))
    assert "curves-carried" in [note.code for note in keyed.notes] and lips(armature) == said
    respline(keyed.rig, asked(take, 40))
    assert lips(armature) == said


@given(st.integers(0, 2**32), st.floats(-5, 45))
def test_a_curve_keeps_its_shape_when_it_is_split_or_unrolled(seed, frame):
    rng, action = np.random.default_rng(seed), bpy.data.actions.new("")
    action.slots.new("OBJECT", "slot")
    curve, frames = curves_of(action).new("location"), np.arange(-30, 90, 0.7)
    for at in np.cumsum(rng.integers(1, 9, rng.integers(2, 7))).tolist():
        key = curve.keyframe_points.insert(at, rng.normal())
        key.interpolation = str(rng.choice(["BEZIER", "BEZIER", "LINEAR", "CONSTANT"]))
    if rng.random() < 0.5:
        key.co.y = curve.keyframe_points[0].co.y
        curve.modifiers.new("CYCLES")
    curve.update()
    frames = frames + 0.013  # clear of the keys, where a stepped curve has two values
    was = [curve.evaluate(at) for at in frames]
    keyframes.unroll(curve, -30, 90)
    keyframes.split(curve, round(frame))
    assert np.allclose([curve.evaluate(at) for at in frames], was, atol=2e-3)
    bpy.data.actions.remove(action)


def test_soles_land_on_the_ground_and_clear_it(mannequin, take):
    for title, build in shot.GROUNDS.items():
        mesh = build()
        keyed = key_rig(mannequin, asked(take, ground=mesh.name, interpolation="spline"))
        planted, under = shot.soles_cm(keyed, mesh)
        assert planted <= 1 and under <= 0.5 and not keyed.warnings, title


def test_a_climb_fits_other_stairs(take, tmp_path):
    armature, _ = PLAIN.build(), shot.stairs()
    climb = key_rig(armature, asked(take, ground="Ground")).performance
    filmed = replace(take, folder=tmp_path)
    save(tmp_path / take.moves[0].motion_file, climb.scene)
    armature, stairs = PLAIN.build(), shot.stairs(0.14, 0.36)
    stairs.hide_viewport = True  # as a proxy for collisions often is
    plants = key_rig(armature, asked(filmed, ground="Ground")).performance.motion.plants
    assert np.allclose(np.diff([plant.target.ball[2] for plant in plants[2:]]), 0.14, atol=1e-4)
    assert np.allclose(np.diff([plant.target.ball[1] for plant in plants[2:]]), -0.36, atol=0.08)


def test_what_legs_cannot_reach_is_warned_of_on_its_frames(take):
    armature, _ = PLAIN.build(), shot.stairs(0.8, 3, start=2, count=1)
    (warning,) = key_rig(armature, asked(take, ground="Ground")).warnings
    assert warning.code == "ground-unreached" and 1 < warning.start < warning.end < 3
    armature, _ = PLAIN.build(), shot.box("Mat", (-1, -2, -1), (1, 1, 0))
    assert [one.code for one in key_rig(armature, asked(take, ground="Mat")).warnings] == ["ground-missed"]


def touching(take, folder, part, name, start, end):
    """The take, stopped in its first pose, with a part on an object."""
    scene = take.scene()
    motion, time = scene.lead, take.keys[0].pose_time
    plants = [replace(plant, start=-1, end=9) for plant in motion.plants[:2]]
    still = replace(motion, pose=motion.at(np.full(len(motion.times), time)))
    spot = Spot(point(still.pose.hips[0]), False, f"@{name}")
    contacts = in_order([*plants, Contact(start, end, part, spot, declared=True)])
    save(folder / take.moves[0].motion_file, scene.with_lead(replace(still, contacts=contacts)))
    return replace(take, folder=folder)


def test_the_hips_are_taken_to_a_chair_and_face_away_from_its_back(take, tmp_path):
    armature = PLAIN.build()
    seat = shot.box("Chair", (2, 1, 0.6), (2.45, 1.45, 0.65))
    shot.box("Back", (2.45, 1, 0), (2.5, 1.45, 1.2)).parent = seat
    keyed = key_rig(armature, touching(take, tmp_path, "hips", "Chair", 2, 4))
    assert "action-moved" in [note.code for note in keyed.notes]
    assert all(one.end < 2 for one in keyed.warnings)
    assert [one.code for one in keyed.warnings] == ["object-crossed"]  # it never stepped up to the chair
    bpy.context.scene.frame_set(80)
    pose = keyed.rig.read_pose()
    assert 2.1 < pose.hips[0] < 2.3 and 1.1 < pose.hips[1] < 1.35 and 0.7 < pose.hips[2] < 0.78
    assert degrees_apart(pose["pelvis"][:, 1], np.array([1, 0, 0])) < 20


@pytest.mark.parametrize("figure", [None, PLAIN], ids=["rigify", "plain"])
def test_a_hand_rests_on_a_table_or_is_warned_of(sample, take, tmp_path, figure):
    armature = figure.build() if figure else open_rig(sample)
    table = shot.box("Table", (-0.9, -0.9, 0.9), (-0.25, 0.2, 0.95))
    blocked = asked(touching(take, tmp_path, "hand.R", "Table", 1, 3), at=(0, 0, 0), interpolation="spline")
    keyed = key_rig(armature, blocked)
    (wrist,) = heads(armature, range(26, 72, 3), keyed.rig.joints["hand.R"]).values()
    assert not keyed.warnings and abs(shot.over(table, wrist) - 0.034).max() < 0.01
    table.location.x = -2
    assert [one.code for one in key_rig(armature, blocked).warnings] == ["object-unreached"]


def add_camera(place, turn):
    camera = bpy.data.objects.new("Shot", bpy.data.cameras.new("Shot"))
    bpy.context.scene.collection.objects.link(camera)
    camera.location, camera.rotation_euler, bpy.context.scene.camera = place, np.radians(turn), camera
    return camera


def test_keys_are_judged_from_the_active_camera(take):
    armature = PLAIN.build()
    keyed = key_rig(armature, take)
    assert view_of(armature, keyed.performance, take.blocking) is None
    add_camera((12, -2, 1), (90, 0, 90))
    assert not view_of(armature, keyed.performance, take.blocking).unreadable
    add_camera((0, -14, 1), (90, 0, 0))
    unreadable = view_of(armature, keyed.performance, take.blocking).unreadable
    assert {key.frame for key in take.keys if key.kind == "contact"} <= set(unreadable)


def test_the_command_keys_into_a_shot_and_keeps_it(clip, take, tmp_path):
    armature = PLAIN.build()
    key_rig(armature, take)
    said, ground = add_lip_sync(armature), shot.ramp(start=4.5)
    ground.data.materials.append(bpy.data.materials.new("Red"))
    ground.data.materials[0].diffuse_color = (1, 0, 0, 1)
    add_camera((0, -16, 4), (85, 0, 0))
    hero, out = rigs.save(tmp_path / "hero.blend"), tmp_path / "walk-side.refpipe"
    made("block", clip, "--rig", hero, "--into", "--frame-start", 85, "--ground", "Ground")
    assert not all(key["reads"] for key in stored(out)["keys"])
    blue, _, red = cv2.imread(str(out / "poses.png")).reshape(-1, 3).T
    assert ((red > 100) & (blue < 10)).mean() > 0.02

    armature = open_rig(out)
    curves = curves_of(armature.animation_data.action)
    curves.find(bone_path("Head", ".rotation_quaternion"), index=1).keyframe_points[2].co.y = 0.3
    bpy.ops.wm.save_mainfile()
    again = made("block", clip, "--again", out, "--keep-edits", "--export", "glb")["out"]
    armature = open_rig(tmp_path / again)
    curve = curves_of(armature.animation_data.action).find(bone_path("Head", ".rotation_quaternion"), index=1)
    assert curve.keyframe_points[2].co.y == pytest.approx(0.3) and lips(armature) == said
    assert heads(armature, [175], "Hips")["Hips"][0, 2] > 1.4

    refused = run("block", clip, "--rig", hero, "--touch", "hips:@Sofa")
    assert refused.returncode == 2 and "'Sofa'" in refused.stderr and "'Ground'" in refused.stderr
    assert "Solving" not in refused.stderr


def test_the_add_on_loads_into_the_shot_that_its_panel_names(sample, take):
    armature = PLAIN.build()
    was = key_rig(armature, take)
    before, ground = joints_at(was, range(1, 85, 6)), shot.ramp(start=4.5)
    addon.register()
    try:
        scene, bpy.context.view_layer.objects.active = bpy.context.scene, armature
        scene.frame_current, scene.refpipe.into, scene.refpipe.ground = 85, True, ground
        camera = add_camera((0, -16, 4), (85, 0, 0))
        assert bpy.ops.refpipe.load(directory=str(sample)) == bpy.ops.refpipe.spline() == {"FINISHED"}
    finally:
        addon.unregister()
    assert abs(joints_at(was, range(1, 85, 6)) - before).max() < 1e-4
    assert heads(armature, [175], "Hips")["Hips"][0, 2] > 1.4
    assert scene.camera == bpy.data.scenes["Silhouette"].camera == camera


def test_what_the_file_lacks_is_refused_with_what_it_has(take):
    armature = PLAIN.build()
    with pytest.raises(UsageError, match=r"no current action.*none"):
        key_rig(armature, asked(take, into=""))
    action = key_rig(armature, take).actions[0]
    with pytest.raises(UsageError, match=rf"no action called 'run'.*'{action.name}'"):
        key_rig(armature, asked(take, into="run"))
    assert armature.animation_data.action == action and len(bpy.data.actions) == 1
    with pytest.raises(UsageError, match="on the mannequin"):
        refpipe.cycle("walk", into=True)
