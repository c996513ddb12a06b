"""The Blender process: one JSON request a line on stdin, one JSON answer a line on stdout."""

import json
import os
import queue
import sys
import threading
import traceback

from refpipe.errors import RefpipeError
from refpipe.system import as_error


def _listen(requests: "queue.Queue[str]") -> None:
    for line in sys.stdin:
        requests.put(line)
    os._exit(0)  # the parent is done or dead; Blender's own exit is slow, and there is nothing to save


def main() -> None:
    answers = os.fdopen(os.dup(1), "w", encoding="ascii")
    os.dup2(2, 1)  # Blender prints to stdout
    requests: queue.Queue[str] = queue.Queue()
    session, broken = None, None
    try:
        from refpipe.blender.jobs import Session

        session = Session()
    except ImportError as error:
        broken = as_error(error)
    threading.Thread(target=_listen, args=(requests,), daemon=True).start()
    while True:
        request = json.loads(requests.get())
        try:
            if broken:
                raise broken
            answer = {"value": getattr(session, request["job"])(**request["arguments"])}
        except RefpipeError as error:
            answer = {"error": type(error).__name__, "cause": error.cause, "remedy": error.remedy}
        except Exception as error:
            traceback.print_exc()
            answer = {
                "error": "RefpipeError",
                "cause": f"Blender failed: {str(error).strip()}.",
                "remedy": "Run again with --verbose to see where.",
            }
        print(json.dumps(answer), file=answers, flush=True)


if __name__ == "__main__":
    main()
