"""A share of the pace: "at half speed", "speed it up 20%", "a 30% speed reduction"."""

from itertools import takewhile

from refpipe.cycles.brief.meaning import Brief
from refpipe.cycles.brief.terms import Term, Terms
from refpipe.cycles.brief.vocabulary import ARTICLES, DIRECTIONS, PACES

SLOWING = {"slow", "slowed", "slow down"}


def multiple(number: Term, direction: int) -> float:
    """Return the multiple of the pace in "20% faster" or, with a direction of -1, "twice as slow"."""
    if number.kind == "percent":
        return float(1 + direction * number.value)
    return float(number.value**direction) if number.value > 0 else 0.0


def _is_of_pace(terms: Terms, word: Term) -> bool:
    following = terms.beside(word, 1)
    if word.kind == "way":  # not "at half speed up a hill"
        is_uphill = terms.after(word, "degree", "percent").kind == "slope" or following.kind == "angle"
        return not (is_uphill or following.text in ARTICLES)
    if word.kind == "degree":  # not "20% more tired"
        return word.text in DIRECTIONS and not following.dials
    return word.kind == "filler" or word.text in PACES | SLOWING | set(DIRECTIONS)


def _read_change(terms: Terms, number: Term, brief: Brief) -> None:
    around = [
        word
        for step in (-1, 1)
        for word in takewhile(lambda word: _is_of_pace(terms, word), terms.onward(number, step))
    ]
    said = {word.text for word in around}
    directions = {DIRECTIONS[text] for text in said if text in DIRECTIONS}
    if len(directions) != 1 or not (said & PACES or (said & SLOWING and directions == {-1})):
        return
    is_target = terms.beside(number, -1).text == "to"  # "reduce the speed to 80%"
    brief.tempo *= number.value if is_target else multiple(number, directions.pop())
    for word in (number, *around):
        word.claim()


def _read_share(terms: Terms, number: Term, brief: Brief) -> None:
    before, following = terms.beside(number, -1), terms.beside(number, 1)
    if following.text == "the":
        following = terms.beside(following, 1)
    if pace := next((word for word in (before, following) if word.text in PACES), None):
        brief.tempo *= multiple(number, 1) if number.text[0] in "+-" else number.value
        number.claim()
        pace.claim()


def _is_of_ground(terms: Terms, number: Term) -> bool:
    """Tell "a 10% grade" and "10% uphill" from "speed up 10% uphill"."""
    following, before = terms.beside(number, 1), terms.beside(number, -1)
    return following.kind == "slope" or (
        following.is_ground and before.text not in PACES | {"by", "up", "down"}
    )


def read_tempo(terms: Terms, brief: Brief) -> None:
    for number in terms.of("percent", "times"):
        is_negated = number.negator or terms.before(number, "way", "degree", "qualifier").kind == "negator"
        for read in (_read_change, _read_share):
            if not (number.used or is_negated or _is_of_ground(terms, number)):
                read(terms, number, brief)
