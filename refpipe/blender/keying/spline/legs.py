"""Keep the feet of an FK skeleton planted through a spline pass.

With no IK, a foot is wherever the hips and three joints bring it, and no curve through a few keys holds it
still. So the hips and legs get a breakdown on every frame, while the rest of the body keeps its few keys.
"""

from refpipe.blender.keying.performance import Performance
from refpipe.blender.rigs.protocol import Rig


def leg_frames(performance: Performance) -> list[int]:
    """Return the frames between keys, but for those on which a pose is held still."""
    blocking = performance.blocking
    between = set(range(blocking.keys[0].frame, blocking.keys[-1].frame)) - {
        key.frame for key in blocking.keys
    }
    return [frame for frame in sorted(between) if performance.drifts_on(frame) or not blocking.is_held(frame)]


def lower_body(rig: Rig) -> set[str]:
    return {rig.centre, *rig.controls_of("leg.L"), *rig.controls_of("leg.R")}
