"""A further view's row of the pose sheet: the rig over that phone's picture."""

from dataclasses import replace

import numpy as np

from refpipe.core.arrays import Array
from refpipe.core.scene import Camera
from refpipe.results.answers import Figures
from refpipe.results.palette import BACKDROP
from refpipe.review.raster import draw_figure, label, over
from refpipe.review.sheet import RIG_OPACITY, Crops

OUTLINE_POINTS = 200  # of the skin: enough to frame it
NAME_PX = 9


def framed(figures: Figures, camera: Camera, size: tuple[int, int], cell: tuple[int, int]) -> Crops:
    """Frame each key as a view sees it, in cells of the sheet's own shape."""
    sparse = figures.points[:, :: figures.points.shape[1] // OUTLINE_POINTS + 1]
    windows = Crops.around(
        np.array([camera.project(n, at, size)[:, :2] for n, at in enumerate(sparse)])
    ).windows
    centres, halves = (windows[:, :2] + windows[:, 2:]) / 2, (windows[:, 2:] - windows[:, :2]) / 2
    halves = (halves / cell).max(1, keepdims=True) * cell
    return Crops(np.hstack([centres - halves, centres + halves]), cell)


def named(cell: Array, name: str) -> Array:
    cell[: NAME_PX + 6] //= 3  # so that the name shows against a sky
    label(cell, name, (3, NAME_PX + 2), NAME_PX)
    return cell


def view_cell(
    figures: Figures,
    camera: Camera,
    framing: Crops,
    size: tuple[int, int],
    number: int,
    picture: Array | None,
    name: str,
) -> Array:
    """Draw one key. There is no picture where the view does not overlap."""
    width, height = framing.cell
    behind = (
        np.full((height, width, 3), BACKDROP, np.uint8) if picture is None else framing.cut(number, picture)
    )
    figure = draw_figure(replace(figures, camera=camera), number, size, framing.windows[number], framing.cell)
    return named(over(behind, figure, RIG_OPACITY), name)
