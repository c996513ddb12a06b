"""Give a character a root or controls, before it is keyed or exported."""

from pathlib import Path

import bpy

from refpipe.blender.keying.curves import assign, curves_of
from refpipe.blender.rigs.driven.adding import add_controls
from refpipe.blender.rigs.driven.rig import ControlRig
from refpipe.blender.rigs.driven.ties import tie
from refpipe.blender.rigs.kinds import rig_for
from refpipe.blender.rigs.plain.rig import PlainRig
from refpipe.blender.rigs.protocol import Rig
from refpipe.blender.rigs.root_bone import add_root, lacks_a_root
from refpipe.blender.shot.actions import Base, set_aside
from refpipe.blender.shot.ownership import body_paths
from refpipe.core.caution import Caution
from refpipe.core.errors import UsageError
from refpipe.core.options import Options


def with_a_root(rig: Rig, bone_map: Path | None, source: Path | None = None) -> tuple[Rig, list[Caution]]:
    if not lacks_a_root(rig.character):
        return rig, []
    note, rig = add_root(rig.character), rig_for(rig.armature, bone_map, source)
    if isinstance(rig, ControlRig):
        tie(rig.character, rig.armature)
    return rig, [note]


def _hand_over_the_body(skeleton: Rig) -> list[Caution]:
    """The skeleton goes on playing whatever its action has beside the body, such as a face or a tail."""
    base, body = Base.on(skeleton.armature), body_paths(skeleton)
    if not base or body.isdisjoint(curve.data_path for curve in base.curves):
        return []
    animation = skeleton.armature.animation_data
    animation.use_tweak_mode = False
    notes, animation.action = set_aside(animation), None
    if not (count := sum(curve.data_path not in body for curve in base.curves)):
        return notes
    assign(skeleton.armature, rest := base.copy())
    for curve in [curve for curve in curves_of(rest) if curve.data_path in body]:
        curves_of(rest).remove(curve)
    message = f"The skeleton still plays the {count} curves of '{base.action.name}' that are not the body's."
    return [*notes, Caution("curves-carried", message, "", count)]


def with_controls(rig: Rig, cache: Path | None = None) -> tuple[Rig, list[Caution]]:
    name = rig.character.armature.name
    if not isinstance(rig, PlainRig):
        message = f"'{name}' already has controls, so no more were added."
        return rig, [Caution("has-controls", message, "")]
    driver = add_controls(rig, cache)
    notes = _hand_over_the_body(rig)
    rig.reset({})
    message = f"'{name}' now follows the Rigify rig '{driver.armature.name}', which takes the keys."
    advice = "Delete that rig to have the skeleton's own animations play again."
    return driver, [Caution("controls-added", message, advice), *notes]


def refuse_new_controls_into(rig: Rig) -> None:
    if isinstance(rig, PlainRig):
        raise UsageError(
            f"--into and --parts key into an action on the bones of '{rig.armature.name}', which "
            "--controls would take over.",
            "Leave --controls out, or give a file in which that action is on the character's controls.",
        )


def equipped(
    armature: bpy.types.Object, options: Options, source: Path | None, cache: Path
) -> tuple[bpy.types.Object, list[Caution]]:
    """Return the armature to key, and what was done. `source` is the character's file."""
    if not (options.root_bone or options.controls):
        return armature, []
    rig, rooted, controlled = rig_for(armature, options.bone_map, source), list[Caution](), list[Caution]()
    # The bones of a library override cannot be changed, so only its exports get the root.
    if options.root_bone and not rig.character.armature.data.library:
        rig, rooted = with_a_root(rig, options.bone_map, source)
    if options.controls:
        rig, controlled = with_controls(rig, cache)
    return rig.armature, [*rooted, *controlled]
