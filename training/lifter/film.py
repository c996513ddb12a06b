"""Stage shots, render them, and track them with BlazePose as refpipe would, for a given time.

usage: python -m training.lifter.film MOCAP_FOLDER wardrobe.npz OUT_FOLDER SECONDS
The first batch is of the held-out performers. Running it again adds to the folder.
"""

import argparse
import multiprocessing
import os
import time
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from multiprocessing.pool import Pool
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from refpipe.core.arrays import Array
from refpipe.tracking.models.files import find_models
from training.lifter import corpus, wardrobe
from training.lifter.avatar import Rest
from training.lifter.blazepose import BlazePose
from training.lifter.corpus import Corpus
from training.lifter.filmed import usable
from training.lifter.follow import follow
from training.lifter.render import Renderer, Studio
from training.lifter.staging import Staged, gathered, stage
from training.lifter.tensors import tensor

# Batches take these in turn: their frames, and how often the heavy model gives a second opinion.
LENGTHS, HEAVY_EVERY = (96, 64, 144, 40, 96, 64, 144, 96), (1, 4, 2, 1, 4, 2, 3)
BATCH_SHOTS, PARTS, BATCHES_AHEAD = 512, 32, 2  # batches are staged in parts, on other processes
SPARE_CORES = 3  # left to feed the GPU


@dataclass(frozen=True)
class Sources:
    taught: Corpus
    held_out: Corpus
    rests: list[Rest]


_sources: Sources  # in a worker, which has it by forking


def _adopt(sources: Sources) -> None:
    global _sources
    _sources = sources


def _stage_part(seed: int, batch: int, part: int, shots: int) -> Staged[Array]:
    rng, takes = np.random.default_rng((seed, batch, part)), _sources.taught if batch else _sources.held_out
    length = LENGTHS[batch % len(LENGTHS)]
    return gathered([stage(rng, takes, _sources.rests, length) for _ in range(shots)], np.stack)


def _joined(parts: list[Array]) -> Tensor:
    return tensor(np.concatenate(parts))


def _batches(pool: Pool, seed: int, shots: int) -> Iterator[Staged[Tensor]]:
    sizes = [len(part) for part in np.array_split(range(shots), min(PARTS, shots))]
    orders = (
        pool.starmap_async(_stage_part, [(seed, batch, *part) for part in enumerate(sizes)], 1)
        for batch in count()
    )
    coming = deque(next(orders) for _ in range(BATCHES_AHEAD))
    for order in orders:
        coming.append(order)
        yield gathered(coming.popleft().get(), _joined)


@torch.no_grad()
def film(batches: Iterator[Staged[Tensor]], studio: Studio, out: Path, run: int, deadline: float) -> None:
    models, frames = find_models(announce=print), 0
    full, heavy = BlazePose(models.full), BlazePose(models.heavy)
    for number, shots in enumerate(batches):
        heavy_every = HEAVY_EVERY[number % len(HEAVY_EVERY)]
        filmed = usable(shots, *follow(Renderer(studio, shots), shots, full, heavy, heavy_every))
        filmed.save(out / f"{'train' if number else 'held'}-{run}-{number}.pt")
        frames += filmed.seen.numel()
        print(f"batch {number}: kept {len(filmed)} of {len(shots.eye)} shots; {frames} frames", flush=True)
        if number and time.time() > deadline:
            return


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mocap", type=Path, help="the folder of cmu.npz and cmu-joints.npz")
    parser.add_argument("wardrobe", type=Path)
    parser.add_argument("out", type=Path, help="gets a file for each batch")
    parser.add_argument("seconds", type=float, help="no batch but the first two starts after this long")
    parser.add_argument("shots", type=int, nargs="?", default=BATCH_SHOTS, help="in each batch")
    args = parser.parse_args()
    began, packed = time.time(), wardrobe.load(args.wardrobe)
    args.out.mkdir(parents=True, exist_ok=True)
    forking, workers = (
        multiprocessing.get_context("fork"),
        max((os.process_cpu_count() or 1) - SPARE_CORES, 1),
    )
    with forking.Pool(workers) as pool:
        takes = pool.map(
            corpus.prepare, corpus.sources(args.mocap / "cmu.npz", args.mocap / "cmu-joints.npz")
        )
    with forking.Pool(workers, _adopt, [Sources(*corpus.split(takes), wardrobe.rests(packed))]) as pool:
        studio, run = Studio(packed, np.random.default_rng()), int(began)
        film(_batches(pool, run, args.shots), studio, args.out, run, began + args.seconds)


if __name__ == "__main__":
    main()
