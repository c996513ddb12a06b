"""Agree a cycle's length, its stride and its speed, or say what would work."""

import numpy as np

from refpipe.core.errors import UsageError
from refpipe.core.skeleton import LEG_METRES
from refpipe.cycles.lengths import even_length
from refpipe.cycles.loop import Loop

# What legs can do: strides in legs, and the top speed as a Froude number.
STRIDES = {"walk": (0.3, 2.25), "run": (0.9, 5.2), "walk backwards": (0.3, 1.7), "strafe": (0.2, 0.95)}
FASTEST = {"walk": 0.75, "run": 12.0, "walk backwards": 0.4, "strafe": 0.2}
SLOWEST = {"walk": 0.003, "run": 0.2, "walk backwards": 0.003, "strafe": 0.001}
BREAKS_INTO_A_RUN = 0.55
# A stride this near the gait's own keeps the gait's own timing.
COMFORTABLE = (0.8, 1.15)
# People go faster by quickening and by lengthening their steps, about equally: the stride takes this power.
LENGTHENING = 0.6
# A stride that is chosen keeps inside the shortest and the longest, so that rounding to frames cannot fail.
MARGINS = (1.1, 0.92)
GRAVITY = 9.81


def _kmh(speed: float, rounding: np.ufunc) -> str:
    return f"{rounding(speed * 36) / 10:g} km/h"


def is_running_speed(speed: float, rig_leg: float | None) -> bool:
    return speed**2 / GRAVITY / (rig_leg or LEG_METRES) > BREAKS_INTO_A_RUN


def fitted_pace(
    loop: Loop,
    stride: float,
    frames: int,
    fps: float,
    speed: float | None,
    rig_leg: float | None,
    may_retime: bool = False,
    on: int = 1,
    gait: str | None = None,
) -> tuple[int, float]:
    """Return the frames and the stride, in the loop's metres, with which the rig goes at `speed`."""
    action, leg = gait or loop.action, rig_leg or loop.body.leg
    shortest, longest = np.array(STRIDES[action]) * loop.body.leg
    if speed is None:
        return frames, float(np.clip(stride, shortest, max(longest, loop.stride)))
    slowest, fastest = (np.sqrt(limit[action] * GRAVITY * leg) for limit in (SLOWEST, FASTEST))
    if speed > fastest:
        raise UsageError(
            f"Nobody can {action} at {_kmh(speed, np.rint)}.",
            f"The fastest {action} is {_kmh(fastest, np.floor)}"
            + ("; or make it a run." if action == "walk" else "."),
        )
    if speed < slowest:
        raise UsageError(
            f"{_kmh(speed, np.rint)} is too slow for a {action}.",
            f"The slowest is {_kmh(slowest, np.ceil)}; or make it "
            f"{'a walk' if action == 'run' else 'an idle'}.",
        )
    own = speed * loop.body.leg / leg
    stretch = own * frames / fps / stride
    if may_retime and not COMFORTABLE[0] <= stretch <= COMFORTABLE[1]:
        seconds = np.clip(stride * stretch**LENGTHENING, shortest * MARGINS[0], longest * MARGINS[1]) / own
        frames = even_length(seconds * fps, on)
    wanted = own * frames / fps
    if not shortest <= wanted <= longest:
        reachable = float(np.clip(wanted, shortest, longest))
        up = np.ceil if wanted < shortest else np.floor
        raise UsageError(
            f"A {frames}-frame {action} at {_kmh(speed, np.rint)} needs a stride of "
            f"{wanted / loop.body.leg * leg:.2f} m, which these legs cannot take.",
            f"At that speed use {up(reachable / own * fps):.0f} frames; in {frames} frames, go at "
            f"{_kmh(speed * reachable / wanted, up)}.",
        )
    return frames, wanted
