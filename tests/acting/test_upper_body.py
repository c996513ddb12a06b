"""Framing, quiet legs, and the fits that turn close readings into wrists and shapes."""

from dataclasses import replace
from functools import cache
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from refpipe.acting.fingers import cheapest_path, with_fingers
from refpipe.acting.refinement import Errors, correction
from refpipe.acting.upper_body import from_the_waist_up
from refpipe.body.hands import FINGERS, PHALANGES, curls_of, designs, joints_of, shape_with_curls, shapes
from refpipe.core.arrays import norm
from refpipe.core.filmed.closeups import FINGERTIPS, KNUCKLES, MIDDLE_JOINTS, THUMB_TIP, Closeups
from refpipe.core.filmed.framing import framing_of
from refpipe.core.filmed.track import LEGS, pairs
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


def left_hand(name):
    """Return the landmarks of a designed shape, in metres: fingers up, and the palm to the lens."""
    design, points = designs()[name], np.zeros((21, 3))
    fan = 2.0 if design.cues.get("spread") else 1.0
    for number, finger in enumerate(FINGERS):
        knuckle = np.array([0.03 - 0.02 * number, -0.09, 0])
        headings = design.angles[joints_of(finger)].cumsum()
        links = np.column_stack(
            [np.full(3, knuckle[0] * (fan - 1) / 0.085), -np.cos(headings), -np.sin(headings)]
        )
        chain = knuckle + np.cumsum(links * PHALANGES[:, None] * 0.085, 0)
        points[[KNUCKLES[number], MIDDLE_JOINTS[number], FINGERTIPS[number]]] = knuckle, chain[0], chain[2]
    beside = points[FINGERTIPS[0]] if design.cues.get("pinched") else points[MIDDLE_JOINTS[0]] + [0, 0.04, 0]
    points[THUMB_TIP] = beside + ([0.08, 0, 0] if design.cues.get("thumb-out") else 0)
    return points * [-1, 1, 1]


@pytest.mark.parametrize("name", [name for name in designs() if name != "relaxed"])
def test_noisy_readings_snap_to_one_designed_shape_after_another(name):
    motion = walk_without_feet()[1].lead
    times = np.arange(0, motion.times[-1], 0.1)
    hands = np.array([[left_hand("relaxed" if time < 0.95 else name)] * 2 for time in times])
    hands += np.random.default_rng(0).normal(0, 0.003, hands.shape)
    trust = np.tile([1.0, 0.0], (len(times), 1))
    shaped = with_fingers(motion, Closeups(times, hands * 1000, hands, trust, np.zeros(0), (1920, 1080)))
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
    shaped = with_fingers(motion, Closeups(times, hands * 1000, hands, trust, np.zeros(0), (1920, 1080)))
    assert [shape.name for shape in shaped.hand_shapes] == ["flat", "fist"]
    assert shaped.hand_shapes[1].start < 1.1
