"""Hold on to one person from picture to picture, and find them again when they are lost."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from refpipe.core.arrays import Array, Seconds, norm
from refpipe.tracking.appearance import OTHER_OUTFIT, outfit, unlikeness
from refpipe.tracking.networks import PoseReader, Region, Sighting
from refpipe.tracking.search import Finder, apart, in_view, tiles
from refpipe.tracking.survey import Person

# How long someone who is hidden is expected to carry on as they were going.
COAST: Seconds = 1.0
SEARCH_EVERY: Seconds = 0.3
# Pictures without the subject are kept up to this size, to trace an entrance back.
MISSED_BYTES = 250e6


@dataclass(frozen=True)
class Still:
    row: int
    index: int
    time: Seconds
    image: Array


@dataclass(frozen=True)
class Lock:
    """The subject as last seen."""

    time: Seconds
    sighting: Sighting
    outfit: Array
    velocity: Array

    def expected(self, time: Seconds) -> Region:
        return self.sighting.region.moved(self.velocity * (time - self.time))


class Follower:
    def __init__(
        self,
        subject: Person,
        others: list[Person],
        finder: Finder,
        reader: PoseReader,
        scale: float,
        record: Callable[[Still, Sighting], None],
    ) -> None:
        self._subject, self._others = subject, others
        self._finder, self._reader, self._scale, self._record = finder, reader, scale, record
        self._anchors = deque(subject.glimpses)
        self._outfit, self._rivals = subject.outfit, [person.outfit for person in others]
        self._recent: deque[tuple[Still, bool]] = deque()
        self._searched = -np.inf
        self.lock: Lock | None = None

    def _is_rival(self, worn: Array, own: Array) -> bool:
        mine = min(unlikeness(worn, own), unlikeness(worn, self._outfit))
        return any(unlikeness(worn, rival) < 0.6 * mine - 2 for rival in self._rivals)

    def _is_taken(self, time: Seconds, sighting: Sighting, last: Sighting) -> bool:
        """Say whether this is where somebody else was seen about now, and nearer them than the subject."""
        theirs = (
            g.sighting for person in self._others for g in person.glimpses if abs(g.time - time) < COAST
        )
        return any(apart(sighting, other) < min(0.5, apart(sighting, last)) for other in theirs)

    def _carry(self, lock: Lock, still: Still) -> Lock | None:
        """Look where the subject should be now, and check that it is still them."""
        elapsed, expected = still.time - lock.time, lock.expected(still.time)
        # Every other reading is mirrored, so that their faults cancel.
        sighting = self._reader.look(still.image, self._scale, expected, still.row % 2 == 1)
        off_centre = norm(sighting.region.centre - expected.centre) > 0.06 * expected.side
        if off_centre or sighting.presence < 0.5:
            again = sighting.region if sighting.presence > 0.1 else expected
            sighting = self._reader.look(still.image, self._scale, again, still.row % 2 == 0)
        if sighting.presence < 0.5 or not in_view(sighting, self._finder.size):
            return None
        worn, height = outfit(still.image, self._scale, sighting), lock.sighting.height
        if (
            norm(sighting.region.centre - expected.centre) > height * (0.2 + 2.0 * min(abs(elapsed), 0.25))
            or abs(np.log(sighting.region.side / expected.side)) > 0.35 + abs(elapsed)
            or min(unlikeness(worn, lock.outfit), unlikeness(worn, self._outfit)) > OTHER_OUTFIT
            or self._is_rival(worn, lock.outfit)
        ):
            return None
        share = min(1.0, abs(elapsed) / 0.12)
        velocity = (sighting.region.centre - lock.sighting.region.centre) / elapsed
        return Lock(
            still.time,
            sighting,
            lock.outfit + (worn - lock.outfit) * min(0.3, abs(elapsed) / 0.5),
            lock.velocity + (velocity - lock.velocity) * share,
        )

    def _anchor(self, still: Still) -> Sighting | None:
        """Return the survey's sighting of this picture, or of a repeat that was skipped before it."""
        if not self._anchors or self._anchors[0].index > still.index:
            return None
        glimpse = self._anchors.popleft()
        if glimpse.index == still.index:
            return glimpse.sighting
        return self._finder.confirm(still.image, self._scale, glimpse.sighting.region)

    def _search(self, still: Still) -> Sighting | None:
        near = min(self._subject.glimpses, key=lambda glimpse: abs(glimpse.time - still.time))
        time, last = near.time, near.sighting
        if self.lock and still.time - self.lock.time < abs(still.time - time):
            time, last = self.lock.time, self.lock.sighting
        reach = last.height * (0.5 + 2.5 * abs(still.time - time))
        side = min(max(2.2 * last.height, 200), max(self._finder.size))
        squares = sorted(tiles(self._finder.size, side), key=lambda s: float(norm(s.centre - last.hips)))
        squares = [square for square in squares if norm(square.centre - last.hips) < reach + side][:8]
        best, least = None, 0.7 * OTHER_OUTFIT
        for sighting in self._finder.within(still.image, self._scale, squares, []):
            worn = outfit(still.image, self._scale, sighting)
            gap = min(unlikeness(worn, self._outfit), unlikeness(worn, near.outfit))
            fits = (
                abs(np.log(sighting.height / last.height)) < 0.5 and norm(sighting.hips - last.hips) < reach
            )
            other = self._is_rival(worn, near.outfit) or self._is_taken(still.time, sighting, last)
            if fits and gap < least and not other:
                best, least = sighting, gap
        return best

    def _seize(self, still: Still, sighting: Sighting) -> None:
        """Start again from a sure sighting, and trace it back through the pictures before."""
        worn = outfit(still.image, self._scale, sighting)
        lock = self.lock = Lock(still.time, sighting, worn, np.zeros(2))
        for earlier, seen in reversed(self._recent):
            if seen or lock.time - earlier.time > 0.3:
                break
            if traced := self._carry(lock, earlier):
                lock = traced
                self._record(earlier, lock.sighting)
        if lock.time < still.time:
            velocity = (sighting.region.centre - lock.sighting.region.centre) / (still.time - lock.time)
            self.lock = Lock(still.time, sighting, worn, velocity)

    def after_a_cut(self) -> None:
        self.lock, self._searched = None, -np.inf
        self._recent.clear()

    def step(self, still: Still) -> None:
        lock = self.lock
        carried = self._carry(lock, still) if lock and still.time - lock.time < COAST else None
        sure = self._anchor(still)
        if sure and carried and apart(sure, carried.sighting) > 0.3:
            # The track has slipped onto someone else: the recent past must be traced again.
            self._recent, carried = deque((earlier, False) for earlier, _ in self._recent), None
        if not (carried or sure) and still.time - self._searched >= SEARCH_EVERY:
            self._searched, sure = still.time, self._search(still)
        if carried:
            self.lock = carried
        elif sure:
            self._seize(still, sure)
        seen = self.lock is not None and self.lock.time == still.time
        if seen and self.lock:
            self._record(still, self.lock.sighting)
        self._recent.append((still, seen))
        keep = 0.6 if seen and self._others else 0.0 if seen else 2.0
        while self._recent and (
            still.time - self._recent[0][0].time > keep
            or len(self._recent) * still.image.nbytes > MISSED_BYTES
        ):
            self._recent.popleft()
