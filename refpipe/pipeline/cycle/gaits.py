"""A gait from words: lay its stride out, then push it towards its manner."""

from dataclasses import replace

from refpipe.core.manner import Manner
from refpipe.core.motion import Motion
from refpipe.core.skeleton import Body, Side
from refpipe.cycles.generate import plain_steps, standard_loop
from refpipe.cycles.idle import plain_idle
from refpipe.cycles.loop import Loop
from refpipe.styling.restyle import restyled


def stepping(
    loop: Loop,
    manner: Manner,
    frames: int | None,
    fps: float,
    lead: Side,
    speed: float | None,
    rig_leg: float | None,
    on: int = 1,
) -> tuple[Motion, int]:
    """Return a walk or a run laid out over the ground, and the length of its cycle."""
    motion, still_to_apply, length = plain_steps(loop, manner, frames, fps, lead, speed, rig_leg, on)
    return restyled(motion, still_to_apply), length


def stepping_aside(
    name: str,
    manner: Manner,
    frames: int | None,
    fps: float,
    lead: Side,
    speed: float | None,
    rig_leg: float | None,
    on: int = 1,
) -> tuple[Motion, int]:
    """The same for a walk backwards or to the side. It too travels along -Y, with its body turned."""
    gait = "walk backwards" if name == "walk-back" else "strafe"
    motion, left, length = plain_steps(
        standard_loop(name), manner, frames, fps, lead, speed, rig_leg, on, gait
    )
    # To the side, the hips' sway is their surge from step to step, and more of it would send them backwards.
    return restyled(motion, replace(left, sway=1) if gait == "strafe" else left), length


def standing(body: Body, manner: Manner, frames: int, fps: float, lead: Side) -> Motion:
    """Return an idle, with its weight on the lead foot, or else on the one that does not hurt."""
    bearing: Side = lead if not manner.limp else "R" if manner.limp > 0 else "L"
    return restyled(plain_idle(body, frames, fps, bearing), replace(manner, step_length=1, lift=0))
