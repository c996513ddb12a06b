"""How much further each side of a pose is taken."""

from dataclasses import dataclass, field

import numpy as np

from refpipe.core.arrays import Array, dot, norm, unit

# What shows in the silhouette is pushed by this share of the amount, and what goes along the view by that.
SHOWN, FORESHORTENED = 1.05, 0.85


@dataclass(frozen=True)
class Amounts:
    """Each is the share that is added: 0.5 takes a pose half as far again from neutral."""

    lean: float = 0.0  # with the spine's curve, and the tilt of the hips against the shoulders
    twist: float = 0.0
    bounce: float = 0.0  # crouches and jumps
    lunge: float = 0.0
    stance: float = 0.0
    arms: float = 0.0
    sight: Array = field(default_factory=lambda: np.zeros(3))  # the camera's level line of sight, if any

    def _along(self, vectors: Array) -> Array:
        return self.sight * dot(vectors, self.sight)[..., None]

    def of_move(self, moves: Array) -> Array:
        return SHOWN * moves - (SHOWN - FORESHORTENED) * self._along(moves)

    def of_turn(self, turns: Array) -> Array:
        """A turn about the line of sight shows in full."""
        if not self.sight.any():
            return turns
        return FORESHORTENED * turns + (SHOWN - FORESHORTENED) * self._along(turns)


def within(room: Array | float, wanted: Array) -> Array:
    """Give a small change in full, and let a large one come ever nearer to the room that there is."""
    room = np.maximum(room, 1e-6)
    return np.asarray(room * np.tanh(wanted / room))


def shortened(room: Array | float, vectors: Array) -> Array:
    return np.asarray(unit(vectors) * within(room, norm(vectors))[..., None])
