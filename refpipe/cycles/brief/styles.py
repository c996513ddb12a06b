"""The words of the presets: gaits, styles and settings."""

from typing import Any

from refpipe.core.manner import DIALS
from refpipe.cycles.brief.meaning import Brief, contradiction, same_way
from refpipe.cycles.brief.terms import Term, Terms
from refpipe.cycles.brief.vocabulary import LEGS, RESTFUL
from refpipe.cycles.presets import Preset

# A style cannot be taken from another that pushes this share of its dials the same way: "tired, not slow".
OVERLAPPING = 0.75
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
    """As in "loose hands", "arms are stiff" or "a lean man". A hurt leg does make a limp."""
    before, after = terms.before(word, "degree", "negator"), terms.beside(word, 1)
    after = terms.beside(after, 1) if after.kind == "side" else after
    is_grip = any(term.text in ("in", "on") for term in terms[max(before.place - 3, 0) : before.place])
    limbs = [term.text for term in ([after] if is_grip else [before, after]) if term.kind == "limb"]
    is_thin = word.text == "lean" and after.kind == "person"
    return is_thin or any(not (limb in LEGS and ("limp" in word.dials or word.gait)) for limb in limbs)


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
    has_steps = any(term.gait not in (None, "idle") and not term.negator for term in terms)
    for word in terms.of("preset"):
        if _is_playback(terms, word):
            word.kind = "filler"
        elif (word.dials and _describes_something_else(terms, word)) or (has_steps and word.text in RESTFUL):
            word.set_aside()


def _check_agreement(wanted: list[Term], unwanted: list[Term]) -> None:
    for word in wanted:
        for other in wanted:
            if other.value.name in word.value.opposite and min(word.amount, other.amount) > 0:
                raise contradiction(word.text, other.text)
        for other in unwanted:
            if other.negator and other.text == word.text:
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


def _overlaps(unwanted: Preset, wanted: Preset) -> bool:
    shared = [dial for dial, value in unwanted.dials.items() if same_way(dial, value, wanted.dials.get(dial))]
    return len(shared) >= OVERLAPPING * len(unwanted.dials)


def _refuse(word: Term, brief: Brief) -> None:
    if word.dials:
        is_given = any(amount > 0 and _overlaps(word.value, style) for style, amount in brief.styles)
        if not is_given or _named_dials(word) & brief.zeroed:
            brief.unwanted.append(word.value)
            word.claim()
        return
    for name, value in word.settings.items():
        if isinstance(value, bool) and word.negator:
            brief.state(name, not value, f"{word.negator.text} {word.text}")
        elif brief.stated(name) == value:
            return  # another word asks for it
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
    brief.zeroed = _zeroed(terms, brief)
    for word in unwanted:
        _refuse(word, brief)
    if brief.settings.get("interpolation") == "spline":  # poses that are held would still look stepped
        brief.imply("on", 1)
    brief.dials = _dials(brief)
