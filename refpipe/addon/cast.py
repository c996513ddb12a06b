"""Several performers: which rig is whose, and the panel that asks for them."""

import re

import bpy

from refpipe.blender.scene.marks import to_key
from refpipe.blender.shot.staging import Staging, Troupe
from refpipe.core.errors import UsageError
from refpipe.results.blocked import Blocked


def _troupe(armature: bpy.types.Object | None) -> Troupe | None:
    staging = Staging.on(armature) if armature else None
    return staging.troupe if staging else None


def part_of[B: Blocked](blocked: B, armature: bpy.types.Object | None) -> B:
    """Return a result as the performer who is keyed on this rig has it."""
    troupe = _troupe(armature) if blocked.cast else None
    return blocked.of(troupe.performer) if troupe and troupe.performer < len(blocked.cast) else blocked


def chosen_rigs(active: bpy.types.Object, count: int) -> list[bpy.types.Object]:
    """Return the active rig, and then the other selected ones by name."""
    if count == 1:
        return [active]
    selected = (
        one if one.type == "ARMATURE" else one.find_armature() for one in bpy.context.selected_objects
    )
    others = sorted({to_key(one) for one in selected if one} - {active}, key=lambda one: one.name)
    if len(others) + 1 != count:
        raise UsageError(
            f"There are {count} performers, and {len(others) + 1} selected.",
            "Select a rig for each. The active one is the first's, and the rest go by their names.",
        )
    return [active, *others]


def partners_of(armature: bpy.types.Object, blocked: Blocked) -> dict[int, bpy.types.Object]:
    """Return the rigs that were keyed with this one, by their places in the cast."""
    if not (blocked.cast and (own := _troupe(armature))):
        return {}
    keyed = ((_troupe(one), one) for one in bpy.context.scene.objects if one.type == "ARMATURE")
    found = {troupe.performer: one for troupe, one in keyed if troupe and troupe.bodies == own.bodies}
    return {number: one for number, one in found.items() if number != own.performer}


def numbered(flag: str, blocked: Blocked) -> str:
    """Make a correction this performer's, with any part of theirs that it rests on, unless it says whose."""
    if not blocked.cast or re.match(r"--lens|[^=]+=\d+/", flag):
        return flag
    whose = f"{blocked.cast[blocked.performer].subject}/"
    flag = re.sub(r"^(--touch=[^:]+:)(?=\w+\.[LR]|trunk|hips|head)", rf"\g<1>{whose}", flag)
    return flag.replace("=", f"={whose}", 1)


def subject_flags(scene: bpy.types.Scene, active: bpy.types.Object) -> list[str]:
    """Return what the panel asks for. Too few rigs are refused now, where their number is known."""
    if not (subjects := scene.refpipe.subjects.strip()):
        return []
    if count := len(re.findall(r"\d+", subjects)):
        chosen_rigs(active, count)
    return [f"--subject={subjects}"]


class CastPanel(bpy.types.Panel):
    bl_space_type, bl_region_type, bl_category = "VIEW_3D", "UI", "refpipe"
    bl_idname, bl_label, bl_parent_id = "REFPIPE_PT_cast", "Performers", "REFPIPE_PT_block"

    def draw(self, context: bpy.types.Context) -> None:
        self.layout.use_property_split, self.layout.use_property_decorate = True, False
        self.layout.prop(context.scene.refpipe, "subjects", placeholder="1")
        self.layout.label(text="For 1,2 or all, select a rig for each")


CLASSES = (CastPanel,)
