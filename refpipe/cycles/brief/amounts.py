"""How much of a word is meant: "very tired", "10% heavier", "twice as fast"."""

from dataclasses import replace

from refpipe.core.errors import UsageError
from refpipe.core.manner import DIALS
from refpipe.cycles.brief.meaning import Brief
from refpipe.cycles.brief.tempo import multiple
from refpipe.cycles.brief.terms import Term, Terms
from refpipe.cycles.brief.vocabulary import DEGREES

# A whole word changes a gait's pace by about this share, so "30% heavier" is "heavy".
WHOLE_WORD = 0.3
MOST = DEGREES["extremely"]
# Before a limp, a lean or a slope, these are degrees and not styles.
HEFTS = {"heavy": DEGREES["very"], "heavily": DEGREES["very"], "light": 0.5, "lightly": 0.5}
TEMPO_WORDS = {"brisk": 1, "slow": -1}


def _has_degrees(term: Term) -> bool:
    return bool(term.dials) or term.is_ground


def _described(terms: Terms, word: Term) -> Term | None:
    """Return what a degree is of: what follows it, or else what it follows."""
    following = terms.after(word, "degree", "side", "angle", "percent", "way")
    if _has_degrees(following):
        return following
    if following.kind in ("person", "thing") and following is terms.beside(word, 1):
        return None  # "a little girl"
    earlier = terms.before(word, "degree", "limb", "side")
    if terms.is_alone(word) and word.place:
        earlier = terms[word.place - 1]
    return earlier if _has_degrees(earlier) else None


def _read_hefts(terms: Terms) -> None:
    """Make degrees of the "heavy" in "a heavy limp" and "limping heavily"."""
    for word in [term for term in terms.of("preset") if term.text in HEFTS]:
        other = terms.after(word, "side", "angle")
        if word.text.endswith("ly") and not _has_degrees(other):
            other = terms.beside(word, -1)
        elif other.text == "limping" and not word.text.endswith("ly"):
            continue  # "a heavy limping walk" is both
        if "limp" in other.dials or set(other.dials) == {"lean"} or other.kind == "slope":
            word.kind = "degree"


def _amount(number: Term, is_comparison: bool) -> float:
    if number.kind == "percent" and is_comparison:
        amount = number.value / WHOLE_WORD
    elif number.kind == "times" and number.value > 1:
        amount = (number.value - 1) / WHOLE_WORD
    else:  # "50% tired", "half asleep"
        amount = number.value
    return float(max(min(amount, MOST), -MOST))


def _read_comparison(terms: Terms, number: Term, brief: Brief) -> None:
    word = terms.after(number, "degree")
    if (not word.dials or word.gait) and number.place:  # "faster by 20%"
        word = terms.before(number) if not terms.is_alone(number) else terms[number.place - 1]
    if not word.dials or word.gait or word.negator or number.negator:
        return
    degree = terms.beside(word, -1)
    if degree.text in ("more", "less"):
        degree.claim()
    sign = -1 if degree.text == "less" else 1
    is_comparison = word.text.endswith("er") or degree.text in ("more", "less")
    direction = sign * TEMPO_WORDS.get(word.value.name, 0)
    if direction and (is_comparison or number.kind == "times"):
        brief.tempo *= multiple(number, direction)
        word.claim()
    elif direction and degree.text == "as":  # "80% as fast"
        brief.tempo *= multiple(replace(number, kind="times"), direction)
        word.claim()
    else:
        word.amount = sign * _amount(number, is_comparison)
    number.claim()


def _read_numbers(terms: Terms, brief: Brief) -> None:
    for number in [term for term in terms.of("percent", "times") if not term.used]:
        is_of_ground = any(term.is_ground for term in (terms.before(number), terms.after(number, "way")))
        if not is_of_ground or terms.after(number, "degree").dials:
            _read_comparison(terms, number, brief)
    slowest, fastest = DIALS["cadence"].metadata["range"]
    if not slowest <= brief.tempo <= fastest:
        raise UsageError(
            f"A gait cannot be made {brief.tempo:.3g} times as fast.",
            f"Ask for {slowest:g} to {fastest:g} times, or give the length in frames.",
        )


def read_amounts(terms: Terms, brief: Brief) -> None:
    _read_numbers(terms, brief)
    _read_hefts(terms)
    for word in terms.of("degree"):
        if not word.used and (described := _described(terms, word)):
            described.amount *= (DEGREES | HEFTS)[word.text]
            word.claim()
