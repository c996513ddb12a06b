"""The shape of a hand, as the bend of each joint of its fingers."""

from functools import cache

import numpy as np

from refpipe.core.arrays import Array
from refpipe.core.shipped import read_toml, shipped

FINGERS = ("index", "middle", "ring", "pinky")
# A shape is 16 angles in radians: three for each finger from the knuckle out, three for the thumb, and then
# how far the thumb swings across the palm.
THUMB, THUMB_ACROSS = slice(12, 15), 15


def joints_of(finger: str) -> slice:
    first = 3 * FINGERS.index(finger)
    return slice(first, first + 3)


@cache
def shapes() -> dict[str, Array]:
    """Return the designed shapes of configs/hands.toml, by name."""
    return {
        name: np.radians(
            [*(angle for digit in (*FINGERS, "thumb") for angle in shape[digit]), shape["thumb_across"]]
        )
        for name, shape in read_toml(shipped("configs/hands.toml")).items()
    }
