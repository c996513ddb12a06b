"""How people make a move, apart from how they walk or stand: the mean of many takes.

Lengths are in legs. A shape starts over the origin, facing -Y. Whatever it says of the trunk and the arms is
what the move adds to the way in which the body would be carried at that speed.
"""

from dataclasses import dataclass, replace
from functools import cache

from refpipe.core.arrays import Array, Seconds
from refpipe.core.shipped import shipped
from refpipe.core.skeleton import OTHER, Side
from refpipe.results.storage import load

SHAPES = "data/moves.npz"


@dataclass(frozen=True)
class Step:
    """In a run, the first lifts before the move starts, or the last lands after it ends."""

    side: Side
    lifts: Seconds
    lands: Seconds
    ball: tuple[float, float]  # where it lands


@dataclass(frozen=True)
class Shape:
    times: Array  # (n,) from zero
    stance: Array  # (2, 2): where the ball of each foot last stood, at the start
    steps: tuple[Step, ...]  # in the order in which they land
    going: Array  # (n,) the share of the way from the first speed to the last
    path: Array  # (n, 2) of the hips, over the ground
    rise: Array  # (n,) of the hips
    bow: Array  # (n, 3) radians forward: the pelvis, the chest and the head
    turn: Array  # (n, 3) the share of any turn that each of them has made
    arms: Array  # (n, 3) radians: the upper arms forward and out, and the elbows' bend
    roll: Array  # (n, 2) of each foot in radians, heel up
    lift: Array  # (n, 2) of each sole, above the ground
    speeds: tuple[float, float]  # at its two ends, in legs a second
    step_seconds: tuple[Seconds, Seconds]  # of its first step and its last

    @property
    def seconds(self) -> Seconds:
        return float(self.times[-1])

    def mirrored(self) -> "Shape":
        steps = (replace(s, side=OTHER[s.side], ball=(-s.ball[0], s.ball[1])) for s in self.steps)
        return replace(
            self,
            stance=self.stance[::-1] * [-1, 1],
            steps=tuple(steps),
            path=self.path * [-1, 1],
            roll=self.roll[:, ::-1],
            lift=self.lift[:, ::-1],
        )


@dataclass(frozen=True)
class Shapes:
    by_name: dict[str, Shape]


@cache
def _shipped() -> Shapes:
    return load(shipped(SHAPES), Shapes)


def shape_of(name: str, lead: Side) -> Shape:
    """The shapes meet their loops on the left foot's contact, and turn to the left."""
    if name.startswith("turn"):
        left = _shipped().by_name["turn-left"]
        return left if name == "turn-left" else left.mirrored()
    return _shipped().by_name[name] if lead == "L" else _shipped().by_name[name].mirrored()
