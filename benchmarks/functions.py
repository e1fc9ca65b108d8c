"""Times every Function, small and large, beside the fastest of NumPy, PyTorch and ONNX Runtime.

python benchmarks/functions.py [--threads 2] [--size small|large] [PATTERN]
"""

import argparse
import re
import statistics
import time
import timeit
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from function_entries import detection, layers, tensors
from function_entries.entry import Contender, Entry, normal
from tables import print_heading, print_row

import arm_compute_py as acl
from arm_compute_py.runtime.functions import ArithmeticAddition
from arm_compute_py.validation.registry import public_functions

TABLES = (*tensors.TABLES, *layers.TABLES, *detection.TABLES)
TOLERANCE = 1e-3
ROUNDS = 7
ROUND_SECONDS = 0.002
PATIENCE_SECONDS = 0.04
SETTLE_SECONDS = 0.004
LEAST_RATIO = 0.7
LEAST_SHARE = 0.8


@dataclass(frozen=True)
class Row:
    entry: str
    size: str
    composed: bool
    ours: float
    peer: str
    theirs: float
    share: float | None

    @property
    def ratio(self) -> float:
        return self.theirs / self.ours


def settle() -> None:
    """Idle thread pools spin for a while, and would take a core from the next contender."""
    for _ in range(100):
        before = time.process_time()
        time.sleep(SETTLE_SECONDS)
        if time.process_time() - before < SETTLE_SECONDS / 4:
            return


def seconds(run: Callable[[], object]) -> float:
    """Of one call, in the best of some rounds. Slow calls get fewer."""
    once = min(timeit.repeat(run, number=1, repeat=2))
    calls, rounds = max(int(ROUND_SECONDS / once), 1), min(int(PATIENCE_SECONDS / once), ROUNDS)
    return min([once, *(total / calls for total in timeit.repeat(run, number=calls, repeat=rounds))])


def require_agreement(entry: Entry, ours: list[np.ndarray], peer: Contender) -> None:
    """A peer may have other axes of extent one, and may leave out the last results."""
    for mine, theirs in zip(ours, peer.results(), strict=False):
        mine, theirs = np.squeeze(mine), np.squeeze(theirs)
        allowed = TOLERANCE * float(np.abs(theirs).max()) if theirs.dtype.kind == "f" else entry.rounding
        if mine.shape != theirs.shape or not np.abs(np.subtract(mine, theirs, dtype=np.float32)).max() <= allowed:
            raise SystemExit(
                f"{entry.name}: {peer.name} gives {theirs.shape} {theirs}, and we give {mine.shape} {mine}"
            )


def copy_seconds(nbytes: int) -> float:
    """The faster of NumPy's and PyTorch's copies that read and write this much, into memory that is already mapped."""
    source, target = np.ones((2, nbytes // 8), np.float32)
    threaded = partial(torch.from_numpy(target).copy_, torch.from_numpy(source))
    return min(seconds(threaded), seconds(partial(np.copyto, target, source)))


def measure(entry: Entry, size: str, context: acl.Context, threads: int) -> Row:
    ours = entry.ours(context)
    results = ours.results()
    settle()
    our_time = seconds(ours.run)
    share = None
    if entry.streams and size == "large":
        share = copy_seconds(sum(array.nbytes for array in (*entry.inputs, *results))) / our_time
    times = {}
    for peer in entry.peers(threads):
        require_agreement(entry, results, peer)
        if times:
            settle()
        times[peer.name] = seconds(peer.run)
    fastest = min(times, key=times.__getitem__)
    return Row(entry.name, size, entry.composed, our_time, fastest, times[fastest], share)


def entries(size: str) -> Iterator[Entry]:
    missing = set(public_functions().values())
    for table in TABLES:
        for entry in table(size == "large"):
            missing.discard(type(entry.function))
            yield entry
    if missing:
        raise SystemExit(f"no entry for {', '.join(sorted(kind.__name__ for kind in missing))}")


def report(rows: list[Row]) -> None:
    print_heading("Function", "Size", "Ours, µs", "Fastest peer", "Theirs, µs", "Ratio", "Share of copy")
    for row in sorted(rows, key=lambda row: row.ratio):
        peer, share = row.peer + " (composed)" * row.composed, f"{row.share:.0%}" if row.share else ""
        print_row(row.entry, row.size, f"{row.ours * 1e6:.1f}", peer, f"{row.theirs * 1e6:.1f}", row.ratio, share)
    groups = {
        "All": rows,
        "Small": [row for row in rows if row.size == "small"],
        "Large": [row for row in rows if row.size == "large"],
        "Not composed": [row for row in rows if not row.composed],
    }
    print()
    for title, group in groups.items():
        if ratios := [row.ratio for row in group]:
            mean, slow = statistics.geometric_mean(ratios), sum(ratio < LEAST_RATIO for ratio in ratios)
            print(f"{title}: geometric mean {mean:.2f} of {len(ratios)}, with {slow} under {LEAST_RATIO}")
    if shares := [row.share for row in rows if row.share]:
        median, slow = statistics.median(shares), sum(share < LEAST_SHARE for share in shares)
        print(f"Share of copy bandwidth: median {median:.0%} of {len(shares)}, with {slow} under {LEAST_SHARE:.0%}")


def report_call_costs(context: acl.Context) -> None:
    add, x = ArithmeticAddition(), normal(16)
    configured = seconds(Entry(add, x, x).ours(context).run)
    one_shot = seconds(partial(add, x, x, context=context))
    print(
        f"Adding 16 floats: {configured * 1e6:.2f} µs configured, {one_shot * 1e6:.2f} µs as a repeated one-shot call"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="a regular expression for the entries' names")
    parser.add_argument("--size", choices=["small", "large"])
    parser.add_argument("--threads", type=int, default=2)
    options = parser.parse_args()
    torch.set_num_threads(options.threads)
    torch.set_grad_enabled(False)
    context = acl.Context(threads=options.threads)
    rows = [
        measure(entry, size, context, options.threads)
        for size in ([options.size] if options.size else ["small", "large"])
        for entry in entries(size)
        if re.search(options.pattern, entry.name, re.IGNORECASE)
    ]
    report(rows)
    report_call_costs(context)


if __name__ == "__main__":
    main()
