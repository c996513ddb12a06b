"""What the hands hold. No length here is in metres, so a prop suits a body of any size and build."""

from dataclasses import dataclass
from typing import Literal

from refpipe.core.contacts import Point, Span
from refpipe.core.skeleton import Side

type Form = Literal["stick", "box", "ball"]

FORMS: tuple[Form, ...] = ("stick", "box", "ball")  # each is a stock shape too
OWN = "@"  # before the name of one of the animator's own objects
SIDES_OF: dict[str, tuple[Side, ...]] = {"left": ("L",), "right": ("R",), "both": ("L", "R")}
# Names the variable by which the add-on tells the command of the open file's `Thing`s, as JSON.
THINGS_VARIABLE = "REFPIPE_THINGS"


@dataclass(frozen=True)
class Thing:
    """Something that can be held: a stock shape, or an object in the rig's file."""

    name: str
    form: Form  # which it is held like
    width: float | None = (
        None  # in widths of the rig's shoulders. A stock shape takes the width that it needs
    )


@dataclass(frozen=True)
class Holder:
    side: Side
    turn: Point  # the hand's rotation in the prop's axes, as a vector


@dataclass(frozen=True)
class Prop(Span):
    """A thing that is fixed to a hand. Its X runs along a stick, and from the first hand to the second."""

    thing: str
    form: Form
    holders: tuple[Holder, ...]  # the first carries it, and a second is anchored to the first
    apart: float = 0.0  # the palms, in widths of the shoulders. At 0 they are side by side, on a handle
    reach: float = 0.0  # of a stick from between the hands to its tip, in `body.props.stature`s

    @property
    def sides(self) -> tuple[Side, ...]:
        return tuple(holder.side for holder in self.holders)

    @property
    def hands(self) -> str:
        return next(name for name, sides in SIDES_OF.items() if set(sides) == set(self.sides))


@dataclass(frozen=True)
class KeyedProp:
    """A prop as blocking.json lists it. Both of its frames are inside its span."""

    object: str
    hands: str
    start: int
    end: int
