"""Products with the block formats that index codebooks, from simpler kernels."""

from dataclasses import dataclass
from functools import reduce
from typing import Any

from arm_compute_py.core.kernel import Device, Planner, Variant
from arm_compute_py.core.kernels.block_codec import DecodeKernel
from arm_compute_py.core.kernels.block_product.kernel import BlockProductKernel
from arm_compute_py.core.kernels.convolution import ConvolutionKernel
from arm_compute_py.core.kernels.elementwise import assignment
from arm_compute_py.core.kernels.expression import ADD, Operand
from arm_compute_py.core.view import View

# The weights that are floats at any one time. Smaller pieces would stay in a cache, but make plans too long.
PIECE_FLOATS = 1 << 20


@dataclass(frozen=True)
class Decoding(Variant[BlockProductKernel, Any]):
    """Decodes a piece of the weights at a time. Those are the rows of a float product, which so need no packing."""

    method = "decoding"

    def accepts(self, kernel: BlockProductKernel, device: Device) -> bool:
        return not kernel.has_strips

    def emit(self, kernel: BlockProductKernel, planner: Planner[Any]) -> None:
        assert kernel.weights.block_format
        transposed = View.empty((kernel.columns, kernel.rows))
        filters, step = kernel.input[None, :, None, None], max(PIECE_FLOATS // kernel.depth, 1)
        for first in range(0, kernel.columns, step):
            blocks, sums = kernel.weights[first : first + step], transposed[first : first + step]
            floats = View.empty((blocks.shape[0], kernel.depth))
            planner.run(DecodeKernel(kernel.weights.block_format, blocks.as_bytes(), floats))
            planner.run(ConvolutionKernel(floats[None, None, None], filters, sums[None, None, None]))
        product: Operand = transposed.permute((1, 0))
        planner.run(assignment(reduce(ADD, filter(None, (kernel.bias, kernel.residual)), product), kernel.output))


class CpuDecoding(Decoding):
    target = "cpu"


class ClDecoding(Decoding):
    target = "opencl"
