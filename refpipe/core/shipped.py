"""Where the files that ship with refpipe are, and how they and the user's own are read."""

import json
import re
import tomllib
from pathlib import Path
from typing import Any

from refpipe.core.errors import UsageError

_PACKAGE = Path(__file__).resolve().parent.parent
LONGEST_QUOTE = 120  # characters of a faulty line, in a message


def shipped(name: str) -> Path:
    """Return a path under `configs/` or `data/`: inside a wheel's package, or beside a checkout's."""
    inside = _PACKAGE / name
    return inside if inside.exists() else _PACKAGE.parent / name


def _unpasted(text: str) -> str:
    """Drop what comes with settings copied from a page: code fences, and no-break spaces outside quotes."""
    text = re.sub(r"(?m)^```\w*$", "", text)
    return re.sub(r"""(?m)^[^"'\n]+""", lambda start: start[0].replace("\N{NO-BREAK SPACE}", " "), text)


def read_toml(path: Path) -> dict[str, Any]:
    try:
        # Windows tools write UTF-16, or a byte-order mark, which json's function knows.
        text = _unpasted(path.read_text(json.detect_encoding(path.read_bytes())))
        return tomllib.loads(text)
    except UnicodeDecodeError as error:
        raise UsageError(f"{path} is not UTF-8 text.", "Save it as UTF-8.") from error
    except tomllib.TOMLDecodeError as error:
        number = re.search(r"at line (\d+)", str(error))
        line = text.split("\n")[int(number[1]) - 1] if number else text.rstrip().rpartition("\n")[2]
        raise UsageError(
            f"{path} is not valid TOML: {error}, in {line[:LONGEST_QUOTE]!r}.",
            'Write one setting a line, with straight quotes and decimal points, as in: hands = "fist". '
            "Put Windows paths in 'single quotes'.",
        ) from error
    except OSError as error:
        raise UsageError(
            f"{path} cannot be read: {error.strerror}.", "Check the path and its permissions."
        ) from error


def setting_name(key: str) -> str:
    """Return a key as refpipe spells it: `Frame-Start` is `frame_start`."""
    return key.strip().lower().replace("-", "_").replace(" ", "_")
