"""Find who is in a clip, trying harder while nobody is found."""

from dataclasses import dataclass, replace

import numpy as np

from refpipe.core.arrays import Array
from refpipe.core.errors import FootageError
from refpipe.core.filmed.clip import Clip
from refpipe.core.filmed.track import SHORTEST_STRETCH, turned_pixels
from refpipe.footage.decode import pictures
from refpipe.review.raster import png
from refpipe.review.sheet import people_picture
from refpipe.tracking.people.search import Finder, is_close_up
from refpipe.tracking.people.survey import Survey, joined, survey

# A look costs as much as tracking several frames, so they are few: one this often, within these bounds.
SECONDS_A_LOOK, FEWEST_LOOKS, MOST_LOOKS = 0.6, 4, 10
# The shortest person to seek, as a share of the picture's shorter side. Seeking smaller ones takes longer.
USUAL_SMALLEST, SMALLEST_TURNED, SMALLEST, SMALLEST_PASSER_BY = 0.16, 0.25, 0.06, 0.3
SMALLEST_PX = 55  # below this the landmarks are noise
QUICK_LOOKS = 3  # for a try that will probably fail
# Somebody who is there only briefly is sought this often, in seconds, up to this many times.
PASSER_BY_SECONDS, PASSER_BY_LOOKS = 1.5, 120


@dataclass(frozen=True)
class _Search:
    turns: int
    looks: int
    smallest: float


def _look(clip: Clip, indices: Array, finder: Finder, search: _Search) -> Survey:
    clip, times = clip.turned(search.turns), clip.times[indices]
    evenly = times[0] + (np.arange(search.looks) + 0.5) / search.looks * np.ptp(times)
    chosen = np.unique(indices[abs(times - evenly[:, None]).argmin(1)])
    smallest_px = max(search.smallest * min(clip.size), SMALLEST_PX)
    cast = survey(pictures(clip, chosen), finder.of_size(clip.size), smallest_px)
    if not search.turns:
        return cast
    # A head and shoulders are easily imagined, so in a turned picture only more of a body is believed.
    whole = [one for one in cast.people if not all(is_close_up(g.sighting, clip.size) for g in one.glimpses)]
    return replace(cast, people=whole)


def _searches(seconds: float) -> list[_Search]:
    """The detector is best at upright bodies, so one that lies or hangs may show only in a turned picture."""
    usual = _Search(0, int(np.clip(seconds / SECONDS_A_LOOK, FEWEST_LOOKS, MOST_LOOKS)), USUAL_SMALLEST)
    turned = [_Search(turns, QUICK_LOOKS, SMALLEST_TURNED) for turns in (1, 3, 2)]
    searches = [usual, *turned, _Search(0, QUICK_LOOKS, SMALLEST)]
    if seconds > PASSER_BY_SECONDS * usual.looks:
        searches.append(
            _Search(0, int(min(seconds / PASSER_BY_SECONDS, PASSER_BY_LOOKS)), SMALLEST_PASSER_BY)
        )
    return searches


def find_people(clip: Clip, indices: Array, finder: Finder) -> tuple[int, Survey]:
    """Return the quarter turns under which the detector could see anybody, and who is there."""
    searches = _searches(clip.times[indices[-1]] - clip.times[indices[0]])
    usual = searches[0]
    for search in searches:
        cast = _look(clip, indices, finder, search)
        if cast.people and search.looks < usual.looks:
            thorough = _Search(search.turns, usual.looks, min(search.smallest, usual.smallest))
            again = _look(clip, indices, finder, thorough)
            return search.turns, again if again.people else cast
        if cast.people:
            return search.turns, cast
    raise FootageError(
        f"Nobody was found in {clip.path}.",
        "Film one person, whole in the frame, well lit and at least a fifth of its height. If the picture is "
        "on its side, pass --rotate.",
    )


def people_of_shots(clip: Clip, shots: list[Array], finder: Finder, known: Survey) -> Survey:
    """Survey each shot alone, since the looks at a whole clip may take two people for one, or miss a shot."""
    shortest = min(glimpse.sighting.height for person in known.people for glimpse in person.glimpses)
    smallest, casts = min(USUAL_SMALLEST, shortest / min(clip.size) / 2), []
    for shot in shots:
        if len(shot) and (seconds := np.ptp(clip.times[shot])) >= SHORTEST_STRETCH:
            casts.append(_look(clip, shot, finder, replace(_searches(seconds)[0], smallest=smallest)))
    return cast if (cast := joined(casts, clip.size)).people else known


def numbered_people(cast: Survey, size: tuple[int, int], quarters: int) -> Array | None:
    """Return a PNG of the numbered picture, turned upright, if there are several people."""
    best = [max(person.glimpses, key=lambda g: g.sighting.inside(size).sum()) for person in cast.people]
    if len(best) < 2:
        return None
    thumbnails = {index: np.rot90(image, -quarters).copy() for index, image in cast.thumbnails.items()}
    boxes = [(g.index, turned_pixels(g.sighting.points, size, quarters)) for g in best]
    return np.frombuffer(
        png(people_picture(thumbnails, boxes, size[::-1] if quarters % 2 else size)), np.uint8
    )
