"""The textbook step: four evenly spaced keys, the hips lowest on `down` and highest on `up`."""

from dataclasses import replace

import numpy as np
from scipy.interpolate import PchipInterpolator

from refpipe.body.feet import ankles_of, flat_foot, roll_of, rolled_to
from refpipe.body.holding.solve import with_feet_at
from refpipe.core.arrays import Array, Seconds, dot, ease, interpolate, smooth, unit
from refpipe.core.blocking import Blocking, Key
from refpipe.core.motion import Motion
from refpipe.core.rotations import UP, about, apply
from refpipe.core.skeleton import LEG, OTHER, SIDES, Side, sided

STEP = ("contact", "down", "passing", "up", "contact")
# Hip height at each key, from `down` (0) to `up` (1).
WALK_HEIGHTS = np.array([0.4, 0.0, 0.68, 1.0, 0.4])
RUN_HEIGHTS = np.array([0.55, 0.0, 0.35, 1.0, 0.55])
LEAST_BOUNCE = 0.055  # legs
HEEL_ON_UP = np.radians(14)
# As shares of a step: the heel starts to rise at `passing`, takes this long, and from `up` goes on rising by
# this many times HEEL_ON_UP a step.
PASSING, HEEL_RISE, UP_KEY, PUSH_OFF = 0.5, 0.3, 0.75, 3.6
STRAIGHT = np.cos(np.radians(7.3) / 2)  # the reach of a knee that reads as straight, and does not yet snap
# In legs. Hips that come this near to the top of a straight leg are those of an upright walk, and from
# this far they are crouched. Either way they dip this much from `contact` to `down`.
UPRIGHT, CROUCHED, LEAST_DIP = 0.025, 0.05, 0.015
# As shares of a run's step: the knees pass just before the key of that name, and the free leg that
# trailed for it is back on its own path by this.
KNEES_PASS, CAUGHT_UP = 0.33, 0.78
LANDING: Seconds = 0.04  # over which a free foot comes back to its own path
BLEND: Seconds = 0.1  # into the filmed height, before the first whole step and after the last


def _steps(blocking: Blocking) -> list[tuple[Key, ...]]:
    keys = blocking.keys
    return [keys[i : i + 5] for i in range(len(keys)) if tuple(key.kind for key in keys[i : i + 5]) == STEP]


def _evened(motion: Motion, steps: list[tuple[Key, ...]]) -> tuple[Motion, Array]:
    """Slide the free leg in time until the feet pass half way through each step. Footfalls stay."""
    knots = {time: time for plant in motion.plants for time in (plant.start, plant.end)}
    for step in steps:
        start, passing, end = step[0].time, step[2].time, step[4].time
        lifts = max(time for time in (start, *knots) if start <= time < passing)
        knots = {time: to for time, to in knots.items() if not lifts < time < end}
        knots[max((start + end) / 2, (lifts + passing) / 2)] = passing
    knots |= {float(time): float(time) for time in motion.times[[0, -1]]}
    new, old = np.array(sorted(knots.items())).T
    source = PchipInterpolator(new, old)(motion.times)
    hips = motion.pose.hips[:, None]
    ankles = interpolate(source, motion.times, ankles_of(motion) - hips * [1, 1, 0]) + hips * [1, 1, 0]
    down = np.column_stack([motion.planted(side) for side in SIDES])
    slid, pose = motion.at(source), motion.pose
    for side in SIDES:
        kept = motion.planted(side)[:, None, None]
        pose = pose.with_parts({part: np.where(kept, pose[part], slid[part]) for part in sided(LEG, side)})
    return replace(motion, pose=pose), np.where(down[..., None], ankles_of(motion), ankles)


def _knees_evened(motion: Motion, ankles: Array, steps: list[tuple[Key, ...]]) -> tuple[Motion, Array]:
    """Let a run's free leg trail, so that its knee passes the other as the step comes to `passing`.

    In life they pass almost as the foot lands. The leg swings back from the hip and still folds in its own
    time: if it were delayed whole, it would have to whip forward to land.
    """
    at, pose, times = motion.joints(), motion.pose, motion.times
    for step in steps:
        planted, start, end = step[0].side or "L", step[0].time, step[4].time
        free, passes = OTHER[planted], start + KNEES_PASS * (end - start)
        lifts = max((p.end for p in motion.plants if p.side == free and p.end < passes), default=times[0])
        way = unit(np.diff(motion.at(np.array([start, end])).hips, axis=0)[0] * [1, 1, 0])
        own, other = (
            np.interp(passes, times, dot(at[f"knee.{side}"] - at[f"hip.{free}"], way)) / motion.body.thigh
            for side in (free, planted)
        )
        ahead = max(np.arcsin(np.clip(own, -1, 1)) - np.arcsin(np.clip(other, -1, 1)), 0)
        caught_up = start + CAUGHT_UP * (end - start)
        trails = ease((times - lifts) / (passes - lifts)) * ease((caught_up - times) / (caught_up - passes))
        back, hip = about(np.cross(UP, way), ahead * trails), at[f"hip.{free}"]
        ankles[:, SIDES.index(free)] = hip + apply(back, ankles[:, SIDES.index(free)] - hip)
        pose = pose.turned(sided(LEG, free), back)
    return replace(motion, pose=pose), ankles


def _heels_up(motion: Motion, ankles: Array, steps: list[tuple[Key, ...]]) -> tuple[Motion, Array]:
    """Start each heel rising before `up`, which is what lifts the body there."""
    pose = motion.pose
    for column, side in enumerate(SIDES):
        least = np.full(len(motion.times), -np.pi)
        for step in steps:
            if step[0].side == side and (plant := motion.plant_at(side, step[0].time)):
                share = (motion.times - step[0].time) / (step[4].time - step[0].time)
                rising = (share > PASSING) & plant.covers(motion.times)
                least[rising] = HEEL_ON_UP * (
                    ease((share[rising] - PASSING) / HEEL_RISE) + (share[rising] - UP_KEY).clip(0) * PUSH_OFF
                )
        foot = pose[f"foot.{side}"]
        foot, rise = rolled_to(motion.body, foot, np.maximum(roll_of(foot, flat_foot(foot)), least))
        ankles[:, column] += rise
        pose = pose.with_parts({f"foot.{side}": foot})
    return replace(motion, pose=pose), ankles


def _ceilings(motion: Motion, ankles: Array) -> dict[Side, Array]:
    """Return how high the hips are, at each sample, when each leg is straight."""
    at, ceilings = motion.joints(), {}
    for column, side in enumerate(SIDES):
        span = at[f"hip.{side}"] - ankles[:, column]
        room = np.sqrt(((STRAIGHT * motion.body.leg) ** 2 - dot(span[:, :2], span[:, :2])).clip(0))
        ceilings[side] = at["hips"][:, 2] + room - span[:, 2]
    return ceilings


def _stood_up(heights: Array, straight: Array, leg: float) -> Array:
    """Given a walking step's heights, and those at which its legs are straight, make them so at `contact`
    and `up`. A walk that is crouched at its tallest stays as it is.
    """
    tall = straight - heights
    share = 1 - ease((tall[2:4].min() / leg - UPRIGHT) / (CROUCHED - UPRIGHT))
    heights = heights + share * tall[[0, 3, 3, 3, 4]]
    lowest = min(heights[1], heights[0] - LEAST_DIP * leg)
    # Straight legs that take short steps are highest at `passing`, and there the knee gives.
    passing = min(lowest + WALK_HEIGHTS[2] * (heights[3] - lowest), straight[2])
    return np.array([heights[0], lowest, passing, *heights[3:]])


def textbook(motion: Motion, blocking: Blocking) -> Motion:
    """Restyle every whole step of a motion on level ground."""
    steps = _steps(blocking)
    if not steps:
        return motion
    walking = [step for step in steps if motion.plant_at(step[0].side or "L", step[4].time - 1e-3)]
    motion, ankles = _evened(motion, walking)
    if running := [step for step in steps if step not in walking]:
        motion, ankles = _knees_evened(motion, ankles, running)
    motion, ankles = _heels_up(motion, ankles, walking)
    height, ceilings = motion.pose.hips[:, 2], _ceilings(motion, ankles)
    ceiling = np.min([np.where(motion.planted(side), ceilings[side], np.inf) for side in SIDES], 0)
    knots: dict[float, list[float]] = {}
    inside = np.zeros(len(height), bool)
    for step in steps:
        times = np.linspace(step[0].time, step[4].time, 5)
        now = (motion.times > times[0] - motion.step / 2) & (motion.times < times[4] + motion.step / 2)
        start, end = (
            plant.target.ball[2] if (plant := motion.plant_at(key.side or "L", key.time)) else 0.0
            for key in step[::4]
        )
        ground = np.linspace(start, end, 5)
        level = height[now] - np.interp(motion.times[now], times, ground)
        heights = (
            ((WALK_HEIGHTS if step in walking else RUN_HEIGHTS) - 1)
            * max(float(np.ptp(level)), LEAST_BOUNCE * motion.body.leg)
            + level.max()
            + ground
        )
        if step in walking:
            straight = [
                np.interp(time, motion.times, ceilings[key.side or "L"])
                for key, time in zip(step, times, strict=True)
            ]
            heights = _stood_up(np.minimum(heights, straight), np.array(straight), motion.body.leg)
        else:
            over = PchipInterpolator(times, heights)(motion.times[now]) - ceiling[now]
            heights -= max(over[1:-1].max(initial=0), 0)
        for time, knot in zip(times.tolist(), heights, strict=True):
            knots.setdefault(time, []).append(knot)
        inside |= now
    times = np.array(sorted(knots))
    wanted = PchipInterpolator(times, [np.mean(knots[time]) for time in times])(
        motion.times.clip(times[0], times[-1])
    )
    share = np.maximum(inside, (2 * smooth(inside.astype(float), BLEND / motion.step)).clip(0, 1))
    rise = (wanted - height) * share
    # A free foot goes up with the hips, or its knee would lock long before it lands.
    down = np.column_stack([motion.planted(side) for side in SIDES])
    ankles[..., 2] += (
        rise.clip(0)[:, None] * (1 - 2 * smooth(down * 1.0, LANDING / motion.step)).clip(0) * ~down
    )
    return with_feet_at(replace(motion, pose=motion.pose.moved(np.outer(rise, UP))), ankles)
