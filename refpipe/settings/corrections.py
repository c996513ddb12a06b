"""Read corrections as people type them: `arm.L:40`, `hand.R:12:30`, `40:43`. A moment is a frame,
or `1.6s`.
"""

import difflib
import re
from dataclasses import dataclass
from typing import Any

from refpipe.settings.quantities import number

PARTS = (
    *(f"{limb}.{side}" for limb in ("arm", "hand", "leg", "knee", "foot") for side in "LR"),
    "hips",
    "trunk",
    "head",
)
_MOMENT = re.compile(r"(?:f(?:rame)? ?)?(\d+)|(-?\d*[.,]?\d+) ?s")
_SIDES = {"l": "L", "left": "L", "r": "R", "right": "R"}
WRITTEN_TO = 0.001  # seconds

type When = int | float  # a frame of the project, or seconds of the clip


@dataclass(frozen=True)
class Correction:
    part: str | None
    moments: tuple[When, ...]

    def __str__(self) -> str:
        moments = (f"{moment:z.3f}s" if isinstance(moment, float) else str(moment) for moment in self.moments)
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


@dataclass(frozen=True)
class Kind:
    """How one kind of correction is written, and when it applies."""

    example: str
    on_keys: bool = False  # it changes the keys that were chosen, and not the motion before that
    rising: bool = False  # its moments are a span
    undoes: str = ""  # the kind that it takes back, at the same moment
    in_this_runs_frames: bool = False  # even in a settings file, whose frames are otherwise the last result's

    def read(self, text: str) -> Correction:
        has_part, fields = self.example[0].isalpha(), [field.strip() for field in text.split(":")]
        if len(fields) != 1 + self.example.count(":"):
            raise ValueError(f"write it like {self.example}")
        found = [_MOMENT.fullmatch(field.lower()) for field in fields[has_part:]]
        if not all(found):
            raise ValueError("give each moment as a frame, such as 40, or in seconds, such as 1.625s")
        moments = tuple(int(one[1]) if one[1] else number(one[2]) for one in found if one)
        if self.rising and type(moments[0]) is type(moments[-1]) and moments[-1] <= moments[0]:
            raise ValueError("its end must come after its start")
        return Correction(_part(fields[0]) if has_part else None, moments)

    def read_all(self, value: Any) -> tuple[int | str, ...]:
        """Read a setting: any number of these. One that is just a frame stays a number."""
        given = value if isinstance(value, list | tuple) else [value]
        # A comma parts two corrections, unless it is the decimal comma of a time.
        texts = (text for item in given for text in re.split(r"[;/]|(?<!\d),|,(?!\d+ ?s)", str(item)))
        written = dict.fromkeys(str(self.read(text)) for text in texts if text.strip())
        return tuple(int(text) if text.isdecimal() else text for text in written)


# Every setting that a result gathers, in the order in which one command's apply.
KINDS = {
    "flip": Kind("arm.L:40"),
    "pin": Kind("hand.R:40:62", rising=True),
    "drop_key": Kind("40", on_keys=True, undoes="add_key", in_this_runs_frames=True),
    "add_key": Kind("40", on_keys=True, undoes="drop_key", in_this_runs_frames=True),
    "move_key": Kind("40:43", on_keys=True),
    "hold": Kind("40:48", on_keys=True, rising=True),
}
