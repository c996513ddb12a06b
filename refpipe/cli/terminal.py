"""Everything that a command shows: progress and messages on stderr, and JSON alone on stdout."""

import json
import os
import re
import signal
import sys
import time
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import typer

from refpipe.core.caution import Caution
from refpipe.core.errors import RefpipeError
from refpipe.runtime.machine import as_error, check_python

if TYPE_CHECKING:
    from rich.progress import Progress, TaskID

    from refpipe.core.blocking import Blocking

STRICT_STATUS, INTERRUPTED_STATUS = 3, 130
# In a log, a long stage reports this often, in seconds.
LOG_EVERY = 2.0


def printable(text: str) -> str:
    """Spell out control characters, so that a file's name cannot steer the terminal."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff]", lambda match: ascii(match[0])[1:-1], text)


class Terminal:
    def __init__(self, as_json: bool, json_progress: bool = False) -> None:
        self._as_json, self._json_progress = as_json, json_progress
        self._bars: Progress | None = None
        self._tasks: dict[str, TaskID] = {}
        self._logged: dict[str, tuple[str, float]] = {}
        if sys.stderr.isatty():
            from rich import console, progress

            columns = (
                progress.SpinnerColumn(),
                progress.TextColumn("{task.description}", markup=False),
                progress.BarColumn(),
            )
            self._bars = progress.Progress(
                *columns, console=console.Console(stderr=True), transient=True, redirect_stdout=False
            )

    def say(self, text: str, style: str = "") -> None:
        if self._bars:
            self._bars.console.print(
                printable(text), style=style, markup=False, emoji=False, highlight=False, soft_wrap=True
            )
        else:
            print(printable(text), file=sys.stderr, flush=True)

    def progress(self, stage: str, share: float = 0.0, job: str = "") -> None:
        if self._json_progress:
            print(
                json.dumps({"stage": stage, "share": round(share, 3), "job": job}),
                file=sys.stderr,
                flush=True,
            )
            return
        text = printable(f"{job}: {stage}" if job else stage)
        if self._bars:
            self._bars.start()
            if job not in self._tasks:
                self._tasks[job] = self._bars.add_task(text, total=1)
            self._bars.update(self._tasks[job], description=text, completed=share)
            return
        before, when = self._logged.get(job, ("", 0.0))
        if stage != before or (share and time.monotonic() - when > LOG_EVERY):
            self._logged[job] = stage, time.monotonic()
            self.say(f"{text} {share:.0%}" if share else text)

    def end_progress(self, job: str = "") -> None:
        self._logged.pop(job, None)
        if self._bars and job in self._tasks:
            self._bars.remove_task(self._tasks.pop(job))

    def cautions(
        self,
        warnings: Iterable[Caution],
        notes: Iterable[Caution] = (),
        frames_of: Callable[[Caution], tuple[int, int]] | None = None,
    ) -> None:
        for note in notes:
            self.say(f"note: {note.message} ({note.code}) {note.advice}".strip())
        for warning in warnings:
            span = (
                ""
                if warning.start is None or warning.end is None
                else f", {warning.start:.2f}-{warning.end:.2f} s"
            )
            if span and frames_of:  # which is what a correction takes
                span += ", frames {}-{}".format(*frames_of(warning))
            self.say(f"warning: {warning.message} ({warning.code}{span})", "yellow")
            self.say(f"         {warning.advice}")

    def checks(self, blocking: "Blocking", whose: str = "") -> None:
        """Name the worst few places to look, and count the rest."""
        shown = blocking.worst_checks or blocking.checks[:1]
        for check in shown:
            self.say(f"check: {whose}{check}", "yellow" if blocking.worst_checks else "")
        if rest := len(blocking.checks) - len(shown):
            self.say(f"       and {rest} lesser {'ones' if rest > 1 else 'one'}, listed in report.html")

    def error(self, error: RefpipeError) -> None:
        self.say(f"error: {error.cause}", "red")
        if error.remedy:
            self.say(f"       {error.remedy}")

    def finish(self, document: dict[str, Any], status: int = 0) -> None:
        """Print the JSON, if it was asked for, and leave with this status."""
        self.close()
        if self._as_json:
            print(json.dumps(document, indent=1, default=str))
        raise typer.Exit(status)

    def close(self) -> None:
        if self._bars:
            self._bars.stop()


def _hide_library_logs() -> None:
    """Keep stderr for Python alone: the C libraries write straight to its descriptor."""
    sys.stderr = os.fdopen(os.dup(2), "w", 1, sys.stderr.encoding, "backslashreplace")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)


@contextmanager
def session(as_json: bool, verbose: bool, json_progress: bool = False) -> Iterator[Terminal]:
    """Run a command, turning whatever goes wrong into one message and an exit status."""
    if not verbose:
        _hide_library_logs()
    # A job that a script put in the background ignores the first. The last is Ctrl-Break, on Windows.
    for stop in (signal.SIGINT, signal.SIGTERM, getattr(signal, "SIGBREAK", signal.SIGINT)):
        signal.signal(stop, signal.default_int_handler)
    terminal = Terminal(as_json, json_progress)
    try:
        check_python()
        yield terminal
    except typer.Exit:
        raise
    except KeyboardInterrupt:
        terminal.say("Stopped.")
        terminal.finish({"error": {"cause": "Stopped.", "remedy": ""}}, INTERRUPTED_STATUS)
    except Exception as unknown:
        if verbose:
            traceback.print_exc()
        error = as_error(unknown)
        terminal.error(error)
        terminal.finish({"error": {"cause": error.cause, "remedy": error.remedy}}, error.exit_status)
    finally:
        terminal.close()
