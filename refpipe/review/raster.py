"""Draw a mesh with numpy, so that pictures need no OpenGL."""

from functools import reduce

import cv2
import numpy as np

from refpipe.core.arrays import Array, unit
from refpipe.results.figures import Figures

LIGHT = unit(np.array([-0.45, -0.6, -0.66]))  # in the camera's axes
AMBIENT = 0.42  # the brightness of a face that the light misses
WRAP = 0.25  # light reaches this far round the figure, so that its dark side keeps some form
SMALL_PIXELS = 90_000  # a picture with fewer is drawn at twice the size, for smooth edges
NEAREST_METRES = 0.01  # a triangle that comes nearer to the lens is left out
FLAT_EDGE = 1e-6  # pixels
FONT_PX = 30  # the height of a line of OpenCV's font, at a scale of 1


def _counted_from(starts: Array, counts: Array) -> Array:
    """Join the ranges that have these starts and lengths."""
    return np.arange(counts.sum(), dtype=np.int32) - np.repeat(np.cumsum(counts) - counts - starts, counts)


def _first_centre_from(places: Array, limit: int) -> Array:
    """Return the first pixel whose centre is at or past each place."""
    return np.asarray(np.ceil(places - 0.5).clip(0, limit).astype(np.int32))


def _covered(corners: Array, size: tuple[int, int]) -> tuple[Array, Array, Array]:
    """Return the pixel, the triangle and the depth of every pixel centre that a triangle covers."""
    width, height = size
    order = corners[..., 1].argsort(1)
    xs, ys = (np.take_along_axis(corners[..., axis], order, 1).T for axis in (0, 1))
    top, bottom = _first_centre_from(ys[0], height), _first_centre_from(ys[2], height)
    triangle = np.repeat(np.arange(len(corners), dtype=np.int32), bottom - top)
    y = _counted_from(top, bottom - top)
    centre, xs, ys = y + np.float32(0.5), xs[:, triangle], ys[:, triangle]

    def crossing(start: int, end: int) -> Array:
        share = (centre - ys[start]) / np.maximum(ys[end] - ys[start], FLAT_EDGE)
        return np.asarray(xs[start] + share * (xs[end] - xs[start]))

    # A row crosses the edge from the top corner to the bottom one, and one of the other two.
    long, short = crossing(0, 2), np.where(centre < ys[1], crossing(0, 1), crossing(1, 2))
    left, right = (_first_centre_from(end(long, short), width) for end in (np.minimum, np.maximum))
    pixel = _counted_from(left + y * width, right - left)
    triangle = np.repeat(triangle, right - left)
    return pixel, triangle, (corners[..., 2] @ np.full(3, 1 / 3, np.float32))[triangle]


def _facing(corners: Array) -> Array:
    """Return the numbers of the triangles that are in front of the lens and face it."""
    a, b = corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]
    anticlockwise = a[:, 0] * b[:, 1] < a[:, 1] * b[:, 0]
    return np.flatnonzero(anticlockwise & (reduce(np.minimum, corners[..., 2].T) > NEAREST_METRES))


def _lit_colours(figures: Figures, frame: int, triangles: Array) -> Array:
    """Return the RGBA of these triangles, each packed into one number."""
    world = figures.points[frame][figures.triangles[triangles]]
    normals = unit(np.cross(world[:, 1] - world[:, 0], world[:, 2] - world[:, 0]))
    direct = (normals @ figures.camera.rotation[frame] @ LIGHT * (1 - WRAP) + WRAP).clip(0, 1)
    rgb = figures.colours[triangles] * (AMBIENT + (1 - AMBIENT) * direct)[:, None]
    return np.column_stack([rgb, np.full(len(triangles), 255)]).astype(np.uint8).view(np.uint32)[:, 0]


def draw_figure(
    figures: Figures, frame: int, picture: tuple[int, int], window: Array, size: tuple[int, int]
) -> Array:
    """Return RGBA of one frame, showing the `window` (left, top, right, bottom) of a picture."""
    fine = 2 if size[1] * size[0] < SMALL_PIXELS else 1
    canvas = size[0] * fine, size[1] * fine
    points = figures.camera.project(frame, figures.points[frame], picture).astype(np.float32)
    points[:, :2] = (points[:, :2] - window[:2]) * canvas / (window[2:] - window[:2])
    corners = points[figures.triangles]
    facing = _facing(corners)
    pixel, triangle, depth = _covered(corners[facing], canvas)
    nearest = np.full(canvas[0] * canvas[1], np.inf, np.float32)
    np.minimum.at(nearest, pixel, depth)
    shown = depth == nearest[pixel]
    image = np.zeros(len(nearest), np.uint32)
    seen, colours = np.zeros(len(facing), bool), np.zeros(len(facing), np.uint32)
    seen[triangle[shown]] = True
    colours[seen] = _lit_colours(figures, frame, facing[seen])
    image[pixel[shown]] = colours[triangle[shown]]
    rgba = image.view(np.uint8).reshape(canvas[1], canvas[0], 4)
    return cv2.resize(rgba, size, interpolation=cv2.INTER_AREA)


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
