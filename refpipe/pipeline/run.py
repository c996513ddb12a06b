"""Run one job from end to end: claim its folder, build its result there, and publish it.

The stages are slow to import, so each is imported once Blender has been started.
"""

import filecmp
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from refpipe.core.errors import FootageError
from refpipe.footage.files import fingerprint, source_files
from refpipe.pipeline.jobs.footage_job import FootageJob
from refpipe.pipeline.project import Project
from refpipe.results.files import patiently
from refpipe.results.publish import publish
from refpipe.results.result import BLEND, Result
from refpipe.results.workshop import Workshop, claim
from refpipe.runtime.blender import BlenderProcess
from refpipe.runtime.progress import Progress

if TYPE_CHECKING:
    from refpipe.pipeline.deliver.drafts import Draft
    from refpipe.pipeline.jobs.brief_job import BriefJob
    from refpipe.pipeline.splice.job import SpliceJob


@dataclass(frozen=True)
class Preview:
    """Asks for a shot's keys and motion as soon as they are known, before its files are written."""

    folder: Path  # to put them in
    on_ready: Callable[[Path], None]  # is told the result's home, and may raise to end the run there


@contextmanager
def _workshop(home: Path, blender: BlenderProcess, wait: bool = True) -> Iterator[Workshop]:
    with claim(home, wait) as workshop:
        try:
            yield workshop
        except BaseException:
            blender.stop()  # or it would go on writing there, and Windows would not delete what it holds
            raise


def _published(
    placed: Callable[[Path], Result],
    workshop: Workshop,
    blender: BlenderProcess,
    source: str,
    inputs: Sequence[Path],
    carried_on: Sequence[str] = (),
) -> Result:
    """`placed` gives the result as it is to be recorded in a folder."""
    blend = workshop.folder / BLEND
    as_saved = shutil.copyfile(blend, workshop.folder.with_name(BLEND))

    def aim(destination: Path) -> None:
        """Make the paths that lead out of the result right for that folder, and have Blender let go."""
        if not filecmp.cmp(as_saved, blend, shallow=False):  # it was aimed at one that was held
            patiently(shutil.copyfile, as_saved, blend)
        blender.ask(lambda session: session.aim(workshop.folder, destination))
        patiently(placed(destination).save)

    placed(workshop.home).save()
    folder, notes = publish(workshop, source, inputs, aim, carried_on)
    return replace(result := placed(folder), folder=folder, notes=(*result.notes, *notes))


def _show(preview: Preview, job: FootageJob, home: Path, blender: BlenderProcess, draft: "Draft") -> None:
    from refpipe.pipeline.deliver.preview import preview_of

    preview_of(replace(draft, source=job.placed(draft.source, home)), preview.folder).save()
    preview.on_ready(home)
    blender.go_on()


def _block(
    job: FootageJob, workshop: Workshop, blender: BlenderProcess, progress: Progress, preview: Preview | None
) -> Result:
    if preview:
        blender.hold_back()
    before, project = fingerprint(source_files(job.clip)), Project(blender, job.settings)
    from refpipe.pipeline.shot.from_footage import from_footage

    on_draft = partial(_show, preview, job, workshop.home, blender) if preview else None
    built = from_footage(job, workshop, project, progress, on_draft)
    if fingerprint(source_files(job.clip)) != before:
        raise FootageError(
            f"{job.clip} changed while it was being blocked.", "Let its copy finish, and run again."
        )

    def placed(folder: Path) -> Result:
        return replace(built.result, source=job.placed(built.result.source, folder))

    return _published(placed, workshop, blender, job.clip.name, job.inputs, built.carried_on)


def run_footage(
    job: FootageJob,
    blender: BlenderProcess,
    progress: Progress,
    only_if_new: bool = False,
    preview: Preview | None = None,
) -> Result | None:
    """Block one clip. With `only_if_new`, return None if it is done, and never wait for another run."""
    if not job.clip.exists():
        raise FootageError(f"{job.clip} does not exist.", "Check the path.")
    while True:
        with _workshop(job.home(), blender, wait=not only_if_new) as workshop:
            if job.home() != workshop.home:  # a clip with the same stem took the name while we waited
                continue
            if only_if_new and job.finished():
                return None
            return _block(job, workshop, blender, progress, preview)


def run_brief(job: "BriefJob", blender: BlenderProcess, progress: Progress) -> Result:
    with _workshop(job.home(), blender) as workshop:
        project = Project(blender, job.settings)
        from refpipe.pipeline.cycle.from_brief import from_brief

        result = from_brief(job, workshop.folder, project, progress)
        return _published(lambda _: result, workshop, blender, job.text, job.settings.files)


def run_splice(job: "SpliceJob", blender: BlenderProcess, progress: Progress) -> Result:
    with _workshop(job.home(), blender) as workshop:
        project = Project(blender, job.settings)
        project.expect(job.takes[0].result.motion().body)
        from refpipe.pipeline.splice.from_takes import from_takes

        result = from_takes(job, workshop.folder, project, progress)

        def placed(folder: Path) -> Result:
            return replace(result, source=job.placed(result.source, folder))

        return _published(placed, workshop, blender, "a splice", job.inputs)
