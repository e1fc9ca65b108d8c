"""Stores the tensors between 16-bit products in 16 bits, which halves their traffic. Sums stay float32."""

from dataclasses import dataclass, field, replace

from arm_compute_py.core.cpu import CpuDevice
from arm_compute_py.core.data_types import FLOAT32, data_type
from arm_compute_py.core.kernel import Device, Kernel, map_views
from arm_compute_py.core.kernels.convolution import ConvolutionKernel
from arm_compute_py.core.kernels.copy import CopyKernel
from arm_compute_py.core.kernels.elementwise import ElementwiseKernel, assignment
from arm_compute_py.core.kernels.expression import Operand, cast
from arm_compute_py.core.kernels.pool import PoolKernel
from arm_compute_py.core.view import Storage, View
from arm_compute_py.runtime.passes.dataflow import Dataflow


def store_halves(flow: Dataflow, device: Device) -> None:
    """OpenCL's kernels take float16, and the CPU's take bfloat16 where it multiplies them."""
    if not isinstance(device, CpuDevice):
        _Halving(flow, "fp16", "float16", activates_in_memory=False).apply()
    elif "bfloat16" in device.products:
        _Halving(flow, "bf16", "bfloat16", activates_in_memory=True).apply()


@dataclass
class _Halving:
    flow: Dataflow
    precision: str
    type_name: str
    activates_in_memory: bool
    """Whether a convolution applies any activation but a clamp to its stored result, which must then be float32."""
    halved: dict[Storage, Storage] = field(default_factory=dict)

    def apply(self) -> None:
        flow, halved = self.flow, self.halved
        if not any(self._is_half_product(kernel) for _, kernel in flow.steps.values()):
            return
        for _, kernel in flow.each(Kernel, backwards=True):
            for view in kernel.writes:
                if view.storage not in halved and flow.is_intermediate(view) and self._suits(view.storage):
                    halved[view.storage] = Storage(view.storage.nbytes // 2)

        for index, kernel in flow.each(Kernel):
            is_halved = [view.storage in halved for view in kernel.reads + kernel.writes]
            if not any(is_halved):
                continue
            if isinstance(kernel, ElementwiseKernel):
                flow.replace(index, self._assigned(map_views(kernel.expression, self._as_floats), kernel.output))
            elif isinstance(kernel, CopyKernel) and not all(is_halved):
                flow.replace(index, self._assigned(self._as_floats(kernel.input), kernel.output))
            else:
                flow.replace(index, map_views(kernel, self._as_halves))

    def _as_halves(self, view: View) -> View:
        storage = self.halved.get(view.storage)
        return replace(view, storage=storage, dtype=data_type(self.type_name)) if storage else view

    def _as_floats(self, view: View) -> Operand:
        return cast(self._as_halves(view), view.dtype)

    def _assigned(self, value: Operand, output: View) -> Kernel:
        target = self._as_halves(output)
        return assignment(cast(value, target.dtype), target)

    def _suits(self, storage: Storage) -> bool:
        """A product would round its input anyway. Its result is rounded only on the way to another, or to a pool."""
        flow = self.flow
        readers, writers = ([flow.steps[i].kernel for i in users[storage]] for users in (flow.readers, flow.writers))
        if not all(self._takes_halves(kernel, storage) for kernel in readers + writers):
            return False
        if any(isinstance(kernel, ConvolutionKernel) and kernel.input.storage is storage for kernel in readers):
            return True
        return all(map(self._is_half_product, writers)) and all(
            isinstance(kernel, ConvolutionKernel | PoolKernel) or kernel.writes[0].storage in self.halved
            for kernel in readers
        )

    def _is_half_product(self, kernel: Kernel) -> bool:
        return type(kernel) is ConvolutionKernel and kernel.precision == self.precision and not kernel.methods

    def _takes_halves(self, kernel: Kernel, storage: Storage) -> bool:
        if any(view.storage is storage and view.dtype != FLOAT32 for view in kernel.reads + kernel.writes):
            return False
        if isinstance(kernel, ConvolutionKernel):
            only_clamps = not kernel.activation or kernel.activation.name == "clamp"
            wide = (kernel.weights, kernel.bias, self.activates_in_memory and not only_clamps and kernel.output)
            return self._is_half_product(kernel) and all(view.storage is not storage for view in wide if view)
        if isinstance(kernel, CopyKernel):
            return kernel.input.dtype == kernel.output.dtype
        return isinstance(kernel, ElementwiseKernel | PoolKernel)
