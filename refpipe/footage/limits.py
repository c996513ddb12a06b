"""The most footage that refpipe takes. Each limit is checked before the pictures are decoded."""

from pathlib import Path

from refpipe.core.arrays import Seconds
from refpipe.core.errors import FootageError

MAX_SIDE_PX = 8192  # 8K fits, and one decoded picture is at most 200 MB
MAX_MINUTES = 30
MAX_FRAMES = MAX_MINUTES * 60 * 240  # the longest clip, at the rate of a phone's slow motion
MAX_IMAGES = 54_000  # the longest clip at 30 fps; every one's header is read


def too_large(path: Path, size: str) -> FootageError:
    return FootageError(
        f"{path} is {size}; the limit is {MAX_SIDE_PX} px a side.", "Export it smaller: 1080p is plenty."
    )


def check_size(path: Path, size: tuple[int, int]) -> None:
    if max(size) > MAX_SIDE_PX:
        raise too_large(path, f"{size[0]}x{size[1]}")


def check_length(path: Path, seconds: Seconds) -> None:
    if seconds > MAX_MINUTES * 60:
        raise FootageError(
            f"{path} is {seconds / 60:.1f} minutes long; the limit is {MAX_MINUTES}.",
            "Cut out the take that you need in a video editor.",
        )


def check_count(path: Path, count: int, limit: int, things: str) -> None:
    if count > limit:
        raise FootageError(
            f"{path} has too many {things}; the limit is {limit:,}.", "Export only the take that you need."
        )
