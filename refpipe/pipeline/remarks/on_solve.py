"""The remarks that go into the solve as evidence: what touches what, the posture, and the lens."""

from dataclasses import dataclass, field

import numpy as np

from refpipe.body.together.beside import is_present
from refpipe.core.arrays import across, norm
from refpipe.core.caution import Caution, listed
from refpipe.core.contacts import AIR, Declared, Meeting, joint_of, limb_of
from refpipe.core.errors import UsageError
from refpipe.core.motion import Motion
from refpipe.core.scene import Scene
from refpipe.correcting.touches import gap_of, touching
from refpipe.pipeline.remarks.stages import OnFootage
from refpipe.pipeline.remarks.told import Told, unknown_subject
from refpipe.results.result import CORRECTIONS
from refpipe.settings.words import OBJECT

HOLDS_WITHIN = 0.01  # metres
TWO_PLACES = 0.25  # metres across the view
CLASHES = 0.03  # and two remarks that are this much further out together than alone cannot both be true


def _contradict(one: Declared, other: Declared) -> bool:
    """A part is in one place at a time. It may also touch other parts, unless it is in the air."""
    if one.part == other.part and not (one.is_on_a_part or other.is_on_a_part):
        return one.on != other.on
    return any(
        a.on == AIR and b.is_on_a_part and a.part in (b.part, b.on) for a, b in ((one, other), (other, one))
    )


def refusal(one: Told, others: list[Told]) -> UsageError:
    return UsageError(
        f"{listed([told.flag for told in (*others, one)])} cannot {'all' if others[1:] else 'both'} hold.",
        f"Give them different frames, or take one back: delete it from the result's {CORRECTIONS}, "
        "or pass --fresh.",
    )


@dataclass
class OnSolve(OnFootage):
    """Gathers them, against the solve that knows of none."""

    applies = "solve"
    subject: int = 1
    cast: dict[int, Motion] = field(default_factory=dict)  # every performer by their number, in order
    meetings: list[Meeting] = field(default_factory=list, init=False)
    millimetres: float | None = field(default=None, init=False)
    seated: bool | None = field(default=None, init=False)
    touches: dict[Declared, Told] = field(default_factory=dict, init=False)
    _single: dict[str, Told] = field(default_factory=dict, init=False)

    def lens(self, told: Told) -> Told:
        self.millimetres, self._single["lens"] = float(told.correction.words[0]), told
        return told

    def posture(self, told: Told) -> Told:
        self.seated, self._single["posture"] = told.correction.words[0] == "seated", told
        return told

    def _clash(self, one: Declared, other: Declared) -> bool:
        """Try each alone, and then both. One part cannot be in two places, however the body is contorted."""
        trials = [touching(self.motion, self.camera, these) for these in ([one], [other])]
        if one.part == other.part:
            here, there = (trial.joints()[joint_of(one.part)] for trial in trials)
            apart = norm(across(here - there, self.camera.sight(self.motion.times, here)))
            if np.median(apart[one.covers(self.motion.times) & other.covers(self.motion.times)]) > TWO_PLACES:
                return True
        both = touching(self.motion, self.camera, [one, other])
        alone = max(map(gap_of, trials, (one, other)))
        return max(gap_of(both, one), gap_of(both, other)) > alone + CLASHES

    def _refuse_a_clash(self, told: Told, new: Declared) -> None:
        beside = [
            old for old in self.touches if min(old.end, new.end) - max(old.start, new.start) > 3 * self.margin
        ]
        if against := [self.touches[old] for old in beside if _contradict(new, old)]:
            raise refusal(told, against[:1])
        # The solve moves a whole body to its floor and its supports, but only a limb can reach another part.
        near = [old for old in beside if old.on != AIR and (old.is_on_a_part or new.is_on_a_part)]
        for old in near if new.on != AIR else ():
            if self._clash(old, new):
                raise refusal(told, [self.touches[old]])

    def _meet(self, told: Told, said: Declared, other: int) -> None:
        """Note a touch of another performer, for as long as both are seen."""
        if other not in self.cast:
            raise unknown_subject(told, other, list(self.cast) or [self.subject])
        times = self.motion.times
        times = times[said.covers(times) & is_present(self.cast[other], times)]
        if len(times) < 2:
            raise UsageError(f"{told.flag} names frames on which the two are not both seen.", "Give others.")
        ends = [(self.subject, said.part), (other, said.on)]
        # It is a hand that goes to the other part, whichever was named first.
        (subject, part), (other, on) = ends[::-1] if "hand" in said.on and "hand" not in said.part else ends
        self.meetings.append(Meeting(float(times[0]), float(times[-1]), subject, part, other, on, True))

    def touch(self, told: Told) -> Told:
        (part, on), (start, end) = told.correction.words, self._span(told)
        number, _, on = ("", "", on) if on.startswith(OBJECT) else on.rpartition("/")
        said = Declared(start - self.margin, end + self.margin, part.replace("leg", "foot"), on)
        other = int(number) if number else next(iter(self.cast), self.subject)
        if said.is_on_a_part and other != self.subject:
            self._meet(told, said, other)
            return told.at(start, end) if told.correction.moments else told
        if on.startswith("shoulder"):
            raise UsageError(f"{told.flag} names a performer's own shoulder.", "Name their trunk.")
        if said.is_on_a_part and limb_of(part) == limb_of(on):
            raise UsageError(
                f"{told.flag} has a part touch itself.", "Name a part of another limb, or a place."
            )
        self._refuse_a_clash(told, said)
        self.touches[said] = told
        return told.at(start, end) if told.correction.moments else told

    def held(self, scene: Scene) -> Scene:
        """Make the touches exact in the scene that was solved with them, and say what they cost."""
        if self.touches:
            scene = scene.with_lead(touching(scene.lead, scene.cameras[0], list(self.touches)))
        for said, told in self.touches.items():
            self._judge_fit(told, scene, said.start, said.end, [said.part, *[said.on] * said.is_on_a_part])
            if (gap := gap_of(scene.lead, said)) > HOLDS_WITHIN:
                message = f"{told.flag} does not hold: the body pulls it {100 * gap:.0f} cm away."
                advice = "Give it fewer frames."
                self.warnings.append(Caution("touch-not-held", message, advice, gap, said.start, said.end))
        if lens := self._single.get("lens"):
            self._judge_fit(lens, scene, *self._span(lens))
        if (posture := self._single.get("posture")) and scene.lead.framing == "full":
            message = (
                f"{posture.flag} changes nothing, since the legs are in the picture and were solved from it."
            )
            advice = "Pass --framing upper to replace them, or --touch hips:support for a seat."
            self.warnings.append(Caution("posture-unused", message, advice))
        return scene
