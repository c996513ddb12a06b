"""Cutting, moving, retiming, joining and storing a motion lose nothing."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from refpipe.core.caution import Caution
from refpipe.core.contacts import Contact, Ground, HandShape, OtherPart, Spot, point
from refpipe.core.motion import DOUBTED_PARTS, Motion, joined
from refpipe.core.rotations import UP, about, from_vector
from refpipe.core.scene import Camera, Scene
from refpipe.core.skeleton import PARTS, Body, Pose
from refpipe.results.storage import converter, load, save

SAMPLES = 40
seeds = st.integers(0, 10_000)


def any_motion(seed):
    """A motion with some of everything that one can hold."""
    rng, times = np.random.default_rng(seed), np.arange(SAMPLES) / 60

    def span():
        return np.sort(rng.uniform(0, times[-1], 2)).tolist()

    def place():
        return point(rng.normal(size=3))

    contacts = (
        Contact(*span(), "foot.L", Ground(place(), 0.1)),
        Contact(*span(), "knee.R", Spot(place())),
        Contact(*span(), "hand.R", Spot(place(), on_floor=False), declared=True),
        Contact(*span(), "hand.L", OtherPart("hand.R", 0.2)),
    )
    return Motion(
        Body().scaled(rng.uniform(0.5, 2)),
        times,
        Pose(rng.normal(size=(SAMPLES, 3)), from_vector(rng.normal(size=(SAMPLES, len(PARTS), 3)))),
        contacts,
        rng.random(SAMPLES),
        rng.random((SAMPLES, len(DOUBTED_PARTS))),
        tuple(HandShape(*span(), side, None, (0.5,) * 17) for side in "LRL"),
        str(rng.choice(["full", "upper"])),
        (Caution("a-note", "Words.", "", None, *span()),),
    )


def leaves(value):
    if isinstance(value, dict):
        return [leaf for part in value.values() for leaf in leaves(part)]
    if isinstance(value, list | tuple):
        return [leaf for part in value for leaf in leaves(part)]
    return value.ravel().tolist() if isinstance(value, np.ndarray) else [value]


def assert_same(one, other):
    def ordered(motion):
        spans = {
            name: sorted(getattr(motion, name), key=lambda s: s.start) for name in ("contacts", "hand_shapes")
        }
        return leaves(converter.unstructure(replace(motion, **spans)))

    assert np.all([a == b or abs(a - b) < 1e-9 for a, b in zip(ordered(one), ordered(other), strict=True)])


@given(seeds, st.lists(st.integers(1, SAMPLES // 2 - 1), min_size=1, max_size=3, unique=True))
def test_the_pieces_of_a_motion_join_into_the_same_motion(seed, cuts):
    motion, edges = any_motion(seed), [0, *(2 * cut for cut in sorted(cuts)), SAMPLES]
    assert_same(joined([motion.part(slice(a, b)) for a, b in pairwise(edges)]), motion)


@given(seeds, st.floats(-3, 3), st.floats(0.2, 5))
def test_a_motion_can_be_moved_back_and_timed_back(seed, amount, factor):
    motion, offset = any_motion(seed), np.array([amount, 1, 2])
    assert_same(
        motion.placed(amount, offset, factor).placed(offset=-offset).placed(-amount, None, 1 / factor), motion
    )
    later = motion.retimed(factor, amount)
    assert_same(later.retimed(1 / factor, -amount / factor), motion)
    for was, now in zip(*((*m.contacts, *m.hand_shapes) for m in (motion, later)), strict=True):
        assert (was.covers(motion.times) == now.covers(later.times)).mean() > 0.97


@given(seeds, seeds)
def test_another_take_keeps_all_that_it_has_and_nothing_reaches_over_the_join(seed, other_seed):
    first = any_motion(seed).part(slice(20))
    second = replace(any_motion(other_seed), body=first.body).retimed(delay=0.4)
    both = joined([first, second])
    assert np.array_equal(both.doubt[20:], second.doubt) and set(second.cautions) <= set(both.cautions)
    for name in ("contacts", "hand_shapes"):
        own = len(getattr(first, name))
        assert getattr(both, name)[own:] == getattr(second, name)
        assert all(span.end <= second.times[0] for span in getattr(both, name)[:own])


def test_motions_that_cannot_be_one_are_not_joined():
    motion = any_motion(0)
    with pytest.raises(ValueError, match="different bodies"):
        joined([motion, any_motion(1).retimed(delay=1)])
    with pytest.raises(ValueError, match="overlap"):
        joined([motion, motion])


def any_scene(seed):
    motion = any_motion(seed)
    turns = np.tile(about(UP, 0.3), (SAMPLES, 1, 1))
    return Scene(
        (motion, any_motion(seed + 1)),
        (Camera(motion.times, motion.pose.hips - 9, turns, motion.confidence),),
    )


@given(seeds, st.floats(-3, 3), st.floats(0.2, 5))
def test_a_scene_looks_the_same_to_its_camera_wherever_it_is_put(seed, turn, scale):
    scene = any_scene(seed)
    moved = scene.placed(turn, np.array([1, 2, turn]), scale)
    before, after = (
        [one.camera.project(3, body.joints()["crown"][3], (640, 360))[:2] for body in one.performers]
        for one in (scene, moved)
    )
    assert np.allclose(before, after)


def test_a_scene_is_stored_whole(tmp_path):
    save(tmp_path / "scene.npz", scene := any_scene(0))
    again = load(tmp_path / "scene.npz", Scene)
    for one, other in zip(again.performers, scene.performers, strict=True):
        assert_same(one, other)
        assert one.contacts == other.contacts
    assert np.array_equal(again.camera.position, scene.camera.position)
