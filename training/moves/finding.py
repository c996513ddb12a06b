"""Find the examples of each move. The capture has no labels, so each is known by its steps and its speed.

Lengths are in legs. Every take is also read in a mirror, so each rule need only find one side.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from refpipe.core.arrays import Array, Seconds, norm
from refpipe.core.rotations import UP, about, apply
from refpipe.core.skeleton import SIDES
from training.moves.takes import RATE, Swing, Take

# Legs a second.
STANDING, WALKING, RUNNING = 0.22, (1.0, 2.0), 2.4
# How long a body stands before its first step, and takes to settle after its last.
WINDS_UP: Seconds = 0.4
SETTLES: Seconds = 0.5
JUMP_WINDS_UP: Seconds = 0.9
JUMP_SETTLES: Seconds = 0.75
CONTEXT: Seconds = 0.7  # is kept on either side
STRAIGHT, QUARTER_TURN = np.radians(25), np.radians([60, 125])
SIDE_BY_SIDE, ON_THE_SPOT, LEVEL, OFF_THE_GROUND = 0.25, 0.4, 0.07, 0.07
UPRIGHT, STANDS_TALL = 0.94, 0.9  # the cosine of the trunk's lean; the hips over the lower ankle
FLIGHT = (0.33, 0.8)  # seconds, of a jump
QUICKEST_STEP, SLOWEST_STEP = 0.2, 0.85  # seconds
# The length of a stride backwards, and to the side.
BACK_STRIDE, SIDE_STRIDE = (0.9, 1.7), (0.45, 1.0)


@dataclass(frozen=True)
class Example:
    take: Take  # it starts over the origin, facing -Y
    start: Seconds
    end: Seconds
    swings: tuple[Swing, ...]  # all that overlap it


type Found = tuple[Seconds, Seconds, Sequence[Swing]]


def _rows(take: Take, sides: str, quickest: Seconds = QUICKEST_STEP) -> Iterator[Sequence[Swing]]:
    """Yield each run of swings by these feet in turn."""
    for first in range(len(take.swings)):
        row = take.swings[first : first + len(sides)]
        if "".join(swing.side for swing in row) == sides and all(
            quickest <= b.lands - a.lands < SLOWEST_STEP for a, b in pairwise(row)
        ):
            yield row


def _is_down(take: Take, start: Seconds, end: Seconds) -> bool:
    is_seen = start >= 0 and end <= take.times[-1]
    return is_seen and not any(one.lifts < end - 1e-6 and one.lands > start + 1e-6 for one in take.swings)


def _seen_from(take: Take, time: Seconds, vector: Array) -> Array:
    return apply(about(UP, -take.at(take.facing, time)), vector)


def _stands(take: Take, time: Seconds) -> bool:
    apart = _seen_from(take, time, take.at(take["ankle.L"] - take["ankle.R"], time))
    is_square = abs(apart[1]) < SIDE_BY_SIDE and 0 < apart[0] < 2 * SIDE_BY_SIDE
    return bool(is_square and take.at(take.speed, time) < STANDING and _is_at_ease(take, time))


def _is_upright(take: Take, time: Seconds) -> bool:
    hips, trunk = take.at(take["hip"], time), take.at(take["shoulder"] - take["hip"], time)
    ankle = min(take.at(take[f"ankle.{side}"], time)[2] for side in "LR")
    return bool(trunk[2] > UPRIGHT * norm(trunk) and hips[2] - ankle > STANDS_TALL)


def _is_at_ease(take: Take, time: Seconds) -> bool:
    """Say whether a body is upright, with its arms hanging."""
    wrists = max(take.at(take[f"wrist.{side}"], time)[2] for side in "LR")
    return _is_upright(take, time) and bool(wrists < take.at(take["shoulder"] + take["hip"], time)[2] / 2)


def _walks(take: Take, swing: Swing) -> bool:
    """Say whether a swing lands at a walk."""
    is_pace = WALKING[0] < take.at(take.speed, swing.lands) < WALKING[1]
    return bool(is_pace and _is_down(take, swing.lands, swing.lands + 0.02))


def _runs(take: Take, swing: Swing) -> bool:
    flies = any(one.lifts < swing.lands - 0.02 and one.lands > swing.lands for one in take.swings)
    return bool(flies and take.at(take.speed, swing.lands) > RUNNING and swing.lands < take.times[-1])


def _goes(take: Take, start: Seconds, end: Seconds, way: float = 0.0) -> bool:
    """Say whether a body keeps its facing, and goes this way from it over level ground."""
    times = np.linspace(start, end, 5)
    gone = np.diff(take.at(take["hip"], times[[0, -1]]), axis=0)[0]
    off = take.at(take.facing, times) + way - np.arctan2(gone[0], -gone[1])
    ground = np.minimum(take["ball.L"][:, 2], take["ball.R"][:, 2])
    return bool(
        np.cos(off).min() > np.cos(STRAIGHT) and abs(np.diff(take.at(ground, times[[0, -1]]))) < LEVEL
    )


def _moved(take: Take, start: Seconds, end: Seconds) -> float:
    return float(norm(take.at(take["hip"], end) - take.at(take["hip"], start)))


def _starts(take: Take) -> Iterator[Found]:
    for row in _rows(take, "RL"):
        start, end = row[0].lifts - WINDS_UP, row[-1].lands
        stood = _is_down(take, start, row[0].lifts) and _stands(take, start)
        if stood and _walks(take, row[-1]) and _goes(take, start, end) and _is_at_ease(take, end):
            yield start, end, row


def _stops(take: Take, sides: str, comes_in: Callable[[Take, Swing], bool]) -> Iterator[Found]:
    for row in _rows(take, sides):
        start, end = row[0].lands, row[-1].lands + SETTLES
        stays = _is_down(take, row[-1].lands, end) and _stands(take, end)
        if stays and comes_in(take, row[0]) and _goes(take, start, end):
            yield start, end, row[1:]


def _speeds_up(take: Take) -> Iterator[Found]:
    for row in _rows(take, "LRLR"):
        if _walks(take, row[0]) and _runs(take, row[2]) and _goes(take, row[0].lands, row[2].lands):
            yield row[0].lands, row[2].lands, row[1:]


def _slows_down(take: Take) -> Iterator[Found]:
    for row in _rows(take, "LRL"):
        if _runs(take, row[0]) and _walks(take, row[2]) and _goes(take, row[0].lands, row[2].lands):
            yield row[0].lands, row[2].lands, row[1:]


def _turns(take: Take) -> Iterator[Found]:
    """To the left, opening with the left foot."""
    for row in _rows(take, "LR"):
        start, end = row[0].lifts - WINDS_UP, row[-1].lands + SETTLES
        if _is_down(take, start, row[0].lifts) and _is_down(take, row[-1].lands, end):
            turn = take.at(take.facing, end) - take.at(take.facing, start)
            is_quarter = QUARTER_TURN[0] < turn < QUARTER_TURN[1] and row[0].lands < row[1].lifts
            is_at_ease = _is_at_ease(take, start) and _is_at_ease(take, end)
            if is_quarter and is_at_ease and _moved(take, start, end) < ON_THE_SPOT:
                yield start, end, row


def _jumps(take: Take) -> Iterator[Found]:
    for row in (*_rows(take, "LR", 0), *_rows(take, "RL", 0)):
        lifts, lands = [swing.lifts for swing in row], [swing.lands for swing in row]
        start, end = min(lifts) - JUMP_WINDS_UP, max(lands) + JUMP_SETTLES
        flies = FLIGHT[0] < min(lands) - max(lifts) and max(lands) - min(lifts) < FLIGHT[1]
        if flies and _is_down(take, start, min(lifts)) and _is_down(take, max(lands), end):
            turn = abs(take.at(take.facing, end) - take.at(take.facing, start))
            stands = _is_upright(take, start) and _is_upright(take, end)
            if stands and turn < STRAIGHT and _moved(take, start, end) < ON_THE_SPOT:
                # A foot that pushes off moves before it leaves, so the flight is known by its height.
                height = take["ball"][:, 2] - take.at(take["ball"], start)[2]
                aloft = take.times[(take.times > start) & (take.times < end) & (height > OFF_THE_GROUND)]
                yield start, end, [Swing(side, aloft[0] - 1 / RATE, aloft[-1] + 1 / RATE) for side in SIDES]


def _strides(take: Take, way: float, lengths: tuple[float, float]) -> Iterator[Found]:
    """Those in the middle of a steady walk, in which the feet never cross."""
    for row in _rows(take, "RLRLR"):
        start, end = row[1].lands, row[3].lands
        times = np.linspace(start, end, 12)
        apart = _seen_from(take, start, take.at(take["ankle.L"] - take["ankle.R"], times))[:, 0]
        is_walk = all(a.lands < b.lifts for a, b in pairwise(row)) and apart.min() > 0
        is_stride = lengths[0] < _moved(take, start, end) < lengths[1]
        if (
            is_walk
            and is_stride
            and _goes(take, row[0].lands, row[-1].lands, way)
            and _is_at_ease(take, start)
        ):
            yield start, end, row[2:4]


FINDERS: dict[str, Callable[[Take], Iterator[Found]]] = {
    "idle-to-walk": _starts,
    "walk-to-idle": lambda take: _stops(take, "LRL", _walks),
    "run-to-idle": lambda take: _stops(take, "LRLR", _runs),
    "walk-to-run": _speeds_up,
    "run-to-walk": _slows_down,
    "turn-left": _turns,
    "jump": _jumps,
    "walk-back": lambda take: _strides(take, np.pi, BACK_STRIDE),
    "strafe-left": lambda take: _strides(take, np.pi / 2, SIDE_STRIDE),
}


def _example(take: Take, start: Seconds, end: Seconds, swings: Sequence[Swing]) -> Example:
    """One that travels is turned by its way, and any other by its hips."""
    origin, gone = take.at(take["hip"], start), take.at(take["hip"], end) - take.at(take["hip"], start)
    facing = np.arctan2(gone[0], -gone[1]) if norm(gone) > ON_THE_SPOT else take.at(take.facing, start)
    part, by = take.cut(start - CONTEXT, end + CONTEXT)
    inside = tuple(Swing(one.side, one.lifts - by, one.lands - by) for one in swings)
    return Example(part.placed(origin, float(facing)), start - by, end - by, inside)


def examples_in(takes: Iterator[Take]) -> dict[str, list[Example]]:
    found: dict[str, list[Example]] = {name: [] for name in FINDERS}
    for take in takes:
        for view in (take, take.mirrored()):
            for name, find in FINDERS.items():
                found[name] += (_example(view, *one) for one in find(view))
    return found
