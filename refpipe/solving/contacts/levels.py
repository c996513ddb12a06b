"""Which plants are on the floor, which on a support, and which on nothing. In legs.

A foot that seems raised may as well be further away, so its height alone is no evidence of a support.

A bed or a bench that the whole body lies on is therefore taken for the floor.
"""

from dataclasses import replace

import numpy as np

from refpipe.core.arrays import Array, Seconds
from refpipe.core.contacts import Ground
from refpipe.core.skeleton import SIDES
from refpipe.solving.contacts.figure import Figure
from refpipe.solving.contacts.footfalls import ON_FLOOR, Plant

# A foot that comes from the air stands on a support only if it stays this long. One that dangles is as still
# at the top of its swing.
STAYS: Seconds = 0.4


def _beside(one: Plant, other: Plant, times: Array) -> Array:
    """Say when both of two feet are down."""
    return np.asarray(one.covers(times) & other.covers(times) & (one.side != other.side))


def on_their_levels(plants: list[Plant], times: Array, under: Array) -> list[Plant]:
    """Bring down each raised plant that is level with one on the floor, while both feet are down."""
    plants, waiting = list(plants), [plant for plant in plants if plant.target.ball[2] == 0]
    while waiting:
        low = waiting.pop()
        for number, plant in enumerate(plants):
            if plant.target.ball[2] and (both := _beside(low, plant, times)).any():
                rise = under[both, SIDES.index(plant.side), 2] - under[both, SIDES.index(low.side), 2]
                if abs(np.median(rise)) < ON_FLOOR:
                    plants[number] = replace(plant, target=Ground((*plant.target.ball[:2], 0.0)))
                    waiting.append(plants[number])
    return plants


def dangling(plants: list[Plant], figure: Figure) -> list[Plant]:
    """Return the raised plants that nothing speaks for: not stepped onto, and brief or under raised hands."""
    times = figure.observed.times
    hangs = (figure.joint("wrist") - figure.joint("shoulder"))[:, 2] > 0
    doubtful = [
        plant
        for plant in plants
        if plant.target.ball[2] > 0 and (plant.end - plant.start < STAYS or hangs[plant.covers(times)].all())
    ]
    firm = [plant for plant in plants if plant not in doubtful]
    return [plant for plant in doubtful if not any(_beside(plant, other, times).any() for other in firm)]
