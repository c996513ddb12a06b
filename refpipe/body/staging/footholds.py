"""Choose where each foot lands on a mesh. Steps stretch along the way that was walked, so that soles fit."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from refpipe.body.staging.scenery import HEADROOM, STEPS_UP, Mesh
from refpipe.body.staging.stance import ahead_of, facing
from refpipe.body.travel import SWAY
from refpipe.core.arrays import Array, interpolate, norm, smooth, unit
from refpipe.core.contacts import Contact, Ground, point
from refpipe.core.motion import Motion
from refpipe.core.rotations import UP, heading
from refpipe.core.skeleton import Body

# Lengths here are in legs.
# Places are tried this far apart, and this far either way from where the step before would put the foot.
GRAIN, FURTHEST = 0.01, 1.0
# What a heel and a toe keep from a riser. Coming down, a heel needs room to drop past the step above.
HEEL_MARGIN, TOE_MARGIN = 0.045, 0.016
# What a gap under the sole counts for at each point, from the margin behind the heel to that past the toe.
# A foot can do without its heel or its toes, but not without its ball.
SUPPORT = np.array([0.002, 0.01, 0.01, 0.01, 0.01, 0.03, 0.9, 0.01, 0.002])
UNSEEN_GAP, CLEAR_GAP = 0.004, 0.02
STEEPEST = np.radians(35)  # no foot stands on more, so it is an edge
HALF_A_FOOT = 0.045  # across
# Costs are in units of a step that is doubled in length. A gap under the whole sole costs this many.
NO_FOOTHOLD = 4.0
# A step climbs this much with ease, or this share of its length up a slope. Each further HARDER costs one.
EASY_RISE, EASY_GRADE, HARDER = 0.24, 0.3, 0.1
# A step that was filmed rising this much is on stairs, and costs this much if it no longer rises.
A_RISER, NO_LONGER_CLIMBS = 0.08, 0.5
# A step that is longer than a shuffle keeps this share of its length, and grows to no more than a leg.
SHUFFLE, SHORTEST_SHARE, OUT_OF_THE_QUESTION = 0.15, 0.25, 20.0
# Treads set the length of a step. If that cost in full, a walk would mince to stay short of the stairs.
ON_STAIRS = 0.08
USUAL_STEP = 0.35  # a shorter one stretches as readily as this
START_GIVES = 0.15  # moving the first foot this far costs one
GOES_SOMEWHERE = 0.5


@dataclass(frozen=True)
class Foothold:
    ground: Ground
    bank: float = 0.0  # radians by which the ground rises to the foot's left
    found: bool = True  # or else it is off the mesh, and keeps the level of the step before


def ahead_in(motion: Motion, plant: Contact[Ground]) -> Array:
    return ahead_of(heading(motion.at((plant.start + plant.end) / 2)[plant.part]))


class _Way:
    """The line that the body travels along, carried straight on at both ends."""

    def __init__(self, motion: Motion) -> None:
        leg, self._times = motion.body.leg, motion.times
        self._hips = smooth(motion.pose.hips * [1, 1, 0], SWAY / motion.step)
        self._along = np.r_[0, np.cumsum(norm(np.diff(self._hips, axis=0)) + 1e-9)]
        if self._along[-1] > GOES_SOMEWHERE * leg:
            spans = [[0, GOES_SOMEWHERE * leg], [self._along[-1] - GOES_SOMEWHERE * leg, self._along[-1]]]
            self._ends = unit(np.diff(interpolate(np.array(spans), self._along, self._hips), axis=1)[:, 0])
        else:  # its sway leads nowhere
            self._along, self._ends = self._along * 1e-6, np.tile(ahead_of(facing(motion.pose)[0]), (2, 1))
            self._hips = np.tile(self._hips[0], (len(self._hips), 1))

    def at(self, along: Array) -> Array:
        before, beyond = np.minimum(along, 0), np.maximum(along - self._along[-1], 0)
        inside = interpolate(along, self._along, self._hips)
        return inside + np.outer(before, self._ends[0]) + np.outer(beyond, self._ends[1])

    def reached_by(self, plant: Contact[Ground], leg: float) -> float:
        along = np.interp((plant.start + plant.end) / 2, self._times, self._along)
        behind, here, before = self.at(along + np.array([-1, 0, 1]) * SHUFFLE * leg)
        return float(along + (plant.target.ball - here) @ unit(before - behind))


@dataclass(frozen=True)
class _Tried:
    """One foot, laid on the mesh in many places."""

    balls: Array
    slopes: Array
    misfits: Array  # from 0 for a sole that touches all over, to about 1
    found: Array
    riser: float  # the tallest among them


def _tried(body: Body, mesh: Mesh, places: Array, ahead: Array) -> _Tried:
    """Lay the sole level, or along the slope, as low as it goes. `places` are at the level so far."""
    leg, heel = body.leg, -body.ball - body.heel
    along = np.r_[heel - HEEL_MARGIN * leg, np.linspace(heel, 0, 6), body.toe, body.toe + TOE_MARGIN * leg]
    points = places[:, None] + np.outer(along, ahead) + UP * STEPS_UP * leg
    heights = mesh.heights(points, HEADROOM * leg)
    found, heights = np.isfinite(heights).any(1), np.where(np.isnan(heights), places[:, 2:], heights)
    fitted = np.polyfit(along, heights.T, 1)[0].clip(-np.tan(STEEPEST), np.tan(STEEPEST))
    grades = np.array([np.zeros(len(places)), fitted.round(4)])
    under = heights - grades[..., None] * along
    gaps = (under.max(-1, keepdims=True) - under) / leg
    misfits = ((gaps - UNSEEN_GAP) / CLEAR_GAP).clip(0, 1) @ SUPPORT
    best = (misfits + 1e-3 * gaps.mean(-1)).argmin(0), np.arange(len(places))
    balls = np.column_stack([places[:, :2], under.max(-1)[best]])
    riser = float(abs(np.diff(heights[:, -3])).max(initial=0))
    return _Tried(balls, np.arctan(grades[best]), misfits[best], found, riser)


def _step_costs(before: _Tried, now: _Tried, stretch: Array, length: float, rise: float, leg: float) -> Array:
    """Return the cost of going from each place to each. The step was filmed with this length and rise."""
    rises, riser = abs(now.balls[:, 2] - before.balls[:, 2, None]), max(before.riser, now.riser)
    on_stairs = np.minimum(rises, riser) > A_RISER * leg
    costs = (stretch / max(length, USUAL_STEP * leg)) ** 2 * np.where(on_stairs, ON_STAIRS, 1)
    if length > SHUFFLE * leg:
        too_short, too_long = length + stretch < SHORTEST_SHARE * length, length + stretch > max(length, leg)
        costs += OUT_OF_THE_QUESTION * (too_short | (too_long & (stretch > SHUFFLE * leg)))
    # One riser costs nothing, however tall.
    easy = max(EASY_RISE * leg, abs(rise), riser if riser > A_RISER * leg else EASY_GRADE * length)
    costs += (np.maximum(rises - easy, 0) / (HARDER * leg)) ** 2
    return costs + NO_LONGER_CLIMBS * (abs(rise) > A_RISER * leg) * (rises < A_RISER * leg / 2)


def _bank(mesh: Mesh, ball: Array, ahead: Array, leg: float) -> float:
    aside = np.cross(UP, ahead) * HALF_A_FOOT * leg
    left, right = mesh.heights(ball + np.array([aside, -aside]) + UP * STEPS_UP * leg, HEADROOM * leg)
    bank = float(np.arctan2(left - right, 2 * HALF_A_FOOT * leg))
    return bank if abs(bank) < STEEPEST else 0.0


def start_level(mesh: Mesh, place: Array, leg: float) -> float:
    """Return the height of the mesh where a body is put, however far over or under that it is."""
    tried = np.array([place + UP * STEPS_UP * leg, [*place[:2], mesh.top + leg]])
    return float(next((h for h in mesh.heights(tried, HEADROOM * leg) if np.isfinite(h)), place[2]))


def footholds(motion: Motion, plants: Sequence[Contact[Ground]], mesh: Mesh) -> list[Foothold]:
    """Find the footholds of least cost, by dynamic programming. The plants are in the order of landing."""
    if not plants:
        return []
    leg, way = motion.body.leg, _Way(motion)
    spread = np.arange(-round(FURTHEST / GRAIN), round(FURTHEST / GRAIN) + 1) * GRAIN * leg
    along = [way.reached_by(plant, leg) for plant in plants]
    level = start_level(mesh, motion.pose.hips[0] * [1, 1, 0], leg)
    shifts, costs = spread, (spread / (START_GIVES * leg)) ** 2
    tried, came_from = list[_Tried](), list[Array]()
    for number, plant in enumerate(plants):
        earlier, shifts = shifts, shifts[costs.argmin()] + spread
        places = plant.target.ball + way.at(along[number] + shifts) - way.at(np.array([along[number]]))
        places[:, 2] = tried[-1].balls[costs.argmin(), 2] if tried else level
        now = _tried(motion.body, mesh, places, ahead_in(motion, plant))
        if tried:
            length = along[number] - along[number - 1]
            rise = plant.target.ball[2] - plants[number - 1].target.ball[2]
            ways = costs[:, None] + _step_costs(tried[-1], now, shifts - earlier[:, None], length, rise, leg)
            came_from.append(ways.argmin(0))
            costs = ways.min(0)
        costs = costs + NO_FOOTHOLD * now.misfits
        tried.append(now)
    chosen = [int(costs.argmin())]
    for choices in reversed(came_from):
        chosen.insert(0, int(choices[chosen[0]]))
    return [
        Foothold(
            Ground(point(one.balls[n]), float(one.slopes[n]), plant.target.on),
            _bank(mesh, one.balls[n], ahead_in(motion, plant), leg),
            bool(one.found[n]),
        )
        for plant, one, n in zip(plants, tried, chosen, strict=True)
    ]
