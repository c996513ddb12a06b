"""Stage a shot: a stretch of motion capture, varied, on an avatar, before a camera. Metres, Z up."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace

import numpy as np
from numpy.random import Generator

from refpipe.core.arrays import Array, interpolate
from refpipe.solving.lifter.features import RATE
from refpipe.solving.lifter.network import VECTOR_NAMES
from training.lifter.avatar import Rest
from training.lifter.camera import place_camera
from training.lifter.corpus import Corpus
from training.lifter.joints import Joints, blur
from training.lifter.posing import pose
from training.lifter.take import Take
from training.lifter.targets import target_vectors
from training.lifter.vary import laid_down, varied

PACE_SPREAD = 0.14  # a standard deviation, as a share of the performer's own pace
# Some shots slow over this many frames into a held pose, and out again. Half the hold is in those too.
HOLD_CHANCE, HOLD_EASE_FRAMES, HALF_HOLD_RANGE, HELD_PACE = 0.1, 6, (0.5, 3), 0.01
SHORTEST_TAKE = 0.88  # as a share of the shot; a take that is a little short is slowed to fit
STARTS_TRIED, UPRIGHT_ODDS = 5, 0.3  # floor work adds up to 1 to a start's odds
BACKWARDS_CHANCE = 0.04
LIE_DOWN_CHANCE, LIE_DOWN_METRES = 0.08, 0.4  # for someone whose pelvis travels less than this
UPRIGHT_TRUNK = 0.5  # the upward part of its vector, throughout
ON_THE_SPOT_METRES = 0.5
CLOSE_CHANCE_ON_THE_SPOT, CLOSE_CHANCE_TRAVELLING = 0.33, 0.06
TREADMILL_CHANCE, TREADMILL_BLUR_FRAMES = 0.2, 25
FLESH_METRES = 0.03  # the floor is drawn at least this far under every joint


@dataclass(frozen=True)
class Staged[T]:
    """A shot of n frames. In a batch, every field gains a first axis."""

    avatar: T  # its number in the wardrobe
    matrices: T  # (n + 1, bones, 3, 4); the last is for the motion blur of the frame before it
    hips: T  # (n, 3)
    leg: T  # metres
    floor: T  # its height
    close: T  # 1 for a shot from the waist up
    # As in a Camera.
    eye: T
    rotation: T
    edges: T
    region: T
    tall: T
    # The answers. Lengths are in legs.
    vectors: T  # (n, DOUBTED, 3)
    velocity: T  # (n, 3) of the hips over the ground, or over a treadmill's belt
    planted: T  # (n, 2)
    height: T  # (n,) of the hips


def gathered[T, U](shots: Sequence[Staged[T]], join: Callable[[list[T]], U]) -> Staged[U]:
    """Make a batch, by joining the values of each field."""
    return Staged(*(join([getattr(shot, field.name) for shot in shots]) for field in fields(Staged)))


def _shot_times(rng: Generator, count: int) -> Array:
    pace, steps = np.exp(rng.normal(0, PACE_SPREAD)), np.ones(count + 1)
    if rng.random() < HOLD_CHANCE:
        from_hold = abs(np.arange(count + 1) - rng.uniform(0, count)) / HOLD_EASE_FRAMES
        steps = (from_hold - rng.uniform(*HALF_HOLD_RANGE)).clip(HELD_PACE, 1)
    return np.cumsum(steps) * pace / RATE


def _stretch(rng: Generator, corpus: Corpus, count: int) -> tuple[Take, Array]:
    """Draw a take, and the time in it of each frame."""
    times = _shot_times(rng, count)
    odds = corpus.odds * [take.seconds > times[-1] * SHORTEST_TAKE for take in corpus.takes]
    take = corpus.takes[rng.choice(len(odds), p=odds / odds.sum())]
    times *= min(1, take.seconds / times[-1])
    starts = rng.uniform(0, max(take.seconds - times[-1], 0), STARTS_TRIED)
    odds = UPRIGHT_ODDS + np.interp(starts[:, None] + times[::8], take.clock, take.floor_work).mean(1)
    times += rng.choice(starts, p=odds / odds.sum())
    return take, times[::-1] if rng.random() < BACKWARDS_CHANCE else times


def _travel(points: Array) -> float:
    return float(np.ptp(points, axis=0).max())


def _performance(rng: Generator, corpus: Corpus, count: int) -> tuple[Take, Joints, Array]:
    """Return a take, a variation on a stretch of it, and which feet are planted."""

    def donor() -> Joints:
        other, other_times = _stretch(rng, corpus, count)
        return other.at(other_times)

    take, times = _stretch(rng, corpus, count)
    joints = varied(take.at(times), rng, donor)
    if _travel(joints["pelvis"]) < LIE_DOWN_METRES and rng.random() < LIE_DOWN_CHANCE:
        return take, *laid_down(joints, rng, take.ankle_height)
    return take, joints, interpolate(times, take.clock, take.planted)


def stage(rng: Generator, corpus: Corpus, rests: Sequence[Rest], count: int) -> Staged[Array]:
    """Return one shot of `count` frames."""
    take, joints, planted = _performance(rng, corpus, count)
    avatar = int(rng.integers(len(rests)))
    posed = pose(rests[avatar], joints, take.leg, take.ankle_height, rng)
    vectors, hips, leg = target_vectors(posed), posed.hips, posed.leg
    upright = vectors[:, VECTOR_NAMES.index("trunk"), 2].min() > UPRIGHT_TRUNK
    travels = _travel(hips) > ON_THE_SPOT_METRES
    close = upright and rng.random() < (CLOSE_CHANCE_TRAVELLING if travels else CLOSE_CHANCE_ON_THE_SPOT)
    if rng.random() < TREADMILL_CHANCE or (close and travels):
        belt = blur(hips, TREADMILL_BLUR_FRAMES) * [1, 1, 0]
        posed = replace(posed, heads={bone: head - belt for bone, head in posed.heads.items()})
    camera = place_camera(rng, posed, close)
    values = {
        "avatar": avatar,
        "matrices": posed.matrices(),
        "hips": posed.hips[:count],
        "leg": leg,
        "floor": min(0.0, min(head[:, 2].min() for head in posed.heads.values()) - FLESH_METRES),
        "close": close,
        "eye": camera.eye,
        "rotation": camera.rotation[:count],
        "edges": camera.edges,
        "region": camera.region[:count],
        "tall": camera.tall,
        "vectors": vectors[:count],
        "velocity": np.gradient(hips, axis=0)[:count] * RATE / leg,
        "planted": planted[:count],
        "height": hips[:count, 2] / leg,
    }
    return Staged(**{name: np.asarray(value, np.float32) for name, value in values.items()})
