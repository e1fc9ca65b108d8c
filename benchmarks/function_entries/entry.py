"""An entry of the Function benchmark, and how each library is made ready to run it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import onnxruntime
import torch
from onnx import helper, numpy_helper

import arm_compute_py as acl
from arm_compute_py.core.data_types import Array

onnxruntime.disable_telemetry_events()
RNG = np.random.default_rng(0)


def normal(*shape: int, scale: float = 1.0) -> Array:
    return RNG.standard_normal(shape, np.float32) * np.float32(scale)


def uniform(*shape: int) -> Array:
    return RNG.random(shape, np.float32)


def integers(limit: int, *shape: int, dtype: str = "int64") -> Array:
    return RNG.integers(0, limit, shape, dtype)


class Onnx:
    """One node, whose inputs are the entry's and then `constants`. An empty name stands for a constant of None."""

    def __init__(self, operator: str, *constants: Any, outputs: int = 1, opset: int = 21, **attributes: Any) -> None:
        self.operator, self.constants, self.attributes = operator, constants, attributes
        self.opset = helper.make_opsetid("", opset)
        self.outputs = [f"y{index}" for index in range(outputs)]

    def prepare(self, inputs: list[Array], constants: list[Array], threads: int) -> Callable[[], Any]:
        feeds = {f"x{index}": array for index, array in enumerate(inputs)}
        named = [("" if value is None else f"c{i}", value) for i, value in enumerate([*constants, *self.constants])]
        node = helper.make_node(self.operator, [*feeds, *(name for name, _ in named)], self.outputs, **self.attributes)
        graph = helper.make_graph(
            [node],
            self.operator,
            [
                helper.make_tensor_value_info(n, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
                for n, x in feeds.items()
            ],
            [helper.make_empty_tensor_value_info(name) for name in self.outputs],
            [numpy_helper.from_array(np.asarray(value), name) for name, value in named if name],
        )
        model = helper.make_model(graph, ir_version=10, opset_imports=[self.opset])
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = threads, 3
        session = onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
        return partial(session.run, self.outputs, feeds)


@dataclass(frozen=True)
class Contender:
    name: str
    run: Callable[[], Any]
    planar: bool = False

    def results(self) -> list[Array]:
        results = self.run()
        arrays = map(np.asarray, results if isinstance(results, tuple | list) else [results])
        return [np.moveaxis(array, 1, -1) if self.planar and array.ndim >= 4 else array for array in arrays]


class Entry:
    """Every library gets the inputs and then the constants, and gives fresh NumPy arrays."""

    def __init__(
        self,
        function: acl.Function,
        *inputs: Array,
        constants: tuple[Any, ...] = (),
        numpy: Callable[..., Any] | None = None,
        torch: Callable[..., Any] | None = None,
        onnx: Onnx | None = None,
        note: str = "",
        composed: bool = False,
        planar: bool = False,
        streams: bool = False,
        rounding: int = 0,
        quantization: acl.QuantizationInfo | None = None,
    ) -> None:
        self.function, self.inputs, self.constants = function, inputs, constants
        self.numpy, self.torch, self.onnx = numpy, torch, onnx
        self.name = f"{type(function).__name__} {note}".strip()
        self.composed = composed
        """No peer has the operation, so each makes it of several calls."""
        self.planar = planar
        """The peers want channels first. Their operands are converted before the clock starts."""
        self.streams = streams
        """It reads all of its inputs and does little arithmetic, so memory bounds it."""
        self.rounding = rounding
        """The steps by which integers may differ."""
        self.quantization = quantization
        """Of the inputs."""

    def ours(self, context: acl.Context) -> Contender:
        infos = [acl.TensorInfo(array.shape, array.dtype, self.quantization) for array in self.inputs]
        layer = self.function.configure(*infos, *self.constants, context=context)
        return Contender("ours", partial(layer.run, *self.inputs))

    def peers(self, threads: int) -> Iterator[Contender]:
        operands = [*self.inputs, *(np.asarray(constant) for constant in self.constants)]
        if self.numpy:
            yield Contender("NumPy", partial(self.numpy, *operands))
        if self.planar:
            operands = [np.moveaxis(array, -1, 1) if array.ndim >= 4 else array for array in operands]
            if self.torch:
                yield Contender("PyTorch, channels last", self._in_torch(self.torch, operands), planar=True)
            operands = [array.copy() for array in operands]
        if self.torch:
            yield Contender("PyTorch", self._in_torch(self.torch, operands), self.planar)
        if self.onnx:
            count = len(self.inputs)
            yield Contender("ONNX Runtime", self.onnx.prepare(operands[:count], operands[count:], threads), self.planar)

    def _in_torch(self, compute: Callable[..., Any], operands: list[Array]) -> Callable[[], Any]:
        inputs, constants = operands[: len(self.inputs)], list(map(torch.from_numpy, operands[len(self.inputs) :]))

        def run() -> Any:
            results = compute(*map(torch.from_numpy, inputs), *constants)
            return [result.numpy() for result in results] if isinstance(results, tuple) else results.numpy()

        return run
