"""Find the clean strides of a motion, and close them into a loop."""

from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from refpipe.body.feet import ankles_of
from refpipe.core import rotations
from refpipe.core.arrays import Array, Seconds, interpolate, norm
from refpipe.core.blocking import Blocking
from refpipe.core.errors import FootageError, UsageError
from refpipe.core.motion import SOLVED_PARTS, Motion
from refpipe.core.rotations import UP, about, apply, heading, wrapped
from refpipe.core.skeleton import OTHER, Pose, Side
from refpipe.cycles.loop import PHASES, Loop, mean_of

# A clean stride is within these of the usual one, and turns less than this.
LENGTH_SPREAD, TIME_SPREAD, WIDEST_TURN = 0.2, 0.12, np.radians(22)
LESS_SURE = 0.15  # nor is its confidence this far below the usual
MOSTLY_SEEN = 0.9  # of a stride's samples
STANCES, SECOND_CONTACT = (0.1, 0.9), (0.25, 0.75)  # shares of a stride, outside which it is a stumble
MOSTLY_DOUBTED = 0.5  # of the strides' time. Briefer faults are evened out in their mean
CLIMBS = 0.05  # metres in a stride; less is noise on level ground


@dataclass(frozen=True)
class Stride:
    lead: Side
    start: Seconds
    loop: Loop
    turn: float
    confidence: float
    backwards: bool
    doubted: Array  # for each of SOLVED_PARTS, the share of the stride for which it is in doubt


def _closed(values: Array) -> Array:
    """Spread the difference between the two ends over the stride, and drop the last sample."""
    share = np.linspace(0, 1, len(values)) - 0.5
    return np.asarray(values - np.multiply.outer(share, values[-1] - values[0]))[:-1]


def stride_between(
    motion: Motion, ankles: Array, lead: Side, start: Seconds, middle: Seconds, end: Seconds
) -> Stride | None:
    first, second = motion.plant_at(lead, start), motion.plant_at(OTHER[lead], middle)
    inside = (motion.times >= start) & (motion.times <= end)
    if first is None or second is None or inside.sum() < MOSTLY_SEEN * (end - start) / motion.step:
        return None
    # The second foot may lift after the clip ends; the lift that it made early in this stride stands in.
    earlier = motion.plant_at(OTHER[lead], start)
    lifts = earlier.end + end - start if earlier and second.end >= motion.times[-1] - 1e-3 else second.end
    left_lifts, right_lands, right_lifts = (
        (np.array([first.end, middle, lifts]) - start) / (end - start)
    ).tolist()
    if not all(STANCES[0] < stance < STANCES[1] for stance in (left_lifts, right_lifts - right_lands)):
        return None
    times = np.linspace(start, end, PHASES + 1)
    pose = motion.at(times)
    way = pose.hips[-1] - pose.hips[0]
    turn, length = about(UP, -np.arctan2(way[0], -way[1])), float(norm(way[:2]))
    path = (
        pose.hips[0] * [1, 1, 0]
        + UP * first.target.ball[2]
        + np.outer(np.linspace(0, 1, PHASES + 1), way * [1, 1, abs(way[2]) > CLIMBS])
    )
    hips, feet = (
        _closed(apply(turn, pose.hips - path)),
        _closed(apply(turn, interpolate(times, motion.times, ankles) - path[:, None])),
    )
    centre = hips.mean(0) * [1, 1, 0]
    local, feet = Pose(hips - centre, rotations.nearest(_closed(turn @ pose.rotations))), feet - centre
    if lead == "R":  # as a mirror image it leads with the left, and `mirrored` turns it back
        local, feet = local.mirrored(), feet[:, ::-1] * [-1, 1, 1]
    loop = Loop(motion.body, local, feet, (left_lifts, right_lands, right_lifts), end - start, length)
    turned = float(abs(wrapped(heading(pose["pelvis"][-1]) - heading(pose["pelvis"][0]))))
    backwards = bool(abs(heading(local["pelvis"].mean(0))) > np.pi / 2)
    return Stride(
        lead,
        start,
        loop.mirrored() if lead == "R" else loop,
        turned,
        float(motion.confidence[inside].mean()),
        backwards,
        np.array([motion.doubted(part)[inside].mean() for part in SOLVED_PARTS]),
    )


def _alternating(blocking: Blocking) -> list[tuple[Side, Seconds, Seconds, Seconds]]:
    """Return every three contacts in a row that change feet: the first's side, and their times."""
    contacts = [key for key in blocking.keys if key.kind == "contact"]
    return [
        (a.side, a.time, b.time, c.time)
        for a, b, c in zip(contacts, contacts[1:], contacts[2:], strict=False)
        if a.side and a.side == c.side != b.side
    ]


def find_strides(motion: Motion, blocking: Blocking) -> list[Stride]:
    ankles = ankles_of(motion)
    found = (
        stride_between(motion, ankles, lead, start, middle, end)
        for lead, start, middle, end in _alternating(blocking)
        if SECOND_CONTACT[0] < (middle - start) / (end - start) < SECOND_CONTACT[1]
    )
    return [stride for stride in found if stride]


def _why_no_stride(blocking: Blocking) -> str:
    contacts = [f"{key.side} at {key.time:.2f} s" for key in blocking.keys if key.kind == "contact"]
    if len(contacts) < 3:
        found = ("none was", "only one was", "only two were")[len(contacts)]
        return f"that takes three contacts in a row, and {found} found"
    if not _alternating(blocking):
        return f"the feet do not take turns for three contacts in a row ({', '.join(contacts)})"
    return (
        f"between the contacts ({', '.join(contacts)}) the steps are too uneven, a foot stays down too long "
        "or too briefly, or the subject is out of sight"
    )


def strides_to_loop(
    motion: Motion, blocking: Blocking, number: int | None, lead: Side | None
) -> tuple[list[Stride], Side]:
    """Return the clean strides, or the one with this number, and the foot that is to lead their loop."""
    strides = find_strides(motion, blocking)
    if not strides:
        raise FootageError(
            f"There is no whole stride to loop: {_why_no_stride(blocking)}.",
            "Film at least four even steps of a walk or a run, in one shot, with the feet in view.",
        )
    lead = lead or strides[0].lead
    if number is not None:
        led = [stride for stride in strides if stride.lead == lead]
        if number > len(led):
            raise UsageError(
                f"--stride is {number}, but the clip has {len(led)} whole strides that start on the {lead} "
                "foot.",
                "Choose a lower number, or the other --lead.",
            )
        return [led[number - 1]], lead
    strides = [stride for stride in strides if not stride.backwards] or strides
    typical = sorted(strides, key=lambda stride: stride.loop.seconds)[len(strides) // 2].loop
    trust = np.median([stride.confidence for stride in strides]) - LESS_SURE
    clean = [
        stride
        for stride in strides
        if abs(stride.loop.seconds / typical.seconds - 1) < TIME_SPREAD
        and abs(stride.loop.stride / typical.stride - 1) < LENGTH_SPREAD
        and stride.turn < WIDEST_TURN
        and stride.confidence >= trust
    ] or [min(strides, key=lambda stride: stride.turn)]
    return clean, lead


def loop_of(strides: list[Stride]) -> Loop:
    loop = mean_of([stride.loop for stride in strides]) if strides[1:] else strides[0].loop
    mostly = np.mean([stride.doubted for stride in strides], 0) >= MOSTLY_DOUBTED
    return replace(loop, doubts=tuple(compress(SOLVED_PARTS, mostly)))
