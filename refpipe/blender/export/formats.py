"""Write the open file's actions as GLB, FBX and BVH. This changes the file, which is not saved again."""

from collections.abc import Sequence
from pathlib import Path

import addon_utils
import bpy
import numpy as np

from refpipe.blender.export.props import with_props
from refpipe.blender.export.sampling import Baked, bake
from refpipe.blender.export.shapes import apply_modifiers, drive_from, frozen_shapes
from refpipe.blender.export.skeletons import Skeleton, built_skeleton, own_skeleton
from refpipe.blender.keying.curves import Channel, Point, new_action, write
from refpipe.blender.rigs.kinds import rig_for
from refpipe.blender.rigs.protocol import Rig
from refpipe.blender.rigs.textures import drop_false_pictures
from refpipe.blender.scene.marks import timed_scene
from refpipe.blender.scene.reference import rate_of, set_rate
from refpipe.core.blocking import exact_rate
from refpipe.core.caution import Caution
from refpipe.results.blocked import Blocked

Y_UP = np.array([[1.0, 0, 0, 0], [0, 0, 1, 0], [0, -1, 0, 0], [0, 0, 0, 1]])
ADDONS = {"glb": "io_scene_gltf2", "fbx": "io_scene_fbx", "bvh": "io_anim_bvh"}
# Metres in the unit that a built skeleton is written in. Unreal works in centimetres, and would put a scale
# of 100 on the root of an FBX in metres.
UNITS = {"glb": 1.0, "fbx": 0.01}
# Neither format can say that an animation loops. Godot loops one whose name ends so, and drops the ending.
LOOP = "-loop"


def _start_scene(fps: float, moves: Sequence[Baked]) -> None:
    scene = bpy.context.window.scene = bpy.data.scenes.new("Export")
    set_rate(scene, fps)
    scene.frame_start, scene.frame_end = 0, max(len(baked.matrices) for baked in moves) - 1


def _key_takes(skeleton: Skeleton, moves: Sequence[Baked], interpolation: str) -> None:
    """Give the skeleton an NLA track for each take, none of which plays on the current frame."""
    paths = {
        (mesh, shape): drive_from(skeleton.thing, skeleton.skins[mesh], shape, f"shape {number}")
        for number, (mesh, shape) in enumerate(moves[0].shapes)
    }
    bpy.context.scene.frame_set(bpy.context.scene.frame_end + 1)
    for baked in moves:
        channels = skeleton.channels(baked, interpolation)
        for shape, values in baked.shapes.items():
            if path := paths[shape]:
                channels.append(
                    Channel(path, "", interpolation, dict(enumerate(map(Point, values[:, None]))))
                )
        name = baked.name + LOOP * bool(baked.move.blocking.cycle_frames)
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


def _write_skinned(rig: Rig, moves: Sequence[Baked], path: Path, held: bool) -> list[Caution]:
    kind = path.suffix.removeprefix(".")
    unit = 1.0 if rig.exported_as_it_is else UNITS[kind]
    in_units = np.diag([*[1 / unit] * 3, 1])
    skeleton = own_skeleton(rig) if rig.exported_as_it_is else built_skeleton(rig, in_units, skinned=True)
    skeleton = with_props(skeleton, rig)
    notes = [note for skin in skeleton.skins.values() for note in apply_modifiers(skin)]
    _key_takes(skeleton, moves, "CONSTANT" if held else "LINEAR")
    if kind == "glb":
        _write_glb(path, held)
    else:
        _write_fbx(path, skeleton.thing, unit)
    return notes


def _write_bvh(rig: Rig, moves: Sequence[Baked], to: Path) -> list[str]:
    """A BVH holds one action, and counts frames, so a cycle's last frame would repeat its first."""
    skeleton, names = built_skeleton(rig, Y_UP, skinned=False), list[str]()
    for baked in moves:
        write(new_action(skeleton.thing, baked.name), skeleton.channels(baked, "LINEAR"))
        gait = Path(baked.move.motion_file).stem.partition("-")[2]
        names.append(f"blocking.{gait}.bvh" if names else "blocking.bvh")
        last = len(baked.matrices) - 1 - bool(baked.move.blocking.cycle_frames)
        bpy.ops.export_anim.bvh(
            filepath=str(to / names[-1]), frame_start=0, frame_end=last, rotate_mode="ZXY"
        )
    return names


def _clear_scene(names: dict[bpy.types.ID, str]) -> None:
    """Remove one format's copies, and give the originals their names back for the next."""
    copies = list(bpy.context.scene.objects)
    bpy.data.batch_remove([*copies, *(copy.data for copy in copies if copy.data)])
    for original, name in names.items():
        if original.name != name:
            original.name = name


def export(
    armature: bpy.types.Object,
    blocked: Blocked,
    to: Path,
    formats: list[str],
    fps: float | None,
    in_place: bool,
) -> tuple[list[str], list[Caution]]:
    """Return the names of the files that were written, and any notes."""
    fps = float(exact_rate(fps or rate_of(timed_scene(armature))))
    rig = rig_for(armature, blocked.options.bone_map)
    drop_false_pictures()  # a library's are read afresh, and the FBX exporter embeds whatever they name
    moves, notes = bake(rig, blocked, fps, in_place)
    if bpy.context.object and bpy.context.object.mode != "OBJECT":
        bpy.ops.object.mode_set(mode="OBJECT")
    armature.data.pose_position = "REST"  # so that whatever hangs from a bone is where it rests
    bpy.context.view_layer.update()
    names = {thing: thing.name for thing in (*bpy.data.objects, *bpy.data.meshes, *bpy.data.armatures)}
    files = []
    for kind in sorted(dict.fromkeys(formats), key=lambda kind: kind == "bvh"):
        addon_utils.enable(ADDONS[kind])
        _start_scene(fps, moves)
        if kind == "bvh":
            files += _write_bvh(rig, moves, to)
        else:
            files.append(f"blocking.{kind}")
            notes += frozen_shapes(armature) + _write_skinned(
                rig, moves, to / files[-1], blocked.options.on > 1
            )
        _clear_scene(names)
    return files, list(dict.fromkeys(notes))
