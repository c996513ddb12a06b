"""Apply `--prop` and `--hand`. They are gathered first and posed together, since one may overrule another."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np

from refpipe.blocking.amend import Amendments, amended
from refpipe.body.hands import shapes
from refpipe.body.props import line_of
from refpipe.core.arrays import Array, Seconds, dot, runs
from refpipe.core.blocking import Blocking, Timeline
from refpipe.core.caution import Caution
from refpipe.core.contacts import HandShape, Span
from refpipe.core.errors import UsageError
from refpipe.core.motion import Motion
from refpipe.core.props import Thing
from refpipe.core.scene import Scene
from refpipe.core.skeleton import SIDES, sided
from refpipe.pipeline.remarks.hand_spans import EVER, Said, refuse_clashes, refuse_two_props, settled
from refpipe.pipeline.remarks.stages import OnFootage
from refpipe.pipeline.remarks.things import Things
from refpipe.pipeline.remarks.told import Told
from refpipe.pipeline.shot.stick_lines import StickLines
from refpipe.pipeline.styled_keys import Shaped

# Fingers close on a prop as the mean of these shapes. They cannot go far round a ball that takes two hands.
CLOSED = {"stick": ("loose-fist",), "box": ("grip",), "ball": ("grip",), "large ball": ("relaxed", "grip")}
LASTS = (
    0.55  # frames by which a shape outlasts its last, since a key's pose can be half a frame from its frame
)
END_ON = 0.5  # the sine of a stick's lean in depth, from which that is a guess
LONGEST_BLUR: Seconds = 0.1  # a stick that is lost for no longer is known from either side


def checked_things(things: Things, flags: Mapping[str, Sequence[str]], timeline: Timeline) -> Things:
    """Refuse, before any tracking, flags that clash or that name an object which is not there."""
    props, hands = (
        [Said.of(Told.read(kind, text), timeline) for text in flags[kind]] for kind in ("prop", "hand")
    )
    refuse_clashes(props, hands)
    for said in props:
        things.named(said.what)
    return things


def _key_on(blocking: Blocking, motion: Motion, frame: int) -> Blocking:
    """Have a key on a frame, with that very moment's pose."""
    with suppress(UsageError):  # the frame is beyond the footage, so there is no change to show
        blocking = amended(blocking, motion, Amendments(add=[frame]))
        was, time = (
            next(key for key in blocking.keys if key.frame == frame),
            float(blocking.timeline.time(frame)),
        )
        keys = (
            replace(key, pose_time=time, time=time if key is was else key.time)
            if key.pose_time == was.pose_time
            else key
            for key in blocking.keys
        )
        return replace(blocking, keys=tuple(keys))
    return blocking


@dataclass
class OnHands(OnFootage):
    """After the ledger has corrected it, `posed` gives the scene to style, and `keyed` finishes that."""

    applies = "hands"
    things: Things
    lines: StickLines | None  # a loop has no pictures, and is posed once it has been made
    _said: list[Said] = field(default_factory=list, init=False)

    def _hear(self, told: Told) -> tuple[Said, Told]:
        if told.correction.moments and not self.lines:
            raise UsageError(
                f"{told.flag} has frames, but a loop is the same throughout.", "Leave the frames out."
            )
        lasting = told.at(*self._span(told)) if told.correction.moments else told
        return Said.of(told, self.timeline), lasting

    def prop(self, told: Told) -> Told:
        said, lasting = self._hear(told)
        self.things.named(said.what)
        for earlier in self._props(self._said):
            refuse_two_props(earlier, said)
        span = self._seconds(said, self.motion)
        for one in self.motion.contacts if said.sides[1:] else ():
            if (
                one.declared
                and one.involves("hand.L")
                and one.involves("hand.R")
                and one.overlaps(span.start, span.end)
            ):
                raise UsageError(
                    f"--touch {one.part}:{one.other_part} and {told.flag} cannot both hold: "
                    "each places the hands.",
                    "Give each its own frames, or take one out of corrections.txt.",
                )
        self._said.append(said)
        return lasting

    def hand(self, told: Told) -> Told:
        said, lasting = self._hear(told)
        self._said.append(said)
        return lasting

    @staticmethod
    def _props(remarks: Sequence[Said]) -> list[Said]:
        return [said for said in remarks if said.told.name == "prop"]

    def _seconds(self, said: Said, motion: Motion, lasts: float = 0.0) -> Span:
        """One with no frames is the whole motion."""
        start, end = self.timeline.time(np.array([said.first, said.last + lasts])).tolist()
        return Span(
            float(motion.times[0]) if said.first == -EVER else start,
            float(motion.times[-1]) if said.last == EVER else end,
        )

    def _held(self, motion: Motion) -> list[Said]:
        """Return what is left of the props, without scraps that a narrower one has left at either end."""
        spans = ((said, self._seconds(said, motion)) for said in settled(self._props(self._said)))
        return [said for said, span in spans if span.covers(motion.times).sum() > 1]

    def _shapes(self, motion: Motion) -> Iterator[HandShape]:
        held = self._held(motion)
        remarks = [
            piece
            for said in self._said
            for piece in ([said] if said.told.name == "hand" else held)
            if piece.told is said.told
        ]
        for side in SIDES:
            for said in settled([said for said in remarks if side in said.sides]):
                names: Sequence[str] = [said.what]
                if said.told.name == "prop":
                    form = self.things.named(said.what).form
                    names = CLOSED["large ball" if form == "ball" and said.sides[1:] else form]
                angles, span = (
                    np.mean([shapes()[name] for name in names], 0),
                    self._seconds(said, motion, LASTS),
                )
                yield HandShape(
                    span.start, span.end, side, None if names[1:] else names[0], tuple(angles.tolist())
                )

    def _doubted(self, motion: Motion, said: Said, thing: Thing, unseen: Array) -> Motion:
        lost = [slice(*run) for run in runs(unseen) if (run[1] - run[0]) * motion.step > LONGEST_BLUR]
        if not lost or not self.lines:
            return motion
        ends = np.array([motion.times[run][[0, -1]] for run in lost]).tolist()
        frames = ", ".join(f"{self.frame(start)}-{self.frame(end)}" for start, end in ends)
        message = (
            f"The picture shows no line for {thing.name} on frames {frames}, so there it follows the hands."
        )
        longest = max(ends, key=lambda run: run[1] - run[0])
        advice = "Check which way it points. Film it against a plain background, with a fast shutter."
        self.notes.append(Caution("prop-unseen", message, advice, None, *longest))
        for side in said.sides:
            motion = motion.doubting(f"hand.{side}", np.r_[*lost])
        return motion

    @staticmethod
    def _end_on(scene: Scene) -> Motion:
        """Doubt the hand whose stick leans to or from the only lens: its shortness alone says how far."""
        motion = scene.lead
        for prop in (one for one in motion.props if one.form == "stick" and len(scene.cameras) == 1):
            depth = dot(line_of(prop, motion.pose), scene.cameras[0].sight(motion.times, motion.pose.hips))
            motion = motion.doubting(
                f"hand.{prop.sides[0]}", prop.covers(motion.times) & (abs(depth) > END_ON)
            )
        return motion

    def _applied(self, scene: Scene) -> Scene:
        if not self._said:
            return scene
        motion = scene.lead
        for said in self._held(motion):
            from refpipe.correcting.props.taking import (
                taken,  # which is slow to import, and mostly not needed
            )

            thing, span = self.things.named(said.what), self._seconds(said, motion)
            lines = self.lines.of(said.sides, span) if self.lines and thing.form == "stick" else None
            motion, unseen = taken(motion, scene.camera, thing, said.sides, span, lines)
            motion = self._doubted(motion, said, thing, unseen)
            if self.lines:
                motion = self._end_on(scene.with_lead(motion))
                self._judge_fit(
                    said.told, scene.with_lead(motion), span.start, span.end, sided(("hand",), *said.sides)
                )
        return scene.with_lead(replace(motion, said_shapes=tuple(self._shapes(motion))))

    def posed(self) -> Scene:
        return self._applied(self.scene) if self.lines else self.scene

    def keyed(self, shaped: Shaped) -> Shaped:
        """Key the frames on which a prop is taken and left, and on which a shape comes and has gone."""
        if not self.lines:
            return replace(shaped, scene=self._applied(shaped.scene))
        blocking, motion = shaped.blocking, shaped.scene.lead
        for said in self._said if blocking.keys else ():
            for frame in (said.first, said.last + (said.told.name == "hand")):
                blocking = _key_on(blocking, motion, frame) if abs(frame) < EVER else blocking
            after = next((key for key in blocking.keys if key.frame > said.last), None)
            if said.told.name == "prop" and after and after.kind == "hold":  # or the hand would not let go
                blocking = _key_on(blocking, motion, said.last + 1)
        return replace(shaped, blocking=blocking)
