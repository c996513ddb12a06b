"""Blender runs in a child process: it can crash, it prints, and it can start while tracking runs."""

import json
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from refpipe import errors


def python_command(module: str) -> tuple[list[str], dict[str, str]]:
    """Return the command and environment that run one of refpipe's modules, from any working folder."""
    home = Path(__file__).resolve().parent.parent
    environment = dict(os.environ)
    if str(home) not in sys.path[1:]:
        environment["PYTHONPATH"] = os.pathsep.join(filter(None, [str(home), os.environ.get("PYTHONPATH")]))
    return [sys.executable, "-P", "-m", module], environment


class BlenderProcess:
    """Sends jobs of `refpipe.blender.jobs.Session`. Answers come back in order."""

    def __init__(self, verbose: bool = False) -> None:
        command, environment = python_command("refpipe.blender.worker")
        self._process = subprocess.Popen(
            command, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
            stderr=None if verbose else subprocess.DEVNULL, encoding="ascii",
        )  # fmt: skip

    def send(self, job: str, **arguments: Any) -> None:
        with suppress(OSError):  # it has died, which `answer` reports
            print(
                json.dumps({"job": job, "arguments": arguments}, default=str),
                file=self._process.stdin,
                flush=True,
            )

    def answer(self) -> dict[str, Any]:
        assert self._process.stdout is not None
        if not (line := self._process.stdout.readline()):
            raise errors.RefpipeError(
                f"Blender stopped without an answer (exit status {self._process.wait()}).",
                "Run again with --verbose to see its log, and run `refpipe doctor`.",
            )
        answer = json.loads(line)
        if "error" in answer:
            raise getattr(errors, answer["error"])(answer["cause"], answer["remedy"])
        return dict(answer["value"])

    def ask(self, job: str, **arguments: Any) -> dict[str, Any]:
        self.send(job, **arguments)
        return self.answer()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        self._process.communicate()
