"""Carry what follows a take along, by one turn and one move, so that it does not jump back."""

from collections.abc import Callable

import bpy
import numpy as np
from mathutils import Euler, Matrix, Quaternion

from refpipe.blender.keying.curves import curves_of
from refpipe.blender.keying.tidy import STILL
from refpipe.blender.rigs.controls import evaluated, location_axes
from refpipe.blender.rigs.protocol import Rig
from refpipe.blender.shot import keyframes
from refpipe.blender.shot.ownership import Movable, carriers, playing_paths
from refpipe.blender.shot.staging import Opening
from refpipe.body.staging.stance import Stance
from refpipe.core.arrays import Array, norm
from refpipe.core.rotations import UP, about
from refpipe.core.skeleton import Pose

SAME_LEVEL, SAME_PLACE = 0.02, 1e-4  # legs, or radians


def values_now(armature: bpy.types.Object, path: str) -> Array:
    value = armature.path_resolve(path)
    if isinstance(value, str):  # a switch that is a menu, whose curve holds the number of its item
        bone, _, name = path.rpartition('["')
        value = armature.path_resolve(bone)[bpy.utils.unescape_identifier(name.removesuffix('"]'))]
    return np.array(value, float, ndmin=1)


def curves_at(armature: bpy.types.Object, path: str, opening: Opening) -> list[bpy.types.FCurve]:
    """Return the curves of a path in the rig's action. Any that it lacks is made, with the value now."""
    curves, found = curves_of(armature.animation_data.action), []
    group = path.split('"')[1] if '"' in path else "Object Transforms"
    for axis, value in enumerate(values_now(armature, path)):
        curve = curves.find(path, index=axis) or curves.new(path, index=axis, group_name=group)
        if not len(curve.keyframe_points):
            keyframes.set_keys(curve, keyframes.steady_key(opening.first, value))
        found.append(curve)
    return found


def movers(rig: Rig) -> list[Movable]:
    """Return what the rig's action moves the body by: its object, else its root, else its controls."""
    curves, bones = curves_of(rig.armature.animation_data.action), rig.armature.pose.bones
    for carrier in carriers(rig):
        own = (curve for curve in curves if curve.data_path in playing_paths(carrier) and not curve.mute)
        if any(len(keys) and np.ptp(keys["co"][:, 1]) > STILL for keys in map(keyframes.keys_of, own)):
            return [carrier]
    others = sorted(
        rig.travelling() - {rig.centre}, key=lambda name: rig.controls_of("foot.L").isdisjoint([name])
    )
    return [bones[name] for name in (rig.centre, *others)]


def _space(armature: bpy.types.Object, mover: Movable) -> Array:
    """Return the matrix that takes a mover's own place and turn to the world, on the current frame."""
    posed = evaluated(armature)
    if mover == armature:
        return np.array(posed.matrix_world @ posed.matrix_basis.inverted())
    bone = posed.pose.bones[mover.name]
    carried = bone.parent.matrix @ bone.parent.bone.matrix_local.inverted() if bone.parent else Matrix()
    return np.array(posed.matrix_world @ carried @ bone.bone.matrix_local)


def _turning(mode: str, turn: Array) -> Callable[[Array], Array]:
    by = Matrix(turn.tolist()).to_quaternion()

    def quaternions(rows: Array) -> Array:
        product = np.array([by @ Quaternion(axis) for axis in np.eye(4)])
        return np.asarray(rows @ product)

    def angles(rows: Array) -> Array:
        changed, before = [], Euler(rows[0], mode)
        for row, step in zip(rows, np.diff(rows, axis=0, prepend=rows[:1]), strict=True):
            near = Euler(np.array(before) + step, mode)  # which keeps a spin of more than half a turn
            changed.append(before := (by @ Euler(row, mode).to_quaternion()).to_euler(mode, near))
        return np.array(changed)

    def axes(rows: Array) -> Array:
        pairs = ((by @ Quaternion(row[1:], row[0])).to_axis_angle() for row in rows)
        return np.array([[angle, *axis] for axis, angle in pairs])

    return {"QUATERNION": quaternions, "AXIS_ANGLE": axes}.get(mode, angles)


def _keep_the_short_way(curves: list[bpy.types.FCurve], mode: str, frame: int) -> None:
    """Write the rotation from a frame on as it was written before, so that splining by hand adds no spin."""
    before, after = (np.array([curve.evaluate(at) for curve in curves]) for at in (frame - 1, frame))
    if mode == "QUATERNION" and before @ after < 0:
        keyframes.transform(curves, frame, np.negative)
    elif len(curves) == 3 and (turns := np.round((before - after) / (2 * np.pi))).any():
        keyframes.transform(curves, frame, lambda rows: rows + 2 * np.pi * turns)


def _move(armature: bpy.types.Object, mover: Movable, own: Array, opening: Opening) -> None:
    axes = np.eye(3)
    if mover != armature:
        axes = np.array(mover.bone.matrix_local)[:3, :3].T @ location_axes(mover.bone)
    changes = (
        lambda rows: (rows @ axes.T @ own[:3, :3].T + own[:3, 3]) @ axes,
        _turning(mover.rotation_mode, own[:3, :3]),
    )
    for path, change in zip(playing_paths(mover), changes, strict=True):
        curves = curves_at(armature, path, opening)
        for curve in curves:
            keyframes.unroll(curve, opening.first, max(opening.last, bpy.context.scene.frame_end))
            keyframes.split(curve, opening.first)
            keyframes.split(curve, opening.last)
        keyframes.transform(curves, opening.last, change)
    _keep_the_short_way(curves, mover.rotation_mode, opening.last)


def carry_along(rig: Rig, moving: list[Movable], opening: Opening, was: Pose, now: Pose) -> float:
    """Move all that follows an opening as the body `was` moved to where it is `now`. Return how far."""
    armature, leg = rig.armature, rig.rest.body.leg
    turn, offset = Stance.of(was, was.hips[2]).way_to(Stance.of(now, now.hips[2]))
    offset[2] *= abs(offset[2]) > SAME_LEVEL * leg
    move = np.eye(4)
    move[:3, :3], move[:3, 3] = about(UP, turn), offset
    if abs(move[:3, :3] - np.eye(3)).max() < SAME_PLACE and norm(offset) < SAME_PLACE * leg:
        return 0.0
    bpy.context.scene.frame_set(opening.last)
    spaces = [_space(armature, mover) for mover in moving]
    for mover, space in zip(moving, spaces, strict=True):
        bpy.context.scene.frame_set(opening.last)
        # An IK control may be switched to follow one that has been moved already.
        if np.allclose(_space(armature, mover), space, atol=SAME_PLACE * leg):
            _move(armature, mover, np.linalg.inv(space) @ move @ space, opening)
    return float(norm(now.hips - was.hips))
