"""The words in a correction, as people type them. Each reader returns one spelling, or says what is wrong."""

import difflib
import re
import unicodedata
from collections.abc import Callable, Sequence

from refpipe.core.filmed.posed import NUMBERS, Posed
from refpipe.settings.quantities import number

PARTS = (
    *(f"{limb}.{side}" for limb in ("arm", "hand", "leg", "knee", "foot") for side in "LR"),
    "hips",
    "trunk",
    "head",
)
PLACES = ("floor", "support", "air")
STOCK_PROPS = ("stick", "box", "ball")
HANDS = ("left", "right", "both")
SHAPES = ("relaxed", "loose-fist", "fist", "open", "flat", "spread", "point", "pinch", "grip", "thumb-up")
POSTURES = ("seated", "standing")
WIDEST_LENS, LONGEST_LENS = 10, 600  # millimetres, as on a 35 mm camera
OBJECT = "@"  # before the name of an object in the rig's file
_SIDES = {"l": "L", "left": "L", "r": "R", "right": "R"}
_ALSO_SAID = {
    "ground": "floor",
    "back": "trunk",
    "chest": "trunk",
    "waist": "hips",
    "sitting": "seated",
    "sit": "seated",
    "stand": "standing",
    "L": "left",
    "R": "right",
    "hand.L": "left",
    "hand.R": "right",
    "both-hands": "both",
}
_OTHER_SIDE = {"left": "right", "right": "left", "L": "R", "R": "L"}

type Reader = Callable[[str], str]


def _spelt(text: str) -> str:
    """`Left hand` is `hand.L`, and `Loose_Fist` is `loose-fist`."""
    words = re.split(r"[\s._-]+", unicodedata.normalize("NFKC", text).strip().lower())
    name = "-".join(word for word in words if word not in _SIDES)
    return ".".join(filter(None, [name, *(_SIDES[word] for word in words if word in _SIDES)]))


def _one_of(what: str, allowed: Sequence[str], or_an_object: bool = False) -> Reader:
    def read(text: str) -> str:
        if or_an_object and text.startswith(OBJECT) and text[1:].strip() and text.isprintable():
            return text
        word = _spelt(text)
        if (word := word if word in allowed else _ALSO_SAID.get(word, word)) in allowed:
            return word
        near = difflib.get_close_matches(word, allowed, 1)
        raise ValueError(
            f"there is no {what} called {text!r}{f' (is it {near[0]}?)' if near else ''}; the {what}s are "
            f"{', '.join(allowed)}{', or @NAME for an object in the file of your rig' * or_an_object}"
        )

    return read


part = _one_of("part", PARTS)
_own_target = _one_of("target", (*PLACES, *PARTS), or_an_object=True)
_their_part = _one_of("part", (*PARTS, "shoulder.L", "shoulder.R"))
thing = _one_of("prop", STOCK_PROPS, or_an_object=True)
hands = _one_of("side", HANDS)
shape = _one_of("shape", SHAPES)
posture = _one_of("posture", POSTURES)


def target(text: str) -> str:
    """A part may be another performer's, as `2/hand.R` is."""
    if numbered := re.fullmatch(r"(\d+)\s*/(.*)", text):
        return f"{int(numbered[1])}/{_their_part(numbered[2])}"
    return _own_target(text)


def lens(text: str) -> str:
    found = re.fullmatch(r"(\d+[.,]?\d*) ?(?:mm)?", text.lower())
    if not (found and WIDEST_LENS <= (length := number(found[1])) <= LONGEST_LENS):
        raise ValueError(
            f"give the lens as its 35 mm equivalent, from {WIDEST_LENS} to {LONGEST_LENS}; "
            "a phone's main camera is about 26"
        )
    return f"{length:g}"


def pose(text: str) -> str:
    if not re.fullmatch(rf"(-?\d{{1,7}} +){{{NUMBERS - 1}}}-?\d{{1,7}}", text):
        raise ValueError(f"a pose is {NUMBERS} whole numbers, which only --follow-edits writes")
    return " ".join(text.split())


def is_pose(word: str) -> bool:
    return word.count(" ") == NUMBERS - 1 and not word.startswith(OBJECT)


def mirrored(word: str) -> str:
    if is_pose(word):
        return str(Posed.read(word).mirrored())
    name, dot, side = word.rpartition(".")
    return word if word.startswith(OBJECT) else name + dot + _OTHER_SIDE.get(side, side)
