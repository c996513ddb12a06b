"""Something heavy that the body carries."""

from dataclasses import dataclass

import numpy as np

from refpipe.core.arrays import Array
from refpipe.core.options import Grip, Options
from refpipe.core.rotations import FORWARD, UP, apply
from refpipe.core.skeleton import LEG_METRES, Body, Pose, Side, centre_of_gravity, joints

BODY_KG = 70.0
HAND: dict[str, Side] = {"left": "L", "right": "R"}
# A box's width, depth and height in metres, at this weight. One that is held in a hand is a toolbox.
SHAPES, TOOLBOX, USUAL_KG = {"both": (0.36, 0.26, 0.24), "back": (0.3, 0.18, 0.4)}, (0.15, 0.4, 0.2), 10
# It grows with this power of its weight, between these multiples of the usual: slowly, to stay clear of the
# legs.
GROWTH, WEIGHTS = 0.25, (0.2, 3)
PACK_HEIGHT, BELOW_HANDLE = 0.3, 0.6  # a box's centre: up the ribs, and under the hand in its own heights


@dataclass(frozen=True)
class Load:
    kilograms: float
    grip: Grip

    @classmethod
    def of(cls, options: Options) -> "Load | None":
        return cls(*options.load) if options.load else None

    def size(self, body: Body) -> Array:
        """Return the box's width, depth and height."""
        shape = SHAPES.get(self.grip, TOOLBOX)
        return np.asarray(
            np.array(shape) * np.clip(self.kilograms / USUAL_KG, *WEIGHTS) ** GROWTH * body.leg / LEG_METRES
        )

    def place(self, body: Body, pose: Pose) -> tuple[Array, Array]:
        """Return the box's centre and its rotation."""
        at, (_, depth, height) = joints(body, pose), self.size(body)
        if self.grip == "back":
            return at["waist"] + apply(
                pose["chest"], UP * PACK_HEIGHT * body.ribs - FORWARD * (body.trunk_depth + depth) / 2
            ), pose["chest"]
        if self.grip == "both":
            return (at["grip.L"] + at["grip.R"]) / 2, pose["chest"]
        hand = pose[f"hand.{HAND[self.grip]}"]
        return at[f"grip.{HAND[self.grip]}"] - apply(hand, UP * BELOW_HANDLE * height), hand


def loaded_centre(body: Body, pose: Pose, load: Load | None) -> Array:
    """Return the centre of gravity of the body and its load together."""
    centre = centre_of_gravity(joints(body, pose))
    if load is None:
        return centre
    return np.asarray(
        (centre * BODY_KG + load.place(body, pose)[0] * load.kilograms) / (BODY_KG + load.kilograms)
    )
