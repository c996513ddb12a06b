"""The 3D scene around the rig: the matched camera, the reference, markers, and the weight."""

import bpy
import numpy as np

from refpipe.blender.keying.curves import Channel, Point, new_action, write
from refpipe.blender.keying.performance import Performance
from refpipe.blender.scene.marks import marked
from refpipe.body.load import Load, loaded_centre
from refpipe.core.arrays import Array, unit
from refpipe.core.blocking import exact_rate
from refpipe.core.motion import Camera
from refpipe.core.rotations import UP, continuous, from_up, to_quaternion
from refpipe.results.result import FOOTAGE, Result

CAMERA = "Matched camera"
SENSOR_MM = 36.0
# From the motion's camera axes (right, down, ahead) to Blender's (right, up, behind).
TO_BLENDER = np.diag([1.0, -1, -1])


def set_rate(scene: bpy.types.Scene, fps: float) -> None:
    rate = exact_rate(fps)
    scene.render.fps = max(1, round(rate))
    scene.render.fps_base = float(scene.render.fps / rate)


def rate_of(scene: bpy.types.Scene) -> float:
    return float(exact_rate(scene.render.fps / scene.render.fps_base))


def set_timing(scene: bpy.types.Scene, result: Result) -> None:
    set_rate(scene, result.blocking.timeline.fps)
    scene.frame_start, scene.frame_end = result.stage.first, result.stage.last
    scene.frame_current = min(result.keys[0].frame, result.stage.last)


def set_picture(scene: bpy.types.Scene, result: Result) -> None:
    render = scene.render
    render.resolution_x, render.resolution_y = result.stage.size
    render.resolution_percentage, render.pixel_aspect_x, render.pixel_aspect_y = 100, 1, 1
    render.engine, render.film_transparent = "BLENDER_WORKBENCH", True
    scene.view_settings.view_transform = "Standard"
    scene.display.render_aa = "FXAA"


def add_markers(scene: bpy.types.Scene, result: Result) -> None:
    for key in result.keys:
        scene.timeline_markers.new(key.marker, frame=key.frame).select = False


def stage_frames(result: Result) -> Array:
    return np.arange(result.stage.first, result.stage.last + 2)


def stage_camera(performance: Performance, result: Result) -> Camera:
    """Return the camera at each frame of the stage, and the one after."""
    frames, motion = performance.shown(stage_frames(result)), performance.motion
    assert motion.camera is not None
    camera = motion.camera.at(performance.blocking.timeline.time(frames), motion.times)
    return Camera(camera.position - performance.removed(frames), camera.rotation, camera.focal)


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
    collection: bpy.types.Collection, performance: Performance, result: Result
) -> bpy.types.Object:
    camera, frames, cyclic = (
        stage_camera(performance, result),
        stage_frames(result),
        bool(result.blocking.cycle_frames),
    )
    thing = _add(collection, CAMERA, bpy.data.cameras.new(CAMERA))
    lens = thing.data
    lens.sensor_fit, lens.sensor_width, lens.display_size = (
        "HORIZONTAL",
        SENSOR_MM,
        0.4 * performance.motion.body.leg,
    )
    lens.clip_start, lens.clip_end = 0.05 * performance.motion.body.leg, 1000 * performance.motion.body.leg
    turns = continuous(to_quaternion(camera.rotation @ TO_BLENDER))
    _animate(
        thing, "Camera move", frames, {"location": camera.position, "rotation_quaternion": turns}, cyclic
    )
    _animate(lens, "Camera lens", frames, {"lens": camera.focal[:, None] * SENSOR_MM}, cyclic)
    return thing


def add_reference(
    collection: bpy.types.Collection, camera: bpy.types.Object, performance: Performance, result: Result
) -> None:
    """Show the footage behind the camera's view, and on a plane behind the action."""
    footage = bpy.data.images.load(str(result.folder / FOOTAGE))
    camera.data.show_background_images = True
    behind = camera.data.background_images.new()
    behind.image, behind.alpha, behind.display_depth = footage, 1.0, "BACK"
    plane, leg = _add(collection, "Reference plane"), performance.motion.body.leg
    plane.empty_display_type, plane.data = "IMAGE", footage
    width, height = result.stage.size
    tall = leg * min(3.0, 6.0 * height / width)
    plane.empty_display_size = tall * max(width, height) / height
    centre, radius = action_bounds(performance, result)
    away = unit((centre - np.array(camera.location)) * [1, 1, 0])
    plane.location = centre + away * (1.5 * leg + 0.3 * radius) + UP * (1.2 * leg + tall / 2)
    plane.rotation_quaternion = to_quaternion(from_up(-away, np.cross(away, UP)))
    plane.hide_select = plane.hide_render = True
    frames = np.arange(result.stage.last - result.stage.first + 1)
    offsets = np.rint(frames * (footage.frame_duration - 1) / max(frames[-1], 1)) - frames
    for user in (behind.image_user, plane.image_user):
        user.frame_start, user.frame_duration, user.use_auto_refresh = result.stage.first, len(frames), True
        if offsets.any():  # the scene has another rate than the footage was conformed to
            for frame, offset in zip(frames + result.stage.first, offsets, strict=True):
                user.frame_offset = int(offset)
                user.keyframe_insert("frame_offset", frame=int(frame))


def action_bounds(performance: Performance, result: Result) -> tuple[Array, float]:
    """Return the middle of the hips' path, and how far it reaches from there."""
    frames = stage_frames(result)
    hips = performance.motion.at(performance.blocking.timeline.time(frames)).hips - performance.removed(
        frames
    )
    return (hips.min(0) + hips.max(0)) / 2, float(np.linalg.norm(np.ptp(hips, axis=0))) / 2


def add_gravity_track(collection: bpy.types.Collection, performance: Performance, result: Result) -> None:
    frames, motion = stage_frames(result), performance.motion
    shown = performance.shown(frames)
    pose = motion.at(performance.blocking.timeline.time(shown))
    centre = loaded_centre(motion.body, pose, Load.of(result.settings)) - performance.removed(shown)
    thing = _add(collection, "Centre of gravity")
    thing.empty_display_type, thing.empty_display_size, thing.show_in_front = (
        "SPHERE",
        0.05 * motion.body.leg,
        True,
    )
    _animate(thing, "Centre of gravity", frames, {"location": centre}, bool(result.blocking.cycle_frames))
