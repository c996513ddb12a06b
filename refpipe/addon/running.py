"""Run the installed `refpipe` in the background, and follow its progress."""

import json
import os
import shutil
import subprocess
import tempfile
import threading
from pathlib import Path

from refpipe.core.errors import RefpipeError, SetupError

# Blender's own Python must not leak into refpipe's.
BLENDER_VARIABLES = (
    "PYTHONHOME",
    "PYTHONPATH",
    "LD_LIBRARY_PATH",
    "BLENDER_SYSTEM_PYTHON",
    "BLENDER_SYSTEM_SCRIPTS",
    "OCIO",
)


def environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in BLENDER_VARIABLES}


def find_program(given: str) -> str:
    """Blender started from a dock or a menu has a short PATH, so look where uv and pipx install too."""
    for name in [given] if given else ["refpipe", str(Path.home() / ".local/bin/refpipe")]:
        if found := shutil.which(name):
            return found
    raise SetupError(
        f"{given} is not a program that can be run." if given else "The refpipe program was not found.",
        "Install refpipe, and give its path in this add-on's preferences.",
    )


class Run:
    def __init__(self, command: list[str]) -> None:
        self.stage, self.share, self.cancelled = "Starting", 0.0, False
        self._last_line = ""
        self._answer = tempfile.TemporaryFile()  # noqa: SIM115 - it outlives this call
        self._process = subprocess.Popen(
            [*command, "--json", "--json-progress"],
            stdin=subprocess.DEVNULL,
            stdout=self._answer,
            stderr=subprocess.PIPE,
            env=environment(),
            errors="replace",
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        self._reader = threading.Thread(target=self._follow, daemon=True)
        self._reader.start()

    def _follow(self) -> None:
        assert self._process.stderr
        with self._process.stderr as lines:
            for line in lines:
                try:
                    progress = json.loads(line)
                    self.stage, self.share = progress["stage"], progress["share"]
                except (ValueError, TypeError, KeyError):  # a message for people
                    self._last_line = line.strip()

    @property
    def done(self) -> bool:
        return self._process.poll() is not None

    def cancel(self) -> None:
        self.cancelled = True
        self._process.terminate()

    def folder(self) -> Path:
        """Wait for the run, and return the folder that it wrote."""
        status = self._process.wait()
        self._reader.join(2)
        with self._answer as answer:
            answer.seek(0)
            try:
                document = json.load(answer)
            except ValueError:
                cause = f"refpipe stopped with status {status}. {self._last_line}"
                raise RefpipeError(cause, "Run `refpipe doctor` in a terminal.") from None
        if "error" in document:
            raise RefpipeError(**document["error"])
        if "out" not in document:
            raise RefpipeError("That is a folder of clips.", "Pick one clip.")
        return Path(document["out"])
