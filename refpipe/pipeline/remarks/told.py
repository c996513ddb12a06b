"""The lines of a result's corrections.txt. Each is a flag, in the clip's own time, or a comment."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from refpipe.core.errors import UsageError, explained
from refpipe.core.shipped import setting_name
from refpipe.results.files import patiently
from refpipe.results.result import CORRECTIONS
from refpipe.settings.corrections import KINDS, Correction
from refpipe.settings.quantities import seconds

HEADER = (
    "# The corrections and further views that every run of this clip applies. Times are the clip's own.",
    "# Delete a line to take it back, and block the clip again. --fresh forgets them all.",
)
_FLAG = re.compile(r"-*(?P<name>[\w-]+)[\s=]+(?P<value>\".*\".*?|.*?)(?P<remark>\s+#.*)?")
_IN_A_LOOP = re.compile(r"(.*?)(?: in a loop of (\S+))?")
_VIEW = re.compile(r'"?(.*?)"?(?:\s+--view-offset[\s=]+(\S+))?')


@dataclass(frozen=True)
class Told:
    """One correction."""

    name: str  # of its setting
    correction: Correction
    loop: float | None = None  # for a key of a loop, which has a clock of its own: that loop's seconds
    remark: str = field(default="", compare=False)

    @classmethod
    def read(cls, name: str, value: str, remark: str = "") -> "Told":
        found = _IN_A_LOOP.fullmatch(value[1:-1] if value[:1] + value[-1:] in ('""', "''") else value)
        assert found
        return cls(name, KINDS[name].read(found[1]), seconds(found[2]) if found[2] else None, remark)

    @property
    def value(self) -> str:
        return f"{self.correction} in a loop of {self.loop:.3f}s" if self.loop else str(self.correction)

    def _flag(self, value: str) -> str:
        has_spaces = any(" " in word for word in self.correction.words)
        return f"--{self.name.replace('_', '-')} " + (f'"{value}"' if has_spaces else value)

    @property
    def flag(self) -> str:
        """As a message names it. A pose is too long to repeat."""
        return (
            f"--posed ...:{self.value.rpartition(':')[2]}" if self.name == "posed" else self._flag(self.value)
        )

    def at(self, *moments: float) -> "Told":
        return replace(self, correction=replace(self.correction, moments=tuple(map(float, moments))))

    def __str__(self) -> str:
        return self._flag(self.value) + self.remark


def unknown_subject(told: Told, subject: int, subjects: Sequence[int]) -> UsageError:
    return UsageError(
        f"{told.flag} names subject {subject}, but this run blocks {','.join(map(str, subjects))}.",
        "Name them too with --subject, as in --subject 1,2.",
    )


@dataclass(frozen=True)
class OtherView:
    """One further view."""

    way: str  # to its clip, from the first clip's folder
    offset: float | None = None
    remark: str = ""

    def flag(self, quote: Callable[[str], str]) -> str:
        return f"--view {quote(self.way)}" + (
            "" if self.offset is None else f" --view-offset {self.offset:g}"
        )

    def __str__(self) -> str:
        return self.flag('"{}"'.format) + self.remark


type Line = Told | OtherView | str


def read_line(line: str, path: Path) -> Line:
    if line.startswith("#"):
        return line
    try:
        found = _FLAG.fullmatch(line)
        if not found or (name := setting_name(found["name"])) not in (*KINDS, "view"):
            raise ValueError("it is no correction and no view")
        if name == "view" and (view := _VIEW.fullmatch(found["value"])):
            return OtherView(view[1], seconds(view[2]) if view[2] else None, found["remark"] or "")
        return Told.read(name, found["value"], found["remark"] or "")
    except ValueError as error:
        raise UsageError(
            f"{path} has the line {line!r}, which cannot be read: {error}.",
            "Write it as a flag, such as --flip arm.L:0.8s, or delete it. A comment starts with #.",
        ) from None


def lines_in(folder: Path) -> list[str]:
    """Return what a result's file says now. One that was deleted says nothing."""
    path = folder / CORRECTIONS
    try:
        data = patiently(path.read_bytes)
    except FileNotFoundError:
        return []
    except OSError as error:
        raise explained(error, f"{path} cannot be read") from error
    lines = (line.strip() for line in data.decode(json.detect_encoding(data), "surrogateescape").splitlines())
    return [line for line in lines if line and line not in HEADER]


def write_lines(folder: Path, lines: list[str]) -> None:
    (folder / CORRECTIONS).write_text(
        "".join(f"{line}\n" for line in (*HEADER, *lines)), "utf-8", "surrogateescape"
    )
