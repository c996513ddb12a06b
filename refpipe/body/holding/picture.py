"""A term that sends a change along the depth, which is where one camera is wrong."""

from collections.abc import Iterable

import numpy as np

from refpipe.body.holding.nearby import solved_near
from refpipe.body.holding.solve import guided
from refpipe.body.holding.step import Step
from refpipe.body.holding.terms import Term
from refpipe.core.arrays import across
from refpipe.core.contacts import Span
from refpipe.core.motion import Motion
from refpipe.core.scene import Camera
from refpipe.core.skeleton import sided

PICTURE_SLACK = 0.04  # legs
SEEN_JOINTS = sided(("elbow", "wrist", "knee", "ankle"))


def like_the_picture(camera: Camera, motion: Motion) -> Term:
    """Keep each joint on the camera's line of sight to where this motion has it."""
    before, when = motion.joints(), np.arange(len(motion.times))
    sights = {joint: camera.sight(motion.times, before[joint]) for joint in SEEN_JOINTS}
    flatten = {joint: np.eye(3) - sight[:, :, None] * sight[:, None] for joint, sight in sights.items()}

    def term(step: Step) -> None:
        rows = [flatten[joint] @ step.rows(joint, when) for joint in sights]
        gaps = [across(before[joint] - step.at[joint], sight) for joint, sight in sights.items()]
        step.wish(when, np.concatenate(rows, 1), np.concatenate(gaps, 1), PICTURE_SLACK)

    return term


def held_as_pictured(draft: Motion, camera: Camera, changed: Iterable[Span]) -> Motion:
    """Hold every contact again around some changes, giving way in depth before the picture."""
    return solved_near(draft, changed, lambda near: guided(near, like_the_picture(camera, near)))
