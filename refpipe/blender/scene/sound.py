"""The clip's sound, as a strip that is heard while playing and while scrubbing."""

import bpy

from refpipe.blender.scene.marks import MARK, marked
from refpipe.results.blocked import Blocked
from refpipe.results.result import SOUND

NAME = "Sound"


def add_sound(scene: bpy.types.Scene, blocked: Blocked, channel: int | None = None) -> None:
    """Lay a result's sound, if it has any, from its first frame. By default it goes above other strips."""
    if not (blocked.folder / SOUND).exists():
        return
    strips = scene.sequence_editor_create().strips
    for earlier in strips:
        if earlier.type == "SOUND" and earlier.sound and MARK in earlier.sound:
            earlier.mute = True  # it belongs to an action that this one replaces
    channel = channel or 1 + max((strip.channel for strip in strips), default=0)
    strip = strips.new_sound(NAME, str(blocked.folder / SOUND), channel, blocked.stage.first)
    marked(strip.sound)
    strip.show_waveform, strip.select = True, False
    scene.use_audio_scrub, scene.sync_mode = True, "AUDIO_SYNC"
