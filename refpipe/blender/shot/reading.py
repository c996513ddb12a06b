"""Read from the open file what a take must fit: where the action has the body, and where the set stands."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import bpy
import numpy as np

from refpipe.blender.keying.channels import undisturbed
from refpipe.blender.keying.soles import soles_now
from refpipe.blender.rigs.controls import evaluated, location_axes
from refpipe.blender.rigs.protocol import Rig
from refpipe.blender.scene.skins import skins_hidden
from refpipe.blender.shot.actions import Base
from refpipe.blender.shot.keyframes import cycling
from refpipe.blender.shot.ownership import body_paths
from refpipe.blender.shot.scenery import matrix_of
from refpipe.blender.shot.staging import Opening, Staging
from refpipe.body.staging.stance import Stance, Standing
from refpipe.body.staging.touches import object_of
from refpipe.core.arrays import Array, Seconds
from refpipe.core.errors import UsageError
from refpipe.core.options import travels
from refpipe.core.rotations import nearest
from refpipe.core.skeleton import Pose
from refpipe.results.blocked import Blocked

# A body that is in the air has been on the ground within this long, and will be again.
IN_THE_AIR: Seconds = 0.5
LOOKS = 5  # frames, on each side
ON_THE_FLOOR = 0.04  # legs: a sole that is this near the rig's own floor stands on it
UNSEEN_TILT = 2e-3  # in the terms of a matrix


@contextmanager
def playing(armature: bpy.types.Object, base: Base | None) -> Iterator[None]:
    """Play an action on a rig, and then leave the rig and its scene as they were."""
    scene = bpy.context.scene
    frame, camera = scene.frame_current, scene.camera
    with undisturbed(armature), skins_hidden(armature):
        if base:
            base.play_on(armature)
        placed = armature.matrix_basis.copy()
        try:
            yield
        finally:
            scene.frame_set(frame)
            scene.camera, armature.matrix_basis = camera, placed


def pose_at(rig: Rig, frame: int) -> Pose:
    bpy.context.scene.frame_set(frame)
    return rig.read_pose()


def _carrier_now(rig: Rig) -> Array:
    armature, moved = evaluated(rig.armature), np.eye(4)
    if rig.root:
        root = armature.pose.bones[rig.root]
        rest = np.array(root.bone.matrix_local)
        moved[:3, :3] = rest[:3, :3] @ nearest(np.array(root.matrix_basis)[:3, :3]) @ rest[:3, :3].T
        moved[:3, 3] = rest[:3, 3] - moved[:3, :3] @ rest[:3, 3] + location_axes(root.bone) @ root.location
        if not rig.exported_as_it_is:  # a skeleton is measured with the scale of its root
            moved[:3, :3] *= np.array(root.scale)
    return np.asarray(np.array(armature.matrix_world) @ moved)


def _refuse_a_tilt(rig: Rig, carrier: Array, base: Base, frame: int) -> None:
    moved = (carrier @ np.linalg.inv(rig.rest.matrix))[:3, :3]
    if abs(moved[2] - [0, 0, 1]).max() > UNSEEN_TILT or abs(np.linalg.det(moved) - 1) > UNSEEN_TILT:
        raise UsageError(
            f"On frame {frame}, '{base.action.name}' tilts or scales the root or the object of "
            f"'{rig.armature.name}', so the body has no level floor to be keyed on.",
            "Start on another frame, key only the upper body with --parts upper, or leave --into out.",
        )


def _standing(rig: Rig, frame: int, fps: float, floor: float) -> Standing:
    def lowest(frames: Iterable[int]) -> float:
        heights = []
        for one in frames:
            bpy.context.scene.frame_set(one)
            heights.append((soles_now(rig)[..., 2] - [0, rig.rest.body.ball_height]).min())
        return float(min(heights))

    away = np.linspace(0, IN_THE_AIR * fps, LOOKS).round().astype(int)
    level = max(lowest((frame + way * away).tolist()) for way in (-1, 1))
    return Standing(
        pose_at(rig, frame), floor if abs(level - floor) < ON_THE_FLOOR * rig.rest.body.leg else level
    )


def _goes_beyond(rig: Rig, base: Base, first: int, last: int) -> tuple[bool, bool]:
    """Say whether an action poses the body before some frames, and after them."""
    body = body_paths(rig)
    curves = [curve for curve in base.curves if curve.data_path in body]
    is_before = any(curve.range()[0] < first for curve in curves)
    return is_before, any(curve.range()[1] > last or cycling(curve) for curve in curves)


def _opening(rig: Rig, blocked: Blocked, base: Base, parts: tuple[str, ...]) -> tuple[Opening, Array]:
    first, fps = blocked.keys[0].frame, blocked.blocking.timeline.fps
    last, carrier = max(blocked.keys[-1].frame, first + 2), rig.rest.matrix
    is_preceded, is_followed = _goes_beyond(rig, base, first, last)
    bpy.context.scene.frame_set(first)
    if travels(parts):
        _refuse_a_tilt(rig, carrier := _carrier_now(rig), base, first)
    floor = float(rig.rest.ground[2] + (carrier @ np.linalg.inv(rig.rest.matrix))[2, 3])
    start = _standing(rig, first + is_preceded, fps, floor)
    end = _standing(rig, last - 1, fps, floor) if is_followed else None
    under = None
    if not travels(parts):
        poses = [pose_at(rig, frame) for frame in range(first + is_preceded, last + (not is_followed))]
        under = Pose(
            *(np.array([getattr(one, name) for one in poses]).round(5) for name in ("hips", "rotations"))
        )
    return Opening(first, last, parts, start, is_preceded, end, under), carrier


def read_staging(rig: Rig, blocked: Blocked, base: Base | None, earlier: Staging | None) -> Staging:
    """`base` is the action to key into, if any. A correction keeps what its `earlier` keying was asked."""
    options, rest, armature = blocked.options, rig.rest, rig.armature
    ground = earlier.ground if earlier else options.ground
    turn = rest.heading if options.heading is None else float(np.radians(options.heading))
    origin = Stance(rest.ground if options.at is None else np.array(options.at) / rest.metres, turn)
    opening, carrier, origin = (
        (earlier.opening, earlier.carrier, earlier.origin) if earlier else (None, rest.matrix, origin)
    )
    touched = (
        name for move in range(len(blocked.moves)) for name in map(object_of, blocked.motion(move).contacts)
    )
    names = sorted(set(filter(None, [ground, *touched])))
    if not (base or names):
        return Staging(carrier, origin)
    with playing(armature, base):
        ends = blocked.keys[0].frame, blocked.keys[-1].frame
        if base and not (opening and (opening.first, opening.last) == ends):
            opening, carrier = _opening(rig, blocked, base, opening.parts if opening else options.parts)
        bpy.context.scene.frame_set(ends[0])
        return Staging(carrier, origin, opening, ground, {name: matrix_of(armature, name) for name in names})


def take_pose(rig: Rig) -> Pose:
    """Return the pose on the current frame as the take has it: less any move of the action that it is in."""
    pose, staging = rig.read_pose(), Staging.on(rig.armature)
    if not (staging and staging.opening):
        return pose
    if not travels(staging.opening.parts):
        raise UsageError(
            "This take was keyed with --parts, so the poses that you changed are not wholly its own.",
            "Keep them with --keep-edits, or change them in a result of the whole body.",
        )
    back = rig.rest.matrix @ np.linalg.inv(_carrier_now(rig))
    return Pose(back[:3, :3] @ pose.hips + back[:3, 3], back[:3, :3] @ pose.rotations)
