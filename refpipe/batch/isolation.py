"""Run a job in a child process, so that a crash or a hang costs only that clip."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from refpipe.core.caution import Caution
from refpipe.pipeline.footage_job import Job
from refpipe.runtime.children import Child, Died

type ClipListener = Callable[[Path, str, float], None]

# Seconds that a child gets to tidy up once it is told to stop.
GRACE = 5.0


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


def _outcome(clip: Path, fields: dict[str, Any]) -> Outcome:
    for kind in ("warnings", "notes"):
        fields[kind] = tuple(Caution(**caution) for caution in fields.get(kind, ()))
    fields["folder"] = fields.get("folder") and Path(fields["folder"])
    return Outcome(clip, **fields)


@dataclass
class Runner:
    stall_seconds: float
    verbose: bool = False
    stopping: bool = field(default=False, init=False)

    def _follow(self, job: Job, child: Child, listener: ClipListener | None) -> Outcome:
        heard = time.monotonic()
        while not self.stopping and time.monotonic() - heard < self.stall_seconds:
            try:
                message = child.poll()
            except Died:
                return Outcome(
                    job.clip,
                    "failed",
                    cause="The process that was blocking it crashed or was killed.",
                    remedy="Run `refpipe block` on it with --verbose to see why.",
                )
            if message is None:
                continue
            heard = time.monotonic()
            if "status" in message:
                return _outcome(job.clip, message)
            if listener:
                listener(job.clip, message["stage"], message["share"])
        return Outcome(
            job.clip,
            "failed",
            cause=f"It made no progress for {self.stall_seconds:g} s, and was stopped.",
            remedy="If the machine is only slow, raise --timeout.",
        )

    def run(
        self,
        job: Job,
        listener: ClipListener | None = None,
        only_if_new: bool = False,
        only_if_whole: bool = False,
    ) -> Outcome:
        child = Child("refpipe.batch.child", self.verbose)
        order = {
            "clip": job.clip,
            "flags": job.flags,
            "among": job.among,
            "verbose": self.verbose,
            "only_if_new": only_if_new,
            "only_if_whole": only_if_whole,
        }
        try:
            child.send(order)
            return self._follow(job, child, listener)
        finally:
            child.stop(GRACE)
