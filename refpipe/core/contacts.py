"""What touches what, and for how long. A planted foot, a resting hand, a grip or a pin is a `Contact`."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from refpipe.core.arrays import Array, Seconds
from refpipe.core.skeleton import Side

type Point = tuple[float, float, float]
# Takes points to where they are once their world has been moved, turned and scaled.
type Placing = Callable[[Array], Array]

# Times this close are one moment: blocking.json rounds them.
INSTANT: Seconds = 2e-5
# Between two contacts of a part: at one place, and at two.
HANDOVER: Seconds = 0.02
CHANGES_PLACE: Seconds = 0.1
FLOOR, SUPPORT, AIR = "floor", "support", "air"
A_STEP = 0.017  # metres: a foot that is planted higher or lower than this is not on the floor
# The joint by which each kind of part is held. `hips` is the seat, and `trunk` the back or the chest.
HELD_JOINTS = {
    "hand": "wrist", "arm": "elbow", "knee": "knee", "foot": "ankle",
    "hips": "hips", "trunk": "collar", "head": "skull", "shoulder": "shoulder",
}  # fmt: skip


def point(values: Array) -> Point:
    return float(values[0]), float(values[1]), float(values[2])


def joint_of(part: str) -> str:
    kind, dot, side = part.partition(".")
    return HELD_JOINTS[kind] + dot + side


def limb_of(part: str) -> str:
    kind, dot, side = part.partition(".")
    return {"hand": "arm", "knee": "leg", "foot": "leg"}.get(kind, kind) + dot + side


@dataclass(frozen=True)
class Span:
    """Both of its ends are inside it."""

    start: Seconds
    end: Seconds

    def covers(self, times: Array) -> Array:
        return np.asarray((times >= self.start - INSTANT) & (times <= self.end + INSTANT))

    def overlaps(self, start: Seconds, end: Seconds) -> bool:
        return self.end >= start and self.start <= end

    def within(self, start: Seconds, end: Seconds) -> Self:
        return replace(self, start=max(self.start, start), end=min(self.end, end))


def covered(spans: Iterable[Span], times: Array) -> Array:
    """Say which of these times are in any of these spans."""
    inside = np.zeros(len(times), bool)
    for span in spans:
        inside |= span.covers(times)
    return inside


@dataclass(frozen=True)
class Ground:
    """What a foot stands on. It rolls over it, from heel to ball."""

    ball: Point = (0.0, 0.0, 0.0)  # the point under the ball of the flat foot
    slope: float = 0.0  # radians by which the ground rises ahead of the foot
    on: str = ""  # what the animator called it, such as `@Step`
    aimed: bool = False  # the foot's heading is final, as in a plant that a splice has cut

    @property
    def name(self) -> str:
        return self.on or (FLOOR if self.slope or abs(self.ball[2]) < A_STEP else SUPPORT)

    def placed(self, placing: Placing, scale: float) -> Self:
        return replace(self, ball=point(placing(np.array(self.ball))))


@dataclass(frozen=True)
class Spot:
    """Where a part's joint stays: on the floor, or else on some support."""

    point: Point = (0.0, 0.0, 0.0)
    on_floor: bool = True
    on: str = ""  # what the animator called it, such as `@Chair`

    @property
    def name(self) -> str:
        return self.on or (FLOOR if self.on_floor else SUPPORT)

    def placed(self, placing: Placing, scale: float) -> Self:
        return replace(self, point=point(placing(np.array(self.point))))


@dataclass(frozen=True)
class OtherPart:
    """Another part of the body, which it moves with: hands that are clasped, or on one bar."""

    part: str
    apart: float  # from joint to joint

    @property
    def name(self) -> str:
        return self.part

    def placed(self, placing: Placing, scale: float) -> Self:
        return replace(self, apart=self.apart * scale)


@dataclass(frozen=True)
class Anchor:
    """A place on another part of the body, which turns with it: a hand on a knee, or on a handle."""

    part: str
    offset: Point  # in that part's own axes and sizes, as body/surfaces.py gives them
    on_skin: bool = False

    @property
    def name(self) -> str:
        return self.part

    def placed(self, placing: Placing, scale: float) -> Self:
        return self


@dataclass(frozen=True)
class Partner:
    """A part of another performer. Both have the touch, and one says how it is held: body/together/."""

    subject: int
    part: str
    offset: Point | None = None  # on that part's skin, as an `Anchor` has it
    apart: float | None = None  # or else from wrist to wrist, in lengths of the two hands

    @property
    def name(self) -> str:
        return f"{self.subject}/{self.part}"

    def placed(self, placing: Placing, scale: float) -> Self:
        return self


# Each has the `name` by which blocking.json lists it, and can be `placed` in another world.
type Target = Ground | Spot | OtherPart | Anchor | Partner


@dataclass(frozen=True)
class Contact[T: Target](Span):
    part: str  # a key of HELD_JOINTS, with its side if it has one
    target: T
    declared: bool = False  # by the animator. It overrules any that was only found

    @property
    def kind(self) -> str:
        return self.part.partition(".")[0]

    @property
    def side(self) -> Side:
        return "R" if self.part.endswith(".R") else "L"

    @property
    def joint(self) -> str:
        return joint_of(self.part)

    @property
    def other_part(self) -> str | None:
        return self.target.part if isinstance(self.target, OtherPart | Anchor) else None

    def involves(self, part: str) -> bool:
        return part in (self.part, self.other_part)


type Contacts = tuple[Contact[Any], ...]


def of_kind[T: Target](contacts: Iterable[Contact[Any]], target: type[T]) -> tuple[Contact[T], ...]:
    return tuple(contact for contact in contacts if isinstance(contact.target, target))


@dataclass(frozen=True)
class Declared(Span):
    """What the animator says that a part is on: `floor`, `support`, `air`, `@Object` or another part."""

    part: str
    on: str

    @property
    def is_on_a_part(self) -> bool:
        return not self.on.startswith("@") and self.on not in (FLOOR, SUPPORT, AIR)

    @property
    def is_borne(self) -> bool:
        return self.on != AIR and not self.is_on_a_part


@dataclass(frozen=True)
class Meeting(Span):
    """A part of one performer on a part of another, before it is known just where."""

    subject: int
    part: str
    other: int
    on: str
    declared: bool = False
    is_round: bool = False  # the arm goes round the other, out of sight, to their far side

    @property
    def ends(self) -> set[tuple[int, str]]:
        return {(self.subject, self.part), (self.other, self.on)}

    @property
    def is_of_hands(self) -> bool:
        return self.part.startswith("hand") and self.on.startswith("hand")


def without(contacts: Iterable[Contact[Any]], part: str, span: Span) -> Contacts:
    """Cut a span out of a part's contacts. One that is elsewhere than its start leaves time to get there."""
    left = []
    for one in contacts:
        if not one.involves(part):
            left.append(one)
            continue
        gap = HANDOVER if one.overlaps(span.start, span.start) else CHANGES_PLACE
        left += [one.within(one.start, span.start - gap)] * (one.start < span.start - gap)
        left += [one.within(span.end + gap, one.end)] * (one.end > span.end + gap)
    return tuple(left)


def in_order(contacts: Iterable[Contact[Any]]) -> Contacts:
    return tuple(sorted(contacts, key=lambda contact: contact.start))


@dataclass(frozen=True)
class HandShape(Span):
    """The shape that a tracked hand keeps for a while."""

    side: Side
    name: str | None  # in configs/hands.toml, if it is close to one of those
    angles: tuple[float, ...]  # as in `body.hands`
