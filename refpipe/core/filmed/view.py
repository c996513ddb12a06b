"""One phone's clip of a take, and how it lines up with the first."""

from dataclasses import dataclass

from refpipe.core.arrays import Seconds
from refpipe.core.filmed.track import Track
from refpipe.core.scene import Scene


@dataclass(frozen=True)
class View:
    """The first view of a take owns its clock. Offsets say when another starts, on that clock."""

    track: Track
    offset: Seconds | None = None  # as the user gave it
    heard_offset: Seconds | None = None  # as the two sound tracks suggest
    lens: float | None = None  # as the user gave it: millimetres, as on a 35 mm camera
    others: tuple[Track, ...] = ()  # more people in a further view, any of whom may be the performer


@dataclass(frozen=True)
class Match:
    """A further view that was used."""

    offset: Seconds
    start: Seconds  # of the time for which it helps, on the first view's clock
    end: Seconds
    parallax: float = 1.0  # from 0 to 1: how much it shows of the depth that the first view cannot


@dataclass(frozen=True)
class Solved:
    scene: Scene
    matches: tuple[Match | None, ...] = ()  # for each further view; None if it was left out
