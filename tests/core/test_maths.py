import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.interpolate import CubicSpline

from refpipe.blocking.segment import on_frames
from refpipe.core import rotations
from refpipe.core.arrays import norm, runs, smooth, unit
from refpipe.core.blocking import Timeline, exact_rate
from refpipe.core.skeleton import PARTS, Body, Pose, bend_limb, centre_of_gravity, joints
from refpipe.solving.fit.banded import Problem
from refpipe.solving.fit.spline import splined

seeds = st.integers(0, 2**32 - 1).map(np.random.default_rng)


def turns(rng, *shape):
    return rotations.from_vector(unit(rng.normal(size=(*shape, 3))) * rng.uniform(0, np.pi, (*shape, 1)))


@given(seeds)
def test_a_rotation_survives_being_a_vector(rng):
    rotation = turns(rng, 20)
    assert np.allclose(rotations.from_vector(rotations.to_vector(rotation)), rotation, atol=1e-9)


@given(seeds)
def test_between_turns_one_direction_onto_another_even_its_opposite(rng):
    start = unit(rng.normal(size=(3, 3)))
    end = np.array([unit(rng.normal(size=3)), start[1], -start[2]])
    assert np.allclose(rotations.apply(rotations.between(start, end), start), end, atol=1e-7)


@given(seeds)
def test_a_limb_reaches_without_stretching_and_bends_forwards(rng):
    span = unit(rng.normal(size=3) * [0.3, 1, 1]) * rng.uniform(0.1, 1.2)
    upper, lower = bend_limb(span, 0.42, 0.43, rotations.LEFT, 1)
    end = -upper[:, 2] * 0.42 - lower[:, 2] * 0.43
    assert np.allclose(end, unit(span) * min(norm(span), 0.85), atol=1e-5)
    assert np.cross(upper[:, 2], lower[:, 2]) @ upper[:, 0] >= 0


@given(seeds)
def test_a_mirrored_pose_has_mirrored_joints_and_weight(rng):
    pose = Pose(rng.normal(size=3), turns(rng, len(PARTS)))
    at, mirrored = joints(Body(), pose), joints(Body(), pose.mirrored())
    assert np.allclose(mirrored["tip.L"], at["tip.R"] * [-1, 1, 1])
    assert np.allclose(centre_of_gravity(mirrored), centre_of_gravity(at) * [-1, 1, 1])


@given(st.integers(20, 40), st.floats(0.5, 4))
def test_smoothing_delays_nothing(peak, sigma):
    assert smooth(np.exp(-abs(np.arange(61.0) - peak)), sigma).argmax() == peak


@given(st.lists(st.booleans()))
def test_runs_cover_exactly_the_true_values(flags):
    assert [i for a, b in runs(np.array(flags)) for i in range(a, b)] == [i for i, f in enumerate(flags) if f]


@given(st.lists(st.floats(0, 60), min_size=1, max_size=30).map(sorted))
def test_keys_keep_their_order_on_frames_of_their_own(places):
    frames = on_frames(np.array(places))
    assert (np.diff(frames) >= 1).all()
    if (np.diff(places) > 1.001).all():
        assert abs(frames - places).max() <= 0.5001


@pytest.mark.parametrize(("fps", "whole"), [(23.976, 24), (23.98, 24), (29.97, 30), (59.94, 60)])
def test_broadcast_rates_do_not_drift_in_an_hour(fps, whole):
    assert Timeline(float(exact_rate(fps))).nearest_frame(3603.6) == 1 + 3600 * whole


@given(seeds)
def test_the_banded_solver_agrees_with_dense_least_squares(rng):
    seen, stiffness = rng.normal(size=(8, 3)), rng.uniform(0.5, 5)
    problem = Problem(8, 1)
    problem.add([(0, 0, 1.0)], seen, np.ones(8))
    problem.add([(0, 0, 1.0), (0, 1, -2.0), (0, 2, 1.0)], 0.0, np.full(8, stiffness))
    jolt = np.diff(np.eye(8), 2, axis=0)
    assert np.allclose(
        problem.solve()[:, 0], np.linalg.solve(np.eye(8) + stiffness * jolt.T @ jolt, seen), atol=1e-4
    )


@pytest.mark.parametrize("count", [2, 3, 4, 5, 40])
def test_the_spline_is_scipys(count):
    times, at = np.linspace(1, 3, count), np.linspace(1, 3, 23)
    values = np.random.default_rng(count).normal(size=(count, 2, 3))
    assert splined(at, times, values) == pytest.approx(CubicSpline(times, values)(at))
