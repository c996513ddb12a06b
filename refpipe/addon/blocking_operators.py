"""The operators that key the rig."""

from pathlib import Path
from typing import Any, ClassVar

import bpy

from refpipe.addon.loading import absolute, current_result, load, plan_for, selected_rig
from refpipe.addon.properties import EXTENSION
from refpipe.addon.running import Run, find_program
from refpipe.blender.keying.action import key_frame
from refpipe.blender.keying.performance import Performance
from refpipe.blender.rigs.kinds import rig_for
from refpipe.blender.scene.reference import rate_of
from refpipe.core.errors import RefpipeError


class _OnRig(bpy.types.Operator):
    bl_options: ClassVar = {"UNDO"}

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        cls.poll_message_set("Select a Rigify rig, in Object or Pose mode")
        return bool(selected_rig(context)) and context.mode in ("OBJECT", "POSE")

    def work(self, context: bpy.types.Context) -> set[str]:
        raise NotImplementedError

    def guarded(self, step: Any, context: bpy.types.Context) -> set[str]:
        try:
            return set(step(context))
        except (RefpipeError, OSError) as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}

    def execute(self, context: bpy.types.Context) -> set[str]:
        return self.guarded(self.work, context)

    def bring_in(
        self, context: bpy.types.Context, rig: bpy.types.Object, folder: Path, frame: int
    ) -> set[str]:
        for note in load(context, rig, folder, frame):
            self.report({"WARNING"}, f"{note.message} {note.advice}")
        return {"FINISHED"}


class Block(_OnRig):
    """Block the clip onto the selected rig, at the scene's rate, from the current frame"""

    bl_idname, bl_label = "refpipe.block", "Block onto Rig"
    running: ClassVar[Run | None] = None

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return Block.running is None and super().poll(context)

    def _start(self, context: bpy.types.Context) -> Run:
        scene, state, rig = context.scene, context.scene.refpipe, selected_rig(context)
        assert rig
        if not state.clip:
            raise RefpipeError("No clip is chosen.", "Pick one in the Clip field.")
        rig_for(rig, str(absolute(state.bone_map)) if state.bone_map else None)  # refuse it before the wait
        clip, fps = absolute(state.clip), rate_of(scene)
        self._rig, self._scene, self._frame = rig.name, scene.name, scene.frame_current
        # A folder for each rate: this file shows its media, which a run at another rate would replace.
        out = clip.with_name(f"{clip.name}.{fps:.5g}fps.refpipe")
        flags = [f"--{name}={getattr(state, name)}" for name in ("arms", "legs", "hands", "interpolation")]
        program = find_program(bpy.path.abspath(context.preferences.addons[EXTENSION].preferences.program))
        return Run([program, "block", str(clip), "--rig=rigify", f"--fps={fps}", f"--out={out}", *flags])

    def _finish(self, context: bpy.types.Context, run: Run) -> set[str]:
        folder, rig = run.folder(), context.scene.objects.get(self._rig)
        if rig is None or context.scene.name != self._scene or context.mode not in ("OBJECT", "POSE"):
            raise RefpipeError(
                f"'{self._rig}' can no longer be keyed from here.", f"Select it, and load {folder}."
            )
        return self.bring_in(context, rig, folder, self._frame)

    def work(self, context: bpy.types.Context) -> set[str]:
        """From a script, wait for the run."""
        return self._finish(context, self._start(context))

    def _begin(self, context: bpy.types.Context) -> set[str]:
        Block.running = self._start(context)
        self._timer = context.window_manager.event_timer_add(0.25, window=context.window)
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def invoke(self, context: bpy.types.Context, _event: bpy.types.Event) -> set[str]:
        return self.guarded(self._begin, context)

    def modal(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        if event.type != "TIMER":
            return {"PASS_THROUGH"}
        for area in context.screen.areas:
            area.tag_redraw()
        if (run := Block.running) and not run.done:
            return {"PASS_THROUGH"}
        context.window_manager.event_timer_remove(self._timer)
        Block.running = None
        if run is None or run.cancelled:
            self.report({"INFO"}, "Blocking was cancelled")
            return {"CANCELLED"}
        return self.guarded(lambda now: self._finish(now, run), context)

    def cancel(self, context: bpy.types.Context) -> None:
        context.window_manager.event_timer_remove(self._timer)
        stop_running()


def stop_running() -> None:
    if Block.running:
        Block.running.cancel()
    Block.running = None


class Cancel(bpy.types.Operator):
    """Stop blocking. Nothing is keyed"""

    bl_idname, bl_label = "refpipe.cancel", "Cancel"

    def execute(self, _context: bpy.types.Context) -> set[str]:
        stop_running()
        return {"FINISHED"}


class Load(_OnRig):
    """Key a refpipe output folder onto the selected rig from the current frame, and set up its review"""

    bl_idname, bl_label = "refpipe.load", "Load Result"

    directory: bpy.props.StringProperty(subtype="DIR_PATH")

    def invoke(self, context: bpy.types.Context, _event: bpy.types.Event) -> set[str]:
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def work(self, context: bpy.types.Context) -> set[str]:
        return self.bring_in(
            context, selected_rig(context), absolute(self.directory), context.scene.frame_current
        )


class KeyPose(_OnRig):
    """Key the pose from the reference at this frame"""

    bl_idname, bl_label = "refpipe.key_pose", "Key Pose from Reference"

    only_selected: bpy.props.BoolProperty(name="Selected controls only", options={"SKIP_SAVE"})

    def work(self, context: bpy.types.Context) -> set[str]:
        rig, result = selected_rig(context), current_result(context.scene)
        if rig is None or result is None:
            raise RefpipeError(
                "There is no reference in this scene, or its folder has moved.",
                "Block a clip, or load a result.",
            )
        measured = rig_for(rig, plan_for(result, context.scene).options.bone_map)
        action = rig.animation_data and rig.animation_data.action
        take = next(
            (n for n, take in enumerate(result.takes) if action and action.name.startswith(take.name)), 0
        )
        performance = Performance.of(
            result.motion(take), result.takes[take].blocking, measured.rest, result.options
        )
        chosen = {bone.name for bone in rig.pose.bones if bone.select} if self.only_selected else None
        key_frame(measured, performance, context.scene.frame_current, chosen)
        return {"FINISHED"}


CLASSES = (Block, Cancel, Load, KeyPose)
