"""Name everything that makes a track and its motion, so that one made any other way is not reused."""

import hashlib
from functools import cache
from importlib import metadata
from pathlib import Path

import refpipe
from refpipe.core.shipped import shipped
from refpipe.results.files import digest

# The code that a track and its motion pass through, the files that it reads, and what runs the models.
PACKAGES = ("core", "body", "footage", "tracking", "solving")
MODULES = ("pipeline/capture.py", "pipeline/casting.py", "pipeline/filmed.py")
FILES = ("data/prior.npz", "configs/models.toml")
LIBRARIES = ("ai-edge-litert", "av", "mediapipe", "opencv-contrib-python")


@cache
def recipe() -> str:
    home = Path(refpipe.__file__).parent
    code = [path for package in PACKAGES for path in sorted((home / package).rglob("*.py"))]
    made_by = [
        digest(*code, *(home / name for name in MODULES), *map(shipped, FILES)),
        *map(metadata.version, LIBRARIES),
    ]
    return hashlib.sha256(" ".join(made_by).encode()).hexdigest()[:24]
