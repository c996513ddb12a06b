"""Questions about a hierarchy of bones."""

from collections.abc import Iterable

import bpy
import numpy as np

from refpipe.core.arrays import Array

type Bone = bpy.types.Bone
# The bone that starts at each joint, as `thigh.L`.
type Found = dict[str, Bone]

LEG, ARM = ("thigh", "shin", "foot"), ("upper_arm", "forearm", "hand")


def start(bone: Bone) -> Array:
    """Return where a bone starts. Where it ends is never used: importers make that up."""
    return np.array(bone.head_local)


def lineage(bone: Bone) -> list[Bone]:
    """Return a bone's ancestors from the top down, and the bone."""
    return [*reversed(bone.parent_recursive), bone]


def is_under(bone: Bone, ancestor: Bone) -> bool:
    return ancestor in bone.parent_recursive


def fork(bones: Iterable[Bone]) -> Bone | None:
    """Return the lowest bone that all of these hang from."""
    shared = [level[0] for level in zip(*map(lineage, bones), strict=False) if len(set(level)) == 1]
    return shared[-1] if shared else None


def between(ancestor: Bone, bone: Bone) -> list[Bone]:
    """Return the bones on the way down from one to another, without either."""
    return [above for above in lineage(bone)[:-1] if is_under(above, ancestor)]


def worth(line: list[Bone]) -> tuple[int, int]:
    return sum(bone.use_deform for bone in line), len(line)


def longest_branch(bone: Bone) -> list[Bone]:
    """Return a bone and the longest line of its descendants, by the bones that deform."""
    return [bone, *max(map(longest_branch, bone.children), key=worth, default=[])]
