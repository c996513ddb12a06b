"""Doubts are gathered into a few stretches, worst first."""

from dataclasses import replace

import numpy as np
import pytest

from refpipe.blocking.segment import segment
from refpipe.core.blocking import Timeline
from refpipe.core.filmed.sighting import Sighting
from refpipe.core.filmed.track import pairs
from refpipe.core.rotations import LEFT, about
from refpipe.quality.checks import FAR_ARM, MISSES, with_checks
from refpipe.solving.solve import solve
from tests.synthetic import filmed, walker


@pytest.fixture(scope="module")
def walk():
    """Seen from the left."""
    truth = walker()
    track = filmed(truth.times, truth.joints(), 90, seconds=3)[0]
    return solve(track), track


def checked(scene, track, motion, posed=()):
    sighting, blocking = Sighting.of(track, motion.times), segment(motion, Timeline(24))[0]
    return with_checks(
        blocking, scene.with_lead(motion), sighting, sighting.misses(motion, scene.camera), posed
    )


def test_a_clean_walk_has_nothing_to_check(walk):
    assert not checked(*walk, walk[0].lead).checks


def test_a_hidden_far_arm_is_one_quiet_line_after_a_real_doubt(walk):
    scene, track = walk
    times, visibility = scene.lead.times, track.visibility.copy()
    visibility[:, pairs("elbow", "wrist")[1::2]] = 0.1
    motion = scene.lead.doubting("arm.R", times % 1 < 0.5).doubting("leg.L", abs(times - 1.5) < 0.2)
    blocking = checked(scene, replace(track, visibility=visibility), motion)
    leg, arm = blocking.checks
    assert (leg.part, arm.part, arm.reason) == ("leg.L", "arm.R", FAR_ARM) and blocking.worst_checks == (leg,)
    assert 32 <= leg.start < leg.end <= 42
    for key in blocking.keys:
        assert set(key.doubts) <= {one.part for one in blocking.checks if one.start <= key.frame <= one.end}


def test_a_limb_that_misses_its_landmarks_is_listed_unless_the_animator_posed_it(walk):
    scene, track = walk
    raised = about(LEFT, -1.0 * (abs(scene.lead.times - 1.5) < 0.2))
    motion = replace(scene.lead, pose=scene.lead.pose.turned(["upper_arm.L", "forearm.L"], raised))
    worst = checked(scene, track, motion).checks[0]
    assert (worst.part, worst.reason) == ("arm.L", MISSES) and np.allclose(
        [worst.start, worst.end], 37, atol=5
    )
    assert not checked(scene, track, motion, range(30, 45)).checks
