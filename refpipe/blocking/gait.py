"""Walks and runs: which footfalls are steps, and the four keys of each."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from refpipe.blocking.events import Event, Pause
from refpipe.core.arrays import Array, Seconds, dot, interpolate, norm, unit
from refpipe.core.contacts import Contact, Ground
from refpipe.core.motion import Motion
from refpipe.core.rotations import UP
from refpipe.core.skeleton import OTHER, Joints

LONGEST_STEP: Seconds = 1.5
# In legs: how far a foot must get from behind the other to ahead of it, for that to be a step.
PASSING_REACH = 0.12
# A foot that swings further out than this, in legs, is kicking or balancing.
WIDEST_STEP = 0.62
# With both feet down for this long, and the hips moving less than this many legs, the walk has stopped.
STOP: Seconds = 0.3
STOP_REACH = 0.1
SHORTEST_WALK = 1.1  # legs
# Keys of a walk any closer than this read as one pose.
WALK_SPACING: Seconds = 0.075
RUN_SPACING: Seconds = 0.03
TOGETHER: Seconds = 0.12  # feet that land this close together have jumped
# In legs: how far the free foot must swing for a step, and where the user says that it is a gait.
LEAST_SWING, LEAST_FORCED_SWING = 0.25, 0.1
CUT_STEP: Seconds = 0.45  # at an end of the clip, a step this short has had no time to swing
FREE_FOOT_SHARE = 0.1  # of the way that a step goes; it decides when the hips stay on the spot
# Steps that fill these shares of the clip are a walk: two of them, and one with its neighbours cut off.
FILLS_MUCH, FILLS_MOST = 0.6, 0.8
# As shares of a step: where `down` and `passing` usually are, and the latest that `down` may be.
USUAL_DOWN, LATEST_DOWN, USUAL_PASSING = 0.15, 0.35, 0.6
# A run's step lasts less than this, with both feet down for less than this.
LONGEST_RUN_STEP, LONGEST_OVERLAP = 0.5, 0.02


@dataclass(frozen=True)
class Gait:
    """An unbroken run of steps."""

    action: Literal["walk", "run"]
    start: Seconds
    end: Seconds
    events: list[Event]
    pauses: list[Pause]


@dataclass(frozen=True)
class _Step:
    """From one foot's landing to the other's. At the ends of a clip, either may be out of sight."""

    support: Contact[Ground]
    start: Seconds
    end: Seconds
    lead: Array  # how far the free ankle is ahead of the planted one, in legs, at each of `samples`
    samples: slice
    way: Array
    width: float  # the furthest that the ankles are apart, across the way, in legs

    @property
    def passes(self) -> bool:
        return bool(self.lead[0] < -PASSING_REACH and self.lead[-1] > PASSING_REACH)

    @property
    def swing(self) -> float:
        return float(self.lead[-1] - self.lead[0])


def _step(motion: Motion, at: Joints, support: Contact[Ground], landing: Contact[Ground] | None) -> _Step:
    times = motion.times
    end = landing.start if landing else min(float(times[-1]), support.start + LONGEST_STEP)
    start = max(support.start, end - LONGEST_STEP)
    lifts = max(
        (p.end for p in motion.plants if p.side != support.side and start < p.end < end), default=start
    )
    shifted = np.diff(interpolate(np.array([start, lifts]), times, at["hips"]), axis=0)[0, :2]
    if lifts - start > STOP and norm(shifted) < STOP_REACH * motion.body.leg:
        start = lifts - motion.step
    first = min(int(np.searchsorted(times, start)), len(times) - 2)
    samples = slice(first, max(int(np.searchsorted(times, end)) + 1, first + 2))
    free, planted = at[f"ankle.{OTHER[support.side]}"][samples], at[f"ankle.{support.side}"][samples]
    hips = at["hips"][samples]
    way = unit((hips[-1] - hips[0] + FREE_FOOT_SHARE * (free[-1] - free[0])) * [1, 1, 0])
    apart = (free - planted) / motion.body.leg
    return _Step(
        support, start, end, dot(apart, way), samples, way, float(abs(dot(apart, np.cross(way, UP))).max())
    )


def _chains(motion: Motion, at: Joints, forced: bool) -> list[list[_Step]]:
    """Return the runs of steps in which the feet take turns."""
    plants = sorted(motion.plants, key=lambda plant: (plant.start, plant.end))
    chains: list[list[_Step]] = [[]]
    for support, landing in zip(plants, [*plants[1:], None], strict=False):
        if landing and (landing.side == support.side or landing.start - support.start < TOGETHER):
            chains.append([])
            continue
        step = _step(motion, at, support, landing)
        if step.start > support.start:  # the first step from standing
            chains.append([])
        at_edge = step.start <= motion.times[0] + 1e-6 or step.end >= motion.times[-1] - 1e-6
        strides = (
            step.swing > LEAST_FORCED_SWING
            if forced
            else step.swing > LEAST_SWING and step.width < WIDEST_STEP
        )
        if strides or (at_edge and step.end - step.start < CUT_STEP):
            chains[-1].append(step)
        else:
            chains.append([])

    def is_gait(chain: list[_Step]) -> bool:
        passes = sum(step.passes for step in chain)
        covered = sum(step.end - step.start for step in chain) / np.ptp(motion.times)
        # Two steps on the spot, in the middle of an action, are footwork: each gets a contact and no more.
        goes = (
            norm(np.ptp(at["hips"][chain[0].samples.start : chain[-1].samples.stop], axis=0))
            / motion.body.leg
        )
        walks = bool(passes > 2 or goes > SHORTEST_WALK or covered > FILLS_MUCH)
        return forced or (passes >= 2 and walks) or (passes == 1 and len(chain) > 2 and covered > FILLS_MOST)

    return [chain for chain in chains if chain and is_gait(chain)]


def _crossing(times: Array, values: Array) -> Seconds | None:
    """Return when values last rise through zero."""
    rises = np.flatnonzero((values[:-1] <= 0) & (values[1:] > 0))
    if not len(rises):
        return None
    return float(np.interp(0, values[rises[-1] : rises[-1] + 2], times[rises[-1] : rises[-1] + 2]))


def _peak(times: Array, values: Array, start: Seconds, end: Seconds) -> Seconds | None:
    """Return when values are highest between two times, unless that is at an end of the clip."""
    inside = np.flatnonzero((times >= start) & (times <= end))
    best = inside[values[inside].argmax()] if len(inside) else 0
    return float(times[best]) if 0 < best < len(times) - 1 else None


def _lift_off(motion: Motion, step: _Step) -> Seconds | None:
    """Return when the other foot leaves the ground, if that is during this step."""
    ends = [p.end for p in motion.plants if p.side != step.support.side and step.start < p.end < step.end]
    return max(ends, default=None)


def _walk_times(motion: Motion, at: Joints, step: _Step, landed: bool, lands: bool) -> list[Seconds | None]:
    times, free = motion.times[step.samples], OTHER[step.support.side]
    length, down = step.end - step.start, _lift_off(motion, step)
    passing = _crossing(times, step.lead)
    shin = dot((at[f"ankle.{free}"] - at[f"knee.{free}"])[step.samples], step.way)
    up = _crossing(times, shin)
    if landed and lands:
        down = min(down or step.start + USUAL_DOWN * length, step.start + LATEST_DOWN * length)
        passing = passing or step.start + USUAL_PASSING * length
        up = up if up and up > passing else (passing + step.end) / 2
    elif passing and lands and not (up and up > passing):
        up = (passing + step.end) / 2
    if not landed and step.support.start < step.start:
        down = None
    if down and passing and down > passing:
        down = None if not landed else down
    if not landed and step.lead[0] > -PASSING_REACH and down:  # setting off from standing
        down = passing = None
    return [down, passing, up]


def _run_times(motion: Motion, at: Joints, step: _Step) -> list[Seconds | None]:
    side, height = step.support.side, at["hips"][:, 2]
    knees = dot((at[f"knee.{OTHER[side]}"] - at[f"knee.{side}"])[step.samples], step.way)
    middle = (step.support.start + step.support.end) / 2
    down = _peak(motion.times, -height, step.start, min(step.support.end, step.end))
    up = _peak(motion.times, height, max(middle, down or 0), step.end)
    return [down, _crossing(motion.times[step.samples], knees), up]


def _spaced(times: list[Seconds], low: Seconds, high: Seconds, gap: Seconds) -> list[Seconds]:
    """Push times apart, in order, within the two ends."""
    gap = min(gap, (high - low) / (len(times) + 1))
    spaced = list(times)
    for i in range(len(spaced)):
        spaced[i] = max(spaced[i], (spaced[i - 1] if i else low) + gap)
    for i in reversed(range(len(spaced))):
        spaced[i] = min(spaced[i], (spaced[i + 1] if i + 1 < len(spaced) else high) - gap)
    return spaced


def _is_run(step: _Step) -> bool:
    """In a run a foot has left the ground by the time that the other lands."""
    return step.support.end < step.end + LONGEST_OVERLAP and step.end - step.start < LONGEST_RUN_STEP


def _gait(
    motion: Motion, at: Joints, chain: list[_Step], action: Literal["walk", "run"] | None, even: bool
) -> Gait:
    first, last = float(motion.times[0]), float(motion.times[-1])
    whole = [step for step in chain if step.end < last - 1e-6] or chain
    flights = np.array([_is_run(step) for step in whole], float)
    middles = np.array([step.start for step in whole])
    events, pauses, running = [], [], 0.0
    for step in chain:
        side = step.support.side
        landed = step.start == step.support.start and step.start > first + 1e-6
        lands = any(p.start == step.end for p in motion.plants)
        runs = action == "run" if action else flights[np.argsort(abs(middles - step.start))[:3]].mean() > 0.5
        running += runs * (step.end - step.start)
        found = _run_times(motion, at, step) if runs else _walk_times(motion, at, step, landed, lands)
        if even and landed and lands:
            found = list(np.linspace(step.start, step.end, 5)[1:4])
        named = {
            kind: time
            for kind, time in zip(("down", "passing", "up"), found, strict=True)
            if time is not None
        }
        gap = RUN_SPACING if runs else WALK_SPACING
        low, high = step.start - gap * (not landed), step.end + gap * (not lands)
        if landed:
            events.append(Event(step.start, "contact", side))
            if not runs and (lift_off := _lift_off(motion, step)):
                pauses.append(Pause(step.start, lift_off, "double-support"))
        spaced = _spaced(list(named.values()), low, high, gap)
        events += [Event(time, kind, side) for kind, time in zip(named, spaced, strict=True)]  # type: ignore[arg-type]
    if any(p.start == chain[-1].end for p in motion.plants):
        events.append(Event(chain[-1].end, "contact", OTHER[chain[-1].support.side]))
    mostly_runs = running > (chain[-1].end - chain[0].start) / 2
    return Gait("run" if mostly_runs else "walk", chain[0].start, chain[-1].end, events, pauses)


def find_gaits(
    motion: Motion, action: Literal["walk", "run"] | None = None, even: bool = False
) -> list[Gait]:
    """Find the walks and runs in one stretch. With `action`, any feet that take turns are one."""
    at = motion.joints()
    return [_gait(motion, at, chain, action, even) for chain in _chains(motion, at, action is not None)]
