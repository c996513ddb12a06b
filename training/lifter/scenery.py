"""Paint backdrops, floors and prints for clothes: pieces of skies, overlaid with boxes, discs and lines."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.random import Generator

from refpipe.core.arrays import Array

TEXTURE_PX = 512  # of every texture that kernels.cu samples
LEAST_SKY_PX = 200
PLAIN_CHANCE, PLAIN_SHAPES = 0.35, 8  # a painted wall, with a few things on it
SHAPE_COUNTS = (0, 15, 60, 250)  # from an empty field to a cluttered room
SHAPE_LOG_PX, LINE_SPREAD_PX = (3.0, 0.9), 90
BOX_SHARE, DISC_SHARE = 0.55, 0.15  # the rest are lines
# In levels of 255: the range of a grey, and how far its channels stray from it.
WALL_GREYS, WALL_TINT, MOST_WALL_TINT = (50, 235), 12, 20
SHAPE_GREYS, SHAPE_TINTS = (10, 240), (8, 45)
GRAIN_RANGE, GRAIN_PX, BLUR_RANGE_PX = (1, 9), 4, (0.4, 1.3)


def _piece_of_sky(skies: Sequence[Array], rng: Generator) -> Array:
    """Cut a square from around the horizon."""
    sky = skies[int(rng.integers(len(skies)))]
    sky = np.roll(sky, rng.integers(sky.shape[1]), 1)
    horizon, side = len(sky) // 2, rng.integers(LEAST_SKY_PX, len(sky) + 1)
    return cv2.resize(sky[horizon - side // 2 : horizon + side // 2, :side], (TEXTURE_PX, TEXTURE_PX))


def _draw_shape(image: Array, rng: Generator) -> None:
    at, size = rng.integers(TEXTURE_PX, size=2), np.exp(rng.normal(*SHAPE_LOG_PX, 2)).astype(int) + 1
    kind = rng.random()
    colour = (rng.uniform(*SHAPE_GREYS) + rng.normal(0, rng.choice(SHAPE_TINTS), 3)).clip(0, 255).tolist()
    if kind < BOX_SHARE:
        cv2.rectangle(image, at.tolist(), (at + size).tolist(), colour, -1)
    elif kind < BOX_SHARE + DISC_SHARE:
        cv2.ellipse(
            image, at.tolist(), (size // 2).tolist(), rng.uniform(0, 180), 0, 360, colour, -1, cv2.LINE_AA
        )
    else:
        end = at + rng.normal(0, LINE_SPREAD_PX, 2) * rng.integers(2, size=2)  # often level, or upright
        cv2.line(image, at.tolist(), end.astype(int).tolist(), colour, int(rng.integers(1, 6)), cv2.LINE_AA)


def backdrop(skies: Sequence[Array], rng: Generator) -> Array:
    """Return a texture. Its fourth channel is unused."""
    image, shapes = _piece_of_sky(skies, rng), 0
    if rng.random() < PLAIN_CHANCE:
        image[:] = rng.uniform(*WALL_GREYS) + rng.normal(0, WALL_TINT, 3).clip(
            -MOST_WALL_TINT, MOST_WALL_TINT
        )
        shapes = PLAIN_SHAPES
    for _ in range(shapes + rng.choice(SHAPE_COUNTS)):
        _draw_shape(image, rng)
    grain = rng.normal(0, rng.uniform(*GRAIN_RANGE), (TEXTURE_PX // GRAIN_PX,) * 2)
    blurred = cv2.GaussianBlur(image, (0, 0), rng.uniform(*BLUR_RANGE_PX))
    grainy = blurred + cv2.resize(grain, (TEXTURE_PX, TEXTURE_PX))[..., None]
    return np.pad(grainy.clip(0, 255).astype(np.uint8), ((0, 0), (0, 0), (0, 1)))
