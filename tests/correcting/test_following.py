"""A few posed keys mend a motion that is wrong in a known way."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from refpipe.body.limbs import legs_to
from refpipe.core.arrays import norm
from refpipe.core.filmed.posed import Posed
from refpipe.core.filmed.sighting import Sighting
from refpipe.core.rotations import FORWARD, LEFT, UP, about
from refpipe.core.scene import Scene
from refpipe.core.skeleton import Pose, joints
from refpipe.correcting.following import following
from refpipe.settings.corrections import KINDS
from refpipe.settings.words import mirrored
from refpipe.solving.solve import solve
from tests.support import degrees_apart
from tests.synthetic import filmed, walker

ARM = ["upper_arm.R", "forearm.R", "hand.R"]


@pytest.fixture(scope="module")
def walk():
    """A walk from the side: an arm's swing is across the view, and its spread is depth."""
    truth = walker()
    track = filmed(truth.times, truth.joints(), 90, seconds=3.5)[0]
    scene = solve(track)
    return scene.lead, scene.camera, Sighting.of(track, scene.lead.times)


def arm_off(one, other):
    return degrees_apart(one.pose["upper_arm.R"][..., 2], other.pose["upper_arm.R"][..., 2])


def test_a_wrong_depth_is_mended_nearby_and_where_the_pose_comes_again(walk):
    right, camera, sighting = walk
    wrong = replace(right, pose=right.pose.turned(ARM, about(FORWARD, -0.5)))
    wrong = wrong.doubting("arm.R", np.ones(len(right.times), bool))
    mended, styled = following(wrong, camera, sighting, {1.0: right.at(1.0)})
    off = [np.interp([1.0, 1.1, 2.0], right.times, arm_off(motion, right)) for motion in (wrong, mended)]
    assert not styled and off[1][0] < 1 and (off[1][1:] < off[0][1:] / 2).all()
    assert "arm.R" not in mended.doubts_at(1.0) and "arm.R" in mended.doubts_at(3.4)
    assert degrees_apart(mended.pose["upper_arm.L"][..., 2], right.pose["upper_arm.L"][..., 2]).mean() < 3


def test_a_plainly_seen_arm_that_is_thrown_up_is_style_and_spreads_nothing(walk):
    motion, camera, sighting = walk
    after, styled = following(motion, camera, sighting, {1.0: motion.at(1.0).turned(ARM, about(LEFT, -1.5))})
    assert [part for _, part in styled] == ["arm.R"] and arm_off(after, motion).max() < 0.5


def test_a_crouch_and_a_turned_head_are_style_too_and_clear_no_doubt(walk):
    motion, camera, sighting = walk
    motion, pose = motion.doubting("arm.R", np.ones(len(motion.times), bool)), motion.at(np.array([1.0]))
    ankles = np.stack([joints(motion.body, pose)[f"ankle.{side}"] for side in "LR"], 1)
    pose = legs_to(motion.body, pose.moved(-0.25 * UP), ankles).turned(["head"], about(UP, 1.3))
    after, styled = following(motion, camera, sighting, {1.0: Pose(pose.hips[0], pose.rotations[0])})
    assert {"hips", "head"} <= {part for _, part in styled} and after.doubted("arm.R").all()
    assert abs(after.pose.rotations - motion.pose.rotations).max() < 0.02


def test_a_plant_goes_where_it_was_posed_and_stays_there(walk):
    motion, camera, sighting = walk
    plant = next(one for one in motion.plants if one.start > 0.8)
    time, aside = (plant.start + plant.end) / 2, np.array([0.05, 0, 0])
    after = following(motion, camera, sighting, {time: motion.at(time).moved(aside)})[0]
    moved = next(one for one in after.plants if one.start == plant.start)
    assert np.subtract(moved.target.ball, plant.target.ball) == pytest.approx(aside, abs=0.005)
    flat = abs(motion.times - time) < 0.1
    assert norm(np.ptp(after.joints()[f"ball.{plant.side}"][flat, :2], axis=0)) < 0.003


@given(st.floats(0, 3), st.floats(-3, 3))
def test_a_pose_is_stored_as_text_and_holds_in_a_world_that_has_moved(walk, time, turn):
    motion, camera, _ = walk
    scene = Scene((motion,), (camera,)).placed(turn, np.array([turn, 1, 0]))
    (word,) = KINDS["posed"].read(f"{Posed.of(motion.at(time), camera, time)}:1s").words
    back, wanted = Posed.read(mirrored(mirrored(word))).in_world(scene.camera, time), scene.lead.at(time)
    assert abs(back.hips - wanted.hips).max() < 0.003 and abs(back.rotations - wanted.rotations).max() < 0.005
