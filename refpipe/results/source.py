"""What a result was made from, as its `blocking.json` records it."""

from dataclasses import dataclass, field

from refpipe.core.filmed.view import Match
from refpipe.core.manner import Manner


@dataclass(frozen=True)
class SourceView:
    name: str
    content: str  # the digest of its clip
    asked_offset: float | None
    match: Match | None  # None if it was left out


@dataclass(frozen=True)
class Source:
    """A result from footage has no `brief`, and one from words no `name`."""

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
