"""Make a landmark model quicker to run, and change its readings by less than moving its crop a pixel does.

Most of its work is in 1 x 1 convolutions. Given weights of 8 bits, LiteRT rounds each pixel's channels to
8 bits as it goes, and multiplies integers. No footage is needed to choose the steps.
"""

from pathlib import Path

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from refpipe.core.arrays import Array
from refpipe.tracking.models.graph import Graph

MASK_OUTPUT = 2  # the person's outline, which nothing here reads
LARGEST = 127  # of 8 bits
# A layer with fewer inputs waits on memory, not on arithmetic, so rounding would only add noise.
FEWEST_CHANNELS = 64
# Layers of this many cells a side, or fewer, cost little, and they give the depth, which rounding would bias.
LAST_CELLS = 4
# A layer with this many outputs to an input says enough about those inputs to find their usual values.
WIDENING = 2


def landmarks_only(path: Path) -> Graph:
    """Return a landmark model without the layers that only its mask needs."""
    graph = Graph(path.read_bytes())
    del graph.outputs[MASK_OUTPUT]
    graph.prune()
    return graph


def rounded(values: Array) -> Array:
    """Round so that each row keeps its sum. A layer's inputs are mostly positive, so its errors cancel."""
    nearest = np.round(values)
    lost = values - nearest
    owed = np.round(lost.sum(1, keepdims=True))
    # What a row is owed goes to the values that came closest to being rounded the other way.
    closeness = np.argsort(np.argsort(-lost * np.sign(owed), 1), 1)
    return np.asarray(nearest + np.sign(owed) * (closeness < abs(owed)))


def _is_worth_rounding(graph: Graph, layer: schema.OperatorT) -> bool:
    if graph.kind(layer) != "CONV_2D":
        return False
    _, height, width, channels = graph.shape(layer.inputs[1])
    return (
        height == width == 1 and channels >= FEWEST_CHANNELS and graph.shape(layer.inputs[0])[1] > LAST_CELLS
    )


def _round_layer(graph: Graph, layer: schema.OperatorT) -> None:
    weights, bias = (graph.constant(tensor).astype(np.float32) for tensor in layer.inputs[1:])
    matrix = weights[:, 0, 0]
    if len(matrix) >= WIDENING * matrix.shape[1]:
        # Its inputs ride on offsets of up to 20 times their spread, which would use up the 8 bits. The bias
        # is there to cancel them, so it tells what they are, and they are taken off first.
        offsets = np.linalg.lstsq(matrix, bias)[0]
        graph.add_to_input(layer, offsets)
        bias = bias - matrix @ offsets
    steps = np.maximum(abs(matrix).max(1), np.finfo(np.float16).tiny) / LARGEST
    whole = rounded(matrix / steps[:, None]).clip(-LARGEST, LARGEST).astype(np.int8).reshape(weights.shape)
    layer.inputs = [layer.inputs[0], graph.add_constant(whole, steps), graph.add_constant(bias)]


def quantised(path: Path) -> bytes:
    graph = landmarks_only(path)
    for layer in [layer for layer in graph.layers if _is_worth_rounding(graph, layer)]:
        _round_layer(graph, layer)
    graph.prune()
    return graph.packed()
