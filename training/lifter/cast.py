"""The avatars of a wardrobe, on the device."""

from dataclasses import dataclass, fields

import cv2
import numpy as np
from torch import Tensor

from refpipe.core.arrays import Array
from training.lifter.avatar import BONES, POINTS
from training.lifter.tensors import tensor, unit
from training.lifter.wardrobe import UV_STEPS, Wardrobe

# Folds and seams are what a texture has beyond its blurred self. They are kept in levels of 255.
FOLD_BLUR_PX, FOLD_BLACK_LEVEL, NO_FOLD, FOLD_RANGE = 7, 12, 128, (50, 200)


@dataclass(frozen=True)
class Cast:
    """Each field starts with an axis of avatars. Smaller meshes are padded with zeros."""

    points: Tensor  # (points, 3)
    normals: Tensor
    uv: Tensor
    bones: Tensor  # (points, 4)
    weights: Tensor
    curls: Tensor  # (points, curls, 3) what each curl of the fingers adds, the first being none
    faces: Tensor
    rest: Tensor  # (POINTS, 3)

    def __getitem__(self, avatars: Tensor) -> "Cast":
        return Cast(*(getattr(self, field.name)[avatars] for field in fields(self)))

    def joint(self, name: str, axis: int) -> Tensor:
        return self.rest[:, POINTS.index(name), axis, None]

    def part(self, *words: str) -> Tensor:
        """Return how much of each point is moved by bones whose names hold one of these words."""
        chosen = tensor([any(word in bone for word in words) for bone in BONES])
        return (chosen[self.bones.long()] * self.weights).sum(-1)


def _padded(arrays: list[Array], kind: str) -> Tensor:
    stack = np.zeros((len(arrays), max(map(len, arrays)), *arrays[0].shape[1:]), kind)
    for row, array in zip(stack, arrays, strict=True):
        row[: len(array)] = array
    return tensor(stack)


def load_cast(wardrobe: Wardrobe) -> Cast:
    weights = _padded(wardrobe["weights"], "f4")
    return Cast(
        points=_padded(wardrobe["points"], "f4"),
        normals=unit(_padded(wardrobe["normals"], "f4")),
        uv=_padded(wardrobe["uv"], "f4") / UV_STEPS,
        bones=_padded(wardrobe["bones"], "u1"),
        weights=weights / weights.sum(-1, keepdim=True).clamp(min=1),
        curls=_padded([np.insert(curls, 0, 0, 0).swapaxes(0, 1) for curls in wardrobe["curls"]], "f4"),
        faces=_padded(wardrobe["faces"], "i4"),
        rest=_padded(wardrobe["rest"], "f4"),
    )


def decoded(jpeg: Array) -> Array:
    return np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR_RGB))


def with_folds(texture: Array) -> Array:
    """Add a fourth channel of folds and seams, which show through clothes of another colour."""
    grey = texture.mean(-1) + FOLD_BLACK_LEVEL
    folds = grey / cv2.GaussianBlur(grey, (0, 0), FOLD_BLUR_PX) * NO_FOLD
    return np.dstack([texture, folds.clip(*FOLD_RANGE).astype(np.uint8)])
