"""The textbook step: four evenly spaced keys, the hips lowest on `down` and highest on `up`."""

from dataclasses import replace

import numpy as np
from scipy.interpolate import PchipInterpolator

from refpipe.body.feet import ankles_of, flat_foot, roll_of, rolled_to
from refpipe.body.holding.solve import with_feet_at
from refpipe.body.limbs import LONGEST_REACH
from refpipe.core.arrays import Array, Seconds, dot, ease, interpolate, smooth
from refpipe.core.blocking import Blocking, Key
from refpipe.core.motion import Motion
from refpipe.core.rotations import UP
from refpipe.core.skeleton import LEG, OTHER, SIDES, sided

STEP = ("contact", "down", "passing", "up", "contact")
# Hip height at each key, from `down` (0) to `up` (1).
WALK_HEIGHTS = np.array([0.4, 0.0, 0.68, 1.0, 0.4])
RUN_HEIGHTS = np.array([0.55, 0.0, 0.35, 1.0, 0.55])
LEAST_BOUNCE = 0.055  # legs
HEEL_ON_UP = np.radians(14)
# As shares of a step: the heel starts to rise at `passing`, takes this long, and from `up` goes on rising by
# this many times HEEL_ON_UP a step.
PASSING, HEEL_RISE, UP_KEY, PUSH_OFF = 0.5, 0.3, 0.75, 2
SPARE_REACH = 0.997  # of the longest, so that planting never has to pull the hips down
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
    """Hold a run's free leg back, so that its knee passes the other half way through the step.

    In life they pass almost as the foot lands, and half way is the push-off.
    """
    at, pose, times = motion.joints(), motion.pose, motion.times
    under = pose.hips * [1, 1, 0]
    for column, free in enumerate(SIDES):
        knots = {time: time for p in motion.plants if p.side == free for time in (p.start, p.end)}
        for step in (step for step in steps if step[0].side == OTHER[free]):
            start, end = step[0].time, step[4].time
            way, middle = (
                np.diff(interpolate(np.array([start, end]), times, under), axis=0)[0],
                (start + end) / 2,
            )
            own, other = (dot(at[f"knee.{side}"] - under, way) for side in (free, OTHER[free]))
            lifted = max((time for time in knots if time < middle), default=times[0])
            behind = times[(times > lifted) & (times < middle) & (own < np.interp(middle, times, other))]
            if len(behind):
                knots[middle] = float(behind[-1])
        knots |= {float(time): float(time) for time in times[[0, -1]]}
        source = PchipInterpolator(*np.array(sorted(knots.items())).T)(times)
        swinging, slid = ~motion.planted(free), motion.at(source)
        ankles[swinging, column] = (interpolate(source, times, ankles[:, column] - pose.hips) + pose.hips)[
            swinging
        ]
        turns = {part: np.where(swinging[:, None, None], slid[part], pose[part]) for part in sided(LEG, free)}
        pose = pose.with_parts(turns)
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


def _ceiling(motion: Motion, ankles: Array) -> Array:
    """Return how high the hips can be at each sample, with every planted foot in reach."""
    at, highest = motion.joints(), np.full(len(motion.times), np.inf)
    for column, side in enumerate(SIDES):
        span = at[f"hip.{side}"] - ankles[:, column]
        room = (
            np.sqrt(
                np.maximum(
                    (SPARE_REACH * LONGEST_REACH * motion.body.leg) ** 2 - dot(span[:, :2], span[:, :2]), 0
                )
            )
            - span[:, 2]
        )
        highest = np.where(motion.planted(side), np.minimum(highest, at["hips"][:, 2] + room), highest)
    return highest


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
    height, ceiling = motion.pose.hips[:, 2], _ceiling(motion, ankles)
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
        over = PchipInterpolator(times, heights)(motion.times[now]) - ceiling[now]
        # A trailing heel can lift further, so the very ends of the step are let off.
        for time, knot in zip(times.tolist(), heights - max(over[1:-1].max(initial=0), 0), strict=True):
            knots.setdefault(time, []).append(knot)
        inside |= now
    times = np.array(sorted(knots))
    wanted = PchipInterpolator(times, [np.mean(knots[time]) for time in times])(
        motion.times.clip(times[0], times[-1])
    )
    share = np.maximum(inside, (2 * smooth(inside.astype(float), BLEND / motion.step)).clip(0, 1))
    return with_feet_at(
        replace(motion, pose=motion.pose.moved(np.outer((wanted - height) * share, UP))), ankles
    )
