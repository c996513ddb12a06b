"""The values of a rig's controls and switches, and the spaces that they are in."""

from dataclasses import dataclass

import bpy
import numpy as np
from mathutils import Euler, Matrix

from refpipe.core.arrays import Array

TIE = "refpipe controls"  # begins the names of the constraints by which a skeleton follows its control rig


@dataclass(frozen=True)
class Setting:
    """One control's rotation, and its location if that is keyed too, both in its own rest space."""

    rotation: Array | None
    location: Array | None = None


type Controls = dict[str, Setting]
type Switch = tuple[str, str]  # a bone, and a custom property of it
type Switches = dict[Switch, float]


def one_of(controls: Controls, number: int) -> Controls:
    """Pick one pose from controls that hold many. A setting that never changes holds only one."""
    return {
        name: Setting(
            setting.rotation[number]
            if setting.rotation is not None and setting.rotation.ndim > 2
            else setting.rotation,
            setting.location[number]
            if setting.location is not None and setting.location.ndim > 1
            else setting.location,
        )
        for name, setting in controls.items()
    }


def rotation_path(bone: bpy.types.PoseBone) -> str:
    return {"QUATERNION": "rotation_quaternion", "AXIS_ANGLE": "rotation_axis_angle"}.get(
        bone.rotation_mode, "rotation_euler"
    )


def location_axes(bone: bpy.types.Bone) -> Array:
    """Return the axes along which a bone's location moves it. IK controls often use their parents'."""
    frame = bone if bone.use_local_location else bone.parent
    return np.array(frame.matrix_local.to_3x3()) if frame else np.eye(3)


def rotation_values(bone: bpy.types.PoseBone, rotation: Array, before: Array | None = None) -> Array:
    """Return a rotation in the bone's own mode, the short way round from the values before."""
    quaternion, mode = Matrix(rotation.tolist()).to_quaternion(), bone.rotation_mode
    if mode == "QUATERNION":
        values = np.array(quaternion[:])
        return -values if before is not None and values @ before < 0 else values
    if mode == "AXIS_ANGLE":
        axis, angle = quaternion.to_axis_angle()
        return np.array([angle, *axis])
    return np.array(quaternion.to_euler(mode, Euler((0, 0, 0) if before is None else before, mode))[:])


def own_constraints(bone: bpy.types.PoseBone) -> list[bpy.types.Constraint]:
    """Return those that came with the character."""
    return [constraint for constraint in bone.constraints if not constraint.name.startswith(TIE)]


def drivers_on(bone: bpy.types.PoseBone) -> list[bpy.types.FCurve]:
    """Return the live drivers that move a bone, or that could switch its constraints back on."""
    animation = bone.id_data.animation_data
    paths = tuple(
        f"{bone.path_from_id()}.{name}" for name in ("location", "rotation", "scale", "constraints")
    )
    drivers = animation.drivers if animation else ()
    return [curve for curve in drivers if curve.data_path.startswith(paths) and not curve.mute]


def evaluated(armature: bpy.types.Object) -> bpy.types.Object:
    """Return the armature as it stands on the current frame, with its constraints and drivers applied."""
    return armature.evaluated_get(bpy.context.evaluated_depsgraph_get())
