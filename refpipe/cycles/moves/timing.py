"""A shape at the tempo of the loops that it joins, with its footfalls on whole poses."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.integrate import cumulative_trapezoid
from scipy.interpolate import CubicSpline, PchipInterpolator

from refpipe.core.arrays import Array, Seconds, ease
from refpipe.core.skeleton import OTHER, SIDES, Side
from refpipe.cycles.moves.ends import End
from refpipe.cycles.moves.shape import Shape, Step

# A game wants a turn or a jump this much sooner over than people make one, outside any flight.
ON_THE_SPOT = 0.78
FEWEST = 3  # poses in a step
PAD: Seconds = 0.3  # of each loop is kept around a move, so that smoothing sees no end
JOINS: Seconds = 0.12  # over which a move parts from a loop


@dataclass(frozen=True)
class Timing:
    shape: Shape
    steps: tuple[Step, ...]  # the shape's, at these times. One that lands in the last loop never does here
    seconds: Seconds
    frame: Seconds
    times: Array  # of the samples
    shape_times: Array  # for each of them

    def _along(self, curve: Array, shape_times: Array) -> Array:
        return np.asarray(CubicSpline(self.shape.times, curve)(shape_times))

    def of(self, curve: Array) -> Array:
        return self._along(curve, self.shape_times)

    def of_foot(self, curve: Array, side: Side) -> Array:
        """Each foot has its own timing, since rounding may have moved its events against the other's."""
        own = [(new, old) for new, old in zip(self.steps, self.shape.steps, strict=True) if new.side == side]
        knots = {t: u for new, old in own for t, u in ((new.lifts, old.lifts), (new.lands, old.lands))}
        knots = {t: u for t, u in knots.items() if 0 < t < self.seconds and 0 < u < self.shape.seconds}
        knots |= {0: 0, self.seconds: self.shape.seconds}
        return self._along(curve, np.interp(self.times, *np.array(sorted(knots.items())).T))

    @property
    def left(self) -> Array:
        """How far each sample has parted from the first loop. For a whole frame it does not."""
        return ease((self.times - self.frame) / JOINS)

    @property
    def arrived(self) -> Array:
        return 1 - ease((self.seconds - self.frame - self.times) / JOINS)

    def added(self, curve: Array) -> Array:
        """Return what a shape adds to the loops, and nothing where they take over."""
        return np.asarray((self.of(curve).T * self.left * (1 - self.arrived)).T)

    def rising(self, share: Array) -> Array:
        """Return a share that goes from 0 in the first loop to 1 in the last."""
        return np.asarray(1 - (1 - self.of(share).T * self.left) * (1 - self.arrived)).T

    @property
    def going(self) -> Array:
        return self.rising(self.shape.going).clip(0, 1)


def between(shape: Shape, multiples: list[float]) -> Array:
    """Go from the first multiple to the last. The smaller has more say: a step can always be made shorter."""
    return np.asarray(1 / np.interp(shape.going, [0, 1], [1 / multiples[0], 1 / multiples[-1]]))


def tempos(shape: Shape, ends: tuple[End, End], cadence: float) -> Array:
    """Return how many times as long the shape takes, at each of its samples."""
    own = [end.seconds / 2 / step for end, step in zip(ends, shape.step_seconds, strict=True) if end.is_gait]
    if own:
        return between(shape, own)
    in_the_air = np.all([(shape.times > step.lifts) & (shape.times < step.lands) for step in shape.steps], 0)
    return np.where(in_the_air, 1, ON_THE_SPOT / np.sqrt(cadence))


def _overlap(ends: tuple[End, End], step: Step, shaped: Seconds, going: float) -> Seconds:
    """Return how long after the other foot has landed this one lifts, as each gait would have it."""
    first, last = (end.overlap(step.side) if end.is_gait else shaped for end in ends)
    return first + (last - first) * going


def timed(shape: Shape, tempo: Array, ends: tuple[End, End], fps: float, on: int) -> Timing:
    """Each pose is held for `on` frames."""
    pose, passed = on / fps, cumulative_trapezoid(tempo, shape.times, initial=0)
    # Landings time the body, and so does the first lift from a stand.
    marks = [0, shape.steps[0].lifts * (not ends[0].is_gait), *(step.lands for step in shape.steps)]
    old = np.unique(np.clip([*marks, shape.seconds], 0, shape.seconds).round(6))
    new = pose * np.r_[0, np.diff(np.interp(old, shape.times, passed) / pose).round().clip(FEWEST).cumsum()]

    steps, landed = list[Step](), dict.fromkeys(SIDES, -np.inf) | {OTHER[shape.steps[0].side]: 0.0}
    for step, before in zip(shape.steps, (0.0, *(one.lands for one in shape.steps)), strict=False):
        lifts, lands, other = np.interp([step.lifts, step.lands, before], old, new).tolist()
        lands = np.inf if step.lands > shape.seconds + 1e-6 else lands
        if (steps or ends[0].is_gait) and step.lands != before:
            going = float(np.interp(before, shape.times, shape.going))
            lifts = other + pose * round(_overlap(ends, step, lifts - other, going) / pose)
            if ends[0].is_gait and landed[step.side] == 0 and ends[0].overlap(step.side) < 0:
                # A runner is past that foot in no time, however long the other then takes to land.
                lifts = min(lifts, ends[0].stance(step.side))
            lifts = min(max(lifts, landed[step.side] + pose), min(lands, new[-1]) - pose)
        steps.append(replace(step, lifts=lifts, lands=lands))
        landed[step.side] = lands
    sample = ends[0].motion.step
    times = np.arange(-round(PAD / sample), round((new[-1] + PAD) / sample) + 1) * sample
    shape_times = PchipInterpolator(new, old)(times.clip(0, new[-1]))
    return Timing(shape, tuple(steps), float(new[-1]), 1 / fps, times, shape_times)
