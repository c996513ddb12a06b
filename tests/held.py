"""Read what a saved rig does with its props, frame by frame, through nothing but Blender."""

import bpy
import numpy as np

from refpipe.blender.rigs.kinds import rig_for
from refpipe.blender.scene.marks import home_scene


def opened(result, blend=None):
    bpy.ops.wm.open_mainfile(filepath=str(blend or result.blend), use_scripts=False, load_ui=False)
    armature = bpy.data.objects[result.rig]
    bpy.context.window.scene = home_scene(armature)
    return rig_for(armature, None)


def played(rig, frames, *names):
    """Return (frames, 4, 4) in the world, without scale, for each of some parts of the body or objects."""
    found = []
    for frame in frames:
        bpy.context.scene.frame_set(frame)
        bones, placed = rig.armature.pose.bones, rig.armature.matrix_world
        matrices = (
            placed @ bones[rig.joints[name]].matrix
            if name in rig.joints
            else bpy.data.objects[name].matrix_world
            for name in names
        )
        found.append([np.array(matrix.normalized()) for matrix in matrices])
    return np.array(found).swapaxes(0, 1)


def slip(part, thing):
    """Return how far, in metres, a joint gets from anywhere else that it has been on a thing."""
    places = (np.linalg.inv(thing) @ part)[:, :3, 3]
    return np.linalg.norm(places[:, None] - places, axis=-1).max()
