"""What a result was made from, as its `blocking.json` records it."""

from dataclasses import asdict, dataclass, field
from typing import Any

from refpipe.core.contacts import Span
from refpipe.core.filmed.view import Match
from refpipe.core.manner import Manner


@dataclass(frozen=True)
class SourceView:
    name: str
    content: str  # the digest of its clip
    asked_offset: float | None
    match: Match | None  # None if it was left out


@dataclass(frozen=True)
class SourceStretch(Span):
    """The time of a splice that one take fills."""

    take: str  # the name of its folder
    first: int  # and the take's own frames
    last: int


@dataclass(frozen=True)
class Source:
    """A result from footage has a `name`, one from words a `gait`, and a splice `stretches`."""

    name: str = ""  # of the clip
    content: str = ""  # its digest
    path: str = ""  # the way to it from the result
    ways: dict[str, str] = field(default_factory=dict)  # and to the rig and the bone map
    size: tuple[int, int] | None = None
    slowmo: float = 1.0
    views: tuple[SourceView, ...] = ()
    job: str = ""  # a name for all that went into it
    standing_job: str = ""  # and for that, less the corrections that were flags
    run: int = 0  # counts up through the versions of a folder
    # For each setting, each correction as a settings file spelt it, and as it is in the clip's time.
    corrections: dict[str, dict[str, str]] = field(default_factory=dict)
    gathered: list[str] | None = None  # the lines of its corrections file. Up to 0.2.0 there was none
    heeded: tuple[str, ...] = ()  # a mark for each such file that the run had read
    removed_keys: tuple[float, ...] = ()  # the times of keys that the animator deleted

    brief: str = ""
    gait: str = ""
    style: Manner = field(default_factory=Manner)
    seconds: float | None = None  # the cycle's length, if that was asked for in time

    stretches: tuple[SourceStretch, ...] = ()
    seams: tuple[Span, ...] = ()  # what was made up, by this splice or by one that it took from

    def to_json(self) -> dict[str, Any]:
        """Leave out what belongs to other kinds of result, or was not used."""
        always, unused = {"slowmo": bool(self.name), "style": bool(self.gait)}, Source()
        return {
            name: value
            for name, value in asdict(self).items()
            if always.get(name) or getattr(self, name) != getattr(unused, name)
        }
