"""The pieces of a brief, and how to look around one."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from refpipe.cycles.brief.vocabulary import AFTER_A_NOUN, PLACES

# These kinds say nothing on their own, so they are never quoted back.
SILENT = ("filler", "limb", "link")


@dataclass(eq=False)
class Term:
    """A word, a phrase of a preset, or a number with its unit."""

    kind: str
    text: str
    value: Any = None  # a number in the settings' units, or a preset
    place: int = -1
    clause: int = -1  # between commas
    phrase: int = -1  # a clause is cut again before each "with", "and" and "or"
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

    def is_plain(self, term: Term) -> bool:
        """Say whether a term's phrase is free of unknown words, which the term might be about."""
        return not any(other.kind == "unknown" for other in self.phrase_of(term))

    def is_before_a_noun(self, term: Term) -> bool:
        """Say whether an unknown word follows that the term may describe: "barrel chest"."""
        following = self.beside(term, 1)
        goes_on = following.text in PLACES | AFTER_A_NOUN or following.text.endswith(("ing", "ly"))
        return following.kind == "unknown" and not (goes_on or following.is_bare_number)

    def is_alone(self, term: Term) -> bool:
        return self.before(term, "link").kind == self.after(term, "link").kind == "end"

    def unclaimed(self) -> list[str]:
        """Quote each term that nothing claimed, with the limb that it is about: "holding hands"."""
        return [
            f"{term.text} {following.text}" if following.kind == "limb" else term.text
            for term in self
            if not term.used and term.kind not in SILENT
            for following in [self.beside(term, 1)]
        ]


def nearest(term: Term, others: list[Term]) -> Term | None:
    """Return the closest of these terms, preferring those of the same clause."""
    return min(
        others, key=lambda other: (other.clause != term.clause, abs(other.place - term.place)), default=None
    )
