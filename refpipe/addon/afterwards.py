"""A correction is keyed before its files are written. This brings the scene up to date once they are."""

import secrets
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import bpy

from refpipe.addon import undoing
from refpipe.addon.loading import absolute, placed
from refpipe.addon.worker import KEPT, Correction, Worker
from refpipe.blender.scene.edit import relabel
from refpipe.core.errors import RefpipeError
from refpipe.results.places import existing_versions
from refpipe.results.result import Result, load_result

LOOK_SECONDS = 0.2
IDLE_SECONDS = 900.0  # after which the worker's memory is given back


@dataclass(frozen=True)
class _Awaited:
    correction: Correction
    shown: Result  # its preview, as the scene's markers and labels have it
    revision: undoing.Revision


_awaited: list[_Awaited] = []
failures: list[str] = []  # what kept corrections from being written, until the next one has said so


def _follow_media(home: Path, new: Path) -> None:
    """Show the movies of a run that went beside its folder, as one does while this file holds them open."""
    earlier = {(one / "media").resolve() for one in existing_versions(home) if one != new}

    def followed(_owner: bpy.types.ID, path: str, _meta: object) -> str | None:
        file = absolute(path)
        if file.parent not in earlier or not (now := new / "media" / file.name).exists():
            return None
        return str(bpy.path.relpath(str(now)) if path.startswith("//") and now.drive == file.drive else now)

    if earlier:
        bpy.data.file_path_foreach(followed, flags={"SKIP_PACKED", "SKIP_LINKED", "RELOAD_EDITED"})


def _take_in(correction: Correction, shown: Result) -> None:
    correction.preview.cleanup()
    if correction.error:
        failures.append(
            "A correction was keyed but could not be written, so its poses now count as your own. "
            f"{correction.error} Then undo it, and correct again."
        )
    showing = [scene for scene in bpy.data.scenes if KEPT.get(scene.refpipe.correction) is correction]
    if correction.home and correction.out and showing:
        for scene in showing:  # for an automatic save, which gives no notice
            scene.refpipe.folder = str(correction.out)
        _follow_media(correction.home, correction.out)
        with suppress(RefpipeError):  # the folder has gone already, which the panel says
            result = placed(load_result(correction.out), shown.blocking.timeline.fps, shown.stage.first)
            for scene in bpy.data.scenes:
                relabel(scene, shown, result)


def catch_up(wait: bool = False) -> None:
    """Take in each correction whose files are written by now."""
    while _awaited and _awaited[0].correction.ended.wait(None if wait else 0):
        one = _awaited.pop(0)
        if one.correction.out:
            undoing.written(one.revision, one.correction.out)
        _take_in(one.correction, one.shown)
        for window in bpy.context.window_manager.windows:
            for area in window.screen.areas:
                area.tag_redraw()


def _look() -> float | None:
    catch_up()
    return LOOK_SECONDS if _awaited else None


def _rest() -> float | None:
    if Worker.current and (
        not Worker.current.is_idle or time.monotonic() - Worker.current.used_at < IDLE_SECONDS
    ):
        return IDLE_SECONDS
    Worker.dismiss()
    return None


def worker_of(program: str) -> Worker:
    if not bpy.app.timers.is_registered(_rest):
        bpy.app.timers.register(_rest, first_interval=IDLE_SECONDS, persistent=True)
    return Worker.of(program)


def keep(scene: bpy.types.Scene, correction: Correction, earlier: undoing.Snapshot, shown: Result) -> None:
    """Have a correction written, now that the scene shows it in place of the `earlier` result."""
    undoing.supersede(scene, earlier)
    correction.before = KEPT.get(scene.refpipe.correction)
    scene.refpipe.correction = mark = secrets.token_hex(8)
    KEPT[mark] = correction
    _awaited.append(_Awaited(correction, shown, undoing.revision_of(scene)))
    correction.decide(keep=True)
    if not bpy.app.timers.is_registered(_look):
        bpy.app.timers.register(_look, first_interval=LOOK_SECONDS, persistent=True)


def _before_saving(*_: object) -> None:
    """A saved file must name the folder that its corrections went to, and may itself be in that folder."""
    catch_up(wait=True)
    for state in (
        scene.refpipe for scene in bpy.data.scenes if scene.refpipe.correction and not scene.library
    ):
        state.folder, state.correction = state.folder, ""
    for scene in bpy.data.scenes:
        undoing.take_back(scene)


def _before_opening(*_: object) -> None:
    """The file that is opened may be one that is being replaced."""
    catch_up(wait=True)
    undoing.forget()


def register() -> None:
    bpy.app.handlers.save_pre.append(bpy.app.handlers.persistent(_before_saving))
    bpy.app.handlers.load_pre.append(bpy.app.handlers.persistent(_before_opening))


def unregister() -> None:
    bpy.app.handlers.save_pre.remove(_before_saving)
    bpy.app.handlers.load_pre.remove(_before_opening)
    for timer in filter(bpy.app.timers.is_registered, (_look, _rest)):
        bpy.app.timers.unregister(timer)
    Worker.dismiss()
