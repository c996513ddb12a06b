"""What is carried, how heavy it is, and how it is held."""

from refpipe.core.errors import UsageError
from refpipe.cycles.brief.meaning import Brief, contradiction
from refpipe.cycles.brief.sides import side_of
from refpipe.cycles.brief.terms import Term, Terms
from refpipe.cycles.brief.vocabulary import BACKPACKS, PLACES, PREPOSITIONS, VAGUE_THINGS, words

USUAL_KILOGRAMS = 10.0
HEFTS = {"heavy": 20.0, "light": 3.0}  # kilograms
LIGHTEST_BODY = 30.0  # kilograms: a weight below this is more likely a load than the character
BODIES = words("person character")


def _is_scenery(terms: Terms, thing: Term) -> bool:
    if thing.text in VAGUE_THINGS:
        return terms.before(thing, "preset", "degree").kind not in ("carry", "kilograms")
    opening = terms.phrase_of(thing)[0]
    return (
        opening.text in PLACES | PREPOSITIONS
        and not any(  # "onto a box"
            term.kind not in ("filler", "preset", "degree") for term in terms[opening.place : thing.place]
        )
    )


def _is_body(term: Term) -> bool:
    return term.kind == "person" or term.text in BODIES


def _is_carried(terms: Terms, weight: Term) -> bool:
    """Tell a load's weight from the character's own."""
    before, after = terms.before(weight, "preset", "degree"), terms.after(weight, "preset", "degree")
    if before.kind in ("carry", "thing"):
        return True
    if terms.is_alone(weight) and weight.place:
        before = terms[weight.place - 1]
    if _is_body(after) or _is_body(terms.beside(weight, 1)):
        return False
    if terms.after(weight, "preset").kind == "thing" or after.kind in ("side", "grip"):
        return True
    if _is_body(before) or before.kind == "left out":
        return False
    if terms.is_alone(weight) and any(thing.place < weight.place for thing in terms.of("thing")):
        return True
    return weight.value < LIGHTEST_BODY or before.text == "with"


def _has_object(terms: Terms, carry: Term, carried: list[Term]) -> bool:
    """Say whether a verb is about the load. "Holding hands" is not."""
    if any(term.phrase == carry.phrase and term.place > carry.place for term in carried):
        return True
    following = terms.after(carry, "link")
    is_bare = following.kind in ("end", "side", "grip") or (following.gait and not following.dials)
    return bool(is_bare) and not carry.text.startswith("hold")


def _heft(terms: Terms, thing: Term) -> Term | None:
    """Return the "heavy" of "a heavy box" or "something heavy"."""
    word = terms.before(thing, "kilograms")
    if thing.text == "something":
        word = terms.after(thing, "degree")
    is_heft = word.kind == "preset" and word.value.name in HEFTS
    return word if is_heft and word.phrase == thing.phrase else None


def _usual_kilograms(terms: Terms, thing: Term) -> float:
    if not (word := _heft(terms, thing)):
        return USUAL_KILOGRAMS
    word.kind = "heft"
    word.claim()
    if (degree := terms.beside(word, -1)).kind == "degree":
        degree.claim()
    return USUAL_KILOGRAMS if word.negator else HEFTS[word.value.name]


def _grip(terms: Terms, carried: list[Term]) -> str | None:
    grips = {side_of(terms, carried, "load")} - {None}
    for grip in terms.of("grip"):
        is_before = grip.text != "back" and terms.after(grip) in carried  # "a two-handed carry"
        is_near = is_before or terms.before(grip, "link") in carried
        is_placed = grip.text != "back" or "on" in [term.text for term in terms.onward(grip, -1)][:2]
        if not grip.negator and (is_near or terms.is_alone(grip) or is_placed):
            grips.add("back" if grip.text == "back" else "both")
            grip.claim()
    if len(grips) > 1:
        ways = " and ".join(sorted(map(str, grips)))
        raise UsageError(f"The load cannot be carried two ways: {ways}.", "Keep one.")
    return next(iter(grips), None)


def _claim(terms: Terms, things: list[Term]) -> None:
    """There is one load, so a second thing is quoted back, unless it is what the first is a bag of."""
    for term in terms.of("thing", "kilograms", "carry"):
        if term not in things[1:] or terms.before(term) in things:
            term.claim()


def read_load(terms: Terms, brief: Brief) -> None:
    things = [thing for thing in terms.of("thing") if not _is_scenery(terms, thing)]
    weights = [weight for weight in terms.of("kilograms") if _is_carried(terms, weight)]
    verbs = [carry for carry in terms.of("carry") if _has_object(terms, carry, things + weights)]
    for term in terms.of("thing", "kilograms", "carry"):
        if term not in (*things, *weights, *verbs):
            term.set_aside()
    usual_kilograms = {thing: _usual_kilograms(terms, thing) for thing in things}
    if any(term.negator for term in (*things, *weights, *verbs)):
        brief.imply("load", None)
    verbs = verbs if not things else []  # they go the way of their object: "carrying no box"
    things, weights, verbs = (
        [term for term in group if not term.negator] for group in (things, weights, verbs)
    )
    _claim(terms, things)
    if not (carried := [*things, *weights, *verbs]):
        return
    for weight in weights:
        if weight.value != weights[0].value:
            raise contradiction(weights[0].text, weight.text)
    kilograms = weights[0].value if weights else usual_kilograms.get(carried[0], USUAL_KILOGRAMS)
    usual_grip = "back" if things and things[0].text in BACKPACKS else "right"
    brief.state(
        "load", (kilograms, _grip(terms, [*carried, *terms.of("carry")]) or usual_grip), carried[0].text
    )
