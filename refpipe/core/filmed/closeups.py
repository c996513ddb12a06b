"""What the hand and face models read, in crops around one person's track."""

from dataclasses import dataclass

import numpy as np

from refpipe.core.arrays import Array, Seconds

HAND_LANDMARKS = 21
# MediaPipe's numbering, which is written nowhere else. Fingers run from the index to the little one.
WRIST, THUMB_TIP = 0, 4
KNUCKLES, MIDDLE_JOINTS, FINGERTIPS = [5, 9, 13, 17], [6, 10, 14, 18], [8, 12, 16, 20]
INDEX_KNUCKLE, MIDDLE_KNUCKLE, _, PINKY_KNUCKLE = KNUCKLES
ERR_ALIKE: Seconds = 0.1  # readings that are closer than this make the same mistakes
FACE_LANDMARKS = 468
# Points of the face that no expression moves much. The sides are the eye's corner, the temple and the cheek.
FACE_PARTS = {
    "left": [263, 356, 284, 454, 323],
    "right": [33, 127, 54, 234, 93],
    "brow": [10, 151, 9],
    "jaw": [172, 397, 136, 365],
    "lip": [2, 164],
}


def face_part(faces: Array, name: str) -> Array:
    return faces[..., list(FACE_PARTS).index(name), :]


@dataclass(frozen=True)
class Closeups:
    """A row for each picture that was looked at. What was not found in it holds NaN.

    Points are pixels in the upright picture, with depth away from the camera in the same unit.
    """

    times: Array  # (n,)
    hands: Array  # (n, 2, 21, 3) left, then right
    hands_world: Array  # (n, 2, 21, 3) the model's own 3D guess, in metres
    hand_trust: Array  # (n, 2) from 0 to 1: that this is a hand, and the hand of this side
    faces: Array  # (n, FACE_PARTS, 3) the middle of each part
    size: tuple[int, int]  # the picture's width and height

    @classmethod
    def none(cls, size: tuple[int, int]) -> "Closeups":
        hands = np.zeros((0, 2, HAND_LANDMARKS, 3))
        return cls(np.zeros(0), hands, hands, np.zeros((0, 2)), np.zeros((0, len(FACE_PARTS), 3)), size)

    @property
    def step(self) -> Seconds:
        """The usual time from one look to the next."""
        return float(np.median(np.diff(self.times))) if len(self.times) > 1 else ERR_ALIKE

    @property
    def novelty(self) -> float:
        """The share of a reading that the one before it has not said already."""
        return min(1.0, self.step / ERR_ALIKE)

    @property
    def face_found(self) -> Array:
        return np.asarray(np.isfinite(self.faces[:, 0, 0]))
