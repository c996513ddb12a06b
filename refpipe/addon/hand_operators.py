"""The operators that put a prop in the selected hand and that give it a shape, and their panel."""

import bpy
from bpy.props import BoolProperty, EnumProperty

from refpipe.addon.correcting_operators import Correct, _moment, _until
from refpipe.addon.loading import selected_rig
from refpipe.blender.rigs.protocol import Rig
from refpipe.blender.scene.things import holdable
from refpipe.body.hands import shapes
from refpipe.core.errors import UsageError
from refpipe.core.props import FORMS, OWN, SIDES_OF
from refpipe.core.skeleton import SIDES
from refpipe.results.result import Result

type Items = list[tuple[str, str, str]]

_offered: Items = []  # Blender does not keep the strings of a menu alive


def _things(_operator: bpy.types.Operator, context: bpy.types.Context | None) -> Items:
    armature = selected_rig(context or bpy.context)
    _offered[:] = [(form, form.capitalize(), "A stock shape") for form in FORMS]
    for name in sorted(holdable(armature)) if armature else ():
        _offered.append((name, name.removeprefix(OWN), "This object. It is tied to the hand by constraints"))
    return _offered


def _selected_hands(rig: Rig) -> str:
    chosen = {bone.name for bone in rig.armature.pose.bones if bone.select}
    chosen = chosen or {bone.name for bone in [rig.armature.data.bones.active] if bone}
    sides = tuple(s for s in SIDES if chosen & (rig.controls_of(f"arm.{s}") | rig.controls_of(f"hand.{s}")))
    if not sides:
        raise UsageError(
            "No control of a hand is selected.", "In Pose mode, select one, or one of each hand."
        )
    return next(name for name, own in SIDES_OF.items() if own == sides)


class _OnHands(Correct):
    throughout: BoolProperty(name="Whole shot", options={"SKIP_SAVE"})

    def span(self, result: Result, frame: int) -> str:
        return (
            "" if self.throughout else f":{_moment(result, frame)}:{_moment(result, _until(result, frame))}"
        )


class HoldProp(_OnHands):
    """Put a prop in the selected hand, or in both if a control of each is selected"""

    bl_idname, bl_label = "refpipe.prop", "Prop"
    thing: EnumProperty(name="Prop", items=_things)

    def correction(self, rig: Rig, result: Result, frame: int) -> str:
        return f"--prop={self.thing}:{_selected_hands(rig)}{self.span(result, frame)}"


class ShapeHand(_OnHands):
    """Give the selected hand a shape"""

    bl_idname, bl_label = "refpipe.hand", "Hand Shape"
    shape: EnumProperty(
        name="Shape", items=[(name, name.replace("-", " ").capitalize(), "") for name in shapes()]
    )

    def correction(self, rig: Rig, result: Result, frame: int) -> str:
        return f"--hand={_selected_hands(rig)}:{self.shape}{self.span(result, frame)}"


class HandsPanel(bpy.types.Panel):
    bl_space_type, bl_region_type, bl_category = "VIEW_3D", "UI", "refpipe"
    bl_idname, bl_label, bl_parent_id = "REFPIPE_PT_hands", "Hands", "REFPIPE_PT_correct"

    def draw(self, context: bpy.types.Context) -> None:
        now, until = context.scene.frame_current, context.scene.refpipe.to_frame
        span = f"Frames {now} to {until}:" if until > now else "From here until To frame:"
        for title, throughout in (("Whole shot:", True), (span, False)):
            self.layout.label(text=title)
            row = self.layout.row(align=True)
            row.operator_menu_enum("refpipe.prop", "thing").throughout = throughout
            row.operator_menu_enum("refpipe.hand", "shape").throughout = throughout


CLASSES = (HoldProp, ShapeHand, HandsPanel)
