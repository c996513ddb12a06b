"""Where the body stays in its pose."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from refpipe.blocking.gestures import gesture_outline
from refpipe.blocking.moments import Moment
from refpipe.body.flight import flights
from refpipe.core.arrays import Array, Seconds, across, dot, norm, runs, smooth, unit
from refpipe.core.motion import Motion
from refpipe.core.rotations import FORWARD, apply
from refpipe.core.skeleton import SIDES, Joints

# The joints that make a pose's outline.
OUTLINE = (
    "hips",
    "head",
    *(f"{joint}.{side}" for joint in ("elbow", "wrist", "knee", "ankle") for side in SIDES),
)
STILL = 0.045  # how far a joint may wander in a hold: metres, for legs of LEG_METRES
# The share of its wandering that is noticed in an arm, and along the camera's line of sight.
ARMS_COUNT, DEPTH_COUNTS = 0.6, 0.4
# Two holds that follow each other are one if their poses are this near. In acting a small shift counts.
SAME_POSE = {"full": 2 * STILL, "upper": STILL}
TREMOR: Seconds = 0.06  # movement that is quicker than this does not end a hold
SHORTEST_STILL: Seconds = 0.4
QUICK_BEAT: Seconds = 0.08  # the slack of a hand that bounces, and does not come to rest
SHORTEST_PEAK: Seconds = 0.16
HANGS = -0.6  # an arm that points further down than this sine is not out, however straight it is
# A hold shows its first pose, so it hides a real move once the head or a hand has gone this many metres from
# there, across the picture. A whole figure is further away, and its solve wanders more.
HIDES_A_MOVE = {"upper": 0.04, "full": 0.08}
GAZE_METRES = 0.22  # the look counts as a point this far out, so that in acting a turn of 10° is a move


@dataclass(frozen=True)
class Held:
    """Samples, with both ends inside."""

    first: int
    last: int
    kind: Literal["still", "peak"]


def noticed(outline: Array, sight: Array) -> Array:
    """Shrink movement along the camera's line of sight, which is the least sure and the least seen."""
    return np.asarray(outline - (1 - DEPTH_COUNTS) * sight * dot(outline, sight)[..., None])


def _stills(outline: Array, shortest: int, at_first: float, same_pose: float) -> list[tuple[int, int]]:
    """Return the spans, ends included, in which no joint leaves its place.

    Over its `shortest` first samples, a joint may wander only by `at_first`.
    """
    found, first = list[tuple[int, int]](), 0
    while first + shortest < len(outline):
        last = first + shortest
        if norm(outline[first : last + 1] - outline[(first + last) // 2]).max() > at_first:
            first += 1
            continue
        centre = outline[first : last + 1].mean(0)
        while last + 1 < len(outline) and norm(outline[last + 1] - centre).max() < STILL:
            last += 1
        follows_on = found and first - found[-1][1] < shortest / 2
        if follows_on and norm(centre - outline[found[-1][0]]).max() < same_pose:
            first = found.pop()[0]
        found.append((first, last))
        first = last + 1
    return found


def _every_still(outline: Array, shortest: int, same_pose: float) -> list[tuple[int, int]]:
    """Also find the pauses that a shaky solve hides: as slow as any other, but judged over twice as long."""
    plain = _stills(outline, shortest, STILL / 2, same_pose)
    return plain + [
        (first, last)
        for first, last in _stills(outline, 2 * shortest, STILL, same_pose)
        if all(last < start or first > end for start, end in plain)
    ]


def _peaks(motion: Motion, at: Joints, outline: Array, moments: Sequence[Moment]) -> list[tuple[int, int]]:
    """Return the spans for which an arm stays out at full reach. One that merely hangs is not out."""
    found = []
    for moment in moments:
        if moment.part.startswith("reach") and moment.worth > 1:
            peak = int(abs(motion.times - moment.time).argmin())
            arm = (at[f"wrist.{moment.side}"] - at[f"shoulder.{moment.side}"])[peak]
            there = (norm(outline - outline[peak]).max(1) < 1.5 * STILL) & (moment.shown(motion.times) > 0.1)
            first, stop = next(run for run in runs(there) if run[0] <= peak < run[1])
            if (stop - 1 - first) * motion.step >= SHORTEST_PEAK and unit(arm)[2] > HANGS:
                found.append((first, stop - 1))
    return found


def find_holds(
    motion: Motion, at: Joints, outline: Array, moments: Sequence[Moment], sight: Array, settling: bool
) -> list[Held]:
    """Return the holds in order. While the arms are still `settling`, twice the wandering is let pass."""
    weights = [[ARMS_COUNT if name.startswith(("elbow", "wrist")) else 1] for name in OUTLINE]
    watched = np.concatenate([noticed(outline, sight) * weights, gesture_outline(motion, at)], 1)
    calm = smooth(watched, TREMOR / motion.step) / (1 + settling)
    stills = _every_still(calm, round(SHORTEST_STILL / motion.step), SAME_POSE[motion.framing])
    holds = [Held(first, last, "still") for first, last in stills]
    for first, last in _peaks(motion, at, outline, moments):
        clashes = [hold for hold in holds if first <= hold.last and last >= hold.first]
        if not clashes:
            holds.append(Held(first, last, "peak"))
        else:
            holds[holds.index(clashes[0])] = Held(clashes[0].first, clashes[0].last, "peak")
    # A hand that beats is not still, however little its wrist moves.
    for beat in (
        m.time for m in moments if m.part.startswith("downbeat") and m.worth > 1 and m.slack < QUICK_BEAT
    ):
        holds = [h for h in holds if not motion.times[h.first] < beat < motion.times[h.last]]
    # Nothing is held in the air, however slowly it moves at the top.
    for start, end in flights(motion):
        holds = [h for h in holds if motion.times[h.last] <= start or motion.times[h.first] >= end]
    return sorted(holds, key=lambda hold: hold.first)


def _unmoved(hold: Held, watched: Array, shortest: int) -> Iterator[Held]:
    """Yield the longest pieces of a hold in which nothing gets further than 1 from its first place."""

    def lasts_until(first: int) -> int:
        gone = np.flatnonzero(norm(watched[first : hold.last + 1] - watched[first]).max(1) > 1)
        return first + int(gone[0]) - 1 if len(gone) else hold.last

    longest = replace(hold, last=hold.first - 1)
    for first in range(hold.first, hold.last):
        if hold.last - first > longest.last - longest.first < (last := lasts_until(first)) - first:
            longest = replace(hold, first=first, last=last)
    if longest.last - longest.first >= shortest:
        between = shortest // 2  # samples, for the move from one hold to the next
        yield from _unmoved(replace(hold, last=longest.first - between), watched, shortest)
        yield longest
        yield from _unmoved(replace(hold, first=longest.last + between), watched, shortest)


def without_moves(
    holds: Sequence[Held], motion: Motion, at: Joints, sight: Array, settling: bool
) -> list[Held]:
    """Return what is left of some holds, once each slow but real move is cut out of them."""
    gaze = at["head"] + apply(motion.pose["head"], FORWARD) * GAZE_METRES
    points = across(np.stack([at["skull"], gaze, *(at[f"grip.{side}"] for side in SIDES)], 1), sight)
    watched = smooth(points, TREMOR / motion.step) / HIDES_A_MOVE[motion.framing] / (1 + settling)
    shortest = {"still": round(SHORTEST_STILL / motion.step), "peak": round(SHORTEST_PEAK / motion.step)}
    return [
        piece
        for hold in holds
        for piece in _unmoved(hold, watched, min(shortest[hold.kind], hold.last - hold.first))
    ]
