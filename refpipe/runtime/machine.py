"""What refpipe needs from the machine that pip cannot give it."""

import ctypes
import os
import shutil
import sys
from pathlib import Path

from refpipe.core.errors import RefpipeError, SetupError, explained

PYTHON = (3, 13)
# The libraries that bpy, OpenCV and MediaPipe load on Linux, and Debian's package for each.
LIBRARIES = {
    "libGL.so.1": "libgl1", "libEGL.so.1": "libegl1 libgl1-mesa-dri", "libGLESv2.so.2": "libgles2",
    "libX11.so.6": "libx11-6", "libXext.so.6": "libxext6", "libXfixes.so.3": "libxfixes3",
    "libXi.so.6": "libxi6", "libXrender.so.1": "libxrender1", "libxkbcommon.so.0": "libxkbcommon0",
    "libSM.so.6": "libsm6", "libICE.so.6": "libice6", "libglib-2.0.so.0": "libglib2.0-0",
}  # fmt: skip


def check_python() -> None:
    if sys.version_info[:2] != PYTHON:
        raise SetupError(
            "refpipe needs Python {}.{}, as Blender's module does, and this is {}.{}.".format(
                *PYTHON, *sys.version_info[:2]
            ),
            "Install it again with: uv tool install --python 3.13 PATH_TO_REFPIPE",
        )


def _loads(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True


def missing_packages() -> list[str]:
    """Return the Debian packages of the system libraries that cannot be loaded."""
    return [
        package for library, package in LIBRARIES.items() if sys.platform == "linux" and not _loads(library)
    ]


def return_freed_memory() -> None:
    """Linux's C library keeps what each finished thread freed, 150 MB after tracking, unless it is asked."""
    if sys.platform == "linux":
        ctypes.CDLL(None).malloc_trim(0)


def import_remedy() -> str:
    """Return what to do about a module that cannot be imported."""
    if packages := missing_packages():
        return f"Install the system libraries. On Debian or Ubuntu: sudo apt-get install {' '.join(packages)}"
    return "Install refpipe again, with its dependencies; `refpipe doctor` shows what is missing."


def as_error(error: Exception) -> RefpipeError:
    """Give any failure a cause and a remedy."""
    if isinstance(error, RefpipeError):
        return error
    if isinstance(error, ImportError):
        return SetupError(f"A library cannot be loaded: {error}.", import_remedy())
    if isinstance(error, OSError):
        return explained(
            error, f"{error.filename} cannot be used" if error.filename else "refpipe cannot go on"
        )
    return RefpipeError(
        f"refpipe failed unexpectedly ({type(error).__name__}: {error}).",
        "Run again with --verbose to see where, and report it.",
    )


def _usual_blenders() -> list[Path]:
    places = {
        Path("/Applications"): "Blender*.app/Contents/MacOS/Blender",
        Path.home() / "Applications": "Blender*.app/Contents/MacOS/Blender",
        Path(os.environ.get("PROGRAMFILES", "C:/Program Files")): "Blender Foundation/Blender*/blender.exe",
        Path(
            os.environ.get("PROGRAMFILES(X86)", "C:/Program Files (x86)")
        ): "Steam/steamapps/common/Blender/blender.exe",
        Path("/opt"): "blender*/blender",
        Path.home(): "blender*/blender",
        Path("/snap/bin"): "blender",
        Path("/var/lib/flatpak/exports/bin"): "org.blender.Blender",
    }
    return [path for folder, pattern in places.items() for path in sorted(folder.glob(pattern), reverse=True)]


def find_blender(given: str | None = None) -> str:
    """Return Blender: the one given, else that on the PATH, else the newest in its usual place."""
    if given := given or os.environ.get("BLENDER"):
        inside = [Path(given) / name for name in ("Contents/MacOS/Blender", "blender.exe", "blender")]
        if found := next(filter(None, map(shutil.which, [given, *map(str, inside)])), None):
            return found
        raise SetupError(
            f"{given} is not a program that can be run.", "Give the path of Blender itself with --blender."
        )
    if found := shutil.which("blender") or next(
        filter(None, map(shutil.which, map(str, _usual_blenders()))), None
    ):
        return found
    raise SetupError(
        "Blender was not found.",
        "Install Blender 5.2 from blender.org, or give its path with --blender. `--render` needs no Blender.",
    )
