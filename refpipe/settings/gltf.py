"""A .gltf is a list of parts, and the character is in the files beside it."""

import json
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from urllib.parse import unquote


@lru_cache(8)
def _named_in(path: Path, _written: int) -> list[Path]:
    data = json.loads(path.read_bytes())
    uris = (part.get("uri", "data:") for kind in ("buffers", "images") for part in data.get(kind, ()))
    return [path.parent / unquote(uri) for uri in uris if not uri.startswith("data:")]


def side_files(rig: Path | None) -> list[Path]:
    """Return the buffers and textures of a .gltf. Any other rig, or a damaged one, has none."""
    with suppress(OSError, ValueError, TypeError, AttributeError):
        if rig and rig.suffix.lower() == ".gltf":
            return _named_in(rig, rig.stat().st_mtime_ns)
    return []
