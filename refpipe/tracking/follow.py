"""Hold on to one person from picture to picture, and find them again when they are lost."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import takewhile

import numpy as np

from refpipe.core.arrays import Array, Seconds, norm
from refpipe.tracking.bridging import LONGEST_SPAN, bridged
from refpipe.tracking.lock import Lock, Still
from refpipe.tracking.models.networks import PRESENT, PoseReader, Region, Sighting
from refpipe.tracking.people.appearance import OTHER_OUTFIT, outfit, unlikeness
from refpipe.tracking.people.fixtures import was_there
from refpipe.tracking.people.hiding import Claim, covered, is_in_the_way
from refpipe.tracking.people.search import Finder, apart, in_view, is_at_a_side, tiles
from refpipe.tracking.people.survey import Person
from refpipe.tracking.people.trails import Mark, Trail

# How long someone who is hidden is expected to carry on as they were going.
COAST: Seconds = 1.0
SEARCH_EVERY: Seconds = 0.3
# Of several people some are long away, so the wait grows to this share of the time from any sighting, up to
# this. Whatever that misses is traced back.
WAITING_SHARE, LONGEST_WAIT = 0.5, 1.5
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
# Where everybody near is accounted for, a body that carries straight on may change its look this much more.
TURNING_OUTFIT = 1.6 * OTHER_OUTFIT
MOST_COVERED = 0.7  # of a body. With more of it on somebody else, the pose is theirs or a guess
BESIDE = 0.22  # body heights from a partner's hips, where somebody who was behind them comes out

# A lost subject is sought this many heights from their last place, and this many more a second (a run),
SEARCH_HEIGHTS, SEARCH_SPEED = 0.5, 2.5
# in the nearest few squares, which are this many heights wide or this many pixels.
SEARCHED_SQUARES, SQUARE_HEIGHTS, SMALLEST_SQUARE_PX = 8, 2.2, 200
# With no track to go by, a find must dress more alike than usual, and be within this logarithm of their size.
FOUND_OUTFIT, FOUND_SIZE = 0.7 * OTHER_OUTFIT, 0.5


class Follower:
    def __init__(
        self,
        trail: Trail,
        company: Sequence[Trail],
        finder: Finder,
        reader: PoseReader,
        scale: float,
        record: Callable[[Still, Sighting], None],
    ) -> None:
        """`company` has the trails of the others who are followed at the same time."""
        subject, others = trail.person, trail.others
        self._subject, self._others, self._trail, self._company = subject, others, trail, company
        self._finder, self._reader, self._scale, self._log = finder, reader, scale, record
        self._unseen_from: int | None = None  # the row since which the subject has been missing
        self._loose_ends: list[tuple[Lock, range]] = []  # traces that ran out of kept pictures
        self._anchors = deque(subject.glimpses)
        self._outfit, self._rivals = subject.outfit, [person.outfit for person in others]
        self._recent: deque[tuple[Still, bool]] = deque()
        self._searched = -np.inf
        self._mirrored = True
        self._read: deque[Lock] = deque(maxlen=2)  # the last that were carried on from each other
        self._passed: Still | None = None  # a picture that waits for the next to say if it must be read
        self._last_seen_in: Still | None = None
        self.lock: Lock | None = None

    def _unlike_subject(self, worn: Array, lately: Array) -> float:
        """Compare an outfit with what the subject wore lately, or with their usual one if that is nearer."""
        return min(unlikeness(worn, lately), unlikeness(worn, self._outfit))

    def _is_rival(self, worn: Array, lately: Array) -> bool:
        limit = RIVAL_SHARE * self._unlike_subject(worn, lately) - RIVAL_MARGIN
        return any(unlikeness(worn, rival) < limit for rival in self._rivals)

    def _is_taken(self, still: Still, sighting: Sighting, last: Sighting) -> bool:
        """Say whether this is where somebody else was seen about now, and nearer them than the subject."""
        if self._is_anothers(still, sighting, last):
            return True
        placed = [trail.person for trail in self._company if trail.near(still.row, still.time)]
        unplaced = (person for person in self._others if all(person is not one for one in placed))
        theirs = (g.sighting for one in unplaced for g in one.glimpses if abs(g.time - still.time) < COAST)
        return any(apart(sighting, other) < min(THEIR_PLACE, apart(sighting, last)) for other in theirs)

    def _is_anothers(self, still: Still, sighting: Sighting, expected: Sighting) -> bool:
        """Say whether a reading is of a body that another follower has."""
        if still.cover and still.cover.share_of(sighting) > MOST_COVERED:
            return True
        if any(trail.has(still.row, still.time, sighting, expected) for trail in self._company):
            return True
        # Of two on one trunk, it is whose clothes it wears. The other is behind them, or is not there at all.
        sharing = [
            trail.person for trail in self._company if trail.has_trunk(still.row, still.time, sighting)
        ]
        return self._looks_more_like(sharing, still.image, sighting)

    def _looks_more_like(self, people: Sequence[Person], image: Array, sighting: Sighting) -> bool:
        if not people:
            return False
        worn = outfit(image, self._scale, sighting)
        return min(unlikeness(worn, one.outfit) for one in people) < unlikeness(worn, self._outfit)

    def _in_the_way(self, still: Still, region: Region) -> list[Claim]:
        marks = ((trail.near(still.row, still.time), trail) for trail in self._company)
        return [
            Claim(m.sighting, trail.palette) for m, trail in marks if m and is_in_the_way(m.sighting, region)
        ]

    def _alone(self, still: Still, expected: Sighting) -> Still:
        """Return a picture with nobody else near where the subject is expected."""
        if not (others := self._in_the_way(still, expected.region)):
            return still
        own = Claim(expected, self._trail.palette)
        return replace(still, cover=covered(still.image, self._scale, own, others))

    def _record(self, still: Still, sighting: Sighting) -> None:
        if self._company:
            worn = outfit(still.image, self._scale, sighting)
            self._trail.marks[still.row] = Mark(still.time, sighting, worn)
        self._log(still, sighting)

    def _look(self, still: Still, expected: Region) -> Sighting:
        mirrored = self._mirrored = not self._mirrored  # every other reading, so that their faults cancel
        sighting = self._reader.look(still.view, self._scale, expected, mirrored)
        off_centre = norm(sighting.region.centre - expected.centre) > OFF_CENTRE * expected.side
        if off_centre or sighting.presence < PRESENT:
            again = sighting.region if sighting.presence > GLIMMER else expected
            return self._reader.look(still.view, self._scale, again, not mirrored)
        return sighting

    def _carry(self, lock: Lock, still: Still, after_a_gap: bool = False) -> Lock | None:
        """Look where the subject should be now, and check that it is still them."""
        sighting = self._look(still, lock.expected(still.time))
        if sighting.presence < PRESENT or not in_view(sighting, self._finder.size):
            return None
        # Only somebody who was followed there is believed to be behind a partner. Paint proves nothing else.
        carries_on = still.cover is not None and not after_a_gap and still.time > lock.time
        image, limit = (still.view, TURNING_OUTFIT) if carries_on else (still.image, OTHER_OUTFIT)
        worn = outfit(image, self._scale, sighting)
        is_other = self._unlike_subject(worn, lock.outfit) > limit or self._is_rival(worn, lock.outfit)
        if is_other or not lock.can_reach(still.time, sighting.region):
            return None
        if self._is_anothers(still, sighting, lock.expected_pose(still.time)):
            return None
        # Where somebody has just left the picture, the model readily sees them in a bush or a doorway.
        may_have_left = after_a_gap and is_at_a_side(lock.sighting.points, self._finder.size)
        if may_have_left and not self._finder.confirm(still.view, self._scale, sighting.region):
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

    def _is_search_due(self, still: Still) -> bool:
        seen_at = [glimpse.time for glimpse in self._subject.glimpses] + (
            [self.lock.time] if self.lock else []
        )
        away = min(abs(time - still.time) for time in seen_at) if self._company else 0.0
        return still.time - self._searched >= max(SEARCH_EVERY, min(WAITING_SHARE * away, LONGEST_WAIT))

    def _places_in_company(self, still: Still, last: Sighting) -> Iterator[Region]:
        """Yield where the detector would miss somebody: their last place, and either side of a partner."""
        if self._company:
            yield last.region
        for other in self._in_the_way(still, last.region):
            across = other.sighting.hips[0] - last.hips[0]
            for side in (-BESIDE, BESIDE):
                yield last.region.moved(np.array([across + side * last.height, 0]))

    def _is_scenery(self, still: Still, found: Sighting) -> bool:
        """Say whether a find was there already as the subject left by a side. A tree can pass for them."""
        if not (self.lock and self._last_seen_in) or apart(found, self.lock.sighting) < SLIPPED:
            return False
        has_left = is_at_a_side(self.lock.sighting.points, self._finder.size)
        return has_left and was_there(self._last_seen_in.image, still.image, found.points * self._scale)

    def _search(self, still: Still) -> Sighting | None:
        """Seek the subject around the place at which they were seen nearest in time."""
        near = min(self._subject.glimpses, key=lambda glimpse: abs(glimpse.time - still.time))
        time, last = near.time, near.sighting
        if self.lock and still.time - self.lock.time < abs(still.time - time):
            time, last = self.lock.time, self.lock.sighting
        reach = last.height * (SEARCH_HEIGHTS + SEARCH_SPEED * abs(still.time - time))
        still = self._alone(still, last)
        # After long away, their last place says no more for them than for anybody else.
        as_likely = self._others if abs(still.time - time) > COAST else []

        def likeliest(sightings: Iterable[Sighting | None]) -> Sighting | None:
            best, least = None, FOUND_OUTFIT
            for sighting in filter(None, sightings):
                worn = outfit(still.image, self._scale, sighting)
                gap = self._unlike_subject(worn, near.outfit)
                same_size = abs(np.log(sighting.height / last.height)) < FOUND_SIZE
                in_reach = norm(sighting.hips - last.hips) < reach
                other = self._is_rival(worn, near.outfit) or self._is_taken(still, sighting, last)
                other = other or self._looks_more_like(as_likely, still.image, sighting)
                if (
                    same_size
                    and in_reach
                    and gap < least
                    and not (other or self._is_scenery(still, sighting))
                ):
                    best, least = sighting, gap
            return best

        places = self._places_in_company(still, last)
        return likeliest(
            self._finder.confirm(still.view, self._scale, place) for place in places
        ) or likeliest(self._finder.within(still.view, self._scale, self._squares_near(last, reach)))

    def _traced(self, lock: Lock, stills: Iterable[Still]) -> Lock:
        """Follow backwards through these pictures, and return the earliest hold on the subject."""
        missed = False
        for earlier in stills:
            if lock.time - earlier.time > LONGEST_TRACED_GAP:
                break
            alone = self._alone(earlier, lock.expected_pose(earlier.time))
            traced = self._carry(lock, alone, missed)
            missed = traced is None
            if traced:
                lock = traced
                self._record(alone, lock.sighting)
        return lock

    def _seize(self, still: Still, sighting: Sighting) -> None:
        """Start again from a sure sighting, and trace it back through the pictures before."""
        worn = outfit(still.image, self._scale, sighting)
        self.lock = Lock(still.time, sighting, worn, np.zeros(2))
        missed = [earlier for earlier, _ in takewhile(lambda kept: not kept[1], reversed(self._recent))]
        lock = self._traced(self.lock, missed)
        if missed and self._unseen_from is not None and lock.time - missed[-1].time < LONGEST_TRACED_GAP:
            self._loose_ends.append((lock, range(self._unseen_from, missed[-1].row)))
        if lock.time < still.time:
            velocity = (sighting.region.centre - lock.sighting.region.centre) / (still.time - lock.time)
            self.lock = Lock(still.time, sighting, worn, velocity)

    def trace_loose_ends(self, backwards: Callable[[range], Iterable[Still]]) -> None:
        """Follow further back than pictures were kept. `backwards` decodes rows again, the last first."""
        for lock, rows in self._loose_ends:
            self._traced(lock, backwards(rows))

    def last_region(self) -> Region:
        return (self.lock or self._subject.glimpses[0]).sighting.region

    def after_a_cut(self, still: Still) -> None:
        self.finish()
        self.lock, self._searched, self._unseen_from = None, -np.inf, None
        self._trail.break_at(still.row)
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
        after_a_gap = self._unseen_from is not None
        carried = self._carry(lock, still, after_a_gap) if lock and still.time - lock.time < COAST else None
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
        is_held = self.lock and still.time - self.lock.time < COAST
        alone = self._alone(still, self.lock.expected_pose(still.time)) if self.lock and is_held else still
        carried = self._carried_to(alone)
        sure = self._anchor(still)
        if sure and carried and apart(sure, carried.sighting) > SLIPPED:
            # The track has slipped onto someone else: the recent past must be traced again.
            self._recent, carried = deque((earlier, False) for earlier, _ in self._recent), None
        if not (carried or sure) and self._is_search_due(still):
            self._searched, sure = still.time, self._search(still)
        if carried:
            self.lock = carried
            self._read.append(carried)
        else:
            self._read.clear()
        if sure and not carried:
            self._seize(still, sure)
            alone = self._alone(still, sure)
        seen = self.lock is not None and self.lock.time == still.time
        if seen and self.lock:
            self._record(alone, self.lock.sighting)
        self._remember(still, seen)

    def _remember(self, still: Still, seen: bool) -> None:
        """Keep the pictures that may have to be traced back through."""
        self._recent.append((still, seen))
        self._last_seen_in = still if seen else self._last_seen_in
        if seen or self._unseen_from is None:
            self._unseen_from = None if seen else still.row
        keep_while_seen = KEPT_IN_COMPANY if self._others else 0.0
        keep = keep_while_seen if seen else KEPT_MISSING
        while self._recent and (
            still.time - self._recent[0][0].time > keep
            or len(self._recent) * still.image.nbytes > MISSED_BYTES
        ):
            self._recent.popleft()
