"""--exaggerate and --snap, on a lunging punch whose answers are known."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from refpipe.blocking.segment import segment
from refpipe.body.feet import ankles_of
from refpipe.body.holding.solve import with_feet_at
from refpipe.core.arrays import ease, interpolate, norm, unit
from refpipe.core.blocking import Timeline
from refpipe.core.manner import Manner
from refpipe.core.rotations import LEFT, UP, about
from refpipe.core.skeleton import centre_of_gravity
from refpipe.styling.exaggerate import pushed_action
from refpipe.styling.snap import snapped
from tests.synthetic import punch, walker


@cache
def lunge():
    """The body leans and sinks into a punch that lands at 1 s, and stays there for half a second."""
    motion = punch(1.0, 0.5)
    out = ease((motion.times - 0.6) / 0.4) * ease((1.9 - motion.times) / 0.4)
    pose = motion.pose.turned(["pelvis", "chest"], about(LEFT, 0.3 * out)).moved(-np.outer(0.1 * out, UP))
    motion = with_feet_at(replace(motion, pose=pose), ankles_of(motion))
    return motion, segment(motion, Timeline(24))[0]


def at_times(motion, times):
    return {
        joint: interpolate(np.array(times), motion.times, path) for joint, path in motion.joints().items()
    }


@pytest.mark.parametrize("factor", [0.5, 1.5, 2])
def test_a_pose_goes_further_from_neutral_while_its_feet_and_its_aim_stay(factor):
    plain, blocking = lunge()
    dials = Manner(bounce=factor, twist=factor, arm_swing=factor)
    pushed = pushed_action(plain, blocking.keys, dials, factor, factor, None)
    figures, aims = [], []
    for at in (at_times(one, [0.1, 1.2]) for one in (plain, pushed)):
        trunk = unit(at["collar"] - at["hips"])
        figures.append(np.array([norm(trunk[1] - trunk[0]), at["hips"][0, 2] - at["hips"][1, 2]]))
        aims.append(unit(at["wrist.R"] - at["shoulder.R"])[1])
    assert figures[1] / figures[0] == pytest.approx([factor, factor], rel=0.12)
    assert norm(aims[1] - aims[0]) < 0.05
    for side in "LR":
        assert np.ptp(pushed.joints()[f"ball.{side}"], axis=0).max() < 0.002
    at = at_times(pushed, [1.25])
    assert at["tip.L"][0, 1] < centre_of_gravity(at)[0, 1] < max(at["heel.L"][0, 1], at["heel.R"][0, 1])


def test_an_arm_that_hangs_from_a_deep_bend_goes_on_hanging():
    plain = punch(9, 0)  # which never comes
    bow = about(LEFT, ease((plain.times - 1) / 0.5))
    plain = replace(plain, pose=plain.pose.turned(["pelvis", "chest", "neck", "head"], bow))
    pushed = pushed_action(plain, (), Manner(arm_swing=1.5), 1.5, 1.5, None)
    assert pushed.pose["chest"][-1, 2, 2] < plain.pose["chest"][-1, 2, 2] - 0.2
    assert pushed.pose["upper_arm.L"][-1, 2, 2] > 0.9


def test_snap_makes_a_hit_fastest_as_it_lands_and_keeps_every_story_key_on_its_frame():
    plain, blocking = lunge()
    timed, keys = snapped(plain, blocking, 1.0)
    hit = next(key.frame for key in blocking.keys if key.role == "accent")
    times = blocking.time_of(np.arange(hit - 8, hit + 1))
    was, now = (norm(np.diff(at_times(one, times)["wrist.R"], axis=0)) for one in (plain, timed))
    assert now.max() > 1.5 * was.max() and now.argmax() >= len(now) - 2
    story = {(key.frame, key.kind, key.role) for key in blocking.keys if key.role != "breakdown"}
    added = {(key.frame, key.kind, key.role) for key in keys.keys if key.role != "breakdown"} - story
    assert len(keys.keys) - len(blocking.keys) <= len(added) <= 2 * len(story) and len(added) > 0
    assert story <= {(key.frame, key.kind, key.role) for key in keys.keys}
    assert {role for _, _, role in added} <= {"anticipation", "follow-through"}
    assert abs(ankles_of(timed) - ankles_of(plain)).max() < 0.005


def test_snap_leaves_the_steps_of_a_walk_where_and_when_they_were():
    walk = walker()
    timed, keys = snapped(walk, blocking := segment(walk, Timeline(24))[0], 1.0)
    assert [(key.frame, key.kind) for key in keys.keys] == [(key.frame, key.kind) for key in blocking.keys]
    assert abs(ankles_of(timed) - ankles_of(walk)).max() < 0.005
