"""Apply the animator's corrections, and put each into the clip's own time so that it lasts.

They apply in the order in which they were given, so a new one acts on what the animator saw. A new kind is a
setting, a row of `KINDS` in settings/corrections.py, and a method of its name on the stage that it names.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import ClassVar

from refpipe.blocking.amend import Amendments, amended, frame_of, time_on
from refpipe.core.arrays import Seconds, smooth
from refpipe.core.blocking import Blocking, Timeline
from refpipe.core.caution import Caution
from refpipe.core.contacts import Span, limb_of
from refpipe.core.errors import UsageError
from refpipe.core.filmed.sighting import Sighting
from refpipe.core.filmed.track import Track
from refpipe.core.motion import Motion
from refpipe.core.scene import Camera, Scene
from refpipe.pipeline.remarks.told import Told
from refpipe.results.result import CORRECTIONS
from refpipe.settings.corrections import WRITTEN_TO, Applies, When

# A span reaches this many frames past its ends, since a key's pose can be half a frame from its frame.
MARGIN = 0.55
# A correction fits the picture worse if a limb is this share of the body's height further off, for a moment.
WORSE_FIT = 0.02
FIT_BLUR: Seconds = 0.05


@dataclass
class Stage:
    """A kind's method applies a correction, and returns it in seconds, or None if it changed nothing."""

    applies: ClassVar[Applies]
    scene: Scene
    timeline: Timeline
    warnings: list[Caution] = field(default_factory=list, init=False)
    notes: list[Caution] = field(default_factory=list, init=False)

    @property
    def motion(self) -> Motion:
        return self.scene.lead

    @property
    def loop(self) -> Seconds | None:
        return None

    @property
    def margin(self) -> Seconds:
        return MARGIN / self.timeline.fps / self.timeline.retime

    def time(self, moment: When) -> Seconds:
        return float(self.timeline.time(moment)) if isinstance(moment, int) else moment

    def frame(self, moment: When) -> int:
        return moment if isinstance(moment, int) else self.timeline.nearest_frame(moment)

    def _seen_time(self, moment: When, told: Told) -> Seconds:
        time, motion = self.time(moment), self.motion
        if abs(motion.times - time).min() > 1 / self.timeline.fps / self.timeline.retime + motion.step:
            seen = (map(self.frame, motion.times[part][[0, -1]].tolist()) for part in motion.stretches)
            raise UsageError(
                f"{told.flag} names a moment at which nobody was seen.",
                f"The action is on frames {', '.join(f'{first} to {last}' for first, last in seen)}.",
            )
        return max(time, 0.0)

    def _span(self, told: Told) -> tuple[Seconds, Seconds]:
        if not told.correction.moments:
            return float(self.motion.times[0]), float(self.motion.times[-1])
        start, end = (self._seen_time(moment, told) for moment in told.correction.moments)
        if end <= start:
            raise UsageError(
                f"{told.flag} ends before it starts.", "A plain number is a frame. For seconds, write 1.5s."
            )
        return start, end


@dataclass
class OnFootage(Stage):
    """A stage that can hold a correction against the picture."""

    track: Track

    @property
    def camera(self) -> Camera:
        return self.scene.cameras[0]

    def _judge_fit(
        self, told: Told, after: Scene, start: Seconds, end: Seconds, parts: Iterable[str] = ()
    ) -> bool:
        """Say whether a corrected scene fits the picture as well as this one does, and warn if not.

        It answers for the limbs of these `parts`; or, for any other part or none, for the whole body.
        """
        sighting, times = Sighting.of(self.track, self.motion.times), self.motion.times
        was, now = (sighting.misses(scene.lead, scene.cameras[0]) for scene in (self.scene, after))
        limbs = [limb_of(part) for part in parts if "." in part] or list(now)
        inside = Span(start - self.margin, end + self.margin).covers(times)
        worse = {limb: smooth(now[limb] - was[limb], FIT_BLUR / self.motion.step) * inside for limb in limbs}
        limb = max(worse, key=lambda limb: worse[limb].max())
        if worse[limb].max() <= WORSE_FIT:
            return True
        first, last = times[worse[limb] > WORSE_FIT][[0, -1]].tolist()
        most, what = float(worse[limb].max()), "the body" if limb == "trunk" else limb
        message = (
            f"With {told.flag}, {what} is further off in the picture, by up to {most:.0%} of the height."
        )
        advice = f"Look at those frames. If it is wrong, delete it from the result's {CORRECTIONS}."
        self.warnings.append(Caution("correction-fits-worse", message, advice, round(most, 3), first, last))
        return False


@dataclass
class OnKeys(Stage):
    applies = "keys"
    blocking: Blocking
    amendments: list[Amendments] = field(default_factory=list, init=False)  # that were made

    @property
    def loop(self) -> Seconds | None:
        return self.blocking.cycle_frames and self.blocking.cycle_frames / self.timeline.fps

    def _amend(self, asked: Amendments) -> None:
        self.blocking = amended(self.blocking, self.motion, asked)
        self.amendments.append(asked)

    def _lasting(self, moment: When) -> Seconds:
        return time_on(self.blocking, moment) if isinstance(moment, int) else moment

    def _frame_or_key(self, moment: When) -> int:
        """A time that is just on a frame means that frame, though a key may be near."""
        is_on_a_frame = abs(self.time(self.frame(moment)) - self.time(moment)) < WRITTEN_TO
        return self.frame(moment) if is_on_a_frame else frame_of(self.blocking, moment)

    def drop_key(self, told: Told) -> Told:
        (moment,) = told.correction.moments
        lasting = told.at(self._lasting(moment))
        self._amend(Amendments(drop=[frame_of(self.blocking, moment)]))
        return lasting

    def add_key(self, told: Told) -> Told:
        (moment,) = told.correction.moments
        self._amend(Amendments(add=[self.frame(moment)]))
        return told.at(self.time(moment))

    def move_key(self, told: Told) -> Told:
        origin, target = told.correction.moments
        lasting = told.at(self._lasting(origin), self.time(target))
        frame, to = frame_of(self.blocking, origin), self.frame(target)
        if isinstance(target, float):  # at another rate it goes as far as its neighbours allow
            frames = [key.frame for key in self.blocking.keys]
            low = max((other for other in frames if other < frame), default=-1) + 1
            to = min([max(to, low), *(other - 1 for other in frames if other > frame)])
        self._amend(Amendments(move=[(frame, to)]))
        if to != self.frame(target):
            message = f"{told.flag} would pass another key, so it stops on frame {to}."
            self.warnings.append(Caution("move-limited", message, "Move or drop that key first.", to))
        return lasting

    def hold(self, told: Told) -> Told:
        first, last = told.correction.moments
        if not self.loop:
            self._span(told)
        lasting, start = told.at(self._lasting(first), self.time(last)), self._frame_or_key(first)
        self._amend(Amendments(hold=[(start, max(self.frame(last), start + 1))]))
        return lasting
