"""refpipe's network on PyTorch. It runs on shots of any lengths, laid end to end as (frames, columns)."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from refpipe.solving.lifter.network import DILATIONS, DOUBT
from training.lifter.tensors import DEVICE, ON_GPU, steps, tensor

type Weights = dict[str, Tensor]
# For each gap, 1 for the frames that have one that far before them in their own shot.
type Links = dict[int, Tensor]

WIDTH, HIDDEN = 256, 384
# The blocks and the head start quiet, so that the stem's signal reaches the output from the first step.
BLOCK_GAIN, HEAD_GAIN = 0.3, 0.1
FIRST_LOG_DOUBT = -2  # about 8°
FAST_FLOAT = torch.bfloat16 if ON_GPU else torch.float32


def initial_weights(input_columns: int) -> Weights:
    layers = {"stem": (input_columns, WIDTH, 1.0), "head": (WIDTH, DOUBT.stop, HEAD_GAIN)}
    for block in range(len(DILATIONS)):
        layers |= {f"in{block}": (3 * WIDTH, HIDDEN, 1.0), f"out{block}": (HIDDEN, WIDTH, BLOCK_GAIN)}
    weights: Weights = {}
    for name, (rows, columns, gain) in layers.items():
        weights |= {name: torch.randn(rows, columns) * gain / rows**0.5, f"{name}.bias": torch.zeros(columns)}
    weights["head.bias"][DOUBT] = FIRST_LOG_DOUBT
    return {name: values.to(DEVICE).requires_grad_() for name, values in weights.items()}


def load_weights(path: Path) -> Weights:
    with np.load(path) as stored:
        return {name: tensor(stored[name]).float().requires_grad_() for name in stored.files}


def save_weights(path: Path, weights: Weights) -> None:
    halves = {name: values.detach().half().cpu().numpy() for name, values in weights.items()}
    np.savez_compressed(path, allow_pickle=False, **halves)


def link(lengths: Iterable[int]) -> Links:
    frame = torch.cat([steps(length) for length in lengths])[:, None]
    return {gap: (frame >= gap).to(FAST_FLOAT) for gap in DILATIONS}


def _normalised(values: Tensor) -> Tensor:
    return functional.rms_norm(values, (WIDTH,), eps=1e-6)


def forward(weights: Weights, inputs: Tensor, links: Links, dropout: float = 0.0) -> Tensor:
    def layer(name: str, values: Tensor) -> Tensor:
        return torch.addmm(weights[f"{name}.bias"], values, weights[name])

    with torch.autocast(DEVICE, torch.bfloat16, ON_GPU, cache_enabled=False):
        state = layer("stem", inputs).float()
        for block, gap in enumerate(DILATIONS):
            now = _normalised(state).to(FAST_FLOAT)
            taps = torch.cat([now.roll(gap, 0) * links[gap], now, (now * links[gap]).roll(-gap, 0)], 1)
            state = state + layer(
                f"out{block}", functional.dropout(layer(f"in{block}", taps).relu(), dropout)
            )
    return layer("head", _normalised(state))
