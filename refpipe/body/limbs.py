"""The four limbs, and how one is posed: from the directions of its bones, or from where it must reach."""

from dataclasses import dataclass

import numpy as np

from refpipe.core.arrays import Array, across, dot, ease, norm, smooth, unit
from refpipe.core.rotations import about, between
from refpipe.core.skeleton import SIDES, Body, Pose, Side, bend_limb, joints

# A limb is never quite straight: there an IK knee loses its direction, and pops.
LONGEST_REACH = 0.9985
DEEPEST_BEND = np.radians(155)
HINGE_BLUR = 0.7  # samples
# Bends, as sines. One that is this far backwards is noise, and the limb is straight; from the first of the
# next two to the second it becomes a limb that is rolled over.
BACKWARDS, SLIGHT_BEND, CLEAR_BEND = 0.1, 0.3, 0.6
USUAL_PULL = 0.12  # towards the usual hinge, for a straight limb


@dataclass(frozen=True)
class Limb:
    name: str
    root: str  # its three joints
    middle: str
    last: str
    upper: str  # its three parts
    lower: str
    end: str
    beyond: tuple[str, ...]  # the points of its hand or foot

    @property
    def is_leg(self) -> bool:
        return self.name.startswith("leg")

    @property
    def side(self) -> Side:
        return "L" if self.name.endswith("L") else "R"

    @property
    def sign(self) -> int:
        """A knee bends one way about its hinge, and an elbow the other."""
        return 1 if self.is_leg else -1

    @property
    def carries(self) -> tuple[str, ...]:
        return self.middle, self.lower, self.last, *self.beyond

    def lengths(self, body: Body) -> tuple[float, float]:
        return (body.thigh, body.shin) if self.is_leg else (body.upper_arm, body.forearm)

    def bend_axis(self, pose: Pose) -> Array:
        """Return the axis about which its upper bone turns as it bends further."""
        upper, lower = pose[self.upper], pose[self.lower]
        return unit(np.cross(lower[..., 2], upper[..., 2]) - 1e-6 * self.sign * upper[..., 0])


def _limb(names: str, beyond: str, side: str) -> Limb:
    name, root, middle, last, upper, lower, end = (f"{name}.{side}" for name in names.split())
    return Limb(name, root, middle, last, upper, lower, end, tuple(f"{one}.{side}" for one in beyond.split()))


ARMS = [_limb("arm shoulder elbow wrist upper_arm forearm hand", "grip fingers", side) for side in SIDES]
LEGS = [_limb("leg hip knee ankle thigh shin foot", "heel ball tip", side) for side in SIDES]
LIMBS = (*ARMS, *LEGS)
LIMB_OF = {limb.end: limb for limb in LIMBS}


def with_reach(body: Body, pose: Pose, limb: Limb, reach: Array, swing: Array) -> Pose:
    """Bend a limb until it is this long, as far as it can, and then swing it. Each bone keeps its twist."""
    (a, b), upper, lower = limb.lengths(body), pose[limb.upper], pose[limb.lower]
    shortest = np.sqrt(a**2 + b**2 + 2 * a * b * np.cos(DEEPEST_BEND))
    was = norm(upper[..., 2] * a + lower[..., 2] * b)
    reach = reach.clip(np.minimum(shortest, was), LONGEST_REACH * (a + b))

    def lifts(own: float, other: float) -> Array:
        """Return how much further a bone stands off the line from the limb's root to its end."""
        before, after = (
            np.arccos(((own**2 + r**2 - other**2) / (2 * own * r)).clip(-1, 1)) for r in (was, reach)
        )
        return np.asarray(after - before)

    axis = limb.bend_axis(pose)
    bent = {limb.upper: about(axis, lifts(a, b)) @ upper, limb.lower: about(axis, -lifts(b, a)) @ lower}
    return pose.with_parts({part: swing @ turn for part, turn in bent.items()})


def reaching(body: Body, pose: Pose, limb: Limb, place: Array) -> Pose:
    """Bring a limb's end as near to a place as it goes, by the least change. The end keeps its turn."""
    at = joints(body, pose)
    span = place - at[limb.root]
    return with_reach(body, pose, limb, norm(span), between(at[limb.last] - at[limb.root], span))


def legs_to(body: Body, pose: Pose, ankles: Array) -> Pose:
    """Reach for (n, 2, 3) ankles, as far as the legs go. Each knee points as its thigh had it."""
    at, parts = joints(body, pose), {}
    for leg, ankle in zip(LEGS, ankles.swapaxes(0, 1), strict=True):
        span = ankle - at[leg.root]
        span = unit(span) * np.minimum(norm(span), LONGEST_REACH * body.leg)[:, None]
        parts[leg.upper], parts[leg.lower] = bend_limb(
            span, body.thigh, body.shin, pose[leg.upper][..., 0], 1
        )
    return pose.with_parts(parts)


def limb_turns(
    upper: Array, lower: Array, lengths: tuple[float, float], usual_hinge: Array, sign: int
) -> tuple[Array, Array]:
    """Return a limb's rotations. Nearly straight, its bend says little, and the usual hinge stands."""
    upper, lower = unit(upper), unit(lower)
    span = upper * lengths[0] + lower * lengths[1]
    usual = unit(across(usual_hinge, unit(span)))
    bend = np.cross(upper, lower) * sign
    slight = (1 - ease((norm(bend) - SLIGHT_BEND) / (CLEAR_BEND - SLIGHT_BEND))) * (dot(upper, lower) > 0)
    backwards = ease(-dot(bend, usual) / BACKWARDS) * slight
    bend = bend * (1 - backwards)[:, None]
    straight = 1 - ease(norm(bend) / CLEAR_BEND)
    hinge = smooth(bend + usual * USUAL_PULL * straight[:, None], HINGE_BLUR)
    angle = np.minimum(np.arccos(dot(upper, lower).clip(-1, 1)) * (1 - backwards), DEEPEST_BEND)
    reach = np.sqrt(lengths[0] ** 2 + lengths[1] ** 2 + 2 * lengths[0] * lengths[1] * np.cos(angle))
    return bend_limb(unit(span) * reach[:, None], *lengths, hinge, sign)
