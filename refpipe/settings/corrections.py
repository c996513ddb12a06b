"""Read corrections as people type them: `arm.L:40`, `hand.R:12:30`, `40:43`. A moment is a frame,
or `1.6s`.
"""

import difflib
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from refpipe.settings.quantities import number

PARTS = (
    *(f"{limb}.{side}" for limb in ("arm", "hand", "leg", "knee", "foot") for side in "LR"),
    "hips",
    "trunk",
    "head",
)
_MOMENT = re.compile(r"(?:f(?:rame)? ?)?(\d+)|(\d*[.,]?\d+) ?s")
_SIDES = {"l": "L", "left": "L", "r": "R", "right": "R"}

type Moment = int | float  # a frame of the project, or seconds of the clip


@dataclass(frozen=True)
class Correction:
    part: str | None
    moments: tuple[Moment, ...]

    def __str__(self) -> str:
        moments = (f"{moment:.3f}s" if isinstance(moment, float) else str(moment) for moment in self.moments)
        return ":".join([*filter(None, [self.part]), *moments])


def _part(text: str) -> str:
    words = re.split(r"[\s._-]+", text.strip().lower())
    part = ".".join([w for w in words if w not in _SIDES] + [_SIDES[w] for w in words if w in _SIDES])
    if part not in PARTS:
        near = difflib.get_close_matches(part, PARTS, 1)
        raise ValueError(
            f"there is no part called {text!r}{f' (is it {near[0]}?)' if near else ''}; the parts are "
            f"{', '.join(PARTS)}"
        )
    return part


def read_correction(text: str, has_part: bool) -> Correction:
    fields = [field.strip() for field in text.split(":")]
    moments = [_MOMENT.fullmatch(field.lower()) for field in fields[has_part:]]
    if not all(moments):
        raise ValueError("give each moment as a frame, such as 40, or in seconds, such as 1.625s")
    return Correction(
        _part(fields[0]) if has_part else None,
        tuple(int(found[1]) if found[1] else number(found[2]) for found in moments if found),
    )


def corrections_like(example: str, rising: bool = False) -> Callable[[Any], tuple[str, ...]]:
    """Return a reader for any number of corrections that have the fields of this one."""
    has_part = example[0].isalpha()

    def one(text: str) -> str:
        if text.count(":") != example.count(":"):
            raise ValueError(f"write it like {example}")
        correction = read_correction(text, has_part)
        first, last = correction.moments[0], correction.moments[-1]
        if rising and type(first) is type(last) and last <= first:
            raise ValueError("its end must come after its start")
        return str(correction)

    def read(value: Any) -> tuple[str, ...]:
        given = value if isinstance(value, list | tuple) else [value]
        # A comma parts two corrections, unless it is the decimal comma of a time.
        texts = (text for item in given for text in re.split(r";|(?<!\d),|,(?!\d+ ?s)", str(item)))
        return tuple(dict.fromkeys(one(text) for text in texts if text.strip()))

    return read
