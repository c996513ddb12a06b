"""Hold a part still because the animator says so."""

from dataclasses import replace

from refpipe.body.holding.nearby import solved_near
from refpipe.body.holding.solve import held
from refpipe.core.arrays import Seconds, norm
from refpipe.core.contacts import Contact, Span, Spot, in_order, joint_of, point, without
from refpipe.core.memory import remembered
from refpipe.core.motion import Motion
from refpipe.core.skeleton import joints

# A whole limb is pinned by its end.
ENDS = {"arm": "hand", "leg": "foot"}
ON_THE_FLOOR = 0.15  # legs: a joint this low has its flesh on the floor
HOLDS_WITHIN, DRAGS = 0.005, 0.15  # metres


def pinned_part(part: str) -> str:
    kind, dot, side = part.partition(".")
    return ENDS.get(kind, kind) + dot + side


@remembered
def pinned(motion: Motion, part: str, start: Seconds, end: Seconds) -> tuple[Motion, float, float]:
    """Keep a hand, a foot, a knee, the seat or the back where it is at the start.

    Also return how far it still moves, and how far the hips were dragged after it.
    """
    part = pinned_part(part)
    place = joints(motion.body, motion.at(start))[joint_of(part)]
    is_low = bool(place[2] - motion.floor < ON_THE_FLOOR * motion.body.leg)
    pin = Contact(start, end, part, Spot(point(place), is_low), declared=True)
    freed = without(motion.contacts, part, Span(start, end))
    if pin.kind == "knee":  # its foot must be free to follow
        freed = without(freed, f"foot.{pin.side}", Span(start, end))
    result = solved_near(replace(motion, contacts=in_order([*freed, pin])), [pin], held)
    path = result.joints()[pin.joint][pin.covers(motion.times)]
    return (
        result,
        float(norm(path - path[:1]).max(initial=0)),
        float(norm(result.pose.hips - motion.pose.hips).max()),
    )
