"""Keep hands, knees, seat and back in place between the keys of a spline pass, by adding breakdowns."""

from collections.abc import Iterator
from typing import Any

import bpy
import numpy as np

from refpipe.blender.keying.performance import Performance
from refpipe.blender.keying.shown import LIMB_JOINTS, Shown
from refpipe.blender.rigs.protocol import Rig
from refpipe.body.flesh import FLESH
from refpipe.body.props import line_of
from refpipe.body.surfaces import surface_of
from refpipe.core.arrays import Array, Seconds, interpolate, norm
from refpipe.core.contacts import Anchor, Contact, OtherPart, Partner, Span, covered, joint_of
from refpipe.core.skeleton import Body, sided

# In legs: how far a held joint may drift, and how far any joint may sink into its own flesh at the floor.
DRIFT, SINK = 0.003, 0.015
DECLARED_DRIFT = 0.004  # metres, on a character of any size. Two frames may be off in opposite ways
STRAY = np.radians(8)  # of a stick, from its line
FINGERS_CLOSE: Seconds = 0.15
NEAR_THE_FLOOR = 0.25
# Hands that were found to grip may part this many times as far as a held joint may drift.
GRIP_SLACK = 4
TOUCH_SLACK = 3  # and each of two performers who were found to touch


def _changes_of_shape(performance: Performance) -> Iterator[int]:
    """Yield frames that keep a shape of hand to its span. Beyond them the fingers open and close."""
    blocking = performance.blocking
    for shape in performance.motion.said_shapes:
        if frames := blocking.frames_within(shape.start, shape.end):
            closes = round(FINGERS_CLOSE * blocking.timeline.fps)
            near = [frames[0] - closes, *frames, frames[1] + closes]
            yield from (frame for frame in near if blocking.keys[0].frame < frame < blocking.keys[-1].frame)


def contact_ends(performance: Performance) -> set[int]:
    """Return the frames on which a contact, or a shape that the animator gave a hand, starts or ends."""
    spans = (performance.blocking.frames_within(one.start, one.end) for one in performance.holds)
    return {frame for span in spans for frame in span or ()} | set(_changes_of_shape(performance))


def _suspects(performance: Performance) -> Array:
    """Return the frames on which something rests or is held, or more than the feet is near the floor."""
    blocking, motion = performance.blocking, performance.motion
    frames = np.arange(blocking.keys[0].frame, blocking.keys[-1].frame + 1)
    times, at = blocking.time_of(frames), motion.joints()
    lowest = np.min([at[joint][:, 2] for joint in LIMB_JOINTS if not joint.startswith("ankle")], 0)
    low = np.interp(times, motion.times, lowest) < performance.floor + NEAR_THE_FLOOR * motion.body.leg
    busy = covered([*performance.holds, *motion.props], times)
    return frames[np.convolve(low | busy, np.ones(3), "full")[1:-1] > 0]


def played(rig: Rig, performance: Performance, frames: Array) -> Shown:
    return Shown.of(rig, map(bpy.context.scene.frame_set, frames.tolist()), performance.removed(frames))


def _within(performance: Performance, span: Span, frames: Array) -> Array:
    first, last = performance.blocking.frames_within(span.start, span.end) or (0, -1)
    return np.flatnonzero((frames >= first) & (frames <= last))


def _sinking(performance: Performance, shown: Shown) -> Array:
    leg = performance.motion.body.leg
    heights = [shown.at[joint][:, 2] - FLESH[joint[:-2]] * leg for joint in LIMB_JOINTS]
    heights += [shown.at[joint][:, 2] for joint in sided(("fingers",))]
    return np.asarray((performance.floor - np.min(heights, 0)) / (SINK * leg))


def kept_by(contact: Contact[Any], body: Body, shown: Shown) -> Array:
    """Return (frames, k, 3 or 1): what a contact keeps the same."""
    at, target = shown.at, contact.target
    if isinstance(target, OtherPart):
        apart = norm(at[contact.joint] - at[joint_of(target.part)])
        return apart[:, None, None] / (1 if contact.declared else GRIP_SLACK)
    if not isinstance(target, Anchor):
        return at[contact.joint][:, None]
    surface = surface_of(body, target.part)
    points = [at[contact.joint]]
    if contact.kind == "hand" and target.part.startswith(
        "hand"
    ):  # its palm must not turn off a handle either
        points.append((points[0] + at[f"fingers.{contact.side}"]) / 2)
    return np.stack([surface.offset(at, shown.pose, point) * surface.sizes for point in points], 1)


def _straying(off: Array, frames: Array, keyed: set[int]) -> Array:
    """Return how far a stick is off its line, beyond what its keys are: the animator may have posed those."""
    is_key = np.isin(frames, list(keyed))
    return norm(off - interpolate(frames, frames[is_key], off[is_key])) if is_key.any() else norm(off)


def _faults(rig: Rig, performance: Performance, frames: Array, keyed: set[int]) -> Array:
    """Return the worst fault on each frame, where 1 is bearable."""
    motion, shown = performance.motion, played(rig, performance, frames)
    faults = _sinking(performance, shown)
    for one in performance.holds:
        kept = kept_by(one, motion.body, shown)[inside := _within(performance, one, frames)]
        drift = min(DRIFT * motion.body.leg, DECLARED_DRIFT / rig.rest.metres if one.declared else np.inf)
        if isinstance(one.target, Partner):  # each keeps to the path on which it meets the other
            path = interpolate(
                performance.blocking.time_of(frames[inside]), motion.times, motion.joints()[one.joint]
            )
            astray = _straying(kept[:, 0] - path, frames[inside], keyed) / (
                1 if one.declared else TOUCH_SLACK
            )
            faults[inside] = np.maximum(faults[inside], astray / drift)
            continue
        faults[inside] = np.maximum(faults[inside], norm(kept - kept[:1]).max(1) / drift)
    for prop in (prop for prop in motion.props if prop.form == "stick"):
        inside = _within(performance, prop, frames)
        off = line_of(prop, shown.pose) - line_of(prop, motion.at(performance.blocking.time_of(frames)))
        faults[inside] = np.maximum(faults[inside], _straying(off[inside], frames[inside], keyed) / STRAY)
    return faults


def frames_astray(rig: Rig, performance: Performance, keyed: set[int]) -> set[int]:
    """Play the action, and return the worst frame between each two keys that let a contact slip, a joint
    sink or a stick stray.
    """
    if not len(frames := _suspects(performance)):
        return set()
    faults = _faults(rig, performance, frames, keyed)
    is_still = [performance.blocking.is_held(f) and not performance.drifts_on(f) for f in frames.tolist()]
    is_free = ~(np.isin(frames, list(keyed)) | is_still)
    gaps, astray = np.searchsorted(sorted(keyed), frames), set()
    for gap in np.unique(gaps[is_free & (faults > 1)]):
        inside = np.flatnonzero(is_free & (gaps == gap))
        astray.add(int(frames[inside[faults[inside].argmax()]]))
    return astray
