"""Give a plain skeleton its control rig. The command and the add-on both go through here."""

from pathlib import Path

import bpy
import numpy as np

from refpipe.blender.rigs.driven.building import build
from refpipe.blender.rigs.driven.layout import layout_of
from refpipe.blender.rigs.driven.rig import ControlRig
from refpipe.blender.rigs.driven.ties import stand_on, tie
from refpipe.blender.rigs.plain.rig import PlainRig
from refpipe.blender.scene.figure import home_collection
from refpipe.blender.scene.marks import DRIVES
from refpipe.blender.scene.shelf import Shelf

DECIMALS = 5  # to which two layouts are the same


def _recalled(path: Path) -> bpy.types.Object:
    """Whatever is appended remembers the file that it came from. Linked and made local, it does not."""
    with bpy.data.libraries.load(str(path), link=True) as (stored, wanted):
        wanted.objects = stored.objects
    (rig,) = (thing for thing in wanted.objects if thing.type == "ARMATURE")
    library, made = rig.library, rig.make_local()
    for kind in (bpy.data.objects, bpy.data.armatures, bpy.data.meshes, bpy.data.texts):
        for owned in [one for one in kind if one.library == library]:
            owned.make_local()
    bpy.data.libraries.remove(library)
    return made


def _generated(skeleton: PlainRig, cache: Path | None) -> bpy.types.Object:
    layout, bending = layout_of(skeleton), len(skeleton.humanoid.spine)
    if cache is None:
        return build(layout, bending)
    spans = np.round([list(vars(span).values()) for span in layout.values()], DECIMALS) + 0.0
    shelf = Shelf(cache, "controls", [bending, *layout, *spans.tolist()])
    if rig := shelf.recall(_recalled):
        return rig
    rig = build(layout, bending)
    # The rig's panel is a script, and a file that holds one opens with a security prompt.
    rig["rig_ui"].use_module = False
    shelf.keep(rig)
    return rig


def add_controls(skeleton: PlainRig, cache: Path | None) -> ControlRig:
    """With no `cache`, as in the animator's own Blender, the rig keeps its panel as Rigify leaves it."""
    skeleton.refuse_tied_hips()
    armature = _generated(skeleton, cache)
    armature.name = armature.data.name = f"{skeleton.armature.name} controls"
    armature[DRIVES], armature.show_in_front = skeleton.armature, True
    home_collection(skeleton.armature).objects.link(armature)
    stand_on(skeleton, armature)
    tie(skeleton, armature)
    skeleton.armature.data.pose_position = "POSE"
    rig = ControlRig(armature, skeleton)
    rig.reset(rig.switches("fk", "ik"))
    bpy.context.view_layer.update()
    return rig
