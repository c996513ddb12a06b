"""What had to be assumed about a clip, and what was read from it."""

from refpipe.core.caution import Caution
from refpipe.pipeline.shot.capture import Capture
from refpipe.settings.model import Settings

QUARTER_TURN = 90  # degrees


def clip_notes(capture: Capture, settings: Settings) -> tuple[list[Caution], list[Caution]]:
    """Return warnings for what had to be assumed, and notes for what was read."""
    clip, warnings, notes = capture.clip, [], []

    def warn(code: str, message: str, advice: str, value: float) -> None:
        warnings.append(Caution(code, message, advice, value, 0.0, float(clip.times[-1])))

    if degrees := QUARTER_TURN * capture.turns:
        message = f"The picture seems to be on its side, so it was turned {degrees}° clockwise."
        warn("picture-turned", message, "If they really are lying down, pass --rotate 0.", degrees)
    elif degrees := QUARTER_TURN * (capture.other_turns or 0):
        message = "The subject is taken to be lying down or upside down, but the picture may be on its side."
        advice = f"If it is, pass --rotate {degrees}. If not, --rotate 0 quiets this."
        warn("which-way-up", message, advice, degrees)
    if clip.images and settings.image_fps is None:
        message = (
            f"Numbered images have no rate, so these were taken to be {clip.fps / clip.slowmo:.5g} fps; at "
            "any other, the timing is off."
        )
        warn("rate-assumed", message, "Give their rate with --image-fps.", round(clip.fps, 3))
    if clip.slowmo != 1 and settings.slowmo is None:
        message = f"The clip is tagged as {clip.slowmo:g}x slow motion, and is blocked in real time."
        notes.append(Caution("slow-motion", message, "Pass --slowmo 1 to keep it slow.", clip.slowmo))
    return warnings, notes
