"""Where the files that ship with refpipe are."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent.parent


def shipped(name: str) -> Path:
    """Return a path under `configs/` or `data/`: inside a wheel's package, or beside a checkout's."""
    inside = _PACKAGE / name
    return inside if inside.exists() else _PACKAGE.parent / name
