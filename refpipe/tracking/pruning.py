"""Cut an unused output from a model, with the layers that only it needs."""

from functools import cache
from pathlib import Path

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from refpipe.core.arrays import Array

# Where TensorFlow Lite's schema keeps these lists, in the tables of a model and of its graph.
SIGNATURES, OUTPUTS, LAYERS = 18, 8, 10


def _list(model: bytearray, table: schema.Model | schema.SubGraph, field: int) -> Array:
    """Return a list's length, then its items, as numbers that can be written."""
    offset = table._tab.Offset(field)
    if not offset:
        return np.zeros(1, np.uint32)
    return np.frombuffer(model, "<u4", table._tab.VectorLen(offset) + 1, table._tab.Vector(offset) - 4)


@cache
def without_output(path: Path, unwanted: int) -> bytes:
    """The lists are shortened where they lie, since packing a model again takes a third of a second."""
    data = bytearray(path.read_bytes())
    model = schema.Model.GetRootAs(data, 0)
    graph = model.Subgraphs(0)
    outputs, layers = _list(data, graph, OUTPUTS), _list(data, graph, LAYERS)
    outputs[:-1] = [len(outputs) - 2, *np.delete(outputs[1:], unwanted)]
    needed, kept = set(outputs[1:-1].tolist()), list[int]()
    for number in reversed(range(graph.OperatorsLength())):
        if needed.intersection(graph.Operators(number).OutputsAsNumpy().tolist()):
            kept.insert(0, number)
            needed.update(graph.Operators(number).InputsAsNumpy().tolist())
    # Each item is the distance to its layer, so one that moves up the list grows by as much.
    layers[: len(kept) + 1] = [
        len(kept),
        *(layers[1 + was] + 4 * (was - now) for now, was in enumerate(kept)),
    ]
    _list(data, model, SIGNATURES)[0] = 0
    return bytes(data)
