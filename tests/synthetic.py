"""Film a known motion with an ideal tracker and a little noise, to test what comes after tracking."""

from dataclasses import replace
from functools import cache

import numpy as np

from benchmarks.common import SHARED
from refpipe.core.arrays import across, interpolate, unit
from refpipe.core.filmed.track import LANDMARKS, NOSE, Track, pairs
from refpipe.core.manner import Manner
from refpipe.core.rotations import LEFT, UP, about
from refpipe.cycles.generate import standard_loop
from refpipe.pipeline.cycle.gaits import standing, stepping
from training.mocap import JOINTS, takes

SIZE, FOCAL_PX = (1920, 1080), 1500


def walker(**dials):
    return stepping(standard_loop("walk"), Manner(**dials), None, 24, "L", None, None)[0]


def punch(reach_at, held):
    """A standing figure whose right arm goes out, stays out for a time, and comes back."""
    motion = standing(standard_loop("walk").body, Manner(sway=0), 72, 24, "L")
    motion = motion.part(slice(*np.searchsorted(motion.times, (0, 2.5))))
    out = np.interp(
        motion.times, [reach_at - 0.2, reach_at, reach_at + held, reach_at + held + 0.25], [0, 1, 1, 0]
    )
    upper = about(LEFT, -1.5 * out)
    return replace(
        motion,
        pose=motion.pose.with_parts({"upper_arm.R": upper, "forearm.R": upper @ about(LEFT, -2 * (1 - out))}),
    )


@cache
def _takes():
    return {name: (points, rate) for name, points, rate in takes(SHARED / "mocap/cmu.npz")}


def mocap(take, start=0.0):
    """Return the times and joints of a take from `start` on, with heels and toes added."""
    points, rate = _takes()[take]
    at = dict(zip(JOINTS, points[round(start * rate) :].astype(float).swapaxes(0, 1), strict=True))
    for side in "LR":
        ankle, shin = at[f"ankle.{side}"], unit(at[f"ankle.{side}"] - at[f"knee.{side}"])
        instep = unit(at[f"ball.{side}"] - ankle)
        sole = instep * np.cos(0.35) + unit(across(-shin, instep)) * np.sin(0.35)
        under = ankle + unit(across(shin, sole)) * 0.07
        at[f"heel.{side}"], at[f"tip.{side}"] = under - sole * 0.055, under + sole * 0.17
    return np.arange(len(ankle)) / rate, at


def filmed(times, at, azimuth=80, distance=6.0, seconds=4.0, height=0.4, fps=30.0):
    """Return a track from a still camera, `azimuth` degrees round from the front, and the joints it shows."""
    clock = np.arange(times[0], min(times[-1], times[0] + seconds), 1 / fps)
    at = {name: interpolate(clock, times, points) for name, points in at.items()}
    hips, left = (at["hip.L"] + at["hip.R"]) / 2, unit(at["shoulder.L"] - at["shoulder.R"])
    ahead, skull = unit(np.cross(left, at["crown"] - at["head"])), (at["head"] + at["crown"]) / 2
    points = np.repeat(skull[:, None], LANDMARKS, 1)
    points[:, NOSE] += 0.1 * ahead
    for column, side in enumerate("LR"):
        points[:, pairs("ear")[column]] += left * (0.07 - 0.14 * column)
        for name in ("shoulder", "elbow", "wrist", "hip", "knee", "ankle", "heel", "toe"):
            points[:, pairs(name)[column]] = at[f"{name.replace('toe', 'tip')}.{side}"]
        hand = at[f"wrist.{side}"] + 0.08 * unit(at[f"wrist.{side}"] - at[f"elbow.{side}"])
        for name, by in (("pinky", -0.02), ("index", 0.02), ("thumb", 0.03)):
            points[:, pairs(name)[column]] = hand + by * ahead
    turn = np.radians(azimuth)
    away = unit((np.cross(left, UP).mean(0) * np.cos(turn) + left.mean(0) * np.sin(turn)) * [1, 1, 0])
    look = unit(-away * distance - UP * height)
    right = unit(np.cross(look, UP))
    axes = np.array([right, np.cross(look, right), look])
    local, rng = (points - hips.mean(0) + look * distance) @ axes.T, np.random.default_rng(1)
    pixels = (
        local[..., :2] / local[..., 2:] * FOCAL_PX
        + np.array(SIZE) / 2
        + rng.normal(0, 1.5, (len(clock), 33, 2))
    )
    world = (points - hips[:, None]) @ axes.T + rng.normal(0, 0.03, points.shape)
    return Track(clock - clock[0], pixels, np.full(pixels.shape[:2], 0.95), world, SIZE, fps), at
