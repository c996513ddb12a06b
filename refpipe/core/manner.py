"""How a gait differs from the one that it starts from. Every default changes nothing."""

from dataclasses import dataclass, field, fields, replace
from typing import Any


def _dial(neutral: float, low: float, high: float, meaning: str) -> Any:
    return field(default=neutral, metadata={"range": (low, high), "meaning": meaning})


@dataclass(frozen=True)
class Manner:
    cadence: float = _dial(1, 0.3, 2, "Steps a minute, as a multiple")
    step_length: float = _dial(1, 0.2, 2, "Length of a step, as a multiple")
    stance: float = _dial(0, -0.2, 0.2, "Extra share of the cycle for which a foot is down")
    bounce: float = _dial(1, 0, 6, "Rise and fall of the hips, as a multiple")
    sway: float = _dial(1, 0, 6, "Side-to-side shift of the hips, as a multiple")
    twist: float = _dial(1, 0, 30, "Turn of the shoulders against the hips, as a multiple")
    hip_drop: float = _dial(1, 0, 5, "Tilt of the pelvis, as a multiple")
    arm_swing: float = _dial(1, 0, 6, "Swing of the arms, as a multiple")
    crouch: float = _dial(0, 0, 0.35, "Lowering of the hips, in legs")
    lean: float = _dial(0, -25, 45, "Forward lean from the hips, in degrees")
    hunch: float = _dial(0, -25, 45, "Forward curl of the chest, in degrees")
    rock: float = _dial(0, -15, 20, "Tilt of the chest over the planted foot, in degrees")
    head_down: float = _dial(0, -35, 50, "Drop of the head, in degrees")
    shrug: float = _dial(0, -20, 30, "Lift of the shoulders, in degrees")
    arms_out: float = _dial(0, -10, 60, "Spread of the arms, in degrees")
    arms_forward: float = _dial(0, -40, 80, "Forward carry of the arms, in degrees")
    elbow_bend: float = _dial(0, -60, 110, "Extra bend of the elbows, in degrees")
    width: float = _dial(0, -0.06, 0.35, "Extra distance between the feet, in legs")
    lift: float = _dial(0, -0.08, 0.35, "Extra height of a swinging foot, in legs")
    toe_out: float = _dial(0, -25, 35, "Outward turn of the feet, in degrees")
    tiptoe: float = _dial(0, 0, 35, "Lift of the heels, in degrees")
    limp: float = _dial(0, -2, 2, "Limp: above 0 the left leg hurts, below 0 the right")


DIALS = {dial.name: dial for dial in fields(Manner)}


def pushed(manner: Manner, dials: dict[str, float], amount: float) -> Manner:
    """Apply this much of a change: a multiple is raised to that power, and anything else is added."""
    values = {}
    for name, change in dials.items():
        now = getattr(manner, name)
        wanted = now * max(change, 1e-3) ** amount if DIALS[name].default == 1 else now + change * amount
        low, high = DIALS[name].metadata["range"]
        values[name] = min(max(wanted, low), high)
    return replace(manner, **values)
