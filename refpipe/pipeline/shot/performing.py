"""From the plain solve to the performance that is keyed, with each of the animator's remarks in its turn."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from refpipe.core.blocking import Timeline
from refpipe.core.caution import Caution
from refpipe.core.scene import Scene
from refpipe.pipeline.remarks.ledger import Ledger
from refpipe.pipeline.remarks.on_hands import OnHands
from refpipe.pipeline.remarks.on_motion import OnMotion
from refpipe.pipeline.remarks.on_solve import OnSolve
from refpipe.pipeline.remarks.things import Things
from refpipe.pipeline.reuse.archive import Archive
from refpipe.pipeline.shot.acting import acted
from refpipe.pipeline.shot.filmed import Filmed, solved_knowing
from refpipe.pipeline.shot.stick_lines import StickLines
from refpipe.runtime.progress import Progress
from refpipe.settings.model import Settings


@dataclass(frozen=True)
class Performed:
    filmed: Filmed  # with the scene as it was before any flip or pin
    scene: Scene
    told: OnSolve
    hands: OnHands  # which has more to do once the keys are chosen
    warnings: Sequence[Caution]
    notes: Sequence[Caution]


def _performance_of(
    filmed: Filmed,
    told: OnSolve,
    lens: float | None,
    settings: Settings,
    timeline: Timeline,
    ledger: Ledger,
    things: Things,
    archive: Archive,
    progress: Progress,
) -> Performed:
    track = filmed.capture.track
    filmed = solved_knowing(filmed, list(told.touches), lens, archive, progress)
    acting = acted(filmed, settings, archive, progress, told.seated)
    filmed = replace(filmed, solved=told.held(acting.scene))
    ledger.correct(moving := OnMotion(filmed.solved, timeline, track, told.touches))
    lines = None if settings.cycle else StickLines(filmed, archive, progress)
    ledger.correct(hands := OnHands(moving.scene, timeline, track, things, lines))
    scene, stages = hands.posed(), (told, acting, moving, hands)
    return Performed(
        filmed,
        scene,
        told,
        hands,
        [warning for stage in stages for warning in stage.warnings],
        [note for stage in stages for note in stage.notes],
    )


def performances_of(
    company: Sequence[Filmed],
    settings: Settings,
    timeline: Timeline,
    ledger: Ledger,
    things: Things,
    archive: Archive,
    progress: Progress,
) -> list[Performed]:
    """Each is still in a world of their own. One lens filmed them all."""
    cast = {one.subject: one.solved.lead for one in company}
    ledger.cast(list(cast))
    told = [OnSolve(one.solved, timeline, one.capture.track, one.subject, cast) for one in company]
    for stage in told:
        ledger.of(stage.subject).correct(stage)
    lens = told[0].millimetres
    return [
        _performance_of(
            one, said, lens, settings, timeline, ledger.of(one.subject), things, archive, progress
        )
        for one, said in zip(company, told, strict=True)
    ]
