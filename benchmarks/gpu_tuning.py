"""Times ONNX networks on an OpenCL device before and after tuning, in milliseconds, with the data on the device."""

import argparse
from functools import partial
from pathlib import Path

import numpy as np
from gpu_common import TOLERANCES, checked_error, milliseconds
from tables import print_heading, print_row

import arm_compute_py as acl


def compare(path: Path, batch: int, precision: str, options: argparse.Namespace) -> None:
    [(name, info)] = acl.load(path).inputs.items()
    x = np.random.default_rng(0).standard_normal((batch, *info.shape[1:]), np.float32)
    contexts = [acl.Context(options.target, tuner_file=False, precision=precision) for _ in range(2)]
    untuned, tuned = (acl.load(path, context=context, input_shapes={name: x.shape}) for context in contexts)
    kernels = acl.tune(tuned, x, budget=options.budget, progress=False).kernels
    checked_error(str(path), tuned.run(x).values(), untuned.run(x).values(), TOLERANCES[precision])
    tensor, finish = acl.Tensor(x).to(contexts[0]), contexts[0].backend.driver.queue.finish
    before, after = (milliseconds(partial(network.run, tensor), finish) for network in (untuned, tuned))
    finished = f"{sum(kernel.is_complete for kernel in kernels)} of {len(kernels)}"
    print_row(path.parent.name, precision, batch, before, after, before / after, finished)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", type=Path, help="files such as NAME/model.onnx, each with one input")
    parser.add_argument("--batches", nargs="+", type=int, default=[1, 32])
    parser.add_argument("--precisions", nargs="+", choices=TOLERANCES, default=list(TOLERANCES))
    parser.add_argument("--budget", type=float, help="seconds for each tuning")
    parser.add_argument("--target", default="opencl")
    options = parser.parse_args()
    print_heading("Network", "Precision", "Batch", "Untuned", "Tuned", "Untuned / tuned", "Searches finished")
    for precision in options.precisions:
        for batch in options.batches:
            for path in options.models:
                compare(path, batch, precision, options)


if __name__ == "__main__":
    main()
