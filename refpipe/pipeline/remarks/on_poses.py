"""The poses that the animator made, as evidence about the other keys."""

from dataclasses import dataclass, field, replace

import numpy as np

from refpipe.core.arrays import Array, Seconds
from refpipe.core.blocking import Blocking, Key
from refpipe.core.caution import Caution, listed
from refpipe.core.errors import UsageError
from refpipe.core.filmed.posed import Posed
from refpipe.core.filmed.sighting import Sighting
from refpipe.core.skeleton import Pose
from refpipe.correcting.following import following
from refpipe.pipeline.remarks.stages import OnFootage
from refpipe.pipeline.remarks.told import Told


@dataclass
class OnPoses(OnFootage):
    """It comes after the keys are chosen, so that they keep their frames."""

    applies = "poses"
    _poses: dict[Seconds, Pose] = field(default_factory=dict, init=False)

    @property
    def times(self) -> Array:
        return np.array(list(self._poses), float)

    def posed(self, told: Told) -> Told | None:
        if self.scene.camera is None:
            raise UsageError("It is for the keys of the shot.", "Leave --cycle out.")
        time = self.time(told.correction.moments[0])
        if abs(self.motion.times - time).min() > self.margin + self.motion.step:
            return None  # it is outside this run's --start and --end
        self._poses[time] = Posed.read(told.correction.words[0]).in_world(self.camera, time)
        return told.at(time)

    def followed(self, blocking: Blocking) -> Blocking:
        """Correct the motion from all of them at once. Return the keys, as sure as it now is."""
        if not self._poses:
            return blocking
        motion, styled = following(
            self.motion, self.camera, Sighting.of(self.track, self.motion.times), self._poses
        )
        self.scene = self.scene.with_lead(motion)
        frames = listed([str(self.frame(time)) for time in sorted(self._poses)])
        message = f"The other keys follow what you posed on frame{'s' * (len(self._poses) > 1)} {frames}."
        self.notes.append(Caution("edits-followed", message, "", len(self._poses)))
        if styled:
            parts = listed([f"{part} on frame {self.frame(time)}" for time, part in styled])
            message = (
                f"You took {parts} far from the performer, which is style, so no other key follows that."
            )
            self.notes.append(Caution("edit-is-style", message, "Pose its neighbours too, if they should."))
        sure = (Key.of(motion, key.frame, key.time, key.kind, key.pose_time) for key in blocking.keys)
        keys = (
            replace(key, confidence=now.confidence, doubts=now.doubts)
            for key, now in zip(blocking.keys, sure, strict=True)
        )
        return replace(blocking, keys=tuple(keys))
