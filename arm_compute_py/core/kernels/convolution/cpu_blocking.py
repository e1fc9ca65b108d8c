"""How the CPU's gemm cuts a product to fit the caches, and the scratch that this takes."""

from dataclasses import dataclass
from functools import cached_property

from arm_compute_py.core.cpu import CACHE_LINE, CpuDevice
from arm_compute_py.core.kernels.convolution.cpu_common import FLOAT_BYTES, POINTER_BYTES
from arm_compute_py.core.kernels.convolution.kernel import ConvolutionKernel
from arm_compute_py.core.library import declared
from arm_compute_py.core.window import ceil_div, round_up

MAX_ROW_BLOCK = 256
MIN_ROW_BLOCK = 24
# Every block of rows fetches all the weights. Where those come from far away, it pays to let the rows spill too.
MIN_ROW_BLOCK_OVER_LARGE_WEIGHTS = 100
# A float16 sum takes this many terms before it joins a float32 one. That bounds its error and its size.
FLOAT16_BLOCK_WORDS = 32
MASK_BYTES = 8
CHANNEL_NUMBER_BYTES = 2


@dataclass(frozen=True)
class Blocking:
    kernel: ConvolutionKernel
    product: str
    words: int
    """Of depth, in each tap."""
    width: int
    skips_zeros: bool
    device: CpuDevice

    @property
    def copies_rows(self) -> bool:
        return self.product == "int8_matrix" or (self.skips_zeros and self.product != "float32")

    @cached_property
    def arguments(self) -> dict[str, int]:
        """The fields of C's `GemmArguments` that it decides."""
        taps, words, steps = self.kernel.taps, self.words, self._block_words()
        tap_block, depth_block = min(max(steps // words, 1), taps), ceil_div(words, ceil_div(words, steps))
        return {
            "panel_width": self.width,
            "row_block": self._row_block(),
            "tap_block": tap_block,
            "depth_block": depth_block,
            "partial_pitch": self.width if taps * words > steps else 0,
            "prepared_pitch": self._prepared_pitch(tap_block, depth_block),
        }

    @property
    def scratch_bytes(self) -> int:
        sizes, taps = self.arguments, self.kernel.taps
        blocks = ceil_div(taps, sizes["tap_block"]) * ceil_div(self.words, sizes["depth_block"])
        row = sizes["partial_pitch"] * FLOAT_BYTES + (taps + 3) * POINTER_BYTES + blocks * sizes["prepared_pitch"]
        if self.product == "int8_matrix":
            row += taps * self.words * FLOAT_BYTES
        return round_up(sizes["row_block"], 2) * row + CACHE_LINE

    def _block_words(self) -> int:
        """The sums are stored after so many. Integer ones never are, and a panel of others takes an eighth of L2."""
        if self.product.startswith("int"):
            return self.kernel.taps * self.words
        if self.product == "float16":
            return FLOAT16_BLOCK_WORDS
        if self.product == "float32_paired":
            return int(declared().MAX_PAIRED_DEPTH)
        return self.device.level2_bytes // 8 // (self.width * FLOAT_BYTES)

    def _row_block(self) -> int:
        """What a block of rows reads for each panel takes up to half the L2 cache."""
        kernel, level2_bytes = self.kernel, self.device.level2_bytes
        columns = kernel.horizontal.taps if self.copies_rows else min(kernel.horizontal.taps, kernel.horizontal.stride)
        fitting = level2_bytes // 2 // (kernel.vertical.taps * columns * self.words * FLOAT_BYTES)
        has_large_weights = kernel.channels * kernel.taps * self.words * FLOAT_BYTES > level2_bytes
        least = MIN_ROW_BLOCK_OVER_LARGE_WEIGHTS if has_large_weights else MIN_ROW_BLOCK
        return min(max(fitting, least), MAX_ROW_BLOCK, kernel.pixels)

    def _prepared_pitch(self, taps: int, words: int) -> int:
        """To skip zeros, float32 has a count and masks, and the others a compacted row and its channels' numbers."""
        if self.product == "float32_paired":
            return int(declared().PAIRED_ROW_BYTES)
        if not self.skips_zeros:
            return 0
        if self.product == "float32":
            return (1 + taps * ceil_div(words, 8 * MASK_BYTES)) * MASK_BYTES
        item_size = 1 if self.product == "int8" else 2
        room = round_up(taps * words * FLOAT_BYTES // item_size, CACHE_LINE) + CACHE_LINE
        return CACHE_LINE + room * (item_size + CHANNEL_NUMBER_BYTES)
