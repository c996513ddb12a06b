"""What the lifter is shown of a stretch of landmarks. Training runs this same code on PyTorch.

Everything is put in the *view* of each moment: z along the ray to the hips, y down.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.ndimage import gaussian_filter1d

from refpipe.core.arrays import Array
from refpipe.core.filmed.track import NOSE, pairs

# A numpy array, or a PyTorch tensor.
type Tensor = Any
# Blurs (batch, moments, ...) along its moments, by a Gaussian this many of them wide.
type Blur = Callable[[Tensor, float], Tensor]

RATE = 30.0  # moments a second
# Each pair of landmarks that is read, the pair that it hangs from, and the usual metres between them.
PAIRS = {
    "hip": ("hip", 0.2), "knee": ("hip", 0.4), "ankle": ("knee", 0.4), "heel": ("ankle", 0.1),
    "toe": ("ankle", 0.17), "shoulder": ("hip", 0.5), "elbow": ("shoulder", 0.27), "wrist": ("elbow", 0.25),
    "ear": ("shoulder", 0.2), "pinky": ("wrist", 0.1), "index": ("wrist", 0.1), "thumb": ("wrist", 0.1),
    "eye": ("ear", 0.1),
}  # fmt: skip
SHOULDER_METRES, NOSE_METRES = 1 / 3, 0.12
READS = [*pairs(*PAIRS), NOSE]
OTHER_SIDE = [i ^ 1 for i in range(len(READS) - 1)] + [len(READS) - 1]
BODY = 2 * list(PAIRS).index("pinky")  # how many come before the hands and the face
MIRROR = np.array([-1, 1, 1])
# In moments: how much the line of sight, and the body's apparent size, are steadied.
SIGHT_BLUR, SIZE_BLUR = 1.0, 10.0


def _links() -> Array:
    """Return the matrix that takes landmarks to their offsets from their parents, over usual lengths.

    The hips have no parent, so their two rows hold the line of the hips and that of the shoulders.
    """
    points = np.eye(len(READS), dtype=np.float32)

    def point(name: str, side: int) -> Array:
        return np.asarray(points[2 * list(PAIRS).index(name) + side])

    rows = [
        (point("hip", 0) - point("hip", 1)) / PAIRS["hip"][1],
        (point("shoulder", 0) - point("shoulder", 1)) / SHOULDER_METRES,
    ]
    for name, (parent, metres) in list(PAIRS.items())[1:]:
        rows += [(point(name, side) - point(parent, side)) / metres for side in (0, 1)]
    rows.append((points[-1] - (point("ear", 0) + point("ear", 1)) / 2) / NOSE_METRES)
    return np.array(rows)


LINKS = _links()


def gaussian_blur(values: Array, moments: float) -> Array:
    return np.asarray(gaussian_filter1d(values, moments, axis=1, mode="nearest"))


def _unit(vectors: Tensor) -> Tensor:
    return vectors / ((vectors * vectors).sum(-1)[..., None] + 1e-12) ** 0.5


def _slope(values: Tensor, xp: Any) -> Tensor:
    """Return the change from moment to moment, centred."""
    before, after = 2 * values[:, :1] - values[:, 1:2], 2 * values[:, -1:] - values[:, -2:-1]
    padded = xp.concatenate([before, values, after], 1)
    return (padded[:, 2:] - padded[:, :-2]) / 2


def _spread(points: Tensor, visibility: Tensor) -> Tensor:
    """Return the body's variance across the view. A hidden landmark counts for little."""
    share, flat = visibility[..., :BODY, None] + 0.05, points[..., :BODY, :2]
    middle = (flat * share).sum(2) / share.sum(2)
    return ((flat - middle[:, :, None]) ** 2 * share).sum((2, 3)) / share.sum((2, 3))


def features(
    rays: Tensor,
    world: Tensor,
    visibility: Tensor,
    seen: Tensor,
    up: Tensor,
    trust_up: Tensor,
    xp: Any = np,
    blur: Blur = gaussian_blur,
) -> tuple[Tensor, Tensor]:
    """Return the network's input and each moment's view axes, for a batch of stretches.

    `rays` and `world` (BlazePose's own 3D) are (batch, n, 27, 3), in axes that don't turn with the
    camera. `up` is (batch, 3), and `trust_up` says whether it is known or only assumed.
    """
    look = _unit(blur(rays[:, :, :2].mean(2), SIGHT_BLUR))
    pitch = (look * up[:, None]).sum(-1)
    down = _unit(look * pitch[..., None] - up[:, None])
    view = xp.stack([xp.linalg.cross(down, look), down, look], -2)
    local, world = rays @ view.mT, world @ view.mT
    flat = local[..., :2] / local[..., 2:].clip(0.2)
    # BlazePose's 3D is foreshortened as the picture is, so their ratio holds in any pose.
    in_picture, in_metres = (blur(_spread(points, visibility), SIZE_BLUR) for points in (flat, world))
    radians_a_metre = ((in_picture + 1e-9) / (in_metres + 1e-4))[..., None] ** 0.5
    sweep = (view * _slope(look, xp)[:, :, None]).sum(-1)[..., :2] * RATE / radians_a_metre
    flat = flat / radians_a_metre[..., None]
    links = xp.asarray(LINKS, dtype=flat.dtype, device=flat.device)
    limbs = (links @ flat).clip(-2.5, 2.5)
    trust = trust_up[:, None] + 0 * seen
    # Each factor brings its column to about unit size. The weights were trained on these, so none may change.
    columns = [
        (flat[:, :, :BODY] * 2).clip(-4, 4),
        xp.tanh(_slope(flat[:, :, :BODY], xp) * 12),
        limbs,
        (limbs * limbs).sum(-1) ** 0.5 * 2 - 1.5,
        links @ world,
        world[:, :, :BODY, 2] * 3,
        visibility * 2 - 1.5,
        xp.tanh(sweep / 4) * 2,
        xp.stack([1 - seen, trust, trust * pitch * 3, radians_a_metre[..., 0] * 2], -1),
    ]
    return xp.concatenate([column.reshape(*seen.shape, -1) for column in columns], -1), view
