"""Results as narrow tensors.

Narrowing a result looks back at the kernels that write it, and adds their integer forms where they have them. The
float kernels then have no reader and are dropped. So one rule serves quantized operands and ONNX's QDQ graphs alike.
"""

from dataclasses import replace
from typing import cast

import numpy as np

from arm_compute_py.core.kernel import Kernel
from arm_compute_py.core.kernels.convolution import IntegerConvolutionKernel
from arm_compute_py.core.kernels.convolution.integer import Rounding
from arm_compute_py.core.kernels.copy import CopyKernel
from arm_compute_py.core.kernels.elementwise import ElementwiseKernel
from arm_compute_py.core.kernels.expression import MULTIPLY, UNCLAMPED, Operation
from arm_compute_py.core.kernels.pool import PoolKernel
from arm_compute_py.core.kernels.resize import ResizeKernel
from arm_compute_py.core.narrow import NarrowType, Twin
from arm_compute_py.core.quantization import QuantizationInfo
from arm_compute_py.core.view import Constant, View
from arm_compute_py.runtime.program import Program

# Copies of copies are followed this far.
MAX_LOOK_BACK = 32


def narrow(program: Program, x: View, kind: NarrowType) -> View:
    """A float32 view as a narrow tensor."""
    return replace(_Narrower(program, kind).narrow(x), quantization=kind.quantization)


class _Narrower:
    def __init__(self, program: Program, kind: NarrowType) -> None:
        self._program = program
        self._kind = kind

    def narrow(self, x: View, depth: int = 0) -> View:
        kind, twin = self._kind, Twin.of(x)
        if twin and twin.type == kind and not kind.is_per_channel:
            return twin.view
        if isinstance(x.storage, Constant):
            if kind.is_per_channel:
                return View.adopting(kind.narrow_array(x.value))
            elements = kind.narrow_array(x.storage.array.reshape(-1).view(x.dtype))
            return replace(x, storage=View.adopting(elements).storage, dtype=kind.dtype)
        if (
            not kind.is_per_channel
            and x.covers_storage
            and depth < MAX_LOOK_BACK
            and (result := self._rewritten(x, depth))
        ):
            return result
        return self._program.compute(kind.narrow(x))

    def _rewritten(self, x: View, depth: int) -> View | None:
        """The same elements of new storage, which the narrow forms of x's writers fill."""
        program, clamp = self._program, UNCLAMPED
        steps = program.writers[x.storage]
        if len(steps) == 1 and (source := _clamped_view(steps[0].kernel)):
            clamp, steps = source[1], program.writers[source[0].storage]
        kernels = [step.kernel for step in steps]
        only_copies = clamp is UNCLAMPED and all(
            isinstance(kernel, CopyKernel) and kernel.input.storage is not x.storage for kernel in kernels
        )
        if not (kernels and (only_copies or all(self._has_byte_form(kernel, clamp) for kernel in kernels))):
            return None

        storage = View.empty((x.size,), self._kind.dtype).storage
        layer = program.layer
        for program.layer, kernel in list(steps):
            output = replace(kernel.writes[0], storage=storage, dtype=self._kind.dtype)
            if isinstance(kernel, CopyKernel):
                program.add(replace(kernel, input=self.narrow(kernel.input, depth + 1), output=output))
            elif isinstance(kernel, IntegerConvolutionKernel):
                program.add(self._requantized(kernel, output, clamp))
            elif isinstance(kernel, PoolKernel) and (twin := Twin.of(kernel.input)):
                self._pool(kernel, twin, output, clamp)
            elif isinstance(kernel, ResizeKernel) and (twin := Twin.of(kernel.input)):
                border = float(self._kind.narrow_array(np.array(kernel.border, np.float32)))
                program.add(replace(kernel, input=twin.view, output=output, border=border))
        program.layer = layer
        return replace(x, storage=storage, dtype=self._kind.dtype)

    def _requantized(
        self, kernel: IntegerConvolutionKernel, output: View, clamp: Operation
    ) -> IntegerConvolutionKernel:
        low, high = (min(max(bound, clamp.alpha), clamp.beta) for bound in kernel.rounding[:2])
        multipliers = View.adopting(cast(View, kernel.multipliers).value / np.float32(self._kind.scale))
        return replace(kernel, output=output, multipliers=multipliers, rounding=Rounding.into(self._kind, low, high))

    def _has_byte_form(self, kernel: Kernel, clamp: Operation) -> bool:
        if not self._kind.is_plain_byte:
            return False
        if isinstance(kernel, IntegerConvolutionKernel):
            return bool(kernel.multipliers and isinstance(kernel.multipliers.storage, Constant))
        if not (isinstance(kernel, PoolKernel | ResizeKernel) and (twin := Twin.of(kernel.input))):
            return False
        is_unchanged = twin.type == self._kind and clamp is UNCLAMPED
        if isinstance(kernel, ResizeKernel):
            return is_unchanged and self._kind.holds(kernel.border)
        return twin.type.is_plain_byte if kernel.kind == "average" else kernel.kind == "max" and is_unchanged

    def _pool(self, kernel: PoolKernel, twin: Twin, output: View, clamp: Operation) -> None:
        """A mean is a sum of steps, which floats hold exactly, times a multiplier for its window's count."""
        program = self._program
        if kernel.kind == "max":
            program.add(replace(kernel, input=twin.view, output=output))
            return
        in_steps = NarrowType(twin.type.dtype, QuantizationInfo(1.0, twin.type.zero_point))
        sums = View.empty(output.shape)
        program.add(replace(kernel, input=program.compute(in_steps.widen(twin.view)), output=sums, counted_rows=(0, 0)))
        multipliers = np.float32(twin.type.scale) / np.float32(self._kind.scale) / kernel.divisors().astype(np.float32)
        low, high, zero_point = Rounding.into(self._kind, clamp.alpha, clamp.beta)
        steps = Operation("clamp", low, high)(MULTIPLY(sums, View.adopting(multipliers[:, :, None])))
        program.evaluate(NarrowType(self._kind.dtype, QuantizationInfo(1.0, zero_point)).narrow(steps), output)


def _clamped_view(kernel: Kernel) -> tuple[View, Operation] | None:
    """If the kernel only clamps a view that is laid out like its output."""
    if not (isinstance(kernel, ElementwiseKernel) and kernel.expression.operation.name == "clamp"):
        return None
    [source] = kernel.expression.operands
    if isinstance(source, View) and source.covers_storage and source.steps_like(kernel.output):
        return source, kernel.expression.operation
    return None
