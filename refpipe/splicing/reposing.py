"""Put the poses that the animator changed into the motion, so that a seam starts from them, on any rig."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from refpipe.body.surfaces import surface_of
from refpipe.core.arrays import Array, ease, interpolate, norm, runs
from refpipe.core.contacts import INSTANT, Contact, Ground
from refpipe.core.motion import Motion
from refpipe.core.rotations import apply, from_vector, inverse, to_vector
from refpipe.core.skeleton import Body, Joints, Pose, joints
from refpipe.results.handwork import Reposed
from refpipe.splicing.takes import Take, with_feet_aimed

MOVED = 0.006  # legs: a part that was posed further than this from its contact has left it


def _moves_of(contact: Contact[Any], moves: Joints, body: Body) -> Array:
    """Return how far each pose takes a part from what it touches. A foot may roll on its heel or its ball."""
    if isinstance(contact.target, Ground):
        heel, ball = (moves[f"{point}.{contact.side}"] for point in ("heel", "ball"))
        return np.where((norm(heel) < norm(ball))[:, None], heel, ball)
    other = moves[surface_of(body, contact.other_part).joint] if contact.other_part else 0
    return moves[contact.joint] - other


def _still_held(contact: Contact[Any], times: Array, moves: Array) -> Iterator[Contact[Any]]:
    """Yield what is left of a contact whose part has these `moves` at the keys of these `times`.

    One that was slid along the ground alike on all its keys stays whole, in its new place.
    """
    inside = contact.covers(times)
    slid = moves[inside][:1].sum(0) * [1, 1, 0] * (contact.other_part is None)
    if (norm(moves[inside] - slid) <= MOVED).all():
        yield contact
        return
    starts, ends = np.r_[-np.inf, times[1:]], np.r_[times[:-1], np.inf]
    for first, stop in runs((norm(moves) <= MOVED) | ~inside):
        if inside[first:stop].any():
            yield contact.within(float(starts[first]), float(ends[stop - 1]))


def _changed(motion: Motion, times: Array, hips: Array, turns: Array) -> Pose:
    """Ease from the change at each of these times to that at the next."""
    place = np.interp(motion.times, times, np.arange(len(times)))
    place = np.floor(place) + ease(place % 1)
    hips, turns = (interpolate(place, np.arange(len(times)), values) for values in (hips, turns))
    return Pose(motion.pose.hips + hips, motion.pose.rotations @ from_vector(turns))


def reposed(take: Take, saved: Reposed) -> Take:
    """Return the take as it was saved. Each change is made along its part's own axes."""
    take = with_feet_aimed(take)
    motion, keys, written, posed = take.scene.lead, saved.blocking.keys, saved.written, saved.posed
    sure = (replace(key, doubts=(), confidence=1.0) if key.frame in saved.frames else key for key in keys)
    take = replace(take, blocking=replace(saved.blocking, keys=tuple(sure)), handwork=saved.details)
    if not saved.frames:
        return take
    moments = np.array([key.time if key.kind == "hold" else key.pose_time for key in keys])
    times, chosen = np.unique(np.rint(moments / INSTANT) * INSTANT, return_index=True)
    rows = [saved.frames.index(keys[n].frame) if keys[n].frame in saved.frames else -1 for n in chosen]

    def at_keys(changes: Array) -> Array:
        return np.concatenate([changes, np.zeros_like(changes[:1])])[rows]

    was, now = joints(saved.body, written), joints(saved.body, posed)
    moves = {joint: (now[joint] - was[joint]) / saved.body.leg for joint in was}
    along_the_pelvis = at_keys(apply(inverse(written["pelvis"]), moves["hips"]))
    hips = apply(motion.at(times)["pelvis"], along_the_pelvis) * motion.body.leg
    turns = at_keys(to_vector(inverse(written.rotations) @ posed.rotations))
    contacts = (
        left
        for one in motion.contacts
        for left in _still_held(one, times, at_keys(_moves_of(one, moves, saved.body)))
    )
    motion = replace(motion, pose=_changed(motion, times, hips, turns), contacts=tuple(contacts))
    return replace(take, scene=take.scene.with_lead(motion))
