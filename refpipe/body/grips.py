"""Keep two hands that move as one the same distance apart."""

from dataclasses import replace

import numpy as np

from refpipe.core.arrays import Seconds, ease, norm, unit
from refpipe.core.motion import Motion
from refpipe.core.rotations import inverse
from refpipe.core.skeleton import SIDES, bend_limb, joints

# The hands close on a grip, and leave it, over this long.
APPROACH: Seconds = 0.15
# A straight arm cannot follow all the way, so the other makes up the rest in a later round.
ROUNDS = 4


def hold_grips(motion: Motion) -> Motion:
    """Move both wrists along the line between them. Each hand keeps its bend at the wrist."""
    pose, body, times = motion.pose, motion.body, motion.times
    for grip in motion.grips:
        near = 1 - ease(abs(times - times.clip(grip.start, grip.end)) / APPROACH)
        at = joints(body, pose)
        apart = norm(at["wrist.L"] - at["wrist.R"]) * (1 - near) + grip.apart * near
        for _ in range(ROUNDS):
            at = joints(body, pose)
            line = at["wrist.L"] - at["wrist.R"]
            move = unit(line) * (apart - norm(line))[:, None] / 2
            for side, way in zip(SIDES, (move, -move), strict=True):
                upper, lower = pose[f"upper_arm.{side}"], pose[f"forearm.{side}"]
                span = at[f"wrist.{side}"] + way - at[f"shoulder.{side}"]
                bent = bend_limb(span, body.upper_arm, body.forearm, upper[..., 0], -1)
                upper, turned = (
                    np.where(near[:, None, None] > 0, new, old)
                    for new, old in zip(bent, (upper, lower), strict=True)
                )
                hand = turned @ inverse(lower) @ pose[f"hand.{side}"]
                pose = pose.with_parts(
                    {f"upper_arm.{side}": upper, f"forearm.{side}": turned, f"hand.{side}": hand}
                )
    return replace(motion, pose=pose)
