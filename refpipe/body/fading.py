"""Weights that are 1 through some spans, and fade around them."""

from collections.abc import Sequence

import numpy as np

from refpipe.core.arrays import Array, Seconds, ease
from refpipe.core.contacts import Span

FADES: Seconds = 0.25


def around(times: Array, start: Seconds, end: Seconds) -> Array:
    return 1 - ease(np.maximum(start - times, times - end) / FADES)


def during(spans: Sequence[Span], times: Array) -> Array:
    return np.asarray(np.max([0 * times, *(around(times, span.start, span.end) for span in spans)], 0))
