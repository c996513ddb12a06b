"""Give a character what the settings ask for, before it is keyed."""

from pathlib import Path

import bpy

from refpipe.blender.rigs.kinds import rig_for
from refpipe.blender.rigs.root_bone import add_root, lacks_a_root
from refpipe.core.caution import Caution
from refpipe.core.options import Options


def equipped(
    armature: bpy.types.Object, options: Options, source: Path | None
) -> tuple[bpy.types.Object, list[Caution]]:
    """Return the armature to key, and what was done. `source` is the character's file."""
    notes = []
    # The bones of a library override cannot be changed, so only its exports get the root.
    if options.root_bone and not armature.data.library:
        rig = rig_for(armature, options.bone_map, source)
        notes += [add_root(rig)] if lacks_a_root(rig) else []
    return armature, notes
