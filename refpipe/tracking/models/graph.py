"""Read, edit and write the layers of a TensorFlow Lite model. Tensors are known by their numbers."""

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

from refpipe.core.arrays import Array

KINDS = {number: name for name, number in vars(schema.BuiltinOperator).items() if isinstance(number, int)}
TYPES = {
    "float16": schema.TensorType.FLOAT16,
    "float32": schema.TensorType.FLOAT32,
    "int8": schema.TensorType.INT8,
    "int32": schema.TensorType.INT32,
}


class Graph:
    def __init__(self, packed: bytes) -> None:
        self._model = schema.ModelT.InitFromPackedBuf(packed, 0)
        self._model.signatureDefs = None  # they name the outputs, which may change
        self._graph = self._model.subgraphs[0]
        self.layers: list[schema.OperatorT] = self._graph.operators
        self.input, self.outputs = int(self._graph.inputs[0]), self._graph.outputs.tolist()
        # Weights are stored in half precision, and a layer widens each.
        self._stored_as = {
            layer.outputs[0]: layer.inputs[0] for layer in self.layers if self.kind(layer) == "DEQUANTIZE"
        }

    def kind(self, layer: schema.OperatorT) -> str:
        code = self._model.operatorCodes[layer.opcodeIndex]
        return KINDS[max(code.builtinCode, code.deprecatedBuiltinCode)]

    def shape(self, tensor: int) -> list[int]:
        return [int(size) for size in self._graph.tensors[tensor].shape]

    def constant(self, tensor: int) -> Array:
        stored = self._graph.tensors[self._stored_as.get(tensor, tensor)]
        kind = next(name for name, number in TYPES.items() if number == stored.type)
        return np.asarray(self._model.buffers[stored.buffer].data.view(kind).reshape(stored.shape))

    def _add_tensor(self, tensor: schema.TensorT) -> int:
        self._graph.tensors.append(tensor)
        return len(self._graph.tensors) - 1

    def add_constant(self, values: Array, steps: Array | None = None) -> int:
        """Store values. Integers stand for as many `steps`, of which each of their rows has its own."""
        self._model.buffers.append(schema.BufferT(np.frombuffer(values.tobytes(), np.uint8)))
        tensor = schema.TensorT(list(values.shape), TYPES[values.dtype.name], len(self._model.buffers) - 1)
        if steps is not None:
            tensor.quantization = schema.QuantizationParametersT(scale=steps, zeroPoint=[0] * len(steps))
        return self._add_tensor(tensor)

    def add_to_input(self, layer: schema.OperatorT, values: Array) -> None:
        """Put a new layer before this one, which adds a value to each channel of its input."""
        adding = next(other for other in self.layers if self.kind(other) == "ADD").opcodeIndex
        total = self._add_tensor(schema.TensorT(self.shape(layer.inputs[0])))
        new = schema.OperatorT(adding, [layer.inputs[0], self.add_constant(values)], [total])
        new.builtinOptionsType, new.builtinOptions = schema.BuiltinOptions.AddOptions, schema.AddOptionsT()
        self.layers.insert(self.layers.index(layer), new)
        layer.inputs = [total, *layer.inputs[1:]]

    def prune(self) -> None:
        """Drop the layers and the weights that no output needs."""
        needed, kept = set(self.outputs), []
        for layer in reversed(self.layers):
            if needed.intersection(layer.outputs):
                kept.append(layer)
                needed.update(layer.inputs)
        self.layers = kept[::-1]
        used = {self._graph.tensors[tensor].buffer for tensor in needed}
        for number, tensor in enumerate(self._graph.tensors):
            if number not in needed and tensor.buffer not in used:
                self._model.buffers[tensor.buffer].data = None

    def packed(self) -> bytes:
        self._graph.operators, self._graph.outputs = self.layers, self.outputs
        builder = flatbuffers.Builder()
        builder.Finish(self._model.Pack(builder), b"TFL3")
        return bytes(builder.Output())
