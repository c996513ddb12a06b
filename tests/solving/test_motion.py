"""The footage has the last word, and the floor is where the feet put it."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from refpipe.blocking.segment import segment
from refpipe.body.flesh import depth_inside
from refpipe.body.load import Load
from refpipe.body.readability import unreadable_keys
from refpipe.core.blocking import Timeline
from refpipe.core.filmed.track import MIRRORED, body_height, pairs
from refpipe.core.manner import Manner
from refpipe.core.rotations import FORWARD, LEFT, UP, about, heading
from refpipe.core.skeleton import OUTWARD, SIDES, bend_angle, joints
from refpipe.quality.motion import self_intersections
from refpipe.solving import solve as solving
from refpipe.styling.exaggerate import pushed_action
from refpipe.styling.weight import inclined, loaded
from tests.support import ARMS, LEGS, degrees_apart, limbs, needs_shared
from tests.synthetic import filmed, mocap, punch, walker


def solve(track):
    return solving.solve(track).lead


def solved(motion, **camera):
    return solve(filmed(motion.times, motion.joints(), **camera)[0])


def contacts(motion):
    return [key for key in segment(motion, Timeline(24))[0].keys if key.kind == "contact"]


def arm_swing(motion, side):
    return np.degrees(np.ptp(np.percentile(motion.pose[f"upper_arm.{side}"][:, 1, 2], (5, 95))))


@pytest.mark.parametrize("azimuth", [0, 45, 90, 180])
def test_a_walk_from_any_side(azimuth):
    truth = walker()
    track, at = filmed(truth.times, truth.joints(), azimuth)
    motion = solve(track)
    got = joints(motion.body, motion.at(track.times))
    assert degrees_apart(limbs(got, LEGS), limbs(at, LEGS)).mean() < (6 if azimuth % 180 else 7)
    assert degrees_apart(limbs(got, ARMS), limbs(at, ARMS)).mean() < (11 if azimuth % 180 else 12)
    assert np.diff([key.time for key in contacts(motion)]) == pytest.approx(0.5, abs=0.05)
    assert {plant.target.ball[2] for plant in motion.plants} == {0}


def test_a_limp_survives():
    def unevenness(motion):
        steps = np.diff([key.time for key in contacts(motion)])
        return abs(np.median(steps[::2]) - np.median(steps[1::2]))

    truth = walker(limp=1.2, cadence=0.8)
    assert unevenness(solved(truth)) > 0.6 * unevenness(truth) > 0.1


def test_a_swagger_survives():
    truth = walker(twist=3.5, arms_out=20)
    poses = [motion.pose for motion in (solved(truth, azimuth=35), truth)]
    assert np.ptp(heading(poses[0]["chest"])) == pytest.approx(np.ptp(heading(poses[1]["chest"])), rel=0.25)
    spread = [motion.pose["upper_arm.L"][:, 0, 2].mean() for motion in (solved(truth, azimuth=0), truth)]
    assert spread[0] == pytest.approx(spread[1], abs=0.1)


def test_folded_arms_survive():
    truth, parts = walker(), {}
    for side in SIDES:
        upper = truth.pose["chest"] @ about(LEFT, -0.45) @ about(UP, -OUTWARD[side][0] * 1.25)
        parts |= {f"upper_arm.{side}": upper, f"forearm.{side}": upper @ about(LEFT, -1.7)}
    pose = solved(replace(truth, pose=truth.pose.with_parts(parts)), azimuth=45).pose
    for side in SIDES:
        bends = np.degrees(bend_angle(pose[f"upper_arm.{side}"], pose[f"forearm.{side}"]))
        assert np.median(bends) == pytest.approx(97, abs=22) and bends.min() > 65


def test_a_carried_bag_survives():
    motion = solved(loaded(walker(), Load(12, "right")), azimuth=60)
    assert arm_swing(motion, "R") < 0.4 * arm_swing(motion, "L")


def test_swapped_legs_and_short_gaps_are_repaired():
    truth, legs = walker(), pairs("knee", "ankle", "heel", "toe")
    track = filmed(truth.times, truth.joints())[0]
    points, swapped = track.points.copy(), np.random.default_rng(2).random(len(track.times)) < 0.2
    points[np.ix_(swapped, legs)] = points[np.ix_(swapped, MIRRORED[legs])]
    points[50:55] = np.nan
    clean, repaired = contacts(solve(track)), contacts(solve(replace(track, points=points)))
    assert [key.side for key in repaired] == [key.side for key in clean]
    assert [key.time for key in repaired] == pytest.approx([key.time for key in clean], abs=0.03)


def test_on_a_slope_each_foot_stays_where_it_landed():
    plants = solved(inclined(walker(), 14), azimuth=90).plants[1:-1]
    rises = np.diff([plant.target.ball[2] for plant in plants])
    assert (rises > 0.05).all()


def test_walking_backwards():
    truth = walker(step_length=0.8)
    motion = solve(filmed(truth.times, {name: points[::-1] for name, points in truth.joints().items()})[0])
    sides = [key.side for key in contacts(motion)]
    assert len(sides) >= 6 and all(a != b for a, b in pairwise(sides))
    assert (motion.pose.hips[-1] - motion.pose.hips[0]) @ FORWARD < -2


def test_a_walk_whose_feet_jump_about_in_the_picture_keeps_its_plants():
    truth = walker()
    track, _ = filmed(truth.times, truth.joints())
    points = track.points.copy()
    points[::7, pairs("ankle", "heel", "toe"), 1] -= 0.09 * np.median(body_height(points))
    assert len(contacts(solve(replace(track, points=points)))) >= 6


def test_feet_that_dangle_are_not_put_on_the_floor():
    """Pedalling: the hips stay, and the feet go round beneath them."""
    truth = walker()
    at = {name: points - truth.pose.hips + UP * 1.1 for name, points in truth.joints().items()}
    for side, phase in (("L", 0), ("R", np.pi)):
        turn = 7 * truth.times + phase
        ankle = (
            at[f"hip.{side}"]
            + FORWARD * 0.2
            - UP * 0.6
            + 0.17 * (np.outer(np.sin(turn), FORWARD) + np.outer(np.cos(turn), UP))
        )
        span = ankle - at[f"hip.{side}"]
        half = np.linalg.norm(span, axis=1, keepdims=True) / 2
        at[f"knee.{side}"] = (
            at[f"hip.{side}"] + span / 2 + np.cross(span, LEFT) / (2 * half) * np.sqrt(0.425**2 - half**2)
        )
        at |= {
            f"ankle.{side}": ankle,
            f"heel.{side}": ankle - UP * 0.07 - FORWARD * 0.05,
            f"tip.{side}": ankle - UP * 0.1 + FORWARD * 0.18,
        }
    track, shown = filmed(truth.times, at)
    motion = solve(track)
    got = joints(motion.body, motion.at(track.times))
    assert np.ptp(got["hips"][:, 2]) < 0.12 and np.ptp(got["ankle.L"][:, 2] - got["hips"][:, 2]) > 0.25
    assert (
        degrees_apart(
            limbs(got, LEGS)[..., 2:] * UP + FORWARD, limbs(shown, LEGS)[..., 2:] * UP + FORWARD
        ).mean()
        < 8
    )


@needs_shared
def test_on_stairs_feet_land_at_different_heights():
    times, at = mocap("14_21")
    motion = solve(filmed(times, at, azimuth=60, seconds=8)[0])
    true_rise = np.ptp(np.minimum(at["ball.L"], at["ball.R"])[times < 8, 2])
    assert np.ptp([plant.target.ball[2] for plant in motion.plants]) == pytest.approx(true_rise, abs=0.12)


def test_a_held_punch_gets_its_extremes_and_holds_and_no_more():
    blocking = segment(punch(1.0, 0.3), Timeline(24))[0]
    assert blocking.action == "other" and [hold.kind for hold in blocking.holds] == ["still", "peak", "still"]
    assert [key.kind for key in blocking.keys] == ["extreme", "hold"] * 3
    assert (blocking.holds[1].start, blocking.holds[1].end) == pytest.approx((25, 32), abs=1)
    assert blocking.keys[3].pose_time == blocking.keys[2].time


def test_a_punch_at_the_camera_is_flagged_as_unreadable():
    for azimuth, flagged in ((0, True), (90, False)):
        thrown = punch(1.0, 0.3)
        scene = solving.solve(filmed(thrown.times, thrown.joints(), azimuth)[0])
        blocking = segment(scene.lead, Timeline(24), camera=scene.camera)[0]
        assert bool(unreadable_keys(scene.lead, scene.camera, blocking)) == flagged


def test_detail_gives_fewer_keys():
    assert {key.kind for key in segment(walker(), Timeline(24), detail=0.5)[0].keys} == {"contact", "passing"}


def test_arms_stay_out_of_the_trunk_or_are_warned_of():
    truth = walker()
    inside = replace(
        truth, pose=truth.pose.turned(["upper_arm.L", "forearm.L", "hand.L"], about(FORWARD, -0.4))
    )
    assert self_intersections(inside, segment(inside, Timeline(24))[0])[0].code == "self-intersection"
    assert np.median(depth_inside(solved(inside, azimuth=20))) < 0.01


def test_an_exaggerated_punch_keeps_its_aim_and_its_stance():
    plain = punch(1.0, 0.3)
    keys = segment(plain, Timeline(24))[0].keys
    pushed = pushed_action(plain, keys, Manner(bounce=2, arm_swing=2), 1, 1, None)
    turned = degrees_apart(pushed.pose["upper_arm.R"][..., 2], plain.pose["upper_arm.R"][..., 2])
    assert (
        turned[(plain.times > 1) & (plain.times < 1.3)].max() < 5 < turned[plain.times < 1].max()
    )  # wound up
    assert abs(pushed.pose.hips - plain.pose.hips).max() < 0.01
