"""What the add-on keeps: in the preferences, and in each scene."""

import bpy
from bpy.props import BoolProperty, EnumProperty, FloatProperty, IntProperty, PointerProperty, StringProperty

from refpipe.addon.pushing import factor_of, push_to
from refpipe.addon.worker import KEPT
from refpipe.blender.scene.marks import MARK
from refpipe.blender.shot.scenery import SOLIDS
from refpipe.core.options import PART_GROUPS

EXTENSION = str(__package__).rpartition(".")[0]
RELATIVE = {"PATH_SUPPORTS_BLEND_RELATIVE"}


def _items(*names: str) -> list[tuple[str, str, str]]:
    return [
        (name, name.upper() if len(name) == 2 else name.replace("-", " ").capitalize(), "") for name in names
    ]


def _is_set(_state: bpy.types.PropertyGroup, thing: bpy.types.Object) -> bool:
    return thing.type in (*SOLIDS, "EMPTY") and MARK not in thing and not thing.name.startswith("WGT-")


def _once_written(state: bpy.types.PropertyGroup, stored: str, _is_set: bool) -> str:
    """Whoever asks where a corrected result is, as a script may at once, finds it whole."""
    correction = KEPT.get(state.correction)
    return str((correction and correction.written()) or stored)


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
    start: FloatProperty(name="Start (s)", description="Ignore the clip before this time", min=0)
    end: FloatProperty(name="End (s)", description="Ignore the clip after this time. 0 is its end", min=0)
    subjects: StringProperty(name="Subjects", description="As numbered in people.png: 2, or 1,2, or all")
    arms: EnumProperty(name="Arms", items=_items("fk", "ik"))
    legs: EnumProperty(name="Legs", items=_items("ik", "fk"))
    hands: EnumProperty(
        name="Hands", items=_items("relaxed", "loose-fist", "fist", "open", "auto", "tracked"), default="auto"
    )
    interpolation: EnumProperty(name="Keys", items=_items("stepped", "spline"))
    bone_map: StringProperty(
        name="Bone map", description="For a rig with renamed bones", subtype="FILE_PATH", options=RELATIVE
    )
    into: BoolProperty(
        name="Key into action", description="Write into a copy of an action, and keep its other keys"
    )
    into_action: PointerProperty(name="Action", type=bpy.types.Action)
    parts: EnumProperty(
        name="Parts",
        items=[(name, name[0].upper() + name[1:], "") for name in PART_GROUPS],
        options={"ENUM_FLAG"},
    )
    ground: PointerProperty(
        name="Ground", description="What the body stands on", type=bpy.types.Object, poll=_is_set
    )
    touched: PointerProperty(
        name="Touch object", description="What Touch rests a part on", type=bpy.types.Object, poll=_is_set
    )
    lens: FloatProperty(name="Lens (mm)", description="As on a 35 mm camera", default=28, min=10, max=600)
    to_frame: IntProperty(
        name="To frame", description="Where a pin, a touch or a hold ends, or a key goes", min=0
    )
    push: FloatProperty(
        name="Push this key",
        description="Take the current key's pose this many times as far from the performer's neutral stance",
        min=0,
        max=3,
        soft_min=0.5,
        soft_max=2,
        get=factor_of,
        set=push_to,
        options=set(),  # it sets keys, so it cannot have any
    )
    # The doubt that was last stepped to.
    doubted_frame: IntProperty()
    doubted_part: StringProperty()
    # The result that was last loaded, and where it was put.
    folder: StringProperty(subtype="DIR_PATH", options=RELATIVE, get_transform=_once_written)
    correction: StringProperty()  # the mark of its last correction, until the file is saved
    revision: StringProperty()  # and of what the scene shows, by which an Undo is known
    first_frame: IntProperty()
    fps: FloatProperty()
    review: PointerProperty(type=bpy.types.Scene)


CLASSES = (Preferences, SceneState)
