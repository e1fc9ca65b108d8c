"""Which of a model's tensors its fused network still has."""

from collections.abc import Mapping
from typing import NamedTuple

from arm_compute_py.core.kernel import Device, views_in
from arm_compute_py.core.kernels.convolution import IntegerConvolutionKernel
from arm_compute_py.core.tensor_info import TensorInfo
from arm_compute_py.core.view import View
from arm_compute_py.graph import passes
from arm_compute_py.graph.nodes import Model, Value
from arm_compute_py.graph.tracer import Tracer
from arm_compute_py.runtime import passes as kernel_passes


class Fusion(NamedTuple):
    stored: set[Value]
    """Asking for these as outputs takes no fusion apart."""
    integer_layers: set[str]
    """Those whose products are computed in integers."""

    @classmethod
    def of(cls, model: Model, infos: Mapping[str, TensorInfo], device: Device) -> "Fusion":
        fused = passes.optimize(model)
        inputs = {value: View.of_info(infos[name]) for name, value in fused.inputs.items()}
        tracer = Tracer(inputs)  # with no precision, or a tensor that is stored in 16 bits would seem to be gone
        tracer.lower(fused.nodes)
        results = {value: tracer.result_of(value) for node in fused.nodes for value in node.outputs}
        views = {value: result for value, result in results.items() if isinstance(result, View)}
        ends = [*fused.outputs.values(), *(value for node in tracer.waiting for value in node.inputs)]
        external = views_in([tracer.result_of(value) for value in ends if value])
        steps = kernel_passes.optimize(tracer.program.steps, [*inputs.values(), *external], device)
        written = {view.storage for step in steps for view in step.kernel.writes}
        stored = {value for value in results if value not in views or views[value].storage in written}
        integer_layers = {step.layer for step in steps if isinstance(step.kernel, IntegerConvolutionKernel)}
        return cls(stored | set(model.outputs.values()), integer_layers)
