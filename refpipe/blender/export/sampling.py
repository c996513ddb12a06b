"""Play the open file's takes, and record where each bone is and how far each shape key is on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import bpy
import numpy as np
from mathutils import Matrix

from refpipe.blender.export.shapes import Shape, moving_shapes
from refpipe.blender.keying.curves import assign
from refpipe.blender.rigs.protocol import Rig
from refpipe.blender.scene.marks import timed_scene
from refpipe.blender.scene.movers import movers_of
from refpipe.blender.scene.reference import rate_of
from refpipe.blender.shot.performing import as_keyed
from refpipe.core.arrays import Array
from refpipe.core.caution import Caution
from refpipe.core.errors import RefpipeError
from refpipe.results.blocked import Blocked, Move

# In frames. The first keeps a whole frame from being read as the one before, and the second from being
# counted as one more.
ROUNDING, OVERSHOOT = 1e-6, 1e-3
UNSEEN_SPEED_CHANGE = 2e-3  # as a share


@dataclass(frozen=True)
class Baked:
    """One take, on every frame of the export."""

    move: Move
    name: str
    matrices: Array  # (frames, bones of the deform tree and then props, 4, 4) in the world and its units
    shapes: dict[Shape, Array]  # (frames,) for each shape key that is driven or animated
    travel: Array  # (frames, 3) in the world: what was taken off the bones, for the armature object to carry


def _frames(armature: bpy.types.Object, move: Move, fps: float) -> tuple[Array, list[Caution]]:
    """Return the scene's frames to sample, with both ends. A cycle is divided evenly, so that it closes."""
    scene, action = timed_scene(armature), armature.animation_data and armature.animation_data.action
    keys = move.blocking.keys
    first, last = action.frame_range if action else (keys[0].frame, keys[-1].frame)
    step = rate_of(scene) / fps
    if not move.blocking.cycle_frames:
        first, last = min(first, scene.frame_start), max(last, scene.frame_end)
        return first + np.arange(int(np.ceil((last - first) / step - OVERSHOOT)) + 1) * step, []
    exact = (last - first) / step
    count = max(2, round(exact))
    message = (
        f"At {fps:.5g} fps '{move.name}' lasts {exact:.2f} frames, so it was made {count}, "
        f"which changes its speed by {exact / count - 1:+.1%}."
    )
    notes = [Caution("cycle-rounded", message, "Make the cycle at that rate to keep its speed exact.", count)]
    return np.linspace(first, last, count + 1), notes * (abs(exact / count - 1) > UNSEEN_SPEED_CHANGE)


def _sample(rig: Rig, frames: Array) -> tuple[Array, dict[Shape, Array]]:
    bones, shapes = list(rig.deform_tree()), moving_shapes(rig.armature)
    matrices, values, movers = [], [], movers_of(rig.armature)
    for frame in frames:
        whole = int(np.floor(frame + ROUNDING))
        bpy.context.scene.frame_set(whole, subframe=max(0.0, frame - whole))
        graph = bpy.context.evaluated_depsgraph_get()
        posed = rig.armature.evaluated_get(graph)
        placed = [posed.matrix_world @ posed.pose.bones[name].matrix for name in bones]
        for mover in movers:  # at the armature's scale, as a bone is
            place, turn, _ = mover.evaluated_get(graph).matrix_world.decompose()
            placed.append(Matrix.LocRotScale(place, turn, posed.matrix_world.to_scale()))
        matrices.append(list(map(np.array, placed)))
        values.append([mesh.data.shape_keys.key_blocks[key].value for mesh, key in shapes])
    return np.array(matrices), dict(zip(shapes, np.array(values).T, strict=True))


def _travel(rig: Rig, blocked: Blocked, number: int, frames: Array) -> Array:
    """Return how far a take has travelled by these frames."""
    blocking = blocked.moves[number].blocking
    performance = as_keyed(rig, blocked, number)
    performance = replace(performance, options=replace(performance.options, in_place=True))
    keyed = np.array([key.frame for key in blocking.keys])
    if blocked.options.splined:
        shown = performance.shown(frames) if blocked.options.on > 1 else frames
        return performance.carried(shown.clip(keyed[0], keyed[-1]))
    # A stepped pose stands still until the next key, so the travel that is taken off it must too.
    return performance.carried(keyed[(np.searchsorted(keyed, frames + ROUNDING) - 1).clip(0)])


def _travels(rig: Rig, name: str) -> bool:
    """Say whether an exported bone goes with the body. A root does not, nor what only hangs from it."""
    bone = rig.armature.data.bones[name]
    carried = not rig.travelling().isdisjoint(above.name for above in (bone, *bone.parent_recursive))
    return carried if rig.exported_as_it_is else name != rig.root


def _take_travel_off(rig: Rig, blocked: Blocked, number: int, frames: Array, matrices: Array) -> Array:
    """Keep the bones in place, and return the travel that was taken off them."""
    bones, places = list(rig.deform_tree()), matrices[..., :3, 3]
    if blocked.moves[number].blocking.cycle_frames and rig.root:
        travel = places[:, bones.index(rig.root)] - places[0, bones.index(rig.root)]
        places -= travel[:, None]
    else:
        travel = _travel(rig, blocked, number, frames) * (not blocked.options.in_place)
        props = [True] * (places.shape[1] - len(bones))
        places[:, [*(_travels(rig, name) for name in bones), *props]] -= travel[:, None]
    return travel


def bake(rig: Rig, blocked: Blocked, fps: float, in_place: bool) -> tuple[Sequence[Baked], list[Caution]]:
    armature, baked, notes = rig.armature, [], []
    for number, move in enumerate(blocked.moves):
        if len(blocked.moves) > 1:
            if move.name not in bpy.data.actions:
                raise RefpipeError(
                    f"{blocked.blend} no longer has the action '{move.name}'.",
                    "Give the action that name again, and save.",
                )
            assign(armature, bpy.data.actions[move.name])
        frames, rounded = _frames(armature, move, fps)
        matrices, shapes = _sample(rig, frames)
        travel = np.zeros((len(frames), 3))
        if in_place:
            _take_travel_off(rig, blocked, number, frames, matrices)
        elif rig.object_is_root and move.blocking.cycle_frames:
            travel = _take_travel_off(rig, blocked, number, frames, matrices)
        action = armature.animation_data and armature.animation_data.action
        baked.append(Baked(move, action.name if action else move.name, matrices, shapes, travel))
        notes += rounded
    return baked, notes
