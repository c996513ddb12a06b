"""Make a move begin and end exactly on its loops' first poses, and find the way that its root goes.

Each action is fitted to a character by itself, so they come out apart, the more on a stylised one.
"""

from dataclasses import dataclass, replace

import numpy as np

from refpipe.body.feet import ankle_over_ball, ankles_of, flat_foot, roll_of
from refpipe.body.holding.lying import with_toes
from refpipe.body.limbs import LONGEST_REACH, legs_to
from refpipe.core.arrays import Array, Seconds, dot, ease, interpolate, smooth
from refpipe.core.blocking import Blocking
from refpipe.core.contacts import Contact, Ground
from refpipe.core.motion import Motion
from refpipe.core.rotations import LEFT, UP, about, apply, from_vector, heading, inverse, to_vector, wrapped
from refpipe.core.skeleton import SIDES, Pose, Side

FADES: Seconds = 0.3  # over which a move takes up what it differs from a loop by
CATCHES_UP: Seconds = 0.15  # and what its speed differs by
LONG_AGO: Seconds = 1e3
SINKS: Seconds = 0.03  # the blur of hips that sink to keep a foot within reach
# A root's speed changes along an eased curve, raised to the power that ends it in the right place.
POWERS = np.geomspace(0.2, 8, 60)


@dataclass(frozen=True)
class Way:
    """The path of a root. Between a blocking's keys it is the very curve that its keyed handles make."""

    times: Array
    gone: Array  # (n, 3) from the origin
    turns: Array  # (n,) radians, about the origin
    origin: Array
    is_on_root: bool = True  # a rig with no root turns its hips

    def placed(self, turn: float, offset: Array) -> "Way":
        rotation = about(UP, turn)
        return replace(self, gone=apply(rotation, self.gone), origin=apply(rotation, self.origin) + offset)

    def _keyed(self, curve: Array, blocking: Blocking, frames: Array | float) -> Array:
        keys, times = np.array([(key.frame, key.pose_time) for key in blocking.keys]).T
        rate = np.gradient(curve, self.times, axis=0) / blocking.timeline.fps / blocking.timeline.retime
        values, slopes = (interpolate(times, self.times, one) for one in (curve, rate))
        before = (np.searchsorted(keys, frames, "right") - 1).clip(0, len(keys) - 2)
        gap = np.diff(keys)[before][..., None]
        along = (np.asarray(frames) - keys[before])[..., None] / gap
        inside = along.clip(0, 1)
        beyond = (along - inside) * np.where(along < 0, slopes[before], slopes[before + 1])
        bent = inside * (1 - inside) * (slopes[before] * (1 - inside) - slopes[before + 1] * inside)
        return np.asarray(
            values[before] + (values[before + 1] - values[before]) * ease(inside) + (bent + beyond) * gap
        )

    def travel(self, blocking: Blocking, frames: Array | float) -> Array:
        return self._keyed(self.gone, blocking, frames)

    def turn(self, blocking: Blocking, frames: Array | float) -> Array:
        return self._keyed(self.turns[:, None], blocking, frames)[..., 0]


def _velocity(loop: Motion, cycle: Seconds) -> Array:
    return np.asarray((loop.at(cycle).hips - loop.at(0.0).hips) / cycle * [1, 1, 0])


def _way(times: Array, seconds: Seconds, velocities: Array, offset: Array, turn: float) -> Way:
    """The root gains or loses speed without ever giving any back."""
    eased, step = ease(times / seconds), times[1] - times[0]
    shares = eased ** POWERS[:, None]
    spent = (np.cumsum(shares, 1) - shares / 2) * step
    paths = np.multiply.outer(times, velocities[0]) + spent[..., None] * (velocities[1] - velocities[0])
    missed = offset - interpolate(seconds, times, paths.swapaxes(0, 1))
    best = dot(missed, missed).argmin()
    return Way(times, paths[best] + np.outer(eased, missed[best]), eased * turn, np.zeros(3))


@dataclass(frozen=True)
class _Foot:
    """A foot as the print that it would have if it were put flat, and its rotation."""

    ball: Array
    turn: Array

    @classmethod
    def of(cls, motion: Motion, side: Side) -> "_Foot":
        foot = motion.pose[f"foot.{side}"]
        return cls(ankles_of(motion)[:, SIDES.index(side)] - cls._ankle(motion, foot), foot)

    @staticmethod
    def _ankle(motion: Motion, foot: Array) -> Array:
        return ankle_over_ball(motion.body, flat := flat_foot(foot), roll_of(foot, flat))

    def ankle(self, motion: Motion) -> Array:
        return np.asarray(self.ball + self._ankle(motion, self.turn))


def _stays(motion: Motion, side: Side, time: Seconds, far: Seconds) -> Array:
    """Return how much of a foot's change at one end of a move each sample makes.

    That is all of it through its plant, and none in any other, nor at the `far` end.
    """
    plants = [plant for plant in motion.plants if plant.side == side]
    own = motion.plant_at(side, time)
    first, last = (own.start, own.end) if own else (time, time)
    others = [far, *(end for plant in plants for end in (plant.start, plant.end)), -LONG_AGO, LONG_AGO]
    before, after = max(one for one in others if one < first), min(one for one in others if one > last)
    return np.asarray(
        ease((motion.times - before) / (first - before)) * ease((after - motion.times) / (after - last))
    )


def _within_reach(motion: Motion, pose: Pose, ankles: Array, may_sink: Array) -> Pose:
    at, lowest = replace(motion, pose=pose).joints(), np.zeros(len(motion.times))
    for column, side in enumerate(SIDES):
        span = at[f"hip.{side}"] - ankles[:, column]
        room = np.sqrt(((LONGEST_REACH * motion.body.leg) ** 2 - dot(span[:, :2], span[:, :2])).clip(0))
        lowest = np.maximum(lowest, (span[:, 2] - room) * motion.planted(side))
    return pose.moved(-np.outer(np.maximum(lowest, smooth(lowest, SINKS / motion.step) * may_sink), UP))


def _meeting(move: Motion, time: Seconds, far: Seconds, loop: Motion, frame: Seconds) -> Motion:
    """Give a move a loop's first pose at one end, and fade the change out towards the `far` one.

    Over the frame next to that, its hips get the speed with which the loop's pass the pose.
    """
    inward = frame * np.sign(far - time)
    near = 1 - ease((move.times - time) * np.sign(inward) / min(FADES, abs(far - time) / 2))
    own, first = int(abs(move.times - time).argmin()), int(abs(loop.times).argmin())
    change = to_vector(loop.pose.rotations[first] @ inverse(move.pose.rotations[own]))
    hips = move.pose.hips + np.outer(near, loop.pose.hips[first] - move.pose.hips[own])
    passes = (loop.at(inward).hips - loop.at(-inward).hips) / 2
    missed = hips[own] + passes - interpolate(time + inward, move.times, hips)
    frames = (move.times - time) / inward
    lasts = 1 - ease((abs(frames) - 1) * frame / CATCHES_UP)
    hips += np.outer(frames * lasts * (near > 0), missed)
    pose = Pose(hips, from_vector(np.multiply.outer(near, change)) @ move.pose.rotations)
    ankles, placed = [], dict[Contact[Ground], Contact[Ground]]()
    for side in SIDES:
        foot, wanted, stays = _Foot.of(move, side), _Foot.of(loop, side), _stays(move, side, time, far)
        shift = wanted.ball[first] - foot.ball[own]
        turn = about(UP, stays * wrapped(heading(wanted.turn[first]) - heading(foot.turn[own]))) @ foot.turn
        tip = to_vector(inverse(turn[own]) @ wanted.turn[first])
        foot = _Foot(foot.ball + np.outer(stays, shift), turn @ from_vector(np.outer(near, tip)))
        pose = pose.with_parts({f"foot.{side}": foot.turn})
        ankles.append(foot.ankle(move))
        if (plant := move.plant_at(side, time)) and (theirs := loop.plant_at(side, 0.0)):
            placed[plant] = replace(plant, target=replace(plant.target, ball=theirs.target.ball))
    feet = np.stack(ankles, 1)
    pose = legs_to(move.body, _within_reach(move, pose, feet, 1 - near), feet)
    met = with_toes(replace(move, pose=pose, contacts=tuple(placed.get(one, one) for one in move.contacts)))
    # Knees and toes have now found their own way, to within a hair.
    change = to_vector(loop.pose.rotations[first] @ inverse(met.pose.rotations[own]))
    return replace(
        met, pose=Pose(pose.hips, from_vector(np.multiply.outer(near, change)) @ met.pose.rotations)
    )


def handed_over(
    move: Motion,
    seconds: Seconds,
    loops: tuple[Motion, Motion],
    cycles: tuple[Seconds, Seconds],
    turn: float,
    frame: Seconds,
) -> tuple[Motion, Way]:
    """All three start over the origin at time zero, facing -Y. The last loop is turned by these radians."""
    velocities = np.array([_velocity(loop, cycle) for loop, cycle in zip(loops, cycles, strict=True)])
    entered = loops[1].placed(turn)
    gone = move.at(seconds).hips - entered.at(0.0).hips
    offset = (gone - LEFT * gone[0] - UP * gone[2]) * (abs(velocities).max() > 1e-3 * move.body.leg)
    move = _meeting(move, 0.0, seconds, loops[0], frame)
    move = _meeting(move, seconds, 0.0, entered.placed(offset=offset), frame)
    return move, _way(move.times, seconds, velocities, offset, turn)
