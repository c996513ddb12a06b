"""What the shot was when an action was keyed. The action keeps it, to be splined and corrected."""

import json
from dataclasses import dataclass, field

import bpy
import numpy as np

from refpipe.body.staging.stance import Stance, Standing
from refpipe.core.arrays import Array
from refpipe.core.skeleton import Body, Pose
from refpipe.results.storage import converter

STAGING = "refpipe_staging"


@dataclass(frozen=True)
class Opening:
    """The frames of an action that a take replaces, ends included. Poses are in the world.

    Where the action goes on beyond an end, it keeps its own pose on that frame, and the take lies within.
    """

    first: int
    last: int
    parts: tuple[str, ...]  # as --parts names them; none is the whole body
    start: Standing  # the action's pose on the take's first frame
    is_preceded: bool
    end: Standing | None  # that on its last, if anything follows
    under: Pose | None = None  # on each of its frames, if the take is laid over the action's hips

    @property
    def frames(self) -> range:
        """The take's own."""
        return range(self.first + self.is_preceded, self.last + (self.end is None))


@dataclass(frozen=True)
class Troupe:
    """The characters that a take was keyed among. Where one goes depends on the builds of all."""

    performer: int  # this one's place among them
    bodies: tuple[Body, ...]
    origin: Stance  # of the whole scene


@dataclass(frozen=True)
class Staging:
    carrier: Array  # from the armature's space to the world, with any move of the root
    origin: Stance  # of the take. In an opening, what --at and --heading leave open comes from the action
    opening: Opening | None = None
    ground: str | None = None
    things: dict[str, Array] = field(default_factory=dict)  # the matrix of the ground, and of all it touches
    theirs: tuple[str, ...] = ()  # the paths of curves that came with the shot, and are no part of the take
    digests: dict[str, int] = field(default_factory=dict)  # of the keys that came with it, by curve
    troupe: Troupe | None = None

    @classmethod
    def of(cls, action: bpy.types.Action | None) -> "Staging | None":
        if not (action and STAGING in action):
            return None
        plain = json.loads(
            action[STAGING], object_hook=lambda one: np.array(one["[]"]) if "[]" in one else one
        )
        return converter.structure(plain, cls)

    @classmethod
    def on(cls, armature: bpy.types.Object) -> "Staging | None":
        return cls.of(armature.animation_data and armature.animation_data.action)

    def store(self, action: bpy.types.Action) -> None:
        action[STAGING] = json.dumps(
            converter.unstructure(self), default=lambda array: {"[]": array.tolist()}
        )

    def has_key(self, path: str, frame: float) -> bool:
        """Say whether a key there is the take's."""
        return path not in self.theirs and (self.opening is None or round(frame) in self.opening.frames)
