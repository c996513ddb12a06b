"""The skeleton that VALID's avatars share. At rest it stands in a T, facing -Y."""

from refpipe.core.arrays import Array

type Rest = dict[str, Array]  # where each of POINTS is on one avatar, in metres

SIDES = {"L": "Left", "R": "Right"}
SPINE = ["Hips", "Spine", "Spine1", "Spine2"]
_LIMBS = ("UpLeg", "Leg", "Foot", "ToeBase", "Shoulder", "Arm", "ForeArm", "Hand")
BONES = [*SPINE, "Neck", "Head", *(side + bone for side in SIDES.values() for bone in _LIMBS)]
_KNUCKLES = ("HandMiddle1", "HandIndex1", "HandPinky1")
POINTS = BONES + [side + knuckle for side in SIDES.values() for knuckle in _KNUCKLES]


def _parents() -> dict[str, str]:
    parents = {"Spine": "Hips", "Spine1": "Spine", "Spine2": "Spine1", "Neck": "Spine2", "Head": "Neck"}
    for side in SIDES.values():
        parents[side + "Shoulder"] = "Spine2"
        for bone, parent in {
            "ToeBase": "Foot",
            "Arm": "Shoulder",
            "ForeArm": "Arm",
            "Hand": "ForeArm",
        }.items():
            parents[side + bone] = side + parent
    return parents


PARENT = _parents()  # of the bones that hang from another; the hips and legs are placed directly


def along_hand(rest: Rest, side: str) -> Array:
    return rest[side + "HandMiddle1"] - rest[side + "Hand"]


def across_hand(rest: Rest, side: str) -> Array:
    """From the little finger to the index."""
    return rest[side + "HandIndex1"] - rest[side + "HandPinky1"]
