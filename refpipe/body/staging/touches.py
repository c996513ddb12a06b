"""Bring a body to the objects that it touches: as a whole, by its steps, and then by the part itself."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from refpipe.body.flesh import FLESH, ankle_clearance
from refpipe.body.holding.held_part import samples_of
from refpipe.body.holding.lying import palm_down
from refpipe.body.staging.footholds import ahead_in
from refpipe.body.staging.pins import Pin
from refpipe.body.staging.resting import Rest, rest_on, seat_faces
from refpipe.body.staging.scenery import Mesh
from refpipe.body.staging.stance import ahead_of, facing, level_at
from refpipe.body.staging.steps import Draft, with_plants
from refpipe.core.arrays import Array, Seconds, ease, norm
from refpipe.core.contacts import Contact, Ground, Span, in_order, point
from refpipe.core.motion import Motion
from refpipe.core.rotations import between, heading, inverse, mix, wrapped
from refpipe.core.skeleton import SIDES

OBJECT = "@"
SITS_DOWN: Seconds = 0.6
REACHES_OUT: Seconds = 0.35
# Lengths here are in legs.
# How far over the ground a part goes by itself, with no help from the feet: with ease, and at the most.
EASY_REACH = {"hips": 0.0, "trunk": 0.0, "head": 0.05, "knee": 0.1, "arm": 0.1, "foot": 0.3, "hand": 0.3}
FURTHEST_REACH = {"hips": 0.3, "trunk": 0.3, "head": 0.3, "knee": 0.35, "arm": 0.4, "foot": 0.6, "hand": 0.7}
TIPTOE = 0.06  # that a planted foot adds to its leg
ASKEW = np.radians(30)  # a sitter who faces further than this from the seat's own way is turned to it


def object_of(contact: Contact[Any]) -> str | None:
    name: str = contact.target.name
    return name.removeprefix(OBJECT) if name.startswith(OBJECT) else None


@dataclass(frozen=True)
class Things:
    meshes: Mapping[str, Mesh]
    seat: float  # from the hip joints to what this body sits on

    def _rest(self, motion: Motion, contact: Contact[Any], now: Array) -> Rest:
        ahead = ahead_of(facing(motion.at((contact.start + contact.end) / 2)))
        mesh, level = self.meshes[object_of(contact) or ""], level_at(motion, contact.start)
        return rest_on(mesh, motion.body, contact.kind, now, ahead, level)

    def goal(self, motion: Motion, contact: Contact[Any]) -> "Goal":
        body, when = motion.body, samples_of(motion, contact)
        if isinstance(contact.target, Ground):
            to_ball = ahead_in(motion, contact) * (body.ball + body.heel - body.toe) / 2
            rest = self._rest(motion, contact, contact.target.ball - to_ball)
            return Goal(contact, np.array(contact.target.ball), rest.point + to_ball, rest.normal)
        now = motion.joints()[contact.joint][when].mean(0)
        rest = self._rest(motion, contact, now)
        if contact.kind == "foot":
            flesh = float(ankle_clearance(body, motion.pose[contact.part][when[0]]))
        else:
            own = {"hips": self.seat, "trunk": body.trunk_depth / 2}
            flesh = own.get(contact.kind) or FLESH[contact.joint.partition(".")[0]] * body.leg
        return Goal(contact, now, rest.point + rest.normal * flesh, rest.normal)

    def turn_to_sit(self, motion: Motion, goal: "Goal") -> float:
        """Return the turn that puts a sitter's back to the backrest, if the seat has one."""
        mesh, contact = self.meshes[object_of(goal.contact) or ""], goal.contact
        way = seat_faces(mesh, motion.body, goal.place - goal.normal * self.seat)
        if contact.kind != "hips" or way is None:
            return 0.0
        now = heading(motion.at((contact.start + contact.end) / 2)["pelvis"])
        turn = float(wrapped(np.arctan2(way[0], -way[1]) - now))
        return turn if abs(turn) > ASKEW else 0.0


@dataclass(frozen=True)
class Goal:
    """Where the joint of a contact is, and where it must be. For a plant, it is under the ball."""

    contact: Contact[Any]
    now: Array
    place: Array
    normal: Array

    @property
    def away(self) -> Array:
        return np.asarray((self.place - self.now) * [1, 1, 0])

    def left_to_the_feet(self, leg: float) -> Array:
        far = float(norm(self.away))
        return self.away * max(1 - EASY_REACH[self.contact.kind] * leg / max(far, 1e-9), 0)

    def within_reach(self, leg: float) -> bool:
        """A seat is taken at any height, since the legs can hang from it."""
        gap = self.away if self.contact.kind == "hips" else self.place - self.now
        return bool(norm(gap) <= FURTHEST_REACH[self.contact.kind] * leg)

    @property
    def ground(self) -> Ground:
        return Ground(point(self.place), 0.0, self.contact.target.on)


def _nearness(times: Array, span: Span, over: Seconds) -> Array:
    return 1 - ease(np.maximum(span.start - times, times - span.end) / over)


def _gaps(motion: Motion, goal: Goal, path: Array, over: Seconds) -> Array:
    """Return the move that keeps a joint at its goal, and eases it there and back."""
    when = samples_of(motion, goal.contact)
    nearest = np.arange(len(path)).clip(when[0], when[-1])
    span = Span(*motion.times[when[[0, -1]]].tolist())
    return np.asarray((goal.place - path[nearest]) * _nearness(motion.times, span, over)[:, None])


def cut_out(contacts: list[Contact[Any]], span: Span, shortest: Seconds = 0.05) -> list[Contact[Any]]:
    """Cut a span out of some contacts."""
    pieces = [
        piece
        for one in contacts
        for piece in (
            (one.within(-np.inf, span.start), one.within(span.end, np.inf))
            if one.overlaps(span.start, span.end)
            else (one,)
        )
    ]
    return [one for one in pieces if one in contacts or one.end - one.start > shortest]


def seated(draft: Draft, goal: Goal) -> tuple[Draft, bool]:
    """Move the hips onto a seat. Also say whether it is so high that the feet now hang from it."""
    motion, span = draft.motion, goal.contact
    shift = _gaps(motion, goal, motion.pose.hips, SITS_DOWN)
    motion = replace(motion, pose=motion.pose.moved(shift))
    at, when = motion.joints(), samples_of(motion, span)
    reach = np.array([norm(draft.ankles[when, n] - at[f"hip.{side}"][when]) for n, side in enumerate(SIDES)])
    if np.median(reach, 1).min() < (1 + TIPTOE) * motion.body.leg:
        return replace(draft, motion=motion), False
    plants = cut_out(list(motion.plants), Span(span.start - SITS_DOWN, span.end + SITS_DOWN))
    return Draft(with_plants(motion, plants), draft.ankles + shift[:, None]), True


def palm_on(motion: Motion, goal: Goal) -> Motion:
    """Turn a hand until its palm lies on the surface."""
    contact, tip = goal.contact, between(np.array([0.0, 0, 1]), goal.normal)
    hand, when = motion.pose[contact.part], samples_of(motion, contact)
    lying = tip @ palm_down(motion.body, inverse(tip) @ hand[when[len(when) // 2]], contact.side, 0.0)
    share = _nearness(motion.times, Span(*motion.times[when[[0, -1]]].tolist()), REACHES_OUT)
    return replace(motion, pose=motion.pose.with_parts({contact.part: mix(hand, lying, share)}))


def let_go(motion: Motion, goal: Goal) -> Motion:
    """Free a hand, for its way to an object and back, of what it was only found to hold."""
    own = goal.contact
    found = [one for one in motion.contacts if one.involves(own.part) and not one.declared]
    left = cut_out(found, Span(own.start - REACHES_OUT, own.end + REACHES_OUT))
    return replace(motion, contacts=in_order([*(one for one in motion.contacts if one not in found), *left]))


def pins_for(motion: Motion, goal: Goal) -> list[Pin]:
    """Keep a joint at its goal. A hand or a foot is also led there and back, by its own limb."""
    joint, when = goal.contact.joint, samples_of(motion, goal.contact)
    pins = [Pin(joint, when, goal.place)]
    if goal.contact.kind in ("hand", "foot"):
        path = motion.joints()[joint]
        gaps = _gaps(motion, goal, path, REACHES_OUT)
        near = np.setdiff1d(np.flatnonzero(norm(gaps)), when)
        pins.append(Pin(joint, near, (path + gaps)[near], alone=True))
    return pins
