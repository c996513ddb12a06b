"""How hands lie on a prop, and how it is then turned, so that the wrists bend as little as they can."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, permutations, product

import numpy as np

from refpipe.core.arrays import Array, Seconds, across, dot, ease, smooth, unit
from refpipe.core.contacts import point
from refpipe.core.motion import Motion
from refpipe.core.props import Holder
from refpipe.core.rotations import (
    FORWARD,
    UP,
    X,
    about,
    apply,
    between,
    facing_of,
    from_up,
    inverse,
    mix,
    to_vector,
    wrapped,
)
from refpipe.core.skeleton import Side
from refpipe.correcting.props.aim import forearm_line

# The least and the most that a stick stands off the line of the hand: on a handle, and on a bar.
ON_A_HANDLE, ON_A_BAR = np.radians([45, 100]), np.radians([70, 110])
WIDEST_V = np.radians(18)  # each way, between two hands on a handle
UPPER_ARM_SAY = 0.3  # in where the knuckles face, which a forearm that lies along the stick cannot say
ROLL_STEADY: Seconds = 0.07
# A hand's thumb must point this plainly away from the usual way, as a cosine, to be taken so.
OTHER_WAY_ROUND = 0.45
LEVEL_WRISTS = np.radians(40)  # they bend this far to keep a box level
SET_DOWN: Seconds = 0.3  # over which a box comes level, where it is taken or left


@dataclass(frozen=True)
class Grasp:
    holders: tuple[Holder, ...]
    axes: Array  # (n, 3, 3) the prop's rotation


def _arm_line(motion: Motion, side: Side, when: Array) -> Array:
    forearm, upper = (motion.pose[f"{part}.{side}"][when, :, 2] for part in ("forearm", "upper_arm"))
    return unit(-forearm - UPPER_ARM_SAY * upper)


def _untwisted(along: Array) -> Array:
    """Return axes whose X is each of these directions, and which never roll about it."""
    turns = accumulate(
        between(along[:-1], along[1:]), lambda axes, turn: turn @ axes, initial=between(X, along[0])
    )
    return np.array(list(turns))


def _rolls(motion: Motion, axes: Array, arm: Array) -> Array:
    """Return how far these axes must roll about their X for an arm to point along their -Z."""
    local = smooth(apply(inverse(axes), arm), ROLL_STEADY / motion.step)
    return smooth(np.unwrap(np.arctan2(local[:, 1], -local[:, 2])), ROLL_STEADY / motion.step / 2)


def _mean_angle(angles: Array) -> float:
    return float(np.angle(np.exp(1j * angles).mean()))


def _thumb_way(motion: Motion, side: Side, when: Array, along: Array, usual: int) -> int:
    """Return 1 if a thumb points along a stick, and -1 if against. Only a hand that was read can say."""
    says = float(np.median(dot(apply(motion.pose[f"hand.{side}"][when], FORWARD), along)))
    return -usual if motion.shapes_of(side) and says * usual < -OTHER_WAY_ROUND else usual


def on_a_stick(motion: Motion, sides: Sequence[Side], when: Array, along: Array, is_a_bar: bool) -> Grasp:
    """On a handle the thumbs point to the tip. On a bar they point to each other."""
    axes = _untwisted(along)
    rolls = [_rolls(motion, axes, _arm_line(motion, side, when)) for side in sides]
    half_v = _mean_angle(rolls[-1] - rolls[0]) / 2
    roll = rolls[0] + half_v + wrapped(rolls[-1] - rolls[0] - 2 * half_v) / 2
    half_v = half_v if is_a_bar else float(np.clip(half_v, -WIDEST_V, WIDEST_V))
    holders = []
    for side, way in zip(sides, (1, -1), strict=False):
        forearms = forearm_line(motion.pose, [side] if is_a_bar else sides)[when]
        off = np.clip(
            np.median(np.arccos(dot(forearms, along).clip(-1, 1))),
            *(ON_A_BAR if is_a_bar else ON_A_HANDLE),
        )
        fingers = X * np.cos(off) - UP * np.sin(off)
        thumb_way = 1 if sides[1:] and not is_a_bar else _thumb_way(motion, side, when, along, way)
        turn = from_up(-fingers, np.cross(across(X * thumb_way, fingers), fingers))
        holders.append(Holder(side, point(to_vector(about(X, -way * half_v) @ turn))))
    return Grasp(tuple(holders), axes @ about(X, smooth(roll, ROLL_STEADY / motion.step / 2)))


def _set_down(axes: Array, times: Array, at_rest: Sequence[Seconds]) -> Array:
    """Stand a box upright around the moments at which it is taken and left."""
    share = 1 - ease(np.min([abs(times - moment) for moment in (*at_rest, np.inf)], 0) / SET_DOWN)
    return mix(axes, between(axes[..., 2], UP) @ axes, share)


def between_two(
    motion: Motion, sides: Sequence[Side], when: Array, along: Array, at_rest: Sequence[Seconds]
) -> Grasp:
    """Press the palms on a box or a ball. `sides` are right and then left, and `along` runs between them."""
    level = from_up(across(UP, along), along)
    pitch = _rolls(motion, level, np.sum([_arm_line(motion, side, when) for side in sides], 0))
    off = wrapped(pitch - (usual := _mean_angle(pitch)))
    axes = level @ about(X, off - off.clip(-LEVEL_WRISTS, LEVEL_WRISTS))
    holders = tuple(Holder(side, point(X * usual)) for side in sides)
    return Grasp(holders, _set_down(axes, motion.times[when], at_rest))


def _square_turns() -> Array:
    """Return the 24 ways in which a cube can lie."""
    turns = np.array(
        [
            np.eye(3)[list(order)] * signs
            for order in permutations(range(3))
            for signs in product((1, -1), repeat=3)
        ]
    )
    return np.asarray(turns[np.linalg.det(turns) > 0])


def in_one(motion: Motion, side: Side, when: Array, at_rest: Sequence[Seconds]) -> Grasp:
    """Lay that face of a box on the palm which leaves it most nearly upright, and facing with the body."""
    hand, ways = motion.pose[f"hand.{side}"][when], _square_turns()
    on_the_body = inverse(facing_of(motion.pose["chest"][when])) @ hand
    moments = np.searchsorted(motion.times[when], at_rest).clip(max=len(when) - 1) if at_rest else slice(None)
    turn = ways[np.einsum("wij,ij->w", ways, on_the_body[moments].mean(0) * [[1], [1], [2]]).argmax()]
    return Grasp(
        (Holder(side, point(to_vector(turn))),), _set_down(hand @ turn.T, motion.times[when], at_rest)
    )
