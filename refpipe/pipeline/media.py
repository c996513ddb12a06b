"""Write the movies that the review edit shows, one picture for each frame of the stage."""

import os
import shutil
import threading
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import takewhile
from pathlib import Path

import numpy as np

from refpipe.body.load import Load, loaded_centre
from refpipe.body.travel import showcase_camera, travel
from refpipe.core.arrays import Array
from refpipe.core.blocking import exact_rate
from refpipe.core.clip import fitted
from refpipe.core.motion import Camera, Motion
from refpipe.footage.encode import conformed, movie
from refpipe.pipeline.capture import Capture
from refpipe.results import result as files
from refpipe.results.files import digest
from refpipe.results.receipt import is_as_written
from refpipe.results.result import Result
from refpipe.results.storage import load_values, save_values
from refpipe.review.overlays import arc_frames, skeleton_frames
from refpipe.review.sheet import Framing

# Thin lines need no more, and a transparent movie is slow to write.
OVERLAY_PX = 480
# Up to this many pixels, one core decodes a clip in the time that Blender takes to key it.
EASY_PIXELS = 1e6
REUSED = (files.FOOTAGE, files.SKELETON, files.ARCS, files.CUTS)


def stage_times(result: Result) -> Array:
    return result.blocking.timeline.time(np.arange(result.stage.first, result.stage.last + 1))


def camera_at(result: Result, motion: Motion, times: Array) -> Camera:
    return (motion.camera or showcase_camera(motion, result.blocking)).at(times, motion.times)


def _outline(result: Result, motion: Motion) -> Array:
    times = np.array([key.pose_time for key in result.keys])
    at = np.stack(list(replace(motion, times=times, pose=motion.at(times)).joints().values()), 1)
    camera = camera_at(
        result, motion, result.blocking.timeline.time(np.array([key.frame for key in result.keys]))
    )
    return np.array([camera.project(n, points, result.stage.size)[:, :2] for n, points in enumerate(at)])


def framing_of(result: Result, motions: list[Motion]) -> Framing:
    """Frame each key so that it shows all of these motions: the one that is keyed, and the one filmed."""
    return Framing.around(np.concatenate([_outline(result, motion) for motion in motions], 1))


def _write(result: Result, name: str, size: tuple[int, int], frames: Iterable[Array]) -> None:
    path: Path = result.folder / name
    path.parent.mkdir(exist_ok=True)
    with movie(path, size, exact_rate(result.blocking.timeline.fps), alpha=path.suffix == ".mov") as add:
        for frame in frames:
            add(frame)


def _write_overlays(
    result: Result, motion: Motion, filmed: tuple[Capture, Motion] | None, abandoned: threading.Event
) -> None:
    """Write the arcs of the motion as keyed, and the skeleton as it was tracked and solved."""

    def write(name: str, frames: Iterable[Array]) -> None:
        _write(result, name, size, takewhile(lambda _: not abandoned.is_set(), frames))

    times, size = stage_times(result), fitted(result.stage.size, OVERLAY_PX)
    camera = camera_at(result, motion, times)
    if result.settings["in_place"]:
        camera = replace(camera, position=camera.position - travel(motion, result.blocking, times))
        motion = replace(motion, pose=motion.pose.moved(-travel(motion, result.blocking, motion.times)))
    write(
        files.ARCS,
        arc_frames(
            motion, loaded_centre(motion.body, motion.pose, Load.of(result.settings)), camera, times, size
        ),
    )
    if filmed:
        capture, solved = filmed
        write(
            files.SKELETON,
            skeleton_frames(capture.track, solved, capture.clip.times[capture.clip.nearest(times)], size),
        )


def _write_footage(
    result: Result, capture: Capture, framing: Framing, advance: Callable[[float], None], threads: int
) -> list[Array]:
    """Conform the footage to the project's rate. Return each key's cut of the picture at its own time."""
    wanted = np.concatenate([stage_times(result), [key.time for key in result.keys]])
    order, frames = np.argsort(wanted, kind="stable"), len(wanted) - len(result.keys)
    cuts: list[Array] = []

    def stage_pictures() -> Iterable[Array]:
        for done, (place, image) in enumerate(
            zip(order, conformed(capture.clip, wanted[order], result.stage.size, threads), strict=True)
        ):
            advance(done / len(order))
            if place < frames:
                yield image
            else:
                cuts.append(framing.cut(place - frames, image))

    _write(result, files.FOOTAGE, result.stage.size, stage_pictures())
    return cuts


def _made_from(result: Result) -> str:
    settings = result.settings["in_place"], result.settings["load"]
    return repr(
        (
            result.source["tracking"],
            digest(result.folder / files.MOTION),
            result.blocking,
            result.stage,
            settings,
        )
    )


def _recalled(result: Result, earlier: Sequence[Path]) -> list[Array] | None:
    """Copy the media of an earlier result that differs only in its rig, and return its cuts."""
    for folder in earlier:
        if not is_as_written(folder, REUSED):
            continue  # what is missing, damaged or changed is simply made again
        if (stored := load_values(folder / files.CUTS)).get("made_from") == _made_from(result):
            for name in REUSED:
                (result.folder / name).parent.mkdir(exist_ok=True)
                shutil.copyfile(folder / name, result.folder / name)
            return list(stored["cuts"])
    return None


def write_media(
    result: Result,
    motion: Motion,
    filmed: tuple[Capture, Motion] | None,
    framing: Framing,
    earlier: Sequence[Path],
    advance: Callable[[float], None],
) -> list[Array]:
    """Write every movie, and return each key's cut of the footage."""
    abandoned = threading.Event()
    if filmed is None:
        _write_overlays(result, motion, None, abandoned)
        return []
    if cuts := _recalled(result, earlier):
        return cuts
    # With two cores, one is left to Blender, which the result would otherwise wait for.
    sparing = (os.process_cpu_count() or 2) <= 2 and np.prod(filmed[0].clip.size) < EASY_PIXELS
    with ThreadPoolExecutor(1) as pool:
        overlays = pool.submit(_write_overlays, result, motion, filmed, abandoned)
        try:
            if sparing:
                overlays.result()
            cuts = _write_footage(result, filmed[0], framing, advance, int(sparing))
            overlays.result()
        finally:
            abandoned.set()  # the pool waits for its thread, which Ctrl-C does not reach
    save_values(result.folder / files.CUTS, {"made_from": _made_from(result), "cuts": np.array(cuts)})
    return cuts
