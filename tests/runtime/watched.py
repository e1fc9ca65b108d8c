"""A layer whose pieces call back into Python, so that a test can hold a worker or the pool at a known point."""

import numpy as np

import arm_compute_py as acl
from arm_compute_py.core.library import ffi
from arm_compute_py.runtime.functions import ConvolutionLayer

RNG = np.random.default_rng(0)
PICTURE = RNG.standard_normal((1, 56, 56, 64), np.float32)
WEIGHTS = RNG.standard_normal((64, 3, 3, 64), np.float32)
PATIENCE_SECONDS = 60


def watched_convolution(before_piece):
    """On two threads, each of which calls back before each of its pieces."""
    context = acl.Context(threads=2, variants=["gemm"])
    device = context.backend.device
    find = device.kernel

    @ffi().callback("Kernel")
    def gemm(*arguments):
        before_piece()
        return find("gemm")(*arguments)

    device.kernel = lambda name: gemm if name == "gemm" else find(name)
    return ConvolutionLayer(padding=1).configure(acl.TensorInfo(PICTURE.shape), WEIGHTS, context=context)
