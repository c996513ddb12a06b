"""Spline the blocking that the animator has now."""

from dataclasses import replace

import bpy
import numpy as np

from refpipe.blender.keying.action import key_action
from refpipe.blender.keying.channels import stepped_at, undisturbed
from refpipe.blender.keying.curves import assign, curves_of
from refpipe.blender.keying.handwork.edits import Edits
from refpipe.blender.keying.handwork.overlay import SAME, OwnKeys
from refpipe.blender.keying.performance import Performance
from refpipe.blender.keying.props import settle_props
from refpipe.blender.keying.tidy import drop_idle_curves
from refpipe.blender.rigs.protocol import Rig
from refpipe.blender.shot.actions import Base
from refpipe.blender.shot.merging import with_the_shot
from refpipe.blender.shot.performing import as_keyed
from refpipe.core.caution import Caution
from refpipe.results.blocked import Blocked

SOURCE = "refpipe_splined_from"  # a property of a spline pass: the name of its blocking


def performance_on(rig: Rig, blocked: Blocked) -> Performance:
    """Return the take that the rig's action was made from."""
    action = rig.armature.animation_data and rig.armature.animation_data.action
    return as_keyed(rig, blocked, blocked.move_of(action.name) if action else 0)


def _open_ends(edits: Edits) -> list[Caution]:
    ends = [edits.frames[0], edits.frames[-1]]
    turns = (channel for path, channel in edits.own.items() if "rotation" in path)
    if unlike := sorted(
        {one.group for one in turns if np.ptp(abs(stepped_at(one, ends)), axis=0).max() > SAME}
    ):
        message = f"The cycle's first and last poses differ in {', '.join(unlike)}, so the loop will pop."
        return [Caution("cycle-seam", message, f"Copy your change to both frames {ends[0]} and {ends[1]}.")]
    return []


def respline(rig: Rig, blocked: Blocked) -> tuple[bpy.types.Action, list[Caution]]:
    """Give the rig a new action that passes through every key of its present one, which is kept."""
    performance = performance_on(rig, blocked)
    edits = Edits.of(rig, performance)
    source, slot = rig.armature.animation_data.action, rig.armature.animation_data.action_slot
    source.use_fake_user = True
    splined = replace(
        performance,
        blocking=edits.blocking(performance.blocking, performance.motion),
        options=replace(performance.options, interpolation="spline"),
    )
    with undisturbed(rig.armature):
        own = OwnKeys(edits.own, complete=True, left_alone=edits.holds_left_alone)
        action = key_action(rig, splined, f"{source.name} splined", own)
        for curve in [curve for curve in curves_of(action) if curve.data_path not in edits.own]:
            curves_of(action).remove(curve)
    drop_idle_curves([action], keep_at_rest=True)
    assign(rig.armature, action := with_the_shot(rig, Base(source, slot), action))
    settle_props(rig.armature)
    action[SOURCE] = source.name
    return action, _open_ends(edits) if performance.blocking.cycle_frames else []
