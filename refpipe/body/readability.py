"""Whether a pose reads in silhouette from a camera."""

import numpy as np

from refpipe.core.arrays import across, norm
from refpipe.core.blocking import Blocking
from refpipe.core.motion import Motion
from refpipe.core.scene import Camera
from refpipe.core.skeleton import SIDES, joints

# A key is hard to read if a limb reaches out this many legs, and of the limbs with this share of the longest
# reach none shows this share of it to the camera.
REACHES_OUT, LONG_REACH, SHOWN_REACH = 0.3, 0.7, 0.45


def unreadable_keys(motion: Motion, camera: Camera, blocking: Blocking) -> tuple[int, ...]:
    """Return the frames of the keys whose limbs reach out, but towards the camera or away from it."""
    times = np.array([key.pose_time for key in blocking.keys])
    at = joints(motion.body, motion.at(times))
    limbs = [("wrist", "shoulder"), *[("ankle", "hip")] * (motion.framing != "upper")]
    ends = [at[f"{joint}.{side}"] - at[f"{base}.{side}"] for joint, base in limbs for side in SIDES]
    out = np.array(ends) * [1, 1, 0]
    reach, shown = norm(out), norm(across(out, camera.sight(times, at["hips"])))
    longest = reach.max(0)
    hidden = (shown * (reach > LONG_REACH * longest)).max(0) < SHOWN_REACH * longest
    unreadable = hidden & (longest > REACHES_OUT * motion.body.leg)
    return tuple(key.frame for key, is_so in zip(blocking.keys, unreadable, strict=True) if is_so)
