"""Between float32 and ggml's block formats. The CPU and OpenCL run the same source, `cl_kernels/codec_*.h`."""

from dataclasses import dataclass

from arm_compute_py.core.block_formats import BlockFormat
from arm_compute_py.core.cpu import CpuCommand, CpuDevice, CpuVariant
from arm_compute_py.core.kernel import Kernel, Planner
from arm_compute_py.core.kernels.block_codec.layouts import LAYOUTS
from arm_compute_py.core.kernels.block_codec.tables import layout_table, search_table
from arm_compute_py.core.opencl import Argument, FlatVariant, Launch, OpenClDevice, source
from arm_compute_py.core.view import View

# For each number.
DECODE_CYCLES, ROUND_CYCLES, SEARCH_CYCLES = 1, 3, 50


@dataclass(frozen=True)
class DecodeKernel(Kernel):
    """The input is the bytes of blocks, and the output is contiguous."""

    family = "decode"

    format: BlockFormat
    input: View
    output: View


@dataclass(frozen=True)
class EncodeKernel(Kernel):
    """The output is the bytes of blocks, and is contiguous."""

    family = "encode"

    format: BlockFormat
    input: View
    output: View


def _add_cpu_command(planner: Planner[CpuDevice], name: str, count: int, cycles: float, **views: View) -> None:
    pieces = planner.device.split(count, 1, cycles)
    planner.add(CpuCommand(planner.device.kernel(name), "CodecArguments", views, pieces))


class CpuDecode(CpuVariant[DecodeKernel]):
    method = "decode"

    def emit(self, kernel: DecodeKernel, planner: Planner[CpuDevice]) -> None:
        size, views = kernel.output.size, {"blocks": planner.contiguous(kernel.input), "numbers": kernel.output}
        count, layout = size // kernel.format.length, layout_table(kernel.format)
        _add_cpu_command(planner, "decode_blocks", count, DECODE_CYCLES * size, layout=layout, **views)


class CpuEncode(CpuVariant[EncodeKernel]):
    method = "encode"

    def emit(self, kernel: EncodeKernel, planner: Planner[CpuDevice]) -> None:
        size, views = kernel.input.size, {"numbers": planner.contiguous(kernel.input), "blocks": kernel.output}
        views |= {"layout": layout_table(kernel.format), "search": search_table(kernel.format)}
        cycles = size * (SEARCH_CYCLES if LAYOUTS[kernel.format.name].searches else ROUND_CYCLES)
        _add_cpu_command(planner, "encode_blocks", size // kernel.format.length, cycles, **views)


class ClDecode(FlatVariant[DecodeKernel]):
    """An item for each group. One program serves every format."""

    method = "decode"

    def emit(self, kernel: DecodeKernel, planner: Planner[OpenClDevice]) -> None:
        groups = kernel.output.size // LAYOUTS[kernel.format.name].group_length
        arguments: list[Argument] = [
            groups,
            layout_table(kernel.format),
            planner.contiguous(kernel.input),
            kernel.output,
        ]
        planner.add(Launch(source("codec_decode.cl"), "decode_blocks", arguments, (groups,), self.group))


class ClEncode(FlatVariant[EncodeKernel]):
    """An item for each block. One program serves every format."""

    method = "encode"

    def emit(self, kernel: EncodeKernel, planner: Planner[OpenClDevice]) -> None:
        count, tables = kernel.input.size // kernel.format.length, (layout_table, search_table)
        arguments: list[Argument] = [count, *(table(kernel.format) for table in tables)]
        arguments += [planner.contiguous(kernel.input), kernel.output]
        planner.add(Launch(source("codec_encode.cl"), "encode_blocks", arguments, (count,), self.group))


DecodeKernel.variants += [CpuDecode(), ClDecode()]
EncodeKernel.variants += [CpuEncode(), ClEncode()]
