"""Bodies that are off their feet, filmed by an ideal tracker, and what is doubted."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from refpipe.blocking.segment import segment
from refpipe.body.holding.lying import palm_down
from refpipe.body.reproportion import reproportioned
from refpipe.core.arrays import norm
from refpipe.core.blocking import Timeline
from refpipe.core.filmed.clip import Clip
from refpipe.core.filmed.track import pairs
from refpipe.core.rotations import UP, apply, from_vector
from refpipe.core.skeleton import OUTWARD, Body
from refpipe.pipeline.shot.capture import Capture
from refpipe.pipeline.shot.clip_notes import clip_notes
from refpipe.quality.doubt import unsolved_stretches
from refpipe.settings.model import Settings
from refpipe.settings.sources import resolve
from refpipe.solving import solve as solving
from refpipe.solving.camera.orientation import find_turning
from tests.support import needs_shared
from tests.synthetic import filmed, mocap, walker


def solve(track):
    return solving.solve(track).lead


vectors = st.tuples(*[st.floats(-2, 2)] * 3).map(np.array)


@pytest.fixture(scope="module")
def lying():
    """Somebody kneels, sits and lies down."""
    return solve(filmed(*mocap("111_12", 1.0), azimuth=70, distance=4, seconds=5, height=0.8)[0])


@needs_shared
def test_a_body_that_lies_down_rests_on_the_floor(lying):
    at = lying.joints()
    assert {"hips", "hand"} <= {contact.kind for contact in lying.contacts}
    assert min(points[:, 2].min() for points in at.values()) > -0.005
    assert at["hips"][-1, 2] < 0.2 and at["collar"][-1, 2] < 0.3


@needs_shared
@pytest.mark.parametrize(
    "body", [Body(), Body(upper_arm=0.24, forearm=0.2), Body(thigh=0.37, shin=0.35).scaled(2)]
)
def test_contacts_hold_on_any_body(lying, body):
    motion = reproportioned(lying, body)
    at = motion.joints()
    for contact in motion.rests:
        path = at[contact.joint][contact.covers(motion.times)]
        assert norm(np.ptp(path, axis=0)) < 0.012 * body.leg, contact


@needs_shared
@pytest.mark.parametrize("azimuth", [90, -60])
def test_somebody_who_lies_still_does_not_turn_the_picture(azimuth):
    track = filmed(*mocap("111_12", 3.7), azimuth=azimuth, distance=3.5, seconds=2.8, height=0.8)[0]
    assert find_turning(track).quarters == 0


@pytest.mark.parametrize("quarters", range(4))
def test_a_walk_is_righted_however_it_lies(quarters):
    walk = walker()
    track = filmed(walk.times, walk.joints(), seconds=2)[0]
    assert np.allclose(track.turned(quarters).turned(-quarters).points, track.points)
    assert find_turning(track.turned(quarters)).quarters == -quarters % 4


def test_a_close_call_about_which_way_is_up_is_a_warning(tmp_path):
    walk = walker()
    track = filmed(walk.times, walk.joints(), seconds=1)[0]
    capture = Capture(track, 0, 3, clip=Clip(tmp_path, track.times, track.size))
    (warning,), _ = clip_notes(capture, resolve(Settings, None, {}))
    assert warning.code == "which-way-up" and "--rotate 270" in warning.advice


def test_two_legs_read_as_one_are_doubted_and_warned_of():
    walk = walker()
    track = filmed(walk.times, walk.joints(), seconds=3.5)[0]
    assert not unsolved_stretches(solve(track))
    legs, coat = pairs("knee", "ankle", "heel", "toe"), (track.times > track.times[0] + 0.8)
    for values in (track.points, track.world):
        values[np.ix_(coat, legs[1::2])] = values[np.ix_(coat, legs[::2])]
    motion = solve(track)
    warning = unsolved_stretches(motion)[-1]
    assert warning.code == "pose-unsolved" and "leg" in warning.message
    late = [key for key in segment(motion, Timeline(24))[0].keys if key.time > 1.5]
    assert late and all({"leg.L", "leg.R"} <= set(key.doubts) and key.doubtful for key in late)


def test_a_hand_that_leaves_the_picture_is_doubted():
    walk = walker()
    track = filmed(walk.times, walk.joints(), seconds=2)[0]
    points = track.points.copy()
    points[20:40, pairs("wrist")[0], 1] = -30
    assert "arm.L" in solve(replace(track, points=points)).doubts_at(1.0)


@given(vectors, st.sampled_from("LR"))
def test_a_resting_palm_faces_the_floor(turn, side):
    hand = palm_down(Body(), from_vector(turn + 0.01), side, wrist_height=0.03)
    assert apply(hand, -OUTWARD[side]) == pytest.approx(-UP, abs=1e-6)
