"""From the solved body to the performance: the shot's framing, the hands and the head."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from refpipe.blocking.gait import find_gaits
from refpipe.core.caution import Caution
from refpipe.core.errors import SetupError
from refpipe.core.filmed.closeups import Closeups
from refpipe.core.filmed.framing import Framing, framing_of, has_close_view
from refpipe.core.filmed.track import Track
from refpipe.core.memory import remembered
from refpipe.core.motion import Motion
from refpipe.core.scene import Scene
from refpipe.core.skeleton import SIDES
from refpipe.footage.decode import pictures
from refpipe.pipeline.reuse.archive import Archive, key_of
from refpipe.pipeline.shot.filmed import Filmed, tagged
from refpipe.results.result import CLOSEUPS
from refpipe.runtime.progress import Progress
from refpipe.settings.model import TRACKED_HANDS, Settings

MOSTLY = 0.5  # of a clip: with more of it spent walking or running, its hands are not the point
HAND_NAMES = {"L": "left", "R": "right"}


@dataclass(frozen=True)
class Acted:
    scene: Scene
    warnings: Sequence[Caution] = ()
    notes: Sequence[Caution] = ()


def framing_for(tracks: Sequence[Track], settings: Settings) -> Framing:
    """Solve the legs if any view is of the whole body. A gait or a loop needs them, filmed or not."""
    needs_legs = settings.cycle or settings.action in ("walk", "run")
    filmed_whole = any(framing_of(track, settings.framing) == "full" for track in tracks)
    return "full" if needs_legs or filmed_whole else "upper"


def _is_gait(motion: Motion) -> bool:
    gaits = [gait for stretch in motion.stretches for gait in find_gaits(motion.part(stretch))]
    return sum(gait.end - gait.start for gait in gaits) > MOSTLY * len(motion.times) * motion.step


def _why_not_look(track: Track, motion: Motion, settings: Settings) -> Caution | None:
    """Return the note that says why the hands and the face are not worth reading, if they are not."""
    if settings.cycle:
        reason, advice = "A loop keeps one shape of hand", "Choose another with --hands."
    elif settings.hands == "tracked":
        return None
    elif not has_close_view(track).any():
        reason, advice = "The hands are too small to track", "Film closer, or pass --hands tracked to try."
    elif _is_gait(motion):
        reason, advice = "Hands are not tracked in a walk or a run", "Pass --hands tracked if they matter."
    else:
        return None
    return Caution("hands-relaxed", f"{reason}, so they take the relaxed pose.", advice)


def _closeups(filmed: Filmed, settings: Settings, archive: Archive, progress: Progress) -> Closeups:
    """Return what the hand and face models read. It has no rows if neither is ever in view."""
    read = settings.hands if settings.hands in TRACKED_HANDS else "face"
    if read == "face" and archive.find(key_of(filmed.key, "auto")):  # which has read the face too
        read = "auto"

    def look() -> Closeups:
        from refpipe.tracking.closeups.reading import read_closeups, what_to_read
        from refpipe.tracking.models.files import find_closeup_models

        clip, track = filmed.capture.clip, filmed.capture.track
        wanted = what_to_read(track, settings.quality, hands=read != "face", any_size=read == "tracked")
        if not len(wanted.rows):
            return Closeups.none(clip.size)
        models = find_closeup_models(settings.model_dir, progress.tell)
        with progress.stage("Reading hands and face") as advance:
            return read_closeups(clip, partial(pictures, clip), track, wanted, models, advance)

    return archive.value(key_of(filmed.key, read), tagged(CLOSEUPS, filmed.tag), Closeups, look)


def _on_hands(scene: Scene, asked: str) -> Acted:
    """Say which hands were tracked. One that was insisted on and not found is a fault."""
    tracked = [HAND_NAMES[side] for side in SIDES if scene.lead.shapes_of(side)]
    if len(tracked) == len(SIDES):
        return Acted(scene, notes=[Caution("hands-tracked", "Both hands are tracked.", "")])
    message = "Neither hand is ever clear enough to track, so they take the relaxed pose."
    if tracked:
        message = f"The {tracked[0]} hand is tracked. The other is never clear enough, so it is relaxed."
    advice = "Keep the hands in the frame and in good light, and film closer."
    if asked == "tracked":
        return Acted(scene, warnings=[Caution("hands-not-found", message, advice)])
    return Acted(scene, notes=[Caution("hands-tracked" if tracked else "hands-relaxed", message, advice)])


@remembered
def _with_closeups(scene: Scene, track: Track, closeups: Closeups, asked: str) -> Acted:
    """`asked` is the setting of --hands."""
    from refpipe.acting.both_hands import with_hands_placed
    from refpipe.acting.fingers import with_fingers
    from refpipe.acting.hands import with_wrists
    from refpipe.acting.head import with_head
    from refpipe.acting.seen_hands import seen_hands

    motion = with_head(scene.lead, scene.cameras[0], closeups, track)
    if asked not in TRACKED_HANDS:
        return Acted(scene.with_lead(motion))
    hands = seen_hands(motion, scene.cameras[0], closeups)
    motion = with_wrists(with_fingers(motion, hands), scene.cameras, hands, closeups.novelty)
    if hands[1:]:
        motion = with_hands_placed(motion, scene.cameras[0], hands[0], hands[1], closeups.size[0])
    return _on_hands(scene.with_lead(motion), asked)


def acted(
    filmed: Filmed, settings: Settings, archive: Archive, progress: Progress, seated: bool | None = None
) -> Acted:
    """Return the scene to key. Only `--hands tracked` fails for want of the hand and face models."""
    scene, track = filmed.solved, filmed.capture.track
    others = [view.capture.track for view in filmed.further if view.capture and view.match]
    if framing_for([track, *others], settings) == "upper":
        from refpipe.acting.upper_body import from_the_waist_up

        scene = remembered(from_the_waist_up)(scene, track, seated)
    if note := _why_not_look(track, scene.lead, settings):
        return Acted(scene, notes=[note] if settings.hands in TRACKED_HANDS else [])
    try:
        closeups = _closeups(filmed, settings, archive, progress)
    except SetupError as error:
        if settings.hands == "tracked":
            raise
        message = f"The fingers and the face were not read. {error.cause}"
        return Acted(scene, warnings=[Caution("hand-models-missing", message, error.remedy)])
    return _with_closeups(scene, track, closeups, settings.hands)
