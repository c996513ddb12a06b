"""A motion as one rig performs it: at the rig's size, in its place in the shot, on its frames."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from refpipe.blender.measure import Rest
from refpipe.core.arrays import Array, Seconds
from refpipe.core.blocking import Blocking
from refpipe.core.motion import Motion, Plant
from refpipe.core.reproportion import reproportioned
from refpipe.core.rotations import UP, heading
from refpipe.core.skeleton import SIDES, Body, Pose, Side, bend_limb, joints
from refpipe.core.travel import showcase_camera, travel


@dataclass(frozen=True)
class Nudge:
    """How far one key's hips are lowered and its feet raised, for the sake of the frames around it."""

    drop: float
    left: float
    right: float

    def applied(self, body: Body, pose: Pose) -> Pose:
        at, parts = joints(body, pose), {}
        for side, lift in zip(SIDES, (self.left, self.right), strict=True):
            span = at[f"ankle.{side}"] - at[f"hip.{side}"] + UP * (lift + self.drop)
            parts[f"thigh.{side}"], parts[f"shin.{side}"] = bend_limb(
                span, body.thigh, body.shin, pose[f"thigh.{side}"][:, 0], 1
            )
        return pose.moved(-UP * self.drop).with_parts(parts)


@dataclass(frozen=True)
class Performance:
    motion: Motion  # in the world, travelling over the ground
    blocking: Blocking
    in_place: bool
    spline: bool
    arms: str
    legs: str
    hands: str

    @classmethod
    def of(cls, motion: Motion, blocking: Blocking, rest: Rest, settings: dict[str, Any]) -> "Performance":
        if motion.camera is None:
            motion = replace(motion, camera=showcase_camera(motion, blocking))
        turn = float(
            heading(rest.turn) if settings.get("heading") is None else np.radians(settings["heading"])
        )
        floor = rest.origin + UP * rest.floor * rest.scale
        place = floor if settings.get("at") is None else np.array(settings["at"])
        return cls(
            reproportioned(motion, rest.body).placed(turn, place),
            blocking,
            settings["in_place"],
            settings["interpolation"] == "spline",
            settings["arms"],
            settings["legs"],
            settings["hands"],
        )

    def carried(self, frames: Array | float) -> Array:
        """Return the travel that is taken off the controls by these frames: onto the root, or away."""
        when = self.blocking.timeline.time(frames)
        if self.in_place or self.blocking.cycle_frames:
            return travel(self.motion, self.blocking, when)
        return np.zeros((*when.shape, 3))

    def removed(self, frames: Array | float) -> Array:
        """Return the travel that the scene does not show by these frames."""
        return self.carried(frames) * self.in_place

    def pose(
        self, time: Seconds, carried: Array, nudge: Nudge | None = None
    ) -> tuple[Pose, dict[Side, Plant | None]]:
        """Return the pose at a moment and the plants under it, less some travel."""
        plants = {side: self.motion.plant_at(side, time) for side in SIDES}
        moved = {
            side: plant and plant.placed(np.array(plant.ball) - carried) for side, plant in plants.items()
        }
        pose = self.motion.at(time).moved(-carried)
        return nudge.applied(self.motion.body, pose) if nudge else pose, moved

    def frame_of(self, time: Seconds) -> float:
        """Return the frame at which the keyed action reaches a moment of the motion."""
        keys = self.blocking.keys
        times = np.array([key.time if key.kind == "hold" else key.pose_time for key in keys])
        early = [key.frame for key in keys] - self.blocking.timeline.frame(times)
        return float(self.blocking.timeline.frame(time) + np.interp(time, times, early))
