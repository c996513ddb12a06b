"""The lifter: what a learned network makes of a stretch of landmarks. Lengths are in legs."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

import numpy as np
from scipy.special import expit

from refpipe.core.arrays import Array, ease, norm, smooth, unit
from refpipe.solving.lifter import network
from refpipe.solving.lifter.features import MIRROR, OTHER_SIDE, RATE, READS, features
from refpipe.solving.lifter.network import BONE_LENGTHS, BONES, OTHER_VECTOR, VECTOR_MIRROR, VECTOR_NAMES

# Between these speeds, in legs a second, a motion stops looking natural when it is played backwards.
REVERSIBLE, TRAVELLING = 0.3, 0.8


@dataclass(frozen=True)
class Guess:
    """How the body stands at each moment, in the axes that the rays came in."""

    bones: Array  # (n, bones, 3)
    doubt: Array  # (n, bones, 2) expected error in radians: across the view, and along it
    dissent: Array  # (n, bones) how far the readings as filmed and in a mirror differ, in radians
    up: Array  # (n, 3)
    velocity: Array  # (n, 3) of the hips over the ground, legs a second
    planted: Array  # (n, 2) crosses 0.5 at the moment that a foot lands or leaves
    face: Array  # (n, 3) the way that it looks
    thumbs: Array  # (n, 2, 3) across each hand, from the little finger to the index
    height: Array  # (n,) of the hips over the floor

    def bone(self, name: str) -> Array:
        return self.bones[:, list(BONES).index(name)]

    def leg(self, side: str) -> Array:
        """Return the way from a hip to its ankle."""
        return self.bone(f"thigh.{side}") + self.bone(f"shin.{side}")

    def part(self, moments: slice) -> "Guess":
        return Guess(*(getattr(self, field.name)[moments] for field in fields(self)))

    @classmethod
    def joined(cls, parts: Sequence["Guess"]) -> "Guess":
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))


def lift(rays: Array, world: Array, visibility: Array, seen: Array, up: Array, trust_up: bool) -> Guess:
    """Ask about one stretch of all 33 landmarks, as filmed and mirrored, and average the answers.

    `world` is MediaPipe's own 3D, in the rays' axes.
    """
    mirrored, count = np.array(READS)[OTHER_SIDE], len(rays)
    inputs, view = features(
        np.stack([rays[:, READS], rays[:, mirrored] * MIRROR]),
        np.stack([world[:, READS], world[:, mirrored] * MIRROR]),
        np.stack([visibility[:, READS], visibility[:, mirrored]]),
        np.stack([seen, seen]),
        np.stack([up, up * MIRROR]),
        np.full(2, float(trust_up)),
    )
    out = network.forward(network.load_weights(), inputs).astype(float)
    filmed, reflected = out[..., network.VECTORS].reshape(2, count, -1, 3) @ view
    reflected = reflected[:, OTHER_VECTOR] * VECTOR_MIRROR
    vectors = dict(zip(VECTOR_NAMES, (filmed + reflected).swapaxes(0, 1) / 2, strict=True))
    doubts = np.exp(out[..., network.DOUBT]).reshape(2, count, -1, 2)
    doubt = (doubts[0] + doubts[1][:, OTHER_VECTOR[: network.DOUBTED]])[:, : len(BONES)] / 2
    planted = expit(out[..., network.PLANTED])
    return Guess(
        bones=np.stack([vectors[name] for name in BONES], 1) * BONE_LENGTHS[:, None],
        doubt=doubt,
        dissent=norm(unit(filmed) - unit(reflected))[:, : len(BONES)],
        up=unit(vectors["up"]),
        velocity=vectors["velocity"] * network.VELOCITY_UNIT,
        planted=(planted[0] + planted[1][:, ::-1]) / 2,
        face=unit(vectors["face"]),
        thumbs=unit(np.stack([vectors["thumb.L"], vectors["thumb.R"]], 1)),
        height=out[..., network.HEIGHT].mean(0),
    )


def lift_twice(rays: Array, world: Array, visibility: Array, seen: Array, up: Array) -> Guess:
    """Ask again with time running backwards, which errs differently, and average the bones where that is
    fair.
    """
    guess = lift(rays, world, visibility, seen, up, True)
    speed = norm(smooth(guess.velocity[:, :2], RATE / 2))
    share = 1 - ease((speed - REVERSIBLE) / (TRAVELLING - REVERSIBLE))[:, None]
    if not share.any():
        return guess
    backwards = lift(rays[::-1], world[::-1], visibility[::-1], seen[::-1], up, True).bones[::-1]
    apart = norm(unit(backwards) - unit(guess.bones))
    return replace(
        guess,
        bones=guess.bones + (backwards - guess.bones) * share[..., None] / 2,
        dissent=guess.dissent + (apart - guess.dissent) * share / 2,
    )
