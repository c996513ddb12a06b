"""Where the files that ship with refpipe are, and how they and the user's own are read."""

import tomllib
from pathlib import Path
from typing import Any

from refpipe.errors import UsageError

_PACKAGE = Path(__file__).resolve().parent.parent


def shipped(name: str) -> Path:
    """Return a path under `configs/` or `data/`: inside a wheel's package, or beside a checkout's."""
    inside = _PACKAGE / name
    return inside if inside.exists() else _PACKAGE.parent / name


def read_toml(path: Path) -> dict[str, Any]:
    try:
        raw = path.read_bytes()
        return tomllib.loads(raw.decode("utf-16" if raw[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig"))
    except UnicodeDecodeError as error:
        raise UsageError(f"{path} is not UTF-8 text.", "Save it as UTF-8.") from error
    except tomllib.TOMLDecodeError as error:
        raise UsageError(
            f"{path} is not valid TOML: {error}.",
            "Write one setting a line, as in: hands = \"fist\". Put Windows paths in 'single quotes'.",
        ) from error
    except OSError as error:
        raise UsageError(
            f"{path} cannot be read: {error.strerror}.", "Check the path and its permissions."
        ) from error
