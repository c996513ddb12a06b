"""Write the movies that the review edit shows, one picture for each of its frames."""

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
from refpipe.core.caution import Caution
from refpipe.core.clip import Clip, fitted
from refpipe.core.errors import FootageError
from refpipe.core.motion import Camera, Motion
from refpipe.core.skeleton import SIDES, joints
from refpipe.footage.encode import conformed, movie
from refpipe.footage.sound import has_sound, write_sound
from refpipe.pipeline.capture import Capture
from refpipe.pipeline.filmed import Filmed
from refpipe.results import result as files
from refpipe.results.files import digest
from refpipe.results.plan import Plan
from refpipe.results.receipt import is_as_written
from refpipe.results.storage import load_values, save_values
from refpipe.review.overlays import arc_frames, skeleton_frames
from refpipe.review.sheet import Framing

# Thin lines need no more, and a transparent movie is slow to write.
OVERLAY_PX = 480
# Up to this many pixels, one core decodes a clip in the time that Blender takes to key it.
EASY_PIXELS = 1e6
BELOW_THE_HIPS = ("knee", "ankle", "heel", "ball", "tip")
REUSED = (files.FOOTAGE, files.SKELETON, files.ARCS, files.CROPS)


def review_times(plan: Plan) -> Array:
    return plan.blocking.timeline.time(np.arange(plan.stage.first, plan.stage.last + 1))


def camera_at(plan: Plan, motion: Motion, times: Array) -> Camera:
    return (motion.camera or showcase_camera(motion, plan.blocking)).at(times, motion.times)


def _outline(plan: Plan, motion: Motion) -> Array:
    times = np.array([key.pose_time for key in plan.keys])
    pose = motion.at(times)
    named = joints(motion.body, pose)
    if motion.framing == "upper":
        named = {name: points for name, points in named.items() if not name.startswith(BELOW_THE_HIPS)}
        for side in SIDES:
            named[f"fingertips.{side}"] = 2 * named[f"grip.{side}"] - named[f"wrist.{side}"]
    at = np.stack(list(named.values()), 1)
    camera = camera_at(plan, motion, plan.blocking.timeline.time(np.array([key.frame for key in plan.keys])))
    return np.array([camera.project(n, points, plan.stage.size)[:, :2] for n, points in enumerate(at)])


def framing_of(plan: Plan, motions: list[Motion]) -> Framing:
    """Frame each key so that it shows all of these motions: the one that is keyed, and the one filmed."""
    outline = np.concatenate([_outline(plan, motion) for motion in motions], 1)
    if motions[0].framing == "upper":
        return Framing.within(outline, plan.stage.size)
    return Framing.around(outline)


def _write(plan: Plan, name: str, size: tuple[int, int], frames: Iterable[Array]) -> None:
    path: Path = plan.folder / name
    path.parent.mkdir(exist_ok=True)
    with movie(path, size, exact_rate(plan.blocking.timeline.fps), alpha=path.suffix == ".mov") as add:
        for frame in frames:
            add(frame)


def _write_overlays(plan: Plan, motion: Motion, filmed: Filmed | None, abandoned: threading.Event) -> None:
    """Write the arcs of the motion as keyed, and the skeleton as it was tracked and solved."""

    def write(name: str, frames: Iterable[Array]) -> None:
        _write(plan, name, size, takewhile(lambda _: not abandoned.is_set(), frames))

    times, size = review_times(plan), fitted(plan.stage.size, OVERLAY_PX)
    camera = camera_at(plan, motion, times)
    if plan.options.in_place:
        camera = replace(camera, position=camera.position - travel(motion, plan.blocking, times))
        motion = replace(motion, pose=motion.pose.moved(-travel(motion, plan.blocking, motion.times)))
    write(
        files.ARCS,
        arc_frames(
            motion, loaded_centre(motion.body, motion.pose, Load.of(plan.options)), camera, times, size
        ),
    )
    if filmed:
        capture, solved = filmed.capture, filmed.solved
        write(
            files.SKELETON,
            skeleton_frames(capture.track, solved, capture.clip.times[capture.clip.nearest(times)], size),
        )


def _write_footage(
    plan: Plan, capture: Capture, framing: Framing, advance: Callable[[float], None], threads: int
) -> list[Array]:
    """Conform the footage to the project's rate. Return each key's crop of the picture at its own time."""
    wanted = np.concatenate([review_times(plan), [key.time for key in plan.keys]])
    order, frames = np.argsort(wanted, kind="stable"), len(wanted) - len(plan.keys)
    crops: list[Array] = []

    def review_pictures() -> Iterable[Array]:
        for done, (place, image) in enumerate(
            zip(order, conformed(capture.clip, wanted[order], plan.stage.size, threads), strict=True)
        ):
            advance(done / len(order))
            if place < frames:
                yield image
            else:
                crops.append(framing.cut(place - frames, image))

    _write(plan, files.FOOTAGE, plan.stage.size, review_pictures())
    return crops


def copy_sound(plan: Plan, clip: Clip) -> list[Caution]:
    """Cut the clip's sound to the review's frames. Return a note if it has to be left out."""
    if not has_sound(clip):
        return []
    timeline = plan.blocking.timeline
    if clip.slowmo != 1 or timeline.retime != 1:
        cause = "--retime" if timeline.retime != 1 else "slow motion"
        message = f"The clip's sound was left out: under {cause} it would not keep time with the action."
        return [Caution("sound-left-out", message, "")]
    times, path = review_times(plan), plan.folder / files.SOUND
    path.parent.mkdir(exist_ok=True)
    try:
        write_sound(clip, path, float(times[0]), len(times) / timeline.fps)
    except FootageError as error:
        return [Caution("sound-left-out", error.cause, error.remedy)]
    return []


def _made_from(plan: Plan, filmed: Filmed) -> str:
    settings = plan.options.in_place, plan.options.load
    return repr(
        (
            filmed.key,
            digest(plan.folder / files.MOTION),
            plan.blocking,
            plan.stage,
            settings,
        )
    )


def _recalled(plan: Plan, filmed: Filmed, earlier: Sequence[Path]) -> list[Array] | None:
    """Copy the media of an earlier result that differs only in its rig, and return its crops."""
    for folder in earlier:
        if not is_as_written(folder, REUSED):
            continue  # what is missing, damaged or changed is simply made again
        if (stored := load_values(folder / files.CROPS)).get("made_from") == _made_from(plan, filmed):
            for name in REUSED:
                (plan.folder / name).parent.mkdir(exist_ok=True)
                shutil.copyfile(folder / name, plan.folder / name)
            return list(stored["crops"])
    return None


def write_media(
    plan: Plan,
    motion: Motion,
    filmed: Filmed | None,
    framing: Framing,
    earlier: Sequence[Path],
    advance: Callable[[float], None],
) -> list[Array]:
    """Write every movie, and return each key's crop of the footage."""
    abandoned = threading.Event()
    if filmed is None:
        _write_overlays(plan, motion, None, abandoned)
        return []
    if crops := _recalled(plan, filmed, earlier):
        return crops
    # With two cores, one is left to Blender, which the result would otherwise wait for.
    sparing = (os.process_cpu_count() or 2) <= 2 and np.prod(filmed.capture.clip.size) < EASY_PIXELS
    with ThreadPoolExecutor(1) as pool:
        overlays = pool.submit(_write_overlays, plan, motion, filmed, abandoned)
        try:
            if sparing:
                overlays.result()
            crops = _write_footage(plan, filmed.capture, framing, advance, int(sparing))
            overlays.result()
        finally:
            abandoned.set()  # the pool waits for its thread, which Ctrl-C does not reach
    save_values(plan.folder / files.CROPS, {"made_from": _made_from(plan, filmed), "crops": np.array(crops)})
    return crops
