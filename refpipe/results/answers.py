"""What Blender answers."""

from dataclasses import dataclass

from refpipe.core.arrays import Array
from refpipe.core.caution import Caution
from refpipe.core.props import KeyedProp
from refpipe.core.scene import Camera, Scene


@dataclass(frozen=True)
class Character:
    """What it found in the user's file. The mannequin has no rate and no size until it is keyed."""

    fps: float | None = None
    leg: float | None = None  # metres
    notes: tuple[Caution, ...] = ()
    warnings: tuple[Caution, ...] = ()


@dataclass(frozen=True)
class Figures:
    """A character's skin at a run of frames, as Blender evaluated it."""

    points: Array  # (frames, points, 3) in the world
    triangles: Array  # (triangles, 3)
    colours: Array  # (triangles, 3) sRGB
    camera: Camera  # at each frame


@dataclass(frozen=True)
class SetPiece:
    points: Array  # in its own space
    triangles: Array
    colour: Array  # sRGB
    placed: Array  # (keys, 4, 4)


@dataclass(frozen=True)
class ShotView:
    """What the animator's own camera sees at each key."""

    names: tuple[str, ...]  # of the camera, which markers may switch
    camera: Camera
    size: tuple[int, int]
    windows: Array  # (keys, 4): its frame in that picture, which a shift of the lens moves
    near: Array  # nothing nearer shows
    pieces: tuple[SetPiece, ...]
    unreadable: tuple[int, ...]  # the frames of the keys whose silhouette does not read from there


@dataclass(frozen=True)
class Keying:
    """What came of keying the rig."""

    rig: str
    actions: tuple[str, ...]  # the name that each move got
    performed: Scene  # the first move as the rig does it, in metres
    figures: Figures  # at each of its keys
    floor: float  # its height in the scene
    measured: dict[str, float]  # on the evaluated rig
    notes: tuple[Caution, ...]
    blender: str  # its version
    other_cameras: tuple[Camera, ...]  # of the further views, at each key
    props: tuple[KeyedProp, ...]
    warnings: tuple[Caution, ...]
    shot: ShotView | None  # if their file has an active camera
    others: tuple[Figures, ...] = ()  # the other performers, at its keys
    controls: str | None = None  # the armature that was keyed, if it drives the rig or was asked for
