"""The names of moves, as people type them."""

import difflib
import re
from typing import Any

from refpipe.core.moves import MOVES
from refpipe.settings.quantities import listed

ALL = "all"
_ALSO_SAID = {
    "walk-backward": "walk-back", "walk-backwards": "walk-back", "backwards": "walk-back",
    "back": "walk-back", "start": "idle-to-walk", "stop": "walk-to-idle",
}  # fmt: skip
# A word that stands for a move to each side.
_BOTH_SIDES = {word + plural: word for word in ("strafe", "turn") for plural in ("", "s")}


def _named(text: str) -> tuple[str, ...] | None:
    name = "-".join(re.findall(r"[^\W_]+", text.lower()))
    if name in _BOTH_SIDES:
        return f"{_BOTH_SIDES[name]}-left", f"{_BOTH_SIDES[name]}-right"
    name = _ALSO_SAID.get(name, name)
    return MOVES if name == ALL else (name,) if name in MOVES else None


def _moves_in(text: str) -> tuple[str, ...]:
    """Spaces part the words of one name, or else one name from the next."""
    if found := _named(text):
        return found
    if len(words := text.split()) > 1 and all(each := list(map(_named, words))):
        return tuple(name for names in each for name in names or ())
    near = difflib.get_close_matches(text.lower(), [*MOVES, ALL], 1)
    hint = f"did you mean {near[0]}? " if near else ""
    raise ValueError(f"there is no move called {text!r}; {hint}the moves are {', '.join(MOVES)}, or {ALL}")


def moves(value: Any) -> tuple[str, ...]:
    given = [] if value is None or value is False else listed(ALL if value is True else value)
    return tuple(dict.fromkeys(name for text in given if text for name in _moves_in(str(text))))
