"""Two performers, from the flags to the rigs."""

import shutil

import bpy
import numpy as np
import pytest
from mathutils import Matrix

import refpipe
from benchmarks.common import SHARED
from benchmarks.rig import heads
from refpipe import addon
from refpipe.addon import cast, loading, partners
from refpipe.core.errors import UsageError
from refpipe.pipeline.jobs.footage_job import Request
from refpipe.pipeline.shot.company import unfollowed
from tests.support import SAMPLE, made, needs_shared, stored

CLIP = SHARED / "footage/pairs/handshake.mp4"
RIGS = ["rigify", str(SHARED / "characters/unreal-names.glb")]


def settings(**flags):
    return Request(SAMPLE, flags).job().settings


def test_one_subject_and_one_rig_are_stored_as_ever():
    asked = settings(subject=["2"], rig=["rigify"])
    assert (asked.subject, asked.rig) == (2, "rigify")
    assert settings(subject=[2, 1]).subject == settings(subject="2, 1").subject == "2,1"


def test_a_slash_follows_a_subject_or_else_parts_two_corrections():
    assert settings(add_key="2/40").add_key == (2, 40)
    assert settings(flip="arm.L:4/leg.R:30").flip == ("arm.L:4", "leg.R:30")
    both = settings(subject="all", add_key="2/40,50", touch="1/Right hand:2/back:20:40")
    assert (both.add_key, both.touch) == (("2/40", 50), ("1/hand.R:2/trunk:20:40",))


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ({"subject": "all", "cycle": True}, "--cycle is for one performer"),
        ({"subject": "all", "snap": 0.5}, "--snap is for one performer"),
        ({"subject": "1,2", "into": "Shot"}, "--into is for one performer"),
        ({"subject": "1,2", "rig": ["rigify"] * 3}, "3 times, but 2 performers"),
        ({"rig": ["rigify"] * 2}, "2 times, but one performer"),
        ({"subject": "1,1"}, "twice"),
        ({"subject": "1,2,3,4,5"}, "no more than 4"),
    ],
)
def test_what_cannot_be_done_is_refused(flags, words):
    with pytest.raises(UsageError, match=words):
        settings(**flags)


def test_all_says_when_it_is_not_everybody():
    assert [one.code for one in unfollowed(6, 4)] == ["subject-left-out"]
    assert not unfollowed(2, 2)


@pytest.fixture(scope="module")
def pair(once):
    flags = "--subject", "all", "--rig", RIGS[0], "--rig", RIGS[1]
    said = "--touch", "1/hand.R:2/hand.R:20:30", "--add-key", "2/25"
    return once("pair.refpipe", lambda out: made("block", CLIP, *flags, *said, "--fps", 24, "--out", out))


def opened(blend):
    bpy.ops.wm.open_mainfile(filepath=str(blend))
    bpy.context.window.scene = bpy.data.scenes["Blocking"]
    return [bpy.data.objects[one["rig"]] for one in stored(blend.parent)["performers"]]


def wrists(rigs, frames):
    """Return (rigs, frames, 3)."""
    bones = zip(rigs, ("ORG-hand.R", "hand_r"), strict=True)
    return np.array([heads(rig, frames, bone)[bone] for rig, bone in bones])


def apart(wrists):
    return np.linalg.norm(wrists[0] - wrists[1], axis=1)


@needs_shared
def test_a_touch_is_listed_keyed_and_held_on_both_rigs(pair, tmp_path):
    top = stored(pair)
    performers = top["performers"]
    assert [one["subject"] for one in performers] == [1, 2]
    assert (top["rig"], top["keys"]) == (performers[0]["rig"], performers[0]["keys"])
    for one, other in zip(performers, "21", strict=True):
        assert {"part": "hand.R", "start": 20, "end": 30, "on": f"{other}/hand.R"} in one["contacts"]
        assert {20, 25, 30} <= {key["frame"] for key in one["keys"]}
    assert "--add-key 2/" in (pair / "corrections.txt").read_text()
    splined = refpipe.spline(shutil.copytree(pair, tmp_path / "out")).file
    for blend in (pair / "blocking.blend", splined):
        gaps = apart(wrists(opened(blend), range(20, 31)))
        assert gaps.max() < 0.25
        assert np.ptp(gaps) < 0.01


@needs_shared
def test_a_hand_that_is_posed_stays_there_and_its_partner_comes_to_it(pair, tmp_path):
    out = shutil.copytree(pair, tmp_path / "out")
    rigs = opened(out / "blocking.blend")
    before, bone = wrists(rigs, [20, 25, 30]), rigs[1].pose.bones["lowerarm_r"]
    bpy.context.scene.frame_set(25)
    bone.matrix = bone.matrix @ Matrix.Rotation(0.35, 4, "X")
    bone.keyframe_insert("rotation_quaternion", frame=25)
    posed = wrists(rigs, [25])[1, 0]
    bpy.ops.wm.save_mainfile()

    result = refpipe.block(CLIP, subject="all", rig=RIGS, fps=24, out=out, follow_edits=True)
    assert [one[:2] for one in result.settings["posed"]] == ["2/"]
    after, moved = wrists(opened(result.blend), [20, 25, 30]), posed - before[1, 1]
    assert np.linalg.norm(moved) > 0.06
    assert np.linalg.norm(after[1, 1] - posed) < 0.002
    assert ((after - before) @ moved > 0.5 * moved @ moved).all()
    assert apart(after) == pytest.approx(apart(before), abs=0.02)


@needs_shared
def test_a_correction_is_numbered_by_the_cast_of_the_result_that_it_repeats(pair):
    asked = settings(again=pair, move_key="2/0.9s:1s", add_key="2/40")
    assert (asked.move_key, asked.add_key) == (("2/0.900s:1.000s",), ("2/40",))


@needs_shared
def test_each_performer_is_exported_and_a_splice_is_refused(pair, tmp_path):
    out = shutil.copytree(pair, tmp_path / "out")
    assert [path.name for path in refpipe.export(out, "bvh").files] == [
        "blocking.bvh",
        "blocking.subject2.bvh",
    ]
    with pytest.raises(UsageError, match="a splice takes only one"):
        refpipe.splice(out, out, out=tmp_path / "spliced")


@needs_shared
def test_the_addon_keys_the_selected_rigs_and_knows_whose_each_is(pair):
    (second, first), scene = opened(pair / "blocking.blend"), bpy.context.scene
    addon.register()
    try:
        for thing in scene.objects:
            thing.select_set(False)
        with pytest.raises(UsageError, match="2 performers, and 1 selected"):
            loading.load(bpy.context, first, pair, 101)
        first.select_set(True)
        second.select_set(True)
        loading.load(bpy.context, first, pair, 101)
        bpy.context.view_layer.objects.active = second
        result = loading.current_result(scene)
        assert cast.numbered("--touch=hand.L:knee.L:1s:2s", result) == "--touch=2/hand.L:2/knee.L:1s:2s"
        assert {120, 130} <= {marker.frame for marker in second.animation_data.action.pose_markers}
        (work,) = partners.partner_work(second, result)
        assert (work.rig, work.edits.poses) == (first.name, {})
        assert cast.numbered("--posed=1/7 7:1s", result) == "--posed=1/7 7:1s"
        bpy.ops.object.mode_set(mode="OBJECT")
        bpy.ops.object.mode_set(mode="POSE")
        for bone in first.pose.bones:
            bone.select = bone.name == "hand_l"
        assert partners.selected_parts(second, result) == {"1/hand.L"}
        bpy.ops.object.mode_set(mode="OBJECT")
        before = first.animation_data.action
        partners.key_partners([work], result)
        assert first.animation_data.action != before
    finally:
        addon.unregister()
