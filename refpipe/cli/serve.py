"""The add-on's worker. It stays loaded between corrections, and answers before it writes the files.

Each line of stdin and stdout is JSON. A request has the `arguments` of `refpipe block`, the add-on's
`variables`, and a folder for the `preview`. It is answered by any progress, then by `previewed` with the
result's folder, and last by `out` or `error`. Between those two the worker waits to be told whether to `keep`
the correction, so that the result has it only if the rig does. One that is kept is written, even if the
add-on has gone.
"""

import gc
import json
import os
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import typer

from refpipe.cli.flags import given
from refpipe.core.memory import begin_round
from refpipe.runtime.machine import as_error, check_python, return_freed_memory

OWN_VARIABLES = "REFPIPE_"
# What a correction runs, and would otherwise load while the animator waits.
LOADED_AHEAD = ("pipeline.shot.from_footage", "pipeline.deliver.preview", "solving.solve")

type Message = dict[str, Any]


class _Dropped(Exception):
    """The add-on has no use for this correction."""


def _next_message() -> Message | None:
    line = sys.stdin.buffer.readline()
    return json.loads(line) if line.endswith(b"\n") else None


def _send(descriptor: int, **message: object) -> None:
    data = json.dumps(message, default=str).encode() + b"\n"
    with suppress(OSError):  # Blender has closed
        while data:
            data = data[os.write(descriptor, data) :]


def _take_variables(variables: dict[str, str]) -> None:
    for name in [name for name in os.environ if name.startswith(OWN_VARIABLES)]:
        del os.environ[name]
    os.environ.update(variables)


def _clip_and_flags(context: typer.Context, arguments: list[str]) -> tuple[Path, dict[str, Any]]:
    from refpipe.settings.model import Settings

    commands: Any = context.find_root().command
    read = commands.get_command(context, "block").make_context("block", arguments).params
    listed = {name: list(value) if isinstance(value, tuple) else value for name, value in read.items()}
    flags = given({name: value for name, value in listed.items() if name in Settings.model_fields})
    return Path(os.path.abspath(read["clips"][0])), flags


def _serve(context: typer.Context, send: Callable[..., None]) -> None:
    from refpipe.pipeline.jobs.footage_job import Request
    from refpipe.pipeline.run import Preview, run_footage
    from refpipe.runtime.blender import BlenderProcess
    from refpipe.runtime.progress import Progress

    def await_verdict(home: Path) -> None:
        send(previewed=home)
        if not (_next_message() or {}).get("keep"):
            raise _Dropped

    blender = BlenderProcess()
    try:
        for name in LOADED_AHEAD:
            import_module(f"refpipe.{name}")
        gc.freeze()
        send(ready=True)
        # A verdict on a request that has failed is passed over.
        for request in (one for one in iter(_next_message, None) if "arguments" in one):
            try:
                begin_round()
                _take_variables(request["variables"])
                job = Request(*_clip_and_flags(context, request["arguments"])).job()
                progress = Progress(lambda stage, share: send(stage=stage, share=share))
                preview = Preview(Path(request["preview"]), await_verdict)
                result = run_footage(job, blender, progress, preview=preview)
                send(out=result and result.folder)
            except _Dropped:
                send(out=None)
            except Exception as unknown:
                error = as_error(unknown)
                send(error={"cause": error.cause, "remedy": error.remedy})
            blender = blender if blender.is_alive else BlenderProcess()
            gc.collect()
            return_freed_memory()
    finally:
        blender.stop()


def serve(context: typer.Context) -> None:
    """Correct results for the add-on, until it closes stdin."""
    send = partial(_send, os.dup(1))
    os.dup2(2, 1)  # whatever the libraries print is no answer
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # Cancel, after which the workshop is cleared
    try:
        check_python()
        _serve(context, send)
    except Exception as unknown:
        error = as_error(unknown)
        send(error={"cause": error.cause, "remedy": error.remedy})
        raise typer.Exit(error.exit_status) from unknown
