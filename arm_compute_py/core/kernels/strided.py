"""What the families that walk tensors of any strides share."""

import math
from collections.abc import Sequence

from arm_compute_py.core.cpu import CpuDevice
from arm_compute_py.core.errors import Error
from arm_compute_py.core.library import declared
from arm_compute_py.core.view import View, merge_axes
from arm_compute_py.core.window import Window

# What a core moves through its L2 cache.
BYTES_PER_CYCLE = 16


def simplify(views: Sequence[View], *, keep_last_axis: bool = False) -> list[View]:
    """Views of one shape with as few axes as can be, but at least two, in the memory order of the first."""
    if keep_last_axis:
        outer = simplify([view.restride(view.shape[:-1], view.strides[:-1]) for view in views])
        return [
            view.restride((*rows.shape, view.shape[-1]), (*rows.strides, view.strides[-1]))
            for view, rows in zip(views, outer, strict=True)
        ]
    shape, strides = merge_axes(views, views[0].order)
    if len(shape) >= (limit := declared().MAX_RANK):
        raise Error(f"shape {views[0].shape} has {len(shape)} axes that do not merge, over the limit of {limit - 1}")
    missing = max(0, 2 - len(shape))
    return [
        view.restride((1,) * missing + shape, ((0, 1)[:missing] + steps))
        for view, steps in zip(views, strides, strict=True)
    ]


def without_unit_rows(views: Sequence[View]) -> list[View]:
    """Simplified views without the axes of extent one before the last, for kernels that are built for each rank."""
    kept = [axis for axis, extent in enumerate(views[0].shape[:-1]) if extent > 1] + [-1]
    return [view.restride([view.shape[axis] for axis in kept], [view.strides[axis] for axis in kept]) for view in views]


def space_argument(view: View) -> dict[str, object]:
    return {"rank": view.rank, "shape": view.shape}


def strided_argument(view: View) -> dict[str, object]:
    size = view.dtype.itemsize
    return {"data": view, "item_size": size, "strides": [stride * size for stride in view.strides]}


def split_space(
    view: View, cycles: float, device: CpuDevice, *, whole_rows: bool = False, columns_first: bool = False
) -> list[Window]:
    """Pieces of a window whose columns are the view's last axis, and whose rows are all the others."""
    rows = math.prod(view.shape[:-1])
    return device.split(
        rows, view.shape[-1], cycles, column_step=None if whole_rows else 16 * device.lanes, columns_first=columns_first
    )
