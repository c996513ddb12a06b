"""Muon for the hidden matrices, and Adam for the rest.

Matrices of one shape step together, and the rate is a tensor, so that a whole step can be a CUDA graph.
"""

import torch
from torch import Tensor

from training.lifter.model import FAST_FLOAT, Weights
from training.lifter.tensors import ON_GPU, tensor

MUON_RATE, MUON_FORGETTING, WEIGHT_DECAY = 0.01, 0.06, 0.04
ADAM_RATE, ADAM_BETAS = 1e-3, (0.9, 0.99)
NEWTON_SCHULZ, NEWTON_SCHULZ_STEPS = (3.4445, -4.775, 2.0315), 5  # Muon's own polynomial


def orthogonal(matrices: Tensor) -> Tensor:
    """Bring the singular values of a batch of matrices near to 1."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonal(matrices.mT).mT
    linear, cubic, quintic = NEWTON_SCHULZ
    matrices = (matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-12)).to(FAST_FLOAT)
    for _ in range(NEWTON_SCHULZ_STEPS):
        gram = matrices @ matrices.mT
        matrices = linear * matrices + (quintic * gram @ gram + cubic * gram) @ matrices
    return matrices.float()


class Optimiser:
    def __init__(self, weights: Weights) -> None:
        self.rate = tensor(0.0)  # as a share of the full rates
        self._weights = list(weights.values())
        matrices = {name: values for name, values in weights.items() if values.ndim == 2}
        self._families = [
            [values for name, values in matrices.items() if name.startswith(family)]
            for family in ("stem", "in", "out")
        ]
        self._momenta = [torch.zeros_like(torch.stack(family)) for family in self._families]
        others = [weights["head"], *(values for values in self._weights if values.ndim == 1)]
        self._adam = torch.optim.Adam(others, tensor(0.0), ADAM_BETAS, capturable=ON_GPU)

    def forget_slopes(self) -> None:
        for values in self._weights:
            values.grad = None

    @torch.no_grad()
    def step(self) -> None:
        for family, momentum in zip(self._families, self._momenta, strict=True):
            slopes = torch.stack([values.grad for values in family if values.grad is not None])
            momentum.lerp_(slopes, MUON_FORGETTING)
            change = orthogonal(momentum + MUON_FORGETTING * slopes) + WEIGHT_DECAY * torch.stack(family)
            torch._foreach_sub_(family, (change * (MUON_RATE * self.rate)).unbind())
        self._adam.param_groups[0]["lr"].copy_(ADAM_RATE * self.rate)
        self._adam.step()
