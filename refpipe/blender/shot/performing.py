"""A motion as a rig performs it in a shot."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from refpipe.blender.cast.performing import among_others
from refpipe.blender.keying.declared import held_on
from refpipe.blender.keying.performance import Performance
from refpipe.blender.rigs.protocol import Rig
from refpipe.blender.scene.skins import skin_at_rest
from refpipe.blender.shot.handing_over import between_its_loops
from refpipe.blender.shot.scenery import Solid
from refpipe.blender.shot.seam_keys import inside
from refpipe.blender.shot.staging import Opening, Staging
from refpipe.body.flesh import FLESH
from refpipe.body.staging.fit import Fitted, Shot, fitted, fitted_over
from refpipe.body.staging.riding import Mount
from refpipe.body.staging.seams import Seam
from refpipe.body.staging.stance import Stance, Standing
from refpipe.body.staging.touches import Things
from refpipe.core.arrays import Array
from refpipe.core.blocking import Blocking
from refpipe.core.caution import Caution
from refpipe.core.motion import Motion
from refpipe.core.options import Options, rig_parts, travels
from refpipe.core.rotations import UP, heading
from refpipe.core.scene import Scene
from refpipe.core.skeleton import SIDES, Pose
from refpipe.results.blocked import Blocked

# A seat bears on the skin behind the top of the thighs, down this share of them. A percentile leaves out a
# tail or a scabbard, and limits, in legs, a cloak.
SAT_ON, SEAT_PERCENTILE, SEAT_DEPTHS, FEWEST_POINTS = 0.5, 90, (0.06, 0.25), 8


@dataclass(frozen=True)
class Staged:
    shown: Performance  # in the world, as the shot plays it
    keyed: Performance  # where it is with the rig's root at rest, and its object where that is now
    warnings: Sequence[Caution] = ()
    notes: Sequence[Caution] = ()


def _seat(rig: Rig) -> float:
    """Return the metres from the hip joints to what the character sits on."""
    rest, bones = rig.rest, rig.armature.data.bones
    hips = np.mean([bones[rig.joints[f"thigh.{side}"]].head_local for side in SIDES], 0)
    _, back, up = ((skin_at_rest(rig.armature) - hips) @ rest.standing * rest.scale).T
    if len(behind := back[(up < 0) & (up > -SAT_ON * rest.body.thigh) & (back > 0)]) < FEWEST_POINTS:
        return FLESH["hip"] * rest.real_body.leg
    depth = np.clip(np.percentile(behind, SEAT_PERCENTILE), *np.multiply(SEAT_DEPTHS, rest.body.leg))
    return float(depth * rest.metres)


@dataclass(frozen=True)
class _Frame:
    """What the fit works in: metres, over the level at which the take starts."""

    metres: float
    level: float  # in the world's units

    def points(self, points: Array) -> Array:
        return (points - UP * self.level) * self.metres

    def pose(self, pose: Pose) -> Pose:
        return Pose(self.points(pose.hips), pose.rotations)

    def standing(self, one: Standing) -> Standing:
        return Standing(self.pose(one.pose), (one.level - self.level) * self.metres)

    def matrix(self, matrix: Array) -> Array:
        moved = np.diag([*[self.metres] * 3, 1])
        moved[2, 3] = -self.level * self.metres
        return np.asarray(moved @ matrix)


def _origin(scene: Scene, blocking: Blocking, staging: Staging, options: Options) -> tuple[float, Array]:
    """Return the turn and the move that take a scene from the world's origin to its place in the shot."""
    if not staging.opening:
        return staging.origin.turn, staging.origin.place
    own, wanted = Stance.at(scene.lead, blocking.keys[0].pose_time), staging.opening.start.stance
    if options.heading is not None:
        wanted = replace(wanted, turn=own.turn + staging.origin.turn)
    turn, offset = own.way_to(wanted)
    return turn, offset if options.at is None else staging.origin.place


def _seams(blocking: Blocking, own: tuple[int, int], opening: Opening, frame: _Frame) -> list[Seam]:
    times = {key.frame: key.time if key.kind == "hold" else key.pose_time for key in blocking.keys}
    ends = (opening.start, opening.frames[0], own[0]), (opening.end, opening.frames[-1], own[1])
    return [
        Seam(frame.standing(other), times[seam], times[free])
        for other, seam, free in ends
        if other and times[seam] != times[free]
    ]


def _mount(rig: Rig, blocking: Blocking, opening: Opening, under: Pose) -> Mount:
    times = np.maximum.accumulate(blocking.time_of(np.array(opening.frames)))
    return Mount(Motion.of(rig.rest.real_body, times, under), rig_parts(opening.parts), rig.centre_share)


def _fit(rig: Rig, own: Performance, staging: Staging) -> tuple[Fitted, Blocking, _Frame]:
    """`own` starts at the world's origin."""
    opening, options = staging.opening, own.options
    blocking, own_frames = inside(own.blocking, opening) if opening else (own.blocking, (0, 0))
    turn, offset = _origin(own.scene, blocking, staging, options)
    frame = _Frame(rig.rest.metres, float(offset[2]))
    scene = own.scene.placed(turn, frame.points(offset), frame.metres)
    meshes = {name: Solid(rig.armature, name, frame.matrix(one)) for name, one in staging.things.items()}
    may_move = not opening and options.at is None
    shot = Shot(
        Things(meshes, _seat(rig.character) if meshes else 0.0),
        meshes.get(staging.ground or ""),
        _seams(blocking, own_frames, opening, frame) if opening else (),
        may_move,
        may_move and options.heading is None,
        frame.standing(opening.start).level if opening and options.at is None else None,
    )
    if opening and opening.under:
        return (
            fitted_over(scene, shot, _mount(rig, blocking, opening, frame.pose(opening.under))),
            blocking,
            frame,
        )
    return fitted(scene, shot), blocking, frame


def staged(rig: Rig, blocked: Blocked, move: int, staging: Staging | None) -> Staged:
    if blocked.cast:
        performance, warnings = among_others(rig, blocked, staging)
        return Staged(performance, performance, warnings)
    scene, blocking, rest = blocked.scene(move), blocked.moves[move].blocking, rig.rest
    options = replace(blocked.options, parts=staging.opening.parts if staging and staging.opening else ())
    if not (staging and (staging.opening or staging.things)):
        performance = Performance.of(scene, blocking, rest, options)
        if blocking.handover:
            performance = between_its_loops(rig, performance, blocking.handover, blocked.folder)
        return Staged(performance, performance)
    if not travels(options.parts):
        options = replace(options, arms="fk", legs="fk", in_place=False)
    own = Performance.of(scene, blocking, rest, replace(options, at=(0, 0, 0), heading=0))
    fit, blocking, frame = _fit(rig, replace(own, options=options), staging)
    scene = fit.scene.placed(0, UP * frame.level, 1 / frame.metres)
    floor = min((plant.target.ball[2] for plant in scene.lead.plants), default=frame.level)
    shown = Performance(scene, blocking, options, floor, fit.banks, fit.rough)
    back = rest.matrix @ np.linalg.inv(staging.carrier)
    return Staged(shown, shown.placed(float(heading(back[:3, :3])), back[:3, 3]), fit.warnings, fit.notes)


def as_keyed(rig: Rig, blocked: Blocked, move: int = 0) -> Performance:
    """Return a move as it was keyed into the rig's present action."""
    return held_on(rig, staged(rig, blocked, move, Staging.on(rig.armature)).keyed)
