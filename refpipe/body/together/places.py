"""Move performers over the floor, gently, until they stand to each other as they should.

Only the bodies move. The solver then plants each foot wherever its body has it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, product

import numpy as np

from refpipe.body.surfaces import HEAD_RADIUS
from refpipe.body.together.beside import Beside
from refpipe.core.arrays import Array, Seconds, dot, interpolate, norm, smooth, unit
from refpipe.core.motion import Motion
from refpipe.core.rotations import apply, inverse

KNOT: Seconds = 0.25
MOST_KNOTS = 300
STANDING = 0.1  # of its drift is left to a body that has both feet down
PRESS = 0.85  # of their girth is left to two bodies that are pressed together
BLUR: Seconds = 0.1


@dataclass(frozen=True)
class Wish:
    """That one performer, by their place in the cast, move over the floor against another."""

    one: int
    other: int
    times: Array
    by: Array  # (times, 3)
    slack: Array | float  # metres by which a second of it may be missed


def _shares(times: Array, knots: Array) -> Array:
    return interpolate(times, knots, np.eye(len(knots)))


def _stiffness(motion: Motion, knots: Array, drift: float, stray: float) -> Array:
    is_standing = np.interp(knots, motion.times, motion.planted("L") & motion.planted("R")) > 0
    freedom = np.where(is_standing[1:] & is_standing[:-1], STANDING, 1) * drift * motion.body.leg
    steps, apart = np.diff(np.eye(len(knots)), axis=0) / freedom[:, None], knots[1] - knots[0]
    return np.asarray(steps.T @ steps / apart + np.eye(len(knots)) * apart / stray**2)


def shifted(motions: Sequence[Motion], wishes: Sequence[Wish], drift: float, stray: float) -> list[Motion]:
    """Each readily drifts by this many legs a second, and strays by this many metres from where it is."""
    if not any(len(wish.times) for wish in wishes):
        return list(motions)
    first, last = min(one.times[0] for one in motions), max(one.times[-1] for one in motions)
    knots = np.linspace(first, last, int(np.clip((last - first) / KNOT, 2, MOST_KNOTS)))
    # Short legs can least afford a longer step, so the drift falls mostly to the longest.
    cast, longest = np.eye(len(motions)), max(one.body.leg for one in motions)
    normal = sum(
        np.kron(np.diag(own), _stiffness(motion, knots, drift * motion.body.leg / longest, stray))
        for own, motion in zip(cast, motions, strict=True)
    )
    pull = np.zeros((len(motions) * len(knots), 3))
    for wish in wishes:
        shares, sides = _shares(wish.times, knots), cast[wish.one] - cast[wish.other]
        weighed = shares.T * motions[wish.one].step / np.square(wish.slack)
        normal = normal + np.kron(np.outer(sides, sides), weighed @ shares)
        pull += np.kron(sides[:, None], weighed @ wish.by * [1, 1, 0])
    moves = np.linalg.solve(normal, pull).reshape(len(motions), len(knots), 3)
    return [
        replace(one, pose=one.pose.moved(smooth(interpolate(one.times, knots, move), BLUR / one.step)))
        for one, move in zip(motions, moves, strict=True)
    ]


def _balls(one: Beside, towards: Array) -> Iterator[tuple[Array, Array | float]]:
    """Yield the centre and the radius of balls that fill the trunk and the head, as met from one side."""
    body, at = one.body, one.at
    chest = (at["waist"] + at["collar"]) / 2
    for centre, part in ((at["hips"], "pelvis"), (at["waist"], "chest"), (chest, "chest")):
        way = apply(inverse(one.pose[part]), towards)
        yield centre, norm(way * [body.trunk_width, body.trunk_depth, body.trunk_depth]) / 2
    yield at["skull"], HEAD_RADIUS * body.head


def overlap(one: Motion, other: Motion) -> tuple[Array, Array]:
    """Return the level way from the other to this one, and how far along it their bodies are too near."""
    own, theirs = Beside.of(one, one.times), Beside.of(other, one.times)
    away = unit(smooth(own.at["waist"] - theirs.at["waist"], BLUR / one.step) * [1, 1, 0])
    short = np.zeros(len(away))
    for (here, radius), (there, their_radius) in product(_balls(own, away), _balls(theirs, away)):
        along = dot(here - there, away)
        room = (PRESS * (radius + their_radius)) ** 2 - (norm(here - there) ** 2 - along**2)
        short = np.maximum(short, np.where(room > 0, np.sqrt(room.clip(0)) - along, 0))
    return away, short * theirs.present


def parting(motions: Sequence[Motion], slack: float) -> list[Wish]:
    """Wish apart the bodies that are inside each other."""
    wishes = []
    for one, other in combinations(range(len(motions)), 2):
        away, short = overlap(motions[one], motions[other])
        inside = short > 0
        wishes.append(Wish(one, other, motions[one].times[inside], (away * short[:, None])[inside], slack))
    return wishes
