"""Make each contact that the animator declared exact, on every sample of its span."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from refpipe.body.feet import ankle_over_ball, flat_foot, roll_of
from refpipe.body.flesh import flesh_of
from refpipe.body.holding.held_part import samples_of
from refpipe.body.holding.picture import held_as_pictured
from refpipe.body.surfaces import surface_of
from refpipe.core.arrays import Array, Seconds, across, norm
from refpipe.core.contacts import (
    AIR,
    FLOOR,
    Anchor,
    Contact,
    Declared,
    Ground,
    OtherPart,
    Spot,
    in_order,
    joint_of,
    point,
    without,
)
from refpipe.core.memory import remembered
from refpipe.core.motion import Motion
from refpipe.core.scene import Camera

# In lengths of the hand up to its knuckles: how near and how far the wrists of two hands that touch can be.
HANDS_APART = 0.7, 1.5
# In legs: the depths, nearer and further, at which a part is tried against the one that it touches.
DEPTHS = np.linspace(-0.8, 0.8, 33)
NEARER_IS_LIKELIER = 0.3  # of a surface's radius, for each leg of depth that the solve would be wrong by


def _anchor(motion: Motion, camera: Camera, said: Declared, when: Array) -> Anchor:
    """Return the place on the other part that the camera sees this one against."""
    at, surface, flesh = (
        motion.joints(),
        surface_of(motion.body, said.on),
        flesh_of(motion.body, joint_of(said.part)),
    )
    joint = at[joint_of(said.part)]
    tried = joint + camera.sight(motion.times, joint) * DEPTHS[:, None, None] * motion.body.leg
    offsets = surface.offset(at, motion.pose, tried)[:, when]
    off = abs(norm(surface.from_core(offsets, flesh)[1]) - 1).mean(1) + NEARER_IS_LIKELIER * abs(DEPTHS)
    return Anchor(said.on, point(surface.resting(np.median(offsets[off.argmin()], 0), flesh)), on_skin=True)


def _on_a_part(motion: Motion, camera: Camera, said: Declared, when: Array) -> Anchor | OtherPart:
    if {said.part, said.on} != {"hand.L", "hand.R"}:
        return _anchor(motion, camera, said, when)
    at = motion.joints()  # how a hand is turned is too unsure to place the other by
    seen = norm(across(at["wrist.L"] - at["wrist.R"], camera.sight(motion.times, at["wrist.L"])))[when]
    return OtherPart(said.on, float(np.median(seen).clip(*np.multiply(HANDS_APART, motion.body.hand))))


def _borne(motion: Motion, said: Declared, when: Array) -> Contact[Any]:
    """Return the contact that the solve has made of this, over all of its span; or else a new one."""
    solved = [one for one in motion.supports if one.part == said.part and one.overlaps(said.start, said.end)]
    solved = [one for one in solved if not one.declared]
    place = np.median(motion.joints()[joint_of(said.part)][when], 0)
    main = max(solved, key=lambda one: one.covers(motion.times[when]).sum(), default=None)
    target = main.target if main else Spot(point(place), on_floor=False)
    if isinstance(target, Spot) and target.on_floor != (said.on == FLOOR):
        height = motion.floor + flesh_of(motion.body, joint_of(said.part)) if said.on == FLOOR else place[2]
        target = Spot((*target.point[:2], float(height)), said.on == FLOOR)
    if isinstance(target, Ground) and said.on == FLOOR and target.name != FLOOR:
        target = Ground((*target.ball[:2], motion.floor))
    # A foot that was said to stand for a moment of a longer plant goes on standing.
    whole = main if main and isinstance(target, Ground) else said
    start, end = min(said.start, whole.start), max(said.end, whole.end)
    return Contact(start, end, said.part, replace(target, on=said.on), declared=True)


def _with(motion: Motion, camera: Camera, said: Declared) -> Motion:
    found, declared = ([one for one in motion.contacts if one.declared == is_so] for is_so in (False, True))
    if said.on == AIR or not len(when := samples_of(motion, said)):
        return replace(motion, contacts=in_order([*declared, *without(found, said.part, said)]))
    if said.is_borne:
        contact = _borne(motion, said, when)
    else:
        contact = Contact(said.start, said.end, said.part, _on_a_part(motion, camera, said, when), True)
    return replace(motion, contacts=in_order([*declared, *without(found, said.part, contact), contact]))


def _tidied(declared: Sequence[Declared], step: Seconds) -> list[Declared]:
    """Join remarks that say the same of frames that meet. Part those that put one part in two places."""
    tidy: list[Declared] = []
    for one in sorted(declared, key=lambda one: (one.part, one.on * one.is_on_a_part, one.start)):
        last = tidy[-1] if tidy and tidy[-1].part == one.part and one.start <= tidy[-1].end else None
        if last and last.on == one.on:
            tidy[-1] = replace(last, end=max(last.end, one.end))
        elif last and last.is_borne and one.is_borne:
            middle = (last.end + one.start) / 2
            tidy[-1:] = replace(last, end=middle - step), replace(one, start=middle + step)
        else:
            tidy.append(one)
    return tidy


@remembered
def touching(motion: Motion, camera: Camera, declared: Sequence[Declared]) -> Motion:
    """Hold these contacts in place of any that were found, changing the depth before the picture."""
    draft = motion
    for said in _tidied(declared, motion.step):
        draft = _with(draft, camera, said)
    return held_as_pictured(draft, camera, declared)


def gap_of(motion: Motion, said: Declared) -> float:
    """Return the furthest, in metres, that a part gets from where it was said to be."""
    at, when, gaps = motion.joints(), said.covers(motion.times), [np.zeros(1)]
    for one in motion.contacts:
        if not (one.declared and one.part == said.part and one.target.name == said.on):
            continue
        target, joint = one.target, at[one.joint]
        if isinstance(target, Anchor):
            surface = surface_of(motion.body, target.part)
            on_skin = surface.resting(np.array(target.offset), flesh_of(motion.body, one.joint))
            gap = norm(surface.place(at, motion.pose, on_skin) - joint)
        elif isinstance(target, OtherPart):
            gap = abs(norm(joint - at[joint_of(target.part)]) - target.apart)
        elif isinstance(target, Spot):
            gap = norm(joint - target.point)
        else:
            foot = motion.pose[one.part]
            flat = flat_foot(foot, target.slope)
            gap = norm(joint - ankle_over_ball(motion.body, flat, roll_of(foot, flat)) - target.ball)
        gaps.append(gap[when & one.covers(motion.times)])
    return float(np.concatenate(gaps).max())
