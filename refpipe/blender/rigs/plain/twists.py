"""How the roll of a limb is shared among its bones."""

from dataclasses import dataclass

from refpipe.blender.rigs.plain.humanoid import TWISTING, Humanoid
from refpipe.blender.rigs.plain.tree import Bone, is_under, start
from refpipe.core.arrays import Array, norm, unit

# The roll of these is their own, against the body. That of the others is their hand's or their foot's.
UPPER = ("thigh", "upper_arm")
# With no twist bone, the forearm takes this share of the hand's roll, so that neither joint is wrung.
FOREARM_ROLL = 0.5


@dataclass(frozen=True)
class Twist:
    """A bone that turns with its limb, and then about an axis by a share of the roll."""

    bone: Bone
    axis: Array
    share: float


def _far_end(humanoid: Humanoid, part: str) -> Bone:
    kind, _, side = part.partition(".")
    return humanoid.joints[f"{TWISTING[kind]}.{side}"]


def limb_axis(humanoid: Humanoid, part: str) -> Array:
    return unit(start(_far_end(humanoid, part)) - start(humanoid.joints[part]))


def twists_of(humanoid: Humanoid, part: str) -> list[Twist]:
    far, axis, shares = _far_end(humanoid, part), limb_axis(humanoid, part), humanoid.twists[part]
    if part.startswith(UPPER):  # these turn back, so that the roll grows from the body out
        return [Twist(bone, axis, share - 1) for bone, share in shares.items() if not is_under(far, bone)]
    if part.startswith("forearm"):
        shares = shares or {humanoid.joints[part]: FOREARM_ROLL}

    def own_axis(bone: Bone) -> Array:
        """A bone that carries the end turns about its own line to it, so that the end stays where it is."""
        line = start(far) - start(bone)
        return unit(line) if is_under(far, bone) and norm(line) > 0 else axis

    return [Twist(bone, own_axis(bone), share) for bone, share in shares.items()]
