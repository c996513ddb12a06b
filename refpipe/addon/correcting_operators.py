"""The operators that correct a result, on the selected control and the current frame, and that spline it."""

from dataclasses import replace
from pathlib import Path
from typing import ClassVar

import bpy

from refpipe.addon import afterwards, undoing
from refpipe.addon.blocking_operators import Blocks, OnRig, block_arguments, program_of
from refpipe.addon.cast import numbered
from refpipe.addon.loading import blocked_for, current_result, placed, selected_rig
from refpipe.addon.partners import PartnerWork, key_partners, partner_work, selected_parts, spline_partners
from refpipe.addon.review_operators import go_to
from refpipe.addon.running import Run
from refpipe.addon.shot import judged_in_the_shot, touched_object
from refpipe.addon.things import things_told
from refpipe.addon.worker import Correction
from refpipe.blender import apply
from refpipe.blender.keying.handwork.edits import Edits
from refpipe.blender.keying.handwork.evidence import posed_keys
from refpipe.blender.keying.handwork.respline import SOURCE, performance_on, respline
from refpipe.blender.rigs.kinds import rig_for
from refpipe.blender.rigs.protocol import Rig
from refpipe.blender.scene.edit import relabel
from refpipe.blender.scene.reference import rate_of
from refpipe.blocking.amend import Amendments, amended, with_poses_on
from refpipe.blocking.shared_keys import is_touched
from refpipe.core.blocking import Blocking
from refpipe.core.errors import RefpipeError, UsageError
from refpipe.core.memory import begin_round
from refpipe.results.blocked import Blocked
from refpipe.results.handwork import HandPose
from refpipe.results.result import Result, load_result

OF_CORRECTIONS = (
    "pin-not-held",
    "touch-not-held",
    "correction-fits-worse",
    "correction-not-applied",
    "posture-unused",
)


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


class Correct(Blocks):
    """Blocks the clip again with one more correction, into a new action. Poses changed by hand are kept."""

    reports: ClassVar[tuple[str, ...]] = ()  # the notes that say what it did

    def correction(self, rig: Rig, result: Result, frame: int) -> str:
        raise NotImplementedError

    def flags(self, rig: Rig, result: Result, frame: int) -> list[str]:
        return [self.correction(rig, result, frame)]

    def prepare(self, context: bpy.types.Context) -> None:
        afterwards.catch_up(wait=bool(undoing.undone_to(context.scene)))
        undoing.take_back(context.scene)
        begin_round()
        while afterwards.failures:
            self.report({"WARNING"}, afterwards.failures.pop(0))
        self._measured, self._result, self._blocked = _loaded(context)
        if not self._result.clip or self._result.blocking.cycle_frames:
            raise UsageError("Only a shot from footage can be corrected.", "Block its clip again first.")
        animation = self._measured.armature.animation_data
        if source := animation and animation.action and animation.action.get(SOURCE):
            raise UsageError(
                "This action is a spline pass.", f"Assign the blocking '{source}', and correct that."
            )
        self._to, self._has_handwork = context.scene.refpipe.to_frame, False

    def find_handwork(self) -> None:
        """Tell the hand's work from the motion, before the correction replaces that."""
        if not self._has_handwork:
            rig, self._has_handwork = self._measured, True
            self._performance = performance_on(rig, self._blocked)
            self._found = Edits.of(rig, self._performance)
            self._edits = self._found.by_hand(rig, self._performance.blocking)
            self._partners = partner_work(rig.armature, self._result)
            bpy.context.scene.frame_set(self._frame)

    def start(self, context: bpy.types.Context) -> Correction:
        rig, result = self._measured, self._result
        assert result.clip
        flags = [numbered(one, result) for one in self.flags(rig, result, self._frame)]
        arguments = [*block_arguments(context, result.clip.resolve()), f"--again={result.folder}", *flags]
        with things_told(rig, result, flags[0]):
            self._correction = afterwards.worker_of(program_of(context)).correct(arguments)
        try:
            self.find_handwork()  # while the worker solves
            self._earlier = undoing.Snapshot(result)
        except BaseException:
            self._correction.decide(keep=False)
            raise
        return self._correction

    def _finish(self, context: bpy.types.Context, run: Run | Correction) -> set[str]:
        try:
            folder = run.folder()
            rig = self._armature(context, "Select it, and correct it again.")
            return self.bring_in(context, rig, folder, self._frame)
        finally:
            self._correction.decide(keep=False)  # unless it was keyed, and kept

    def carried(self, poses: dict[int, HandPose], _frame: int) -> dict[int, HandPose]:
        """Return the hand's poses on the frames that they have after this correction."""
        return poses

    def _alike(self, partner: PartnerWork, frame: int) -> PartnerWork:
        """Within a touch a partner's keys change too, and the poses that they were given go with them."""
        old = self._blocked
        if not is_touched(old.of(partner.performer).blocking, old.subjects[old.performer], (frame, self._to)):
            return partner
        return replace(partner, edits=replace(partner.edits, poses=self.carried(partner.edits.poses, frame)))

    def bring_in(
        self, context: bpy.types.Context, armature: bpy.types.Object, folder: Path, frame: int
    ) -> set[str]:
        scene, state, old = context.scene, context.scene.refpipe, self._blocked
        result = placed(load_result(folder), rate_of(scene), old.stage.first)
        key_partners([self._alike(one, frame) for one in self._partners], result)
        result = result.of(old.performer)
        kept = self.carried(self._edits.poses, frame)
        blocking = with_poses_on(result.blocking, result.motion(), kept, self._edits.removed)
        result = replace(result, moves=(replace(result.moves[0], blocking=blocking),))
        options = replace(result.options, bone_map=old.options.bone_map)
        edits = replace(self._edits, poses=kept)
        keyed = apply.key_rig(armature, replace(result, options=options), handwork=edits, way="as-before")
        result = judged_in_the_shot(result, keyed)
        for warning in keyed.warnings_on(result):
            self.report({"WARNING"}, f"{warning.message} {warning.advice}")
        for shown in bpy.data.scenes:
            relabel(shown, old, result)
        state.fps, state.first_frame = rate_of(scene), old.stage.first
        scene.frame_set(frame)
        afterwards.keep(scene, self._correction, self._earlier, result)
        for note in [note for note in result.notes if note.code in self.reports][-len(self.reports) :]:
            self.report({"INFO"}, note.message)
        for warning in (warning for warning in result.warnings if warning.code in OF_CORRECTIONS):
            self.report({"WARNING"}, warning.message)
        return {"FINISHED"}


class FollowEdits(Correct):
    """Keep the poses that you changed, and correct the other keys from them"""

    bl_idname, bl_label = "refpipe.follow_edits", "Follow My Poses"
    reports = ("edits-followed", "edit-is-style")

    def flags(self, rig: Rig, result: Result, _frame: int) -> list[str]:
        self.find_handwork()
        posed = {"": posed_keys(rig, self._performance, self._blocked.scene(), self._found, self._edits)}
        posed |= {f"{result.subjects[one.performer]}/": one.posed() for one in self._partners}
        if not any(posed.values()):
            raise UsageError(
                "No pose has been changed.", "Pose a key that is wrong, key it, and press this again."
            )
        return [
            f"--posed={whose}{pose}:{max(time, 0):.3f}s" for whose, own in posed.items() for time, pose in own
        ]


class Flip(Correct):
    """The selected part points the other way in depth: solve it again around this frame"""

    bl_idname, bl_label = "refpipe.flip", "Flip Depth"
    reports = ("part-flipped",)

    def correction(self, rig: Rig, result: Result, frame: int) -> str:
        part = _selected_part(rig).replace("hand", "arm").replace("foot", "leg")
        return f"--flip={part}:{_moment(result, frame)}"


class Pin(Correct):
    """Keep the selected hand, knee or foot where it is, from this frame until the one given"""

    bl_idname, bl_label = "refpipe.pin", "Pin"

    def correction(self, rig: Rig, result: Result, frame: int) -> str:
        part = _selected_part(rig).replace("leg", "knee")  # a foot has controls of its own
        return f"--pin={part}:{_moment(result, frame)}:{_moment(result, _until(result, frame))}"


class Touch(Correct):
    """From this frame until the one given, the selected part rests on this"""

    bl_idname, bl_label = "refpipe.touch", "Touch"

    on: bpy.props.EnumProperty(
        name="On",
        items=[
            ("floor", "Floor", ""),
            ("support", "Support", "Something that is not in the scene, such as a bar or a seat"),
            ("air", "Air", "Nothing"),
            ("part", "Other Selected Part", "The part whose control was selected before the active one"),
            ("object", "Object of the Set", "The object that is chosen in the Shot panel"),
        ],
    )

    def correction(self, rig: Rig, result: Result, frame: int) -> str:
        part, on = _selected_part(rig), self.on
        on = touched_object(rig, bpy.context.scene) if on == "object" else on
        if on == "part":
            others = {rig.part_of(bone.name) for bone in rig.armature.pose.bones if bone.select} - {
                part,
                None,
            }
            others |= selected_parts(rig.armature, result)
            if len(others) != 1:
                raise UsageError(
                    "Two parts must be selected.", "Select what is touched, and then what touches it."
                )
            on = others.pop()
        is_hips = part == "trunk" and rig.armature.data.bones.active.name == rig.centre
        part = "hips" if is_hips else part.replace("leg", "knee")
        return f"--touch={part}:{on}:{_moment(result, frame)}:{_moment(result, _until(result, frame))}"


class Posture(Correct):
    """Say what a waist-up shot hides"""

    bl_idname, bl_label = "refpipe.posture", "Posture"

    posture: bpy.props.EnumProperty(
        name="Posture", items=[("seated", "Seated", ""), ("standing", "Standing", "")]
    )

    def correction(self, _rig: Rig, _result: Result, _frame: int) -> str:
        return f"--posture={self.posture}"


class Lens(Correct):
    """Solve the clip again for the lens that it was filmed with"""

    bl_idname, bl_label = "refpipe.lens", "Set Lens"

    def correction(self, _rig: Rig, _result: Result, _frame: int) -> str:
        return f"--lens={bpy.context.scene.refpipe.lens:g}"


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


def _doubts(blocking: Blocking) -> list[tuple[int, str, str]]:
    """Return a key in the middle of each check, worst first, and then any doubt that no check lists."""
    keys, stops = [key for key in blocking.keys if key.kind != "hold"], []
    for check in blocking.checks:
        frames = [key.frame for key in keys if check.start <= key.frame <= check.end] or [check.start]
        stops.append((frames[len(frames) // 2], check.part, f": {check.reason}"))
    for key in keys:
        listed = {check.part for check in blocking.checks if check.start <= key.frame <= check.end}
        stops += [(key.frame, part, "") for part in sorted(set(key.doubts) - listed)]
    return list({stop[:2]: stop for stop in stops}.values())


class NextDoubt(OnRig):
    """Go to the next limb that refpipe doubts, worst first, and select its controls"""

    bl_idname, bl_label = "refpipe.next_doubt", "Next Doubt"

    def work(self, context: bpy.types.Context) -> set[str]:
        rig, result, _ = _loaded(context)
        state, doubts = context.scene.refpipe, _doubts(result.blocking)
        if not doubts:
            self.report({"INFO"}, "Nothing is doubted")
            return {"CANCELLED"}
        last = next(
            (n for n, one in enumerate(doubts) if one[:2] == (state.doubted_frame, state.doubted_part)), -1
        )
        state.doubted_frame, state.doubted_part, reason = doubts[(last + 1) % len(doubts)]
        controls, bones = rig.controls_of(state.doubted_part), rig.armature.data.bones
        for bone in rig.armature.pose.bones:
            bone.select = bone.name in controls
        bones.active = bones[min(name for name in controls if rig.part_of(name) == state.doubted_part)]
        self.report({"INFO"}, f"Check {state.doubted_part} on frame {state.doubted_frame}{reason}")
        return go_to(context, state.doubted_frame)


class Spline(OnRig):
    """Spline the keys as they are now into a new action, with contacts planted and holds kept"""

    bl_idname, bl_label = "refpipe.spline", "Spline"

    def work(self, context: bpy.types.Context) -> set[str]:
        (rig, result, blocked), frame = _loaded(context), context.scene.frame_current
        action, notes = respline(rig, blocked)
        notes += spline_partners(rig.armature, result)
        self.report({"INFO"}, f"Splined into '{action.name}'")
        for note in notes:
            self.report({"WARNING"}, f"{note.message} {note.advice}")
        context.scene.frame_set(frame)
        return {"FINISHED"}


CLASSES = (FollowEdits, Flip, Pin, Touch, Posture, Lens, Hold, MoveKey, NextDoubt, Spline)
