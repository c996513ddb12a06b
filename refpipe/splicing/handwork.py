"""Carry what was keyed by hand, and is no part of the body's motion, to the frames of the splice."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from refpipe.core.arrays import Array
from refpipe.results.handwork import HandCurve, HandEdits
from refpipe.splicing.join import Piece

AT_REST = {
    "location": (0, 0, 0),
    "rotation_euler": (0, 0, 0),
    "rotation_quaternion": (1, 0, 0, 0),
    "scale": (1, 1, 1),
}
ADDED = {
    "type": "BREAKDOWN",
    "interpolation": "BEZIER",
    "handle_left_type": "AUTO_CLAMPED",
    "handle_right_type": "AUTO_CLAMPED",
}
ALONG = np.linspace(0, 1, 65)[:, None]  # a Bezier curve, at which it is drawn

type CurveKey = tuple[Array, dict[str, str]]


def _key(frame: int, value: float, like: dict[str, str]) -> CurveKey:
    return np.tile([frame, value], (3, 1)), ADDED | {"interpolation": like["interpolation"]}


def _key_on(points: Array, styles: list[dict[str, str]], frame: int) -> CurveKey:
    """Return a key that leaves a curve where it is on this frame."""
    before = max(int(np.searchsorted(points[:, 0, 0], frame)) - 1, 0)
    (start, _, leaving), (end, arriving, _) = points[before], points[min(before + 1, len(points) - 1)]
    drawn = {
        "CONSTANT": start[None],
        "BEZIER": (1 - ALONG) ** 3 * start
        + 3 * ALONG * (1 - ALONG) * ((1 - ALONG) * leaving + ALONG * arriving)
        + ALONG**3 * end,
    }.get(
        styles[before]["interpolation"] if start[0] < frame < end[0] else "CONSTANT", np.array([start, end])
    )
    return _key(frame, float(np.interp(frame, *drawn.T)), styles[before])


def _cut(curve: HandCurve, piece: Piece) -> list[CurveKey]:
    points = curve.points.astype(float)
    points[..., 0] = piece.from_take(points[..., 0])
    keys = {float(point[0, 0]): (point, style) for point, style in zip(points, curve.styles, strict=True)}
    ends = {float(frame): _key_on(points, curve.styles, frame) for frame in (piece.start, piece.end)}
    return [key for frame, key in sorted((ends | keys).items()) if piece.start <= frame <= piece.end]


def _joined(own: dict[int, HandCurve], pieces: Sequence[Piece]) -> HandCurve:
    """Join one curve of the pieces that have it. In the others its bone is at rest."""
    first, keys = next(iter(own.values())), list[CurveKey]()
    rest = AT_REST.get(first.path.rpartition(".")[2]) if first.path.startswith("pose.bones") else None
    for number, piece in enumerate(pieces):
        if number in own:
            keys += _cut(own[number], piece)
        elif rest:
            keys += [_key(frame, rest[first.axis], first.styles[0]) for frame in (piece.start, piece.end)]
    return replace(
        first, points=np.array([points for points, _ in keys]), styles=[style for _, style in keys]
    )


def carried(pieces: Sequence[Piece]) -> HandEdits:
    poses, curves = {}, defaultdict[tuple[str, int], dict[int, HandCurve]](dict)
    for number, piece in enumerate(pieces):
        own = piece.stretch.take.handwork
        for frame, pose in own.poses.items():
            if shown := piece.shown(frame, frame):
                poses[shown[0]] = pose
        for curve in own.curves:
            curves[curve.path, curve.axis][number] = curve
    return HandEdits(poses, (), [_joined(own, pieces) for own in curves.values()])
