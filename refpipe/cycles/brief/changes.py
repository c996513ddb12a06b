"""Set aside what asks for a change from something that the brief does not give: "8 frames slower"."""

from refpipe.cycles.brief.terms import Term, Terms
from refpipe.cycles.brief.vocabulary import words

# The comparatives that each kind of number can measure. "32 frames heavier" is two requests.
COMPARATIVES = dict.fromkeys(
    ("frames", "seconds", "speed", "fps", "steps a minute"), words("faster quicker brisker slower")
) | {"kilograms": words("heavier lighter"), "angle": set()}
OF_ANYTHING = words("more less too")


def _is_difference(terms: Terms, number: Term) -> bool:
    following = terms.beside(number, 1)
    further = terms.beside(following, 1)
    if following.text in COMPARATIVES[number.kind] and not further.gait:  # not "a 24-frame faster walk"
        return True
    if following.text in OF_ANYTHING and (number.kind == "angle" or not further.dials):
        return True  # but not "32 frames more tired"
    is_by = terms.beside(number, -1).text == "by"
    return is_by and (number.kind != "angle" or terms.before(number).text in OF_ANYTHING)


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


def set_aside_changes(terms: Terms) -> None:
    for number in terms.of(*COMPARATIVES):
        if _is_difference(terms, number):
            number.set_aside()
    _set_aside_complaints(terms)
