"""A Blender that is getting ready to key one rig. Light to import, so that it can start first."""

from typing import Any

from refpipe.runtime.blender import BlenderProcess
from refpipe.settings.model import Common

DEFAULT_FPS = 24.0


class Studio:
    def __init__(self, blender: BlenderProcess, settings: Common) -> None:
        self.blender, self._settings = blender, settings
        self._answer: dict[str, Any] | None = None
        rig_file, armature = settings.rig_file
        blender.send("start", rig_file=rig_file, armature=armature, bone_map=settings.bone_map)

    def ready(self) -> dict[str, Any]:
        """Wait for Blender, and return what it found in the rig's file."""
        if self._answer is None:
            self._answer = self.blender.answer()
        return self._answer

    def _from_rig(self, name: str) -> float | None:
        return float(self.ready()[name]) if self._settings.rig_file[0] else None

    @property
    def fps(self) -> float:
        """The project's rate. Asking also makes a faulty rig fail now, before any tracking."""
        scene_fps = self._from_rig("fps")
        return self._settings.fps or scene_fps or DEFAULT_FPS

    @property
    def leg(self) -> float | None:
        """The length of the legs of the user's rig, if there is one."""
        return self._from_rig("leg")
