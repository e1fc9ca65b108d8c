"""Times MatMul against CLBlast's SGEMM on one OpenCL queue, in TFLOP/s.

Both operands are run-time tensors on the device, so any packing is counted. NumPy checks both results in float64.
"""

import argparse
import ctypes
import statistics
from collections.abc import Callable
from ctypes import c_float, c_size_t, c_void_p

import numpy as np
from gpu_common import checked_error, milliseconds
from tables import print_heading, print_row

import arm_compute_py as acl
from arm_compute_py.runtime.functions import MatMul

# Rows, columns and depth.
SHAPES = [(4096, 4096, 4096), (1024, 1024, 1024), (676, 512, 512), (3136, 64, 576)]
ROW_MAJOR, AS_IT_IS = 101, 111


def clblast_product(library: ctypes.CDLL, a: acl.Tensor, b: acl.Tensor, c: acl.Tensor) -> Callable[[], None]:
    def matrix(tensor: acl.Tensor) -> tuple[c_void_p, c_size_t, c_size_t]:
        return c_void_p(tensor.to_pyopencl().data.int_ptr), c_size_t(0), c_size_t(tensor.shape[1])

    queue = c_void_p(c.to_pyopencl().queue.int_ptr)
    arguments = [ROW_MAJOR, AS_IT_IS, AS_IT_IS, *map(c_size_t, (*c.shape, a.shape[1]))]
    arguments += [c_float(1), *matrix(a), *matrix(b), c_float(0), *matrix(c), ctypes.byref(queue), None]

    def multiply() -> None:
        if status := library.CLBlastSgemm(*arguments):
            raise SystemExit(f"CLBlastSgemm failed with status {status}")

    return multiply


def race(rows: int, columns: int, depth: int, context: acl.Context, clblast: ctypes.CDLL) -> float:
    rng = np.random.default_rng(0)
    left, right = rng.standard_normal((rows, depth), np.float32), rng.standard_normal((depth, columns), np.float32)
    expected = left.astype(np.float64) @ right
    zeros = np.zeros((rows, columns), np.float32)
    a, b, ours, theirs = (acl.Tensor(array).to(context) for array in (left, right, zeros, zeros))
    layer = MatMul().configure(a.info, b.info, context=context)

    runs = [lambda: layer.run(a, b, out=ours), clblast_product(clblast, a, b, theirs)]
    rates = [2e-9 * rows * columns * depth / milliseconds(run, context.backend.driver.queue.finish) for run in runs]
    checked_error("CLBlast", [theirs], [expected])
    print_row(f"{rows} x {columns} x {depth}", *rates, rates[0] / rates[1], checked_error("MatMul", [ours], [expected]))
    return rates[0] / rates[1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--target", default="opencl")
    parser.add_argument("--clblast", default="libclblast.so.1", help="the shared library")
    options = parser.parse_args()

    context, clblast = acl.Context(options.target), ctypes.CDLL(options.clblast)
    print(f"{context.backend}\n")
    print_heading("Rows x columns x depth", "Ours", "CLBlast", "Ratio", "Error")
    ratios = [race(*shape, context, clblast) for shape in SHAPES]
    print(f"\nThe ratios' geometric mean is {statistics.geometric_mean(ratios):.2f}.")


if __name__ == "__main__":
    main()
