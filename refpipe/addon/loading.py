"""Bring a result into the open file: at the scene's rate, from a frame of the animator's choosing."""

from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import bpy

from refpipe.addon import undoing
from refpipe.addon.cast import chosen_rigs, part_of
from refpipe.addon.shot import in_the_shot, judged_in_the_shot
from refpipe.addon.worker import KEPT
from refpipe.blender import apply
from refpipe.blender.cast.keying import key_cast
from refpipe.blender.scene import edit
from refpipe.blender.scene.marks import to_key
from refpipe.blender.scene.reference import rate_of
from refpipe.blender.scene.sound import add_sound
from refpipe.blender.shot.camera import judge_silhouettes_from
from refpipe.blocking.segment import rescheduled
from refpipe.core.blocking import Blocking, exact_rate
from refpipe.core.caution import Caution
from refpipe.core.errors import RefpipeError, UsageError
from refpipe.results.blocked import Blocked, ReviewSpan
from refpipe.results.bone_map import with_bone_map
from refpipe.results.handwork import NO_HANDWORK
from refpipe.results.result import JSON, Result, load_result


def absolute(path: str) -> Path:
    return Path(bpy.path.abspath(path)).resolve()


def selected_rig(context: bpy.types.Context) -> bpy.types.Object | None:
    """Return the active armature, or the one that moves the active mesh, or the controls of either."""
    thing = context.active_object
    armature = thing and (thing if thing.type == "ARMATURE" else thing.find_armature())
    return armature and to_key(armature)


def _placed(result: Result, fps: float, first_frame: int) -> Result:
    stage = result.stage

    def moved(old: Blocking) -> Blocking:
        new = rescheduled(old, fps, stage.first, first_frame)

        def now(frame: int) -> int:
            return new.timeline.nearest_frame(float(old.timeline.time(frame)))

        return replace(new, checks=tuple(replace(c, start=now(c.start), end=now(c.end)) for c in old.checks))

    moves = tuple(replace(move, blocking=moved(move.blocking)) for move in result.moves)
    old, new = result.blocking, moves[0].blocking
    last = max(new.timeline.nearest_frame(float(old.timeline.time(stage.last))), new.keys[-1].frame)
    return replace(
        result,
        moves=moves,
        stage=ReviewSpan(first_frame, new.keys[-1].frame - 1 if new.cycle_frames else last, stage.size),
        unreadable=tuple(
            now.frame for was, now in zip(old.keys, new.keys, strict=False) if was.frame in result.unreadable
        ),
    )


def placed(result: Result, fps: float, first_frame: int) -> Result:
    """Return a result as it plays at this rate, with its review starting on this frame."""
    parts = [_placed(part, fps, first_frame) for part in result.each()]
    cast = tuple(
        replace(one, move=part.moves[0], unreadable=part.unreadable)
        for one, part in zip(result.cast, parts, strict=False)
    )
    return replace(
        parts[0], cast=cast, stage=max((part.stage for part in parts), key=lambda stage: stage.last)
    )


@lru_cache(4)
def _read(folder: Path, _written: int, fps: float, first_frame: int) -> Result:
    result = load_result(folder)
    return placed(result, float(exact_rate(fps)), first_frame) if fps else result


def blocked_for(result: Result, scene: bpy.types.Scene) -> Blocked:
    """The result's own bone map is for the rig that it was made on, which may not be this one."""
    own = scene.refpipe.bone_map
    if not own and result.folder == absolute("//"):
        return with_bone_map(result)
    return replace(result, options=replace(result.options, bone_map=absolute(own) if own else None))


def current_result(scene: bpy.types.Scene) -> Result | None:
    """Return the result that was loaded into this scene, or else the one that the open file is part of."""
    state = scene.refpipe
    if earlier := undoing.undone_to(scene):
        return part_of(earlier, selected_rig(bpy.context)) if earlier.cast else earlier
    correction = KEPT.get(state.correction)
    if correction and correction.home and not correction.ended.is_set():
        folder, home = Path(correction.preview.name), correction.home
    elif state.folder or bpy.data.filepath:
        folder = home = absolute(state.folder or "//")
    else:
        return None
    try:
        result = _read(folder, (folder / JSON).stat().st_mtime_ns, state.fps, state.first_frame)
    except (OSError, RefpipeError):
        return None
    result = replace(result, folder=home)
    return part_of(result, selected_rig(bpy.context)) if result.cast else result


def load(context: bpy.types.Context, rig: bpy.types.Object, folder: Path, first_frame: int) -> list[Caution]:
    """Key the rig and add the review. Return what the animator should be told."""
    scene, stored = context.scene, load_result(folder)
    fps, was = rate_of(scene), scene.frame_current
    result = placed(stored, fps, first_frame)
    blocked = in_the_shot(blocked_for(result, scene), scene)
    rigs = chosen_rigs(rig, len(result.each()))
    if result.cast and (blocked.options.keys_into or blocked.options.ground):
        raise UsageError(
            "Several performers cannot be keyed into an action, or onto a ground.",
            "Clear both in the Shot panel.",
        )
    keyed, *partners = key_cast(rigs, blocked, [None] * len(rigs), [NO_HANDWORK] * len(rigs))
    result = judged_in_the_shot(result, keyed)
    camera = apply.add_camera(scene, keyed, blocked)
    apply.add_footage(camera, keyed, blocked)
    add_sound(scene, blocked)
    scene.camera = scene.camera or camera
    scene.frame_end = max(scene.frame_end, result.stage.last)
    review = bpy.data.scenes.new("Review")
    edit.build_edit(review, rigs, camera, result, None)
    judge_silhouettes_from(scene, review)
    state = scene.refpipe
    for workspace in bpy.data.workspaces:
        if workspace.sequencer_scene in (None, state.review):
            workspace.sequencer_scene = review
    state.folder, state.fps, state.first_frame, state.review = str(stored.folder), fps, first_frame, review
    state.correction = ""
    undoing.renew(scene)
    scene.frame_set(was)
    told = [*(note for one in (keyed, *partners) for note in one.notes), *keyed.warnings_on(result)]
    if abs(fps / stored.blocking.timeline.fps - 1) > 1e-4:
        message = (
            f"The result is at {stored.blocking.timeline.fps:.5g} fps, so it was retimed to the scene's "
            f"{fps:.5g}."
        )
        told.append(
            Caution(
                "rate-converted",
                message,
                "For footage that is exact to the frame, block the clip at this rate.",
            )
        )
    return told
