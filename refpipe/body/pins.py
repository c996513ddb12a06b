"""Hold a part still because the animator says so."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from refpipe.body.floor import floor_of
from refpipe.body.resting import APPROACH, rest_on_contacts
from refpipe.core.arrays import Seconds, norm
from refpipe.core.contacts import Contact, Grip, Plant, point
from refpipe.core.motion import Motion
from refpipe.core.skeleton import joints

# A whole limb is pinned by its end.
ENDS = {"arm": "hand", "leg": "foot"}
ON_THE_FLOOR = 0.15  # legs: a joint this low has its flesh on the floor
HANDOVER: Seconds = 0.02  # between a contact and a pin at the same place
PIN_HOLDS = 0.005  # metres


def _outside[S: Plant | Contact | Grip](spans: Iterable[S], start: Seconds, end: Seconds) -> Iterator[S]:
    """Yield what is left of these spans before and after a pin. One at another place leaves time to get
    there.
    """
    for span in spans:
        gap = HANDOVER if span.start <= start <= span.end else APPROACH / 2
        if span.start < start - gap:
            yield replace(span, end=min(span.end, start - gap))
        if span.end > end + gap:
            yield replace(span, start=max(span.start, end + gap))


def drift(motion: Motion, pin: Contact) -> float:
    """Return how far a pinned joint still moves. The rest of the body may pull it out of reach."""
    path = motion.joints()[pin.joint][pin.covers(motion.times)]
    return float(norm(path - pin.point).max(initial=0))


def _unplanted(motion: Motion, pin: Contact) -> Motion:
    """Free the pin's own foot from its plants while the pin lasts."""
    own = [plant for plant in motion.plants if pin.part.endswith(plant.side)]
    plants = (*(plant for plant in motion.plants if plant not in own), *_outside(own, pin.start, pin.end))
    return replace(motion, plants=tuple(sorted(plants, key=lambda plant: plant.start)))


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
    draft = replace(
        motion,
        contacts=(*(one for one in motion.contacts if one not in own), *_outside(own, start, end), pin),
        grips=tuple(_outside(motion.grips, start, end)) if kind == "hand" else motion.grips,
    )
    if kind == "foot":  # it keeps the turn that it has at the start, too
        turns = {name: motion.at(start)[name] for name in (pin.part, f"toe.{side}")}
        held = pin.covers(motion.times)[:, None, None]
        pose = motion.pose.with_parts(
            {name: np.where(held, turn, motion.pose[name]) for name, turn in turns.items()}
        )
        return rest_on_contacts(_unplanted(replace(draft, pose=pose), pin), settle=False)
    rested = rest_on_contacts(draft, settle=False)
    if kind == "knee" and drift(rested, pin) > PIN_HOLDS:  # its own foot is planted out of a shin's reach
        return rest_on_contacts(_unplanted(draft, pin), settle=False)
    return rested
