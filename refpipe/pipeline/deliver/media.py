"""Write the movies that the review edit shows, one picture for each of its frames."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import reduce

import numpy as np

from refpipe.body.load import Load, loaded_centre
from refpipe.body.travel import travel
from refpipe.core.arrays import Array, norm
from refpipe.core.blocking import exact_rate
from refpipe.core.caution import Caution
from refpipe.core.errors import FootageError
from refpipe.core.filmed.clip import Clip, fitted
from refpipe.core.scene import Camera, Scene
from refpipe.core.skeleton import joints
from refpipe.footage.encode import movie
from refpipe.footage.reel import decoded, frames_of
from refpipe.footage.sound import has_sound, write_sound
from refpipe.pipeline.reuse.archive import key_of
from refpipe.pipeline.reuse.pictures import Pictures
from refpipe.pipeline.shot.filmed import Filmed
from refpipe.results import result as files
from refpipe.results.answers import Figures
from refpipe.results.blocked import Blocked
from refpipe.results.files import digest
from refpipe.review.overlays import arc_frames, skeleton_frames
from refpipe.review.sheet import Crops

# Thin lines need no more, and a transparent movie is slow to write.
OVERLAY_PX = 480
OVERLAYS = files.SKELETON, files.ARCS
FASTEST_CAMERA_MPS = 15  # any faster, and it is another camera
BELOW_THE_HIPS = ("knee", "ankle", "heel", "ball", "tip")


def review_times(blocked: Blocked) -> Array:
    return blocked.blocking.timeline.time(np.arange(blocked.stage.first, blocked.stage.last + 1))


def _outline(blocked: Blocked, scene: Scene) -> Array:
    times = np.array([key.pose_time for key in blocked.keys])
    motion = scene.lead
    named = joints(motion.body, motion.at(times))
    if motion.framing == "upper":
        named = {name: points for name, points in named.items() if not name.startswith(BELOW_THE_HIPS)}
    at = np.stack(list(named.values()), 1)
    camera = scene.cameras[0].at(
        blocked.blocking.timeline.time(np.array([key.frame for key in blocked.keys]))
    )
    return np.array([camera.project(n, points, blocked.stage.size)[:, :2] for n, points in enumerate(at)])


def _skin_corners(blocked: Blocked, figures: Figures) -> Array:
    """Return two corners of the box around the character in each key's picture."""
    seen = (figures.camera.project(n, at, blocked.stage.size)[:, :2] for n, at in enumerate(figures.points))
    return np.array([(points.min(0), points.max(0)) for points in seen])


def _around_each_shot(outline: Array, camera: Camera, blocked: Blocked) -> Crops:
    """Keys are framed like their neighbours, but not like those beyond a cut to another camera."""
    jumps = norm(np.diff(camera.at(review_times(blocked)).position, axis=0)) * blocked.blocking.timeline.fps
    cuts = blocked.stage.first + 1 + np.flatnonzero(jumps > FASTEST_CAMERA_MPS)
    shots = np.split(outline, np.searchsorted([key.frame for key in blocked.keys], cuts))
    if len(shots) == 1:
        return Crops.around(outline)
    own = [Crops.around(shot) for shot in shots if len(shot)]
    windows, height = np.concatenate([one.windows for one in own]), Crops.around(outline).cell[1]
    aspect = max(one.cell[0] / one.cell[1] for one in own)
    half_width = (windows[:, 3] - windows[:, 1]) * aspect / 2
    windows[:, ::2] = windows[:, ::2].mean(1, keepdims=True) + np.outer(half_width, [-1, 1])
    return Crops(windows, (round(height * aspect), height))


def crops_of(blocked: Blocked, scenes: list[Scene], figures: Figures) -> Crops:
    """Frame each key so that it shows the character, and these motions: that keyed, and that filmed."""
    outline = np.concatenate([_outline(blocked, scene) for scene in scenes], 1)
    if figures.points.size:
        skin = _skin_corners(blocked, figures)
        if scenes[0].lead.framing == "upper":  # its legs are not in the shot
            skin[..., 1] = np.minimum(skin[..., 1], outline[..., 1].max())
        outline = np.concatenate([outline, skin], 1)
    if scenes[0].lead.framing == "upper":
        return Crops.within(outline, blocked.stage.size)
    return _around_each_shot(outline, scenes[0].cameras[0], blocked)


def _write_overlays(blocked: Blocked, scene: Scene, company: Sequence[Filmed]) -> None:
    """Write the arcs of the motion as keyed, and the skeleton as it was tracked and solved."""

    def write(name: str, layers: Iterable[Iterable[Array]]) -> None:
        (blocked.folder / name).parent.mkdir(exist_ok=True)
        with movie(blocked.folder / name, size, exact_rate(blocked.blocking.timeline.fps), alpha=True) as add:
            for frames in zip(*layers, strict=True):  # one for each performer
                add(reduce(np.maximum, frames))

    times, size = review_times(blocked), fitted(blocked.stage.size, OVERLAY_PX)
    motion, camera = scene.lead, scene.cameras[0].at(times)
    if blocked.options.in_place:
        camera = camera.moved(-travel(motion, blocked.blocking, times))
        motion = replace(motion, pose=motion.pose.moved(-travel(motion, blocked.blocking, motion.times)))
    load, motions = Load.of(blocked.options), (motion, *scene.performers[1:])
    write(
        files.ARCS,
        [arc_frames(one, loaded_centre(one.body, one.pose, load), camera, times, size) for one in motions],
    )
    if company:
        shown = company[0].capture.clip.times[company[0].capture.clip.nearest(times)]
        write(
            files.SKELETON, [skeleton_frames(one.capture.track, one.solved, shown, size) for one in company]
        )


def copy_sound(blocked: Blocked, clip: Clip) -> list[Caution]:
    """Cut the clip's sound to the review's frames. Return a note if it has to be left out."""
    if not has_sound(clip):
        return []
    timeline = blocked.blocking.timeline
    if clip.slowmo != 1 or timeline.retime != 1:
        cause = "--retime" if timeline.retime != 1 else "slow motion"
        message = f"The clip's sound was left out: under {cause} it would not keep time with the action."
        return [Caution("sound-left-out", message, "")]
    times, path = review_times(blocked), blocked.folder / files.SOUND
    path.parent.mkdir(exist_ok=True)
    try:
        write_sound(clip, path, float(times[0]), len(times) / timeline.fps)
    except FootageError as error:
        return [Caution("sound-left-out", error.cause, error.remedy)]
    return []


def _stills(blocked: Blocked) -> Iterable[Array]:
    """Return each key's picture, from footage that is in the result already, as that of a splice is."""
    keyed, frames = {key.frame for key in blocked.keys}, frames_of(blocked.folder / files.FOOTAGE)
    return decoded([one for frame, one in enumerate(frames, blocked.stage.first) if frame in keyed])


def write_media(
    blocked: Blocked,
    scene: Scene,
    company: Sequence[Filmed],
    pictures: Pictures | None,
    advance: Callable[[float], None],
) -> Iterable[Array]:
    """Write every movie, and return each key's picture of the footage, at its own time."""
    if not (company and pictures):
        _write_overlays(blocked, scene, company)
        return _stills(blocked) if (blocked.folder / files.FOOTAGE).exists() else []
    # Another rig or key leaves them as they were, unless the keys say how much travel is taken out.
    timing = blocked.blocking if blocked.options.in_place else blocked.blocking.timeline
    key = key_of(
        company[0].key, digest(blocked.folder / files.MOTION), timing, blocked.stage, blocked.options.load
    )
    if not pictures.archive.recall(key, *OVERLAYS):
        _write_overlays(blocked, scene, company)
    return pictures.write(blocked, company[0], review_times(blocked), advance)
