"""The sidebar of the 3D view."""

import textwrap

import bpy

from refpipe.addon.afterwards import failures
from refpipe.addon.blocking_operators import Blocks, warm_up
from refpipe.addon.loading import current_result, selected_rig
from refpipe.addon.pushing import Slider
from refpipe.addon.review_operators import key_markers
from refpipe.blender.rigs.rigify.generate import is_generated

PIXELS_A_LETTER = 7.0


def _paragraph(context: bpy.types.Context, layout: bpy.types.UILayout, text: str) -> None:
    letters = max(20, int(context.region.width / context.preferences.system.ui_scale / PIXELS_A_LETTER) - 6)
    for line in textwrap.wrap(text, letters):
        layout.label(text=line, translate=False)


class _Sidebar(bpy.types.Panel):
    bl_space_type, bl_region_type, bl_category = "VIEW_3D", "UI", "refpipe"


class BlockPanel(_Sidebar):
    bl_idname, bl_label = "REFPIPE_PT_block", "Block"

    def draw(self, context: bpy.types.Context) -> None:
        layout, state, rig = self.layout, context.scene.refpipe, selected_rig(context)
        layout.use_property_split, layout.use_property_decorate = True, False
        layout.label(text=rig.name if rig else "Select a rig", icon="ARMATURE_DATA", translate=False)
        if rig and not is_generated(rig):
            layout.operator("refpipe.add_controls", icon="CON_KINEMATIC")
        column = layout.column(align=True)
        for name in ("clip", "start", "end", "arms", "legs", "hands", "interpolation", "bone_map"):
            column.prop(state, name)
        if run := Blocks.running:
            row = layout.row(align=True)
            row.progress(factor=run.share, text=run.stage)
            row.operator("refpipe.cancel", text="", icon="X")
        else:
            layout.operator("refpipe.block", icon="PLAY")
        layout.operator("refpipe.load", icon="FILE_FOLDER")
        if Blocks.mismatch:
            _paragraph(context, layout.box().column(align=True), Blocks.mismatch)


class ReviewPanel(_Sidebar):
    bl_idname, bl_label = "REFPIPE_PT_review", "Review"

    def draw(self, context: bpy.types.Context) -> None:
        layout, result = self.layout, current_result(context.scene)
        if result is None:
            layout.label(text="Its folder has moved" if context.scene.refpipe.folder else "Nothing is loaded")
            return
        passed = [marker for marker in key_markers(context) if marker.frame <= context.scene.frame_current]
        row = layout.row(align=True)
        row.operator("refpipe.step", text="", icon="PREV_KEYFRAME").forward = False
        row.label(
            text=f"  {passed[-1].name} ({passed[-1].frame})" if passed else "  No key yet", translate=False
        )
        row.operator("refpipe.step", text="", icon="NEXT_KEYFRAME").forward = True
        layout.label(text="Key pose from reference:")
        row = layout.row(align=True)
        row.operator("refpipe.key_pose", text="All", icon="KEY_HLT").only_selected = False
        row.operator("refpipe.key_pose", text="Selected").only_selected = True
        if context.scene.refpipe.review:
            layout.operator("refpipe.show_review", icon="SEQUENCE")
        for warning in result.warnings:
            box, (first, last) = layout.box().column(align=True), result.frames_of(warning)
            box.operator("refpipe.jump", text=f"{warning.code}  {first}-{last}", icon="ERROR").frame = first
            _paragraph(context, box, f"{warning.message} {warning.advice}")
        if not result.warnings:
            layout.label(text="No warnings", icon="CHECKMARK")


class CorrectPanel(_Sidebar):
    bl_idname, bl_label = "REFPIPE_PT_correct", "Correct and Spline"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return current_result(context.scene) is not None

    def draw(self, context: bpy.types.Context) -> None:
        layout, state = self.layout, context.scene.refpipe
        warm_up(context)
        for failure in failures:
            box = layout.box().column(align=True)
            box.alert = True
            _paragraph(context, box, failure)
        doubted = state.doubted_part * (state.doubted_frame == context.scene.frame_current)
        layout.operator(
            "refpipe.next_doubt",
            text=f"Next Doubt (now {doubted})" if doubted else "Next Doubt",
            icon="QUESTION",
        )
        row = layout.row()
        row.scale_y = 1.5
        row.operator("refpipe.follow_edits", icon="POSE_HLT")
        layout.operator("refpipe.flip", icon="ARROW_LEFTRIGHT")
        column = layout.column(align=True)
        column.prop(state, "to_frame")
        row = column.row(align=True)
        for name in ("pin", "hold", "move_key"):
            row.operator(f"refpipe.{name}")
        column.operator_menu_enum("refpipe.touch", "on")
        row = layout.row(align=True)
        row.prop(state, "lens")
        row.operator("refpipe.lens")
        if (result := current_result(context.scene)) and result.framing == "upper":
            layout.row(align=True).operator_enum("refpipe.posture", "posture")
        layout.prop(state, "push", slider=True)
        _paragraph(context, layout, Slider.refusal)
        layout.operator("refpipe.spline", icon="IPO_BEZIER")


CLASSES = (BlockPanel, CorrectPanel, ReviewPanel)
