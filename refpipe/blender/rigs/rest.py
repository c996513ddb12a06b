"""A rig at rest, in refpipe's terms: its proportions, and how each part lies."""

from dataclasses import dataclass, replace

import bpy
import numpy as np

from refpipe.blender.rigs.girths import bulk_of, middle, trunk_girth, without_arms
from refpipe.blender.scene.skins import meshes_at_rest, unit_metres
from refpipe.body.clearance import Bulk
from refpipe.core.arrays import Array, across, norm, unit
from refpipe.core.caution import Caution
from refpipe.core.errors import RigError
from refpipe.core.rotations import FORWARD, LEFT, UP, about, from_up, heading
from refpipe.core.skeleton import LEG_METRES, SIDES, Body, Joints, Side

# An object's scales may differ by this share, which rounding in a file explains.
EVEN_SCALE = 0.01
# The cosine of the furthest that a trunk leans at rest: beyond 53 degrees it is not a standing figure's.
LEAST_UPRIGHT = 0.6
BELLY_SHARE = 0.44  # of the trunk, below the waist
LIKELY_LEG_METRES = 0.12, 4.0  # from a doll's to a giant's. A mistake of units is tenfold or more


@dataclass(frozen=True)
class Stance:
    placed: Array  # the matrix from the armature's space to the world's
    standing: Array  # the figure's left, back and up, as columns, in the armature's space


@dataclass(frozen=True)
class Rest:
    """Rotations are in the armature's own space; `body` and `bulk` are in the world's units."""

    body: Body
    bulk: Bulk
    parts: dict[str, Array]  # the rotation that each part of a `Pose` has when the rig is at rest
    ground: Array  # the point of the world on which the figure stands
    height: float  # from there to the top of its head, or of its hat
    lean: float  # radians by which the shoulders are ahead of the hips
    scale: float  # of the object
    turn: Array  # the object's rotation
    origin: Array  # and its place
    metres: float = 1.0  # in one unit of the world

    @property
    def real_body(self) -> Body:
        """The body in metres."""
        return self.body.scaled(self.metres)

    @property
    def matrix(self) -> Array:
        """From the armature's space to the world, as it was measured."""
        return np.block([[self.turn * self.scale, self.origin[:, None]], [np.eye(4)[3:]]])

    @property
    def standing(self) -> Array:
        """The figure's left, back and up, as columns."""
        return self.parts["pelvis"]

    @property
    def heading(self) -> float:
        """Radians by which the figure is turned, in the world, from facing -Y."""
        return float(heading(self.turn @ self.standing))


def _limb(points: list[Array], usual_hinge: Array, sign: int, least_bend: float) -> list[Array]:
    """Return the rest rotation of each bone along a limb, about the hinge that it is bent on."""
    bones = unit(np.diff(points, axis=0))
    bend = np.cross(bones[0], bones[1]) * sign
    return [from_up(-bone, bend if norm(bend) > least_bend else usual_hinge) for bone in bones]


def _side_parts(at: Joints, side: Side, least_bend: float) -> dict[str, Array]:
    arm = [at[f"{joint}.{side}"] for joint in ("upper_arm", "forearm", "hand", "knuckles")]
    upper_arm, forearm, hand = _limb(arm, np.cross(FORWARD, arm[2] - arm[0]), -1, least_bend)
    if f"index.{side}" in at and f"pinky.{side}" in at:
        first, last = at[f"index.{side}"], at[f"pinky.{side}"]
        along = unit((first + last) / 2 - arm[2])
        hand = from_up(-along, np.cross(across(first - last, along), along))
    leg = [at[f"{joint}.{side}"] for joint in ("thigh", "shin", "foot")]
    thigh, shin = _limb(leg, LEFT, 1, least_bend)
    x, y, _ = at[f"toe.{side}"] - leg[2]
    foot = about(UP, np.arctan2(x, -y))
    parts = {"clavicle": np.eye(3), "upper_arm": upper_arm, "forearm": forearm, "hand": hand}
    parts |= {"thigh": thigh, "shin": shin, "foot": foot, "toe": foot}
    return {f"{part}.{side}": rotation for part, rotation in parts.items()}


def _body(at: Joints, skin: Array, ahead: Array) -> Body:
    """Return the proportions in the armature's units. `ahead` is the way that the left foot points."""

    def length(start: str, end: str) -> float:
        return float(np.mean([norm(at[f"{end}.{side}"] - at[f"{start}.{side}"]) for side in SIDES]))

    collar, ankle, ball, heel = middle(at, "upper_arm"), at["foot.L"], at["toe.L"], at["heel.L"]
    trunk = float(norm(collar - middle(at, "thigh")))
    body = Body(
        hip_width=float(norm(at["thigh.L"] - at["thigh.R"])),
        thigh=length("thigh", "shin"),
        shin=length("shin", "foot"),
        ankle_height=ankle[2] - heel[2],
        heel=(ankle - heel) @ ahead,
        ball=(ball - ankle) @ ahead,
        ball_height=ball[2] - heel[2],
        toe=(at["tip.L"] - ball) @ ahead,
        belly=BELLY_SHARE * trunk,
        ribs=(1 - BELLY_SHARE) * trunk,
        shoulder_width=float(norm(at["upper_arm.L"] - at["upper_arm.R"])),
        neck=at["head"][2] - collar[2],
        head=float(norm(at["crown"] - at["head"])),
        upper_arm=length("upper_arm", "forearm"),
        forearm=length("forearm", "hand"),
        hand=length("hand", "knuckles"),
    )
    wide, deep = trunk_girth(skin, at)
    return replace(body, trunk_width=float(wide), trunk_depth=float(deep))


def _even_scale(name: str, placed: Array) -> Array:
    scales = norm(placed[:3, :3].T)
    if np.ptp(scales) > EVEN_SCALE * scales.max() or np.linalg.det(placed[:3, :3]) <= 0:
        raise RigError(
            f"'{name}' is scaled unevenly or mirrored.", "Apply its scale (Object > Apply > Scale) and save."
        )
    return scales


def odd_size(name: str, body: Body) -> list[Caution]:
    """Warn of a figure, in metres, that was more likely saved in the wrong units than meant to be so."""
    if LIKELY_LEG_METRES[0] <= body.leg <= LIKELY_LEG_METRES[1]:
        return []
    message = (
        f"The legs of '{name}' are {body.leg:.3g} m long, and a person's are about {LEG_METRES} m, so "
        f"its speeds, strides and exports are {body.leg / LEG_METRES:.3g} times a person's."
    )
    advice = "Unless it is meant to be that size, scale it in Blender or correct the Unit Scale, and save."
    return [Caution("odd-size", message, advice, round(body.leg, 4))]


def quadruped(name: str) -> RigError:
    return RigError(
        f"'{name}' does not stand upright at rest: it looks like a quadruped.",
        "refpipe keys human figures only: give it a character that stands on two legs.",
    )


def measure(armature: bpy.types.Object, landmarks: Joints, stance: Stance, least_bend: float) -> Rest:
    """Measure a rig from its `landmarks`, in the armature's space.

    Those are `head` and `crown`, and for each side where these start: `thigh`, `shin`, `foot`, `toe`,
    `upper_arm`, `forearm` and `hand`; the `heel` on the floor, the toe's `tip` and the `knuckles`; and the
    knuckles of `index` and `pinky`, if it has them. A limb that is bent at rest by more than the angle whose
    sine is `least_bend` shows its own hinge.
    """
    placed, standing = stance.placed, stance.standing
    scales = _even_scale(armature.name, placed)
    at = {name: point @ standing for name, point in landmarks.items()}
    trunk = middle(at, "upper_arm") - middle(at, "thigh")
    if unit(trunk)[2] < LEAST_UPRIGHT:
        raise quadruped(armature.name)
    parts = dict.fromkeys(("pelvis", "chest", "neck", "head"), np.eye(3))
    for side in SIDES:
        parts |= _side_parts(at, side, least_bend)
    meshes = [mesh @ standing for mesh in meshes_at_rest(armature)]
    armless = without_arms(meshes, at)
    body = _body(at, armless, parts["foot.L"] @ FORWARD)
    top = max(mesh[:, 2].max(initial=at["crown"][2]) for mesh in (armless, *meshes))
    return Rest(
        body=body.scaled(float(scales.mean())),
        bulk=bulk_of(armless, at).scaled(float(scales.mean())),
        parts={part: standing @ rotation for part, rotation in parts.items()},
        ground=placed[:3, 3] + UP * at["heel.L"][2] * scales.mean(),
        height=float((top - at["heel.L"][2]) * scales.mean()),
        lean=float(np.arctan2(-trunk[1], trunk[2])),
        scale=float(scales.mean()),
        turn=placed[:3, :3] / scales,
        origin=placed[:3, 3],
        metres=unit_metres(armature),
    )
