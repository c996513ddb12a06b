"""Cycles of any length and rate have all their keys, and one on twos holds its poses."""

import json
import struct
from itertools import product

import numpy as np
import pytest

import refpipe
from benchmarks.rig import heads, import_export, open_rig
from refpipe.core.errors import UsageError
from refpipe.cycles.generate import standard_loop
from refpipe.pipeline.cycle.move_set import MoveSet
from refpipe.pipeline.jobs.brief_job import understand

STRIDE = ["contact", "down", "passing", "up"] * 2 + ["contact"]


def keys_of(brief, **flags):
    order = understand(brief, flags)
    gait, fps = order.settings.gait, order.settings.fps or 24
    return MoveSet(order, gait, standard_loop(gait), order.manner, fps, None)[gait].blocking.keys


@pytest.mark.parametrize(
    ("gait", "timing"),
    list(
        product(["walk", "run", "limping walk"], [(8, 60), (12, 60), (9, 240), (8, 8), (80, 24), (150, 30)])
    ),
)
def test_every_step_has_all_its_keys(gait, timing):
    frames, fps = timing
    keys = keys_of(f"{frames}-frame {gait} at {fps} fps", style="filmed" if "limp" in gait else None)
    assert [key.kind for key in keys] == STRIDE
    assert [key.side for key in keys] == [*"LLLLRRRRL"]
    assert np.diff([key.frame for key in keys]).min() >= 1 and keys[-1].frame == frames + 1


def test_a_run_whose_knees_pass_before_it_lands_still_has_its_passing_keys():
    assert [key.kind for key in keys_of("8-frame jog downhill at 12 fps", style="filmed")] == STRIDE
    assert [key.kind for key in keys_of("8-frame jog at 12 fps", style="filmed", detail=0.5)] == STRIDE[::2]


@pytest.mark.parametrize(("brief", "on"), [("run", 2), ("walk", 3), ("run", 3), ("26-frame walk", 2)])
def test_keys_are_on_the_frames_that_start_a_pose(brief, on):
    keys = keys_of(brief, on=on, frame_start=100)
    assert [key.kind for key in keys] == STRIDE and not any((key.frame - 100) % on for key in keys)
    assert np.diff([key.frame for key in keys]).min() >= on


@pytest.mark.parametrize(("brief", "limit"), [("12-frame run", "at least 16"), ("25-frame walk", "24 or 26")])
def test_a_length_that_twos_cannot_fill_is_refused_with_the_limit(brief, limit):
    with pytest.raises(UsageError, match=limit):
        keys_of(brief, on="twos")


def assert_on_twos(joints):
    moves = np.linalg.norm(np.diff(np.stack(list(joints.values()), 1), axis=0), axis=2).max(1)
    assert moves[::2].max() < 1e-4 and moves[1::2].min() > 0.05


def test_on_twos_each_pose_is_held_for_two_frames_in_the_file_and_its_exports():
    result = refpipe.cycle("walk", on="2s", export="glb,fbx,bvh")
    assert [key.frame for key in result.keys] == [1, 3, 7, 9, 13, 15, 19, 21, 25] and not result.warnings
    assert_on_twos(heads(open_rig(result.folder), range(1, 51)))
    for kind in ("glb", "fbx", "bvh"):
        skeleton = import_export(result.folder / f"blocking.{kind}", 24)
        assert_on_twos(heads(skeleton, np.arange(24) + (kind == "bvh"), ""))
    glb = (result.folder / "blocking.glb").read_bytes()
    (animation,) = json.loads(glb[20 : 20 + struct.unpack_from("<I", glb, 12)[0]])["animations"]
    assert {sampler["interpolation"] for sampler in animation["samplers"]} == {"STEP"}
