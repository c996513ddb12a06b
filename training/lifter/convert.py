"""Read one of BlazePose's landmark models as a list of layers, which `blazepose` runs on PyTorch."""

from dataclasses import dataclass
from pathlib import Path

from ai_edge_litert import schema_py_generated as schema

from refpipe.core.arrays import Array
from refpipe.tracking.models.quantising import landmarks_only


@dataclass(frozen=True)
class Layer:
    """Tensors are known by their numbers in the model."""

    kind: str  # TensorFlow Lite's name
    inputs: list[int]
    output: int
    shape: list[int]  # of the output, without the batch
    activation: int  # the one that is fused on, as TensorFlow Lite numbers them
    stride: int
    keeps_size: bool  # whether a convolution pads its own input
    pad: list[list[int]]  # what a PAD adds before and after each axis


@dataclass(frozen=True)
class Graph:
    layers: list[Layer]
    constants: dict[int, Array]
    input: int
    outputs: list[int]


def read_graph(path: Path) -> Graph:
    graph, layers, constants = landmarks_only(path), [], {}
    for operator in graph.layers:
        kind, options = graph.kind(operator), operator.builtinOptions
        inputs, output = operator.inputs.tolist(), int(operator.outputs[0])
        if kind == "DEQUANTIZE":  # weights are stored in half precision
            constants[output] = graph.constant(output)
            continue
        layers.append(
            Layer(
                kind=kind,
                inputs=inputs,
                output=output,
                shape=graph.shape(output)[1:],
                activation=getattr(options, "fusedActivationFunction", schema.ActivationFunctionType.NONE),
                stride=getattr(options, "strideH", 1),
                keeps_size=getattr(options, "padding", None) == schema.Padding.SAME,
                pad=graph.constant(inputs[1]).tolist() if kind == "PAD" else [],
            )
        )
    return Graph(layers, constants, graph.input, graph.outputs)
