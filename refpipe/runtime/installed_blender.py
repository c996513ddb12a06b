"""Find the animator's own Blender, which opens results and takes the add-on."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from refpipe.core.errors import SetupError

type Version = tuple[int, ...]

# Before the first of these, Blender says that a result is no .blend file.
OPENS_RESULTS, TAKES_THE_ADDON = (4, 5), (5, 2)
ANSWER_SECONDS = 20  # a Snap's first start is slow
IN_A_BUNDLE = "Contents/MacOS/Blender"
# The folders in which Blender is installed or unpacked, and its place in each.
PLACES = {
    "$PROGRAMFILES": ["Blender Foundation/Blender*/blender.exe"],
    # The Microsoft Store's own folder cannot be listed, but it leaves a launcher here.
    "$LOCALAPPDATA/Microsoft/WindowsApps": ["blender-launcher.exe", "BlenderFoundation.*/blender*.exe"],
    "/Applications": [f"Blender*.app/{IN_A_BUNDLE}", f"Blender*/Blender*.app/{IN_A_BUNDLE}"],
    "~/Applications": [f"Blender*.app/{IN_A_BUNDLE}", "blender*/blender"],
    "~": ["blender*/blender", "blender*/blender.exe", "scoop/apps/blender*/current/blender.exe"],
    "/opt": ["blender*/blender"],
    "/snap/bin": ["blender"],
    "/var/lib/flatpak/exports/bin": ["org.blender.Blender"],
    "~/.local/share/flatpak/exports/bin": ["org.blender.Blender"],
}
STEAMS = (
    "${PROGRAMFILES(X86)}/Steam",
    "~/Library/Application Support/Steam",
    "~/.local/share/Steam",
    "~/.steam/steam",
)
IN_A_FOLDER = ("blender.exe", "blender", IN_A_BUNDLE, f"Blender.app/{IN_A_BUNDLE}")


def dotted(version: Version) -> str:
    return ".".join(map(str, version))


@dataclass(frozen=True)
class Blender:
    program: str
    version: Version  # empty if it does not say, as the Microsoft Store's launcher does not

    def __str__(self) -> str:
        if not self.version:
            return f"{self.program}, which does not say its version"
        limit = f"; the add-on needs {dotted(TAKES_THE_ADDON)}" * (self.version < TAKES_THE_ADDON)
        return f"{dotted(self.version)} at {self.program}{limit}"


def too_old(blender: Blender, least: Version) -> SetupError:
    job = "take the add-on" if least == TAKES_THE_ADDON else "open a result"
    return SetupError(
        f"Blender {dotted(blender.version)}, at {blender.program}, is too old to {job}: that needs "
        f"{dotted(least)} or later.",
        f"Install Blender {dotted(TAKES_THE_ADDON)} from blender.org, or give its path with --blender.",
    )


def _asked(program: str) -> Blender:
    said = b""
    with suppress(OSError, subprocess.TimeoutExpired):
        said = subprocess.run(
            [program, "--version"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=ANSWER_SECONDS,
            check=False,
        ).stdout
    found = re.search(rb"^Blender (\d+(?:\.\d+)+)", said, re.M)
    return Blender(program, tuple(map(int, found[1].split(b"."))) if found else ())


def _folder(place: str) -> Path:
    return Path(os.path.expandvars(place)).expanduser()


def _steam_libraries() -> Iterator[Path]:
    for steam in map(_folder, STEAMS):
        yield steam
        with suppress(OSError):
            listing = (steam / "steamapps/libraryfolders.vdf").read_text("utf-8", "replace")
            yield from (Path(path.replace("\\\\", "\\")) for path in re.findall(r'"path"\s+"(.*)"', listing))


def _installed() -> list[str]:
    """Return each Blender that is on the PATH or in a usual place, once."""
    paths = [Path(folder) / "blender" for folder in os.get_exec_path()]
    paths += [
        path for place, patterns in PLACES.items() for one in patterns for path in _folder(place).glob(one)
    ]
    paths += [
        steam / "steamapps/common/Blender" / name for steam in _steam_libraries() for name in IN_A_FOLDER
    ]
    # A relative path would run whatever a downloaded project keeps under that name.
    programs = filter(None, (shutil.which(path) for path in paths if path.is_absolute()))
    return list({os.path.realpath(program): program for program in programs}.values())


def _given(path: str) -> str:
    if found := next(
        filter(None, map(shutil.which, [path, *(str(Path(path) / name) for name in IN_A_FOLDER)])), None
    ):
        return found
    raise SetupError(
        f"{path} is not a program that can be run.", "Give the path of Blender itself with --blender."
    )


def find_blender(given: str | None = None, least: Version = OPENS_RESULTS) -> Blender:
    """Return the Blender that is given, or else the newest. One that is older than `least` is refused."""
    given = given or os.environ.get("BLENDER")
    found = [_asked(program) for program in ([_given(given)] if given else _installed())]
    if not found:
        raise SetupError(
            "Blender was not found.",
            f"Install Blender {dotted(TAKES_THE_ADDON)} from blender.org, or give its path with --blender. "
            "`review --render` needs no Blender.",
        )
    if usable := [blender for blender in found if not blender.version or blender.version >= least]:
        return max(usable, key=lambda blender: blender.version)
    raise too_old(max(found, key=lambda blender: blender.version), least)
