"""Keep shape keys through an export. Blender's exporters drop them when they apply a modifier."""

import bpy
import numpy as np

from refpipe.blender.keying.curves import switch_path
from refpipe.blender.rigs.scripts import needs_python
from refpipe.blender.scene.movers import prop_meshes
from refpipe.blender.scene.skins import skinned_meshes
from refpipe.core.arrays import Array
from refpipe.core.caution import Caution

type Shape = tuple[str, str]  # the name of a mesh of the character, and of one of its shape keys


def shown_meshes(armature: bpy.types.Object) -> list[bpy.types.Object]:
    """Return the character's own meshes. One that a hand has taken is a prop."""
    props = prop_meshes(armature)
    return [mesh for mesh in skinned_meshes(armature) if not (mesh.hide_render or mesh in props)]


def _blocks(mesh: bpy.types.Object) -> list[bpy.types.ShapeKey]:
    """Return a mesh's shape keys, without the basis."""
    return list(mesh.data.shape_keys.key_blocks[1:]) if mesh.data.shape_keys else []


def _driver(mesh: bpy.types.Object, block: bpy.types.ShapeKey) -> bpy.types.FCurve | None:
    animation = mesh.data.shape_keys.animation_data
    return animation and animation.drivers.find(block.path_from_id("value"))


def moving_shapes(armature: bpy.types.Object) -> dict[Shape, bpy.types.ShapeKey]:
    """Return the shape keys that are driven, or that belong to a mesh with an action."""
    return {
        (mesh.name, block.name): block
        for mesh in shown_meshes(armature)
        for block in _blocks(mesh)
        if _driver(mesh, block) or getattr(mesh.data.shape_keys.animation_data, "action", None)
    }


def frozen_shapes(armature: bpy.types.Object) -> list[Caution]:
    """Warn of drivers that need Python, since a character's scripts are never run."""
    frozen = [
        f"'{block.name}' of '{mesh.name}'"
        for mesh in shown_meshes(armature)
        for block in _blocks(mesh)
        if (curve := _driver(mesh, block)) and needs_python(curve)
    ]
    message = (
        f"These shape keys do not move in the export, since their drivers need Python: {', '.join(frozen)}."
    )
    advice = "Write each driver as a simple expression, which Blender works out by itself."
    return [Caution("shape-keys-frozen", message, advice)] if frozen else []


def _modified(skin: bpy.types.Object) -> bpy.types.Mesh:
    skin.data.update()
    graph = bpy.context.evaluated_depsgraph_get()
    return bpy.data.meshes.new_from_object(
        skin.evaluated_get(graph), preserve_all_data_layers=True, depsgraph=graph
    )


def _modified_shape(skin: bpy.types.Object, block: bpy.types.ShapeKey) -> Array:
    """Return the points that the modifiers make of one shape."""
    block.slider_max, block.value = max(block.slider_max, 1), 1
    mesh = _modified(skin)
    block.value = 0
    points = np.empty(3 * len(mesh.vertices), np.float32)
    mesh.vertices.foreach_get("co", points)
    bpy.data.meshes.remove(mesh)
    return points


def apply_modifiers(skin: bpy.types.Object) -> list[Caution]:
    """Apply all but the Armature modifiers of an export's copy of a mesh: to the mesh, and to each shape."""
    if skin.data.shape_keys:
        skin.data.shape_keys.animation_data_clear()
    others = [modifier for modifier in skin.modifiers if modifier.type != "ARMATURE"]
    if not any(modifier.show_viewport for modifier in others):
        return []
    skinning = [modifier for modifier in skin.modifiers if modifier not in others and modifier.show_viewport]
    for modifier in skinning:
        modifier.show_viewport = False
    skin.show_only_shape_key = False
    values = {block.name: block.value for block in _blocks(skin)}
    for block in _blocks(skin):
        block.value = 0
    shapes = {block.name: _modified_shape(skin, block) for block in _blocks(skin)}
    skin.data = _modified(skin)
    for modifier in others:
        skin.modifiers.remove(modifier)
    for modifier in skinning:
        modifier.show_viewport = True
    kept = {name: points for name, points in shapes.items() if len(points) == 3 * len(skin.data.vertices)}
    if kept:
        skin.shape_key_add(name="Basis")
    for name, points in kept.items():
        block = skin.shape_key_add(name=name, from_mix=False)
        block.data.foreach_set("co", points)
        block.value = values[name]
    return _lost(skin.name, [name for name in shapes if name not in kept])


def _lost(mesh: str, names: list[str]) -> list[Caution]:
    message = (
        f"These shape keys of '{mesh}' were left out, since its modifiers make another number of points of "
        f"them: {', '.join(map(repr, names))}."
    )
    advice = "Switch off the modifier that merges or removes points, such as Weld or Decimate, and save."
    return [Caution("shape-keys-lost", message, advice)] if names else []


def drive_from(skeleton: bpy.types.Object, skin: bpy.types.Object, shape: str, dial: str) -> str | None:
    """Drive a shape from a new property of the skeleton, so that each action can key it. Return its path.

    Both exporters bake a driven shape into the skeleton's animation.
    """
    if (block := next((block for block in _blocks(skin) if block.name == shape), None)) is None:
        return None
    bone = skeleton.pose.bones[0]
    bone[dial] = block.value
    skeleton.update_tag()
    driver = block.driver_add("value").driver
    driver.type = "SUM"
    target = driver.variables.new().targets[0]
    target.id, target.data_path = skeleton, switch_path(bone.name, dial)
    return str(target.data_path)
