"""The slider that pushes the current key alone."""

from typing import ClassVar

import bpy

from refpipe.addon.loading import blocked_for, current_result, selected_rig
from refpipe.blender.keying.handwork.push_key import Pusher, key_shown
from refpipe.blender.keying.handwork.respline import performance_on
from refpipe.blender.rigs.kinds import rig_for
from refpipe.blender.shot.ownership import posed_bones
from refpipe.blender.shot.staging import Staging
from refpipe.core.blocking import Blocking
from refpipe.core.errors import RefpipeError
from refpipe.results.result import Result

PUSHED = "refpipe_pushed"  # on an action: the factor of each key that has one, by its frame


class Slider:
    """What is kept from one step of a drag to the next."""

    measured: ClassVar[tuple[Blocking, tuple[int, int], Pusher] | None] = None
    refusal = ""


def _action() -> bpy.types.Action | None:
    armature = selected_rig(bpy.context)
    return armature and armature.animation_data and armature.animation_data.action


def factor_of(_state: bpy.types.PropertyGroup) -> float:
    scene = bpy.context.scene
    if not ((result := current_result(scene)) and (action := _action())):
        return 1.0
    return float(action.get(PUSHED, {}).get(str(key_shown(result.blocking, scene.frame_current).frame), 1.0))


def _push(result: Result, action: bpy.types.Action, factors: tuple[float, float]) -> None:
    scene, armature = bpy.context.scene, selected_rig(bpy.context)
    assert armature
    blocked, whose = blocked_for(result, scene), (armature.session_uid, action.session_uid)
    rig, staging = rig_for(armature, blocked.options.bone_map), Staging.on(armature)
    if not Slider.measured or Slider.measured[0] is not result.blocking or Slider.measured[1] != whose:
        Slider.measured = result.blocking, whose, Pusher(performance_on(rig, blocked))
    only = (
        {bone.name for bone in posed_bones(rig, staging.opening.parts)}
        if staging and staging.opening
        else None
    )
    key = key_shown(result.blocking, scene.frame_current)
    Slider.measured[2].push(rig, key, factors, only)
    action[PUSHED] = {**action.get(PUSHED, {}), str(key.frame): factors[1]}


def push_to(state: bpy.types.PropertyGroup, factor: float) -> None:
    """A property has no way to report, so its panel shows any refusal."""
    Slider.refusal = ""
    if (result := current_result(bpy.context.scene)) and (action := _action()):
        try:
            _push(result, action, (factor_of(state), factor))
        except RefpipeError as error:
            Slider.refusal = f"{error.cause} {error.remedy}"
