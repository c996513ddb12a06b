"""Read the hands and the face along a track, in no more pictures than they need."""

import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from refpipe.core.arrays import Array
from refpipe.core.filmed.clip import Clip, Reader, fitted
from refpipe.core.filmed.closeups import FACE_PARTS, HAND_LANDMARKS, Closeups
from refpipe.core.filmed.framing import has_close_view
from refpipe.core.filmed.track import NOSE, Track, body_height
from refpipe.core.skeleton import SIDES
from refpipe.tracking.closeups.face import FaceReader
from refpipe.tracking.closeups.hands import HandReader, palm_of
from refpipe.tracking.models.files import CloseupModels
from refpipe.tracking.threads import workers
from refpipe.tracking.track import RATE_SLACK, WORTH_SHRINKING

# Pictures a second, by --quality. A hand keeps a shape for a fifth of a second or more, and the body's own
# track fills in between.
RATES = {"draft": 7.5, "standard": 10, "best": 30}
WORKING_HEIGHT_PX = 1200  # at which a hand fills the model's crop; a larger picture only costs time
WAITING_PICTURES = 8  # to bound memory


@dataclass(frozen=True)
class Wanted:
    """What to read: for each row, the track's row and whether to look at each hand and at the face."""

    rows: Array
    hands: Array  # (n, 2)
    face: Array


def what_to_read(track: Track, quality: str, hands: bool, any_size: bool) -> Wanted:
    """Choose the rows that show a hand or the face. With `any_size`, hands are read however small."""
    stride = max(1, int(track.fps / RATES[quality] + RATE_SLACK))
    rows = np.flatnonzero(track.seen)[::stride]
    points = track.points[rows]
    large = has_close_view(track)[rows]

    def in_picture(spots: Array) -> Array:
        return np.asarray(((spots >= 0) & (spots <= track.size)).all(-1))

    palms = np.stack([palm_of(points, side)[1] for side in SIDES], 1)
    of_hands = in_picture(palms) & (hands & (large | any_size))[:, None]
    of_face = in_picture(points[:, NOSE]) & large
    some = of_hands.any(1) | of_face
    return Wanted(rows[some], of_hands[some], of_face[some])


class _Readers(threading.local):
    """Each thread has its own networks, made when it first needs them."""

    def __init__(self, models: CloseupModels) -> None:
        self._models = models

    @cached_property
    def hand(self) -> HandReader:
        return HandReader(self._models.hand_recrop, self._models.hand)

    @cached_property
    def face(self) -> FaceReader:
        return FaceReader(self._models.face)


def _wholeness(points: Array, size: tuple[int, int]) -> float:
    """Return how far a hand can be believed for being in the picture: the model imagines what is cut off."""
    return float(((points[:, :2] >= 0) & (points[:, :2] <= size)).all(1).mean())


def _nothing_yet(times: Array, size: tuple[int, int]) -> Closeups:
    hands = np.full((len(times), len(SIDES), HAND_LANDMARKS, 3), np.nan, np.float32)
    faces = np.full((len(times), len(FACE_PARTS), 3), np.nan, np.float32)
    return Closeups(times, hands, hands.copy(), np.zeros(hands.shape[:2], np.float32), faces, size)


def read_closeups(
    clip: Clip,
    read: Reader,
    track: Track,
    wanted: Wanted,
    models: CloseupModels,
    progress: Callable[[float], None] = lambda _: None,
) -> Closeups:
    found, readers = _nothing_yet(track.times[wanted.rows], track.size), _Readers(models)
    bodies, indices = track.points[wanted.rows], clip.nearest(found.times)
    heights = body_height(bodies)
    shrink = WORKING_HEIGHT_PX / heights.min()
    size = clip.size if shrink > WORTH_SHRINKING else fitted(clip.size, shrink * max(clip.size))
    scale = size[0] / clip.size[0]

    def fill(row: int, image: Array) -> None:
        for column in np.flatnonzero(wanted.hands[row]):
            hand = readers.hand.read(image, scale, bodies[row], heights[row], SIDES[column], row % 2 == 1)
            found.hands[row, column], found.hands_world[row, column] = hand.points, hand.world
            found.hand_trust[row, column] = hand.trust * _wholeness(hand.points, track.size)
        if (
            wanted.face[row]
            and (face := readers.face.read(image, scale, bodies[row], heights[row])) is not None
        ):
            found.faces[row] = face

    with workers() as pool:
        waiting: deque[Future[None]] = deque()
        for picture in read(indices):
            row = int(np.searchsorted(indices, picture.index))
            waiting.append(pool.submit(fill, row, picture.rgb(size, for_networks=True)))
            if len(waiting) > WAITING_PICTURES:
                waiting.popleft().result()
            progress(row / len(indices))
        for reading in waiting:
            reading.result()
    return found
