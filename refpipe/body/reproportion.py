"""Give a motion to a body of other proportions."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from refpipe.body.clearance import HAND_RADIUS, Bulk, clear_of_itself
from refpipe.body.holding.solve import held
from refpipe.body.holding.step import Step
from refpipe.body.holding.terms import FLESH_SLACK, Term
from refpipe.body.refooting import standing_as_tall, stepping_clear, toned_down
from refpipe.body.stout import round_the_trunk
from refpipe.core.arrays import Array, ease, norm, unit
from refpipe.core.contacts import Contact, OtherPart, covered
from refpipe.core.motion import Motion
from refpipe.core.rotations import UP
from refpipe.core.skeleton import Body, Joints

# In lengths of the hand up to its knuckles: palms this near are touching, and from this far they are free.
TOUCHING, APART = 1.3, 2.6


def _between_palms(at: Joints) -> Array:
    return np.asarray(at["grip.L"] - at["grip.R"])


def _palms_meet(when: Array, wanted: Array, step: Step) -> None:
    rows = step.rows("grip.L", when, alone=True) - step.rows("grip.R", when, alone=True)
    step.wish(when, rows, (wanted - _between_palms(step.at))[when], FLESH_SLACK)


def reproportioned(motion: Motion, body: Body, bulk: Bulk | None = None, only_steps: bool = False) -> Motion:
    """Keep every part's direction. Stride and hip height follow the legs, and contacts stay.

    Hands that touch, in a clap or a clasp, still do: there the hands' own size sets the space between them.
    Given the body's `bulk`, free arms keep clear of it. A motion that `only_steps`, as a cycle does,
    may change more, to suit large feet and wide hips.
    """
    scaled = motion.placed(scale=body.leg / motion.body.leg)
    palms, growth = _between_palms(scaled.joints()), body.hand / scaled.body.hand
    touch = 1 - ease((norm(palms) / scaled.body.hand - TOUCHING) / (APART - TOUCHING))

    def resized(contact: Contact[Any]) -> Contact[Any]:
        if not isinstance(contact.target, OtherPart):
            return contact
        share = np.interp((contact.start + contact.end) / 2, motion.times, touch)
        apart = contact.target.apart * float(1 + (growth - 1) * share)
        return replace(contact, target=replace(contact.target, apart=apart))

    draft = replace(
        scaled,
        body=body,
        pose=scaled.pose.moved(UP * (body.ankle_height - scaled.body.ankle_height)),
        contacts=tuple(map(resized, scaled.contacts)),
    )
    draft = toned_down(draft, scaled.body) if only_steps else draft
    draft = round_the_trunk(draft) if bulk else draft
    now = _between_palms(draft.joints())
    free = ~covered((one for one in motion.contacts if one.kind == "hand"), motion.times)
    meeting = unit(palms) * np.maximum(norm(palms) * growth, 2 * HAND_RADIUS * body.hand)[:, None]
    wanted = now + (meeting - now) * touch[:, None]
    terms: list[Term] = [partial(_palms_meet, np.flatnonzero(free & (touch > 0)), wanted)]
    fitted = held(draft, [*terms, partial(clear_of_itself, bulk)] if bulk else terms)
    return stepping_clear(standing_as_tall(fitted, scaled), scaled) if only_steps else fitted
