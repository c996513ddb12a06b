"""Run a job in a child process, so that a crash or a hang costs only that clip."""

import json
import queue
import subprocess
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any, Literal

from refpipe.blender_process import python_command
from refpipe.core.caution import Caution
from refpipe.jobs import Job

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


def _read_lines(stream: IO[str], into: "queue.Queue[str]") -> None:
    with stream:
        for line in stream:
            into.put(line)
    into.put("")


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

    def _follow(self, job: Job, lines: "queue.Queue[str]", listener: ClipListener | None) -> Outcome:
        heard = time.monotonic()
        while not self.stopping and time.monotonic() - heard < self.stall_seconds:
            try:
                line = lines.get(timeout=0.2)
            except queue.Empty:
                continue
            if not line.endswith("\n"):
                return Outcome(
                    job.clip,
                    "failed",
                    cause="The process that was blocking it crashed or was killed.",
                    remedy="Run `refpipe block` on it with --verbose to see why.",
                )
            message, heard = json.loads(line), time.monotonic()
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
        command, environment = python_command("refpipe.batch.child")
        child = subprocess.Popen(
            command, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
            stderr=None if self.verbose else subprocess.DEVNULL, encoding="ascii",
        )  # fmt: skip
        assert child.stdin and child.stdout
        lines: queue.Queue[str] = queue.Queue()
        threading.Thread(target=_read_lines, args=(child.stdout, lines), daemon=True).start()
        order = {
            "clip": job.clip,
            "flags": job.flags,
            "among": job.among,
            "verbose": self.verbose,
            "only_if_new": only_if_new,
            "only_if_whole": only_if_whole,
        }
        try:
            with suppress(OSError):  # it has died, which its silence reports
                print(json.dumps(order, default=str), file=child.stdin, flush=True)
            return self._follow(job, lines, listener)
        finally:
            with suppress(OSError, subprocess.TimeoutExpired):
                child.stdin.close()  # which tells it to stop
                child.wait(GRACE)
            child.kill()
            child.wait()
