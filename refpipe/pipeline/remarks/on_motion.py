"""The remarks that change a solved motion: flips and pins."""

from dataclasses import dataclass, field

from refpipe.core.arrays import Seconds
from refpipe.core.caution import Caution
from refpipe.core.contacts import Declared
from refpipe.core.errors import UsageError
from refpipe.correcting.flips import flipped, reassured
from refpipe.correcting.pins import DRAGS, HOLDS_WITHIN, pinned, pinned_part
from refpipe.pipeline.remarks.on_solve import refusal
from refpipe.pipeline.remarks.stages import OnFootage
from refpipe.pipeline.remarks.told import Told


@dataclass
class OnMotion(OnFootage):
    applies = "motion"
    touches: dict[Declared, Told] = field(default_factory=dict)
    _flipped: list[tuple[str, Seconds, Seconds]] = field(default_factory=list, init=False)

    def flip(self, told: Told) -> Told | None:
        part, time = told.correction.words[0], self._seen_time(told.correction.moments[0], told)
        if any(part == other and start <= time <= end for other, start, end in self._flipped):
            return None  # or it would undo the first
        motion, (start, end) = flipped(self.motion, self.camera, part, time)
        fits = self._judge_fit(told, self.scene.with_lead(motion), start, end)
        self.scene = self.scene.with_lead(reassured(motion, part, time) if fits else motion)
        self._flipped.append((part, start, end))
        message = f"{part} was solved the other way in depth on frames {self.frame(start)}-{self.frame(end)}."
        self.notes.append(Caution("part-flipped", message, "", None, start, end))
        return told.at(time)

    def pin(self, told: Told) -> Told:
        part, (start, end) = told.correction.words[0], self._span(told)
        if part == "head":
            raise UsageError(
                "The head cannot be pinned.", "Pin a hand, a foot, a knee, the hips or the trunk."
            )
        for said, other in self.touches.items():
            is_beside = min(said.end, end) - max(said.start, start) > self.margin
            if is_beside and said.part == pinned_part(part) and not said.is_borne:
                raise refusal(told, [other])
        motion, off, dragged = pinned(self.motion, part, start - self.margin, end + self.margin)
        self._judge_fit(told, self.scene.with_lead(motion), start, end)
        self.scene = self.scene.with_lead(motion)
        if (
            pulls := off
            if off > HOLDS_WITHIN
            else dragged * (dragged > DRAGS and part not in ("hips", "trunk"))
        ):
            message = f"{part} cannot stay in place: the body pulls away from it by {100 * pulls:.0f} cm."
            self.warnings.append(
                Caution("pin-not-held", message, "Pin it for fewer frames.", pulls, start, end)
            )
        return told.at(start, end)
