"""Count people again once they have been followed. A survey's few looks say little of where and when."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations, pairwise

import numpy as np

from refpipe.core.arrays import Seconds, norm
from refpipe.core.filmed.track import Track, body_height, middle
from refpipe.tracking.people.appearance import OTHER_OUTFIT, OTHER_TOP, top_unlikeness, unlikeness
from refpipe.tracking.people.search import SAME_TRUNK, apart, is_at_a_side
from refpipe.tracking.people.survey import SAME_OUTFIT_ACROSS_A_CUT, Person, Survey
from refpipe.tracking.people.trails import Trail

# Somebody out of sight may get this many heights at once, and this many more a second: a run.
UNSEEN_HEIGHTS, UNSEEN_SPEED = 0.5, 2.5
OVERLAP: Seconds = 0.7  # one may enter this long before the other has left
SAME_CLOTHES = 5.0  # Lab units. With these, a leap is more likely an edit that left no trace
# Two who are seen in different places for this long, or in this share of the briefer one's pictures, are two.
SIDE_BY_SIDE: Seconds = 0.4
SIDE_BY_SIDE_SHARE = 0.5
HANDED_OVER = 0.2  # body heights between the trunks of one who is lost and one who is found


def leaps(track: Track) -> Iterator[Seconds]:
    """Yield the moments at which a track leaves the picture, and is back where nobody could have got to."""
    times, points = track.times[track.seen], track.points[track.seen]
    hips, heights = middle(points, "hip"), body_height(points)
    reach = np.maximum(heights[:-1], heights[1:]) * (UNSEEN_HEIGHTS + UNSEEN_SPEED * np.diff(times))
    uncut = np.diff(np.searchsorted(track.cuts, times, "right")) == 0
    for row in np.flatnonzero(uncut & (norm(np.diff(hips, axis=0)) > reach)):
        if any(is_at_a_side(points[end], track.size) for end in (row, row + 1)):
            yield float(times[row : row + 2].mean())


def parted(person: Person, moments: Sequence[Seconds]) -> list[Person]:
    """Part somebody's glimpses at these moments. One who comes round again is the same person."""
    spans = pairwise([-np.inf, *moments, np.inf])
    visits = [
        Person([g for g in person.glimpses if start <= g.time < end], [(start - OVERLAP, end + OVERLAP)])
        for start, end in spans
    ]
    people: list[Person] = []
    last = None
    for visit in (visit for visit in visits if visit.glimpses):
        alike = (
            one
            for one in people
            if unlikeness(one.outfit, visit.outfit)
            < (SAME_CLOTHES if one is last else SAME_OUTFIT_ACROSS_A_CUT)
        )
        if last := next(alike, None):
            last.glimpses += visit.glimpses
            last.spans += visit.spans
        else:
            people.append(last := visit)
    return people if len(people) > 1 else [person]


def _are_side_by_side(one: Trail, other: Trail, fps: float) -> bool:
    rows = one.marks.keys() & other.marks.keys()
    elsewhere = sum(apart(one.marks[row].sighting, other.marks[row].sighting) > SAME_TRUNK for row in rows)
    return elsewhere > min(SIDE_BY_SIDE * fps, SIDE_BY_SIDE_SHARE * min(len(one.marks), len(other.marks)))


def _hands_over(one: Trail, other: Trail, size: tuple[int, int]) -> bool:
    """Say whether one is lost in plain view just as the other is found there, looking the same."""
    for row, mark in one.marks.items():
        is_an_end = not (row - 1 in one.marks and row + 1 in one.marks)
        theirs = other.near(row, mark.time) if is_an_end else None
        if (
            theirs
            and apart(mark.sighting, theirs.sighting) < HANDED_OVER
            and top_unlikeness(mark.outfit, theirs.outfit) < OTHER_TOP
            and unlikeness(mark.outfit, theirs.outfit) < OTHER_OUTFIT
            and not is_at_a_side(mark.sighting.points, size)
        ):
            return True
    return False


def are_one(one: Trail, other: Trail, size: tuple[int, int], fps: float) -> bool:
    """Say whether two trails are of one person, who turned round or walked into other light."""
    return not _are_side_by_side(one, other, fps) and (
        _hands_over(one, other, size) or _hands_over(other, one, size)
    )


def recounted(cast: Survey, trails: Sequence[Trail], tracks: Sequence[Track]) -> Survey | None:
    """Return the survey as the trails and tracks of some of its people correct it, if they do."""
    times, size = tracks[0].times, tracks[0].size
    fps = len(times) / max(float(np.ptp(times)), SIDE_BY_SIDE)
    alike = {pair for pair in combinations(trails, 2) if are_one(*pair, size, fps)}
    groups: list[list[Trail]] = []
    for trail in trails:
        # A stray reading may be handed to both of two people, and must not make one of them.
        fitting = (
            group
            for group in groups
            if any((one, trail) in alike for one in group)
            and not any(_are_side_by_side(one, trail, fps) for one in group)
        )
        if group := next(fitting, None):
            group.append(trail)
        else:
            groups.append([trail])
    people = [person for person in cast.people if all(person is not trail.person for trail in trails)]
    for first, *rest in groups:
        glimpses = {g.index: g for trail in (*rest, first) for g in trail.person.glimpses}
        whole = Person([glimpses[index] for index in sorted(glimpses)])
        people += [whole] if rest else parted(whole, list(leaps(tracks[trails.index(first)])))
    if len(people) == len(cast.people) and len(groups) == len(trails):
        return None
    return replace(cast, people=sorted(people, key=lambda person: -person.prominence(size)))
