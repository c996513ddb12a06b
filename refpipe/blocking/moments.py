"""The moments of an action that ask for a key: turning points, and those that carry weight."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from refpipe.blocking.gestures import FORMS_IN, fingertips, new_shapes, palm_of, tracked_sides
from refpipe.body.flight import flights
from refpipe.body.strikes import STRIKES
from refpipe.core.arrays import Array, Seconds, dot, ease, interpolate, norm, peaks, runs, smooth, unit
from refpipe.core.motion import Motion
from refpipe.core.rotations import FORWARD, apply, heading
from refpipe.core.skeleton import OTHER, SIDES, Joints, Side

type Reason = Literal[
    "turn", "strike", "step", "lift", "touch", "release", "take-off", "apex", "landing", "shape", "stop"
]

# A turn of this size plainly reads, and one of half the size is noise. Metres, for legs of LEG_METRES.
HIPS_TURN, REACH_TURN, HEIGHT_TURN = 0.085, 0.085, 0.11
BEAT = 0.08  # of the fingertips, in a shot from the waist up
CHECKED, CHECKED_WITHIN = 0.4, 0.15  # a dash that falls to this share of its speed, in so many seconds
LEAN_TURN, PALM_TURN = np.radians([18, 55])
# A look and a nod read at these turns. In a whole figure the head is small, and its solve less sure.
HEAD_TURNS = {"upper": np.radians([20, 14]), "full": np.radians([40, 40])}
# A free foot whose toes go this far has kicked. Going ahead counts for a share of going up.
KICK, KICKS_AHEAD = 0.12, 0.3
# The poses within this share of a peak's height are as good as the peak. Its middle is judged further down.
NEAR_PEAK, SHOULDERS = 0.06, 0.25
# How far a key may be from the peak of the hips or of a reach, from another peak, and from a touch.
TIGHT, LOOSE, TOUCH_SLACK = 0.018, 0.04, 0.05
# The weight and the reach tell an action more than anything else does, so their turns are worth more.
MAIN, MAIN_WORTH = ("hips", "reach", "recoil"), 2.0
FULL_JUMP: Seconds = 0.35  # a briefer flight is a hop, and is worth much less
IN_FLIGHT = 0.25  # of its worth is left to any other turn in a jump, which three keys tell already
# A foot that moves this far has stepped. Less is a shuffle, which is planted but earns no key.
STEP_METRES = 0.17
SHAPE_SHOWN_WITHIN: Seconds = 0.5  # a hand's new shape that is first keyed any later has been missed
SHAPES_COUNT = {"upper": 1.0, "full": 0.3}  # in a whole figure a new shape only draws a key nearer
# What each reason is worth, in keys. Above 1 it earns a key of its own; below, it only draws one nearer.
WORTH: dict[Reason, float] = {
    "turn": 1.7, "strike": 2.2, "step": 2.2, "lift": 0.5, "touch": 3.0, "release": 1.6,
    "take-off": 10.0, "apex": 10.0, "landing": 10.0, "shape": 2.5, "stop": 1.1,
}  # fmt: skip


@dataclass(frozen=True)
class Moment:
    time: Seconds
    slack: Seconds  # a key this far away still shows most of it
    worth: float
    reason: Reason
    part: str = ""  # what turns or touches, such as "reach.L"

    @property
    def side(self) -> Side | None:
        return next((side for side in SIDES if self.part.endswith(f".{side}")), None)

    def shown(self, times: Array | float) -> Array:
        """Return the share of this moment that a key at each time shows."""
        return np.asarray(np.exp(-0.5 * ((times - self.time) / self.slack) ** 2))


def _around(curve: Array, peak: int, drop: float) -> slice:
    return next(slice(*run) for run in runs(curve > curve[peak] - drop) if run[0] <= peak < run[1])


def _turns(times: Array, curve: Array, reads: float, part: str) -> Iterator[Moment]:
    can_strike, is_main = part.startswith(("reach", "hand", "kick")), part.startswith(MAIN)
    step = float(times[1] - times[0])
    for peak, height in peaks(curve, reads / 2):
        top, shoulders = (_around(curve, peak, share * height) for share in (NEAR_PEAK, SHOULDERS))
        # The very top of a flat peak is noise, so go by the middle of its shoulders too.
        middle = np.average(times[shoulders], weights=curve[shoulders] - curve[peak] + SHOULDERS * height)
        approach = np.diff(curve[max(peak - round(0.3 / step), 0) : peak + 1]).max() / step
        reason: Reason = "strike" if can_strike and approach > STRIKES else "turn"
        yield Moment(
            float(middle + times[top].mean()) / 2,
            (TIGHT if is_main else LOOSE) + 0.3 * float(np.ptp(times[top])),
            WORTH[reason] * (MAIN_WORTH if is_main else 1) * float(ease(2 * height / reads - 1)),
            reason,
            part,
        )


def _turning_points(motion: Motion, at: Joints, detail: float) -> Iterator[Moment]:
    """Yield where the hips, each limb, the lean and the look turn back. More `detail` finds more."""
    times, hips = motion.times, at["hips"][:, 2]
    lean = np.arccos(unit(at["collar"] - at["hips"])[:, 2].clip(-1, 1))
    look = np.unwrap(heading(motion.pose["head"])) * norm(motion.pose["head"][:, :2, 0])
    nod = np.arcsin(dot(apply(motion.pose["head"], FORWARD), motion.pose["chest"][..., 2]).clip(-1, 1))
    look_turn, nod_turn = HEAD_TURNS[motion.framing]
    upright = lean < np.pi / 4
    curves = [
        ("hips.high", hips, HIPS_TURN),
        ("hips.low", -hips, HIPS_TURN),
        ("lean", lean, LEAN_TURN),
        ("look.left", look, look_turn),
        ("look.right", -look, look_turn),
        ("nod", -nod, nod_turn),
    ]
    for side in SIDES:
        arm = at[f"wrist.{side}"] - at[f"shoulder.{side}"]
        toe, free = at[f"tip.{side}"], smooth(1.0 * ~motion.planted(side), 0.06 / motion.step) ** 2 * upright
        ahead = dot(toe - at[f"ankle.{OTHER[side]}"], apply(motion.pose["pelvis"], FORWARD))
        curves += [
            (f"reach.{side}", norm(arm), REACH_TURN),
            (f"recoil.{side}", -norm(arm), REACH_TURN),
            (f"hand.{side}", arm[:, 2], HEIGHT_TURN),
            (f"foot.{side}", at[f"ankle.{side}"][:, 2] - hips, HEIGHT_TURN),
            (f"kick.{side}", (toe[:, 2] - toe[:, 2].min() + KICKS_AHEAD * ahead.clip(0)) * free, KICK),
        ]
    for side in tracked_sides(motion) if motion.framing == "upper" else ():
        turned = np.arcsin(palm_of(motion, side)[:, 2].clip(-1, 1))
        curves += [(f"palm-up.{side}", turned, PALM_TURN), (f"palm-down.{side}", -turned, PALM_TURN)]
    for part, curve, reads in curves:
        yield from _turns(times, curve, reads / detail, part)


def _beats(motion: Motion, at: Joints, detail: float) -> Iterator[Moment]:
    """Yield the rise and fall of each hand's fingertips while it is up, in a shot from the waist up."""
    for side in SIDES if motion.framing == "upper" else ():
        tips, elbow = (
            point[:, 2] - at["collar"][:, 2] for point in (fingertips(motion, at, side), at[f"elbow.{side}"])
        )
        for part, curve in ((f"upbeat.{side}", tips), (f"downbeat.{side}", -tips)):
            for turn in _turns(motion.times, curve, BEAT / detail, part):
                if np.interp(turn.time, motion.times, tips - elbow) > 0:
                    yield turn


def _stops(motion: Motion, at: Joints) -> Iterator[Moment]:
    """Yield where a gesture's dash is checked. It may go on slowly, and so never turn back."""
    for side in SIDES if motion.framing == "upper" else ():
        speed = norm(np.gradient(fingertips(motion, at, side) - at["collar"], motion.times, axis=0))
        for top, _ in peaks(speed, STRIKES / 2):
            slowed = np.flatnonzero(
                speed[top : top + round(CHECKED_WITHIN / motion.step)] < CHECKED * speed[top]
            )
            if len(slowed):
                worth = WORTH["stop"] * float(ease(2 * speed[top] / STRIKES - 1))
                yield Moment(float(motion.times[top + slowed[0]]), LOOSE, worth, "stop", f"fingers.{side}")


def _weighty_moments(motion: Motion, at: Joints) -> Iterator[Moment]:
    """Yield where a contact is made or broken, and the top of each flight."""
    times = motion.times

    def moment(time: Seconds, reason: Reason, part: str = "", slack: Seconds = TOUCH_SLACK) -> Moment:
        return Moment(time, slack, WORTH[reason], reason, part)

    for start, end in flights(motion):
        inside = (times >= start) & (times <= end)
        top = float(times[inside][at["hips"][inside, 2].argmax()])
        size = min((end - start) / FULL_JUMP, 1) ** 4
        yield Moment(start - TIGHT / 2, TIGHT, WORTH["take-off"] * size, "take-off")
        yield Moment(end + TIGHT / 2, TIGHT, WORTH["landing"] * size, "landing")
        if min(top - start, end - top) > TOUCH_SLACK:
            yield Moment(top, TIGHT, WORTH["apex"] * size, "apex")
    for side in SIDES:
        own, ankle = [plant for plant in motion.plants if plant.side == side], at[f"ankle.{side}"]
        for before, plant in zip([None, *own], own, strict=False):
            lifted = before.end if before else float(times[0])
            swing = ankle[(times >= lifted) & (times <= plant.start)]
            if len(swing) and norm(swing - interpolate(plant.start, times, ankle)).max() > STEP_METRES:
                yield moment(plant.start + TIGHT, "step", f"foot.{side}", LOOSE)
                yield moment(lifted, "lift", f"foot.{side}")
    for contact in motion.rests:
        if contact.kind != "foot":  # a resting foot comes and goes with its knee
            yield moment(contact.start + TOUCH_SLACK, "touch", contact.part)
            yield moment(contact.end - TOUCH_SLACK, "release", contact.part)


def _shape_moments(motion: Motion) -> Iterator[Moment]:
    """Yield a moment for each new shape of a hand, which any key early in that shape shows."""
    for shape, plainness in new_shapes(motion):
        half = min(shape.end - shape.start, SHAPE_SHOWN_WITHIN) / 2
        yield Moment(
            shape.start + half,
            max(half / 2, FORMS_IN / 2),
            WORTH["shape"] * SHAPES_COUNT[motion.framing] * plainness,
            "shape",
            f"fingers.{shape.side}",
        )


def find_moments(motion: Motion, at: Joints, detail: float) -> list[Moment]:
    """Return every moment that asks for a key. `at` holds the joints, for legs of LEG_METRES."""
    jumps = [(start, end) for start, end in flights(motion) if end - start >= FULL_JUMP]

    def in_its_place(turn: Moment) -> Moment:
        aloft = any(start < turn.time < end for start, end in jumps) and not turn.part.startswith(
            ("kick", *MAIN)
        )
        return replace(turn, worth=turn.worth * IN_FLIGHT) if aloft else turn

    return [
        *map(in_its_place, _turning_points(motion, at, detail)),
        *_weighty_moments(motion, at),
        *_beats(motion, at, detail),
        *_stops(motion, at),
        *_shape_moments(motion),
    ]
