"""Framing, quiet legs, and the fits that turn close readings into wrists and shapes."""

from dataclasses import replace
from functools import cache
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from refpipe.acting.both_hands import with_hands_placed
from refpipe.acting.fingers import cheapest_path, with_fingers
from refpipe.acting.hand_fit import MARKS, angles_of, marks_of
from refpipe.acting.hands import with_wrists
from refpipe.acting.refinement import Errors, correction
from refpipe.acting.seen_hands import seen_hands
from refpipe.acting.upper_body import from_the_waist_up
from refpipe.body.hands import curls_of, designs, joints_of, shape_with_curls, shapes
from refpipe.body.limbs import ARMS, reaching
from refpipe.core.arrays import norm
from refpipe.core.contacts import Contact, OtherPart, of_kind
from refpipe.core.filmed.closeups import FINGERTIPS, MIDDLE_JOINTS, THUMB_TIP, Closeups
from refpipe.core.filmed.framing import framing_of
from refpipe.core.filmed.track import LEGS, pairs
from refpipe.core.rotations import FORWARD, LEFT, UP, about, apply
from refpipe.settings.model import TRACKED_HANDS, Settings, choices
from refpipe.solving.solve import solve
from tests.synthetic import filmed, walker


@cache
def walk_without_feet():
    motion = walker()
    track, _ = filmed(motion.times, motion.joints(), seconds=2.0)
    visibility = track.visibility.copy()
    visibility[:, pairs("ankle", "heel", "toe")] = 0
    track = replace(track, visibility=visibility)
    return track, solve(track)


def test_only_someone_who_stays_put_with_their_feet_unseen_is_filmed_from_the_waist_up():
    track, _ = walk_without_feet()
    on_the_spot = replace(track, points=track.points - track.points[:, pairs("hip")].mean(1, keepdims=True))
    no_legs = replace(on_the_spot, visibility=np.where(np.isin(np.arange(33), LEGS), 0, track.visibility))
    assert [framing_of(one) for one in (track, on_the_spot, no_legs)] == ["full", "full", "upper"]
    assert framing_of(track, "upper") == "upper" and framing_of(no_legs, "full") == "full"


def test_feet_stay_planted_however_far_the_performer_goes_and_the_picture_still_matches():
    track, solved = walk_without_feet()
    scene = from_the_waist_up(solved, track)
    upper, at, before = scene.lead, scene.lead.joints(), solved.lead.joints()
    for side in "LR":
        assert np.ptp(at[f"ankle.{side}"], axis=0).max() < 1e-4
        assert abs(at[f"heel.{side}"][:, 2]).max() < 1e-4
        assert not upper.doubted(f"leg.{side}").any()
    for sample in (0, len(upper.times) // 2, -1):
        now, was = (
            m.camera.project(sample, j["collar"][sample], track.size)
            for m, j in ((scene, at), (solved, before))
        )
        assert norm(now[:2] - was[:2]) < 1
    assert "steps-left-out" in [note.code for note in upper.cautions]


def test_a_correction_follows_steady_readings_ignores_a_wild_one_and_fades_away():
    times, read_at = np.arange(0, 6, 1 / 60), np.arange(0, 2, 0.1)
    offsets = np.full((len(read_at), 1), 0.5)
    offsets[10] = -2.5
    fitted = correction(times, read_at, offsets, np.ones(len(read_at)), Errors(0.1, 0.5, 0.7))[:, 0]
    assert abs(fitted[times < 1.9] - 0.5).max() < 0.1 and abs(fitted[-1]) < 0.01


@given(arrays(float, (5, 3), elements=st.floats(0, 4)), st.floats(0, 3))
def test_the_cheapest_path_is_the_cheapest(costs, change):
    def cost(path):
        return costs[np.arange(5), list(path)].sum() + change * np.count_nonzero(np.diff(path))

    assert cost(cheapest_path(costs, change)) == pytest.approx(min(map(cost, product(range(3), repeat=5))))


@given(arrays(float, 4, elements=st.floats(0.1, 2.4)))
def test_a_free_shape_has_the_curls_that_were_asked_for(curls):
    assert abs(curls_of(shape_with_curls(shapes()["relaxed"], curls)) - curls).max() < np.radians(2)


def test_every_shape_is_a_preset():
    assert set(choices(Settings, "hands")) == {*shapes(), *TRACKED_HANDS}


def left_hand(name, angles=None):
    """Return the landmarks of a shape, in metres: fingers up, and the palm half turned to the lens."""
    design, points = designs()[name], np.zeros((21, 3))
    points[MARKS] = 0.09 * marks_of(design.angles if angles is None else angles, "L")
    beside = points[FINGERTIPS[0]] if design.cues.get("pinched") else points[MIDDLE_JOINTS[0]] + [0, 0, 0.04]
    points[THUMB_TIP] = beside + ([0, -0.08, 0] if design.cues.get("thumb-out") else 0)
    return points @ (about(FORWARD, 0.7) @ about(LEFT, np.pi / 2)).T


def read(times, hands, trust, in_3d=None):
    """Return the walk, and the hands that these readings show."""
    scene = walk_without_feet()[1]
    pixels = hands * 1000 + [960, 540, 0]
    closeups = Closeups(times, pixels, hands if in_3d is None else in_3d, trust, np.zeros(0), (1920, 1080))
    return scene.lead, seen_hands(scene.lead, scene.camera, closeups)


@pytest.mark.parametrize("name", [name for name in designs() if name != "relaxed"])
def test_noisy_readings_snap_to_one_designed_shape_after_another(name):
    motion = walk_without_feet()[1].lead
    times = np.arange(0, motion.times[-1], 0.1)
    hands = np.array([[left_hand("relaxed" if time < 0.95 else name)] * 2 for time in times])
    hands += np.random.default_rng(0).normal(0, 0.003, hands.shape)
    trust = np.tile([1.0, 0.0], (len(times), 1))
    shaped = with_fingers(*read(times, hands, trust))
    assert [(shape.side, shape.name) for shape in shaped.hand_shapes] == [("L", "relaxed"), ("L", name)]
    assert shaped.hand_shapes[1].start == pytest.approx(0.95, abs=0.03)


def test_one_wild_reading_does_not_delay_a_fist():
    motion = walk_without_feet()[1].lead
    times = np.arange(0, motion.times[-1], 0.1)
    hands = np.array(
        [[left_hand("flat" if row < 10 or row == 11 else "fist")] * 2 for row in range(len(times))]
    )
    trust = np.tile([1.0, 0.0], (len(times), 1))
    trust[10] = 0.9, 0
    shaped = with_fingers(*read(times, hands, trust))
    assert [shape.name for shape in shaped.hand_shapes] == ["flat", "fist"]
    assert shaped.hand_shapes[1].start < 1.1


def both_hands(shape, apart=(0, 0, 0)):
    times = np.arange(0, 1.9, 0.1)
    return times, np.array([[shape + apart, shape * [-1, 1, 1]]] * len(times)), np.ones((len(times), 2))


def test_a_flat_hand_stays_flat_though_the_models_3d_answer_is_a_claw():
    times, hands, trust = both_hands(left_hand("flat"))
    shaped = with_fingers(*read(times, hands, trust, in_3d=both_hands(left_hand("grip"))[1]))
    assert max(curls_of(np.array(shape.angles)).max() for shape in shaped.hand_shapes) < np.radians(30)


def test_straight_fingers_that_bend_at_the_knuckles_are_no_fist():
    folded = angles_of(np.radians([75] * 4), np.radians([10] * 4), np.array(0.0))
    (shape,) = with_fingers(*read(*both_hands(left_hand("flat", folded)))).shapes_of("L")
    knuckle, middle, _ = np.degrees(shape.angles[joints_of("middle")])
    assert knuckle > 55 and middle < 35


def test_a_hand_that_is_keyed_unlike_the_picture_is_doubted():
    motion, hands = read(*both_hands(left_hand("flat")))
    cameras, fists = walk_without_feet()[1].cameras, with_fingers(*read(*both_hands(left_hand("fist"))))
    right, wrong = (with_wrists(one, cameras, hands, 1.0) for one in (with_fingers(motion, hands), fists))
    assert wrong.doubted("hand.L").mean() > 0.9 > right.doubted("hand.L").mean()


def test_near_hands_lie_as_the_picture_has_them_and_open_hands_that_are_apart_hold_nothing():
    camera = walk_without_feet()[1].camera
    motion, hands = read(*both_hands(left_hand("flat"), apart=(0, -0.06, 0)))
    ahead = motion.joints()["collar"] + apply(motion.pose["chest"], 0.3 * FORWARD - 0.2 * UP)
    for arm in ARMS:
        motion = replace(motion, pose=reaching(motion.body, motion.pose, arm, ahead))
    at, when = with_hands_placed(motion, camera, *hands, 1920).joints(), len(motion.times) // 2
    left, right = (camera.project(when, at[f"grip.{side}"][when], (1920, 1080)) for side in "LR")
    assert left[1] - right[1] == pytest.approx(-60, abs=10)

    motion, hands = read(*both_hands(left_hand("flat"), apart=(0.4, 0, 0)))
    clasped = replace(
        motion, contacts=(*motion.contacts, Contact(0.2, 1.6, "hand.L", OtherPart("hand.R", 0.1)))
    )
    assert not of_kind(with_hands_placed(clasped, camera, *hands, 1920).contacts, OtherPart)
