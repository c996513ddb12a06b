"""A rig in a scene whose unit is a centimetre, as for Unreal, is measured and exported at its real size."""

import bpy
import numpy as np
import pytest

import refpipe
from benchmarks.rig import heads, import_export, open_rig
from refpipe.blender.apply import key_rig
from refpipe.blender.export.formats import export
from refpipe.results.exports import Baking
from tests import rigs


def in_centimetres():
    rig = rigs.character(rigs.scaled(100))
    bpy.context.scene.unit_settings.scale_length = 0.01
    return rig


def test_speed_place_and_exports_are_in_metres(tmp_path):
    rig = in_centimetres()
    body = rigs.add_body(rig)
    body.data.transform(np.diag([100, 100, 100, 1]).tolist())
    body.location.z *= 100
    body.modifiers.new("Solidify", "SOLIDIFY").thickness = -1
    hero = str(rigs.save(tmp_path / "hero.blend"))
    result = refpipe.cycle("walk", rig=hero, speed="4.5km/h", at="2,0,0", export="glb,fbx,bvh")
    assert not result.warnings and result.measurements["speed_kmh"] == pytest.approx(4.5, abs=0.05)
    assert 1 < result.measurements["stride_m"] < 1.6 and 2 < result.measurements["bounce_cm"] < 10
    frames = result.blocking.cycle_frames
    hips_cm = heads(open_rig(result.folder), range(1, frames + 1), "DEF-")["DEF-spine"]
    assert hips_cm[0] == pytest.approx((200, 0, 100), abs=10)
    for kind in ("glb", "fbx", "bvh"):
        skeleton = import_export(result.folder / f"blocking.{kind}", 24)
        hips = heads(skeleton, np.arange(frames) + (kind == "bvh"), "DEF-")["DEF-spine"]
        assert hips == pytest.approx(hips_cm / 100, abs=0.001)
        if kind != "bvh":
            assert max(bpy.data.objects["Body"].dimensions) == pytest.approx(0.56, abs=0.03)


def test_a_shot_is_exported_in_place(sample, tmp_path):
    rig = in_centimetres()
    result = refpipe.load_result(sample)
    key_rig(rig, result)
    export(rig, result, tmp_path, Baking(("bvh",), 24, in_place=True))
    frames = [key.frame for key in result.keys]
    hips = heads(import_export(tmp_path / "blocking.bvh", 24), frames, "DEF-")["DEF-spine"]
    assert np.ptp(hips, axis=0).max() < 0.2 and hips[:, 2].mean() == pytest.approx(1, abs=0.1)
