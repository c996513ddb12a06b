"""Train the motion prior, with numpy alone.

It first learns without two performers, and is validated on them. Those weights are kept beside OUT,
as `.held-out.npz`. It then finishes on everybody, and those weights are the ones that ship.

usage: python -m training.train_prior cmu-joints.npz OUT.npz [--finish-only]
"""

import argparse
import time
from pathlib import Path

import numpy as np
from scipy.special import expit

from refpipe.core.arrays import Array, dot, norm, unit
from refpipe.motion import prior
from refpipe.motion.prior import BONES, DILATIONS, Weights
from training import corpus
from training.bodies import Sampler
from training.faults import film

SEED = 7
WIDTH, HIDDEN = 176, 256
FRAMES_A_STEP = 2048
STEPS, FINISHING_STEPS, FINISHING_RATE = 9000, 3000, 0.4
# Never trained on, so their figures show what a stranger gets.
HELD_OUT = {"02", "03"}
# How much each vector's error counts: the bones, then up, then velocity.
IMPORTANCE = np.array([1, 1.5, 1, 0.3, 0.3, 0.3] + [1.3] * 4 + [0.6] * 2 + [1.3] * 4 + [2, 1.5], np.float32)


def examples(sampler: Sampler, count: int) -> tuple[Array, Array, Array]:
    """Return inputs, the true vectors in each moment's view, and the true contacts."""
    bodies = sampler.draw(FRAMES_A_STEP // count, count)
    filmed = film(bodies, sampler.rng)
    inputs, view = prior.features(
        filmed.rays, filmed.depth, filmed.visibility, filmed.seen, filmed.up, filmed.trust_up
    )
    velocity = bodies.velocity[:, :, None] / prior.VELOCITY_UNIT
    up = np.broadcast_to([0, 0, 1], velocity.shape)
    vectors = np.concatenate([bodies.bones / prior.BONE_LENGTHS[:, None], up, velocity], 2)
    return inputs, (vectors @ view.swapaxes(-1, -2)).astype(np.float32), bodies.planted


def loss_slope(out: Array, vectors: Array, planted: Array) -> Array:
    """Return the slope of the loss: robust for vectors, logistic for contacts, Laplace for doubt."""
    slope = np.empty_like(out)
    error = out[..., : prior.VELOCITY.stop].reshape(vectors.shape) - vectors
    pull = error / np.sqrt(dot(error, error) + 0.02**2)[..., None]
    change = np.diff(error, axis=1)  # errors that flicker are worse than steady ones
    change /= np.sqrt(dot(change, change) + 0.02**2)[..., None] * 2
    pull[:, 1:] += change
    pull[:, :-1] -= change
    slope[..., : prior.VELOCITY.stop] = (pull * IMPORTANCE[:, None]).reshape(*out.shape[:2], -1)
    slope[..., prior.PLANTED] = 1.5 * (expit(out[..., prior.PLANTED]) - planted)
    bones = error[:, :, : len(BONES)]
    size = np.stack([norm(bones[..., :2]) * 0.7, abs(bones[..., 2])], -1).reshape(*out.shape[:2], -1)
    slope[..., prior.DOUBT] = 0.04 * (1 - size * np.exp(-out[..., prior.DOUBT])).clip(-4, 1)
    return slope / (out.shape[0] * out.shape[1])


def backward(weights: Weights, tape: list[Array], slope: Array) -> Weights:
    slopes = {}

    def layer(name: str, above: Array) -> Array:
        slopes[name], slopes[f"{name}.bias"] = tape.pop().T @ above, above.sum(0)
        return np.asarray(above @ weights[name].T)

    batch, count = slope.shape[:2]
    x = layer("head", slope.reshape(batch * count, -1))
    for block, dilation in reversed(list(enumerate(DILATIONS))):
        active = tape[-1] > 0
        wide = layer(f"in{block}", layer(f"out{block}", x) * active).reshape(batch, count, 3, -1)
        stream = x.reshape(batch, count, -1)
        stream += wide[:, :, 1]
        stream[:, :-dilation] += wide[:, dilation:, 0]
        stream[:, dilation:] += wide[:, :-dilation, 2]
    layer("stem", x)
    return slopes


def initial(inputs: int, rng: np.random.Generator) -> Weights:
    shapes = {"stem": (inputs, WIDTH, 1.0), "head": (WIDTH, prior.DOUBT.stop, 0.1)}
    for block in range(len(DILATIONS)):
        shapes |= {f"in{block}": (3 * WIDTH, HIDDEN, 1.0), f"out{block}": (HIDDEN, WIDTH, 0.2)}
    weights = {}
    for name, (rows, columns, gain) in shapes.items():
        weights[name] = rng.standard_normal((rows, columns), np.float32) * (gain / rows**0.5)
        weights[f"{name}.bias"] = np.zeros(columns, np.float32)
    weights["head.bias"][prior.DOUBT] = -2
    return weights


def _orthogonal(matrix: Array) -> Array:
    """Even out a step's singular values by Newton-Schulz iteration, as the Muon optimiser does."""
    tall = matrix.shape[0] > matrix.shape[1]
    x = (matrix.T if tall else matrix) / (np.linalg.norm(matrix) + 1e-12)
    for _ in range(4):
        gram = x @ x.T
        x = 3.4445 * x + (2.0315 * gram @ gram - 4.775 * gram) @ x
    return np.asarray(x.T if tall else x)


def train(weights: Weights, sampler: Sampler, steps: int, peak: float, held_out: Sampler, out: Path) -> None:
    momentum = {name: np.zeros_like(value) for name, value in weights.items()}
    energy = {name: np.zeros_like(value) for name, value in weights.items()}
    began = time.monotonic()
    for step in range(1, steps + 1):
        inputs, vectors, planted = examples(sampler, int(sampler.rng.choice([32, 48, 64, 96])))
        tape: list[Array] = []
        slope = loss_slope(prior.forward(weights, inputs, tape), vectors, planted)
        rate = peak * min(step / 100, 1.01 - step / steps)
        for name, slope_of in backward(weights, tape, slope).items():
            momentum[name] += 0.08 * (slope_of - momentum[name])
            if name.endswith("bias") or name == "head":
                energy[name] += max(0.01, 1 / step) * (slope_of**2 - energy[name])
                weights[name] -= 1e-3 * rate * momentum[name] / (np.sqrt(energy[name]) + 1e-9)
            else:
                weights[name] *= 1 - 2e-4 * rate
                weights[name] -= 0.012 * rate * _orthogonal(momentum[name] + 0.08 * slope_of)
        if step % 500 == 0 or step == steps:
            print(f"{step} {time.monotonic() - began:.0f} s", validate(weights, held_out, 4), flush=True)
            np.savez_compressed(
                out, allow_pickle=False, **{k: v.astype(np.float16) for k, v in weights.items()}
            )


def validate(weights: Weights, sampler: Sampler, batches: int) -> dict[str, float]:
    """Return mean errors in degrees, on the same spoiled landmarks every time."""
    sampler.rng = np.random.default_rng(SEED)
    angles = []
    for _ in range(batches):
        inputs, vectors, _ = examples(sampler, 64)
        got = prior.forward(weights, inputs)[..., : prior.VELOCITY.stop].reshape(vectors.shape)
        angles.append(np.degrees(np.arccos(dot(unit(got), unit(vectors)).clip(-1, 1))).mean((0, 1)))
    mean = dict(zip([*BONES, "up"], np.mean(angles, 0), strict=False))
    groups = {
        "legs": ("thigh", "shin"),
        "arms": ("upper_arm", "forearm"),
        "feet": ("foot",),
        "trunk": ("trunk",),
        "up": ("up",),
    }
    return {
        group: round(float(np.mean([v for name, v in mean.items() if name.startswith(bones)])), 2)
        for group, bones in groups.items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mocap", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--finish-only", action="store_true", help="start from the held-out weights")
    args = parser.parse_args()
    takes, rng, halfway = (
        corpus.load(args.mocap),
        np.random.default_rng(SEED),
        args.out.with_suffix(".held-out.npz"),
    )
    known = Sampler([take for take in takes if take.performer not in HELD_OUT], rng)
    held_out = Sampler([take for take in takes if take.performer in HELD_OUT], rng)
    if not args.finish_only:
        train(initial(examples(known, 32)[0].shape[-1], rng), known, STEPS, 1.0, held_out, halfway)
    weights = prior.read_weights(halfway)
    print("performers trained on:", validate(weights, known, 30))
    print("performers held out:  ", validate(weights, held_out, 30))
    everybody = Sampler(takes, np.random.default_rng(SEED + 1))
    train(weights, everybody, FINISHING_STEPS, FINISHING_RATE, held_out, args.out)


if __name__ == "__main__":
    main()
