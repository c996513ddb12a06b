"""Shots as BlazePose read them, with their answers: what `film` stores and `train` loads."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor

from training.lifter.staging import Staged
from training.lifter.tensors import DEVICE

LEAST_SEEN = 0.7  # the share of a shot's frames in which the subject must have been found


@dataclass(frozen=True)
class Filmed:
    """Shots of one length. Each field starts with an axis of shots."""

    readings: Tensor  # (n, 33, 6) as in `follow`, but from `centre`, so that half precision is enough
    seen: Tensor  # (n,)
    centre: Tensor  # (n, 1, 2) of the hips in the picture
    away: Tensor  # (n,) metres from the lens to the hips
    # As they were staged.
    rotation: Tensor
    tall: Tensor
    leg: Tensor
    close: Tensor
    vectors: Tensor
    velocity: Tensor
    planted: Tensor
    height: Tensor

    def __len__(self) -> int:
        return len(self.seen)

    def __getitem__(self, shots: Tensor | slice) -> "Filmed":
        return Filmed(**{name: values[shots] for name, values in vars(self).items()})

    @property
    def length(self) -> int:
        return self.seen.shape[1]

    def save(self, path: Path) -> None:
        torch.save({name: values.cpu() for name, values in vars(self).items()}, path)


def usable(shots: Staged[Tensor], readings: Tensor, seen: Tensor) -> Filmed:
    """Keep the shots in which the subject was mostly seen."""
    centre = shots.region[:, :, None, :2]
    filmed = Filmed(
        readings=torch.cat([readings[..., :2] - centre, readings[..., 2:]], -1).half(),
        seen=seen,
        centre=centre,
        away=(shots.hips - shots.eye[:, None]).norm(dim=-1),
        rotation=shots.rotation,
        tall=shots.tall,
        leg=shots.leg,
        close=shots.close > 0,
        vectors=shots.vectors.half(),
        velocity=shots.velocity.half(),
        planted=shots.planted.half(),
        height=shots.height.half(),
    )
    return filmed[seen.float().mean(1) > LEAST_SEEN]


def load(paths: Iterable[Path]) -> list[Filmed]:
    """Return the shots in these files, grouped by their length."""
    groups: dict[int, list[dict[str, Tensor]]] = {}
    for path in paths:
        stored = torch.load(path, map_location=DEVICE, weights_only=True)
        groups.setdefault(stored["seen"].shape[1], []).append(stored)
    return [
        Filmed(**{name: torch.cat([part[name] for part in parts]) for name in parts[0]})
        for parts in groups.values()
    ]
