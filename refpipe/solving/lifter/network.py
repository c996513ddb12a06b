"""The lifter's temporal network, in numpy, and the layout of its output. Lengths are in legs."""

from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial

import numpy as np

from refpipe.core.arrays import Array
from refpipe.core.shipped import shipped
from refpipe.solving.lifter.features import MIRROR

type Weights = dict[str, Array]

# How many moments apart the three taps of each block are. Together they see 1.5 s either way.
DILATIONS = (1, 2, 4, 8, 16, 1, 3, 9, 1)
# The bones that it gives, each over this usual length.
BONES = {
    "hips": 0.21, "trunk": 0.6, "shoulders": 0.43, "head": 0.22, "belly": 0.28, "ribs": 0.25,
    "thigh.L": 0.49, "thigh.R": 0.49, "shin.L": 0.51, "shin.R": 0.51,
    "foot.L": 0.25, "foot.R": 0.25, "upper_arm.L": 0.34, "upper_arm.R": 0.34,
    "forearm.L": 0.29, "forearm.R": 0.29,
}  # fmt: skip
BONE_LENGTHS = np.array(list(BONES.values()), np.float32)
# Then the way that the face looks, the thumb's side of each hand, up, and the velocity of the hips.
VECTOR_NAMES = (*BONES, "face", "thumb.L", "thumb.R", "up", "velocity")
DOUBTED = VECTOR_NAMES.index("up")  # those before it have a doubt, across the view and along it
VELOCITY_UNIT = 2.0  # legs a second
# The output's columns: the vectors, each foot's log odds of being planted, the hips' height, log doubts.
VECTORS = slice(0, 3 * len(VECTOR_NAMES))
PLANTED = slice(VECTORS.stop, VECTORS.stop + 2)
HEIGHT = PLANTED.stop
DOUBT = slice(HEIGHT + 1, HEIGHT + 1 + 2 * DOUBTED)

OTHER_VECTOR = [VECTOR_NAMES.index(name.translate(str.maketrans("LR", "RL"))) for name in VECTOR_NAMES]
# The lines of the hips and the shoulders run from right to left, so a mirror reverses them too.
VECTOR_MIRROR = np.array([-MIRROR if name in ("hips", "shoulders") else MIRROR for name in VECTOR_NAMES])


@cache
def load_weights() -> Weights:
    with np.load(shipped("data/prior.npz")) as stored:
        return {name: stored[name].astype(np.float32) for name in stored.files}


def _normalised(values: Array) -> Array:
    return np.asarray(values / np.sqrt((values * values).mean(-1, keepdims=True) + 1e-6))


def _forward_one(weights: Weights, inputs: Array) -> Array:
    def layer(name: str, values: Array) -> Array:
        return np.asarray(values @ weights[name] + weights[f"{name}.bias"])

    state = layer("stem", inputs.astype(np.float32))
    for block, gap in enumerate(DILATIONS):
        padded = np.pad(_normalised(state), ((gap, gap), (0, 0)))
        taps = np.concatenate([padded[: -2 * gap], padded[gap:-gap], padded[2 * gap :]], -1)
        state = state + layer(f"out{block}", np.maximum(layer(f"in{block}", taps), 0))
    return layer("head", _normalised(state))


def forward(weights: Weights, inputs: Array) -> Array:
    """Run the network on (batch, moments, features). A stretch and its mirror image take a core each."""
    with ThreadPoolExecutor(2) as pool:
        return np.stack(list(pool.map(partial(_forward_one, weights), inputs)))
