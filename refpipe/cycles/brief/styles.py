"""The words of the presets: gaits, styles and settings."""

from typing import Any

from refpipe.cycles.brief.meaning import Brief, contradiction
from refpipe.cycles.brief.terms import Term, Terms
from refpipe.cycles.brief.vocabulary import ARTICLES, POSSESSIVES, words

# These ask for an idle only where nothing asks for steps.
RESTFUL = words("breathing stand standing")
# An adjective before one of these is not about the gait, nor is one before any unknown noun after "with".
NOT_THE_GAIT = words(
    "breathing breath breaths panting face expression smile eyes blink blinking glance coat boots rain wind "
    "music"
)
PREPOSITIONS = words("with in on under through against wearing holding carrying")
# What "not" leaves of a setting that is no switch.
OTHERWISE: dict[tuple[str, Any], Any] = {
    ("interpolation", "stepped"): "spline",
    ("interpolation", "spline"): "stepped",
    ("hands", "fist"): "relaxed",
    ("hands", "loose-fist"): "relaxed",
    ("hands", "open"): "relaxed",
    ("gait", "run"): "walk",
    ("gait", "idle"): "walk",
}


def _describes_something_else(terms: Terms, word: Term) -> bool:
    """As in "with heavy breathing", or "in a light jacket"."""
    noun = terms.beside(word, 1)
    if noun.text in NOT_THE_GAIT or (
        word.text.endswith("ly") and terms.beside(word, -1).text in NOT_THE_GAIT
    ):
        return True
    is_adjective = not (
        word.gait or "limp" in word.dials or word.text.endswith(("ly", "ing")) or " " in word.text
    )
    opening = (
        t.text for t in terms.onward(word, -1) if t.kind != "degree" and t.text not in ARTICLES | POSSESSIVES
    )
    is_of_load = terms.after(word, "unknown", "kilograms").kind == "thing"
    return is_adjective and noun.kind == "unknown" and next(opening, "") in PREPOSITIONS and not is_of_load


def _is_another_lean(terms: Terms, word: Term) -> bool:
    """As in "a lean man", "leaning on a cane" or "leaning to the left"."""
    beside, after = terms.beside(word, 1), terms.after(word)
    is_sideways = after.text == "sideways" or (after.kind == "side" and terms.after(after).kind != "limb")
    is_propped = beside.text == "against" or (beside.text == "on" and after.kind == "unknown")
    return set(word.dials) == {"lean"} and (beside.kind == "person" or is_sideways or is_propped)


def set_aside_strays(terms: Terms) -> None:
    """Set aside each word of a preset that has another sense here."""
    has_steps = any(term.gait in ("walk", "run") and not term.negator for term in terms)
    for word in terms.of("preset"):
        is_stray = word.dials and (_describes_something_else(terms, word) or _is_another_lean(terms, word))
        if is_stray or (has_steps and word.text in RESTFUL):
            word.set_aside()


def _check_agreement(wanted: list[Term], unwanted: list[Term]) -> None:
    for word in wanted:
        for other in wanted:
            if other.value.name in word.value.opposite and min(word.amount, other.amount) > 0:
                raise contradiction(word.text, other.text)
        for other in unwanted:
            # "Tired, not exhausted" is a matter of degree.
            if other.negator and other.value.name == word.value.name and other.text == word.text:
                raise contradiction(word.text, f"{other.negator.text} {other.text}")


def _want(word: Term, brief: Brief) -> None:
    for name, value in word.settings.items() if word.amount > 0 else ():
        # A word that is only about a setting, like "open hands", overrules a style's own liking.
        if word.dials and name != "gait":
            brief.imply(name, value)
        elif name != "incline":  # that was read with the slope
            brief.state(name, value, word.text)
    if word.dials and word.amount:
        brief.styles.append((word.value, word.amount))
    word.claim()


def _refuse(word: Term, brief: Brief) -> None:
    if word.dials:
        brief.unwanted.append(word.value)
        word.claim()
        return
    for name, value in word.settings.items():
        if isinstance(value, bool) and word.negator:
            brief.state(name, not value, f"{word.negator.text} {word.text}")
        elif (name, str(value)) in OTHERWISE:
            brief.imply(name, OTHERWISE[name, value])
        elif brief.settings.get(name, value) == value:
            return  # nothing says what is wanted instead, so it is quoted back
    word.claim()


def read_styles(terms: Terms, brief: Brief) -> None:
    words = [word for word in terms.of("preset") if not word.used]
    wanted, unwanted = [word for word in words if not word.negator], [word for word in words if word.negator]
    _check_agreement([word for word in terms.of("preset") if not word.negator], unwanted)
    for word in wanted:
        _want(word, brief)
    for word in unwanted:
        _refuse(word, brief)
