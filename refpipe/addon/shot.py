"""The Shot panel: key into the rig's action, and stand on the set."""

from dataclasses import replace

import bpy

from refpipe.blender.apply import Keyed
from refpipe.blender.rigs.protocol import Rig
from refpipe.blender.shot.camera import view_of
from refpipe.blender.shot.scenery import set_piece
from refpipe.body.staging.touches import OBJECT
from refpipe.core.errors import UsageError
from refpipe.results.blocked import Blocked
from refpipe.results.result import Result


def in_the_shot[B: Blocked](blocked: B, scene: bpy.types.Scene) -> B:
    """Add what the panel asks for. Where it says nothing, a result keeps what it was made with."""
    state, options = scene.refpipe, blocked.options
    if state.into:
        name = state.into_action.name if state.into_action else ""
        options = replace(options, into=name, parts=tuple(sorted(state.parts)))
    if state.ground:
        options = replace(options, ground=state.ground.name)
    return replace(blocked, options=options)


def judged_in_the_shot(result: Result, keyed: Keyed) -> Result:
    """Say which keys do not read from the scene's own camera, if it has one."""
    view = view_of(keyed.rig.armature, keyed.performance, result.blocking, with_the_set=False)
    return replace(result, unreadable=view.unreadable) if view else result


def touched_object(rig: Rig, scene: bpy.types.Scene) -> str:
    """Return the panel's object as `--touch` takes it."""
    if not (thing := scene.refpipe.touched):
        raise UsageError("No object is chosen.", "Pick one as the Touch object, in the Shot panel.")
    return f"{OBJECT}{set_piece(rig.armature, thing.name).name}"


class ShotPanel(bpy.types.Panel):
    bl_space_type, bl_region_type, bl_category = "VIEW_3D", "UI", "refpipe"
    bl_idname, bl_label, bl_parent_id = "REFPIPE_PT_shot", "Shot", "REFPIPE_PT_block"

    def draw(self, context: bpy.types.Context) -> None:
        layout, state = self.layout, context.scene.refpipe
        layout.use_property_split, layout.use_property_decorate = True, False
        layout.prop(state, "ground")
        layout.prop(state, "touched")
        layout.prop(state, "into")
        if state.into:
            layout.prop(state, "into_action", placeholder="The current one")
            layout.label(text="Only these parts:" if state.parts else "The whole body, or only:")
            grid = layout.grid_flow(row_major=True, columns=2, align=True)
            grid.use_property_split = False
            grid.prop(state, "parts", expand=True)


CLASSES = (ShotPanel,)
