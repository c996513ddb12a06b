"""Read a hand, in a crop that starts from the body's wrist."""

from dataclasses import dataclass

import numpy as np

from refpipe.core.arrays import Array, norm
from refpipe.core.filmed.closeups import HAND_LANDMARKS
from refpipe.core.filmed.track import pairs
from refpipe.core.skeleton import SIDES, Side
from refpipe.tracking.models.networks import Network, Region, crop

RECROP_PX, HAND_PX = 256, 224
# The first crop is this many times as wide as the body's landmarks make the palm long, as in MediaPipe.
# A palm that points at the lens has no length, so it is also at least this many body heights.
ROUGH_PALMS, ROUGH_HEIGHTS = 5.4, 0.25
TOWARDS_FINGERS = 0.1  # of its side, by which a crop is moved from the palm


@dataclass(frozen=True)
class Hand:
    points: Array  # (21, 3)
    world: Array
    trust: float


def palm_of(body: Array, side: Side) -> tuple[Array, Array]:
    """Return the wrist and the middle of the knuckles, from the body's landmarks."""
    wrist, index, pinky = np.moveaxis(
        body[..., pairs("wrist", "index", "pinky")[SIDES.index(side) :: 2], :], -2, 0
    )
    return wrist, (2 * index + pinky) / 3


def _fingers_up(palm: Array, wrist: Array, side: float) -> Region:
    return Region.pointing(palm, side, palm - wrist).raised(TOWARDS_FINGERS)


class HandReader:
    def __init__(self, recrop: bytes, landmarks: bytes) -> None:
        self._recrop, self._landmarks = Network(recrop), Network(landmarks)

    def _find(self, image: Array, scale: float, rough: Region) -> Region:
        """Return a crop that fits the hand, from one that merely holds it."""
        (found,) = self._recrop(crop(image, scale, rough, RECROP_PX).astype(np.float32) / 255)
        palm, behind_wrist = rough.placed(found.reshape(2, 2), RECROP_PX)
        return _fingers_up(palm, behind_wrist, 2 * float(norm(palm - behind_wrist)))

    def read(
        self, image: Array, scale: float, body: Array, height: float, side: Side, mirrored: bool
    ) -> Hand:
        """`body` and `height` are the body's landmarks and height. A mirrored reading errs differently."""
        wrist, palm = palm_of(body, side)
        rough = _fingers_up(palm, wrist, max(ROUGH_PALMS * float(norm(palm - wrist)), ROUGH_HEIGHTS * height))
        region = self._find(image, scale, rough)
        pixels = crop(image, scale, region, HAND_PX).astype(np.float32) / 255
        points, presence, is_right, world = self._landmarks(pixels[:, ::-1] if mirrored else pixels)
        points, world = points.reshape(HAND_LANDMARKS, 3), world.reshape(HAND_LANDMARKS, 3)
        if mirrored:
            points[:, 0], world[:, 0] = HAND_PX - points[:, 0], -world[:, 0]
        # A hand that is taken for the other one comes inside out: its palm is where its back should be.
        looks_right = (side == "R") != mirrored
        is_this_side = float(is_right[0] if looks_right else 1 - is_right[0])
        world[:, :2] = world[:, :2] @ region.turn.T
        return Hand(region.placed(points, HAND_PX), world, float(presence[0]) * is_this_side)
