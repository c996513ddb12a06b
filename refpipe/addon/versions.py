"""The add-on keys with its own copy of refpipe's code, so it must be of the version that it runs."""

import subprocess
from functools import lru_cache
from pathlib import Path

from refpipe import __version__
from refpipe.addon.running import environment

ANSWER_SECONDS = 20


@lru_cache(4)
def _version_of(program: str, _installed: int) -> str:
    """Return nothing for a program that does not say: the run that follows explains that."""
    try:
        said = subprocess.check_output(
            [program, "--version"],
            stdin=subprocess.DEVNULL,
            env=environment(),
            errors="replace",
            timeout=ANSWER_SECONDS,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
    except (OSError, subprocess.SubprocessError):
        return ""
    return said.partition("refpipe ")[2].strip()


def version_mismatch(program: str) -> str:
    """Return what to tell the animator, if anything."""
    theirs = _version_of(program, Path(program).stat().st_mtime_ns)
    if theirs in ("", __version__):
        return ""
    return (
        f"This add-on is version {__version__}, but {program} is {theirs}. Close Blender, and run "
        "`refpipe addon` to make them match."
    )
