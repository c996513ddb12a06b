"""A staged shot's answers must be true of what the renderer is told to draw."""

import numpy as np
import pytest

from refpipe.core.arrays import norm, unit
from refpipe.core.rotations import FORWARD, UP, apply, inverse
from refpipe.solving.lifter.network import BONES, DOUBTED, VECTOR_NAMES
from tests.support import degrees_apart
from tests.training.stand_ins import ANKLE_HEIGHT, LEG, REST, standing, walking
from training.lifter import avatar
from training.lifter.joints import lowest, named
from training.lifter.posing import pose
from training.lifter.staging import stage
from training.lifter.targets import LIMBS, target_vectors
from training.lifter.vary import laid_down, varied


def drawn(shots, bone, point):
    """Where the renderer puts a point of the avatar that this bone carries."""
    return apply(shots.matrices[:, :-1, avatar.BONES.index(bone)], np.append(REST[point], 1))


@pytest.mark.parametrize("limb", LIMBS)
def test_the_answers_are_the_limbs_that_are_drawn(shots, limb):
    for side, name in avatar.SIDES.items():
        start, end = (name + bone for bone in LIMBS[limb])
        legs = (drawn(shots, start, end) - drawn(shots, start, start)) / shots.leg[:, None, None]
        answer = shots.vectors[:, :, VECTOR_NAMES.index(f"{limb}.{side}")] * BONES[f"{limb}.{side}"]
        assert abs(answer - legs).max() < 0.02


def test_the_first_crop_is_on_the_hips_and_the_camera_is_nearly_level(shots):
    local = apply(shots.rotation, shots.hips - shots.eye[:, None])
    assert local[..., 2].min() > 0.4
    assert abs(local[..., :2] / local[..., 2:] - shots.region[..., :2]).max() < 1e-4
    assert abs(shots.rotation @ inverse(shots.rotation) - np.eye(3)).max() < 1e-5
    assert abs(shots.rotation[:, :, 0] @ UP).max() < 0.1


def test_most_close_shots_cut_the_feet_off_and_most_others_do_not(shots):
    foot = apply(shots.rotation, drawn(shots, "LeftFoot", "LeftFoot") - shots.eye[:, None])
    cut = (foot[..., 1] / foot[..., 2] > shots.edges[:, 3:]).all(1)
    assert cut[shots.close > 0].mean() > 0.8 and cut[shots.close == 0].mean() < 0.2


def test_a_seed_gives_one_shot(two_takes):
    one, other = (stage(np.random.default_rng(3), two_takes, [REST], 8) for _ in range(2))
    assert one.vectors.shape == (8, DOUBTED, 3) and len(one.matrices) == 9
    assert all(np.array_equal(values, getattr(other, name)) for name, values in vars(one).items())


def test_someone_who_stands_is_said_to():
    posed = pose(REST, named(standing(0.1)), LEG, ANKLE_HEIGHT, np.random.default_rng(0))
    said = dict(zip(VECTOR_NAMES, target_vectors(posed)[0], strict=False))
    for name, direction in {"trunk": UP, "shin.R": -UP, "face": FORWARD, "thumb.L": FORWARD}.items():
        assert degrees_apart(said[name], direction) < 20, name
    assert posed.heads["LeftFoot"][0, 2] == pytest.approx(REST["LeftFoot"][2])


@pytest.mark.parametrize("seed", range(8))
def test_a_variation_is_another_pose_of_a_like_body(seed):
    points = walking(0.5)
    joints = varied(named(points), np.random.default_rng(seed), lambda: named(standing(0.5)))
    before = named(walking(0.5))
    assert np.array_equal(points, walking(0.5))
    assert norm(joints["wrist.L"] - before["wrist.L"]).mean() > 0.005
    for start, end in (("hip.L", "knee.L"), ("knee.R", "ankle.R"), ("elbow.L", "wrist.L"), ("neck", "head")):
        assert norm(joints[end] - joints[start]) == pytest.approx(norm(before[end] - before[start]), rel=0.15)


@pytest.mark.parametrize("seed", range(4))
def test_someone_who_is_laid_down_rests_on_the_floor(seed):
    joints, planted = laid_down(named(standing(0.5)), np.random.default_rng(seed), ANKLE_HEIGHT)
    assert abs(unit(joints["neck"] - joints["pelvis"]) @ UP).max() < 0.35
    trunk = ("pelvis", "chest", "hip.L", "hip.R", "shoulder.L", "shoulder.R")
    assert lowest(joints, trunk) == pytest.approx(ANKLE_HEIGHT)
    low = [joints[f"ankle.{side}"][0, 2] < 0.2 for side in "LR"]
    assert (planted > 0.5).all(0).tolist() == low
