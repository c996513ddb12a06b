"""The takes to learn from, and how often to draw each: rare poses more often, and steady strides looped."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.cluster.vq import kmeans2
from scipy.interpolate import make_interp_spline

from refpipe.core.arrays import Array, Seconds, norm, unit
from refpipe.core.rotations import UP
from training import mocap
from training.lifter.joints import BODY
from training.lifter.take import Take, calibrate

type Source = tuple[str, Array, float]  # a take's name, points and rate

HELD_OUT = ("02", "18", "113")  # performers who are never trained on, to show what a stranger gets
SWIMMERS = ("125", "126")
CLEAN_RATE = 60  # of the takes in `cmu-joints.npz`
SAME_TAKE: Seconds = 0.06  # how far the lengths of a take's two copies may differ

LOOP: Seconds = 7  # the corpus has no long, steady walk or run, so shorter ones are looped to this
STRIDE_SECONDS = (0.55, 1.5)
SLOWEST_STRIDE, STEEPEST_STRIDE = 0.6, 0.04  # metres a second; metres climbed
WORST_SEAM = 0.022  # the mean metres between a stride's first pose and its last
LONGER_STRIDE_SEAM = 0.85  # a longer stride is taken only if it shrinks the seam to this share

POSE_STEP: Seconds = 0.5  # poses are compared this often
POSE_GROUPS, LEAST_POSES_A_GROUP = 200, 20
HEIGHT_WEIGHT = 1.5  # poses that differ in height differ most
# A pose counts for more as it departs from the median by up to twice these metres, and as its group is rare.
UNUSUAL_METRES, UNUSUAL_POWER, RARITY_POWER = 1.2, 1.3, 0.25
LENGTH_POWER, FLOOR_LENGTH_POWER = 0.65, 0.6  # under 1, since a long take repeats itself
LOOP_WEIGHT = 2.2  # walks and runs are what is filmed most
FLOOR_WEIGHT = 0.14  # the odds added for floor work, of which there are only minutes
SWIMMING_WEIGHT = 0.15  # swimming passes for floor work, but nobody does it on a floor


@dataclass(frozen=True)
class Corpus:
    takes: list[Take]
    odds: Array  # how often to draw each, in proportion


def _best_stride(points: Array, rate: float) -> tuple[int, int] | None:
    """Return the first frame and the length of the stride whose ends match best, if any match well."""
    poses, pelvis = points[:, : len(BODY)] - points[:, :1], points[:, 0]
    shortest, longest = (int(seconds * rate) for seconds in STRIDE_SECONDS)
    best, best_seam = None, WORST_SEAM
    for length in range(shortest, min(longest, len(points) - 2)):
        seams = norm(poses[length:] - poses[:-length]).mean(1)
        seams = (seams[1:] + seams[:-1]) / 2  # over two frames, so that velocities match too
        travel = (pelvis[length:] - pelvis[:-length])[:-1]
        too_slow = norm(travel) < SLOWEST_STRIDE * length / rate
        seams[too_slow | (abs(travel[:, 2]) > STEEPEST_STRIDE)] = np.inf
        if seams.min() < best_seam * LONGER_STRIDE_SEAM:
            best, best_seam = (int(seams.argmin()), length), seams.min()
    return best


def looped(points: Array, rate: float) -> Array | None:
    """Repeat one stride, if this is a straight walk or run."""
    if not (found := _best_stride(points, rate)):
        return None
    first, length = found
    stride = points[first : first + length + 1]
    step = (stride[-1, 0] - stride[0, 0]) * [1, 1, 0]
    closed = stride[:-1] - np.multiply.outer(np.arange(length) / length, stride[-1] - stride[0] - step)
    frames = np.arange(int(LOOP * rate))
    return closed[frames % length] + np.outer(frames // length, step)[:, None]


def prepare(source: Source) -> list[Take]:
    """Return the take, and its loop if it has one."""
    name, points, rate = source
    takes = [calibrate(name, points, rate)]
    if len(points) < LOOP * rate and (loop := looped(points, rate)) is not None:
        takes.append(calibrate(name, loop, rate, looped=True))
    return takes


def _with_body(points: Array, rate: float, body: Array) -> Array:
    """Hang a take's face and hands on a cleaner copy of its body."""
    parents = [mocap.JOINTS.index(str(mocap.PARENT[joint])) for joint in mocap.JOINTS[len(BODY) :]]
    offsets = make_interp_spline(
        np.arange(len(points)) / rate, points[:, len(BODY) :] - points[:, parents], 1
    )
    return np.concatenate([body, body[:, parents] + offsets(np.arange(len(body)) / CLEAN_RATE)], 1)


def sources(cmu: Path, cmu_joints: Path) -> Iterator[Source]:
    """Where a take is in both files, its body comes from the smaller and cleaner one."""
    with np.load(cmu_joints) as cleaner:
        for name, points, rate in mocap.takes(cmu):
            if name in cleaner and abs(len(cleaner[name]) / CLEAN_RATE - len(points) / rate) < SAME_TAKE:
                yield name, _with_body(points, rate, cleaner[name] / 1000), CLEAN_RATE
            else:
                yield name, points, rate


def _poses(take: Take) -> Array:
    """Return a row of numbers for each pose, whichever way it faces."""
    points = take.curve(np.arange(0, take.seconds, POSE_STEP))[:, : len(BODY)]
    points = points - points[:, :1]
    left = unit((points[:, BODY.index("hip.L")] - points[:, BODY.index("hip.R")]) * [1, 1, 0])
    parts = [
        points @ left[..., None],
        points @ np.cross(UP, left)[..., None],
        points[..., 2:] * HEIGHT_WEIGHT,
    ]
    return np.concatenate(parts, 1)[..., 0]


def _interest(takes: list[Take]) -> Array:
    """Return how unusual each take's poses are, from 1 up."""
    by_take = [_poses(take) for take in takes]
    poses = np.concatenate(by_take)
    group_count = min(POSE_GROUPS, len(poses) // LEAST_POSES_A_GROUP)
    groups = kmeans2(poses, group_count, 4, minit="points", seed=0)[1]
    crowding = np.bincount(groups)[groups] / len(poses) * POSE_GROUPS
    departure = (norm(poses - np.median(poses, 0)) / UNUSUAL_METRES).clip(0, 2)
    interest = 1 + departure**UNUSUAL_POWER / crowding**RARITY_POWER
    stops = np.cumsum([len(part) for part in by_take])
    return np.array([part.mean() for part in np.split(interest, stops[:-1])])


def weighed(takes: list[Take]) -> Corpus:
    usual = _interest(takes) * [take.seconds**LENGTH_POWER for take in takes]
    usual *= [LOOP_WEIGHT if take.looped else 1 for take in takes]
    floor = np.array([take.floor_work.sum() ** FLOOR_LENGTH_POWER for take in takes])
    floor *= [SWIMMING_WEIGHT if take.performer in SWIMMERS else 1 for take in takes]
    return Corpus(takes, usual / usual.sum() + FLOOR_WEIGHT * floor / (floor.sum() + 1e-9))


def split(prepared: Iterable[list[Take]]) -> tuple[Corpus, Corpus]:
    """Return the corpus to train on, and that of the held-out performers."""
    takes = [take for part in prepared for take in part]
    return (
        weighed([take for take in takes if take.performer not in HELD_OUT]),
        weighed([take for take in takes if take.performer in HELD_OUT]),
    )
