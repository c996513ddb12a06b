"""Say what each key of an action is for, in an animator's words."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from refpipe.blocking.events import Event
from refpipe.blocking.holds import HANGS
from refpipe.blocking.moments import STEP_METRES, Moment
from refpipe.body.limbs import ARMS, LIMB_OF, Limb
from refpipe.body.strikes import STRIKES, Strike, Strikes
from refpipe.core.arrays import Seconds, interpolate, norm, unit
from refpipe.core.blocking import Role
from refpipe.core.motion import Motion
from refpipe.core.skeleton import Joints

# A key is for a moment if it shows this much of it, and the moment is worth a key.
SHOWS = 0.3
# An anticipation comes at most this long before its action, and a follow-through this long after.
WINDS_UP: Seconds = 0.9
SETTLES: Seconds = 0.6
HIGHEST_STEP = 0.3  # metres: a foot that stays lower, and lands somewhere else, has stepped and not kicked


class _Namer:
    def __init__(self, motion: Motion, at: Joints, moments: Sequence[Moment]) -> None:
        self.motion, self.at, self.moments, self.strikes = motion, at, moments, Strikes(motion)

    def _is_a_step(self, leg: Limb, time: Seconds) -> bool:
        times, ankle = self.motion.times, self.at[leg.last]
        down = times[self.motion.planted(leg.side)]
        swing = ankle[
            (times >= down[down < time].max(initial=times[0]))
            & (times <= down[down > time].min(initial=times[-1]))
        ]
        return bool(norm(swing[-1] - swing[0]) > STEP_METRES and np.ptp(swing[:, 2]) < HIGHEST_STEP)

    def _strike(self, moment: Moment, time: Seconds) -> Strike | None:
        """Return the strike that ends in a turning point, if one does."""
        if moment.part.startswith("kick"):
            leg = LIMB_OF[f"foot.{moment.side}"]
            is_a_kick = moment.reason == "strike" and not self._is_a_step(leg, moment.time)
            return self.strikes.of(leg, time) if is_a_kick else None
        if not moment.part.startswith(("reach", "hand")) or moment.reason not in ("strike", "turn"):
            return None
        arm = LIMB_OF[f"hand.{moment.side}"]
        if moment.reason == "strike":
            return self.strikes.of(arm, time)
        return self._thrown_out(arm, time) if moment.part.startswith("reach") else None

    def _thrown_out(self, arm: Limb, time: Seconds) -> Strike | None:
        strike = self.strikes.of(arm, time)
        was, now = interpolate(
            np.array([strike.began, time]), self.motion.times, self.at[arm.last] - self.at[arm.root]
        )
        is_out = norm(now) > norm(was) and unit(now)[2] > HANGS
        return strike if is_out and strike.speed > STRIKES else None

    def named(self, event: Event, is_held: bool, is_an_end: bool) -> tuple[Event, Strike | None]:
        shown = [m for m in self.moments if m.worth > 1 and m.shown(event.time) > SHOWS]
        reasons = {moment.reason: moment for moment in shown}
        role: Role
        for role in ("take-off", "landing", "apex"):
            if role in reasons:
                return replace(event, role=role), None
        strikes = [strike for moment in shown if (strike := self._strike(moment, event.time))]
        if is_held and not strikes:  # an arm that stays out may never be seen to turn back
            strikes = [one for arm in ARMS if (one := self._thrown_out(arm, event.time)) and one.has_arrived]
        if strikes and "touch" not in reasons:
            return replace(event, role="accent"), max(strikes, key=lambda strike: strike.speed)
        if "step" in reasons:
            return replace(event, kind="contact", side=reasons["step"].side), None
        return replace(event, role="pose" if shown or is_held or is_an_end else "breakdown"), None


def _one_accent_a_strike(events: list[Event], strikes: dict[int, Strike]) -> None:
    """Of the keys that end one dash, the first at which it has arrived is its accent."""
    dashes: dict[tuple[Limb, Seconds], list[int]] = {}
    for number, strike in strikes.items():
        dashes.setdefault((strike.limb, strike.began), []).append(number)
    resting = {event.repeats for event in events}
    for (_, began), numbers in dashes.items():
        hit = next((number for number in numbers if strikes[number].has_arrived), numbers[-1])
        under_way = (began + strikes[hit].fastest) / 2
        for number, event in enumerate(events):
            if number in numbers and number > hit:
                events[number] = replace(event, role="follow-through")
            elif number in range(1, hit) and (
                number in numbers or (event.role == "pose" and event.time > under_way)
            ):
                events[number] = replace(event, role="pose" if event.time in resting else "breakdown")


def with_roles(events: Sequence[Event], motion: Motion, at: Joints, moments: Sequence[Moment]) -> list[Event]:
    """Give each extreme its role, or make it the `contact` of a step. The events are in order."""
    held, ends = {event.repeats for event in events}, {event.time for event in (*events[:1], *events[-1:])}
    namer = _Namer(motion, at, moments)
    found = [
        namer.named(e, e.time in held, e.time in ends) if e.kind == "extreme" else (e, None) for e in events
    ]
    named = [event for event, _ in found]
    _one_accent_a_strike(named, {number: strike for number, (_, strike) in enumerate(found) if strike})
    for number, event in enumerate(named):
        if event.role in ("accent", "take-off"):
            _rename(named, range(number - 1, 0, -1), event.time, WINDS_UP, "anticipation")
    for number, event in enumerate(named):
        if event.role in ("accent", "landing"):
            _rename(named, range(number + 1, len(named) - 1), event.time, SETTLES, "follow-through")
    return named


def _rename(events: list[Event], numbers: range, time: Seconds, within: Seconds, role: Role) -> None:
    """Give a role to the nearest plain pose, looking past breakdowns, steps and holds."""
    for number in numbers:
        event = events[number]
        if event.role not in ("breakdown", None):
            if event.role == "pose" and abs(event.time - time) < within:
                events[number] = replace(event, role=role)
            return
