"""Take each wrist's bend and each forearm's roll from the hand itself."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from refpipe.acting.refinement import Errors, correction, crop_axes, depth_of, solved_near
from refpipe.core.arrays import Array, Seconds, norm, unit
from refpipe.core.filmed.closeups import INDEX_KNUCKLE, PINKY_KNUCKLE, WRIST, Closeups
from refpipe.core.motion import DOUBTED_PARTS, Motion
from refpipe.core.rotations import (
    UP,
    about,
    between,
    from_up,
    from_vector,
    inverse,
    to_vector,
    wrapped,
)
from refpipe.core.scene import Camera
from refpipe.core.skeleton import SIDES, Side

TRUSTED = 0.25  # a reading with less trust is of a blur, a sleeve, or the other hand
BEND = Errors(reading=np.radians(20), solve=np.radians(22), lasts=0.7)
ROLL = Errors(reading=np.radians(18), solve=np.radians(40), lasts=1.2)
UNREAD: Seconds = 0.25  # a hand can have changed its shape and its turn in this long
WRIST_BEND = np.radians(70)  # the most that a wrist can do
# The forearm is least sure in depth, so this share of a bend that way is taken to be the forearm's:
# of an arm that is not doubted at all, and of one that surely is.
FOREARM_SHARE = 0.25, 0.6


def found_rows(motion: Motion, closeups: Closeups, side: Side) -> Array:
    """Return the rows that hold a good reading of this hand. On the floor it is flat, whatever one says."""
    trusted = closeups.hand_trust[:, SIDES.index(side)] > TRUSTED
    return np.flatnonzero(
        trusted & solved_near(motion, closeups.times) & ~motion.palm_down(side, closeups.times)
    )


def _palm_lines(points: Array) -> Array:
    """Return (2, n, 3): the directions from the wrist to the knuckles, and across them to the thumb."""
    along = points[:, [INDEX_KNUCKLE, PINKY_KNUCKLE]].mean(1) - points[:, WRIST]
    return unit(np.array([along, points[:, INDEX_KNUCKLE] - points[:, PINKY_KNUCKLE]], float))


def _seen_hands(camera: Camera, closeups: Closeups, rows: Array, column: int) -> Array:
    """Return a hand's rotation in the world, from both of the model's answers: they err differently."""
    points = closeups.hands[rows, column]
    along, thumbward = unit(_palm_lines(points) + 2 * _palm_lines(closeups.hands_world[rows, column]))
    axes = crop_axes(camera, closeups.times[rows], points[:, WRIST, :2], closeups.size)
    return np.asarray(axes @ from_up(-along, np.cross(thumbward, along)))


def _bend_and_roll(forearm: Array, hand: Array) -> tuple[Array, Array]:
    """Split a wrist's rotation into a roll about the forearm, and the bend that follows it."""
    local = inverse(forearm) @ hand
    bend = between(UP, local[..., 2])
    return to_vector(bend), to_vector(inverse(bend) @ local)[:, 2]


def _following(motion: Motion, camera: Camera, side: Side, hand: Array) -> Array:
    """Return the forearm, turned in depth part of the way to where its hand points."""
    forearm = motion.pose[f"forearm.{side}"]
    share = np.interp(motion.doubt[:, DOUBTED_PARTS.index(f"arm.{side}")], (0, 1), FOREARM_SHARE)
    (depth, axis), (hand_depth, _) = depth_of(motion, camera, forearm), depth_of(motion, camera, hand)
    return np.asarray(about(axis, share * (hand_depth - depth)) @ forearm)


def _with_hand(motion: Motion, cameras: Sequence[Camera], closeups: Closeups, side: Side) -> Motion:
    rows, column = found_rows(motion, closeups, side), SIDES.index(side)
    if not len(rows):
        return motion
    times, trust = closeups.times[rows], closeups.hand_trust[rows, column] * closeups.novelty
    forearm, then = motion.pose[f"forearm.{side}"], motion.at(times)
    seen_bend, seen_roll = _bend_and_roll(
        then[f"forearm.{side}"], _seen_hands(cameras[0], closeups, rows, column)
    )
    # The body's landmarks say a little of the roll, and of the bend no more than a straight wrist does.
    _, roll = _bend_and_roll(forearm, motion.pose[f"hand.{side}"])
    offsets = wrapped(seen_roll - np.interp(times, motion.times, roll))
    roll = roll + correction(motion.times, times, offsets[:, None], trust, ROLL)[:, 0]
    bend = correction(motion.times, times, seen_bend, trust, BEND)
    bend = unit(bend) * np.minimum(norm(bend), WRIST_BEND)[:, None]
    hand = forearm @ from_vector(bend) @ about(UP, roll)
    pressed = motion.palm_down(side, motion.times)[:, None, None]
    freed = {f"hand.{side}": hand}
    if len(cameras) == 1:  # a second would show the depth
        freed[f"forearm.{side}"] = _following(motion, cameras[0], side, hand)
    parts = {part: np.where(pressed, motion.pose[part], turn) for part, turn in freed.items()}
    return replace(motion, pose=motion.pose.with_parts(parts))


def _unread(motion: Motion, closeups: Closeups, side: Side) -> Array:
    """Say when a tracked hand is far from any good reading of it."""
    read_at = closeups.times[found_rows(motion, closeups, side)]
    if not len(read_at):
        return np.zeros(len(motion.times), bool)
    nearest = read_at[np.rint(np.interp(motion.times, read_at, np.arange(len(read_at)))).astype(int)]
    return np.asarray((abs(motion.times - nearest) > UNREAD) & ~motion.palm_down(side, motion.times))


def with_wrists(motion: Motion, cameras: Sequence[Camera], closeups: Closeups) -> Motion:
    for side in SIDES:
        motion = _with_hand(motion, cameras, closeups, side).doubting(
            f"hand.{side}", _unread(motion, closeups, side)
        )
    return motion
