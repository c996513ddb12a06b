"""Import a character from a glTF, VRM or FBX file, with Blender's own importers and their usual settings.

So an action that is keyed on it also plays on the animator's own import of the same file.
"""

import json
import os
import struct
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import addon_utils
import bpy
import numpy as np

from refpipe.blender.rigs.textures import is_outside
from refpipe.core.errors import RigError

IMPORTED = (".glb", ".gltf", ".vrm", ".fbx")
KINDS_OF_FILE = "a .blend, .glb, .gltf, .fbx or .vrm file"
# Custom properties. On an armature: that it was imported, and a VRM's table of bones as JSON. On a bone: its
# pose as it was imported, where a glTF's nodes are not in the pose that its skin was bound in.
FROM_A_FILE, VRM_BONES, NODE_POSE = "refpipe_imported", "refpipe_vrm_bones", "refpipe_node_pose"
# Blender's Python module is built without the libraries that unpack these.
PACKINGS = {"EXT_meshopt_compression": "meshopt", "KHR_meshopt_compression": "meshopt"}
PACKINGS |= {"KHR_draco_mesh_compression": "Draco"}
# A binary glTF starts with its mark, version and size, and then the size and type of its JSON.
GLB_HEADER = struct.Struct("<4sIII4s")
FBX_MARKS = b"Kaydara FBX Binary", b"; FBX"


def damaged(path: Path, how: str = "it is cut short or corrupt") -> RigError:
    return RigError(f"{path} is damaged: {how}.", "Copy or download it again, or export the character again.")


def starts_as(path: Path, *marks: bytes) -> bool:
    """Say whether a file starts with one of these marks, as far as it goes."""
    with path.open("rb") as file:
        start = file.read(max(map(len, marks)))
    return any(start.startswith(mark) or mark.startswith(start) for mark in marks)


def _unreadable(path: Path, cause: object) -> RigError:
    lines = [line for line in str(cause).strip().splitlines() if not line.startswith("Location:")]
    return RigError(
        f"{path} cannot be imported: {lines[-1].removeprefix('Error: ').rstrip('.')}.",
        "Check that it opens in Blender (File > Import), or export the character again.",
    )


def _gltf_document(path: Path) -> dict[str, Any]:
    data = path.read_bytes()
    if data.startswith(b"glTF") and len(data) >= GLB_HEADER.size:
        _, _, whole, text, _ = GLB_HEADER.unpack_from(data)
        if len(data) < whole:
            raise damaged(path, f"it has {len(data)} of its {whole} bytes")
        data = data[GLB_HEADER.size :][:text]
    try:
        return dict(json.loads(data))
    except (ValueError, TypeError) as error:
        if starts_as(path, b"glTF", b"{"):
            raise damaged(path) from error
        raise _unreadable(path, "it is not a glTF file") from error


def _check_buffers(path: Path, document: dict[str, Any]) -> None:
    """A .gltf keeps its meshes and its skin in other files. Any file at all would pass for a mesh."""
    uris = (part.get("uri") or "" for kind in ("buffers", "images") for part in document.get(kind, []))
    if any(
        uri.startswith("data:") and ";base64," not in uri for uri in uris
    ):  # Blender would take it for a path
        raise damaged(path, "some of its embedded data is not in base64")
    for buffer in document.get("buffers", []):
        if (uri := buffer.get("uri")) and not uri.startswith("data:"):
            file = Path(
                os.path.normpath(path.parent / unquote(uri.replace("\\", "/")))
            )  # as Blender reads it
            whole = buffer.get("byteLength", 0)
            if is_outside(file, path):
                raise RigError(
                    f"{path} takes its meshes from {os.path.realpath(file)}, which is outside its folder.",
                    "If that file is the character's, export the character again as one .glb.",
                )
            if not file.is_file():
                raise RigError(f"{path} needs {file}, which is missing.", "Copy that file along with it.")
            if (size := file.stat().st_size) < whole:
                raise damaged(file, f"it has {size} of its {whole} bytes")


def _vrm_bones(document: dict[str, Any]) -> dict[str, str]:
    """Return the name of the node that plays each part, by VRM 1.0's table or else by 0.x's."""
    extensions = document.get("extensions", {})
    table = (
        (extensions.get("VRMC_vrm") or extensions.get("VRM", {})).get("humanoid", {}).get("humanBones", {})
    )
    entries = table if isinstance(table, dict) else {entry.get("bone"): entry for entry in table}
    names = {
        number: node.get("name", f"Node_{number}") for number, node in enumerate(document.get("nodes", []))
    }
    return {part: names[entry["node"]] for part, entry in entries.items() if entry.get("node") in names}


def _import_gltf(path: Path) -> None:
    document = _gltf_document(path)
    _check_buffers(path, document)
    addon_utils.enable("io_scene_gltf2")
    try:
        bpy.ops.import_scene.gltf(filepath=str(path), disable_bone_shape=True, import_pack_images=False)
    except RuntimeError as error:
        if packings := [PACKINGS[name] for name in document.get("extensionsUsed", []) if name in PACKINGS]:
            raise RigError(
                f"{path} is compressed with {packings[0]}, which Blender's Python module cannot unpack.",
                "Export it without compression, or unpack it: npx @gltf-transform/cli copy IN.glb OUT.glb",
            ) from error
        raise _unreadable(path, error) from error
    for armature in (thing for thing in bpy.context.scene.objects if thing.type == "ARMATURE"):
        if table := _vrm_bones(document):
            armature[VRM_BONES] = json.dumps(table)
        for bone in () if document.get("animations") else armature.pose.bones:
            bone[NODE_POSE] = np.array(bone.matrix_basis).ravel().tolist()


def _import_fbx(path: Path) -> None:
    try:
        bpy.ops.wm.fbx_import(filepath=str(path))
    except RuntimeError as error:
        raise (damaged(path) if starts_as(path, *FBX_MARKS) else _unreadable(path, error)) from error


def _set_animations_aside(scene: bpy.types.Scene) -> None:
    """Keep the file's own animations as actions, but let none of them play."""
    for action in bpy.data.actions:
        action.use_fake_user = True
    shapes = (getattr(thing.data, "shape_keys", None) for thing in scene.objects)
    for owner in (*scene.objects, *filter(None, shapes)):
        if animation := owner.animation_data:
            animation.action = None
            for track in animation.nla_tracks:
                track.mute = True


def _free_bones(armature: bpy.types.Object) -> None:
    """Disconnect the bones that the importer joined to their parents, which would keep hips from moving."""
    if any(bone.use_connect for bone in armature.data.bones):
        bpy.context.view_layer.objects.active = armature
        bpy.ops.object.mode_set(mode="EDIT")
        for bone in armature.data.edit_bones:
            bone.use_connect = False
        bpy.ops.object.mode_set(mode="OBJECT")


def import_character(path: Path) -> None:
    """Import a file into a scene of its own."""
    scene = bpy.context.window.scene = bpy.data.scenes.new("Blocking")
    (_import_fbx if path.suffix.lower() == ".fbx" else _import_gltf)(path)
    for armature in (thing for thing in scene.objects if thing.type == "ARMATURE"):
        armature[FROM_A_FILE] = True
        _free_bones(armature)
    _set_animations_aside(scene)
