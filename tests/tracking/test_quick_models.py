"""The models with 8-bit weights read as Google's own do, whatever is in the cache."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from refpipe.core.arrays import norm
from refpipe.tracking.models.files import find_models
from refpipe.tracking.models.networks import LANDMARK_PX, Landmarker, Region, crop
from refpipe.tracking.models.quantising import landmarks_only, rounded
from refpipe.tracking.models.quick_models import quick_model
from refpipe.tracking.people.search import Finder
from refpipe.tracking.track import EFFORTS
from tests.clips import sample_frames

WHOLE_CROP = Region(np.full(2, LANDMARK_PX / 2), LANDMARK_PX)


@given(arrays(float, (3, 17), elements=st.floats(-127, 127)))
def test_rounding_keeps_the_sum_of_each_row(values):
    whole = rounded(values)
    assert (whole == np.round(whole)).all() and abs(whole - values).max() <= 1
    assert abs((whole - values).sum(1)).max() <= 0.5 + 1e-9


@pytest.fixture(scope="module")
def crops():
    images = sample_frames(116)[20:100:8]
    finder = Finder(find_models(), images[0].shape[1::-1])
    people = (finder.everyone(image, 1, finder.first_proposals(image, 1), [], 100) for image in images)
    return [crop(image, 1, found[0].region) for image, found in zip(images, people, strict=True) if found]


@pytest.mark.parametrize("which", ["full", "heavy"])
def test_rounding_changes_less_than_moving_the_crop_a_pixel(crops, which):
    path = getattr(find_models(), which)
    exact, quick = Landmarker(landmarks_only(path).packed()), Landmarker(quick_model(path))

    def read(landmarker, shift=0):
        found = [landmarker.read(np.roll(pixels, shift, 1), WHOLE_CROP) for pixels in crops]
        return np.array([one.points - [shift, 0] for one in found]), np.array([one.world for one in found])

    assert len(crops) > 5 and len(quick_model(path)) < 0.8 * path.stat().st_size
    for truth, rough, moved in zip(read(exact), read(quick), read(exact, 1), strict=True):
        assert 0 < np.median(norm(rough - truth)) < np.median(norm(moved - truth))


def test_a_damaged_or_unwritable_cache_gives_the_same_model(tmp_path, monkeypatch):
    path, make = find_models().full, quick_model.__wrapped__
    monkeypatch.setenv("REFPIPE_CACHE", str(tmp_path))
    model = make(path)
    (kept,) = (tmp_path / "quantised").iterdir()
    whole = kept.read_bytes()
    for damaged in (b"", whole[:999], whole[:999] + bytes(99) + whole[1098:]):
        kept.write_bytes(damaged)
        assert make(path) == model and kept.read_bytes() == whole
    monkeypatch.setenv("REFPIPE_CACHE", str(kept))  # which is no folder
    assert make(path) == model


def test_the_heavy_model_reads_less_of_a_long_clip_and_of_a_close_one():
    heavy = EFFORTS["standard"].heavy
    assert [heavy(count) for count in (60, 150, 360, 5000)] == [1, 1, 1 / 6, 1 / 6]
    assert [heavy(count, is_close=True) for count in (60, 150, 5000)] == [1, 1 / 3, 1 / 6]
    assert (EFFORTS["draft"].heavy(60, is_close=True), EFFORTS["best"].heavy(150, is_close=True)) == (0, 1)
