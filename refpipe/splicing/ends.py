"""How the body stands and moves on each frame that a stretch may be cut on."""

from dataclasses import dataclass, fields, replace

import numpy as np

from refpipe.body.feet import ankle_over_ball, flat_foot, roll_of
from refpipe.core.arrays import Array, Seconds, interpolate, norm, smooth
from refpipe.core.contacts import covered
from refpipe.core.motion import Motion
from refpipe.core.rotations import UP, about, apply, heading, wrapped
from refpipe.core.skeleton import SIDES, Side, joints, sided

# The joints by which two poses are compared. The legs follow the feet.
UPPER = ("hips", "collar", "crown", *sided(("elbow", "wrist")))
# The parts other than feet that can bear the body, the heaviest first, and the joint of each.
BEARING = {"hips": "hips", "trunk": "collar", "knee.L": "knee.L", "knee.R": "knee.R"} | {
    f"hand.{side}": f"wrist.{side}" for side in SIDES
}
BESIDE: Seconds = 0.5  # what a seam is judged against, on either side
FACING_BLUR, COURSE_BLUR = 0.2, 0.45  # seconds
# A body that goes this fast, within this many radians of the way it faces, is aimed by its travel.
UNDER_WAY_MPS, AHEAD = 0.5, 0.45


def under_ball(motion: Motion, side: Side, slope: Array | float = 0.0) -> Array:
    """Return, at each sample, the point of the ground that a foot would be standing on."""
    foot = motion.pose[f"foot.{side}"]
    flat = flat_foot(foot, slope)
    return np.asarray(
        motion.joints()[f"ankle.{side}"] - ankle_over_ball(motion.body, flat, roll_of(foot, flat))
    )


def fastest(motion: Motion, names: tuple[str, ...], frames: Array, fps: float) -> Array:
    """Return each joint's top speed over (..., n) neighbouring frames."""
    at = joints(motion.body, motion.at(frames / fps))
    paths = np.stack([at[name] for name in names], -2)
    return np.asarray(norm(np.diff(paths, axis=-3)).max(-2) * fps)


def _facing(motion: Motion) -> Array:
    turn = np.unwrap(heading(motion.pose["pelvis"] + motion.pose["chest"]))
    turn = smooth(turn, FACING_BLUR / motion.step)
    velocity = smooth(np.gradient(motion.pose.hips, motion.times, axis=0), COURSE_BLUR / motion.step)
    off = wrapped(np.arctan2(velocity[:, 0], -velocity[:, 1]) - turn)
    return np.asarray(turn + off * (norm(velocity[:, :2]) > UNDER_WAY_MPS) * (abs(off) < AHEAD))


def level_at(motion: Motion, time: Seconds) -> float:
    """Return the height of the ground that is stood on nearest to a moment."""
    nearest = min(motion.plants, key=lambda plant: max(plant.start - time, time - plant.end), default=None)
    return nearest.target.ball[2] if nearest else 0.0


@dataclass(frozen=True)
class Ends:
    """One row for each cut. Places and speeds are from its own `origin`, as if it faced -Y."""

    frame: Array
    moved: Array  # seconds from the frame that was asked for
    facing: Array
    origin: Array  # on the ground under the hips
    points: Array  # (cuts, UPPER, 3)
    velocities: Array
    fastest: Array  # (cuts, UPPER) in the part of the stretch that is BESIDE the cut
    fastest_knees: Array  # (cuts, 2)
    fastest_feet: Array
    balls: Array  # (cuts, 2, 3) `under_ball`
    ball_velocities: Array
    toes: Array  # (cuts, 2) the heading of each foot
    planted_for: Array  # (cuts, 2) seconds into the stretch, or below zero for a foot in the air
    resting: Array  # (cuts, BEARING)
    rests: Array  # (cuts, BEARING, 3)

    @classmethod
    def of(cls, motion: Motion, cuts: Array, fps: float, at_the_end: bool) -> "Ends":
        """The first of the `cuts` is the one that was asked for."""
        times, inward = cuts / fps, -1 if at_the_end else 1
        near = motion.part(
            slice(*np.searchsorted(motion.times, times[0] + 3 * COURSE_BLUR * np.array([-1, 1])))
        )
        at, facing = near.joints(), np.interp(times, near.times, _facing(near))
        levels = [level_at(motion, time) for time in times]
        origin, back = near.at(times).hips * [1, 1, 0] + np.outer(levels, UP), about(UP, -facing)[:, None]

        def local(paths: list[Array]) -> tuple[Array, Array]:
            now, within = (
                interpolate(when, near.times, np.stack(paths, 1))
                for when in (times, times + inward * near.step)
            )
            return apply(back, now - origin[:, None]), apply(back, (within - now) * inward / near.step)

        plants = [[motion.plant_at(side, time) for side in SIDES] for time in times]
        lasts = [
            [max(0, ((one.start if at_the_end else one.end) - time) * inward) if one else -1 for one in pair]
            for pair, time in zip(plants, times, strict=True)
        ]
        beside = cuts[:, None] + inward * np.arange(max(1, round(BESIDE * fps)) + 1)
        toes = np.column_stack([heading(near.at(times)[f"foot.{side}"]) for side in SIDES])
        return cls(
            cuts,
            times - times[0],
            facing,
            origin,
            *local([at[joint] for joint in UPPER]),
            fastest(near, UPPER, beside, fps),
            fastest(near, ("knee.L", "knee.R"), beside, fps),
            fastest(near, ("ankle.L", "ankle.R"), beside, fps),
            *local([under_ball(near, side) for side in SIDES]),
            wrapped(toes - facing[:, None]),
            np.array(lasts, float),
            np.column_stack([covered((c for c in near.rests if c.part == part), times) for part in BEARING]),
            local([at[joint] for joint in BEARING.values()])[0],
        )

    @property
    def planted(self) -> Array:
        return self.planted_for >= 0

    def __getitem__(self, rows: Array) -> "Ends":
        return Ends(*(getattr(self, field.name)[rows] for field in fields(self)))

    def turned(self, radians: Array) -> "Ends":
        turn = about(UP, radians)[:, None]
        names = "points", "velocities", "balls", "ball_velocities", "rests"
        return replace(
            self,
            facing=self.facing - radians,
            toes=self.toes + radians[:, None],
            **{name: apply(turn, getattr(self, name)) for name in names},
        )
