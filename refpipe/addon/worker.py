"""The add-on's end of `refpipe serve`, which stays loaded between corrections."""

import json
import os
import subprocess
import tempfile
import threading
import time
from collections import deque
from contextlib import suppress
from pathlib import Path
from typing import Any, ClassVar

from refpipe.addon.running import environment
from refpipe.core.errors import RefpipeError

OWN_VARIABLES = "REFPIPE_"


class Correction:
    """One request. It is `done` when the rig can be keyed, and has `ended` when the files are written."""

    def __init__(self, worker: "Worker") -> None:
        self.stage, self.share, self.cancelled = "Correcting", 0.0, False
        self.preview = tempfile.TemporaryDirectory(prefix="refpipe-", ignore_cleanup_errors=True)
        self.home: Path | None = None  # where its result will be, unless something there is in the way
        self.out: Path | None = None  # and where it is
        self.before: Correction | None = None  # the last one of the same scene
        self.error: RefpipeError | None = None
        self.ended, self._answered = threading.Event(), threading.Event()
        self._worker, self._is_decided = worker, False

    def hear(self, message: dict[str, Any]) -> None:
        if "stage" in message:
            self.stage, self.share = message["stage"], message["share"]
            return
        if "previewed" in message:
            self.home = Path(message["previewed"])
        else:
            self.error = RefpipeError(**message["error"]) if "error" in message else None
            self.out = Path(message["out"]) if message.get("out") else None
            self.ended.set()
        self._answered.set()

    @property
    def done(self) -> bool:
        return self._answered.is_set()

    def folder(self) -> Path:
        """Wait for the solve, and return the folder of its preview."""
        self._answered.wait()
        if self.error:
            raise self.error
        return Path(self.preview.name)

    def written(self) -> Path | None:
        """Wait for the files. Return their folder, or if they failed that of the last that did not."""
        self.ended.wait()
        return self.out or (self.before.written() if self.before else None)

    def decide(self, keep: bool) -> None:
        """Have its files written, or have it forgotten. The first word counts."""
        if not self._is_decided:
            self._is_decided = True
            self._worker.send({"keep": keep})

    def cancel(self) -> None:
        self.cancelled = True
        self.decide(keep=False)
        self._worker.interrupt(self)


# The corrections that have been keyed since Blender started, by the marks that their scenes carry.
KEPT: dict[str, Correction] = {}


class Worker:
    """It takes its requests in turn, and finishes one that was kept even if Blender has gone."""

    current: ClassVar["Worker | None"] = None

    def __init__(self, program: str) -> None:
        self._program, self._installed = program, Path(program).stat().st_mtime_ns
        self._open: deque[Correction] = deque()
        self._changing, self._end = threading.Lock(), dict[str, Any]()
        self.ready, self.used_at = threading.Event(), time.monotonic()
        self._process = subprocess.Popen(
            [program, "serve"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=environment(),
            start_new_session=True,  # out of reach of a Ctrl-C that is meant for Blender
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        threading.Thread(target=self._listen, daemon=True).start()

    @classmethod
    def of(cls, program: str) -> "Worker":
        """Return the worker of this program as it is installed now, starting it if need be."""
        worker, wanted = cls.current, (program, Path(program).stat().st_mtime_ns)
        if not worker or worker._end or (worker._program, worker._installed) != wanted:
            cls.dismiss()
            worker = cls.current = cls(program)
        worker.used_at = time.monotonic()
        return worker

    @classmethod
    def dismiss(cls) -> None:
        """Let the worker end, once it has written what it was told to keep."""
        worker, cls.current = cls.current, None
        if worker and worker._process.stdin:
            with suppress(OSError):
                worker._process.stdin.close()

    @property
    def is_idle(self) -> bool:
        return not self._open

    def _hear(self, message: dict[str, Any]) -> None:
        with self._changing:
            if "ready" in message:
                self.ready.set()
            elif "error" in message and not self.ready.is_set():
                self._end = message
            elif self._open:
                self._open[0].hear(message)
                if self._open[0].ended.is_set():
                    self._open.popleft()

    def _listen(self) -> None:
        assert self._process.stdout
        with self._process.stdout as lines:
            for line in lines:
                with suppress(ValueError, TypeError):  # a start-up script may print anything
                    self._hear(dict(json.loads(line)))
        cause = f"refpipe stopped with status {self._process.wait()}."
        with self._changing:
            self._end = self._end or {
                "error": {"cause": cause, "remedy": "Run `refpipe doctor` in a terminal."}
            }
            while self._open:
                self._open.popleft().hear(self._end)
        self.ready.set()

    def send(self, message: dict[str, Any]) -> None:
        assert self._process.stdin
        with suppress(OSError, ValueError):  # it has ended, which the listener reports
            self._process.stdin.write(json.dumps(message).encode() + b"\n")
            self._process.stdin.flush()

    def correct(self, arguments: list[str]) -> Correction:
        """Start on these arguments of `refpipe block`, after any files that are still being written."""
        correction = Correction(self)
        with self._changing:
            if self._end:
                correction.hear(self._end)
            else:
                self._open.append(correction)
        variables = {name: text for name, text in os.environ.items() if name.startswith(OWN_VARIABLES)}
        self.send({"arguments": arguments, "variables": variables, "preview": correction.preview.name})
        return correction

    def interrupt(self, correction: Correction) -> None:
        """Stop a correction that is still being worked on, unless that costs an earlier one its files."""
        with self._changing:
            if list(self._open) == [correction] and not correction.done:
                self._end = {"error": {"cause": "Stopped.", "remedy": ""}}
                self._process.terminate()
