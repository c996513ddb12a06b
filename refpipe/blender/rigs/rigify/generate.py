"""Generate Rigify rigs: the user's, from their metarig, or one sized to the performer."""

from itertools import pairwise

import addon_utils
import bpy
import numpy as np
from mathutils import Matrix, Vector

from refpipe.blender.rigs.controls import own_constraints
from refpipe.core.arrays import Array
from refpipe.core.errors import RigError
from refpipe.core.rotations import FORWARD, UP, about
from refpipe.core.skeleton import OUTWARD, SIDES, Body, Side

# Rigify reads a joint's hinge from the way that it is bent at rest.
REST_BEND = 0.07
ARMS_OUT = np.radians(50)


def enable_rigify() -> None:
    if not addon_utils.check("rigify")[1]:
        addon_utils.enable("rigify", default_set=True)


def is_generated(thing: bpy.types.Object) -> bool:
    return bool(thing.type == "ARMATURE" and "rig_id" in thing.data)


def is_working_rig(armature: bpy.types.Object) -> bool:
    """Say whether Rigify's mechanism is there. A rig that has been through a GLB or an FBX has lost it."""
    constrained = [bone.name for bone in armature.pose.bones if own_constraints(bone)]
    return any(is_generated(armature) or name.startswith("ORG-") for name in constrained)


def is_metarig(thing: bpy.types.Object) -> bool:
    if thing.type != "ARMATURE" or is_generated(thing) or thing.pose is None:
        return False
    enable_rigify()
    return any(bone.rigify_type for bone in thing.pose.bones)


def generate(metarig: bpy.types.Object) -> bpy.types.Object:
    enable_rigify()
    metarig.hide_viewport = False
    metarig.hide_set(False)
    bpy.context.view_layer.objects.active = metarig
    metarig.select_set(True)
    try:
        bpy.ops.pose.rigify_generate()
    except RuntimeError as error:
        cause = str(error).strip().splitlines()[-1]
        raise RigError(
            f"Rigify cannot generate '{metarig.name}': {cause}",
            "Generate it in Blender to see what is wrong.",
        ) from error
    rig = metarig.data.rigify_target_rig
    if rig is None:
        raise RigError(
            f"Rigify made no rig from '{metarig.name}'.", "Generate it in Blender to see what is wrong."
        )
    bpy.ops.object.mode_set(mode="OBJECT")
    metarig.hide_set(True)
    metarig.hide_render = True
    return rig


def generate_skinned(metarig: bpy.types.Object, scene: bpy.types.Scene) -> bpy.types.Object:
    """Generate a user's rig where their metarig stands, and hand it the meshes that were bound to that."""
    skins = [m for t in scene.objects for m in t.modifiers if m.type == "ARMATURE" and m.object == metarig]
    if getattr(metarig.data, "rigify_finalize_script", None):
        metarig.data.rigify_finalize_script = None  # Rigify would run it
    rig = generate(metarig)
    rig.matrix_world = metarig.matrix_world
    for skin in skins:
        skin.object = rig
        for group in skin.id_data.vertex_groups:
            if f"DEF-{group.name}" in rig.data.bones:
                group.name = f"DEF-{group.name}"
    return rig


def _place(bone: bpy.types.EditBone, head: Array, tail: Array, z_axis: Array | None = None) -> None:
    bone.head, bone.tail = Vector(head), Vector(tail)
    if z_axis is None:
        bone.roll = 0
    else:
        bone.align_roll(Vector(z_axis))


def _size_side(
    bones: bpy.types.ArmatureEditBones, body: Body, side: Side, hips: Array, collar: Array
) -> None:
    out, bone = OUTWARD[side], {b.name[:-2]: b for b in bones if b.name.endswith(f".{side}")}
    hip = hips + out * body.hip_width / 2
    knee = hip + body.thigh * (FORWARD * np.sin(REST_BEND) - UP * np.cos(REST_BEND))
    ankle = knee + body.shin * (-FORWARD * np.sin(REST_BEND) - UP * np.cos(REST_BEND))
    ball = ankle + FORWARD * body.ball + UP * (body.ball_height - body.ankle_height)
    heel = ankle - FORWARD * body.heel - UP * body.ankle_height
    _place(bone["thigh"], hip, knee)
    _place(bone["shin"], knee, ankle)
    _place(bone["foot"], ankle, ball)
    _place(bone["toe"], ball, ball + FORWARD * body.toe, -UP)
    _place(bone["heel.02"], heel - out * 0.035, heel + out * 0.035)
    _place(bone["pelvis"], hips, hip + UP * 0.1 + FORWARD * 0.04)

    shoulder, down = collar + out * body.shoulder_width / 2, about(FORWARD * out[0], ARMS_OUT) @ -UP
    elbow = shoulder + body.upper_arm * (down * np.cos(REST_BEND) - FORWARD * np.sin(REST_BEND))
    along = down * np.cos(REST_BEND) + FORWARD * np.sin(REST_BEND)
    wrist, hand = elbow + body.forearm * along, bone["hand"]
    was, size = hand.matrix.copy(), body.hand / (bone["f_middle.01"].head - hand.head).length
    # Rolled a little: square to the spine it would sit in gimbal lock in an FBX, whose rotations are Euler.
    _place(bone["shoulder"], collar + out * 0.02, shoulder - out * 0.01, UP + 0.2 * FORWARD)
    _place(bone["upper_arm"], shoulder, elbow, FORWARD)
    _place(bone["forearm"], elbow, wrist, FORWARD)
    _place(hand, wrist, wrist + along * body.hand, FORWARD)
    move = hand.matrix @ Matrix.Scale(size, 4) @ was.inverted()
    placed = [
        (finger, move @ finger.head, move @ finger.tail, move.to_3x3() @ finger.z_axis)
        for finger in hand.children_recursive
    ]
    for finger, head, tail, z_axis in placed:
        _place(finger, head, tail, z_axis)


def performer_rig(body: Body) -> bpy.types.Object:
    """Generate Rigify's Human, without its face, with these proportions."""
    enable_rigify()
    bpy.ops.object.armature_human_metarig_add()
    metarig = bpy.context.object
    bpy.ops.object.mode_set(mode="EDIT")
    bones = metarig.data.edit_bones
    for bone in [*bones["face"].children_recursive, bones["face"], bones["breast.L"], bones["breast.R"]]:
        bones.remove(bone)
    hips, trunk = UP * (body.ankle_height + body.leg * np.cos(REST_BEND)), body.belly + body.ribs
    collar = hips + UP * trunk
    heights = [
        0,
        body.belly / 2,
        body.belly,
        body.belly + body.ribs / 2,
        trunk + 0.3 * body.neck,
        trunk + 0.65 * body.neck,
        trunk + body.neck,
        trunk + body.neck + body.head,
    ]
    for number, (low, high) in enumerate(pairwise(heights)):
        _place(bones[f"spine.{number:03}" if number else "spine"], hips + UP * low, hips + UP * high)
    for side in SIDES:
        _size_side(bones, body, side, hips, collar)
    bpy.ops.object.mode_set(mode="OBJECT")
    rig = generate(metarig)
    # The rig's panel is a script, and a file that holds one opens with a security prompt.
    for text in list(bpy.data.texts):
        text.use_module = False
    return rig
