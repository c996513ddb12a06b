"""From the views of a take to one scene."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from refpipe.body.holding.solve import held
from refpipe.core import rotations
from refpipe.core.arrays import Array, interpolate, norm
from refpipe.core.caution import Caution
from refpipe.core.contacts import AIR, Contact, Contacts, Declared, Spot, covered, in_order
from refpipe.core.errors import FootageError
from refpipe.core.filmed.track import SHORTEST_STRETCH, Track
from refpipe.core.filmed.view import Match, Solved, View
from refpipe.core.motion import DOUBTED_PARTS, SAMPLE_RATE, Motion, joined
from refpipe.core.rotations import UP, heading
from refpipe.core.scene import Camera, Scene
from refpipe.core.skeleton import LEG_METRES, SIDES, Body, Pose, joints
from refpipe.solving.contacts.footfalls import (
    ON_FLOOR,
    Plant,
    on_declared_ground,
    on_the_ground,
    with_declared_feet,
)
from refpipe.solving.contacts.footwork import UNIT_BODY, Footwork
from refpipe.solving.contacts.grips import find_grips
from refpipe.solving.contacts.levels import dangling, on_their_levels
from refpipe.solving.contacts.supports import find_rests
from refpipe.solving.fit.articulate import articulate
from refpipe.solving.fit.doubt import confidence, part_doubts
from refpipe.solving.fit.joints import CAMERA, Evidence, bone_lengths, fit, image_errors, parallax
from refpipe.solving.fit.spline import splined
from refpipe.solving.lifter.features import RATE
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
    contacts: Contacts


def _is_low(foot: Contact[Spot], times: Array, under: Array) -> bool:
    return bool(np.median(under[foot.covers(times), SIDES.index(foot.side), 2]) < ON_FLOOR)


def _fitted(fused: Fused, lengths: dict[str, float], declared: Sequence[Declared]) -> _Fitted:
    """Fit once to learn what rests where, and again with all of that held."""
    reading, witnesses = fused.reading, fused.witnesses
    observed, level = reading.observed, reading.level
    reading = replace(reading, guess=with_declared_feet(reading.guess, observed.times, declared))

    def grounded(feet: Footwork, points: Array) -> list[Plant]:
        under = feet.under(points)
        plants = on_the_ground(feet.plants, observed.times, under, feet.rotations, level)
        return (
            on_their_levels(on_declared_ground(plants, declared), observed.times, under) if level else plants
        )

    feet = Footwork.of(observed, reading.guess)
    start = reading.start(lengths, feet)
    points = fit(replace(reading.evidence(lengths, feet), witnesses=witnesses), start, rounds=2)

    if not (level and feet.is_down):  # nothing has tied the fit to a floor
        points = points - UP * feet.floor_height(points)
    figure = reading.figure(points)
    unproven: list[Contact[Any]] = [*dangling(grounded(feet, points), figure)] if level else []
    # A foot that only rests, over the floor, is no proof that the body is borne either.
    unproven += [
        one for one in feet.resting if level and not _is_low(one, observed.times, feet.under(points))
    ]
    in_doubt = np.column_stack([covered((p for p in unproven if p.side == s), observed.times) for s in SIDES])
    rests = find_rests(figure, feet.down & ~in_doubt, declared)
    hands = covered((one for one in rests if one.kind == "hand"), observed.times)
    in_air = [
        Declared(p.start - 1 / RATE, p.end + 1 / RATE, p.part, AIR)
        for p in unproven
        if hands[p.covers(observed.times)].any()
    ]
    reading = replace(reading, guess=with_declared_feet(reading.guess, observed.times, [*in_air, *declared]))
    pictured = None if reading.travelling else figure.feet_as_pictured()
    as_filmed = points[:, :CAMERA] - image_errors(reading.evidence(lengths, feet), points)
    feet = Footwork.of(observed, reading.guess, rests, feet.under(as_filmed), pictured)
    plants = grounded(feet, points)
    evidence = replace(
        reading.evidence(lengths, feet),
        contacts=(*plants, *feet.resting, *rests),
        on_floor=(*(p for p in plants if p.target.ball[2] == 0), *(r for r in rests if r.target.on_floor)),
        witnesses=witnesses,
    )
    points = fit(evidence, start, rounds=3 if rests or witnesses else 2, resumed=points)

    if not (level and rests):
        points = points - UP * feet.floor_height(points)
    lying = (foot for foot in feet.resting if _is_low(foot, observed.times, feet.under(points)))
    grips = find_grips(reading.figure(points), rests)
    return _Fitted(evidence, points, feet, in_order([*grounded(feet, points), *lying, *rests, *grips]))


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


def _draft(reading: Reading, fitted: _Fitted, body: Body) -> Motion:
    """Turn fitted joints into poses, at the rate of a `Motion`."""
    observed, points, parts = reading.observed, fitted.points, []
    for s in observed.stretches:
        feet, ticks = fitted.feet.rotations[s], observed.times[s]
        pose = articulate(body, points[s], reading.guess.part(s), feet)
        times = np.linspace(ticks[0], ticks[-1], round((ticks[-1] - ticks[0]) * SAMPLE_RATE) + 1)
        turns = rotations.nearest(splined(times, ticks, pose.rotations))
        parts.append(Motion.of(body, times, Pose(splined(times, ticks, pose.hips), turns)))
    return replace(joined(parts), contacts=fitted.contacts)


def _scene_of(fused: Fused, lengths: dict[str, float], views: int, declared: Sequence[Declared]) -> Scene:
    """Solve one shot. A further view that does not show it has its camera wait where the first one is."""
    reading, fitted = fused.reading, _fitted(fused, lengths, declared)
    evidence, points, view = fitted.evidence, fitted.points, reading.view
    times, depth = reading.observed.times, own_depth(reading.observed, view)
    motion = held(_draft(reading, fitted, _body(lengths)))
    misfit = norm(image_errors(evidence, points))
    doubts = settled(part_doubts(evidence, misfit, joints(motion.body, motion.at(times)), depth), evidence)
    of_every_part = np.pad(doubts, ((0, 0), (0, len(DOUBTED_PARTS) - doubts.shape[1])))
    motion = replace(
        motion,
        doubt=interpolate(motion.times, times, of_every_part),
        confidence=interpolate(motion.times, times, confidence(evidence, doubts)),
        cautions=tuple(_cautions(reading)),
    )
    eye = Camera(times, points[:, CAMERA], view.rotation, np.full(len(points), view.focal))
    others = [replace(one.camera, position=one.eye(points)) for one in evidence.witnesses] or [eye] * (
        views - 1
    )
    return Scene((motion,), tuple(one.at(motion.times) for one in (eye, *others))).placed(scale=LEG_METRES)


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


def _in_sequence(shots: list[Scene]) -> Scene:
    """Start the lead over the origin, facing -Y, and carry each shot on from the last."""
    scenes: list[Scene] = []
    for shot in shots:
        before = scenes[-1].lead if scenes else None
        scene = shot.placed((_facing(before, -1) if before else 0) - _facing(shot.lead, 0))
        start = before.pose.hips[-1] if before else np.zeros(3)
        scene = scene.placed(offset=(start - scene.lead.pose.hips[0]) * [1, 1, 0])
        # Its first samples are dropped, so that a cut is a gap like any other.
        scenes.append(scene.with_lead(scene.lead.part(slice(2 if before else 0, None))))
    return Scene.joined(scenes)


def _solo(reading: Reading) -> Solo:
    lengths, feet = bone_lengths([reading.guess]), Footwork.of(reading.observed, reading.guess)
    return Solo(reading, fit(reading.evidence(lengths, feet), reading.start(lengths, feet), rounds=2))


def _aligned(first: Solo, view: View) -> Alignment | None:
    """Line up a further view's longest shot. One take has no cuts."""
    people = [
        _solo(read_observation(track, max(shots, key=lambda observed: len(observed.times))))
        for track in (view.track, *view.others)
        if (shots := list(observations(track)))
    ]
    return match(first, people, view)


def _overlap(first: Solo, alignment: Alignment) -> Match:
    shared = alignment.shared(first)
    shows = parallax(first.rays()[shared], alignment.rays(first.times[shared]))
    return Match(
        alignment.offset, float(first.times[shared[0]]), float(first.times[shared[-1]]), float(shows.mean())
    )


def solve_views(
    views: Sequence[View], on_body: Callable[[Body], None] = lambda _: None, declared: Sequence[Declared] = ()
) -> Solved:
    """Lift a take to 3D, and say how each further view lines up.

    `on_body` is told the performer's proportions as soon as they are known, well before the motion is.
    """
    track = views[0].track
    readings = [read_observation(track, observed, views[0].lens) for observed in observations(track)]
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
    scenes = [_scene_of(shot, lengths, 1 + sum(map(bool, matches)), declared) for shot in shots]
    return Solved(_in_sequence(scenes), tuple(matches))


def solve(track: Track) -> Scene:
    """Lift one view to 3D."""
    return solve_views([View(track)]).scene
