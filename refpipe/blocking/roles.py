"""Say what each key of an action is for, in an animator's words."""

from collections.abc import Sequence
from dataclasses import replace

from refpipe.blocking.events import Event
from refpipe.blocking.moments import Moment
from refpipe.core.arrays import Seconds
from refpipe.core.blocking import Role

# A key is for a moment if it shows this much of it, and the moment is worth a key.
SHOWS = 0.3
# An anticipation comes at most this long before its action, and a follow-through this long after.
WINDS_UP: Seconds = 0.9
SETTLES: Seconds = 0.6


def _named(event: Event, moments: Sequence[Moment], frames_a_hold: bool) -> Event:
    shown = [m for m in moments if m.worth > 1 and m.shown(event.time) > SHOWS]
    reasons = {moment.reason: moment for moment in shown}
    role: Role
    for role in ("take-off", "landing", "apex"):
        if role in reasons:
            return replace(event, role=role)
    if "strike" in reasons and "touch" not in reasons:
        return replace(event, role="accent")
    if "step" in reasons:
        return replace(event, kind="contact", side=reasons["step"].side)
    return replace(event, role="pose" if shown or frames_a_hold else "breakdown")


def with_roles(events: Sequence[Event], moments: Sequence[Moment]) -> list[Event]:
    """Give each extreme its role, or make it the `contact` of a step. The events are in order."""
    resting = {events[0].time, events[-1].time, *(event.repeats for event in events)} if events else set()
    named = [_named(e, moments, e.time in resting) if e.kind == "extreme" else e for e in events]
    for number, event in enumerate(named):
        if event.role in ("accent", "take-off"):
            _rename(named, range(number - 1, 0, -1), event.time, WINDS_UP, "anticipation")
    for number, event in enumerate(named):
        if event.role in ("accent", "landing"):
            _rename(named, range(number + 1, len(named) - 1), event.time, SETTLES, "follow-through")
    return named


def _rename(events: list[Event], numbers: range, time: Seconds, within: Seconds, role: Role) -> None:
    """Give a role to the nearest plain pose, looking past breakdowns and holds."""
    for number in numbers:
        event = events[number]
        if event.role != "breakdown" and event.kind != "hold":
            if event.role == "pose" and abs(event.time - time) < within:
                events[number] = replace(event, role=role)
            return
