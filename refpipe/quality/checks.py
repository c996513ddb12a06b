"""Gather the keys' doubts into a few stretches, each with a reason, worst first."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from refpipe.core.arrays import Array, dot, unit
from refpipe.core.blocking import Blocking, DoubtedStretch, Key
from refpipe.core.filmed.sighting import Sighting, joints_of
from refpipe.core.motion import DOUBT_LIMIT, DOUBTED_PARTS, Motion
from refpipe.core.scene import Camera, Scene
from refpipe.core.skeleton import OTHER, SIDES

OFF_THE_PICTURE = 0.03  # of the body's height: a limb that misses its landmarks by more is to be checked
HIDDEN = 0.5  # the visibility under which a joint is not seen
END_ON = 0.7  # the sine of the angle from which a bone points along the view
IN_PROFILE = 0.6  # and that from which one shoulder is behind the other
PLAINLY = 0.9  # a stretch is cut where its level passes this, so that its worst keys stand out
QUIET = 0.3  # the level of a far arm that is merely hidden, which the footage could not have shown
FINGERS = "the hand is hard to read"  # which matters less than any limb that is in doubt
FAR_ARM = "the far arm is hidden behind the body"
WHOLLY_MISSES = "the body as a whole is off the performer in the picture"
MISSES = "it misses the performer in the picture"


@dataclass(frozen=True)
class _Finding:
    key: Key
    level: float
    reason: str


class _Reasons:
    """Why a part is doubted at a sample."""

    def __init__(self, motion: Motion, camera: Camera, sighting: Sighting) -> None:
        self.motion, self.sighting, self.at = motion, sighting, motion.joints()
        self.sight = camera.sight(motion.times, self.at["hips"])

    def _depth(self, start: str, end: str, now: int) -> float:
        return float(dot(unit(self.at[end][now] - self.at[start][now]), self.sight[now]))

    def _is_far_and_free(self, arm: str, now: int) -> bool:
        side, time = SIDES[arm.endswith("R")], float(self.motion.times[now])
        is_busy = any(
            one.involves(f"hand.{side}") and one.overlaps(time, time) for one in self.motion.contacts
        )
        return self._depth(f"shoulder.{OTHER[side]}", f"shoulder.{side}", now) > IN_PROFILE and not is_busy

    def of(self, part: str, now: int) -> str:
        if part == "trunk":
            return "the pose as a whole is hard to read"
        limb = part.replace("hand", "arm")
        root, middle, last = joints_of(limb)
        if self.sighting.outside(last)[now]:
            return "it is out of the picture"
        time = float(self.motion.times[now])
        if part != limb and any(prop.overlaps(time, time) for prop in self.motion.props):
            return "the way that its prop points is a guess"
        if part != limb:
            return FINGERS
        if min(self.sighting.shown(joint)[now] for joint in (middle, last)) < HIDDEN:
            return FAR_ARM if limb.startswith("arm") and self._is_far_and_free(limb, now) else "it is hidden"
        if max(abs(self._depth(root, middle, now)), abs(self._depth(middle, last, now))) > END_ON:
            return "it points along the view, and may point the other way"
        return "its depth is a guess"


def _findings(
    part: str, keys: list[Key], motion: Motion, misses: Array, why: _Reasons
) -> Iterator[_Finding | None]:
    for key in keys:
        now = int(abs(motion.times - key.pose_time).argmin())
        level = max(motion.doubt[now, DOUBTED_PARTS.index(part)], DOUBT_LIMIT) * (part in key.doubts)
        off = min(DOUBT_LIMIT * np.sqrt(misses[now] / OFF_THE_PICTURE), 1.0)
        reason = why.of(part, now) if level else ""
        level = {FAR_ARM: QUIET, FINGERS: DOUBT_LIMIT}.get(reason, level)
        if off > max(level, DOUBT_LIMIT):
            yield _Finding(key, float(off), WHOLLY_MISSES if part == "trunk" else MISSES)
        elif level:
            yield _Finding(key, float(level), reason)
        elif part == "trunk" and key.doubtful and not key.doubts:
            yield _Finding(key, DOUBT_LIMIT, why.of(part, now))
        else:
            yield None


def _check(part: str, found: list[_Finding]) -> DoubtedStretch:
    level = round(float(np.mean([one.level for one in found])), 2)
    return DoubtedStretch(
        part, found[0].key.frame, found[-1].key.frame, level, max(found, key=lambda one: one.level).reason
    )


def with_checks(
    blocking: Blocking,
    scene: Scene,
    sighting: Sighting,
    misses: dict[str, Array],
    posed: Collection[int] = (),
) -> Blocking:
    """List what to look at, from the doubts and each limb's `misses`. The `posed` frames are left out."""
    motion, why, checks = scene.lead, _Reasons(scene.lead, scene.cameras[0], sighting), []
    keys = [key for key in blocking.keys if key.frame not in posed]
    for part in DOUBTED_PARTS:
        off = misses.get(part, np.zeros(len(motion.times)))
        findings = list(_findings(part, keys, motion, off, why))
        if hidden := [one for one in findings if one and one.reason == FAR_ARM]:
            checks.append(_check(part, hidden))
        loud = (one if one and one.reason != FAR_ARM else None for one in findings)
        for is_plain, run in groupby(loud, lambda one: one and one.level >= PLAINLY):
            checks += [] if is_plain is None else [_check(part, list(filter(None, run)))]
    return replace(
        blocking, checks=tuple(sorted(checks, key=lambda one: (-one.level, one.start - one.end, one.start)))
    )
