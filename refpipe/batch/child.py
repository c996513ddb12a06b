"""Blocks clips. Each request is a job, answered by its progress and then its outcome."""

import traceback
from pathlib import Path
from typing import Any

from refpipe.api import run_job
from refpipe.batch.isolation import GRACE
from refpipe.core.errors import FootageError, RigError, UsageError
from refpipe.pipeline.footage_job import Job
from refpipe.results.workshop import Busy
from refpipe.runtime.children import serving
from refpipe.runtime.machine import as_error
from refpipe.runtime.progress import Listener


def _work(order: dict[str, Any], listener: Listener) -> dict[str, Any]:
    job = Job(Path(order["clip"]), order["flags"], order["among"] and Path(order["among"]))
    try:
        if order["only_if_whole"]:
            from refpipe.footage.probe import looks_whole

            if not looks_whole(job.clip):
                return {"status": "waiting", "cause": "it looks as if its copy has stalled."}
        result = run_job(job, listener, order["verbose"], order["only_if_new"])
    except Busy:
        return {"status": "busy", "cause": "another refpipe is blocking it."}
    except Exception as unknown:
        traceback.print_exc()
        error = as_error(unknown)
        return {
            "status": "failed",
            "cause": error.cause,
            "remedy": error.remedy,
            "lasting": isinstance(error, FootageError | RigError | UsageError),
        }
    if result is None:
        return {"status": "skipped", "cause": "already blocked."}
    return {
        "status": "done",
        "folder": str(result.folder),
        "strict": result.settings["strict"],
        "warnings": list(map(vars, result.warnings)),
        "notes": list(map(vars, result.notes)),
    }


def main() -> None:
    with serving(GRACE) as parent:
        for order in parent.requests():
            parent.send(_work(order, lambda stage, share: parent.send({"stage": stage, "share": share})))


if __name__ == "__main__":
    main()
