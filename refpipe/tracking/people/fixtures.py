"""Tell a thing that is always there from somebody who has come."""

import cv2
import numpy as np

from refpipe.core.arrays import Array
from refpipe.core.filmed.track import pairs

TRUNK = pairs("shoulder", "hip")
# In lengths of the trunk: how much around it is compared too, and how far the camera may have shaken.
AROUND, SHAKE = 0.4, 0.25
UNCHANGED = 0.85  # a correlation. Leaves that stir keep more than this, and a body in front of them far less
SMALLEST_PX = 4


def was_there(earlier: Array, image: Array, points: Array) -> bool:
    """Say whether an earlier picture already shows what lies under these landmarks."""
    trunk = points[TRUNK]
    length = np.ptp(trunk, axis=0).max()

    def cut(picture: Array, margin: float) -> Array:
        corners = np.array([trunk.min(0), trunk.max(0)]) + np.array([[-1], [1]]) * margin * length
        (left, top), (right, bottom) = corners.clip(0).astype(int)
        return picture[top:bottom, left:right]

    if min((now := cut(image, AROUND)).shape[:2]) < SMALLEST_PX:
        return False
    return bool(cv2.matchTemplate(cut(earlier, AROUND + SHAKE), now, cv2.TM_CCOEFF_NORMED).max() > UNCHANGED)
