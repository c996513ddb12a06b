"""What is left out of a brief. A word that is not understood may change the sense of its whole phrase."""

from itertools import groupby

from refpipe.cycles.brief.terms import Term, Terms
from refpipe.cycles.brief.vocabulary import ARTICLES, PLACES, PREPOSITIONS

# What may stand beside unknown words before a gait: "a nice, very slow 24-frame zombie walk".
DESCRIBING = ("unknown", "person", "filler", "link", "degree", "preset", "frames", "seconds", "fps")


def _describes_the_gait(phrase: list[Term], gait: Term | None) -> bool:
    """Say whether a phrase is only a row of adjectives for the gait, or for the style that stands for it."""
    head = next((term for term in reversed(phrase) if term.kind != "filler"), phrase[-1])
    stands_for_gait = head.dials and not gait and not any(term.text in ARTICLES for term in phrase[1:])
    is_row = all(
        term.kind in DESCRIBING and term.text not in PREPOSITIONS | PLACES and not term.is_bare_number
        for term in phrase
    )
    return bool(head is gait or stands_for_gait) and is_row and phrase[0].text != "with"


def _adjectives(phrase: list[Term], gait: Term | None) -> list[Term]:
    """Return the unknown words that only describe the gait, a load or a slope: "up a GRASSY hill"."""
    if not _describes_the_gait(phrase, gait):
        opens_one = phrase[0].kind in ("carry", "link", "way") or phrase[0].text in ("wearing", "on")
        article = next((n for n, term in enumerate(phrase) if term.text in ARTICLES), len(phrase))
        noun = next((n for n, term in enumerate(phrase) if term.kind in ("thing", "slope")), 0)
        is_one = not any(term.kind == "filler" for term in phrase[article + 1 : noun])
        phrase = phrase[article:noun] if opens_one and is_one else []
    return [term for term in phrase if term.kind == "unknown" and not term.is_bare_number]


def adjectives(terms: Terms) -> set[int]:
    """Return where the unknown words start that can be left out alone."""
    gait = next((term for term in terms if term.gait), None)
    phrases = (list(phrase) for _, phrase in groupby(terms, lambda term: term.phrase))
    return {term.start for phrase in phrases for term in _adjectives(phrase, gait)}


def phrases_of(terms: Terms, unsure: list[Term]) -> set[int]:
    """Return where each term starts that goes with these: their phrases, and those that "and" adds on.

    A brief's only gait stays, unless the phrase may deny it.
    """
    out: list[Term] = []
    for _, group in groupby(terms, lambda term: term.phrase):
        phrase = list(group)
        links = ("or", "nor") if phrase[-1].gait else ("and", "or", "nor")  # not "big and heavy walk"
        goes_on = phrase[0].text in links and terms.beside(phrase[0], -1) in out
        if goes_on or any(term in unsure for term in phrase):
            denials = (term for term in phrase if term.kind in ("negator", "than"))
            may_deny = any(not terms.after(term, "degree").dials for term in denials)
            is_only = len({term.gait for term in terms} - {None}) == 1
            out += [term for term in phrase if term in unsure or may_deny or not (term.gait and is_only)]
    return {term.start for term in out}


def quotes(text: str, scanned: list[Term], out: set[int], alone: set[int]) -> list[str]:
    """Return what was left out, as it was typed: runs of phrases, and single words."""
    found = []
    for (is_out, _), group in groupby(scanned, lambda term: (term.start in out, term.clause)):
        run = list(group)
        for part in [run] if is_out else [[term] for term in run if term.start in alone]:
            found.append(text[part[0].start : part[-1].start + len(part[-1].text)])
    return found
