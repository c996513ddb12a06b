"""Find a skeleton's joints by what they are called."""

import json
import re
from functools import cache
from typing import Any

import bpy

from refpipe.blender.rigs.importing import VRM_BONES
from refpipe.blender.rigs.plain.tree import Bone, Found
from refpipe.blender.scene.skins import skinned_meshes
from refpipe.core.shipped import read_toml, shipped
from refpipe.core.skeleton import SIDES

SIDE_WORDS = {"l": "L", "left": "L", "r": "R", "right": "R"}


@cache
def usual_names() -> dict[str, Any]:
    return read_toml(shipped("configs/rigs/plain.toml"))


def words_of(bone: Bone | bpy.types.Object) -> list[str]:
    """Return the words of a bone's name, in lower case, without its namespace or numbers."""
    name = re.split(r"[:|]", bone.name)[-1]
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)]


def side_of(bone: Bone) -> str:
    return next((SIDE_WORDS[word] for word in reversed(words_of(bone)) if word in SIDE_WORDS), "")


def _meaning(bone: Bone) -> tuple[str, str]:
    """Return the longest usual name that a bone's ends with, and its side. Either may be empty."""
    words = [
        word for word in words_of(bone) if word not in (*SIDE_WORDS, "jnt", "joint", "bone", "bind", "def")
    ]
    known = {name for names in usual_names()["joints"].values() for name in names}
    endings = ("".join(words[first:]) for first in range(len(words)))
    return next((ending for ending in endings if ending in known), ""), side_of(bone)


def by_name(armature: bpy.types.Object, plainest: bool = False) -> Found:
    """Of several bones with one name, take one that moves the skin, and then the highest in the hierarchy.

    A control rig's skin is on scattered bones, which follow a skeleton that has the `plainest` names.
    """
    weighted = {group.name for mesh in skinned_meshes(armature) for group in mesh.vertex_groups}
    helpers = set(usual_names()["helpers"])
    # A word that every bone has is the character's name, whatever else it means.
    helpers -= set.intersection(*(set(words_of(bone)) for bone in armature.data.bones))
    bones = [bone for bone in armature.data.bones if helpers.isdisjoint(words_of(bone))]
    bones.sort(key=lambda bone: (bone.name not in weighted, not bone.use_deform, len(bone.parent_recursive)))
    if plainest:
        bones.sort(key=lambda bone: len(words_of(bone)))
    named = {_meaning(bone): bone for bone in reversed(bones)}
    found: Found = {}
    for joint, names in usual_names()["joints"].items():
        for side in ("",) if joint == "head" else SIDES:
            if name := next((name for name in names if (name, side) in named), None):
                found[f"{joint}.{side}" if side else joint] = named.pop((name, side))
    return found


def by_vrm_table(armature: bpy.types.Object) -> Found:
    table, bones = json.loads(armature.get(VRM_BONES, "{}")), armature.data.bones
    parts = {"head": "head"} | {
        f"{joint}.{side}": word + part
        for joint, part in usual_names()["vrm"].items()
        for side, word in zip(SIDES, ("left", "right"), strict=True)
    }
    return {joint: bones[table[part]] for joint, part in parts.items() if table.get(part, "") in bones}
