"""The animator's project: a Blender that is getting its rig ready. Light to import, so that it
starts first.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from refpipe.core.blocking import exact_rate
from refpipe.core.errors import UsageError
from refpipe.core.skeleton import Body
from refpipe.results.answers import Character
from refpipe.runtime.blender import BlenderProcess
from refpipe.runtime.cache import cache_for
from refpipe.settings.corrections import KINDS
from refpipe.settings.model import Common, split_rig
from refpipe.settings.words import OBJECT

DEFAULT_FPS = 24.0


def _objects_named(settings: Common) -> list[str]:
    targets = (KINDS["touch"].read(str(touch)).words[1] for touch in getattr(settings, "touch", ()))
    touched = [target.removeprefix(OBJECT) for target in targets if target.startswith(OBJECT)]
    return [*filter(None, [settings.ground]), *touched]


def _needs_a_file(objects: list[str]) -> UsageError:
    what = f"'{objects[0]}' is an object" if objects else "--into and --parts key into an action"
    return UsageError(
        f"{what} in your rig's file, but this run is on the mannequin, whose scene is empty.",
        "Give the file of your shot with --rig. An earlier result's blocking.blend will do.",
    )


def _start(
    blender: BlenderProcess, file: Path | None, armature: str | None, bone_map: Path | None
) -> Callable[[], Character]:
    return blender.send(lambda session: session.start(file, armature, bone_map, cache_for("mannequins")))


class Project:
    def __init__(self, blender: BlenderProcess, settings: Common) -> None:
        self.blender, self._fps = blender, settings.fps
        rig_file, armature = settings.rig_file
        self._has_character = rig_file is not None
        into, objects = (settings.into or "" if settings.keys_into else None), _objects_named(settings)
        needs_the_shot = (settings.keys_into or bool(objects)) and not settings.defer_shot
        if needs_the_shot and rig_file is None:
            raise _needs_a_file(objects)
        self.rigs = [split_rig(rig) for rig in settings.rigs]
        # The others' files are opened now only so that a faulty one fails before any tracking.
        self._tried = [_start(blender, *rig, None) for rig in self.rigs[1:] if rig[0] and rig != self.rigs[0]]
        self._started = _start(blender, rig_file, armature, settings.bone_map)
        self._checked = (
            blender.send(lambda session: session.check_shot(into, objects, settings.controls))
            if needs_the_shot
            else None
        )

    def expect(self, body: Body) -> None:
        """Have the mannequin made now, if there is to be one, while there is other work to do."""
        if not self._has_character:
            self.blender.send(lambda session: session.expect(body))  # keying reports any failure

    @cached_property
    def character(self) -> Character:
        """What Blender found in the rig's file. This waits for it."""
        rates = [tried().fps for tried in self._tried]
        character = self._started()
        character = replace(character, fps=character.fps or next(iter(rates), None))
        if self._checked:
            self._checked()
        return character

    @property
    def fps(self) -> float:
        """The project's rate. Asking also makes a faulty rig fail now, before any tracking."""
        scene_fps = self.character.fps if self._has_character or self._tried else None
        return float(exact_rate(self._fps or scene_fps or DEFAULT_FPS))

    @property
    def leg(self) -> float | None:
        """The length of the legs of the user's rig, if there is one."""
        return self.character.leg if self._has_character else None
