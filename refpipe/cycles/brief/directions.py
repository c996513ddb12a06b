"""Which way a walk goes: "walk backwards", "strafing to the right"."""

from dataclasses import replace

from refpipe.core.errors import UsageError
from refpipe.core.moves import PLAYED_ONCE
from refpipe.cycles.brief.meaning import Brief, contradiction
from refpipe.cycles.brief.terms import Term, Terms

BACKWARDS = ("backward", "backwards")
QUARTER = 90  # degrees
# The moves to one side. A preset names the left one, and a side beside its word may make it the right.
SIDED = ("strafe-left", "turn-left")


def _side_of(terms: Terms, word: Term) -> str | None:
    """Claim the side that stands next to a word, but for one that names a limb."""
    beside = terms.after(word, "preset", "degree"), terms.before(word, "preset", "degree")
    sides = [side for side in beside if side.kind == "side" and terms.beside(side, 1).kind != "limb"]
    if not sides:  # "strafe, to the right"
        sides = [side for side in terms.of("side") if terms.is_alone(side)]
    if not sides:
        return None
    name = str(word.gait).removesuffix("-left")
    if (other := terms.after(sides[0], "link")).kind == "side" and terms.beside(other, 1).kind != "limb":
        raise UsageError(
            f"One {name} cannot go both left and right.", f"For both, pass --moves {name}-left,{name}-right."
        )
    sides[0].kind = "filler"  # so that no load or limp takes it
    return sides[0].text


def _read_quarter(terms: Terms) -> None:
    for angle in terms.of("angle"):
        if abs(angle.value) == QUARTER:
            angle.kind = "filler"
        elif not any(term.dials for term in terms.phrase_of(angle)):
            raise UsageError(f"A turn is {QUARTER}°, and not {angle.text}.", "Play it twice to turn round.")


def read_sides(terms: Terms, _brief: Brief) -> None:
    if any(term.gait == "turn-left" for term in terms):
        _read_quarter(terms)
    for word in [term for term in terms if term.gait in SIDED]:
        if not (side := _side_of(terms, word)) and word.gait in PLAYED_ONCE:
            raise UsageError("A turn needs a side.", 'Ask for "turn left" or "turn right".')
        if side == "right":
            for same in [term for term in terms if term.gait == word.gait]:
                same.value = replace(same.value, settings={"gait": str(same.gait).replace("left", side)})
            return
        if side:
            return


def _goes_back(terms: Terms, term: Term) -> bool:
    is_of_a_gait = bool(terms.beside(term, -1).gait or terms.beside(term, 1).gait)
    is_of_a_limb = "limb" in (terms.before(term).kind, terms.beside(term, 1).kind)
    says_back = term.text in BACKWARDS or (term.text == "back" and is_of_a_gait)
    return says_back and not term.used and not is_of_a_limb


def read_direction(terms: Terms, brief: Brief) -> None:
    """It comes after angles and loads, which have their own uses for "back"."""
    ways = [(term, "walk-back") for term in terms if _goes_back(terms, term)]
    ways += [(term, str(term.gait)) for term in terms if str(term.gait).startswith(("walk-back", "strafe"))]
    for word, way in ways:
        word.claim()
        if word.negator:
            continue
        brief.state("gait", way, word.text)
        for other in (term for term in terms if term.gait in ("walk", "run", "idle") and not term.negator):
            if other.gait == "idle":
                raise contradiction(other.text, word.text)
            if other.gait == "run":
                raise UsageError(
                    f'Only a walk goes backwards or to the side, so "{other.text}" cannot go with '
                    f'"{word.text}".',
                    f'Leave out "{other.text}". "very fast" makes such a walk quicker.',
                )
            other.value = replace(other.value, settings=other.settings | {"gait": way})
