"""The child process that blocks the clips of a batch, one after another, with one Blender."""

import traceback
from contextlib import ExitStack

from refpipe.batch.isolation import GRACE, Errand, Outcome
from refpipe.core.errors import FootageError, RigError, UsageError
from refpipe.pipeline.run import run_footage
from refpipe.results.workshop import Busy
from refpipe.runtime.blender import BlenderProcess
from refpipe.runtime.children import serving
from refpipe.runtime.machine import as_error
from refpipe.runtime.progress import Progress


def _work(errand: Errand, blender: BlenderProcess, progress: Progress) -> Outcome:
    clip = errand.request.clip
    try:
        if errand.only_if_whole:
            from refpipe.footage.probe import looks_whole

            if not looks_whole(clip):
                return Outcome(clip, "waiting", cause="it looks as if its copy has stalled.")
        job = errand.request.job()
        result = run_footage(job, blender, progress, errand.only_if_new)
    except Busy:
        return Outcome(clip, "busy", cause="another refpipe is blocking it.")
    except Exception as unknown:
        traceback.print_exc()
        error = as_error(unknown)
        lasting = isinstance(error, FootageError | RigError | UsageError)
        return Outcome(clip, "failed", cause=error.cause, remedy=error.remedy, lasting=lasting)
    if result is None:
        return Outcome(clip, "skipped", cause="already blocked.")
    doubtful = sum(key.doubtful for key in result.keys)
    return Outcome(
        clip,
        "done",
        result.folder,
        result.warnings,
        result.notes,
        job.settings.strict,
        doubtful_keys=doubtful,
    )


def main() -> None:
    with serving(GRACE) as parent, ExitStack() as running:
        blender = None
        for errand in parent.requests():
            if not (blender and blender.is_alive):
                blender = running.enter_context(BlenderProcess(errand.verbose))
            parent.send(_work(errand, blender, Progress(lambda stage, share: parent.send((stage, share)))))


if __name__ == "__main__":
    main()
