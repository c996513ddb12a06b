"""Spoil readings anew each time that they are used, so that the network cannot lean on the renders' quirks.

Readings are (shots, frames, 27, 6) of the landmarks that the lifter reads: x and y, visibility, and 3D.
Lengths are in metres. A spread is a standard deviation, and a wander is the spread of a slow drift.
"""

from functools import cache

import numpy as np
import torch
from torch import Tensor
from torch.linalg import cross

from refpipe.solving.lifter.features import OTHER_SIDE, PAIRS, READS, gaussian_blur
from refpipe.solving.lifter.network import VECTOR_NAMES
from training.lifter.camera import BODY_METRES
from training.lifter.faultless import faultless
from training.lifter.filmed import Filmed
from training.lifter.tensors import factor, happens, normal, pick, steps, tensor, uniform, unit

NAMES = [*(name for name in PAIRS for _ in "LR"), "nose"]
HAND, FOOT = ("pinky", "index", "thumb"), ("ankle", "heel", "toe")
PAIR = tensor([number // 2 for number in range(len(READS))])
PAIR_COUNT = len(PAIRS) + 1
SIDE = tensor([1, -1] * len(PAIRS) + [0])

# BlazePose may do better on real people, so a few wide shots are drawn towards faultless, or all the way.
BETTER_CHANCE, BETTER_OVERSHOOT, BETTER_3D_NOISE = 0.08, 1.4, 0.03
# Each kind of fault is scaled by a level of its own in each shot.
LEVEL_LOG_MEAN, LEVEL_SPREAD = -0.1, 0.45
# How far a landmark may sit from where it does on an avatar.
PLACEMENT_CM = {
    "hip": 1.5, "knee": 0.9, "ankle": 0.7, "heel": 0.7, "toe": 0.9, "shoulder": 1.1, "elbow": 0.8,
    "wrist": 0.5, "ear": 0.6, "pinky": 0.5, "index": 0.5, "thumb": 0.5, "eye": 0.4, "nose": 0.5,
}  # fmt: skip
PLACEMENT = tensor([PLACEMENT_CM[name] for name in NAMES])[:, None] / 100
LOPSIDED_SHARE, DRIFTING_SHARE = 0.4, 0.5  # of that
JITTER, SHAKE_CHANCE, SHAKE_WANDER = 0.0015, 0.3, 0.012
SHOT_VISIBILITY_SPREAD, LANDMARK_VISIBILITY_SPREAD = 0.3, 0.25  # of the logarithm of its exponent
WORLD_WANDER, DEPTH_WANDER, STEADY_DEPTH_SHARE = 0.004, 0.016, 0.7
LEAN_SPREAD, BOW_SPREAD, DEPTH_SCALE_SPREAD, SIZE_SPREAD = 0.06, 0.06, 0.12, 0.04  # shares
DRIFT_FRAMES, WORLD_DRIFT_FRAMES, DEPTH_DRIFT_FRAMES = 6.0, 5.0, 7.0
RESAMPLED_CHANCE, RESAMPLED_BLUR = 0.2, 0.6  # footage of another rate, put on this clock
FRAME_STEPS = (2, 2, 3, 3, 6, *[1] * 55)  # footage of a low rate
# Bursts: the chance of one in BURST_WINDOW frames, and about its most frames.
BURST_WINDOW, SWAPS, MERGES, JUMPS, DROPOUTS = 90, (0.2, 7), (0.2, 7), (0.25, 6), (0.12, 9)
SIDE_ON_SHOULDERS, JUMP_SPREAD = 0.2, 0.1  # limbs are confused only when the shoulders look this narrow
# The parts that slip as one. Whole legs do so most.
LIMBS = tensor(
    [
        [name in limb for name in NAMES]
        for limb in (("knee", *FOOT), ("knee", *FOOT), FOOT, ("elbow", "wrist", *HAND), ("wrist", *HAND))
    ]
)
# An error in depth is handed down a limb. These are the links whose errors each landmark takes.
LINKS_ABOVE = {"hip": (), "knee": ("knee",), "shoulder": ("shoulder",), "elbow": ("shoulder", "elbow")}
LINKS_ABOVE |= dict.fromkeys(FOOT, ("knee", "ankle"))
LINKS_ABOVE |= dict.fromkeys(("wrist", *HAND), ("shoulder", "elbow", "wrist"))
HEAD, OWN_DEPTH_SHARE = ("ear", "eye", "nose"), 0.25


def _depth_chain() -> Tensor:
    chain = np.eye(len(NAMES), dtype=np.float32) * OWN_DEPTH_SHARE
    for number, name in enumerate(NAMES):
        if name in HEAD:  # it errs as one piece
            chain[number, NAMES.index("ear")] += 1
        else:
            chain[number, [NAMES.index(link) + number % 2 for link in LINKS_ABOVE[name]]] += 1
    return tensor(chain)


DEPTH_CHAIN = _depth_chain()


@cache
def _blur_matrix(count: int, frames: float) -> Tensor:
    return tensor(gaussian_blur(np.eye(count, dtype=np.float32)[None], frames)[0])


def blur(values: Tensor, frames: float) -> Tensor:
    """As refpipe's `gaussian_blur`."""
    return (_blur_matrix(values.shape[1], frames) @ values.reshape(*values.shape[:2], -1)).view(values.shape)


def _wander(frames: float, *shape: int) -> Tensor:
    """Return noise of unit spread that changes over about this many frames."""
    return blur(normal(*shape), frames) * (3.5 * frames) ** 0.5


class _Spoiler:
    """Changes its own copy of some readings, one kind of fault at a time."""

    def __init__(self, shots: Filmed, readings: Tensor, strength: float) -> None:
        self.shots, self.readings, self.strength = shots, readings.clone(), strength
        self.count, self.length = shots.seen.shape
        self.each = self.count, self.length, len(NAMES)
        self.metre = shots.tall[:, None, None, None] / BODY_METRES  # in the picture

    def level(self) -> Tensor:
        return self.strength * (normal(self.count, 1, 1, 1) * LEVEL_SPREAD + LEVEL_LOG_MEAN).exp()

    def burst(self, chance: float, longest: int) -> Tensor:
        """Choose one short span in some of the shots."""
        since = steps(self.length) - uniform(self.count, 1) * self.length
        within = (since > 0) & (since < 1 + uniform(self.count, 1) ** 2 * longest)
        return (within & happens(chance * self.length / BURST_WINDOW, self.count, 1))[..., None]

    def both_limbs(self) -> Tensor:
        return pick(LIMBS, self.count, 1)

    def one_limb(self) -> Tensor:
        return self.both_limbs() & (torch.where(happens(0.5, self.count, 1, 1), 1, -1) == SIDE)

    def improve(self) -> None:
        share = (uniform(self.count, 1, 1, 1) * BETTER_OVERSHOOT).clamp(max=1)
        share *= (happens(BETTER_CHANCE, self.count) & ~self.shots.close)[:, None, None, None]
        self.readings = torch.lerp(self.readings, faultless(self.shots), share)
        self.readings[..., 3:] += (
            normal(*self.each, 3) * share * uniform(self.count, 1, 1, 1) * BETTER_3D_NOISE
        )

    def placements(self) -> Tensor:
        """Return where the landmarks sit on this person and not on the avatar, in the camera's axes."""
        hips, trunk, shoulders = (
            self.shots.vectors[:, :, VECTOR_NAMES.index(name)].float()
            for name in ("hips", "trunk", "shoulders")
        )
        up = unit(trunk)
        forward = unit(cross(hips + shoulders, up))
        body_axes = torch.stack([forward, cross(up, forward), up], -2) @ self.shots.rotation.mT
        own = normal(self.count, 1, PAIR_COUNT, 3)[:, :, PAIR]
        own += normal(self.count, 1, len(NAMES), 3) * LOPSIDED_SHARE
        own[..., 1] *= SIDE
        drift = _wander(DRIFT_FRAMES, *self.each, 3) * PLACEMENT * DRIFTING_SHARE
        offsets = (own * PLACEMENT @ body_axes + drift) * self.level()
        wrist, fingers = NAMES.index("wrist"), NAMES.index(HAND[0])
        offsets[:, :, fingers : fingers + 2 * len(HAND)] += offsets[:, :, [wrist, wrist + 1] * len(HAND)]
        return offsets

    def spoil_picture(self, offsets: Tensor) -> None:
        shake = _wander(DRIFT_FRAMES, self.count, self.length, 1, 2) * happens(
            SHAKE_CHANCE, self.count, 1, 1, 1
        )
        jitter = normal(*self.each, 2) * self.level() * JITTER
        self.readings[..., :2] += (offsets[..., :2] + jitter + shake * SHAKE_WANDER) * self.metre

    def spoil_visibility(self) -> None:
        shift = normal(self.count, 1, 1) * SHOT_VISIBILITY_SPREAD
        shift = shift + normal(self.count, 1, len(NAMES)) * LANDMARK_VISIBILITY_SPREAD
        self.readings[..., 2] = self.readings[..., 2].clamp(1e-3) ** (shift * min(self.strength, 1)).exp()

    def spoil_world(self, offsets: Tensor) -> None:
        world, count = self.readings[..., 3:], self.count
        world += offsets + _wander(WORLD_DRIFT_FRAMES, *self.each, 3) * self.level() * WORLD_WANDER
        drift = _wander(DEPTH_DRIFT_FRAMES, *self.each)
        steady = normal(count, 1, len(NAMES)) + normal(count, 1, PAIR_COUNT)[..., PAIR]
        depth = (drift + steady * STEADY_DEPTH_SHARE) @ DEPTH_CHAIN.T * DEPTH_WANDER
        depth += normal(count, 1, 1) * LEAN_SPREAD * world[..., 1]
        depth += normal(count, 1, 1) * BOW_SPREAD * world[..., 1].abs()
        depth += normal(count, 1, 1) * DEPTH_SCALE_SPREAD * world[..., 2]
        world[..., 2] += depth * self.level()[..., 0]
        world *= factor(SIZE_SPREAD, count, 1, 1, 1)

    def resample(self) -> None:
        chosen = happens(RESAMPLED_CHANCE, self.count, 1, 1, 1)
        self.readings = torch.where(chosen, blur(self.readings, RESAMPLED_BLUR), self.readings)

    def slip(self) -> None:
        """For a few frames, swap two limbs, put one on the other, or throw one off."""
        readings, other, shoulder = self.readings, self.readings[:, :, OTHER_SIDE], NAMES.index("shoulder")
        width = (readings - other)[:, :, shoulder, None, :2].norm(dim=-1)
        side_on = width < SIDE_ON_SHOULDERS * self.metre[..., 0]
        for _ in range(2):
            readings = torch.where(
                (self.burst(*SWAPS) & side_on & self.both_limbs())[..., None], other, readings
            )
        merged = self.burst(*MERGES) & side_on & self.one_limb()
        self.readings = torch.lerp(readings, other, merged[..., None] * uniform(self.count, 1, 1, 1))
        thrown = self.burst(*JUMPS) & self.one_limb()
        jump = normal(self.count, 1, 1, 2) * uniform(self.count, 1, len(NAMES), 1) * JUMP_SPREAD
        self.readings[..., :2] += thrown[..., None] * jump * self.metre

    def kept_frames(self) -> Tensor:
        filmed = steps(self.length) % pick(FRAME_STEPS, self.count, 1) == 0
        return self.shots.seen & filmed & ~self.burst(*DROPOUTS)[..., 0]


def spoiled(shots: Filmed, readings: Tensor, strength: float) -> tuple[Tensor, Tensor]:
    """Return other readings, and the frames in which the subject still counts as seen."""
    spoiler = _Spoiler(shots, readings, strength)
    spoiler.improve()
    offsets = spoiler.placements()
    spoiler.spoil_picture(offsets)
    spoiler.spoil_visibility()
    spoiler.spoil_world(offsets)
    spoiler.resample()
    spoiler.slip()
    return spoiler.readings, spoiler.kept_frames()
