"""A plain skeleton's bones by their parts. All but the limbs and the head follow from the hierarchy."""

from dataclasses import dataclass

import numpy as np

from refpipe.blender.rigs.plain.names import usual_names, words_of
from refpipe.blender.rigs.plain.tree import (
    Bone,
    Found,
    between,
    fork,
    is_under,
    lineage,
    longest_branch,
    start,
    worth,
)
from refpipe.body.hands import FINGERS
from refpipe.core.arrays import across, norm, unit
from refpipe.core.skeleton import SIDES, Side

DIGITS = ("thumb", *FINGERS)
FINGER_JOINTS = 3
END_WORDS = {"end", "tip", "leaf", "nub"}
TWIST_WORDS = {"twist", "roll"}
# A bone with no such word in its name is a twist bone if it lies this near its limb's line, in limb lengths,
# and at least this far from both of its joints, where corrective bones sit.
ON_THE_LINE, CLEAR_OF_JOINTS = 0.03, 0.15
# The limb bones that twist bones lie along, and the joint at the far end of each. The lower ones have
# first claim on a bone that starts at an elbow or a knee.
TWISTING = {"forearm": "hand", "shin": "foot", "upper_arm": "forearm", "thigh": "shin"}


@dataclass(frozen=True)
class Humanoid:
    joints: Found  # the limbs, the head, and any toes and clavicles
    root: Bone | None
    hips: Bone  # from which both the legs and the arms hang
    spine: list[Bone]  # above the hips, up to the bone from which the arms hang
    neck: list[Bone]
    digits: dict[Side, dict[str, list[Bone]]]  # from the knuckle out, with any bone that marks the tip
    twists: dict[str, dict[Bone, float]]  # by limb bone: its twist bones, and how far along it each starts
    how: str  # the limbs were found, for the note


def _without_palm(hand: Bone, digit: str, chain: list[Bone]) -> list[Bone]:
    """Drop a first bone that lies in the palm: one that is longer than the way to it from the wrist."""
    if digit == "thumb" or len(chain) < 2:
        return chain
    in_palm = norm(start(chain[1]) - start(chain[0])) > norm(start(chain[0]) - start(hand))
    return chain[1:] if in_palm else chain


def _named_digits(hand: Bone) -> dict[str, list[Bone]]:
    chains = {}
    for digit, words in usual_names()["fingers"].items():
        if own := [bone for bone in hand.children_recursive if not set(words).isdisjoint(words_of(bone))]:
            chains[digit] = max(map(longest_branch, own), key=worth)
    return chains


def _placed_digits(hand: Bone) -> dict[str, list[Bone]]:
    """The thumb starts nearest to the wrist, and the fingers follow in order from it."""
    chains = [chain for chain in map(longest_branch, hand.children) if worth(chain) > (1, 1)]
    if len(chains) < 2:
        return {"middle": chains[0]} if chains else {}
    thumb = min(chains, key=lambda chain: float(norm(start(chain[1]) - start(hand))))
    chains.sort(key=lambda chain: float(norm(start(chain[1]) - start(thumb[1]))))
    return dict(zip(DIGITS, chains, strict=False))


def digits_of(hand: Bone) -> dict[str, list[Bone]]:
    named, placed = _named_digits(hand), _placed_digits(hand)
    chains = named if set(named) - {"thumb"} else placed or named
    return {digit: _without_palm(hand, digit, chains.get(digit, [])) for digit in DIGITS}


def jointed(chain: list[Bone]) -> list[Bone]:
    """Return the bones of a digit that bend."""
    return [bone for bone in chain[:FINGER_JOINTS] if END_WORDS.isdisjoint(words_of(bone))]


def _twist_share(bone: Bone, limb: Bone, far: Bone) -> float | None:
    """Return how far along a limb bone another starts, if it is one of its twist bones.

    One that is named so may hang from the limb's parent instead, as in a Biped from 3ds Max.
    """
    line, offset = start(far) - start(limb), start(bone) - start(limb)
    share, own = float(offset @ line / (line @ line)), is_under(bone, limb)
    on_the_line = norm(across(offset, unit(line))) < ON_THE_LINE * norm(line)
    if TWIST_WORDS.isdisjoint(words_of(bone)):
        twists = own and on_the_line and CLEAR_OF_JOINTS < share < 1 - CLEAR_OF_JOINTS
    else:
        twists = own or (on_the_line and -ON_THE_LINE < share < 1)
    return float(np.clip(share, 0, 1)) if twists else None


def _twist_bones(found: Found, hips: Bone) -> dict[str, dict[Bone, float]]:
    free = [bone for bone in hips.children_recursive if bone.use_deform and bone not in found.values()]
    twists: dict[str, dict[Bone, float]] = {}
    for part, end in (
        (f"{limb}.{side}", f"{far}.{side}") for limb, far in TWISTING.items() for side in SIDES
    ):
        limb, far = found[part], found[end]
        beside = (bone for bone in free if not (is_under(bone, far) or is_under(limb, bone)))
        shares = {bone: _twist_share(bone, limb, far) for bone in beside}
        twists[part] = {bone: share for bone, share in shares.items() if share is not None}
        free = [bone for bone in free if bone not in twists[part]]
    return twists


def humanoid_of(found: Found, digits: dict[Side, dict[str, list[Bone]]], how: str) -> Humanoid:
    arms = [found[f"upper_arm.{side}"] for side in SIDES]
    hips, chest = fork([*arms, *(found[f"thigh.{side}"] for side in SIDES)]), fork(arms)
    assert hips and chest
    clavicles = {
        f"clavicle.{side}": line[0]
        for side, arm in zip(SIDES, arms, strict=True)
        if (line := between(chest, arm))
    }
    spine = [*between(hips, chest), chest] if chest != hips else []
    twists = _twist_bones(found, hips)
    above = lineage(hips)[:-1]
    # A converter may wrap the skeleton's own root in one of its making, such as `_rootJoint`.
    root = next((bone for bone in above if words_of(bone)[-1:] == ["root"]), above[0] if above else None)
    neck = [bone for bone in between(hips, found["head"]) if bone not in spine]
    return Humanoid(found | clavicles, root, hips, spine, neck, digits, twists, how)
