"""Take a body's steps to other places: the feet swing between them, and the hips follow."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from refpipe.body.feet import ankle_over_ball, ankles_of, flat_foot, roll_of, rolled_to
from refpipe.body.holding.held_part import samples_of
from refpipe.body.limbs import legs_to
from refpipe.body.staging.scenery import STEPS_UP, Mesh, highest
from refpipe.body.travel import SWAY
from refpipe.core.arrays import Array, Seconds, interpolate, norm, runs, smooth
from refpipe.core.contacts import Contact, Ground, Span, in_order, point
from refpipe.core.motion import Motion
from refpipe.core.rotations import FORWARD, UP, about, apply, inverse
from refpipe.core.skeleton import SIDES, Side, sided

type Plant = Contact[Ground]

HIPS_FOLLOW: Seconds = 0.08
LONGEST_SWING: Seconds = 1.2  # a foot that is away for longer is doing something else
# Lengths here are in legs.
A_STRIDE, WIDEST_STEP = 0.3, 1.0
# A foot clears the ground by this much in the middle of its swing, and keeps this far from an edge.
CLEARANCE, EDGE = 0.02, 0.012
# Ground that is this far from a straight line between two plants is rough, and a jump this tall is a riser.
ROUGH, RISER = 0.005, 0.05
PROFILE_POINTS = 48
# Going up a stair a foot rises before it advances: its progress is that of its time to this power.
RISES_FIRST = 1.9


@dataclass(frozen=True)
class Draft:
    """A motion whose legs have yet to be brought to its ankles, which they may not reach for now."""

    motion: Motion
    ankles: Array  # (n, 2, 3)

    @classmethod
    def of(cls, motion: Motion) -> "Draft":
        return cls(motion, ankles_of(motion))


def plants_of(plants: Sequence[Plant], side: Side) -> list[Plant]:
    return [plant for plant in plants if plant.side == side]


def with_plants(motion: Motion, plants: Sequence[Plant]) -> Motion:
    others = (one for one in motion.contacts if not isinstance(one.target, Ground))
    return replace(motion, contacts=in_order([*plants, *others]))


def unseen_plants(motion: Motion) -> list[Plant]:
    """Return where a foot came from that is swinging at the start, and is bound for at the end.

    Each repeats the nearest stride of either foot.
    """
    own = [plants_of(motion.plants, side) for side in SIDES]
    strides, unseen = sorted((pair for some in own for pair in pairwise(some)), key=lambda p: p[0].start), []
    for plants in filter(None, own if strides else ()):
        for end, way in ((0, -1), (-1, 1)):
            (one, other), plant = strides[end], plants[end]
            stride = np.subtract(other.target.ball, one.target.ball) * way
            time = (plant.end if way > 0 else plant.start) + way * (other.start - one.end)
            swinging = not plant.covers(motion.times[[end]]).any()
            beyond = way * (time - motion.times[end]) > -(other.start - one.end) / 2
            if swinging and beyond and norm(stride) > A_STRIDE * motion.body.leg:
                time = way * max(way * time, way * motion.times[end] + 2 * motion.step)
                target = replace(plant.target, ball=point(plant.target.ball + stride), on="")
                unseen.append(Contact(float(time), float(time), plant.part, target))
    return unseen


def _progress(draft: Draft, before: Plant, after: Plant, when: Array) -> Array:
    """Return how much of its way a foot has gone. So a shorter step is a slower one, and never turns back."""
    times, leg = draft.motion.times, draft.motion.body.leg
    by_time = (times[when] - before.end) / (after.start - before.end)
    stride = np.subtract(after.target.ball, before.target.ball) * [1, 1, 0]
    if norm(stride) < A_STRIDE * leg:
        return np.asarray(by_time * by_time * (3 - 2 * by_time))
    path = draft.ankles[:, SIDES.index(before.side)] @ stride / (stride @ stride)
    start, end = np.interp([before.end, after.start], times, path)
    start, end = (
        (end - 1 if before.end < times[0] else start),
        (start + 1 if after.start > times[-1] else end),
    )
    return np.maximum.accumulate(((path[when] - start) / max(end - start, 1e-6)).clip(0, 1))


def _between(motion: Motion, before: Plant, after: Plant) -> Array:
    return np.flatnonzero((motion.times > before.end) & (motion.times < after.start))


def along_steps(draft: Draft, plants: Sequence[Plant], values: Array) -> Array:
    """Give each sample the row of `values` of one foot's plant, passing from one to the next as it swings."""
    motion = draft.motion
    spread = values[(np.searchsorted([plant.start for plant in plants], motion.times, "right") - 1).clip(0)]
    for number, (before, after) in enumerate(pairwise(plants)):
        if len(when := _between(motion, before, after)):
            spread[when] += np.outer(
                _progress(draft, before, after, when), values[number + 1] - values[number]
            )
    return np.asarray(spread)


def _standing_height(ankles: Array, leg: float) -> Array:
    """Return how high straight legs hold the hips over feet that are this far apart."""
    apart = norm((ankles[:, 0] - ankles[:, 1]) * [1, 1, 0]).clip(0, WIDEST_STEP * leg)
    return np.asarray(np.sqrt(leg**2 - (apart / 2) ** 2))


def restepped(draft: Draft, moves: dict[Plant, Ground]) -> Draft:
    """Move each plant to its new ground. Those that lie beyond the motion only lead the feet."""
    motion, ankles, shifts = draft.motion, draft.ankles.copy(), []
    body, pose = motion.body, motion.pose
    for column, side in enumerate(SIDES):
        if not (plants := sorted(plants_of(list(moves), side), key=lambda plant: plant.start)):
            continue
        rows = [[*np.subtract(moves[p].ball, p.target.ball), moves[p].slope, p.target.slope] for p in plants]
        shift, slope, was = np.split(along_steps(draft, plants, np.array(rows)), [3, 4], 1)
        foot = pose[f"foot.{side}"]
        flat, tipped = flat_foot(foot, was[:, 0]), flat_foot(foot, slope[:, 0])
        roll = roll_of(foot, flat)
        ankles[:, column] += shift + ankle_over_ball(body, tipped, roll) - ankle_over_ball(body, flat, roll)
        pose = pose.turned(sided(("foot", "toe"), side), about(flat[..., 0], (was - slope)[:, 0]))
        shifts.append(shift)
    if not shifts:
        return draft
    taller = _standing_height(ankles, body.leg) - _standing_height(draft.ankles, body.leg)
    pose = pose.moved(smooth(np.mean(shifts, 0) + np.outer(taller, UP), HIPS_FOLLOW / motion.step))
    plants = [replace(plant, target=moves[plant]) for plant in motion.plants]
    return Draft(with_plants(replace(motion, pose=pose), plants), ankles)


def distance_walked(motion: Motion, span: Span) -> float:
    """Return how far the foot that goes less far is carried by whole steps within a span."""
    return min(
        sum(
            float(norm(np.subtract(after.target.ball, before.target.ball)))
            for before, after in pairwise(plants_of(motion.plants, side))
            if before.end >= span.start and after.start <= span.end
        )
        for side in SIDES
    )


def walked_further(motion: Motion, by: Array, span: Span) -> Motion:
    """Share a move among the steps of a span, so that all that comes later has moved by it."""
    hips = smooth(motion.pose.hips * [1, 1, 0], SWAY / motion.step)
    gone = np.cumsum(norm(np.diff(hips, axis=0, prepend=hips[:1])) * span.covers(motion.times))

    def ground(plant: Plant) -> Ground:
        share = np.interp((plant.start + plant.end) / 2, motion.times, gone / max(gone[-1], 1e-9))
        share = 0.0 if plant.start <= span.start else 1.0 if plant.end >= span.end else share
        return replace(plant.target, ball=point(plant.target.ball + by * share))

    moved = restepped(Draft.of(motion), {plant: ground(plant) for plant in motion.plants})
    return replace(moved.motion, pose=legs_to(motion.body, moved.motion.pose, moved.ankles))


def swings(motion: Motion) -> Iterator[tuple[Side, Array]]:
    """Yield the samples of each swing of a foot, with those at which it lifts and lands."""
    for side in SIDES:
        free = ~motion.planted(side)
        resting = [
            samples_of(motion, one) for one in motion.rests if one.part in sided(("foot", "knee"), side)
        ]
        for first, stop in runs(free):
            when = np.arange(max(first - 1, 0), min(stop + 1, len(free)))
            is_brief = motion.times[when[-1]] - motion.times[when[0]] < LONGEST_SWING
            if is_brief and len(when) > 2 and not any(np.isin(when, some).any() for some in resting):
                yield side, when


def _profile(meshes: Sequence[Mesh], start: Array, end: Array, leg: float) -> Array:
    """Return the height of the ground along a line between two ankles."""
    line = np.linspace(start, end, PROFILE_POINTS)
    heights = highest(meshes, line + UP * STEPS_UP * leg, leg)
    return np.where(np.isfinite(heights), heights, min(start[2], end[2], *heights[np.isfinite(heights)]))


def _over_a_stair(path: Array, is_up: bool) -> Array:
    """Retime a foot's way so that it rises before it advances, or advances before it drops."""
    share = np.linspace(0, 1, len(path))
    timed = interpolate(share**RISES_FIRST if is_up else 1 - (1 - share) ** RISES_FIRST, share, path)
    return np.column_stack([timed[:, :2], path[:, 2]])


def _landing_flat(draft: Draft, side: Side, swing: Array) -> Draft:
    """Nobody strikes a stair with their heel, so keep the toes down in a swing and the plant after it."""
    motion, ankles, foot = draft.motion, draft.ankles.copy(), draft.motion.pose[f"foot.{side}"]
    plant = motion.plant_at(side, float(motion.times[swing[-1]]))
    when = np.union1d(swing, samples_of(motion, plant)) if plant else swing
    roll = roll_of(foot, flat_foot(foot))
    roll[when] = roll[when].clip(0)
    turned, shift = rolled_to(motion.body, foot, roll)
    ankles[:, SIDES.index(side)] += shift
    pose = motion.pose.turned(sided(("foot", "toe"), side), turned @ inverse(foot))
    return Draft(replace(motion, pose=pose), ankles)


def soles_of(draft: Draft, side: Side, when: Array) -> Array:
    """Return points along a sole, from just behind its heel to just past its toe: (samples, points, 3)."""
    body, pose = draft.motion.body, draft.motion.pose
    foot, toe = pose[f"foot.{side}"][when], pose[f"toe.{side}"][when]
    ankle = draft.ankles[when, SIDES.index(side)]
    ball = ankle + apply(foot, FORWARD * body.ball - UP * (body.ankle_height - body.ball_height))
    heel = ankle - apply(foot, FORWARD * (body.heel + EDGE * body.leg) + UP * body.ankle_height)
    tip = ball + apply(toe, FORWARD * (body.toe + EDGE * body.leg) - UP * body.ball_height)
    under = ball - UP * body.ball_height
    return np.stack([heel, (2 * heel + under) / 3, (heel + 2 * under) / 3, under, tip], 1)


def _arc_over(needed: Array, is_down: Array) -> Array:
    """Return the lowest round arc that meets every need. It is zero at an end where the foot is down."""
    count = len(needed)
    now, peak = np.arange(count)[:, None], np.arange(count)
    first, last = 0 if is_down[0] else -count, count - 1 if is_down[1] else 2 * count
    rising, falling = (now - first) / (peak - first + 1e-9), (last - now) / (last - peak + 1e-9)
    inside = (peak > first) & (peak < last)
    return np.asarray((np.sin(np.pi / 2 * np.minimum(rising, falling).clip(0, 1)) * needed * inside).max(1))


def cleared(draft: Draft, meshes: Sequence[Mesh]) -> tuple[Draft, list[tuple[Side, Span]]]:
    """Lift each swinging foot over these meshes. Also return the swings over ground that is not one plane."""
    motion, leg, rough = draft.motion, draft.motion.body.leg, []
    draft = replace(draft, ankles=draft.ankles.copy())
    for side, when in swings(motion):
        column, is_down = SIDES.index(side), motion.planted(side)[when[[0, -1]]]
        start, end = soles_of(draft, side, when[[0, -1]])[:, -2]
        profile = _profile(meshes, start, end, leg)
        if is_stair := abs(np.diff(profile)).max() > RISER * leg:
            draft = _landing_flat(draft, side, when)
        if is_stair and is_down.all():
            draft.ankles[when, column] = _over_a_stair(draft.ankles[when, column], end[2] > start[2])
        soles = soles_of(draft, side, when)
        sunk = (highest(meshes, soles + UP * STEPS_UP * leg, leg) - soles[..., 2]).max(1)
        needed = (sunk + CLEARANCE * leg * np.sin(np.linspace(0, np.pi, len(when)))).clip(0)
        draft.ankles[when, column, 2] += _arc_over(needed, is_down)
        bent = abs(profile - np.linspace(profile[0], profile[-1], len(profile))).max() > ROUGH * leg
        if bent or (not is_down.all() and np.ptp(profile) > ROUGH * leg):
            rough.append((side, Span(*motion.times[when[[0, -1]]].tolist())))
    return draft, rough
