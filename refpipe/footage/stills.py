"""Numbered images: reading them, and telling the frames of a shot from a folder of photos."""

import warnings
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from refpipe.core.arrays import Array
from refpipe.core.errors import FootageError
from refpipe.footage.limits import MAX_SIDE_PX, check_size, too_large

COMPARED_PAIRS = 5  # of neighbours, spread through the run, so that a cut or two does not count
THUMBNAIL_PX = 24  # small enough that a quick pan moves the picture by under a pixel
# The change between two neighbours, as a share of their own contrast, above which they show different things.
UNRELATED_CHANGE = 0.7
FLAT_CONTRAST = 2.0  # levels of 255 that are added to it, so that grain in a blank picture is no change


def _unreadable(path: Path) -> FootageError:
    return FootageError(f"{path} is not an image that can be read.", "Export it again, or remove it.")


def check_header(path: Path) -> None:
    """Refuse an image that is past the limit, without decoding it."""
    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        try:
            size = Image.open(file, formats=("PNG", "JPEG", "TIFF", "BMP", "WEBP")).size
        except Image.DecompressionBombError as error:
            raise too_large(path, f"far over {MAX_SIDE_PX}x{MAX_SIDE_PX}") from error
        except (OSError, ValueError) as error:
            raise _unreadable(path) from error
    check_size(path, size)


def read_image(path: Path) -> Array:
    check_header(path)
    data = np.fromfile(path, np.uint8)  # OpenCV's own reader fails on non-Latin paths on Windows
    image = cv2.imdecode(data, cv2.IMREAD_COLOR_RGB)
    if image is None:
        raise _unreadable(path)
    return image


def _glance(path: Path) -> tuple[tuple[int, ...], Array]:
    """Return an image's shape and a thumbnail."""
    image = read_image(path)
    small = cv2.resize(image, (THUMBNAIL_PX, THUMBNAIL_PX), interpolation=cv2.INTER_AREA)
    return image.shape, small.astype(float)


@lru_cache(4096)  # a watched folder is asked about again and again
def _follows(earlier: Path, later: Path, _written: tuple[int, int]) -> bool:
    (shape, one), (other_shape, other) = _glance(earlier), _glance(later)
    contrast = np.mean([abs(image - image.mean((0, 1))) for image in (one, other)])
    change = abs(one - other).mean() / (contrast + FLAT_CONTRAST)
    return shape == other_shape and bool(change < UNRELATED_CHANGE)


def are_frames(images: Sequence[Path]) -> bool:
    """Say whether most of these images, of which there are at least two, carry on from the one before."""
    firsts = np.unique(np.linspace(0, len(images) - 2, COMPARED_PAIRS).astype(int))
    neighbours = [(images[first], images[first + 1]) for first in firsts]
    follow = [_follows(a, b, (a.stat().st_mtime_ns, b.stat().st_mtime_ns)) for a, b in neighbours]
    return sum(follow) > len(follow) / 2
