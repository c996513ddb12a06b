"""A cycle's length, rate and speed, and the frames for which its poses are held."""

import re

from refpipe.cycles.brief.meaning import Brief
from refpipe.cycles.brief.terms import Term, Terms
from refpipe.cycles.brief.vocabulary import POSSESSIVES, words

# Beside one of these, a time or a speed is not the cycle's.
OTHER_SUBJECTS = words(
    "hold holds held holding pause pauses delay delayed lag lags lagging offset overlap drag ease blend "
    "anticipation settle every after last final later earlier late early behind ahead apart air airborne "
    "flight contact contacts support stance swing blink blinks wind winds headwind"
)
BEFORE_AN_AGE = POSSESSIVES | words("the early mid late")
AFTER_A_DECADE = words("style look feel mood character")
# After one of these, a number is the end of a longer one: "1 minute 10 seconds".
LARGER_PARTS = words("thousand dozen point minute minutes min mins")
LONGEST_HOLD = 4
# From here up, animators' "on 12s" counts the frames of a step.
SHORTEST_STEP = 6


def _is_decade(terms: Terms, term: Term) -> bool:
    """Tell "in her 20s" and "an 80s strut" from seconds. Only an idle is that long."""
    if not re.fullmatch(r"\d*[2-9]0s|\d{4}s", term.text):
        return False
    before = terms.beside(term, -1).text
    following = terms.beside(term, 1)
    is_idle = any(other.gait == "idle" for other in terms)
    describes = following.text in AFTER_A_DECADE or following.kind in ("person", "unknown")
    return before not in ("for", "lasting") and (before in BEFORE_AN_AGE or describes or not is_idle)


def _is_part_of_a_sum(terms: Terms, term: Term) -> bool:
    """As in "4 steps in 48 frames", "2 x 12 frames" or "12 frames per bounce"."""
    before, following = terms.before(term, "link"), terms.beside(term, 1)
    preceding = terms.beside(term, -1)
    is_counted = before.is_bare_number and preceding.text in ("in", "of")
    is_of_steps = preceding.text in ("at", "in") and terms.beside(preceding, -1).text == "steps"
    is_multiplied = preceding.text.endswith("x") and preceding.kind == "times"
    is_shared = following.text in ("per", "each", "x")
    return before.text in LARGER_PARTS or is_counted or is_of_steps or is_multiplied or is_shared


def _is_about_something_else(terms: Terms, term: Term) -> bool:
    """As in "with a 4 frame hold", or "in a 30 mph gale"."""
    before, after = terms.before(term), terms.after(term)
    rest = [other for other in terms.phrase_of(term) if other.place > term.place]
    if any(other.gait and other.text not in OTHER_SUBJECTS for other in rest):  # "a 24-frame zombie walk"
        return before.text in OTHER_SUBJECTS
    follows_the_gait = any(other.gait for other in terms[: term.place])
    describes = terms.beside(term, -1).text in ("a", "an", "with") or terms.beside(term, 1).text == "of"
    is_named = bool({before.text, after.text} & OTHER_SUBJECTS)
    is_opening = before.text == "first" and terms.before(before, "limb").kind != "side"  # "first 8 frames"
    return is_named or is_opening or (follows_the_gait and describes and after.kind == "unknown")


def _setting(term: Term) -> tuple[str, float] | None:
    """Return the setting that a term gives, and its value."""
    value = int(term.value) if term.value % 1 == 0 else term.value
    if term.kind == "on" and value >= SHORTEST_STEP:
        return "frames", 2 * value
    if term.kind == "on":
        return ("on", value) if 1 <= value <= LONGEST_HOLD else None
    if term.kind == "steps a minute":
        return ("seconds", 2 * 60 / value) if value else None
    return "frame_start" if term.kind == "first frame" else term.kind, value


def _read_smooth(terms: Terms, brief: Brief) -> None:
    is_stepped = any(term.settings.get("interpolation") == "stepped" and not term.negator for term in terms)
    for word in terms.of("smooth"):
        is_of_noun = terms.is_before_a_noun(word) or terms.beside(word, 1).kind in ("slope", "limb")
        if not (word.negator or is_stepped or is_of_noun):
            brief.imply("interpolation", "spline")
            word.claim()


def read_timing(terms: Terms, brief: Brief) -> None:
    found = terms.of("fps", "frames", "seconds", "steps a minute", "speed", "on", "first frame")
    for term in found:
        is_measure = term.kind in ("frames", "seconds", "speed")
        is_partial = term.kind in ("frames", "seconds") and _is_part_of_a_sum(terms, term)
        if _is_decade(terms, term) or is_partial or (is_measure and _is_about_something_else(terms, term)):
            term.set_aside()
        elif not term.negator and (setting := _setting(term)):
            brief.state(*setting, term.text)
            term.claim()
    for term in found:
        if term.negator and term.kind == "on" and term.value > 1:
            brief.imply("on", 1)
            term.claim()
        elif term.negator and any(other.used and other.kind == term.kind for other in found):
            term.claim()  # "32 frames, not 24 frames"
    _read_smooth(terms, brief)
