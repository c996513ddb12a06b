"""Run a request in a child process, so that a crash or a hang costs only that clip."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from refpipe.core.caution import Caution
from refpipe.core.errors import RefpipeError
from refpipe.pipeline.jobs.footage_job import Request
from refpipe.results.workshop import tidy
from refpipe.runtime.children import Child, Died

type ClipListener = Callable[[Path, str, float], None]

# Seconds that a child gets to tidy up once it is told to stop.
GRACE = 5.0
# A child is retired after this many clips, since Blender never gives all of its memory back.
MOST_CLIPS = 20


@dataclass(frozen=True)
class Outcome:
    clip: Path
    # `busy`: another refpipe has it. `waiting`: it seems not to be copied yet.
    status: Literal["done", "skipped", "failed", "busy", "waiting"]
    folder: Path | None = None
    warnings: tuple[Caution, ...] = ()
    notes: tuple[Caution, ...] = ()
    strict: bool = False
    cause: str = ""
    remedy: str = ""
    lasting: bool = False  # the same clip and settings would fail again
    note: Path | None = None  # the file that explains a failure
    doubtful_keys: int = 0


@dataclass(frozen=True)
class Errand:
    """What a child is sent. It answers with stages and their shares, and last with an `Outcome`."""

    request: Request
    verbose: bool
    only_if_new: bool
    only_if_whole: bool


@dataclass
class Runner:
    stall_seconds: float
    verbose: bool = False
    stays_warm: bool = True  # keep a child for the next clip, which then does not pay for starting
    _idle: list[tuple[Child, int]] = field(
        default_factory=list, init=False
    )  # each with the clips it has done
    stopping: bool = field(default=False, init=False)

    def _follow(self, request: Request, child: Child, listener: ClipListener | None) -> Outcome:
        heard, stage = time.monotonic(), None
        while not self.stopping and time.monotonic() - heard < self.stall_seconds:
            try:
                message = child.poll()
            except Died as death:
                return Outcome(
                    request.clip,
                    "failed",
                    cause=f"The process that was blocking it crashed or was killed ({death}).",
                    remedy="Run `refpipe block` on it with --verbose to see why.",
                )
            if message is None:
                continue
            heard = time.monotonic()
            if isinstance(message, Outcome):
                return message
            if message[0] != stage:
                stage = message[0]
                child.note_helpers()
            if listener:
                listener(request.clip, *message)
        return Outcome(
            request.clip,
            "failed",
            cause=f"It made no progress for {self.stall_seconds:g} s, and was stopped.",
            remedy="If the machine is only slow, raise --timeout.",
        )

    def run(
        self,
        request: Request,
        listener: ClipListener | None = None,
        only_if_new: bool = False,
        only_if_whole: bool = False,
    ) -> Outcome:
        child, clips, outcome = *self._child(), None
        try:
            child.send(Errand(request, self.verbose, only_if_new, only_if_whole))
            outcome = self._follow(request, child, listener)
            return outcome
        finally:
            # After a failure nothing is known of its state.
            if outcome and outcome.status != "failed" and self.stays_warm and clips + 1 < MOST_CLIPS:
                self._idle.append((child, clips + 1))
            else:
                child.stop(GRACE)
                with suppress(RefpipeError):  # a child that was killed has not tidied up
                    tidy(request.job().home())

    def _child(self) -> tuple[Child, int]:
        with suppress(IndexError):
            while True:
                child, clips = self._idle.pop()
                if child.is_alive:
                    return child, clips
                child.stop()
        return Child("refpipe.batch.child", self.verbose), 0

    def close(self) -> None:
        """Stop the children that are waiting for a clip."""
        while self._idle:
            self._idle.pop()[0].stop(GRACE)
