"""Tell the command of this file's objects. It blocks on the mannequin, so it cannot see them itself."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict

from refpipe.blender.rigs.protocol import Rig
from refpipe.blender.scene.things import things_beside
from refpipe.core.props import OWN, THINGS_VARIABLE
from refpipe.results.result import Result


@contextmanager
def things_told(rig: Rig, result: Result, correction: str) -> Iterator[None]:
    """A command that starts inside this knows each object that the result, or a new correction, names."""
    said = " ".join([correction, *result.settings.get("prop", ())])
    things = [thing for thing in things_beside(rig) if thing.name in said] if OWN in said else []
    os.environ[THINGS_VARIABLE] = json.dumps(list(map(asdict, things)))
    try:
        yield
    finally:
        del os.environ[THINGS_VARIABLE]
