"""A cycle's length, rate and speed, and the frames for which its poses are held."""

import re

from refpipe.cycles.brief.meaning import Brief
from refpipe.cycles.brief.terms import Term, Terms
from refpipe.cycles.brief.vocabulary import POSSESSIVES, words

BEFORE_AN_AGE = POSSESSIVES | {"the"}
AFTER_A_DECADE = words("style look feel mood character")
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
    describes = following.text in AFTER_A_DECADE or following.kind == "person"
    return before not in ("for", "lasting") and (before in BEFORE_AN_AGE or describes or not is_idle)


def _is_of_a_part(terms: Terms, term: Term) -> bool:
    """As in "steps at 12 frames", or "airborne for 4 frames"."""
    preceding = terms.beside(term, -1)
    is_of_steps = preceding.text in ("at", "in") and terms.beside(preceding, -1).text == "steps"
    return is_of_steps or "airborne" in (terms.before(term).text, terms.after(term).text)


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
        is_of_noun = terms.beside(word, 1).kind in ("slope", "limb")
        if not (word.negator or is_stepped or is_of_noun):
            brief.imply("interpolation", "spline")
            word.claim()


def read_timing(terms: Terms, brief: Brief) -> None:
    found = terms.of("fps", "frames", "seconds", "steps a minute", "speed", "on", "first frame")
    for term in found:
        if _is_decade(terms, term) or (term.kind in ("frames", "seconds") and _is_of_a_part(terms, term)):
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
