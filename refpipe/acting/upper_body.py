"""A shot from the waist up: quiet legs, planted feet, and hips that move only as far as they are seen to."""

from dataclasses import replace

import numpy as np

from refpipe.acting.clasps import with_clasps
from refpipe.acting.refinement import depth_of
from refpipe.body.feet import LONGEST_REACH
from refpipe.core import rotations
from refpipe.core.arrays import Array, Seconds, dot, ease, interpolate, norm, runs, smooth, unit
from refpipe.core.caution import Caution
from refpipe.core.contacts import Plant, point
from refpipe.core.filmed.framing import SHOWN, shown
from refpipe.core.filmed.track import Track, pairs
from refpipe.core.motion import DOUBTED_PARTS, Camera, Motion
from refpipe.core.rotations import FORWARD, LEFT, UP, about, apply, between, heading, inverse, mix
from refpipe.core.skeleton import ARM, OUTWARD, SIDES, Pose, Side, bend_limb, sided
from refpipe.solving.fit.doubt import trust_left

SEATED_THIGH = np.radians(50)  # from the vertical
# The hips of someone who acts on the spot drift slowly. What is quicker, where the picture does not
# show it, is the lifter's guessing.
HIPS_DRIFT: Seconds = 0.4
DEPTH_JITTER: Seconds = 0.15
COMES_INTO_VIEW: Seconds = 0.15
# Without the legs, a slight lean to or from the lens is as likely to be error as pose. This share of it is
# taken out, of up to this many radians: while the hips are in view, and while they are not.
DOUBTED_LEAN, GUESSED_LEAN = (0.5, np.radians(12)), (0.85, np.radians(20))
# From close by, the lifter overstates how far an upper arm points to or from the lens: by this share of a
# slight angle, and less beyond about this one, where the arm's shortness in the picture tells.
OVERSTATED_DEPTH = 0.25, np.radians(40)
DRAWN_TO_LENS = np.radians(3)  # and it swings the whole arm this far towards the lens

# The stance: each ankle this many hip widths from the middle, and its toes turned out.
STANDING_WIDTH, SEATED_WIDTH, TOES_OUT = 0.7, 0.9, np.radians(8)
# Over planted feet the hips can go this many legs to a side, the pelvis can turn this far, and the spine can
# take up this much more of a turn.
FURTHEST_SWAY = 0.33
PELVIS_TURN, SPINE_TURN = np.radians([50, 40])
KNEES_FOLLOW = 0.4  # of the pelvis's turn
SOFT_KNEES = 0.995  # of the longest reach: the straightest that a quiet leg gets
NOTED_METRES = 0.05  # of sway that is left out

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


def _with_cameras_moved(motion: Motion, by: Array) -> Motion:
    def moved(camera: Camera) -> Camera:
        return replace(camera, position=camera.position + by)

    return replace(
        motion,
        camera=motion.camera and moved(motion.camera),
        other_cameras=tuple(map(moved, motion.other_cameras)),
    )


def _on_the_spot(motion: Motion) -> Motion:
    """Take out any travel that came from imagined steps. The camera went along with it."""
    assert motion.camera is not None
    back = np.concatenate(
        [motion.camera.position[s][0] - motion.camera.position[s] for s in motion.stretches]
    )
    return replace(
        _with_cameras_moved(motion, back),
        pose=motion.pose.moved(back),
        cautions=tuple(caution for caution in motion.cautions if caution.code != "travel-from-steps"),
    )


def _thighs(motion: Motion) -> Array:
    """Return the usual direction of the thighs."""
    return unit(-np.median([motion.pose[f"thigh.{side}"][..., 2] for side in SIDES], (0, 1)))


def _is_seated(motion: Motion, track: Track) -> bool:
    """Legs that are out of sight are taken to stand, since a lap would be in the way of hanging hands."""
    return bool(shown(track, "knee").mean() > 0.5 and -_thighs(motion)[2] < np.cos(SEATED_THIGH))


def _doubted_lean(trunk: Array, sight: Array, in_view: Array) -> Array:
    """Return the part of the way from the hips to the shoulders that is taken to be error."""
    depth = unit(sight * [1, 1, 0])
    lean = dot(unit(trunk), depth)
    seen, unseen = (share * lean.clip(-most, most) for share, most in (DOUBTED_LEAN, GUESSED_LEAN))
    return np.asarray(depth * (norm(trunk) * (unseen + (seen - unseen) * in_view))[:, None])


def _with_steady_hips(motion: Motion, track: Track, seated: bool) -> Motion:
    """Take out of the hips' path what the picture does not show: jitter in depth, and all of it if unseen."""
    assert motion.camera is not None
    collar, drift = motion.joints()["collar"], HIPS_DRIFT / motion.step
    sight = unit(collar - motion.camera.position)
    in_view = smooth(_along(motion, track, shown(track, "hip")), COMES_INTO_VIEW / motion.step)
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


def _with_arms_flatter(motion: Motion) -> Motion:
    """Take out of the arms' depth what the lifter adds from close by."""
    pose, (share, most) = motion.pose, OVERSTATED_DEPTH
    for part in sided(("upper_arm", "forearm")):
        depth, axis = depth_of(motion, pose[part])
        overstated = share * most * np.tanh(depth / most) if part.startswith("upper_arm") else 0
        pose = pose.turned([part], about(axis, -(overstated + DRAWN_TO_LENS) * np.cos(depth)))
    return replace(motion, pose=pose)


def _stance_heading(turns: Array) -> float:
    """Face the feet the usual way of the pelvis, or as near it as leaves the furthest turn possible."""
    most = PELVIS_TURN + SPINE_TURN
    if np.ptp(turns) > 2 * most:
        return float(turns.max() + turns.min()) / 2
    return float(np.clip(np.median(turns), turns.max() - most, turns.min() + most))


def _within_sway(hips: Array, furthest: float) -> tuple[Array, Array]:
    """Return the spot that is stood on, and the move that keeps the hips within reach of it."""
    over_ground = hips * [1, 1, 0]
    spot = (over_ground.min(0) + over_ground.max(0)) / 2
    sway = over_ground - spot
    return spot, unit(sway) * np.minimum(furthest - norm(sway), 0)[:, None]


def _ankles(motion: Motion, spot: Array, stance: Array, seated: bool) -> dict[Side, Array]:
    """Place the ankles: under the knees of someone seated, else as low as the legs can always reach."""
    body, at = motion.body, motion.joints()
    width = body.hip_width * (SEATED_WIDTH if seated else STANDING_WIDTH)
    if seated:
        drop = max(-float(_thighs(motion)[2]), 0.0)
        spot = spot + stance @ FORWARD * body.thigh * np.sqrt(1 - drop**2)
    places = {side: spot + stance @ OUTWARD[side] * width for side in SIDES}
    lowest = []
    for side, place in places.items():
        hip = at[f"hip.{side}"]
        aside = norm((hip - place)[:, :2])
        reach = np.sqrt(np.maximum((SOFT_KNEES * LONGEST_REACH * body.leg) ** 2 - aside**2, 0))
        lowest.append((hip[:, 2] - reach).max())
    if seated:
        lowest.append(np.median(at["hips"][:, 2]) - drop * body.thigh - body.shin)
    return {side: place + UP * max(lowest) for side, place in places.items()}


def _with_quiet_legs(motion: Motion, seated: bool) -> Motion:
    body, turns = motion.body, np.unwrap(heading(motion.pose["pelvis"]))
    facing = _stance_heading(turns)
    turned = (turns - facing).clip(-PELVIS_TURN, PELVIS_TURN)
    spot, held_back = _within_sway(motion.pose.hips, FURTHEST_SWAY * body.leg)
    # The pelvis turns about its own axis, so that the trunk keeps its lean.
    pelvis = motion.pose["pelvis"] @ about(UP, facing + turned - turns)
    motion = replace(
        _with_cameras_moved(motion, held_back),
        pose=motion.pose.moved(held_back).with_parts({"pelvis": pelvis}),
    )
    ankles, at, parts, plants = _ankles(motion, spot, about(UP, facing), seated), motion.joints(), {}, []
    for side, ankle in ankles.items():
        foot = about(UP, facing + TOES_OUT * OUTWARD[side][0])
        hinge = apply(about(UP, KNEES_FOLLOW * turned) @ foot, LEFT)
        parts[f"thigh.{side}"], parts[f"shin.{side}"] = bend_limb(
            ankle - at[f"hip.{side}"], body.thigh, body.shin, hinge, 1
        )
        parts[f"foot.{side}"] = parts[f"toe.{side}"] = foot
        ball = point(ankle + foot @ FORWARD * body.ball - UP * body.ankle_height)
        plants += [
            Plant(side, float(motion.times[s][0]), float(motion.times[s][-1]), ball) for s in motion.stretches
        ]
    motion = replace(
        motion,
        pose=motion.pose.with_parts(parts),
        plants=tuple(sorted(plants, key=lambda plant: plant.start)),
        cautions=(*motion.cautions, *_sway_notes(held_back)),
    )
    return motion.placed(offset=-UP * plants[0].ball[2])


def _sway_notes(held_back: Array) -> list[Caution]:
    if (metres := float(norm(held_back).max())) < NOTED_METRES:
        return []
    message = (
        f"The performer goes {100 * metres:.0f} cm further than hips can over planted feet, so the camera "
        "makes that part of the move."
    )
    return [
        Caution("steps-left-out", message, "Add the steps by hand, or film the feet too.", round(metres, 2))
    ]


def _resting_arm(pose: Pose, side: Side, seated: bool) -> tuple[Array, Array]:
    """Return the upper arm and the forearm at rest. They hang by gravity, whatever the trunk's lean."""
    facing = about(UP, heading(pose["chest"]))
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
    assert motion.doubt is not None
    is_leg = [part.startswith("leg") for part in DOUBTED_PARTS[: motion.doubt.shape[1]]]
    doubt = np.where(is_leg, 0.0, motion.doubt)
    return replace(motion, doubt=doubt, confidence=trust_left(doubt))


def _with_hands_out_doubted(motion: Motion, track: Track) -> Motion:
    for side, knuckle in zip(SIDES, pairs("index"), strict=True):
        points = track.points[track.seen, knuckle]
        outside = ((points < 0) | (points > track.size)).any(1)
        motion = motion.doubting(f"hand.{side}", _along(motion, track, outside) > 0.5)
    return motion


def from_the_waist_up(motion: Motion, track: Track) -> Motion:
    """Replace all that the solve made of the legs and the floor."""
    seated = _is_seated(motion, track)
    leaning = tuple(c for c in motion.contacts if (c.kind, c.on) == ("hand", "support"))
    motion = _on_the_spot(replace(motion, framing="upper", plants=(), contacts=leaning))
    if not motion.other_cameras:  # which would show the depth
        motion = _with_arms_flatter(_with_steady_hips(motion, track, seated))
    motion = _with_resting_arms(_with_quiet_legs(motion, seated), track, seated)
    return with_clasps(_with_hands_out_doubted(_without_doubt_in_legs(motion), track))
