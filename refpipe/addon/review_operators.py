"""The operators that move through a result, and show it."""

from typing import ClassVar

import bpy

from refpipe.addon.loading import selected_rig


def key_markers(context: bpy.types.Context) -> list[bpy.types.TimelineMarker]:
    rig = selected_rig(context)
    action = rig and rig.animation_data and rig.animation_data.action
    return sorted(action.pose_markers, key=lambda marker: marker.frame) if action else []


def go_to(context: bpy.types.Context, frame: int) -> set[str]:
    for review in filter(None, (context.scene.refpipe.review, context.workspace.sequencer_scene)):
        review.frame_current = frame
    context.scene.frame_set(frame)
    return {"FINISHED"}


class Step(bpy.types.Operator):
    """Go to the next or the previous key pose"""

    bl_idname, bl_label = "refpipe.step", "Step Through Keys"
    bl_options: ClassVar = {"UNDO"}

    forward: bpy.props.BoolProperty(default=True)

    def execute(self, context: bpy.types.Context) -> set[str]:
        now, frames = context.scene.frame_current, [marker.frame for marker in key_markers(context)]
        ahead = (
            [frame for frame in frames if frame > now]
            if self.forward
            else [frame for frame in reversed(frames) if frame < now]
        )
        if not ahead:
            self.report({"INFO"}, "No more keys that way")
            return {"CANCELLED"}
        return go_to(context, ahead[0])


class Jump(bpy.types.Operator):
    """Go to the first frame of this warning"""

    bl_idname, bl_label = "refpipe.jump", "Jump to Warning"
    bl_options: ClassVar = {"UNDO"}

    frame: bpy.props.IntProperty()

    def execute(self, context: bpy.types.Context) -> set[str]:
        return go_to(context, self.frame)


class ShowReview(bpy.types.Operator):
    """Open the review edit in a new window"""

    bl_idname, bl_label = "refpipe.show_review", "Show Review"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return context.scene.refpipe.review is not None

    def execute(self, context: bpy.types.Context) -> set[str]:
        review = context.workspace.sequencer_scene = context.scene.refpipe.review
        review.frame_current = context.scene.frame_current
        bpy.ops.wm.window_new()
        area = context.window_manager.windows[-1].screen.areas[0]
        area.type = "SEQUENCE_EDITOR"
        area.spaces[0].view_type = "SEQUENCER_PREVIEW"
        return {"FINISHED"}


CLASSES = (Step, Jump, ShowReview)
