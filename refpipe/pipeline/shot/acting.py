"""From the solved body to the performance: the shot's framing, the hands and the head."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import partial

from refpipe.blocking.gait import find_gaits
from refpipe.core.caution import Caution
from refpipe.core.errors import SetupError
from refpipe.core.filmed.closeups import Closeups
from refpipe.core.filmed.framing import Framing, framing_of, has_close_view
from refpipe.core.filmed.track import Track
from refpipe.core.motion import Motion
from refpipe.core.skeleton import SIDES
from refpipe.footage.decode import pictures
from refpipe.pipeline.shot.filmed import Archive, Filmed
from refpipe.results.receipt import is_as_written
from refpipe.results.result import CLOSEUPS
from refpipe.results.storage import load_values, save_values
from refpipe.settings.model import TRACKED_HANDS, Settings

MOSTLY = 0.5  # of a clip: with more of it spent walking or running, its hands are not the point
HAND_NAMES = {"L": "left", "R": "right"}


@dataclass(frozen=True)
class Acted:
    motion: Motion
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


def _recalled(made_from: str, hands: str, archive: Archive) -> Closeups | None:
    """Return what an earlier result read. A preset needs only the face, which `auto` has read too."""
    will_do = ("face", "auto") if hands == "face" else (hands,)
    for folder in (folder for folder in archive.earlier if is_as_written(folder, (CLOSEUPS,))):
        values = load_values(folder / CLOSEUPS)
        if values.pop("made_from") == made_from and values.pop("read") in will_do:
            shutil.copyfile(folder / CLOSEUPS, archive.workshop / CLOSEUPS)
            return Closeups(size=tuple(values.pop("size")), **values)
    return None


def _closeups(filmed: Filmed, settings: Settings, archive: Archive) -> Closeups | None:
    """Return what the hand and face models read, and store it in the workshop. None if nothing is in view."""
    read = settings.hands if settings.hands in TRACKED_HANDS else "face"
    if recalled := _recalled(repr(filmed.key), read, archive):
        return recalled
    from refpipe.tracking.closeups.reading import read_closeups, what_to_read
    from refpipe.tracking.models.files import find_closeup_models

    clip, track = filmed.capture.clip, filmed.capture.track
    wanted = what_to_read(track, settings.quality, hands=read != "face", any_size=read == "tracked")
    if not len(wanted.rows):
        return None
    models = find_closeup_models(settings.model_dir, archive.progress.tell)
    with archive.progress.stage("Reading hands and face") as advance:
        closeups = read_closeups(clip, partial(pictures, clip), track, wanted, models, advance)
    values = {field.name: getattr(closeups, field.name) for field in fields(closeups)}
    save_values(archive.workshop / CLOSEUPS, values | {"made_from": repr(filmed.key), "read": read})
    return closeups


def _on_hands(motion: Motion, settings: Settings) -> Acted:
    """Say which hands were tracked. One that was insisted on and not found is a fault."""
    tracked = [HAND_NAMES[side] for side in SIDES if motion.shapes_of(side)]
    if len(tracked) == len(SIDES):
        return Acted(motion, notes=[Caution("hands-tracked", "Both hands are tracked.", "")])
    message = "Neither hand is ever clear enough to track, so they take the relaxed pose."
    if tracked:
        message = f"The {tracked[0]} hand is tracked. The other is never clear enough, so it is relaxed."
    advice = "Keep the hands in the frame and in good light, and film closer."
    if settings.hands == "tracked":
        return Acted(motion, warnings=[Caution("hands-not-found", message, advice)])
    return Acted(motion, notes=[Caution("hands-tracked" if tracked else "hands-relaxed", message, advice)])


def _with_closeups(motion: Motion, track: Track, closeups: Closeups | None, settings: Settings) -> Acted:
    from refpipe.acting.fingers import with_fingers
    from refpipe.acting.hands import with_wrists
    from refpipe.acting.head import with_head

    motion = motion if closeups is None else with_head(motion, closeups, track)
    if settings.hands not in TRACKED_HANDS:
        return Acted(motion)
    return _on_hands(
        motion if closeups is None else with_wrists(with_fingers(motion, closeups), closeups), settings
    )


def acted(filmed: Filmed, settings: Settings, archive: Archive) -> Acted:
    """Return the motion to key. Only `--hands tracked` fails for want of the hand and face models."""
    motion, track = filmed.solved, filmed.capture.track
    others = [view.capture.track for view in filmed.further if view.capture and view.match]
    if framing_for([track, *others], settings) == "upper":
        from refpipe.acting.upper_body import from_the_waist_up

        motion = from_the_waist_up(motion, track)
    if note := _why_not_look(track, motion, settings):
        return Acted(motion, notes=[note] if settings.hands in TRACKED_HANDS else [])
    try:
        closeups = _closeups(filmed, settings, archive)
    except SetupError as error:
        if settings.hands == "tracked":
            raise
        message = f"The fingers and the face were not read. {error.cause}"
        return Acted(motion, warnings=[Caution("hand-models-missing", message, error.remedy)])
    return _with_closeups(motion, track, closeups, settings)
