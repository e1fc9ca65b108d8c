"""An ONNX backend. As with `onnxruntime.backend`, the module itself may be given to whatever takes one."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from onnx.backend import base

from arm_compute_py.core.errors import Error, require_choice
from arm_compute_py.graph import Network
from arm_compute_py.graph.importers.onnx import translate
from arm_compute_py.graph.importers.support import checked_operators

DEVICES = {"CPU": "cpu", "OPENCL": "opencl"}


class BackendRep(base.BackendRep):
    def __init__(self, network: Network) -> None:
        self.network = network

    def run(self, inputs: Any, **unused: Any) -> tuple[Any, ...]:
        """The inputs are a dict, a list in the model's order, or a lone array. The outputs may be indexed by name."""
        if isinstance(inputs, list | tuple):
            if len(inputs) != len(self.network.inputs):
                raise Error(f"got {len(inputs)} inputs, expected one for each of {list(self.network.inputs)}")
            inputs = dict(zip(self.network.inputs, inputs, strict=True))
        outputs = self.network.run(inputs)
        return base.namedtupledict("Outputs", list(outputs))(*outputs.values())


class Backend(base.Backend):
    """A device is "CPU" or "OPENCL". The other options are those of `acl.load`."""

    @classmethod
    def supports_device(cls, device: str) -> bool:
        return device in DEVICES

    @classmethod
    def is_compatible(cls, model: onnx.ModelProto, device: str = "CPU", **options: Any) -> bool:
        try:
            cls.prepare(model, device, **options)
        except Error:
            return False
        return True

    @classmethod
    def prepare(cls, model: onnx.ModelProto, device: str = "CPU", **options: Any) -> BackendRep:
        require_choice("device", device, DEVICES)
        for tolerance in ("rtol", "atol"):  # which ONNX's test runner passes on
            options.pop(tolerance, None)
        graph = translate(model, None, checked_operators(options.pop("operators", None)))
        return BackendRep(
            graph.finalize(**(options if "context" in options else {"target": DEVICES[device], **options}))
        )

    @classmethod
    def run_node(
        cls,
        node: onnx.NodeProto,
        inputs: Any,
        device: str = "CPU",
        outputs_info: Sequence[Any] | None = None,
        **options: Any,
    ) -> tuple[Any, ...]:
        """In the newest opset, unless `opset_version` names another."""
        names = [name for name in node.input if name]
        if not isinstance(inputs, Mapping) and len(inputs) != len(names):
            raise Error(f"got {len(inputs)} inputs, expected one for each of {names}")
        pairs = inputs.items() if isinstance(inputs, Mapping) else zip(names, inputs, strict=True)
        arrays = {name: np.asarray(given) for name, given in pairs}
        described = [
            onnx.helper.make_tensor_value_info(name, onnx.helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)
            for name, array in arrays.items()
        ]
        graph = onnx.helper.make_graph(
            [node], "node", described, [onnx.ValueInfoProto(name=name) for name in node.output if name]
        )
        opset = onnx.helper.make_opsetid("", options.pop("opset_version", onnx.defs.onnx_opset_version()))
        return cls.prepare(onnx.helper.make_model(graph, opset_imports=[opset]), device, **options).run(arrays)


is_compatible = Backend.is_compatible
prepare = Backend.prepare
run_model = run = Backend.run_model
run_node = Backend.run_node
supports_device = Backend.supports_device
