"""Make the contacts that the animator declared hold on the rig itself, and not only on its `Body`.

A rig's shoulders can be some centimetres from a pose's, so a straight arm falls short and a head or a knee is
elsewhere. The rig is posed and measured, and the solver takes up the difference.
"""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from refpipe.blender.keying.channels import undisturbed
from refpipe.blender.keying.performance import Performance
from refpipe.blender.keying.shown import Shown
from refpipe.blender.rigs.controls import one_of
from refpipe.blender.rigs.protocol import Rig
from refpipe.body.holding.held_part import CONTACT_SLACK, samples_of
from refpipe.body.holding.solve import held
from refpipe.body.holding.step import Step
from refpipe.body.holding.terms import Term
from refpipe.body.limbs import ARMS, Limb
from refpipe.body.surfaces import surface_of
from refpipe.core.arrays import Array, interpolate, norm, unit
from refpipe.core.contacts import Anchor, Contact, OtherPart, Spot, joint_of
from refpipe.core.motion import Motion
from refpipe.core.skeleton import Joints, Pose

ROUNDS = 4  # of measuring. Most rigs need one or two
CLOSE_ENOUGH = 0.003  # metres
EVERY = 2  # samples, where only the reach of an arm is in question
# A held arm stays this far inside its reach, so that what the next round changes leaves it there.
WITHIN_REACH = 0.994
# A rig brings these to where a pose has them, if its limbs reach.
EXACT = ("wrist", "ankle", "hips")
NO_GIRTH = 1e-3  # of a trunk: what the animator said comes before keeping the arms out of it


def _is_exact(contact: Contact[Any], motion: Motion) -> bool:
    target = contact.target
    joints = [
        contact.joint,
        *([surface_of(motion.body, target.part).joint] if isinstance(target, Anchor) else ()),
    ]
    return all(joint.startswith(EXACT) for joint in joints)


def _place(contact: Contact[Any], motion: Motion, at: Joints, pose: Pose, offset: Array) -> Array:
    """Return where a contact has its joint, given a Spot's point or an Anchor's offset."""
    is_anchor = isinstance(contact.target, Anchor)
    return surface_of(motion.body, contact.target.part).place(at, pose, offset) if is_anchor else offset


class _Measure:
    """The rig beside the motion that it was posed from, at each of that motion's samples."""

    def __init__(self, rig: Rig, performance: Performance, samples: Array) -> None:
        self.motion = motion = performance.motion
        times = motion.times[samples]
        frames = performance.blocking.timeline.frame(times)
        solved = rig.solve(performance.poses(times, frames))
        posings = (rig.posed(one_of(solved, number), ()) for number in range(len(times)))
        self._shown, self._samples = Shown.of(rig, posings, performance.carried(frames)), samples
        self.at = motion.joints()

    def _spread(self, values: Array) -> Array:
        return interpolate(self.motion.times, self.motion.times[self._samples], values)

    def off(self, joint: str) -> Array:
        """Return how far the rig has a joint from where the motion has it."""
        return self._spread(self._shown.at[joint] - self.at[joint][self._samples])

    def wanted(self, contact: Contact[Any], as_said: bool) -> tuple[Array, Array]:
        """Return a contact's point or offset, and how far the motion must miss it for the rig to meet it.

        A joint stays where the rig mostly has it. One on another part is first tried `as_said`.
        """
        motion, shown, inside = (
            self.motion,
            self._shown,
            np.isin(self._samples, samples_of(self.motion, contact)),
        )
        off = self.off(contact.joint) * (contact.kind != "hand")  # a wrist is off only while out of reach
        joint, target = (self.at[contact.joint] + off)[self._samples], contact.target
        if not isinstance(target, Anchor):
            return np.median(joint[inside], 0), -off
        found = surface_of(motion.body, target.part).offset(shown.at, shown.pose, joint)
        offset = np.array(target.offset) if as_said else np.median(found[inside], 0)
        posed = _place(contact, motion, self.at, motion.pose, offset)[self._samples]
        return offset, self._spread(_place(contact, motion, shown.at, shown.pose, offset) - posed) - off


def _meet(contact: Contact[Any], motion: Motion, offset: Array, miss: Array, step: Step) -> None:
    when = samples_of(motion, contact)
    rows = step.rows(contact.joint, when)
    if isinstance(contact.target, Anchor):
        surface = surface_of(motion.body, contact.target.part)
        along = abs(surface.from_core(offset, 0)[0][2])
        rows = rows - step.rows(surface.joint, when) * (1 - along) - step.rows(surface.end, when) * along
    gaps = _place(contact, motion, step.at, step.motion.pose, offset) + miss - step.at[contact.joint]
    step.wish(when, rows, gaps[when], CONTACT_SLACK)


def _reach(arm: Limb, when: Array, shoulder_off: Array, step: Step) -> None:
    """Keep a wrist within the reach of the rig's own shoulder."""
    span = (step.at[arm.last] - step.at[arm.root] - shoulder_off)[when]
    beyond = norm(span) - WITHIN_REACH * sum(arm.lengths(step.motion.body))
    if len(when := when[beyond > 0]):
        rows = step.rows(arm.last, when) - step.rows(arm.root, when)
        step.wish_along(when, rows, unit(span[beyond > 0]), -beyond[beyond > 0], CONTACT_SLACK)


def _gap(contact: Contact[Any], measure: _Measure, offset: Array, miss: Array) -> float:
    """Return the furthest that the rig is from holding a contact."""
    motion, joint, target = measure.motion, contact.joint, contact.target
    if isinstance(target, OtherPart):
        gaps = abs(norm(measure.at[joint] - measure.at[joint_of(target.part)]) - target.apart)
    else:
        gaps = norm(_place(contact, motion, measure.at, motion.pose, offset) + miss - measure.at[joint])
    short = sum(norm(measure.off(arm.last)) for arm in ARMS if contact.involves(arm.end))
    return float((gaps + short)[contact.covers(motion.times)].max(initial=0))


def _mended(measure: _Measure, wanted: dict[Contact[Any], tuple[Array, Array]]) -> Motion:
    motion, body = measure.motion, measure.motion.body
    inexact = [contact for contact in wanted if not _is_exact(contact, motion)]
    terms: list[Term] = [partial(_meet, contact, motion, *wanted[contact]) for contact in inexact]
    for arm in ARMS:
        if spans := [samples_of(motion, contact) for contact in wanted if contact.involves(arm.end)]:
            terms.append(partial(_reach, arm, np.unique(np.concatenate(spans)), measure.off(arm.root)))
    thin = replace(body, trunk_width=NO_GIRTH * body.trunk_width, trunk_depth=NO_GIRTH * body.trunk_depth)
    others = tuple(contact for contact in motion.contacts if contact not in inexact)
    mended = held(replace(motion, body=thin, contacts=others), terms)
    return replace(mended, body=body, contacts=(*mended.contacts, *inexact))


def _declared(motion: Motion) -> list[Contact[Any]]:
    """A planted foot is left out: every rig puts it where it is asked."""
    said = (
        one for one in motion.contacts if one.declared and isinstance(one.target, Spot | Anchor | OtherPart)
    )
    return [contact for contact in said if len(samples_of(motion, contact))]


def held_on(rig: Rig, performance: Performance) -> Performance:
    """Return the performance whose declared contacts hold on this rig."""
    if not (declared := _declared(performance.motion)):
        return performance
    spans = [(samples_of(performance.motion, one), _is_exact(one, performance.motion)) for one in declared]
    samples = np.unique(
        np.concatenate([[*span[:: EVERY if exact else 1], span[-1]] for span, exact in spans])
    )
    with undisturbed(rig.armature), rig.posing(rig.switches("fk", "fk")):
        for number in range(ROUNDS):
            measure = _Measure(rig, performance, samples)
            wanted = {one: measure.wanted(one, as_said=not number) for one in _declared(measure.motion)}
            if max(_gap(one, measure, *wanted[one]) for one in wanted) * rig.rest.metres < CLOSE_ENOUGH:
                break
            performance = replace(performance, scene=performance.scene.with_lead(_mended(measure, wanted)))
    return performance
