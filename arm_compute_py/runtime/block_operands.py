"""Between tensors of a block format and the float32 that Functions compute on."""

from arm_compute_py.core.block_formats import BlockFormat
from arm_compute_py.core.kernels.block_codec import DecodeKernel, EncodeKernel
from arm_compute_py.core.tensor_info import TensorInfo
from arm_compute_py.core.view import View
from arm_compute_py.runtime.program import Program


def decoded(program: Program, x: View) -> View:
    """The numbers that blocks stand for. Any other view stays as it is."""
    return decoded_bytes(program, x.as_bytes(), x.block_format) if x.block_format else x


def decoded_bytes(program: Program, blocks: View, block_format: BlockFormat) -> View:
    """The last axis has the bytes of a block."""
    output = View.empty(TensorInfo.of_stored(blocks.shape[:-1], block_format.dtype).static_shape)
    program.add(DecodeKernel(block_format, blocks, output))
    return output


def encoded(program: Program, x: View, block_format: BlockFormat) -> View:
    """From float32."""
    output = View.of_info(TensorInfo(x.shape, block_format.dtype))
    program.add(EncodeKernel(block_format, x, output.as_bytes()))
    return output
