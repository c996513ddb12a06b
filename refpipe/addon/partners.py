"""A correction or a spline pass of one performer also takes the others, since they move together."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import bpy

from refpipe.addon.cast import partners_of
from refpipe.addon.loading import blocked_for
from refpipe.blender import apply
from refpipe.blender.keying.handwork.edits import Edits
from refpipe.blender.keying.handwork.evidence import posed_keys
from refpipe.blender.keying.handwork.respline import SOURCE, performance_on, respline
from refpipe.blender.rigs.kinds import rig_for
from refpipe.blocking.amend import with_poses_on
from refpipe.core.arrays import Seconds
from refpipe.core.caution import Caution
from refpipe.core.errors import UsageError
from refpipe.core.filmed.posed import Posed
from refpipe.results.handwork import HandEdits
from refpipe.results.result import Result


@dataclass(frozen=True)
class PartnerWork:
    """What the animator has changed on another performer's rig."""

    performer: int
    rig: str
    edits: HandEdits
    posed: Callable[[], list[tuple[Seconds, Posed]]]  # those poses as evidence, which takes a while


def partner_work(armature: bpy.types.Object, result: Result) -> list[PartnerWork]:
    found = []
    for number, other in partners_of(armature, result).items():
        if source := other.animation_data.action.get(SOURCE):
            raise UsageError(
                f"'{other.name}' has a spline pass.", f"Assign it the blocking '{source}' first."
            )
        blocked = blocked_for(result.of(number), bpy.context.scene)
        performance = performance_on(rig := rig_for(other, blocked.options.bone_map), blocked)
        changes = Edits.of(rig, performance)
        edits = changes.by_hand(rig, performance.blocking)
        posed = partial(posed_keys, rig, performance, blocked.scene(), changes, edits)
        found.append(PartnerWork(number, other.name, edits, posed))
    return found


def selected_parts(armature: bpy.types.Object, result: Result) -> set[str]:
    """Return the parts that are selected on any other performer's rig that is in Pose mode too."""
    parts = set()
    for number, other in partners_of(armature, result).items():
        if other.mode == "POSE":
            rig = rig_for(other, blocked_for(result.of(number), bpy.context.scene).options.bone_map)
            own = filter(None, (rig.part_of(bone.name) for bone in other.pose.bones if bone.select))
            parts |= {f"{result.subjects[number]}/{part}" for part in own}
    return parts


def key_partners(partners: list[PartnerWork], result: Result) -> None:
    for one in (one for one in partners if one.rig in bpy.context.scene.objects):
        own = result.of(one.performer)
        blocking = with_poses_on(own.blocking, own.motion(), one.edits.poses, one.edits.removed)
        blocked = blocked_for(
            replace(own, moves=(replace(own.moves[0], blocking=blocking),)), bpy.context.scene
        )
        apply.key_rig(bpy.context.scene.objects[one.rig], blocked, handwork=one.edits, way="as-before")


def spline_partners(armature: bpy.types.Object, result: Result) -> list[Caution]:
    notes = []
    for number, other in partners_of(armature, result).items():
        if SOURCE not in other.animation_data.action:
            blocked = blocked_for(result.of(number), bpy.context.scene)
            notes += respline(rig_for(other, blocked.options.bone_map), blocked)[1]
    return notes
