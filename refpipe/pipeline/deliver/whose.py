"""Warnings and notes of several performers, in one list."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from refpipe.core.caution import Caution


def whose(subjects: Sequence[int], cautions: Sequence[Sequence[Caution]]) -> list[Caution]:
    """Say whom each performer's cautions are about. What is said of them all is said once."""
    counts = Counter(caution for own in cautions for caution in set(own))
    named = (
        one if counts[one] == len(subjects) else replace(one, message=f"Subject {subject}: {one.message}")
        for subject, own in zip(subjects, cautions, strict=True)
        for one in own
    )
    return list(dict.fromkeys(named)) if subjects[1:] else list(cautions[0])
