"""A loop, as the end of a move."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.interpolate import PchipInterpolator

from refpipe.core.arrays import Array, Seconds
from refpipe.core.contacts import INSTANT
from refpipe.core.motion import Motion
from refpipe.core.rotations import heading
from refpipe.core.skeleton import Side

FAR: Seconds = 100  # beyond any move


@dataclass(frozen=True)
class Print:
    """Where a foot stands, and for how long."""

    start: Seconds
    end: Seconds
    ball: Array
    turn: float

    def swings_to(self, other: "Print", times: Array) -> Array:
        return np.asarray((times > self.end + INSTANT) & (times < other.start - INSTANT))


@dataclass(frozen=True)
class End:
    motion: Motion  # laid out over the ground, with its first pose at time zero
    seconds: Seconds  # of one cycle
    is_gait: bool

    @cached_property
    def speed(self) -> float:
        return (
            float(self.motion.at(0.0).hips[1] - self.motion.at(self.seconds).hips[1])
            / self.seconds
            * self.is_gait
        )

    @cached_property
    def landings(self) -> Array:
        return np.sort([plant.start for plant in self.motion.plants])

    def stance(self, side: Side) -> Seconds:
        return next(p.end - p.start for p in self.motion.plants if p.side == side and p.start > 0)

    def overlap(self, side: Side) -> Seconds:
        """Return how long after the other foot lands this one lifts. In a run that is before."""
        own = next(plant for plant in self.motion.plants if plant.side == side and plant.start > 0)
        return own.end - float(self.landings[self.landings > own.start + INSTANT][0])

    def prints(self, side: Side) -> list[Print]:
        """An idle has one for each foot, which lasts."""
        found = []
        for plant in (plant for plant in self.motion.plants if plant.side == side):
            turn = float(heading(self.motion.at((plant.start + plant.end) / 2)[plant.part]))
            span = (plant.start, plant.end) if self.is_gait else (-FAR, FAR)
            found.append(Print(*span, np.array(plant.target.ball), turn))
        return found


def clock(times: Array, own: Array, loops: Array, at: Seconds, alike: Seconds) -> Array:
    """Return the loop's time at each of a move's. Its `own` events are the loop's, one for one.

    The loop has its first pose `at` one end of the move, and keeps its own pace until `alike`.
    """
    way = np.sign(alike - at)
    knots = {float(one): float(other) for one, other in zip(own, loops, strict=True) if abs(one) < FAR / 2}
    knots = {one: other for one, other in knots.items() if (one - at) * way > INSTANT}
    has_room = all(
        min((one - alike) * way, (other - alike + at) * way) > INSTANT for one, other in knots.items()
    )
    knots |= {at: 0.0} | ({alike: alike - at} if has_room else {})
    new, old = np.array(sorted(knots.items())).T
    # Beyond its events a loop goes on at its own pace.
    new, old = (
        np.r_[ends[0] - 1, ends[0] - 1e-3, ends, ends[-1] + 1e-3, ends[-1] + 1] for ends in (new, old)
    )
    inside = times.clip(new[0], new[-1])
    return np.asarray(PchipInterpolator(new, old)(inside) + times - inside)
