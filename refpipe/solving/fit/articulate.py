"""Turn fitted joints into the rotation of every part, within what joints can do."""

import numpy as np

from refpipe.body.limbs import limb_turns
from refpipe.core import rotations
from refpipe.core.arrays import Array, Seconds, across, dot, ease, norm, smooth, unit
from refpipe.core.filmed.track import pairs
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
from refpipe.solving.lifter.features import RATE
from refpipe.solving.lifter.guess import Guess
from refpipe.solving.lifter.network import BONES

NECK_TURN, NECK_NOD, WRIST_BEND = np.radians([80, 60, 45])
# MediaPipe's head is often this far off in its tip, so a smaller tip is mostly not believed.
HEAD_DOUBT = np.radians(18)
FURTHEST_TIP = 0.6  # as a sine
STEADY_CHEST: Seconds = 0.25  # the head is read against the chest's mean over this long
# Blurs, in moments. The noisier a direction is, the more it needs.
FACE_BLUR, SPINE_BLUR, THUMB_BLUR, NECK_BLUR, TWIST_BLUR, WRIST_BLUR, EARS_BLUR = 1, 1.5, 1.5, 2, 2, 2.5, 3
TWIST_RANGE = (-1.3, 1.7)  # radians: a forearm turns the palm about a right angle either way from the thigh
# The shoulder lifts by this many radians, from when the arm is this far below level (a sine) to overhead.
SHRUG, SHRUGS_FROM = 0.3, 0.3
RESTING_SPREAD = 0.6  # outwards, for each unit forwards and down


def _spine(body: Body, spans: dict[str, Array], bones: Array) -> dict[str, Array]:
    """Bend the spine as the prior does, about the fitted line from hips to shoulders."""
    belly, ribs = (bones[:, list(BONES).index(name)] for name in ("belly", "ribs"))
    trunk = unit(spans["trunk"])
    bend = across(smooth(to_vector(between(belly, ribs)), SPINE_BLUR), trunk)
    share = body.ribs / (body.belly + body.ribs)
    return {
        # The hip line is the firmer measure of how the pelvis drops, so it is kept exactly.
        "pelvis": from_up(
            across(apply(from_vector(-share * bend), trunk), unit(spans["hips"])), spans["hips"]
        ),
        "chest": from_up(apply(from_vector((1 - share) * bend), trunk), spans["shoulders"]),
    }


def _head(chest: Array, face: Array, world: Array) -> Array:
    ears, face = world[:, pairs("ear")], unit(smooth(face, FACE_BLUR))
    steady = rotations.nearest(smooth(chest, STEADY_CHEST * RATE))
    local, sideways = (
        apply(inverse(steady), face),
        apply(inverse(steady), smooth(unit(ears[:, 0] - ears[:, 1]), EARS_BLUR)),
    )
    turn = np.arctan2(local[:, 0], -local[:, 1]).clip(-NECK_TURN, NECK_TURN)
    nod = -np.arcsin(local[:, 2].clip(-1, 1)).clip(-NECK_NOD, NECK_NOD)
    tip = np.arcsin(unit(sideways)[:, 2].clip(-FURTHEST_TIP, FURTHEST_TIP))
    tip = tip * tip**2 / (tip**2 + HEAD_DOUBT**2)
    return np.asarray(steady @ about(UP, turn) @ about(LEFT, nod) @ about(FORWARD, tip))


def _hand(forearm: Array, thumb: Array, world: Array, visibility: Array, side: Side) -> Array:
    wrist, pinky, index = (world[:, i] for i in pairs("wrist", "pinky", "index")[SIDES.index(side) :: 2])
    elbow = world[:, pairs("elbow")[SIDES.index(side)]]
    trust = visibility[:, pairs("index")[SIDES.index(side)], None] ** 2
    # MediaPipe's forearm and hand err together, so read the hand against its own forearm.
    to_local = inverse(forearm) @ between(wrist - elbow, apply(forearm, -UP))
    along = apply(to_local, unit((pinky + index) / 2 - wrist))
    bend = smooth(to_vector(between(-UP, along)) * trust, WRIST_BLUR)
    bend = unit(bend) * np.minimum(norm(bend), WRIST_BEND)[:, None]
    thumbward = smooth(apply(inverse(forearm), thumb), THUMB_BLUR)
    inward = -OUTWARD[side][0]
    twist = wrapped(np.arctan2(thumbward[:, 0] * inward, -thumbward[:, 1])).clip(*TWIST_RANGE)
    return np.asarray(forearm @ from_vector(bend) @ about(UP, inward * smooth(twist, TWIST_BLUR)))


def articulate(body: Body, points: Array, guess: Guess, feet: Array, world: Array, visibility: Array) -> Pose:
    """Pose one stretch. `world` is MediaPipe's own 3D, in the world's axes, for head and hands."""
    spans, bones = {name: total(points, terms) for name, terms in SPANS.items()}, guess.bones
    parts = _spine(body, spans, bones)
    chest = parts["chest"]
    parts["head"] = _head(chest, guess.face, world)
    parts["neck"] = mix(chest, parts["head"], 0.5)
    parts["neck"] = mix(
        parts["neck"],
        from_up(smooth(bones[:, list(BONES).index("head")], NECK_BLUR), parts["neck"][..., 0]),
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
        parts[f"hand.{side}"] = _hand(arm[1], guess.thumbs[:, column], world, visibility, side)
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
