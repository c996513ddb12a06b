"""One take, with what is calibrated over the whole of it: the floor, the feet, the head and the contacts."""

from dataclasses import dataclass

import numpy as np
from scipy.interpolate import BSpline, make_interp_spline
from scipy.spatial.transform import Rotation

from refpipe.core.arrays import Array, Seconds, across, norm, runs, unit
from refpipe.core.rotations import inverse
from training.lifter.joints import BODY, Joints, blur, chest_axes, head_axes, lowest, middle, named
from training.mocap import JOINTS

LABEL_RATE = 60  # contacts and floor work are labelled this many times a second
JITTER_FRAMES = 0.6  # the blur that takes marker jitter out of a take of more than 30 frames a second
HEAD_METRES, SOLE_METRES = 0.15, 0.2  # how far out the points that orient the head and the feet are put

# A foot is flat when it is among its slowest and its lowest, under a shin that is at least this upright.
FLAT_SHIN, FLAT_SLACK_METRES = 0.8, 0.04
# Radians by which a flat foot's ankle-to-ball line slopes down: the believable range, and the usual.
INSTEP_SLOPES, USUAL_INSTEP_SLOPE = (0.05, 0.7), 0.35
ANKLE_OVER_LOWEST = 0.04  # metres, for a take in which no foot is ever flat

# Floor work has the pelvis this few metres over the lowest joint; a little more if the trunk is level.
SEATED_METRES, CRAWLING_METRES = 0.42, 0.6
LEVEL_TRUNK, INVERTED_TRUNK = 0.35, -0.3  # the upward part of the trunk's direction

# A planted foot is slower than this many metres a second, plus this share of the body's speed.
STILL_SPEED, STILL_SHARE, BODY_SPEED_BLUR = 0.2, 0.39, 12
BALL_UNDER_ANKLE = 0.05  # metres
# It is also low: this many metres over a flat foot's ankle, or on a step, where nothing else is much lower.
OVER_FLAT, OVER_LOWEST_ON_STEP, OVER_LOWEST = 0.12, 0.09, 0.16
SHORTEST_LIFT, SHORTEST_PLANT = 3, 6  # labels
RAMP: Seconds = 0.1  # a label climbs from 0 to 1 over this long, so that its crossing is finer than a frame


@dataclass(frozen=True)
class Take:
    name: str  # performer_take
    looped: bool  # whether this is one stride of that take, repeated
    seconds: Seconds
    curve: BSpline  # from times to (n, joints, 3)
    leg: float  # thigh plus shin, in metres
    ankle_height: float  # of a foot that is flat on the floor
    clock: Array  # (n,) the times of the labels
    floor_work: Array  # (n,) whether the body is off its feet
    planted: Array  # (n, 2) crosses 0.5 as a foot lands or leaves

    @property
    def performer(self) -> str:
        return self.name.split("_")[0]

    def at(self, times: Array) -> Joints:
        return named(self.curve(times))


def _speed(points: Array, rate: float) -> Array:
    return norm(np.gradient(points, axis=0)) * rate


def _squared_head(joints: Joints) -> Joints:
    """Head markers sit askew, so turn the head until on average it faces as the chest does."""
    head = head_axes(joints)
    head = head @ Rotation.from_matrix(inverse(head) @ chest_axes(joints)).mean().as_matrix()
    return {
        "face": joints["head"] - HEAD_METRES * head[..., 1],
        "crown": joints["head"] + HEAD_METRES * head[..., 2],
    }


def _sole(joints: Joints, side: str, rate: float) -> tuple[Array, Array]:
    """Return the direction of a sole, and the ankle's height in each frame where it is flat."""
    knee, ankle, ball = (joints[f"{joint}.{side}"] for joint in ("knee", "ankle", "ball"))
    instep, shin, speed, height = unit(ball - ankle), unit(knee - ankle), _speed(ankle, rate), ankle[:, 2]
    flat = (speed <= np.percentile(speed, 25)) & (shin[:, 2] > FLAT_SHIN)
    flat &= height < np.percentile(height, 10) + FLAT_SLACK_METRES
    slope = USUAL_INSTEP_SLOPE
    if flat.any():
        slope = np.clip(np.median(np.arcsin(-instep[flat, 2])), *INSTEP_SLOPES)
    return instep * np.cos(slope) + unit(across(shin, instep)) * np.sin(slope), height[flat]


def _floor_work(joints: Joints) -> Array:
    over, trunk = joints["pelvis"][:, 2] - lowest(joints), unit(joints["neck"] - joints["pelvis"])[:, 2]
    crawling = (over < CRAWLING_METRES) & (trunk < LEVEL_TRUNK)
    return (over < SEATED_METRES) | (trunk < INVERTED_TRUNK) | crawling


def _ramped(down: Array, margin: Array) -> Array:
    """Drop flickers, and turn each edge into a ramp that crosses 0.5 where the margin crosses zero."""
    down = down.copy()
    for value, shortest in ((False, SHORTEST_LIFT), (True, SHORTEST_PLANT)):
        for first, stop in runs(down == value):
            if stop - first < shortest and first > 0 and stop < len(down):
                down[first:stop] = not value
    before = np.flatnonzero(np.diff(down))
    if not len(before):
        return down.astype(float)
    edges = before + abs(margin[before]) / (abs(margin[before]) + abs(margin[before + 1]) + 1e-9)
    away = abs(np.arange(len(down))[:, None] - edges).min(1) / LABEL_RATE
    return np.clip(0.5 + np.where(down, away, -away) / RAMP, 0, 1)


def _planted(joints: Joints, side: str, ankle_height: float) -> Array:
    """A foot is planted while it is still and low. One that is held in the air is not."""
    ankle, ball = joints[f"ankle.{side}"], joints[f"ball.{side}"]
    body_speed = blur(_speed(middle(joints, "hip") * [1, 1, 0], LABEL_RATE), BODY_SPEED_BLUR)
    foot_speed = np.minimum(_speed(ankle, LABEL_RATE), _speed(ball, LABEL_RATE))
    margin = STILL_SPEED + STILL_SHARE * body_speed - foot_speed
    height, bottom = np.minimum(ankle[:, 2], ball[:, 2] + BALL_UNDER_ANKLE), lowest(joints)
    supported = (height < ankle_height + OVER_FLAT) | (height <= bottom + OVER_LOWEST_ON_STEP)
    return _ramped((margin > 0) & (height < bottom + OVER_LOWEST) & supported, margin)


def calibrate(name: str, points: Array, rate: float, looped: bool = False) -> Take:
    points = points.astype(float)
    joints = named(blur(points, JITTER_FRAMES) if rate > 30 else points)
    hip, knee, ankle = (joints[f"{joint}.L"] for joint in ("hip", "knee", "ankle"))
    leg = float(np.median(norm(hip - knee) + norm(knee - ankle)))
    joints |= _squared_head(joints)
    flat_heights: list[float] = []
    for side in "LR":
        sole, heights = _sole(joints, side, rate)
        joints[f"tip.{side}"] = joints[f"ankle.{side}"] + SOLE_METRES * sole
        flat_heights += list(heights)
    if flat_heights:
        ankle_height = float(np.percentile(flat_heights, 30))
    else:
        ankle_height = points[:, : len(BODY), 2].min() + ANKLE_OVER_LOWEST
    times = np.arange(len(points)) / rate
    curve = make_interp_spline(times, np.stack([joints[joint] for joint in JOINTS], 1))
    clock = np.arange(0, times[-1], 1 / LABEL_RATE)
    joints = named(curve(clock))
    planted = np.stack([_planted(joints, side, ankle_height) for side in "LR"], 1)
    return Take(name, looped, times[-1], curve, leg, ankle_height, clock, _floor_work(joints), planted)
