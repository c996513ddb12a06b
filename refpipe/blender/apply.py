"""Put a plan on a rig. The command and the add-on both go through here."""

from dataclasses import dataclass
from pathlib import Path

import bpy

from refpipe.blender.keying.action import key_action, put_on_euler
from refpipe.blender.keying.curves import assign
from refpipe.blender.keying.handwork.hand_curves import put_curves
from refpipe.blender.keying.handwork.overlay import kept_keys
from refpipe.blender.keying.performance import Performance
from refpipe.blender.keying.proof import prove, restored_if_refused
from refpipe.blender.keying.props import put_props
from refpipe.blender.keying.tidy import drop_idle_curves
from refpipe.blender.rigs.kinds import rig_for
from refpipe.blender.rigs.protocol import Rig
from refpipe.blender.scene import reference as shot
from refpipe.blender.scene.marks import marked
from refpipe.blender.scene.prop import add_prop
from refpipe.body.load import Load
from refpipe.core.caution import Caution
from refpipe.core.props import KeyedProp
from refpipe.results.blocked import Blocked
from refpipe.results.handwork import NO_HANDWORK, HandEdits
from refpipe.results.result import FOOTAGE

REPEATS = 8  # of a cycle on its NLA strip
ON_EULER = Caution(
    "rotation-mode-changed",
    "The controls were put on Euler angles, so the quaternion curves of the rig's other actions no longer "
    "play.",
    "Use --rotation quaternion to keep them playing.",
)


@dataclass(frozen=True)
class Keyed:
    rig: Rig
    performance: Performance  # of the first take
    actions: list[bpy.types.Action]
    notes: list[Caution]  # on what had to be changed in the rig
    props: tuple[KeyedProp, ...]


def _stash(armature: bpy.types.Object, action: bpy.types.Action, mute: bool) -> None:
    """Lay a cycle on an NLA track. Its curves repeat, not the strip, which would snap the travel back."""
    track = armature.animation_data.nla_tracks.new()
    track.name, track.mute = action.name, mute
    first, last = action.frame_range
    strip = track.strips.new(action.name, int(first), action)
    strip.use_sync_length, strip.action_frame_end = False, first + (last - first) * REPEATS


def _set_aside(animation: bpy.types.AnimData) -> list[Caution]:
    """Keep the rig's present action within reach, on a muted NLA track, unless it is on a track already."""
    action, tracks = animation.action, animation.nla_tracks
    if action and not action.library:
        action.use_fake_user = True
    if not action or any(strip.action == action for track in tracks for strip in track.strips):
        return []
    track = tracks.new()
    strip = track.strips.new(action.name, int(action.frame_range[0]), action)
    strip.action_slot, strip.blend_type = animation.action_slot, animation.action_blend_type
    track.name, track.mute = action.name, True
    message = f"The rig's action '{action.name}' was put on a muted NLA track."
    return [Caution("action-stashed", message, "To have it back, choose it in the Action editor.")]


def key_rig(
    armature: bpy.types.Object,
    blocked: Blocked,
    source: Path | None = None,
    handwork: HandEdits = NO_HANDWORK,
) -> Keyed:
    """Key every take as a new action. The rig's other actions are kept. `source` is the character's file."""
    rig = rig_for(armature, blocked.options.bone_map, source)
    performances = [
        Performance.of(blocked.scene(n), move.blocking, rig.rest, blocked.options)
        for n, move in enumerate(blocked.moves)
    ]
    animation = armature.animation_data_create()
    animation.use_tweak_mode = False
    with restored_if_refused(armature):
        notes = rig.prepare()
        prove(rig, performances[0])
    for track in animation.nla_tracks:
        if track.is_solo:
            track.is_solo = False
            notes.append(
                Caution(
                    "solo-cleared",
                    f"The NLA track '{track.name}' was soloed, which would hide the new action, so it no "
                    "longer is.",
                    "",
                )
            )
    notes += _set_aside(animation)
    modes = [bone.rotation_mode for bone in armature.pose.bones]
    has_other_actions = bool(animation.nla_tracks)
    if blocked.options.rotation == "euler":
        put_on_euler(rig, performances[0])
    own = kept_keys(armature, handwork.poses) if handwork.poses else None
    actions = [
        key_action(rig, performance, move.name, own if move is blocked.moves[0] else None)
        for performance, move in zip(performances, blocked.moves, strict=True)
    ]
    if has_other_actions and modes != [bone.rotation_mode for bone in armature.pose.bones]:
        notes.append(ON_EULER)
    drop_idle_curves(actions, keep_at_rest=any(not track.mute for track in animation.nla_tracks))
    if blocked.blocking.cycle_frames:
        for action in actions:
            _stash(armature, action, mute=action is not actions[0])
    animation.action_blend_type, animation.action_influence = "REPLACE", 1
    assign(armature, actions[0])
    if load := Load.of(blocked.options):
        add_prop(rig, performances[0], load)
    put_curves(armature, handwork.curves)
    props, stand_ins = put_props(rig, performances[0])
    return Keyed(rig, performances[0], actions, notes + stand_ins, props)


def add_camera(scene: bpy.types.Scene, keyed: Keyed, blocked: Blocked) -> bpy.types.Object:
    """Add a matched camera for each view, and the centre of gravity, in a collection of their own."""
    collection = marked(bpy.data.collections.new("Reference"))
    scene.collection.children.link(collection)
    shot.add_gravity_track(collection, keyed.performance, blocked)
    for view in range(1, len(keyed.performance.scene.cameras)):
        shot.add_camera(collection, keyed.performance, blocked, view)
    return shot.add_camera(collection, keyed.performance, blocked)


def add_footage(camera: bpy.types.Object, keyed: Keyed, blocked: Blocked) -> None:
    if (blocked.folder / FOOTAGE).exists():
        shot.add_reference(camera.users_collection[0], camera, keyed.performance, blocked)
