"""`acl.profile`: where a network's time goes, and how near each layer is to the device's limits."""

import json
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from arm_compute_py.core.errors import Error, require_instance
from arm_compute_py.core.files import write_atomically
from arm_compute_py.core.kernel import Kernel
from arm_compute_py.core.kernels.convolution import ConvolutionKernel
from arm_compute_py.graph.network import Network
from arm_compute_py.graph.profiling import work
from arm_compute_py.graph.profiling.limits import Limits
from arm_compute_py.graph.profiling.memory_plan import MemoryPlan
from arm_compute_py.runtime.plan import Plan

WARMUP_RUNS = 2
DEFAULT_RUNS = 20


@dataclass(frozen=True)
class LayerProfile:
    """Of one layer, or of several that run as one."""

    name: str
    variants: list[str]
    device: str
    precision: str
    milliseconds: float
    operations: int
    bytes: int
    bound: str
    """Either "compute" or "bandwidth": the limit that allows it the least."""
    share_of_limit: float
    """The time that it would take at that limit, over the time that it took."""
    note: str


@dataclass(frozen=True)
class Profile:
    device: str
    runs: int
    milliseconds: float
    operations_per_second: dict[str, float]
    """The compute limit, by precision."""
    bytes_per_second: dict[int, float]
    """The bandwidth limit, by the bytes in play."""
    layers: list[LayerProfile]
    memory: MemoryPlan | None
    """Of the plan with the largest arena, where there are several."""

    def save_html(self, path: str | os.PathLike[str], title: str = "Profile") -> None:
        """One page with the timeline, the roofline, the memory plan and the layers. It needs no other file."""
        from arm_compute_py.graph.profiling.page import page  # here, since it imports this module

        write_atomically(path, page(self, title))

    def save_trace(self, path: str | os.PathLike[str]) -> None:
        """The layers end to end, in the Trace Event format that Perfetto and chrome://tracing open."""
        events: list[dict[str, Any]] = [{"name": "process_name", "ph": "M", "pid": 0, "args": {"name": self.device}}]
        start = 0.0
        for layer in self.layers:
            span = {"ph": "X", "pid": 0, "tid": 0, "ts": start, "dur": layer.milliseconds * 1e3}
            events.append({"name": layer.name, "cat": layer.precision, **span, "args": vars(layer)})
            start += layer.milliseconds * 1e3
        write_atomically(path, json.dumps({"traceEvents": events, "displayTimeUnit": "ms"}).encode())


def profile(network: Network, inputs: Any, *, runs: int = DEFAULT_RUNS) -> Profile:
    """Time each layer, as the median of so many runs on these inputs. The body of a loop counts once."""
    require_instance("network", network, Network)
    if not isinstance(runs, int) or runs < 1:
        raise Error(f"runs is {runs!r}, expected at least 1")
    limits = Limits(network.context)
    layers, prepared = [], network.prepare_all(inputs)
    for plan, operands in prepared:
        timings: list[list[float]] = [[] for _ in range(WARMUP_RUNS + runs)]
        for seconds in timings:
            plan.run(operands, None, seconds)
        medians = np.median(timings[WARMUP_RUNS:], axis=0)
        for kernels, commands in _rows(plan):
            layers.append(_layer_profile(plan, kernels, commands, float(medians[commands].sum()), limits))
    total = sum(layer.milliseconds for layer in layers)
    bandwidths = dict(sorted(limits.bandwidth.items()))
    largest = max((plan for plan, _ in prepared), key=lambda plan: plan.arena_bytes, default=None)
    memory = MemoryPlan.of(largest) if largest else None
    return Profile(str(network.context.backend), runs, total, limits.compute, bandwidths, layers, memory)


def _rows(plan: Plan) -> Iterator[tuple[list[Kernel], list[int]]]:
    """Each layer's kernels, and its places in `choices`. Layers that share a command share a row."""
    kernels = defaultdict(list)
    for step in plan.steps:
        kernels[step.layer].append(step.kernel)
    rows: list[tuple[set[str], list[int]]] = []
    for index, (name, _) in enumerate(plan.choices):
        layers = {name} if name in kernels else {layer for layer in kernels if f" + {layer} + " in f" + {name} + "}
        commands = [index]
        for row in [row for row in rows if row[0] & layers]:
            rows.remove(row)
            layers, commands = layers | row[0], row[1] + commands
        rows.append((layers, sorted(commands)))
    for layers, commands in rows:
        yield [step.kernel for step in plan.steps if step.layer in layers], commands


def _layer_profile(
    plan: Plan, kernels: Sequence[Kernel], commands: Sequence[int], seconds: float, limits: Limits
) -> LayerProfile:
    choices = [plan.choices[index] for index in commands]
    products = [kernel for kernel in kernels if work.operations(kernel)]
    precisions = [work.precision(kernel, plan.context) for kernel in products or kernels]
    compute_seconds = sum(
        work.operations(kernel) / limits.operations_per_second(precision)
        for kernel, precision in zip(products, precisions, strict=False)
    )
    traffic = work.traffic(kernels)
    memory_seconds = traffic / limits.bytes_per_second(traffic)
    asked = {kernel.precision for kernel in products if isinstance(kernel, ConvolutionKernel)} - {None}
    variants = list(dict.fromkeys(choice.variant for choice in choices))
    return LayerProfile(
        name=max((choice.layer for choice in choices), key=len),
        variants=variants,
        device="cpu" if variants == ["python"] else plan.context.backend.device.target,
        precision="+".join(dict.fromkeys(precisions)),
        milliseconds=seconds * 1e3,
        operations=sum(map(work.operations, products)),
        bytes=traffic,
        bound="compute" if compute_seconds > memory_seconds else "bandwidth",
        share_of_limit=max(compute_seconds, memory_seconds) / seconds if seconds else 0.0,
        note=f"{asked.pop()} gains nothing here, so float32 ran" if asked and "fp32" in precisions else "",
    )
