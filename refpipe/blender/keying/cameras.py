"""Move the matched cameras so that a character of any build is as large in the picture as the performer."""

from dataclasses import replace

import numpy as np

from refpipe.blender.rigs.rest import Rest
from refpipe.body.travel import SWAY, travel
from refpipe.core.arrays import Array, smooth
from refpipe.core.blocking import Blocking
from refpipe.core.motion import Motion
from refpipe.core.rotations import UP
from refpipe.core.scene import Camera, Scene

# A character that is within this share of the performer's size keeps the true camera. A whole figure is given
# more, since its camera would have to travel; and a head that is near the top of a close shot, less.
ALIKE = {"full": 0.08, "upper": 0.02}


def _ground_under(motion: Motion, blocking: Blocking) -> Array:
    """Return the point that the body stands over at each sample, without the sway of its steps."""
    path = travel(motion, blocking, motion.times)
    lowest: Array = np.min([points[:, 2] for points in motion.joints().values()], 0) - path[:, 2]
    height = np.full(len(path), lowest.min()) if blocking.cycle_frames else smooth(lowest, SWAY / motion.step)
    return path + (motion.pose.hips - path).mean(0) * [1, 1, 0] + np.outer(height, UP)


def cameras_fitted(motion: Motion, scene: Scene, rest: Rest, blocking: Blocking) -> tuple[Camera, ...]:
    """`motion` is the character's, in metres. The filmed `scene` has been scaled to its legs."""
    performer = scene.lead.body
    height, above_hips = (
        rest.height * rest.metres,
        performer.belly + performer.ribs + performer.neck + performer.head,
    )
    if motion.framing == "upper":
        size = (height - motion.body.ankle_height - motion.body.leg) / above_hips
        anchor = motion.pose.hips.mean(0)
        filmed = anchor - UP * (motion.body.ankle_height - performer.ankle_height)
    else:
        size = height / (performer.ankle_height + performer.leg + above_hips)
        anchor = filmed = _ground_under(motion, blocking)
    if abs(size - 1) < ALIKE[motion.framing]:
        return scene.cameras
    cameras = (camera.at(motion.times) for camera in scene.cameras)
    return tuple(replace(one, position=anchor + size * (one.position - filmed)) for one in cameras)
