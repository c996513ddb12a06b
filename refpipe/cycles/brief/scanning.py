"""Cut a brief into terms. At each place the longest reading wins."""

import math
import re
import unicodedata
from collections.abc import Iterator

from refpipe.cycles.brief.negation import join_negated_lists
from refpipe.cycles.brief.numbers import RULES, WORD_ENDS
from refpipe.cycles.brief.terms import Term, Terms
from refpipe.cycles.brief.vocabulary import KIND_OF_WORD, PHRASES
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


def _plain(text: str) -> str:
    text = unicodedata.normalize("NFKC", text.translate(TYPOGRAPHY)).lower()
    # A comma is a decimal one only between digits.
    return re.sub(r"[^\S\n]+", " ", re.sub(r"(?<!\d),|(?<=[a-z])\.(?=\d)", ", ", text))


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
            start += len(term.text) if term else 1
            if term:
                yield term


def scan(text: str, presets: dict[str, Preset]) -> Terms:
    terms, clause, phrase = Terms(), 0, 0
    for term in join_negated_lists(list(_Scanner(presets).terms(_plain(text)))):
        clause += term.kind == "break"
        phrase += term.kind in ("break", "link")
        if term.kind != "break":
            term.place, term.clause, term.phrase = len(terms), clause, phrase
            terms.append(term)
    return terms
