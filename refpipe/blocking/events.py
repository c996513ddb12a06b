"""Moments worth a key, in seconds, before they are rounded to frames."""

from dataclasses import dataclass

from refpipe.core.arrays import Seconds
from refpipe.core.blocking import HoldKind, KeyKind, Role
from refpipe.core.skeleton import Side


@dataclass(frozen=True)
class Event:
    time: Seconds
    kind: KeyKind
    side: Side | None = None
    repeats: Seconds | None = None  # for a hold: the moment whose pose is held
    role: Role | None = None


@dataclass(frozen=True)
class Pause:
    start: Seconds
    end: Seconds
    kind: HoldKind
