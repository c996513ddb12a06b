"""Where the hands are on a prop, for a body of any build."""

from dataclasses import replace
from typing import Any

import numpy as np

from refpipe.core.arrays import Array
from refpipe.core.contacts import Anchor, Contact, point
from refpipe.core.motion import Motion
from refpipe.core.props import Holder, Prop
from refpipe.core.rotations import UP, X, apply, from_vector
from refpipe.core.skeleton import OUTWARD, Body, Pose

# Lengths here are in hands, from the wrist to the knuckles.
# Where a hand meets a prop, down it and out from its palm: a stick's axis, and any other's surface.
ROUND_A_STICK, ON_A_SURFACE = (0.95, 0.3), (0.85, 0.17)
SIDE_BY_SIDE = 1.0  # from palm to palm, on a handle
STICK_RADIUS = 0.17


def stature(body: Body) -> float:
    """Return the height of the shoulders, which says how long a stick must be to reach the floor."""
    return body.ankle_height + body.leg + body.belly + body.ribs


def spacing(prop: Prop, body: Body) -> float:
    """Return how far it is from one palm to the other."""
    return max(SIDE_BY_SIDE * body.hand, prop.apart * body.shoulder_width) if prop.holders[1:] else 0.0


def turn_of(holder: Holder) -> Array:
    return from_vector(np.array(holder.turn))


def line_of(prop: Prop, pose: Pose) -> Array:
    """Return the way that a prop's X points in each pose."""
    return apply(pose[f"hand.{prop.sides[0]}"], X @ turn_of(prop.holders[0]))


def wrists_on(prop: Prop, body: Body) -> Array:
    """Return each holder's wrist in the prop's axes, from the point between the palms."""
    down, out = ROUND_A_STICK if prop.form == "stick" else ON_A_SURFACE
    return np.array(
        [
            X * way * spacing(prop, body) / 2
            + apply(turn_of(holder), UP * down + OUTWARD[holder.side] * out) * body.hand
            for way, holder in zip((-1, 1), prop.holders, strict=False)
        ]
    )


def anchor_of(prop: Prop, body: Body) -> Contact[Anchor]:
    """Return the contact that keeps a second hand on the prop which the first carries."""
    (first, second), (own, other) = prop.holders, wrists_on(prop, body)
    anchor = Anchor(f"hand.{first.side}", point((other - own) @ turn_of(first) / body.hand))
    return Contact(prop.start, prop.end, f"hand.{second.side}", anchor, declared=True)


def refitted(motion: Motion) -> Motion:
    """Give each second hand its place on its prop at this body's proportions."""
    anchors = [anchor_of(prop, motion.body) for prop in motion.props if prop.holders[1:]]

    def fitted(contact: Contact[Any]) -> Contact[Any]:
        middle = (contact.start + contact.end) / 2
        for anchor in anchors:
            is_alike = (anchor.part, anchor.other_part) == (contact.part, contact.other_part)
            if is_alike and anchor.overlaps(middle, middle):
                return replace(contact, target=anchor.target)
        return contact

    return replace(motion, contacts=tuple(map(fitted, motion.contacts))) if anchors else motion
