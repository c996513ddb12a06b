"""What an export is asked for, and what its animations are called."""

import itertools
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from refpipe.core.caution import Caution

# Neither GLB nor FBX can say that an animation loops. Godot loops one whose name ends so, and drops that.
LOOP = "-loop"
# It also loops these.
READ_AS_A_LOOP = re.compile(r"[-_](loop|loop_mode|cycle)[\d_\s]*$", re.IGNORECASE)


@dataclass(frozen=True)
class Baking:
    formats: tuple[str, ...]
    fps: float | None = None  # by default, that of the first result
    in_place: bool = False
    root_bone: bool = False


def animation_name(name: str, loops: bool) -> str:
    """Return a name that marks a loop as one, and nothing else."""
    return name + (LOOP if loops else "-once" * bool(READ_AS_A_LOOP.search(name)))


def names_apart(results: Sequence[tuple[str, Sequence[str]]]) -> tuple[list[str], list[Caution]]:
    """Name the actions of several results, each given with its title, so that no two are alike.

    Of those that clash, one that is a result by itself takes its title. The first set keeps its names, and
    a later one puts its title in front.
    """
    counts = Counter(name.casefold() for _, names in results for name in names)
    taken, given, changes = {name for name, count in counts.items() if count == 1}, [], []
    kept_by_a_set = {name.casefold() for _, names in results for name in names if names[1:]} - taken
    for title, name, is_of_a_set in ((t, name, bool(names[1:])) for t, names in results for name in names):
        new, folded = name, name.casefold()
        if is_of_a_set and folded in kept_by_a_set:
            kept_by_a_set.remove(folded)
        elif counts[folded] > 1:
            stem = f"{title}-{name}" if is_of_a_set else title
            offers = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
            new = next(offer for offer in offers if offer.casefold() not in taken | kept_by_a_set)
        taken.add(new.casefold())
        given.append(new)
        changes += [f"'{name}' of {title} is called '{new}'"] * (new != name)
    message = f"Several animations had one name, so {'; '.join(changes)}."
    advice = "To choose a name, rename the action or the result's folder."
    return given, [Caution("animation-renamed", message, advice)] * bool(changes)
