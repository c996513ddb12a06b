"""The Blender process. Each request names a method of `Session`, and is answered by a value or an error."""

import sys
import traceback
from contextlib import suppress
from importlib import import_module
from types import ModuleType

from refpipe.core.errors import UNKNOWN_REMEDY, RefpipeError, explained, os_error_in
from refpipe.runtime.children import serving
from refpipe.runtime.machine import as_error

# A quarter of the time that bpy takes to load goes on this, which fetches online asset libraries.
DOWNLOADER = "_bpy_internal.assets.remote_library.listing_downloader"


def _refusal(failure: Exception) -> RefpipeError:
    """Blender's operators fail with a plain RuntimeError, in words. Any other surprise is refpipe's own."""
    if type(failure) is not RuntimeError or not str(failure).strip():
        return as_error(failure)
    if quoted := os_error_in(str(failure)):
        return explained(quoted, "Blender could not use a file")
    return RefpipeError(f"Blender failed: {_last_words(str(failure)).rstrip('.')}.", UNKNOWN_REMEDY)


def _last_words(text: str) -> str:
    """An operator that fails reports its whole traceback, and then where it was called from."""
    lines = [line for line in text.strip().splitlines() if line and not line.startswith("Location:")]
    return lines[-1] if "Traceback" in text else text.strip()


def main() -> None:
    with serving() as parent:
        session, sys.modules[DOWNLOADER] = None, ModuleType(DOWNLOADER)
        with suppress(Exception):  # the first request is told of it
            import_module("refpipe.blender.session")
        for job, arguments in parent.requests():
            try:
                from refpipe.blender.session import Session  # here, so that a missing library is reported

                session = Session() if session is None or job == "start" else session
                answer: tuple[object, RefpipeError | None] = getattr(session, job)(*arguments), None
            except Exception as failure:
                traceback.print_exc()
                answer = None, _refusal(failure)
            parent.send(answer)


if __name__ == "__main__":
    main()
