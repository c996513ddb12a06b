"""How a filmed walker carries themselves, as a manner that the other loops of their set can have."""

import numpy as np

from refpipe.core.arrays import Array
from refpipe.core.manner import Manner, pushed
from refpipe.core.skeleton import SIDES, bend_angle, joints
from refpipe.cycles.generate import standard_loop
from refpipe.cycles.loop import Loop

# One clip says only so much, so a multiple stays within these.
MULTIPLES = (0.5, 1.5)
UNBENT = 0.02  # legs. Any real walk is this much lower than the textbook one, and is not crouched for that


def _tipped(line: Array, axis: int) -> Array:
    return np.asarray(np.degrees(np.arctan2(line[:, axis], abs(line[:, 2]))))


def _measured(loop: Loop) -> dict[str, float]:
    at, pose, leg = joints(loop.body, loop.pose), loop.pose, loop.body.leg
    arms = [at[f"elbow.{side}"] - at[f"shoulder.{side}"] for side in SIDES]
    curves = {
        "lean": -_tipped(at["collar"] - at["hips"], 1),
        "head_down": -_tipped(at["crown"] - at["head"], 1),
        "arms_out": (_tipped(arms[0], 0) - _tipped(arms[1], 0)) / 2,
        "elbow_bend": np.degrees([bend_angle(pose[f"upper_arm.{s}"], pose[f"forearm.{s}"]) for s in SIDES]),
        "width": (loop.ankles[:, 0, 0] - loop.ankles[:, 1, 0]) / leg,
        "crouch": (loop.body.ankle_height - pose.hips[:, 2]) / leg,
        "arm_swing": [_tipped(arm, 1).std() for arm in arms],
    }
    return {name: float(np.mean(curve)) for name, curve in curves.items()}


def with_carriage(manner: Manner, filmed: Loop) -> Manner:
    """Add to a manner the way in which a loop differs from the standard one of its gait."""
    standard = standard_loop(filmed.action)
    own, usual = _measured(filmed), _measured(standard)
    dials = {name: own[name] - usual[name] for name in own}
    dials["crouch"], dials["width"] = max(dials["crouch"] - UNBENT, 0), max(dials["width"], 0)
    dials["arm_swing"] = float(np.clip(own["arm_swing"] / usual["arm_swing"], *MULTIPLES))
    # Half of a change of tempo: a slow walker does not run as much slower.
    dials["cadence"] = float(np.clip(standard.seconds / filmed.seconds, *MULTIPLES)) ** 0.5
    return pushed(manner, dials, 1)
