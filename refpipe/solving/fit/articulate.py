"""Turn fitted joints into the rotation of every part, within what joints can do."""

import numpy as np

from refpipe.body.limbs import limb_turns
from refpipe.core.arrays import Array, across, dot, ease, norm, smooth, unit
from refpipe.core.rotations import (
    FORWARD,
    LEFT,
    UP,
    about,
    apply,
    between,
    from_up,
    from_vector,
    inverse,
    mix,
    to_vector,
    wrapped,
)
from refpipe.core.skeleton import OUTWARD, PARTS, SIDES, Body, Pose, Side
from refpipe.solving.fit.joints import HIPS, SPANS, total
from refpipe.solving.lifter.guess import Guess
from refpipe.solving.lifter.network import BONES

NECK_TURN, NECK_NOD = np.radians([80, 60])
# In moments: the blur of the face, and that of directions which only noisy landmarks show.
FACE_BLUR, BLUR = 1, 2
TWIST_RANGE = (-1.3, 1.7)  # radians: a forearm turns the palm about a right angle either way from the thigh
# The shoulder lifts by this many radians, from when the arm is this far below level (a sine) to overhead.
SHRUG, SHRUGS_FROM = 0.3, 0.3
RESTING_SPREAD = 0.6  # outwards, for each unit forwards and down


def _spine(body: Body, spans: dict[str, Array], bones: Array) -> dict[str, Array]:
    """Bend the spine as the prior does, about the fitted line from hips to shoulders."""
    belly, ribs = (bones[:, list(BONES).index(name)] for name in ("belly", "ribs"))
    trunk = unit(spans["trunk"])
    bend = across(smooth(to_vector(between(belly, ribs)), BLUR), trunk)
    share = body.ribs / (body.belly + body.ribs)
    return {
        # The hip line is the firmer measure of how the pelvis drops, so it is kept exactly.
        "pelvis": from_up(
            across(apply(from_vector(-share * bend), trunk), unit(spans["hips"])), spans["hips"]
        ),
        "chest": from_up(apply(from_vector((1 - share) * bend), trunk), spans["shoulders"]),
    }


def _head(chest: Array, face: Array) -> Array:
    local = apply(inverse(chest), unit(smooth(face, FACE_BLUR)))
    turn = np.arctan2(local[:, 0], -local[:, 1]).clip(-NECK_TURN, NECK_TURN)
    nod = -np.arcsin(local[:, 2].clip(-1, 1)).clip(-NECK_NOD, NECK_NOD)
    return np.asarray(chest @ about(UP, turn) @ about(LEFT, nod))


def _hand(forearm: Array, thumb: Array, side: Side) -> Array:
    """The body's landmarks say a little of a wrist's roll, and nothing useful of its bend."""
    thumbward = smooth(apply(inverse(forearm), thumb), BLUR)
    inward = -OUTWARD[side][0]
    twist = wrapped(np.arctan2(thumbward[:, 0] * inward, -thumbward[:, 1])).clip(*TWIST_RANGE)
    return np.asarray(forearm @ about(UP, inward * smooth(twist, BLUR)))


def articulate(body: Body, points: Array, guess: Guess, feet: Array) -> Pose:
    """Pose one stretch."""
    spans, bones = {name: total(points, terms) for name, terms in SPANS.items()}, guess.bones
    parts = _spine(body, spans, bones)
    chest = parts["chest"]
    parts["head"] = _head(chest, guess.face)
    parts["neck"] = mix(chest, parts["head"], 0.5)
    parts["neck"] = mix(
        parts["neck"],
        from_up(smooth(bones[:, list(BONES).index("head")], BLUR), parts["neck"][..., 0]),
        0.5,
    )
    for column, side in enumerate(SIDES):
        upper_arm, thigh = spans[f"upper_arm.{side}"], spans[f"thigh.{side}"]
        raised = ease((dot(unit(upper_arm), chest[..., 2]) + SHRUGS_FROM) / (1 + SHRUGS_FROM))
        shrug = about(FORWARD, raised * SHRUG * OUTWARD[side][0])
        parts[f"clavicle.{side}"] = between(chest[..., 0], spans["shoulders"]) @ chest @ shrug
        # Swung from a little ahead of hanging, so that no reachable direction is opposite.
        resting = apply(chest, unit(FORWARD + RESTING_SPREAD * OUTWARD[side] - UP))
        usual = apply(between(resting, upper_arm) @ between(-chest[..., 2], resting) @ chest, LEFT)
        arm = limb_turns(upper_arm, spans[f"forearm.{side}"], (body.upper_arm, body.forearm), usual, -1)
        parts[f"upper_arm.{side}"], parts[f"forearm.{side}"] = arm
        parts[f"hand.{side}"] = _hand(arm[1], guess.thumbs[:, column], side)
        usual = feet[:, column, :, 0] + parts["pelvis"][..., 0]
        leg = limb_turns(thigh, spans[f"shin.{side}"], (body.thigh, body.shin), usual, 1)
        parts[f"thigh.{side}"], parts[f"shin.{side}"] = leg
        parts[f"foot.{side}"] = parts[f"toe.{side}"] = feet[:, column]
    # The hip line may have tipped the pelvis; lean the chest so that the shoulders stay where they were
    # fitted.
    waist = parts["pelvis"][..., 2] * body.belly
    lean = between(
        chest[..., 2], unit(spans["trunk"]) * norm(waist + chest[..., 2] * body.ribs)[:, None] - waist
    )
    parts["chest"] = lean @ chest
    return Pose(total(points, HIPS), np.stack([parts[part] for part in PARTS], 1))
