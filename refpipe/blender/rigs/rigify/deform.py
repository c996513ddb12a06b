"""Rigify's deform bones as one tree. As generated, they hang from the bones of its mechanism."""

from collections.abc import Collection

import bpy

from refpipe.blender.rigs.protocol import Tree


def deforming(bones: list[bpy.types.Bone], kept: Collection[str]) -> str | None:
    """Return the first of these bones that is kept. An ORG- bone stands for the DEF- bone of its name."""
    names = (name for bone in bones for name in (bone.name, f"DEF-{bone.name.removeprefix('ORG-')}"))
    return next((str(name) for name in names if name in kept), None)


def deform_tree(armature: bpy.types.Object, root: str) -> Tree:
    kept = [bone.name for bone in armature.data.bones if bone.use_deform and bone.name != root]
    parents: dict[str, str] = {}

    def below(name: str) -> list[str]:
        children = [child for child, parent in parents.items() if parent == name]
        return [name, *(lower for child in children for lower in below(child))]

    for name in kept:
        others = set(kept) - set(below(name))
        parents[name] = deforming(armature.data.bones[name].parent_recursive, others) or root
    return {name: parents.get(name) for name in below(root)}
