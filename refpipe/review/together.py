"""The sheet of several performers: one part for each, which also shows whoever is near."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from refpipe.core.arrays import Array, norm
from refpipe.results.answers import Figures
from refpipe.review.raster import label
from refpipe.review.sheet import PAPER

NEAR = 1.0  # of the taller one's height, from middle to middle
HEADING_PX = 30


def with_others(own: Figures, others: Sequence[Figures]) -> Figures:
    """Add the others. At a key where one is far off they shrink to nothing, so that the cell stays small."""
    whole = own
    for other in (other for other in others if other.points.size and own.points.size):
        middle, tallest = (
            own.points.mean(1),
            max(np.ptp(one.points[..., 2], axis=1).max() for one in (own, other)),
        )
        is_near = norm(other.points.mean(1) - middle) < NEAR * tallest
        whole = replace(
            whole,
            points=np.hstack([whole.points, np.where(is_near[:, None, None], other.points, middle[:, None])]),
            triangles=np.vstack([whole.triangles, other.triangles + whole.points.shape[1]]),
            colours=np.vstack([whole.colours, other.colours]),
        )
    return whole


def stacked(sheets: Sequence[Array], headings: Sequence[str]) -> Array:
    height, width = sum(HEADING_PX + len(one) for one in sheets), max(one.shape[1] for one in sheets)
    page, top = np.full((height, width, 3), PAPER, np.uint8), 0
    for sheet, heading in zip(sheets, headings, strict=True):
        label(page, heading, (4, top + HEADING_PX - 8), HEADING_PX - 10)
        page[top + HEADING_PX :][: len(sheet), : sheet.shape[1]] = sheet
        top += HEADING_PX + len(sheet)
    return page
