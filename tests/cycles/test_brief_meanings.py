"""Briefs as animators type them, and what each must mean."""

from dataclasses import asdict, replace

import pytest

import refpipe
from refpipe.core.errors import UsageError
from refpipe.core.manner import Manner
from refpipe.pipeline.jobs.brief_job import understand


def meaning(text):
    """Return all that a brief changes from a plain walk. What was not understood is under `unused`."""
    brief = understand(text, {}).brief
    found = {name: value for name, value in brief.settings.items() if (name, value) != ("gait", "walk")}
    found |= {preset.name: amount for preset, amount in brief.styles}
    if any(preset.dials.get("limp", 0) < 0 for preset, _ in brief.styles):
        found["hurt"] = "right"
    more = {
        "seconds": brief.seconds,
        "tempo": brief.tempo != 1 and brief.tempo,
        "unused": ", ".join(brief.unused),
    }
    found |= {name: value for name, value in more.items() if value}
    return {name: round(value, 2) if isinstance(value, float) else value for name, value in found.items()}


PERCENTAGES = {
    "walk 20% faster": {"tempo": 1.2},
    "walk, 10% heavier": {"heavy": 0.33},
    "run 15 % slower": {"gait": "run", "tempo": 0.85},
    "walk faster by 25 percent": {"tempo": 1.25},
    "walk twice as fast": {"tempo": 2.0},
    "walk at half speed": {"tempo": 0.5},
    "walk 80% as fast": {"tempo": 0.8},
    "walk 20% less bouncy": {"bouncy": -0.67},
    "50% sneaky walk": {"sneaky": 0.5},
    "walk up a 10% grade": {"incline": 5.71},
    "walk downhill, 12%": {"incline": -6.84},
    "tired walk 10% incline": {"incline": 5.71, "tired": 1.0},
    "walk, speed up by 20%": {"tempo": 1.2},
    "walk, speed it up 20%": {"tempo": 1.2},
    "walk, slow it down 20%": {"tempo": 0.8},
    "walk, pace up 15%": {"tempo": 1.15},
    "walk with a 30% speed reduction": {"tempo": 0.7},
    "walk, 20% speed increase": {"tempo": 1.2},
    "walk, reduce the speed to 80%": {"tempo": 0.8},
    "walk at half speed up a hill": {"tempo": 0.5, "incline": 10.0},
    "walk at 80% pace down 5 degree slope": {"tempo": 0.8, "incline": -5.0},
    "walk at a slow pace up 10% grade": {"slow": 1.0, "incline": 5.71},
    "walk, stride length down 10%": {"unused": "stride length down 10%"},
    "walk, 30% speed penalty": {"unused": "30% speed penalty"},
    "walk, don't speed up by 20%": {"unused": "don't speed up by 20%"},
    "walk 10%": {"unused": "10%"},
    "walk with 30% more bounce": {"unused": "with 30% more bounce"},
}
HELD_POSES = {
    "walk on 2s": {"on": 2},
    "walk on twos": {"on": 2},
    "Walk On 3\u2019s": {"on": 3},
    "run cycle, animated on ones": {"on": 1, "gait": "run"},
    "walk, hold each pose for two frames": {"on": 2},
    "walk on 12s": {"frames": 24},
    "walk on 1s and 2s": {"unused": "on 1s and 2s"},
    "walk on 2 legs": {"unused": "on 2 legs"},
    "walk in 2s": {"seconds": 2},
    "2s walk": {"seconds": 2},
}
ANGLES = {
    "walk with a 15 degree lean": {"lean": 15.0},
    "walk on a -8° incline": {"incline": -8.0},
    "walk on a \u22128 degree slope": {"incline": -8.0},
    "walk - 8 degree incline": {"incline": 8.0},
    "walk, 8 degrees": {"incline": 8.0},
    "walk down 8 degrees": {"incline": -8.0},
    "walk downhill at -8 degrees": {"incline": -8.0},
    "walk leaning back 10 degrees": {"lean": -10.0},
    "run, lean 10 degrees backwards": {"lean": -10.0, "gait": "run"},
    "walk with a 15 degree lean up a 5 degree slope": {"lean": 15.0, "incline": 5.0},
    "walk, head down 30 degrees": {"head_down": 30.0},
    "walk leaning 10 degrees to the left": {"unused": "leaning 10 degrees to the left"},
    "a lean man walking": {"unused": "a lean man"},
    "walk turning 90 degrees": {"unused": "turning 90 degrees"},
    "walk in 35 degree heat": {"unused": "in 35 degree heat"},
    "walk with arms at 45 degrees": {"unused": "with arms at 45 degrees"},
    "walk uphill with arms down": {"incline": 10.0, "unused": "with arms down"},
    "walk, slope -8": {"incline": -8.0},
    "walk, incline: -5": {"incline": -5.0},
    "walk, gradient -8": {"unused": "gradient -8"},
    "walk up a 1 in 10 slope": {"incline": 5.71},
    "walk lean 15° slope 5°": {"lean": 15.0, "incline": 5.0},
    "walk 15° lean 5° slope": {"lean": 15.0, "incline": 5.0},
    "a sixth grade student walks": {"unused": "a sixth grade student"},
    "walk up a grassy hill": {"incline": 10.0, "unused": "grassy"},
    "walk climbing stairs": {"unused": "climbing stairs"},
}
LOADS = {
    "a 50 kg woman walking": {"unused": "a 50 kg woman"},
    "walk holding hands": {"unused": "holding hands"},
    "a 90kg man carrying a 10 kg box in both hands": {"load": (10.0, "both"), "unused": "a 90kg man"},
    "woman, 50 kg, carrying a suitcase": {"load": (10.0, "right"), "unused": "woman, 50 kg"},
    "200 lb character walk": {"unused": "200 lb character"},
    "walk, 80 kg": {"unused": "80 kg"},
    "walk, 55 kg, carrying a box": {"load": (10.0, "right"), "unused": "55 kg"},
    "walk, 10 kg": {"load": (10.0, "right")},
    "walk with 10 kg": {"load": (10.0, "right")},
    "walk carrying a box, 15 kg, left hand": {"load": (15.0, "left")},
    "walk with a box weighing 5 kg on her back": {"load": (5.0, "back")},
    "walk carrying something heavy": {"load": (20.0, "right")},
    "heavy walk with a light bag": {"load": (3.0, "right"), "heavy": 1.0},
    "walk wearing a backpack": {"load": (10.0, "back")},
    "walk with a bag of groceries": {"load": (10.0, "right")},
    "walk carrying an umbrella": {"unused": "carrying an umbrella"},
    "walk pushing a heavy box": {"unused": "pushing a heavy box"},
    "walk, push a heavy box": {"unused": "push a heavy box"},
    "barrel-chested man walking": {"unused": "barrel-chested man"},
    "walk with a barrel chest": {"unused": "with a barrel chest"},
    "walk for my test case": {"unused": "for my test case"},
    "walk with a big red box": {"load": (10.0, "right"), "unused": "big, red"},
    "walk with a bag, left hand free": {"load": (10.0, "right")},
    "walk with a bag, right hand free": {"load": (10.0, "left")},
    "walk with weight": {"unused": "with weight"},
    "walk with a backpack and a suitcase": {"load": (10.0, "back"), "unused": "and a suitcase"},
    "walk to the right carrying a box in the left hand": {"load": (10.0, "left"), "unused": "to the right"},
    "walk carrying a box, left hand in pocket": {"load": (10.0, "right"), "unused": "left hand in pocket"},
}
LENGTHS = {
    "a woman in her 20s walking": {"unused": "a woman in her 20s"},
    "walk, 80s strut": {"unused": "80s strut"},
    "20s idle": {"gait": "idle", "seconds": 20},
    "walk, 1/2 second": {"seconds": 0.5},
    "walk 1½ s": {"seconds": 1.5},
    "walk 1,5 s": {"seconds": 1.5},
    "walk, one and a half seconds": {"seconds": 1.5},
    "walk three quarters of a second": {"seconds": 0.75},
    "twenty-four frame walk": {"frames": 24},
    "walk, 12 frames per step": {"frames": 24},
    "walk, 12-frame steps": {"frames": 24},
    "walk, a step every 14 frames": {"frames": 28},
    "walk, half a second per step": {"seconds": 1},
    "walk, step: 12 frames": {"frames": 24},
    "walk, step = 12f": {"frames": 24},
    "walk, a step is 12 frames": {"frames": 24},
    "walk, step length 12 frames": {"frames": 24},
    "walk, step duration 0.5 s": {"seconds": 1},
    "walk, 12 frames per foot": {"frames": 24},
    "walk, 12 frames per leg": {"frames": 24},
    "walk, 12 frames per footstep": {"frames": 24},
    "walk with a heavy step 32 frames": {"frames": 32, "heavy": 1.0},
    "walk, 4 steps in 48 frames": {"unused": "4 steps in 48 frames"},
    "walk_01_32f": {"unused": "01_32f"},
    "walk at one hundred and ten steps a minute": {"seconds": 1.09},
    "one hundred twenty frame idle": {"gait": "idle", "frames": 120},
    "walk, one point five seconds": {"seconds": 1.5},
    "walk at twenty-nine point nine seven fps": {"fps": 29.97},
    "idle 1 minute 10 seconds": {"gait": "idle", "unused": "1 minute 10 seconds"},
    "idle, 80s style": {"gait": "idle", "unused": "80s style"},
    "walk that runs at 30 fps": {"fps": 30},
    "walk that runs for 32 frames": {"frames": 32},
    "a man runs at 30 fps": {"gait": "run", "fps": 30, "unused": "man"},
    "walk 32 frames per stride": {"frames": 32},
    "walk at 100 steps per minute": {"seconds": 1.2},
    "walk, frames: 32, fps: 30": {"frames": 32, "fps": 30},
    "heavy_walk_32f": {"frames": 32, "heavy": 1.0},
    "24-frame zombie walk": {"frames": 24, "unused": "zombie"},
    "walk like a zombie 32 frames": {"unused": "like a zombie 32 frames"},
    "walk 24-32 frames": {"unused": "24-32 frames"},
    "walk with a 4 frame hold": {"unused": "with a 4 frame hold"},
    "walk, arms lag 2 frames": {"unused": "arms lag 2 frames"},
    "walk, stop after 2 seconds": {"unused": "stop after 2 seconds"},
    "walk in a 30 mph wind": {"unused": "in a 30 mph wind"},
    "walk starting at frame 101, right foot first": {"frame_start": 101, "lead": "R"},
}
NEGATIONS = {
    "walk not in place": {"in_place": False},
    "walk without a backpack": {"load": None},
    "walk, no fists": {"hands": "relaxed"},
    "brisk walk, no fists": {"hands": "relaxed", "brisk": 1.0},
    "walk, not stepped": {"interpolation": "spline", "on": 1},
    "walk, make it smooth": {"interpolation": "spline", "on": 1},
    "walk, smooth, on 2s": {"interpolation": "spline", "on": 2},
    "walk not on 2s": {"on": 1},
    "walk without a backpack, limp or fists": {"load": None, "hands": "relaxed"},
    "walk without a backpack, limp and fists": {"load": None, "hands": "relaxed"},
    "walk, no limp, backpack, or fists": {"load": None, "hands": "relaxed"},
    "walk, no root motion, limp or backpack": {"in_place": True, "load": None},
    "walk, no hat or backpack": {"unused": "no hat or backpack"},
    "walk, not tired, heavy or sad": {},
    "walk, turn off root motion and fists": {"in_place": True, "hands": "relaxed"},
    "walk, no fists, heavy": {"hands": "relaxed", "heavy": 1.0},
    "walk, no fists, heavy and slow": {"hands": "relaxed", "heavy": 1.0, "slow": 1.0},
    "walk, minus the backpack": {"load": None},
    "walk, free of load": {"load": None},
    "walk, stop limping": {},
    "walk, lose the limp": {},
    "walk with a not too heavy bag": {"load": (10.0, "right")},
    "walk, root motion off": {"in_place": True},
    "walk, don't run": {},
    "walk, in place: no": {"in_place": False},
    "walk, turn off root motion": {"in_place": True},
    "brisk walk, fists are not wanted": {"hands": "relaxed", "brisk": 1.0},
    "walk w/o root motion": {"in_place": True},
    "walk, shouldn't be in place": {"in_place": False},
    "walk without a heavy backpack": {"load": None},
    "walk not carrying anything": {"load": None},
    "walk, no backpack, box in the left hand": {"load": (10.0, "left")},
    "walk, neither tired nor sad": {},
    "walk without a limp or fists": {"hands": "relaxed"},
    "walk, not heavy but slow": {"slow": 1.0},
    "not tired walk": {},
    "not a run, a walk": {},
    "walk instead of run": {},
    "don't run too fast": {"gait": "run"},
    "walk uphill, not downhill": {"incline": 10.0},
    "walk, no incline": {"incline": 0.0},
    "walk, 32 frames not 24 frames": {"frames": 32},
    "walk, no more than 32 frames": {"frames": 32},
    "walk, don't start on the left foot": {"lead": "R"},
    "walk, not overly tired": {"unused": "not overly tired"},
    "walk, never breaks into a run": {"unused": "never breaks into a run"},
    "walk, slower than a run": {"unused": "slower than a run"},
}
CHANGES = {
    "walk, 8 frames slower": {"unused": "8 frames slower"},
    "walk, slower by 8 frames": {"unused": "slower by 8 frames"},
    "walk, 8 frames shorter": {"unused": "8 frames shorter"},
    "walk, half a second longer": {"unused": "half a second longer"},
    "walk, 1 km/h faster": {"unused": "1 km/h faster"},
    "walk, 10 kg lighter": {"unused": "10 kg lighter"},
    "walk, 10 kg heavier": {"unused": "10 kg heavier"},
    "walk, lean 5 degrees more": {"unused": "lean 5 degrees more"},
    "walk, less uphill": {"unused": "less uphill"},
    "walk, it is too slow": {"unused": "it is too slow"},
    "walk, too heavy": {"unused": "too heavy"},
    "walk 32 frames heavier": {"frames": 32, "heavy": 1.0},
}
OTHER_SENSES = {
    "walk with limp arms": {"unused": "with limp arms"},
    "walk with an injured left arm": {"unused": "with an injured left arm"},
    "injured zombie walk": {"limping": 1.0, "unused": "zombie"},
    "walk on smooth ground": {"unused": "on smooth ground"},
    "walk with heavy breathing": {"unused": "with heavy breathing"},
    "tired walk, breathing heavily": {"tired": 1.0, "unused": "breathing heavily"},
    "breathing": {"gait": "idle"},
    "walk, standing tall": {"unused": "standing tall"},
    "walk in running shoes": {"unused": "in running shoes"},
    "walk on her hands": {"unused": "on her hands"},
    "walk in light rain": {"unused": "in light rain"},
    "slow motion run": {"gait": "run", "unused": "slow motion"},
    "a very old man, tired walk": {"tired": 1.0, "unused": "a very old man"},
    "walk with a heavy limp on the right": {"limping": 1.6, "hurt": "right"},
    "walk, limping badly, left foot first": {"lead": "L", "limping": 1.6},
    "walk left to right with a limp": {"limping": 1.0, "unused": "left to right"},
    "walk like a heavy robot": {"unused": "like a heavy robot"},
}
# Each of these has a clause of which nothing may be used: the rest of the brief, and that clause.
UNSURE = [
    ("happy walk, ", "not bouncy"),
    ("confident walk, ", "no swagger"),
    ("cheerful run ", "without bouncing"),
    ("tired walk but ", "not slow"),
    ("injured walk, ", "no limp"),
    ("run, ", "not airborne"),
    ("walk, ", "A 10 kg bag in each hand"),
    ("tired walk ", "carrying 5 kg per hand"),
    ("walk ", "with two 10 kg bags"),
    ("walk ", "on a box"),
    ("walk, ", "Loose hands"),
    ("run ", "with heavy legs"),
    ("walk with a box, ", "arms are relaxed"),
    ("walk with a bag, ", "left arm stiff"),
    ("walk, ", "relaxed shoulders"),
    ("walk with a limp, ", "right leg is the good one"),
    ("limping walk, ", "right leg good, left leg bad"),
    ("walk with a limp, ", "weight on the right leg"),
    ("walk, ", "sometimes limping"),
    ("walk, ", "almost running"),
    ("walk with a limp ", "and a funny hat"),
    ("walk ", "pushing a cart and a box"),
]


@pytest.mark.parametrize(("rest", "clause"), UNSURE)
def test_an_unsure_clause_is_left_out_whole_and_quoted(rest, clause):
    order, without = understand(rest + clause, {}), understand(rest, {})
    assert (order.settings, order.manner) == (without.settings, without.manner) and not without.warnings
    (warning,) = order.warnings
    assert all(f'"{part}"' in warning.message for part in clause.split(", "))


def test_the_gait_and_its_known_adjectives_outlast_what_is_left_out():
    assert meaning("sad but not tired run") == {"gait": "run", "tired": 1, "unused": "not tired"}
    assert meaning("a man in a heavy coat running") == {"gait": "run", "unused": "a man in a heavy coat"}
    assert meaning("create a big and heavy walk") == {"heavy": 1, "unused": "create a big"}
    assert meaning("cartoony sneak cycle") == {"sneaky": 1, "unused": "cartoony"}


def test_a_dial_that_is_refused_is_taken_out_of_a_style():
    tired, upright = (understand(text, {}) for text in ("tired walk", "tired walk, no hunch"))
    assert upright.manner == replace(tired.manner, hunch=0) != tired.manner and not upright.warnings
    assert understand("proud walk, no hunch", {}).manner == understand("proud walk", {}).manner


@pytest.mark.parametrize(
    ("text", "expected"),
    (PERCENTAGES | HELD_POSES | ANGLES | LOADS | LENGTHS | NEGATIONS | CHANGES | OTHER_SENSES).items(),
)
def test_a_brief_means_what_it_says(text, expected):
    assert meaning(text) == expected


@pytest.mark.parametrize(
    "text",
    ["walk uphill -8°", "walk in place, not in place", "don't walk", "walk 500% faster", "walk " * 999],
)
def test_what_cannot_be_is_refused(text):
    with pytest.raises(UsageError) as caught:
        understand(text, {})
    assert caught.value.remedy


LIMPING = {"limp", "cadence", "step_length", "arm_swing", "arms_out", "hunch", "head_down"}


@pytest.mark.parametrize(
    ("text", "dials", "zeroed"),
    [
        ("32-frame walk uphill, fists", set(), set()),
        ("walk 20% faster", {"cadence"}, set()),
        ("24-frame walk 20% faster", {"step_length"}, set()),
        ("walk, lean 15 degrees", {"lean"}, set()),
        ("walk, no lean", {"lean"}, {"lean"}),
        ("walk, not too much lean", {"lean"}, set()),
        ("walk, head up, not head down", {"head_down"}, set()),
        ("walk, no arm swing", {"arm_swing"}, set()),
        ("walk, not slow", {"cadence", "step_length", "stance", "arm_swing"}, set()),
        ("limping walk", LIMPING, set()),
        ("walk, not limping", LIMPING, {"limp"}),
        ("walk, no limp or lean", LIMPING | {"lean"}, {"limp", "lean"}),
        ("walk, too slow", set(), set()),
    ],
)
def test_a_brief_names_the_dials_that_it_speaks_of(text, dials, zeroed):
    brief = understand(text, {}).brief
    assert (brief.dials, brief.zeroed) == (dials, zeroed)


def test_faster_shortens_the_cycle_or_else_lengthens_its_steps():
    free, fixed = (understand(f"{length} walk, 20% faster", {}).manner for length in ("", "24-frame"))
    assert (free.cadence, free.step_length, fixed.cadence, fixed.step_length) == (1.2, 1, 1, 1.2)


def test_what_is_not_wanted_is_taken_from_an_earlier_result():
    earlier = refpipe.cycle("36-frame tired walk with a backpack, in place", out="earlier")
    order = understand("not tired, without the backpack, not in place, 50% faster", {"like": earlier.folder})
    assert (order.settings.load, order.settings.in_place, order.settings.frames) == (None, False, 24)
    assert asdict(order.manner) == pytest.approx(asdict(Manner(cadence=1.5)))


def test_a_long_run_of_number_words_is_quoted_back():
    assert set(meaning("walk, point " + "twenty one " * 170)) == {"unused"}
