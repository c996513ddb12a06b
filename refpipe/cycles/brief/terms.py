"""The pieces of a brief, and how to look around one."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

# These kinds say nothing on their own, so they need no claim.
SILENT = ("filler", "limb", "link", "left out")


@dataclass(eq=False)
class Term:
    """A word, a phrase of a preset, or a number with its unit."""

    kind: str
    text: str
    value: Any = None  # a number in the settings' units, or a preset
    start: int = -1  # in the text
    place: int = -1  # among the terms
    clause: int = -1  # between commas
    phrase: int = -1  # a clause is cut again after a gait, and before "with", "and", "carrying" and such
    negator: "Term | None" = None
    amount: float = 1.0  # 1.6 after "very"
    used: bool = False

    def claim(self) -> None:
        self.used = True
        if self.negator:
            self.negator.claim()

    def set_aside(self) -> None:
        """Treat it as an unknown word: it is known, but not in the sense that it has here."""
        self.kind, self.value = "unknown", None

    @property
    def gait(self) -> str | None:
        return self.settings.get("gait")

    @property
    def is_bare_number(self) -> bool:
        return self.kind == "unknown" and self.value is not None

    @property
    def is_harmless(self) -> bool:
        """Say whether its phrase means the same without it."""
        return self.kind == "person" or self.text in ("forward", "forwards")

    @property
    def is_ground(self) -> bool:
        return self.kind == "slope" or "incline" in self.settings

    @property
    def settings(self) -> dict[str, Any]:
        return self.value.settings if self.kind == "preset" else {}

    @property
    def dials(self) -> dict[str, float]:
        return self.value.dials if self.kind == "preset" else {}


class Terms(list[Term]):
    """A brief's terms in order. Looking past the end of a clause finds a term of the kind `end`."""

    def without(self, words: set[int], phrases: set[int]) -> "Terms":
        """Return fresh terms, less those that start here. What stood around a phrase does not meet."""
        kept = (
            Term("left out", "", phrase=term.phrase) if term.start in phrases else term
            for term in self
            if term.start not in words
        )
        return Terms(replace(term, place=place) for place, term in enumerate(kept))

    def of(self, *kinds: str) -> list[Term]:
        return [term for term in self if term.kind in kinds]

    def onward(self, term: Term, step: int = 1) -> Iterator[Term]:
        """Yield the rest of a term's clause: after it, or with a step of -1 before it."""
        place = term.place + step
        while 0 <= place < len(self) and self[place].clause == term.clause:
            yield self[place]
            place += step

    def beside(self, term: Term, step: int) -> Term:
        return next(self.onward(term, step), Term("end", ""))

    def after(self, term: Term, *skipped: str, step: int = 1) -> Term:
        """Return the next term that is neither a filler nor of these kinds."""
        rest = (other for other in self.onward(term, step) if other.kind not in ("filler", *skipped))
        return next(rest, Term("end", ""))

    def before(self, term: Term, *skipped: str) -> Term:
        return self.after(term, *skipped, step=-1)

    def phrase_of(self, term: Term) -> list[Term]:
        return [other for other in self if other.phrase == term.phrase]

    def is_alone(self, term: Term) -> bool:
        return self.before(term, "link").kind == self.after(term, "link").kind == "end"

    def unclaimed(self) -> list[Term]:
        return [term for term in self if not (term.used or term.is_harmless or term.kind in SILENT)]


def nearest(term: Term, others: list[Term]) -> Term | None:
    """Return the closest of these terms, preferring those of the same clause."""
    return min(
        others, key=lambda other: (other.clause != term.clause, abs(other.place - term.place)), default=None
    )
