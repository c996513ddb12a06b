"""Any action that is not a gait: its turning points, and where it holds."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from refpipe.blocking.events import Event, Pause
from refpipe.core.arrays import Array, Seconds, dot, norm, runs, smooth, unit
from refpipe.core.motion import Motion
from refpipe.core.skeleton import LEG_METRES, SIDES, Joints

# Distances are in metres, for legs of LEG_METRES.
TURN = 0.07  # a turn in hip height or reach that is worth a key
LESSER_TURN = 0.05  # and one that is worth it where no other key is this near
ROOMY: Seconds = 0.24
STRAY = 0.2  # how far a joint may stray from the straight way between two keys
STILL = 0.045  # how far a joint may wander in a hold
# Shares of a peak's height: within the first it is as good as reached, and the second marks its shoulders.
NEAR_PEAK, SHOULDERS = 0.05, 0.3
SHARED: Seconds = 0.05  # turns this far apart can still share a key
SHORTEST_STILL: Seconds = 0.4
LONGEST_STOP: Seconds = 1.5
SHORTEST_PEAK: Seconds = 0.16
CLOSEST: Seconds = 0.06
OUTLINE = (
    "hips",
    "head",
    *(f"{joint}.{side}" for joint in ("elbow", "wrist", "knee", "ankle") for side in SIDES),
)


@dataclass(frozen=True)
class _Turn:
    """A peak, and the samples around it that are as good as the peak."""

    first: int
    best: int
    last: int
    sharpness: float


def _turns(curve: Array, least: float) -> list[_Turn]:
    """Return the peaks that stand at least this far above the ground on both sides."""
    found = []
    for peak in np.flatnonzero((curve[1:-1] > curve[:-2]) & (curve[1:-1] >= curve[2:])) + 1:
        drops = []
        for side in (curve[peak::-1], curve[peak:]):
            higher = np.flatnonzero(side > curve[peak])
            drops.append(curve[peak] - side[: higher[0] if len(higher) else None].min())
        if min(drops) >= least:
            spans = (runs(curve > curve[peak] - share * min(drops)) for share in (NEAR_PEAK, SHOULDERS))
            (first, stop), wide = (next(run for run in span if run[0] <= peak < run[1]) for span in spans)
            # The very top of a flat peak is noise, so go by the middle of its shoulders.
            best = int(
                np.average(
                    np.arange(*wide), weights=curve[slice(*wide)] - curve[peak] + SHOULDERS * min(drops)
                )
                + 0.5
            )
            first, last = min(first, best), max(stop - 1, best)
            found.append(_Turn(first, best, last, 1 / (last + 1 - first) ** 2))
    return found


def _shared(turns: list[_Turn], slack: int) -> list[int]:
    """Cover every turn with as few samples as can be, each as near the sharpest as it can be."""
    groups: list[list[_Turn]] = []
    for turn in sorted(turns, key=lambda turn: turn.last):
        if groups and turn.first <= groups[-1][0].last + slack:
            groups[-1].append(turn)
        else:
            groups.append([turn])
    chosen = []
    for group in groups:
        ends = max(turn.first for turn in group), group[0].last
        middle = np.average([t.best for t in group], weights=[t.sharpness for t in group])
        chosen.append(round(float(np.clip(middle, min(ends), max(ends)))))
    return chosen


def _stills(outline: Array, shortest: int) -> list[tuple[int, int]]:
    """Return the spans, ends included, in which no joint leaves its place."""
    found, first = list[tuple[int, int]](), 0
    while first + shortest < len(outline):
        last = first + shortest
        if norm(outline[first : last + 1] - outline[(first + last) // 2]).max() > STILL / 2:
            first += 1
            continue
        centre = outline[first : last + 1].mean(0)
        while last + 1 < len(outline) and norm(outline[last + 1] - centre).max() < STILL:
            last += 1
        if (
            found
            and first - found[-1][1] < shortest / 2
            and norm(centre - outline[found[-1][0]]).max() < 2 * STILL
        ):
            first = found.pop()[0]
        found.append((first, last))
        first = last + 1
    return found


def _noticed(motion: Motion, outline: Array) -> Array:
    """Shrink the wandering that doesn't break a hold: the arms', and any along the camera's line of sight."""
    if motion.camera is not None:
        sight = unit((motion.pose.hips - motion.camera.position).mean(0))
        outline = outline - 0.6 * sight * dot(outline, sight)[..., None]
    return np.asarray(outline * [[0.6 if name.startswith(("elbow", "wrist")) else 1] for name in OUTLINE])


def _strayed(outline: Array, first: int, last: int, least: float) -> list[int]:
    """Return the samples at which the body is furthest from the straight way between two others."""
    if last - first < 8:
        return []
    way = outline[last] - outline[first]
    offset = outline[first : last + 1] - outline[first]
    share = (dot(offset, way).sum(1) / max(float(dot(way, way).sum()), 1e-9)).clip(0, 1)
    away = norm(offset - share[:, None, None] * way).max(1)[4:-3]
    worst = first + 4 + int(away.argmax())
    if away.max() < least:
        return []
    return [*_strayed(outline, first, worst, least), worst, *_strayed(outline, worst, last, least)]


def _flights(motion: Motion) -> list[int]:
    """Return the samples of take-off and landing of each jump."""
    aloft = ~(motion.planted("L") | motion.planted("R"))
    spans = [(a, b) for a, b in runs(aloft) if a > 0 and b < len(aloft) and 0.2 < (b - a) * motion.step < 1.5]
    return [sample for first, stop in spans for sample in (first - 1, stop)]


def _peak_holds(
    at: Joints, outline: Array, turns: dict[str, list[_Turn]], shortest: int
) -> list[tuple[int, int]]:
    """Return the spans for which an arm stays out at full reach."""
    found = []
    for side in SIDES:
        wrist, shoulder = at[f"wrist.{side}"], at[f"shoulder.{side}"]
        for turn in turns[side]:
            arm = (wrist - shoulder)[turn.best]
            there = norm(outline - outline[turn.best]).max(1) < 1.5 * STILL
            first, stop = next(run for run in runs(there) if run[0] <= turn.best < run[1])
            if stop - 1 - max(first, turn.first) >= shortest and arm[2] > -0.6 * norm(arm):
                found.append((max(first, turn.first), stop - 1))
    return found


def find_extremes(
    motion: Motion, detail: float, keep_first: bool, keep_last: bool
) -> tuple[list[Event], list[Pause]]:
    """Find the extremes and holds of one stretch. More `detail` gives more of them."""
    times, step = motion.times, motion.step
    at = {
        name: smooth(points * LEG_METRES / motion.body.leg, 0.012 / step)
        for name, points in motion.joints().items()
    }
    outline = np.stack([at[name] for name in OUTLINE], 1)
    reach = {side: norm(at[f"wrist.{side}"] - at[f"shoulder.{side}"]) for side in SIDES}
    outward: dict[str, list[_Turn]] = {side: _turns(reach[side], TURN / detail) for side in SIDES}
    curves = [sign * curve for curve in (at["hips"][:, 2], *reach.values()) for sign in (1, -1)]
    turns, lesser = (
        [turn for curve in curves for turn in _turns(curve, least / detail)] for least in (TURN, LESSER_TURN)
    )

    # In a short stop between steps the arms are still settling, and it reads as a hold all the same.
    settling = not (keep_first and keep_last) and np.ptp(times) < LONGEST_STOP
    stills = _stills(
        smooth(_noticed(motion, outline), 0.06 / step) / (1 + settling), round(SHORTEST_STILL / step)
    )
    holds = [(first, last, "still") for first, last in stills]
    for first, last in _peak_holds(at, outline, outward, round(SHORTEST_PEAK / step)):
        clashes = [hold for hold in holds if first <= hold[1] and last >= hold[0]]
        if not clashes:
            holds.append((first, last, "peak"))
        elif clashes[0][2] == "still":
            holds[holds.index(clashes[0])] = (*clashes[0][:2], "peak")
    ends = [sample for hold in holds for sample in hold[:2]]
    chosen = ends + _shared(
        [t for t in turns if not any(t.first <= end <= t.last for end in ends)], round(SHARED / step)
    )
    closest, last_sample = CLOSEST / step, len(times) - 1

    def offer(samples: list[int], room: float) -> None:
        for sample in samples:
            if all(abs(sample - other) >= room for other in chosen):
                chosen.append(sample)

    offer(_flights(motion), closest)
    offer([0] * keep_first + [last_sample] * keep_last, 3 * closest)
    quiet = [turn.best for turn in sorted(lesser, key=lambda turn: -turn.sharpness)]
    offer([sample for sample in quiet if not any(a < sample < b for a, b, _ in holds)], ROOMY / step)
    bounds = sorted({0, last_sample, *chosen})
    for first, last in pairwise(bounds):
        offer(_strayed(outline, first, last, STRAY / detail), 1.5 * closest)

    held = {last: first for first, last, _ in holds}
    events = [
        Event(float(times[sample]), "hold", repeats=float(times[held[sample]]))
        if sample in held
        else Event(float(times[sample]), "extreme")
        for sample in sorted(set(chosen))
        if not any(first < sample < last for first, last, _ in holds)
    ]
    return events, [
        Pause(float(times[a]), float(times[b]), "peak" if kind == "peak" else "still") for a, b, kind in holds
    ]
