"""Give each hand a few clean shapes, each fitted to every reading of the stretch that it lasts.

Each hand is read alone, so interlaced fingers are not solved. A quick hand is blurred, and its shape may
change a few frames early or late.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from refpipe.acting.hand_fit import angles_of
from refpipe.acting.seen_hands import SeenHand
from refpipe.body.hands import RESTING, THUMB, curls_of, designs, shape_with_curls, shapes
from refpipe.core.arrays import Array, Seconds, norm, runs
from refpipe.core.contacts import HandShape
from refpipe.core.filmed.closeups import (
    FINGERTIPS,
    KNUCKLES,
    MIDDLE_JOINTS,
    MIDDLE_KNUCKLE,
    THUMB_TIP,
    WRIST,
)
from refpipe.core.motion import Motion
from refpipe.core.skeleton import Side

# The model curls an open hand, and opens a tight one, whose tips it cannot see: it reads these for those.
READ_CURLS, TRUE_CURLS = np.radians([[0, 45, 85, 130], [5, 28, 92, 155]])
CURL_ERROR = np.radians(22)  # of one finger in one reading
# Each cue is a distance in palm lengths, and runs from no at its first figure to yes at its second.
THUMB_OUT = 0.55, 0.85  # from the thumb's tip to the middle joint of the index
PINCHED = 0.5, 0.25  # and to its tip
SPREAD = 1.35, 1.75  # from the index's tip to the little finger's, in widths of the knuckles
CUE_COST = 1.5  # of a cue that is plainly against a shape, beside about 1 for each finger that is plainly off

# Costs for each second: of what the readings say; and of any shape but rest, while the hand is not seen.
READING_RATE, UNSEEN_COST = 14.0, 3.0
END_ON_SHARE = 0.5  # of a reading counts, if the hand points at the lens and hides its own fingers
LONGEST_READING: Seconds = 0.15  # that one reading speaks for
RESTS_AFTER: Seconds = 0.35  # out of the frame
CHANGE_COST = 4.5  # so a shape must fit better for two or three readings
MOST_CUTS = 50  # that are tried in one stretch
SNAPS_WITHIN = np.radians(26)  # the root mean square of the fingers' distance from a designed shape
# Fingers that bend most at the knuckles, and by less than this further out, are folded and not closing.
FOLDED = np.radians(55)


@dataclass(frozen=True)
class _Readings:
    times: Array
    seconds: Array  # that each one speaks for, less any doubt in it
    curls: Array  # (n, 4)
    knuckles: Array  # the bend of each finger there
    middles: Array  # and at its middle joint
    cues: dict[str, Array]  # each from 0 to 1


def _cues(points: Array) -> dict[str, Array]:
    def cue(distance: Array, no_and_yes: tuple[float, float]) -> Array:
        no, yes = no_and_yes
        return np.asarray(((distance - no) / (yes - no)).clip(0, 1))

    palm, thumb = norm(points[:, MIDDLE_KNUCKLE] - points[:, WRIST]), points[:, THUMB_TIP]
    tips, knuckles = (norm(points[:, row[0]] - points[:, row[-1]]) for row in (FINGERTIPS, KNUCKLES))
    return {
        "thumb-out": cue(norm(thumb - points[:, MIDDLE_JOINTS[0]]) / palm, THUMB_OUT),
        "pinched": cue(norm(thumb - points[:, FINGERTIPS[0]]) / palm, PINCHED),
        "spread": cue(tips / knuckles, SPREAD),
    }


def _without_lone_misreadings(times: Array, curls: Array) -> Array:
    """Take the median of each reading and those just before and after it. No shape is kept for only one."""
    beside = np.diff(times) <= LONGEST_READING
    between = np.flatnonzero(beside[:-1] & beside[1:]) + 1
    steadier = curls.copy()
    steadier[between] = np.median([curls[between - 1], curls[between], curls[between + 1]], 0)
    return steadier


def _readings(seen: SeenHand) -> _Readings:
    side_on = norm(seen.fit.turns[:, :2, 2])
    legible = END_ON_SHARE + (1 - END_ON_SHARE) * side_on**2
    curls = np.interp(curls_of(seen.fit.angles), READ_CURLS, TRUE_CURLS)
    return _Readings(
        seen.times,
        min(seen.step, LONGEST_READING) * np.sqrt(seen.trust) * legible,
        _without_lone_misreadings(seen.times, curls),
        seen.fit.knuckles,
        seen.fit.middles,
        _cues(seen.points),
    )


def _misfits(readings: _Readings) -> Array:
    """Return (readings, designs): how badly each reading fits each designed shape."""
    columns = []
    for design in designs().values():
        fingers = np.log1p(((readings.curls - curls_of(design.angles)) / CURL_ERROR) ** 2).sum(1) / 2
        cues = sum(abs(readings.cues[name] - wanted) for name, wanted in design.cues.items())
        columns.append(fingers + CUE_COST * cues)
    return np.column_stack(columns)


def _costs(times: Array, readings: _Readings) -> Array:
    """Return (samples, designs). A reading's cost is shared among the samples that it speaks for."""
    nearest = np.rint(np.interp(times, readings.times, np.arange(len(readings.times)))).astype(int)
    seen = abs(times - readings.times[nearest]) <= LONGEST_READING
    shares = readings.seconds / np.bincount(nearest[seen], minlength=len(readings.times)).clip(1)
    read = (READING_RATE * shares[:, None] * _misfits(readings))[nearest]
    unseen = UNSEEN_COST * np.median(np.diff(times)) * (np.array(list(designs())) != RESTING)
    return np.where(seen[:, None], read, unseen)


def cheapest_path(costs: Array, change: float) -> Array:
    """Return a column for each row, so that their costs and that of each change are least."""
    total, came_from, stay = np.zeros(costs.shape[1]), [], np.arange(costs.shape[1])
    for row in costs:
        changed = total.min() + change
        came_from.append(np.where(total <= changed, stay, total.argmin()))
        total = np.minimum(total, changed) + row
    path = [int(total.argmin())]
    for step in came_from[:0:-1]:
        path.append(int(step[path[-1]]))
    return np.array(path[::-1])


def _fitted(side: Side, start: float, end: float, name: str, readings: _Readings) -> HandShape:
    """Return the designed shape if the readings are close to it. Else bend its fingers as they were seen."""
    angles, inside = designs()[name].angles, (readings.times >= start) & (readings.times <= end)
    if inside.any():
        curls = np.median(readings.curls[inside], 0)
        knuckles, middles = (np.median(bends[inside], 0) for bends in (readings.knuckles, readings.middles))
        if middles.mean() < min(knuckles.mean(), FOLDED) and curls.mean() > SNAPS_WITHIN:
            folded = angles_of(knuckles, middles, np.array(0.0))
            folded[THUMB] = shapes()["flat"][THUMB]
            return HandShape(start, end, side, None, tuple(folded.tolist()))
        if np.sqrt(np.mean((curls - curls_of(angles)) ** 2)) > SNAPS_WITHIN:
            return HandShape(start, end, side, None, tuple(shape_with_curls(angles, curls).tolist()))
    return HandShape(start, end, side, name, tuple(angles.tolist()))


def _parted(shape: HandShape, readings: _Readings) -> list[HandShape]:
    """Part a shape that is no design, if two explain its readings better by the cost of a change."""
    rows = np.flatnonzero(shape.covers(readings.times))

    def cost(some: Array) -> float:
        off = (readings.curls[some] - np.median(readings.curls[some], 0)) / CURL_ERROR
        return float(READING_RATE * readings.seconds[some] @ np.log1p(off**2).sum(1) / 2)

    tried = () if shape.name else range(2, len(rows) - 1, len(rows) // MOST_CUTS + 1)
    cuts = {cut: cost(rows[:cut]) + cost(rows[cut:]) for cut in tried}
    if not cuts or cuts[cut := min(cuts, key=cuts.__getitem__)] + CHANGE_COST > cost(rows):
        return [shape]
    time, misfits = float(readings.times[rows[cut - 1 : cut + 1]].mean()), _misfits(readings)
    halves = (
        _fitted(
            shape.side, start, end, list(designs())[(readings.seconds[own] @ misfits[own]).argmin()], readings
        )
        for start, end, own in ((shape.start, time, rows[:cut]), (time, shape.end, rows[cut:]))
    )
    return [piece for half in halves for piece in _parted(half, readings)]


def _shapes(motion: Motion, seen: SeenHand) -> list[HandShape]:
    """Return one hand's shapes, end to end through the motion."""
    side, readings, names = seen.side, _readings(seen), [*designs(), RESTING]
    path = cheapest_path(_costs(motion.times, readings), CHANGE_COST)
    for first, stop in runs(motion.doubted(f"hand.{side}") & motion.doubted(f"arm.{side}")):
        if (stop - first) * motion.step > RESTS_AFTER:
            path[first:stop] = len(names) - 1  # a rest of its own, which no reading from beside it bends
    firsts = np.flatnonzero(np.diff(path, prepend=-1))
    edges = [*motion.times[firsts].tolist(), float(motion.times[-1])]
    whole = (_fitted(side, edges[n], edges[n + 1], names[path[at]], readings) for n, at in enumerate(firsts))
    return [piece for shape in whole for piece in _parted(shape, readings)]


def with_fingers(motion: Motion, hands: Sequence[SeenHand]) -> Motion:
    """Call it while a hand is doubted only for having left the frame."""
    return replace(motion, hand_shapes=tuple(shape for seen in hands for shape in _shapes(motion, seen)))
