"""The pose sheet: for each key the footage, the rig over it, the silhouette, and the rig from the side."""

import textwrap
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from itertools import chain
from math import ceil

import cv2
import numpy as np

from refpipe.core.arrays import Array
from refpipe.results.answers import Figures
from refpipe.results.palette import BACKDROP, TINTS
from refpipe.results.result import Result
from refpipe.review.flags import key_flags
from refpipe.review.raster import draw_figure, draw_figures, label, over
from refpipe.review.side_view import SideView

SHEET_PX = 1920
SHEET_SPAN = 900  # the side of a square that holds one cell of every key
PAPER = (30, 31, 34)
JPEG_QUALITY = 85  # a fifth of the PNG's size, with the captions still sharp
PREVIEW_PX = 128
GUTTER_PX = 2  # at each side of a key
LETTER_WIDTH = 0.56  # of its height
FEWEST_LETTERS = 6  # on a line
LINES_A_CELL, TEXT_PX = 15, (8, 15)  # a caption's letters grow with the cell, within these heights
RIG_OPACITY = 0.85  # the performer shows through where the two differ
CELL_PX = 64, 280  # the least and the most that a cell is tall
# A key's cell has room for the highest and lowest points of this many keys before and after it,
NEIGHBOURS = 4
# with this much to spare in height and in width.
HEADROOM, ELBOW_ROOM = 1.2, 1.1
SMALLEST_BODY_PX = 8
# Cells are this much wider, in their heights, than this percentile of the poses, within these aspects.
SPARE_WIDTH, WIDE_POSES, ASPECTS = 0.12, 95, (0.5, 1.3)
MANY_KEYS = 200  # with more, the sheet grows wider too, and not only longer
BATCH_TRIANGLES = 30_000  # drawn at once. With fewer, two threads mostly wait for each other
PANELS_ACROSS = 3  # of people.png


@dataclass(frozen=True)
class Crops:
    """Which part of the picture each key's cells show."""

    windows: Array  # (keys, 4) left, top, right, bottom
    cell: tuple[int, int]

    @classmethod
    def around(cls, points: Array) -> "Crops":
        """Frame (keys, n, 2) points of the body: alike from key to key, so that rise and fall show."""
        low, high = points.min(1), points.max(1)
        near = [slice(max(key - NEIGHBOURS, 0), key + NEIGHBOURS + 1) for key in range(len(points))]
        top, bottom = np.array([(low[keys, 1].min(), high[keys, 1].max()) for keys in near]).T
        wide, tall = (high - low)[:, 0], np.maximum(bottom - top, SMALLEST_BODY_PX) * HEADROOM
        aspect = float(np.clip(np.percentile(wide / tall, WIDE_POSES) + SPARE_WIDTH, *ASPECTS))
        tall = np.maximum(tall, wide * ELBOW_ROOM / aspect)
        centre = np.column_stack([(low + high)[:, 0] / 2, (top + bottom) / 2])
        half = np.column_stack([tall * aspect, tall]) / 2
        height = int(np.clip(SHEET_SPAN / np.sqrt(len(points) * aspect), *CELL_PX))
        return cls(np.hstack([centre - half, centre + half]), (round(height * aspect), height))

    @classmethod
    def within(cls, points: Array, picture: tuple[int, int]) -> "Crops":
        """Frame an upper body as a camera would: one window for every key, and nothing beyond the picture."""
        shown = points.clip(0, picture)
        low, high = shown.min((0, 1)), shown.max((0, 1))
        margin = (HEADROOM - 1) / 2 * max(high[1] - low[1], SMALLEST_BODY_PX)
        low, high = np.maximum(low - margin, 0), np.minimum(high + margin, picture)
        aspect = float((high - low)[0] / (high - low)[1])
        height = int(np.clip(SHEET_SPAN / np.sqrt(len(points) * aspect), *CELL_PX))
        return cls(np.tile([*low, *high], (len(points), 1)), (round(height * aspect), height))

    def cut(self, key: int, image: Array) -> Array:
        left, top, right, bottom = self.windows[key]
        times = max(1, round((bottom - top) / self.cell[1]))
        size = self.cell[0] * times, self.cell[1] * times
        affine = np.array([[(right - left) / size[0], 0, left], [0, (bottom - top) / size[1], top]])
        cut = cv2.warpAffine(
            image, affine, size, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, borderValue=PAPER
        )
        return cv2.resize(cut, self.cell, interpolation=cv2.INTER_AREA)


def _caption(result: Result, number: int, width: int, height: int) -> Array:
    key, size = result.keys[number], int(np.clip(height // LINES_A_CELL, *TEXT_PX))
    strip = np.full((3 * size + 14, width, 3), PAPER, np.uint8)
    title = f"{key.frame}  {key.title}"
    fitting = min(size, int(width / (LETTER_WIDTH * (len(title) + 1))))
    label(strip, title, (4, size + 4), fitting, TINTS[key.side or "body"])
    flags, colour = key_flags(result, key)
    letters = max(round(width / (LETTER_WIDTH * (size - 2))), FEWEST_LETTERS)
    lines = textwrap.wrap(", ".join(flags), letters)
    for row, line in enumerate(lines or [f"{key.time:.2f} s"], 2):
        label(strip, line, (4, row * (size + 2) + 3), size - 2, colour)
    return strip


def _tiled(pictures: Iterable[Array], count: int, across: int, blank: tuple[int, int, int]) -> Array:
    """Lay pictures of one size out in rows. Each is let go once it is placed: a long clip has thousands."""
    page = None
    for number, picture in enumerate(pictures):
        (height, width, _), (row, column) = picture.shape, divmod(number, across)
        if page is None:
            page = np.full((ceil(count / across) * height, across * width, 3), blank, np.uint8)
        page[row * height : (row + 1) * height, column * width : (column + 1) * width] = picture
    assert page is not None
    return page


def _keys_across(count: int, column_px: int) -> int:
    """Return how many keys go in a row, so that the rows are about as full as each other."""
    most = SHEET_PX // column_px
    if count > MANY_KEYS:
        most = max(most, int(2 * np.sqrt(count)))
    return ceil(count / ceil(count / most))


def pose_sheet(
    result: Result,
    figures: Figures,
    framing: Crops,
    footage: list[Array],
    side: SideView,
    views: Sequence[list[Array]] = (),
    shot: Callable[[int], tuple[Array, Array]] | None = None,
) -> Array:
    """Lay the keys out. `footage` holds each key's crop, or nothing for a cycle; `views`, further rows.

    `shot` draws a key through the animator's camera: in the set, and alone for its silhouette.
    """
    width, height = framing.cell

    def column_of(number: int, figure: Array, from_the_side: Array) -> Array:
        if footage:
            cells = [footage[number], over(footage[number], figure, RIG_OPACITY)]
        else:
            cells = [over(np.full((height, width, 3), BACKDROP, np.uint8), figure)]
        cells += [row[number] for row in views]
        if shot:
            in_the_set, figure = shot(number)
            cells.append(in_the_set)
        silhouette = cv2.cvtColor(255 - figure[..., 3], cv2.COLOR_GRAY2RGB)
        column = np.vstack([_caption(result, number, width, height), *cells, silhouette, from_the_side])
        return cv2.copyMakeBorder(column, 0, 8, GUTTER_PX, GUTTER_PX, cv2.BORDER_CONSTANT, value=PAPER)

    def columns_of(numbers: Array) -> list[Array]:
        drawn = draw_figures(figures, numbers, result.stage.size, framing.windows[numbers], framing.cell)
        return list(map(column_of, numbers.tolist(), drawn, side.draw(numbers)))

    count = len(result.keys)
    batches = np.array_split(
        np.arange(count), min(count, 2 + count * len(figures.triangles) // BATCH_TRIANGLES)
    )
    with ThreadPoolExecutor(2) as pool:
        columns = chain.from_iterable(pool.map(columns_of, batches))
        return _tiled(columns, count, _keys_across(count, width + 2 * GUTTER_PX), PAPER)


def encoded(sheet: Array, pool: ThreadPoolExecutor) -> tuple[Future[Array], Array]:
    """Return a sheet as a PNG, which is slow, and as a JPEG. It can be very large, so it is spoilt, not
    copied.
    """
    bgr = cv2.cvtColor(sheet, cv2.COLOR_RGB2BGR, sheet)
    as_png = pool.submit(lambda: np.asarray(cv2.imencode(".png", bgr)[1]))
    return as_png, cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1]


def previews(result: Result, figures: Figures, framing: Crops) -> Array:
    """Return a square RGBA picture of each key."""
    centres = (framing.windows[:, :2] + framing.windows[:, 2:]) / 2
    halves = (framing.windows[:, 2:] - centres).max(1, keepdims=True)
    squares = np.hstack([centres - halves, centres + halves])
    return np.array(
        [
            draw_figure(figures, n, result.stage.size, square, (PREVIEW_PX,) * 2)
            for n, square in enumerate(squares)
        ]
    )


def people_picture(
    thumbnails: dict[int, Array], boxes: list[tuple[int, Array]], size: tuple[int, int]
) -> Array:
    """Number each person, on a frame that shows them. `boxes` pairs that frame with their landmarks."""
    panels = []
    for number, (index, points) in enumerate(boxes, 1):
        panel = thumbnails[index].copy()
        scaled = points * panel.shape[1] / size[0]
        low, high = (scaled.min(0) - 8).astype(int).tolist(), (scaled.max(0) + 8).astype(int).tolist()
        cv2.rectangle(panel, low, high, TINTS["L"], 2)
        corner = min(max(low[0], 0), panel.shape[1] - 40), max(low[1] - 34, 0)
        cv2.rectangle(panel, corner, (corner[0] + 18 + 16 * len(str(number)), corner[1] + 34), TINTS["L"], -1)
        label(panel, str(number), (corner[0] + 8, corner[1] + 27), 28, (0, 0, 0))
        panels.append(panel)
    return _tiled(panels, len(panels), min(len(panels), PANELS_ACROSS), (0, 0, 0))
