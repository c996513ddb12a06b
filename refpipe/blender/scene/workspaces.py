"""The file's two workspaces: Review for the sequencer, and Pose for the rig and its curves."""

import ctypes
import tempfile
from pathlib import Path

import bpy
import numpy as np

from refpipe.core.arrays import Array
from refpipe.core.rotations import LEFT, UP, about, to_quaternion

REVIEW, POSE = "Review", "Pose"
# The versions of Blender whose View2D is known to start with two rectangles of four floats: all, and shown.
KNOWN_VIEW_LAYOUTS = {(5, 2)}


def _areas(workspace: bpy.types.WorkSpace, kind: str) -> list[bpy.types.Area]:
    return sorted(
        (area for area in workspace.screens[0].areas if area.type == kind), key=lambda area: (-area.y, area.x)
    )


def start_file() -> None:
    """Start an empty file. Only the Video Editing template opens in the sequencer when saved headless."""
    bpy.ops.wm.read_homefile(use_factory_startup=True, use_empty=True)
    with tempfile.TemporaryDirectory() as scratch:
        stock = str(Path(scratch) / "stock.blend")
        bpy.ops.wm.save_as_mainfile(filepath=stock, copy=True, compress=False)
        bpy.ops.wm.read_homefile(app_template="Video_Editing", use_factory_startup=True)
        with bpy.data.libraries.load(stock) as (_, wanted):
            wanted.workspaces = ["Animation"]
    bpy.data.batch_remove(
        [*bpy.data.objects, *bpy.data.cameras, *bpy.data.libraries, bpy.data.workspaces["Rendering"]]
    )
    bpy.data.workspaces["Animation"].name, bpy.context.window.workspace.name = POSE, REVIEW
    bpy.context.scene.name = REVIEW
    preferences = bpy.context.preferences.filepaths
    preferences.use_scripts_auto_execute, preferences.save_version, preferences.file_preview_type = (
        False,
        0,
        "NONE",
    )


def close_file() -> None:
    """Blender keeps movies and sounds open, and Windows moves neither an open file nor its folder."""
    if bpy.data.filepath or bpy.data.objects:
        bpy.ops.wm.read_homefile(use_factory_startup=True, use_empty=True)


def _frame_view(view: bpy.types.SpaceView3D, centre: Array, distance: float, towards: Array) -> None:
    view.shading.type, view.shading.color_type = "SOLID", "MATERIAL"
    view.overlay.show_relationship_lines = view.overlay.show_cursor = view.show_region_toolbar = False
    view.clip_start, view.clip_end = distance / 500, distance * 500
    angle = np.arctan2(-towards[0], towards[1]) + 0.35
    view.region_3d.view_perspective = "PERSP"
    view.region_3d.view_location, view.region_3d.view_distance = centre, distance
    view.region_3d.view_rotation = to_quaternion(about(UP, angle) @ about(LEFT, np.radians(80)))


def _frame_editor(
    area: bpy.types.Area, frames: tuple[float, float], values: tuple[float, float] | None = None
) -> None:
    """Set what a timeline shows.

    Blender has no property for this, and its View All crashes without a window, so the view's memory is
    written: only in a known version, and once it reads back as Blender reports it. Otherwise the timeline
    opens on Blender's usual frames.
    """
    if bpy.app.version[:2] not in KNOWN_VIEW_LAYOUTS:
        return
    region = next(region for region in area.regions if region.type == "WINDOW")
    rectangle = ctypes.c_float * 4
    shown = rectangle.from_address(region.view2d.as_pointer() + ctypes.sizeof(rectangle))
    if np.allclose(region.view2d.region_to_view(0, 0), shown[::2], atol=0.05 * abs(shown[1] - shown[0])):
        margin = 0.03 * (frames[1] - frames[0]) + 1
        shown[:] = [frames[0] - margin, frames[1] + margin, *(values or shown[2:])]


def _frame_timelines(review: bpy.types.WorkSpace, pose: bpy.types.WorkSpace, edit: bpy.types.Scene) -> None:
    frames = edit.frame_start, edit.frame_end + 1
    for area in _areas(review, "SEQUENCE_EDITOR"):
        space = area.spaces[0]
        if space.view_type == "SEQUENCER":
            space.timeline_overlay.show_strip_source = space.timeline_overlay.show_strip_duration = False
            space.show_seconds = False
            _frame_editor(
                area, frames, (-0.3, max(strip.channel for strip in edit.sequence_editor.strips) + 3.3)
            )
    for area in _areas(pose, "DOPESHEET_EDITOR"):
        _frame_editor(area, frames)
    for area in _areas(pose, "GRAPH_EDITOR"):
        area.spaces[0].use_normalization, area.spaces[0].show_region_ui = True, False
        _frame_editor(area, frames, (-1.5, 1.6))


def arrange(
    edit: bpy.types.Scene, shot: bpy.types.Scene, camera: bpy.types.Object, centre: Array, distance: float
) -> None:
    """Lay both workspaces out, with the 3D views looking at the action much as the matched camera does."""
    window, review, pose = bpy.context.window, bpy.data.workspaces[REVIEW], bpy.data.workspaces[POSE]
    window.scene = shot
    for workspace in (review, pose):
        workspace.sequencer_scene, workspace.use_scene_time_sync = edit, workspace is review
    pose.object_mode = "POSE"
    sheet = _areas(pose, "DOPESHEET_EDITOR")[0]
    with bpy.context.temp_override(screen=pose.screens[0], area=sheet):
        bpy.ops.screen.area_split(direction="VERTICAL", factor=0.51)
        pose.screens[0].areas[-1].type = "GRAPH_EDITOR"
    sheet.spaces[0].ui_mode, sheet.spaces[0].show_pose_markers = "ACTION", True
    sheet.spaces[0].dopesheet.show_only_selected = sheet.spaces[0].show_region_ui = False
    for area in _areas(review, "FILE_BROWSER"):
        area.type = "VIEW_3D"
    views = [area.spaces[0] for workspace in (pose, review) for area in _areas(workspace, "VIEW_3D")]
    for view in views:
        _frame_view(view, centre, distance, centre - np.array(camera.location))
    views[0].use_local_camera, views[0].camera = shot.camera != camera, camera
    views[0].region_3d.view_perspective, views[0].region_3d.view_camera_zoom = "CAMERA", 28
    overlay = views[0].overlay
    overlay.show_overlays = True  # the footage behind the camera is one
    overlay.show_bones = overlay.show_floor = overlay.show_axis_x = overlay.show_axis_y = False
    views[0].show_gizmo = False
    _frame_timelines(review, pose, edit)


def select_rig(rig: bpy.types.Object, bone: str) -> None:
    """Leave the rig in pose mode with one control selected, so that the editors have curves to show."""
    layer = bpy.context.view_layer
    for thing in layer.objects:
        thing.select_set(thing == rig)
    layer.objects.active = rig
    if rig.visible_get():
        bpy.ops.object.mode_set(mode="POSE")
        for control in rig.pose.bones:
            control.select = control.name == bone
        rig.data.bones.active = rig.data.bones[bone]
