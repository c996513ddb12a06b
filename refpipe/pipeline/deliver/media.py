"""Write the movies that the review edit shows, one picture for each of its frames."""

import hashlib
import shutil
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from refpipe.body.load import Load, loaded_centre
from refpipe.body.travel import showcase_camera, travel
from refpipe.core.arrays import Array
from refpipe.core.blocking import exact_rate
from refpipe.core.caution import Caution
from refpipe.core.errors import FootageError
from refpipe.core.filmed.clip import Clip, fitted
from refpipe.core.motion import Camera, Motion
from refpipe.core.skeleton import SIDES, joints
from refpipe.footage.encode import movie
from refpipe.footage.sound import has_sound, write_sound
from refpipe.pipeline.reuse.pictures import Pictures
from refpipe.pipeline.shot.filmed import Filmed
from refpipe.results import result as files
from refpipe.results.blocked import Plan
from refpipe.results.figures import Figures
from refpipe.results.files import digest
from refpipe.results.receipt import is_as_written
from refpipe.review.overlays import arc_frames, skeleton_frames
from refpipe.review.sheet import Framing

# Thin lines need no more, and a transparent movie is slow to write.
OVERLAY_PX = 480
OVERLAYS = files.SKELETON, files.ARCS
BELOW_THE_HIPS = ("knee", "ankle", "heel", "ball", "tip")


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


def _skin_corners(plan: Plan, figures: Figures) -> Array:
    """Return two corners of the box around the character in each key's picture."""
    seen = (figures.camera.project(n, at, plan.stage.size)[:, :2] for n, at in enumerate(figures.points))
    return np.array([(points.min(0), points.max(0)) for points in seen])


def framing_of(plan: Plan, motions: list[Motion], figures: Figures) -> Framing:
    """Frame each key so that it shows the character, and these motions: that keyed, and that filmed."""
    outline = np.concatenate([_outline(plan, motion) for motion in motions], 1)
    if figures.points.size:
        skin = _skin_corners(plan, figures)
        if motions[0].framing == "upper":  # its legs are not in the shot
            skin[..., 1] = np.minimum(skin[..., 1], outline[..., 1].max())
        outline = np.concatenate([outline, skin], 1)
    if motions[0].framing == "upper":
        return Framing.within(outline, plan.stage.size)
    return Framing.around(outline)


def _write_overlays(plan: Plan, motion: Motion, filmed: Filmed | None) -> None:
    """Write the arcs of the motion as keyed, and the skeleton as it was tracked and solved."""

    def write(name: str, frames: Iterable[Array]) -> None:
        (plan.folder / name).parent.mkdir(exist_ok=True)
        with movie(plan.folder / name, size, exact_rate(plan.blocking.timeline.fps), alpha=True) as add:
            for frame in frames:
                add(frame)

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


def _provide_overlays(plan: Plan, motion: Motion, filmed: Filmed, earlier: Sequence[Path]) -> None:
    """Copy the overlays of an earlier result that differs only in its rig or its keys, or else write them."""
    timing = plan.blocking if plan.options.in_place else plan.blocking.timeline  # keys say how far it travels
    drawn_from = repr((filmed.key, digest(plan.folder / files.MOTION), timing, plan.stage, plan.options.load))
    name = hashlib.sha256(drawn_from.encode()).hexdigest()
    (plan.folder / files.OVERLAID).write_text(name)
    (plan.folder / files.ARCS).parent.mkdir(exist_ok=True)
    for folder in earlier:
        if (
            is_as_written(folder, (files.OVERLAID, *OVERLAYS))
            and (folder / files.OVERLAID).read_text() == name
        ):
            for overlay in OVERLAYS:
                shutil.copyfile(folder / overlay, plan.folder / overlay)
            return
    _write_overlays(plan, motion, filmed)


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


def write_media(
    plan: Plan,
    motion: Motion,
    filmed: Filmed | None,
    pictures: Pictures | None,
    advance: Callable[[float], None],
) -> Iterable[Array]:
    """Write every movie, and return each key's picture of the footage, at its own time."""
    if not (filmed and pictures):
        _write_overlays(plan, motion, filmed)
        return []
    _provide_overlays(plan, motion, filmed, pictures.earlier)
    return pictures.write(plan, filmed, review_times(plan), advance)
