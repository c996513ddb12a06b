"""Read `cmu.npz`: `for name, points, rate in takes(path)`. Points are (frames, 27, 3), metres with Z up.

The motion is from the CMU Graphics Lab Motion Capture Database, mocap.cs.cmu.edu,
funded by NSF EIA-0196217.
"""

import json
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np

from refpipe.core.arrays import Array


def _parents() -> dict[str, str | None]:
    chains = [["pelvis", "spine", "chest", "neck", "head", "crown"]]
    for side in "LR":
        chains.append(["pelvis", *(f"{joint}.{side}" for joint in ("hip", "knee", "ankle", "ball", "tip"))])
        chains.append(["chest", *(f"{joint}.{side}" for joint in ("shoulder", "elbow", "wrist"))])
    # `face` is ahead of the head, `knuckle` along the hand, and `thumb` across it to the thumb's side.
    chains.append(["head", "face"])
    chains += [[f"wrist.{side}", f"{point}.{side}"] for side in "LR" for point in ("knuckle", "thumb")]
    return {"pelvis": None} | {child: parent for chain in chains for parent, child in pairwise(chain)}


PARENT = _parents()
JOINTS = list(PARENT)


def takes(path: Path) -> Iterator[tuple[str, Array, float]]:
    """The file holds each point's offset from its parent in millimetres, differenced over time."""
    with np.load(path) as stored:
        index, steps = json.loads(str(stored["index"])), stored["steps"]
    first = 0
    for name, take in index.items():
        points = steps[..., first : first + take["frames"]].cumsum(-1).transpose(2, 0, 1) / np.float32(1000)
        for number, parent in enumerate(PARENT.values()):
            if parent:
                points[:, number] += points[:, JOINTS.index(parent)]
        first += take["frames"]
        yield name, points.astype(np.float32), take["rate"]
