"""BlazePose's landmark networks on PyTorch, a batch at a time. Tensors are (batch, y, x, channels)."""

from dataclasses import dataclass, replace
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional

from refpipe.core.filmed.track import LANDMARKS, MIRRORED
from refpipe.tracking.models.networks import LANDMARK_PX
from training.lifter.convert import Layer, read_graph
from training.lifter.kernels import launch
from training.lifter.tensors import DEVICE, ON_GPU, PIXEL, steps

POINTS = 39  # the landmarks, then those that place the next crop
HALF_MAX = 6e4
# What each of TensorFlow Lite's fused activations clamps to: none, ReLU and ReLU6.
LIMITS = {0: (-HALF_MAX, HALF_MAX), 1: (0.0, HALF_MAX), 3: (0.0, 6.0)}
THREAD_CHANNELS, THREAD_PIXELS = 8, 4  # what one thread of the depthwise kernel makes
BLOB_REACH, CLEAR_BLOB = 3, 0.5  # cells of a heatmap, and its least heat; as refpipe's `_refine`


@dataclass
class _Value:
    """A layer's output. Its activation and padding are put off, for the depthwise kernel to do."""

    raw: Tensor
    activation: int = 0
    pad: int | None = None  # pixels that are owed above and to the left

    def activated(self) -> Tensor:
        if self.activation:
            self.raw.clamp_(*LIMITS[self.activation])
            self.activation = 0
        return self.raw


def _channels_first(values: Tensor) -> Tensor:
    return values.permute(0, 3, 1, 2)


def _channels_last(values: Tensor) -> Tensor:
    return values.permute(0, 2, 3, 1).contiguous()


def _convolve(layer: Layer, value: _Value, weights: Tensor, bias: Tensor) -> _Value:
    size, side, depthwise = weights.shape[1], value.raw.shape[1], layer.kind == "DEPTHWISE_CONV_2D"
    if not depthwise and size in (1, side):  # one matrix product
        flat = value.activated().reshape(-1, weights[0].numel())
        return _Value(
            functional.linear(flat, weights.flatten(1), bias).view(-1, *layer.shape), layer.activation
        )
    out_side, _, channels = layer.shape
    padding = max((out_side - 1) * layer.stride + size - side, 0)
    before = value.pad if value.pad is not None else padding // 2 * layer.keeps_size
    if depthwise and ON_GPU:
        out = value.raw.new_empty(len(value.raw), *layer.shape)
        threads = out.numel() // THREAD_CHANNELS // min(out_side, THREAD_PIXELS)
        sizes = side, out_side, channels // THREAD_CHANNELS, before
        limits = *LIMITS[value.activation], *LIMITS[layer.activation]
        launch(f"depthwise{size}{layer.stride}", threads, value.raw, weights, bias, out, *sizes, *limits)
        return _Value(out)
    padded = functional.pad(value.activated(), (0, 0, *(before, max(padding - before, 0)) * 2))
    if depthwise:
        weights, groups = weights.permute(3, 0, 1, 2), channels
    else:  # a crop has spare channels
        weights, groups = _channels_first(functional.pad(weights, (0, padded.shape[3] - weights.shape[3]))), 1
    out = functional.conv2d(_channels_first(padded), weights, bias, layer.stride, groups=groups)
    return _Value(_channels_last(out), layer.activation)


def _plain_layer(layer: Layer, inputs: list[Tensor]) -> Tensor:
    first = inputs[0]
    match layer.kind:
        case "PAD":
            return functional.pad(first, layer.pad[3])
        case "ADD":
            return first + inputs[1]
        case "MAX_POOL_2D":
            return _channels_last(functional.max_pool2d(_channels_first(first), 2))
        case "RESIZE_BILINEAR":
            return _channels_last(
                functional.interpolate(_channels_first(first), layer.shape[:2], mode="bilinear")
            )
        case "LOGISTIC":
            return first.sigmoid()
        case "RESHAPE":
            return first.reshape(-1, *layer.shape)
    raise ValueError(f"this model has a {layer.kind} layer, which BlazePose's landmark models have not")


def _refined(points: Tensor, heatmaps: Tensor) -> Tensor:
    """Move each point to the centre of its heatmap's blob, where there is a clear one."""
    cells, near = heatmaps.shape[1], steps(2 * BLOB_REACH + 1) - BLOB_REACH
    cell = (points * cells / LANDMARK_PX).long()
    x, y = cell[..., 0, None, None] + near, cell[..., 1, None, None] + near[:, None]
    shot, point = steps(len(points))[:, None, None, None], steps(POINTS)[:, None, None]
    heat = heatmaps[shot, y.clamp(0, cells - 1), x.clamp(0, cells - 1), point].float().sigmoid()
    heat = heat * ((x >= 0) & (x < cells) & (y >= 0) & (y < cells))
    centres = torch.stack([(heat * x).sum((2, 3)), (heat * y).sum((2, 3))], -1)
    centres = centres / (heat.sum((2, 3))[..., None] + 1e-9)
    return torch.where(heat.amax((2, 3))[..., None] > CLEAR_BLOB, centres * LANDMARK_PX / cells, points)


class BlazePose:
    def __init__(self, model: Path) -> None:
        graph = self._graph = read_graph(model)
        self._constants = {
            number: torch.tensor(values).to(DEVICE, PIXEL) for number, values in graph.constants.items()
        }
        self._last_reader = {number: layer for layer in graph.layers for number in layer.inputs}

    def _layer(self, layer: Layer, values: dict[int, _Value]) -> _Value:
        first, *others = layer.inputs
        if "CONV" in layer.kind:
            return _convolve(layer, values[first], *(self._constants[number] for number in others))
        if layer.kind == "PAD" and not any(layer.pad[3]):  # of the picture, not of its channels
            return replace(values[first], pad=layer.pad[1][0])
        inputs = [values[number].activated() for number in layer.inputs if number in values]
        return _Value(_plain_layer(layer, inputs), layer.activation)

    def _run(self, crops: Tensor) -> list[Tensor]:
        values = {self._graph.input: _Value(crops)}
        for layer in self._graph.layers:
            values[layer.output] = self._layer(layer, values)
            for number in layer.inputs:
                if self._last_reader[number] is layer:  # a large batch would not fit otherwise
                    values.pop(number, None)
        return [values[number].activated() for number in self._graph.outputs]

    def read(self, crops: Tensor, mirrored: bool) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """As refpipe's `Landmarker.read`: POINTS from -0.5 to 0.5 of the crop, visibility, 3D, presence."""
        raw, presence, heatmaps, world = self._run(crops.flip(2) if mirrored else crops)
        raw, world = raw.float().view(-1, POINTS, 5), world.float().view(-1, POINTS, 3)[:, :LANDMARKS]
        points = _refined(raw[..., :2], heatmaps) / LANDMARK_PX - 0.5
        visibility = raw[:, :LANDMARKS, 3].sigmoid()
        if mirrored:
            other = MIRRORED.tolist()
            points = points[:, [*other, *range(LANDMARKS, POINTS)]]
            visibility, world = visibility[:, other], world[:, other]
            points[..., 0] *= -1
            world[..., 0] *= -1
        return points, visibility, world, presence.float().view(-1)
