"""The actions that one brief makes: its loops, and the moves between them."""

from dataclasses import dataclass, field, replace

import numpy as np

from refpipe.blocking.cycle import footfall_keys
from refpipe.body.reproportion import reproportioned
from refpipe.core.blocking import Timeline
from refpipe.core.caution import Caution, listed
from refpipe.core.errors import UsageError
from refpipe.core.manner import Manner
from refpipe.core.moves import PLAYED_ONCE, WAYS
from refpipe.core.scene import Scene
from refpipe.core.skeleton import Side
from refpipe.cycles.carriage import with_carriage
from refpipe.cycles.generate import SECONDS, standard_loop, usual_frames
from refpipe.cycles.lengths import check_length
from refpipe.cycles.loop import Loop, symmetric
from refpipe.pipeline.cycle.gaits import standing, stepping, stepping_aside
from refpipe.pipeline.jobs.brief_job import BriefJob
from refpipe.pipeline.styled_keys import Shaped, shaped_cycle
from refpipe.results.blocked import MOTION
from refpipe.settings.model import LONGEST_CYCLE, SHORTEST_CYCLE


def _frames_asked(job: BriefJob, fps: float) -> int | None:
    frames, seconds = job.settings.frames, job.seconds
    if seconds is None:
        return frames
    on = job.settings.on or 1
    timed = on * round(seconds * fps / on)
    if job.brief.settings.get("frames", timed) != timed:
        raise UsageError(
            f"{frames} frames at {fps:.5g} fps do not last {seconds:g} s.",
            f"Ask for {timed} frames, or leave the seconds out.",
        )
    if not SHORTEST_CYCLE <= timed <= LONGEST_CYCLE:
        raise UsageError(
            f"A cycle of {seconds:g} s is {timed} frames.",
            f"It can be from {SHORTEST_CYCLE / fps:.2f} to {LONGEST_CYCLE / fps:.3g} s.",
        )
    return timed


@dataclass(frozen=True)
class MoveSet:
    """Makes each action once. The length and the speed that were asked for belong to the brief's own gait."""

    job: BriefJob
    gait: str
    loop: Loop  # the walk or the run that it starts from
    manner: Manner
    fps: float
    rig_leg: float | None
    made: dict[str, Shaped] = field(default_factory=dict)

    @property
    def names(self) -> list[str]:
        """The actions that are written. The first is the one under review."""
        settings = self.job.settings
        asked = [*("walk", "run", "idle") * settings.set, *settings.moves] or [self.gait]
        return list(dict.fromkeys([self.gait] * (self.gait in asked or settings.set) + asked))

    @property
    def notes(self) -> list[Caution]:
        as_made = [name for name in self.names if name not in ("walk", "run")]
        if not (self.job.settings.snap and as_made):
            return []
        message = f"--snap retimes a walk or a run, so it leaves the timing of {listed(as_made)} as it was."
        return [Caution("snap-unused", message, "Retime those keys by hand.")]

    def file_of(self, name: str) -> str:
        return MOTION if name == self.names[0] else f"data/motion-{name}.npz"

    def __getitem__(self, name: str) -> Shaped:
        if name not in self.made:
            self.made[name] = self._played_once(name) if name in PLAYED_ONCE else self._loop(name)
        return self.made[name]

    @property
    def _on(self) -> int:
        return self.job.settings.on or 1

    @property
    def _lead(self) -> Side:
        return self.job.settings.lead or "L"

    @property
    def _timeline(self) -> Timeline:
        start = self.job.settings.frame_start
        return Timeline(self.fps, 1 if start is None else start)

    def _manner_of(self, name: str) -> Manner:
        """A loop that was not filmed is carried as the filmed one is."""
        is_around = self.job.earlier and (self.job.settings.moves or self.gait in (*WAYS, *PLAYED_ONCE))
        return (
            with_carriage(self.manner, self.loop) if is_around and name != self.loop.action else self.manner
        )

    def _loop(self, name: str) -> Shaped:
        settings, manner, fps, on = self.job.settings, self._manner_of(name), self.fps, self._on
        frames, speed = (_frames_asked(self.job, fps), settings.speed) if name == self.gait else (None, None)
        if frames:
            check_length(frames, on)
        if name == "idle":
            frames = frames or usual_frames(SECONDS["idle"], manner, fps, on)
            motion = standing(self.loop.body, manner, frames, fps, self._lead)
            return shaped_cycle(
                motion, frames, fps, "other", settings.model_copy(update={"incline": None}), False, on
            )
        if name in WAYS:
            return self._aside(name, manner, frames, speed)
        loop = self.loop if self.loop.action == name else standard_loop(name)
        # In a set both contacts must agree in phase, which only an even stride does.
        loop = symmetric(loop) if settings.symmetric or settings.set or settings.moves else loop
        loop = loop.steadied() if settings.moves else loop
        if name == "walk" and self.gait in WAYS:
            frames = self[self.gait].blocking.cycle_frames
        motion, frames = stepping(loop, manner, frames, fps, self._lead, speed, self.rig_leg, on)
        return shaped_cycle(motion, frames, fps, loop.action, settings, False, on)

    def _aside(self, name: str, manner: Manner, frames: int | None, speed: float | None) -> Shaped:
        """The walks of a set are equally long, so that an engine can blend them without scaling time."""
        if name != self.gait:
            frames = self[self.gait if self.gait in WAYS else "walk"].blocking.cycle_frames
        elif self.job.earlier and not (frames or speed) and self.loop.action == "walk":
            frames = usual_frames(self.loop.seconds, self.manner, self.fps, self._on)
        motion, frames = stepping_aside(
            name, manner, frames, self.fps, self._lead, speed, self.rig_leg, self._on
        )
        shaped = shaped_cycle(motion, frames, self.fps, "other", self.job.settings, False, self._on)
        motion = shaped.scene.lead.placed(np.radians(WAYS[name]))
        blocking = footfall_keys(motion, self._timeline, frames, self.job.settings.detail, self._on)
        return replace(shaped, scene=Scene((motion,)), blocking=blocking)

    def _played_once(self, name: str) -> Shaped:
        from refpipe.cycles.moves.build import move_between
        from refpipe.cycles.moves.ends import End
        from refpipe.cycles.moves.keys import move_keys
        from refpipe.cycles.moves.shape import shape_of

        def end(loop: str) -> End:
            motion, frames = self[loop].scene.lead, self[loop].blocking.cycle_frames or 0
            motion = motion if motion.body == self.loop.body else reproportioned(motion, self.loop.body)
            return End(motion, frames / self.fps, loop != "idle")

        handover, load = PLAYED_ONCE[name], self.job.settings.load
        ends, cadence = (end(handover.leaves), end(handover.enters)), self._manner_of(name).cadence
        motion, timing = move_between(
            shape_of(name, self._lead),
            ends,
            np.radians(handover.turn),
            cadence,
            self.fps,
            self._on,
            load and load[1],
        )
        files = self.file_of(handover.leaves), self.file_of(handover.enters)
        handover = replace(handover, motions=files, seconds=(ends[0].seconds, ends[1].seconds))
        blocking = move_keys(motion, timing, ends, self._timeline, self._on)
        return Shaped(Scene((motion,)), replace(blocking, handover=handover))
