"""A game set: its loops, and the moves between them."""

import json
import struct
from dataclasses import replace

import bpy
import numpy as np
import pytest

import refpipe
from benchmarks.moves import move_figures, played, slide_cm
from benchmarks.rig import open_rig
from refpipe.blender.keying.curves import assign
from refpipe.body.handover import handed_over
from refpipe.body.reproportion import reproportioned
from refpipe.core.errors import UsageError
from refpipe.core.manner import Manner
from refpipe.core.moves import PLAYED_ONCE, WAYS
from refpipe.core.skeleton import Body, joints
from refpipe.cycles.carriage import with_carriage
from refpipe.cycles.generate import standard_loop
from refpipe.pipeline.cycle.from_brief import refuse_what_cannot_be
from refpipe.pipeline.cycle.move_set import MoveSet
from refpipe.pipeline.jobs.brief_job import understand
from refpipe.pipeline.styled_keys import with_defaults
from refpipe.results.result import load_result

FPS = 24
CHIBI = Body(hip_width=0.34, thigh=0.23, shin=0.15, ankle_height=0.145, heel=0.11, ball=0.115, toe=0.1)


def set_of(brief, **flags):
    job = understand(brief, {"moves": "all"} | flags)
    job = replace(job, settings=with_defaults(job.settings, True, "textbook"))
    return MoveSet(job, job.settings.gait or "walk", standard_loop("walk"), job.manner, FPS, None)


@pytest.fixture(scope="module")
def plain():
    return set_of("walk")


def on_frames(motion, seconds):
    return joints(motion.body, motion.at(np.arange(round(seconds * FPS) + 1) / FPS))


def soles(at, body):
    return np.stack(
        [at[f"{j}.{s}"] - [0, 0, body.ball_height * (j == "ball")] for s in "LR" for j in ("heel", "ball")], 1
    )


def at_keys(shaped):
    """Return the trunk's lean in degrees, and the hips, by the title of each key. The first has its title."""
    motion, found = shaped.scene.lead, {}
    for key in shaped.blocking.keys:
        at = joints(motion.body, motion.at(key.time))
        trunk = at["collar"] - at["hips"]
        found.setdefault(key.title, (np.degrees(np.arctan2(-trunk[1], trunk[2])), at["hips"]))
    return found


def test_a_start_leans_before_it_steps(plain):
    start = plain["idle-to-walk"]
    keys, lifts = at_keys(start), next(key.time for key in start.blocking.keys if key.role == "anticipation")
    assert keys["anticipation"][0] > keys["pose"][0] + 4
    assert all(start.scene.lead.plant_at(side, lifts) for side in "LR")


@pytest.mark.parametrize("name", ["walk-to-idle", "run-to-idle"])
def test_a_stop_brakes_and_settles(plain, name):
    keys = at_keys(plain[name])
    assert min(lean for lean, _ in keys.values()) < keys["pose"][0] - 1.5 < keys["follow-through"][0] - 2.5
    assert keys["follow-through"][1][2] < keys["pose"][1][2] - 0.01


def test_a_jump_falls_as_gravity_has_it(plain):
    jump = plain["jump"]
    leaves, lands = (key.time for key in jump.blocking.keys if key.role in ("take-off", "landing"))
    times = np.linspace(leaves, lands, 9)
    assert -2 * np.polyfit(times, jump.scene.lead.at(times).hips[:, 2], 2)[0] == pytest.approx(9.81, rel=0.15)


@pytest.mark.parametrize("name", WAYS)
def test_every_walk_shares_its_phase_and_goes_its_own_way(plain, name):
    def contacts(shaped):
        return [(key.frame, key.side) for key in shaped.blocking.keys if key.kind == "contact"]

    at = on_frames(plain[name].scene.lead, 1)
    gone = at["hips"][-1] - at["hips"][0]
    assert contacts(plain[name]) == contacts(plain["walk"])
    assert np.cos(np.arctan2(gone[0], -gone[1]) - np.radians(WAYS[name])) > 0.9999
    assert (at["ankle.L"] - at["ankle.R"])[:, 0].min() > 0.04, "it faces ahead, and its feet never cross"


@pytest.mark.parametrize("name", ["run-to-walk", "turn-right"])
def test_a_move_meets_its_loops_on_short_legs_with_large_feet(plain, name):
    handover, seconds = plain[name].blocking.handover, plain[name].blocking.keys[-1].time
    move, first, last = (
        reproportioned(plain[one].scene.lead, CHIBI, only_steps=True)
        for one in (name, handover.leaves, handover.enters)
    )
    turn = np.radians(handover.turn)
    move, way = handed_over(move, seconds, (first, last), handover.seconds, turn, 1 / FPS)
    at, gone = on_frames(move, seconds), way.travel(plain[name].blocking, 1 + seconds * FPS)
    for end, loop in ((0, first), (-1, last.placed(turn, gone))):
        assert (
            max(abs(at[joint][end] - place).max() for joint, place in joints(CHIBI, loop.at(0.0)).items())
            < 1e-4
        )
    assert slide_cm(soles(at, CHIBI)) < 0.5 and soles(at, CHIBI)[..., 2].min() > -0.005


def test_on_threes_a_scramble_led_by_the_right_foot_has_its_keys_on_poses():
    made = set_of("very brisk walk, right foot first, on threes, carrying a backpack")
    for name in ("idle-to-walk", "walk-to-run"):
        keys, handover = made[name].blocking.keys, PLAYED_ONCE[name]
        assert {(key.frame - 1) % 3 for key in keys} == {0}
        assert [keys[0].title, keys[-1].title] == [
            made[one].blocking.keys[0].title for one in (handover.leaves, handover.enters)
        ]


def test_the_other_loops_are_carried_as_a_filmed_one_is():
    walk = standard_loop("walk")
    assert with_carriage(Manner(), walk) == Manner()
    low = replace(walk, pose=walk.pose.moved(np.array([0, 0, -0.1])), seconds=1.44)
    manner = with_carriage(Manner(), low)
    assert manner.crouch == pytest.approx(0.1, abs=0.01) and manner.cadence == pytest.approx(1 / 1.2)


@pytest.mark.parametrize(
    ("brief", "told"), [("walk uphill", "level ground"), ("30-frame jump", "its length")]
)
def test_what_a_move_cannot_have_is_refused(brief, told):
    made = set_of(brief)
    with pytest.raises(UsageError, match=told):
        refuse_what_cannot_be(made.job, made.gait, made.names)


def test_snap_says_which_moves_it_leaves_as_they_were():
    (note,) = set_of("walk", snap=1, moves="walk,jump").notes
    assert note.code == "snap-unused" and "jump" in note.message
    assert not set_of("walk", snap=1, moves="walk,run").notes


def test_a_set_hands_over_on_the_rig_and_only_its_loops_loop():
    names = ["walk", "idle", "walk-to-idle", "turn-left", "walk-to-run"]
    result = refpipe.cycle("walk", moves=names, export="glb", fps=12)
    assert [move.name for move in result.moves] == names and not result.warnings
    assert load_result(result.folder).moves[2].blocking.handover == result.moves[2].blocking.handover
    for name, figures in move_figures(played(result.folder)).items():
        assert figures["joint_mm"] <= 2 and figures["speed_pct"] <= 15, (name, figures)
        assert figures["slide_cm"] <= 0.5 and figures["sink_cm"] <= 0.5, (name, figures)
    glb = (result.folder / "blocking.glb").read_bytes()
    animations = json.loads(glb[20 : 20 + struct.unpack_from("<I", glb, 12)[0]])["animations"]
    assert {one["name"] for one in animations} == {"walk-loop", "idle-loop", *names[2:]}

    rig = open_rig(result.folder)
    assign(rig, bpy.data.actions["turn-left"])
    bpy.context.scene.frame_set(result.moves[3].blocking.keys[-1].frame)
    assert np.degrees(rig.pose.bones["root"].matrix.to_euler().z) == pytest.approx(90, abs=0.01)
    assert result.move_of("walk-to-idle splined") == 2
