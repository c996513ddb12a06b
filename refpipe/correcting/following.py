"""Correct a whole motion from a few poses that the animator made."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from refpipe.body.holding.solve import held
from refpipe.body.holding.step import Step
from refpipe.body.limbs import LIMBS, limb_turns
from refpipe.core.arrays import Array, Seconds, across, norm, unit
from refpipe.core.contacts import covered
from refpipe.core.filmed.sighting import CLEARLY_SEEN, Sighting
from refpipe.core.memory import remembered
from refpipe.core.motion import DOUBTED_PARTS, Motion, trust_left
from refpipe.core.rotations import UP, about, from_up, inverse, to_vector
from refpipe.core.scene import Camera
from refpipe.core.skeleton import SIDES, Joints, Pose, joints
from refpipe.correcting.spreading import Bone, spread_errors, unexplained

SIDEWAYS, ALONG = 0, 2  # a part's axes
# A plainly seen part that is taken this far across the picture, in its own lengths, is style. The solve
# is seldom so wrong there, unless it doubts the part: then it takes this many times as far.
STYLE, DOUBTED_STYLE = 0.4, 1.5
TWISTED = np.radians(50)  # and so is a head, a foot or a tracked hand that is turned this far on its joint
MENDED = 0.03  # a part that was moved less has not been looked at, so it keeps its doubt
SURE_SPREAD = 0.5  # the error of a part that is not doubted, beside one that is in full doubt
HIPS_LAST: Seconds = 1.0  # a move of the hips fades over about this long
POSED_SLACK = 0.004  # legs: a contact wins over a pose that breaks it


@dataclass(frozen=True)
class Group:
    """Parts that are judged together."""

    name: str
    parts: tuple[str, ...]
    base: str  # the joint that it starts from
    ends: tuple[str, ...]  # and those that it moves
    carries: tuple[str, ...] = ()
    hangs_from: str = ""


TRUNK = Group("trunk", ("pelvis", "chest"), "hips", ("collar",), ("clavicle.L", "clavicle.R"))
LIMB_GROUPS = [
    Group(one.name, (one.upper, one.lower), one.root, (one.middle, one.last), (one.end,)) for one in LIMBS
]
BODY = (TRUNK, *LIMB_GROUPS)
# These come second, so that each learns only what its limb has not already done for it.
ENDS = (
    Group("head", ("neck", "head"), "collar", ("crown",), hangs_from="chest"),
    *(Group(one.end, (one.end,), one.last, (), hangs_from=one.lower) for one in LIMBS),
)


@dataclass(frozen=True)
class Evidence:
    samples: Array  # of the motion
    pose: Pose  # as it was posed there
    pushed: dict[str, Array]  # by group: where it was posed so for style
    style: dict[str, Array]  # or went along with a part that was
    opinions: list[Joints]  # at every sample of the motion


def _is_twisted(motion: Motion, end: Group, samples: Array, posed: Pose) -> Array:
    was, now = (
        inverse(pose[end.hangs_from]) @ pose[end.parts[-1]]
        for pose in (Pose(posed.hips, motion.pose.rotations[samples]), posed)
    )
    is_read = np.ones(len(samples), bool)
    if end.name.startswith("hand"):
        is_read = covered(motion.shapes_of(SIDES[end.name[-1] == "R"]), motion.times) & ~motion.doubted(
            end.name
        )
        is_read = is_read[samples]
    return np.asarray(is_read & (norm(to_vector(now @ inverse(was))) > TWISTED))


def _style(
    motion: Motion, camera: Camera, sighting: Sighting, samples: Array, pose: Pose
) -> dict[str, Array]:
    """Say, by group, which poses take it far from what the picture plainly shows."""
    at, posed = {joint: path[samples] for joint, path in motion.joints().items()}, joints(motion.body, pose)
    sight = camera.sight(motion.times[samples], at["hips"])
    far = {"hips": norm(across(posed["hips"] - at["hips"], sight)) / motion.body.leg > STYLE / 2}
    seen = {"hips": np.ones(len(samples))}
    for group in (*BODY, ENDS[0]):
        was, now = ([points[end] - points[group.base] for end in group.ends] for points in (at, posed))
        moved = norm(across(np.subtract(now, was), sight)).max(0) / norm(np.diff(was, axis=0, prepend=0)).sum(
            0
        )
        doubted = motion.doubted(group.name)[samples] if group.name in DOUBTED_PARTS else False
        far[group.name] = moved > STYLE * np.where(doubted, DOUBTED_STYLE, 1)
        shown = [sighting.shown(end)[samples] for end in group.ends if group in LIMB_GROUPS]
        seen[group.name] = np.min([seen["hips"], *shown], 0)
    # Once a pose is pushed for style, a hidden limb that goes as far is part of that.
    is_pushed = np.any([far[name] & (seen[name] >= CLEARLY_SEEN) for name in far], 0)
    style = {name: is_far & is_pushed for name, is_far in far.items()}
    for end in ENDS:
        style[end.name] = style.get(end.name, False) | _is_twisted(motion, end, samples, pose)
    return style


def _with_what_follows(style: dict[str, Array]) -> dict[str, Array]:
    """What hangs from a part that was posed for style has gone with it, and is no evidence either."""
    style = style | {"head": style["head"] | style["trunk"]}
    for limb in LIMBS:
        style[limb.name] = style[limb.name] | style["hips" if limb.is_leg else "trunk"]
        style[limb.end] = style[limb.end] | style[limb.name]
    return style


def _vectors(pose: Pose, group: Group) -> Array:
    """Return (n, 2 * parts, 3): the way that each part points, and then each one's sideways axis."""
    return np.stack([pose[part][..., axis] for axis in (ALONG, SIDEWAYS) for part in group.parts], 1)


def _rotations(motion: Motion, group: Group, vectors: Array) -> Sequence[Array]:
    """Return the turn of each part that has these vectors. A limb's two bones share a hinge."""
    count = len(group.parts)
    if limb := next((limb for limb in LIMBS if (limb.upper, limb.lower) == group.parts), None):
        return limb_turns(
            -vectors[:, 0], -vectors[:, 1], limb.lengths(motion.body), vectors[:, count], limb.sign
        )
    return [from_up(vectors[:, number], vectors[:, count + number]) for number in range(count)]


def _turned(motion: Motion, group: Group, vectors: Array) -> Pose:
    pose = motion.pose
    before, after = (_rotations(motion, group, these) for these in (_vectors(pose, group), vectors))
    turns = [new @ inverse(old) for old, new in zip(before, after, strict=True)]
    pose = pose.with_parts({part: turn @ pose[part] for part, turn in zip(group.parts, turns, strict=True)})
    return pose.turned(list(group.carries), turns[-1])


def _bones(motion: Motion, group: Group, view: Array, opinions: list[Joints]) -> list[Bone]:
    """Return each of a group's vectors, through the whole motion."""
    vectors, count = _vectors(motion.pose, group) @ view, len(view)
    body = np.concatenate([_vectors(motion.pose, one)[:, :2] @ view for one in BODY], 1).reshape(count, -1)
    doubt = (
        motion.doubt[:, DOUBTED_PARTS.index(group.name)] if group.name in DOUBTED_PARTS else np.zeros(count)
    )
    said = np.zeros((*vectors.shape[:2], len(opinions), 3))
    if group in LIMB_GROUPS:
        for number, at in enumerate(opinions):
            chain = np.stack([at[joint] for joint in (group.base, *group.ends)], 1)
            said[:, :2, number] = -unit(np.diff(chain, axis=1)) @ view - vectors[:, :2]
    # Two bones have a pose by the ways that they point, and one by both of its axes.
    part, spread = vectors[:, :2].reshape(count, -1), SURE_SPREAD + (1 - SURE_SPREAD) * doubt
    return [
        Bone(motion.times, vectors[:, n], part, body, spread, said[:, n]) for n in range(vectors.shape[1])
    ]


def _learnt(
    motion: Motion, groups: Sequence[Group], view: Array, evidence: Evidence
) -> tuple[Motion, dict[str, Array]]:
    """Turn these groups as the evidence suggests. Also return the share of each one's doubt that is left."""
    bones, known, errors, left = [], [], [], {}
    for group in groups:
        counts, posed = ~evidence.style[group.name], _vectors(evidence.pose, group) @ view[evidence.samples]
        for column, bone in enumerate(_bones(motion, group, view, evidence.opinions)):
            bones.append(bone)
            known.append(evidence.samples[counts])
            errors.append(posed[counts, column] - bone.vectors[known[-1]])
    guesses = iter(zip(bones, known, errors, spread_errors(bones, known, errors), strict=True))
    for group in groups:
        own = [next(guesses) for _ in range(2 * len(group.parts))]
        vectors = np.stack([unit(bone.vectors + guess) for bone, _, _, guess in own], 1)
        motion = replace(motion, pose=_turned(motion, group, vectors @ inverse(view)))
        (bone, rows, _, _), changes = own[0], np.max([norm(error) for _, _, error, _ in own], 0)
        left[group.name] = unexplained(bone, rows[changes > MENDED])
    return motion, left


def _with_hips(motion: Motion, evidence: Evidence) -> Motion:
    rows = evidence.samples
    shifts = (evidence.pose.hips - motion.pose.hips[rows]) * ~evidence.style["hips"][:, None]
    alike = np.exp(-abs(motion.times[:, None] - motion.times[rows]) / HIPS_LAST)
    stretch = np.searchsorted([one.stop for one in motion.stretches], np.arange(len(motion.times)), "right")
    alike *= stretch[:, None] == stretch[rows]
    return replace(motion, pose=motion.pose.moved(alike @ np.linalg.solve(alike[rows], shifts)))


def _as_posed(evidence: Evidence, posed: Joints, step: Step) -> None:
    for group in (Group("hips", (), "", ("hips",)), *BODY):
        counts = ~(evidence.style[group.name] | evidence.style["hips"] | evidence.style["trunk"])
        when = evidence.samples[counts]
        for joint in group.ends:
            step.wish(when, step.rows(joint, when), posed[joint][counts] - step.at[joint][when], POSED_SLACK)


def _evidence(motion: Motion, camera: Camera, sighting: Sighting, poses: dict[Seconds, Pose]) -> Evidence:
    """Move each pose to the nearest sample, by as much as the motion itself moves."""
    nearest = {int(abs(motion.times - time).argmin()): time for time in poses}
    samples = np.array(sorted(nearest))
    times = np.array([nearest[sample] for sample in samples.tolist()])
    hips, turns = (np.array([getattr(poses[time], name) for time in times]) for name in ("hips", "rotations"))
    then = motion.at(times)
    pose = Pose(
        hips - then.hips + motion.pose.hips[samples],
        turns @ inverse(then.rotations) @ motion.pose.rotations[samples],
    )
    pushed = _style(motion, camera, sighting, samples, pose)
    return Evidence(samples, pose, pushed, _with_what_follows(pushed), sighting.opinions(motion, camera))


@remembered
def following(
    motion: Motion, camera: Camera, sighting: Sighting, poses: dict[Seconds, Pose]
) -> tuple[Motion, list[tuple[Seconds, str]]]:
    """Correct a motion around these poses, and wherever they come again, with its contacts kept.

    Also return when which part was posed for style. Nothing is learnt from those.
    """
    evidence, sight = _evidence(motion, camera, sighting, poses), camera.sight(motion.times, motion.pose.hips)
    view = about(UP, np.arctan2(-sight[:, 0], sight[:, 1]))
    draft, left = _learnt(motion, BODY, view, evidence)
    draft = _with_hips(_learnt(draft, ENDS, view, evidence)[0], evidence)
    doubt = motion.doubt * np.column_stack([left.get(part, np.ones(len(view))) for part in DOUBTED_PARTS])
    regained = trust_left(doubt) - trust_left(motion.doubt)
    draft = replace(draft, doubt=doubt, confidence=motion.confidence + regained)
    in_style = np.any([evidence.style[name] for name in ("hips", "trunk", "leg.L", "leg.R")], 0)
    term = partial(_as_posed, evidence, joints(motion.body, evidence.pose))
    styled = [
        (time, name)
        for name, where in evidence.pushed.items()
        for time in motion.times[evidence.samples[where]].tolist()
    ]
    return held(draft, [term], evidence.samples[~in_style].tolist()), sorted(styled)
