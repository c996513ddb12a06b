"""From the views of a take to one motion on a floor."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.interpolate import CubicSpline

from refpipe.body.flight import landing_on_toes
from refpipe.body.reproportion import grounded
from refpipe.core import rotations
from refpipe.core.arrays import Array, interpolate, norm
from refpipe.core.caution import Caution
from refpipe.core.contacts import Contact, Grip
from refpipe.core.errors import FootageError
from refpipe.core.filmed.track import SHORTEST_STRETCH, Track
from refpipe.core.filmed.view import Match, View
from refpipe.core.motion import SAMPLE_RATE, Camera, Motion, joined
from refpipe.core.rotations import UP, heading
from refpipe.core.skeleton import LEG_METRES, SIDES, Body, Pose, joints
from refpipe.solving.contacts.footfalls import ON_FLOOR, on_the_ground
from refpipe.solving.contacts.footwork import UNIT_BODY, Footwork, covering
from refpipe.solving.contacts.supports import find_contacts, find_grips
from refpipe.solving.fit.articulate import articulate
from refpipe.solving.fit.doubt import confidence, part_doubts
from refpipe.solving.fit.joints import CAMERA, Evidence, bone_lengths, fit, image_errors
from refpipe.solving.locks import lock_thrown_limbs
from refpipe.solving.observe import observations
from refpipe.solving.reading import Reading, own_depth, read_observation
from refpipe.solving.views.alignment import Alignment, Solo
from refpipe.solving.views.fusion import Fused, fuse, settled
from refpipe.solving.views.matching import match

BELLY_SHARE = 0.44  # of the trunk; the ribs are the rest
# A body that covers this many metres within this many seconds, about the way that it faces, is going there.
GOING_METRES, GOING_SECONDS, GOING_AHEAD = 0.4, 1.2, 0.8


@dataclass(frozen=True)
class _Fitted:
    evidence: Evidence
    points: Array
    feet: Footwork
    contacts: list[Contact]
    grips: list[Grip]


def _fitted(fused: Fused, lengths: dict[str, float]) -> _Fitted:
    """Fit once to learn what rests where, and again with all of that held."""
    reading, witnesses = fused.reading, fused.witnesses
    observed, level = reading.observed, reading.level
    feet = Footwork.of(observed, reading.guess)
    start = reading.start(lengths, feet)
    points = fit(replace(reading.evidence(lengths, feet), witnesses=witnesses), start, rounds=2)

    if not level:  # nothing has tied the fit to a floor
        points = points - UP * feet.floor_height(points)
    as_filmed = points[:, :CAMERA] - image_errors(reading.evidence(lengths, feet), points)
    contacts = find_contacts(reading.figure(points, feet))
    feet = Footwork.of(observed, reading.guess, contacts, feet.under(as_filmed))
    plants = on_the_ground(feet.plants, observed.times, feet.under(points), feet.rotations, level)
    on_floor = covering([plant for plant in plants if plant.ball[2] == 0], observed.times)
    evidence = replace(
        reading.evidence(lengths, feet), on_floor=on_floor, contacts=tuple(contacts), witnesses=witnesses
    )
    points = fit(evidence, start, rounds=3 if contacts or witnesses else 2, resumed=points)

    if not (level and contacts):
        points = points - UP * feet.floor_height(points)
    under = feet.under(points)
    for foot in feet.resting:
        if np.median(under[foot.covers(observed.times), SIDES.index(foot.part[-1]), 2]) < ON_FLOOR:
            contacts.append(foot)
    feet = replace(feet, plants=on_the_ground(feet.plants, observed.times, under, feet.rotations, level))
    return _Fitted(evidence, points, feet, contacts, find_grips(reading.figure(points, feet), contacts))


def _body(lengths: dict[str, float]) -> Body:
    """Return the performer's proportions, in legs."""
    return replace(
        UNIT_BODY,
        hip_width=lengths["hips"],
        thigh=lengths["thigh.L"],
        shin=lengths["shin.L"],
        belly=BELLY_SHARE * lengths["trunk"],
        ribs=(1 - BELLY_SHARE) * lengths["trunk"],
        shoulder_width=lengths["shoulders"],
        upper_arm=lengths["upper_arm.L"],
        forearm=lengths["forearm.L"],
    )


def _draft(reading: Reading, fitted: _Fitted, body: Body, depth: Array) -> Motion:
    """Turn fitted joints into poses, at the rate of a `Motion`."""
    observed, view, points = reading.observed, reading.view, fitted.points
    eye = Camera(points[:, CAMERA], view.rotation, np.full(len(points), view.focal))
    others = [replace(one.camera, position=one.eye(points)) for one in fitted.evidence.witnesses]
    parts = []
    for s in observed.stretches:
        feet, ticks = fitted.feet.rotations[s], observed.times[s]
        pose = articulate(body, points[s], reading.guess.part(s), feet, depth[s], observed.visibility[s])
        times = np.linspace(ticks[0], ticks[-1], round((ticks[-1] - ticks[0]) * SAMPLE_RATE) + 1)
        turns = rotations.nearest(CubicSpline(ticks, pose.rotations)(times))
        pose = Pose(CubicSpline(ticks, pose.hips)(times), turns)
        first, *rest = (camera.at(times, observed.times) for camera in (eye, *others))
        parts.append(Motion(body, times, pose, (), np.ones(len(times)), first, other_cameras=tuple(rest)))
    plants, contacts, grips = tuple(fitted.feet.plants), tuple(fitted.contacts), tuple(fitted.grips)
    return replace(joined(parts), plants=plants, contacts=contacts, grips=grips)


def _motion_of(fused: Fused, lengths: dict[str, float]) -> Motion:
    reading, fitted = fused.reading, _fitted(fused, lengths)
    times, depth = reading.observed.times, own_depth(reading.observed, reading.view)
    motion = grounded(landing_on_toes(lock_thrown_limbs(_draft(reading, fitted, _body(lengths), depth))))
    misfit = norm(image_errors(fitted.evidence, fitted.points))
    doubts = part_doubts(fitted.evidence, misfit, joints(motion.body, motion.at(times)), depth)
    doubts = settled(doubts, fused.witnesses)
    return replace(
        motion,
        doubt=interpolate(motion.times, times, doubts),
        confidence=interpolate(motion.times, times, confidence(fitted.evidence, doubts)),
    ).placed(scale=LEG_METRES)


def _cautions(reading: Reading) -> list[Caution]:
    if not reading.travelling:
        return []
    return [
        Caution(
            "travel-from-steps",
            "The feet cover ground that the picture does not show: a treadmill, or a camera that keeps pace. "
            "The distance is taken from the steps, and the camera travels with the body.",
            "Pass --in-place to keep the body on the spot.",
            start=float(reading.observed.times[0]),
            end=float(reading.observed.times[-1]),
        )
    ]


def _facing(motion: Motion, sample: int) -> float:
    """Return which way the body is going around a sample, or else which way it faces."""
    near = abs(motion.times - motion.times[sample]) < GOING_SECONDS
    left = motion.pose["pelvis"][near].mean(0)
    x, y, _ = motion.pose.hips[near][-1] - motion.pose.hips[near][0]
    going, facing = np.arctan2(x, -y), heading(left)
    return float(going if np.hypot(x, y) > GOING_METRES and np.cos(going - facing) > GOING_AHEAD else facing)


def _in_sequence(shots: list[Motion]) -> Motion:
    """Start the body over the origin, facing -Y, and carry each shot on from the last."""
    motions: list[Motion] = []
    for shot in shots:
        motion = shot.placed((_facing(motions[-1], -1) if motions else 0) - _facing(shot, 0))
        start = motions[-1].pose.hips[-1] if motions else np.zeros(3)
        motion = motion.placed(offset=(start - motion.pose.hips[0]) * [1, 1, 0])
        # Its first samples are dropped, so that a cut is a gap like any other.
        motions.append(motion.part(slice(2 if motions else 0, None)))
    return joined(motions)


def _solo(reading: Reading) -> Solo:
    lengths, feet = bone_lengths([reading.guess]), Footwork.of(reading.observed, reading.guess)
    return Solo(reading, fit(reading.evidence(lengths, feet), reading.start(lengths, feet), rounds=2))


def _aligned(first: Solo, view: View) -> Alignment | None:
    """Line up a further view's longest shot. One take has no cuts."""
    longest = max(observations(view.track), key=lambda observed: len(observed.times), default=None)
    return match(first, _solo(read_observation(view.track, longest)), view) if longest else None


def _overlap(first: Solo, alignment: Alignment) -> Match:
    start, end = first.times[alignment.shared(first)[[0, -1]]]
    return Match(alignment.offset, float(start), float(end))


def solve_views(
    views: Sequence[View], on_body: Callable[[Body], None] = lambda _: None
) -> tuple[Motion, list[Match | None]]:
    """Lift a take to 3D. Also say how each further view lines up: None, if it was left out.

    `on_body` is told the performer's proportions as soon as they are known, well before the motion is.
    """
    track = views[0].track
    readings = [read_observation(track, observed) for observed in observations(track)]
    if not readings:
        raise FootageError(
            f"The subject is never in view for {SHORTEST_STRETCH} s on end.",
            "Film them for longer, whole in the frame and with nothing in front of them.",
        )
    shots, matches = [Fused(reading) for reading in readings], list[Match | None]()
    if views[1:]:
        longest = int(np.argmax([len(reading.observed.times) for reading in readings]))
        first = _solo(readings[longest])
        alignments = [_aligned(first, view) for view in views[1:]]
        shots[longest] = fuse(first, list(filter(None, alignments)))
        matches = [_overlap(first, alignment) if alignment else None for alignment in alignments]
    lengths = bone_lengths([shot.reading.guess for shot in shots])
    on_body(_body(lengths).scaled(LEG_METRES))
    motions, used = [_motion_of(shot, lengths) for shot in shots], sum(map(bool, matches))
    # In a shot that the further views do not show, their cameras wait where the first one is.
    motions = [replace(m, other_cameras=m.other_cameras or (m.camera,) * used) for m in motions if m.camera]
    cautions = tuple(caution for reading in readings for caution in _cautions(reading))
    return replace(_in_sequence(motions), cautions=cautions), matches


def solve(track: Track) -> Motion:
    """Lift one view to 3D."""
    return solve_views([View(track)])[0]
