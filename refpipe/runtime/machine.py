"""What refpipe needs from the machine that pip cannot give it."""

import ctypes
import sys

from refpipe.core.errors import RefpipeError, SetupError, explained

PYTHON = (3, 13)
# The libraries that bpy, OpenCV and MediaPipe load on Linux, and Debian's package for each.
LIBRARIES = {
    "libGL.so.1": "libgl1", "libEGL.so.1": "libegl1 libgl1-mesa-dri", "libGLESv2.so.2": "libgles2",
    "libX11.so.6": "libx11-6", "libXext.so.6": "libxext6", "libXfixes.so.3": "libxfixes3",
    "libXi.so.6": "libxi6", "libXrender.so.1": "libxrender1", "libxkbcommon.so.0": "libxkbcommon0",
    "libSM.so.6": "libsm6", "libICE.so.6": "libice6", "libglib-2.0.so.0": "libglib2.0-0",
}  # fmt: skip
# What their Windows wheels load and do not carry. Only a recent runtime has the last two of its five.
VISUAL_CPP = (
    "Install Microsoft's latest Visual C++ runtime, with: winget install Microsoft.VCRedist.2015+.x64 "
    "(or from https://aka.ms/vs/17/release/vc_redist.x64.exe)."
)
MEDIA_FOUNDATION = (
    "Add Media Foundation, which the N editions of Windows lack: search Settings for Optional features, add "
    "the Media Feature Pack, and restart. On a server, run: Install-WindowsFeature Server-Media-Foundation"
)
WINDOWS_LIBRARIES = {
    VISUAL_CPP: ("msvcp140", "msvcp140_2", "vcruntime140_1", "msvcp140_atomic_wait", "vcruntime140_threads"),
    MEDIA_FOUNDATION: ("mf", "mfplat", "mfreadwrite"),
}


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


def system_remedy() -> str:
    """Return how to get the system libraries that cannot be loaded, if there are any."""
    if packages := missing_packages():
        return f"Install the system libraries. On Debian or Ubuntu: sudo apt-get install {' '.join(packages)}"
    wanted = WINDOWS_LIBRARIES if sys.platform == "win32" else {}
    return " ".join(cure for cure, names in wanted.items() if not all(_loads(f"{n}.dll") for n in names))


def import_remedy() -> str:
    """Return what to do about a module that cannot be imported."""
    again = "refpipe again, with its dependencies; `refpipe doctor` shows what is missing."
    # A runtime that is there but too old fails only once it is used.
    usual = f"{VISUAL_CPP} If that is no help, install" if sys.platform == "win32" else "Install"
    return system_remedy() or f"{usual} {again}"


def as_error(error: Exception) -> RefpipeError:
    """Give any failure a cause and a remedy."""
    if isinstance(error, RefpipeError):
        return error
    # MediaPipe loads its library through ctypes, which says the second on Windows.
    if isinstance(error, ImportError) or "or one of its dependencies" in str(error):
        return SetupError(f"A library cannot be loaded: {str(error).rstrip('.')}.", import_remedy())
    if isinstance(error, OSError):
        return explained(
            error, f"{error.filename} cannot be used" if error.filename else "refpipe cannot go on"
        )
    return RefpipeError(
        f"refpipe failed unexpectedly ({type(error).__name__}: {error}).",
        "Run again with --verbose to see where, and report it.",
    )
