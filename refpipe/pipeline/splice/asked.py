"""Read `OUT[:START:END]`, and refuse a range that its take does not have."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from refpipe.core.errors import UsageError
from refpipe.pipeline.jobs.several import refuse_several
from refpipe.results.result import Result, load_result
from refpipe.settings.quantities import number

type End = int | str | None  # a frame of the take, or a time such as "1.5s"; None for the take's own end
type Given = str | Path | Result | tuple[str | Path | Result, End, End]

_END = r"\s*(?:f?-?\d+|-?\d*[.,]?\d+ ?s)?\s*"
# From the right, so that the colon of a drive stays in its path. The terminal prints a range as 1-40.
_RANGED = re.compile(rf"(.+):({_END}):({_END})|(.+):\s*(\d+)\s*[-–]\s*(\d+)\s*", re.DOTALL | re.IGNORECASE)
FEWEST_FRAMES = 3
LONGEST_LOOP = 600  # seconds


def split_range(text: str) -> tuple[str, End, End]:
    if os.path.lexists(text):
        return text, None, None
    if found := _RANGED.fullmatch(text):
        path, start, end = found.groups()[:3] if found[1] else found.groups()[3:]
        return path, start.strip() or None, end.strip() or None
    for colon in re.finditer(":", text):
        if colon.start() > 1 and Path(path := text[: colon.start()]).exists():
            raise UsageError(
                f"The range of {text} cannot be read.",
                f"Give its first and last frame, as in {path}:1:40. Either may be left empty.",
            )
    return text, None, None


@dataclass(frozen=True)
class Asked:
    """The frames of a result from `first` to `last`, both included."""

    result: Result
    first: int
    last: int

    @classmethod
    def of(cls, given: Given) -> "Asked":
        take, start, end = split_range(given) if isinstance(given, str) else (given, None, None)
        take, start, end = take if isinstance(take, tuple) else (take, start, end)
        result = load_result(os.path.abspath(take.blend if isinstance(take, Result) else take))
        first, last = refuse_several(result, "a splice").frames
        return cls(result, _frame(result, start, first), _frame(result, end, last))

    @property
    def name(self) -> str:
        return self.result.folder.name

    @property
    def is_loop(self) -> bool:
        return bool(self.result.blocking.cycle_frames)

    @property
    def is_made_up(self) -> bool:
        """A loop never had footage to show, and nor had a move between loops."""
        return self.is_loop or bool(self.result.blocking.handover)

    @property
    def what_there_is(self) -> str:
        (first, last), keys = self.result.frames, self.result.keys
        if self.is_loop:
            return f"{self.name} is a loop of frames {first}-{last}, and repeats after them"
        keyed = f", keyed on {keys[0].frame}-{keys[-1].frame}" * (
            (keys[0].frame, keys[-1].frame) != (first, last)
        )
        return f"{self.name} has frames {first}-{last}{keyed}"

    @property
    def fault(self) -> str | None:
        (first, last), timeline = self.result.frames, self.result.blocking.timeline
        if self.first < first or (max(self.first, self.last) > last and not self.is_loop):
            return "are outside it"
        if self.last - self.first + 1 < FEWEST_FRAMES:
            return "run backwards" if self.last < self.first else f"are fewer than {FEWEST_FRAMES}"
        if self.is_loop:
            return f"end after {LONGEST_LOOP} s" if self.last - first > LONGEST_LOOP * timeline.fps else None
        seen = timeline.frame(self.result.motion().times)
        seen = seen[(seen >= self.first) & (seen <= self.last)]
        return None if len(set(seen.round())) >= FEWEST_FRAMES else "show nobody"


def _frame(result: Result, end: End, usual: int) -> int:
    text = "" if end is None else str(end).strip().lower()
    if not re.fullmatch(_END, text):
        raise UsageError(f"{end!r} is no frame of {result.folder.name}.", "Give one such as 40, or 1.5s.")
    if text.endswith("s"):
        return result.blocking.timeline.nearest_frame(number(text.removesuffix("s").strip()))
    return int(text.removeprefix("f")) if text else usual


def read_takes(given: Sequence[Given]) -> tuple[Asked, ...]:
    if not (takes := tuple(map(Asked.of, given))):
        raise UsageError("There is nothing to splice.", "Give results, as in a.refpipe:1:40 b.refpipe:55:90.")
    for take in takes:
        if fault := take.fault:
            raise UsageError(
                f"Frames {take.first}-{take.last} of {take.name} {fault}.",
                f"{'; '.join(dict.fromkeys(one.what_there_is for one in takes))}.",
            )
    return takes
