"""Put a plan on a rig. The command and the add-on both go through here."""

from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import bpy

from refpipe.blender.keying.action import key_action, put_on_euler
from refpipe.blender.keying.channels import undisturbed
from refpipe.blender.keying.curves import assign
from refpipe.blender.keying.declared import held_on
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
from refpipe.blender.shot.actions import Base, base_named, set_aside
from refpipe.blender.shot.merging import carry_over, key_into
from refpipe.blender.shot.performing import Staged, staged
from refpipe.blender.shot.reading import read_staging
from refpipe.blender.shot.staging import Staging, Troupe
from refpipe.body.load import Load
from refpipe.body.staging.stance import Stance
from refpipe.core.caution import Caution
from refpipe.core.props import KeyedProp
from refpipe.results.blocked import Blocked
from refpipe.results.handwork import NO_HANDWORK, HandEdits
from refpipe.results.result import FOOTAGE

# How a take goes into the shot: as its options ask; as the rig's present action did, which it corrects; or
# not at all, since the shot is in another file.
type InTheShot = Literal["as-asked", "as-before", "deferred"]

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
    warnings: list[Caution]  # of what the body could not do in the shot

    def warnings_on(self, blocked: Blocked) -> list[Caution]:
        """Return the warnings with their frames in words, for where nothing else shows those."""
        return [
            replace(one, message="Frames {}-{}: {}".format(*blocked.frames_of(one), one.message))
            for one in self.warnings
        ]


def _stash(armature: bpy.types.Object, action: bpy.types.Action, mute: bool) -> None:
    """Lay a move on an NLA track. A cycle's curves repeat, not the strip, which would snap it back."""
    track = armature.animation_data.nla_tracks.new()
    track.name, track.mute = action.name, mute
    first, last = action.frame_range
    strip = track.strips.new(action.name, int(first), action)
    strip.use_sync_length, strip.action_frame_end = (
        False,
        first + (last - first) * (REPEATS if action.use_cyclic else 1),
    )


def _unsoloed(animation: bpy.types.AnimData) -> list[Caution]:
    notes = []
    for track in (track for track in animation.nla_tracks if track.is_solo):
        track.is_solo = False
        message = (
            f"The NLA track '{track.name}' was soloed, which would hide the new action, so it no longer is."
        )
        notes.append(Caution("solo-cleared", message, ""))
    return notes


def _shot_of(rig: Rig, blocked: Blocked, way: InTheShot) -> tuple[Base | None, Staging]:
    """Return the action that the take goes into or else takes the animator's curves from, and the staging."""
    armature, options = rig.armature, blocked.options
    base = Base.on(armature)
    if way == "deferred":
        return base, Staging(rig.rest.matrix, Stance(rig.rest.ground, rig.rest.heading))
    if way == "as-before":
        earlier = Staging.on(armature)
        blocked = replace(blocked, options=replace(options, ground=None))
        return base, read_staging(rig, blocked, base if earlier and earlier.opening else None, earlier)
    base = base_named(armature, options.into or "") if options.keys_into else base
    return base, read_staging(rig, blocked, base if options.keys_into else None, None)


def _key_takes(
    rig: Rig, blocked: Blocked, takes: list[Staged], handwork: HandEdits, is_inside: bool
) -> tuple[list[bpy.types.Action], list[Caution]]:
    """Key each take as a new action. One that `is_inside` another leaves the rig as that has it."""
    armature, tracks = rig.armature, rig.armature.animation_data.nla_tracks
    modes = [bone.rotation_mode for bone in armature.pose.bones]
    if blocked.options.rotation == "euler" and not is_inside:
        put_on_euler(rig, takes[0].keyed)
    own = kept_keys(armature, handwork.poses) if handwork.poses else None
    with undisturbed(armature) if is_inside else nullcontext():
        actions = [
            key_action(rig, take.keyed, move.name, own if take is takes[0] else None)
            for take, move in zip(takes, blocked.moves, strict=True)
        ]
    drop_idle_curves(actions, keep_at_rest=is_inside or any(not track.mute for track in tracks))
    return actions, [ON_EULER] * (
        bool(tracks) and modes != [bone.rotation_mode for bone in armature.pose.bones]
    )


def key_rig(
    armature: bpy.types.Object,
    blocked: Blocked,
    source: Path | None = None,
    handwork: HandEdits = NO_HANDWORK,
    way: InTheShot = "as-asked",
    troupe: Troupe | None = None,
    is_mannequin: bool = False,
) -> Keyed:
    """Key every take as a new action. The rig's other actions are kept. `source` is the character's file.

    A rig must prove that it takes the poses, unless it has already, or is a mannequin that was just made.
    """
    rig = rig_for(armature, blocked.options.bone_map, source)
    animation = armature.animation_data_create()
    animation.use_tweak_mode = False
    if way == "as-before" and (earlier := Staging.on(armature)):
        troupe = earlier.troupe
    base, staging = _shot_of(rig, blocked, way)
    staging = replace(staging, troupe=troupe)
    blocked = replace(blocked, moves=blocked.moves[:1]) if staging.opening else blocked
    takes = [staged(rig, blocked, number, staging) for number in range(len(blocked.moves))]
    with restored_if_refused(armature):
        notes = rig.prepare()
        if way != "as-before" and not is_mannequin:
            prove(rig, takes[0].keyed)
    takes = [replace(take, keyed=held_on(rig, take.keyed)) for take in takes]
    notes += [*takes[0].notes, *_unsoloed(animation), *set_aside(animation)]
    actions, more = _key_takes(rig, blocked, takes, handwork, bool(staging.opening))
    animation.action_blend_type, animation.action_influence = "REPLACE", 1
    warnings, is_again = list(takes[0].warnings), way == "as-before"
    if base and staging.opening:
        actions[0], left_behind, told = key_into(rig, base, actions[0], staging, handwork.curves, is_again)
        warnings += left_behind
    else:
        for action in actions if blocked.blocking.cycle_frames or blocked.blocking.handover else ():
            _stash(armature, action, mute=action is not actions[0])
        assign(armature, actions[0])
        told = carry_over(rig, base, actions[0], staging, handwork.curves, is_again)
    if load := Load.of(blocked.options):
        add_prop(rig.character, takes[0].shown, load)
    props, stand_ins = put_props(rig, takes[0].shown)
    return Keyed(rig, takes[0].shown, actions, [*notes, *more, *told, *stand_ins], props, warnings)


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
