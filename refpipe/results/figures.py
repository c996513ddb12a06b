"""A character's skin at a run of frames, as Blender evaluated it."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from refpipe.core.arrays import Array
from refpipe.core.motion import Camera


@dataclass(frozen=True)
class Figures:
    points: Array  # (frames, points, 3) in the world
    triangles: Array  # (triangles, 3)
    colours: Array  # (triangles, 3) sRGB
    camera: Camera  # at each frame


def save_figures(path: Path, figures: Figures) -> None:
    camera = figures.camera
    np.savez(
        path,
        figures.points,
        figures.triangles,
        figures.colours,
        camera.position,
        camera.rotation,
        camera.focal,
    )


def load_figures(path: Path) -> Figures:
    with np.load(path) as stored:
        points, triangles, colours, *camera = (stored[name] for name in stored.files)
    return Figures(points, triangles, colours, Camera(*camera))
