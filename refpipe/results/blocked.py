"""A blocking in its folder: all that it takes to key a rig, and to draw a review."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from refpipe.body.travel import showcase_camera
from refpipe.core.blocking import Blocking, Key
from refpipe.core.caution import Caution
from refpipe.core.motion import Motion
from refpipe.core.options import Options
from refpipe.core.props import KeyedProp
from refpipe.core.scene import Scene
from refpipe.results.storage import load

BLEND, MOTION = "blocking.blend", "data/motion.npz"


@dataclass(frozen=True)
class ReviewSpan:
    """What the review shows: a span of frames, with both ends inside it, in a picture of this size."""

    first: int
    last: int
    size: tuple[int, int]


@dataclass(frozen=True)
class Move:
    """One action on the rig."""

    name: str
    blocking: Blocking
    motion_file: str = MOTION


@dataclass(frozen=True)
class Performer:
    """One of several. The rest of what a result says of its one performer is here too."""

    subject: int
    move: Move
    has_bone_map: bool = True  # the result's, if it has one. That is the first character's
    rig: str = ""
    unreadable: tuple[int, ...] = ()
    props: tuple[KeyedProp, ...] = ()
    removed_keys: tuple[float, ...] = ()
    controls: str | None = None


@dataclass(frozen=True)
class Blocked:
    folder: Path
    moves: tuple[Move, ...]  # the first is the one under review; only `cycle --set` makes more
    stage: ReviewSpan  # named as in blocking.json
    options: Options
    cast: tuple[Performer, ...] = field(default=(), kw_only=True)  # only with several performers
    performer: int = field(default=0, kw_only=True)  # which of them all else here is about

    def of(self, performer: int) -> Self:
        """Return it as one of its performers has it, so that whatever takes one takes any."""
        if performer == self.performer:
            return self
        one = self.cast[performer]
        options = self.options if one.has_bone_map else replace(self.options, bone_map=None)
        return replace(self, moves=(one.move,), options=options, performer=performer)

    def each(self) -> list[Self]:
        return [self.of(performer) for performer in range(len(self.cast))] or [self]

    @property
    def subjects(self) -> list[int]:
        return [one.subject for one in self.cast]

    @property
    def blocking(self) -> Blocking:
        return self.moves[0].blocking

    @property
    def keys(self) -> tuple[Key, ...]:
        return self.blocking.keys

    @property
    def blend(self) -> Path:
        return self.folder / BLEND

    def move_of(self, action: str) -> int:
        """Return the number of the move that an action was made from: `walk-back splined` is not `walk`."""
        named = (number for number, move in enumerate(self.moves) if action.startswith(move.name))
        return max(named, key=lambda number: len(self.moves[number].name), default=0)

    def scene(self, move: int = 0) -> Scene:
        """Return the solved bodies between the keys, and the cameras. A cycle is given one to be seen by."""
        scene = load(self.folder / self.moves[move].motion_file, Scene)
        scene = replace(
            scene, performers=scene.performers[self.performer :] + scene.performers[: self.performer]
        )
        return replace(
            scene, cameras=scene.cameras or (showcase_camera(scene.lead, self.moves[move].blocking),)
        )

    def motion(self, move: int = 0) -> Motion:
        return self.scene(move).lead

    def frames_of(self, caution: Caution) -> tuple[int, int]:
        """Return the first and last frame that a warning is about."""
        if caution.start is None or caution.end is None or self.blocking.cycle_frames:
            return self.stage.first, self.stage.last
        first, last = (
            min(max(self.blocking.timeline.nearest_frame(time), self.stage.first), self.stage.last)
            for time in (caution.start, caution.end)
        )
        return first, last
