"""The review edit: footage, overlays and the live rig, each on a strip that can be muted."""

from collections.abc import Sequence
from pathlib import Path

import bpy

from refpipe.blender.scene.marks import MARK, marked, skeleton_of
from refpipe.blender.scene.reference import add_markers, set_picture, set_timing
from refpipe.blender.scene.skins import seen_meshes
from refpipe.blender.scene.sound import add_sound
from refpipe.results import palette
from refpipe.results.blocked import Blocked
from refpipe.results.result import ARCS, FOOTAGE, SKELETON, Result

CHANNELS = (
    "Footage",
    "Rig over footage",
    "Skeleton",
    "Weight and arcs",
    "Side by side",
    "Silhouette",
    "Key names",
    "Holds",
    "Takes",
    "Sound",
    "Warnings",
)
BACKDROP = tuple(channel / 255 for channel in palette.BACKDROP)
# Labels, in shares of the picture: where each kind stands, and the height of its letters.
KEY_LABEL, HOLD_LABEL = ((0.02, 0.03), 0.055), ((0.98, 0.03), 0.04)
TAKE_LABEL = (0.98, 0.1), 0.04
WARNING_CORNER, WARNING_ROW, WARNING_SIZE = (0.02, 0.97), 0.085, 0.028
LABEL_WIDTH, LABEL_BOX, LABEL_MARGIN = 0.94, (0, 0, 0, 0.55), 0.006


def _channel(name: str) -> int:
    return CHANNELS.index(name) + 1


def _figure_scene(
    name: str, rigs: Sequence[bpy.types.Object], camera: bpy.types.Object, result: Result
) -> bpy.types.Scene:
    """Return a scene with only the character in it. It shares their objects, so edits show at once."""
    scene = marked(bpy.data.scenes.new(name))
    meshes = (mesh for rig in rigs for mesh in seen_meshes(rig))
    for thing in dict.fromkeys([*rigs, *map(skeleton_of, rigs), camera, *meshes]):
        scene.collection.objects.link(thing)
    scene.camera = camera
    set_timing(scene, result)
    set_picture(scene, result)
    return scene


def _silhouette_scene(
    rigs: Sequence[bpy.types.Object], camera: bpy.types.Object, result: Result
) -> bpy.types.Scene:
    scene = _figure_scene("Silhouette", rigs, camera, result)
    shading = scene.display.shading
    shading.light, shading.color_type, shading.single_color = "FLAT", "SINGLE", (0, 0, 0)
    return scene


def _key_name(result: Result, frame: int) -> str:
    """Name the key that a performer shows on a frame."""
    if not (key := next((key for key in reversed(result.keys) if key.frame <= frame), None)):
        return ""
    whose = f"{result.subjects[result.performer]}: " if result.cast else ""
    return whose + key.marker + "  (weak silhouette)" * (key.frame in result.unreadable)


class _Builder:
    def __init__(self, scene: bpy.types.Scene, result: Result) -> None:
        self.result, self.editor = result, scene.sequence_editor_create()
        self.first, self.length = result.stage.first, result.stage.last - result.stage.first + 1

    def movie(self, strips: bpy.types.StripsTopLevel, name: str, file: Path, channel: int) -> bpy.types.Strip:
        strip = strips.new_movie(name, str(file), channel, self.first, fit_method="FIT")
        strip.colorspace_settings.name = "sRGB"
        if strip.duration != self.length:  # the scene has another rate than the movie was made at
            strip.retiming_keys.add(timeline_frame=self.first)
            strip.retiming_keys[-1].timeline_frame = self.first + self.length
        strip.blend_type = "ALPHA_OVER"
        return strip

    def scene(
        self, strips: bpy.types.StripsTopLevel, name: str, scene: bpy.types.Scene, channel: int
    ) -> bpy.types.Strip:
        strip = strips.new_scene(name, scene, channel, self.first)
        strip.volume = 0  # the edit has the sound on a strip of its own
        strip.blend_type = "ALPHA_OVER"
        return strip

    def group(self, name: str, colour: tuple[float, ...]) -> bpy.types.StripsMeta:
        """Add a muted strip that holds others over a plain colour."""
        group = self.editor.strips.new_meta(name, _channel(name), self.first)
        group.strips.new_effect(f"{name} backdrop", "COLOR", 1, self.first, length=self.length).color = colour
        group.mute, group.right_handle = True, self.first + self.length
        return group.strips

    def text(
        self, words: str, channel: int, frames: tuple[int, int], place: tuple[float, float], size: float
    ) -> bpy.types.Strip:
        strip = self.editor.strips.new_effect(
            words[:60], "TEXT", channel, frames[0], length=frames[1] - frames[0] + 1
        )
        strip.text, strip.location, strip.font_size = words, place, size * min(self.result.stage.size)
        strip.anchor_x, strip.anchor_y = (
            "LEFT" if place[0] < 0.5 else "RIGHT",
            "TOP" if place[1] > 0.5 else "BOTTOM",
        )
        strip.alignment_x, strip.wrap_width = strip.anchor_x, LABEL_WIDTH
        strip.use_box, strip.box_color, strip.box_margin = True, LABEL_BOX, LABEL_MARGIN
        strip[MARK] = True
        return strip

    def _takes(self) -> None:
        """Name each stretch of a splice, and the frames between that were made up."""
        free_from = self.first
        for stretch in self.result.source.stretches:
            start, end = self.result.frames_in(stretch)
            if free_from < start:
                self.text(
                    "seam", _channel("Takes"), (free_from, start - 1), *TAKE_LABEL
                ).color_tag = "COLOR_03"
            if (start := max(start, free_from)) <= end:
                words = f"{stretch.take} {stretch.first}-{stretch.last}"
                self.text(words, _channel("Takes"), (start, end), *TAKE_LABEL)
                free_from = end + 1

    def labels(self) -> None:
        result, last = self.result, self.result.stage.last
        frames = sorted({key.frame for part in result.each() for key in part.keys})
        for frame, following in zip(frames, [*frames[1:], last + 1], strict=True):
            if frame <= last:
                words = "    ".join(filter(None, (_key_name(part, frame) for part in result.each())))
                self.text(words, _channel("Key names"), (frame, following - 1), *KEY_LABEL)
        free_from = self.first
        for hold in result.blocking.holds:
            if (start := max(hold.start, free_from)) <= (end := min(hold.end, last)):
                self.text(hold.kind, _channel("Holds"), (start, end), *HOLD_LABEL).color_tag = "COLOR_04"
                free_from = end + 1
        self._takes()
        rows: list[int] = []
        for warning in sorted(result.warnings, key=result.frames_of):
            start, end = result.frames_of(warning)
            row = next((row for row, busy in enumerate(rows) if busy < start), len(rows))
            rows[row : row + 1] = [end]
            strip = self.text(
                f"{warning.code}: {warning.message}",
                _channel("Warnings") + row,
                (start, end),
                (WARNING_CORNER[0], WARNING_CORNER[1] - WARNING_ROW * row),
                WARNING_SIZE,
            )
            strip.color, strip.color_tag = [*(channel / 255 for channel in palette.WARNING), 1], "COLOR_01"


def build_edit(
    scene: bpy.types.Scene,
    rigs: Sequence[bpy.types.Object],
    camera: bpy.types.Object,
    result: Result,
    live: bpy.types.Scene | None,
) -> bpy.types.Scene:
    """Fill a scene's sequencer, and return the scene that it shows: `live`, or a new one of the character."""
    set_timing(scene, result)
    set_picture(scene, result)
    scene.render.film_transparent, scene.render.sequencer_gl_preview = False, "SOLID"
    marked(scene).sync_mode = "FRAME_DROP"
    add_markers(scene, result)
    builder, folder = _Builder(scene, result), result.folder
    editor, filmed = builder.editor, (folder / FOOTAGE).exists()
    editor.use_cache_raw = editor.use_cache_final = False  # or an edited pose would show stale
    for name in CHANNELS:
        editor.channels[_channel(name)].name = name
    if live is None:
        live = _figure_scene("Character", rigs, camera, result)
        live.collection.children.link(camera.users_collection[0])
        live.display.shading.color_type = "TEXTURE"  # which shows the plain colour where there is none
        add_markers(live, result)
    if filmed:
        builder.movie(editor.strips, "Footage", folder / FOOTAGE, _channel("Footage"))
        builder.movie(editor.strips, "Skeleton", folder / SKELETON, _channel("Skeleton"))
        pair = builder.group("Side by side", BACKDROP)
        halves = (
            builder.movie(pair, "Footage, left", folder / FOOTAGE, 2),
            builder.scene(pair, "Rig, right", live, 3),
        )
        for strip, side in zip(halves, (-1, 1), strict=True):
            strip.transform.scale_x = strip.transform.scale_y = 0.5
            strip.transform.offset_x = side * result.stage.size[0] / 4
    else:
        editor.strips.new_effect(
            "Backdrop", "COLOR", _channel("Footage"), builder.first, length=builder.length
        ).color = BACKDROP
    builder.scene(editor.strips, "Rig over footage", live, _channel("Rig over footage")).blend_alpha = (
        0.8 if filmed else 1
    )
    builder.movie(editor.strips, "Weight and arcs", folder / ARCS, _channel("Weight and arcs")).mute = filmed
    builder.scene(
        builder.group("Silhouette", (1, 1, 1)), "Rig in black", _silhouette_scene(rigs, camera, result), 2
    )
    builder.labels()
    add_sound(scene, result, _channel("Sound"))
    for strip in editor.strips_all:
        strip.select = False
    return live


def relabel(scene: bpy.types.Scene, old: Blocked, result: Result) -> None:
    """Replace the markers and the labels of one result, where a scene has them, with those of another."""
    names, result = {(key.frame, key.marker) for key in old.of(0).keys}, result.of(0)
    if markers := [marker for marker in scene.timeline_markers if (marker.frame, marker.name) in names]:
        for marker in markers:
            scene.timeline_markers.remove(marker)
        add_markers(scene, result)
    if markers and (editor := scene.sequence_editor):
        labels = [strip for strip in editor.strips if MARK in strip]
        for strip in labels:
            editor.strips.remove(strip)
        if labels:
            _Builder(scene, result).labels()


def add_warning_text(result: Result) -> None:
    if result.warnings:
        lines = (
            f"{w.code}, frames {result.frames_of(w)[0]}-{result.frames_of(w)[1]}\n{w.message}\n{w.advice}\n"
            for w in result.warnings
        )
        bpy.data.texts.new("refpipe warnings").write("\n".join(lines))
