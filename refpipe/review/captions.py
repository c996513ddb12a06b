"""The words on a frame of review.mp4."""

import cv2

from refpipe.core.arrays import Array
from refpipe.results.palette import TINTS, WARNING
from refpipe.results.result import Result
from refpipe.review.raster import FONT_PX, label

# Letters are this share of the picture's shorter side, and no smaller than can be read.
LINES_A_PICTURE, SMALLEST_TEXT_PX = 26, 12
DIMMING = 3  # the picture behind the words is this many times darker


def _boxed(image: Array, text: str, baseline: int, height: int, colour: tuple[int, ...]) -> None:
    (width, _), _ = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, height / FONT_PX, 1)
    image[max(baseline - height, 0) : baseline + height // 3, 4 : width + 16] //= DIMMING
    label(image, text, (10, baseline), height, colour)


def caption(image: Array, result: Result, frame: int) -> None:
    """Write the frame's number, its key, its hold and its warnings onto it."""
    height = max(SMALLEST_TEXT_PX, min(image.shape[:2]) // LINES_A_PICTURE)
    key = next((key for key in reversed(result.keys) if key.frame <= frame), None)
    holds = [f"({hold.kind})" for hold in result.blocking.holds if hold.start <= frame <= hold.end]
    words = "  ".join([str(frame), key.marker if key else "", *holds[:1]]).strip()
    _boxed(image, words, len(image) - height // 2 - 4, height, TINTS[(key and key.side) or "body"])
    codes = dict.fromkeys(
        w.code for w in result.warnings if result.frames_of(w)[0] <= frame <= result.frames_of(w)[1]
    )
    for row, code in enumerate(codes):
        _boxed(image, code, (row + 1) * height * 4 // 3, height * 4 // 5, WARNING)
