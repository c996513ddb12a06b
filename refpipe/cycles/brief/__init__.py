"""Read a brief such as "tired walk carrying a 10 kg toolbox in the right hand".

The text is cut into terms. Each topic then claims the terms that it understands, judging them by their
neighbours. A term that nothing claims has no effect, and is quoted back.
"""

import difflib

from refpipe.core.errors import UsageError
from refpipe.cycles.brief.amounts import read_amounts
from refpipe.cycles.brief.angles import read_angles
from refpipe.cycles.brief.changes import set_aside_changes
from refpipe.cycles.brief.load import read_load
from refpipe.cycles.brief.meaning import Brief
from refpipe.cycles.brief.negation import mark_negations
from refpipe.cycles.brief.scanning import scan
from refpipe.cycles.brief.sides import read_lead, read_limp
from refpipe.cycles.brief.styles import read_styles, set_aside_strays
from refpipe.cycles.brief.tempo import read_tempo
from refpipe.cycles.brief.timing import read_timing
from refpipe.cycles.presets import Preset

__all__ = ["Brief", "read_brief"]

# Many times any real brief. A longer text is a script or a file, pasted by mistake.
MOST_CHARACTERS = 2000
HINT_LIKENESS = 0.75


def read_brief(text: str, presets: dict[str, Preset]) -> Brief:
    """Raises `UsageError` for a contradiction. What means nothing here is listed in `unused`."""
    if len(text) > MOST_CHARACTERS:
        raise UsageError(
            f"The brief has {len(text)} characters, and the most is {MOST_CHARACTERS}.",
            'A few words are enough, as in "40-frame heavy walk".',
        )
    terms, brief = scan(text, presets), Brief()
    mark_negations(terms)
    set_aside_changes(terms)
    set_aside_strays(terms)
    for read in (
        read_timing,
        read_load,
        read_tempo,
        read_amounts,
        read_angles,
        read_limp,
        read_lead,
        read_styles,
    ):
        read(terms, brief)
    brief.unused = terms.unclaimed()
    known = [" ".join(phrase) for preset in presets.values() for phrase in preset.phrases]
    near = (difflib.get_close_matches(word, known, 1, HINT_LIKENESS) for word in brief.unused)
    brief.hints = [hint for hints in near for hint in hints if hint not in text.lower()]
    return brief
