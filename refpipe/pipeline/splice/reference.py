"""The footage, the skeleton and the sound of a splice: each stretch's own, copied so that they outlive it."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import repeat

import numpy as np

from refpipe.core.arrays import Array
from refpipe.core.blocking import exact_rate
from refpipe.core.caution import Caution
from refpipe.core.errors import FootageError
from refpipe.core.filmed.clip import fitted
from refpipe.footage.encode import movie
from refpipe.footage.montage import Heard, add_frames, fit_in, images_of, write_in_turn
from refpipe.footage.reel import Frames
from refpipe.pipeline.deliver.media import OVERLAY_PX
from refpipe.pipeline.splice.asked import Asked
from refpipe.pipeline.styled_keys import CYCLE_PICTURE
from refpipe.results import result as files
from refpipe.results.blocked import Blocked
from refpipe.review.overlays import ground_frames
from refpipe.splicing.join import Piece, Spliced
from refpipe.splicing.takes import Take


def picture_for(takes: Sequence[Asked]) -> tuple[int, int]:
    """Return a picture that the footage of every take fits into, upright or wide."""
    widths, heights = zip(
        *[t.result.stage.size for t in takes if not t.is_made_up] or [CYCLE_PICTURE], strict=True
    )
    return max(widths), max(heights)


def framed(take: Take, asked: Asked, picture: tuple[int, int]) -> Take:
    """Widen a take's lens by the bars that its footage gets in this picture."""
    share = fit_in(asked.result.stage.size, picture)[0] / picture[0]
    camera = replace(take.scene.cameras[0], focal=take.scene.cameras[0].focal * share)
    return replace(take, scene=replace(take.scene, cameras=(camera,)))


def _pictures_of(asked: Asked, piece: Piece) -> Array:
    stage = asked.result.stage
    return np.asarray(piece.in_take(piece.frames).clip(stage.first, stage.last) - stage.first)


def _add_footage(reel: Frames, asked: Asked, piece: Piece) -> bool:
    with suppress(FootageError):
        add_frames(reel, piece.frames, asked.result.folder / files.FOOTAGE, _pictures_of(asked, piece))
        return True
    return False


def _write_footage(blocked: Blocked, takes: Sequence[Asked], made: Spliced) -> Iterator[Caution]:
    """A stretch from words has a floor to walk on. Through a seam, the last picture stays."""
    stage, timeline = blocked.stage, blocked.blocking.timeline
    with tempfile.TemporaryFile(dir=blocked.folder) as scratch:
        reel = Frames(stage.size, scratch)
        for asked, piece, stop in zip(takes, made.pieces, made.stops, strict=True):
            if asked.is_made_up or not _add_footage(reel, asked, piece):
                frames = np.arange(piece.start, stop)
                camera = made.scene.cameras[0].at(timeline.time(frames))
                for frame, image in zip(
                    frames, ground_frames(made.scene.lead, camera, stage.size), strict=True
                ):
                    reel.keep(int(frame), image)
                if not asked.is_made_up:
                    message = (
                        f"{asked.result.folder / files.FOOTAGE} is missing or damaged, so frames "
                        f"{piece.start}-{piece.end} have no footage."
                    )
                    yield Caution("footage-left-out", message, "Block that clip again, and then splice.")
        shown = reel.held(np.arange(stage.first, stage.last + 1))
        reel.write_movie(blocked.folder / files.FOOTAGE, shown, exact_rate(timeline.fps))


def _write_skeleton(blocked: Blocked, takes: Sequence[Asked], made: Spliced) -> None:
    size, rate = fitted(blocked.stage.size, OVERLAY_PX), exact_rate(blocked.blocking.timeline.fps)
    with movie(blocked.folder / files.SKELETON, size, rate, alpha=True) as add:
        for asked, piece, stop in zip(takes, made.pieces, made.stops, strict=True):
            frame = piece.start
            with suppress(FootageError):  # a loop has none
                for image in images_of(
                    asked.result.folder / files.SKELETON, _pictures_of(asked, piece), size, True
                ):
                    add(image)
                    frame += 1
            for blank in repeat(np.zeros((size[1], size[0], 4), np.uint8), stop - frame):
                add(blank)


def _write_sound(blocked: Blocked, takes: Sequence[Asked], pieces: Sequence[Piece]) -> list[Caution]:
    stage, fps = blocked.stage, blocked.blocking.timeline.fps
    heard = [
        Heard(
            sound,
            (asked.first - asked.result.stage.first) / asked.result.blocking.timeline.fps
            + (piece.start - piece.delay) / fps,
            len(piece.frames) / fps,
            (piece.start - stage.first) / fps,
        )
        for asked, piece in zip(takes, pieces, strict=True)
        if (sound := asked.result.folder / files.SOUND).is_file()
    ]
    try:
        if heard:
            write_in_turn(blocked.folder / files.SOUND, heard, (stage.last - stage.first + 1) / fps)
    except FootageError as error:
        return [Caution("sound-left-out", error.cause, error.remedy)]
    return []


def write_reference(blocked: Blocked, takes: Sequence[Asked], made: Spliced) -> list[Caution]:
    """Return notes on whatever had to be left out."""
    (blocked.folder / files.FOOTAGE).parent.mkdir(exist_ok=True)
    _write_skeleton(blocked, takes, made)
    return [*_write_footage(blocked, takes, made), *_write_sound(blocked, takes, made.pieces)]
