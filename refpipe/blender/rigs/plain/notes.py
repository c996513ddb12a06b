"""What the animator is told about a plain skeleton."""

from refpipe.blender.rigs.plain.humanoid import Humanoid, jointed
from refpipe.blender.rigs.plain.tree import ARM, LEG
from refpipe.blender.rigs.scripts import some
from refpipe.core.caution import Caution
from refpipe.core.skeleton import SIDES


def _some(names: list[str]) -> str:
    return some([f"'{name}'" for name in names])


def matched(armature: str, humanoid: Humanoid) -> Caution:
    def left(joints: tuple[str, ...]) -> str:
        bones = (humanoid.joints.get(f"{joint}.L") for joint in joints)
        return _some([bone.name for bone in bones if bone])

    fingers = sum(len(jointed(chain)) for side in SIDES for chain in humanoid.digits[side].values())
    twists = sum(map(len, humanoid.twists.values()))
    message = (
        f"The figure in '{armature}' was found {humanoid.how}: hips '{humanoid.hips.name}', head "
        f"'{humanoid.joints['head'].name}', left leg {left((*LEG, 'toe'))}, left arm {left(ARM)}, "
        f"and {len(humanoid.spine)} spine, {fingers} finger and {twists} twist bones."
    )
    return Caution("bones-matched", message, "If any is wrong, name the right one in a file for --bone-map.")


def unconstrained(bones: list[str]) -> Caution:
    return Caution(
        "constraints-off",
        f"The constraints and drivers on {_some(bones)} would overrule the keys, so they are off.",
        "To have them back, switch them on under Bone Constraints, or in the Drivers editor.",
    )


def in_centimetres(armature: str, leg: float) -> Caution:
    return Caution(
        "taken-as-centimetres",
        f"The legs of '{armature}' are {leg:.0f} units long, so its units were taken as centimetres.",
        "",
    )


def left_behind(bones: list[str], hips: str) -> Caution:
    return Caution(
        "bones-left-behind",
        f"Some skin is bound to bones that do not hang from '{hips}', and stays behind: {_some(bones)}.",
        "Parent them to the part of the body that should carry them.",
    )
