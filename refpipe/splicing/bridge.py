"""Make up the motion between two stretches that are already in place.

It is planned on the performer's proportions. On very short legs a knee's step can be twice its largest.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from refpipe.body.holding.solve import held
from refpipe.body.limbs import legs_to
from refpipe.core.arrays import Array, Seconds, ease, interpolate, norm
from refpipe.core.contacts import INSTANT, Contact, Ground, OtherPart, Span, Spot
from refpipe.core.motion import Motion, joined
from refpipe.core.rotations import from_vector, inverse, mix, to_vector
from refpipe.core.skeleton import ARM, OTHER, PARTS, SIDES, Pose, Side, sided
from refpipe.splicing.curves import carried_on
from refpipe.splicing.footwork import Footwork, footwork, given_way
from refpipe.splicing.plans import Swing
from refpipe.splicing.spans import respanned, spans_of, with_spans

# Each part is turned against the one that carries it, so that a limb keeps its shape on the way.
CHAINS = [
    ("pelvis", "chest", "neck", "head"),
    *(("chest", *sided(ARM, side)) for side in SIDES),
    *(("pelvis", f"thigh.{side}") for side in SIDES),
    *(sided(("foot", "toe"), side) for side in SIDES),
]
PARENTS = {part: parent for chain in CHAINS for parent, part in pairwise(chain)}
# The speed of a turn, or of a rise, dies away within this time. Kept up, it would throw a limb too far.
CARRIES_ON: Seconds = 0.4
# In a step from rest the hips go this share of the way over the other foot. From this speed they need not.
SWAY, STRIDING_MPS = 0.3, 0.6
# The solver's changes count in full this near to the seam, and not at all from this far.
MENDED, UNTOUCHED = 0.25, 0.45
SAME_PLACE = 0.01  # metres


def _eased(before: Array, after: Array, times: Array, ends: Array, carries_on: Seconds) -> Array:
    """Go on from the last two values of one stretch to the first two of the next, which are at `ends`."""
    (_, start, end, _), step = ends, ends[1] - ends[0]
    leaving, arriving = (before[1] - before[0]) / step, (after[1] - after[0]) / step
    return carried_on(before[1], after[0], leaving, arriving, times[:, None] - start, end - start, carries_on)


def _posed(before: Motion, after: Motion, times: Array, feet: dict[Side, Footwork]) -> Pose:
    ends = np.r_[before.times, after.times]
    hips = _eased(before.pose.hips, after.pose.hips, times, ends, np.inf)
    hips[:, 2] = _eased(before.pose.hips, after.pose.hips, times, ends, CARRIES_ON)[:, 2]
    four = Pose(hips, np.concatenate([before.pose.rotations, after.pose.rotations]))
    turns = {f"foot.{side}": foot.turns for side, foot in feet.items()}
    for part in ("pelvis", *PARENTS):
        own = inverse(four[PARENTS[part]]) @ four[part] if part in PARENTS else four[part]
        since = to_vector(own @ own[1].T)
        since[3] = since[2] + to_vector(own[3] @ own[2].T)  # which holds even across half a turn
        turn = from_vector(_eased(since[:2], since[2:], times, ends, CARRIES_ON)) @ own[1]
        turns[part] = turns[PARENTS[part]] @ turn if part in PARENTS else turn
    return Pose(hips, np.tile(np.eye(3), (len(times), len(PARTS), 1, 1))).with_parts(turns)


def _sway(pose: Pose, times: Array, feet: dict[Side, Footwork], step: Seconds) -> Array:
    """Return how far the hips shift over the foot that bears them, in each slow step."""
    sway, seam = np.zeros_like(pose.hips), (times[0] - step, times[-1] + step)
    speed = norm((pose.hips[-1] - pose.hips[0])[:2]) / np.ptp(seam)
    for side, foot in feet.items():
        for left, landed in pairwise(foot.plants):
            spare = (landed.start - left.end) / 2
            start, end = np.clip([left.end - spare, landed.start + spare], *seam)
            share = np.sin(np.pi * ((times - start) / (end - start)).clip(0, 1)) ** 2
            sway += (feet[OTHER[side]].ankles - pose.hips) * [1, 1, 0] * share[:, None]
    return np.asarray(sway * SWAY * (1 - ease(speed / STRIDING_MPS)))


def _goes_on(one: Any, other: Any) -> bool:
    """Say whether a span that reaches a seam is the one that leaves it."""
    if isinstance(one, Contact) and one.part == other.part and type(one.target) is type(other.target):
        if isinstance(one.target, Spot) and one.target.name == other.target.name:
            return bool(norm(np.subtract(one.target.point, other.target.point)) <= SAME_PLACE)
        if isinstance(one.target, OtherPart) and one.other_part == other.other_part:
            return bool(abs(one.target.apart - other.target.apart) <= SAME_PLACE)
    return bool(replace(one, start=other.start, end=other.end) == other)


def _is_plant(span: Span) -> bool:
    return isinstance(span, Contact) and isinstance(span.target, Ground)


def _across(earlier: Sequence[Any], later: Sequence[Any], seam: Span) -> Iterator[Span]:
    """Yield the spans of both stretches. What both have at the seam, such as a prop, lasts through it."""
    waiting = list(later)
    for one in earlier:
        at_the_seam = (
            other for other in waiting if min(one.end - seam.start, seam.end - other.start) > -INSTANT
        )
        if heir := next((other for other in at_the_seam if _goes_on(one, other)), None):
            waiting.remove(heir)
        yield replace(one, end=heir.end) if heir else one
    yield from waiting


def _plants(before: Motion, after: Motion, side: Side, made: list[Contact[Ground]]) -> list[Contact[Ground]]:
    """Return all of a foot's plants, with those at the cuts drawn out into the seam."""
    was, comes = before.plant_at(side, before.times[-1]), after.plant_at(side, after.times[0])
    if was:
        made = [replace(made[0], start=was.start), *made[1:]]
    if comes:
        made = [*made[:-1], replace(made[-1], end=comes.end)]
    others = (one for one in (*before.plants, *after.plants) if one.side == side and one not in (was, comes))
    return [*others, *made]


def _agreeing(before: Motion, after: Motion, side: Side) -> tuple[Motion, Motion]:
    """Make one plant of a foot's two. The briefer gives way."""
    was, comes = before.plant_at(side, before.times[-1]), after.plant_at(side, after.times[0])
    assert was and comes
    last, first = before.part(slice(-1, None)), after.part(slice(1))
    if was.end - was.start < comes.end - comes.start:
        return given_way(before, was, last, first), after
    return before, given_way(after, comes, first, last)


def _mended(motion: Motion, seam: Span) -> Motion:
    """Hold the contacts in and around a seam, and leave every pose further off exactly as it is."""
    away = np.maximum(seam.start - motion.times, motion.times - seam.end)
    near = slice(*np.flatnonzero(away < UNTOUCHED)[[0, -1]] + [0, 1])
    solved, share = held(motion.part(near)).pose, 1 - ease((away[near] - MENDED) / (UNTOUCHED - MENDED))
    hips, rotations = motion.pose.hips.copy(), motion.pose.rotations.copy()
    hips[near] += (solved.hips - hips[near]) * share[:, None]
    rotations[near] = mix(rotations[near], solved.rotations, share[:, None])
    return replace(motion, pose=Pose(hips, rotations))


def cut(motion: Motion, start: Seconds = -np.inf, end: Seconds = np.inf) -> Motion:
    """Return the motion between two of its samples, with nothing that lasts beyond them."""
    part = motion.part(slice(*np.searchsorted(motion.times, (start - INSTANT, end + INSTANT))))
    first, last = float(part.times[0]), float(part.times[-1])
    return respanned(
        part, lambda span: [span.within(first, last)] * span.overlaps(first - INSTANT, last + INSTANT)
    )


def bridged(before: Motion, after: Motion, swings: Sequence[Swing]) -> Motion:
    """Return one motion that goes from the end of one to the start of the other."""
    for side in (side for side in SIDES if all(swing.side != side for swing in swings)):
        before, after = _agreeing(before, after, side)
    seam, step = Span(float(before.times[-1]), float(after.times[0])), before.step
    times = np.linspace(seam.start, seam.end, round((seam.end - seam.start) / step) + 1)[1:-1]
    ends = before.part(slice(-2, None)), after.part(slice(2))
    feet = {side: footwork(*ends, side, [one for one in swings if one.side == side], times) for side in SIDES}
    pose = _posed(*ends, times, feet)
    if not any(one.kind != "hand" for end in ends for one in end.rests):
        pose = pose.moved(_sway(pose, times, feet, step))
    pose = legs_to(before.body, pose, np.stack([feet[side].ankles for side in SIDES], 1))
    confidence, doubt = (
        interpolate(times, np.array([seam.start, seam.end]), np.array([one[-1], other[0]]))
        for one, other in ((before.confidence, after.confidence), (before.doubt, after.doubt))
    )
    made = Motion(before.body, times, pose, (), confidence, doubt, framing=before.framing)
    earlier, later = (
        spans_of(respanned(one, lambda span: [span] * (not _is_plant(span)))) for one in (before, after)
    )
    spans = {
        name: list(_across(earlier.get(name, ()), later.get(name, ()), seam)) for name in earlier | later
    }
    plants = [plant for side in SIDES for plant in _plants(before, after, side, feet[side].plants)]
    spans["contacts"] = [*spans.get("contacts", ()), *plants]
    return _mended(with_spans(joined([before, made, after]), dict(spans)), seam)
