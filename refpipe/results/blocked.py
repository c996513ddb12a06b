"""The work order for Blender and the review, and what Blender answers."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from refpipe.core.arrays import Array
from refpipe.core.blocking import Blocking, Key
from refpipe.core.caution import Caution
from refpipe.core.motion import Camera, Motion
from refpipe.core.options import Options
from refpipe.results.storage import load_motion

BLEND, MOTION = "blocking.blend", "data/motion.npz"


@dataclass(frozen=True)
class ReviewSpan:
    """What the review shows: a span of frames, with both ends inside it, in a picture of this size."""

    first: int
    last: int
    size: tuple[int, int]


@dataclass(frozen=True)
class Take:
    """One action on the rig."""

    name: str
    blocking: Blocking
    motion_file: str = MOTION


@dataclass(frozen=True)
class Takes:
    """What a plan and its result have in common."""

    folder: Path
    takes: tuple[Take, ...]  # the first is the one under review; only `cycle --set` makes more
    stage: ReviewSpan  # named as in blocking.json

    @property
    def blocking(self) -> Blocking:
        return self.takes[0].blocking

    @property
    def keys(self) -> tuple[Key, ...]:
        return self.blocking.keys

    @property
    def blend(self) -> Path:
        return self.folder / BLEND

    def motion(self, take: int = 0) -> Motion:
        return load_motion(self.folder / self.takes[take].motion_file)

    def frames_of(self, caution: Caution) -> tuple[int, int]:
        """Return the first and last frame that a warning is about."""
        if caution.start is None or caution.end is None or self.blocking.cycle_frames:
            return self.stage.first, self.stage.last
        first, last = (
            min(max(self.blocking.timeline.nearest_frame(time), self.stage.first), self.stage.last)
            for time in (caution.start, caution.end)
        )
        return first, last


@dataclass(frozen=True)
class HandPose:
    """A pose as the animator left it: each control in its own space."""

    rotations: dict[str, Array]
    locations: dict[str, Array]
    switches: dict[str, tuple[str, Array]]  # by the path of its curve: its bone, and its value


@dataclass(frozen=True)
class HandCurve:
    """A curve that refpipe does not key, as the animator left it."""

    path: str
    axis: int
    group: str
    points: Array  # for each key: it and its two handles, each a frame and a value
    styles: list[dict[str, str]]  # of each key
    settings: dict[str, str | bool]  # of the curve
    rotation_mode: str | None  # of what it turns, if it is a rotation

    @property
    def owner(self) -> str:
        return self.path.split('"')[1] if self.path.startswith("pose.bones") else "the rig's object"


@dataclass(frozen=True)
class HandEdits:
    poses: dict[int, HandPose]  # by frame: those that were changed, moved or added
    removed: tuple[int, ...]  # the frames of keys that were deleted, or moved away
    curves: Sequence[HandCurve] = ()


@dataclass(frozen=True)
class Plan(Takes):
    """What to key, and how."""

    options: Options
    kept: dict[int, HandPose] = field(default_factory=dict)  # by frame, in place of the first take's poses
    curves: Sequence[HandCurve] = ()  # to add to the first take


@dataclass(frozen=True)
class Character:
    """What Blender found in the user's file. The mannequin has no rate and no size until it is keyed."""

    fps: float | None = None
    leg: float | None = None  # metres
    notes: tuple[Caution, ...] = ()
    warnings: tuple[Caution, ...] = ()


@dataclass(frozen=True)
class Keying:
    """What came of keying a plan."""

    rig: str
    actions: tuple[str, ...]  # the name that each take got
    floor: float  # its height in the scene
    measured: dict[str, float]  # on the evaluated rig
    notes: tuple[Caution, ...]
    blender: str  # its version
    other_cameras: tuple[Camera, ...] = ()  # of the further views, at each key
