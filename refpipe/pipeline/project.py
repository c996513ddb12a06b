"""The animator's project: a Blender that is getting its rig ready. Light to import, so that it
starts first.
"""

from functools import cached_property

from refpipe.core.blocking import exact_rate
from refpipe.core.skeleton import Body
from refpipe.results.answers import Character
from refpipe.runtime.blender import BlenderProcess
from refpipe.runtime.cache import cache_for
from refpipe.settings.model import Common

DEFAULT_FPS = 24.0


class Project:
    def __init__(self, blender: BlenderProcess, settings: Common) -> None:
        self.blender, self._fps = blender, settings.fps
        rig_file, armature = settings.rig_file
        self._has_character = rig_file is not None
        self._started = blender.send(
            lambda session: session.start(rig_file, armature, settings.bone_map, cache_for("mannequins"))
        )

    def expect(self, body: Body) -> None:
        """Have the mannequin made now, if there is to be one, while there is other work to do."""
        if not self._has_character:
            self.blender.send(lambda session: session.expect(body))  # keying reports any failure

    @cached_property
    def character(self) -> Character:
        """What Blender found in the rig's file. This waits for it."""
        return self._started()

    @property
    def fps(self) -> float:
        """The project's rate. Asking also makes a faulty rig fail now, before any tracking."""
        scene_fps = self.character.fps if self._has_character else None
        return float(exact_rate(self._fps or scene_fps or DEFAULT_FPS))

    @property
    def leg(self) -> float | None:
        """The length of the legs of the user's rig, if there is one."""
        return self.character.leg if self._has_character else None
