"""Play the open file's takes, and record where each bone is and how far each shape key is on."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import bpy
import numpy as np
from mathutils import Matrix

from refpipe.blender.export import root_motion
from refpipe.blender.export.root_motion import Way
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
from refpipe.results.exports import Baking

# In frames. The first keeps a whole frame from being read as the one before, and the second from being
# counted as one more.
ROUNDING, OVERSHOOT = 1e-6, 1e-3
UNSEEN_SPEED_CHANGE = 2e-3  # as a share


@dataclass(frozen=True)
class Baked:
    """One take, on every frame of the export. It holds nothing of Blender's, so it outlives its file."""

    move: Move
    name: str
    matrices: Array  # (frames, bones of the deform tree and then props, 4, 4) in the world and its units
    shapes: dict[Shape, Array]  # (frames,) for each shape key that is driven or animated
    way: Way
    is_on_root: bool  # whether the root was keyed to go that way
    is_held: bool  # whether it is on twos, threes or fours
    carrier: Array | None = None  # (frames, 4, 4): the move that was taken off the bones, for the object

    @property
    def loops(self) -> bool:
        return bool(self.move.blocking.cycle_frames)


def _has_own_travel(move: Move) -> bool:
    return bool(move.blocking.cycle_frames or move.blocking.handover)


def frames_of(armature: bpy.types.Object, move: Move, fps: float) -> tuple[Array, list[Caution]]:
    """Return the scene's frames to sample, with both ends. A cycle is divided evenly, so that it closes."""
    scene, action = timed_scene(armature), armature.animation_data and armature.animation_data.action
    keys = move.blocking.keys
    first, last = action.frame_range if action else (keys[0].frame, keys[-1].frame)
    step = rate_of(scene) / fps
    if not _has_own_travel(move):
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


def playing(frames: Array) -> Iterator[None]:
    for frame in frames:
        whole = int(np.floor(frame + ROUNDING))
        bpy.context.scene.frame_set(whole, subframe=max(0.0, frame - whole))
        yield


def sample(rig: Rig, posings: Iterator[None]) -> tuple[Array, dict[Shape, Array]]:
    bones, shapes = list(rig.deform_tree()), moving_shapes(rig.armature)
    matrices, values, movers = [], [], movers_of(rig.armature)
    for _ in posings:
        graph = bpy.context.evaluated_depsgraph_get()
        posed = rig.armature.evaluated_get(graph)
        placed = [posed.matrix_world @ posed.pose.bones[name].matrix for name in bones]
        for mover in movers:  # at the armature's scale, as a bone is
            place, turn, _ = mover.evaluated_get(graph).matrix_world.decompose()
            placed.append(Matrix.LocRotScale(place, turn, posed.matrix_world.to_scale()))
        matrices.append(list(map(np.array, placed)))
        values.append([block.value for block in shapes.values()])
    return np.array(matrices), dict(zip(shapes, np.array(values).T, strict=True))


def _planned_way(rig: Rig, blocked: Blocked, number: int, frames: Array) -> Way:
    """Return the way that a take was made to go."""
    performance = as_keyed(rig, blocked, number)
    performance = replace(performance, options=replace(performance.options, in_place=True))
    keyed = np.array([key.frame for key in blocked.moves[number].blocking.keys])
    if blocked.options.splined:
        shown = (performance.shown(frames) if blocked.options.on > 1 else frames).clip(keyed[0], keyed[-1])
    else:  # a stepped pose stands still until the next key, so the travel that is taken off it must too
        shown = keyed[(np.searchsorted(keyed, frames + ROUNDING) - 1).clip(0)]
    turn = performance.way.turn(performance.blocking, shown) if performance.way else np.zeros(len(frames))
    return Way(performance.carried(shown) * (not blocked.options.in_place), turn)


def moves_assigned(armature: bpy.types.Object, blocked: Blocked) -> Iterator[Move]:
    """Give the rig each of a set's actions in turn. A single take is whichever action the rig has."""
    for move in blocked.moves:
        if len(blocked.moves) > 1:
            if move.name not in bpy.data.actions:
                raise RefpipeError(
                    f"{blocked.blend} no longer has the action '{move.name}'.",
                    "Give the action that name again, and save.",
                )
            assign(armature, bpy.data.actions[move.name])
        yield move


def bake(rig: Rig, blocked: Blocked, fps: float, baking: Baking) -> tuple[list[Baked], list[Caution]]:
    armature, options, baked, notes = rig.armature, blocked.options, [], []
    for number, move in enumerate(moves_assigned(armature, blocked)):
        frames, rounded = frames_of(armature, move, fps)
        matrices, shapes = sample(rig.character, playing(frames))
        way = root_motion.way_of_root(rig.character, matrices) if _has_own_travel(move) else None
        is_on_root = way is not None
        if baking.root_bone and not _has_own_travel(move):
            way = root_motion.way_of_body(rig.character, matrices, fps, options.on > 1 or not options.splined)
        elif way is None and (baking.in_place or baking.root_bone or rig.character.object_is_root):
            way = _planned_way(rig, blocked, number, frames)
        way = way or Way(np.zeros((len(frames), 3)), np.zeros(len(frames)))
        action = armature.animation_data and armature.animation_data.action
        name = action.name if action else move.name
        baked.append(Baked(move, name, matrices, shapes, way, is_on_root, options.on > 1))
        notes += rounded
    return baked, notes


def rooted(rig: Rig, baked: Baked, baking: Baking) -> Baked:
    """Put a take's travel and turn where they were asked for."""
    matrices, way, is_on_root = baked.matrices, baked.way, baked.is_on_root
    if baking.root_bone and rig.root and not is_on_root:
        matrices, is_on_root = root_motion.onto_root(rig, matrices, way), True
    if baking.in_place:
        matrices, way = root_motion.in_place(rig, matrices, way, is_on_root)
    if rig.object_is_root and (baking.root_bone or _has_own_travel(baked.move)):
        matrices, carrier = root_motion.onto_object(rig, matrices, way)
        return replace(baked, matrices=matrices, carrier=carrier)
    return replace(baked, matrices=matrices)
