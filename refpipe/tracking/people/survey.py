"""Who is in a clip? A look at a few frames, before following people through all of them.

Somebody who is there only between those frames, or is never clear of a partner, is not counted.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import islice, pairwise

import numpy as np

from refpipe.core.arrays import Array, Seconds, norm
from refpipe.core.filmed.clip import Picture, fitted
from refpipe.core.filmed.track import NOSE, pairs
from refpipe.tracking.models.networks import Region, Sighting, crop
from refpipe.tracking.people.appearance import OTHER_OUTFIT, OTHER_TOP, outfit, top_unlikeness, unlikeness
from refpipe.tracking.people.search import AT_A_SIDE, BODY, SHORTEST_COMPANY, Finder, is_new
from refpipe.tracking.threads import ahead

SURVEY_PX = 1920
SMALLEST_SHOWN_PX = 150  # a larger picture is kept, if the smallest person sought would be under this
THUMBNAIL_PX = 640
HEAD_TO_TOE = [NOSE, *BODY, *pairs("toe")]
CROPPING_POWER = 8  # of the share of a body that is in the picture: without feet, it counts for a third
# Someone is looked for in their last place for this long; and for this long they are expected to keep this
# share of their speed.
STAYS_PUT: Seconds = 1.1
KEEPS_GOING: Seconds = 1.5
KEPT_SPEED = 0.7
# From look to look they may move this many heights, and the logarithm of their size by this: at once, and
# in each second.
LEAP, LEAP_A_SECOND = 0.4, 3.0
GROWTH, GROWTH_A_SECOND = 0.5, 0.6
STRANGER = 1.2  # the strangeness above which a glimpse is of someone else
# Two people who took turns to be missed are less likely than two who came one after the other, so those must
# dress more alike to be joined.
SAME_OUTFIT_LATER = 0.6 * OTHER_OUTFIT
# Across a cut there is no path to go by. Of the evaluation footage's people, one in two scenes differs by
# up to 11 Lab units, and two in similar clothes by 12 or more.
SAME_OUTFIT_ACROSS_A_CUT = 11.5
SAME_SCENE = 0.85  # the correlation of two pictures
SMALL_SHARE = 1 / 3  # of the picture's height. Imagined people are mostly smaller
# Somebody with less than this share of the lead's presence in the clip is a passer-by.
MINOR = 0.08
# Between two looks, someone may go this many times as fast as they usually do.
HURRY = 2.0
# At this many heights a second across the picture, someone is seen from the side. Anyone slower may turn
# round in view, and show an open jacket or a backpack.
CROSSING_SPEED = 0.3
# With looks this far apart, a whole crossing of the picture may be seen only once.
SPARSE_LOOKS: Seconds = 1.5


@dataclass(frozen=True)
class Glimpse:
    index: int
    time: Seconds
    sighting: Sighting
    outfit: Array
    crop: Array


@dataclass
class Person:
    glimpses: list[Glimpse] = field(default_factory=list)
    spans: list[tuple[Seconds, Seconds]] = field(
        default_factory=list
    )  # when they are there, if that is known

    @property
    def outfit(self) -> Array:
        return np.asarray(np.median([glimpse.outfit for glimpse in self.glimpses], 0))

    def prominence(self, size: tuple[int, int]) -> float:
        """Add up how large they are in each look. Being cut by the frame counts heavily against."""
        sightings = [glimpse.sighting for glimpse in self.glimpses]
        return float(sum(s.height * s.inside(size)[HEAD_TO_TOE].mean() ** CROPPING_POWER for s in sightings))

    def expected_hips(self, time: Seconds) -> Array:
        last = self.glimpses[-1]
        elapsed = time - last.time
        if len(self.glimpses) == 1 or elapsed >= KEEPS_GOING:
            return last.sighting.hips
        before = self.glimpses[-2]
        velocity = (last.sighting.hips - before.sighting.hips) / (last.time - before.time)
        return np.asarray(last.sighting.hips + velocity * elapsed * KEPT_SPEED)


@dataclass(frozen=True)
class Survey:
    people: list[Person]  # the most prominent first
    thumbnails: dict[int, Array]  # of the frames looked at, by index


def _strangeness(person: Person, glimpse: Glimpse) -> float:
    """Score how unlikely it is that a glimpse is of this person, by place, size and clothes."""
    last = person.glimpses[-1]
    elapsed = glimpse.time - last.time
    reach = last.sighting.height * (LEAP + LEAP_A_SECOND * elapsed)
    place = norm(glimpse.sighting.hips - person.expected_hips(glimpse.time)) / reach
    size = abs(np.log(glimpse.sighting.height / last.sighting.height)) / (GROWTH + GROWTH_A_SECOND * elapsed)
    clothes = min(unlikeness(glimpse.outfit, known) for known in (last.outfit, person.outfit)) / OTHER_OUTFIT
    return float(norm(np.array([place, size, clothes])))


def _pairs(costs: Array) -> Iterable[tuple[int, int]]:
    """Pair rows with columns at the least cost."""
    if not costs.size:
        return []
    if 1 in costs.shape:
        return [divmod(int(costs.argmin()), costs.shape[1])]
    from scipy.optimize import linear_sum_assignment  # slow to load, and most clips have one person

    return zip(*linear_sum_assignment(np.minimum(costs, STRANGER)), strict=True)


def _assign(people: list[Person], glimpses: list[Glimpse]) -> None:
    costs = np.array([[_strangeness(person, glimpse) for person in people] for glimpse in glimpses])
    owners = {row: people[column] for row, column in _pairs(costs) if costs[row, column] < STRANGER}
    for row, glimpse in enumerate(glimpses):
        if row in owners:
            owners[row].glimpses.append(glimpse)
        else:
            people.append(Person([glimpse]))


def _reunite(people: list[Person]) -> list[Person]:
    """Join those who dress alike and were never seen at once: one person, before and after a cut."""
    joined: list[Person] = []
    for person in sorted(people, key=lambda person: -len(person.glimpses)):
        times = [glimpse.time for glimpse in person.glimpses]
        for other in joined:
            clear = min(times) > other.glimpses[-1].time or max(times) < other.glimpses[0].time
            together = any(glimpse.time in times for glimpse in other.glimpses)
            limit = SAME_OUTFIT_LATER if clear else OTHER_OUTFIT
            if not together and unlikeness(person.outfit, other.outfit) < limit:
                other.glimpses = sorted(other.glimpses + person.glimpses, key=lambda g: g.time)
                break
        else:
            joined.append(person)
    return joined


def _may_have_changed(before: Glimpse, after: Glimpse, speed: float, width: int) -> bool:
    """Say whether one person may have taken another's place between two looks that follow each other."""
    one, other = before.sighting, after.sighting
    reach = HURRY * speed * (after.time - before.time)
    to_the_edge = (max(min(s.hips[0], width - s.hips[0]) - AT_A_SIDE * s.height, 0) for s in (one, other))
    out_and_in = sum(to_the_edge) <= reach
    leapt = abs(other.hips[0] - one.hips[0]) > reach + other.height / 2
    side_on = speed > CROSSING_SPEED * other.height
    return bool(out_and_in or leapt or (side_on and top_unlikeness(before.outfit, after.outfit) > OTHER_TOP))


def _visits(person: Person, looks: list[int], width: int) -> list[Person]:
    """Split someone's glimpses wherever they may have gone, and another come."""
    steps = list(pairwise(person.glimpses))
    if not steps:
        return [person]
    speeds = [abs(b.sighting.hips[0] - a.sighting.hips[0]) / (b.time - a.time) for a, b in steps]
    speed, visits = float(np.median(speeds)), [Person([person.glimpses[0]])]
    for before, after in steps:
        missed = looks.index(after.index) - looks.index(before.index) > 1
        if missed or _may_have_changed(before, after, speed, width):
            visits.append(Person())
        visits[-1].glimpses.append(after)
    return visits


def _wear_other_tops(one: Person, other: Person) -> bool:
    seen_once = min(len(one.glimpses), len(other.glimpses)) == 1
    return top_unlikeness(one.outfit, other.outfit) > OTHER_TOP * (2 if seen_once else 1)


def _tell_apart(person: Person, looks: list[int], width: int) -> list[Person]:
    """Part people who came one after the other. Their trousers are often alike, so go by their tops."""
    wearers: list[Person] = []
    for visit in sorted(_visits(person, looks, width), key=lambda visit: -len(visit.glimpses)):
        alike = [wearer for wearer in wearers if not _wear_other_tops(wearer, visit)]
        if alike:
            wearer = min(alike, key=lambda wearer: top_unlikeness(wearer.outfit, visit.outfit))
            wearer.glimpses = sorted(wearer.glimpses + visit.glimpses, key=lambda glimpse: glimpse.time)
        else:
            wearers.append(visit)
    return wearers


def _is_real(person: Person, finder: Finder) -> bool:
    """One model can see a person in a doorway, so a second must vouch for them: twice, if they are small."""
    tallest = max(glimpse.sighting.height for glimpse in person.glimpses)
    needed = 1 if tallest > SMALL_SHARE * finder.size[1] else 2
    vouched = (
        glimpse for glimpse in person.glimpses if finder.heavy_model_agrees(glimpse.crop, glimpse.sighting)
    )
    return len(list(islice(vouched, needed))) == needed


def _is_minor(person: Person, lead: Person, sparse: bool) -> bool:
    """Say whether someone is only a passer-by, or a stray reading of the lead."""
    presence, leads = (sum(g.sighting.height for g in one.glimpses) for one in (person, lead))
    if presence < MINOR * leads:
        return True
    if len(person.glimpses) > 1:
        return False
    alone = all(glimpse.index != person.glimpses[0].index for glimpse in lead.glimpses)
    return not (sparse and alone and _wear_other_tops(person, lead))


def _found_again(
    people: list[Person], image: Array, scale: float, time: Seconds, finder: Finder
) -> list[Sighting]:
    """Look where each person last was: the detector misses many whom the landmarker can hold on to."""
    found: list[Sighting] = []
    for last in (person.glimpses[-1] for person in people):
        if time - last.time < STAYS_PUT:
            again = finder.confirm(image, scale, last.sighting.region)
            if again and is_new(again, found):
                found.append(again)
    return found


def _shortest_sought(people: list[Person], smallest: float) -> float:
    heights = [np.median([g.sighting.height for g in p.glimpses]) for p in people if len(p.glimpses) > 1]
    return float(max([smallest, *(SHORTEST_COMPANY * height for height in heights)]))


def _cast(people: list[Person], looks: dict[int, Seconds], finder: Finder) -> list[Person]:
    """Settle who is who, and rank those who matter. `looks` has the time of each frame that was seen."""
    people = [one for person in _reunite(people) for one in _tell_apart(person, list(looks), finder.size[0])]
    people = [person for person in people if _is_real(person, finder)]
    people = sorted(people, key=lambda person: -person.prominence(finder.size))
    if people and len(people[0].glimpses) > 2:
        sparse = bool(np.diff(list(looks.values())).max() > SPARSE_LOOKS)
        people = [person for person in people if not _is_minor(person, people[0], sparse)]
    return people


def survey(pictures: Iterable[Picture], finder: Finder, smallest: float) -> Survey:
    """Find and rank the people in these pictures, down to `smallest` pixels tall."""
    people: list[Person] = []
    thumbnails, looks, size = dict[int, Array](), {}, finder.size
    working = fitted(size, max(SURVEY_PX, SMALLEST_SHOWN_PX * max(size) / smallest))
    scale = working[0] / size[0]

    def scouted(picture: Picture) -> tuple[Picture, Array, list[Region]]:
        thumbnails[picture.index] = picture.rgb(fitted(size, THUMBNAIL_PX))
        image = picture.rgb(working, for_networks=True)
        return picture, image, finder.first_proposals(image, scale)

    for picture, image, proposals in ahead(map(scouted, pictures)):
        known = _found_again(people, image, scale, picture.time, finder)
        found = finder.everyone(image, scale, proposals, known, _shortest_sought(people, smallest))
        glimpses = [
            Glimpse(picture.index, picture.time, s, outfit(image, scale, s), crop(image, scale, s.region))
            for s in found
        ]
        _assign(people, glimpses)
        looks[picture.index] = picture.time
    return Survey(_cast(people, looks, finder), thumbnails)


def _relit(earlier: Person, later: Person, thumbnails: dict[int, Array]) -> float:
    """Return how much lighter the scene is for the later person, if it is the same scene."""
    one, other = (thumbnails[person.glimpses[0].index].ravel() for person in (earlier, later))
    return float(other.mean() / one.mean()) if np.corrcoef(one, other)[0, 1] > SAME_SCENE else 1.0


def joined(shots: list[Survey], size: tuple[int, int]) -> Survey:
    """Make one survey of those of a clip's shots, taken in order."""
    people: list[Person] = []
    thumbnails = {index: image for shot in shots for index, image in shot.thumbnails.items()}
    for shot in shots:
        free = list(people)
        for person in shot.people:
            gaps = [
                unlikeness(person.outfit, earlier.outfit * _relit(earlier, person, thumbnails))
                for earlier in free
            ]
            if min(gaps, default=np.inf) < SAME_OUTFIT_ACROSS_A_CUT:
                free.pop(int(np.argmin(gaps))).glimpses += person.glimpses
            else:
                people.append(person)
    return Survey(sorted(people, key=lambda person: -person.prominence(size)), thumbnails)
