"""Times the solver over grids, work-groups, precisions, expressions and alignments, and then lets the tuner choose."""

import argparse
import itertools
import statistics
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pyopencl as cl
from cavity import PRECISIONS, PingPong, StreamAndCollide, fluid_at_rest
from results import Result, draw, read_results, write_results

import arm_compute_py as acl
from arm_compute_py.runtime import CustomFunction, OpenClCall, Operand

SIZES = (32, 50, 64, 100, 128, 200, 256, 400, 512, 600, 800, 1000, 1024, 2048)
GROUPS = (16, 32, 64, 128, 256, 512, 1024)
TIMINGS = 3
# The figures that are printed are timed for this many times as long as a point of the sweep.
FINAL_TIMING_FACTOR = 20

COPY_SOURCE = """
__kernel void copy(__global const float4 *source, __global float4 *target, int count) {
    if (get_global_id(0) < count)
        target[get_global_id(0)] = source[get_global_id(0)];
}
"""


@dataclass(frozen=True)
class Copy(CustomFunction):
    def opencl(self, source: Operand, target: Operand) -> OpenClCall:
        count = source.size // 4
        return OpenClCall(COPY_SOURCE, "copy", [source, target, count], items=count, checks_bounds=True)


def stirred_fluid(size: int, precision: str, aligned: bool, context: acl.Context) -> acl.Tensor:
    """Zeros can be quicker to move than real data."""
    state = fluid_at_rest(size, precision, aligned=aligned)
    state += 1e-3 * np.random.default_rng(0).random(state.shape, np.float32)
    return acl.Tensor(state).to(context)


def steps_per_second(advance: Callable[[int], None], state: acl.Tensor, seconds: float) -> float:
    """By the host's clock, so the cost of each call counts."""
    queue = state.to_pyopencl().queue

    def rate(steps: int) -> float:
        queue.finish()
        start = time.perf_counter()
        advance(steps)
        queue.finish()
        return steps / (time.perf_counter() - start)

    rate(1)
    steps = max(2, int(rate(4) * seconds))
    return statistics.median(rate(steps) for _ in range(TIMINGS))


def mlups(fluid: PingPong, seconds: float) -> float:
    """Millions of lattice updates a second."""
    return fluid.state.shape[1] ** 2 * steps_per_second(fluid.advance, fluid.state, seconds) / 1e6


def sweep(sizes: Sequence[int], groups: Sequence[int], seconds: float, context: acl.Context) -> Iterator[Result]:
    skipped: Counter[str] = Counter()
    for size, precision, aligned in itertools.product(sizes, PRECISIONS, (True, False)):
        state = stirred_fluid(size, precision, aligned, context)
        if not aligned and state.shape == fluid_at_rest(size, precision).shape:
            continue  # its rows are aligned anyway
        for group, simplified in itertools.product([group for group in groups if group < 2 * size], (True, False)):
            try:
                speed = mlups(PingPong(StreamAndCollide(simplified=simplified, group=group), state, context), seconds)
            except acl.Error as error:  # a device may lack doubles, or work-groups so large
                skipped[f"{precision} precision in groups of {group}: {error}"] += 1
            else:
                yield Result(size, group, precision, simplified, aligned, round(speed, 1))
    for reason, count in skipped.items():
        print(f"skipped {count} settings of {reason}", file=sys.stderr)


def copy_bandwidth(state: acl.Tensor, seconds: float, context: acl.Context) -> float:
    """Bytes read and written a second, by the faster of a kernel and the driver's own copy."""
    source, target = state.to_pyopencl(), acl.Tensor.allocate(state.info, context=context).to_pyopencl()
    copy_once = partial(cl.enqueue_copy, source.queue, target.data, source.data, byte_count=source.nbytes)

    def copy_with_driver(times: int) -> None:
        for _ in range(times):
            copy_once()

    ways = (copy_with_driver, PingPong(Copy(), state, context).advance)
    return 2 * source.nbytes * max(steps_per_second(way, state, seconds) for way in ways)


def tune(size: int, seconds: float, context: acl.Context) -> None:
    state = stirred_fluid(size, "single", True, context)
    bandwidth = copy_bandwidth(state, seconds, context)
    print(f"copy bandwidth: {bandwidth / 1e9:,.0f} GB/s")
    bytes_per_update = 2 * state.shape[0] * state.dtype.itemsize
    fluid = PingPong(StreamAndCollide(), state, context)

    def report(label: str) -> None:
        speed = mlups(fluid, seconds)
        share = speed * 1e6 * bytes_per_update / bandwidth
        print(f"{label}, {size} x {size}: {speed:,.0f} MLUPS, {share:.1%} of copy bandwidth")

    report("untuned")
    [search] = acl.tune(fluid.layer, fluid.state, mode="exhaustive").kernels
    outcome = "kept the default" if search.chosen == search.default else f"chose {search.chosen}"
    print(f"the tuner timed {len(search.timings)} settings, and {outcome}")
    report("tuned")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=SIZES, help="the largest is tuned")
    parser.add_argument("--groups", type=int, nargs="+", default=GROUPS)
    parser.add_argument("--seconds", type=float, default=0.01, help="of one timing")
    parser.add_argument("--target", default="opencl")
    parser.add_argument("--table", type=Path, default="sweep.csv")
    parser.add_argument("--picture", type=Path, default="sweep.png")
    parser.add_argument("--compare", type=Path, help="another sweep's table, to draw beside this one")
    options = parser.parse_args()

    others = read_results(options.compare) if options.compare else []
    context = acl.Context(options.target, tuner_file=False)
    results = list(sweep(options.sizes, options.groups, options.seconds, context))
    if not results:
        raise acl.Error("nothing could be timed, expected a work-group that the device and the grid allow")
    write_results(options.table, results)
    draw(results, others, context.backend.device.name).savefig(options.picture)
    print(f"timed {len(results)} settings on {context.backend.device.name}: see {options.table} and {options.picture}")
    tune(max(options.sizes), FINAL_TIMING_FACTOR * options.seconds, context)


if __name__ == "__main__":
    try:
        main()
    except (acl.Error, OSError) as error:
        sys.exit(f"error: {error}")
