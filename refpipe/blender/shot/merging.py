"""Put a take together with what the animator has: into their action, or beside their own curves."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import bpy
import numpy as np

from refpipe.blender.keying.curves import assign, code_of, curves_of
from refpipe.blender.keying.handwork.hand_curves import put_curves, read_curve
from refpipe.blender.keying.tidy import AT_REST, STILL
from refpipe.blender.rigs.protocol import Rig
from refpipe.blender.shot import keyframes
from refpipe.blender.shot.actions import Base
from refpipe.blender.shot.following import carry_along, curves_at, movers, values_now
from refpipe.blender.shot.keyframes import SAME_FRAME, frames_of, keys_of
from refpipe.blender.shot.ownership import (
    body_paths,
    carriers,
    placing_paths,
    playing_paths,
    posed_bones,
    posed_paths,
)
from refpipe.blender.shot.reading import pose_at
from refpipe.blender.shot.staging import Opening, Staging
from refpipe.core.arrays import Array
from refpipe.core.caution import Caution, listed
from refpipe.core.options import rig_parts, travels
from refpipe.core.skeleton import SIDES
from refpipe.results.handwork import HandCurve, HandEdits

type Keys = dict[str, dict[int, Array]]  # by path and by axis


def _name(curve: bpy.types.FCurve) -> str:
    return f"{curve.data_path}[{curve.array_index}]"


def _digest(curve: bpy.types.FCurve, staging: Staging) -> int:
    keys = keys_of(curve)
    is_the_takes = [staging.has_key(curve.data_path, frame) for frame in frames_of(keys).tolist()]
    return keyframes.digest(keys[~np.array(is_the_takes, bool)])


def _record(
    action: bpy.types.Action,
    staging: Staging,
    theirs: set[str],
    kept: Sequence[HandCurve],
    earlier: Staging | None,
) -> None:
    """Note what came with the shot. A correction changes nothing of what its `earlier` keying noted.

    Curves that were `kept` from another result get no digest, so that they are kept again.
    """
    if earlier:
        return replace(staging, theirs=earlier.theirs, digests=earlier.digests).store(action)
    staging, by_hand = replace(staging, theirs=tuple(sorted(theirs))), {one.path for one in kept}
    curves = (curve for curve in curves_of(action) if staging.opening or curve.data_path in theirs)
    digests = {_name(curve): _digest(curve, staging) for curve in curves if curve.data_path not in by_hand}
    return replace(staging, digests=digests).store(action)


def _keys_in(action: bpy.types.Action) -> Keys:
    found: Keys = {}
    for curve in curves_of(action):
        found.setdefault(curve.data_path, {})[curve.array_index] = keys_of(curve)
    return found


def _replace(curve: bpy.types.FCurve, new: Array, opening: Opening, keeps_first: bool) -> None:
    """Put new keys in an opening. Across each seam the curve steps, between poses that are a frame apart."""
    scene, constant = bpy.context.scene, code_of("interpolation", "CONSTANT")
    keyframes.unroll(curve, min(opening.first, scene.frame_start), max(opening.last, scene.frame_end))
    for frame in [opening.first] * keeps_first + [opening.last] * bool(opening.end):
        keyframes.split(curve, frame)
    old, new = keys_of(curve), keyframes.frozen(new, [0, -1][: len(new)])
    before = old[frames_of(old) < opening.first + (SAME_FRAME if keeps_first else -SAME_FRAME)]
    after = old[frames_of(old) > opening.last + (-SAME_FRAME if opening.end else SAME_FRAME)]
    before["interpolation"][-1:] = constant
    if len(after):
        new["interpolation"][-1:] = constant
    keyframes.set_keys(curve, np.concatenate([before, new, after]))


def _says_nothing_new(
    armature: bpy.types.Object, path: str, axes: dict[int, Array], opening: Opening
) -> bool:
    """Say whether the action has these steady values throughout an opening already, and no key in it."""
    curves, now = (curves_of(armature.animation_data.action), values_now(armature, path))
    for axis, keys in axes.items():
        values = [now[axis], *keys["co"][:, 1]]
        if (curve := curves.find(path, index=axis)) and len(curve.keyframe_points):
            if np.isin(frames_of(keys_of(curve)).round(), opening.frames).any():
                return False
            values[:1] = map(curve.evaluate, opening.frames)
        if np.ptp(values) > STILL:
            return False
    return True


def _short_way(armature: bpy.types.Object, path: str, axes: dict[int, Array], opening: Opening) -> None:
    """Write a take's rotation as the action has it at the seam, so that splining by hand adds no spin."""
    if (
        "rotation_" in path
        and opening.is_preceded
        and len(curves := curves_at(armature, path, opening)) == len(axes)
    ):
        theirs = np.array([curve.evaluate(opening.first) for curve in curves])
        ours = np.array([axes[axis]["co"][0, 1] for axis in range(len(axes))])
        sign = -1 if path.endswith("quaternion") and theirs @ ours < 0 else 1
        turns = np.round((theirs - ours) / (2 * np.pi)) * path.endswith("euler")
        for axis, keys in axes.items():
            for name in keyframes.POINTS:
                keys[name][:, 1] = sign * keys[name][:, 1] + 2 * np.pi * turns[axis]


def _lay_in(armature: bpy.types.Object, take: Keys, opening: Opening) -> None:
    for path, axes in take.items():
        if not _says_nothing_new(armature, path, axes, opening):
            _short_way(armature, path, axes, opening)
            for axis, curve in enumerate(curves_at(armature, path, opening)):
                if axis in axes:
                    _replace(curve, axes[axis], opening, opening.is_preceded)
                    curve.mute = False


def _at_rest(rig: Rig, opening: Opening) -> Keys:
    """Return keys that put each bone of the take at rest. Those that it moves have keys of their own."""
    return {
        path: {axis: keyframes.steady_key(opening.frames[0], value) for axis, value in enumerate(rest)}
        for bone in posed_bones(rig, opening.parts)
        for path in playing_paths(bone)
        if (rest := AT_REST.get(path.rpartition(".")[2]))
    }


def _hold_carriers(rig: Rig, opening: Opening) -> None:
    """Stop the root and the object for as long as the take lasts, since it travels on its own controls."""
    paths = {path for carrier in carriers(rig) for path in playing_paths(carrier)}
    for curve in curves_of(rig.armature.animation_data.action):
        if curve.data_path in paths and len(curve.keyframe_points) > 1:
            _replace(curve, keys_of(curve)[:0], opening, True)


def _in_place_of(take: bpy.types.Action, merged: bpy.types.Action, opening: Opening) -> None:
    markers, name = merged.pose_markers, take.name
    if travels(opening.parts):
        for marker in [marker for marker in markers if opening.first <= marker.frame <= opening.last]:
            markers.remove(marker)
    for marker in take.pose_markers:
        if not any((own.frame, own.name) == (marker.frame, marker.name) for own in markers):
            markers.new(marker.name).frame = marker.frame
    bpy.data.actions.remove(take)
    merged.name = name


def _hands_left_behind(rig: Rig, opening: Opening) -> list[Caution]:
    bones, parts = rig.armature.pose.bones, rig_parts(opening.parts)
    on_ik = [
        f"hand.{side}"
        for side in SIDES
        if f"arm.{side}" not in parts and any(bones[bone][name] < 1 for bone, name in rig.ik_switch(side))
    ]
    message = f"The action has {listed(on_ik)} on IK, which may not go along with the new hips."
    advice = "Put those arms on FK, or give their IK controls the torso as a parent."
    return [Caution("hands-left-behind", message, advice)] * bool(on_ik and "hips" in parts)


def _told(base: Base, opening: Opening, moved: float) -> Caution:
    message = (
        f"Frames {opening.first}-{opening.last} of a copy of '{base.action.name}' were keyed"
        f"{f' for {listed(opening.parts)}' * bool(opening.parts)}"
        f"{f', and what follows was carried along by {moved:.2f} m' * bool(moved)}."
    )
    advice = (
        "Where that action repeats, the curves that changed now have keys as far as the scene's last frame."
    )
    return Caution("keyed-into", message, advice * any(map(keyframes.cycling, base.curves)))


def key_into(
    rig: Rig, base: Base, take: bpy.types.Action, staging: Staging, kept: Sequence[HandCurve], is_theirs: bool
) -> tuple[bpy.types.Action, list[Caution], list[Caution]]:
    """Give the rig a copy of `base` with the take in it. Return that, with warnings and notes.

    The `kept` curves were keyed by hand. If they are not in `base` already, as `is_theirs` says, they go in.
    """
    armature, opening, moved = rig.armature, staging.opening, 0.0
    assert opening
    assign(armature, merged := base.copy())
    put_curves(armature, () if is_theirs else kept)
    posed, by_hand = posed_paths(rig, opening.parts), {one.path for one in kept}
    keys = {path: axes for path, axes in _at_rest(rig, opening).items() if path not in by_hand}
    keys |= {path: axes for path, axes in _keys_in(take).items() if path in posed}
    was, moving = pose_at(rig, opening.frames[-1]), movers(rig)
    warnings = _hands_left_behind(rig, opening)
    _lay_in(armature, keys, opening)
    if travels(opening.parts):
        _hold_carriers(rig, opening)
    if travels(opening.parts) and opening.end:
        moved = carry_along(rig, moving, opening, was, pose_at(rig, opening.frames[-1])) * rig.rest.metres
    _in_place_of(take, merged, opening)
    theirs = {curve.data_path for curve in base.curves} | body_paths(rig)
    _record(merged, staging, theirs - posed, kept, Staging.of(base.action) if is_theirs else None)
    return merged, warnings, [_told(base, opening, moved)]


def _copy_curves(curves: Sequence[bpy.types.FCurve], action: bpy.types.Action) -> None:
    bag = curves_of(action).data
    for curve in curves:
        if old := bag.fcurves.find(curve.data_path, index=curve.array_index):
            bag.fcurves.remove(old)
        copy = bag.fcurves.new_from_fcurve(curve)
        if curve.group:
            copy.group = bag.groups.get(curve.group.name) or bag.groups.new(curve.group.name)


def carry_over(
    rig: Rig,
    base: Base | None,
    take: bpy.types.Action,
    staging: Staging,
    kept: Sequence[HandCurve],
    is_theirs: bool,
) -> list[Caution]:
    """Give a take, which the rig has, the curves of `base` that do not pose the body, and those `kept`."""
    body, earlier = body_paths(rig), Staging.of(base.action) if base and is_theirs else None
    curves = [curve for curve in (base.curves if base else ()) if curve.data_path not in body]
    _copy_curves(curves, take)
    carried = {curve.data_path for curve in curves}
    put_curves(rig.armature, [one for one in kept if not (is_theirs and one.path in carried)])
    # In a correction, what was keyed by hand on the take stays part of it, and is splined with it.
    theirs = set() if is_theirs else carried
    if theirs or earlier or staging.things or staging.troupe:
        _record(take, staging, theirs, kept, earlier)
    if not (base and curves) or is_theirs:
        return []
    message = (
        f"The new action also has the {len(curves)} curves of '{base.action.name}' that are not the body's."
    )
    return [Caution("curves-carried", message, "", len(curves))]


def with_the_shot(rig: Rig, source: Base, take: bpy.types.Action) -> bpy.types.Action:
    """Return a spline pass of a take, together with all that its `source` has of the shot."""
    if not (staging := Staging.of(source.action)):
        return take
    if not staging.opening:
        _copy_curves([curve for curve in source.curves if curve.data_path in staging.theirs], take)
        staging.store(take)
        return take
    assign(rig.armature, merged := source.copy())
    _lay_in(rig.armature, _keys_in(take), staging.opening)
    _in_place_of(take, merged, staging.opening)
    staging.store(merged)
    return merged


def less_the_shot(rig: Rig, edits: HandEdits, keyed: Collection[int], beyond: bool = True) -> HandEdits:
    """Leave out of some edits what came with the shot, and add what was changed `beyond` the take.

    A key that is not among the `keyed` frames was added for a seam, and the next keying adds its own.
    """
    if not (staging := Staging.on(rig.armature)) or not (base := Base.on(rig.armature)):
        return edits
    unseen, untouched = (
        {(one.path, one.axis) for one in edits.curves},
        keyframes.digest(np.zeros(0, keyframes.KEY)),
    )

    def is_changed(curve: bpy.types.FCurve) -> bool:
        if _name(curve) in staging.digests:
            return staging.digests[_name(curve)] != _digest(curve, staging)
        is_beyond = bool(staging.opening) and _digest(curve, staging) != untouched
        return is_beyond or (curve.data_path, curve.array_index) in unseen

    changed = {curve.data_path for curve in base.curves if is_changed(curve)}
    # What follows the take was moved as one, so the curves that place it go together.
    together = placing_paths([*carriers(rig), *(rig.armature.pose.bones[name] for name in rig.travelling())])
    if staging.opening and travels(staging.opening.parts) and changed & together:
        changed |= together
    changed &= changed if beyond else {one.path for one in edits.curves}
    curves = [
        read_curve(rig.armature, c) for c in base.curves if c.data_path in changed and len(c.keyframe_points)
    ]
    return replace(edits, curves=curves, removed=tuple(frame for frame in edits.removed if frame in keyed))
