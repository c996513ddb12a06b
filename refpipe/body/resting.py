"""Hold hands, knees, seat and back where they rest, and keep the whole body out of the floor.

Standing feet are `feet`'s job, which comes first. They stay as it left them.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from refpipe.body.feet import ALMOST_A_STEP, LONGEST_REACH, ankle_over_ball, flat_foot, roll_of
from refpipe.body.floor import (
    FLESH,
    HEAD_FLESH,
    ankle_clearance,
    floor_of,
    lift_limbs,
    palm_down,
    raised,
    resting_toe,
)
from refpipe.core import rotations
from refpipe.core.arrays import Array, Seconds, across, dot, ease, interpolate, norm, runs, smooth, unit
from refpipe.core.contacts import Contact, Span
from refpipe.core.motion import Motion, joined
from refpipe.core.rotations import UP, from_vector, inverse, mix, to_vector
from refpipe.core.skeleton import SIDES, Joints, Pose, Side, bend_limb, joints

LEG_NAMES = "hip", "knee", "ankle", "thigh", "shin"
ARM_NAMES = "shoulder", "elbow", "wrist", "upper_arm", "forearm"
TRUNK = ["pelvis", "chest", "clavicle.L", "clavicle.R"]
# A part eases into its place, and out of it, over this long.
APPROACH: Seconds = 0.2
# The trunk's correction is spread over this long, round after round, before the last rounds make it exact.
SPREAD: Seconds = 0.06
SPREAD_ROUNDS, EXACT_ROUNDS = 8, 4
LARGEST_STEP = 0.04  # in one round, so that wishes which clash cannot throw the body about
# How much each wish counts, against 1 for leaving the hips where they are.
MUST, KEEP_BEND, KEEP_LEAN = 1e4, 2.0, 0.3
# A body with no contact but its feet is left alone if its joints stay this many legs over the floor.
CLEAR_OF_THE_FLOOR = 0.12


@dataclass(frozen=True)
class _Anchor:
    """Where one joint is held at each sample."""

    held: Array
    near: Array  # 1 while it is held, easing to 0 away from that
    path: Array  # the draft's path, bent to pass through the places where it is held

    @classmethod
    def of(cls, times: Array, draft: Array, held: Array, goal: Array) -> "_Anchor":
        if not held.any():
            return cls(held, np.zeros(len(times)), draft)
        last = np.maximum.accumulate(np.where(held, times, -np.inf))
        coming = np.minimum.accumulate(np.where(held, times, np.inf)[::-1])[::-1]
        near = 1 - ease(np.minimum(times - last, coming - times) / APPROACH)
        return cls(held, near, draft + near[:, None] * interpolate(times, times[held], (goal - draft)[held]))


def _samples(motion: Motion, span: Span) -> slice:
    """Return a span's samples and one on either side, so that both of its ends are exact."""
    margin = ALMOST_A_STEP * motion.step
    return slice(*np.searchsorted(motion.times, (span.start - margin, span.end + margin)))


def _spans(motion: Motion, part: str) -> Iterator[tuple[Contact, slice]]:
    for contact in motion.contacts:
        if contact.part == part and (samples := _samples(motion, contact)).stop > samples.start:
            yield contact, samples


def _anchor(motion: Motion, part: str, draft: Array, side: Side | None = None) -> _Anchor:
    held, goal = np.zeros(len(draft), bool), draft.copy()
    for contact, samples in _spans(motion, part):
        held[samples], goal[samples] = True, contact.point
    for plant in (plant for plant in motion.plants if plant.side == side):
        # A leg that lies along the floor may have fallen short of its plant, so go by the plant itself.
        samples, foot = _samples(motion, plant), motion.pose[part]
        flat = flat_foot(foot[samples], plant.slope)
        held[samples], goal[samples] = (
            True,
            plant.ball + ankle_over_ball(motion.body, flat, roll_of(foot[samples], flat)),
        )
    return _Anchor.of(motion.times, draft, held, goal)


def _planted(motion: Motion, side: Side) -> Array:
    return np.asarray(np.convolve(motion.planted(side), np.ones(3), "full")[1:-1] > 0)


def _steady(turns: Array) -> Array:
    return rotations.nearest(turns.mean(0))


def _lain(motion: Motion, contact: Contact, samples: Array | slice) -> dict[str, Array]:
    """Return how a resting hand, or a resting foot and its toe, lies through its contact."""
    side, turn = SIDES[contact.part.endswith("R")], _steady(motion.pose[contact.part][samples])
    if contact.kind == "foot":
        return {contact.part: turn, f"toe.{side}": resting_toe(turn)}
    if contact.on == "floor":
        turn = palm_down(motion.body, turn, side, contact.point[2])
    return {contact.part: turn}


def _laid_down(motion: Motion) -> Pose:
    """Turn resting hands and feet to the way that they lie, easing in and out."""
    pose = motion.pose
    for part in (f"{kind}.{side}" for kind in ("hand", "foot") for side in SIDES):
        wanted: dict[str, Array] = {}
        held = np.zeros(len(motion.times), bool)
        for contact, samples in _spans(motion, part):
            held[samples] = True
            for name, turn in _lain(motion, contact, samples).items():
                wanted.setdefault(name, pose[name].copy())[samples] = turn
        standing = _planted(motion, SIDES[part.endswith("R")]) & part.startswith("foot")
        for name, turns in wanted.items():
            change = to_vector(turns @ inverse(pose[name])) * ~standing[:, None]
            eased = _Anchor.of(motion.times, np.zeros_like(change), held | standing, change).path
            pose = pose.with_parts({name: from_vector(eased) @ pose[name]})
    return pose


def _stiffened(motion: Motion, pose: Pose) -> Pose:
    """Stop the spine from bending while the seat and the back are both held, or one of them would slip."""
    both = _anchor(motion, "hips", pose.hips).held & _anchor(motion, "trunk", pose.hips).held
    change = np.zeros((len(both), len(TRUNK), 3))
    for first, stop in runs(both):
        turns = np.stack([pose[part][first:stop] for part in TRUNK], 1)
        change[first:stop] = to_vector(_steady(turns) @ inverse(turns))
    for part, wanted in zip(TRUNK, change.swapaxes(0, 1), strict=True):
        pose = pose.turned([part], from_vector(_Anchor.of(motion.times, 0 * wanted, both, wanted).path))
    return pose


class _Limb:
    """An arm or a leg, whose end, and perhaps whose knee, is held while the trunk moves."""

    def __init__(self, motion: Motion, side: Side, is_leg: bool) -> None:
        names = LEG_NAMES if is_leg else ARM_NAMES
        self.root, self.middle, end, self.upper, self.lower = (f"{name}.{side}" for name in names)
        self.part, self.sign = (f"foot.{side}", 1) if is_leg else (f"hand.{side}", -1)
        body, at = motion.body, motion.joints()
        self.lengths = (body.thigh, body.shin) if is_leg else (body.upper_arm, body.forearm)
        self.longest = LONGEST_REACH * sum(self.lengths)
        self.was, self.hinge = at[self.root], motion.pose[self.upper][..., 0]
        self.reach = np.minimum(norm(at[end] - self.was), self.longest)
        self.knee = _anchor(motion, self.middle, at[self.middle])
        self.end = _anchor(motion, self.part, at[end], side if is_leg else None)
        if self.knee.held.any():
            self.end = self._behind_the_knee(motion, side, at[end])

    def _behind_the_knee(self, motion: Motion, side: Side, draft: Array) -> _Anchor:
        """While a knee is down, its ankle is one shin away from it, and over the floor."""
        knee, foot, toe = self.knee.path, motion.pose[f"foot.{side}"], motion.pose[f"toe.{side}"]
        least = floor_of(motion) + ankle_clearance(motion.body, foot, toe) - knee[:, 2]
        ankle = knee + raised(unit(self.end.path - knee) * motion.body.shin, least)
        goal = np.where((self.knee.held & ~_planted(motion, side))[:, None], ankle, self.end.path)
        return _Anchor.of(motion.times, draft, self.knee.held | self.end.held, goal)

    def bent(self, at: Joints) -> dict[str, Array]:
        """Return the limb's rotations. Away from its contacts it goes along with the trunk."""
        root = at[self.root]
        span = self.end.path + (1 - self.end.near)[:, None] * (root - self.was) - root
        to_knee = unit(np.cross(across(self.knee.path - root, unit(span)), span))
        hinge = self.hinge + (to_knee - self.hinge) * self.knee.near[:, None]
        return dict(
            zip((self.upper, self.lower), bend_limb(span, *self.lengths, hinge, self.sign), strict=True)
        )


class _TrunkMove:
    """Weighs wishes about points of the trunk, and finds the move and the turn that suit them best."""

    def __init__(self, hips: Array, leg: float) -> None:
        self._hips = hips
        self._normal = np.tile(np.diag([1.0] * 3 + [KEEP_LEAN * leg**2] * 3), (len(hips), 1, 1))
        self._pull = np.zeros((len(hips), 6))

    def wish(self, point: Array, way: Array, distance: Array, weight: Array) -> None:
        """Ask that a point go this far along a unit direction."""
        way = np.broadcast_to(way, point.shape)
        row = np.concatenate([way, np.cross(point - self._hips, way)], 1)
        self._normal += weight[:, None, None] * row[:, :, None] * row[:, None]
        self._pull += (weight * distance)[:, None] * row

    def solve(self) -> Array:
        """Return (n, 6): the move of the hips, then the turn about them."""
        return np.asarray(np.linalg.solve(self._normal, self._pull[..., None])[..., 0])


def _limb_wishes(move: _TrunkMove, limb: _Limb, at: Joints, floor: float, leg: float, exact: bool) -> None:
    root = at[limb.root]
    to_knee, to_end = limb.knee.path - root, limb.end.path - root
    move.wish(root, unit(to_knee), norm(to_knee) - limb.lengths[0], MUST * limb.knee.held)
    bearing, short = limb.end.held & ~limb.knee.held, norm(to_end) - limb.longest
    move.wish(root, unit(to_end), short.clip(0), MUST * bearing * (short > -1e-4 * leg))
    if not exact:
        move.wish(root, unit(to_end), norm(to_end) - limb.reach, KEEP_BEND * bearing / SPREAD_ROUNDS)
        sunk = floor + FLESH[limb.middle[:-2]] * leg - at[limb.middle][:, 2]
        move.wish(root, UP, sunk, KEEP_BEND * bearing * (sunk > 0))


def _trunk_move(
    motion: Motion, at: Joints, limbs: list[_Limb], seats: dict[str, _Anchor], exact: bool
) -> Array:
    leg, floor = motion.body.leg, floor_of(motion)
    move = _TrunkMove(at["hips"], leg)
    for limb in limbs:
        _limb_wishes(move, limb, at, floor, leg, exact)
    for joint, anchor in seats.items():
        # The spine does not stretch, so a back that is held gives way to a seat that is held too.
        weight = anchor.held * (MUST if joint == "hips" else MUST / 100)
        for axis in np.eye(3):
            move.wish(at[joint], axis, dot(anchor.path - at[joint], axis), weight)
    points = [(at[f"{joint}.{side}"], FLESH[joint]) for joint in ("hip", "shoulder") for side in SIDES]
    for point, flesh in [*points, ((at["head"] + at["crown"]) / 2, HEAD_FLESH)]:
        sunk = floor + flesh * leg - point[:, 2]
        move.wish(point, UP, sunk, MUST / 100 * (sunk > 0))
    return move.solve()


def _rest_stretch(motion: Motion) -> Motion:
    motion = replace(motion, pose=_stiffened(motion, _laid_down(motion)))
    limbs = [_Limb(motion, side, is_leg) for side in SIDES for is_leg in (False, True)]
    pose, at = motion.pose, motion.joints()
    seats = {"hips": _anchor(motion, "hips", at["hips"]), "collar": _anchor(motion, "trunk", at["collar"])}
    for exact in [False] * SPREAD_ROUNDS + [True] * EXACT_ROUNDS:
        change = _trunk_move(motion, joints(motion.body, pose), limbs, seats, exact)
        change /= np.maximum(norm(change) / LARGEST_STEP, 1)[:, None]
        change = change if exact else smooth(change, SPREAD / motion.step)
        pose = pose.moved(change[:, :3]).turned(TRUNK, from_vector(change[:, 3:]))
        at = joints(motion.body, pose)
        for limb in limbs:
            # Posing a limb again would lose its twist, so away from its contacts it stays as it was.
            bent = limb.bent(at)
            pose = pose.with_parts(
                {part: mix(motion.pose[part], bent[part], limb.end.near > 0) for part in bent}
            )
    return replace(motion, pose=lift_limbs(motion, pose, {limb.part: limb.end.held for limb in limbs}))


def settle_contacts(motion: Motion) -> tuple[Contact, ...]:
    """Move each contact to where the motion has that part, on average. One on the floor keeps to it."""
    at, settled = motion.joints(), []
    for contact in motion.contacts:
        inside = abs(motion.times - motion.times.clip(contact.start, contact.end)) < motion.step
        if not inside.any():
            continue
        where = at[contact.joint][inside].mean(0)
        if contact.on == "floor":
            is_foot = contact.kind == "foot"
            lain = _lain(motion, contact, inside).values() if is_foot else ()
            where[2] = ankle_clearance(motion.body, *lain) if is_foot else contact.point[2]
        settled.append(contact.placed(where))
    return tuple(_in_step_with_foot(contact, settled, motion.body.shin) for contact in settled)


def _in_step_with_foot(contact: Contact, others: list[Contact], shin: float) -> Contact:
    """Slide a knee along the floor until it is one shin from the foot that rests behind it."""

    def overlap(other: Contact) -> Seconds:
        return min(other.end, contact.end) - max(other.start, contact.start)

    feet = [other for other in others if other.part == contact.part.replace("knee", "foot")]
    if contact.kind != "knee" or not feet or overlap(foot := max(feet, key=overlap)) <= 0:
        return contact
    bone = np.subtract(contact.point, foot.point)
    level = unit(bone * [1, 1, 0]) * np.sqrt(max(shin**2 - bone[2] ** 2, 0))
    return contact.placed(foot.point + level + UP * bone[2])


def _nears_the_floor(motion: Motion) -> bool:
    at = motion.joints()
    names = [f"{joint}.{side}" for joint in ("hip", "knee", "shoulder", "elbow", "grip") for side in SIDES]
    lowest = min(float(at[name][:, 2].min()) for name in (*names, "crown"))
    return lowest < floor_of(motion) + CLEAR_OF_THE_FLOOR * motion.body.leg


def rest_on_contacts(draft: Motion, settle: bool = True) -> Motion:
    """Pin every contact. The trunk moves as little as it can, and the limbs bend to suit.

    With `settle`, each contact first moves to where the draft has it.
    """
    if not (draft.contacts or _nears_the_floor(draft)):
        return draft
    if settle:
        draft = replace(draft, contacts=settle_contacts(draft))
    whole = [_rest_stretch(replace(draft.part(s), plants=draft.plants)) for s in draft.stretches]
    return replace(draft, pose=joined(whole).pose)
