"""What a transformer's varying input sizes cost: the first run at a new length, and memory over many sizes.

    python benchmarks/new_shapes.py MODEL.onnx [--sizes 5000]

Every input of the model must be integers of (batch, sequence), as MiniLM's are.
"""

import argparse
import statistics
import time
from pathlib import Path

import numpy as np
from process import resident_mib

import arm_compute_py as acl

REPORTS = 5


def milliseconds(network: acl.Network, batch: int, length: int) -> float:
    inputs = {name: np.ones((batch, length), info.dtype) for name, info in network.inputs.items()}
    start = time.perf_counter()
    network.run(inputs)
    return (time.perf_counter() - start) * 1e3


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model", type=Path)
    parser.add_argument("--sizes", type=int, default=0, help="how many random sizes to watch memory over, on Linux")
    parser.add_argument("--threads", type=int)
    arguments = parser.parse_args()
    network = acl.load(arguments.model, threads=arguments.threads)

    milliseconds(network, 1, 128)  # packs the weights
    extra = [milliseconds(network, 1, length) - milliseconds(network, 1, length) for length in range(8, 128, 3)]
    print(f"a new length costs {statistics.median(extra):.1f} ms more than a known one, and at most {max(extra):.1f}")

    rng = np.random.default_rng(0)
    for count in range(1, arguments.sizes + 1):
        milliseconds(network, int(rng.integers(1, 4)), int(rng.integers(1, 65)))
        if count % max(arguments.sizes // REPORTS, 1) == 0:
            print(f"after {count} sizes: {resident_mib():.0f} MiB", flush=True)


if __name__ == "__main__":
    main()
