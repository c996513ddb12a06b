"""The operators that key the rig."""

import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, ClassVar

import bpy

from refpipe.addon.afterwards import catch_up, worker_of
from refpipe.addon.cast import subject_flags
from refpipe.addon.loading import absolute, blocked_for, current_result, load, selected_rig
from refpipe.addon.properties import EXTENSION
from refpipe.addon.running import Run, find_program
from refpipe.addon.versions import version_mismatch
from refpipe.addon.worker import Correction, Worker
from refpipe.blender.equipping import with_controls
from refpipe.blender.keying.handwork.respline import performance_on
from refpipe.blender.keying.handwork.single_pose import key_frame
from refpipe.blender.rigs.kinds import rig_for
from refpipe.blender.scene.reference import rate_of
from refpipe.blender.scene.workspaces import select_rig
from refpipe.blender.shot.actions import base_named
from refpipe.blender.shot.ownership import posed_bones
from refpipe.blender.shot.scenery import set_piece
from refpipe.blender.shot.staging import Staging
from refpipe.core.caution import Caution
from refpipe.core.errors import RefpipeError, UsageError

# The command blocks on the mannequin. The action and the set are here, so the add-on fits its result.
DEFER_SHOT = "--defer-shot"
POLL_SECONDS = 0.02

ALL_IS_WELL = ("controls-added", "bones-matched")


class OnRig(bpy.types.Operator):
    bl_options: ClassVar = {"UNDO"}

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        cls.poll_message_set("Select a rig, in Object or Pose mode")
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

    def tell(self, notes: Sequence[Caution]) -> None:
        for note in notes:
            self.report({"INFO" if note.code in ALL_IS_WELL else "WARNING"}, f"{note.message} {note.advice}")

    def bring_in(
        self, context: bpy.types.Context, armature: bpy.types.Object, folder: Path, frame: int
    ) -> set[str]:
        catch_up(wait=True)  # it may be this folder that is being written
        self.tell(load(context, armature, folder, frame))
        warm_up(context)
        return {"FINISHED"}


def program_of(context: bpy.types.Context) -> str:
    return find_program(bpy.path.abspath(context.preferences.addons[EXTENSION].preferences.program))


def warm_up(context: bpy.types.Context) -> None:
    """Have the worker load before the first correction. If it cannot, that one says why."""
    result = None if Worker.current else current_result(context.scene)
    if (
        result
        and result.clip
        and not result.blocking.cycle_frames
        and EXTENSION in context.preferences.addons
    ):
        with suppress(RefpipeError, OSError):
            worker_of(program := program_of(context))
            threading.Thread(target=version_mismatch, args=(program,), daemon=True).start()


def block_arguments(context: bpy.types.Context, clip: Path) -> list[str]:
    fps = rate_of(context.scene)
    # A folder for each rate: this file shows its media, which a run at another rate would replace.
    out = clip.with_name(f"{clip.name}.{fps:.5g}fps.refpipe")
    return [str(clip), "--rig=rigify", f"--fps={fps}", f"--out={out}", DEFER_SHOT]


class Blocks(OnRig):
    """Runs `refpipe block` in the background, and then keys the rig."""

    running: ClassVar[Run | Correction | None] = None
    mismatch: ClassVar[str] = ""  # of versions, at the last run

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return Blocks.running is None and super().poll(context)

    def prepare(self, context: bpy.types.Context) -> None:
        """Do what must be done before the run, and refuse now what would fail after it."""

    def start(self, context: bpy.types.Context) -> Run | Correction:
        raise NotImplementedError

    def _start(self, context: bpy.types.Context) -> Run | Correction:
        scene, rig = context.scene, selected_rig(context)
        assert rig
        self._rig, self._scene, self._frame = rig.name, scene.name, scene.frame_current
        Blocks.mismatch = version_mismatch(program_of(context))
        if Blocks.mismatch:
            self.report({"WARNING"}, Blocks.mismatch)
        self.prepare(context)
        return self.start(context)

    def _armature(self, context: bpy.types.Context, remedy: str) -> bpy.types.Object:
        rig = context.scene.objects.get(self._rig)
        if rig is None or context.scene.name != self._scene or context.mode not in ("OBJECT", "POSE"):
            raise RefpipeError(f"'{self._rig}' can no longer be keyed from here.", remedy)
        return rig

    def _finish(self, context: bpy.types.Context, run: Run | Correction) -> set[str]:
        folder = run.folder()
        rig = self._armature(context, f"Select it, and load {folder}.")
        return self.bring_in(context, rig, folder, self._frame)

    def work(self, context: bpy.types.Context) -> set[str]:
        """From a script, wait for the run."""
        return self._finish(context, self._start(context))

    def _begin(self, context: bpy.types.Context) -> set[str]:
        Blocks.running = self._start(context)
        self._shown = "", 0.0
        self._timer = context.window_manager.event_timer_add(POLL_SECONDS, window=context.window)
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def invoke(self, context: bpy.types.Context, _event: bpy.types.Event) -> set[str]:
        return self.guarded(self._begin, context)

    def modal(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        if event.type != "TIMER":
            return {"PASS_THROUGH"}
        run = Blocks.running
        progress = (run.stage, round(run.share, 2)) if run and not run.done else None
        if progress != self._shown:
            for area in context.screen.areas:
                area.tag_redraw()
        if progress:
            self._shown = progress
            return {"PASS_THROUGH"}
        context.window_manager.event_timer_remove(self._timer)
        Blocks.running = None
        if run is None or run.cancelled:
            self.report({"INFO"}, "Blocking was cancelled")
            return {"CANCELLED"}
        return self.guarded(lambda now: self._finish(now, run), context)

    def cancel(self, context: bpy.types.Context) -> None:
        context.window_manager.event_timer_remove(self._timer)
        stop_running()


class Block(Blocks):
    """Block the clip onto the selected rig, at the scene's rate, from the current frame"""

    bl_idname, bl_label = "refpipe.block", "Block onto Rig"

    def prepare(self, context: bpy.types.Context) -> None:
        state = context.scene.refpipe
        if not state.clip:
            raise RefpipeError("No clip is chosen.", "Pick one in the Clip field.")
        rig = rig_for(selected_rig(context), absolute(state.bone_map) if state.bone_map else None)
        if state.into:
            base_named(rig.armature, state.into_action.name if state.into_action else "")
        if state.ground:
            set_piece(rig.armature, state.ground.name)

    def start(self, context: bpy.types.Context) -> Run:
        state = context.scene.refpipe
        flags = [f"--{name}={getattr(state, name)}" for name in ("arms", "legs", "hands", "interpolation")]
        flags += [f"--{name}={at:.3f}" for name in ("start", "end") if (at := getattr(state, name))]
        flags += subject_flags(context.scene, selected_rig(context))
        return Run([program_of(context), "block", *block_arguments(context, absolute(state.clip)), *flags])


def stop_running() -> None:
    if Blocks.running:
        Blocks.running.cancel()
    Blocks.running = None


class Cancel(bpy.types.Operator):
    """Stop blocking. Nothing is keyed"""

    bl_idname, bl_label = "refpipe.cancel", "Cancel"

    def execute(self, _context: bpy.types.Context) -> set[str]:
        stop_running()
        return {"FINISHED"}


class Load(OnRig):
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


class KeyPose(OnRig):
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
        measured = rig_for(rig, blocked_for(result, context.scene).options.bone_map)
        performance = performance_on(measured, blocked_for(result, context.scene))
        chosen = {bone.name for bone in rig.pose.bones if bone.select} if self.only_selected else None
        frame, staging = context.scene.frame_current, Staging.on(rig)
        if opening := staging and staging.opening:
            if frame not in opening.frames:
                span = f"{opening.frames[0]} to {opening.frames[-1]}"
                raise UsageError(f"Frame {frame} is not the take's.", f"It was keyed into frames {span}.")
            posed = {bone.name for bone in posed_bones(measured, opening.parts)}
            chosen = posed if chosen is None else chosen & posed
        key_frame(measured, performance, frame, chosen)
        return {"FINISHED"}


class AddControls(OnRig):
    """Give the selected skeleton a Rigify control rig, which drives its own bones"""

    bl_idname, bl_label = "refpipe.add_controls", "Add Controls"

    def work(self, context: bpy.types.Context) -> set[str]:
        own = context.scene.refpipe.bone_map
        found = rig_for(selected_rig(context), absolute(own) if own else None)
        rig, notes = with_controls(found)
        if rig is not found:
            notes += rig.prepare()
            select_rig(rig.armature, rig.centre)
        self.tell(notes)
        return {"CANCELLED" if rig is found else "FINISHED"}


CLASSES = (AddControls, Block, Cancel, Load, KeyPose)
