"""Attention over a cache of keys and values, whose length is known only at run time."""

from dataclasses import dataclass
from typing import Any

from arm_compute_py.core.cpu import CpuCommand, CpuDevice, CpuVariant
from arm_compute_py.core.data_types import FLOAT32
from arm_compute_py.core.kernel import Kernel, Planner
from arm_compute_py.core.kernels.copy import with_adjacent_columns
from arm_compute_py.core.opencl import Argument, Launch, OpenClDevice, OpenClVariant, source, team_launch
from arm_compute_py.core.view import View
from arm_compute_py.core.window import Window, ceil_div

CACHE_BLOCK = 64  # as in neon_kernels/api/cached_attention.h
# A whole number of register tiles on every instruction set. Their queries and sums stay in L1 beside a block.
ROW_BLOCK = 60
# A lone token has few heads to share out, so each head's blocks are cut into parts until there are this many.
CPU_PARTS, OPENCL_PARTS_PER_UNIT, MAX_PARTS = 6, 8, 16


@dataclass(frozen=True)
class CachedAttentionKernel(Kernel):
    """Stores each token's key and value at its position. Its query then sees all positions up to that one.

    The tokens' views are (token, head, depth), and neighbouring heads of the queries share one of the keys and values.
    """

    family = "cached attention"
    outputs = ("output", "updated_cache")

    queries: View
    keys: View
    values: View
    positions: View
    cache: View
    """float16 (block, shared head, 2, depth * CACHE_BLOCK), whose last two axes are contiguous."""
    updated_cache: View
    """The same view, so that passes know that it is both read and written."""
    output: View
    scale: float

    @property
    def capacity(self) -> int:
        return self.cache.shape[0] * CACHE_BLOCK

    @property
    def failure(self) -> str:
        return f"a position is out of range or order, expected them to rise within 0 to {self.capacity - 1}"

    def tokens(self, planner: Planner[Any]) -> list[View]:
        return [with_adjacent_columns(view, planner) for view in (self.queries, self.keys, self.values)]

    def empty_parts(self, wanted: int) -> View:
        """For what the parts of a lone token's heads have seen."""
        _, heads, depth = self.output.shape
        return View.empty((1, heads, min(wanted, MAX_PARTS, self.cache.shape[0]), depth + 2))


class CpuCachedAttention(CpuVariant[CachedAttentionKernel]):
    method = "cached_attention"

    def emit(self, kernel: CachedAttentionKernel, planner: Planner[CpuDevice]) -> None:
        device = planner.device
        (tokens, heads, depth), shared_heads = kernel.queries.shape, kernel.keys.shape[1]
        row_block = max(ROW_BLOCK, heads // shared_heads)
        views = zip(("queries", "keys", "values", "output"), [*kernel.tokens(planner), kernel.output], strict=True)
        arguments: dict[str, object] = {name: (view, *view.strides[:2]) for name, view in views}
        arguments |= {
            "positions": planner.contiguous(kernel.positions),
            "cache": kernel.cache,
            "block_pitch": kernel.cache.strides[0],
            "head_pitch": kernel.cache.strides[1],
            "capacity": kernel.capacity,
            "token_count": tokens,
            "shared_heads": shared_heads,
            "heads_per_key": heads // shared_heads,
            "depth": depth,
            "row_block": row_block,
            "scale": kernel.scale,
        }
        # How much of the cache a run will see is unknown, so the cycles are those of a few blocks.
        cycles = tokens * heads * depth * 4 * CACHE_BLOCK / device.lanes
        if tokens == 1:
            parts = kernel.empty_parts(ceil_div(CPU_PARTS, shared_heads))
            count = parts.shape[2]
            arguments |= {"parts": parts, "part_count": count}
            pieces = [Window(head, head + 1, part, part + 1) for head in range(shared_heads) for part in range(count)]
            steps = {"attend_parts": pieces, "join_parts": [Window.covering(heads, 1)]}
        else:
            rows = shared_heads * tokens
            steps = {
                "cache_tokens": device.split(rows, 1, 2 * rows * depth, row_step=min(tokens, CACHE_BLOCK)),
                "attend_tokens": device.split(rows, 1, cycles, row_step=2, pieces_per_thread=12),
            }
        scratch_bytes = row_block * (2 * depth + 2) * FLOAT32.itemsize
        for name, windows in steps.items():
            planner.add(
                CpuCommand(
                    device.kernel(name), "CachedAttentionArguments", arguments, windows, scratch_bytes, kernel.failure
                )
            )


@dataclass(frozen=True)
class ClCachedAttention(OpenClVariant[CachedAttentionKernel]):
    """A `team` of items shares each head of each token. A team of one needs no local memory."""

    method = "cached_attention"

    team: int

    def accepts(self, kernel: CachedAttentionKernel, device: OpenClDevice) -> bool:
        return self.team == 1 or device.fits((self.team,), (self.team + CACHE_BLOCK) * FLOAT32.itemsize)

    def cost(self, kernel: CachedAttentionKernel, device: OpenClDevice) -> float:
        return 1 / self.team

    def emit(self, kernel: CachedAttentionKernel, planner: Planner[OpenClDevice]) -> None:
        (tokens, heads, depth), shared_heads = kernel.queries.shape, kernel.keys.shape[1]
        queries, keys, values = map(_with_pitches, kernel.tokens(planner))
        cache = [planner.contiguous(kernel.positions), *_with_pitches(kernel.cache), kernel.capacity]
        program = source("cached_attention.cl", DEPTH=depth, BLOCK=CACHE_BLOCK, TEAM=self.team)
        arguments = [tokens, shared_heads, *keys, *values, *cache, *planner.status_arguments(kernel.failure)]
        planner.add(Launch(program, "cache_tokens", arguments, (kernel.keys.size,)))

        parts = kernel.empty_parts(ceil_div(OPENCL_PARTS_PER_UNIT * planner.device.compute_units, heads))
        count = parts.shape[2] if tokens == 1 else 1
        results = _with_pitches(parts if count > 1 else kernel.output)
        arguments = [tokens, heads, heads // shared_heads, count, float(kernel.scale), *queries, *results, *cache]
        planner.add(team_launch(program, "attend", arguments, tokens * heads * count, self.team))
        if count > 1:
            arguments = [heads, count, *results, *_with_pitches(kernel.output)]
            planner.add(Launch(program, "join_parts", arguments, (kernel.output.size,)))


def _with_pitches(view: View) -> list[Argument]:
    return [view, view.strides[:2]]


CachedAttentionKernel.variants += [CpuCachedAttention(), ClCachedAttention(CACHE_BLOCK // 4), ClCachedAttention(1)]
