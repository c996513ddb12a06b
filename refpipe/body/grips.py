"""Keep hands together: two that move as one the same distance apart, and two that touch touching."""

from dataclasses import replace

import numpy as np

from refpipe.core.arrays import Array, Seconds, ease, norm, unit
from refpipe.core.contacts import Span
from refpipe.core.motion import Motion
from refpipe.core.rotations import inverse
from refpipe.core.skeleton import SIDES, Body, Joints, Pose, bend_limb, joints

# The hands close on a grip, and leave it, over this long.
APPROACH: Seconds = 0.15
# A straight arm cannot follow all the way, so the other makes up the rest in a later round. Arms that are too
# short to meet where they are need more, in which they swing in together.
ROUNDS, ROUNDS_TO_MEET = 4, 24
# In lengths of the hand up to its knuckles: palms this near are touching, and from this far they are free.
TOUCHING, APART = 1.3, 2.6


def _nearness(span: Span, times: Array) -> Array:
    """Return 1 within a span, easing to 0 around it."""
    return np.asarray(1 - ease(abs(times - times.clip(span.start, span.end)) / APPROACH))


def _parted(body: Body, pose: Pose, by: Array, where: Array) -> Pose:
    """Move the left wrist half of the way `by`, and the right one half of it back, at some samples.

    Each hand keeps its bend at the wrist.
    """
    at, parts = joints(body, pose), {}
    for side, way in zip(SIDES, (by / 2, -by / 2), strict=True):
        upper, lower = pose[f"upper_arm.{side}"], pose[f"forearm.{side}"]
        span = at[f"wrist.{side}"] + way - at[f"shoulder.{side}"]
        bent = bend_limb(span, body.upper_arm, body.forearm, upper[..., 0], -1)
        parts[f"upper_arm.{side}"] = np.where(where[:, None, None], bent[0], upper)
        parts[f"forearm.{side}"] = turned = np.where(where[:, None, None], bent[1], lower)
        parts[f"hand.{side}"] = turned @ inverse(lower) @ pose[f"hand.{side}"]
    return pose.with_parts(parts)


def _between_wrists(at: Joints) -> Array:
    return np.asarray(at["wrist.L"] - at["wrist.R"])


def _between_palms(at: Joints) -> Array:
    return np.asarray(at["grip.L"] - at["grip.R"])


def hold_grips(motion: Motion) -> Motion:
    """Move both wrists along the line between them."""
    pose, body = motion.pose, motion.body
    for grip in motion.grips:
        near = _nearness(grip, motion.times)
        apart = norm(_between_wrists(joints(body, pose))) * (1 - near) + grip.apart * near
        for _ in range(ROUNDS):
            line = _between_wrists(joints(body, pose))
            pose = _parted(body, pose, unit(line) * (apart - norm(line))[:, None], near > 0)
    return replace(motion, pose=pose)


def _touch(motion: Motion) -> Array:
    """Return how surely the hands touch at each sample, from 0 to 1."""
    hands_apart = norm(_between_palms(motion.joints())) / motion.body.hand
    return np.asarray(1 - ease((hands_apart - TOUCHING) / (APART - TOUCHING)))


def clasps_resized(motion: Motion, hand: float) -> Motion:
    """Space the wrists of clasped hands for hands of another length. A grip on a bar keeps its width."""
    touch, growth = _touch(motion), hand / motion.body.hand - 1
    clasped = [float(np.interp((grip.start + grip.end) / 2, motion.times, touch)) for grip in motion.grips]
    grips = (
        replace(grip, apart=grip.apart * (1 + growth * share))
        for grip, share in zip(motion.grips, clasped, strict=True)
    )
    return replace(motion, grips=tuple(grips))


def touch_as(performer: Motion, motion: Motion) -> Motion:
    """Bring the hands of another body together wherever the performer's touch, as in a clap.

    Hands that grip, or that rest on something, are left as they are.
    """
    body, pose, touch = motion.body, motion.pose, _touch(performer)
    for span in (*motion.grips, *(contact for contact in motion.contacts if contact.kind == "hand")):
        touch = touch * (1 - _nearness(span, motion.times))
    if not touch.any():
        return motion
    touching = _between_palms(performer.joints()) * body.hand / performer.body.hand
    now = _between_palms(motion.joints())
    wanted = now + (touching - now) * touch[:, None]
    near, rotations = touch > 0, pose.rotations.copy()
    meeting = Pose(pose.hips[near], pose.rotations[near])
    for _ in range(ROUNDS_TO_MEET):
        meeting = _parted(body, meeting, wanted[near] - _between_palms(joints(body, meeting)), near[near])
    rotations[near] = meeting.rotations
    return replace(motion, pose=Pose(pose.hips, rotations))
