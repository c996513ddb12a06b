"""Tie each "not" to what it stands before, and each "off" to what it follows."""

from refpipe.cycles.brief.terms import Term, Terms
from refpipe.cycles.brief.vocabulary import ARMS, words

# These lead up to what is negated: "not CARRYING a VERY heavy box", "not UP a hill", "no LEFT limp".
LEADING = ("filler", "limb", "degree", "carry", "way", "side", "negator", "percent", "times")
# Nouns, which take the words before them along: "without a HEAVY 10 KG box".
NOUNS = ("thing", "slope")
PRESET_NOUNS = {"limp", "lean", "hunch", "root motion", "rootmotion"}
# Any other negator reaches across "and": "without a backpack and fists", but "not tired and heavy".
NARROW_NEGATORS = words("no not non never cannot dont doesnt isnt zero")
# What an item of a list is made of: "no limp, HEAVY BACKPACK or fists".
ITEM_KINDS = ("filler", "degree", "limb", "side", "unknown", "preset", *NOUNS)


def _is_noun(term: Term) -> bool:
    is_hand_pose = "hands" in term.settings and not term.dials
    return term.kind in NOUNS or term.text in PRESET_NOUNS or is_hand_pose


def _reaches_across_and(negator: Term) -> bool:
    return negator.text not in NARROW_NEGATORS and not negator.text.endswith("n't")


def _negator_in(term: Term) -> Term | None:
    """Return a negator itself, or the one with which a preset's phrase opens: "no arm swing"."""
    opening = term.text.split(" ")[0]
    if term.kind == "preset" and opening in ("no", "without"):
        return Term("negator", opening)
    return term if term.kind == "negator" else None


def _list_commas(negator: Term, rest: list[Term]) -> list[Term]:
    """Return the commas of the list that follows a negator. Only its last link shows it to be a list."""
    commas: list[Term] = []
    items: list[list[Term]] = [[]]
    for term in rest:
        if term.text == ",":
            commas.append(term)
            items.append([])
        elif term.text in ("or", "nor"):
            return commas
        elif term.text == "and":
            are_nouns = all(any(map(_is_noun, item)) for item in items[1:] if item)
            return commas if are_nouns and _reaches_across_and(negator) else []
        elif term.kind in ITEM_KINDS and not (
            term.is_bare_number or _negator_in(term) or (commas and term.gait)
        ):
            items[-1].append(term)
        elif commas or term.kind in ("break", "link"):
            break
    return []


def join_negated_lists(scanned: list[Term]) -> list[Term]:
    """Read "no limp, backpack or fists" as "no limp or backpack or fists"."""
    dropped = []
    for place, term in enumerate(scanned):
        rest = scanned[place + 1 :]
        is_answer = term.kind == "negator" and rest and rest[0].kind == "break"  # "in place: no, ..."
        if (negator := _negator_in(term)) and not is_answer:
            for comma in _list_commas(negator, rest):
                comma.kind, comma.text = "link", "or"
                if rest[rest.index(comma) + 1].kind == "link":  # "a, b, or c"
                    dropped.append(comma)
    return [term for term in scanned if term not in dropped]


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
        noun = terms.after(head, "kilograms", "angle", "degree")
        if noun.kind in NOUNS or (noun.kind == "preset" and (head.kind == "angle" or "limp" in noun.dials)):
            return noun
    return head


def _moved_past_the_gait(terms: Terms, head: Term) -> Term:
    """In "don't run too fast" it is the speed that is not wanted."""
    if not head.gait or any(other.gait not in (None, head.gait) for other in terms):
        return head
    further = _head(terms, head)
    return further if further.kind in ("preset", *NOUNS) else head


def _negate_from(terms: Terms, negator: Term, start: Term) -> None:
    head = _head(terms, start)
    if head.kind in ("unknown", "person", "end", "link"):
        return
    moved = _moved_past_the_gait(terms, head)
    is_inside_phrase = negator.text in ("not", "non") and terms.beside(negator, -1).text in ("a", "with")
    is_of_adjective = is_inside_phrase and moved.kind == "preset"  # "a not too heavy bag" is a bag
    last = moved if is_of_adjective else _last_of_phrase(terms, moved)
    for term in terms[start.place + 1 : last.place + 1]:
        if term is head and moved is not head:
            continue
        if term.negator and term.kind != "negator":  # "not without a limp"
            term.negator.claim()
            negator.claim()
            term.negator = None
        elif term.kind != "negator":
            term.negator = negator
    _go_on(terms, negator, terms.after(last, "limb"))


def _go_on(terms: Terms, negator: Term, link: Term) -> None:
    """Carry a negation on to the next item of a list."""
    is_across_and = link.text == "and" and _reaches_across_and(negator) and _is_noun(_head(terms, link))
    if link.text in ("or", "nor") or is_across_and:
        _negate_from(terms, negator, link)


def _negate_before(terms: Terms, off: Term) -> None:
    subject, is_last = terms.before(off), terms.after(off).kind in ("end", "link")
    is_switch = subject.kind in ("on", *NOUNS) or (subject.kind == "preset" and not subject.gait)
    if is_switch and (is_last or not subject.dials):  # not "limping off stage"
        subject.negator = off
    elif off.text == "free" and subject.text in ARMS and (side := terms.beside(subject, -1)).kind == "side":
        side.negator = off  # "left hand free"


def mark_negations(terms: Terms) -> None:
    for term in terms.of("negator", "off"):
        if term.kind == "off" or (term.text == "no" and terms.beside(term, 1).kind == "end"):
            _negate_before(terms, term)
        else:
            _negate_from(terms, term, term)
    for term in terms.of("preset"):
        if (negator := _negator_in(term)) and not term.negator:
            _go_on(terms, negator, terms.after(term))
