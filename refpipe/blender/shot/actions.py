"""Find the action that a take goes into, and copy it."""

from dataclasses import dataclass

import bpy
from bpy_extras import anim_utils

from refpipe.blender.keying.curves import bone_path
from refpipe.blender.shot.scenery import choices
from refpipe.core.caution import Caution
from refpipe.core.errors import UsageError


@dataclass(frozen=True)
class Base:
    """One rig's share of an action."""

    action: bpy.types.Action
    slot: bpy.types.ActionSlot

    @classmethod
    def on(cls, armature: bpy.types.Object) -> "Base | None":
        animation = armature.animation_data
        if not (animation and animation.action and animation.action_slot):
            return None
        return cls(animation.action, animation.action_slot)

    @property
    def curves(self) -> list[bpy.types.FCurve]:
        bag = anim_utils.action_get_channelbag_for_slot(self.action, self.slot)
        return (
            [curve for curve in bag.fcurves if len(curve.keyframe_points) or curve.modifiers] if bag else []
        )

    def play_on(self, armature: bpy.types.Object) -> None:
        animation = armature.animation_data_create()
        animation.action, animation.action_slot = self.action, self.slot

    def copy(self) -> bpy.types.Action:
        """Return it as a plain action of one slot. Whatever else the original moves goes on playing that."""
        copy = self.action.copy()
        for slot in [slot for slot in copy.slots if slot.identifier != self.slot.identifier]:
            copy.slots.remove(slot)
        for name in [name for name in copy.keys() if name.startswith("refpipe_")]:  # noqa: SIM118 - no dict
            del copy[name]
        copy.use_frame_range, copy.use_cyclic, copy.use_fake_user = False, False, True
        return copy


def set_aside(animation: bpy.types.AnimData) -> list[Caution]:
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


def _actions_for(armature: bpy.types.Object) -> dict[str, Base]:
    """Return the actions that move this rig's bones. Of several slots, that with its name comes first."""
    bones, found = tuple(bone_path(bone.name, "") for bone in armature.pose.bones), {}
    for action in bpy.data.actions:
        slots = sorted(action.slots, key=lambda slot: slot.name_display != armature.name)
        shares = (Base(action, slot) for slot in slots)
        if base := next(
            (one for one in shares if any(c.data_path.startswith(bones) for c in one.curves)), None
        ):
            found[action.name] = base
    current = Base.on(armature)
    return found | ({current.action.name: current} if current else {})


def base_named(armature: bpy.types.Object, name: str) -> Base:
    """With no name it is the current action, or else the only one, as an imported character's may be."""
    actions = _actions_for(armature)
    only = next(iter(actions.values())) if len(actions) == 1 else None
    if base := actions.get(name) if name else Base.on(armature) or only:
        return base
    cause = f"has no action called '{name}'" if name else "has no current action"
    remedy = "Name one after --into" if actions else "Key it first, or leave --into and --parts out"
    raise UsageError(
        f"'{armature.name}' {cause} to key into.", f"Its actions: {choices(name, actions)}. {remedy}."
    )
