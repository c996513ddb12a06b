"""Make one reading of several views. Each is sure across its picture and unsure in depth."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from refpipe.core import rotations
from refpipe.core.arrays import Array, dot, norm, unit
from refpipe.core.motion import SOLVED_PARTS
from refpipe.core.rotations import UP, apply, between
from refpipe.core.scene import Camera
from refpipe.solving.fit.joints import CAMERA, JOINTS, Evidence, Witness, outer, parallax
from refpipe.solving.lifter.guess import Guess
from refpipe.solving.reading import Reading
from refpipe.solving.views.alignment import Alignment, Solo
from refpipe.solving.views.matching import agreement

# How far one view's vertical is off: across its picture, and towards the lens.
ROLL_SPREAD, PITCH_SPREAD = np.radians([1.5, 3.0])
# The odds that a limb is wrong are this many times lower where a second view sees all of it, and agrees.
SETTLES = 12.0
LIMB_JOINTS = {"arm": ("elbow", "wrist"), "leg": ("knee", "ankle"), "trunk": ("hip", "shoulder")}


@dataclass(frozen=True)
class Fused:
    reading: Reading
    witnesses: tuple[Witness, ...] = ()


def _stiffness(sight: Array, across_view: Array | float, along_view: Array | float) -> Array:
    depth = outer(sight)
    across_view, along_view = (np.asarray(spread)[..., None, None] for spread in (across_view, along_view))
    return np.asarray((np.eye(3) - depth) / across_view**2 + depth / along_view**2)


def _sight(rays: Array) -> Array:
    """Return the direction in which a camera sees the hips."""
    return unit(rays[:, :2].mean(1))


def _common_vertical(first: Solo, alignments: Sequence[Alignment]) -> Array:
    ups = [UP, *(alignment.turn @ UP for alignment in alignments)]
    rays = [first.rays(), *(alignment.rays(first.times) for alignment in alignments)]
    weights = [_stiffness(unit(_sight(one).mean(0) * [1, 1, 0]), ROLL_SPREAD, PITCH_SPREAD) for one in rays]
    return unit(np.linalg.solve(np.sum(weights, 0), apply(np.array(weights), np.array(ups)).sum(0)))


def _turned(guess: Guess, turn: Array) -> Guess:
    directions = ("bones", "up", "velocity", "face", "thumbs")
    return replace(guess, **{name: getattr(guess, name) @ turn.T for name in directions})


def _their_guess(alignment: Alignment, times: Array) -> Guess:
    guess = alignment.other.reading.guess
    return _turned(Guess(*(alignment.sample(times, value) for value in vars(guess).values())), alignment.turn)


def _pooled(guesses: list[Guess], sights: list[Array], counts: Array) -> Guess:
    """Weigh each view's bones by how sure it is in each direction. `counts` is (views, n)."""
    weights = np.array(
        [
            count[:, None, None, None] * _stiffness(sight[:, None], guess.doubt[..., 0], guess.doubt[..., 1])
            for guess, sight, count in zip(guesses, sights, counts, strict=True)
        ]
    )
    spread = np.linalg.inv(weights.sum(0))
    own, sight = guesses[0], sights[0][:, None]
    bones = apply(spread, apply(weights, np.array([guess.bones for guess in guesses])).sum(0))
    along = dot(apply(spread, sight), sight)
    doubt = np.sqrt(np.stack([(np.trace(spread, axis1=-2, axis2=-1) - along) / 2, along], -1))

    def mean(name: str) -> Array:
        values = np.array([getattr(guess, name) for guess in guesses])
        return np.asarray(np.einsum("vn,vn...->n...", counts / counts.sum(0), values))

    return replace(
        own,
        bones=bones,
        doubt=doubt,
        dissent=mean("dissent") * norm(doubt) / norm(own.doubt),
        face=unit(mean("face")),
        thumbs=unit(mean("thumbs")),
        velocity=mean("velocity"),
        planted=mean("planted"),
    )


def _witness(first: Solo, alignment: Alignment, counts: Array, levelling: Array) -> Witness:
    times, view = first.times, alignment.other.reading.view
    from_first = alignment.points(times)[:, CAMERA] - first.points[:, CAMERA]
    turned = levelling @ alignment.turn @ rotations.nearest(alignment.sample(times, view.rotation))
    return Witness(
        alignment.rays(times) @ levelling.T,
        alignment.sample(times, alignment.other.visibility()),
        counts,
        Camera(times, from_first @ levelling.T, turned, np.full(len(times), view.focal * alignment.zoom)),
    )


def settled(doubts: Array, evidence: Evidence) -> Array:
    """Lower the (n, SOLVED_PARTS) doubts of the first view, as far as another sees that part's depth."""
    doubts = doubts.copy()
    for witness, (column, part) in product(evidence.witnesses, enumerate(SOLVED_PARTS)):
        limb, _, side = part.partition(".")
        joints = [JOINTS.index(f"{joint}.{one}") for joint in LIMB_JOINTS[limb] for one in side or "LR"]
        seen = witness.counts * parallax(evidence.rays, witness.rays) * witness.visibility[:, joints].min(1)
        wrong = doubts[:, column] / SETTLES**seen
        doubts[:, column] = wrong / (wrong + 1 - doubts[:, column])
    return doubts


def fuse(first: Solo, alignments: Sequence[Alignment]) -> Fused:
    """Return the first view's reading with the others' knowledge in it, levelled by them all."""
    reading, times = first.reading, first.times
    if not alignments:
        return Fused(reading)
    counts = [agreement(first, alignment) for alignment in alignments]
    # From one angle the lifter makes the same mistakes twice, so that is no second opinion.
    news = [
        count * parallax(first.rays(), one.rays(times)) for count, one in zip(counts, alignments, strict=True)
    ]
    guess = _pooled(
        [reading.guess, *(_their_guess(alignment, times) for alignment in alignments)],
        [_sight(first.rays()), *(_sight(alignment.rays(times)) for alignment in alignments)],
        np.array([np.ones(len(times)), *news]),
    )
    up = _common_vertical(first, alignments)
    levelling = between(up, UP)
    return Fused(
        replace(reading, view=reading.view.levelled(up), guess=_turned(guess, levelling)),
        tuple(_witness(first, *pair, levelling) for pair in zip(alignments, counts, strict=True)),
    )
