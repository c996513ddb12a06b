"""A list of takes that can be trimmed and reordered, and spliced onto the rig."""

import hashlib
from pathlib import Path
from typing import ClassVar

import bpy
from bpy.props import BoolProperty, CollectionProperty, IntProperty, StringProperty

from refpipe.addon.blocking_operators import DEFER_SHOT, Blocks, program_of
from refpipe.addon.loading import absolute, selected_rig
from refpipe.addon.properties import RELATIVE
from refpipe.addon.running import Run
from refpipe.blender.rigs.kinds import rig_for
from refpipe.blender.scene.reference import rate_of
from refpipe.core.errors import RefpipeError
from refpipe.results.places import SUFFIX
from refpipe.results.result import load_result

# The notes that are of the splice, and not of the mannequin that the command keyed.
TOLD = ("cut-moved", "seam-bridged", "edits-kept", "footage-left-out", "load-left-out")


class Take(bpy.types.PropertyGroup):
    folder: StringProperty(name="Result", subtype="DIR_PATH", options=RELATIVE)
    start: IntProperty(name="Start", description="The first frame to use, as the take numbers them", min=0)
    end: IntProperty(name="End", description="The last frame to use. A loop repeats as far as this", min=0)
    frames: StringProperty(description="The frames that the take has")


class Takes(bpy.types.PropertyGroup):
    takes: CollectionProperty(type=Take)
    active: IntProperty(name="Take")


class _OnTheList(bpy.types.Operator):
    bl_options: ClassVar = {"UNDO"}

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return 0 <= context.scene.refpipe_splice.active < len(context.scene.refpipe_splice.takes)


class AddTake(bpy.types.Operator):
    """Add a refpipe output folder to the takes, whole"""

    bl_idname, bl_label = "refpipe.add_take", "Add Take"
    bl_options: ClassVar = {"UNDO"}

    directory: StringProperty(subtype="DIR_PATH")

    def invoke(self, context: bpy.types.Context, _event: bpy.types.Event) -> set[str]:
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def execute(self, context: bpy.types.Context) -> set[str]:
        try:
            result = load_result(absolute(self.directory))
        except RefpipeError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        state = context.scene.refpipe_splice
        take = state.takes.add()
        take.name, take.folder = result.folder.name.removesuffix(SUFFIX), self.directory
        take.start, take.end = result.frames
        take.frames = (
            f"{'A loop of' if result.blocking.cycle_frames else 'It has'} frames {take.start}-{take.end}"
        )
        state.active = len(state.takes) - 1
        return {"FINISHED"}


class RemoveTake(_OnTheList):
    """Take this one off the list. Its folder stays"""

    bl_idname, bl_label = "refpipe.remove_take", "Remove Take"

    def execute(self, context: bpy.types.Context) -> set[str]:
        state = context.scene.refpipe_splice
        state.takes.remove(state.active)
        state.active = max(min(state.active, len(state.takes) - 1), 0)
        return {"FINISHED"}


class MoveTake(_OnTheList):
    """Play this take earlier, or later"""

    bl_idname, bl_label = "refpipe.move_take", "Move Take"

    later: BoolProperty()

    def execute(self, context: bpy.types.Context) -> set[str]:
        state = context.scene.refpipe_splice
        if not 0 <= (place := state.active + (1 if self.later else -1)) < len(state.takes):
            return {"CANCELLED"}
        state.takes.move(state.active, place)
        state.active = place
        return {"FINISHED"}


class Splice(Blocks):
    """Splice the takes onto the selected rig, at the scene's rate, from the current frame"""

    bl_idname, bl_label = "refpipe.splice", "Splice onto Rig"

    def prepare(self, context: bpy.types.Context) -> None:
        if not context.scene.refpipe_splice.takes:
            raise RefpipeError("There are no takes.", "Add some results to the list.")
        own = context.scene.refpipe.bone_map
        rig_for(selected_rig(context), absolute(own) if own else None)

    def start(self, context: bpy.types.Context) -> Run:
        state, takes = context.scene.refpipe, context.scene.refpipe_splice.takes
        asked = [f"{absolute(take.folder)}:{take.start}:{take.end}" for take in takes]
        asked += [f"--fps={rate_of(context.scene)}", f"--frame-start={max(context.scene.frame_current, 0)}"]
        # Each splice has its own folder: this file shows its media, which another would replace.
        mark = hashlib.sha256(ascii(asked).encode()).hexdigest()[:6]
        out = absolute(takes[0].folder).with_name(f"splice-{mark}{SUFFIX}")
        flags = [f"--{name}={getattr(state, name)}" for name in ("arms", "legs", "interpolation")]
        return Run(
            [program_of(context), "splice", *asked, "--rig=rigify", f"--out={out}", DEFER_SHOT, *flags]
        )

    def bring_in(
        self, context: bpy.types.Context, armature: bpy.types.Object, folder: Path, frame: int
    ) -> set[str]:
        for note in (note for note in load_result(folder).notes if note.code in TOLD):
            self.report({"INFO"}, f"{note.message} {note.advice}")
        return super().bring_in(context, armature, folder, frame)


class TakeList(bpy.types.UIList):
    bl_idname = "REFPIPE_UL_takes"

    def draw_item(
        self,
        _context: bpy.types.Context,
        layout: bpy.types.UILayout,
        _state: Takes,
        take: Take,
        _icon: int,
        _active_state: Takes,
        _active_name: str,
    ) -> None:
        row = layout.split(factor=0.45)
        row.label(text=take.name, translate=False)
        ends = row.row(align=True)
        ends.prop(take, "start", text="")
        ends.prop(take, "end", text="")


class SplicePanel(bpy.types.Panel):
    bl_idname, bl_label = "REFPIPE_PT_splice", "Splice Takes"
    bl_space_type, bl_region_type, bl_category = "VIEW_3D", "UI", "refpipe"
    bl_options: ClassVar = {"DEFAULT_CLOSED"}

    def draw(self, context: bpy.types.Context) -> None:
        state, row = context.scene.refpipe_splice, self.layout.row()
        row.template_list(TakeList.bl_idname, "", state, "takes", state, "active", rows=4, sort_lock=True)
        buttons = row.column(align=True)
        buttons.operator("refpipe.add_take", text="", icon="ADD")
        buttons.operator("refpipe.remove_take", text="", icon="REMOVE")
        buttons.separator()
        buttons.operator("refpipe.move_take", text="", icon="TRIA_UP").later = False
        buttons.operator("refpipe.move_take", text="", icon="TRIA_DOWN").later = True
        if _OnTheList.poll(context):
            self.layout.label(text=state.takes[state.active].frames)
        if run := Blocks.running:
            self.layout.progress(factor=run.share, text=run.stage)
        else:
            self.layout.operator("refpipe.splice", icon="PLAY")


CLASSES = (Take, Takes, AddTake, RemoveTake, MoveTake, Splice, TakeList, SplicePanel)
