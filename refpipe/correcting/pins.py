"""Hold a part still because the animator says so."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from refpipe.body.holding.lying import APPROACH
from refpipe.body.holding.solve import held
from refpipe.core.arrays import Seconds, norm
from refpipe.core.contacts import Contact, Spot, in_order, joint_of, point
from refpipe.core.motion import Motion
from refpipe.core.skeleton import joints

# A whole limb is pinned by its end.
ENDS = {"arm": "hand", "leg": "foot"}
ON_THE_FLOOR = 0.15  # legs: a joint this low has its flesh on the floor
HANDOVER: Seconds = 0.02  # between a contact and a pin at the same place
HOLDS_WITHIN = 0.005  # metres


def outside(contact: Contact[Any], start: Seconds, end: Seconds) -> Iterator[Contact[Any]]:
    """Yield what is left of a contact around a span. One at another place leaves time to get there."""
    gap = HANDOVER if contact.overlaps(start, start) else APPROACH / 2
    if contact.start < start - gap:
        yield contact.within(contact.start, start - gap)
    if contact.end > end + gap:
        yield contact.within(end + gap, contact.end)


def _overruled(motion: Motion, part: str, start: Seconds, end: Seconds) -> Motion:
    left = (
        piece
        for one in motion.contacts
        for piece in (outside(one, start, end) if one.involves(part) else [one])
    )
    return replace(motion, contacts=tuple(left))


def pinned(motion: Motion, part: str, start: Seconds, end: Seconds) -> tuple[Motion, float]:
    """Keep a hand, a foot, a knee, the seat or the back where it is at the start.

    Also return how far it still moves: the rest of the body may pull it out of reach.
    """
    kind, dot, side = part.partition(".")
    part = ENDS.get(kind, kind) + dot + side
    place = joints(motion.body, motion.at(start))[joint_of(part)]
    is_low = bool(place[2] - motion.floor < ON_THE_FLOOR * motion.body.leg)
    pin = Contact(start, end, part, Spot(point(place), is_low), declared=True)
    freed = _overruled(motion, part, start, end)
    if kind == "knee":  # its foot must be free to follow
        freed = _overruled(freed, f"foot.{side}", start, end)
    result = held(replace(freed, contacts=in_order([*freed.contacts, pin])))
    path = result.joints()[pin.joint][pin.covers(motion.times)]
    return result, float(norm(path - path[:1]).max(initial=0))
