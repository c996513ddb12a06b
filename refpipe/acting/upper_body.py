"""A shot from the waist up: hips that move only as far as they are seen to, and arms that leave the frame."""

from dataclasses import replace

import numpy as np

from refpipe.acting.quiet_legs import is_seated, with_quiet_legs
from refpipe.acting.refinement import depth_of
from refpipe.core import rotations
from refpipe.core.arrays import Array, Seconds, dot, ease, interpolate, norm, runs, smooth, unit
from refpipe.core.contacts import OtherPart, of_kind
from refpipe.core.filmed.framing import SHOWN, shown
from refpipe.core.filmed.track import Track, pairs
from refpipe.core.motion import DOUBTED_PARTS, Motion, trust_left
from refpipe.core.rotations import FORWARD, LEFT, UP, about, apply, between, facing_of, inverse, mix
from refpipe.core.scene import Camera, Scene
from refpipe.core.skeleton import ARM, OUTWARD, SIDES, Pose, Side, sided

# The hips of someone who acts on the spot drift slowly. What is quicker, where the picture does not
# show it, is the lifter's guessing.
HIPS_DRIFT: Seconds = 0.4
DEPTH_JITTER: Seconds = 0.15
# Without the legs, a slight lean to or from the lens is as likely to be error as pose. This share of it is
# taken out, of up to this many radians: while the hips are in view, and while they are not.
DOUBTED_LEAN, GUESSED_LEAN = (0.5, np.radians(12)), (0.85, np.radians(20))
# From close by, the lifter overstates how far an upper arm points to or from the lens: by this share of a
# slight angle, and less beyond about this one, where the arm's shortness in the picture tells.
OVERSTATED_DEPTH = 0.25, np.radians(40)
DRAWN_TO_LENS = np.radians(3)  # and it swings the whole arm this far towards the lens

# A hand that is below the frame for this long has gone to rest. It gets there, and leaves, in this long.
RESTS_AFTER: Seconds = 0.3
SETTLES: Seconds = 0.2
FOOT_OF_FRAME = 0.8  # of its height. A joint that has gone below is often guessed to be just inside
# A resting arm, from the chest: the elbow a little out, and the forearm hanging or lying on the lap.
ELBOW_OUT = 0.15
HANGING, ON_THE_LAP = -UP + 0.2 * FORWARD, FORWARD - 0.45 * UP


def _along(motion: Motion, track: Track, values: Array) -> Array:
    """Carry values from the rows in which the subject was seen to a motion's samples."""
    return interpolate(motion.times, track.times[track.seen], values.astype(float))


def _on_the_spot(scene: Scene) -> Scene:
    """Take out the legs' contacts, and any travel that came from imagined steps. The camera went along."""
    motion = scene.lead
    cameras = [camera.at(motion.times) for camera in scene.cameras]
    back = np.concatenate([cameras[0].position[s][0] - cameras[0].position[s] for s in motion.stretches])
    leaning = (one for one in motion.rests if one.kind == "hand" and not one.target.on_floor)
    motion = replace(
        motion,
        pose=motion.pose.moved(back),
        contacts=(*leaning, *of_kind(motion.contacts, OtherPart)),
        framing="upper",
        cautions=tuple(caution for caution in motion.cautions if caution.code != "travel-from-steps"),
    )
    return Scene((motion,), tuple(camera.moved(back) for camera in cameras))


def _doubted_lean(trunk: Array, sight: Array, in_view: Array) -> Array:
    """Return the part of the way from the hips to the shoulders that is taken to be error."""
    depth = unit(sight * [1, 1, 0])
    lean = dot(unit(trunk), depth)
    seen, unseen = (share * lean.clip(-most, most) for share, most in (DOUBTED_LEAN, GUESSED_LEAN))
    return np.asarray(depth * (norm(trunk) * (unseen + (seen - unseen) * in_view))[:, None])


def _with_steady_hips(motion: Motion, camera: Camera, track: Track, seated: bool) -> Motion:
    """Take out of the hips' path what the picture does not show: jitter in depth, and all of it if unseen."""
    collar, drift = motion.joints()["collar"], HIPS_DRIFT / motion.step
    sight = camera.sight(motion.times, collar)
    in_view = smooth(_along(motion, track, shown(track, "hip")), DEPTH_JITTER / motion.step)
    # A move along the line of sight changes little in the picture, so the whole body can make it.
    calmer = sight * dot(smooth(collar, DEPTH_JITTER / motion.step) - collar, sight)[:, None]
    hips = motion.pose.hips + calmer + _doubted_lean(collar - motion.pose.hips, sight, in_view)
    if seated:
        hips = np.broadcast_to(np.median(hips, 0), hips.shape)
    else:
        hips = hips + (smooth(hips, drift) - hips) * (1 - in_view[:, None])
    return replace(motion, pose=_over_hips(replace(motion, pose=motion.pose.moved(calmer)), hips))


def _over_hips(motion: Motion, hips: Array) -> Pose:
    """Lean the trunk so that it comes from these hips. The shoulders, which are seen, stay where they are."""
    collar = motion.joints()["collar"]
    trunk = collar - motion.pose.hips
    lean = between(trunk, collar - hips)
    return replace(motion.pose.turned(["pelvis", "chest"], lean), hips=collar - apply(lean, trunk))


def _with_arms_flatter(motion: Motion, camera: Camera) -> Motion:
    """Take out of the arms' depth what the lifter adds from close by."""
    pose, (share, most) = motion.pose, OVERSTATED_DEPTH
    for part in sided(("upper_arm", "forearm")):
        depth, axis = depth_of(motion, camera, pose[part])
        overstated = share * most * np.tanh(depth / most) if part.startswith("upper_arm") else 0
        pose = pose.turned([part], about(axis, -(overstated + DRAWN_TO_LENS) * np.cos(depth)))
    return replace(motion, pose=pose)


def _resting_arm(pose: Pose, side: Side, seated: bool) -> tuple[Array, Array]:
    """Return the upper arm and the forearm at rest. They hang by gravity, whatever the trunk's lean."""
    facing = facing_of(pose["chest"])
    upper = rotations.from_up(UP - ELBOW_OUT * OUTWARD[side], LEFT)
    forearm = between(upper @ -UP, ON_THE_LAP if seated else HANGING) @ upper
    return facing @ upper, facing @ forearm


def _gone_below(motion: Motion, track: Track, landmark: int) -> Array:
    """Return how far a joint has come to rest below the frame, from 0 to 1."""
    low = track.points[track.seen, landmark, 1] > FOOT_OF_FRAME * track.size[1]
    below = _along(motion, track, low & (track.visibility[track.seen, landmark] < SHOWN)) > 0.5
    resting = np.zeros(len(below))
    for first, stop in runs(below):
        times = motion.times[first:stop]
        if np.ptp(times) >= RESTS_AFTER:
            since = times - times[0] if first else np.inf
            until = times[-1] - times if stop < len(below) else np.inf
            resting[first:stop] = ease(np.minimum(since, until) / SETTLES)
    return resting


def _with_resting_arms(motion: Motion, track: Track, seated: bool) -> Motion:
    """Calm a forearm whose wrist is below the frame. If the elbow is too, let the whole arm rest."""
    pose = motion.pose
    for side, elbow, wrist in zip(SIDES, pairs("elbow"), pairs("wrist"), strict=True):
        upper, forearm, hand = sided(ARM[1:], side)
        wrist_gone = _gone_below(motion, track, wrist)
        calm = rotations.nearest(smooth(pose[forearm], RESTS_AFTER / motion.step, wrist_gone))
        pose = pose.turned([forearm, hand], mix(pose[forearm], calm, wrist_gone) @ inverse(pose[forearm]))
        arm_gone = np.minimum(wrist_gone, _gone_below(motion, track, elbow))
        resting_upper, resting_forearm = _resting_arm(pose, side, seated)
        rest = {upper: resting_upper, forearm: resting_forearm, hand: resting_forearm}
        pose = pose.with_parts({part: mix(pose[part], turn, arm_gone) for part, turn in rest.items()})
    return replace(motion, pose=pose)


def _without_doubt_in_legs(motion: Motion) -> Motion:
    doubt = motion.doubt * [not part.startswith("leg") for part in DOUBTED_PARTS]
    return replace(motion, doubt=doubt, confidence=trust_left(doubt))


def _with_hands_out_doubted(motion: Motion, track: Track) -> Motion:
    for side, knuckle in zip(SIDES, pairs("index"), strict=True):
        points = track.points[track.seen, knuckle]
        outside = ((points < 0) | (points > track.size)).any(1)
        motion = motion.doubting(f"hand.{side}", _along(motion, track, outside) > 0.5)
    return motion


def from_the_waist_up(scene: Scene, track: Track, seated: bool | None = None) -> Scene:
    seated, scene = is_seated(scene.lead, track) if seated is None else seated, _on_the_spot(scene)
    motion, camera = scene.lead, scene.cameras[0]
    if len(scene.cameras) == 1:  # a second would show the depth
        motion = _with_arms_flatter(_with_steady_hips(motion, camera, track, seated), camera)
    motion = _with_hands_out_doubted(_without_doubt_in_legs(_with_resting_arms(motion, track, seated)), track)
    return with_quiet_legs(scene.with_lead(motion), seated)
