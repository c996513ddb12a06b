"""What the lifter should say of a posed avatar."""

import numpy as np

from refpipe.core.arrays import Array, unit
from refpipe.core.rotations import apply
from refpipe.solving.lifter.network import BONES, DOUBTED, VECTOR_NAMES
from training.lifter.avatar import SIDES, across_hand
from training.lifter.joints import middle
from training.lifter.posing import Posed

EARS_UP_HEAD = 0.375  # the share of the way from the head's joint to its crown
LIMBS = {
    "thigh": ("UpLeg", "Leg"),
    "shin": ("Leg", "Foot"),
    "upper_arm": ("Arm", "ForeArm"),
    "forearm": ("ForeArm", "Hand"),
}


def target_vectors(posed: Posed) -> Array:
    """Return (n, DOUBTED, 3): the bones over their usual lengths, the face, and each thumb's side."""
    joints, heads, turns, leg = posed.joints, posed.heads, posed.turns, posed.leg
    ears = joints["head"] + (joints["crown"] - joints["head"]) * EARS_UP_HEAD
    metres = {
        "trunk": posed.middle("Arm") - posed.hips,
        "shoulders": posed.across("Arm"),
        "head": ears - middle(joints, "shoulder"),
        "belly": joints["chest"] - joints["pelvis"],
        "ribs": joints["neck"] - joints["chest"],
    }
    vectors = {"hips": unit(posed.across("UpLeg")), "face": -turns["Head"][..., 1]}
    for side, name in SIDES.items():
        for limb, (start, end) in LIMBS.items():
            metres[f"{limb}.{side}"] = heads[name + end] - heads[name + start]
        vectors[f"foot.{side}"] = -turns[name + "Foot"][..., 1]
        vectors[f"thumb.{side}"] = apply(turns[name + "Hand"], unit(across_hand(posed.rest, name)))
    vectors |= {bone: vector / leg / BONES[bone] for bone, vector in metres.items()}
    return np.stack([vectors[name] for name in VECTOR_NAMES[:DOUBTED]], 1)
