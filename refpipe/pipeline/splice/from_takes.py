"""`refpipe splice`: from a job to a result."""

from pathlib import Path

from refpipe.core.blocking import Timeline, exact_rate
from refpipe.core.caution import Caution
from refpipe.core.errors import UsageError
from refpipe.pipeline.deliver.drafts import Draft, deliver
from refpipe.pipeline.project import Project
from refpipe.pipeline.splice import told
from refpipe.pipeline.splice.job import NAME, SpliceJob
from refpipe.pipeline.splice.reference import framed, picture_for, write_reference
from refpipe.pipeline.splice.saved import edits_note, saved_takes
from refpipe.pipeline.styled_keys import options_of, recorded
from refpipe.results.blocked import Blocked, Move, ReviewSpan
from refpipe.results.places import SUFFIX
from refpipe.results.result import Result
from refpipe.results.source import Source, SourceStretch
from refpipe.runtime.progress import Progress
from refpipe.splicing.handwork import carried
from refpipe.splicing.join import Spliced, spliced
from refpipe.splicing.stretch import TooShort

LOADS_DIFFER = Caution(
    "load-left-out",
    "The takes do not all carry the same --load, so its box was left out. Each still moves as it did.",
    "Use --prop in a take whose box should show.",
)


def _source(job: SpliceJob, made: Spliced) -> Source:
    stretches = []
    for asked, piece in zip(job.takes, made.pieces, strict=True):
        span, frames = told.span_of(made, piece.start, piece.end), piece.in_take(piece.frames[[0, -1]])
        stretches.append(SourceStretch(span.start, span.end, asked.name, *frames.tolist()))
    return Source(stretches=tuple(stretches), seams=told.seams_of(job.takes, made))


def from_takes(job: SpliceJob, workshop: Path, project: Project, progress: Progress) -> Result:
    settings, takes, picture = job.settings, job.takes, picture_for(job.takes)
    with progress.stage("Reading the takes"):
        saved = saved_takes(job)
    with progress.stage("Bridging the seams"):
        fps = float(exact_rate(settings.fps)) if settings.fps else project.fps  # which waits for the rig
        timeline = Timeline(fps, 1 if settings.frame_start is None else settings.frame_start)
        try:
            made = spliced(
                [framed(one.take, asked, picture) for one, asked in zip(saved, takes, strict=True)], timeline
            )
        except TooShort as error:
            asked = takes[error.number]
            raise UsageError(
                f"Frames {asked.first}-{asked.last} of {asked.name} are too few at {fps:.5g} fps.",
                f"Give a longer range: {asked.what_there_is}.",
            ) from None
    name = job.home().name.encode(errors="replace").decode().removesuffix(SUFFIX) or NAME
    span = ReviewSpan(made.pieces[0].start, made.pieces[-1].end, picture)
    blocked = Blocked(workshop, (Move(name, made.blocking),), span, options_of(settings))
    with progress.stage("Cutting the footage"):
        notes = [*told.seam_notes(takes, made), *write_reference(blocked, takes, made)]
    notes += [note for one, piece in zip(saved, made.pieces, strict=True) for note in edits_note(one, piece)]
    notes += [LOADS_DIFFER] * (len({take.result.options.load for take in takes}) > 1)
    draft = Draft(
        " + ".join(take.name for take in takes),
        blocked,
        [made.scene],
        recorded(settings),
        _source(job, made),
        (*told.far_seams(takes, made), *told.carried_warnings(takes, made)),
        notes,
        handwork=carried(made.pieces),
    )
    return deliver(draft, project, progress)
