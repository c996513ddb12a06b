"""What `--prop` may name: the stock shapes, and the objects in the rig's file."""

import difflib
import json
import os
from functools import cached_property

from refpipe.core.errors import UsageError
from refpipe.core.props import FORMS, OWN, THINGS_VARIABLE, Thing
from refpipe.pipeline.project import Project
from refpipe.results.storage import converter

STOCK = {str(form): Thing(form, form) for form in FORMS}
MOST_LISTED = 40


class Things:
    """Blender is asked only once one of the animator's own objects is named."""

    def __init__(self, project: Project) -> None:
        self._project = project

    @cached_property
    def _own(self) -> dict[str, Thing] | None:
        if self._project.leg is not None:
            found = self._project.blender.ask(lambda session: session.things())
        elif told := os.environ.get(THINGS_VARIABLE):
            found = converter.structure(json.loads(told), tuple[Thing, ...])
        else:
            return None
        return {thing.name: thing for thing in found}

    def named(self, name: str) -> Thing:
        if name in STOCK:
            return STOCK[name]
        stock = f"The stock props are {', '.join(STOCK)}."
        if self._own is None:
            raise UsageError(
                f"{name} names an object in your rig's file, but this run is on the mannequin.",
                f"Give the file that holds it with --rig. {stock}",
            )
        if name not in self._own:
            nearest = difflib.get_close_matches(name, self._own, MOST_LISTED, 0)
            listed = ", ".join(nearest) + " and more" * (len(self._own) > MOST_LISTED)
            raise UsageError(
                f"Your rig's file has no object called '{name.removeprefix(OWN)}' that a hand can hold.",
                f"It has {listed or 'none'}. A skinned or linked mesh cannot be held. {stock}",
            )
        return self._own[name]
