"""Ease a motion out of the pose that comes before it, or into the one that follows."""

from dataclasses import dataclass, replace

import numpy as np

from refpipe.body.feet import ankle_over_ball, flat_foot, roll_of
from refpipe.body.staging.stance import Stance, Standing
from refpipe.body.staging.steps import Draft, plants_of, with_plants
from refpipe.body.staging.touches import cut_out
from refpipe.core.arrays import Array, Seconds, ease, interpolate, norm
from refpipe.core.contacts import Contact, Ground, Span, in_order, point
from refpipe.core.motion import Motion
from refpipe.core.rotations import UP, from_vector, inverse, mix, to_vector
from refpipe.core.skeleton import SIDES, Body, Pose, Side, joints, sided

# In legs: a foot this near the ground is down, and one this near its place needs no step.
DOWN, IN_PLACE = 0.025, 0.008
LIFT, FULL_STEP = 0.05, 0.15  # a step that is this long lifts the foot this high, and a shorter one less
LONG_AGO: Seconds = 10.0


@dataclass(frozen=True)
class Seam:
    other: Standing  # the pose that the motion must have there, wherever it then stands
    time: Seconds
    free_from: Seconds  # from there on, or up to there, the motion is its own

    def share(self, times: Array) -> Array:
        """Return how far through the easing each time is: 0 at the seam, and 1 where that is over."""
        return np.asarray((times - self.time) / (self.free_from - self.time))

    def span(self, first: float, last: float) -> Span:
        return Span(*sorted(self.time + share * (self.free_from - self.time) for share in (first, last)))

    def up_to(self, share: float) -> Span:
        return self.span(-LONG_AGO, share)


def _ball_under(body: Body, pose: Pose, side: Side) -> Array:
    foot = pose[f"foot.{side}"]
    flat = flat_foot(foot)
    return np.asarray(joints(body, pose)[f"ankle.{side}"] - ankle_over_ball(body, flat, roll_of(foot, flat)))


def _is_down(body: Body, pose: Pose, side: Side, level: float) -> bool:
    return bool(_ball_under(body, pose, side)[2] - level < DOWN * body.leg)


def _stepping_order(draft: Draft, seam: Seam, other: Pose, level: float) -> list[Side]:
    """A foot that is in the air goes first, and else the one that has further to go."""
    motion, at = draft.motion, joints(draft.motion.body, other)
    bound_for = interpolate((seam.time + seam.free_from) / 2, motion.times, draft.ankles)
    far = {
        side: float(norm(place - at[f"ankle.{side}"])) for side, place in zip(SIDES, bound_for, strict=True)
    }
    return sorted(SIDES, key=lambda side: (_is_down(motion.body, other, side, level), -far[side]))


def _stepped(draft: Draft, seam: Seam, other: Pose, level: float, side: Side, start: float) -> Draft:
    """Keep a foot where the other pose has it until a share of the easing, and then step to the motion's."""
    motion, column = draft.motion, SIDES.index(side)
    body, path = motion.body, draft.ankles[:, column]
    ankle, ball = joints(body, other)[f"ankle.{side}"], _ball_under(body, other, side)
    apart = float(norm(ankle - interpolate(seam.time, motion.times, path))) / body.leg
    if apart < IN_PLACE and motion.plant_at(side, seam.time):
        return draft
    is_down = _is_down(body, other, side, level)
    start, end = start * is_down, start * is_down + 0.5
    gone = ((seam.share(motion.times) - start) / (end - start)).clip(0, 1)
    lift = LIFT * body.leg * min(apart / FULL_STEP, 1) * np.sin(np.pi * gone) * is_down
    ankles = draft.ankles.copy()
    ankles[:, column] = ankle + (path - ankle) * ease(gone)[:, None] + np.outer(lift, UP)
    turns = {part: mix(other[part], motion.pose[part], ease(gone)) for part in sided(("foot", "toe"), side)}
    plants = [plant for plant in motion.plants if plant.side != side]
    plants += cut_out(plants_of(motion.plants, side), seam.up_to(end))
    if is_down:
        stays = seam.up_to(start)
        plants.append(Contact(stays.start, stays.end, f"foot.{side}", Ground(point(ball))))
    return Draft(with_plants(replace(motion, pose=motion.pose.with_parts(turns)), plants), ankles)


def _body_eased(motion: Motion, seam: Seam, other: Pose) -> Motion:
    own, left = motion.at(seam.time), 1 - ease(seam.share(motion.times))
    beyond = seam.share(motion.times) < -motion.step / abs(seam.free_from - seam.time)
    unlike = to_vector(other.rotations @ inverse(own.rotations))
    rotations = from_vector(unlike * left[:, None, None]) @ motion.pose.rotations
    pose = Pose(motion.pose.hips + np.outer(left, other.hips - own.hips), rotations)
    pose.hips[beyond], pose.rotations[beyond] = other.hips, other.rotations  # or it would drag its feet there
    holds = cut_out([one for one in motion.contacts if one not in motion.plants], seam.up_to(1))
    return replace(motion, pose=pose, contacts=in_order([*motion.plants, *holds]))


def upper_eased(motion: Motion, seam: Seam) -> Motion:
    """Ease a motion whose feet will not be used."""
    return _body_eased(motion, seam, seam.other.on(Stance.at(motion, seam.time)))


def eased(draft: Draft, seam: Seam, stance: Stance) -> Draft:
    """Give a motion the other pose at its seam, in this stance. Its feet step there one after the other."""
    other, feet = seam.other.on(stance), sided(("foot", "toe"))
    motion = _body_eased(draft.motion, seam, other)
    pose = motion.pose.with_parts({part: draft.motion.pose[part] for part in feet})
    draft = replace(draft, motion=replace(motion, pose=pose))
    level = float(stance.place[2])
    for side, start in zip(_stepping_order(draft, seam, other, level), (0, 0.5), strict=True):
        draft = _stepped(draft, seam, other, level, side, start)
    return draft
