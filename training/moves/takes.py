"""A take of motion capture, with the swings of its feet."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from scipy.interpolate import CubicSpline

from refpipe.core.arrays import Array, Seconds, interpolate, norm, runs, smooth
from refpipe.core.rotations import UP, about, apply
from refpipe.core.skeleton import OTHER, SIDES, Side
from training import corpus, mocap

RATE = corpus.MOCAP_RATE
SHORTEST_SWING = 0.06  # legs that a ball travels or rises. Less is a shuffle, and the foot stays down
SPEED_BLUR: Seconds = 0.1


@dataclass(frozen=True)
class Swing:
    side: Side
    lifts: Seconds
    lands: Seconds


@dataclass(frozen=True)
class Take:
    name: str
    points: Array  # (n, mocap.JOINTS, 3) in legs
    swings: tuple[Swing, ...]  # in the order in which they land

    @property
    def performer(self) -> str:
        return self.name.split("_")[0]

    @cached_property
    def times(self) -> Array:
        return np.arange(len(self.points)) / RATE

    def __getitem__(self, joint: str) -> Array:
        """Without its side, a joint is the middle of the two."""
        if joint in mocap.JOINTS:
            return self.points[:, mocap.JOINTS.index(joint)]
        return (self[f"{joint}.L"] + self[f"{joint}.R"]) / 2

    def at(self, values: Array, when: Array | Seconds) -> Array:
        return interpolate(when, self.times, values)

    def facing_of(self, joint: str) -> Array:
        """Return the turn about the vertical of the line between a pair of joints."""
        across = self[f"{joint}.L"] - self[f"{joint}.R"]
        return np.unwrap(np.arctan2(across[:, 1], across[:, 0]))

    @cached_property
    def facing(self) -> Array:
        return self.facing_of("hip")

    @cached_property
    def speed(self) -> Array:
        """Of the hips over the ground, in legs a second."""
        return norm(smooth(np.gradient(self["hip"][:, :2], axis=0), SPEED_BLUR * RATE)) * RATE

    def mirrored(self) -> "Take":
        twins = [joint[:-1] + OTHER[joint[-1]] if "." in joint else joint for joint in mocap.JOINTS]  # type: ignore[index]
        points = self.points[:, list(map(mocap.JOINTS.index, twins))] * np.float32([-1, 1, 1])
        return Take(self.name, points, tuple(replace(one, side=OTHER[one.side]) for one in self.swings))

    def cut(self, start: Seconds, end: Seconds) -> tuple["Take", Seconds]:
        """Return a stretch, and the time at which it starts."""
        first = max(int(start * RATE), 0)
        by = first / RATE
        swings = (Swing(one.side, one.lifts - by, one.lands - by) for one in self.swings)
        return Take(self.name, self.points[first : int(end * RATE) + 1].copy(), tuple(swings)), by

    def placed(self, origin: Array, facing: float) -> "Take":
        """Move a place to the origin, and turn this facing to -Y."""
        return replace(self, points=apply(about(UP, -facing), self.points - origin * [1, 1, 0]))


def _swings(take: Take, leg: float) -> Iterator[Swing]:
    for side in SIDES:
        ball = take[f"ball.{side}"]
        down = corpus.planted(take[f"ankle.{side}"] * leg, ball * leg, take["hip"] * leg) > 0.5
        for first, stop in runs(~down):
            if norm(ball[first:stop] - ball[first]).max() > SHORTEST_SWING:
                yield Swing(side, (first - 0.5) / RATE, (stop - 0.5) / RATE)


def load(path: Path) -> Iterator[Take]:
    for name, points, rate in mocap.takes(path):
        if len(points) < rate:
            continue
        times = np.arange(len(points)) / rate
        take = Take(name, np.float32(CubicSpline(times, points)(np.arange(0, times[-1], 1 / RATE))), ())
        leg = float(np.median(norm(take["hip.L"] - take["knee.L"]) + norm(take["knee.L"] - take["ankle.L"])))
        take = replace(take, points=take.points / leg)
        yield replace(take, swings=tuple(sorted(_swings(take, leg), key=lambda swing: swing.lands)))
