"""Any set of contacts holds at once, on any body, out of the floor and out of the trunk."""

from dataclasses import replace

import numpy as np
import pytest

from refpipe.body.feet import ankle_over_ball, flat_foot, roll_of
from refpipe.body.flesh import depth_inside
from refpipe.body.holding.solve import held, with_feet_at
from refpipe.body.holding.step import Give, Step
from refpipe.body.limbs import legs_to
from refpipe.body.reproportion import reproportioned
from refpipe.core.arrays import norm, smooth
from refpipe.core.contacts import Contact, OtherPart, Spot
from refpipe.core.skeleton import Body, joints
from tests.synthetic import walker


def stroll():
    walk = walker()
    return walk.part(slice(*np.searchsorted(walk.times, (0, 2))))


@pytest.mark.parametrize("seed", range(8))
def test_plants_a_resting_hand_and_a_grip_hold_together_on_any_body(seed):
    rng = np.random.default_rng(seed)
    body = Body(**{name: size * rng.uniform(0.8, 1.2) for name, size in vars(Body()).items()})
    start = rng.uniform(0.2, 0.5)
    rest = Contact(start, start + 0.2, "hand.R", Spot(on_floor=False))
    grip = Contact(1.2, 1.7, "hand.L", OtherPart("hand.R", rng.uniform(0.3, 0.5)))
    walk = stroll()
    motion = reproportioned(replace(walk, contacts=(*walk.contacts, rest, grip)), body)
    at, times = motion.joints(), motion.times
    for plant in motion.plants:
        foot, ankle = motion.pose[plant.part][when := plant.covers(times)], at[plant.joint][when]
        under = ankle - ankle_over_ball(body, flat_foot(foot), roll_of(foot, flat_foot(foot)))
        assert norm(under - plant.target.ball).max(initial=0) < 0.001
    assert norm(np.ptp(at["wrist.R"][rest.covers(times)], axis=0)) < 0.001
    assert np.ptp(norm(at["wrist.L"] - at["wrist.R"])[grip.covers(times)]) < 0.001
    assert min(points[:, 2].min() for points in at.values()) > -0.001 and depth_inside(motion).max() < 0.005
    assert norm(np.diff(at["hips"] - walk.pose.hips * body.leg / walk.body.leg, 2, axis=0)).max() < 0.02


def test_a_motion_whose_contacts_hold_is_left_as_it_is():
    walk = stroll()
    assert np.allclose(held(walk).pose.rotations, walk.pose.rotations, atol=1e-3)


@pytest.mark.parametrize(
    "joint", ["wrist.L", "elbow.R", "fingers.L", "knee.L", "tip.R", "skull", "shoulder.R", "hip.L"]
)
def test_any_joint_can_be_wished_somewhere_and_gets_most_of_the_way_in_one_round(joint):
    step, when, move = (
        Step(stroll(), Give(0.03, 0.02, 0.06, 0.04, 0.1)),
        np.arange(60, 70),
        [0.01, -0.02, -0.01],
    )
    step.wish(when, step.rows(joint, when), np.tile(move, (len(when), 1)), 1e-4)
    moved = replace(step.motion, pose=step.solved()).joints()[joint] - step.at[joint]
    assert norm(moved[when] - move).max() < 0.004 and not moved[:20].round(9).any()


def test_a_foot_that_is_dragged_through_the_floor_is_lifted_and_keeps_its_path():
    walk = stroll()
    ankles = np.stack([walk.joints()[f"ankle.{side}"] for side in "LR"], 1)
    ankles[:, 0, 2] -= 0.15 * smooth(1.0 * ~walk.planted("L"), 0.06 / walk.step) ** 6
    at, path = with_feet_at(walk, ankles).joints(), joints(walk.body, legs_to(walk.body, walk.pose, ankles))
    assert at["heel.L"][:, 2].min() > -0.001 and norm((at["ankle.L"] - path["ankle.L"])[:, :2]).max() < 0.03
