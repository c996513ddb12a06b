"""What bears the body's weight: a standing foot, any other part, and two hands on one thing."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from refpipe.core.arrays import Array, Seconds
from refpipe.core.skeleton import Side

type Point = tuple[float, float, float]

# Times this close are one moment: blocking.json rounds them.
INSTANT: Seconds = 2e-5
# The joint that each kind of contact holds still. `hips` is the seat, and `trunk` the back or the chest.
HELD_JOINTS = {"hand": "wrist", "knee": "knee", "foot": "ankle", "hips": "hips", "trunk": "collar"}


def point(values: Array) -> Point:
    return float(values[0]), float(values[1]), float(values[2])


class Span:
    start: Seconds
    end: Seconds

    def covers(self, times: Array) -> Array:
        return np.asarray((times >= self.start - INSTANT) & (times <= self.end + INSTANT))


def covered(spans: Iterable[Span], times: Array) -> Array:
    """Say which of these times are in any of these spans."""
    return np.asarray(np.any([np.zeros(len(times), bool), *(span.covers(times) for span in spans)], 0))


@dataclass(frozen=True)
class Plant(Span):
    """A foot that is stood on, from landing to lift-off. It rolls from heel to ball."""

    side: Side
    start: Seconds
    end: Seconds
    ball: Point  # the point of the ground under the ball of the flat foot
    slope: float = 0.0  # radians by which the ground rises ahead of the foot

    def placed(self, ball: Array) -> Self:
        return replace(self, ball=point(ball))


@dataclass(frozen=True)
class Contact(Span):
    """A part at rest: a hand, a knee, the seat, the back, or a foot that is down but not stood on."""

    part: str  # a key of HELD_JOINTS, with its side if it has one
    start: Seconds
    end: Seconds
    point: Point  # where its joint is held
    on: Literal["floor", "support"] = "floor"

    @property
    def kind(self) -> str:
        return self.part.partition(".")[0]

    @property
    def joint(self) -> str:
        return self.part.replace(self.kind, HELD_JOINTS[self.kind])

    def placed(self, where: Array) -> Self:
        return replace(self, point=point(where))


@dataclass(frozen=True)
class Grip(Span):
    """Two hands that move as one: clasped, or on a bar or a club."""

    start: Seconds
    end: Seconds
    apart: float  # from wrist to wrist


@dataclass(frozen=True)
class HandShape(Span):
    """The shape that a tracked hand keeps for a while."""

    side: Side
    start: Seconds
    end: Seconds
    name: str | None  # in configs/hands.toml, if it is close to one of those
    angles: tuple[float, ...]  # as in `body.hands`
