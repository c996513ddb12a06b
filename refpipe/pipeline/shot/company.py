"""Track several performers in every view of a take, and solve each by themselves."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import zip_longest

from refpipe.body.together.beside import is_present
from refpipe.core.caution import Caution
from refpipe.core.errors import FootageError
from refpipe.core.filmed.clip import Clip
from refpipe.core.filmed.track import SHORTEST_STRETCH
from refpipe.core.skeleton import Body
from refpipe.footage.files import source_files
from refpipe.pipeline.reuse.archive import Archive, key_of
from refpipe.pipeline.shot.capture import (
    Capture,
    Company,
    FrameListener,
    company_key,
    follow_several,
    open_clip,
)
from refpipe.pipeline.shot.filmed import AS_FILMED, Filmed, Further, solved_take
from refpipe.results import result as files
from refpipe.results.files import digest
from refpipe.results.source import SourceView
from refpipe.runtime.progress import Progress
from refpipe.settings.model import Settings

TRACKS = "data/tracks{}.npz"


def _seen_with(first: Filmed, other: Filmed) -> Filmed:
    motion = other.solved.lead
    if is_present(first.solved.lead, motion.times).sum() * motion.step < SHORTEST_STRETCH:
        raise FootageError(
            f"Subjects {first.subject} and {other.subject} are never in view together.",
            "Block each by themselves, with --subject N.",
        )
    return other


def unfollowed(people: int, followed: int) -> list[Caution]:
    message = f"There are {people} people in the clip, and only the {followed} most prominent are followed."
    advice = "See people.png, and choose with --subject 1,2."
    return [Caution("subject-left-out", message, advice, people)] * (people > followed)


def filmed_company(
    clip: Clip,
    content: str,
    settings: Settings,
    archive: Archive,
    progress: Progress,
    on_frame: FrameListener | None,
    on_body: Callable[[Body], None],
) -> tuple[list[Filmed], list[Caution]]:
    """Return each performer, and a warning for anybody whom `all` had to leave out."""
    plain = settings.model_copy(update=AS_FILMED | {"subject": "all"})
    clips = [open_clip(path, plain, clip.fps) for path in settings.view]  # so that a faulty one fails now
    keys: list[str] = []

    def tracked(
        name: str, one: Clip, digested: str, how: Settings, on: FrameListener | None
    ) -> list[Capture]:
        keys.append(key := company_key(digested, one, how, how.subjects))
        follow = partial(follow_several, one, how, how.subjects, progress, on_frame=on)
        return [Capture.of(one, each) for each in archive.value(key, name, Company, follow).followed]

    captures, further = tracked(TRACKS.format(""), clip, content, settings, on_frame), []
    if captures[0].people is not None:
        captures[0].people.tofile(archive.workshop / files.PEOPLE)
    if captures[1:] and (cuts := captures[0].track.cuts):
        raise FootageError(
            f"{clip.path.name} cuts at {cuts[0]:.2f} s, and several performers need one unbroken shot.",
            "Block one shot at a time, with --start and --end.",
        )
    for number, (other, offset) in enumerate(zip_longest(clips, settings.view_offset), 2):
        view = Further(SourceView(other.path.name, digest(*source_files(other.path)), offset, None), None)
        with suppress(FootageError):  # nobody is in it, which the result warns of
            first, *rest = tracked(TRACKS.format(f"-view{number}"), other, view.source.content, plain, None)
            view = replace(view, capture=first, others=tuple(one.track for one in rest))
        further.append(view)

    company, warnings = list[Filmed](), []
    for capture in captures:
        subject = capture.track.subject
        own = [key_of(keys[0], subject), *keys[1:]]
        solve = partial(solved_take, capture, further, own, settings, archive, progress)
        try:
            company.append(_seen_with(company[0], solve(tag=f"-{subject}")) if company else solve(on_body))
        except FootageError as error:
            if settings.subjects or not company:
                raise FootageError(f"Subject {subject}: {error.cause}", error.remedy) from error
            warnings.append(
                Caution("subject-left-out", f"Subject {subject} is left out. {error.cause}", error.remedy)
            )
    return company, warnings + (
        [] if settings.subjects else unfollowed(captures[0].track.people, len(captures))
    )
