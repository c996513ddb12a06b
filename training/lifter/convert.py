"""Read one of BlazePose's landmark models as a list of layers, which `blazepose` runs on PyTorch."""

from dataclasses import dataclass
from pathlib import Path

from ai_edge_litert import schema_py_generated as schema

from refpipe.core.arrays import Array
from refpipe.tracking.networks import MASK_OUTPUT
from refpipe.tracking.pruning import without_output

KINDS = {number: name for name, number in vars(schema.BuiltinOperator).items() if isinstance(number, int)}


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
    model = schema.ModelT.InitFromPackedBuf(without_output(path, MASK_OUTPUT), 0)
    graph = model.subgraphs[0]

    def stored(tensor: int, kind: str) -> Array:
        return (
            model.buffers[graph.tensors[tensor].buffer].data.view(kind).reshape(graph.tensors[tensor].shape)
        )

    layers, constants = [], {}
    for operator in graph.operators:
        code, options = model.operatorCodes[operator.opcodeIndex], operator.builtinOptions
        kind = KINDS[max(code.builtinCode, code.deprecatedBuiltinCode)]
        inputs, output = operator.inputs.tolist(), int(operator.outputs[0])
        if kind == "DEQUANTIZE":  # weights are stored in half precision
            constants[output] = stored(inputs[0], "f2")
            continue
        layers.append(
            Layer(
                kind=kind,
                inputs=inputs,
                output=output,
                shape=graph.tensors[output].shape.tolist()[1:],
                activation=getattr(options, "fusedActivationFunction", schema.ActivationFunctionType.NONE),
                stride=getattr(options, "strideH", 1),
                keeps_size=getattr(options, "padding", None) == schema.Padding.SAME,
                pad=stored(inputs[1], "i4").tolist() if kind == "PAD" else [],
            )
        )
    return Graph(layers, constants, int(graph.inputs[0]), graph.outputs.tolist())
