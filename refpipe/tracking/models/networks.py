"""MediaPipe's detector and landmark networks, run directly through LiteRT.

Running them ourselves lets the caller say where to look. That keeps the track on one person,
avoids MediaPipe's causal smoothing, and allows the quicker models of `quantising`.
"""

import threading
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Protocol

import cv2
import numpy as np
from ai_edge_litert.interpreter import Interpreter
from scipy.special import expit

from refpipe.core.arrays import Array
from refpipe.core.filmed.track import LANDMARKS, MIRRORED, body_height, middle

DETECTOR_PX = 224
LANDMARK_PX = 256
# The networks were trained on crops this much wider than the circle around the body.
MARGIN = 1.25
SMALLEST_REGION_PX = 8.0
PRESENT = 0.5  # the model's own line between somebody and nobody
# After the body's landmarks come two that say where to look next. Each has x, y, z, visibility, presence.
NEXT_CENTRE, NEXT_TOP = LANDMARKS, LANDMARKS + 1
VALUES_A_LANDMARK, VISIBILITY_LOGIT = 5, 3
# Fine patterns alias when a crop's pixel spans more of the image's than this, so the image is shrunk first.
ALIASING_STEP = 1.6
HALF_DIAGONAL = 0.71  # in sides: how far a square reaches from its centre, however it is turned
# The detector's grids: cells a side, and anchors in each cell.
ANCHOR_GRIDS = (28, 2), (14, 2), (7, 6)
# What it gives for each anchor: a face's centre and width, then the hips and a point above the head.
FACE_CENTRE, FACE_WIDTH, HIPS_AND_TOP = slice(0, 2), 2, slice(4, 8)
SAME_FACE_WIDTHS = 0.6  # proposals this close are of one person
# A heatmap's blob is sought this many cells around a point, and is clear above this heat, as in MediaPipe.
BLOB_CELLS, CLEAR_HEAT = 3, 0.5


@dataclass(frozen=True)
class Region:
    """A square that is turned so that a body, a hand or a face is upright. A body's is on its hips."""

    centre: Array
    side: float
    lean: float = 0.0

    @classmethod
    def around(cls, hips: Array, top: Array) -> "Region":
        return cls.pointing(hips, 2 * MARGIN * float(np.hypot(*(top - hips))), top - hips)

    @classmethod
    def pointing(cls, centre: Array, side: float, up: Array) -> "Region":
        return cls(centre, max(side, SMALLEST_REGION_PX), float(np.arctan2(up[0], -up[1])))

    @property
    def turn(self) -> Array:
        """The rotation from a crop's axes to the picture's."""
        cos, sin = np.cos(self.lean), np.sin(self.lean)
        return np.array([[cos, -sin], [sin, cos]])

    def raised(self, sides: float) -> "Region":
        return self.moved(self.turn @ [0, -sides * self.side])

    def placed(self, points: Array, pixels: int) -> Array:
        """Return where points of a crop of this many pixels are in the picture. Any depth is scaled alike."""
        affine = self.to_picture(pixels)
        return np.column_stack(
            [points[:, :2] @ affine[:, :2].T + affine[:, 2], points[:, 2:] * self.side / pixels]
        )

    def moved(self, by: Array) -> "Region":
        return replace(self, centre=self.centre + by)

    def to_picture(self, pixels: int) -> Array:
        """Return the affine map from a crop of this many pixels to the picture."""
        linear = self.turn * self.side / pixels
        return np.column_stack([linear, self.centre - linear @ np.full(2, pixels / 2)])


@dataclass(frozen=True)
class Sighting:
    """One reading of one person in one picture."""

    points: Array  # (33, 2) pixels
    visibility: Array  # (33,)
    world: Array  # (33, 3) metres from the hips: right, down, away
    presence: float
    region: Region  # where to look next

    @cached_property
    def height(self) -> float:
        return float(body_height(self.points))

    @property
    def hips(self) -> Array:
        return middle(self.points, "hip")

    def inside(self, size: tuple[int, int]) -> Array:
        """Say which landmarks are in a picture of this size."""
        return np.asarray(((self.points >= 0) & (self.points <= size)).all(1))


def crop(image: Array, scale: float, region: Region, pixels: int = LANDMARK_PX) -> Array:
    """Cut a region out of an image that holds the picture at `scale`."""
    affine = region.to_picture(pixels) * scale
    step = region.side * scale / pixels
    if step > ALIASING_STEP:
        reach = region.side * scale * HALF_DIAGONAL
        low = np.maximum(region.centre * scale - reach, 0).astype(int)
        high = np.maximum(region.centre * scale + reach, 0).astype(int)
        part, times = image[low[1] : high[1], low[0] : high[0]], round(step)
        if min(part.shape[:2]) > times:
            image = cv2.resize(part, None, fx=1 / times, fy=1 / times, interpolation=cv2.INTER_AREA)
            affine[:, 2] -= low
            affine /= times
    affine[:, 2] += affine[:, :2].sum(1) / 2 - 0.5  # OpenCV counts from pixel centres
    return cv2.warpAffine(image, affine, (pixels, pixels), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)


class Network:
    def __init__(self, model: bytes) -> None:
        self._interpreter = Interpreter(model_content=model, num_threads=1)
        self._interpreter.allocate_tensors()
        self._input = self._interpreter.get_input_details()[0]["index"]
        self._outputs = [output["index"] for output in self._interpreter.get_output_details()]
        self._in_use = threading.Lock()

    def __call__(self, image: Array) -> list[Array]:
        with self._in_use:
            self._interpreter.set_tensor(self._input, image[None])
            self._interpreter.invoke()
            return [self._interpreter.get_tensor(index)[0] for index in self._outputs]


def _anchors() -> Array:
    grids = []
    for cells, repeats in ANCHOR_GRIDS:
        y, x = np.mgrid[:cells, :cells]
        grids.append(np.repeat(np.column_stack([x.ravel(), y.ravel()]) + 0.5, repeats, 0) / cells)
    return np.concatenate(grids) * DETECTOR_PX


class Detector:
    """Proposes regions that may hold a person."""

    def __init__(self, model: Path) -> None:
        self._network, self._anchors = Network(model.read_bytes()), _anchors()

    def propose(self, image: Array, scale: float, tile: Region, least: float) -> list[Region]:
        """Return the regions in this tile that score above `least`, best first."""
        pixels = crop(image, scale, tile, DETECTOR_PX).astype(np.float32) / 127.5 - 1
        boxes, logits = self._network(pixels)
        scores = expit(logits[:, 0])
        left = np.flatnonzero(scores > least)
        faces, affine, found = boxes[:, FACE_CENTRE] + self._anchors, tile.to_picture(DETECTOR_PX), []
        while len(left):
            best = left[scores[left].argmax()]
            gaps = np.linalg.norm(faces[left] - faces[best], axis=1)
            near = gaps <= abs(boxes[best, FACE_WIDTH]) * SAME_FACE_WIDTHS
            same, left = left[near], left[~near]
            points = boxes[same, HIPS_AND_TOP].reshape(-1, 2, 2) + self._anchors[same, None]
            hips, top = np.average(points, 0, scores[same]) @ affine[:, :2].T + affine[:, 2]
            found.append(Region.around(hips, top))
        return found


def _refine(points: Array, heatmaps: Array) -> Array:
    """Move each point to the centre of its heatmap's blob, where there is a clear one."""
    cells, steps = len(heatmaps), np.arange(-BLOB_CELLS, BLOB_CELLS + 1)
    cell = (points * cells / LANDMARK_PX).astype(int)
    x, y = cell[:, 0, None, None] + steps, cell[:, 1, None, None] + steps[:, None]
    inside = (x >= 0) & (x < cells) & (y >= 0) & (y < cells)
    which = np.arange(len(points))[:, None, None]
    heat = expit(heatmaps[y.clip(0, cells - 1), x.clip(0, cells - 1), which]) * inside
    total = heat.sum((1, 2))[:, None] + 1e-9
    centres = np.column_stack([(heat * x).sum((1, 2)), (heat * y).sum((1, 2))]) / total
    return np.where(heat.max((1, 2))[:, None] > CLEAR_HEAT, centres * LANDMARK_PX / cells, points)


class PoseReader(Protocol):
    def look(self, image: Array, scale: float, region: Region, mirrored: bool = False) -> Sighting:
        """Read the pose in a region of an image that holds the picture at `scale`."""


class Landmarker:
    """Reads a pose from a crop."""

    def __init__(self, model: bytes) -> None:
        self._network = Network(model)

    def look(self, image: Array, scale: float, region: Region, mirrored: bool = False) -> Sighting:
        return self.read(crop(image, scale, region), region, mirrored)

    def read(self, pixels: Array, region: Region, mirrored: bool = False) -> Sighting:
        """Read the crop of this region. A mirrored reading errs differently, so two average well."""
        image = np.multiply(cv2.flip(pixels, 1) if mirrored else pixels, 1 / 255, dtype=np.float32)
        raw, presence, heatmaps, world = self._network(image)
        raw, world = raw.reshape(-1, VALUES_A_LANDMARK), world.reshape(-1, 3)[:LANDMARKS].astype(float)
        points = _refine(raw[:, :2], heatmaps)
        visibility = expit(raw[:LANDMARKS, VISIBILITY_LOGIT]).astype(float)
        if mirrored:
            points[:, 0] = LANDMARK_PX - points[:, 0]
            points[:LANDMARKS] = points[MIRRORED]
            visibility, world = visibility[MIRRORED], world[MIRRORED] * [-1, 1, 1]
        affine = region.to_picture(LANDMARK_PX)
        points = points @ affine[:, :2].T + affine[:, 2]
        world[:, :2] = world[:, :2] @ affine[:, :2].T * LANDMARK_PX / region.side
        following = Region.around(points[NEXT_CENTRE], points[NEXT_TOP])
        return Sighting(points[:LANDMARKS], visibility, world, float(presence[0]), following)
