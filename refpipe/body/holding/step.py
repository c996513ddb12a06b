"""One round of the solver: the least and smoothest change of pose that grants some wishes.

The unknowns are an animator's controls. The hips move, the pelvis and the chest turn, and each limb swings,
bends, and tips its hand or foot. Every other part keeps its turn in the world.
"""

from dataclasses import dataclass

import numpy as np

from refpipe.body.limbs import LIMBS, LONGEST_REACH, Limb, with_reach
from refpipe.core.arrays import Array, Seconds, dot, norm, runs, smooth, unit
from refpipe.core.motion import Motion
from refpipe.core.rotations import UP, about, crossing, from_vector
from refpipe.core.skeleton import Pose

# The columns of a change: three each for the hips, the pelvis and the chest, and five for each limb.
HIPS, PELVIS, CHEST = slice(0, 3), slice(3, 6), slice(6, 9)
LIMB_COLUMNS = {limb: 9 + 5 * number for number, limb in enumerate(LIMBS)}
SWING, BEND, TIP = np.arange(3), 3, 4  # from a limb's first
MET = 0.4  # of its slack: a wish that is granted so nearly is met
REACHES: Seconds = 0.3  # no wish changes the pose further away than this
SETTLES: Seconds = 0.07  # a change fades over about this long, once nothing asks for it
AT_ONCE = 512  # samples, which keeps a long shot's products small
REBOUND = 0.5  # of a change that reverses the last is left out, or a pose could swing to and fro for ever
LARGEST_CHANGE = 0.5  # radians or legs in one round, so that wishes which clash cannot throw the body about


@dataclass(frozen=True)
class Give:
    """How readily each control changes, in legs or radians."""

    hips: float
    trunk: float
    swing: float
    bend: float
    tip: float
    blur: Seconds = 0.0  # of the change, which then leaves whatever is abrupt in a wish to a later round
    is_late: bool = False  # what is still unmet by now is out of reach
    is_last: bool = False  # and by now nothing else may stand in the way of what the animator declared

    def columns(self) -> Array:
        limb = [*[self.swing] * 3, self.bend, self.tip]
        return np.array([*[self.hips] * 3, *[self.trunk] * 6, *limb * len(LIMBS)])


class Step:
    """Terms make wishes of it. Lengths go in and out in the motion's own units."""

    def __init__(self, motion: Motion, give: Give, before: Array | None = None) -> None:
        """Given the `change` of the round `before`, one that would undo it goes only part of the way."""
        self.motion, self.at, self.give, self.change = motion, motion.joints(), give, before
        self._scales, count = give.columns(), len(motion.times)
        self._stiffness = np.ones((count, len(self._scales)))
        self._normal = np.zeros((count, len(self._scales), len(self._scales)))
        self._pull, self._unmet = np.zeros((count, len(self._scales))), np.zeros(count, bool)
        self._bends = {limb: limb.bend_axis(motion.pose) for limb in LIMBS}

    def _tip_axis(self, limb: Limb, when: Array | slice) -> Array:
        """A foot tips about its ankle's hinge, and a hand straight up or down."""
        end = self.motion.pose[limb.end][when]
        return end[..., 0] if limb.is_leg else unit(np.cross(UP, end[..., 2]))

    def rows(self, joint: str, when: Array, alone: bool = False) -> Array:
        """Return (k, 3, columns): how a joint moves with each control; or, `alone`, with its limb's."""
        at, leg = self.at, self.motion.body.leg
        point = at[joint][when]
        rows = np.zeros((len(point), 3, len(self._scales)))
        limb = next((limb for limb in LIMBS if joint in limb.carries), None)
        root = at[limb.root][when] if limb else at["collar"][when] if joint == "skull" else point
        if not alone:
            rows[..., HIPS] = np.eye(3) * leg
            on_pelvis = limb.is_leg if limb else joint.startswith("hip") or joint == "waist"
            waist = root if on_pelvis else at["waist"][when]
            rows[..., PELVIS], rows[..., CHEST] = crossing(at["hips"][when] - waist), crossing(waist - root)
        if limb:
            first, middle, wrist = LIMB_COLUMNS[limb], at[limb.middle][when], at[limb.last][when]
            carried = wrist if joint in limb.beyond else point
            rows[..., first + SWING] = crossing(root - carried)
            rows[..., first + BEND] = np.cross(self._bends[limb][when], (middle - root) - (carried - middle))
            rows[..., first + TIP] = np.cross(self._tip_axis(limb, when), point - carried)
        return rows

    def wish(self, when: Array, rows: Array, gaps: Array, slack: float) -> None:
        """Ask that (k, r, columns) `rows` move by (k, r) `gaps`. Of two that clash, less `slack` wins."""
        leg = self.motion.body.leg
        weighed = rows * self._scales / (slack * leg)
        for some in (slice(first, first + AT_ONCE) for first in range(0, len(when), AT_ONCE)):
            self._normal[when[some]] += weighed[some].swapaxes(1, 2) @ weighed[some]
        self._pull[when] += (gaps[:, None] @ weighed)[:, 0] / (slack * leg)
        self._unmet[when] |= norm(gaps) > MET * slack * leg

    def wish_along(self, when: Array, rows: Array, way: Array, gaps: Array, slack: float) -> None:
        """Ask that a point go this far along a unit direction, whatever else it does."""
        self.wish(when, way[..., None, :] @ rows, gaps[:, None], slack)

    def restrain_tip(self, limb: Limb, when: Array, freedom: Array | float) -> None:
        """Leave a hand or a foot only this share of its give."""
        self._stiffness[when, LIMB_COLUMNS[limb] + TIP] = 1 / (np.square(freedom) + 1e-12)

    def _lock_straight_limbs(self) -> None:
        """A limb that is pulled at its full reach cannot give, so the trunk must."""
        for limb, first in LIMB_COLUMNS.items():
            span = self.at[limb.last] - self.at[limb.root]
            straight = norm(span) > 0.9999 * LONGEST_REACH * sum(limb.lengths(self.motion.body))
            self._stiffness[straight & self._unmet & (self._pull[:, first + BEND] < 0), first + BEND] = 1e12

    def solved(self) -> Pose | None:
        """Return the pose after the change, or None if every wish was met already."""
        motion = self.motion
        if not self._unmet.any():
            return None
        self._lock_straight_limbs()
        around = round(REACHES / motion.step)
        near = np.convolve(self._unmet, np.ones(2 * around + 1))[around:-around] > 0
        change, tie = np.zeros_like(self._pull), (SETTLES / motion.step) ** 2
        np.einsum("nii->ni", self._normal)[:] += self._stiffness
        for stretch in motion.stretches:
            for first, stop in runs(near[stretch]):
                window = slice(stretch.start + first, stretch.start + stop)
                ends_fixed = first > 0, window.stop < stretch.stop
                change[window] = _smoothest(self._normal[window], self._pull[window], tie, ends_fixed)
                if self.give.blur:
                    change[window] = smooth(change[window], self.give.blur / motion.step)
        del self._normal  # the largest thing here by far
        change *= self._scales
        if self.change is not None and not self.give.blur:
            change *= 1 - REBOUND * (-dot(unit(change), unit(self.change))).clip(0)[:, None]
        self.change = change
        return self._changed(change.copy())

    def _changed(self, change: Array) -> Pose:
        body = self.motion.body
        change /= np.maximum(abs(change[:, : CHEST.stop]).max(1, keepdims=True) / LARGEST_CHANGE, 1)
        pose = self.motion.pose.moved(change[:, HIPS] * body.leg)
        pose = pose.turned(["pelvis"], from_vector(change[:, PELVIS]))
        pose = pose.turned(["chest", "clavicle.L", "clavicle.R"], from_vector(change[:, CHEST]))
        for limb, first in LIMB_COLUMNS.items():
            root, middle, last = (self.at[joint] for joint in (limb.root, limb.middle, limb.last))
            moved = np.cross(self._bends[limb], 2 * middle - root - last) * change[:, first + BEND, None]
            line = unit(last - root)
            swing = change[:, first + SWING] + np.cross(line, moved) / norm(last - root)[:, None]
            swing /= np.maximum(norm(swing) / LARGEST_CHANGE, 1)[:, None]
            pose = with_reach(body, pose, limb, norm(last - root) + dot(moved, line), from_vector(swing))
            pose = pose.turned([limb.end], about(self._tip_axis(limb, slice(None)), change[:, first + TIP]))
        return pose


def _smoothest(normal: Array, pull: Array, tie: float, ends_fixed: tuple[bool, bool]) -> Array:
    """Solve each sample's equations with every unknown tied to its neighbours in time: Thomas's algorithm."""
    used = np.flatnonzero(np.count_nonzero(normal.any(0), axis=0) > 1)
    ties = np.full(len(pull), 2 * tie)
    ties[0] -= tie * (not ends_fixed[0])
    ties[-1] -= tie * (not ends_fixed[1])
    blocks = normal[:, used[:, None], used]
    np.einsum("nii->ni", blocks)[:] += ties[:, None]
    solved, passed_on, before = pull[:, used], np.zeros(blocks.shape[1:]), np.zeros(len(used))
    for sample, block in enumerate(blocks):
        block[:] = passed_on = np.linalg.inv(block - tie**2 * passed_on)
        solved[sample] = before = passed_on @ (solved[sample] + tie * before)
    for sample in range(len(blocks) - 2, -1, -1):
        solved[sample] += tie * (blocks[sample] @ solved[sample + 1])
    change = np.zeros_like(pull)
    change[:, used] = solved
    return change
