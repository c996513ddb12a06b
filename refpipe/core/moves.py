"""The moves of a game set, and how they join."""

from dataclasses import dataclass
from typing import Literal

type MoveName = Literal[
    "idle", "walk", "run", "walk-back", "strafe-left", "strafe-right", "idle-to-walk", "walk-to-idle",
    "walk-to-run", "run-to-walk", "run-to-idle", "turn-left", "turn-right", "jump",
]  # fmt: skip

# The walks that do not go ahead, and how many degrees to the left of that they go.
WAYS = {"walk-back": 180, "strafe-left": 90, "strafe-right": -90}
LOOPS = ("idle", "walk", "run", *WAYS)


@dataclass(frozen=True)
class Handover:
    """A move that is played once starts on the first pose of one loop, and ends on that of another."""

    leaves: str
    enters: str
    turn: float = 0.0  # degrees to the left
    # In a result: the files of the two loops, and how long a cycle of each is.
    motions: tuple[str, str] = ("", "")
    seconds: tuple[float, float] = (0.0, 0.0)


PLAYED_ONCE = {
    "idle-to-walk": Handover("idle", "walk"),
    "walk-to-idle": Handover("walk", "idle"),
    "walk-to-run": Handover("walk", "run"),
    "run-to-walk": Handover("run", "walk"),
    "run-to-idle": Handover("run", "idle"),
    "turn-left": Handover("idle", "idle", 90),
    "turn-right": Handover("idle", "idle", -90),
    "jump": Handover("idle", "idle"),
}
MOVES = (*LOOPS, *PLAYED_ONCE)
