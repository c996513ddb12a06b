"""Read --slowmo: one factor for the whole clip, or `N:START:END` for each stretch that is slowed."""

from itertools import pairwise
from typing import Any

from refpipe.core.filmed.clip import Ramp
from refpipe.settings.quantities import seconds, with_points

LEAST, MOST = 0.1, 2000
EXAMPLE = "write it like 4, or 4:1.5:9 for a stretch from 1.5 to 9 seconds, as the file plays"


def _factor(value: Any) -> float:
    try:
        factor = float(with_points(str(value)))
    except ValueError:
        raise ValueError(EXAMPLE) from None
    if not LEAST <= factor <= MOST:
        raise ValueError(f"N must be from {LEAST} to {MOST}")
    return factor


def read_ramp(text: str) -> Ramp:
    if text.count(":") != 2:
        raise ValueError(EXAMPLE)
    factor, start, end = text.split(":")
    try:
        span = seconds(start), seconds(end)
    except ValueError:
        raise ValueError(EXAMPLE) from None
    if not 0 <= span[0] < span[1]:
        raise ValueError("a stretch starts at 0 or later, and its end must come after its start")
    return Ramp(_factor(factor), *span)


def read_slowmo(value: Any) -> float | tuple[str, ...] | None:
    """Return the factor, or the stretches in order. Of several plain factors the last counts."""
    given = [] if value is None else value if isinstance(value, list | tuple) else [value]
    if not any(":" in str(one) for one in given):
        return _factor(given[-1]) if given else None
    if not all(":" in str(one) for one in given):
        raise ValueError("give either one N for the whole clip, or stretches")
    ramps = sorted({read_ramp(one) for one in map(str, given)}, key=lambda ramp: ramp.start)
    if any(later.start < earlier.end for earlier, later in pairwise(ramps)):
        raise ValueError("its stretches overlap")
    return tuple(map(str, ramps))
