"""Measure the examples of a move, line them up by their footfalls, and take their mean."""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np

from refpipe.core.arrays import Array, Seconds, dot, ease, interpolate, norm, smooth, unit
from refpipe.core.rotations import UP, about, apply
from refpipe.core.skeleton import SIDES, Side
from refpipe.cycles.moves.shape import Shape, Step
from training.moves.finding import STANDING, Example
from training.moves.takes import RATE, Take

SHAPE_RATE = 30
# A blur of this many seconds takes out the bounce of the steps, and of the second their jolts.
STEPS_BLUR, JOLT_BLUR = 0.14, 0.05
FLAT_PERCENTILE = 10  # of an ankle's heights, below which its foot is flat
LOWEST_WITHIN: Seconds = 0.5  # of a jump's take-off or landing


def _seen(take: Take, start: str, end: str) -> Array:
    """Return the line between two joints, as the hips face."""
    return unit(apply(about(UP, -take.facing), take[end] - take[start]))


def _bow(take: Take) -> Array:
    lines = (_seen(take, *ends) for ends in (("pelvis", "chest"), ("spine", "shoulder"), ("head", "crown")))
    return np.column_stack([np.arctan2(-line[:, 1], line[:, 2]) for line in lines])


def _arm(take: Take, side: Side) -> Array:
    upper, lower = (
        _seen(take, f"{a}.{side}", f"{b}.{side}") for a, b in pairwise(("shoulder", "elbow", "wrist"))
    )
    forward = np.arctan2(-upper[:, 1], -upper[:, 2])
    forward = np.where(forward < -0.6 * np.pi, forward + 2 * np.pi, forward)  # overhead, and not behind
    out = np.arcsin(upper[:, 0]) * (1 if side == "L" else -1)
    return np.column_stack([forward, out, np.arccos(dot(upper, lower).clip(-1, 1))])


def _facings(take: Take) -> Array:
    face = take["face"] - take["head"]
    head = np.unwrap(np.arctan2(face[:, 0], -face[:, 1]))
    return np.column_stack([take.facing, take.facing_of("shoulder"), head])


def _foot(take: Take, side: Side) -> Array:
    """Return its roll, and how far the lower of its heel and its ball is from the ground."""
    ankle, ball = take[f"ankle.{side}"], take[f"ball.{side}"]
    is_flat = ankle[:, 2] <= np.percentile(ankle[:, 2], FLAT_PERCENTILE)
    pitch = np.arcsin(unit(ankle - ball)[:, 2])
    heights = [point[:, 2] - np.median(point[is_flat, 2]) for point in (ankle, ball)]
    return np.column_stack([pitch - np.median(pitch[is_flat]), np.min(heights, 0)])


def _is_jump(example: Example) -> bool:
    return example.swings[0].lands == example.swings[1].lands


def _body_marks(example: Example) -> list[Seconds]:
    """Return the moments by which bodies are lined up."""
    first, take = example.swings[0], example.take

    def lowest(start: Seconds, end: Seconds) -> Seconds:
        inside = (take.times > max(start, example.start)) & (take.times < min(end, example.end))
        return float(take.times[inside][take["hip"][inside, 2].argmin()])

    if _is_jump(example):
        before, after = first.lifts - LOWEST_WITHIN, first.lands + LOWEST_WITHIN
        return [lowest(before, first.lifts), first.lifts, first.lands, lowest(first.lands, after)]
    return [first.lifts, *(swing.lands for swing in example.swings)]


class _Mean:
    """The examples of one move. A performer who gave many counts by the root of their number."""

    def __init__(self, examples: Sequence[Example]) -> None:
        counts = Counter(example.take.performer for example in examples)
        self.examples, self.weights = examples, [counts[one.take.performer] ** -0.5 for one in examples]
        self.seconds = float(self.of(lambda one: one.end - one.start))
        self.times = np.linspace(0, self.seconds, round(self.seconds * SHAPE_RATE) + 1)

    def of(self, measure: Callable[[Example], Array | float]) -> Array:
        return np.asarray(np.average([measure(one) for one in self.examples], 0, self.weights))

    def curve(
        self, measure: Callable[[Take], Array], marks: Callable[[Example], list[Seconds]] = _body_marks
    ) -> Array:
        usual = self.of(lambda one: np.array(marks(one)) - one.start)
        inside = (usual > 1e-6) & (usual < self.seconds - 1e-6)

        def lined_up(one: Example) -> Array:
            own = [one.start, *np.array(marks(one))[inside].clip(one.start, one.end), one.end]
            return one.take.at(
                measure(one.take), np.interp(self.times, [0, *usual[inside], self.seconds], own)
            )

        return self.of(lined_up)

    def foot(self, side: Side) -> Array:
        def marks(one: Example) -> list[Seconds]:
            return [time for s in one.swings if s.side == side for time in (s.lifts, s.lands)]

        return self.curve(lambda take: _foot(take, side), marks)

    def ball(self, side: Side, when: Callable[[Example], Seconds]) -> Array:
        return self.of(lambda one: one.take.at(one.take[f"ball.{side}"], when(one))[:2])

    def step(self, number: int) -> Step:
        side = self.examples[0].swings[number].side
        lifts, lands = self.of(lambda one: np.array([(s := one.swings[number]).lifts, s.lands]) - one.start)
        x, y = self.ball(side, lambda one: one.swings[number].lands + JOLT_BLUR).tolist()
        return Step(side, float(lifts), float(lands), (x, y))

    def stood(self, side: Side) -> Array:
        return self.ball(side, lambda one: next(s.lifts for s in one.swings if s.side == side) - JOLT_BLUR)


def mean_shape(examples: Sequence[Example]) -> Shape:
    mean = _Mean(examples)
    speed = mean.curve(lambda take: smooth(take.speed, JOLT_BLUR * RATE))
    speeds = speed[[0, -1]] * (speed[[0, -1]] > STANDING)
    travels = speeds.any()
    going = np.maximum.accumulate(((speed - speed[0]) / (speed[-1] - speed[0])).clip(0, 1))
    going = going if travels else ease(mean.times / mean.seconds)

    def added(measure: Callable[[Take], Array], blur: Seconds) -> Array:
        curve = mean.curve(lambda take: smooth(measure(take), blur * RATE * travels))
        return np.asarray(curve - interpolate(going, np.arange(2), curve[[0, -1]]))

    steps = tuple(map(mean.step, range(len(examples[0].swings))))
    landings = [0.0, *(step.lands for step in steps if step.lands < mean.seconds + 1e-6)]
    facings, feet = mean.curve(_facings), np.stack([mean.foot(side) for side in SIDES], 1)
    turned = facings - facings[0]
    if not speeds.all():  # a foot that is stood on is flat
        feet -= feet[[0, -1]][speeds == 0].mean(0)
    return Shape(
        mean.times,
        np.array([mean.stood(side) for side in SIDES]),
        steps,
        going,
        mean.curve(lambda take: take["hip"][:, :2]),
        added(lambda take: take["hip"][:, 2], STEPS_BLUR),
        added(_bow, JOLT_BLUR),
        turned / turned[-1] if norm(turned[-1]) > 1 else np.tile(going[:, None], 3),
        added(lambda take: (_arm(take, "L") + _arm(take, "R")) / 2, JOLT_BLUR),
        feet[..., 0],
        feet[..., 1],
        (float(speeds[0]), float(speeds[1])),
        (landings[1] - landings[0], landings[-1] - landings[-2]),
    )
