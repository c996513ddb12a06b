"""What the add-on keeps: in the preferences, and in each scene."""

import bpy
from bpy.props import EnumProperty, FloatProperty, IntProperty, PointerProperty, StringProperty

EXTENSION = str(__package__).rpartition(".")[0]
RELATIVE = {"PATH_SUPPORTS_BLEND_RELATIVE"}


def _items(*names: str) -> list[tuple[str, str, str]]:
    return [
        (name, name.upper() if len(name) == 2 else name.replace("-", " ").capitalize(), "") for name in names
    ]


class Preferences(bpy.types.AddonPreferences):
    bl_idname = EXTENSION

    program: StringProperty(
        name="refpipe program", description="Leave empty to look for it", subtype="FILE_PATH"
    )

    def draw(self, _context: bpy.types.Context) -> None:
        self.layout.prop(self, "program")


class SceneState(bpy.types.PropertyGroup):
    clip: StringProperty(
        name="Clip", description="The footage to block", subtype="FILE_PATH", options=RELATIVE
    )
    arms: EnumProperty(name="Arms", items=_items("fk", "ik"))
    legs: EnumProperty(name="Legs", items=_items("ik", "fk"))
    hands: EnumProperty(
        name="Hands", items=_items("relaxed", "loose-fist", "fist", "open", "auto", "tracked"), default="auto"
    )
    interpolation: EnumProperty(name="Keys", items=_items("stepped", "spline"))
    bone_map: StringProperty(
        name="Bone map", description="For a rig with renamed bones", subtype="FILE_PATH", options=RELATIVE
    )
    lens: FloatProperty(name="Lens (mm)", description="As on a 35 mm camera", default=26, min=10, max=600)
    to_frame: IntProperty(
        name="To frame", description="Where a pin, a touch or a hold ends, or a key goes", min=0
    )
    # The doubt that was last stepped to.
    doubted_frame: IntProperty()
    doubted_part: StringProperty()
    # The result that was last loaded, and where it was put.
    folder: StringProperty(subtype="DIR_PATH", options=RELATIVE)
    first_frame: IntProperty()
    fps: FloatProperty()
    review: PointerProperty(type=bpy.types.Scene)


CLASSES = (Preferences, SceneState)
