"""Draw a mesh with numpy, so that pictures need no OpenGL."""

import cv2
import numpy as np

from refpipe.core.arrays import Array, unit
from refpipe.results.answers import Figures

LIGHT = unit(np.array([-0.45, -0.6, -0.66]))  # in the camera's axes
AMBIENT = 0.42  # the brightness of a face that the light misses
WRAP = 0.25  # light reaches this far round the figure, so that its dark side keeps some form
SMALL_PIXELS = 90_000  # a picture with fewer is drawn at twice the size, for smooth edges
NEAREST_METRES = 0.01  # a triangle that comes nearer to the lens is left out
FLAT_EDGE = 1e-6  # pixels
FONT_PX = 30  # the height of a line of OpenCV's font, at a scale of 1


def counted_from(starts: Array, counts: Array) -> Array:
    """Join the ranges that have these starts and lengths."""
    return np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts - starts, counts)


def _first_centre_from(places: Array, limit: int) -> Array:
    """Return the first pixel whose centre is at or past each place."""
    return np.asarray(np.ceil(places - 0.5).clip(0, limit).astype(int))


def _by_height(xs: Array, ys: Array) -> Array:
    """Return x and y of the top, the middle and the bottom corner of (3, triangles): (3, 2, triangles)."""
    corners = list(np.stack([xs, ys], 1))
    for upper, lower in ((0, 1), (1, 2), (0, 1)):
        one, other = corners[upper], corners[lower]
        in_order = one[1] <= other[1]
        corners[upper], corners[lower] = np.where(in_order, one, other), np.where(in_order, other, one)
    return np.array(corners)


def pixel_runs(xs: Array, ys: Array, size: tuple[int, int]) -> tuple[Array, Array, Array]:
    """Return the triangle, the first pixel and the length of each run of pixel centres that one covers."""
    width, height = size
    top, middle, bottom = _by_height(xs, ys)
    first, stop = _first_centre_from(top[1], height), _first_centre_from(bottom[1], height)
    triangle, y = np.repeat(np.arange(len(first)), stop - first), counted_from(first, stop - first)
    centre = y.astype(np.float32) + 0.5

    def crossing(start: Array, end: Array) -> Array:
        slope = (end[0] - start[0]) / np.maximum(end[1] - start[1], FLAT_EDGE)
        return np.asarray(start[0].take(triangle) + (centre - start[1].take(triangle)) * slope.take(triangle))

    # A row crosses the edge from the top corner to the bottom one, and one of the other two.
    long = crossing(top, bottom)
    short = np.where(centre < middle[1].take(triangle), crossing(top, middle), crossing(middle, bottom))
    left, right = (_first_centre_from(end(long, short), width) for end in (np.minimum, np.maximum))
    return triangle, left + y * width, right - left


def _facing(xs: Array, ys: Array, depths: Array) -> Array:
    """Return the numbers of the triangles that are in front of the lens and face it, the furthest first."""
    anticlockwise = (xs[1] - xs[0]) * (ys[2] - ys[0]) < (ys[1] - ys[0]) * (xs[2] - xs[0])
    facing = np.flatnonzero(anticlockwise & (depths.min(0) > NEAREST_METRES))
    return facing[np.argsort(-depths.sum(0)[facing])]


def _lit_colours(figures: Figures, frames: Array, drawn: Array) -> Array:
    """Return the RGBA of triangles that are numbered through all these frames, each packed into one
    number.
    """
    cell, triangle = np.divmod(drawn, len(figures.triangles))
    corners = figures.triangles.T.take(triangle, 1) + cell * figures.points.shape[1]
    a, b, c = figures.points[frames].reshape(-1, 3).take(corners, 0)
    light = (figures.camera.rotation[frames] @ LIGHT).astype(np.float32).take(cell, 0)
    direct = (np.einsum("ij,ij->i", unit(np.cross(b - a, c - a)), light) * (1 - WRAP) + WRAP).clip(0, 1)
    rgba = np.full((len(drawn), 4), 255, np.uint8)
    rgba[:, :3] = figures.colours.take(triangle, 0) * (AMBIENT + (1 - AMBIENT) * direct)[:, None]
    return rgba.view(np.uint32)[:, 0]


def draw_figures(
    figures: Figures,
    frames: Array,
    picture: tuple[int, int],
    windows: Array,
    size: tuple[int, int],
    flat: tuple[int, int, int] | None = None,
) -> Array:
    """Return RGBA of each frame, showing its window (left, top, right, bottom) of a picture.

    Small ones are much quicker drawn together. In a `flat` colour, such as a shadow's, they are not smoothed.
    """
    fine = 2 if size[1] * size[0] < SMALL_PIXELS and not flat else 1
    width, height = size[0] * fine, size[1] * fine
    points = np.empty((3, len(frames), figures.points.shape[1]), np.float32)
    for cell, (frame, window) in enumerate(zip(frames, windows, strict=True)):
        points[:, cell] = figures.camera.project(frame, figures.points[frame], picture).T
        points[:2, cell] = (points[:2, cell] - window[:2, None]) * (
            (width, height) / (window[2:] - window[:2])
        )[:, None]
    corners = figures.triangles.T[:, None] + figures.points.shape[1] * np.arange(len(frames))[:, None]
    xs, ys, depths = points.reshape(3, -1).take(corners.reshape(3, -1), 1)
    drawn = _facing(xs, ys, depths)
    triangle, starts, lengths = pixel_runs(xs.take(drawn, 1), ys.take(drawn, 1), (width, height))
    starts += (drawn // max(len(figures.triangles), 1) * width * height).take(triangle)
    image = np.zeros(len(frames) * width * height, np.uint32)
    # Where a pixel is given several colours the last one stays, which is that of the nearest triangle.
    image[counted_from(starts, lengths)] = (
        np.array([*flat, 255], np.uint8).view(np.uint32)
        if flat
        else np.repeat(_lit_colours(figures, frames, drawn).take(triangle), lengths)
    )
    strip = image.view(np.uint8).reshape(-1, width, 4)
    return cv2.resize(strip, (size[0], size[1] * len(frames)), interpolation=cv2.INTER_AREA).reshape(
        -1, *size[::-1], 4
    )


def draw_figure(
    figures: Figures, frame: int, picture: tuple[int, int], window: Array, size: tuple[int, int]
) -> Array:
    return np.asarray(draw_figures(figures, np.array([frame]), picture, window[None], size)[0])


def over(backdrop: Array, layer: Array, opacity: float = 1.0) -> Array:
    """Lay RGBA, whose colours are already multiplied by its alpha, over RGB."""
    clear = cv2.cvtColor(cv2.convertScaleAbs(layer[..., 3], alpha=-opacity, beta=255), cv2.COLOR_GRAY2RGB)
    return cv2.scaleAdd(
        cv2.cvtColor(layer, cv2.COLOR_RGBA2RGB), opacity, cv2.multiply(backdrop, clear, scale=1 / 255)
    )


def label(
    image: Array, text: str, place: tuple[int, int], height: int, colour: tuple[int, ...] = (240, 240, 240)
) -> None:
    """Write text whose baseline starts at `place`."""
    cv2.putText(image, text, place, cv2.FONT_HERSHEY_SIMPLEX, height / FONT_PX, colour, 1, cv2.LINE_AA)


def png(image: Array) -> bytes:
    return bytes(cv2.imencode(".png", cv2.cvtColor(image, cv2.COLOR_RGB2BGR))[1])
