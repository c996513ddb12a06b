"""Keep hands that hold a prop turned as it needs. A contact holds only a second hand's place."""

from dataclasses import replace

import numpy as np

from refpipe.body.flesh import ways_out
from refpipe.body.holding.held_part import samples_of
from refpipe.body.holding.step import Step
from refpipe.body.limbs import LIMB_OF
from refpipe.body.props import refitted, turn_of
from refpipe.core.arrays import Array
from refpipe.core.contacts import covered
from refpipe.core.motion import Motion
from refpipe.core.skeleton import Side

STOUTEST = 0.72  # across, in lengths of an arm: two hands cannot meet in front of a trunk that is any stouter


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


def ways_clear(step: Step, side: Side) -> dict[str, Array]:
    """Return an arm's ways out of the trunk. Hands that are together leave only as much of it as they can."""
    motion, body = step.motion, step.motion.body
    ways, most = ways_out(body, motion.pose, step.at, side), STOUTEST * (body.upper_arm + body.forearm)
    tied = [one for one in motion.contacts if one.involves("hand.L") and one.involves("hand.R")]
    if not tied or max(body.trunk_width, body.trunk_depth) <= most:
        return ways
    slim = replace(body, trunk_width=min(body.trunk_width, most), trunk_depth=min(body.trunk_depth, most))
    together, shorter = covered(tied, motion.times)[:, None], ways_out(slim, motion.pose, step.at, side)
    return {joint: np.where(together, shorter[joint], way) for joint, way in ways.items()}
