"""Where one hand is from the other. The body's landmarks mix up near hands, and close readings do not."""

from dataclasses import replace

import numpy as np

from refpipe.acting.hand_fit import MARKS
from refpipe.acting.refinement import Errors, correction
from refpipe.acting.seen_hands import SeenHand
from refpipe.body.fading import during
from refpipe.body.hands import curls_of
from refpipe.body.holding.solve import held
from refpipe.body.limbs import ARMS, reaching
from refpipe.core.arrays import Array, ease, interpolate, norm
from refpipe.core.contacts import Contact, OtherPart, covered, of_kind
from refpipe.core.filmed.closeups import KNUCKLES
from refpipe.core.motion import Motion
from refpipe.core.rotations import apply, inverse
from refpipe.core.scene import Camera

# In palms, between their nearest landmarks: hands are plainly apart from the first. Up to the second the one
# is placed by the other, and beyond the third a small error between them does not show.
APART, NEAR, FAR = 0.6, 1.5, 3.0
FEWEST_READINGS = 3  # that can overrule a grip
OPEN = np.radians(45)  # a hand whose fingers are curled less than this holds nothing
PLACE = Errors(reading=0.015, solve=0.05, lasts=0.7)  # in legs


class _Both:
    """The readings that show both hands."""

    def __init__(self, left: SeenHand, right: SeenHand) -> None:
        self.times, *rows = np.intersect1d(left.times, right.times, return_indices=True)
        hands = list(zip((left, right), rows, strict=True))
        own, other = (hand.points[row, :, :2] for hand, row in hands)
        palm = np.mean([hand.fit.sizes[row] for hand, row in hands], 0)
        self.gaps = norm(own[:, MARKS, None] - other[:, None, MARKS]).min((1, 2)) / palm
        self.line = own[:, KNUCKLES].mean(1) - other[:, KNUCKLES].mean(1)  # in pixels
        self.trust = np.min([hand.trust[row] for hand, row in hands], 0)
        self.curls = np.min([curls_of(hand.fit.angles[row]).mean(1) for hand, row in hands], 0)


def _is_mistaken(grip: Contact[OtherPart], both: _Both, motion: Motion) -> bool:
    """Hands that gesture in step keep their distance, as if they held a bar. In acting they seldom do."""
    inside = grip.covers(both.times)
    if grip.declared or inside.sum() < FEWEST_READINGS or np.median(both.gaps[inside]) < APART:
        return False
    return motion.framing == "upper" or bool(np.median(both.curls[inside]) < OPEN)


def _misplaced(motion: Motion, camera: Camera, both: _Both, width: int) -> Array:
    """Return the moves across the picture that would put the left knuckles where they are from the right."""
    at, then = motion.joints(), camera.at(both.times)
    left, right = (
        apply(
            inverse(then.rotation), interpolate(both.times, motion.times, at[arm.beyond[0]]) - then.position
        )
        for arm in ARMS
    )
    off = both.line / (then.focal[:, None] * width) - (left / left[:, 2:] - right / right[:, 2:])[:, :2]
    return apply(then.rotation[..., :2], off * (left[:, 2:] + right[:, 2:]) / 2)


def with_hands_placed(motion: Motion, camera: Camera, left: SeenHand, right: SeenHand, width: int) -> Motion:
    """Let go of each grip that the picture belies, and put near hands as they lie on or beside each other."""
    if not len((both := _Both(left, right)).times):
        return motion
    mistaken = [one for one in of_kind(motion.contacts, OtherPart) if _is_mistaken(one, both, motion)]
    motion = replace(motion, contacts=tuple(one for one in motion.contacts if one not in mistaken))
    matters = np.maximum(1 - ease((both.gaps - NEAR) / (FAR - NEAR)), covered(mistaken, both.times))
    offsets = _misplaced(motion, camera, both, width) * matters[:, None] / motion.body.leg
    moves = correction(motion.times, both.times, offsets, both.trust, PLACE) * motion.body.leg
    at, pose = motion.joints(), motion.pose
    for arm, share in zip(ARMS, (0.5, -0.5), strict=True):
        rests = [one for one in motion.rests if one.part == arm.end]
        pose = reaching(
            motion.body, pose, arm, at[arm.last] + share * moves * (1 - during(rests, motion.times))[:, None]
        )
    return _regripped(replace(motion, pose=pose))


def _regripped(motion: Motion) -> Motion:
    """A grip that was found keeps the distance that the wrists now have."""
    at = motion.joints()
    apart = norm(at["wrist.L"] - at["wrist.R"])
    now = {
        grip: replace(grip, target=replace(grip.target, apart=float(np.median(apart[inside]))))
        for grip in of_kind(motion.contacts, OtherPart)
        if not grip.declared and (inside := grip.covers(motion.times)).any()
    }
    return (
        held(replace(motion, contacts=tuple(now.get(one, one) for one in motion.contacts))) if now else motion
    )
