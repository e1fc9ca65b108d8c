"""The CPU as kernel variants see it, and the commands that they emit for it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any, ClassVar

from arm_compute_py.core.banding import Banding
from arm_compute_py.core.cpu_info import cpu_features, level2_cache_bytes
from arm_compute_py.core.kernel import Command, KernelT, Variant, views_in
from arm_compute_py.core.library import NATIVE_FOLDER, Library, ffi
from arm_compute_py.core.view import View
from arm_compute_py.core.window import Window, ceil_div, round_up

CACHE_LINE = 64
# Below this many cycles, handing a piece to another core costs more than it saves.
MIN_PIECE_CYCLES = 4_000
# A signal is noticed between pieces, so none should take much over a tenth of a second.
MAX_PIECE_CYCLES = 400_000_000
# Several pieces for each worker let the fast ones take over from the slow.
PIECES_PER_THREAD = 4
# But a piece that is taken over has its data in another core's cache, so it must be this much larger to pay.
TAKE_OVER_COST = 12
# In the order of C's `Product`.
PRODUCTS = ("float32", "float32_paired", "bfloat16", "float16", "int16", "int8", "int8_matrix")
# Only AMD's cores have sse4a. Intel's shuffle and add 512 bits on the ports that multiply.
SPARE_PIPE_FEATURES = {"avx512_vbmi2", "sse4a"}


@cache
def kernel_library(instruction_set: str) -> Library:
    return Library(NATIVE_FOLDER / f"kernels_{instruction_set}.so")


class CpuDevice:
    """One instruction set's kernel library, and the threads that will run it."""

    target: ClassVar[str] = "cpu"

    def __init__(self, instruction_set: str, threads: int) -> None:
        self.instruction_set = instruction_set
        self.threads = threads
        self.min_piece_cycles = MIN_PIECE_CYCLES
        self.library = kernel_library(instruction_set)
        self.level2_bytes = level2_cache_bytes()
        tiles = ffi().new("Tiles *")
        self.library.function("acl_tiles", "void (*)(Tiles *)")(tiles)
        self.lanes: int = tiles.lanes
        self.gemm_rows: dict[int, int] = {
            vectors * self.lanes: tiles.gemm_rows[vectors - 1] for vectors in range(1, tiles.gemm_vectors + 1)
        }
        """The height of the register tile, by its width in columns."""
        self.products = frozenset(name for name, present in zip(PRODUCTS, tiles.has_product, strict=True) if present)
        if not cpu_features() & {"bf16", "avx512_bf16"}:
            self.products -= {"bfloat16"}
        self.has_spare_pipes = bool(tiles.has_compress) and cpu_features() >= SPARE_PIPE_FEATURES
        """Whether it can compress vectors, and shuffle or add them without holding up its multiplies."""
        self.int8_input_is_signed = bool(tiles.int8_input_is_signed)
        self.int16_weights_are_planar = bool(tiles.int16_weights_are_planar)

    def kernel(self, name: str) -> Any:
        return self.library.function(f"acl_{name}", "Kernel")

    def split(
        self,
        rows: int,
        columns: int,
        cycles: float,
        *,
        row_step: int = 1,
        column_step: int | None = None,
        columns_first: bool = False,
        pieces_per_thread: int = PIECES_PER_THREAD,
    ) -> list[Window]:
        """Share out a window that takes about `cycles`. With no `column_step`, each piece has whole rows.

        Neighbouring pieces go to the same worker, so it sees a band of rows or, if asked, of columns.
        """
        spare_pieces = int(cycles // (self.threads * self.min_piece_cycles * TAKE_OVER_COST))
        pieces_per_thread = min(pieces_per_thread, max(spare_pieces, 1))
        count = min(int(cycles // self.min_piece_cycles), self.threads * pieces_per_thread)
        count = max(count if self.threads > 1 else 1, self.fewest_pieces(cycles))
        return list(_pieces(rows, columns, count, self.threads, row_step, column_step or columns, columns_first))

    def fewest_pieces(self, cycles: float) -> int:
        """For work that long to be interrupted promptly. Several are a multiple of the threads."""
        return 1 if cycles <= MAX_PIECE_CYCLES else round_up(int(cycles // MAX_PIECE_CYCLES) + 1, self.threads)


@lru_cache(256)
def _pieces(
    rows: int, columns: int, count: int, threads: int, row_step: int, column_step: int, columns_first: bool
) -> Sequence[Window]:
    whole = Window.covering(rows, columns)
    if count < 2:
        return [whole]
    if count > threads:
        count -= count % threads
    if columns_first:
        bands = whole.split_columns(_even_parts(count, ceil_div(columns, column_step), threads), column_step)
        return [piece for band in bands for piece in band.split_rows(_cross_parts(count, bands, threads), row_step)]
    bands = whole.split_rows(_even_parts(count, ceil_div(rows, row_step), threads), row_step)
    return [piece for band in bands for piece in band.split_columns(_cross_parts(count, bands, threads), column_step)]


def _even_parts(wanted: int, available: int, threads: int) -> int:
    """With few steps to go round, one piece for each leaves less to chance than pieces of uneven size."""
    return available if wanted > threads and available < 4 * wanted and available % wanted else wanted


def _cross_parts(wanted: int, bands: Sequence[Window], threads: int) -> int:
    """Cut the other way too only where the bands alone would leave workers idle."""
    if len(bands) >= wanted or len(bands) % threads == 0:
        return 1
    return min(threads, ceil_div(wanted, len(bands)))


@dataclass(frozen=True)
class CpuCommand(Command):
    """Calls of one C kernel, whose pieces may run in any order."""

    kernel: Any
    struct: str
    """The argument type, from `neon_kernels/api`."""
    arguments: Mapping[str, object]
    """Its fields, as cffi takes them. A `View` stands for the `Address` of its first element, and
    another command for its `Member` of a chain."""
    pieces: Sequence[Window]
    scratch_bytes: int = 0
    failure: str = ""
    """What is wrong with the data if the kernel returns a status, for the `Error` that stops the run."""
    banding: Banding | None = None

    @property
    def views(self) -> list[View]:
        return views_in([self.arguments, self.in_place])


class CpuVariant(Variant[KernelT, CpuDevice]):
    """Costs are in cycles of one core."""

    target = "cpu"
