"""The grammar's own words. Those for gaits and styles are in configs/gaits.toml."""


def words(text: str) -> set[str]:
    return set(text.split())


DEGREES = {
    "very": 1.6, "really": 1.6, "much": 1.6, "steep": 1.6, "steeply": 1.6, "super": 1.6, "badly": 1.6,
    "extremely": 2.0, "quite": 1.2, "more": 1.0, "too": 1.0, "so": 1.0, "fairly": 1.0, "pretty": 1.0,
    "slightly": 0.5, "slight": 0.5, "bit": 0.5, "little": 0.5, "gentle": 0.5, "gently": 0.5, "subtle": 0.5,
    "somewhat": 0.6, "barely": 0.25, "hardly": 0.25, "less": -0.5,
}  # fmt: skip
ARMS, LEGS = words("hand hands handed arm arms"), words("foot feet footed leg legs knee ankle")
ARTICLES = words("a an the some")
POSSESSIVES = words("his her their its my your")
BACKPACKS = words("backpack rucksack knapsack")
# These are a load only when they are carried or weighed: "with weight" is a way of moving.
VAGUE_THINGS = words("something anything weight weights")
# Each of these opens a phrase, which is about the scenery or a likeness.
PLACES = words(
    "past over around onto into toward towards under behind beside near between through across along like"
)
# These ask for an idle only where nothing asks for steps.
RESTFUL = words("breathing stand standing")
PREPOSITIONS = words("in on at of to for from by as")
PACES = words("speed sped pace tempo cadence")
DIRECTIONS = dict.fromkeys(words("up more increase increased boost raise"), 1) | dict.fromkeys(
    words("down less decrease decreased reduce reduced reduction lower cut drop") | {"slow down"}, -1
)

KINDS = {
    # These count only beside a number. A later kind takes those that it also has.
    "qualifier": PACES | set(DIRECTIONS) | words("slowed backward backwards forward forwards"),
    # An adjective beside one of these is about that, and not about the gait.
    "part": words(
        "wrist wrists shoulder shoulders elbow elbows finger fingers neck head hair tail chest hip hips "
        "knees breath breaths face expression smile eyes coat boots rain wind music"
    ),
    "negator": words(
        "not no non without never neither sans avoid avoiding except disable remove zero dont doesnt isnt"
    ),
    "off": words("off disabled false none removed free gone"),
    "smooth": words("smooth smoothly smoothed unstepped"),
    "than": words("than unlike"),
    "link": words("with and or nor"),
    "degree": set(DEGREES),
    "limb": ARMS | LEGS,
    "side": words("left right"),
    "way": words("up down"),
    "slope": words("incline slope hill ramp grade gradient"),
    "lead": words("lead leads leading first start starts starting begin begins beginning"),
    "carry": words("carrying carry carries lugging hauling holding holds"),
    "thing": BACKPACKS | VAGUE_THINGS | words(
        "toolbox box bag suitcase briefcase case crate bucket load luggage groceries parcel package basket "
        "sack handbag satchel barrel dumbbell kettlebell"
    ),
    "grip": words("both back"),
    "person": words(
        "man woman male female guy girl boy lady child kid adult teenager body build someone soldier giant "
        "he she dog"
    ),
    "filler": ARTICLES | POSSESSIVES | PREPOSITIONS | words(
        "wearing weighing it him them is be that same make me i want need give please should "
        "do does go going keep stay have has use using any all just about around roughly approx "
        "approximately exactly long total length duration lasting cycle cycles loop looping seamless "
        "animation anim stride strides step steps footsteps footfalls gait pace speed matched match "
        "matching character person before phase phases feel feeling look mood manner attitude posture "
        "style yes true enabled"
    ),
}  # fmt: skip
KIND_OF_WORD = {word: kind for kind, known in KINDS.items() for word in known}

_STAIRS = r"(?:(?:up|down|a|the|some)\s)*(?:stairs|staircase|steps|ladder|wall|rope)"
# Runs of words that mean something other than their parts do.
PHRASES = {
    "negator": (
        r"[a-z]+n't|cannot|w/o|instead\sof|rather\sthan|in\splace\sof|anything\sbut|get\srid\sof"
        r"|(?:turn|switch|take)\soff|(?:take|leave)\sout|free\s(?:of|from)|no\slonger(?!\sthan)"
        r"|(?:stops?|quit)(?=\s[a-z]+ing)|minus|omit|delete|(?:lose|ditch|skip|strip)(?=\s(?:the|his|her|their)\s)"
    ),
    "filler": (
        r"not?\s(?:more|less|faster|slower|longer|shorter)\sthan|at\s(?:most|least)|up\sto(?=\s\d)"
        r"|not\s(?:just|only)|(?:it|he|she|that)'s|i'd\slike"
    ),
    "off": (
        r"(?:turned|switched)\soff|[:=]\s*0(?![.,]?\d)"
        r"|(?:(?:is|are)(?:\snot|n't)|not)\s(?:wanted|needed|required|allowed)"
    ),
    "smooth": r"smooth\s(?:keys|curves|interpolation|motion|playback)",
    "grip": r"(?:two|2|both)[\s-](?:hand(?:s|ed)?|arms)",
    "qualifier": r"slow[\s-]down",
    "break": r"[,;!?()\[\]\n|—]|\.(?!\d)|\s[-/]+\s|(?:but|while|whilst)(?![a-z])",
    "unknown": (
        r"slow[\s-](?:motion|mo|ins?(?=\s(?:and\s)?(?:slow|out))|outs?)|non[\s-]stop|speed\sramp|ramp\sup"
        r"|(?:running|walking|jogging)\s(?:shoes|boots|stick|cane|frame|late|pace|speed)|easy\sto|in\scase|loads?\sof"
        rf"|(?:climbing|descending)\s{_STAIRS}|(?:left|right)[\s-]to[\s-](?:left|right)"
        r"|hand[\s-]in[\s-]hand|arm[\s-]in[\s-]arm|on\s(?:(?:his|her|their|the)\s)?hands|carrying\son(?!\s\w)"
        r"|(?:hands|arms)\s(?:up|down)wards?"
    ),
}
