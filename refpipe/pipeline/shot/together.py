"""From several performances to one scene, and each one's keys in it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import product

from refpipe.blocking.amend import amended
from refpipe.blocking.shared_keys import is_touched, with_shared_keys, with_touches_on_frames
from refpipe.core.blocking import Blocking, Timeline
from refpipe.core.caution import Caution
from refpipe.core.contacts import AIR, Meeting, Span
from refpipe.core.errors import FootageError, UsageError
from refpipe.core.motion import Motion
from refpipe.core.scene import Scene
from refpipe.pipeline.remarks.ledger import Ledger
from refpipe.pipeline.remarks.stages import OnKeys
from refpipe.pipeline.shot.performing import Performed
from refpipe.pipeline.styled_keys import Shaped, shaped_shot
from refpipe.results.result import CORRECTIONS
from refpipe.settings.model import Settings
from refpipe.solving.together.meeting import together


def _refuse_two_places(cast: Sequence[Performed], meetings: Sequence[Meeting]) -> None:
    """A hand that is said to be on another performer cannot be anywhere else, or in the air."""
    for one, meeting in product(cast, meetings):
        for said, told in one.told.touches.items():
            is_beside = min(said.end, meeting.end) - max(said.start, meeting.start) > 3 * one.told.margin
            if is_beside and "hand" in said.part and (one.filmed.subject, said.part) in meeting.ends:
                raise UsageError(
                    f"{told.flag} cannot hold while {meeting.subject}/{meeting.part} is on "
                    f"{meeting.other}/{meeting.on}.",
                    f"Give them different frames, or delete one from the result's {CORRECTIONS}.",
                )


def _met(cast: Sequence[Performed], timeline: Timeline) -> tuple[Scene, list[Caution]]:
    free: dict[tuple[int, str], list[Span]] = {}
    for one in cast:
        for said in (said for said in one.told.touches if said.on == AIR):
            free.setdefault((one.filmed.subject, said.part), []).append(said)
    alone = [one.scene.with_lead(replace(one.scene.lead, subject=one.filmed.subject)) for one in cast]
    _refuse_two_places(cast, meetings := [said for one in cast for said in one.told.meetings])
    scene, warnings = together(alone, meetings, free)
    performers = tuple(with_touches_on_frames(one, timeline) for one in scene.performers)
    return replace(scene, performers=performers), warnings


def _amended(
    motions: Sequence[Motion], blockings: list[Blocking], ledger: Ledger, timeline: Timeline
) -> list[list[Caution]]:
    """Apply each one's corrections of keys. One that falls within a touch is made on both."""
    warnings = []
    for number, motion in enumerate(motions):
        before = list(blockings)
        ledger.of(motion.subject).correct(keying := OnKeys(Scene((motion,)), timeline, blockings[number]))
        blockings[number] = keying.blocking
        warnings.append(keying.warnings)
        for asked in keying.amendments:
            for other in (n for n, one in enumerate(before) if is_touched(one, motion.subject, asked.frames)):
                with suppress(UsageError):  # the other has no such key, or no room
                    blockings[other] = amended(blockings[other], motions[other], asked)
    return warnings


def keyed_together(
    cast: Sequence[Performed], settings: Settings, timeline: Timeline, ledger: Ledger
) -> tuple[list[Shaped], list[Caution]]:
    """Return each performer alone, but in their place beside the others; and the touches that do not hold."""
    scene, warnings = _met(cast, timeline)
    shaped = []
    for one, motion in zip(cast, scene.performers, strict=True):
        own = shaped_shot(replace(scene, performers=(motion,)), settings, timeline)
        if not own.blocking.keys:
            raise FootageError(f"No pose of subject {motion.subject} could be keyed.", "Film a longer take.")
        shaped.append(one.hands.keyed(own))
    motions = [one.scene.lead for one in shaped]
    shared = with_shared_keys(motions, [one.blocking for one in shaped])
    blockings = [blocking.touching(motion) for blocking, motion in zip(shared, motions, strict=True)]
    more = _amended(motions, blockings, ledger, timeline)
    return [
        replace(one, blocking=blocking, warnings=[*said, *one.warnings])
        for one, blocking, said in zip(shaped, blockings, more, strict=True)
    ], warnings
