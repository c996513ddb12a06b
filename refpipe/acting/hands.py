"""Take each wrist's bend and each forearm's roll from the hand itself."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.ndimage import median_filter

from refpipe.acting.hand_fit import centred, marks_of
from refpipe.acting.refinement import Errors, correction, depth_of
from refpipe.acting.seen_hands import SeenHand
from refpipe.body.hands import RESTING, WRIST_BEND, shapes_at
from refpipe.core.arrays import Array, Seconds, norm, unit
from refpipe.core.motion import DOUBTED_PARTS, Motion
from refpipe.core.rotations import (
    UP,
    about,
    between,
    from_vector,
    inverse,
    to_vector,
    wrapped,
)
from refpipe.core.scene import Camera
from refpipe.core.skeleton import Side

BEND = Errors(reading=np.radians(20), solve=np.radians(22), lasts=0.7)
ROLL = Errors(reading=np.radians(18), solve=np.radians(40), lasts=1.2)
IN_PICTURE = Errors(reading=np.radians(8), solve=np.radians(15), lasts=0.4)
SIDE_ON = 0.2  # square palms: the spread of an open hand's landmarks. Less shows its turn less well
UNREAD: Seconds = 0.25  # a hand can have changed its shape and its turn in this long
UNLIKE = 0.22  # palms from keyed to filmed landmarks: as far as a turn of 30° takes those of an open hand
# The forearm is least sure in depth, so this share of a bend that way is taken to be the forearm's:
# of an arm that is not doubted at all, and of one that surely is.
FOREARM_SHARE = 0.25, 0.6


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


def _with_hand(motion: Motion, cameras: Sequence[Camera], seen: SeenHand, novelty: float) -> Motion:
    side, times, trust = seen.side, seen.times, seen.trust * novelty
    forearm, then = motion.pose[f"forearm.{side}"], motion.at(times)
    seen_bend, seen_roll = _bend_and_roll(then[f"forearm.{side}"], seen.turns)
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


def _in_the_picture(motion: Motion, seen: SeenHand) -> tuple[Array, Array]:
    """Return the landmarks of the hand as it is to be keyed, and as read: in palms, as complex numbers."""
    angles = shapes_at(motion.shapes_of(seen.side), seen.times, RESTING)
    turns = inverse(seen.axes) @ motion.at(seen.times)[f"hand.{seen.side}"]
    keyed, read = (
        marks_of(angles, seen.side) @ inverse(turns),
        centred(seen.points) / seen.fit.sizes[:, None, None],
    )
    return keyed @ [1, 1j, 0], read @ [1, 1j, 0]


def _as_pictured(motion: Motion, camera: Camera, seen: SeenHand, novelty: float) -> Motion:
    """Turn a hand about the line of sight, which is the one turn that the picture shows in full."""
    keyed, read = _in_the_picture(motion, seen)
    agreement, part = (keyed.conj() * read).mean(1), f"hand.{seen.side}"
    trust = seen.trust * novelty * np.minimum(abs(agreement) / SIDE_ON, 1)
    off = correction(motion.times, seen.times, np.angle(agreement)[:, None], trust, IN_PICTURE)[:, 0]
    sight = camera.sight(motion.times, motion.joints()[f"grip.{seen.side}"])
    turn = about(sight, off * ~motion.palm_down(seen.side, motion.times))
    return replace(motion, pose=motion.pose.turned([part], turn))


def _unlike_the_picture(motion: Motion, seen: SeenHand) -> Array:
    """Say where readings, and not one alone, show that the hand is still not as it was filmed."""
    keyed, read = _in_the_picture(motion, seen)
    return np.asarray(median_filter(abs(keyed - read).mean(1), 3, mode="nearest") > UNLIKE)


def _doubtful(motion: Motion, seen: SeenHand) -> Array:
    """Say when a tracked hand is far from any good reading of it, or unlike the nearest."""
    nearest = seen.nearest(motion.times)
    is_unread = abs(motion.times - seen.times[nearest]) > UNREAD
    is_unlike = _unlike_the_picture(motion, seen)[nearest]
    return np.asarray((is_unread | is_unlike) & ~motion.palm_down(seen.side, motion.times))


def with_wrists(
    motion: Motion, cameras: Sequence[Camera], hands: Sequence[SeenHand], novelty: float
) -> Motion:
    """Call it once the fingers have their shapes. `novelty` is that of the readings."""
    for seen in hands:
        motion = _as_pictured(_with_hand(motion, cameras, seen, novelty), cameras[0], seen, novelty)
        motion = motion.doubting(f"hand.{seen.side}", _doubtful(motion, seen))
    return motion
