"""Where each part that touches another performer must be, given how everybody now stands."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from refpipe.body.flesh import flesh_of
from refpipe.body.holding.held_part import samples_of
from refpipe.body.limbs import LIMB_OF
from refpipe.body.together.beside import Beside, doubt_of, skin_of
from refpipe.core.arrays import Array, across, dot, interpolate, norm, unit
from refpipe.core.contacts import Contact, Partner, joint_of, of_kind, point
from refpipe.core.motion import Motion
from refpipe.core.rotations import UP, apply, between, from_up
from refpipe.core.skeleton import OUTWARD, Body, Joints

# A rig's shoulder is a little off a pose's, so an arm that must reach stays this far inside its length.
WITHIN_REACH = 0.97
SURE_GIVES = 0.2  # two arms give by this plus their doubt, so the hidden one goes to the one that is seen
SLIDES, SLIDE_PERCENTILE = 8, 90
# A hand lies along its forearm; or, where that points into what it touches, with its fingers up.
FINGERS_UP = 0.4
PALM_TOWARDS = -0.3  # a cosine: a palm that is turned further from what it touches lies on its back


@dataclass(frozen=True)
class Bond:
    """A touch, from the side that says how it is held. Performers are named by their place in the cast."""

    one: int
    other: int
    contact: Contact[Partner]
    when: Array  # the samples of `one`
    line: Array | None = None  # for two hands: the direction from its wrist to the other's, at those
    share: float | None = None  # and how much of the way between them its own goes, if that is settled


@dataclass(frozen=True)
class Goal:
    performer: int
    part: str
    when: Array
    points: Array  # of its joint
    turns: Array | None = None  # of a hand


def bonds_of(motions: Sequence[Motion]) -> Iterator[Bond]:
    places = {motion.subject: number for number, motion in enumerate(motions)}
    for one, motion in enumerate(motions):
        for contact in of_kind(motion.contacts, Partner):
            target, when = contact.target, samples_of(motion, contact)
            if not len(when) or not (target.offset or target.apart):
                continue
            bond = Bond(one, places[target.subject], contact, when)
            own, theirs = sides_of(motions, bond)
            line = theirs.at[joint_of(target.part)] - own.at[contact.joint]
            yield replace(bond, line=unit(line)) if target.apart else bond


def sides_of(motions: Sequence[Motion], bond: Bond) -> tuple[Beside, Beside]:
    times = motions[bond.one].times[bond.when]
    return Beside.of(motions[bond.one], times), Beside.of(motions[bond.other], times)


def reach_of(body: Body, part: str) -> float:
    return WITHIN_REACH * sum(LIMB_OF[part].lengths(body))


def beyond_reach(body: Body, at: Joints, part: str, points: Array) -> Array:
    """Return the way to each point from the nearest one that a hand or a foot can reach."""
    if part not in LIMB_OF:
        return np.zeros_like(points)
    span = points - at[LIMB_OF[part].root]
    return np.asarray(unit(span) * (norm(span) - reach_of(body, part)).clip(0)[:, None])


def _wrists(bond: Bond, own: Beside, theirs: Beside, share: float) -> tuple[Array, Array]:
    """Return the two wrists, where both arms can reach; or else where the shorter can.

    The first goes this `share` of the way to the second.
    """
    contact, target = bond.contact, bond.contact.target
    assert target.apart and bond.line is not None
    half = bond.line * target.apart * (own.body.hand + theirs.body.hand) / 2
    middle = (own.at[contact.joint] + half) * (1 - share) + (theirs.at[joint_of(target.part)] - half) * share
    sides = sorted([(own, contact.part, -half), (theirs, target.part, half)], key=lambda s: -s[0].body.leg)
    for one, part, way in sides * SLIDES:
        middle = middle - beyond_reach(one.body, one.at, part, middle + way)
    return middle - half, middle + half


def _clasp(motions: Sequence[Motion], bond: Bond) -> list[Goal]:
    """The two hands point at one place, as near as can be to where they did."""
    (own, theirs), contact = sides_of(motions, bond), bond.contact
    times, other = motions[bond.one].times[bond.when], motions[bond.other]
    parts = contact.part, contact.target.part
    gives = [
        SURE_GIVES + doubt_of(*each, times).mean()
        for each in ((motions[bond.one], parts[0]), (other, parts[1]))
    ]
    wrists = _wrists(bond, own, theirs, float(gives[0] / sum(gives)) if bond.share is None else bond.share)
    hands = [one.pose[part] for one, part in zip((own, theirs), parts, strict=True)]
    length, line = (own.body.hand + theirs.body.hand) / 2, wrists[1] - wrists[0]
    aside = across(-(hands[0][..., 2] + hands[1][..., 2]) / 2, unit(line))
    room = np.sqrt((length**2 - norm(line) ** 2 / 4).clip(0))
    palms = wrists[0] + line / 2 + unit(aside) * np.minimum(room, 2 * length * norm(aside))[:, None]
    turns = [between(-hand[..., 2], palms - wrist) @ hand for hand, wrist in zip(hands, wrists, strict=True)]
    when = samples_of(other, contact)
    return [
        Goal(bond.one, parts[0], bond.when, wrists[0], turns[0]),
        Goal(
            bond.other,
            parts[1],
            when,
            *(interpolate(other.times[when], times, v) for v in (wrists[1], turns[1])),
        ),
    ]


def _laid_on(contact: Contact[Partner], own: Beside, theirs: Beside) -> Array:
    """Return a hand that lies flat on the skin under it."""
    skin, hand = skin_of(theirs.body, contact.target.part), own.pose[contact.part]
    way = skin.from_core(np.array(contact.target.offset), 0)[1]
    out, side = apply(theirs.pose[skin.turns_with], unit(way)), OUTWARD[contact.side][0]
    along = across(FINGERS_UP * UP - own.pose[f"forearm.{contact.side}"][..., 2], out)
    is_palm_down = dot(hand[..., 0] * side, out).mean() > PALM_TOWARDS
    return from_up(-along, out * (side if is_palm_down else -side))


def goals_of(motions: Sequence[Motion], bond: Bond) -> list[Goal]:
    if bond.line is not None:
        return _clasp(motions, bond)
    (own, theirs), contact = sides_of(motions, bond), bond.contact
    points = theirs.place(contact.target.part, np.array(contact.target.offset))
    turns = _laid_on(contact, own, theirs) if contact.kind == "hand" else None
    return [Goal(bond.one, contact.part, bond.when, points, turns)]


def slid(motions: Sequence[Motion], bond: Bond) -> Bond:
    """Slide a place on the skin towards a limb that is too short for it."""
    if not (target := bond.contact.target).offset:
        return bond
    (own, theirs), skin = sides_of(motions, bond), skin_of(motions[bond.other].body, target.part)
    flesh = flesh_of(own.body, bond.contact.joint)
    offset = skin.resting(np.array(target.offset), flesh)
    for _ in range(SLIDES):
        points = theirs.place(target.part, offset)
        short = beyond_reach(own.body, own.at, bond.contact.part, points)
        worst = np.argsort(norm(short))[len(short) * SLIDE_PERCENTILE // 100]
        offset = skin.resting(theirs.offset(target.part, points - short)[worst], flesh)
    return replace(bond, contact=replace(bond.contact, target=replace(target, offset=point(offset))))


def gap_of(motions: Sequence[Motion], bond: Bond) -> float:
    """Return the furthest that a touch is from holding."""
    (own, theirs), contact, target = sides_of(motions, bond), bond.contact, bond.contact.target
    if target.apart:
        apart = norm(own.at[contact.joint] - theirs.at[joint_of(target.part)])
        return float(abs(apart - target.apart * (own.body.hand + theirs.body.hand)).max())
    return float(norm(theirs.place(target.part, np.array(target.offset)) - own.at[contact.joint]).max())
