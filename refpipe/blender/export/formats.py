"""Write the open file's actions as GLB, FBX and BVH. This changes the file, which is not saved again."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import addon_utils
import bpy
import numpy as np

from refpipe.blender.equipping import with_a_root
from refpipe.blender.export.props import with_props
from refpipe.blender.export.sampling import Baked, bake, rooted
from refpipe.blender.export.shapes import apply_modifiers, drive_from, frozen_shapes
from refpipe.blender.export.skeletons import Skeleton, built_skeleton, own_skeleton
from refpipe.blender.keying.curves import Channel, Point, new_action, write
from refpipe.blender.rigs.editing import leave_modes
from refpipe.blender.rigs.kinds import rig_for
from refpipe.blender.rigs.protocol import Rig
from refpipe.blender.rigs.root_bone import lacks_a_root
from refpipe.blender.rigs.textures import drop_false_pictures
from refpipe.blender.scene.marks import timed_scene
from refpipe.blender.scene.reference import rate_of, set_rate
from refpipe.core.blocking import exact_rate
from refpipe.core.caution import Caution
from refpipe.results.blocked import Blocked
from refpipe.results.exports import Baking, animation_name

Y_UP = np.array([[1.0, 0, 0, 0], [0, 0, 1, 0], [0, -1, 0, 0], [0, 0, 0, 1]])
ADDONS = {"glb": "io_scene_gltf2", "fbx": "io_scene_fbx", "bvh": "io_anim_bvh"}
# Metres in the unit that a built skeleton is written in. Unreal works in centimetres, and would put a scale
# of 100 on the root of an FBX in metres.
UNITS = {"glb": 1.0, "fbx": 0.01}


def _start_scene(fps: float, moves: Sequence[Baked]) -> None:
    scene = bpy.context.window.scene = bpy.data.scenes.new("Export")
    set_rate(scene, fps)
    scene.frame_start, scene.frame_end = 0, max(len(baked.matrices) for baked in moves) - 1


def _key_takes(skeleton: Skeleton, moves: Sequence[Baked]) -> None:
    """Give the skeleton an NLA track for each take, none of which plays on the current frame."""
    skins = {skin.name: skin for skin in skeleton.skins.values()}
    paths = {
        (mesh, shape): drive_from(skeleton.thing, skins[mesh], shape, f"shape {number}")
        for number, (mesh, shape) in enumerate(dict.fromkeys(one for baked in moves for one in baked.shapes))
        if mesh in skins
    }
    at_rest = {shape: np.array([skeleton.thing.path_resolve(path)]) for shape, path in paths.items() if path}
    bpy.context.scene.frame_set(bpy.context.scene.frame_end + 1)
    for baked in moves:
        interpolation = "CONSTANT" if baked.is_held else "LINEAR"
        channels = skeleton.channels(baked, interpolation)
        for shape, values in (at_rest | baked.shapes).items():
            if path := paths.get(shape):
                channels.append(
                    Channel(path, "", interpolation, dict(enumerate(map(Point, values[:, None]))))
                )
        name = animation_name(baked.name, baked.loops)
        action = new_action(skeleton.thing, name)
        action.rename(name, mode="ALWAYS")
        write(action, channels)
        animation = skeleton.thing.animation_data
        animation.action = None
        track = animation.nla_tracks.new()
        strip = track.strips.new(name, 0, action)
        track.name, track.mute, strip.name, strip.extrapolation = name, True, name, "NOTHING"


def _write_glb(path: Path, held: bool) -> None:
    bpy.ops.export_scene.gltf(
        filepath=str(path),
        use_active_scene=True,
        export_rest_position_armature=False,  # it stands at rest, or as the nodes of the user's glTF did
        export_current_frame=True,
        export_animation_mode="ACTIONS",
        export_anim_single_armature=False,
        export_anim_slide_to_zero=True,
        export_optimize_animation_size=False,
        export_sampling_interpolation_fallback="STEP" if held else "LINEAR",
    )


def _write_fbx(path: Path, armature: bpy.types.Object, unit: float) -> None:
    """Make the armature's own unit the file's, so that no node needs a scale. `unit` is the scene's."""
    for track in armature.animation_data.nla_tracks:
        track.mute = False
    size = armature.matrix_world.median_scale
    bpy.context.scene.unit_settings.scale_length = unit * size
    bpy.ops.export_scene.fbx(
        filepath=str(path),
        global_scale=1 / size,
        apply_scale_options="FBX_SCALE_UNITS",
        use_mesh_modifiers=False,
        add_leaf_bones=False,
        bake_anim_use_all_actions=False,
        bake_anim_simplify_factor=0,
        path_mode="COPY",
        embed_textures=True,
    )


def _write_skinned(rig: Rig, moves: Sequence[Baked], path: Path, props: bool) -> list[Caution]:
    kind = path.suffix.removeprefix(".")
    unit = 1.0 if rig.exported_as_it_is else UNITS[kind]
    in_units = np.diag([*[1 / unit] * 3, 1])
    skeleton = own_skeleton(rig) if rig.exported_as_it_is else built_skeleton(rig, in_units, skinned=True)
    skeleton = with_props(skeleton, rig) if props else skeleton
    notes = [note for skin in skeleton.skins.values() for note in apply_modifiers(skin)]
    _key_takes(skeleton, moves)
    if kind == "glb":
        _write_glb(path, all(baked.is_held for baked in moves))
    else:
        _write_fbx(path, skeleton.thing, unit)
    return notes


def _write_bvh(rig: Rig, moves: Sequence[Baked], paths: Sequence[Path]) -> None:
    """A BVH holds one action, and counts frames, so a cycle's last frame would repeat its first."""
    skeleton = built_skeleton(rig, Y_UP, skinned=False)
    for baked, path in zip(moves, paths, strict=True):
        write(new_action(skeleton.thing, baked.name), skeleton.channels(baked, "LINEAR"))
        last = len(baked.matrices) - 1 - baked.loops
        bpy.ops.export_anim.bvh(filepath=str(path), frame_start=0, frame_end=last, rotate_mode="ZXY")


def _clear_scene(names: dict[bpy.types.ID, str]) -> None:
    """Remove one format's copies, and give the originals their names back for the next."""
    copies = list(bpy.context.scene.objects)
    bpy.data.batch_remove([*copies, *(copy.data for copy in copies if copy.data)])
    for original, name in names.items():
        if original.name != name:
            original.name = name


def rig_to_bake(armature: bpy.types.Object, blocked: Blocked, baking: Baking) -> tuple[Rig, list[Caution]]:
    """Measure the open file's rig, with the root that is asked for."""
    rig = rig_for(armature, blocked.options.bone_map)
    if not (baking.root_bone and lacks_a_root(rig.character)):
        return rig, []
    if (skeleton := rig.character.armature).data.library:  # so its bones cannot be changed
        skeleton.make_local(clear_liboverride=True).data.make_local()
        rig = rig_for(armature, blocked.options.bone_map)
    return with_a_root(rig, blocked.options.bone_map)


def write_files(
    rig: Rig, moves: Sequence[Baked], to: Path, bvhs: Sequence[str], fps: float, baking: Baking, props: bool
) -> tuple[list[str], list[Caution]]:
    """Return the names of the files that were written, and any notes. `bvhs` has a name for each move."""
    armature, moves = rig.armature, [rooted(rig, baked, baking) for baked in moves]
    drop_false_pictures()  # a library's are read afresh, and the FBX exporter embeds whatever they name
    leave_modes()
    armature.data.pose_position = "REST"  # so that whatever hangs from a bone is where it rests
    bpy.context.view_layer.update()
    names = {thing: thing.name for thing in (*bpy.data.objects, *bpy.data.meshes, *bpy.data.armatures)}
    files, notes = list[str](), list[Caution]()
    for kind in sorted(dict.fromkeys(baking.formats), key=lambda kind: kind == "bvh"):
        addon_utils.enable(ADDONS[kind])
        _start_scene(fps, moves)
        if kind == "bvh":
            files += bvhs
            _write_bvh(rig, moves, [to / name for name in bvhs])
        else:
            files.append(f"blocking.{kind}")
            notes += frozen_shapes(armature) + _write_skinned(rig, moves, to / files[-1], props)
        _clear_scene(names)
    return files, notes


def export(
    armature: bpy.types.Object, blocked: Blocked, to: Path, baking: Baking
) -> tuple[list[str], list[Caution]]:
    """Write the open file's result. Return the names of the files, and any notes."""
    baking = replace(baking, root_bone=baking.root_bone or blocked.options.root_bone)
    fps = float(exact_rate(baking.fps or rate_of(timed_scene(armature))))
    rig, added = rig_to_bake(armature, blocked, baking)
    moves, rounded = bake(rig, blocked, fps, baking)
    gaits = (Path(move.motion_file).stem.partition("-")[2] for move in blocked.moves[1:])
    bvhs = ["blocking.bvh", *(f"blocking.{gait}.bvh" for gait in gaits)]
    files, notes = write_files(rig.character, moves, to, bvhs, fps, baking, props=True)
    return files, list(dict.fromkeys([*added, *rounded, *notes]))
