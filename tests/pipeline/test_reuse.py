"""What is kept from run to run changes only how soon a result comes."""

import os
from pathlib import Path

import av
import bpy
import numpy as np
import pytest

import refpipe
from benchmarks.rig import open_rig
from refpipe.blender.scene.shelf import KEPT
from refpipe.pipeline.deliver import media
from tests.support import made

KINDS = ("scenes", "objects", "collections", "armatures", "meshes", "materials", "texts", "libraries")


def saved(data):
    """The names of everything in a result's .blend, and its bones at the last key."""
    rig = open_rig(Path(data["out"]))
    rig.users_scene[0].frame_set(data["keys"][-1]["frame"])
    things = [thing for kind in KINDS for thing in getattr(bpy.data, kind)]
    assert not any(thing.library_weak_reference for thing in things)
    assert bpy.data.objects["metarig"].hide_get()
    return [thing.name for thing in things], np.array([bone.matrix for bone in rig.pose.bones])


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("REFPIPE_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache/mannequins"


def test_a_cached_mannequin_is_the_same_as_a_new_one_and_a_damaged_one_is_made_again(clip, cache):
    names, bones = saved(made("block", clip))
    (kept,) = cache.iterdir()
    for damaged in (False, True):
        if damaged:
            kept.write_bytes(kept.read_bytes()[:1000] + bytes(1000) + kept.read_bytes()[2000:])
        before = {file: file.stat().st_mtime_ns for file in cache.iterdir()}
        names_again, bones_again = saved(made("block", clip))
        assert names_again == names and bones_again == pytest.approx(bones, abs=1e-5)
        assert (before != {file: file.stat().st_mtime_ns for file in cache.iterdir()}) == damaged


def test_a_full_cache_drops_its_oldest_mannequin_and_nobody_elses_file(clip, cache):
    cache.mkdir(parents=True)
    names = ["mannequin-hero.blend", *(f"mannequin-{n:024x}-{n:024x}.blend" for n in range(KEPT))]
    for age, name in enumerate(names):
        (cache / name).touch()
        os.utime(cache / name, (age, age))
    made("block", clip)
    assert [name for name in names if not (cache / name).exists()] == [names[1]]


def test_a_cache_that_cannot_be_written_costs_nothing_else(clip, cache):
    cache.parent.mkdir()
    cache.write_text("theirs")
    assert made("block", clip)["keys"] and cache.read_text() == "theirs"


@pytest.mark.parametrize(
    ("change", "is_drawn"),
    [
        ({"add_key": [30]}, False),
        ({"fps": 25}, True),
        ({"in_place": True}, True),
        ({"exaggerate": 1.5}, True),
    ],
)
def test_overlays_are_drawn_again_only_if_they_would_differ(clip, sample, monkeypatch, change, is_drawn):
    drawn, write = [], media._write_overlays
    monkeypatch.setattr(media, "_write_overlays", lambda *given: drawn.append(write(*given)))
    arcs = [
        (folder / "media/arcs.mov").read_bytes() for folder in (sample, refpipe.block(clip, **change).folder)
    ]
    assert bool(drawn) == is_drawn == (arcs[0] != arcs[1])


def test_the_review_neither_blinks_nor_jumps_at_a_damaged_frame(clip, tmp_path):
    with av.open(str(clip)) as container:
        packets = [(packet.pos, packet.size) for packet in container.demux(video=0)]
    damaged = bytearray(clip.read_bytes())
    for start, size in (packets[number] for number in (20, 21, 35)):
        damaged[start : start + size] = b"\xff" * size
    (tmp_path / "damaged.mp4").write_bytes(damaged)
    for change in ({}, {"add_key": [16]}):
        result = refpipe.block(tmp_path / "damaged.mp4", end=2, **change)
        with av.open(str(result.folder / "media/footage.mp4")) as container:
            shown = np.array([frame.to_ndarray(format="gray") for frame in container.decode(video=0)], int)
        steps = abs(np.diff(shown, axis=0)).mean((1, 2))
        assert steps.max() < 2 * np.median(steps)
