"""Rigify's deform bones as one tree. As generated, they hang from the bones of its mechanism."""

from collections.abc import Collection

import bpy

from refpipe.blender.rigs.protocol import Tree

SAME_PLACE = 1e-3  # of a bone's length


def deforming(bones: list[bpy.types.Bone], kept: Collection[str]) -> str | None:
    """Return the first of these bones that is kept. An ORG- bone stands for the DEF- bone of its name."""
    names = (name for bone in bones for name in (bone.name, f"DEF-{bone.name.removeprefix('ORG-')}"))
    return next((str(name) for name in names if name in kept), None)


def _starting_with(control: bpy.types.Bone, bones: list[bpy.types.Bone]) -> str | None:
    """Return a bone that starts where a control does: the spine's, or else the highest in the hierarchy."""
    near = [
        bone for bone in bones if (bone.head_local - control.head_local).length < SAME_PLACE * control.length
    ]
    spine_first = sorted(near, key=lambda bone: ("spine" not in bone.name, len(bone.parent_recursive)))
    return str(spine_first[0].name) if near else None


def deform_tree(armature: bpy.types.Object, controls: dict[str, str]) -> Tree:
    root, bones = controls["root"], armature.data.bones
    kept = [bone.name for bone in bones if bone.use_deform and bone.name != root]
    parents: dict[str, str] = {}

    def below(name: str) -> list[str]:
        children = [child for child, parent in parents.items() if parent == name]
        return [name, *(lower for child in children for lower in below(child))]

    for name in kept:
        others = set(kept) - set(below(name))
        parents[name] = deforming(bones[name].parent_recursive, others) or root
    # Rigify calls its neck and head `spine`, where no engine's humanoid map looks for them. So their controls
    # go out too, each above the deform bone that starts where it does.
    for control in (bones[controls[role]] for role in ("neck", "head")):
        if control.name not in kept and (first := _starting_with(control, [bones[name] for name in kept])):
            parents[control.name], parents[first] = parents[first], control.name
    return {name: parents.get(name) for name in below(root)}
