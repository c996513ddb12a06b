"""The box that stands for a load."""

import bmesh
import bpy
import numpy as np
from mathutils import Matrix

from refpipe.blender.keying.performance import Performance
from refpipe.blender.rigs.protocol import Rig
from refpipe.blender.scene.figure import home_collection, material
from refpipe.blender.scene.marks import marked
from refpipe.body.load import HAND, Load

COLOUR = (200, 60, 50)


def add_prop(rig: Rig, performance: Performance, load: Load) -> None:
    """Hang a box from the bone that carries it, where it is at the first key."""
    mesh, shape, body = bpy.data.meshes.new("Load"), bmesh.new(), performance.motion.body
    bmesh.ops.create_cube(shape, size=1, matrix=Matrix.Diagonal((*load.size(body), 1)))
    shape.to_mesh(mesh)
    shape.free()
    mesh.materials.append(material("Load", COLOUR))
    box, key = marked(bpy.data.objects.new("Load", mesh)), performance.blocking.keys[0]
    home_collection(rig.armature).objects.link(box)
    carrier = rig.joints[f"hand.{HAND[load.grip]}" if load.grip in HAND else "chest"]
    box.parent, box.parent_type, box.parent_bone = rig.armature, "BONE", carrier
    bpy.context.scene.frame_set(key.frame)
    placed = np.eye(4)
    placed[:3, 3], placed[:3, :3] = load.place(
        body, performance.motion.at(key.pose_time).moved(-performance.removed(key.frame))
    )
    box.matrix_world = Matrix(placed.tolist())
