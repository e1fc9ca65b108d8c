"""Times memory-bound Functions on large tensors on an OpenCL device, as a share of the driver's own copy.

The bytes of a Function are those of its inputs and outputs, each counted once. The CPU checks every result.
"""

import argparse
import re
import statistics
from functools import partial

import numpy as np
import pyopencl
from gpu_common import checked_error, milliseconds
from tables import print_heading, print_row

import arm_compute_py as acl
from arm_compute_py.runtime import functions as f

LEAST_SHARE = 0.8
# Each has 2**26 elements, which no cache holds.
MATRIX, PICTURES, HALF_PICTURES = (16384, 4096), (64, 128, 128, 64), (64, 128, 128, 32)
CHANNELS, ROW = (64,), (4096,)

ENTRIES = {
    "ReLU": (f.ActivationLayer("relu"), MATRIX),
    "GELU": (f.ActivationLayer("gelu"), MATRIX),
    "Add": (f.ArithmeticAddition(), MATRIX, MATRIX),
    "Add a row": (f.ArithmeticAddition(), MATRIX, ROW),
    "Cast to float16": (f.Cast("float16"), MATRIX),
    "Quantize": (f.QuantizationLayer(output_quantization=acl.QuantizationInfo(0.03, 128)), MATRIX),
    "Scale channels": (f.ScaleLayer(), PICTURES, CHANNELS, CHANNELS),
    "Transpose": (f.Transpose(), MATRIX),
    "NHWC to NCHW": (f.Permute((0, 3, 1, 2)), PICTURES),
    "Concatenate": (f.ConcatenateLayer(), HALF_PICTURES, HALF_PICTURES),
    "Pad": (f.PadLayer(((0, 0), (1, 1), (1, 1), (0, 0))), PICTURES),
    "Reverse rows": (f.Reverse(axes=0), MATRIX),
    "Depth to space": (f.DepthToSpaceLayer(2), PICTURES),
    "Shuffle channels": (f.ChannelShuffleLayer(2), PICTURES),
    "Softmax of 128": (f.SoftmaxLayer(), (524288, 128)),
    "Softmax of 4096": (f.SoftmaxLayer(), MATRIX),
    "LayerNorm of 768": (f.LayerNorm(), (87382, 768), (768,), (768,)),
    "RMSNorm of 4096": (f.RMSNorm(), MATRIX, ROW),
    "Mean of rows": (f.ReduceMean(axis=1), MATRIX),
    "Mean of columns": (f.ReduceMean(axis=0), MATRIX),
    "Mean of all": (f.ReduceMean(), MATRIX),
    "ArgMax of rows": (f.ArgMinMaxLayer(), MATRIX),
    "CumSum of rows": (f.CumSum(), MATRIX),
    "Max pool 3x3, stride 2": (f.PoolingLayer(size=3, stride=2, padding=1), PICTURES),
    "Global average pool": (f.PoolingLayer("average"), (668, 7, 7, 2048)),
    "Depthwise 3x3": (f.ConvolutionLayer(groups=64, padding=1), PICTURES, (64, 3, 3, 1)),
    "Bilinear, doubling": (f.Scale(scale=2, interpolation="bilinear"), (64, 64, 64, 64)),
}


def copy_rate(context: acl.Context) -> float:
    """In GB/s, counting what is read and what is written."""
    queue = context.backend.driver.queue
    source, target = (acl.Tensor(np.ones(MATRIX, np.float32)).to(context).to_pyopencl() for _ in range(2))
    copy = partial(pyopencl.enqueue_copy, queue, target.data, source.data, byte_count=source.nbytes)
    return 2e-6 * source.nbytes / milliseconds(copy, queue.finish)


def rate(name: str, numbers: np.ndarray, context: acl.Context) -> float:
    function, *shapes = ENTRIES[name]
    arrays = [numbers[index:][: np.prod(shape)].reshape(shape) for index, shape in enumerate(shapes)]
    tensors = [acl.Tensor(array).to(context) for array in arrays]
    layer = function.configure(*(tensor.info for tensor in tensors), context=context)
    output = layer.run(*tensors)
    result = output.numpy()
    checked_error(name, [result.astype(np.float32)], [np.asarray(function(*arrays), np.float32)])
    nbytes = sum(array.nbytes for array in (*arrays, result))
    return 1e-6 * nbytes / milliseconds(partial(layer.run, *tensors, out=output), context.backend.driver.queue.finish)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="a regular expression for the entries' names")
    parser.add_argument("--target", default="opencl")
    options = parser.parse_args()

    context = acl.Context(options.target)
    numbers, copying = np.random.default_rng(0).random(2**26 + 2**16, np.float32), copy_rate(context)
    print(f"{context.backend} copies {copying:,.0f} GB/s\n")
    print_heading("Function", "GB/s", "Share of copy")
    shares = []
    for name in filter(re.compile(options.pattern, re.IGNORECASE).search, ENTRIES):
        ours = rate(name, numbers, context)
        shares.append(ours / copying)
        print_row(name, f"{ours:,.0f}", f"{shares[-1]:.0%}")
    slow = sum(share < LEAST_SHARE for share in shares)
    print(f"\nThe median is {statistics.median(shares):.0%}, with {slow} of {len(shares)} under {LEAST_SHARE:.0%}.")


if __name__ == "__main__":
    main()
