"""How thick a character's trunk, thighs and head are, from its skin at rest."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from refpipe.body.clearance import Bulk, nearest_on
from refpipe.core.arrays import Array, norm
from refpipe.core.contacts import point
from refpipe.core.rotations import UP
from refpipe.core.skeleton import SIDES, Joints

FEWEST_POINTS = 20  # a part with less skin than this is taken to be as usual:
USUAL_GIRTH = np.array([0.75, 0.53])  # the trunk's width and depth, in widths of the shoulders
USUAL_THIGH = 0.16  # its radius, in its length
USUAL_SKULL = np.array([0.4, 0.5, 0.55])  # its radii, in the length of its bone
# Skin is the trunk's up to this share of its height, and out to this many times the shoulder joints.
ARMPIT, BEYOND_SHOULDER = 0.75, 1.1
ARM_FLESH = 0.2  # of the upper arm's length: skin this near an arm's bones is the arm's
# Percentiles leave out a stray strap or hilt, and an arm may press this far into what is left.
GIRTH_PERCENTILES, YIELD = (2, 98), 0.95
MID_THIGH, STOUTEST_THIGH = (
    (0.1, 0.8),
    0.75,
)  # shares of its length. Skin further out is a cape's or a skirt's


def middle(at: Joints, joint: str) -> Array:
    return np.asarray((at[f"{joint}.L"] + at[f"{joint}.R"]) / 2)


def _is_carried(mesh: Array, at: Joints) -> bool:
    """Say whether a mesh is a sword, a shield or a glove: one that is nearer to a hand than to the body."""
    centre, ankles = mesh.mean(0), middle(at, "foot")
    to_hand = min(norm(centre - at[f"hand.{side}"]) for side in SIDES)
    return bool(to_hand < norm(centre - nearest_on(ankles, at["crown"], centre)))


def _from_the_arms(skin: Array, at: Joints) -> Array:
    arms = (
        [at[f"{joint}.{side}"] for joint in ("upper_arm", "forearm", "hand", "knuckles")] for side in SIDES
    )
    return np.asarray(
        np.min([norm(skin - nearest_on(*bone, skin)) for arm in arms for bone in pairwise(arm)], 0)
    )


def without_arms(meshes: Sequence[Array], at: Joints) -> Array:
    """An arm that hangs beside the ribs is not ribs, and nor is what it carries."""
    skin = np.concatenate(
        [np.zeros((0, 3)), *(one for one in meshes if len(one) and not _is_carried(one, at))]
    )
    return np.asarray(skin[_from_the_arms(skin, at) > ARM_FLESH * norm(at["forearm.L"] - at["upper_arm.L"])])


def trunk_girth(skin: Array, at: Joints) -> Array:
    """Return the trunk's width and depth, from the skin around the spine."""
    hips, collar = middle(at, "thigh"), middle(at, "upper_arm")
    width, height = (
        norm(at["upper_arm.L"] - at["upper_arm.R"]),
        (skin[:, 2] - hips[2]) / (collar[2] - hips[2]),
    )
    # A barrel of a body is wider than its shoulders, where no arm is near.
    reach = np.maximum(BEYOND_SHOULDER * width / 2, _from_the_arms(skin, at))
    trunk = (height > 0) & (height < ARMPIT) & (abs(skin[:, 0] - hips[0]) < reach)
    if trunk.sum() <= FEWEST_POINTS:
        return np.asarray(USUAL_GIRTH * width)
    (right, front), (left, back) = np.percentile(skin[trunk, :2], GIRTH_PERCENTILES, axis=0)
    # A cape or a pack on the back does not keep the hands off the belly.
    ahead = max(hips[1], collar[1]) - front
    return YIELD * np.array([left - right, min(back - front, 2 * ahead) if ahead > 0 else back - front])


def _thigh(skin: Array, at: Joints) -> float:
    hip, knee = at["thigh.L"], at["shin.L"]
    length, nearest = float(norm(knee - hip)), nearest_on(hip, knee, skin)
    along, off = norm(nearest - hip) / length, norm(skin - nearest)
    own = (skin[:, 0] > middle(at, "thigh")[0]) & (along > MID_THIGH[0]) & (along < MID_THIGH[1])
    own &= off < STOUTEST_THIGH * length
    return float(YIELD * np.median(off[own])) if own.sum() > FEWEST_POINTS else USUAL_THIGH * length


def bulk_of(skin: Array, at: Joints) -> Bulk:
    head, length = at["head"], float(norm(at["crown"] - at["head"]))
    above = skin[skin[:, 2] > max(head[2], middle(at, "upper_arm")[2])] - head
    if len(above) <= FEWEST_POINTS:
        return Bulk(_thigh(skin, at), point(UP * length / 2), point(USUAL_SKULL * length))
    low, high = np.percentile(above, GIRTH_PERCENTILES, axis=0)
    centre, radii = (low + high) / 2 * [0, 1, 1], YIELD * (high - low) / 2
    # No arm can leave a head that its own shoulder is in.
    radii *= min(float(norm((at["upper_arm.L"] - head - centre) / radii)), 1)
    return Bulk(_thigh(skin, at), point(centre), point(radii))
