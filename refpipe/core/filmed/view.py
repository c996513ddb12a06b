"""One phone's clip of a take, and how it lines up with the first."""

from dataclasses import dataclass

from refpipe.core.arrays import Seconds
from refpipe.core.filmed.track import Track


@dataclass(frozen=True)
class View:
    """The first view of a take owns its clock. Offsets say when another starts, on that clock."""

    track: Track
    offset: Seconds | None = None  # as the user gave it
    heard_offset: Seconds | None = None  # as the two sound tracks suggest


@dataclass(frozen=True)
class Match:
    """A further view that was used."""

    offset: Seconds
    start: Seconds  # of the time for which it helps, on the first view's clock
    end: Seconds
