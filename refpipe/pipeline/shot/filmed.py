"""Track and solve every view of a take, by way of an earlier result where there is one."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import zip_longest
from typing import Any

from refpipe.core.contacts import Declared
from refpipe.core.errors import FootageError
from refpipe.core.filmed.clip import Clip
from refpipe.core.filmed.track import Track
from refpipe.core.filmed.view import Match, Solved, View
from refpipe.core.scene import Scene
from refpipe.core.skeleton import Body
from refpipe.footage.files import source_files
from refpipe.pipeline.reuse.archive import Archive, key_of
from refpipe.pipeline.reuse.recipe import solving_recipe
from refpipe.pipeline.shot.capture import Capture, Followed, FrameListener, follow, open_clip, tracking_key
from refpipe.results import result as files
from refpipe.results.files import digest
from refpipe.results.source import SourceView
from refpipe.runtime.progress import Progress
from refpipe.settings.model import Settings

SOLVED_KNOWING = "data/solved-as-told.npz"
AS_FILMED = {"start": None, "end": None, "subject": 1, "slowmo": None, "mirror": False, "rotate": None}


@dataclass(frozen=True)
class Further:
    """Another phone's clip of the take."""

    source: SourceView
    capture: Capture | None  # None if nobody could be followed in it
    others: tuple[Track, ...] = ()  # more people in it

    @property
    def match(self) -> Match | None:
        return self.source.match


@dataclass(frozen=True)
class Filmed:
    """A take, tracked and solved."""

    capture: Capture
    solved: Scene
    key: str  # names all that the first view's track was made from
    further: tuple[Further, ...] = ()
    solve_key: str = ""  # and all that the solve was
    tag: str = ""  # in the names of its files, if it is not the first performer's

    @property
    def subject(self) -> int:
        return self.capture.track.subject


def tagged(name: str, tag: str) -> str:
    return name.replace(".npz", f"{tag}.npz")


def _view(first: Capture, other: Capture, offset: float | None) -> View:
    from refpipe.footage.listening import heard_offset

    in_real_time = first.clip.slowmo == other.clip.slowmo == 1 and not (
        first.clip.images or other.clip.images or first.clip.ramps
    )
    heard = heard_offset(first.clip.path, other.clip.path) if offset is None and in_real_time else None
    return View(other.track, offset, heard)


def _solve(
    first: Capture, further: Sequence[Further], progress: Progress, lens: float | None = None, **more: Any
) -> Solved:
    from refpipe.solving.solve import solve_views

    with progress.stage("Solving in 3D"):
        views = [
            replace(_view(first, one.capture, one.source.asked_offset), others=one.others)
            for one in further
            if one.capture
        ]
        return solve_views([View(first.track, lens=lens), *views], **more)


def solved_knowing(
    filmed: Filmed, declared: Sequence[Declared], lens: float | None, archive: Archive, progress: Progress
) -> Filmed:
    """Solve again with what the animator has said. A part on another part waits until the body is solved."""
    if not ((declared := [one for one in declared if not one.is_on_a_part]) or lens):
        return filmed
    key = key_of(
        filmed.solve_key,
        lens,
        [(one.part, one.on, round(one.start, 2), round(one.end, 2)) for one in declared],
    )
    solve = partial(_solve, filmed.capture, filmed.further, progress, lens, declared=declared)
    return replace(filmed, solved=archive.value(key, tagged(SOLVED_KNOWING, filmed.tag), Solved, solve).scene)


def filmed_take(
    clip: Clip,
    content: str,
    settings: Settings,
    archive: Archive,
    progress: Progress,
    on_frame: FrameListener | None = None,
    on_body: Callable[[Body], None] = lambda _: None,
) -> Filmed:
    """Track every view and solve them together. The tracks and the scene are stored in the workshop.

    `on_frame` is given each frame of the first view that tracking decodes.
    """
    # What is said of the first clip's picture, such as --mirror or --start, is not true of another phone's.
    plain = settings.model_copy(update=AS_FILMED)
    clips = [open_clip(path, plain, clip.fps) for path in settings.view]  # so that a faulty one fails now
    keys: list[str] = []

    def tracked(
        name: str, one: Clip, digested: str, how: Settings, listener: FrameListener | None
    ) -> Capture:
        keys.append(key := tracking_key(digested, one, how))
        followed = archive.value(key, name, Followed, lambda: follow(one, how, progress, on_frame=listener))
        return Capture.of(one, followed)

    first, further = tracked(files.TRACK, clip, content, settings, on_frame), []
    if first.people is not None:
        first.people.tofile(archive.workshop / files.PEOPLE)
    for number, (other, offset) in enumerate(zip_longest(clips, settings.view_offset), 2):
        source, capture = SourceView(other.path.name, digest(*source_files(other.path)), offset, None), None
        with suppress(FootageError):  # nobody is in it, which the result warns of
            capture = tracked(files.VIEW_TRACK.format(number), other, source.content, plain, None)
        further.append(Further(source, capture))
    return solved_take(first, further, keys, settings, archive, progress, on_body)


def solved_take(
    first: Capture,
    further: Sequence[Further],
    keys: list[str],
    settings: Settings,
    archive: Archive,
    progress: Progress,
    on_body: Callable[[Body], None] = lambda _: None,
    tag: str = "",
) -> Filmed:
    """Solve one performer. `keys` name all that each view's track was made from."""
    key = key_of(keys, settings.view_offset, solving_recipe())
    bodies: list[Body] = []

    def tell(body: Body) -> None:
        bodies.append(body)
        on_body(body)

    solve = partial(_solve, first, further, progress, on_body=tell)
    solved = archive.value(key, tagged(files.SOLVED, tag), Solved, solve)
    if not bodies:  # it was solved by an earlier run
        on_body(solved.scene.lead.body)
    matches = iter(solved.matches)
    matched = (
        replace(one, source=replace(one.source, match=next(matches) if one.capture else None))
        for one in further
    )
    return Filmed(first, solved.scene, keys[0], tuple(matched), key, tag)
