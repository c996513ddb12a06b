"""Read a brief such as "tired walk carrying a 10 kg toolbox in the right hand".

The text is cut into terms. Each topic then claims the terms that it understands, judging them by their
neighbours. A phrase with a term that nothing claims is left out whole and quoted back, and the rest is read
again.
"""

import difflib

from refpipe.core.errors import UsageError
from refpipe.cycles.brief.amounts import read_amounts
from refpipe.cycles.brief.angles import read_angles
from refpipe.cycles.brief.changes import set_aside_changes
from refpipe.cycles.brief.clauses import adjectives, phrases_of, quotes
from refpipe.cycles.brief.directions import read_direction, read_sides
from refpipe.cycles.brief.load import read_load
from refpipe.cycles.brief.meaning import Brief
from refpipe.cycles.brief.negation import mark_negations
from refpipe.cycles.brief.scanning import plain, scan
from refpipe.cycles.brief.sides import read_lead, read_limp
from refpipe.cycles.brief.styles import read_styles, set_aside_strays
from refpipe.cycles.brief.tempo import read_tempo
from refpipe.cycles.brief.terms import Term, Terms
from refpipe.cycles.brief.timing import read_timing
from refpipe.cycles.presets import Preset

__all__ = ["Brief", "read_brief"]

# Many times any real brief. A longer text is a script or a file, pasted by mistake.
MOST_CHARACTERS = 2000
HINT_LIKENESS = 0.75
TOPICS = (
    read_sides, read_timing, read_load, read_tempo, read_amounts, read_angles, read_direction, read_limp,
    read_lead, read_styles,
)  # fmt: skip


def _read(terms: Terms, brief: Brief) -> list[Term]:
    """Fill in a brief. Stop at the first terms that are not understood, and return them."""
    mark_negations(terms)
    set_aside_changes(terms)
    set_aside_strays(terms)
    for read in TOPICS:
        if unknown := [term for term in terms.of("unknown", "part", "than") if not term.is_bare_number]:
            return unknown
        read(terms, brief)
    return terms.unclaimed()


def read_brief(text: str, presets: dict[str, Preset]) -> Brief:
    """Raises `UsageError` for a contradiction. What means nothing here is listed in `unused`."""
    if len(text) > MOST_CHARACTERS:
        raise UsageError(
            f"The brief has {len(text)} characters, and the most is {MOST_CHARACTERS}.",
            'A few words are enough, as in "40-frame heavy walk".',
        )
    typed, out = plain(text), set[int]()
    scanned = scan(typed.lower(), presets)
    alone = adjectives(scanned)
    while unsure := _read(terms := scanned.without(alone, out), brief := Brief()):
        out |= phrases_of(terms, unsure)
    alone |= {term.start for term in terms if term.is_harmless and not term.used}
    brief.unused = quotes(typed, scanned, out, alone)
    known = [" ".join(phrase) for preset in presets.values() for phrase in preset.phrases]
    near = (difflib.get_close_matches(term.text, known, 1, HINT_LIKENESS) for term in scanned.of("unknown"))
    brief.hints = [hint for hints in near for hint in hints if hint not in text.lower()]
    return brief
