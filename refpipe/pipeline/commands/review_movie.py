"""review.mp4: the saved .blend's character over the footage, drawn without OpenGL."""

import os
from collections.abc import Iterator
from dataclasses import replace
from itertools import batched, count
from pathlib import Path

import numpy as np

from refpipe.core.arrays import Array
from refpipe.core.blocking import exact_rate
from refpipe.core.caution import Caution
from refpipe.core.errors import RefpipeError
from refpipe.footage.encode import conformed, movie
from refpipe.footage.probe import probe
from refpipe.pipeline.deliver.media import review_times
from refpipe.results import result as files
from refpipe.results.publish import hand_out
from refpipe.results.result import Result
from refpipe.results.workshop import claim
from refpipe.review.captions import caption
from refpipe.review.overlays import ground_frames
from refpipe.review.raster import draw_figure, over
from refpipe.runtime.blender import BlenderProcess
from refpipe.runtime.progress import Listener

CYCLE_PLAYS = 4
# A character's skin is fetched for this many frames at a time, to bound memory.
BATCH = 48


def _backdrops(result: Result) -> Iterator[Array]:
    size, footage = result.stage.size, result.folder / files.FOOTAGE
    if result.blocking.cycle_frames:
        scene = result.scene()
        camera = scene.cameras[0].at(review_times(result))
        return (image for _ in count() for image in ground_frames(scene.lead, camera, size))
    if not footage.is_file():
        raise RefpipeError(f"{footage} is missing.", "Block the clip again.")
    fps = result.blocking.timeline.fps
    return conformed(
        probe(footage, fps, bars=False), np.arange(result.stage.last - result.stage.first + 1) / fps, size
    )


def _frames(result: Result, blender: BlenderProcess, listener: Listener) -> Iterator[Array]:
    """Draw the character of the file that Blender has open over each backdrop."""
    stage, cycle_frames = result.stage, result.blocking.cycle_frames
    frames = range(stage.first, stage.first + CYCLE_PLAYS * cycle_frames if cycle_frames else stage.last + 1)
    backdrops, whole = _backdrops(result), np.array([0, 0, *stage.size])
    for batch in batched(frames, BATCH, strict=False):
        figures = blender.ask(lambda session: session.skin(batch))  # noqa: B023 - it is called at once
        for number, frame in enumerate(batch):
            figure = draw_figure(figures, number, stage.size, whole, stage.size)
            image = over(next(backdrops), figure, 1 if cycle_frames else 0.8)
            caption(image, result, stage.first + (frame - stage.first) % (cycle_frames or len(frames)))
            yield image
            listener("Rendering", (frame - stage.first) / len(frames))


def render_review(result: Result, listener: Listener, verbose: bool = False) -> tuple[Path, list[Caution]]:
    """Return the movie, and any notes on where it went."""
    folder, rate = Path(os.path.abspath(result.folder)), exact_rate(result.blocking.timeline.fps)
    listener("Rendering", 0)
    with claim(folder) as workshop, BlenderProcess(verbose) as blender:
        blender.ask(lambda session: session.open(replace(result, folder=folder)))
        sound = folder / files.SOUND if (folder / files.SOUND).is_file() else None
        with movie(workshop.folder / files.REVIEW, result.stage.size, rate, sound=sound) as add:
            for image in _frames(result, blender, listener):
                add(image)
        (path,), notes = hand_out(workshop, [files.REVIEW])
    return path, notes
