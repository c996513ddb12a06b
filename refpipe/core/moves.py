"""The moves of a game set, and how they join."""

from dataclasses import dataclass

LOOPS = ("idle", "walk", "run", "walk-back", "strafe-left", "strafe-right")


@dataclass(frozen=True)
class Handover:
    """A move that is played once starts on the first pose of one loop, and ends on that of another."""

    leaves: str
    enters: str
    turn: float = 0.0  # degrees to the left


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
