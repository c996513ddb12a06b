"""The device that filming and training run on, and tensors that are made there."""

from typing import Any

import torch
from torch import Tensor

ON_GPU = torch.cuda.is_available()
DEVICE = "cuda" if ON_GPU else "cpu"
PIXEL = torch.float16 if ON_GPU else torch.float32  # as `Pixel` in kernels.cu


def tensor(values: Any) -> Tensor:
    return torch.as_tensor(values, device=DEVICE)


def steps(count: int) -> Tensor:
    return torch.arange(count, device=DEVICE)


def uniform(*shape: int) -> Tensor:
    return torch.rand(shape, device=DEVICE)


def normal(*shape: int) -> Tensor:
    return torch.randn(shape, device=DEVICE)


def factor(spread: float, *shape: int) -> Tensor:
    """Return factors around 1, whose logarithms have this standard deviation."""
    return (normal(*shape) * spread).exp()


def happens(chance: float, *shape: int) -> Tensor:
    return uniform(*shape) < chance


def pick(options: Any, *shape: int) -> Tensor:
    """Draw evenly from options. One that is listed twice comes twice as often."""
    return tensor(options)[torch.randint(len(options), shape, device=DEVICE)]


def unit(vectors: Tensor) -> Tensor:
    return vectors / (vectors.norm(dim=-1, keepdim=True) + 1e-9)


def ramp(values: Tensor) -> Tensor:
    return values.clamp(0, 1)
