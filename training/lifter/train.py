"""Train the lifter, for a given time, on what `film` made. On a CPU, start from the shipped weights.

usage: python -m training.lifter.train FILMED_FOLDER prior.npz
"""

import argparse
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields
from pathlib import Path

import torch
from torch import Tensor

from refpipe.core.arrays import Seconds
from training.lifter import filmed
from training.lifter.examples import examples
from training.lifter.filmed import Filmed
from training.lifter.loss import loss, report
from training.lifter.model import Links, Weights, forward, initial_weights, link, load_weights, save_weights
from training.lifter.optimiser import Optimiser
from training.lifter.tensors import DEVICE, ON_GPU

STEPS_SPOILED_AT_ONCE = 48 if ON_GPU else 4  # spoiling is many small operations, which a GPU wants in bulk
WARM_UP_STEPS = 100
REPORTS = 4  # the weights are saved at each
REPORTED_SHOTS = 500  # of those that were trained on


@dataclass(frozen=True)
class Plan:
    seconds: Seconds = 480.0
    rate: float = 1.0
    end: float = 0.0
    spoil: float = 1.0
    dropout: float = 0.05
    batch: int = 16384

    def rate_at(self, step: int, done: float) -> float:
        return self.rate * min((step + 1) / WARM_UP_STEPS, max(1 - done * (1 - self.end), 0))


HELP = {
    "seconds": "how long to train",
    "rate": "as a share of the full rate; keep it low with --start",
    "end": "the share of that rate to which it falls, evenly",
    "spoil": "how strongly the readings are spoiled",
    "dropout": "the share of hidden units that are dropped",
    "batch": "frames in a step",
}


def _batches(groups: list[Filmed], shares: list[int], spoiling: float) -> Iterator[tuple[Tensor, Tensor]]:
    """Yield inputs and answers, with this many shots of each group in every batch."""
    while True:
        picks = [
            group[torch.randint(len(group), (share * STEPS_SPOILED_AT_ONCE,), device=DEVICE)]
            for group, share in zip(groups, shares, strict=True)
        ]
        inputs, answers = (
            torch.cat([part.view(STEPS_SPOILED_AT_ONCE, -1, part.shape[-1]) for part in parts], 1)
            for parts in zip(*(examples(shots, spoiling) for shots in picks), strict=True)
        )
        yield from zip(inputs, answers, strict=True)


def _recorded(step: Callable[[], None]) -> Callable[[], None]:
    """Record a step as a CUDA graph, which runs several times faster. It must run on a side stream first."""
    with torch.cuda.stream(side := torch.cuda.Stream()):
        side.wait_stream(torch.cuda.default_stream())
        step()
        step()
    torch.cuda.synchronize()
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        step()
    return graph.replay


class Learner:
    """Takes steps on batches of one layout. They pass through the same tensors, as a CUDA graph needs."""

    def __init__(self, weights: Weights, sample: tuple[Tensor, Tensor], links: Links, dropout: float) -> None:
        self._inputs, self._answers = (values.clone() for values in sample)
        self._optimiser = Optimiser(weights)

        def step() -> None:
            self._optimiser.forget_slopes()
            torch.autograd.backward(
                loss(forward(weights, self._inputs, links, dropout), self._answers, links)
            )
            self._optimiser.step()

        self._step = _recorded(step) if ON_GPU else step

    def learn(self, inputs: Tensor, answers: Tensor, rate: float) -> None:
        self._inputs.copy_(inputs)
        self._answers.copy_(answers)
        self._optimiser.rate.fill_(rate)
        self._step()


def train(weights: Weights, groups: list[Filmed], held_out: Filmed, plan: Plan, out: Path) -> None:
    frames = sum(group.seen.numel() for group in groups)
    shares = [max(round(len(group) * plan.batch / frames), 1) for group in groups]
    links = link(group.length for group, share in zip(groups, shares, strict=True) for _ in range(share))
    batches = _batches(groups, shares, plan.spoil)
    learner = Learner(weights, next(batches), links, plan.dropout)
    print(f"at the start, held out: {report(weights, held_out)}", flush=True)
    began, reported = time.monotonic(), 0
    for step, batch in enumerate(batches):
        done = (time.monotonic() - began) / plan.seconds
        learner.learn(*batch, plan.rate_at(step, done))
        if int(done * REPORTS) > reported:
            reported = int(done * REPORTS)
            print(f"{step + 1} steps, held out: {report(weights, held_out)}", flush=True)
            save_weights(out, weights)
        if done >= 1:
            break
    print(f"{frames} frames, trained on: {report(weights, groups[0][:REPORTED_SHOTS])}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("filmed", type=Path, help="the folder that film wrote")
    parser.add_argument("out", type=Path)
    parser.add_argument("--start", type=Path, help="weights to go on from")
    for field in fields(Plan):
        about = f"{HELP[field.name]} (default {field.default})"
        parser.add_argument(f"--{field.name}", type=type(field.default), default=field.default, help=about)
    args = parser.parse_args()
    groups, held_out = (
        [group for group in filmed.load(sorted(args.filmed.glob(f"{kind}-*.pt"))) if len(group)]
        for kind in ("train", "held")
    )
    if not (groups and held_out):
        parser.error(f"{args.filmed} lacks shots to train on, or held-out ones. Run training.lifter.film.")
    input_columns = examples(held_out[0][:1], 0)[0].shape[-1]
    weights = load_weights(args.start) if args.start else initial_weights(input_columns)
    plan = Plan(**{field.name: getattr(args, field.name) for field in fields(Plan)})
    train(weights, groups, held_out[0], plan, args.out)


if __name__ == "__main__":
    main()
