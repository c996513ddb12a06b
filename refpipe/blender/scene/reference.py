"""The 3D scene around the rig: the matched camera, the reference, markers, and the weight."""

from dataclasses import replace

import bpy
import numpy as np

from refpipe.blender.keying.curves import Channel, Point, new_action, write
from refpipe.blender.keying.performance import Performance
from refpipe.blender.scene.marks import marked
from refpipe.body.load import Load, loaded_centre
from refpipe.core.arrays import Array, unit
from refpipe.core.blocking import exact_rate
from refpipe.core.caution import Caution
from refpipe.core.rotations import UP, continuous, from_up, to_quaternion
from refpipe.core.scene import Camera
from refpipe.results.blocked import Blocked
from refpipe.results.result import FOOTAGE

CAMERA = "Matched camera"
SENSOR_MM = 36.0
# From the motion's camera axes (right, down, ahead) to Blender's (right, up, behind).
TO_BLENDER = np.diag([1.0, -1, -1])
# In legs: the camera's size in the viewport, how near and how far it sees, and the centre of gravity's size.
CAMERA_SIZE, NEAREST, FURTHEST, CENTRE_SIZE = 0.4, 0.05, 1000, 0.05
# The reference plane is at most this tall and this wide. It stands this far behind the action, and this share
# of the action's reach more, with its foot this far over the hips, where the character cannot hide it.
PLANE_HEIGHT, PLANE_WIDTH, PLANE_BEHIND, PLANE_CLEARS, PLANE_ABOVE = 3.0, 6.0, 1.5, 0.3, 1.2


def set_rate(scene: bpy.types.Scene, fps: float) -> None:
    rate = exact_rate(fps)
    scene.render.fps = max(1, round(rate))
    scene.render.fps_base = float(scene.render.fps / rate)


def rate_of(scene: bpy.types.Scene) -> float:
    return float(exact_rate(scene.render.fps / scene.render.fps_base))


def set_timing(scene: bpy.types.Scene, blocked: Blocked) -> None:
    set_rate(scene, blocked.blocking.timeline.fps)
    scene.frame_start, scene.frame_end = blocked.stage.first, blocked.stage.last
    scene.frame_current = min(blocked.keys[0].frame, blocked.stage.last)


def unlike_timing(scene: bpy.types.Scene, blocked: Blocked) -> list[Caution]:
    """Say so if a scene that is left as it was does not play the whole action, at its speed."""
    first, last, fps = blocked.keys[0].frame, blocked.keys[-1].frame, blocked.blocking.timeline.fps
    if scene.frame_start <= first and last <= scene.frame_end and np.isclose(rate_of(scene), fps):
        return []
    message = (
        f"Your scene '{scene.name}' keeps its frames {scene.frame_start}-{scene.frame_end} at "
        f"{rate_of(scene):.5g} fps, and the keys are on {first}-{last} at {fps:.5g}."
    )
    advice = (
        "The scene 'Character' plays them. To fit yours, give --frame-start and --fps, or change its own."
    )
    return [Caution("scene-kept", message, advice)]


def set_picture(scene: bpy.types.Scene, blocked: Blocked) -> None:
    render = scene.render
    render.resolution_x, render.resolution_y = blocked.stage.size
    render.resolution_percentage, render.pixel_aspect_x, render.pixel_aspect_y = 100, 1, 1
    render.engine, render.film_transparent = "BLENDER_WORKBENCH", True
    scene.view_settings.view_transform = "Standard"
    scene.display.render_aa = "FXAA"


def add_markers(scene: bpy.types.Scene, blocked: Blocked) -> None:
    for key in blocked.keys:
        scene.timeline_markers.new(key.marker, frame=key.frame).select = False


def review_frames(blocked: Blocked) -> Array:
    return np.arange(blocked.stage.first, blocked.stage.last + 2)


def review_camera(performance: Performance, blocked: Blocked, view: int = 0) -> Camera:
    """Return a view's camera at each frame of the review, and the one after."""
    frames = review_frames(blocked)
    camera = performance.scene.cameras[view].at(performance.blocking.timeline.time(performance.shown(frames)))
    return replace(camera.moved(-performance.removed(performance.shown(frames))), times=frames)


def other_cameras_at_keys(performance: Performance, blocked: Blocked) -> tuple[Camera, ...]:
    keyed = np.array([key.frame for key in blocked.keys])
    views = range(1, len(performance.scene.cameras))
    return tuple(review_camera(performance, blocked, view).at(keyed) for view in views)


def _animate(owner: bpy.types.ID, name: str, frames: Array, values: dict[str, Array], cyclic: bool) -> None:
    """Key the values that change on every frame, and simply set the rest."""
    channels = []
    for path, rows in values.items():
        setattr(owner, path, rows[0] if rows.shape[1] > 1 else rows[0, 0])
        if np.ptp(rows, axis=0).max() > 1e-4:
            channels.append(
                Channel(path, "", "LINEAR", {int(f): Point(row) for f, row in zip(frames, rows, strict=True)})
            )
    if channels:
        action = new_action(owner, name)
        action.use_fake_user = False
        write(action, channels, cyclic)


def _add(collection: bpy.types.Collection, name: str, data: bpy.types.ID | None = None) -> bpy.types.Object:
    thing = marked(bpy.data.objects.new(name, data))
    thing.rotation_mode = "QUATERNION"
    collection.objects.link(thing)
    return thing


def add_camera(
    collection: bpy.types.Collection, performance: Performance, blocked: Blocked, view: int = 0
) -> bpy.types.Object:
    name = f"{CAMERA} {view + 1}" if view else CAMERA
    camera, frames, cyclic = (
        review_camera(performance, blocked, view),
        review_frames(blocked),
        bool(blocked.blocking.cycle_frames),
    )
    thing = _add(collection, name, bpy.data.cameras.new(name))
    lens = thing.data
    lens.sensor_fit, lens.sensor_width, lens.display_size = (
        "HORIZONTAL",
        SENSOR_MM,
        CAMERA_SIZE * performance.motion.body.leg,
    )
    lens.clip_start, lens.clip_end = (
        NEAREST * performance.motion.body.leg,
        FURTHEST * performance.motion.body.leg,
    )
    turns = continuous(to_quaternion(camera.rotation @ TO_BLENDER))
    _animate(
        thing, "Camera move", frames, {"location": camera.position, "rotation_quaternion": turns}, cyclic
    )
    _animate(lens, "Camera lens", frames, {"lens": camera.focal[:, None] * SENSOR_MM}, cyclic)
    return thing


def add_reference(
    collection: bpy.types.Collection, camera: bpy.types.Object, performance: Performance, blocked: Blocked
) -> None:
    """Show the footage behind the camera's view, and on a plane behind the action."""
    footage = bpy.data.images.load(str(blocked.folder / FOOTAGE))
    camera.data.show_background_images = True
    behind = camera.data.background_images.new()
    behind.image, behind.alpha, behind.display_depth = footage, 1.0, "BACK"
    shape = camera.users_scene[0].render  # the camera is matched across, whatever the scene's own shape
    wider = shape.resolution_x * blocked.stage.size[1] > shape.resolution_y * blocked.stage.size[0]
    behind.frame_method = "CROP" if wider else "FIT"
    plane, leg = _add(collection, "Reference plane"), performance.motion.body.leg
    plane.empty_display_type, plane.data = "IMAGE", footage
    width, height = blocked.stage.size
    tall = leg * min(PLANE_HEIGHT, PLANE_WIDTH * height / width)
    plane.empty_display_size = tall * max(width, height) / height
    centre, radius = action_bounds(performance, blocked)
    away = unit((centre - np.array(camera.location)) * [1, 1, 0])
    plane.location = (
        centre + away * (PLANE_BEHIND * leg + PLANE_CLEARS * radius) + UP * (PLANE_ABOVE * leg + tall / 2)
    )
    plane.rotation_quaternion = to_quaternion(from_up(-away, np.cross(away, UP)))
    plane.hide_select = plane.hide_render = True
    frames = np.arange(blocked.stage.last - blocked.stage.first + 1)
    offsets = np.rint(frames * (footage.frame_duration - 1) / max(frames[-1], 1)) - frames
    for user in (behind.image_user, plane.image_user):
        user.frame_start, user.frame_duration, user.use_auto_refresh = blocked.stage.first, len(frames), True
        if offsets.any():  # the scene has another rate than the footage was conformed to
            for frame, offset in zip(frames + blocked.stage.first, offsets, strict=True):
                user.frame_offset = int(offset)
                user.keyframe_insert("frame_offset", frame=int(frame))


def action_bounds(performance: Performance, blocked: Blocked) -> tuple[Array, float]:
    """Return the middle of the hips' path, and how far it reaches from there."""
    frames = review_frames(blocked)
    hips = performance.motion.at(performance.blocking.timeline.time(frames)).hips - performance.removed(
        frames
    )
    return (hips.min(0) + hips.max(0)) / 2, float(np.linalg.norm(np.ptp(hips, axis=0))) / 2


def add_gravity_track(collection: bpy.types.Collection, performance: Performance, blocked: Blocked) -> None:
    frames, motion = review_frames(blocked), performance.motion
    shown = performance.shown(frames)
    pose = motion.at(performance.blocking.timeline.time(shown))
    centre = loaded_centre(motion.body, pose, Load.of(blocked.options)) - performance.removed(shown)
    thing = _add(collection, "Centre of gravity")
    thing.empty_display_type, thing.empty_display_size, thing.show_in_front = (
        "SPHERE",
        CENTRE_SIZE * motion.body.leg,
        True,
    )
    _animate(thing, "Centre of gravity", frames, {"location": centre}, bool(blocked.blocking.cycle_frames))
