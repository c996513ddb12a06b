"""Legs that the picture does not show: planted in a plain stance, under hips that stay within its reach."""

from dataclasses import replace

import numpy as np

from refpipe.body.holding.solve import with_feet_at
from refpipe.body.limbs import LONGEST_REACH
from refpipe.core.arrays import Array, norm, unit
from refpipe.core.caution import Caution
from refpipe.core.contacts import Contact, Ground, in_order
from refpipe.core.filmed.framing import shown
from refpipe.core.filmed.track import Track
from refpipe.core.motion import Motion
from refpipe.core.rotations import FORWARD, UP, about, heading
from refpipe.core.scene import Scene
from refpipe.core.skeleton import OUTWARD, SIDES

SEATED_THIGH = np.radians(50)  # from the vertical
UNSEEN_DROP = 0.1  # the sine of the slope of seated thighs that the picture does not show
# The stance: each ankle this many hip widths from the middle, and its toes turned out.
STANCE_WIDTH, TOES_OUT = 0.75, np.radians(8)
# Over planted feet the hips can go this many legs to a side, and the pelvis can turn this far. The spine can
# take up as much of a turn again.
FURTHEST_SWAY, PELVIS_TURN = 0.33, np.radians(45)
KNEES_FOLLOW = 0.4  # of the pelvis's turn
NOTED_METRES = 0.05  # of sway that is left out


def _thigh_drop(motion: Motion) -> float:
    """Return the sine of the thighs' usual slope: 1 when they hang."""
    return float(unit(np.median([motion.pose[f"thigh.{side}"][..., 2] for side in SIDES], (0, 1)))[2])


def is_seated(motion: Motion, track: Track) -> bool:
    """Legs that are out of sight are taken to stand, since a lap would be in the way of hanging hands."""
    return bool(shown(track, "knee").mean() > 0.5 and _thigh_drop(motion) < np.cos(SEATED_THIGH))


def _stance_heading(turns: Array) -> float:
    """Face the feet the usual way of the pelvis, or as near it as leaves the furthest turn possible."""
    most = 2 * PELVIS_TURN
    if np.ptp(turns) > 2 * most:
        return float(turns.max() + turns.min()) / 2
    return float(np.clip(np.median(turns), turns.max() - most, turns.min() + most))


def _within_sway(hips: Array, furthest: float) -> tuple[Array, Array]:
    """Return the spot that is stood on, and the move that keeps the hips within reach of it."""
    over_ground = hips * [1, 1, 0]
    spot = (over_ground.min(0) + over_ground.max(0)) / 2
    sway = over_ground - spot
    return spot, unit(sway) * np.minimum(furthest - norm(sway), 0)[:, None]


def _ankles(motion: Motion, spot: Array, stance: Array, seated: bool) -> Array:
    """Place the ankles: under the knees of someone seated, else as low as the legs can always reach."""
    body, at, lowest = motion.body, motion.joints(), []
    if seated:
        drop = max(seen, 0.0) if (seen := _thigh_drop(motion)) < np.cos(SEATED_THIGH) else UNSEEN_DROP
        spot = spot + stance @ FORWARD * body.thigh * np.sqrt(1 - drop**2)
        lowest.append(np.median(at["hips"][:, 2]) - drop * body.thigh - body.shin)
    places = np.array([spot + stance @ OUTWARD[side] * body.hip_width * STANCE_WIDTH for side in SIDES])
    for side, place in zip(SIDES, places, strict=True):
        hip = at[f"hip.{side}"]
        # A quiet knee stays a little softer than the straightest.
        reach = np.sqrt(np.maximum((LONGEST_REACH**4 * body.leg) ** 2 - norm((hip - place)[:, :2]) ** 2, 0))
        lowest.append((hip[:, 2] - reach).max())
    return np.asarray(places + UP * max(lowest))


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


def with_quiet_legs(scene: Scene, seated: bool) -> Scene:
    """Replace all that the solve made of the legs and the floor."""
    motion, turns = scene.lead, np.unwrap(heading(scene.lead.pose["pelvis"]))
    facing = _stance_heading(turns)
    turned = (turns - facing).clip(-PELVIS_TURN, PELVIS_TURN)
    spot, held_back = _within_sway(motion.pose.hips, FURTHEST_SWAY * motion.body.leg)
    ankles = _ankles(replace(motion, pose=motion.pose.moved(held_back)), spot, about(UP, facing), seated)
    # The pelvis turns about its own axis, so that the trunk keeps its lean.
    parts = {"pelvis": motion.pose["pelvis"] @ about(UP, facing + turned - turns)}
    for side in SIDES:
        parts[f"foot.{side}"] = foot = about(UP, facing + TOES_OUT * OUTWARD[side][0])
        parts[f"thigh.{side}"] = about(UP, KNEES_FOLLOW * turned) @ foot
    plants = (
        Contact(float(motion.times[stretch][0]), float(motion.times[stretch][-1]), f"foot.{side}", Ground())
        for stretch in motion.stretches
        for side in SIDES
    )
    to_floor = UP * (motion.body.ankle_height - ankles[0, 2])
    draft = replace(motion, pose=motion.pose.moved(held_back).with_parts(parts)).placed(offset=to_floor)
    draft = replace(
        draft,
        contacts=in_order([*plants, *draft.contacts]),
        cautions=(*motion.cautions, *_sway_notes(held_back)),
    )
    cameras = (camera.at(motion.times).moved(held_back + to_floor) for camera in scene.cameras)
    return Scene((with_feet_at(draft, np.tile(ankles + to_floor, (len(turns), 1, 1))),), tuple(cameras))
