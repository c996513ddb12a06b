"""Push the trunk and the head, and bring the arms along."""

from collections.abc import Sequence

import numpy as np

from refpipe.body.carry import twist_of
from refpipe.body.fading import around
from refpipe.body.limbs import ARMS, Limb, reaching
from refpipe.body.pushing.amounts import Amounts, shortened, within
from refpipe.body.pushing.neutral import Neutral
from refpipe.body.strikes import Strikes
from refpipe.core.arrays import Array, ease, interpolate, norm, unit
from refpipe.core.blocking import Key
from refpipe.core.motion import Motion
from refpipe.core.rotations import UP, about, apply, between, facing_of, from_vector, to_vector, wrapped
from refpipe.core.skeleton import Pose, joints, sided

# No part is tilted or twisted beyond these, so that a body which lies or tumbles is left as it is.
FURTHEST_TILT, WIDEST_TWIST = np.radians([100, 90])
HEAD_SHARE = 0.5  # of the amount: it carries the spine's line on, and still looks much where it did
FURTHEST_SWING = 0.3  # radians that an arm is swung further. More would make another gesture
# An arm is swung from the first of these shares of its length to the second. A folded one is by the body.
FOLDED, STRETCHED = 0.55, 0.85
# Before a hit the limb is drawn back by this share of its strike, and by no more legs than this.
WINDS_BACK, FURTHEST_BACK = 0.35, 0.12


def _further(motion: Motion, neutral: Neutral, part: str, amounts: Amounts, more: Array) -> Array:
    """Return, as vectors, the turns that tilt a part further from neutral."""
    turn = motion.pose[part]
    tilt = to_vector(between(neutral.carriages[part].up(facing_of(motion.pose["pelvis"])), turn[..., 2]))
    return shortened(FURTHEST_TILT - norm(tilt), amounts.of_turn(tilt) * more[:, None])


def _arm_turn(
    motion: Motion, neutral: Neutral, arm: Limb, amounts: Amounts, weight: Array, lean: Array
) -> Array:
    """A folded arm goes with the chest's lean. One that hangs or reaches does not, and swings further."""
    at = motion.joints()
    span = at[arm.last] - at[arm.root]
    out = ease((norm(span) / sum(arm.lengths(motion.body)) - FOLDED) / (STRETCHED - FOLDED))[:, None]
    # A cross product fades for an arm that points straight up, which could have got there either way round.
    away = np.cross(apply(facing_of(motion.pose["chest"]), unit(neutral.arms[arm])), unit(span))
    swing = shortened(FURTHEST_SWING, amounts.of_turn(away) * amounts.arms * weight[:, None])
    return np.asarray(swing * out + lean * (1 - out))


def _hits(motion: Motion, keys: Sequence[Key]) -> tuple[dict[Limb, Array], dict[Limb, Array]]:
    """Return how far each arm must keep its aim, and the way back from each hit that it winds up for."""
    times, strikes, at = motion.times, Strikes(motion), motion.joints()
    aimed = {arm: np.zeros(len(times)) for arm in ARMS}
    back = {arm: np.zeros((len(times), 3)) for arm in ARMS}
    for number, key in enumerate(keys):
        if key.role != "accent" or (strike := strikes.into(key.pose_time)).limb.is_leg:
            continue
        arm, hit = strike.limb, key.pose_time
        kept = [one.time for one in keys[number + 1 : number + 2] if one.kind == "hold"]
        aimed[arm] = np.maximum(aimed[arm], around(times, hit, max([hit, *kept])))
        wound, out = interpolate(np.array([strike.began, hit]), times, at[arm.last] - at[arm.root])
        spent = ease((times - strike.began) / max(hit - strike.began, motion.step))
        back[arm] += np.outer(around(times, strike.began, hit) * (1 - spent), wound - out)
    return aimed, back


def upper_body(
    motion: Motion, keys: Sequence[Key], neutral: Neutral, amounts: Amounts, weight: Array
) -> Pose:
    """Return the pose with everything but the legs pushed, by this `weight` of the amounts at each sample."""
    pelvis, chest, head = (
        _further(motion, neutral, part, amounts, amounts.lean * weight * share)
        for part, share in (("pelvis", 1), ("chest", 1), ("head", HEAD_SHARE))
    )
    twist = twist_of(motion)
    more = within(WIDEST_TWIST - abs(twist), amounts.twist * weight * wrapped(twist - neutral.twist))
    carried = from_vector(chest) @ about(motion.pose["chest"][..., 2], more)
    pose = motion.pose.turned(["pelvis"], from_vector(pelvis)).turned(
        ["chest", *sided(("clavicle",))], carried
    )
    pose = pose.turned(["neck"], from_vector((chest + head + np.outer(more, UP)) / 2))
    pose = pose.turned(["head"], from_vector(head))
    aimed, back = _hits(motion, keys)
    for arm in ARMS:
        turn = motion.pose["chest"][..., 2] * more[:, None] + _arm_turn(
            motion, neutral, arm, amounts, weight, chest
        )
        pose = pose.turned([arm.upper, arm.lower, arm.end], from_vector(turn * (1 - aimed[arm])[:, None]))
        drawn = back[arm] * (WINDS_BACK * amounts.arms * weight * (1 - aimed[arm]))[:, None]
        wrist = joints(motion.body, pose)[arm.last] + shortened(FURTHEST_BACK * motion.body.leg, drawn)
        pose = reaching(motion.body, pose, arm, wrist)
    return pose
