"""Packing avatars, painting scenery and reading BlazePose's layers."""

import subprocess
import sys

import cv2
import numpy as np
import pytest

from benchmarks.common import ROOT
from refpipe.tracking.models.files import find_models
from tests.training.stand_ins import BLOB_METRES, REST, write_avatar
from training.lifter import wardrobe
from training.lifter.avatar import BONES, POINTS
from training.lifter.convert import read_graph
from training.lifter.scenery import TEXTURE_PX, backdrop


def test_an_avatar_is_packed_upright_on_the_floor(avatar):
    assert abs(avatar["rest"] - [REST[name] for name in POINTS]).max() < 1e-5
    on_head = avatar["points"][avatar["bones"][:, 0] == BONES.index("Head")]
    assert on_head[:, 2].max() == pytest.approx(REST["Head"][2] + BLOB_METRES, abs=0.002)


def test_fingers_curl_towards_the_palm_and_nothing_else_moves(avatar):
    fist, points = avatar["curls"][-1], avatar["points"]
    moved = abs(fist).max(1) > 0
    assert {BONES[bone] for bone in avatar["bones"][moved, 0]} == {"LeftHand", "RightHand"}
    assert (fist[abs(points[:, 0]) > 0.8, 2] < -0.02).sum() == 6  # each fingertip


def test_a_compressed_avatar_is_refused_with_the_remedy(tmp_path):
    path = write_avatar(tmp_path / "raw.glb", extensionsRequired=["EXT_meshopt_compression"])
    with pytest.raises(SystemExit, match=r"raw\.glb is compressed.*unpack\.mjs"):
        wardrobe.pack_avatar(path)


def test_the_wardrobe_command_packs_avatars_and_skies_to_paint_scenery_from(tmp_path):
    for name in "ab":
        write_avatar(tmp_path / f"{name}.glb")
    command = [sys.executable, "-m", "training.lifter.wardrobe", tmp_path, tmp_path / "wardrobe.npz"]
    subprocess.run(command, cwd=ROOT, check=True, timeout=120)
    packed, rng = wardrobe.load(tmp_path / "wardrobe.npz"), np.random.default_rng(0)
    assert [list(rest) for rest in wardrobe.rests(packed)] == [POINTS, POINTS]
    skies = [cv2.imdecode(sky, cv2.IMREAD_COLOR) for sky in packed["sky"]]
    assert skies and all(100 < np.median(sky) < 160 for sky in skies)
    backdrops = np.stack([backdrop(skies, rng) for _ in range(4)])
    assert backdrops.shape == (4, TEXTURE_PX, TEXTURE_PX, 4)
    assert backdrops[..., :3].std((1, 2)).min() > 1


def test_every_layer_of_blazepose_reads_what_is_already_there():
    graph = read_graph(find_models().full)
    known, shapes = {graph.input, *graph.constants}, {}
    for layer in graph.layers:
        data = layer.inputs if "CONV" in layer.kind or layer.kind == "ADD" else layer.inputs[:1]
        assert known.issuperset(data), layer
        known.add(layer.output)
        shapes[layer.output] = layer.shape
    assert [shapes[output] for output in graph.outputs] == [[39 * 5], [1], [64, 64, 39], [39 * 3]]
