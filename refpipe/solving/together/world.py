"""Put performers who were solved alone before one camera, on one floor, each at their own size.

Alone, each is given the same legs, so a smaller one seems further away. Scaling them about the camera changes
nothing in the picture, and only one scale has them stand on the same floor and reach what they touch.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from refpipe.body.together.beside import is_present
from refpipe.core.arrays import Array, interpolate, norm, smooth, unit
from refpipe.core.motion import Motion
from refpipe.core.rotations import UP, between, facing_of, heading, inverse, nearest
from refpipe.core.scene import Camera, Scene

# In metres: how far off the floor under a performer may be, if their feet are seen and if they are not.
FLOOR_DOUBT = {"full": 0.05, "upper": 0.15}
# Two adults differ in size by about this share. One who looks far smaller may be any size, as a child is.
SIZES_DIFFER = 0.07
LOWEST_CAMERA = 0.05  # metres
TRAVELS = 0.3  # metres: a camera that moves further is not on a tripod
CAMERA_BLUR = 0.3  # seconds


@dataclass(frozen=True)
class Ratio:
    """Evidence that one performer, by their place in the cast, is this many times as large as another."""

    one: int
    other: int
    times: float
    doubt: float  # as a share


def _turn_to(lead: Scene, scene: Scene) -> Array:
    """Return the turn from one's world to the lead's, which the camera that saw both gives."""
    times = scene.lead.times[is_present(lead.lead, scene.lead.times)]
    return nearest(
        (lead.cameras[0].at(times).rotation @ inverse(scene.cameras[0].at(times).rotation)).mean(0)
    )


def _underfoot(motion: Motion) -> Array:
    return np.asarray(motion.pose.hips * [1, 1, 0])


def _eye(scene: Scene, times: Array) -> Array:
    return interpolate(times, scene.cameras[0].times, scene.cameras[0].position)


def _sizes(count: int, ratios: Sequence[Ratio]) -> Array:
    """Return the likeliest size of each, against the lead's."""
    rows = np.array([(np.eye(count)[one.one] - np.eye(count)[one.other]) / one.doubt for one in ratios])
    logs = np.linalg.lstsq(rows[:, 1:], [np.log(one.times) / one.doubt for one in ratios], rcond=None)[0]
    return np.asarray(np.exp([0, *logs]))


def _travels(scene: Scene) -> bool:
    return bool(norm(np.ptp(scene.cameras[0].position, axis=0)) > TRAVELS)


def _whole_camera(scenes: Sequence[Scene], turns: Sequence[Array], lift: Array) -> Camera:
    """Return the lead's camera, and another's for as long as the lead is out of sight."""
    times, turned = np.zeros(0), np.zeros((0, 3, 3))
    for number, (scene, turn) in enumerate(zip(scenes, turns, strict=True)):
        own = scene.cameras[0].at(scene.lead.times)
        known = np.any([is_present(one.lead, own.times) for one in scenes[:number]], 0) if number else False
        new = ~np.broadcast_to(known, own.times.shape)
        times, turned = np.append(times, own.times[new]), np.concatenate([turned, turn @ own.rotation[new]])
    order = np.argsort(times)
    camera = scenes[0].cameras[0].at(times[order])
    if not all(map(_travels, scenes)):
        camera = replace(camera, position=np.broadcast_to(camera.position.mean(0), camera.position.shape))
    return replace(camera.moved(lift), rotation=turned[order])


def in_one_world(scenes: Sequence[Scene], known: Sequence[Ratio] = ()) -> Scene:
    """The lead keeps their size and their place. Each must be seen with the lead for a while."""
    lead = scenes[0]
    turns = [_turn_to(lead, scene) for scene in scenes]
    levelling = between(unit(np.mean([turn @ UP for turn in turns], 0)), UP)
    turns = [levelling @ turn for turn in turns]
    alone = [(_underfoot(scene.lead) - _eye(scene, scene.lead.times)).mean(0) for scene in scenes]
    floors = np.array([turn @ way for turn, way in zip(turns, alone, strict=True)])
    heights, ratios = np.maximum(-floors[:, 2], LOWEST_CAMERA), list(known)
    for number, scene in enumerate(scenes[1:], 1):
        doubt = max(FLOOR_DOUBT[one.lead.framing] for one in (lead, scene)) / heights[[0, number]].min()
        seen = heights[0] / heights[number]
        ratios += [
            Ratio(number, 0, seen, doubt),
            Ratio(number, 0, 1, np.hypot(SIZES_DIFFER, np.log(seen) / 2)),
        ]
    sizes = _sizes(len(scenes), ratios)
    lift = alone[0] - [*floors[0, :2], (sizes * floors[:, 2]).mean()]
    camera, performers = _whole_camera(scenes, turns, lift), [lead.lead]
    for scene, turn, size, floor, own in list(zip(scenes, turns, sizes, floors, alone, strict=True))[1:]:
        turned, times = scene.placed(float(heading(turn)), scale=float(size)), scene.lead.times
        leaning = size * (floor - facing_of(turn) @ own)
        shift = (camera.at(times).position - _eye(turned, times) + leaning) * [1, 1, 0]
        motion = turned.lead.placed(offset=shift.mean(0))
        if all(map(_travels, scenes)):  # each one's steps have given the camera a path of its own
            drift = smooth(shift - shift.mean(0), CAMERA_BLUR / motion.step)
            motion = replace(motion, pose=motion.pose.moved(drift))
        performers.append(motion)
    return Scene(tuple(performers), (camera, *lead.cameras[1:]))
