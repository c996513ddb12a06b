"""A motion on a body of other proportions."""

from dataclasses import replace

import numpy as np
import pytest

from refpipe.body.clearance import Bulk, ways_off
from refpipe.body.flesh import girth_of, ways_out
from refpipe.body.limbs import ARMS, reaching
from refpipe.body.reproportion import reproportioned
from refpipe.core.arrays import norm
from refpipe.core.motion import Motion
from refpipe.core.rotations import FORWARD, LEFT, UP
from refpipe.core.skeleton import OUTWARD, PARTS, SIDES, Body, Pose, bend_limb
from tests.synthetic import walker


def clap():
    """Hands that come together in front of the chest, at the middle sample, and part again."""
    body, times = Body(), np.linspace(0, 1, 61)
    pose = Pose(np.tile(UP * 0.93, (61, 1)), np.tile(np.eye(3), (61, len(PARTS), 1, 1)))
    for side in SIDES:
        span = FORWARD * 0.4 - UP * 0.15 + np.outer(0.6 * abs(times - 0.5) - 0.14, OUTWARD[side])
        upper, lower = bend_limb(span, body.upper_arm, body.forearm, LEFT, -1)
        pose = pose.with_parts({f"upper_arm.{side}": upper, f"forearm.{side}": lower, f"hand.{side}": lower})
    return Motion.of(body, times, pose)


def palms_apart(motion):
    at = motion.joints()
    return np.linalg.norm(at["grip.L"] - at["grip.R"], axis=1)


@pytest.mark.parametrize(("arms", "shoulders"), [(1, 1), (0.6, 1.3), (1.7, 0.8)])
def test_hands_that_touch_still_do_whatever_the_arms(arms, shoulders):
    performer = clap()
    body = replace(Body(), upper_arm=0.29 * arms, forearm=0.25 * arms, shoulder_width=0.36 * shoulders)
    character = reproportioned(performer, body)
    assert palms_apart(performer)[30] < 0.06
    assert palms_apart(character)[30] == pytest.approx(palms_apart(performer)[30], abs=0.005)
    assert character.pose["forearm.L"][0] == pytest.approx(performer.pose["forearm.L"][0], abs=1e-6)


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ([0.1, -0.02, 0.8], [-0.3, 0, 0.9]),
        ([0.12, -0.1, 1.7], [-0.3, 0, 0.9]),
        ([0, -0.3, 1.1], [0.01, -0.3, 1.11]),
    ],
    ids=["thigh", "head", "hands"],
)
def test_a_free_hand_leaves_the_characters_own_thigh_and_head_and_its_other_hand(left, right):
    motion, bulk = clap(), Bulk(0.1, (0, 0, 0.15), (0.2, 0.2, 0.2))
    body, pose = replace(motion.body, upper_arm=0.36, forearm=0.32), motion.pose
    for arm, place in zip(ARMS, (left, right), strict=True):
        pose = reaching(body, pose, arm, np.tile(place, (len(motion.times), 1)))
    motion = replace(motion, body=body, pose=pose)

    def deepest(one):
        return max(norm(way).max() for side in SIDES for *_, way in ways_off(one, one.joints(), bulk, side))

    assert deepest(motion) > 0.025 and deepest(reproportioned(motion, body, bulk)) < 0.005


def test_arms_go_round_a_barrel_of_a_body_and_not_over_it():
    walk = walker()
    body = replace(walk.body, trunk_width=0.62, trunk_depth=0.55, upper_arm=0.24, forearm=0.24)
    motion = reproportioned(walk, body, Bulk(0.07, (0, 0, 0.1), (0.08, 0.1, 0.1)))
    for side in SIDES:
        ways = ways_out(body, motion.pose, motion.joints(), side, girth_of(body))
        upper = motion.pose[f"upper_arm.{side}"][..., 2]
        assert max(norm(way).max() for way in ways.values()) < 0.02
        assert upper[:, 2].min() > 0.4 and norm(np.diff(upper, axis=0)).max() < 0.1
