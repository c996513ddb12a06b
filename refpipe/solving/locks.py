"""Give a punch or a kick its full reach. The lifter hedges at a sharp peak, and leaves the joint too bent."""

from dataclasses import replace

import numpy as np

from refpipe.core.arrays import Array, ease, norm, peaks, runs, unit
from refpipe.core.motion import Motion
from refpipe.core.rotations import inverse
from refpipe.core.skeleton import SIDES, Pose, bend_angle, bend_limb

# In legs: a limb is thrown out if it extends by this much, at this many a second, and does not just hang.
THROWN, THROWN_SPEED, HANGS = 0.1, 0.6, -0.6
# The bend that the lifter leaves at full reach, and what it really is, from rendered punches. Under about
# 35 degrees the real joint is at its stop, so it locks.
LEFT_BENT, REALLY_BENT = np.radians([[0, 32, 45, 100, 180], [0, 8, 24, 58, 180]])
LAST_SHARE = 0.5  # of the way out, over which the limb is straightened


def _at_full_reach(span: Array, step: float, free: Array) -> Array:
    """Return, from 0 to 1, how near a limb is to the end of a throw at each sample. `span` is in legs."""
    reach, share = norm(span), np.zeros(len(span))
    for peak, height in peaks(reach, THROWN):
        rise = (reach - reach[peak]) / (LAST_SHARE * height) + 1
        first, stop = next(run for run in runs(rise > 0) if run[0] <= peak < run[1])
        quick = np.diff(reach[max(first - 2, 0) : peak + 1]).max() / step > THROWN_SPEED
        if quick and unit(span[peak])[2] > HANGS and free[first:stop].all():
            share[first:stop] = np.maximum(share[first:stop], ease(rise[first:stop]))
    return share


def _straightened(
    pose: Pose, parts: list[str], span: Array, lengths: tuple[float, float], sign: int, share: Array
) -> Pose:
    upper, lower = pose[parts[0]], pose[parts[1]]
    bend = bend_angle(upper, lower)
    bend += (np.interp(bend, LEFT_BENT, REALLY_BENT) - bend) * share
    reach = np.sqrt(lengths[0] ** 2 + lengths[1] ** 2 + 2 * lengths[0] * lengths[1] * np.cos(bend))
    turned = bend_limb(unit(span) * reach[:, None], *lengths, upper[..., 0], sign)
    carried = turned[1] @ inverse(lower)
    return pose.with_parts(dict(zip(parts, turned, strict=False))).turned(parts[2:], carried)


def lock_thrown_limbs(motion: Motion) -> Motion:
    pose, body, at = motion.pose, motion.body, motion.joints()
    limbs = (
        (("upper_arm", "forearm", "hand"), "shoulder", "wrist", (body.upper_arm, body.forearm), -1),
        (("thigh", "shin", "foot", "toe"), "hip", "ankle", (body.thigh, body.shin), 1),
    )
    for side in SIDES:
        for stems, root, end, lengths, sign in limbs:
            parts, span = [f"{stem}.{side}" for stem in stems], at[f"{end}.{side}"] - at[f"{root}.{side}"]
            resting = [
                contact.covers(motion.times) for contact in motion.contacts if contact.part == parts[2]
            ]
            free = ~np.any([motion.planted(side) & (end == "ankle"), *resting], 0)
            if (share := _at_full_reach(span / body.leg, motion.step, free)).any():
                pose = _straightened(pose, parts, span, lengths, sign, share)
    return replace(motion, pose=pose)
