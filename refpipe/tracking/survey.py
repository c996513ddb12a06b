"""Who is in a clip? A look at a few frames, before following one person through all of them."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import islice, pairwise

import numpy as np
from scipy.optimize import linear_sum_assignment

from refpipe.core.arrays import Array, Seconds, norm
from refpipe.core.clip import Picture, fitted
from refpipe.core.track import pairs
from refpipe.tracking.appearance import OTHER_OUTFIT, OTHER_TOP, outfit, top_unlikeness, unlikeness
from refpipe.tracking.networks import Sighting, crop
from refpipe.tracking.search import BODY, Finder, apart

SURVEY_PX = 1920
THUMBNAIL_PX = 640
# Somebody with less than this share of the lead's presence in the clip is a passer-by.
MINOR = 0.08
# Between two looks, someone may go this many times as fast as they usually do,
HURRY = 2.0
# and is out of sight once their hips are this close to the picture's side, in their own heights.
EDGE = 0.25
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

    @property
    def outfit(self) -> Array:
        return np.asarray(np.median([glimpse.outfit for glimpse in self.glimpses], 0))

    def prominence(self, size: tuple[int, int]) -> float:
        """Add up how large they are in each look. Being cut by the frame counts heavily against."""
        shares = [g.sighting.inside(size)[[0, *BODY, *pairs("toe")]].mean() for g in self.glimpses]
        return float(
            sum(g.sighting.height * share**8 for g, share in zip(self.glimpses, shares, strict=True))
        )


@dataclass(frozen=True)
class Survey:
    people: list[Person]  # the most prominent first
    thumbnails: dict[int, Array]  # of the frames looked at, by index


def _strangeness(person: Person, glimpse: Glimpse) -> float:
    """Score how unlikely it is that a glimpse is of this person; above 1, it is not."""
    last = person.glimpses[-1]
    elapsed, expected = glimpse.time - last.time, last.sighting.hips
    if len(person.glimpses) > 1 and elapsed < 1.5:
        before = person.glimpses[-2]
        expected = expected + (expected - before.sighting.hips) / (last.time - before.time) * elapsed * 0.7
    reach = last.sighting.height * (0.4 + 3.0 * elapsed)
    growth = abs(np.log(glimpse.sighting.height / last.sighting.height)) / (0.5 + 0.6 * elapsed)
    clothes = min(unlikeness(glimpse.outfit, known) for known in (last.outfit, person.outfit))
    return float(
        norm(np.array([norm(glimpse.sighting.hips - expected) / reach, growth, clothes / OTHER_OUTFIT]))
    )


def _assign(people: list[Person], glimpses: list[Glimpse]) -> None:
    costs = np.array([[_strangeness(person, glimpse) for person in people] for glimpse in glimpses])
    owners = {}
    if costs.size:
        rows, columns = linear_sum_assignment(np.minimum(costs, 1.2))
        owners = {
            row: people[column] for row, column in zip(rows, columns, strict=True) if costs[row, column] < 1.2
        }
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
            # Two people who took turns to be missed are less likely than two who came one after the other.
            if (
                not together
                and unlikeness(person.outfit, other.outfit) < (0.6 if clear else 1) * OTHER_OUTFIT
            ):
                other.glimpses = sorted(other.glimpses + person.glimpses, key=lambda g: g.time)
                break
        else:
            joined.append(person)
    return joined


def _may_have_changed(before: Glimpse, after: Glimpse, speed: float, width: int) -> bool:
    """Say whether one person may have taken another's place between two looks that follow each other."""
    one, other = before.sighting, after.sighting
    reach = HURRY * speed * (after.time - before.time)
    to_the_edge = (max(min(s.hips[0], width - s.hips[0]) - EDGE * s.height, 0) for s in (one, other))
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
    needed = 1 if max(glimpse.sighting.height for glimpse in person.glimpses) > finder.size[1] / 3 else 2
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


def survey(pictures: Iterable[Picture], finder: Finder, smallest: float) -> Survey:
    """Find and rank the people in these pictures, down to `smallest` pixels tall."""
    people: list[Person] = []
    thumbnails, times, size = {}, [], finder.size
    working = fitted(size, max(SURVEY_PX, 150 * max(size) / smallest))
    scale = working[0] / size[0]
    for picture in pictures:
        image = picture.rgb(working, for_networks=True)
        known: list[Sighting] = []
        for person in people:  # the detector misses many whom the landmarker can hold on to
            last = person.glimpses[-1]
            again = (
                finder.confirm(image, scale, last.sighting.region) if picture.time - last.time < 1.1 else None
            )
            if again and all(apart(again, other) > 0.12 for other in known):
                known.append(again)
        heights = [np.median([g.sighting.height for g in p.glimpses]) for p in people if len(p.glimpses) > 1]
        found = finder.everyone(image, scale, known, max([smallest, *(0.7 * h for h in heights)]))
        glimpses = [
            Glimpse(picture.index, picture.time, s, outfit(image, scale, s), crop(image, scale, s.region))
            for s in found
        ]
        _assign(people, glimpses)
        times.append(picture.time)
        thumbnails[picture.index] = picture.rgb(fitted(size, THUMBNAIL_PX))
    looks = list(thumbnails)
    people = [one for person in _reunite(people) for one in _tell_apart(person, looks, size[0])]
    people = [person for person in people if _is_real(person, finder)]
    people = sorted(people, key=lambda person: -person.prominence(size))
    if people and len(people[0].glimpses) > 2:
        sparse = bool(np.diff(times).max() > SPARSE_LOOKS)
        people = [person for person in people if not _is_minor(person, people[0], sparse)]
    return Survey(people, thumbnails)
