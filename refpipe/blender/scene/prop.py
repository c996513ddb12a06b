"""The box that stands for a load."""

import bmesh
import bpy
import numpy as np
from mathutils import Matrix

from refpipe.blender.keying.performance import Performance
from refpipe.blender.rigs.rigify.mannequin import home_collection, material
from refpipe.blender.rigs.rigify.rig import Poser
from refpipe.blender.scene.marks import marked
from refpipe.body.load import HAND, Load

COLOUR = (200, 60, 50)


def add_prop(poser: Poser, performance: Performance, load: Load) -> None:
    """Hang a box from the bone that carries it, where it is at the first key."""
    mesh, shape, body = bpy.data.meshes.new("Load"), bmesh.new(), performance.motion.body
    bmesh.ops.create_cube(shape, size=1, matrix=Matrix.Diagonal((*load.size(body), 1)))
    shape.to_mesh(mesh)
    shape.free()
    mesh.materials.append(material("Load", COLOUR))
    box, key, rig = marked(bpy.data.objects.new("Load", mesh)), performance.blocking.keys[0], poser.rig
    home_collection(rig).objects.link(box)
    if load.grip in HAND:
        carrier = poser.names.joints[f"hand.{HAND[load.grip]}"]
    else:
        carrier = rig.data.bones[poser.names.controls["shoulder.L"]].parent.name
    box.parent, box.parent_type, box.parent_bone = rig, "BONE", carrier
    bpy.context.scene.frame_set(key.frame)
    placed = np.eye(4)
    placed[:3, 3], placed[:3, :3] = load.place(
        body, performance.motion.at(key.pose_time).moved(-performance.removed(key.frame))
    )
    box.matrix_world = Matrix(placed.tolist())
