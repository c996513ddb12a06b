"""Give a scene of several performers to characters of other builds, who still meet as they did."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from refpipe.body.reproportion import reproportioned
from refpipe.body.together.beside import is_present
from refpipe.body.together.goals import Bond, bonds_of, gap_of
from refpipe.body.together.places import Wish, shifted
from refpipe.body.together.touching import alone, touching
from refpipe.core.arrays import Array, Seconds, interpolate, norm, smooth
from refpipe.core.caution import Caution
from refpipe.core.contacts import Partner, of_kind
from refpipe.core.motion import Motion
from refpipe.core.scene import Camera, Scene
from refpipe.core.skeleton import Body

# Their distance matters this much, in metres, while they are within this many of each other; and less and
# less beyond that, where each should rather keep their own stride.
NEAR_SLACK, NEAR = 0.02, 1.0
DRIFT, STRAY = 0.15, 5.0  # legs a second, and metres
SWAY: Seconds = 0.4
ALIKE = 0.08  # characters within this share of the performers' size keep the true camera
HOLDS_WITHIN = 0.015  # metres


def _span(body: Body) -> float:
    return body.upper_arm + body.forearm + body.trunk_depth / 2


def _height(body: Body) -> float:
    return body.ankle_height + body.leg + body.belly + body.ribs + body.neck + body.head


def _way(one: Motion, other: Motion) -> Array:
    return np.asarray(one.pose.hips - interpolate(one.times, other.times, other.pose.hips))


def _keeping_their_distance(filmed: Sequence[Motion], motions: Sequence[Motion]) -> list[Wish]:
    """Two stand as far apart as they did, in lengths of their arms."""
    wishes = []
    for one, other in combinations(range(len(motions)), 2):
        was, now = (sum(_span(cast[n].body) for n in (one, other)) for cast in (filmed, motions))
        way, times = _way(filmed[one], filmed[other]), filmed[one].times
        by = smooth(way * now / was - _way(motions[one], motions[other]), SWAY / filmed[one].step)
        slack, both = NEAR_SLACK * np.maximum(norm(way) / NEAR, 1) ** 4, is_present(filmed[other], times)
        wishes.append(Wish(one, other, times[both], by[both], slack[both]))
    return wishes


def _cameras(scene: Scene, motions: Sequence[Motion]) -> tuple[Camera, ...]:
    """Move each so that the characters are, on the whole, where the performers are in the picture."""
    sizes = [
        _height(now.body) / _height(was.body) for was, now in zip(scene.performers, motions, strict=True)
    ]
    legs = [now.body.leg / was.body.leg for was, now in zip(scene.performers, motions, strict=True)]
    if abs(np.array([*sizes, *legs]) - 1).max() < ALIKE:
        return scene.cameras

    def middle(cast: Sequence[Motion], times: Array) -> Array:
        hips = np.mean([interpolate(times, one.times, one.pose.hips) for one in cast], 0)
        return np.asarray(smooth(hips, SWAY / cast[0].step) * [1, 1, 0])

    return tuple(
        replace(
            one,
            position=middle(motions, one.times)
            + np.mean(sizes) * (one.position - middle(scene.performers, one.times)),
        )
        for one in scene.cameras
    )


def unheld(motions: Sequence[Motion], bonds: Sequence[Bond]) -> list[Caution]:
    """Warn of each touch that the bodies cannot make."""
    cautions = []
    for bond in (bond for bond in bonds if gap_of(motions, bond) > HOLDS_WITHIN):
        gap, contact = gap_of(motions, bond), bond.contact
        part = f"{motions[bond.one].subject}/{contact.part}"
        message = f"{part} cannot stay on {contact.target.name}: it falls short by up to {100 * gap:.0f} cm."
        advice = f"Name a part that it can reach with --touch, or let go with --touch {part}:air."
        cautions.append(Caution("touch-not-held", message, advice, gap, contact.start, contact.end))
    return cautions


def recast(scene: Scene, bodies: Sequence[Body]) -> tuple[Scene, list[Caution]]:
    """Each keeps their own stride as far as they can, and their distance from whoever is near."""
    filmed = scene.performers
    motions = [
        replace(
            new := reproportioned(alone(one), body), contacts=(*new.contacts, *of_kind(one.contacts, Partner))
        )
        for one, body in zip(filmed, bodies, strict=True)
    ]
    motions = shifted(motions, _keeping_their_distance(filmed, motions), DRIFT, STRAY)
    motions, bonds = touching(motions, list(bonds_of(filmed)))
    return Scene(tuple(motions), _cameras(scene, motions)), unheld(motions, bonds)
