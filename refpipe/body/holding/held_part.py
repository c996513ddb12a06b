"""The contacts of one part, sample by sample, so that a term can hold them all at once."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from refpipe.core.arrays import Array
from refpipe.core.contacts import Contact, Span, Target
from refpipe.core.motion import Motion

CONTACT_SLACK, DECLARED_SLACK = 5e-4, 1.5e-4  # legs: how far each gives way to other wishes


def samples_of(motion: Motion, span: Span) -> Array:
    """Return a span's samples and one on either side, so that both of its ends are exact."""
    margin = 0.99 * motion.step
    return np.arange(*np.searchsorted(motion.times, (span.start - margin, span.end + margin)))


@dataclass(frozen=True)
class HeldPart[T: Target]:
    contacts: list[Contact[T]]  # of one part, on one kind of target, and all found or all declared
    when: Array  # their samples, end to end
    owner: Array  # for each of those, the number of its contact
    posed: Array  # and whether the animator posed it

    @property
    def first(self) -> Contact[T]:
        return self.contacts[0]

    @property
    def slack(self) -> float:
        return DECLARED_SLACK if self.first.declared else CONTACT_SLACK

    def each(self, value: Callable[[T], Any]) -> Array:
        """Return something about the target at each sample."""
        return np.asarray(np.array([value(contact.target) for contact in self.contacts])[self.owner])

    def usual(self, values: Array, weights: Array | float = 1.0) -> Array:
        """Give each sample its contact's mean; or what the animator posed, or else pinned at the start."""
        is_first = np.diff(self.owner, prepend=-1) > 0
        weights = is_first if self.first.declared else weights
        weights = np.where(np.isin(self.owner, self.owner[self.posed]), self.posed, weights)
        weights = weights.reshape(-1, *[1] * (values.ndim - 1))
        totals, counts = (np.add.reduceat(v, np.flatnonzero(is_first)) for v in (values * weights, weights))
        return np.asarray((totals / counts)[self.owner])

    def worst(self, faults: Array) -> Array:
        """Give each sample the number of its contact's worst."""
        order = np.lexsort((-faults, self.owner))
        return np.asarray(self.at_starts(order)[self.owner])

    def at_starts(self, values: Array) -> Array:
        """Return one of these values for each contact."""
        return np.asarray(values[np.diff(self.owner, prepend=-1) > 0])


def held_parts(motion: Motion, posed: Sequence[int] = ()) -> list[HeldPart[Any]]:
    """Group the contacts that have any samples."""
    groups = defaultdict(list)
    for contact in motion.contacts:
        if len(samples := samples_of(motion, contact)):
            groups[contact.part, type(contact.target), contact.other_part, contact.declared].append(
                (contact, samples)
            )
    parts = []
    for group in groups.values():
        when = np.concatenate([samples for _, samples in group])
        owner = np.repeat(range(len(group)), [len(samples) for _, samples in group])
        parts.append(HeldPart([contact for contact, _ in group], when, owner, np.isin(when, posed)))
    return parts
