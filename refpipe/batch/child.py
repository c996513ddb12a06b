"""One job: its order as a JSON line on stdin; its progress, then its outcome, as JSON lines on stdout."""

import _thread
import json
import os
import signal
import sys
import threading
import time
import traceback
from pathlib import Path
from typing import Any

from refpipe.api import run_job
from refpipe.batch.isolation import GRACE
from refpipe.errors import FootageError, RigError, UsageError
from refpipe.folders import Busy
from refpipe.jobs import Job
from refpipe.progress import Listener
from refpipe.system import as_error


def _stop_with_parent() -> None:
    """Stdin closes when the parent wants no more, or is dead."""
    sys.stdin.read()
    _thread.interrupt_main()
    time.sleep(GRACE)
    os._exit(1)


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
    messages = os.fdopen(os.dup(1), "w", encoding="ascii")
    os.dup2(2, 1)
    order = json.loads(sys.stdin.readline())
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=_stop_with_parent, daemon=True).start()

    def send(message: dict[str, Any]) -> None:
        print(json.dumps(message, default=float), file=messages, flush=True)

    try:
        send(_work(order, lambda stage, share: send({"stage": stage, "share": share})))
    finally:
        os._exit(0)  # a normal exit would wait for the thread that is reading stdin


if __name__ == "__main__":
    main()
