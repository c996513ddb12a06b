"""Release 0.1.0 recorded a digest of the .blend alone. This judges the other files of its results.

A date or a stamp can show that a file is somebody's work, but never that it is not. So a file that passes
here is only presumed to be refpipe's, and is set aside where another would be deleted.
"""

from pathlib import Path

from refpipe.results.files import is_plain_file
from refpipe.results.result import BLEND, MOTION

WRITTEN_BY_A_RUN = (
    "blocking.json", "poses.png", "report.html", "people.png",
    "media/footage.mp4", "media/skeleton.mov", "media/arcs.mov",
    "data/track.npz", "data/solved.npz", "data/motion.npz", "data/loop.npz", "data/cuts.npz",
    "data/motion-walk.npz", "data/motion-run.npz", "data/motion-idle.npz",
)  # fmt: skip
# These were made at any time after the run, so they are known by what their writer stamps near their start.
WRITTEN_ON_REQUEST = {
    "blocking.glb": b"Khronos glTF Blender",
    "blocking.fbx": b"Blender (stable FBX IO)",
    "review.mp4": b"x264 - core",
} | {f"blocking{take}.bvh": b"HIERARCHY" for take in ("", ".walk", ".run", ".idle")}
STAMP_WITHIN_BYTES = 4096
# A copy that gives every file a new date is taken to be over in this time.
COPY_SECONDS = 10.0


def _last_written(folder: Path, receipt: Path) -> float:
    """Return the date after which a file cannot be of the run. The receipt was written last."""
    written = receipt.stat().st_mtime
    try:
        # A copy finishes data/ in one go, so only the run itself puts the .blend between two of its files.
        dates_are_the_runs = (folder / MOTION).stat().st_mtime < (folder / BLEND).stat().st_mtime < written
    except OSError:
        dates_are_the_runs = False
    return written if dates_are_the_runs else written + COPY_SECONDS


def _has_stamp(path: Path, stamp: bytes) -> bool:
    with path.open("rb") as file:
        return stamp in file.read(STAMP_WITHIN_BYTES)


def presumed_ours(folder: Path, receipt: Path) -> list[str]:
    """Return the files that show no sign of being anybody else's work."""
    latest = _last_written(folder, receipt)
    present = [name for name in (*WRITTEN_BY_A_RUN, *WRITTEN_ON_REQUEST) if is_plain_file(folder / name)]
    return [
        name
        for name in present
        if (
            _has_stamp(folder / name, WRITTEN_ON_REQUEST[name])
            if name in WRITTEN_ON_REQUEST
            else (folder / name).stat().st_mtime <= latest
        )
    ]
