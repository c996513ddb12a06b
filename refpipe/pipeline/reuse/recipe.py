"""Name the code that makes a track, and that which solves it, so that nothing stale is reused."""

from functools import cache
from importlib import metadata
from pathlib import Path

import refpipe
from refpipe.core.shipped import shipped
from refpipe.results.files import digest

LIBRARIES = ("ai-edge-litert", "av", "mediapipe", "opencv-contrib-python")


def _code(*patterns: str) -> list[Path]:
    return [path for pattern in patterns for path in sorted(Path(refpipe.__file__).parent.glob(pattern))]


@cache
def tracking_recipe() -> tuple[str, ...]:
    patterns = "footage/*.py", "tracking/**/*.py", "core/filmed/track.py", "core/filmed/clip.py"
    code = _code(*patterns, "**/capture.py", "**/casting.py", "**/orientation.py")
    return digest(*code, shipped("configs/models.toml")), *map(metadata.version, LIBRARIES)


@cache
def solving_recipe() -> str:
    return digest(*_code("solving/**/*.py", "body/**/*.py", "core/**/*.py"), shipped("data/prior.npz"))
