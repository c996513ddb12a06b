"""Write the open file's actions as GLB, FBX and BVH. This changes the file, which is not saved again."""

from dataclasses import replace
from pathlib import Path

import addon_utils
import bpy
import numpy as np

from refpipe.blender.export.bake import Skeleton, sample
from refpipe.blender.keying.curves import assign
from refpipe.blender.keying.performance import Performance
from refpipe.blender.rigs.kinds import rig_for
from refpipe.blender.rigs.protocol import Rig, Tree
from refpipe.blender.scene.reference import rate_of, set_rate
from refpipe.core.arrays import Array
from refpipe.core.blocking import exact_rate
from refpipe.core.caution import Caution
from refpipe.core.errors import RefpipeError
from refpipe.results.plan import Plan, Take

Y_UP = np.array([[1.0, 0, 0, 0], [0, 0, 1, 0], [0, -1, 0, 0], [0, 0, 0, 1]])
ADDONS = {"glb": "io_scene_gltf2", "fbx": "io_scene_fbx", "bvh": "io_anim_bvh"}


def _frames(rig: bpy.types.Object, take: Take, fps: float) -> tuple[Array, list[Caution]]:
    """Return the scene's frames to sample, with both ends. A cycle is divided evenly, so that it closes."""
    scene, action = bpy.context.scene, rig.animation_data and rig.animation_data.action
    first, last = (
        action.frame_range if action else (take.blocking.keys[0].frame, take.blocking.keys[-1].frame)
    )
    step = rate_of(scene) / fps
    if not take.blocking.cycle_frames:
        first, last = min(first, scene.frame_start), max(last, scene.frame_end)
        return first + np.arange(int(np.ceil((last - first) / step - 1e-3)) + 1) * step, []
    exact = (last - first) / step
    count = max(2, round(exact))
    message = (
        f"At {fps:.5g} fps '{take.name}' lasts {exact:.2f} frames, so it was made {count}, "
        f"which changes its speed by {exact / count - 1:+.1%}."
    )
    notes = [Caution("cycle-rounded", message, "Make the cycle at that rate to keep its speed exact.", count)]
    return np.linspace(first, last, count + 1), notes * (abs(exact / count - 1) > 2e-3)


def _bake(rig: Rig, plan: Plan, fps: float, in_place: bool) -> tuple[Tree, dict[str, Array], list[Caution]]:
    tree, armature, baked, notes = rig.deform_tree(), rig.armature, {}, []
    for number, take in enumerate(plan.takes):
        if len(plan.takes) > 1:
            if take.name not in bpy.data.actions:
                raise RefpipeError(
                    f"{plan.blend} no longer has the action '{take.name}'.",
                    "Give the action that name again, and save.",
                )
            assign(armature, bpy.data.actions[take.name])
        frames, rounded = _frames(armature, take, fps)
        matrices = sample(armature, list(tree), frames)
        if in_place and take.blocking.cycle_frames:
            matrices[..., :3, 3] -= (matrices[:, 0, :3, 3] - matrices[0, 0, :3, 3])[:, None]
        elif in_place and not plan.options.in_place:
            performance = Performance.of(
                plan.motion(number), take.blocking, rig.rest, replace(plan.options, in_place=True)
            )
            keyed = np.array([key.frame for key in take.blocking.keys])
            # A stepped pose stands still until the next key, so the travel that is taken off it must too.
            held = keyed[(np.searchsorted(keyed, frames + 1e-6) - 1).clip(0)]
            carried = performance.carried(
                frames.clip(keyed[0], keyed[-1]) if performance.options.splined else held
            )
            matrices[:, 1:, :3, 3] -= carried[:, None] * rig.rest.metres
        action = armature.animation_data and armature.animation_data.action
        baked[action.name if action else take.name] = matrices
        notes += rounded
    return tree, baked, notes


def _start_scene(fps: float) -> None:
    scene = bpy.context.window.scene = bpy.data.scenes.new("Export")
    set_rate(scene, fps)
    scene.frame_start = 0


def _write_skinned(
    rig: Rig,
    tree: Tree,
    baked: dict[str, Array],
    to: Path,
    formats: list[str],
    held: bool,
) -> list[str]:
    skeleton = Skeleton(rig, tree, np.eye(4))
    skeleton.add_skins()
    actions = [skeleton.key(name, matrices, held) for name, matrices in baked.items()]
    animation = skeleton.thing.animation_data
    for action in actions:
        track = animation.nla_tracks.new()
        track.name = action.name
        track.strips.new(action.name, 0, action).name = action.name
    animation.action = None
    bpy.context.scene.frame_end = max(map(len, baked.values())) - 1
    if "glb" in formats:
        bpy.ops.export_scene.gltf(
            filepath=str(to / "blocking.glb"),
            use_active_scene=True,
            export_apply=True,
            export_animation_mode="ACTIONS",
            export_anim_single_armature=False,
            export_anim_slide_to_zero=True,
            export_optimize_animation_size=False,
            export_sampling_interpolation_fallback="STEP" if held else "LINEAR",
        )
    if "fbx" in formats:
        bpy.ops.export_scene.fbx(
            filepath=str(to / "blocking.fbx"),
            add_leaf_bones=False,
            apply_scale_options="FBX_SCALE_ALL",
            bake_anim_use_all_actions=False,
            bake_anim_simplify_factor=0,
            path_mode="COPY",
            embed_textures=True,
        )
    return [f"blocking.{kind}" for kind in formats if kind != "bvh"]


def _write_bvh(rig: Rig, tree: Tree, baked: dict[str, Array], to: Path, plan: Plan) -> list[str]:
    """A BVH holds one action, and counts frames, so a cycle's last frame would repeat its first."""
    skeleton, names = Skeleton(rig, tree, Y_UP), list[str]()
    for take, (name, matrices) in zip(plan.takes, baked.items(), strict=True):
        skeleton.key(name, matrices)
        names.append(
            f"blocking.{Path(take.motion_file).stem.partition('-')[2]}.bvh" if names else "blocking.bvh"
        )
        last = len(matrices) - 1 - bool(take.blocking.cycle_frames)
        bpy.ops.export_anim.bvh(
            filepath=str(to / names[-1]), frame_start=0, frame_end=last, rotate_mode="ZXY"
        )
    return names


def export(
    armature: bpy.types.Object,
    plan: Plan,
    to: Path,
    formats: list[str],
    fps: float | None,
    in_place: bool,
) -> tuple[list[str], list[Caution]]:
    """Return the names of the files that were written, and any notes."""
    fps = float(exact_rate(fps or rate_of(bpy.context.scene)))
    rig = rig_for(armature, plan.options.bone_map)
    tree, baked, notes = _bake(rig, plan, fps, in_place)
    if bpy.context.object and bpy.context.object.mode != "OBJECT":
        bpy.ops.object.mode_set(mode="OBJECT")
    armature.data.pose_position = "REST"  # so that whatever hangs from a bone is where it rests
    bpy.context.view_layer.update()
    for name in baked:
        if name in bpy.data.actions:
            bpy.data.actions[name].name = f"{name} source"
    _start_scene(fps)
    for kind in formats:
        addon_utils.enable(ADDONS[kind])
    formats, held = list(dict.fromkeys(formats)), plan.options.on > 1
    files = _write_skinned(rig, tree, baked, to, formats, held) if formats != ["bvh"] else []
    return files + (_write_bvh(rig, tree, baked, to, plan) if "bvh" in formats else []), notes
