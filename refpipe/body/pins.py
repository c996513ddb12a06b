"""Hold a part still because the animator says so."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from refpipe.body.floor import floor_of
from refpipe.body.resting import APPROACH, rest_on_contacts
from refpipe.core.arrays import Seconds, norm
from refpipe.core.contacts import Contact, Grip, Plant, point
from refpipe.core.motion import Motion
from refpipe.core.skeleton import joints

# A whole limb is pinned by its end.
ENDS = {"arm": "hand", "leg": "foot"}
ON_THE_FLOOR = 0.15  # legs: a joint this low has its flesh on the floor


def _outside[S: Plant | Contact | Grip](spans: Iterable[S], start: Seconds, end: Seconds) -> Iterator[S]:
    """Yield what is left of these spans before and after a pin, with time to move between the two."""
    for span in spans:
        if span.start < start - APPROACH:
            yield replace(span, end=min(span.end, start - APPROACH / 2))
        if span.end > end + APPROACH:
            yield replace(span, start=max(span.start, end + APPROACH / 2))


def drift(motion: Motion, pin: Contact) -> float:
    """Return how far a pinned joint still moves. The rest of the body may pull it out of reach."""
    path = motion.joints()[pin.joint][pin.covers(motion.times)]
    return float(norm(path - pin.point).max(initial=0))


def pinned(motion: Motion, part: str, start: Seconds, end: Seconds) -> Motion:
    """Keep a hand, a foot, a knee, the seat or the back where it is at the start. The pin is the last
    contact.
    """
    kind, dot, side = part.partition(".")
    kind = ENDS.get(kind, kind)
    pin = Contact(kind + dot + side, start, end, (0, 0, 0))
    place = joints(motion.body, motion.at(start))[pin.joint]
    is_low = place[2] - floor_of(motion) < ON_THE_FLOOR * motion.body.leg
    pin = replace(pin, point=point(place), on="floor" if is_low else "support")
    own = [contact for contact in motion.contacts if contact.part == pin.part]
    plants = [plant for plant in motion.plants if kind in ("foot", "knee") and plant.side == side]
    kept_plants = (*(plant for plant in motion.plants if plant not in plants), *_outside(plants, start, end))
    draft = replace(
        motion,
        contacts=(*(one for one in motion.contacts if one not in own), *_outside(own, start, end), pin),
        plants=tuple(sorted(kept_plants, key=lambda plant: plant.start)),
        grips=tuple(_outside(motion.grips, start, end)) if kind == "hand" else motion.grips,
    )
    return rest_on_contacts(draft, settle=False)
