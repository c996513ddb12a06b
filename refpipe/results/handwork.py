"""What the animator keyed by hand, in a form that can be put on another copy of the rig."""

from collections.abc import Sequence
from dataclasses import dataclass

from refpipe.core.arrays import Array, Seconds
from refpipe.core.blocking import Blocking
from refpipe.core.filmed.posed import Posed
from refpipe.core.skeleton import Body, Pose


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
    posed: Sequence[tuple[Seconds, Posed]] = ()  # the changed poses as evidence, if that was asked for


NO_HANDWORK = HandEdits({}, ())


@dataclass(frozen=True)
class Reposed:
    """A saved blocking against the one that refpipe keyed, in terms that hold wherever it is then placed."""

    blocking: Blocking  # with the keys that it has now
    frames: tuple[int, ...]  # of those whose poses were changed
    body: Body  # the rig's
    written: Pose  # on each of those frames
    posed: Pose
    details: HandEdits  # only the controls that were changed, and of those none that travels
    action: str = ""  # its name, which in a set says which move it is
