"""A motion as one rig performs it: at the rig's size, in its place in the shot, on its frames."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from refpipe.blender.keying.cameras import cameras_fitted
from refpipe.blender.rigs.rest import Rest
from refpipe.body.drift import drifted
from refpipe.body.feet import ankles_in
from refpipe.body.handover import Way
from refpipe.body.hands import fingers_at
from refpipe.body.limbs import legs_to
from refpipe.body.reproportion import reproportioned
from refpipe.body.travel import travel
from refpipe.core.arrays import Array, interpolate
from refpipe.core.blocking import Blocking
from refpipe.core.contacts import Contacts, Ground, Span, covered
from refpipe.core.memory import remembered
from refpipe.core.motion import Motion
from refpipe.core.options import Options
from refpipe.core.rotations import UP, about, apply, from_vector, inverse
from refpipe.core.scene import Scene
from refpipe.core.skeleton import SIDES, Body, Pose, Side, joints, sided

# By frame: how far a key's hips are lowered, and each foot raised, for the sake of the frames around it.
type Nudges = dict[int, Array]


@dataclass(frozen=True)
class Footing:
    """The ground under one foot, in each of many poses."""

    down: Array
    ball: Array
    slope: Array
    bank: Array  # the turn that ground which slopes across the foot gives it


@dataclass(frozen=True)
class Poses:
    """Many poses, with what each hand and foot is doing in them."""

    pose: Pose
    footings: dict[Side, Footing]
    held: dict[Side, Array]  # whether the wrist must be exactly where the pose has it
    fingers: dict[Side, Array]  # (n, 17), as in `body.hands`


def _nudged(body: Body, pose: Pose, nudges: Array) -> Pose:
    ankles = ankles_in(joints(body, pose)) + nudges[:, 1:, None] * UP
    return legs_to(body, pose.moved(-np.outer(nudges[:, 0], UP)), ankles)


@dataclass(frozen=True)
class Performance:
    scene: Scene  # in the world and its units, travelling over the ground
    blocking: Blocking
    options: Options
    floor: float  # the height of the lowest ground
    banks: dict[Side, Array] = field(default_factory=dict)  # of each foot at each sample, as vectors
    rough: Sequence[tuple[Side, Span]] = ()  # the swings that no curve through a few keys would follow
    frozen: frozenset[int] = frozenset()  # frames that were posed by hand. A hold on one does not drift
    way: Way | None = None  # of the root, in a move that is played once

    @staticmethod
    def place_of(rest: Rest, options: Options) -> tuple[float, Array]:
        """Return the turn and the move that take the origin to where an action starts."""
        turn = float(rest.heading if options.heading is None else np.radians(options.heading))
        return turn, rest.ground if options.at is None else np.array(options.at) / rest.metres

    @classmethod
    def of(cls, scene: Scene, blocking: Blocking, rest: Rest, options: Options) -> "Performance":
        turn, place = cls.place_of(rest, options)
        filmed = scene.placed(scale=rest.real_body.leg / scene.lead.body.leg)
        only_steps = bool(blocking.cycle_frames or blocking.handover)
        bulk = rest.bulk.scaled(rest.metres)
        motion = remembered(reproportioned)(filmed.lead, rest.real_body, bulk, only_steps)
        scene = Scene((motion,), cameras_fitted(motion, filmed, rest, blocking))
        lowest = float(place[2]) + scene.floor / rest.metres
        return cls(scene.placed(turn, place, 1 / rest.metres), blocking, options, lowest)

    def placed(self, turn: float, offset: Array) -> "Performance":
        banks = {side: apply(about(UP, turn), bank) for side, bank in self.banks.items()}
        scene, way = self.scene.placed(turn, offset), self.way and self.way.placed(turn, offset)
        return replace(self, scene=scene, floor=self.floor + offset[2], banks=banks, way=way)

    @property
    def motion(self) -> Motion:
        return self.scene.lead

    @property
    def holds(self) -> Contacts:
        """The contacts that no control keeps by itself, as an IK foot does its plant."""
        return tuple(contact for contact in self.motion.contacts if not isinstance(contact.target, Ground))

    def shown(self, frames: Array) -> Array:
        """Return the frame whose pose each of these frames shows."""
        return frames - (frames - self.blocking.keys[0].frame) % self.options.on

    def carried(self, frames: Array | float) -> Array:
        """Return the travel that is taken off the controls by these frames: onto the root, or away."""
        if self.way:
            return self.way.travel(self.blocking, frames)
        when = self.blocking.timeline.time(frames)
        if self.options.in_place or self.blocking.cycle_frames:
            return travel(self.motion, self.blocking, when)
        return np.zeros((*when.shape, 3))

    def turned(self, frames: Array | float) -> Array:
        """Return the turn that is taken off the controls by these frames, onto the root."""
        is_taken = self.way and self.way.is_on_root
        return about(
            UP, self.way.turn(self.blocking, frames) if self.way and is_taken else 0.0 * np.array(frames)
        )

    def removed(self, frames: Array | float) -> Array:
        """Return the travel that the scene does not show by these frames."""
        return self.carried(frames) * self.options.in_place

    def poses(self, times: Array, frames: Array, nudges: Nudges | None = None) -> Poses:
        """Return the poses of these moments and the ground under them, as they are keyed on these frames."""
        return self._on_the_ground(self.motion.at(times), times, frames, nudges)

    def moments(self, frames: Array) -> Array:
        """Return the moment whose pose each of these frames has. A hold keeps its first."""
        times = self.blocking.time_of(frames)
        for posed, last in self.blocking.held_poses:
            times[(frames >= posed.frame) & (frames <= last.frame)] = posed.pose_time
        return times

    @cached_property
    def _drifting(self) -> list[range]:
        """The frames of each hold that drifts, as those of a shot's spline pass do."""
        holds = (range(posed.frame, last.frame + 1) for posed, last in self.blocking.held_poses)
        is_spline_pass = self.options.splined and not self.blocking.cycle_frames
        return [frames for frames in holds if is_spline_pass and self.frozen.isdisjoint(frames)]

    def drifts_on(self, frame: int) -> bool:
        return any(frame in frames for frames in self._drifting)

    def played(self, frames: Array, nudges: Nudges | None = None) -> Poses:
        """Return the poses that the action should show on these frames."""
        pose = self.motion.at(times := self.moments(frames))
        for hold in self._drifting:
            next_key = min(
                (key.frame for key in self.blocking.keys if key.frame >= hold.stop), default=hold.stop
            )
            if (inside := (frames > hold.start) & (frames < next_key)).any():
                moments = self.blocking.time_of(np.arange(hold.start, next_key + 1))
                drift, rows = drifted(self.motion, moments, len(hold)), frames[inside] - hold.start
                pose.hips[inside], pose.rotations[inside] = drift.hips[rows], drift.rotations[rows]
        return self._on_the_ground(pose, times, frames, nudges)

    def _on_the_ground(self, pose: Pose, times: Array, frames: Array, nudges: Nudges | None) -> Poses:
        carried, footings, back = self.carried(frames), {}, inverse(self.turned(frames))
        pivot, level = self.way.origin if self.way else 0.0, np.zeros((len(self.motion.times), 3))

        def under_the_root(points: Array) -> Array:
            return np.asarray(apply(back, points - carried - pivot) + pivot)

        pose = Pose(under_the_root(pose.hips), back[:, None] @ pose.rotations)
        for side in SIDES:
            bank = from_vector(interpolate(times, self.motion.times, self.banks.get(side, level)))
            pose = pose.turned(sided(("foot", "toe"), side), bank)
            plants = [self.motion.plant_at(side, time) for time in times.tolist()]
            footings[side] = Footing(
                np.array([plant is not None for plant in plants]),
                under_the_root(np.array([plant.target.ball if plant else (0, 0, 0) for plant in plants])),
                np.array([plant.target.slope if plant else 0.0 for plant in plants]),
                bank,
            )
        if nudges:
            pose = _nudged(
                self.motion.body, pose, np.array([nudges.get(frame, (0, 0, 0)) for frame in frames.tolist()])
            )
        held = {side: self.hand_held(side, times) for side in SIDES}
        fingers = {side: fingers_at(self.motion, side, times, self.options.hands) for side in SIDES}
        return Poses(pose, footings, held, fingers)

    def hand_held(self, side: Side, times: Array) -> Array:
        """Say when a hand rests on something, or holds what the other hand does."""
        return covered((contact for contact in self.holds if contact.involves(f"hand.{side}")), times)
