"""Motion capture as bone directions, hip velocity and foot contacts.

The motion is from the CMU Graphics Lab Motion Capture Database, mocap.cs.cmu.edu,
funded by NSF EIA-0196217.
"""

from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np

from refpipe.core.arrays import Array, across, norm, runs, smooth, unit
from refpipe.solving.lifter.network import BONES

MOCAP_RATE = 60
INDEX = {name: i for i, name in enumerate(BONES)}
# This take is also rendered as a benchmark clip, so the prior must not learn it.
BENCHMARK_TAKES = {"16_22"}
# A contact label climbs from 0 to 1 over this long, so that its crossing is finer than a frame.
RAMP_SECONDS = 0.1


@dataclass(frozen=True)
class Take:
    name: str
    directions: Array  # (n, bones, 3) unit vectors, in the order of BONES
    velocity: Array  # (n, 3) of the hips, legs a second
    planted: Array  # (n, 2)
    leg_metres: float

    @property
    def performer(self) -> str:
        return self.name.split("_")[0]


def _speed(points: Array) -> Array:
    return norm(np.gradient(points, axis=0)) * MOCAP_RATE


def planted(ankle: Array, ball: Array, hips: Array) -> Array:
    """A foot is planted while its ankle or its ball is far slower than the body."""
    margin = 0.2 + 0.39 * smooth(_speed(hips * [1, 1, 0]), 12)
    margin -= np.minimum(_speed(ankle), _speed(ball))
    down = margin > 0
    for value, shortest in ((False, 3), (True, 6)):
        for first, stop in runs(down == value):
            if stop - first < shortest and first > 0 and stop < len(down):
                down[first:stop] = not value
    before = np.flatnonzero(np.diff(down))
    if not len(before):
        return down.astype(float)
    edges = before + abs(margin[before]) / (abs(margin[before]) + abs(margin[before + 1]) + 1e-9)
    away = abs(np.arange(len(down))[:, None] - edges).min(1) / MOCAP_RATE
    return np.asarray(np.clip(0.5 + np.where(down, away, -away) / RAMP_SECONDS, 0, 1))


def _sole(knee: Array, ankle: Array, ball: Array, planted: Array) -> Array:
    """Tip the ankle-to-ball line up until it lies along the sole."""
    instep = unit(ball - ankle)
    flat = (planted > 0.9) & (_speed(ankle) <= np.percentile(_speed(ankle), 25))
    slope = np.median(np.arcsin(-instep[flat, 2])) if flat.any() else 0.35
    slope = np.clip(slope, 0.1, 0.6)
    return np.asarray(instep * np.cos(slope) + unit(across(knee - ankle, instep)) * np.sin(slope))


def take_of(name: str, joints: dict[str, Array]) -> Take:
    def middle(joint: str) -> Array:
        return (joints[f"{joint}.L"] + joints[f"{joint}.R"]) / 2

    vectors = {
        "hips": joints["hip.L"] - joints["hip.R"],
        "trunk": middle("shoulder") - middle("hip"),
        "shoulders": joints["shoulder.L"] - joints["shoulder.R"],
        "head": (joints["head"] + joints["crown"]) / 2 - middle("shoulder"),
        "belly": joints["chest"] - joints["pelvis"],
        "ribs": joints["neck"] - joints["chest"],
    }
    down = []
    for side in "LR":
        hip, knee, ankle, ball, shoulder, elbow, wrist = (
            joints[f"{joint}.{side}"]
            for joint in ("hip", "knee", "ankle", "ball", "shoulder", "elbow", "wrist")
        )
        down.append(planted(ankle, ball, middle("hip")))
        vectors |= {
            f"thigh.{side}": knee - hip,
            f"shin.{side}": ankle - knee,
            f"foot.{side}": _sole(knee, ankle, ball, down[-1]),
            f"upper_arm.{side}": elbow - shoulder,
            f"forearm.{side}": wrist - elbow,
        }
    leg = float(np.median(norm(vectors["thigh.L"]) + norm(vectors["shin.L"])))
    directions = unit(np.stack([vectors[bone] for bone in BONES], 1))
    velocity = np.gradient(middle("hip"), axis=0) * MOCAP_RATE / leg
    return Take(name, directions, velocity, np.column_stack(down), leg)


def best_stride(take: Take) -> tuple[int, int] | None:
    """Return the stride of a walk or run whose two ends match best, if any match well."""
    landings = [first for first, _ in runs(take.planted[:, 0] > 0.5) if first]
    landings += [-first for first, _ in runs(take.planted[:, 1] > 0.5) if first]
    strides = [
        (float(norm(take.directions[abs(a)] - take.directions[abs(b)]).mean()), abs(a), abs(b))
        for a, b in pairwise(landings)
        if a * b > 0 and 30 < abs(b - a) < 110 and norm(take.velocity[abs(a) : abs(b)].mean(0)) > 0.5
    ]
    return min(strides)[1:] if strides and min(strides)[0] < 0.11 else None


def looped(take: Take, first: int, last: int, frames: int = 360) -> Take:
    """Repeat one stride, since the corpus has no long, steady walk or run."""

    def repeat(values: Array) -> Array:
        share = np.linspace(0, 1, last - first, endpoint=False)
        closed = values[first:last] - np.multiply.outer(share, values[last] - values[first])
        return closed[np.arange(frames) % len(closed)]

    directions, planted = unit(repeat(take.directions)), repeat(take.planted).clip(0, 1)
    return Take(take.name, directions, repeat(take.velocity), planted, take.leg_metres)


def load(path: Path) -> list[Take]:
    with np.load(path) as stored:
        names = [str(name) for name in stored["joints"]]
        return [
            take_of(take, dict(zip(names, smooth(stored[take] / 1000, 0.6).swapaxes(0, 1), strict=True)))
            for take in stored.files
            if take != "joints" and take not in BENCHMARK_TAKES
        ]
