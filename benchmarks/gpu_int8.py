"""Times quantized ONNX networks on an OpenCL device, in milliseconds, with the data on the device.

"Dot products" is the same device without its matrix units. Both must give the bits that the CPU gives.
"""

import argparse
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from gpu_common import checked_error, milliseconds
from tables import print_heading, print_row

import arm_compute_py as acl


def time_network(path: Path, batch: int, contexts: list[acl.Context]) -> None:
    [(name, info)] = acl.load(path).inputs.items()
    x = np.random.default_rng(0).standard_normal((batch, *info.shape[1:]), np.float32)
    load = partial(acl.load, path, input_shapes={name: x.shape})
    expected, times = load().run(x).values(), []
    for context in contexts:
        run = partial(load(context=context).run, acl.Tensor(x).to(context))
        checked_error(str(path), run().values(), expected, tolerance=0)
        times.append(milliseconds(run, context.backend.driver.queue.finish))
    print_row(path.parent.name, batch, *times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", type=Path, help="files such as NAME/model.int8.onnx, each with one input")
    parser.add_argument("--batches", nargs="+", type=int, default=[1, 32])
    parser.add_argument("--target", default="opencl")
    options = parser.parse_args()

    context, plain = (acl.Context(options.target, tuner_file=False) for _ in range(2))
    plain.backend.device = replace(plain.backend.device, has_ptx_matrix_units=False)
    print_heading("Network", "Batch", "Ours", "Dot products")
    for batch in options.batches:
        for path in options.models:
            time_network(path, batch, [context, plain])


if __name__ == "__main__":
    main()
