"""Each key from the side of the camera's view, on a floor, where errors of depth and height cannot hide."""

from dataclasses import replace

import cv2
import numpy as np

from refpipe.core.arrays import Array, unit
from refpipe.core.rotations import UP
from refpipe.core.scene import Camera
from refpipe.core.skeleton import Body
from refpipe.results.answers import Figures
from refpipe.results.palette import BACKDROP, GROUND
from refpipe.review.raster import draw_figures, over

# It looks down a little, so that the floor shows, and from far enough that sizes can be compared.
LOOKS_DOWN = np.radians(9)
PAST_A_PARTNER = np.radians(50)  # from a full quarter turn, one of two who are side by side hides the other
AWAY = 12.0  # times the height of the view
MARGIN = 1.15
BELOW_THE_HIPS = 0.09  # of the figure's height, where an upper body is cut off
TILES = 4  # from the middle of the floor to its edge
SHADOW, SHADOW_OPACITY = (40, 42, 48), 0.7
# A floor further below the head than this many of the body's sizes is left behind, as it is up a stair.
FURTHEST_FLOOR = 1.6
AIM = 0.4  # of the view's height above the floor, which leaves room under it for the shadow
SUBPIXEL = 4  # bits


class SideView:
    def __init__(
        self,
        figures: Figures,
        floor: float,
        facing: Array,
        cell: tuple[int, int],
        upper: Body | None = None,
        several: bool = False,
    ) -> None:
        """An `upper` body is shown from the hips up, with no floor."""
        framed, self._upper = figures.points, upper
        if upper:
            heights = framed[..., 2].mean(0)
            above = upper.belly + upper.ribs + upper.neck + upper.head
            share = above / (upper.ankle_height + upper.leg + above) + BELOW_THE_HIPS
            floor = heights.max() - min(share, 1) * np.ptp(heights)
            framed = framed[:, heights >= floor]
        low, high = framed.min(1), framed.max(1)
        middles = (low + high) / 2
        # One direction and one size for every key, so that a change from key to key is the body's own.
        sight = unit((middles - figures.camera.position).mean(0) * [1, 1, 0])
        sideways = np.cross(sight, UP)
        sideways *= -1 if sideways @ facing > 0 else 1  # from the side that shows the face
        if several:
            sideways = sideways * np.sin(PAST_A_PARTNER) + sight * np.cos(PAST_A_PARTNER)
        look = sideways * np.cos(LOOKS_DOWN) - UP * np.sin(LOOKS_DOWN)
        right = unit(np.cross(look, UP))
        wide = np.ptp(framed @ right.astype(framed.dtype), axis=1).max() * cell[1] / cell[0]
        tall = np.minimum(high[:, 2] - floor, FURTHEST_FLOOR * (high - low).max())
        deep = np.ptp(framed @ sideways.astype(framed.dtype), axis=1) * np.sin(LOOKS_DOWN)
        self._height = MARGIN * max(float((tall + 2 * deep).max()), float(wide))
        self._floors = high[:, 2] - tall
        self._centres = middles * [1, 1, 0] + np.outer(self._floors + AIM * self._height - deep / 2, UP)
        axes = np.tile(np.column_stack([right, np.cross(look, right), look]), (len(low), 1, 1))
        focal = np.full(len(low), AWAY * cell[1] / cell[0])
        self._figures = replace(
            figures,
            camera=Camera(figures.camera.times, self._centres - look * AWAY * self._height, axes, focal),
        )
        self._cell, self._floor_axes = cell, np.array([right, np.cross(UP, right)])

    def _pixels(self, number: int, points: Array) -> Array:
        projected = self._figures.camera.project(number, points, self._cell)[..., :2]
        return (projected * 2**SUBPIXEL).astype(np.int32)

    def _ground(self, number: int) -> Array:
        image = np.full((self._cell[1], self._cell[0], 3), BACKDROP, np.uint8)
        under = self._centres[number] * [1, 1, 0] + UP * self._floors[number]
        steps = np.linspace(-1, 1, 2 * TILES + 1) * self._height
        grid = self._pixels(number, under + np.stack(np.meshgrid(steps, steps / 2), -1) @ self._floor_axes)
        cv2.fillConvexPoly(image, grid[[0, 0, -1, -1], [0, -1, -1, 0]], GROUND, cv2.LINE_AA, SUBPIXEL)
        lines = [*grid[::2, [0, -1]], *grid[[0, -1]].swapaxes(0, 1)]
        cv2.polylines(image, [line.copy() for line in lines], False, BACKDROP, 1, cv2.LINE_AA, SUBPIXEL)
        return image

    def draw(self, numbers: Array) -> list[Array]:
        """Return some keys, each with its shadow straight under it to show what touches the floor."""
        figures, windows = self._figures, np.tile([0, 0, *self._cell], (len(numbers), 1))
        drawn = draw_figures(figures, numbers, self._cell, windows, self._cell)
        if self._upper:
            return [
                over(np.full((self._cell[1], self._cell[0], 3), BACKDROP, np.uint8), one) for one in drawn
            ]
        flattened = figures.points[numbers]
        flattened[..., 2] = self._floors[numbers, None]
        on_the_floor = replace(
            figures, points=flattened, camera=figures.camera.at(figures.camera.times[numbers])
        )
        shadows = draw_figures(on_the_floor, np.arange(len(numbers)), self._cell, windows, self._cell, SHADOW)
        return [
            over(over(self._ground(number), shadow, SHADOW_OPACITY), figure)
            for number, shadow, figure in zip(numbers, shadows, drawn, strict=True)
        ]
