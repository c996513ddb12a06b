"""`--root-bone`: give a skeleton the root that an engine takes its travel from."""

import numpy as np
from mathutils import Vector

from refpipe.blender.rigs.editing import editing
from refpipe.blender.rigs.protocol import Rig
from refpipe.core.caution import Caution
from refpipe.core.rotations import FORWARD, UP

ROOT = "root"
ROOT_LENGTH = 0.3  # in legs


def lacks_a_root(rig: Rig) -> bool:
    """An armature object that stands for one becomes it again in an export."""
    return not (rig.root or rig.object_is_root)


def add_root(rig: Rig) -> Caution:
    """Hang the skeleton from a new bone on the floor. The rig must then be measured again.

    The bone points up, which is no rotation at all in a file with Y up.
    """
    armature, rest = rig.armature, rig.rest
    inward = armature.matrix_world.inverted()
    with editing(armature) as bones:
        tops, root = [bone for bone in bones if not bone.parent], bones.new(ROOT)
        root.head = inward @ Vector(rest.ground)
        root.tail = inward @ Vector(rest.ground + UP * ROOT_LENGTH * rest.body.leg)
        root.align_roll(Vector(np.array(inward.to_3x3()) @ FORWARD))
        root.use_deform, name = False, root.name
        for bone in tops:
            bone.parent = root
    message = f"'{armature.name}' had no root, so it was given the bone '{name}'."
    advice = "Import the character into your engine from the export, since the original lacks that bone."
    return Caution("root-added", message, advice)
