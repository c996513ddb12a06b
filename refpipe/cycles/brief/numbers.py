"""Numbers as people type them, and the units that may go with them."""

import re
from collections.abc import Callable

from refpipe.settings import quantities as units

_UNITS = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
SMALL_WORDS = {word: value for value, word in enumerate(_UNITS.split())}
TENS_WORDS = {word: 20 + 10 * value for value, word in enumerate(_TENS.split())}
SHARE_WORDS = {"half": 1 / 2, "third": 1 / 3, "quarter": 1 / 4}

GAP = r"[\s_-]*"
PER = r"\s*(?:/|-|per|an|a|each|every|\s)[\s-]*"
_SMALL, _SHARE = "|".join(sorted(SMALL_WORDS, key=len, reverse=True)), "|".join(SHARE_WORDS)
_BELOW_100 = rf"(?:(?:{'|'.join(TENS_WORDS)})(?:[\s-](?:{_SMALL}))?|{_SMALL})"
_HUNDREDS = rf"(?:(?:a|{_SMALL})[\s-])?hundred(?:[\s-](?:and[\s-])?{_BELOW_100})?"
_WHOLE = rf"(?:\d+|{_HUNDREDS}|{_BELOW_100})"
_SPOKEN_DECIMAL = rf"(?:{_WHOLE}[\s-])?point(?:[\s-]{_BELOW_100}){{1,3}}"  # unbounded, it backtracks for ever
_FRACTION = rf"(?:\d+/[1-9]\d*|(?:(?:an?|one|two|three)[\s-])?(?:{_SHARE})s?)"
_MIXED = rf"{_WHOLE}[\s-](?:and[\s-])?{_FRACTION}"
_SHARE_OF_ONE = rf"{_FRACTION}(?:\sof)?(?:[\s-]an?)?"
# Not in the middle of a word: "ones" is not one second.
WORD_ENDS = r"(?:(?<![^\W\d_])|(?![^\W\d_]))"
NUMBER = rf"(?:{_SPOKEN_DECIMAL}|{_MIXED}|{_SHARE_OF_ONE}|\d*[.,]\d+|{_WHOLE}){WORD_ENDS}"
SIGNED = rf"(?:(?<![^\s(=:,])[-+]|minus\s|negative\s)?{NUMBER}"

FRAMES, SECONDS = r"(?:frames?|frms?|fr|f)", r"(?:seconds?|secs?|s)"
METRES = r"(?:m|met(?:er|re)s?)"
FPS = rf"(?:fps|f/s|hz|frames?{PER}sec(?:ond)?|frames?/s)"
# Each unit, with the kind of term that it makes and what turns it into a setting's unit.
UNSIGNED_UNITS = (
    ("fps", FPS, 1.0),
    ("frames", FRAMES, 1.0),
    ("seconds", SECONDS, 1.0),
    ("seconds", r"ms|milliseconds?", 0.001),
    ("kilograms", r"kgs?|kilos?|kilogram(?:me)?s?", 1.0),
    ("kilograms", r"lbs?|pounds?", units.KILOGRAMS["lb"]),
    ("steps a minute", rf"bpm|spm|(?:steps|beats){PER}min(?:ute)?", 1.0),
    ("steps a minute", rf"steps?{PER}{SECONDS}", 60.0),
    ("times", r"x|times", 1.0),
)
SIGNED_UNITS = (
    ("speed", rf"kmh|kph|kmph|(?:km|kilomet(?:er|re)s?){PER}(?:hour|hr|h)", units.METRES_A_SECOND["km/h"]),
    ("speed", rf"mph|miles?{PER}hour", units.METRES_A_SECOND["mph"]),
    ("speed", rf"mps|{METRES}{PER}{SECONDS}", 1.0),
    ("speed", rf"cm{PER}{SECONDS}", 0.01),
    ("speed", rf"(?:ft|feet){PER}{SECONDS}", 0.3048),
    ("angle", r"°|degrees?|degs?", 1.0),
    ("percent", r"%|per\s?cent", 0.01),
)
ANY_UNIT = "|".join(unit for _, unit, _ in (*SIGNED_UNITS, *UNSIGNED_UNITS))


def _decimals(text: str) -> float:
    """Read what is spoken after "point": "five", "two five", "twenty-five"."""
    return float("0." + "".join(str(int(_sum_of(group))) for group in re.findall(_BELOW_100, text)))


def _sum_of(text: str) -> float:
    total = last = 0.0
    for part in re.findall(r"\d+/\d+|\d*[.,]?\d+|[a-z]+", text):
        if part == "and":
            last = 0.0
        elif part == "hundred":
            total, last = 100 * (total or 1), 0.0
        elif share := SHARE_WORDS.get(part.removesuffix("s")):
            total += (last or 1) * share - last  # the number before it counts the shares: "two thirds"
        elif "/" in part:
            above, below = map(float, part.split("/"))
            total += above / below
        else:
            last = (SMALL_WORDS | TENS_WORDS).get(part, 0) if part.isalpha() else units.number(part)
            total += last
    return total


def value_of(text: str) -> float:
    """Read a match of `SIGNED`: "-8", "1,5", "1 1/2", "twenty-four", "half a", "one point five"."""
    whole, _, decimals = text.partition("point")
    total = _sum_of(whole) + _decimals(decimals)
    return -total if text.startswith(("-", "minus", "negative")) else total


# A kind of term, its pattern, and how to get its value from a match.
type Rule = tuple[str, str, Callable[[re.Match[str]], float | None]]


def _scaled(kind: str, pattern: str, factor: float = 1.0) -> Rule:
    return kind, pattern, lambda match: value_of(match[1]) * factor


def _fixed(kind: str, pattern: str, value: float | None = None) -> Rule:
    return kind, pattern, lambda _: value


_NO_UNIT = rf"(?![.,]?\d|{GAP}(?:{ANY_UNIT})(?![a-z]|\s*[:=]))"
_STEP = r"(?:(?:foot)?step|half[\s-](?:cycle|stride))"
_FOR_EACH = r"(?:\s(?:for|to|on)\s(?:each|every)\s|\s*/\s*|[\s-](?:per|each)[\s-])"
_PER_STEP = (
    rf"(?:(?:{PER}|\s(?:for|to)\s(?:each|a)\s)(?:{_STEP}s?|beat)|{_FOR_EACH}(?:foot(?:fall)?|leg|side)|\sa\s(?:foot|leg)"
    r"|\sbetween\s(?:steps|contacts))"
)
# The word alone does not do: "with a heavy step 32 frames" is a cycle of 32.
_ONE_STEP = rf"(?:(?:each|every|per|one|1|a)\s|(?<![a-z][\s-])){_STEP}(?:\s(?:in|at))?"
_LASTS = r"\s(?:is|are|takes?|lasts?|lasting|of|every|should\s(?:be|take|last))"
_STEP_LENGTH = rf"{_STEP}[\s_](?:length|duration|time|interval)(?:{_LASTS})?"
_EACH_STEP = (
    rf"(?:{_ONE_STEP}|{_STEP_LENGTH}|(?:(?:each|every|one|1)\s)?{_STEP}s?(?:{_LASTS}|(?=\s*[:=]))"
    r"|contacts?\severy)"
)
_SLOPE = r"(?:slope|incline|ramp|hill|grade|gradient)"
_ON = rf"(?:(?:animated?|shot|held|stepped)\s)?on{GAP}"
_POSE = r"(?:pose|drawing|key)"
_EACH_HELD = rf"(?:hold\s(?:each|every)\s{_POSE}|(?:each|every)\s{_POSE}\s(?:is\s)?held)"


def _step_rules(kind: str, unit: str) -> list[Rule]:
    """A cycle is two steps."""
    length = rf"({NUMBER}){GAP}{unit}"
    return [
        _scaled(kind, rf"{length}{_PER_STEP}", 2),  # 12 frames per step
        _scaled(kind, rf"{_EACH_STEP}[\s:=]+{length}", 2),  # a step every 12 frames
        _scaled(kind, rf"{unit}{PER}step[\s:=]+({NUMBER}){_NO_UNIT}", 2),  # frames per step: 12
        _scaled(kind, rf"{length}{PER}(?:stride|cycle|loop)"),
    ]


RULES: list[Rule] = [
    # A range or a choice is no one number: 24-32 frames, on 1s and 2s, frames 1 to 24, 1:05.
    _fixed("unknown", rf"{NUMBER}(?:-|\s(?:to|or)\s)(?!\d/)(?=\d){NUMBER}{GAP}(?:{ANY_UNIT})"),
    _fixed("unknown", rf"{_ON}{_WHOLE}'?s\s(?:and|or)\s{_WHOLE}'?s"),
    _fixed("unknown", rf"(?:frames?\s)?\d+(?:-|\sto\s)\d+(?![/\d])|\d+(?::\d+)+(?![\d:]|\s{_SLOPE})"),
    _fixed("unknown", rf"\d+,\d00{GAP}(?:{ANY_UNIT})"),  # 1,500 ms has a comma of either kind
    _scaled("on", rf"{_ON}({_WHOLE})'?e?s"),  # on 2s, on twos
    _scaled("on", r"on\s([1-4])(?=\s*(?:[,;]|\.?$))"),  # on 2, but not on 2 legs
    _scaled("on", r"(two|three|four)s"),
    _scaled("on", rf"({_WHOLE}){GAP}{FRAMES}{PER}{_POSE}"),  # 2 frames per pose
    _scaled("on", rf"{_EACH_HELD}\s(?:for\s)?({_WHOLE})\s{FRAMES}"),
    *_step_rules("frames", FRAMES),
    *_step_rules("seconds", SECONDS),
    _scaled("first frame", r"(?:(?:start|begin)(?:s|n?ing)?\s(?:at|on|from)|from)\sframe\s(\d+)"),
    *(_scaled(kind, rf"({SIGNED}){GAP}(?:{unit})", factor) for kind, unit, factor in SIGNED_UNITS),
    *(_scaled(kind, rf"({NUMBER}){GAP}(?:{unit})", factor) for kind, unit, factor in UNSIGNED_UNITS),
    _scaled("fps", rf"(?:fps|frame\s?rate)(?:\sof)?[\s:=]*({NUMBER}){_NO_UNIT}"),
    _scaled("frames", rf"(?:frames|frame\scount)[\s:=]+(\d+){_NO_UNIT}"),
    _fixed("seconds", r"(?:a|one)\ssecond\sand\sa\shalf", 1.5),
    _fixed("seconds", r"(?:for|in|lasting)\sa\ssecond", 1.0),
    _fixed("times", r"twice|double", 2.0),
    _fixed("times", r"half", 0.5),
    _scaled("percent", rf"({_FRACTION})(?=\s(?:faster|quicker|slower))"),
    ("percent", rf"1(?::|\sin\s)([1-9]\d*)(?=\s{_SLOPE})", lambda match: 1 / float(match[1])),
    _scaled("unknown", rf"({SIGNED})"),  # it has a value, which a neighbour may give a unit
    _fixed("unknown", rf"{SIGNED}(?:st|nd|rd|th)"),
]
