"""What is spliced: a take, and the frames of it that were asked for."""

from dataclasses import dataclass, replace
from math import ceil

import numpy as np

from refpipe.body.hands import shapes_at
from refpipe.body.holding.solve import held
from refpipe.body.travel import cycle_span, showcase_camera
from refpipe.core.blocking import Blocking, DoubtedStretch, Hold
from refpipe.core.contacts import INSTANT, Ground, HandShape, Span
from refpipe.core.motion import Motion, joined
from refpipe.core.scene import Scene
from refpipe.core.skeleton import SIDES
from refpipe.results.handwork import NO_HANDWORK, HandEdits
from refpipe.splicing.spans import respanned, spans_of, with_spans

SPARE_LAPS = 2  # beyond the range, so that a cut can move


@dataclass(frozen=True)
class Take:
    scene: Scene
    blocking: Blocking
    first: int
    last: int
    hands: str = "relaxed"  # the shape of any hand that was not tracked
    handwork: HandEdits = NO_HANDWORK  # what was keyed by hand, and is not in the motion


def with_feet_aimed(take: Take) -> Take:
    """Settle which way each planted foot points, while all of its plant is there to go by."""
    motion = take.scene.lead
    if all(plant.target.aimed for plant in motion.plants):
        return take
    contacts = (motion := held(motion)).contacts
    aimed = (
        replace(c, target=replace(c.target, aimed=True)) if isinstance(c.target, Ground) else c
        for c in contacts
    )
    return replace(take, scene=take.scene.with_lead(replace(motion, contacts=tuple(aimed))))


def with_own_hands(take: Take) -> Take:
    """Give both hands a shape throughout, so that neither takes that of another stretch."""
    motion, shapes = take.scene.lead, list[HandShape]()
    first, last = float(motion.times[0]), float(motion.times[-1])
    for side in SIDES:
        preset = HandShape(first, last, side, None, tuple(shapes_at([], np.zeros(1), take.hands)[0].tolist()))
        own = [shape for shape in motion.hand_shapes if shape.side == side] or [preset]
        starts = [first, *(shape.start for shape in own[1:])]
        shapes += [
            replace(shape, start=start, end=end)
            for shape, start, end in zip(own, starts, [*starts[1:], last], strict=True)
        ]
    return replace(take, scene=take.scene.with_lead(replace(motion, hand_shapes=tuple(shapes))))


def _lapped(motion: Motion, blocking: Blocking, laps: int) -> Motion:
    start, end = cycle_span(blocking)
    seconds, stride = end - start, motion.at(end).hips - motion.at(start).hips

    def later(one: Motion, lap: int) -> Motion:
        return one.retimed(delay=lap * seconds).placed(offset=lap * stride)

    def is_throughout(span: Span) -> bool:
        return span.start <= start and span.end >= end

    def begins_in_it(span: Span) -> bool:
        return start - INSTANT <= span.start < end - INSTANT and not is_throughout(span)

    once = motion.part(slice(*np.searchsorted(motion.times, (start - INSTANT, end - INSTANT))))
    bare, steps = respanned(once, lambda _: ()), respanned(once, lambda span: [span] * begins_in_it(span))
    repeats = [spans_of(later(steps, lap)) for lap in range(-1, laps)]
    spans = {
        name: [
            *(replace(one, end=start + laps * seconds) for one in some if is_throughout(one)),
            *(one for repeat in repeats for one in repeat.get(name, ())),
        ]
        for name, some in spans_of(once).items()
    }
    return with_spans(joined([later(bare, lap) for lap in range(laps)]), dict(spans))


def _lapped_handwork(edits: HandEdits, first: int, frames: int, laps: int) -> HandEdits:
    poses = {frame + lap * frames: pose for lap in range(laps) for frame, pose in edits.poses.items()}
    curves = []
    for curve in edits.curves:
        own = np.flatnonzero((curve.points[:, 0, 0] >= first) & (curve.points[:, 0, 0] < first + frames))
        points = [curve.points[own] + [lap * frames, 0] for lap in range(laps)]
        styles = [curve.styles[key] for key in own] * laps
        curves.append(replace(curve, points=np.concatenate(points), styles=styles) if len(own) else curve)
    return HandEdits(poses, (), curves)


def unrolled(take: Take) -> Take:
    """Return a loop as a shot, which repeats it over the ground as far as its range asks."""
    cycle, first = take.blocking, take.blocking.keys[0].frame
    if not (frames := cycle.cycle_frames or 0):
        return take
    laps, seconds = ceil((take.last - first) / frames) + SPARE_LAPS, float(np.ptp(cycle_span(cycle)))
    motion = _lapped(take.scene.lead, cycle, laps)
    keys = tuple(
        replace(key, frame=key.frame + lap * frames, time=key.time + by, pose_time=key.pose_time + by)
        for lap in range(laps)
        for by in [lap * seconds]
        for key in cycle.keys[:-1]
    )

    def repeated[S: (Hold, DoubtedStretch)](spans: tuple[S, ...]) -> tuple[S, ...]:
        later = range(0, laps * frames, frames)
        return tuple(replace(one, start=one.start + by, end=one.end + by) for by in later for one in spans)

    return replace(
        take,
        scene=Scene((motion,), (showcase_camera(motion, cycle),)),
        blocking=replace(
            cycle, keys=keys, holds=repeated(cycle.holds), checks=repeated(cycle.checks), cycle_frames=None
        ),
        handwork=_lapped_handwork(take.handwork, first, frames, laps),
    )
