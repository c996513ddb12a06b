"""Choose where to cut, how long to take over the seam, and what the feet do in it.

A route says what bears the body across. Each is costed for every pair of cuts and every length at once, by
the acceleration that it takes. Arrays here are (pairs, lengths, ...).
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from refpipe.core.arrays import Array, Seconds, norm
from refpipe.core.rotations import UP, about, wrapped
from refpipe.core.skeleton import OUTWARD, SIDES, Side
from refpipe.splicing.curves import PROBES, cubic, effort, top_speed
from refpipe.splicing.ends import BEARING, Ends

LENGTHS = 0.08, 0.125, 0.17, 0.21, 0.25, 0.33, 0.42, 0.5, 0.63, 0.75, 0.92, 1.08, 1.25  # seconds
MOST_STEPS = 4  # enough to stop a run
HEAVY = 4  # the first so many of the BEARING parts cannot step: where both stretches rest on one, it stays
# A joint may go this many times as fast as it does beside the seam. One that is still there may go calmly.
QUICKER, CALM_MPS = 1.3, 0.24
STEPPING_MPS = 0.6  # and a leg that has to step may go this fast
KNEE_LEADS = 1.25  # a swinging knee goes this many times as fast as the point half way from hips to foot

# In metres and radians, the gap and the twist between two plants of one foot that can be made one plant.
# A brief plant gives more, since no pose that is far from the seam changes with it.
GIVES, BRIEF_GIVES, BRIEF = (0.006, 0.018), (0.05, 0.35), 0.35
MOST_TURN = 0.2  # radians by which a stretch may be turned from its course, to stand in a long plant
QUICKEST_STEP: Seconds = 0.3
PEELING_OFF = 0.12  # metres of swing that take as long as leaving the ground, or landing
STANCE, LONGEST_STRIDE = 0.1, 0.58  # legs: a footprint's distance beside the hips, and its furthest from them

# Costs, in the units of `effort`.
A_SECOND, A_STEP, UNSUPPORTED_SECOND = 10.0, 3.0, 150.0
HURRIED_STEP = 500.0  # for one in half of the quickest time
A_FOOT = 0.03  # its share of the effort: a swing is quick by nature
MOVED, TOO_FAST, TWISTED = 40.0, 40.0, 150.0  # for a second squared, twice the limit, and a radian squared
# For a metre squared: by which the hips double back or a plant gives way; and by which a leg is too short.
ASTRAY, OVERREACH = 500.0, 2000.0


@dataclass(frozen=True)
class Swing:
    """A foot's way through the air, between two shares of the seam."""

    side: Side
    begins: float
    ends: float
    is_step: bool  # from one plant to another
    footprint: Array | None = None  # where it lands, unless it goes to where the next stretch has it


@dataclass(frozen=True)
class Plan:
    cost: float
    end: int  # the last frame of the earlier stretch
    start: int  # the first of the later one
    frames: int  # from the one to the other
    turn: float  # these two place the later stretch
    offset: Array
    swings: tuple[Swing, ...]  # a foot that has none stays where it is planted


@dataclass(frozen=True)
class Route:
    """The feet that are stood on in turn, by their columns; or else one of the BEARING parts; or nothing."""

    feet: tuple[int, ...] = ()
    rest: int | None = None

    def is_open(self, before: Ends, after: Ends) -> Array:
        shared = before.resting & after.resting
        if self.rest is not None:
            return np.asarray(shared[:, self.rest] & ~shared[:, : min(self.rest, HEAVY)].any(1))
        stands = before.planted[:, self.feet[0]] & after.planted[:, self.feet[-1]] if self.feet else True
        return np.asarray(stands & ~shared[:, :HEAVY].any(1))


ROUTES = (
    *(
        Route(tuple((first + n) % 2 for n in range(count + 1)))
        for count in range(MOST_STEPS)
        for first in (0, 1)
    ),
    *(Route(rest=part) for part in range(len(BEARING))),
    Route(),
)


@dataclass(frozen=True)
class _Stop:
    """Where a foot is, at one end of a swing."""

    column: int
    place: Array
    velocity: Array
    planted: Array  # (pairs, 1)
    is_made_up: bool = False

    @classmethod
    def of(cls, ends: Ends, column: int, shift: Array) -> "_Stop":
        planted = ends.planted[:, column, None]
        velocity = ends.ball_velocities[:, None, column] * ~planted[..., None]
        return cls(column, ends.balls[:, None, column] + shift, velocity, planted)


class _Costed:
    """One route, for the pairs of cuts that it is open to."""

    def __init__(self, route: Route, before: Ends, after: Ends, seconds: Array, leg: float) -> None:
        self.route, self.before, self.seconds, self.leg = route, before, seconds[None], leg
        self.is_brief = np.minimum(before.planted_for, after.planted_for) <= BRIEF
        self.turn = self._turn(after)
        self.after = after.turned(self.turn)
        self.shift = np.broadcast_to(self._shift(), (len(self.turn), len(seconds), 3))
        self.swings = self._swings()
        self.stays = [self._stays(*swing) for swing in self.swings]
        self.slots = self._slots()

    def _turn(self, after: Ends) -> Array:
        """A stretch keeps the course of the last, unless it must line up with a foot that stands for long."""
        if len(self.route.feet) != 1:
            return np.zeros(len(after.frame))
        (foot,) = self.route.feet
        return np.where(self.is_brief[:, foot], 0, wrapped(self.before.toes - after.toes)[:, foot])

    def _shift(self) -> Array:
        before, after, feet = self.before, self.after, self.route.feet
        if self.route.rest is not None:
            return np.asarray((before.rests - after.rests)[:, None, self.route.rest] * [1, 1, 0])
        if len(feet) == 1:
            return np.asarray((before.balls - after.balls)[:, None, feet[0]] * [1, 1, 0])
        mean = (before.velocities + after.velocities)[:, None, 0] / 2
        return np.asarray(mean * [1, 1, 0] * self.seconds[..., None])

    def _hips(self, share: Array | float) -> Array:
        leaving, arriving = (
            one.velocities[:, None, 0] * self.seconds[..., None] for one in (self.before, self.after)
        )
        start, end = self.before.points[:, None, 0], self.after.points[:, None, 0] + self.shift
        return np.asarray(cubic(start, end, leaving, arriving, np.asarray(share)[..., None]) * [1, 1, 0])

    def _swings(self) -> list[tuple[_Stop, _Stop]]:
        """While each foot is stood on, the other goes from the stop before it to the stop after."""
        feet, still = self.route.feet or (0, 1), np.zeros_like(self.shift)
        first = [_Stop.of(self.before, column, still) for column in (1 - feet[0], feet[0])]
        last = [_Stop.of(self.after, column, self.shift) for column in (feet[-1], 1 - feet[-1])]
        if len(feet) == 1:
            return [(first[0], last[1])]
        from_hips = [
            (stop.place - self._hips(share)) * [0, 1, 0] for stop, share in ((first[1], 0), (last[0], 1))
        ]
        between = []
        for foot, share in list(zip(feet, np.linspace(0, 1, len(feet)), strict=True))[1:-1]:
            beside = (
                OUTWARD[SIDES[foot]] * STANCE * self.leg + from_hips[0] * (1 - share) + from_hips[1] * share
            )
            between.append(
                _Stop(foot, self._hips(share) + beside, still, np.ones_like(first[0].planted), True)
            )
        stops = [*first, *between, *last]
        return list(zip(stops, stops[2:], strict=False))

    def _twist(self, column: int) -> Array:
        return np.asarray(abs(wrapped(self.before.toes - self.after.toes))[:, column, None])

    def _stays(self, start: _Stop, end: _Stop) -> Array:
        gap, twist = np.where(self.is_brief[:, start.column, None], BRIEF_GIVES, GIVES).T[..., None]
        is_near = (norm(end.place - start.place) <= gap) & (self._twist(start.column) <= twist)
        return np.asarray(is_near & start.planted & end.planted & (not (start.is_made_up or end.is_made_up)))

    def _slots(self) -> list[tuple[Array, Array]]:
        """Share the seam out. Feet that bear nothing go together, unless both must leave the ground."""
        needs = [
            (norm(end.place - start.place) + PEELING_OFF * (start.planted * 1.0 + end.planted)) * ~stays
            + 1e-6
            for (start, end), stays in zip(self.swings, self.stays, strict=True)
        ]
        edges = np.cumsum([0 * needs[0], *needs], 0) / np.sum(needs, 0)
        in_turn = bool(self.route.feet) | (self.before.planted & self.after.planted).all(1)[:, None]
        return [
            (np.where(in_turn, begins, 0), np.where(in_turn, ends, 1)) for begins, ends in pairwise(edges)
        ]

    def _of_the_body(self) -> Array:
        before, after, seconds = self.before, self.after, self.seconds[..., None]
        gap = (after.points - before.points)[:, None] + self.shift[:, :, None]
        way = gap, before.velocities[:, None], after.velocities[:, None], seconds
        limit = QUICKER * np.maximum(np.maximum(before.fastest, after.fastest), CALM_MPS)[:, None]
        path = np.array([self._hips(share) for share in PROBES])
        doubled_back = norm(np.diff(path, axis=0)).sum(0) - norm(path[-1] - path[0])
        too_fast = (top_speed(*way) / limit - 1).max(-1).clip(0)
        return np.asarray(effort(*way).mean(-1) + TOO_FAST * too_fast + ASTRAY * doubled_back**2)

    def _too_fast(self, column: int, foot: Array) -> Array:
        """Return by how much a swinging foot of this speed, or its knee, is over its limit."""
        before, after = self.before, self.after
        hips = norm(self._hips(1.0) - self._hips(0.0)) / self.seconds
        knees, feet = (
            QUICKER * np.maximum(one, other)[:, column, None].clip(STEPPING_MPS)
            for one, other in (
                (before.fastest_knees, after.fastest_knees),
                (before.fastest_feet, after.fastest_feet),
            )
        )
        return np.asarray((np.maximum(foot / feet, KNEE_LEADS * (foot + hips) / 2 / knees) - 1).clip(0))

    def _of_the_feet(self) -> Array:
        cost = np.zeros(self.shift.shape[:2])
        for (start, end), stays, (begins, ends) in zip(self.swings, self.stays, self.slots, strict=True):
            gap, seconds = end.place - start.place, np.maximum((ends - begins) * self.seconds, 1e-3)
            is_step = start.planted & end.planted
            swung = A_FOOT * effort(gap, start.velocity, end.velocity, seconds) + A_STEP * is_step
            swung += HURRIED_STEP * is_step * (QUICKEST_STEP / seconds - 1).clip(0)
            swung += TOO_FAST * self._too_fast(
                start.column, top_speed(gap, start.velocity, end.velocity, seconds)
            )
            cost += np.where(stays, ASTRAY * norm(gap) ** 2 + TWISTED * self._twist(start.column) ** 2, swung)
        return cost

    def _of_the_support(self) -> Array:
        feet, before, after = self.route.feet, self.before, self.after
        if not feet:
            # A body that rests at either end can take its time, where one in the air cannot.
            flies = ~(before.resting | after.resting).any(1)
            could_stand = before.planted.any(1) * 1.0 + after.planted.any(1)
            a_second = (UNSUPPORTED_SECOND * flies + A_SECOND) * (1 + could_stand) * (self.route.rest is None)
            return np.asarray(a_second[:, None] * self.seconds)
        stood_on = [_Stop.of(before, feet[0], 0 * self.shift), *(end for _, end in self.swings)]
        cost = A_STEP * (len(feet) - 1) + TWISTED * self.turn[:, None] ** 2
        for stop, slot in zip(stood_on, self.slots, strict=False):
            reach = np.max([norm((stop.place - self._hips(share))[..., :2]) for share in slot], 0)
            cost = cost + OVERREACH * (reach - LONGEST_STRIDE * self.leg).clip(0) ** 2
        if len(feet) == 1:
            twist = self._twist(feet[0])
            is_lined_up = (abs(self.turn[:, None]) <= MOST_TURN) & (twist <= BRIEF_GIVES[1])
            return np.where(is_lined_up, cost + TWISTED * twist**2, np.inf)
        return np.asarray(cost)

    def plans(self, frames: Array) -> Iterator[Plan]:
        """Yield the cheapest plan of each length."""
        before, after = self.before, self.after
        costs = self._of_the_body() + self._of_the_feet() + self._of_the_support() + A_SECOND * self.seconds
        costs += MOVED * (before.moved**2 + after.moved**2)[:, None]
        for length, pair in enumerate(costs.argmin(0)):
            at, facing, turn = (pair, length), about(UP, before.facing[pair]), before.facing - after.facing
            swings = tuple(
                Swing(
                    SIDES[end.column],
                    float(begins[at]),
                    float(ends[at]),
                    bool((start.planted & end.planted)[pair, 0]),
                    before.origin[pair] + facing @ end.place[at] if end.is_made_up else None,
                )
                for (start, end), stays, (begins, ends) in zip(
                    self.swings, self.stays, self.slots, strict=True
                )
                if not stays[at]
            )
            offset = (
                before.origin[pair] + facing @ self.shift[at] - about(UP, turn[pair]) @ after.origin[pair]
            )
            cuts = int(before.frame[pair]), int(after.frame[pair])
            yield Plan(float(costs[at]), *cuts, int(frames[length]), float(turn[pair]), offset, swings)


def plans(before: Ends, after: Ends, fps: float, leg: float) -> list[Plan]:
    """Return ways to join two stretches, the cheapest first. Each makes up one frame or more."""
    frames = np.unique(np.rint(np.array(LENGTHS) * fps).clip(2))
    ends, starts = np.indices((len(before.frame), len(after.frame))).reshape(2, -1)
    before, after, found = before[ends], after[starts], list[Plan]()
    for route in ROUTES:
        if (is_open := route.is_open(before, after)).any():
            found += _Costed(route, before[is_open], after[is_open], frames / fps, leg).plans(frames)
    return sorted(found, key=lambda plan: plan.cost)
