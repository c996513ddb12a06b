"""Read corrections as people type them: `arm.L:40`, `hand.R:floor:12:30`, `40:43`.

Each is some words and then some moments. A moment is a frame, or `1.6s`.
"""

import re
from dataclasses import dataclass
from typing import Any, Literal

from refpipe.settings import words
from refpipe.settings.quantities import number

_MOMENT = re.compile(r"(?:f(?:rame)? ?)?(\d+)|(-?\d*[.,]?\d+) ?s")
# A comma parts two corrections, unless it is a decimal comma.
_BETWEEN = re.compile(r"[;/]|(?<!\d),|,(?!\d+ ?(?:s|mm))")
# A slash parts two as well, except where it follows a subject's number.
_NUMBERED = re.compile(r"\s*(\d+)\s*/(.*)", re.DOTALL)
_NUMBERED_PART, _NUMBERED_TARGET = (re.compile(at + r"\s*\d+\s*/\s*[a-z@]", re.I) for at in ("^", "[a-z]:"))
_BETWEEN_NUMBERED = re.compile(_BETWEEN.pattern.replace("[;/]", ";"))
WRITTEN_TO = 0.001  # seconds

type When = int | float  # a frame of the project, or seconds of the clip
# What a correction changes, in the order of the work.
type Applies = Literal["solve", "motion", "hands", "keys", "poses"]


@dataclass(frozen=True)
class Correction:
    words: tuple[str, ...]
    moments: tuple[When, ...]
    subject: int | None = None  # whose it is. With none, the first performer's

    def __str__(self) -> str:
        moments = (f"{moment:z.3f}s" if isinstance(moment, float) else str(moment) for moment in self.moments)
        return f"{self.subject}/" * bool(self.subject) + ":".join([*self.words, *moments])


@dataclass(frozen=True)
class OfSeveral:
    """A setting's value where several performers are blocked, so that `2/40` is the second's frame 40."""

    value: Any


@dataclass(frozen=True)
class Kind:
    """How one kind of correction is written, and when it applies."""

    example: str
    applies: Applies
    readers: tuple[words.Reader, ...] = ()  # one for each of its words
    rising: bool = False  # its moments are a span
    or_throughout: bool = False  # the span may be left out
    undoes: str = ""  # the kind that it takes back, at the same moment
    in_this_runs_frames: bool = False  # even in a settings file, whose frames are otherwise the last result's

    @property
    def on_keys(self) -> bool:
        return self.applies == "keys"

    @property
    def is_single(self) -> bool:
        """It says one thing of the whole clip, so a new one replaces the old."""
        return ":" not in self.example and bool(self.readers)

    def _fields(self, text: str) -> tuple[list[str], list[str]]:
        """Return its words and its moments. An object's name may have colons of its own."""
        fields, count = text.split(":"), 1 + self.example.count(":") - len(self.readers)
        is_timed = len(fields) > count and all(_MOMENT.fullmatch(f.strip().lower()) for f in fields[-count:])
        if self.or_throughout and not is_timed and (words.OBJECT in text or len(fields) == len(self.readers)):
            count = 0
        said, extra = fields[: len(fields) - count], len(fields) - count - len(self.readers)
        if named := [at for at, field in enumerate(said) if field.lstrip().startswith(words.OBJECT)]:
            name = slice(named[0], named[0] + max(extra, 0) + 1)
            said[name] = [":".join(said[name])]
        if len(said) != len(self.readers) or extra < 0:
            whole = ", or leave the frames out for the whole clip" * self.or_throughout
            raise ValueError(f"write it like {self.example}{whole}")
        return [one.strip() for one in said], [one.strip() for one in fields[len(fields) - count :]]

    def read(self, text: str) -> Correction:
        subject = None
        if numbered := _NUMBERED.fullmatch(text):
            subject, text = int(numbered[1]), numbered[2]
            if not subject or words.lens in self.readers:
                raise ValueError("one lens filmed everybody" if subject else "subjects are numbered from 1")
        said, timed = self._fields(text)
        found = [_MOMENT.fullmatch(field.lower()) for field in timed]
        if not all(found):
            raise ValueError("give each moment as a frame, such as 40, or in seconds, such as 1.625s")
        moments = tuple(int(one[1]) if one[1] else number(one[2]) for one in found if one)
        if self.rising and moments and type(moments[0]) is type(moments[-1]) and moments[-1] <= moments[0]:
            raise ValueError("its end must come after its start")
        spelt = tuple(read(word) for read, word in zip(self.readers, said, strict=True))
        return Correction(spelt, moments, subject)

    def _split(self, item: str, is_of_several: bool) -> list[str]:
        if words.OBJECT in item or self.is_single:
            return [item]
        is_numbered = _NUMBERED_PART.search(item) or (
            words.target in self.readers and _NUMBERED_TARGET.search(item)
        )
        return (_BETWEEN_NUMBERED if is_of_several or is_numbered else _BETWEEN).split(item)

    def read_all(self, value: Any) -> tuple[int | str, ...]:
        """Read a setting: any number of these. One that is just a number stays a number."""
        is_of_several = isinstance(value, OfSeveral)
        value = value.value if is_of_several else value
        given = map(str, value if isinstance(value, list | tuple) else [] if value is None else [value])
        texts = (text for item in given for text in self._split(item, is_of_several))
        written = list(dict.fromkeys(str(self.read(text)) for text in texts if text.strip()))
        if self.is_single and len({self.read(text).subject for text in written}) < len(written):
            raise ValueError(f"it cannot be both {written[0]} and {written[1]}")
        return tuple(int(text) if text.isdecimal() else text for text in written)


_SPAN: dict[str, Any] = {"rising": True, "or_throughout": True}
# Every setting that a result gathers, in the order in which one command's apply.
KINDS = {
    "lens": Kind("26", "solve", (words.lens,)),
    "posture": Kind("seated", "solve", (words.posture,)),
    "touch": Kind("hand.R:floor:40:62", "solve", (words.part, words.target), **_SPAN),
    "flip": Kind("arm.L:40", "motion", (words.part,)),
    "pin": Kind("hand.R:40:62", "motion", (words.part,), rising=True),
    "prop": Kind("stick:both:40:62", "hands", (words.thing, words.hands), **_SPAN),
    "hand": Kind("left:fist:40:62", "hands", (words.hands, words.shape), **_SPAN),
    "drop_key": Kind("40", "keys", undoes="add_key", in_this_runs_frames=True),
    "add_key": Kind("40", "keys", undoes="drop_key", in_this_runs_frames=True),
    "move_key": Kind("40:43", "keys"),
    "hold": Kind("40:48", "keys", rising=True),
    "posed": Kind("POSE:40", "poses", (words.pose,)),
}
