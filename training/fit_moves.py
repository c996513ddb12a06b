"""Fit what `refpipe cycle --moves` starts from: the shapes of its moves, and its loops back and to the side.

usage: python -m training.fit_moves cmu.npz data
"""

import argparse
from pathlib import Path

from refpipe.cycles.moves.shape import SHAPES, Shapes
from refpipe.results.storage import save
from training.moves import takes
from training.moves.finding import Example, examples_in
from training.moves.loops import LOOPS, mean_loop
from training.moves.pushes import PUSHES, pushed
from training.moves.shapes import mean_shape


def write(found: dict[str, list[Example]], out: Path) -> None:
    shapes = {name: pushed(name, mean_shape(found[name])) for name in PUSHES}
    save(out / Path(SHAPES).name, Shapes(shapes))
    for name in LOOPS:
        save(out / f"{name}.npz", mean_loop(name, found[name]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mocap", type=Path)
    parser.add_argument("out", type=Path)
    args = parser.parse_args()
    found = examples_in(takes.load(args.mocap))
    for name, examples in found.items():
        print(f"{name}: {len(examples)} takes by {len({one.take.performer for one in examples})} performers")
    write(found, args.out)


if __name__ == "__main__":
    main()
