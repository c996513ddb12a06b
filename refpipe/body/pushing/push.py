"""Take every pose of a motion further from the performer's neutral stance, with its contacts held."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from refpipe.body.fading import during
from refpipe.body.feet import ankles_of
from refpipe.body.flight import flights
from refpipe.body.holding.solve import with_feet_at
from refpipe.body.limbs import ARMS, reaching
from refpipe.body.pushing.amounts import Amounts
from refpipe.body.pushing.lower import balanced, foot_moves, lunges, rises
from refpipe.body.pushing.neutral import Neutral
from refpipe.body.pushing.upper import upper_body
from refpipe.core.blocking import Key
from refpipe.core.contacts import Contact, Span, Spot
from refpipe.core.motion import Motion
from refpipe.core.rotations import UP, mix
from refpipe.core.skeleton import Pose, joints

WINDS_UP_FURTHER = 0.2  # of the amount, in an anticipation


def _binds_the_trunk(motion: Motion, rest: Contact[Spot]) -> bool:
    """A seat or a knee leaves the trunk free, and so does a hand on a table while something else bears it."""
    if rest.kind != "hand":
        return rest.kind not in ("hips", "knee", "foot")
    middle = (rest.start + rest.end) / 2
    return rest.target.on_floor or not any(
        one.kind != "hand" and one.overlaps(middle, middle) for one in motion.supports
    )


def with_hands_back(motion: Motion, pose: Pose) -> Pose:
    """Put each hand that rests back on its spot, from which the trunk has taken it.

    A free one that was brought down to the floor bends its arm, and not its wrist.
    """
    was = motion.joints()
    for arm in ARMS:
        rests = during([one for one in motion.rests if one.part == arm.end], motion.times)
        at = joints(motion.body, pose)
        lowest = np.minimum(was[arm.beyond[-1]][:, 2], motion.floor + motion.body.hand)
        now = at[arm.last] + np.outer((lowest - at[arm.beyond[-1]][:, 2]).clip(0), UP)
        pose = reaching(motion.body, pose, arm, now + (was[arm.last] - now) * rests[:, None])
        pose = pose.with_parts({arm.end: mix(pose[arm.end], motion.pose[arm.end], rests)})
    return pose


def pushed(motion: Motion, keys: Sequence[Key], neutral: Neutral, amounts: Amounts) -> Motion:
    times = motion.times
    wound_up = [Span(key.pose_time, key.pose_time) for key in keys if key.role == "anticipation"]
    of_trunk = 1 - during([one for one in motion.rests if _binds_the_trunk(motion, one)], times)
    of_trunk = of_trunk * (1 + WINDS_UP_FURTHER * during(wound_up, times))
    stands = during([*motion.plants, *(Span(*flight) for flight in flights(motion))], times)
    of_legs = of_trunk * stands * (1 - during(motion.rests, times)) * (motion.framing == "full")

    feet, (crouch, jump) = (
        foot_moves(motion, neutral, amounts, of_legs),
        rises(motion, neutral, amounts, of_legs),
    )
    ankles = ankles_of(motion) + feet + np.outer(jump, UP)[:, None]
    shift = feet.mean(1) + lunges(motion, neutral, amounts, of_legs) + np.outer(crouch + jump, UP)
    pose = upper_body(motion, keys, neutral, amounts, of_trunk).moved(shift)
    pose = balanced(motion, pose, ankles, of_legs * bool(amounts.lunge))
    return with_feet_at(replace(motion, pose=with_hands_back(motion, pose)), ankles)
