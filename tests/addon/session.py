"""Run by test_addon.py, in a process whose Blender preferences are a scratch folder."""

import os
import shutil
import sys
from pathlib import Path

import bpy
import numpy as np
import pytest
from mathutils import Matrix, Quaternion

import refpipe
from benchmarks.rig import heads, open_rig
from refpipe.blender.keying.curves import curves_of
from tests import rigs
from tests.clips import short_clip
from tests.sequencer import rendered
from tests.skeletons import Figure
from tests.support import wait_for

MODULE = "bl_ext.user_default.refpipe"
PROGRAM = shutil.which("refpipe", path=Path(sys.executable).parent)


@pytest.fixture(scope="module", autouse=True)
def installed():
    bpy.ops.extensions.package_install_files(
        filepath=os.environ["ADDON"], repo="user_default", enable_on_install=False
    )


@pytest.fixture
def sample():
    return Path(os.environ["SAMPLE"])


@pytest.fixture
def rig():
    made = rigs.character()
    rigs.add_body(made)
    bpy.ops.preferences.addon_enable(module=MODULE)
    bpy.context.preferences.addons[MODULE].preferences.program = PROGRAM
    return made


def keyed_frames(rig, bone="torso"):
    curve = curves_of(rig.animation_data.action).find(f'pose.bones["{bone}"].rotation_quaternion')
    return [int(point.co.x) for point in curve.keyframe_points]


def test_it_keys_the_same_poses_as_the_command(rig, clip, tmp_path):
    scene = bpy.context.scene
    scene.render.fps, scene.frame_current, scene.refpipe.clip, scene.refpipe.hands = 30, 11, str(clip), "fist"
    hero = rigs.save(tmp_path / "hero.blend")
    assert bpy.ops.refpipe.block() == {"FINISHED"}
    frames = keyed_frames(rig)
    ours = heads(rig, frames)
    command = refpipe.block(clip, rig=str(hero), frame_start=11, hands="fist")
    assert frames == [key.frame for key in command.keys]
    theirs = heads(open_rig(command.folder), frames)
    assert max(abs(ours[name] - theirs[name]).max() for name in ours) < 1e-4


def test_loading_is_one_undo_step_and_sets_up_the_review(rig, sample):
    bpy.ops.ed.undo_push()
    bpy.ops.refpipe.load("EXEC_DEFAULT", True, directory=str(sample))
    strips = bpy.context.scene.refpipe.review.sequence_editor.strips
    assert {"Footage", "Skeleton", "Rig over footage", "Silhouette"} <= set(strips.keys())
    bpy.ops.ed.undo()
    assert not bpy.data.actions and "Review" not in bpy.data.scenes and not bpy.data.cameras


def test_a_result_at_another_rate_is_retimed_with_its_footage(rig, sample):
    bpy.ops.refpipe.load(directory=str(sample))
    at_24 = rendered(41, "Footage")
    bpy.context.scene.render.fps, bpy.context.scene.frame_current = 60, 101
    bpy.ops.refpipe.load(directory=str(sample))
    assert keyed_frames(rig) == [round(101 + 60 * key.time) for key in refpipe.load_result(sample).keys]
    assert (
        min(
            abs(rendered(frame, "Footage", scene="Review.001") - at_24.astype(int)).mean()
            for frame in (201, 202)
        )
        < 0.1
    )


def test_a_cycle_at_another_rate_still_closes(rig):
    bpy.context.scene.render.fps = 30
    bpy.ops.refpipe.load(directory=os.environ["WALK"])
    at = heads(rig, [1, 31])
    assert keyed_frames(rig)[-1] == 31 and np.ptp(at["ORG-foot.L"] - at["root"], axis=0).max() < 1e-4


def test_stepping_and_jumping(rig, sample):
    bpy.ops.refpipe.load(directory=str(sample))
    scene, frames = bpy.context.scene, keyed_frames(rig)
    bpy.ops.refpipe.jump(frame=frames[3])
    bpy.ops.refpipe.step(forward=True)
    assert scene.frame_current == scene.refpipe.review.frame_current == frames[4]
    bpy.ops.refpipe.step(forward=False)
    assert scene.frame_current == frames[3]


def test_keying_the_pose_from_the_reference(rig, clip, sample, tmp_path):
    hero, scene = rigs.save(tmp_path / "hero.blend"), bpy.context.scene
    bpy.ops.refpipe.load(directory=str(sample))
    frames = keyed_frames(rig)
    before = heads(rig, frames)
    scene.frame_set(19)
    bpy.ops.refpipe.key_pose()
    ours = heads(rig, [19, 20])
    for bone in rig.pose.bones:
        bone.select = bone.name == "head"
    scene.frame_set(33)
    bpy.ops.refpipe.key_pose(only_selected=True)
    assert keyed_frames(rig) == sorted([*frames, 19]) and keyed_frames(rig, "head") == sorted(
        [*frames, 19, 33]
    )
    assert max(abs(before[name] - points).max() for name, points in heads(rig, frames).items()) < 1e-5
    scene.frame_set(200)
    with pytest.raises(RuntimeError, match="nobody was seen"):
        bpy.ops.refpipe.key_pose()
    theirs = heads(open_rig(refpipe.block(clip, rig=str(hero), add_key=19).folder), [19, 20])
    assert max(abs(ours[name] - theirs[name]).max() for name in ours) < 1e-4


def test_the_slider_pushes_the_current_key_alone_and_back_again(rig, sample):
    scene = bpy.context.scene
    bpy.ops.refpipe.load(directory=str(sample))
    frames = keyed_frames(rig)
    before = heads(rig, frames)
    scene.frame_set(frames[4] + 1)
    scene.refpipe.push = 1.5
    scene.refpipe.push = 2
    assert scene.refpipe.push == 2 and scene.frame_current == frames[4] + 1
    moved = {name: np.linalg.norm(at - before[name], axis=1) for name, at in heads(rig, frames).items()}
    assert scene.refpipe.push == 1 and keyed_frames(rig) == frames
    assert moved["ORG-hand.L"][4] > 0.02 and max(moved[f"ORG-toe.{side}"][4] for side in "LR") < 0.005
    assert np.delete(list(moved.values()), 4, axis=1).max() < 1e-4
    scene.frame_set(frames[4])
    scene.refpipe.push = 1
    assert max(abs(at - before[name]).max() for name, at in heads(rig, frames).items()) < 0.002


def test_a_failure_is_reported_and_keys_nothing(rig, tmp_path):
    (tmp_path / "a.mp4").touch()
    bpy.context.scene.refpipe.clip = str(tmp_path / "a.mp4")
    with pytest.raises(RuntimeError, match="is empty"):
        bpy.ops.refpipe.block()
    assert not bpy.data.actions


@pytest.mark.skipif(sys.platform == "win32", reason="the other refpipe is a shell script")
def test_a_program_of_another_version_is_named(rig, tmp_path):
    blocks, other = sys.modules[f"{MODULE}.addon.blocking_operators"].Blocks, tmp_path / "refpipe"
    other.write_text("#!/bin/sh\necho refpipe 9.1.0")
    other.chmod(0o755)
    for program, said in ((other, f"is version {refpipe.__version__}, but {other} is 9.1.0"), (PROGRAM, "")):
        bpy.context.preferences.addons[MODULE].preferences.program = str(program)
        with pytest.raises(RuntimeError, match="No clip"):
            bpy.ops.refpipe.block()
        assert said in blocks.mismatch and bool(said) == bool(blocks.mismatch)


def test_a_run_reports_progress_and_can_be_cancelled(rig, tmp_path):
    run = sys.modules[f"{MODULE}.addon.running"].Run([PROGRAM, "block", str(short_clip(tmp_path / "a.mp4"))])
    wait_for(lambda: run.stage == "Finding people")
    run.cancel()
    wait_for(lambda: run.done)
    assert [path.name for path in tmp_path.iterdir()] == ["a.mp4"]


def test_correcting_and_splining_keeps_a_pose_that_was_changed_by_hand(rig, clip):
    scene = bpy.context.scene
    bpy.ops.refpipe.load(directory=str(refpipe.block(clip).folder))
    frames = keyed_frames(rig)
    scene.frame_set(frames[2])
    rig.pose.bones["head"].rotation_quaternion = (0.96, 0.28, 0, 0)
    rig.keyframe_insert('pose.bones["head"].rotation_quaternion')
    posed = heads(rig, frames[2:3])
    scene.refpipe.to_frame = frames[3]
    assert bpy.ops.refpipe.hold() == {"FINISHED"}
    before = rig.animation_data.action
    assert bpy.ops.refpipe.spline() == {"FINISHED"}
    assert rig.animation_data.action != before and before.use_fake_user
    assert max(abs(posed[name] - points).max() for name, points in heads(rig, frames[2:3]).items()) < 1e-3
    held = heads(rig, range(frames[2], frames[3] + 1))
    assert max(np.ptp(points, axis=0).max() for points in held.values()) < 1e-4


def test_one_button_follows_a_pose_and_another_says_what_touches(rig, clip):
    scene, bones = bpy.context.scene, rig.pose.bones
    bpy.ops.refpipe.load(directory=str(refpipe.block(clip).folder))
    with pytest.raises(RuntimeError, match="No pose has been changed"):
        bpy.ops.refpipe.follow_edits()
    frames = keyed_frames(rig)[4:7]
    before = heads(rig, frames)["ORG-hand.L"]
    scene.frame_set(frames[1])
    arm = bones["upper_arm_fk.L"]
    arm.matrix = Matrix.LocRotScale(arm.head, Quaternion((0, 1, 0), -0.4) @ arm.matrix.to_quaternion(), None)
    arm.keyframe_insert("rotation_quaternion")
    posed = heads(rig, frames)["ORG-hand.L"]
    assert bpy.ops.refpipe.follow_edits() == {"FINISHED"}
    after = heads(rig, frames)["ORG-hand.L"]
    assert abs(after - posed)[1].max() < 1e-3 and ((after - before)[:, 0] > 0.05).all()

    for bone in bones:
        bone.select = bone.name in ("hand_fk.R", "head")
    rig.data.bones.active = rig.data.bones["hand_fk.R"]
    scene.frame_set(45)
    scene.refpipe.to_frame = 55
    assert bpy.ops.refpipe.touch(on="part") == {"FINISHED"}
    touches = refpipe.load_result(bpy.path.abspath(scene.refpipe.folder)).blocking.contacts
    assert [(one.part, one.start, one.end) for one in touches if one.on == "head"] == [("hand.R", 45, 55)]
    worst = refpipe.load_result(bpy.path.abspath(scene.refpipe.folder)).blocking.checks[0]
    bpy.ops.refpipe.next_doubt()
    assert scene.refpipe.doubted_part == worst.part and worst.start <= scene.frame_current <= worst.end


def test_corrections_outlive_a_second_click_a_refusal_and_the_closing_of_blender(rig, clip):
    scene, worker = bpy.context.scene, sys.modules[f"{MODULE}.addon.worker"]
    bpy.ops.refpipe.load(directory=str(refpipe.block(clip).folder))
    frames, home = keyed_frames(rig), clip.with_name(f"{clip.name}.24fps.refpipe")
    scene.frame_set(frames[2])
    scene.refpipe.to_frame = frames[3]
    bpy.ops.refpipe.hold()
    assert not home.exists()  # the pose came first
    scene.frame_set(frames[6])
    scene.refpipe.to_frame = frames[7]
    rig.data.bones.active = rig.data.bones["head"]
    with pytest.raises(RuntimeError, match="head cannot be pinned"):
        bpy.ops.refpipe.pin()
    bpy.ops.refpipe.hold()
    process = worker.Worker.current._process
    worker.Worker.dismiss()
    assert process.wait(120) == 0 and Path(scene.refpipe.folder) == home
    result = refpipe.load_result(home)
    assert len(result.settings["hold"]) == 2 and not result.settings["pin"] and (home / "poses.png").exists()
    assert keyed_frames(rig) == [key.frame for key in result.keys]

    # One whose files cannot be written is reported, and stays on the rig.
    afterwards = sys.modules[f"{MODULE}.addon.afterwards"]
    scene.frame_set(frames[9])
    scene.refpipe.to_frame = frames[10]
    bpy.ops.refpipe.hold()
    worker.Worker.current._process.kill()
    bpy.ops.wm.save_as_mainfile(filepath=str(clip.with_name("shot.blend")))
    assert "could not be written" in afterwards.failures.pop()
    assert Path(bpy.path.abspath(scene.refpipe.folder)).resolve() == home
    assert max(np.ptp(at, axis=0).max() for at in heads(rig, frames[9:11]).values()) < 1e-4


def test_a_correction_that_was_undone_does_not_come_back_with_the_next(rig, clip):
    bpy.ops.refpipe.load(directory=str(refpipe.block(clip).folder))
    frames, name = keyed_frames(rig), rig.name

    def hold(number):
        bpy.context.scene.frame_set(frames[number])
        bpy.context.scene.refpipe.to_frame = frames[number + 1]
        bpy.ops.refpipe.hold()
        bpy.ops.ed.undo_push()

    bpy.ops.ed.undo_push()
    hold(2)
    hold(5)
    bpy.ops.ed.undo()
    hold(8)
    assert len(refpipe.load_result(bpy.context.scene.refpipe.folder).settings["hold"]) == 2
    moved = [
        max(np.ptp(at, axis=0).max() for at in heads(bpy.data.objects[name], frames[n : n + 2]).values())
        for n in (2, 5, 8)
    ]
    assert max(moved[::2]) < 1e-4 and moved[1] > 0.05


def test_a_plain_skeleton_is_keyed_too(sample):
    Figure().build()
    bpy.ops.preferences.addon_enable(module=MODULE)
    assert bpy.ops.refpipe.load(directory=str(sample)) == {"FINISHED"}
    bpy.context.scene.frame_set(15)
    assert bpy.ops.refpipe.key_pose() == {"FINISHED"}
    frames = sorted({15, *(key.frame for key in refpipe.load_result(sample).keys)})
    assert keyed_frames(bpy.data.objects["Hero"], "LeftUpLeg") == frames


def test_takes_are_trimmed_reordered_and_spliced_onto_the_rig(rig, sample, tmp_path):
    scene = bpy.context.scene
    for take in (os.environ["WALK"], sample, sample):
        bpy.ops.refpipe.add_take(
            directory=str(shutil.copytree(take, tmp_path / Path(take).name, dirs_exist_ok=True))
        )
    bpy.ops.refpipe.remove_take()
    bpy.ops.refpipe.move_take(later=False)
    filmed, loop = scene.refpipe_splice.takes
    filmed.end, loop.end, scene.frame_current = 30, 40, 11
    assert bpy.ops.refpipe.splice() == {"FINISHED"}
    result = refpipe.load_result(scene.refpipe.folder)
    assert [one.take for one in result.source.stretches] == [sample.name, "walk.refpipe"]
    assert keyed_frames(rig) == [key.frame for key in result.keys] and result.stage.first == 11
    assert "seam" in scene.refpipe.review.sequence_editor.strips


def test_one_button_gives_a_skeleton_controls_which_then_take_the_keys(rig, sample):
    skeleton = Figure(fingers=False).build()
    bpy.ops.preferences.addon_enable(module=MODULE)
    at_rest = heads(skeleton, [1], "")
    bpy.ops.object.mode_set(mode="POSE")
    assert bpy.ops.refpipe.add_controls() == {"FINISHED"}
    controls = bpy.context.active_object
    assert {thing.name for thing in bpy.context.scene.objects} == {"Hero", "Body", controls.name}
    assert max(abs(at - at_rest[name]).max() for name, at in heads(skeleton, [1], "").items()) < 1e-3
    controls.pose.bones["foot_ik.L"].location.z = 0.2
    assert heads(skeleton, [1], "LeftFoot")["LeftFoot"][0, 2] == pytest.approx(0.28, abs=1e-3)
    bpy.ops.object.mode_set(mode="OBJECT")
    bpy.context.view_layer.objects.active = bpy.data.objects["Body"]
    assert bpy.ops.refpipe.add_controls() == {"CANCELLED"}
    bpy.ops.refpipe.load(directory=str(sample))
    assert keyed_frames(controls) == [key.frame for key in refpipe.load_result(sample).keys]
