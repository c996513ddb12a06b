"""The operators that correct a result, on the selected control and the current frame, and that spline it."""

from dataclasses import replace
from pathlib import Path

import bpy

from refpipe.addon.blocking_operators import Blocks, OnRig, block_command
from refpipe.addon.loading import absolute, blocked_for, current_result, placed, selected_rig
from refpipe.addon.review_operators import go_to
from refpipe.addon.running import Run
from refpipe.blender import apply
from refpipe.blender.keying.handwork.edits import Edits
from refpipe.blender.keying.handwork.respline import SOURCE, performance_on, respline
from refpipe.blender.rigs.kinds import rig_for
from refpipe.blender.rigs.protocol import Rig
from refpipe.blender.scene.edit import relabel
from refpipe.blender.scene.reference import rate_of
from refpipe.blocking.amend import Amendments, amended, with_poses_on
from refpipe.core.errors import RefpipeError, UsageError
from refpipe.results.blocked import Blocked
from refpipe.results.handwork import HandPose
from refpipe.results.places import first_version
from refpipe.results.result import Result, load_result


def _loaded(context: bpy.types.Context) -> tuple[Rig, Result, Blocked]:
    armature, result = selected_rig(context), current_result(context.scene)
    if armature is None or result is None:
        raise RefpipeError(
            "There is no reference in this scene, or its folder has moved.", "Block a clip, or load a result."
        )
    blocked = blocked_for(result, context.scene)
    return rig_for(armature, blocked.options.bone_map), result, blocked


def _moment(result: Result, frame: int) -> str:
    """Return a frame as a time of the clip, which holds wherever the result was put in the scene."""
    times = {key.frame: key.time for key in result.keys}
    return f"{max(times.get(frame, float(result.blocking.timeline.time(frame))), 0):.3f}s"


def _selected_part(rig: Rig) -> str:
    active = rig.armature.data.bones.active
    if part := active and rig.part_of(active.name):
        return str(part)
    raise UsageError(
        "No control of the body is selected.", "In Pose mode, select one of the part to correct."
    )


def _follow_media(old: Path, new: Path) -> None:
    """Show the movies of a run that went beside its folder, as one does while this file holds them open."""

    def followed(_owner: bpy.types.ID, path: str, _meta: object) -> str | None:
        file = absolute(path)
        if file.parent != (old / "media").resolve() or not (now := new / "media" / file.name).exists():
            return None
        return str(bpy.path.relpath(str(now)) if path.startswith("//") and now.drive == file.drive else now)

    if old != new and first_version(old) == first_version(new):
        bpy.data.file_path_foreach(followed, flags={"SKIP_PACKED", "SKIP_LINKED", "RELOAD_EDITED"})


class Correct(Blocks):
    """Blocks the clip again with one more correction, into a new action. Poses changed by hand are kept."""

    def correction(self, rig: Rig, result: Result, frame: int) -> str:
        raise NotImplementedError

    def start(self, context: bpy.types.Context) -> Run:
        rig, result, _ = _loaded(context)
        if not result.clip or result.blocking.cycle_frames:
            raise UsageError("Only a shot from footage can be corrected.", "Block its clip again first.")
        correction = self.correction(rig, result, context.scene.frame_current)
        return Run([*block_command(context, result.clip.resolve()), f"--again={result.folder}", correction])

    def prepare(self, context: bpy.types.Context) -> None:
        """Find the hand's work now: the run replaces the motion that it is told from."""
        rig, _, self._blocked = _loaded(context)
        action = rig.armature.animation_data and rig.armature.animation_data.action
        if source := action and action.get(SOURCE):
            raise UsageError(
                "This action is a spline pass.", f"Assign the blocking '{source}', and correct that."
            )
        performance = performance_on(rig, self._blocked)
        self._edits, self._to = (
            Edits.of(rig, performance).by_hand(rig, performance.blocking),
            context.scene.refpipe.to_frame,
        )

    def carried(self, poses: dict[int, HandPose], _frame: int) -> dict[int, HandPose]:
        """Return the hand's poses on the frames that they have after this correction."""
        return poses

    def bring_in(
        self, context: bpy.types.Context, armature: bpy.types.Object, folder: Path, frame: int
    ) -> set[str]:
        scene, state, old = context.scene, context.scene.refpipe, self._blocked
        result = placed(load_result(folder), rate_of(scene), old.stage.first)
        kept = self.carried(self._edits.poses, frame)
        blocking = with_poses_on(result.blocking, result.motion(), kept, self._edits.removed)
        result = replace(result, moves=(replace(result.moves[0], blocking=blocking),))
        options = replace(result.options, bone_map=old.options.bone_map)
        apply.key_rig(armature, replace(result, options=options), handwork=replace(self._edits, poses=kept))
        _follow_media(old.folder, folder)
        for shown in bpy.data.scenes:
            relabel(shown, old, result)
        state.folder, state.fps, state.first_frame = str(folder), rate_of(scene), old.stage.first
        scene.frame_set(frame)
        flips = [note for note in result.notes if note.code == "part-flipped"]
        for caution in (
            *flips[-1:] * isinstance(self, Flip),
            *(w for w in result.warnings if w.code in ("pin-not-held", "correction-not-applied")),
        ):
            self.report({"INFO"}, caution.message)
        return {"FINISHED"}


class Flip(Correct):
    """The selected part points the other way in depth: solve it again around this frame"""

    bl_idname, bl_label = "refpipe.flip", "Flip Depth"

    def correction(self, rig: Rig, result: Result, frame: int) -> str:
        part = _selected_part(rig).replace("hand", "arm").replace("foot", "leg")
        return f"--flip={part}:{_moment(result, frame)}"


class Pin(Correct):
    """Keep the selected hand, knee or foot where it is, from this frame until the one given"""

    bl_idname, bl_label = "refpipe.pin", "Pin"

    def correction(self, rig: Rig, result: Result, frame: int) -> str:
        part = _selected_part(rig).replace("leg", "knee")  # a foot has controls of its own
        return f"--pin={part}:{_moment(result, frame)}:{_moment(result, _until(result, frame))}"


class Hold(Correct):
    """Hold this frame's pose until the frame given"""

    bl_idname, bl_label = "refpipe.hold", "Hold"

    def correction(self, _rig: Rig, result: Result, frame: int) -> str:
        return f"--hold={_moment(result, frame)}:{_moment(result, _until(result, frame))}"

    def carried(self, poses: dict[int, HandPose], frame: int) -> dict[int, HandPose]:
        outside = {at: pose for at, pose in poses.items() if not frame < at <= self._to}
        return outside | ({self._to: poses[frame]} if frame in poses else {})


class MoveKey(Correct):
    """Move this frame's key to the frame given"""

    bl_idname, bl_label = "refpipe.move_key", "Move Key"

    def correction(self, _rig: Rig, result: Result, frame: int) -> str:
        if all(key.frame != frame for key in result.keys):
            raise UsageError(f"There is no key on frame {frame}.", "Step to the key first.")
        to = _until(result, frame, later=False)
        amended(result.blocking, result.motion(), Amendments(move=[(frame, to)]))  # which explains a clash
        return f"--move-key={_moment(result, frame)}:{_moment(result, to)}"

    def carried(self, poses: dict[int, HandPose], frame: int) -> dict[int, HandPose]:
        return {self._to if at == frame else at: pose for at, pose in poses.items()}


def _until(result: Result, frame: int, later: bool = True) -> int:
    to = int(bpy.context.scene.refpipe.to_frame)
    first = frame + 1 if later else result.stage.first
    if not first <= to <= result.stage.last:
        raise UsageError(f"To frame is {to}.", f"Set it between {first} and {result.stage.last}.")
    return to


class NextDoubt(OnRig):
    """Go to the next limb that refpipe doubts, and select its controls"""

    bl_idname, bl_label = "refpipe.next_doubt", "Next Doubt"

    def work(self, context: bpy.types.Context) -> set[str]:
        rig, result, _ = _loaded(context)
        state, frame = context.scene.refpipe, context.scene.frame_current
        doubts = [
            (key.frame, part) for key in result.keys if key.kind != "hold" for part in sorted(key.doubts)
        ]
        if not doubts:
            self.report({"INFO"}, "Nothing is doubted")
            return {"CANCELLED"}
        here = frame, state.doubted_part if state.doubted_frame == frame else ""
        state.doubted_frame, state.doubted_part = next((doubt for doubt in doubts if doubt > here), doubts[0])
        controls, bones = rig.controls_of(state.doubted_part), rig.armature.data.bones
        for bone in rig.armature.pose.bones:
            bone.select = bone.name in controls
        bones.active = bones[min(name for name in controls if rig.part_of(name) == state.doubted_part)]
        self.report({"INFO"}, f"Check {state.doubted_part} on frame {state.doubted_frame}")
        return go_to(context, state.doubted_frame)


class Spline(OnRig):
    """Spline the keys as they are now into a new action, with contacts planted and holds kept"""

    bl_idname, bl_label = "refpipe.spline", "Spline"

    def work(self, context: bpy.types.Context) -> set[str]:
        (rig, _, blocked), frame = _loaded(context), context.scene.frame_current
        action, notes = respline(rig, blocked)
        self.report({"INFO"}, f"Splined into '{action.name}'")
        for note in notes:
            self.report({"WARNING"}, f"{note.message} {note.advice}")
        context.scene.frame_set(frame)
        return {"FINISHED"}


CLASSES = (Flip, Pin, Hold, MoveKey, NextDoubt, Spline)
