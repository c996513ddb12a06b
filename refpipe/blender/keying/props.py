"""Put props in a keyed rig's hands. scene/movers.py says how they are tied to it."""

from collections.abc import Sequence
from dataclasses import dataclass

import bpy
import numpy as np
from mathutils import Matrix

from refpipe.blender.keying.curves import Channel, Point, assign, curves_of, new_action, write
from refpipe.blender.keying.performance import Performance
from refpipe.blender.rigs.controls import evaluated
from refpipe.blender.rigs.protocol import Rig
from refpipe.blender.scene.figure import home_collection
from refpipe.blender.scene.movers import FOLLOWS, FRAMES, HELD_BY, MOVES, PROP, moved_by, movers_of, ties_of
from refpipe.blender.scene.stock import stock_mesh
from refpipe.blender.scene.things import holdable, lie_of
from refpipe.blender.shot.staging import Opening, Staging
from refpipe.body.props import turn_of, wrists_on
from refpipe.core.blocking import Blocking
from refpipe.core.caution import Caution
from refpipe.core.options import rig_parts
from refpipe.core.props import OWN, KeyedProp, Prop
from refpipe.core.skeleton import SIDES, Side


@dataclass(frozen=True)
class _Held:
    """A prop on its frames."""

    prop: Prop
    first: int
    last: int
    is_taken: bool
    is_left: bool

    @property
    def switches(self) -> dict[int, float]:
        """The keys of its grip's influence."""
        taken, left = (
            {self.first - 1: 0.0} if self.is_taken else {},
            {self.last + 1: 0.0} if self.is_left else {},
        )
        return taken | {self.first: 1.0} | left


def _hands_keyed(opening: Opening | None) -> set[Side]:
    return {s for s in SIDES if not (opening and opening.parts) or f"hand.{s}" in rig_parts(opening.parts)}


def _on_frames(prop: Prop, blocking: Blocking, opening: Opening | None) -> _Held | None:
    """What is held on the action's first key was never taken, and on its last is never left."""
    frames = blocking.frames_within(prop.start, prop.end)
    if not frames or not _hands_keyed(opening).issuperset(prop.sides):
        return None
    first, last = frames
    if opening:
        first, last = max(first, opening.frames[0]), min(last, opening.frames[-1])
    is_taken = first > blocking.keys[0].frame or bool(opening and opening.is_preceded)
    is_left = last < blocking.keys[-1].frame or bool(opening and opening.end)
    return _Held(prop, first, last, is_taken, is_left) if first <= last else None


def _by_object(performance: Performance, opening: Opening | None) -> list[list[_Held]]:
    """Group the props. A thing that is taken again is the same object, unless it is in use."""
    groups: list[list[_Held]] = []
    for prop in sorted(performance.motion.props, key=lambda prop: prop.start):
        if held := _on_frames(prop, performance.blocking, opening):
            free = (one for one in groups if one[0].prop.thing == prop.thing and one[-1].last <= held.first)
            if (group := next(free, None)) is None:
                groups.append(group := [])
            group.append(held)
    return groups


def _is_spared(rig: Rig, mover: bpy.types.Object, opening: Opening) -> bool:
    """Say whether a prop of the action that a take goes into is held on other frames, or by another hand."""
    first, last = mover[FRAMES]
    carriers = {tie.target.parent_bone for tie in ties_of(mover) if tie.target}
    is_another_hands = carriers.isdisjoint(rig.joints[f"hand.{side}"] for side in _hands_keyed(opening))
    return bool(is_another_hands or first < opening.frames[0] or last > opening.frames[-1])


def _clear(rig: Rig, opening: Opening | None) -> None:
    """Take away the rig's earlier props, and let go of the animator's objects."""
    for mover in movers_of(rig.armature):
        if opening and _is_spared(rig, mover, opening):
            continue
        grips, own = [tie.target for tie in ties_of(mover) if tie.target], mover.get(MOVES)
        for tie in [tie for tie in ties_of(own) if tie.target == mover] if own else ():
            tie.driver_remove("influence")
            own.constraints.remove(tie)
        bpy.data.batch_remove([mover, *grips, *filter(None, [mover.data])])


def _add_object(rig: Rig, name: str, mesh: bpy.types.Mesh | None = None) -> bpy.types.Object:
    thing = bpy.data.objects.new(name, mesh)
    thing[PROP], thing.empty_display_size = True, rig.rest.body.hand
    home_collection(rig.armature).objects.link(thing)
    return thing


def _tie(thing: bpy.types.Object, kind: str, target: bpy.types.Object) -> bpy.types.Constraint:
    tie = thing.constraints.new(kind)
    tie.name, tie.target = FOLLOWS, target
    return tie


def _add_mover(
    rig: Rig, performance: Performance, spans: Sequence[_Held], own: bpy.types.Object | None
) -> bpy.types.Object:
    if own is None:
        mesh = stock_mesh([held.prop for held in spans], performance.motion, performance.floor)
        mover = _add_object(rig, spans[0].prop.form.capitalize(), mesh)
    else:
        mover = _add_object(rig, f"{own.name} mover")
        mover[MOVES], own.hide_render, own.hide_viewport = own, False, False
        if own.name not in bpy.context.scene.objects:
            home_collection(rig.armature).objects.link(own)
    mover[HELD_BY], mover[FRAMES] = rig.armature, (spans[0].first, spans[-1].last)
    return mover


def _add_grip(rig: Rig, thing: bpy.types.Object, held: _Held) -> bpy.types.Object:
    """Hang an empty from the carrying hand, where the object's origin is to be."""
    prop, body, holder = held.prop, rig.rest.body, held.prop.holders[0]
    bpy.context.scene.frame_set(held.first)
    name, posed = rig.joints[f"hand.{holder.side}"], evaluated(rig.armature)
    bone = posed.matrix_world @ posed.pose.bones[name].matrix
    axes, (turn, origin) = (
        rig.read_pose()[f"hand.{holder.side}"] @ turn_of(holder).T,
        lie_of(thing, prop, body),
    )
    placed = np.eye(4)
    placed[:3, :3] = axes @ turn
    placed[:3, 3] = np.array(bone.translation) + axes @ (origin - wrists_on(prop, body)[0])
    grip = _add_object(rig, f"{thing.name} grip.{holder.side}")
    grip.parent, grip.parent_type, grip.parent_bone = rig.armature, "BONE", name
    grip.matrix_parent_inverse = Matrix.Translation((0, -rig.armature.data.bones[name].length, 0))
    grip.matrix_basis = bone.inverted() @ Matrix(placed.tolist())
    return grip


def _rests(mover: bpy.types.Object) -> dict[int, Matrix]:
    """Return where a prop lies from each frame on: where it is first taken, and wherever it is let go."""
    curves, changes = curves_of(mover.animation_data.action), []
    for tie in ties_of(mover):
        if tie.target and (curve := curves.find(tie.path_from_id("influence"))):
            keys = [(round(key.co.x), key.co.y > 0) for key in curve.keyframe_points]
            changes += [
                (frame, is_held, tie.target) for frame, is_held in keys if is_held or frame > keys[0][0]
            ]
    changes.sort(key=lambda change: change[0])
    rests = {}
    for frame, is_held, grip in changes[:1] + [change for change in changes if not change[1]]:
        bpy.context.scene.frame_set(frame if is_held else frame - 1)
        rests[frame] = evaluated(grip).matrix_world.copy()
    return rests


def _key_rests(mover: bpy.types.Object) -> None:
    rests, group = _rests(mover), "Object Transforms"
    places = {frame: Point(np.array(rest.translation)) for frame, rest in rests.items()}
    turns = {frame: Point(np.array(rest.to_euler())) for frame, rest in rests.items()}
    channels = [Channel("location", group, points=places), Channel("rotation_euler", group, points=turns)]
    write(mover.animation_data.action, channels if rests else [])


def _follow(own: bpy.types.Object, mover: bpy.types.Object) -> None:
    """Tie the animator's object to a mover. If an earlier take has it too, this takes over in its turn."""
    is_shared = any(tie.target for tie in ties_of(own))
    for kind in ("COPY_LOCATION", "COPY_ROTATION"):
        tie = _tie(own, kind, mover)
        if is_shared:
            tie.driver_add("influence").driver.expression = f"frame >= {int(mover[FRAMES][0])}"


def _put(rig: Rig, performance: Performance, spans: list[_Held], own: bpy.types.Object | None) -> str:
    """Key one object, and return its name."""
    mover = _add_mover(rig, performance, spans, own)
    grips, channels = [_add_grip(rig, moved_by(mover), held) for held in spans], []
    for grip, held in zip(grips, spans, strict=True):
        tie = _tie(mover, "COPY_TRANSFORMS", grip)
        if len(switches := held.switches) > 1:
            points = {frame: Point(np.array([value])) for frame, value in switches.items()}
            channels.append(Channel(tie.path_from_id("influence"), "Grips", points=points))
    if channels:
        write(new_action(mover, mover.name), channels)
        mover.animation_data.action.use_fake_user = False
        _key_rests(mover)
    if own:
        _follow(own, mover)
    return str(moved_by(mover).name)


def put_props(rig: Rig, performance: Performance) -> tuple[tuple[KeyedProp, ...], list[Caution]]:
    """Replace the rig's props with those of the action that it now has. Return them, and any notes."""
    staging = Staging.on(rig.armature)
    rig, opening = rig.character, staging.opening if staging else None
    _clear(rig, opening)
    groups, keyed, notes = _by_object(performance, opening), list[KeyedProp](), []
    owned = holdable(rig.armature) if groups else {}
    for spans in groups:
        thing = spans[0].prop.thing
        name = _put(rig, performance, spans, owned.pop(thing, None))
        keyed += [KeyedProp(name, held.prop.hands, held.first, held.last) for held in spans]
        if thing.startswith(OWN) and thing != OWN + name:
            message = f"This file has no '{thing.removeprefix(OWN)}' to hold, so '{name}' stands in for it."
            notes.append(
                Caution("prop-stand-in", message, "Add an object of that name, and key the rig again.")
            )
    return tuple(sorted(keyed, key=lambda prop: prop.start)), notes


def settle_props(armature: bpy.types.Object) -> None:
    """Let each prop lie where the hands now take and leave it. The animator may have posed them anew."""
    was = bpy.context.scene.frame_current
    for mover in movers_of(armature):
        if action := mover.animation_data and mover.animation_data.action:
            action.use_fake_user = True  # it goes with the blocking, and may have keys of the animator's
            assign(mover, action.copy())
            _key_rests(mover)
            bpy.context.scene.frame_set(was)
