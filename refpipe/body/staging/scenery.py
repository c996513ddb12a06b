"""What the fit may ask of a mesh."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from refpipe.core.arrays import Array

# In legs. A foot looks for ground from this far over its level, and a solid that is there may rise this much
# further. Anything higher is overhead.
STEPS_UP, HEADROOM = 0.65, 1.4


class Mesh(Protocol):
    name: str
    top: float

    def heights(self, points: Array, headroom: float) -> Array:
        """Return the height of the surface under each point, or NaN where there is none.

        For a point inside a solid it is the solid's top, if that is within `headroom`.
        """

    def nearest(self, point: Array) -> tuple[Array, Array]:
        """Return the nearest point of the surface, and the way out of it there."""


def highest(meshes: Sequence[Mesh], points: Array, leg: float) -> Array:
    """Return the highest of these surfaces at each point, or minus infinity."""
    found = [mesh.heights(points, HEADROOM * leg) for mesh in meshes]
    return np.asarray(np.fmax.reduce([np.full(points.shape[:-1], -np.inf), *found]))
