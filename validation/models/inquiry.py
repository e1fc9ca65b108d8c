"""The three stages of a model's check. Each adds what the one before it leaves out, so a failure shows its cause."""

import bisect
import sys
from collections import ChainMap
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from typing import Any

import numpy as np

from arm_compute_py.core.data_types import Array
from arm_compute_py.core.tensor_info import TensorInfo
from arm_compute_py.core.view import View
from arm_compute_py.graph.control import Inlined
from arm_compute_py.graph.network import Network
from arm_compute_py.graph.nodes import Model, Node, Value
from arm_compute_py.validation.models.fusion import Fusion
from arm_compute_py.validation.models.layers import Call, Outcome, operands_of
from arm_compute_py.validation.models.margins import ARITHMETIC, Verdict, judge, nudge
from arm_compute_py.validation.models.operations import NoReferenceError, is_float
from arm_compute_py.validation.models.report import LayerResult

# A fault may show only in memory that a run has used before.
PLANNED_RUNS = 2
NUDGED_RUNS = 4


class Inquiry:
    def __init__(
        self, written: Network, inputs: Mapping[str, Array], show_progress: Callable[[float, float | None], None]
    ) -> None:
        """`written` has had no passes."""
        self.layers: dict[str, LayerResult] = {}
        self._model, self._context, self._precision = written.model, written.context, written.precision
        self._inputs = inputs
        self._show_progress = show_progress
        self._tensors = {
            value: View.adopting(inputs[name], value.info.quantization if value.info else None)
            for name, value in self._model.inputs.items()
        }
        self._infos: dict[str, TensorInfo] = {name: self._tensors[one].info for name, one in self._model.inputs.items()}
        self._fixed: set[Value] = set()
        self._nodes: list[Node] = []
        """With the branches that were taken in the place of those that hold them."""
        self._groups: dict[Value, list[Node]] = {}
        """For each tensor of the fused network, the nodes that make it from the others."""
        self._allowed: dict[Node, float] = {}
        """The tolerance of each, which is zero if it must be exact."""
        self._nudged_runs: list[dict[Value, View]] = []
        self._rng = np.random.default_rng(0)

    def check_alone(self) -> bool:
        """Each node as a network of its own. Returns whether all passed."""
        for done, node in enumerate(self._model.nodes):
            self._show_progress(done, 2 * len(self._model.nodes))
            self._check_node(node)
        return self._has_passed()

    def check_together(self) -> None:
        flat = Model(self._model.inputs, self._nodes, self._model.outputs)
        self._check_fused(Fusion.of(flat, self._infos, self._context.backend.device))
        if self._has_passed():
            self._check_planned()

    @property
    def _running_nodes(self) -> list[Node]:
        return [node for node in self._nodes if not self._fixed.issuperset(node.outputs)]

    def _check_node(self, node: Node) -> None:
        if isinstance(node.function, Inlined):
            for inner in node.function.expand(node, operands_of(node, self._tensors)):
                self._check_node(inner)
            return
        layer = self.layers.setdefault(node.name, LayerResult(node.name))
        layer.functions.append(type(node.function).__name__)
        call = Call(node, self._tensors, self._fixed)
        found, network, inputs = call.run_alone(self._context, self._precision)
        self._nodes.append(node)
        self._allowed[node] = ARITHMETIC[call.arithmetic(self._precision)]
        try:
            expected = call.expected()
        except NoReferenceError as missing:
            layer.skipped = f"there is no reference for {missing}"
        else:
            if expected.is_exact:
                self._allowed[node] = 0
            for value, ours, theirs in zip(node.outputs, found, expected.tensors, strict=True):
                verdict = self._judge(value, [node], ours.value, theirs.value)
                self._record("alone", verdict, [node], network, inputs)
        self._tensors.update(zip(node.outputs, found, strict=True))
        self._fixed.update(node.outputs if call.is_fixed else ())

    def _check_fused(self, fusion: Fusion) -> None:
        """With every pass, and each tensor that it stores as an output."""
        nodes = self._running_nodes
        stored = [value for node in nodes for value in node.outputs if value in fusion.stored]
        network = self._network(self._nodes, stored)
        found = dict(zip(stored, network.run(self._inputs).values(), strict=True))
        unstored: dict[Value | None, list[Node]] = {}
        for done, node in enumerate(nodes, len(nodes)):
            self._show_progress(done, 2 * len(nodes))
            self._allow_for_passes(node, fusion)
            group = [*dict.fromkeys(earlier for value in node.inputs for earlier in unstored.get(value, ())), node]
            for value, expected in zip(node.outputs, self._expected(node, self._tensors).tensors, strict=True):
                if value in found:
                    verdict = self._judge(value, group, found[value], expected.value)
                    self._record("fused", verdict, group, network, self._inputs)
                    self._tensors[value] = View.adopting(found[value], expected.quantization)
                    self._groups[value] = group
                else:
                    self._tensors[value], unstored[value] = expected, group

    def _allow_for_passes(self, node: Node, fusion: Fusion) -> None:
        """A lower precision may round any float that is stored, and a product of floats may become one of integers."""
        if self._precision in ("fp16", "bf16") and any(is_float(self._tensors[value].dtype) for value in node.outputs):
            self._allowed[node] = max(self._allowed[node], ARITHMETIC[self._precision])
        elif node.name in fusion.integer_layers and self._allowed[node]:
            self._allowed[node] = ARITHMETIC["int8"]

    def _check_planned(self) -> None:
        """As it is loaded, with shared memory and bands. A search finds the shortest start of it that differs."""
        ends = list(self._model.outputs.values())
        if not (difference := self._difference(self._model.nodes, ends)):
            return
        stored = list(self._groups)
        count = bisect.bisect(range(len(stored)), False, key=lambda last: bool(self._difference_up_to(stored, last)))
        value, verdict, network = (count < len(stored) and self._difference_up_to(stored, count)) or difference
        self._record("planned", verdict, self._groups[value], network, self._inputs)

    def _difference_up_to(self, stored: Sequence[Value], last: int) -> tuple[Value, Verdict, Network] | None:
        """Of the network that ends there, whose outputs are what the rest would read."""
        later = (node for value in stored[last + 1 :] for node in self._groups[value])
        needed = {stored[last], *self._model.outputs.values(), *(value for node in later for value in node.inputs)}
        return self._difference(self._nodes, [value for value in stored[: last + 1] if value in needed])

    def _difference(self, nodes: Sequence[Node], ends: Sequence[Value]) -> tuple[Value, Verdict, Network] | None:
        """From the tensors that passed in the fused network. Its outputs may have made that one round otherwise."""
        network = self._network(nodes, ends)
        allowed = max((self._allowed[node] for node in self._running_nodes), default=0)
        for _ in range(PLANNED_RUNS):
            for value, found in zip(ends, network.run(self._inputs).values(), strict=True):
                if value in self._groups:
                    nudged = (self._nudged_run(number)[value].value for number in range(NUDGED_RUNS))
                    verdict = judge(found, self._tensors[value].value, allowed, nudged)
                    if verdict.failure:
                        return value, verdict, network
        return None

    def _network(self, nodes: Sequence[Node], ends: Iterable[Value]) -> Network:
        outputs = {f"{value.name} ({place})": value for place, value in enumerate(ends)}
        model = Model(self._model.inputs, nodes, outputs)
        return Network(model, self._infos, context=self._context, precision=self._precision)

    def _expected(self, node: Node, tensors: Mapping[Value, View]) -> Outcome:
        """A node that has no reference must at least give what it gives alone."""
        call = Call(node, tensors, self._fixed)
        try:
            return call.expected()
        except NoReferenceError:
            return Outcome(call.run_alone(self._context, self._precision)[0])

    def _judge(self, value: Value, group: Sequence[Node], found: Array, expected: Array) -> Verdict:
        allowed = max(self._allowed[node] for node in group)
        rounded = {output for node in group if self._allowed[node] for output in node.outputs}
        nudged = (self._nudged(dict.fromkeys(group, allowed), rounded)[value].value for _ in range(NUDGED_RUNS))
        return judge(found, expected, allowed, nudged)

    def _nudged_run(self, number: int) -> Mapping[Value, View]:
        """Of the whole model, which shows how far rounding errors carry."""
        if number == len(self._nudged_runs):
            made = self._nudged({node: self._allowed[node] for node in self._running_nodes}, set())
            self._nudged_runs.append({value: made[value] for value in self._groups})
        return self._nudged_runs[number]

    def _nudged(self, tolerances: Mapping[Node, float], rounded: Set[Value]) -> dict[Value, View]:
        """What these nodes' references make of operands that are each a rounding error off."""
        made: dict[Value, View] = {}
        for node, allowed in tolerances.items():
            tensors = ChainMap({}, made, self._tensors)
            for place in Call(node, tensors, self._fixed).varying if allowed else ():
                if value := node.inputs[place]:
                    tensors[value] = nudge(tensors[value], allowed, self._rng, is_rounded=value in rounded)
            made.update(zip(node.outputs, self._expected(node, tensors).tensors, strict=True))
        return made

    def _record(self, stage: str, verdict: Verdict, group: Sequence[Node], network: Network, inputs: Any) -> None:
        layer = self.layers[group[-1].name]
        layer.error = min(max(layer.error, verdict.error), sys.float_info.max)  # JSON has no infinity
        if verdict.failure and not layer.failure:
            names = dict.fromkeys(node.name for node in group)
            choices = [choice for plan, _ in network.prepare_all(inputs) for choice in plan.choices]
            ran = (choice.variant for choice in choices if names.keys() & {choice.layer, *choice.layer.split(" + ")})
            layer.failure, layer.stage, layer.variants = verdict.failure, stage, list(dict.fromkeys(ran))
            layer.fused_with = [name for name in names if name != layer.name]

    def _has_passed(self) -> bool:
        return not any(layer.failure for layer in self.layers.values())
