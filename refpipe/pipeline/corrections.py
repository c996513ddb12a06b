"""Apply the animator's corrections, and put each into the clip's own time so that it lasts."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from refpipe.blocking.amend import Amendments, amended, frame_of
from refpipe.body.pins import PIN_HOLDS, drift, pinned
from refpipe.core.arrays import Seconds
from refpipe.core.blocking import Blocking, Timeline
from refpipe.core.caution import Caution
from refpipe.core.errors import RefpipeError, UsageError
from refpipe.core.motion import Motion
from refpipe.results.result import Result, load_result
from refpipe.settings.corrections import Correction, Moment, read_correction
from refpipe.settings.model import Settings

# A pin reaches this many frames past its ends, since a key's pose can be half a frame from its frame.
PIN_MARGIN = 0.55


def _latest(folders: Sequence[Path]) -> Result | None:
    for folder in folders:
        with suppress(RefpipeError):
            return load_result(folder)
    return None


@dataclass
class Corrector:
    """One run's corrections, and what came of them."""

    settings: Settings
    timeline: Timeline
    earlier: Sequence[Path]  # results of this clip, the latest first
    typed_now: frozenset[str]  # the corrections that are flags, as in "hold 40:48"
    # For each setting, each correction as it was written, and as it is in the clip's time.
    in_clip_time: dict[str, dict[str, str]] = field(default_factory=dict)
    warnings: list[Caution] = field(default_factory=list)
    notes: list[Caution] = field(default_factory=list)

    def _meant(self, name: str, text: str) -> Correction:
        """A frame in a settings file is a frame of the result that the animator was looking at."""
        has_part = name in ("flip", "pin")
        correction = read_correction(text, has_part)
        if f"{name} {text}" in self.typed_now or (seen := _latest(self.earlier)) is None:
            return correction
        if stored := seen.source.get("corrections", {}).get(name, {}).get(text):
            return read_correction(stored, has_part)
        if seen.blocking.timeline == self.timeline or seen.blocking.cycle_frames:
            return correction
        times = {key.frame: key.time for key in seen.keys}
        moments = (
            times.get(at, float(seen.blocking.timeline.time(at))) if isinstance(at, int) else at
            for at in correction.moments
        )
        return Correction(correction.part, tuple(moments))

    def _record(self, name: str, text: str, part: str | None, *times: Seconds) -> None:
        self.in_clip_time.setdefault(name, {})[text] = str(Correction(part, tuple(map(float, times))))

    def _seen_time(self, motion: Motion, moment: Moment, flag: str) -> Seconds:
        time = float(self.timeline.time(moment)) if isinstance(moment, int) else moment
        if abs(motion.times - time).min() > 1 / self.timeline.fps / self.timeline.retime + motion.step:
            seen = (
                map(self.timeline.nearest_frame, motion.times[part][[0, -1]]) for part in motion.stretches
            )
            raise UsageError(
                f"{flag} names a moment at which nobody was seen.",
                f"The action is on frames {', '.join(f'{first} to {last}' for first, last in seen)}.",
            )
        return max(time, 0.0)

    def _span(self, motion: Motion, correction: Correction, flag: str) -> tuple[Seconds, Seconds]:
        start, end = (self._seen_time(motion, moment, flag) for moment in correction.moments)
        if end <= start:
            raise UsageError(
                f"{flag} ends before it starts.", "A plain number is a frame. For seconds, write 1.5s."
            )
        return start, end

    def solve_again(self, motion: Motion) -> Motion:
        """Apply every flip, and then every pin."""
        for text in self.settings.flip:
            from refpipe.solving.flips import flipped

            correction = self._meant("flip", text)
            time = self._seen_time(motion, correction.moments[0], f"--flip {text}")
            motion, (start, end) = flipped(motion, str(correction.part), time)
            first, last = map(self.timeline.nearest_frame, (start, end))
            message = f"{correction.part} was solved the other way in depth on frames {first}-{last}."
            self.notes.append(Caution("part-flipped", message, "", None, start, end))
            self._record("flip", text, correction.part, time)
        for text in self.settings.pin:
            correction = self._meant("pin", text)
            start, end = self._span(motion, correction, f"--pin {text}")
            if correction.part == "head":
                raise UsageError(
                    "The head cannot be pinned.", "Pin a hand, a foot, a knee, the hips or the trunk."
                )
            margin = PIN_MARGIN / self.timeline.fps / self.timeline.retime
            motion = pinned(motion, str(correction.part), start - margin, end + margin)
            if (off := drift(motion, motion.contacts[-1])) > PIN_HOLDS:
                message = (
                    f"{correction.part} cannot stay in place: the body pulls it {100 * off:.0f} cm away."
                )
                self.warnings.append(
                    Caution("pin-not-held", message, "Pin it for fewer frames.", off, start, end)
                )
            self._record("pin", text, correction.part, start, end)
        return motion

    def _moved(self, blocking: Blocking, motion: Motion, text: str) -> Blocking:
        origin, target = self._meant("move_key", text).moments
        frame, to = frame_of(blocking, origin), target
        if isinstance(to, float):  # at another rate it goes as far as its neighbours allow
            frames = [key.frame for key in blocking.keys]
            low = max((other for other in frames if other < frame), default=-1) + 1
            to = max(blocking.timeline.nearest_frame(to), low)
            to = min([to, *(other - 1 for other in frames if other > frame)])
            if to != blocking.timeline.nearest_frame(float(target)):
                message = f"--move-key {text} would pass another key, so it stops on frame {to}."
                self.warnings.append(Caution("move-limited", message, "Move or drop that key first.", to))
        moved = amended(blocking, motion, Amendments(move=[(frame, int(to))]))
        later = target if isinstance(target, float) else float(blocking.timeline.time(target))
        self._record("move_key", text, None, _time_of(blocking, frame), later)
        return moved

    def _held(self, blocking: Blocking, motion: Motion, text: str) -> Blocking:
        first, last = self._meant("hold", text).moments
        start = frame_of(blocking, first)
        end = max(last if isinstance(last, int) else blocking.timeline.nearest_frame(last), start + 1)
        until = last if isinstance(last, float) else float(blocking.timeline.time(last))
        if not blocking.cycle_frames:
            self._span(motion, Correction(None, (first, last)), f"--hold {text}")
        self._record(
            "hold", text, None, first if isinstance(first, float) else _time_of(blocking, start), until
        )
        return amended(blocking, motion, Amendments(hold=[(start, end)]))

    def key_again(self, blocking: Blocking, motion: Motion) -> Blocking:
        """Drop, add, move and hold keys, in that order."""
        blocking = amended(blocking, motion, Amendments(self.settings.drop_key, self.settings.add_key))
        for text in self.settings.move_key:
            blocking = self._moved(blocking, motion, text)
        for text in self.settings.hold:
            blocking = self._held(blocking, motion, text)
        return blocking

    @property
    def lasting(self) -> dict[str, list[str]]:
        """The corrections as settings that hold at any rate."""
        return {name: list(forms.values()) for name, forms in self.in_clip_time.items()}


def _time_of(blocking: Blocking, frame: int) -> Seconds:
    return next(
        (key.time for key in blocking.keys if key.frame == frame), float(blocking.timeline.time(frame))
    )
