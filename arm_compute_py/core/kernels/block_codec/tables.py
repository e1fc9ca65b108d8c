"""A format's layout and codebook as constants for the kernels. `cl_kernels/codec_layout.h` has the structs."""

from functools import cache

import numpy as np

from arm_compute_py.core.block_formats import BlockFormat
from arm_compute_py.core.data_types import Array
from arm_compute_py.core.kernels.block_codec.layouts import IQ1_SHIFT, LAYOUTS, Factor, Field, Layout
from arm_compute_py.core.view import View

MAX_PIECES, MAX_ITEMS, RUN, TRIALS, TABLE_LEVELS, LEVEL_BIAS = 4, 64, 16, 16, 16, 128

_FIELD = np.dtype([("pieces", "i4"), ("widths", "i4", MAX_PIECES), ("positions", "u2", (MAX_PIECES, MAX_ITEMS))])
_FACTOR = np.dtype(
    [
        *((name, _FIELD) for name in ("unit", "codes")),
        *((name, "i4") for name in ("flip", "largest")),
        *((name, "f4") for name in ("step", "bias", "extreme")),
    ]
)
_INTEGERS = (
    *("length", "nbytes", "group_length", "flip", "largest", "zero", "has_bit_run"),
    *("entry_length", "entries", "parts", "searches", "has_signed_peak"),
)
_LAYOUT = np.dtype(
    [
        *((name, "i4") for name in _INTEGERS),
        *((name, _FIELD) for name in ("codes", "signs")),
        *((name, _FACTOR) for name in ("scale", "offset")),
        ("reaches", "f4", TRIALS),
        ("table", "f4", TABLE_LEVELS),
    ]
)


@cache
def codebook(name: str) -> Array:
    """A row of whole levels for each code."""
    from gguf import quants

    source = getattr(quants, name)
    if name == "IQ4_NL":
        return np.array(source.kvalues, np.float32)[:, None]
    source.init_grid()
    grid: Array = source.grid[0, 0]
    return np.concatenate([grid + IQ1_SHIFT, grid - IQ1_SHIFT]) / IQ1_SHIFT if name == "IQ1_S" else grid


@cache
def layout_table(blocks: BlockFormat) -> View:
    """A `Layout`, and then the levels of any codebook as bytes."""
    layout, table = LAYOUTS[blocks.name], np.zeros((), _LAYOUT)
    levels = codebook(layout.codebook) if layout.codebook else np.zeros((0, 0))
    entries, entry_length = levels.shape
    numbers = {
        "length": blocks.length,
        "nbytes": blocks.nbytes,
        "group_length": layout.group_length,
        "flip": layout.zero * layout.is_signed,
        "largest": _largest(layout.codes),
        "zero": layout.zero,
        "has_bit_run": layout.codes[-1].positions[1] - layout.codes[-1].positions[0] == 1,
        "entry_length": entry_length,
        "entries": entries // layout.parts,
        "parts": layout.parts,
        "searches": layout.searches,
        "has_signed_peak": entry_length <= 1 and not layout.is_signed,
    }
    for name, number in numbers.items():
        table[name] = number
    _fill_field(table["codes"], layout.codes, every=1 if entry_length > 1 else RUN)
    _fill_field(table["signs"], layout.signs)
    _fill_factor(table["scale"], layout.scale)
    if layout.offset:
        _fill_factor(table["offset"], layout.offset)
    table["reaches"] = _reaches(layout, levels)
    if entry_length == 1:
        table["table"] = levels[:, 0]
    return View.adopting(np.concatenate([table.reshape(1).view(np.uint8), (levels + LEVEL_BIAS).astype(np.uint8).flat]))


@cache
def search_table(blocks: BlockFormat) -> View:
    """For each part of a codebook, its entries by rising norm: a row for each level, then the norms, then the codes."""
    layout = LAYOUTS[blocks.name]
    levels = codebook(layout.codebook) if layout.codebook else np.zeros((1, 0))
    columns = np.column_stack([levels, np.square(levels).sum(1), np.arange(len(levels))])
    parts = [part[np.argsort(part[:, -2], kind="stable")].T for part in np.split(columns, layout.parts)]
    return View.adopting(np.array(parts, np.float32))


def _largest(field: Field) -> int:
    return (1 << sum(piece.width for piece in field)) - 1


def _fill_field(record: Array, field: Field, every: int = 1) -> None:
    record["pieces"] = len(field)
    for index, piece in enumerate(field):
        positions = piece.positions[::every]
        record["widths"][index], record["positions"][index, : len(positions)] = piece.width, positions


def _fill_factor(record: Array, factor: Factor) -> None:
    _fill_field(record["unit"], factor.unit)
    _fill_field(record["codes"], factor.codes)
    largest = _largest(factor.codes)
    record["flip"], record["largest"] = (largest + 1) // 2 * factor.is_signed, largest
    record["step"], record["bias"] = factor.step, factor.bias
    record["extreme"] = max(factor.bias, largest * factor.step + factor.bias, key=abs)


def _reaches(layout: Layout, levels: Array) -> Array:
    """The levels at which the encoder tries putting a group's peak, or with an offset the spans for its range."""
    largest = _largest(layout.codes)
    if not layout.searches:
        return np.array(largest if layout.offset else largest - layout.zero if layout.is_signed else -layout.zero)
    if layout.offset:
        return largest + np.linspace(-1, 1.5, TRIALS)
    if not layout.codebook:
        reach = np.linspace(-0.8, 0.8, TRIALS // 2) + layout.zero
        return np.concatenate([-reach, reach - 1])
    if levels.shape[1] == 1:
        return np.outer(levels[[0, -1]], np.linspace(0.8, 1.15, TRIALS // 2)).ravel()
    return float(levels.max()) * np.geomspace(0.5, 2.5, TRIALS)
