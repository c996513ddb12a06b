"""What the feet do through a shot, and where that puts the floor. In legs."""

from dataclasses import dataclass, replace

import numpy as np

from refpipe.body.feet import ankle_over_ball, flat_foot, roll_of
from refpipe.body.flesh import ankle_clearance
from refpipe.core.arrays import Array, runs
from refpipe.core.contacts import Contact, Contacts, Spot, covered
from refpipe.core.rotations import UP
from refpipe.core.skeleton import SIDES, Body
from refpipe.solving.contacts.footfalls import Plant, find_footfalls, sort_footfalls, with_shifts, with_steps
from refpipe.solving.contacts.soles import foot_rotations, kneeling
from refpipe.solving.fit.joints import ANKLES, CAMERA, FLESHES
from refpipe.solving.lifter.guess import Guess
from refpipe.solving.observe import Observation

UNIT_BODY = Body().scaled(1 / Body().leg)
# The floor is found among this lowest percentage of what touches down, and what is within this of it.
LOWEST_PERCENT, SAME_LEVEL = 15, 0.12
MOSTLY = 0.5


@dataclass(frozen=True)
class Footwork:
    plants: list[Plant]
    resting: list[Contact[Spot]]
    rotations: Array  # (n, 2, 3, 3)
    down: Array  # (n, 2) whether planted or resting
    offsets: Array  # (n, 2, 3) of the ankle from the ground that the foot is on

    @classmethod
    def of(
        cls,
        observed: Observation,
        guess: Guess,
        others: Contacts = (),
        fitted: Array | None = None,
        pictured: Array | None = None,
    ) -> "Footwork":
        """Read the feet from the lifter. `fitted` is the ground under them in an earlier fit.

        `pictured` is `Figure.feet_as_pictured`, for a camera that does not travel.
        """
        times = observed.times
        kneels = np.column_stack(
            [covered((c for c in others if c.part == f"knee.{s}"), times) for s in SIDES]
        )
        # The lifter has seldom seen a foot lie behind a knee that is down, and does not know that it rests.
        lies = kneels * np.column_stack([kneeling(guess, side) for side in SIDES])
        footfalls = find_footfalls(observed, replace(guess, planted=np.maximum(guess.planted, lies)))
        if fitted is not None:
            footfalls = [part for whole in footfalls for part in with_shifts(whole, times, guess, fitted)]
        if pictured is not None:
            footfalls = [
                part
                for whole in footfalls
                for part in with_steps(whole, times, pictured[:, SIDES.index(whole.side)])
            ]
        plants, resting = sort_footfalls(times, guess, footfalls, kneels)
        feet = np.stack([foot_rotations(times, guess, plants, side) for side in SIDES], 1)
        offsets = ankle_over_ball(UNIT_BODY, flat := flat_foot(feet), roll_of(feet, flat))
        for contact in resting:
            where = contact.covers(times), SIDES.index(contact.side)
            offsets[where] = UP * ankle_clearance(UNIT_BODY, feet[where]).mean()
        both: Contacts = (*plants, *resting)
        down = [covered((one for one in both if one.side == side), times) for side in SIDES]
        return cls(plants, resting, feet, np.column_stack(down), offsets)

    @property
    def is_down(self) -> bool:
        """Say whether the feet show the floor. In a handstand they seem to rest now and then."""
        return bool(self.plants or self.down.any(1).mean() > MOSTLY)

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
        if not self.is_down:
            return float(np.percentile((points[:, :CAMERA, 2] - FLESHES).min(1), LOWEST_PERCENT))
        stood = self.under(points)[self.down, 2]
        return float(np.median(stood[stood < np.percentile(stood, LOWEST_PERCENT) + SAME_LEVEL]))
