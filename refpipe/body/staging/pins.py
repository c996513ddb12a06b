"""Terms that tie a body to the world. By itself the solver lets a contact settle wherever the body has it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from refpipe.body.feet import ankle_over_ball, flat_foot, roll_of
from refpipe.body.flesh import FLESH
from refpipe.body.holding.held_part import CONTACT_SLACK, HeldPart
from refpipe.body.holding.step import Step
from refpipe.body.holding.terms import FLESH_SLACK, FLOOR_SLACK, Term
from refpipe.body.staging.scenery import Mesh, highest
from refpipe.core.arrays import Array
from refpipe.core.contacts import Ground
from refpipe.core.motion import Motion
from refpipe.core.rotations import UP

PIN_SLACK = CONTACT_SLACK / 3
# In legs: a joint that is deeper than this in a solid has met a wall, and is not lifted onto it.
DEEPEST = 0.3
LOW_JOINTS = ("hip", "knee", "shoulder", "elbow", "wrist", "fingers", "skull")


@dataclass(frozen=True)
class Pin:
    joint: str
    when: Array
    places: Array  # one, or one for each sample
    alone: bool = False  # only its own limb takes it there

    def __call__(self, step: Step) -> None:
        if len(self.when):
            rows, gaps = step.rows(self.joint, self.when, self.alone), self.gaps(step.at[self.joint])
            step.wish(self.when, rows, gaps, FLESH_SLACK if self.alone else PIN_SLACK)

    def gaps(self, path: Array) -> Array:
        return np.asarray(self.places - path[self.when])


@dataclass(frozen=True)
class Planted:
    """Keeps one foot on its footholds."""

    feet: HeldPart[Ground]

    def gaps(self, motion: Motion, ankles: Array) -> tuple[Array, Array]:
        """Return how far the foot is from each foothold, and its roll there."""
        feet = self.feet
        foot = motion.pose[feet.first.part][feet.when]
        flat = flat_foot(foot, feet.each(lambda ground: ground.slope))
        roll = roll_of(foot, flat)
        under = ankles[feet.when] - ankle_over_ball(motion.body, flat, roll)
        return feet.each(lambda ground: ground.ball) - under, roll

    def __call__(self, step: Step) -> None:
        when, side = self.feet.when, self.feet.first.side
        gaps, roll = self.gaps(step.motion, step.at[self.feet.first.joint])
        rows = np.where(
            roll[:, None, None] < 0, step.rows(f"heel.{side}", when), step.rows(f"ball.{side}", when)
        )
        step.wish(when, rows, gaps, PIN_SLACK)


def above(meshes: Sequence[Mesh], draft: Motion) -> Term:
    """Keep the flesh out of the ground. Its height under each joint is read once, where the draft has it."""
    leg, lowest = draft.body.leg, {}
    for joint, path in draft.joints().items():
        if (kind := joint.partition(".")[0]) in LOW_JOINTS:
            least = highest(meshes, path + UP * DEEPEST * leg, leg) + FLESH[kind] * leg
            lowest[joint] = np.where(least - path[:, 2] < DEEPEST * leg, least, -np.inf)

    def term(step: Step) -> None:
        for joint, least in lowest.items():
            sunk = least - step.at[joint][:, 2]
            if len(when := np.flatnonzero(sunk > 0)):
                step.wish_along(when, step.rows(joint, when), UP, sunk[when], FLOOR_SLACK)

    return term
