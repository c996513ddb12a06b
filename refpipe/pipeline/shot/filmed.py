"""Track and solve every view of a take, by way of an earlier result where there is one."""

import json
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from itertools import zip_longest
from pathlib import Path
from typing import Any

from refpipe.core.errors import FootageError, RefpipeError
from refpipe.core.filmed.clip import Clip
from refpipe.core.filmed.view import Match, View
from refpipe.core.motion import Motion
from refpipe.core.skeleton import Body
from refpipe.footage.files import source_files
from refpipe.pipeline.shot.capture import Capture, FrameListener, follow, open_clip, tracking_key
from refpipe.results import result as files
from refpipe.results.files import digest
from refpipe.results.receipt import is_changed
from refpipe.results.storage import load_motion, load_track, save_motion, save_track
from refpipe.review.raster import png
from refpipe.runtime.progress import Progress
from refpipe.settings.model import MOST_VIEWS, Settings

AS_FILMED = {"start": None, "end": None, "subject": 1, "slowmo": None, "mirror": False, "rotate": None}
STORED = (files.TRACK, files.SOLVED, files.PEOPLE, *map(files.VIEW_TRACK.format, range(2, MOST_VIEWS + 1)))


@dataclass(frozen=True)
class Further:
    """Another phone's clip of the take."""

    name: str
    key: list[Any]  # all that its track was made from
    asked_offset: float | None
    capture: Capture | None  # None if nobody could be followed in it
    match: Match | None = None  # None if it was left out


@dataclass(frozen=True)
class Filmed:
    """A take, tracked and solved."""

    capture: Capture
    solved: Motion
    key: list[Any]  # all that the first view's track was made from
    further: tuple[Further, ...] = ()

    def record(self) -> dict[str, Any]:
        """Return what a later run needs to use these tracks again."""
        views = [
            {"name": view.name, "asked_offset": view.asked_offset, "match": view.match and asdict(view.match)}
            | _track_record(view.key, view.capture)
            for view in self.further
        ]
        return _track_record(self.key, self.capture) | {"views": views}


def _track_record(key: list[Any], capture: Capture | None) -> dict[str, Any]:
    return {
        "tracking": key,
        "turns": capture and capture.turns,
        "other_turns": capture and capture.other_turns,
    }


def _records(earlier: Sequence[Path]) -> Iterator[tuple[Path, dict[str, Any]]]:
    """Yield each earlier result whose stored tracks and motion are as they were written."""
    for folder in earlier:
        with suppress(OSError, ValueError, KeyError, TypeError):  # not a whole result
            source = json.loads((folder / files.JSON).read_text("utf-8"))["source"]
            if "other_turns" in source and not is_changed(folder, STORED):
                yield folder, source


def _copy(name: str, folder: Path, workshop: Path, to: str | None = None) -> None:
    (workshop / (to or name)).parent.mkdir(exist_ok=True)
    shutil.copyfile(folder / name, workshop / (to or name))


def _track_file(number: int) -> str:
    return files.VIEW_TRACK.format(number + 1) if number else files.TRACK


@dataclass(frozen=True)
class Archive:
    """Where tracks are looked for, and where this run keeps its own."""

    earlier: Sequence[Path]
    workshop: Path
    progress: Progress
    on_frame: FrameListener | None = None  # given each frame of the first view that tracking decodes
    on_body: Callable[[Body], None] = lambda _: None  # given the performer's proportions, during a solve

    def _recalled(self, clip: Clip, key: list[Any], number: int) -> Capture | None:
        for folder, source in _records(self.earlier):
            for place, record in enumerate([source, *source.get("views", ())]):
                if record["tracking"] == key and bool(place) == bool(number):
                    with suppress(OSError, RefpipeError):  # it is simply tracked again
                        track, turns = load_track(folder / _track_file(place)), record["turns"]
                        _copy(_track_file(place), folder, self.workshop, _track_file(number))
                        if not number and (folder / files.PEOPLE).exists():
                            _copy(files.PEOPLE, folder, self.workshop)
                        return Capture(clip.turned(turns), track, turns, record["other_turns"])
        return None

    def tracked(self, clip: Clip, settings: Settings, key: list[Any], number: int = 0) -> Capture:
        """Track one view, unless an earlier result has."""
        if recalled := self._recalled(clip, key, number):
            return recalled
        followed = follow(clip, settings, self.progress, on_frame=None if number else self.on_frame)
        save_track(self.workshop / _track_file(number), followed.track)
        if followed.people is not None and not number:
            (self.workshop / files.PEOPLE).write_bytes(png(followed.people))
        return replace(followed, people=None)

    def _solved_before(self, first: Capture, key: list[Any], further: list[Further]) -> Filmed | None:
        asked = [(view.key, view.asked_offset) for view in further]
        for folder, source in _records(self.earlier):
            views = source.get("views", [])
            if source["tracking"] == key and [(v["tracking"], v["asked_offset"]) for v in views] == asked:
                with suppress(OSError, RefpipeError):
                    solved = load_motion(folder / files.SOLVED)
                    _copy(files.SOLVED, folder, self.workshop)
                    matches = (Match(**view["match"]) if view["match"] else None for view in views)
                    return Filmed(first, solved, key, tuple(map(_matched, further, matches)))
        return None

    def solved(self, first: Capture, key: list[Any], further: list[Further]) -> Filmed:
        """Solve the take, unless an earlier result has."""
        if recalled := self._solved_before(first, key, further):
            return recalled
        from refpipe.solving.solve import solve_views

        with self.progress.stage("Solving in 3D"):
            views = [_view(first, view.capture, view.asked_offset) for view in further if view.capture]
            motion, found = solve_views([View(first.track), *views], self.on_body)
            save_motion(self.workshop / files.SOLVED, motion)
        matches = [found.pop(0) if view.capture else None for view in further]
        return Filmed(
            first, load_motion(self.workshop / files.SOLVED), key, tuple(map(_matched, further, matches))
        )


def _matched(view: Further, match: Match | None) -> Further:
    return replace(view, match=match)


def _view(first: Capture, other: Capture, offset: float | None) -> View:
    from refpipe.footage.listening import heard_offset

    in_real_time = first.clip.slowmo == other.clip.slowmo == 1 and not (
        first.clip.images or other.clip.images or first.clip.ramps
    )
    heard = heard_offset(first.clip.path, other.clip.path) if offset is None and in_real_time else None
    return View(other.track, offset, heard)


def filmed_take(clip: Clip, settings: Settings, key: list[Any], archive: Archive) -> Filmed:
    """Track every view and solve them together. The tracks and the motion are stored in the workshop."""
    # What is said of the first clip's picture, such as --mirror or --start, is not true of another phone's.
    plain = settings.model_copy(update=AS_FILMED)
    clips = [open_clip(path, plain, clip.fps) for path in settings.view]  # so that a faulty one fails now
    first, further = archive.tracked(clip, settings, key), []
    for number, (other, offset) in enumerate(zip_longest(clips, settings.view_offset), 1):
        own_key, followed = tracking_key(digest(*source_files(other.path)), other, plain), None
        with suppress(FootageError):  # nobody is in it, which the result warns of
            followed = archive.tracked(other, plain, own_key, number)
        further.append(Further(other.path.name, own_key, offset, followed))
    return archive.solved(first, key, further)
