"""Keep hands that hold a prop turned as it needs. A contact holds only a second hand's place."""

from dataclasses import replace

from refpipe.body.holding.held_part import samples_of
from refpipe.body.holding.step import Step
from refpipe.body.limbs import LIMB_OF
from refpipe.body.props import refitted, turn_of
from refpipe.core.motion import Motion


def on_props(motion: Motion) -> Motion:
    """Turn each second hand with the first, and give it its place for this body."""
    pose = motion.pose
    for prop in (prop for prop in motion.props if prop.holders[1:]):
        (first, second), when = prop.holders, samples_of(motion, prop)
        turns = pose[f"hand.{second.side}"].copy()
        turns[when] = pose[f"hand.{first.side}"][when] @ turn_of(first).T @ turn_of(second)
        pose = pose.with_parts({f"hand.{second.side}": turns})
    return refitted(replace(motion, pose=pose))


def gripping(step: Step) -> None:
    """A hand that tipped would swing its prop, so the arm must give instead."""
    for prop in step.motion.props:
        for side in prop.sides:
            step.restrain_tip(LIMB_OF[f"hand.{side}"], samples_of(step.motion, prop), 0)
