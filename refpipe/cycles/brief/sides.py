"""Give each "left" and "right" to the load, the limp or the lead."""

from dataclasses import replace

from refpipe.core.errors import UsageError
from refpipe.cycles.brief.meaning import Brief
from refpipe.cycles.brief.terms import Term, Terms, nearest
from refpipe.cycles.brief.vocabulary import ARMS, LEGS, words

# After one of these, a side is a direction.
BEFORE_A_DIRECTION = words("to from going")
OTHER = {"left": "right", "right": "left"}


def _is_limp(term: Term) -> bool:
    return "limp" in term.dials


def _topic(terms: Terms, side: Term) -> Term | None:
    """Return the load, limp or lead that a side belongs to."""
    loads, legs = terms.of("thing", "carry", "kilograms"), [*terms.of("lead"), *filter(_is_limp, terms)]
    limb = terms.beside(side, 1).text
    if limb in LEGS:
        return nearest(side, legs)
    before = [term for term in terms.onward(side, -1) if term.text != "the"][:1]
    is_direction = any(
        term.text in BEFORE_A_DIRECTION or term.gait or "lean" in term.dials for term in before
    )
    if is_direction and limb not in ARMS:
        return terms.beside(side, 1) if terms.beside(side, 1) in legs else None
    return nearest(side, loads if limb in ARMS else loads + legs)


def side_of(terms: Terms, topics: list[Term], name: str) -> str | None:
    """Claim the sides that belong to these terms, and return the one that they name."""
    sides = [side for side in terms.of("side") if _topic(terms, side) in topics]
    named = {OTHER[side.text] if side.negator else side.text for side in sides}
    if len(named) > 1:
        raise UsageError(
            f'The {name} cannot be both "left" and "right".', 'Keep one. A load can be in "both hands".'
        )
    for side in sides:
        side.claim()
    return next(iter(named), None)


def read_limp(terms: Terms, _brief: Brief) -> None:
    limps = list(filter(_is_limp, terms))
    if side_of(terms, limps, "limp") == "right":
        for limp in limps:
            limp.value = replace(limp.value, dials=limp.dials | {"limp": -limp.dials["limp"]})


def read_lead(terms: Terms, brief: Brief) -> None:
    for lead in terms.of("lead"):
        if side := side_of(terms, [lead], "lead"):
            side = OTHER[side] if lead.negator and terms.before(lead, "limb").kind != "side" else side
            brief.state("lead", side[0].upper(), f"{side} foot {lead.text}")
            lead.claim()
