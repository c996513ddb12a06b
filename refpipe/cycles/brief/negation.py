"""Tie each "not" to what it stands before, and each "off" to what it follows."""

from refpipe.cycles.brief.terms import Term, Terms

# These lead up to what is negated: "not CARRYING a VERY heavy box", "not UP a hill", "no LEFT limp".
LEADING = ("filler", "limb", "degree", "carry", "way", "side", "negator", "percent", "times")
# Nouns, which take the words before them along: "without a HEAVY 10 KG box".
NOUNS = ("thing", "slope")


def _head(terms: Terms, negator: Term) -> Term:
    """Return the first term after this one that has a meaning to negate."""
    rest = list(terms.onward(negator))
    for term in rest:
        if term.kind not in LEADING and not (term.text == "with" and term is rest[0]):
            return term
    return next((term for term in rest if term.kind in ("carry", "side")), Term("end", ""))


def _last_of_phrase(terms: Terms, head: Term) -> Term:
    """Return the noun that a word describes, or else the word."""
    if head.kind in ("angle", "kilograms") or head.text in ("heavy", "light"):
        noun = terms.after(head, "kilograms", "angle", "degree", "unknown")
        if noun.kind in NOUNS or (noun.kind == "preset" and (head.kind == "angle" or "limp" in noun.dials)):
            return noun
    return head


def _moved_past_the_gait(terms: Terms, head: Term) -> Term:
    """In "don't run too fast" it is the speed that is not wanted."""
    if not head.gait or any(other.gait not in (None, head.gait) for other in terms):
        return head
    further = _head(terms, head)
    return further if further.kind in ("preset", *NOUNS) else head


def _doubt(terms: Terms, start: Term) -> None:
    """Set aside the next thing with a meaning: "never BREAKS INTO a run", "slower THAN a run"."""
    doubted = terms.after(start, *LEADING, "unknown", "person")
    is_only_gait = doubted.gait and all(other.gait in (None, doubted.gait) for other in terms)
    if doubted.kind not in ("end", "link") and not (is_only_gait and start.kind != "than"):
        doubted.set_aside()


def _negate_from(terms: Terms, negator: Term, start: Term) -> None:
    head = _head(terms, start)
    if head.kind in ("unknown", "person"):
        _doubt(terms, head)
        for term in terms[start.place + 1 : head.place]:
            if term.kind in ("carry", "way", "side"):
                term.set_aside()
    if head.kind in ("unknown", "person", "end", "link"):
        return
    moved = _moved_past_the_gait(terms, head)
    last = _last_of_phrase(terms, moved)
    for term in terms[start.place + 1 : last.place + 1]:
        if term is head and moved is not head:
            continue
        if term.negator and term.kind != "negator":  # "not without a limp"
            term.negator.claim()
            negator.claim()
            term.negator = None
        elif term.kind != "negator":
            term.negator = negator
    link = terms.after(last, "limb")
    goes_on = link.text == "and" and negator.text == "without" and _is_noun(_head(terms, link))
    if link.text in ("or", "nor") or goes_on:
        _negate_from(terms, negator, link)


def _is_noun(term: Term) -> bool:
    return term.kind in NOUNS or ("hands" in term.settings and not term.dials)


def _negate_before(terms: Terms, off: Term) -> None:
    subject, is_last = terms.before(off), terms.after(off).kind in ("end", "link")
    is_switch = subject.kind in ("on", *NOUNS) or (subject.kind == "preset" and not subject.gait)
    if is_switch and (is_last or not subject.dials):  # not "limping off stage"
        subject.negator = off


def mark_negations(terms: Terms) -> None:
    for term in terms.of("than"):
        _doubt(terms, term)
    for term in terms.of("negator", "off"):
        if term.kind == "off" or (term.text == "no" and terms.beside(term, 1).kind == "end"):
            _negate_before(terms, term)
        else:
            _negate_from(terms, term, term)
