"""Each hand as the close readings show it."""

from dataclasses import dataclass

import numpy as np

from refpipe.acting.hand_fit import Fitted, fitted_hands
from refpipe.acting.refinement import crop_axes, solved_near
from refpipe.core.arrays import Array, Seconds, interpolate, norm
from refpipe.core.filmed.closeups import WRIST, Closeups
from refpipe.core.motion import Motion
from refpipe.core.scene import Camera
from refpipe.core.skeleton import SIDES, Side

TRUSTED = 0.25  # a reading with less trust is of a blur, a sleeve, or the other hand


@dataclass(frozen=True)
class SeenHand:
    """A row for each good reading."""

    side: Side
    times: Array
    step: Seconds  # the usual time from one look to the next
    trust: Array
    points: Array  # (n, 21, 3) in pixels
    axes: Array  # from the picture around the hand to the world
    fit: Fitted

    @property
    def turns(self) -> Array:
        """The hand's rotation in the world."""
        return np.asarray(self.axes @ self.fit.turns)

    def nearest(self, times: Array) -> Array:
        """Return the row that is nearest to each of these times."""
        return np.rint(np.interp(times, self.times, np.arange(len(self.times)))).astype(int)


def _found_rows(motion: Motion, closeups: Closeups, side: Side) -> Array:
    """Return the rows that hold a good reading of this hand. On the floor it is flat, whatever one says."""
    trusted = closeups.hand_trust[:, SIDES.index(side)] > TRUSTED
    return np.flatnonzero(
        trusted & solved_near(motion, closeups.times) & ~motion.palm_down(side, closeups.times)
    )


def seen_hands(motion: Motion, camera: Camera, closeups: Closeups) -> list[SeenHand]:
    """Return those that were ever read."""
    hands, at = [], motion.joints()
    for column, side in enumerate(SIDES):
        if not len(rows := _found_rows(motion, closeups, side)):
            continue
        times, trust = closeups.times[rows], closeups.hand_trust[rows, column]
        points, world = (one[rows, column].astype(float) for one in (closeups.hands, closeups.hands_world))
        then = camera.at(times)
        nearness = then.focal / norm(interpolate(times, motion.times, at[f"grip.{side}"]) - then.position)
        axes = crop_axes(camera, times, points[:, WRIST, :2], closeups.size)
        fit = fitted_hands(points, world, side, nearness)
        hands.append(SeenHand(side, times, closeups.step, trust, points, axes, fit))
    return hands
