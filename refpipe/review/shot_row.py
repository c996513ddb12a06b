"""The sheet's row through the animator's camera: the character in their set.

A wall or a floor is a few huge triangles, so these are cut at the lens and drawn by depth, pixel by pixel.
"""

from dataclasses import replace

import cv2
import numpy as np

from refpipe.core.arrays import Array, dot, unit
from refpipe.results.answers import Figures, ShotView
from refpipe.results.palette import BACKDROP, WARNING
from refpipe.review.raster import AMBIENT, LIGHT, counted_from, draw_figure, label, pixel_runs
from refpipe.review.view_rows import NAME_PX, framed, named

ROOM = 1.3  # times the character's own frame, so that some of the set shows
FINE = 2  # samples a pixel, each way
OUT_OF_FRAME_DIMS = 3


def _cut_at_the_lens(corners: Array, near: float) -> tuple[Array, Array]:
    """Return the parts of (triangles, 3, 3) that lie beyond a depth, and the triangle that each is of."""
    ahead = corners[..., 2] > near
    count = ahead.sum(1)
    whole, cut = np.flatnonzero(count == 3), np.flatnonzero((count == 1) | (count == 2))
    is_tip = count[cut] == 1
    alone = (ahead[cut] == is_tip[:, None]).argmax(1)
    one, next_, last = (corners[cut, (alone + step) % 3] for step in range(3))
    left, right = (one + (to - one) * ((near - one[:, 2:]) / (to - one)[:, 2:]) for to in (next_, last))
    parts = [
        corners[whole],
        np.stack([one, left, right], 1)[is_tip],
        np.stack([left, next_, last], 1)[~is_tip],
        np.stack([left, last, right], 1)[~is_tip],
    ]
    return np.concatenate(parts), np.concatenate([whole, cut[is_tip], cut[~is_tip], cut[~is_tip]])


def _drawn(corners: Array, colours: Array, near: float, rays: tuple[Array, Array]) -> Array:
    """Draw triangles that are in the camera's axes. `rays` holds x and y of each pixel, at depth 1."""
    corners, owners = _cut_at_the_lens(corners, near)
    size = len(rays[0]), len(rays[1])
    xs, ys = (
        (corners[..., n].T / corners[..., 2].T - own[0]) / (own[1] - own[0]) + 0.5
        for n, own in enumerate(rays)
    )
    triangle, starts, lengths = pixel_runs(xs, ys, size)
    pixels, triangle = counted_from(starts, lengths), np.repeat(triangle, lengths)
    normals = unit(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]))
    away = dot(normals, corners[:, 0])
    planes = (normals / np.where(away, away, 1)[:, None])[triangle]
    nearness = (
        planes[:, 0] * rays[0][pixels % size[0]] + planes[:, 1] * rays[1][pixels // size[0]] + planes[:, 2]
    )
    nearest = np.full(size[0] * size[1], -np.inf)
    np.maximum.at(nearest, pixels, nearness)
    lit = AMBIENT + (1 - AMBIENT) * (0.5 - 0.5 * np.sign(away) * (normals @ LIGHT))
    image, shows = np.full((len(nearest), 3), BACKDROP, np.uint8), nearness == nearest[pixels]
    image[pixels[shows]] = (colours[owners] * lit[:, None])[triangle[shows]]
    return image.reshape(size[1], size[0], 3)


class ShotRow:
    def __init__(self, figures: Figures, view: ShotView, cell: tuple[int, int]) -> None:
        self._figures, self._view, self._cell = replace(figures, camera=view.camera), view, cell
        self._windows = framed(figures, view.camera, view.size, cell).windows

    def _in_frame(self, number: int) -> bool:
        view = self._view
        seen, frame = (
            view.camera.project(number, self._figures.points[number], view.size),
            view.windows[number],
        )
        inside = ((seen[:, :2] > frame[:2]) & (seen[:, :2] < frame[2:])).all(1)
        return bool((inside & (seen[:, 2] > max(view.near[number], 1e-3))).any())

    def _scene(self, number: int, rays: tuple[Array, Array]) -> tuple[Array, Array]:
        """Return the triangles that may show between these rays, in the camera's axes, and their colours."""
        figures, camera, corners, colours = self._figures, self._view.camera, [], []
        meshes = [(figures.points[number], figures.triangles, figures.colours)]
        for piece in self._view.pieces:
            points = piece.points @ piece.placed[number, :3, :3].T + piece.placed[number, :3, 3]
            meshes.append((points, piece.triangles, np.broadcast_to(piece.colour, piece.triangles.shape)))
        for points, triangles, tints in meshes:
            local = (points - camera.position[number]) @ camera.rotation[number]
            sides = [
                way * (local[:, n] - rays[n][end] * local[:, 2]) > 0
                for n in (0, 1)
                for end, way in ((0, -1), (-1, 1))
            ]
            beyond = np.packbits(sides, axis=0)[0][triangles]
            shown = (beyond[:, 0] & beyond[:, 1] & beyond[:, 2]) == 0
            corners.append(local[triangles[shown]])
            colours.append(tints[shown])
        return np.concatenate(corners), np.concatenate(colours)

    def _picture(self, number: int, window: Array) -> Array:
        view, frame = self._view, self._view.windows[number]
        pixels = [
            window[n] + (np.arange(FINE * count) + 0.5) / (FINE * count) * (window[n + 2] - window[n])
            for n, count in enumerate(self._cell)
        ]
        x, y = (
            (own - view.size[n] / 2) / (view.camera.focal[number] * view.size[0])
            for n, own in enumerate(pixels)
        )
        image = _drawn(*self._scene(number, (x, y)), view.near[number], (x, y))
        columns, rows = ((own < frame[n]) | (own > frame[n + 2]) for n, own in enumerate(pixels))
        image[rows[:, None] | columns] //= OUT_OF_FRAME_DIMS
        return cv2.resize(image, self._cell, interpolation=cv2.INTER_AREA)

    def draw(self, number: int) -> tuple[Array, Array]:
        """Return a key in the set, and as RGBA the character alone. A shot that misses it is shown whole."""
        view, window = self._view, self._windows[number]
        if in_frame := self._in_frame(number):
            middle, half = (window[:2] + window[2:]) / 2, (window[2:] - window[:2]) / 2 * ROOM
        else:
            frame = view.windows[number]
            middle, half = (
                (frame[:2] + frame[2:]) / 2,
                (np.divide(view.size, self._cell)).max() * np.array(self._cell) / 2,
            )
        cell = named(self._picture(number, np.r_[middle - half, middle + half]), view.names[number])
        if not in_frame:
            label(cell, "out of frame", (3, self._cell[1] - 4), NAME_PX, WARNING)
        return cell, draw_figure(self._figures, number, view.size, window, self._cell)
