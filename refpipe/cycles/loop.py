"""One stride as a closed loop, and how it is laid out over the ground."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy.interpolate import CubicSpline, PchipInterpolator

from refpipe.body.holding.solve import with_feet_at
from refpipe.core import rotations
from refpipe.core.arrays import Array, Seconds
from refpipe.core.contacts import Contact, Ground
from refpipe.core.motion import SOLVED_PARTS, Motion
from refpipe.core.rotations import FORWARD, UP
from refpipe.core.skeleton import SIDES, Body, Pose
from refpipe.cycles.lengths import STEP_POSES

PHASES = 48
# Cycles laid out before and after the one that is keyed, so that smoothing sees no end.
SPARE_CYCLES = 3
# People surge by a fifth as they land. An engine that changes action there would show it as a lurch.
EVEN_SURGE = 0.07
WALKING_STANCE = 1.02  # cycles for which the two feet are down, added up; any less is a run


@dataclass(frozen=True)
class Loop:
    """A stride at even phases from the left foot's contact, with its travel along -Y taken out."""

    body: Body
    pose: Pose
    ankles: Array  # (phases, 2, 3)
    # The phases at which the left foot lifts, the right lands, and the right lifts (past 1, in a walk).
    footfalls: tuple[float, float, float]
    seconds: Seconds
    stride: float  # metres
    doubts: tuple[str, ...] = ()  # the parts that the footage did not show well

    @property
    def action(self) -> Literal["walk", "run"]:
        left_lifts, right_lands, right_lifts = self.footfalls
        return "run" if left_lifts + right_lifts - right_lands < WALKING_STANCE else "walk"

    def at(self, phases: Array) -> "Loop":
        def sample(values: Array) -> Array:
            closed = np.concatenate([values, values[:1]])
            return np.asarray(
                CubicSpline(np.linspace(0, 1, len(closed)), closed, bc_type="periodic")(phases % 1)
            )

        pose = Pose(sample(self.pose.hips), rotations.nearest(sample(self.pose.rotations)))
        return replace(self, pose=pose, ankles=sample(self.ankles))

    def turned(self, radians: float) -> "Loop":
        """Turn the body and its steps about the vertical. Its travel is still taken to be along -Y."""
        turn = rotations.about(UP, radians)
        pose = Pose(rotations.apply(turn, self.pose.hips), turn @ self.pose.rotations)
        return replace(self, pose=pose, ankles=rotations.apply(turn, self.ankles))

    def mirrored(self) -> "Loop":
        """Swap left and right, and start on what is now the left foot's contact."""
        left_lifts, right_lands, right_lifts = self.footfalls
        later = self.at(even_phases(len(self.ankles)) + right_lands)
        return replace(
            self,
            pose=later.pose.mirrored(),
            ankles=later.ankles[:, ::-1] * [-1, 1, 1],
            footfalls=(right_lifts - right_lands, 1 - right_lands, 1 + left_lifts - right_lands),
        )

    def timed(self, footfalls: tuple[float, float, float]) -> "Loop":
        """Move the footfalls to other phases. The body still travels evenly."""
        phases = even_phases(len(self.ankles))
        source = warp(phases, np.array([0, *footfalls]), np.array([0, *self.footfalls]))
        warped = self.at(source)
        # Each foot keeps its own timing, and its place on the ground under the body.
        ankles = []
        for column, (new, old) in enumerate(
            (([0, footfalls[0]], [0, self.footfalls[0]]), (footfalls[1:], self.footfalls[1:]))
        ):
            own = warp(phases, np.array(new), np.array(old))
            drift = own - phases + (np.mean(new) - np.mean(old))
            ankles.append(self.at(own).ankles[:, column] + np.outer(drift * self.stride, FORWARD))
            side = SIDES[column]
            warped = replace(
                warped,
                pose=warped.pose.with_parts(
                    {
                        f"{part}.{side}": self.at(own).pose[f"{part}.{side}"]
                        for part in ("thigh", "foot", "toe")
                    }
                ),
            )
        return replace(warped, ankles=np.stack(ankles, 1), footfalls=footfalls)

    def steadied(self, surge: float = EVEN_SURGE) -> "Loop":
        """Let the hips go no more than this share faster or slower than the stride does."""
        ahead = self.pose.hips[:, 1] - self.pose.hips[:, 1].mean()
        own = abs(np.roll(ahead, 1) - ahead).max() * len(ahead) / self.stride
        return replace(self, pose=self.pose.moved(np.outer(ahead * max(1 - surge / own, 0), FORWARD)))

    def stretched(self, stride: float) -> "Loop":
        """Take longer or shorter steps."""
        ankles = self.ankles.copy()
        centre = ankles[..., 1].mean(0)
        ankles[..., 1] = centre + (ankles[..., 1] - centre) * stride / self.stride
        # Feet that step sideways come as close together as they did, and never cross.
        before, after = (feet[:, 0, 1] - feet[:, 1, 1] for feet in (self.ankles, ankles))
        if (way := np.sign(before[0])) == np.sign(before).mean():
            ankles[..., 1] += way * ((way * before).min() - (way * after).min()) * np.array([0.5, -0.5])
        # Shorter steps dip less, or the knees would stay bent.
        dip = (self.pose.hips[:, 2].max() - self.pose.hips[:, 2]) * (self.action == "walk")
        pose = self.pose.moved(np.outer(dip * max(1 - (stride / self.stride) ** 2, 0), UP))
        return replace(self, pose=pose, ankles=ankles, stride=stride)


def even_phases(count: int = PHASES) -> Array:
    return np.arange(count) / count


def warp(phases: Array, knots: Array, targets: Array) -> Array:
    """Map phases smoothly, so that each knot lands on its target. Both repeat every cycle."""
    order = np.argsort(knots % 1)
    knots, targets = (knots % 1)[order], (targets - np.floor(knots))[order]
    rising = (
        (np.diff(knots, prepend=-1) > 1e-3)
        & (targets > np.maximum.accumulate(np.r_[-1, targets[:-1]]) + 1e-3)
        & (targets < targets[0] + 1)
    )
    laps = np.arange(-1, 3)[:, None]
    return np.asarray(
        PchipInterpolator((knots[rising] + laps).ravel(), (targets[rising] + laps).ravel())(phases)
    )


def mean_of(loops: list[Loop]) -> Loop:
    left_lifts, right_lands, right_lifts = np.mean([loop.footfalls for loop in loops], 0).tolist()
    timed = [loop.timed((left_lifts, right_lands, right_lifts)) for loop in loops]
    pose = Pose(
        np.mean([t.pose.hips for t in timed], 0),
        rotations.nearest(np.mean([t.pose.rotations for t in timed], 0)),
    )
    seconds, stride = np.mean([(loop.seconds, loop.stride) for loop in loops], 0).tolist()
    return Loop(
        loops[0].body, pose, np.mean([t.ankles for t in timed], 0), timed[0].footfalls, seconds, stride
    )


def symmetric(loop: Loop) -> Loop:
    limbs = {part.partition(".")[0] for part in loop.doubts}  # each is now half its twin
    doubts = tuple(part for part in SOLVED_PARTS if part.partition(".")[0] in limbs)
    return replace(mean_of([loop, loop.mirrored()]), doubts=doubts)


def on_frames(loop: Loop, frames: int) -> Loop:
    """Nudge each landing and lift-off onto a whole frame. A run keeps a frame in the air."""
    left_lifts, right_lands, right_lifts = loop.footfalls
    lands = min(max(int(right_lands * frames + 0.5), STEP_POSES), frames - STEP_POSES)

    def lift(landed: int, stance: float, other_lands: int, flies: bool) -> float:
        frame = landed + max(1, int(stance * frames + 0.51))
        return (
            max(min(frame, other_lands - 2), landed + 1) if flies else max(frame, other_lands + 1)
        ) / frames

    flies = loop.action == "run"
    return loop.timed(
        (
            lift(0, left_lifts, lands, flies),
            lands / frames,
            lift(lands, right_lifts - right_lands, frames, flies),
        )
    )


def laid_phases(frames: int, fps: float) -> Array:
    """Return the phases at which a cycle and its spares are sampled. Every frame is among them."""
    count = frames * max(2, 2 * int(np.ceil(40 / fps)))
    return np.arange(-SPARE_CYCLES * count, (SPARE_CYCLES + 1) * count + 1) / count


def lay_out(loop: Loop, frames: int, fps: float, lead: str, on: int = 1) -> Motion:
    """Repeat a loop over the ground. At time zero the leading foot lands, with the hips over the origin."""
    loop = on_frames(loop, frames // on)
    left_lifts, right_lands, right_lifts = loop.footfalls
    phases, seconds = laid_phases(frames, fps), frames / fps
    start = right_lands if lead == "R" else 0.0
    laid, travel = loop.at(phases + start), np.outer(phases * loop.stride, FORWARD)
    plants = [
        Contact((lap + lands - start) * seconds, (lap + lifts - start) * seconds, f"foot.{side}", Ground())
        for lap in range(-SPARE_CYCLES - 1, SPARE_CYCLES + 3)
        for side, lands, lifts in zip(SIDES, (0, right_lands), (left_lifts, right_lifts), strict=True)
        if lap + lifts - start > phases[0] and lap + lands - start < phases[-1]
    ]
    draft = Motion.of(loop.body, phases * seconds, laid.pose.moved(travel), tuple(plants))
    for part in loop.doubts:
        draft = draft.doubting(part, np.ones(len(phases), bool))
    return with_feet_at(draft, laid.ankles + travel[:, None])
