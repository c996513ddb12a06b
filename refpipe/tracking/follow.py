"""Hold on to one person from picture to picture, and find them again when they are lost."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from refpipe.core.arrays import Array, Seconds, norm
from refpipe.tracking.bridging import LONGEST_SPAN, bridged
from refpipe.tracking.models.networks import PRESENT, PoseReader, Region, Sighting
from refpipe.tracking.people.appearance import OTHER_OUTFIT, outfit, unlikeness
from refpipe.tracking.people.search import Finder, apart, in_view, tiles
from refpipe.tracking.people.survey import Person

# How long someone who is hidden is expected to carry on as they were going.
COAST: Seconds = 1.0
SEARCH_EVERY: Seconds = 0.3
# Pictures without the subject are kept up to this size, to trace an entrance back.
MISSED_BYTES = 250e6
# They are kept this long while the subject is missing; and this long in company, in case the track slips.
KEPT_MISSING: Seconds = 2.0
KEPT_IN_COMPANY: Seconds = 0.6
LONGEST_TRACED_GAP: Seconds = 0.3

# An outfit is a rival's if it differs from theirs by under this share of its difference from the subject's,
# less this many Lab units.
RIVAL_SHARE, RIVAL_MARGIN = 0.6, 2
# In body heights between trunks: near enough to be someone else's place; far enough to be a slip onto them.
THEIR_PLACE, SLIPPED = 0.5, 0.3
OFF_CENTRE = 0.06  # of a crop's side. A body further from its middle is read badly, and so read again
GLIMMER = 0.1  # a presence under this says nothing, not even where to look next
# The subject may stray this many heights from where they were expected, and this many more a second, for
# up to this time. The logarithm of their size may change by this, and by one more a second.
STRAY_HEIGHTS, STRAY_SPEED, LONGEST_STRAY, SIZE_JUMP = 0.2, 2.0, 0.25, 0.35
# How long the lock takes to adopt a new speed, and a new look; and the most of a look that one picture gives.
VELOCITY_LAG: Seconds = 0.12
OUTFIT_LAG: Seconds = 0.5
MOST_OF_A_LOOK = 0.3

# A lost subject is sought this many heights from their last place, and this many more a second (a run),
SEARCH_HEIGHTS, SEARCH_SPEED = 0.5, 2.5
# in the nearest few squares, which are this many heights wide or this many pixels.
SEARCHED_SQUARES, SQUARE_HEIGHTS, SMALLEST_SQUARE_PX = 8, 2.2, 200
# With no track to go by, a find must dress more alike than usual, and be within this logarithm of their size.
FOUND_OUTFIT, FOUND_SIZE = 0.7 * OTHER_OUTFIT, 0.5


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

    def can_reach(self, time: Seconds, region: Region) -> bool:
        """Say whether the subject can have got to this place and size."""
        elapsed, expected = abs(time - self.time), self.expected(time)
        reach = self.sighting.height * (STRAY_HEIGHTS + STRAY_SPEED * min(elapsed, LONGEST_STRAY))
        growth = abs(np.log(region.side / expected.side))
        return bool(norm(region.centre - expected.centre) <= reach and growth <= SIZE_JUMP + elapsed)

    def heading_for(self, later: "Lock") -> "Lock":
        way = later.sighting.region.centre - self.sighting.region.centre
        return replace(self, velocity=way / (later.time - self.time))

    def updated(self, time: Seconds, sighting: Sighting, worn: Array) -> "Lock":
        elapsed = time - self.time
        velocity = (sighting.region.centre - self.sighting.region.centre) / elapsed
        return Lock(
            time,
            sighting,
            self.outfit + (worn - self.outfit) * min(MOST_OF_A_LOOK, abs(elapsed) / OUTFIT_LAG),
            self.velocity + (velocity - self.velocity) * min(1.0, abs(elapsed) / VELOCITY_LAG),
        )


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
        self._mirrored = True
        self._read: deque[Lock] = deque(maxlen=2)  # the last that were carried on from each other
        self._passed: Still | None = None  # a picture that waits for the next to say if it must be read
        self.lock: Lock | None = None

    def _unlike_subject(self, worn: Array, lately: Array) -> float:
        """Compare an outfit with what the subject wore lately, or with their usual one if that is nearer."""
        return min(unlikeness(worn, lately), unlikeness(worn, self._outfit))

    def _is_rival(self, worn: Array, lately: Array) -> bool:
        limit = RIVAL_SHARE * self._unlike_subject(worn, lately) - RIVAL_MARGIN
        return any(unlikeness(worn, rival) < limit for rival in self._rivals)

    def _is_taken(self, time: Seconds, sighting: Sighting, last: Sighting) -> bool:
        """Say whether this is where somebody else was seen about now, and nearer them than the subject."""
        theirs = (
            g.sighting for person in self._others for g in person.glimpses if abs(g.time - time) < COAST
        )
        return any(apart(sighting, other) < min(THEIR_PLACE, apart(sighting, last)) for other in theirs)

    def _look(self, still: Still, expected: Region) -> Sighting:
        mirrored = self._mirrored = not self._mirrored  # every other reading, so that their faults cancel
        sighting = self._reader.look(still.image, self._scale, expected, mirrored)
        off_centre = norm(sighting.region.centre - expected.centre) > OFF_CENTRE * expected.side
        if off_centre or sighting.presence < PRESENT:
            again = sighting.region if sighting.presence > GLIMMER else expected
            return self._reader.look(still.image, self._scale, again, not mirrored)
        return sighting

    def _carry(self, lock: Lock, still: Still) -> Lock | None:
        """Look where the subject should be now, and check that it is still them."""
        sighting = self._look(still, lock.expected(still.time))
        if sighting.presence < PRESENT or not in_view(sighting, self._finder.size):
            return None
        worn = outfit(still.image, self._scale, sighting)
        is_other = self._unlike_subject(worn, lock.outfit) > OTHER_OUTFIT or self._is_rival(worn, lock.outfit)
        if is_other or not lock.can_reach(still.time, sighting.region):
            return None
        return lock.updated(still.time, sighting, worn)

    def _anchor(self, still: Still) -> Sighting | None:
        """Return the survey's sighting of this picture, or of a repeat that was skipped before it."""
        if not self._anchors or self._anchors[0].index > still.index:
            return None
        glimpse = self._anchors.popleft()
        if glimpse.index == still.index:
            return glimpse.sighting
        return self._finder.confirm(still.image, self._scale, glimpse.sighting.region)

    def _squares_near(self, last: Sighting, reach: float) -> list[Region]:
        side = min(max(SQUARE_HEIGHTS * last.height, SMALLEST_SQUARE_PX), max(self._finder.size))
        squares = sorted(tiles(self._finder.size, side), key=lambda s: float(norm(s.centre - last.hips)))
        return [s for s in squares if norm(s.centre - last.hips) < reach + side][:SEARCHED_SQUARES]

    def _search(self, still: Still) -> Sighting | None:
        """Seek the subject around the place at which they were seen nearest in time."""
        near = min(self._subject.glimpses, key=lambda glimpse: abs(glimpse.time - still.time))
        time, last = near.time, near.sighting
        if self.lock and still.time - self.lock.time < abs(still.time - time):
            time, last = self.lock.time, self.lock.sighting
        reach = last.height * (SEARCH_HEIGHTS + SEARCH_SPEED * abs(still.time - time))
        best, least = None, FOUND_OUTFIT
        for sighting in self._finder.within(still.image, self._scale, self._squares_near(last, reach)):
            worn = outfit(still.image, self._scale, sighting)
            gap = self._unlike_subject(worn, near.outfit)
            same_size = abs(np.log(sighting.height / last.height)) < FOUND_SIZE
            in_reach = norm(sighting.hips - last.hips) < reach
            other = self._is_rival(worn, near.outfit) or self._is_taken(still.time, sighting, last)
            if same_size and in_reach and gap < least and not other:
                best, least = sighting, gap
        return best

    def _seize(self, still: Still, sighting: Sighting) -> None:
        """Start again from a sure sighting, and trace it back through the pictures before."""
        worn = outfit(still.image, self._scale, sighting)
        lock = self.lock = Lock(still.time, sighting, worn, np.zeros(2))
        for earlier, seen in reversed(self._recent):
            if seen or lock.time - earlier.time > LONGEST_TRACED_GAP:
                break
            if traced := self._carry(lock, earlier):
                lock = traced
                self._record(earlier, lock.sighting)
        if lock.time < still.time:
            velocity = (sighting.region.centre - lock.sighting.region.centre) / (still.time - lock.time)
            self.lock = Lock(still.time, sighting, worn, velocity)

    def last_region(self) -> Region:
        return (self.lock or self._subject.glimpses[0]).sighting.region

    def after_a_cut(self) -> None:
        self.finish()
        self.lock, self._searched = None, -np.inf
        self._recent.clear()
        self._read.clear()

    def finish(self) -> None:
        """Read the picture that was passed over, if there is one."""
        if passed := self._passed:
            self._passed = None
            self.step(passed)

    def _can_pass(self, still: Still) -> bool:
        """A picture is never passed over in company, where the track may slip, or if the survey saw it."""
        is_anchor = bool(self._anchors) and self._anchors[0].index <= still.index
        is_soon = (
            len(self._read) > 1 and 2 * still.time - self._read[-1].time - self._read[-2].time <= LONGEST_SPAN
        )
        return is_soon and not (self._passed or self._others or is_anchor)

    def _catch_up(self, passed: Still, after: Lock) -> None:
        """Fill in the picture that was passed over, or read it after all."""
        locks = [self._read[-2], self._read[-1], after]
        sighting = bridged([lock.time for lock in locks], [lock.sighting for lock in locks], passed.time)
        if sighting is None and (read := self._carry(locks[1].heading_for(after), passed)):
            self._read.append(read)
            sighting = read.sighting
        if sighting:
            self._record(passed, sighting)
        self._remember(passed, sighting is not None)

    def _carried_to(self, still: Still) -> Lock | None:
        lock, passed = self.lock, self._passed
        carried = self._carry(lock, still) if lock and still.time - lock.time < COAST else None
        if passed and not carried:  # the step was too long
            self.finish()
            return self._carried_to(still)
        if passed and carried:
            self._passed = None
            self._catch_up(passed, carried)
        return carried

    def step(self, still: Still, may_pass: bool = False) -> None:
        """Take the next picture. One that `may_pass` is read only if the motion turns out to be sharp."""
        if may_pass and self._can_pass(still):
            self._passed = still
            return
        carried = self._carried_to(still)
        sure = self._anchor(still)
        if sure and carried and apart(sure, carried.sighting) > SLIPPED:
            # The track has slipped onto someone else: the recent past must be traced again.
            self._recent, carried = deque((earlier, False) for earlier, _ in self._recent), None
        if not (carried or sure) and still.time - self._searched >= SEARCH_EVERY:
            self._searched, sure = still.time, self._search(still)
        if carried:
            self.lock = carried
            self._read.append(carried)
        else:
            self._read.clear()
        if sure and not carried:
            self._seize(still, sure)
        seen = self.lock is not None and self.lock.time == still.time
        if seen and self.lock:
            self._record(still, self.lock.sighting)
        self._remember(still, seen)

    def _remember(self, still: Still, seen: bool) -> None:
        """Keep the pictures that may have to be traced back through."""
        self._recent.append((still, seen))
        keep_while_seen = KEPT_IN_COMPANY if self._others else 0.0
        keep = keep_while_seen if seen else KEPT_MISSING
        while self._recent and (
            still.time - self._recent[0][0].time > keep
            or len(self._recent) * still.image.nbytes > MISSED_BYTES
        ):
            self._recent.popleft()
