"""Keep the feet of an FK skeleton planted through a spline pass.

With no IK, a foot is wherever the hips and three joints bring it, and no curve through a few keys holds it
still. So the hips and legs get a breakdown on every frame, while the rest of the body keeps its few keys.
"""

from itertools import pairwise

from refpipe.blender.rigs.protocol import Rig
from refpipe.core.blocking import Blocking


def leg_frames(blocking: Blocking) -> list[int]:
    """Return the frames between keys, but for those on which a pose is held."""
    moving = ((start, end) for start, end in pairwise(blocking.keys) if start.pose_time != end.pose_time)
    return [frame for start, end in moving for frame in range(start.frame + 1, end.frame)]


def lower_body(rig: Rig) -> set[str]:
    return {rig.centre, *rig.controls_of("leg.L"), *rig.controls_of("leg.R")}
