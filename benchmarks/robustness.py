"""What slow cores, idle time, denormals, Ctrl-C and changing shapes cost, and how well memory is predicted.

    python benchmarks/robustness.py [slow-core] [idle] [denormals] [ctrl-c] [shapes] [--target opencl]
    python benchmarks/robustness.py --memory MODEL

With no name it measures all five. Memory is read from Linux's /proc.
"""

import argparse
import os
import signal
import statistics
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from process import peak_mib, reset_peak, resident_mib, trim_heap

import arm_compute_py as acl
from arm_compute_py.core.library import ffi
from arm_compute_py.runtime.functions import ConvolutionLayer
from arm_compute_py.tools.timing import benchmark, seeded_inputs

PICTURE = (1, 56, 56, 64)
SLOWDOWN = 3
CALLS_PER_SECOND = 10
SIGNAL_SECONDS = 0.2
SIZES = 5000


def convolutions(
    shape: tuple[Any, ...], context: acl.Context, *, layers: int = 1, taps: int = 3, scale: float = 0.01
) -> acl.Network:
    weights = np.random.default_rng(0).uniform(-scale, scale, (shape[-1], taps, taps, shape[-1])).astype(np.float32)
    stream = acl.Stream(acl.TensorInfo(shape))
    for _ in range(layers):
        stream << ConvolutionLayer(padding="same").bind(weights)
    return stream.finalize(context=context)


def milliseconds(network: acl.Network) -> float:
    return benchmark(network, seconds=0.3).statistics["p50"]


def with_slow_workers(context: acl.Context) -> acl.Context:
    """Every thread but the caller computes each of its pieces several times."""
    device, caller = context.backend.device, threading.get_ident()
    find = device.kernel

    def slowed(name: str) -> Any:
        kernel = find(name)

        def repeat(*arguments: Any) -> int:
            return max(kernel(*arguments) for _ in range(1 if threading.get_ident() == caller else SLOWDOWN))

        return ffi().callback("Kernel", repeat)

    device.kernel = slowed
    return context


def slow_core(target: str) -> None:
    for variant in ("gemm", "winograd"):
        contexts = (with_slow_workers(acl.Context(threads=threads, variants=[variant])) for threads in (1, 2))
        alone, helped = (milliseconds(convolutions(PICTURE, context)) for context in contexts)
        print(f"slow core, {variant}: {alone:.3f} ms alone, {helped:.3f} with a worker that is {SLOWDOWN} times slower")


def idle(target: str) -> None:
    for threads in (None, 4):
        context = acl.Context(threads=threads)
        network = convolutions(PICTURE, context, layers=max(round(1 / milliseconds(convolutions(PICTURE, context))), 1))
        inputs, each = seeded_inputs(network.inputs), milliseconds(network)
        start, busy = time.perf_counter(), time.process_time()
        for _ in range(2 * CALLS_PER_SECOND):
            time.sleep(1 / CALLS_PER_SECOND)
            network.run(inputs)
        share = (time.process_time() - busy) / (time.perf_counter() - start)
        print(f"idle: a {each:.2f} ms model at {CALLS_PER_SECOND} Hz on {context.backend} takes {share:.1%} of a core")


def denormals(target: str) -> None:
    for variant in ("gemm", "winograd"):
        context = acl.Context(variants=[variant])
        usual, tiny = (milliseconds(convolutions(PICTURE, context, scale=scale)) for scale in (0.01, 1e-40))
        print(f"denormals, {variant}: weights of 1e-40 take {tiny / usual:.2f} times as long")


def ctrl_c(target: str) -> None:
    for layers, taps in [(1, 25), (400, 3)]:
        network = convolutions((1, "height", "width", 32), acl.Context(target), layers=layers, taps=taps)
        small, large = (np.ones((1, side, side, 32), np.float32) for side in (16, 448))
        network.run(small)
        network.plan([large.shape])
        sent = time.perf_counter() + SIGNAL_SECONDS
        threading.Timer(SIGNAL_SECONDS, os.kill, [os.getpid(), signal.SIGINT]).start()
        with suppress(KeyboardInterrupt):
            while True:
                network.run(large)
        stopped = time.perf_counter() - sent
        network.run(small)
        free = time.perf_counter() - sent
        print(f"Ctrl-C, {layers} layers on {target}: stopped in {stopped:.3f} s, and had run again by {free:.3f} s")


def shapes(target: str) -> None:
    network = convolutions((1, "height", "width", 4), acl.Context(target), layers=2)
    rng, sizes = np.random.default_rng(0), []
    for _ in range(SIZES):
        network.run(np.ones((1, *rng.integers(32, 641, 2), 4), np.float32))
        sizes.append(resident_mib())
    fifths = ", ".join(f"{statistics.median(fifth):.0f}" for fifth in np.array_split(sizes, 5))
    print(f"shapes: {fifths} MiB in each fifth of {SIZES} random sizes on {target}")


def memory(model: Path, target: str) -> None:
    """Python's modules, and OpenCL's programs, are brought in by an earlier network."""
    with acl.load(model, target=target) as earlier:
        inputs = seeded_inputs(earlier.inputs)
        earlier.run(inputs)
    trim_heap()
    before = resident_mib()
    network = acl.load(model, target=target)
    predicted = network.memory
    trim_heap()
    reset_peak()
    network.run(inputs)
    print(f"{model}: predicted {predicted}; measured {peak_mib() - before:.1f} MiB")


MEASUREMENTS = {"slow-core": slow_core, "idle": idle, "denormals": denormals, "ctrl-c": ctrl_c, "shapes": shapes}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME")
    parser.add_argument("--memory", type=Path, metavar="MODEL")
    parser.add_argument("--target", default="cpu", help="for ctrl-c, shapes and --memory")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(MEASUREMENTS):
        parser.error(f"no measurement is named {min(unknown)}")
    if arguments.memory:
        memory(arguments.memory, arguments.target)
    for name in arguments.names or ([] if arguments.memory else MEASUREMENTS):
        MEASUREMENTS[name](arguments.target)


if __name__ == "__main__":
    main()
