"""Pictures are passed over where the motion is smooth, and only there."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from refpipe.core.arrays import norm
from refpipe.core.filmed.track import LANDMARKS, LEGS, MIRRORED, body_height, pairs
from refpipe.pipeline.shot.capture import follow, open_clip
from refpipe.runtime.progress import Progress
from refpipe.settings.model import Settings
from refpipe.settings.sources import resolve
from refpipe.tracking import bridging
from refpipe.tracking.models.networks import Landmarker, Region, Sighting
from tests.support import SAMPLE

BODY = np.random.default_rng(0).uniform(0, 100, (LANDMARKS, 2))
HEIGHT = float(body_height(BODY))
TIMES, BETWEEN = np.array([0, 2, 4]) / 30, 3 / 30


def seen(points):
    return Sighting(points, np.ones(LANDMARKS), np.pad(points, ((0, 0), (0, 1))), 1, Region(points[0], 99))


@given(st.floats(0, 1500), st.floats(-3, 3), st.floats(-9, 9))
def test_a_body_in_free_flight_is_bridged_exactly(start, speed, pull):
    def at(time):
        return BODY + HEIGHT * np.array([speed * time, pull * time**2])

    found = bridging.bridged(start + TIMES, [seen(at(time)) for time in TIMES], start + BETWEEN)
    assert found.points == pytest.approx(at(BETWEEN)) and found.world[:, :2] == pytest.approx(at(BETWEEN))


def test_a_hit_a_swap_of_the_legs_and_a_long_wait_are_not_bridged():
    hit, stride = BODY.copy(), BODY.copy()
    hit[pairs("elbow", "wrist", "index")[::2]] += [0.4 * HEIGHT, 0]
    assert bridging.bridged(TIMES, [seen(BODY), seen(hit), seen(hit)], BETWEEN) is None
    stride[LEGS[::2]] += [0.5 * HEIGHT, 0]
    swapped = stride.copy()
    swapped[LEGS] = stride[MIRRORED[LEGS]]
    assert bridging.bridged(TIMES, [seen(stride), seen(stride), seen(swapped)], BETWEEN) is None
    assert bridging.bridged(3 * TIMES, [seen(BODY)] * 3, 3 * BETWEEN) is None


def test_a_walk_is_followed_as_well_with_far_fewer_readings(monkeypatch):
    settings, look, looks = resolve(Settings, SAMPLE, {"quality": "draft"}), Landmarker.look, []
    monkeypatch.setattr(Landmarker, "look", lambda *given, **named: looks.append(1) or look(*given, **named))

    def followed():
        looks.clear()
        return follow(open_clip(SAMPLE, settings, 24), settings, Progress()).track, len(looks)

    sparse, fewer = followed()
    monkeypatch.setattr(bridging, "MOST_BOW", 0)
    dense, more = followed()
    assert fewer < 0.75 * more and (sparse.seen == dense.seen).all()
    gaps = norm(sparse.points - dense.points)[dense.seen] / np.median(body_height(dense.points[dense.seen]))
    assert np.median(gaps) < 0.01
