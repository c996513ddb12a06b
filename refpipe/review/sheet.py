"""The pose sheet: for each key the footage, the rig over it, the silhouette, and the rig from the side."""

import textwrap
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import cv2
import numpy as np

from refpipe.core.arrays import Array
from refpipe.results.figures import Figures
from refpipe.results.palette import BACKDROP, TINTS, WARNING
from refpipe.results.result import Result
from refpipe.review.raster import draw_figure, label, over
from refpipe.review.side_view import SideView

SHEET_PX = 1920
SHEET_SPAN = 900  # the side of a square that holds one cell of every key
PAPER = (30, 31, 34)
PREVIEW_PX = 128
LETTER_WIDTH = 0.56  # of its height


@dataclass(frozen=True)
class Framing:
    """Which part of the picture each key's cells show."""

    windows: Array  # (keys, 4) left, top, right, bottom
    cell: tuple[int, int]

    @classmethod
    def around(cls, points: Array) -> "Framing":
        """Frame (keys, n, 2) points of the body: alike from key to key, so that rise and fall show."""
        low, high = points.min(1), points.max(1)
        count = len(points)
        near = [slice(max(key - 4, 0), key + 5) for key in range(count)]
        top, bottom = np.array([(low[n, 1].min(), high[n, 1].max()) for n in near]).T
        tall = np.maximum(bottom - top, 8) * 1.2
        aspect = float(np.clip(np.percentile((high - low)[:, 0] / tall, 95) + 0.12, 0.5, 1.3))
        tall = np.maximum(tall, (high - low)[:, 0] * 1.1 / aspect)
        centre, half = (
            np.column_stack([(low + high)[:, 0] / 2, (top + bottom) / 2]),
            np.column_stack([tall * aspect, tall]) / 2,
        )
        height = int(np.clip(SHEET_SPAN / (count * aspect) ** 0.5, 64, 280))
        return cls(np.hstack([centre - half, centre + half]), (round(height * aspect), height))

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
    key, size = result.keys[number], max(8, min(15, height // 15))
    strip = np.full((3 * size + 14, width, 3), PAPER, np.uint8)
    label(strip, f"{key.frame}  {key.title}", (4, size + 4), size, TINTS[key.side or "body"])
    flags = [f"check {' '.join(key.doubts)}" if key.doubts else "doubtful"] * key.doubtful + [
        "weak silhouette"
    ] * (key.frame in result.unreadable)
    lines = textwrap.wrap(", ".join(flags), max(round(width / (LETTER_WIDTH * (size - 2))), 6))
    for row, line in enumerate(lines or [f"{key.time:.2f} s"], 2):
        label(strip, line, (4, row * (size + 2) + 3), size - 2, WARNING if flags else (150, 150, 150))
    return strip


def pose_sheet(
    result: Result, figures: Figures, framing: Framing, footage: list[Array], side: SideView
) -> Array:
    """Lay the keys out. `footage` holds each key's cut of the picture, or nothing for a cycle."""
    width, height = framing.cell

    def column_of(number: int) -> Array:
        figure = draw_figure(figures, number, result.stage.size, framing.windows[number], framing.cell)
        if footage:
            cells = [footage[number], over(footage[number], figure, 0.85)]
        else:
            cells = [over(np.full((height, width, 3), BACKDROP, np.uint8), figure)]
        silhouette = cv2.cvtColor(255 - figure[..., 3], cv2.COLOR_GRAY2RGB)
        column = np.vstack([_caption(result, number, width, height), *cells, silhouette, side.draw(number)])
        return cv2.copyMakeBorder(column, 0, 8, 2, 2, cv2.BORDER_CONSTANT, value=PAPER)

    with ThreadPoolExecutor(2) as pool:
        columns = list(pool.map(column_of, range(len(result.keys))))
    rows = -(
        -len(columns) // max(SHEET_PX // (width + 4), int(len(columns) ** 0.5 * 2) * (len(columns) > 200))
    )
    across = -(-len(columns) // rows)
    columns += [np.full(columns[0].shape, PAPER, np.uint8)] * (rows * across - len(columns))
    return np.vstack([np.hstack(columns[row * across : (row + 1) * across]) for row in range(rows)])


def previews(result: Result, figures: Figures, framing: Framing) -> Array:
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
    across = min(len(panels), 3)
    panels += [np.zeros_like(panels[0])] * (-len(panels) % across)
    return np.vstack([np.hstack(panels[i : i + across]) for i in range(0, len(panels), across)])
