"""The meshes that an armature moves, and the scene's unit."""

import bpy

from refpipe.blender.scene.marks import home_scene


def unit_metres(armature: bpy.types.Object) -> float:
    """Return the Unit Scale of the rig's scene: 0.01 where it is set up for Unreal."""
    units = home_scene(armature).unit_settings
    return 1.0 if units.system == "NONE" else float(units.scale_length)


def skinned_meshes(armature: bpy.types.Object) -> list[bpy.types.Object]:
    """Return the meshes that this rig moves, less those that only give its controls their shapes."""
    children, widgets = set(armature.children_recursive), {bone.custom_shape for bone in armature.pose.bones}
    return [
        thing
        for thing in bpy.data.objects
        if thing.type == "MESH"
        and not (thing in widgets or thing.name.startswith("WGT-"))
        and (thing in children or any(m.type == "ARMATURE" and m.object == armature for m in thing.modifiers))
    ]
