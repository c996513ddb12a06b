"""The words of the presets: gaits, styles and settings."""

from typing import Any

from refpipe.core.manner import DIALS
from refpipe.cycles.brief.meaning import Brief, contradiction
from refpipe.cycles.brief.terms import Term, Terms
from refpipe.cycles.brief.vocabulary import ARMS, ARTICLES, POSSESSIVES, words

# These ask for an idle only where nothing asks for steps.
RESTFUL = words("breathing stand standing")
# An adjective before one of these is not about the gait, nor is one before any unknown noun after "with".
NOT_THE_GAIT = words(
    "breathing breath breaths panting face expression smile eyes blink blinking glance coat boots rain wind "
    "music"
)
PREPOSITIONS = words("with in on under through against wearing holding carrying")
# A hurt one of these makes no limp.
ABOVE_THE_LEGS = ARMS | words(
    "wrist wrists shoulder shoulders elbow elbows finger fingers neck head hair tail"
)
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


def _is_another_limp(terms: Terms, word: Term) -> bool:
    """As in "limp arms", "an injured left wrist" or "hide the limp"."""
    if "limp" not in word.dials or word.negator:
        return False
    before, preceding = terms.before(word, "degree"), terms.beside(word, -1)
    follows_unknown_verb = before.kind == "unknown" and preceding.text in {"the", "to"} | POSSESSIVES
    if word.text.endswith("ing"):
        return follows_unknown_verb
    named = (terms.after(word, "side"), before)
    is_of_upper_body = any(part.text in ABOVE_THE_LEGS for part in named)
    is_of_walker = any(
        term.gait or term.kind == "person" for term in terms.onward(word)
    )  # "injured zombie walk"
    return follows_unknown_verb or is_of_upper_body or (terms.is_before_a_noun(word) and not is_of_walker)


def _is_playback(terms: Terms, word: Term) -> bool:
    """As in "a walk that runs at 30 fps", where it is the animation that runs."""
    if word.text not in ("run", "runs", "running"):
        return False
    is_of_it = "it" in (terms.beside(word, -1).text, terms.beside(word, 1).text)
    is_verb = word.text != "run" or terms.beside(word, -1).text in ("should", "to")
    has_gait = any(term.gait for term in terms[: word.place])
    return terms.after(word).kind in ("fps", "frames", "seconds", "on") and (
        is_of_it or (is_verb and has_gait)
    )


def set_aside_strays(terms: Terms) -> None:
    """Set aside each word of a preset that has another sense here."""
    has_steps = any(term.gait in ("walk", "run") and not term.negator for term in terms)
    for word in terms.of("preset"):
        is_stray = word.dials and (_describes_something_else(terms, word) or _is_another_lean(terms, word))
        if _is_playback(terms, word):
            word.kind = "filler"
        elif is_stray or _is_another_limp(terms, word) or (has_steps and word.text in RESTFUL):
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


def _named_dials(word: Term) -> set[str]:
    """Return the dials that a word is the name of. "Limping" is `limp`, though it also shortens the steps."""
    return {dial for dial in word.dials if len(word.dials) == 1 or (dial,) in word.value.phrases}


def _zeroed(terms: Terms, brief: Brief) -> frozenset[str]:
    zeroed, asked = set(), set(brief.settings)
    for word in terms.of("preset"):
        if not word.negator:
            asked |= _named_dials(word)
        elif terms.before(word).kind not in ("degree", "angle", "side"):  # "not too much lean" leaves some
            zeroed |= _named_dials(word)
    return frozenset(zeroed - asked)


def _dials(brief: Brief) -> frozenset[str]:
    presets = [*(preset for preset, _ in brief.styles), *brief.unwanted]
    dials = {dial for preset in presets for dial in preset.dials} | (set(brief.settings) & set(DIALS))
    if brief.tempo != 1:
        dials.add("step_length" if brief.seconds or "frames" in brief.settings else "cadence")
    return frozenset(dials)


def read_styles(terms: Terms, brief: Brief) -> None:
    words = [word for word in terms.of("preset") if not word.used]
    wanted, unwanted = [word for word in words if not word.negator], [word for word in words if word.negator]
    _check_agreement([word for word in terms.of("preset") if not word.negator], unwanted)
    for word in wanted:
        _want(word, brief)
    for word in unwanted:
        _refuse(word, brief)
    if brief.settings.get("interpolation") == "spline":  # poses that are held would still look stepped
        brief.imply("on", 1)
    brief.dials, brief.zeroed = _dials(brief), _zeroed(terms, brief)
