"""Cut a brief into terms. At each place the longest reading wins."""

import math
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import replace

from refpipe.core.moves import PLAYED_ONCE
from refpipe.cycles.brief.negation import join_negated_lists
from refpipe.cycles.brief.numbers import RULES, WORD_ENDS
from refpipe.cycles.brief.terms import Term, Terms
from refpipe.cycles.brief.vocabulary import KIND_OF_WORD, PHRASES, PLACES, RESTFUL
from refpipe.cycles.presets import Preset

# What word processors and phones put for plain characters.
TYPOGRAPHY = str.maketrans(
    {"\N{RIGHT SINGLE QUOTATION MARK}": "'", "\N{MINUS SIGN}": "-", "\N{EN DASH}": "-", "\N{HYPHEN}": "-",
     "\N{NON-BREAKING HYPHEN}": "-", "\N{MASCULINE ORDINAL INDICATOR}": "°", "\N{RING ABOVE}": "°",
     "\N{MULTIPLICATION SIGN}": "x", "&": " and ",
     "½": " 1/2", "¼": " 1/4", "¾": " 3/4", "⅓": " 1/3", "⅔": " 2/3"}
)  # fmt: skip
WORD = re.compile(r"[^\W\d_]+(?:'[a-z]+)?")
BETWEEN_WORDS = r"(?:[^\w,;]|_)+"


def plain(text: str) -> str:
    text = unicodedata.normalize("NFKC", text.translate(TYPOGRAPHY))
    # A comma is a decimal one only between digits.
    return re.sub(r"[^\S\n]+", " ", re.sub(r"(?<!\d),|(?<=[a-zA-Z])\.(?=\d)", ", ", text))


class _Scanner:
    def __init__(self, presets: dict[str, Preset]) -> None:
        # The user's presets come last in the table, and win a tie.
        self._presets = [
            (re.compile(BETWEEN_WORDS.join(map(re.escape, phrase)) + WORD_ENDS), preset)
            for preset in reversed(presets.values())
            for phrase in preset.phrases
        ]
        self._phrases = {kind: re.compile(f"(?:{pattern}){WORD_ENDS}") for kind, pattern in PHRASES.items()}
        self._rules = [
            (kind, re.compile(f"(?:{pattern}){WORD_ENDS}"), value) for kind, pattern, value in RULES
        ]

    def _readings(self, text: str, start: int) -> Iterator[Term]:
        for pattern, preset in self._presets:
            if match := pattern.match(text, start):
                yield Term("preset", match[0], preset)
        for kind, pattern in self._phrases.items():
            if match := pattern.match(text, start):
                yield Term(kind, match[0])
        word = WORD.match(text, start)
        if word and word[0] in KIND_OF_WORD:
            yield Term(KIND_OF_WORD[word[0]], word[0])
        for kind, pattern, value in self._rules:
            if (match := pattern.match(text, start)) and math.isfinite(value(match) or 0):
                yield Term(kind, match[0], value(match))
        if word:
            yield Term("unknown", word[0])

    def terms(self, text: str) -> Iterator[Term]:
        start = 0
        while start < len(text):
            term = max(self._readings(text, start), key=lambda term: len(term.text), default=None)
            if term:
                yield replace(term, start=start)
            start += len(term.text) if term else 1


def _opens_a_phrase(terms: Terms, term: Term) -> bool:
    """A phrase ends with a gait, or before a link, a word for carrying or a place."""
    said = next((earlier for earlier in reversed(terms) if earlier.kind != "filler"), term)
    is_opener = term.kind in ("link", "carry") or term.text in (*PLACES, "wearing")
    return bool(terms and terms[-1].gait and terms[-1].text not in RESTFUL) or (
        is_opener and said.kind not in ("negator", "link")
    )


def _without_second_moves(terms: list[Term]) -> list[Term]:
    """A jump or a turn is a move only by itself. In "walk, turning left" it would be part of the walk."""
    once = [term for term in terms if term.gait in PLAYED_ONCE]
    if any(term.gait and term not in once and term.text not in RESTFUL for term in terms):
        for term in once:
            term.set_aside()
    return terms


def scan(text: str, presets: dict[str, Preset]) -> Terms:
    """`text` is plain, and in lower case."""
    terms, clause, phrase = Terms(), 0, 0
    for term in join_negated_lists(_without_second_moves(list(_Scanner(presets).terms(text)))):
        clause += term.kind == "break"
        phrase += term.kind == "break" or _opens_a_phrase(terms, term)
        if term.kind != "break":
            terms.append(replace(term, clause=clause, phrase=phrase))
    return terms
