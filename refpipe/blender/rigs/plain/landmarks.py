"""Measure a plain skeleton. It has no heel or fingertip bones to trust, so its skin says where it ends."""

from dataclasses import replace

import bpy
import numpy as np

from refpipe.blender.rigs.importing import FROM_A_FILE
from refpipe.blender.rigs.plain.humanoid import Humanoid
from refpipe.blender.rigs.plain.tree import Bone, lineage, start
from refpipe.blender.rigs.rest import Rest, Stance, measure
from refpipe.blender.scene.skins import skin_at_rest
from refpipe.body.hands import FINGERS
from refpipe.core.arrays import Array, norm, unit
from refpipe.core.errors import RigError
from refpipe.core.rotations import FORWARD, UP, from_up
from refpipe.core.skeleton import SIDES, Body, Joints, Side

# The sine of 12 degrees. A smaller bend at rest is the modeller's wobble, and says nothing of the hinge.
LEAST_BEND = 0.2
# Lengths here are in legs.
# The armature's origin is on the floor if the soles are this near it, or, with no skin, if it leaves the
# ankles no higher than this.
NEAR_THE_ORIGIN, HIGHEST_ANKLE = 0.04, 0.3
# Skin below the ankle is the foot's if it is this near, sideways and lengthways. A hem or a sword is not.
FOOT_WIDTH, FOOT_LENGTH = 0.12, 0.6
# A toe bone that is not this far ahead of the ankle is no place for a foot to roll over.
SHORTEST_FOOT = 0.02
# Nobody's legs are this long in metres, so such a character was made in centimetres.
LONGEST_LEG_METRES, CENTIMETRE = 12.0, 0.01
USUAL = Body().scaled(1 / Body().leg)


def size_of(armature: bpy.types.Object, bone: Bone) -> float:
    """Return a bone's scale in the pose. A glTF may keep its units there, on the hips or above."""
    return float(np.mean(armature.pose.bones[bone.name].scale))


def placed_from(armature: bpy.types.Object, last: Bone) -> Array:
    """Return the armature's matrix in the world, with the scale of a bone and its parents."""
    placed = np.array(armature.matrix_world)
    for bone in lineage(last):
        size, grown = size_of(armature, bone), np.eye(4)
        grown[:3, :3], grown[:3, 3] = size * np.eye(3), (1 - size) * start(bone)
        placed = placed @ grown
    return placed


def _standing(at: Joints, placed: Array) -> Array:
    """The figure stands along the world's Z or one of the armature's axes: whichever its legs are nearest."""
    legs = at["thigh.L"] + at["thigh.R"] - at["foot.L"] - at["foot.R"]
    axes = np.array([unit(UP @ placed[:3, :3]), *np.eye(3), *-np.eye(3)])
    return from_up(axes[(axes @ legs).argmax()], at["thigh.L"] - at["thigh.R"])


def _foot_skin(skin: Array, ankle: Array, leg: float) -> Array:
    offsets = (skin - ankle) / leg
    return np.asarray(skin[(offsets[:, 2] < 0) & (abs(offsets[:, :2]) < (FOOT_WIDTH, FOOT_LENGTH)).all(1)])


def _floor(at: Joints, skin: Array, leg: float) -> float:
    ankle, sole = at["foot.L"], _foot_skin(skin, at["foot.L"], leg)
    if len(sole):
        lowest = float(sole[:, 2].min())
        return 0.0 if abs(lowest) < NEAR_THE_ORIGIN * leg else lowest
    return 0.0 if 0 < ankle[2] < HIGHEST_ANKLE * leg else float(ankle[2] - USUAL.ankle_height * leg)


def _foot(at: Joints, side: Side, skin: Array, floor: float, leg: float) -> Joints:
    """Return the heel, the toe's joint and its tip. A foot with no toe rolls over its tip."""
    ankle, toe = at[f"foot.{side}"], at.get(f"toe.{side}")
    if toe is not None and (toe - ankle) @ FORWARD < SHORTEST_FOOT * leg:
        toe = None
    ahead = FORWARD if toe is None else unit((toe - ankle) * [1, 1, 0])
    ball = USUAL.ball * leg if toe is None else (toe - ankle) @ ahead
    back, front = -ball * USUAL.heel / USUAL.ball, ball * (1 + USUAL.toe / USUAL.ball)
    if len(along := (_foot_skin(skin, ankle, leg) - ankle) @ ahead) and along.min() < 0 < along.max():
        back, front = along.min(), along.max() if toe is None else max(along.max(), ball)
    below = np.array([ankle[0], ankle[1], floor])
    heel, tip = below + ahead * back, below + ahead * front
    return {f"heel.{side}": heel, f"toe.{side}": tip if toe is None else toe, f"tip.{side}": tip}


def _hand(at: Joints, side: Side, knuckles: list[Array]) -> Joints:
    wrist, elbow = at[f"hand.{side}"], at[f"forearm.{side}"]
    if not knuckles:
        return {f"knuckles.{side}": wrist + (wrist - elbow) * USUAL.hand / USUAL.forearm}
    edges = {f"index.{side}": knuckles[0], f"pinky.{side}": knuckles[-1]} if len(knuckles) > 1 else {}
    return {f"knuckles.{side}": np.mean(knuckles, 0)} | edges


def _refuse_swapped_sides(name: str, at: Joints, leg: float) -> None:
    toes = [(at[f"toe.{side}"] - at[f"foot.{side}"]) @ FORWARD for side in SIDES if f"toe.{side}" in at]
    if toes and max(toes) < -SHORTEST_FOOT * leg:
        raise RigError(
            f"The toes of '{name}' point backwards, so its left and right bones seem to be swapped.",
            "Rename them, or name the true left and right in a file for --bone-map.",
        )


def measure_humanoid(armature: bpy.types.Object, humanoid: Humanoid) -> Rest:
    placed = placed_from(armature, humanoid.hips)
    standing = _standing({joint: start(bone) for joint, bone in humanoid.joints.items()}, placed)
    at = {joint: start(bone) @ standing for joint, bone in humanoid.joints.items()}
    skin = skin_at_rest(armature) @ standing
    leg = float(norm(at["thigh.L"] - at["shin.L"]) + norm(at["shin.L"] - at["foot.L"]))
    _refuse_swapped_sides(armature.name, at, leg)
    floor = _floor(at, skin, leg)
    for side in SIDES:
        fingers = [humanoid.digits[side][finger] for finger in FINGERS]
        knuckles = [start(chain[0]) @ standing for chain in fingers if chain]
        at |= _foot(at, side, skin, floor, leg) | _hand(at, side, knuckles)
    at["crown"] = at["head"] + UP * max(skin[:, 2].max(initial=-np.inf) - at["head"][2], USUAL.head * leg)
    landmarks = {name: standing @ point for name, point in at.items()}
    rest = measure(armature, landmarks, Stance(placed, standing), LEAST_BEND)
    if armature.get(FROM_A_FILE):  # such a file has no set: its floor is at zero, wherever its bind pose is
        rest = replace(rest, ground=np.array(armature.matrix_world.translation) * [1, 1, 0])
    return replace(rest, metres=rest.metres * CENTIMETRE) if rest.real_body.leg > LONGEST_LEG_METRES else rest
