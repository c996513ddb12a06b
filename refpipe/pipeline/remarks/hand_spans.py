"""What was said of the hands, on the project's frames: which remarks clash, and which wins where."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

from refpipe.core.blocking import Timeline
from refpipe.core.errors import UsageError
from refpipe.core.props import OWN, SIDES_OF
from refpipe.core.skeleton import Side
from refpipe.pipeline.remarks.told import Told

EVER = 10**9  # frames


@dataclass(frozen=True)
class Said:
    """One `--prop` or `--hand`, or what is left of it. Both of its frames are inside it."""

    told: Told
    what: str  # the thing or the shape
    sides: tuple[Side, ...]
    first: int = -EVER
    last: int = EVER

    @classmethod
    def of(cls, told: Told, timeline: Timeline) -> "Said":
        what, hands = told.correction.words[:: 1 if told.name == "prop" else -1]
        moments = told.correction.moments
        frames = (at if isinstance(at, int) else timeline.nearest_frame(at) for at in moments)
        return cls(told, what, SIDES_OF[hands], *frames)

    def shares_a_hand(self, other: "Said") -> bool:
        return not set(self.sides).isdisjoint(other.sides)

    def overlaps(self, other: "Said") -> bool:
        """One may begin on the frame on which the other ends."""
        return self.first < other.last and other.first < self.last

    def is_inside(self, other: "Said") -> bool:
        return other.first <= self.first and self.last <= other.last and self.length < other.length

    @property
    def length(self) -> int:
        return self.last - self.first

    def outside(self, other: "Said") -> Iterator["Said"]:
        if self.first < other.first:
            yield replace(self, last=min(self.last, other.first - 1))
        if self.last > other.last:
            yield replace(self, first=max(self.first, other.last + 1))


def _refusal(one: Said, other: Said, why: str, remedy: str) -> UsageError:
    return UsageError(f"{one.told.flag} and {other.told.flag} cannot both hold: {why}.", remedy)


def refuse_two_props(one: Said, other: Said, at_once: bool = False) -> None:
    """Saying anew which hands hold a thing is a correction, unless both are said `at_once`."""
    is_same, remedy = one.what == other.what, "Give each its own frames, or take one out of corrections.txt."
    if not one.overlaps(other) or replace(one, told=other.told) == other:
        return
    if one.shares_a_hand(other) and not (is_same and (one.sides == other.sides or not at_once)):
        raise _refusal(one, other, "a hand holds one prop at a time", remedy)
    if is_same and one.what.startswith(OWN) and at_once and not one.shares_a_hand(other):
        raise _refusal(one, other, "there is only one such object", f"For both hands, write {one.what}:both.")


def refuse_clashes(props: Sequence[Said], shapes: Sequence[Said]) -> None:
    """Refuse what one command says that cannot all hold."""
    for one, other in combinations(props, 2):
        refuse_two_props(one, other, at_once=True)
    for one, other in combinations(shapes, 2):
        if (
            one.shares_a_hand(other)
            and (one.first, one.last) == (other.first, other.last)
            and one.what != other.what
        ):
            raise _refusal(one, other, "a hand has one shape at a time", "Give each its own frames.")


def settled(remarks: Sequence[Said]) -> list[Said]:
    """Return what is left of each remark. Of two that meet the later wins, unless the other is inside it."""
    ranked: list[Said] = []
    for said in remarks:
        inside = [one for one in ranked if one.is_inside(said)]
        ranked = [*(one for one in ranked if one not in inside), said, *inside]
    left: list[Said] = []
    for said in ranked:
        left = [piece for one in left for piece in (one.outside(said) if _meet(one, said) else [one])] + [
            said
        ]
    return sorted(left, key=lambda said: said.first)


def _meet(one: Said, other: Said) -> bool:
    """Say whether two remarks want one hand, or one object. That may pass from hand to hand on a frame."""
    is_one_object = one.what == other.what and one.what.startswith(OWN)
    return one.shares_a_hand(other) or (is_one_object and one.overlaps(other))
