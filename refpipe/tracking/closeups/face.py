"""Read the few points of a face that say how the head is turned."""

import numpy as np

from refpipe.core.arrays import Array
from refpipe.core.filmed.closeups import FACE_LANDMARKS, FACE_PARTS, face_part
from refpipe.core.filmed.track import NOSE, middle, pairs
from refpipe.tracking.models.networks import Network, Region, crop

FACE_PX = 192
ROUGH_HEIGHTS = 0.16  # the first crop's side, in body heights
NECK_SAY = 0.1  # of the neck's length: a third of the way from eye to eye
MARGIN = 1.5  # the model was trained on crops this many times as wide as the face
SURE_LOGIT = 5.0  # a face that is really there scores over 10, and the back of a head under 0


def _upright(centre: Array, side: float, leftward: Array) -> Region:
    return Region.pointing(centre, side, np.array([leftward[1], -leftward[0]]))


def _parts(points: Array) -> Array:
    return np.array([points[numbers].mean(0) for numbers in FACE_PARTS.values()])


class FaceReader:
    def __init__(self, model: bytes) -> None:
        self._network = Network(model)

    def _look(self, image: Array, scale: float, region: Region) -> tuple[Array, float]:
        points, logit = self._network(crop(image, scale, region, FACE_PX).astype(np.float32) / 255)
        return region.placed(points.reshape(FACE_LANDMARKS, 3), FACE_PX), float(logit.item())

    def read(self, image: Array, scale: float, body: Array, height: float) -> Array | None:
        """Return the middle of each of FACE_PARTS, from a rough look and then one that fits the face."""
        left_eye, right_eye = body[pairs("eye")]
        centre = (2 * body[NOSE] + middle(body, "ear")) / 3
        # The eyes of a profile are too close to show its tilt, so the shoulders have a say.
        neck = centre - middle(body, "shoulder")
        leftward = left_eye - right_eye + NECK_SAY * np.array([-neck[1], neck[0]])
        rough, logit = self._look(image, scale, _upright(centre, ROUGH_HEIGHTS * height, leftward))
        if logit < 0:
            return None
        low, high, parts = rough[:, :2].min(0), rough[:, :2].max(0), _parts(rough)
        upward = (face_part(parts, "brow") - face_part(parts, "lip"))[:2]
        fitting = Region.pointing((low + high) / 2, MARGIN * float((high - low).max()), upward)
        points, logit = self._look(image, scale, fitting)
        return _parts(points) if logit > SURE_LOGIT else None
