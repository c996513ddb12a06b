"""How the gaits from words stand."""

import numpy as np
import pytest

from refpipe.core.manner import Manner, pushed
from refpipe.core.skeleton import bend_angle
from refpipe.cycles.generate import standard_loop
from refpipe.pipeline.cycle.gaits import standing, stepping
from refpipe.pipeline.jobs.brief_job import understand
from refpipe.pipeline.styled_keys import shaped_cycle, with_defaults
from refpipe.quality.motion import MOST_SPIKE_LEGS_A_SECOND, _foot_spike


def made(brief, gait):
    job = understand(brief, {})
    if gait == "idle":
        return standing(standard_loop("walk").body, job.manner, 24, 24, "L")
    motion, frames = stepping(standard_loop(gait), job.manner, None, 24, "L", None, None)
    settings = with_defaults(job.settings, True, "textbook")
    return shaped_cycle(motion, frames, 24, gait, settings, False).scene.lead


def knees_deg(motion, time):
    pose = motion.at(time)
    return [np.degrees(bend_angle(pose[f"thigh.{side}"], pose[f"shin.{side}"])) for side in "LR"]


@pytest.mark.parametrize("gait", ["walk", "run", "idle"])
@pytest.mark.parametrize("brief", ["confident", "relaxed", "heavy", "downhill"])
def test_nobody_leans_back_unasked(brief, gait):
    at = made(brief, gait).joints()
    trunk = (at["shoulder.L"] + at["shoulder.R"]) / 2 - at["hips"]
    assert np.degrees(np.arctan2(trunk[:, 1], trunk[:, 2])).max() < 0


def test_the_default_run_has_no_pop():
    assert _foot_spike(made("run", "run")).value < MOST_SPIKE_LEGS_A_SECOND


@pytest.mark.parametrize(("limp", "bearing"), [(0, 0), (1, 1)])
def test_an_idle_stands_on_one_leg_and_not_on_a_hurt_one(limp, bearing):
    idle = standing(standard_loop("walk").body, pushed(Manner(), {"limp": limp}, 1), 24, 24, "L")
    knees, at = knees_deg(idle, 0.0), idle.joints()
    assert knees[bearing] + 8 < knees[1 - bearing]
    assert abs(at["wrist.L"][0, 1] - at["wrist.R"][0, 1]) > 0.01
