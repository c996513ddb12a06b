"""Set aside what asks for a change from something that the brief does not give: "8 frames slower"."""

from refpipe.cycles.brief.terms import Term, Terms
from refpipe.cycles.brief.vocabulary import words

_OF_TIME = words("faster quicker brisker slower longer shorter")
# The comparatives that each kind of number can measure. "32 frames heavier" is two requests.
COMPARATIVES = {
    "frames": _OF_TIME,
    "seconds": _OF_TIME,
    "speed": _OF_TIME,
    "fps": _OF_TIME,
    "steps a minute": _OF_TIME,
    "kilograms": words("heavier lighter"),
    "angle": words("steeper shallower flatter further farther"),
}
OF_ANYTHING = words("more less fewer extra higher lower too")
BEFORE_A_CHANGE = words("add plus subtract minus cut trim extra another additional")


def _comparative(terms: Terms, number: Term) -> Term | None:
    """Return the word that makes a number a difference."""
    following, before = terms.beside(number, 1), terms.before(number)
    further = terms.beside(following, 1)
    if following.text in COMPARATIVES[number.kind] and not further.gait:  # not "a 24-frame faster walk"
        return following
    # Not "32 frames more tired", nor "5 km/h lower hips".
    is_of_further = further.dials or (following.text in ("higher", "lower") and further.kind != "end")
    if following.text in OF_ANYTHING and (number.kind == "angle" or not is_of_further):
        return following
    is_by = terms.beside(number, -1).text == "by"
    if is_by and before.text in COMPARATIVES[number.kind] | OF_ANYTHING:
        return before
    return number if before.text in BEFORE_A_CHANGE or (is_by and number.kind != "angle") else None


def _set_aside_differences(terms: Terms) -> None:
    for number in terms.of(*COMPARATIVES):
        if word := _comparative(terms, number):
            ends = (terms.before(number), terms.after(word), terms.before(word))
            measured = [term for term in ends if term.is_ground or len(term.dials) == 1]
            for term in (number, word, *(measured if number.kind == "angle" else ())):
                term.set_aside()


def _set_aside_complaints(terms: Terms) -> None:
    """Neither "too slow" nor "less uphill" says how much is wanted, and both want less of it."""
    for word in terms.of("degree"):
        if word.negator or word.text not in ("too", "less"):
            continue
        subject = terms.after(word, "degree", "side", "way")
        if terms.beside(word, -1).text == "is" and not subject.dials:  # "the limp is too strong"
            subject = terms.before(word)
        if subject.is_ground or (word.text == "too" and subject.dials):
            word.set_aside()
            subject.set_aside()


def set_aside_changes(terms: Terms) -> None:
    _set_aside_differences(terms)
    _set_aside_complaints(terms)
