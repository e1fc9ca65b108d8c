"""Runs a core kernel over parts of its Window by hand, with no Function, plan or scheduler."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

import arm_compute_py as acl
from arm_compute_py.core import Window
from arm_compute_py.core.kernels.elementwise import ElementwiseKernel
from arm_compute_py.core.kernels.expression import ADD
from arm_compute_py.core.view import View
from arm_compute_py.runtime.cpu.linking import FIRST_OPERAND_SLOT, Linker
from arm_compute_py.runtime.cpu.memory import allocate
from arm_compute_py.runtime.planner import CommandPlanner

ROWS, COLUMNS = 6, 8

# A kernel says what to compute, over views that have no memory yet. The row is repeated by a stride of zero.
table, row, result = View.empty((ROWS, COLUMNS)), View.empty((COLUMNS,)), View.empty((ROWS, COLUMNS))
kernel = ElementwiseKernel(ADD(table, row.broadcast_to(table.shape)), result)

# Its best variant emits a command. On one thread, that command's only piece is the kernel's whole window.
planner = CommandPlanner(acl.Context(threads=1))
planner.run(kernel)
[(_, variant, command)] = planner.entries
[whole] = command.pieces
print(f"{variant} covers {whole}")

# Linking gives each view a slot, and each call brings the slots' arrays: its own scratch, and then these.
homes = {view.storage: (slot, 0) for slot, view in enumerate((table, row, result), FIRST_OPERAND_SLOT)}
linked = Linker(homes).command("sum", command)
x = np.full((ROWS, COLUMNS), 10, np.float32)
y = np.arange(COLUMNS, dtype=np.float32)
total = np.zeros((ROWS, COLUMNS), np.float32)


def run(window: Window) -> None:
    """Nothing checks the window or the arrays at this level. The GIL is released during the call."""
    linked.run(window, (allocate(command.scratch_bytes), x, y, total), scratch_offset=0)


run(Window(row_begin=1, row_end=3, column_begin=2, column_end=7))
print(f"after one rectangle:\n{total}")

with ThreadPoolExecutor(3) as threads:
    list(threads.map(run, whole.split_rows(3)))
print(f"after three bands, on three threads:\n{total}")
