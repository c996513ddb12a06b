"""What the feet do through a shot, and where that puts the floor. In legs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from refpipe.body.feet import ankle_over_ball, flat_foot, roll_of
from refpipe.body.floor import ankle_clearance, resting_toe
from refpipe.core.arrays import Array, runs
from refpipe.core.contacts import Contact, Plant
from refpipe.core.rotations import UP
from refpipe.core.skeleton import SIDES, Body
from refpipe.solving.contacts.footfalls import (
    find_plants,
    foot_rotations,
    on_pedals,
    sort_footfalls,
    with_shifts,
    with_true_landing,
)
from refpipe.solving.fit.joints import ANKLES, CAMERA, FLESHES
from refpipe.solving.lifter.guess import Guess
from refpipe.solving.observe import Observation

UNIT_BODY = Body().scaled(1 / Body().leg)
# The floor is found among this lowest percentage of what touches down, and what is within this of it.
LOWEST_PERCENT, SAME_LEVEL = 15, 0.12


def covering(plants: Sequence[Plant], times: Array) -> Array:
    """Return (n, 2): whether each foot is in one of these plants."""
    down = np.zeros((len(times), 2), bool)
    for plant in plants:
        down[:, SIDES.index(plant.side)] |= plant.covers(times)
    return down


@dataclass(frozen=True)
class Footwork:
    plants: list[Plant]
    resting: list[Contact]
    rotations: Array  # (n, 2, 3, 3)
    down: Array  # (n, 2) whether planted or resting
    offsets: Array  # (n, 2, 3) of the ankle from the ground that the foot is on

    @classmethod
    def of(
        cls, observed: Observation, guess: Guess, knees: Sequence[Contact] = (), fitted: Array | None = None
    ) -> "Footwork":
        """Read the feet from the lifter. `fitted` is the ground under them in an earlier fit."""
        footfalls = [
            with_true_landing(footfall, observed, guess) for footfall in find_plants(observed, guess)
        ]
        if fitted is not None:
            real = [] if on_pedals(footfalls, observed, fitted) else footfalls
            footfalls = [part for whole in real for part in with_shifts(whole, observed, guess, fitted)]
        plants, resting = sort_footfalls(observed, guess, footfalls, knees)
        feet = foot_rotations(observed, guess, plants)
        flat = flat_foot(feet, 0.0)
        offsets, down = (
            ankle_over_ball(UNIT_BODY, flat, roll_of(feet, flat)),
            covering(plants, observed.times),
        )
        for contact in resting:
            where = contact.covers(observed.times), SIDES.index(contact.part[-1])
            down[where] = True
            offsets[where] = UP * ankle_clearance(UNIT_BODY, feet[where], resting_toe(feet[where])).mean()
        return cls(plants, resting, feet, down, offsets)

    def under(self, points: Array) -> Array:
        """Return (n, 2, 3): the ground under each foot of a fit."""
        return np.asarray(points[:, ANKLES] - self.offsets)

    def places(self, points: Array) -> Array:
        """Return the place of each footfall, once for each of its moments. Any drift within one is error."""
        under, places = self.under(points), [np.zeros((0, 3))]
        for column in range(2):
            for first, stop in runs(self.down[:, column]):
                places.append(np.tile(np.median(under[first:stop, column], 0), (stop - first, 1)))
        return np.concatenate(places)

    def floor_height(self, points: Array) -> float:
        """Return the height of the lowest place that is stood on for long; else of what the body lies on."""
        if not self.down.any():
            return float(np.percentile((points[:, :CAMERA, 2] - FLESHES).min(1), LOWEST_PERCENT))
        stood = self.under(points)[self.down, 2]
        return float(np.median(stood[stood < np.percentile(stood, LOWEST_PERCENT) + SAME_LEVEL]))
