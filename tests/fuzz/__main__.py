"""Damages small models, loads and runs them, and reports whatever is neither a result nor an `acl.Error`.

A trial depends only on its format and its number, so `--first N --count 1` repeats one.
"""

import argparse
import faulthandler
import itertools
import multiprocessing
import random
import re
import resource
import signal
import sys
import tempfile
import time
import traceback
import warnings
from collections import Counter
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "graph"))

import numpy as np
import red_zones
from damage import damaged
from seeds import seeds

import arm_compute_py as acl
from arm_compute_py.core import cpu_info
from arm_compute_py.graph.importers.functions import control

SUFFIXES = {"onnx": ".onnx", "tflite": ".tflite", "ncnn": ".param"}
# The worker's limits are lower than the library's, so that a model which is valid but large is refused, not slow.
MEMORY_BYTES = 16 << 20
MAX_ITERATIONS = 1000
MAX_INPUT_BYTES = 1 << 20
ADDRESS_SPACE_BYTES = 2 << 30
IDLE_SECONDS = 300


def load(path, sample, context):
    """Where other parameters call for other weights, those are made to fit, so that the kernels are reached."""
    path.write_bytes(sample.model)
    if sample.weights is None:
        return acl.load(path, context=context)
    path.with_suffix(".bin").write_bytes(sample.weights)
    try:
        return acl.load(path, context=context)
    except acl.Error as error:
        if ".bin" not in str(error):
            raise
    weights = sample.weights + bytes(1 << 16)
    path.with_suffix(".bin").write_bytes(weights)
    try:
        return acl.load(path, context=context)
    except acl.Error as error:
        if not (spare := re.search(r"has ([\d,]+) bytes more", str(error))):
            raise
    path.with_suffix(".bin").write_bytes(weights[: -int(spare[1].replace(",", ""))])
    return acl.load(path, context=context)


def run(network, sample):
    inputs = {}
    for (name, info), given in zip(network.inputs.items(), itertools.chain(sample.inputs, itertools.repeat(1))):  # noqa: B905
        shape = (
            np.shape(given) if info.admits(np.shape(given)) else [3 if isinstance(n, str) else n for n in info.shape]
        )
        if acl.TensorInfo(shape, info.dtype).nbytes > MAX_INPUT_BYTES or max(shape, default=0) > MAX_INPUT_BYTES:
            return "loaded"
        inputs[name] = np.resize(given, shape).astype(info.dtype)
    network.run(inputs)
    return "ran"


def outcome_of(path, sample, context):
    """A word, or a fault's place and its traceback."""
    try:
        return run(load(path, sample, context), sample), None
    except Exception as error:
        # Memory that a file merely claims should be refused before it is asked for.
        fault = error.__cause__ if isinstance(error.__cause__, MemoryError) else error
        if isinstance(fault, acl.Error):
            return "refused", None
        frames = traceback.extract_tb(fault.__traceback__)
        last = [frame for frame in frames if "/arm_compute_py/" in frame.filename or frame is frames[0]][-1]
        place = f"{type(fault).__name__} at {last.filename.rpartition('arm_compute_py/')[2]}:{last.lineno}"
        return place, "".join(traceback.format_exception(fault, limit=-5, chain=False))


def work(pipe, kind, samples, numbers, path, limit):
    faulthandler.register(signal.SIGPROF, chain=True)
    cpu_info.memory_bytes = lambda: MEMORY_BYTES
    control.MAX_ITERATIONS = MAX_ITERATIONS
    if not red_zones.install():  # which reserves terabytes of addresses, and has limits of its own
        faulthandler.enable()
        if sys.platform == "linux":
            used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
            resource.setrlimit(resource.RLIMIT_AS, (used + ADDRESS_SPACE_BYTES,) * 2)
    context = acl.Context(threads=1, tuner_file=False)
    for number in numbers:
        rng = random.Random(number)
        sample = damaged(kind, rng.choice(samples), samples, rng)
        signal.setitimer(signal.ITIMER_PROF, limit)  # processor time, which a busy machine does not use up
        pipe.send(outcome_of(path, sample, context))


def trials(kind, samples, numbers, path, limit):
    """Each number with its outcome. A worker that dies is replaced."""
    while numbers:
        ours, theirs = multiprocessing.Pipe()
        arguments = (theirs, kind, samples, numbers, path, limit)
        worker = multiprocessing.get_context("fork").Process(target=work, args=arguments)
        worker.start()
        theirs.close()
        try:
            while numbers:
                number, numbers = numbers[0], numbers[1:]
                if not ours.poll(IDLE_SECONDS):
                    worker.kill()
                yield number, *ours.recv()
        except EOFError:
            worker.join()
            cause = {-signal.SIGPROF: f"over {limit} s"}.get(worker.exitcode, f"exit status {worker.exitcode}")
            yield number, f"{cause} in trial {number}", ""
        finally:
            worker.kill()
            worker.join()


def fuzz(kind, options, folder):
    """Prints each kind of fault once, and returns how many trials had one."""
    samples, counts = seeds(kind), Counter()
    numbers = range(options.first, options.first + options.count)
    deadline = time.monotonic() + options.seconds / len(options.formats)
    for number, outcome, details in trials(kind, samples, numbers, folder / f"model{SUFFIXES[kind]}", options.limit):
        if details is not None and outcome not in counts:
            print(f"FAULT in {kind} trial {number}: {outcome}\n{details}", flush=True)
        counts[outcome] += 1
        if time.monotonic() > deadline:
            break
    files, passed = counts.total(), [f"{counts.pop(word, 0)} {word}" for word in ("ran", "loaded", "refused")]
    print(f"{kind}: {files} files from {len(samples)} models: {', '.join(passed)}, {counts.total()} faults", flush=True)
    return counts.total()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--formats", nargs="+", choices=SUFFIXES, default=list(SUFFIXES))
    parser.add_argument("--first", type=int, default=0, help="the number of the first trial")
    parser.add_argument("--count", type=int, default=2**40, help="the most trials for each format")
    parser.add_argument("--seconds", type=float, default=60, help="the most time for all the trials")
    parser.add_argument("--limit", type=float, default=30, help="seconds of processor time for one trial")
    parser.add_argument("--keep", type=Path, help="a folder for the files, where the last ones stay")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as folder:
        return int(sum([fuzz(kind, options, options.keep or Path(folder)) for kind in options.formats]) > 0)


if __name__ == "__main__":
    sys.exit(main())
