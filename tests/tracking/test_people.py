"""People who come one after the other are told apart by their tops."""

import numpy as np
import pytest

from refpipe.core.filmed.track import LANDMARKS, pairs
from refpipe.tracking.people.fixtures import was_there
from tests.clips import cut_out, empty_room, sample_frames, write
from tests.tracking.support import tracks_of

FPS = 7.5  # every fourth frame of the sample
TOP_ROWS = slice(142, 219)  # from the shoulders to the hips
RED, BLUE = (190, 30, 30), (40, 70, 170)


def crossing(top=None, light=1.0):
    """The sample's walk across the picture, with another top or in another light."""
    frames = []
    for frame in sample_frames(116)[::4]:
        dressed = frame.astype(float)
        if top:
            cloth = cut_out(frame, empty_room())[TOP_ROWS]
            dressed[TOP_ROWS][cloth] = 0.25 * frame[TOP_ROWS][cloth] + 0.75 * np.array(top)
        frames.append((light * dressed).astype(np.uint8))
    return frames


def nobody(seconds):
    return [empty_room()] * round(seconds * FPS)


def spans(path):
    """Return when each person is first and last seen."""
    return sorted(track.span(track.seen) for track in tracks_of(path))


@pytest.mark.parametrize(("tops", "pause"), [((None, BLUE), 0), ((RED, BLUE), 13)])
def test_two_who_cross_in_turn_are_two_subjects(tmp_path, tops, pause):
    first, second = (crossing(top) for top in tops)
    path = write(tmp_path / "a.mp4", first + nobody(pause) + second[::-1], FPS)
    earlier, later = spans(path)
    assert min(np.ptp(earlier), np.ptp(later)) > 3
    assert earlier[1] < len(first) / FPS <= later[0]


def test_one_who_leaves_and_comes_back_in_dimmer_light_is_one(tmp_path):
    frames = crossing(RED) + nobody(1) + crossing(RED, light=0.75)[::-1]
    ((first, last),) = spans(write(tmp_path / "a.mp4", frames, FPS))
    assert last - first > 8


def test_what_an_earlier_picture_shows_too_is_scenery_even_if_the_camera_shook():
    room, frame = empty_room(), sample_frames(116)[58]
    x = np.flatnonzero(cut_out(frame, room)[TOP_ROWS].any(0)).mean()
    points = np.zeros((LANDMARKS, 2))
    points[pairs("shoulder", "hip")] = [
        (x + by, y) for y in (TOP_ROWS.start, TOP_ROWS.stop) for by in (-9, 9)
    ]
    assert was_there(room, np.roll(room, 6, 1), points)
    assert not was_there(room, frame, points)
    assert not was_there(room, room, points - 1000)
