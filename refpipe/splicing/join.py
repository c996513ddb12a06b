"""Put stretches of takes end to end, each with its own keys and its own camera."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from refpipe.core.arrays import Array, norm
from refpipe.core.blocking import Action, Blocking, DoubtedStretch, Hold, Key, Timeline
from refpipe.core.motion import Motion
from refpipe.core.rotations import UP
from refpipe.core.scene import Camera, Scene
from refpipe.core.skeleton import SIDES, Side
from refpipe.splicing.bridge import cut
from refpipe.splicing.ends import level_at
from refpipe.splicing.seam import seamed
from refpipe.splicing.stretch import Stretch, TooShort, played
from refpipe.splicing.takes import Take, unrolled, with_feet_aimed, with_own_hands

APART = 2  # frames: a key that is nearer than this to another would show nothing new
A_STRIDE = 0.4  # legs: a made-up step that is longer than this is keyed as a step of a walk is


@dataclass(frozen=True)
class Piece:
    """A stretch in its place."""

    stretch: Stretch
    camera: Camera  # placed as its body was, at the stretch's own times
    delay: int  # the frame of the splice that the stretch's frame zero is on
    start: int  # in frames of the splice
    end: int
    haste: float = 0.0  # of the seam before it
    steps: tuple[Side, ...] = ()  # the feet that land in that seam, in turn

    @property
    def frames(self) -> Array:
        return np.arange(self.start, self.end + 1)

    def in_take(self, frames: Array | int) -> Array:
        return self.stretch.in_take(frames - self.delay)

    def from_take(self, frames: Array | float) -> Array:
        return self.stretch.from_take(frames) + self.delay

    def shown(self, first: int, last: int) -> tuple[int, int] | None:
        """Return the frames that show any of a span of the take's."""
        start, end = np.rint(self.from_take(np.array([first, last]))).astype(int).tolist()
        return (
            (max(start, self.start), min(end, self.end)) if start <= self.end and end >= self.start else None
        )


@dataclass(frozen=True)
class Spliced:
    scene: Scene
    blocking: Blocking
    pieces: tuple[Piece, ...]

    @property
    def stops(self) -> list[int]:
        """The frame after each piece and the seam that follows it."""
        return [*(piece.start for piece in self.pieces[1:]), self.pieces[-1].end + 1]


def _own_keys(piece: Piece, outer: tuple[int, int], motion: Motion, timeline: Timeline) -> Iterator[Key]:
    """Yield the take's keys, and one at each cut. The `outer` ends need one only between two keys."""
    own = {frame + piece.delay: key for frame, key in piece.stretch.keys.items()}
    keys = {frame: key for frame, key in own.items() if piece.start <= frame <= piece.end}
    for frame in (piece.start, piece.end):
        following = next((key for place, key in own.items() if place >= frame), None)
        is_at_a_seam = frame not in outer
        if frame not in keys and (not keys or is_at_a_seam or min(own) < frame < max(own)):
            time, is_held = float(timeline.time(frame)), following and following.kind == "hold"
            key = Key.of(motion, frame, time, "hold" if is_held else "extreme", time)
            keys[frame] = key if is_held else replace(key, role="breakdown" if is_at_a_seam else "pose")
    posed = None
    for frame, key in sorted(keys.items()):
        time = float(timeline.time(frame))
        if key.kind == "hold" and posed is None:
            key = replace(key, kind="extreme", role="pose")
        posed = posed if key.kind == "hold" and posed is not None else time
        yield replace(key, frame=frame, time=time, pose_time=posed)


def _made_up_keys(start: int, end: int, motion: Motion, timeline: Timeline) -> list[Key]:
    """Key each step between two frames: where it lands, and half way there."""
    keys, (first, last) = dict[int, Key](), timeline.time(np.array([start, end]))
    for side in SIDES:
        for left, landed in pairwise(plant for plant in motion.plants if plant.side == side):
            is_stride = norm(np.subtract(landed.target.ball, left.target.ball)) > A_STRIDE * motion.body.leg
            middle = (max(left.end, first) + min(landed.start, last)) / 2
            for frame in (int(np.ceil(timeline.frame(landed.start))), timeline.nearest_frame(middle)):
                if start < frame < end and all(abs(frame - other) >= APART for other in (start, end, *keys)):
                    time = float(timeline.time(frame))
                    key, lands = (
                        Key.of(motion, frame, time, "extreme", time),
                        is_stride and time >= landed.start,
                    )
                    if left.end < last and landed.start > first:
                        keys[frame] = (
                            replace(key, kind="contact", side=side)
                            if lands
                            else replace(key, role="breakdown")
                        )
    return list(keys.values())


def _blocking(pieces: Sequence[Piece], motion: Motion, timeline: Timeline) -> Blocking:
    outer = pieces[0].start, pieces[-1].end
    keys = [key for piece in pieces for key in _own_keys(piece, outer, motion, timeline)]
    keys += [key for a, b in pairwise(pieces) for key in _made_up_keys(a.end, b.start, motion, timeline)]
    holds, checks = list[Hold](), list[DoubtedStretch]()
    frames = Counter[Action]()
    for piece in pieces:
        own = piece.stretch.take.blocking
        frames[own.action] += len(piece.frames)
        holds += [Hold(*span, one.kind) for one in own.holds if (span := piece.shown(one.start, one.end))]
        checks += [
            replace(one, start=span[0], end=span[1])
            for one in own.checks
            if (span := piece.shown(one.start, one.end))
        ]
    blocking = Blocking(
        timeline,
        frames.most_common(1)[0][0],
        (),
        tuple(hold for hold in holds if hold.end > hold.start),
        checks=tuple(sorted(checks, key=lambda check: -check.level)),
    )
    return blocking.with_keys(sorted(keys, key=lambda key: key.frame)).touching(motion)


def _camera(pieces: Sequence[Piece], timeline: Timeline) -> Camera:
    """Cut from camera to camera. Each stays where it was through the seam that follows it."""
    cameras = []
    for piece, stop in zip(pieces, [*(one.start for one in pieces[1:]), pieces[-1].end + 2], strict=True):
        frames = np.arange(piece.start, stop)
        own = piece.camera.at((frames.clip(max=piece.end) - piece.delay) / timeline.fps)
        cameras.append(replace(own, times=timeline.time(frames)))
    return Camera.joined(cameras)


def _from_its_start(stretch: Stretch) -> Scene:
    """Bring a stretch's first frame to where its take begins, which is where the rig stands."""
    take, own = stretch.take, stretch.scene.lead
    if take.first <= take.blocking.keys[0].frame:
        return stretch.scene
    whole, began = take.scene.lead, take.blocking.keys[0].pose_time
    back = (whole.at(began).hips - own.at(0.0).hips) * [1, 1, 0]
    return stretch.scene.placed(offset=back + UP * (level_at(whole, began) - level_at(own, 0.0)))


def spliced(takes: Sequence[Take], timeline: Timeline) -> Spliced:
    """Join takes, on the first one's body."""
    takes, fps, zero = (
        [unrolled(with_feet_aimed(take)) for take in takes],
        timeline.fps,
        int(timeline.first_frame),
    )
    if len({take.hands for take in takes}) > 1 or any(take.scene.lead.hand_shapes for take in takes):
        takes = list(map(with_own_hands, takes))
    first, *others = stretches = [played(take, fps, takes[0].scene.lead.body) for take in takes]
    for number, stretch in enumerate(stretches):
        if len(stretch.seen_inside) < 2:
            raise TooShort(number)
    scene = _from_its_start(first)
    motion, pieces = scene.lead, [Piece(first, scene.cameras[0], zero, zero, zero + first.last)]
    for stretch in others:
        last = pieces[-1]
        ends = last.stretch.cuts(at_the_end=True) + last.delay - zero
        seam = seamed(motion, ends, stretch.scene.lead, stretch.cuts(at_the_end=False), fps)
        motion, plan, delay = seam.motion, seam.plan, zero + seam.delay
        camera = Scene((), stretch.scene.cameras).placed(plan.turn, plan.offset).cameras[0]
        pieces[-1] = replace(last, end=zero + plan.end)
        frames = delay + plan.start, delay + stretch.last
        pieces.append(Piece(stretch, camera, delay, *frames, seam.haste, seam.steps))
    motion = cut(motion, 0.0, float(timeline.time(pieces[-1].end)))
    scene = Scene((motion,), (_camera(pieces, timeline),))
    return Spliced(scene, _blocking(pieces, motion, timeline), tuple(pieces))
