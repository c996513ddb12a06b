"""What the animator does after the first run: correct, edit by hand, rerun and spline."""

import shutil
from dataclasses import astuple
from itertools import pairwise

import bpy
import numpy as np
import pytest
from mathutils import Matrix

import refpipe
from benchmarks.rig import heads, open_rig, soles
from refpipe.blender.keying.curves import curves_of
from refpipe.core.errors import UsageError
from tests.support import SAMPLE, made, stored


def codes(cautions):
    return [caution.code for caution in cautions]


def keys_on(rig, frame, bone=""):
    curves = (curve for curve in curves_of(rig.animation_data.action) if f'"{bone}' in curve.data_path)
    return [(curve, key) for curve in curves for key in curve.keyframe_points if key.co.x == frame]


def apart(one, other):
    return max(np.linalg.norm(one[name] - other[name], axis=-1).max() for name in one)


@pytest.fixture(scope="module")
def edited(sample, tmp_path_factory):
    """A clip whose result has a pose changed, a key moved and a key deleted. Also the frames, and their
    joints.
    """
    home = tmp_path_factory.mktemp("edited")
    out = shutil.copytree(sample, home / "walk-side.refpipe")
    frames = [key.frame for key in refpipe.load_result(out).keys]
    moved = next(a for a, b in pairwise(frames[8:]) if b - a > 2)
    changed, deleted, rig = frames[4], frames[2], open_rig(out)
    for curve, key in keys_on(rig, changed, "upper_arm_fk.L"):
        key.co.y += 0.3 * (curve.array_index == 1)
    for curve, key in keys_on(rig, changed, "torso"):
        key.co.y -= 0.05 * (curve.data_path.endswith("location") and curve.array_index == 2)
    for _, key in keys_on(rig, moved):
        key.co.x += 1
    for curve, key in keys_on(rig, deleted):
        curve.keyframe_points.remove(key)
    frames = [frame + (frame == moved) for frame in frames if frame != deleted]
    joints = heads(rig, frames)
    bpy.ops.wm.save_mainfile()
    return shutil.copyfile(SAMPLE, home / SAMPLE.name), frames, joints, (changed, moved + 1, deleted)


def test_the_spline_passes_through_the_saved_keys_with_its_feet_planted(edited):
    clip, frames, joints, _ = edited
    out = clip.with_suffix(".refpipe")
    source = (out / "blocking.blend").read_bytes()
    assert made("spline", out)["files"] == [str(out / "splined.blend")]
    assert (out / "blocking.blend").read_bytes() == source
    rig = open_rig(out, "splined.blend")
    assert apart(heads(rig, frames), joints) < 1e-3
    hips = heads(rig, range(frames[0], frames[-1] + 1))["ORG-spine"]
    assert np.linalg.norm(np.diff(hips, axis=0), axis=1).min() > 0.01
    for touch in (touch for touch in stored(out)["contacts"] if touch["end"] - touch["start"] > 8):
        ball = soles(rig, range(touch["start"] + 4, touch["end"]))[touch["part"][-1]][:, 1]
        assert np.ptp(ball[:, :2], axis=0).max() < 0.005
    assert all(image.filepath.startswith("//media") for image in bpy.data.images if image.filepath)

    bpy.ops.wm.save_mainfile()
    theirs = (out / "splined.blend").read_bytes()
    assert refpipe.spline(out).file.name == "splined.v2.blend"
    assert (out / "splined.blend").read_bytes() == theirs


def test_a_rerun_keeps_the_poses_that_were_changed_by_hand(edited):
    clip, frames, joints, (changed, moved, deleted) = edited
    result = refpipe.block(clip, keep_edits=True, rotation="euler")
    assert "edits-kept" in codes(result.notes)
    (note,) = (note for note in result.notes if note.code == "edits-kept")
    assert f"frames {changed}, {moved}," in note.message and result.folder.name.endswith(".v2")
    assert [key.frame for key in result.keys] == frames and deleted not in frames
    rig = open_rig(result.folder)
    assert apart(heads(rig, frames), joints) < 1e-3
    curves = [curve for curve in curves_of(rig.animation_data.action) if "rotation" in curve.data_path]
    assert all(curve.data_path.endswith("euler") for curve in curves)
    assert (
        max(abs(np.diff([key.co.y for key in curve.keyframe_points])).max(initial=0) for curve in curves)
        < 1.6
    )


def test_nothing_that_was_keyed_by_hand_is_lost_in_a_copy_of_a_renamed_clip_at_a_lower_rate(clip):
    out = clip.with_suffix(".refpipe")
    refpipe.block(clip, add_key=[20, 21])
    rig = open_rig(out)
    for frame, amount in ((20, 0.3), (21, -0.3)):
        for curve, key in keys_on(rig, frame, "upper_arm_fk.L"):
            key.co.y += amount * (curve.array_index == 1)
    arms = [
        rig.users_scene[0].frame_set(frame) or rig.pose.bones["upper_arm_fk.L"].matrix_basis.to_quaternion()
        for frame in (20, 21)
    ]
    for frame, size in ((25, 1.0), (49, 1.5)):
        rig.location.z, rig.pose.bones["head"].scale = size - 1, (size,) * 3
        rig.keyframe_insert("location", frame=frame)
        rig.keyframe_insert('pose.bones["head"].scale', frame=frame)
    bpy.ops.wm.save_as_mainfile(filepath=str(out / "blocking_v02.blend"))

    assert refpipe.spline(out / "blocking_v02.blend").file == out / "splined.blocking_v02.blend"
    assert curves_of(open_rig(out, "splined.blocking_v02.blend").animation_data.action).find("location")
    result = refpipe.block(clip.rename(clip.with_name("renamed.mp4")), fps=12, keep_edits=True)
    rig = open_rig(result.folder)
    for frame, arm in zip((11, 12), arms, strict=True):
        rig.users_scene[0].frame_set(frame)
        assert (
            rig.pose.bones["upper_arm_fk.L"].matrix_basis.to_quaternion().rotation_difference(arm).angle
            < 0.01
        )
    for frame, size in ((1, 1.0), (19, 1.25), (30, 1.5)):
        rig.users_scene[0].frame_set(frame)
        assert (rig.location.z + 1, rig.pose.bones["head"].scale.x) == pytest.approx((size, size), abs=0.04)


def test_corrections_in_the_clips_file_hold_at_another_rate_with_no_tracking(clip):
    keys = refpipe.load_result(clip.with_suffix(".refpipe")).keys
    moved = next(a for a, b in pairwise(keys[3:]) if b.frame - a.frame > 2)
    clip.with_suffix(".toml").write_text(
        f'flip = "Left arm:20"\npin = ["hand.R:25:29", "foot.L:45:65"]\n'
        f'move_key = "{moved.frame}:{moved.frame + 1}"\n'
    )
    result = refpipe.block(
        clip, fps=48, interpolation="spline", keep_edits=True, move_key=f"{keys[0].time:.3f}s:1s"
    )
    assert {"part-flipped", "no-edits"} <= set(codes(result.notes))
    assert {"pin-not-held", "move-limited"} <= set(codes(result.warnings))
    assert "Tracking" not in result.measurements["seconds"]
    assert result.settings["move_key"][0] == f"{moved.time:.3f}s:{moved.frame / 24:.3f}s"
    assert (
        next(key.frame for key in result.keys if key.time == pytest.approx(moved.time, abs=1e-4))
        == 2 * moved.frame + 1
    )
    wrist = heads(open_rig(result.folder), range(50, 57))["ORG-hand.R"]
    assert np.linalg.norm(np.ptp(wrist, axis=0)) < 0.005


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ({"flip": "elbow.L:10"}, "the parts are arm.L, arm.R"),
        ({"flip": "arm.L:900"}, "The action is on frames 1 to"),
        ({"pin": "foot.L:30:20"}, "after its start"),
        ({"hold": "1s:5"}, "ends before it starts"),
        ({"pin": "foot.L:30"}, "write it like hand.R:40:62"),
        ({"move_key": "900:901"}, "The keys are on "),
        ({"view": ["a.mp4", "b.mp4", "c.mp4", "d.mp4"]}, "4 views in all"),
    ],
)
def test_a_correction_that_names_nothing_lists_what_there_is(clip, flags, said):
    with pytest.raises(UsageError, match=said):
        refpipe.block(clip, **flags)


def test_the_other_keys_follow_a_posed_one_and_go_on_doing_so(clip):
    first = refpipe.load_result(clip.with_suffix(".refpipe"))
    frames = [key.frame for key in first.keys]
    posed, thrown = frames[6], frames[14]
    rig = open_rig(first.folder)
    before = heads(rig, frames)
    # The walk is seen from the side, so the first turn is in depth, and the second across the picture.
    for frame, axis, angle in ((posed, "Y", 0.4), (thrown, "X", 1.6)):
        rig.users_scene[0].frame_set(frame)
        for name in ("upper_arm_fk.L", "upper_arm_fk.R")[: 1 + (frame == thrown)]:
            bone = rig.pose.bones[name]
            bone.matrix = (
                Matrix.Translation(bone.head)
                @ Matrix.Rotation(-angle, 4, axis)
                @ bone.matrix.to_3x3().to_4x4()
            )
            bone.keyframe_insert("rotation_quaternion", frame=frame)
    edited = heads(rig, [posed, thrown])
    bpy.ops.wm.save_mainfile()

    result = refpipe.block(clip, follow_edits=True)
    assert {"edits-kept", "edits-followed", "edit-is-style"} <= set(codes(result.notes))
    assert [key.frame for key in result.keys] == frames
    rig = open_rig(result.folder)
    assert apart(heads(rig, [posed, thrown]), edited) < 1e-3
    after = heads(rig, frames)
    moved = {name: after[name] - before[name] for name in after}
    assert (moved["ORG-hand.L"][[5, 7], 0] > 0.3 * moved["ORG-hand.L"][6, 0]).all() and moved["ORG-hand.L"][
        6, 0
    ] > 0.15
    assert np.linalg.norm(moved["ORG-hand.R"][[13, 15]], axis=1).max() < 0.04
    assert max(abs(moved[f"ORG-toe.{side}"]).max() for side in "LR") < 0.03
    assert "foot-slide" not in codes(result.warnings)

    again = refpipe.block(clip, fps=12, touch="hand.R:hips:1s:1.3s", lens="28 mm")
    assert "edits-followed" in codes(again.notes) and "Tracking" not in again.measurements["seconds"]
    assert ("hand.R", 13, 17, "hips") in [astuple(touch) for touch in again.blocking.contacts]
