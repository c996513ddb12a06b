"""Draw a mesh with numpy, so that pictures need no OpenGL."""

import cv2
import numpy as np

from refpipe.core.arrays import Array, unit
from refpipe.results.figures import Figures

LIGHT = unit(np.array([-0.45, -0.6, -0.66]))  # in the camera's axes


def _covered(corners: Array, size: tuple[int, int]) -> tuple[Array, Array, Array]:
    """Return the pixel, the triangle and the depth of every pixel centre that a triangle covers."""
    low = np.ceil(corners[..., :2].min(1) - 0.5).clip(0, size).astype(np.int32)
    high = np.ceil(corners[..., :2].max(1) - 0.5).clip(0, size).astype(np.int32)
    rows = high[:, 1] - low[:, 1]
    triangle = np.repeat(np.arange(len(corners), dtype=np.int32), rows)
    y = np.arange(rows.sum(), dtype=np.int32) - np.repeat(np.cumsum(rows) - rows - low[:, 1], rows)
    start, end = corners[triangle], np.roll(corners, -1, 1)[triangle]
    with np.errstate(divide="ignore", invalid="ignore"):
        share = (y[:, None] + 0.5 - start[..., 1]) / (end[..., 1] - start[..., 1])
        crossings = np.where(
            (share >= 0) & (share <= 1), start[..., 0] + share * (end[..., 0] - start[..., 0]), np.nan
        )
    left, right = (
        np.ceil(np.nan_to_num(pick.reduce(crossings, 1)) - 0.5).clip(0, size[0]).astype(np.int32)
        for pick in (np.fmin, np.fmax)
    )
    widths = right - left
    pixel = np.arange(widths.sum(), dtype=np.int32) - np.repeat(
        np.cumsum(widths) - widths - left - y * size[0], widths
    )
    triangle = np.repeat(triangle, widths)
    return pixel, triangle, corners[..., 2].mean(1)[triangle]


def draw_figure(
    figures: Figures, frame: int, picture: tuple[int, int], window: Array, size: tuple[int, int]
) -> Array:
    """Return RGBA of one frame, showing the `window` (left, top, right, bottom) of a picture."""
    fine = 2 if size[1] * size[0] < 90_000 else 1
    canvas = size[0] * fine, size[1] * fine
    points = figures.camera.project(frame, figures.points[frame], picture).astype(np.float32)
    points[:, :2] = (points[:, :2] - window[:2]) * canvas / (window[2:] - window[:2])
    corners = points[figures.triangles]
    a, b = corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]
    facing = np.flatnonzero((a[:, 0] * b[:, 1] < a[:, 1] * b[:, 0]) & (corners[..., 2].min(1) > 1e-2))
    pixel, triangle, depth = _covered(corners[facing], canvas)
    nearest = np.full(canvas[0] * canvas[1], np.inf, np.float32)
    np.minimum.at(nearest, pixel, depth)
    shown = depth == nearest[pixel]

    world = figures.points[frame][figures.triangles[facing]]
    normals = (
        unit(np.cross(world[:, 1] - world[:, 0], world[:, 2] - world[:, 0])) @ figures.camera.rotation[frame]
    )
    light = 0.42 + 0.58 * (normals @ LIGHT * 0.75 + 0.25).clip(0, 1)
    colours = np.column_stack([figures.colours[facing] * light[:, None], np.full(len(facing), 255)]).astype(
        np.uint8
    )
    image = np.zeros(len(nearest), np.uint32)
    image[pixel[shown]] = colours.view(np.uint32)[triangle[shown], 0]
    return cv2.resize(
        image.view(np.uint8).reshape(canvas[1], canvas[0], 4), size, interpolation=cv2.INTER_AREA
    )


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
    cv2.putText(image, text, place, cv2.FONT_HERSHEY_SIMPLEX, height / 30, colour, 1, cv2.LINE_AA)


def png(image: Array) -> bytes:
    return bytes(cv2.imencode(".png", cv2.cvtColor(image, cv2.COLOR_RGB2BGR))[1])
