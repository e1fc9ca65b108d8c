"""A network as a sequence of plans, usually one.

A stage ends where lowering needs to see data: a branch's condition, a shape that is an input, the number of boxes
that were found, or a loop. The next stage is then planned for what was seen, and cached by it.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, cast

import numpy as np

from arm_compute_py.core.collector import collector_paused
from arm_compute_py.core.data_types import Array
from arm_compute_py.core.errors import naming
from arm_compute_py.core.tensor_info import TensorInfo
from arm_compute_py.core.view import View
from arm_compute_py.graph.control import Repeated
from arm_compute_py.graph.nodes import Model, Node, Value
from arm_compute_py.graph.tracer import Tracer, is_constant
from arm_compute_py.runtime.cache import RecentlyUsed
from arm_compute_py.runtime.context import Context
from arm_compute_py.runtime.plan import Plan
from arm_compute_py.runtime.program import Result, Truncated

CACHED_LATER_STAGES = 256


@dataclass(frozen=True, eq=False)
class Stage:
    model: Model
    plan: Plan | None
    sources: Sequence[Value]
    """The plan's inputs. The other fields are empty in the last stage, whose plan gives the model's outputs."""
    results: Sequence[Value] = ()
    loops: Sequence[Node] = ()
    """They run after the plan."""
    waiting: Sequence[Node] = ()
    live: Mapping[Value, Result] = field(default_factory=dict)
    """What later stages need, other than the loops' outputs."""
    varying: Sequence[Value] = ()
    """The next stage depends on the shapes of these, and on the contents of `deciding`."""
    deciding: Sequence[Value] = ()

    @property
    def is_last(self) -> bool:
        return not (self.waiting or self.loops)

    @property
    def obstacle(self) -> str:
        return f"layer {[*self.loops, *self.waiting][0].name!r} depends on the data"


class Executor:
    """Makes stages and runs them. It caches all but a network's first."""

    def __init__(self, context: Context, precision: str | None, *, optimize: bool) -> None:
        self._context = context
        self._precision = precision
        self._optimize = optimize
        self._stages: RecentlyUsed[Stage] = RecentlyUsed(CACHED_LATER_STAGES)

    def first_stage(self, model: Model, inputs: Iterable[View]) -> Stage:
        views = dict(zip(model.inputs.values(), inputs, strict=True))
        return self._stage(model, model.nodes, views, model.inputs)

    def run(
        self,
        stage: Stage,
        operands: Sequence[Any],
        out: Sequence[Any] | None = None,
        used: dict[Plan, list[Any]] | None = None,
    ) -> list[Any]:
        """From a first stage. `used` collects each plan that runs, with its operands."""
        data = dict(zip(stage.model.inputs.values(), operands, strict=True))
        while True:
            if stage.plan:
                sources = [data[value] for value in stage.sources]
                if used is not None:
                    used[stage.plan] = sources
                if stage.is_last:
                    return stage.plan.run(sources, out)
                data.update(zip(stage.results, stage.plan.run(sources), strict=True))
            for node in stage.loops:
                data.update(zip(node.outputs, self._run_loop(node, stage, data, used), strict=True))
            shapes = [(data[value].shape, data[value].dtype) for value in stage.varying]
            key = (stage, *shapes, *(np.asarray(data[value]).tobytes() for value in stage.deciding))
            stage = self._stages.get(key) or self._stages.put(key, self._next_stage(stage, data))

    def clear(self) -> None:
        self._stages.clear()

    def _run_loop(
        self, node: Node, stage: Stage, data: Mapping[Value, Any], used: dict[Plan, list[Any]] | None
    ) -> list[Array]:
        loop = cast(Repeated, node.function)
        arrays = [
            None if value is None else np.asarray(data[value] if value in data else cast(View, stage.live[value]).value)
            for value in node.inputs
        ]
        own = len(arrays) - loop.captured
        with naming(f"layer {node.name!r}"):
            return loop.repeat(
                partial(self._run_body, loop.bodies[0], cast(list[Array], arrays[own:]), used), arrays[:own]
            )

    def _run_body(
        self, body: Model, captured: Sequence[Array], used: dict[Plan, list[Any]] | None, own: Sequence[Array]
    ) -> list[Array]:
        operands = [*own, *captured]
        key = (body, *[(array.shape, array.dtype) for array in operands])
        if (stage := self._stages.get(key)) is None:
            views = [View.empty(array.shape, array.dtype) for array in operands]
            stage = self._stages.put(key, self.first_stage(body, views))
        return self.run(stage, operands, used=used)

    def _next_stage(self, stage: Stage, data: Mapping[Value, Any]) -> Stage:
        views: dict[Value, View] = {}
        for value in [*stage.live, *stage.varying]:
            result = stage.live.get(value)
            quantization = result.info.quantization if result else None
            if value in stage.deciding:
                views[value] = View.of_array(np.asarray(data[value]), quantization)
            elif isinstance(result, View) and result.is_constant:
                views[value] = result
            elif isinstance(result, View):
                views[value] = View.of_info(result.info)
            else:
                views[value] = View.of_info(TensorInfo(data[value].shape, data[value].dtype, quantization))
        inputs = _by_unique_name(value for value, view in views.items() if not view.is_constant)
        return self._stage(stage.model, stage.waiting, views, inputs)

    @collector_paused()
    def _stage(
        self, model: Model, nodes: Sequence[Node], views: Mapping[Value, View], inputs: Mapping[str, Value]
    ) -> Stage:
        tracer = Tracer(views, self._precision, will_run=True)
        tracer.lower(nodes)
        if not tracer.waiting:
            return Stage(model, self._plan(tracer, inputs, model.outputs), list(inputs.values()))

        needed = [*(value for node in tracer.waiting for value in node.inputs if value), *model.outputs.values()]
        live = {value: result for value in needed if (result := tracer.result_of(value))}
        results = _by_unique_name(
            value for value, found in live.items() if value not in views and not is_constant(found)
        )
        read = {view.storage for _, kernel in tracer.program.steps for view in kernel.reads}
        read |= {view.storage for value in results.values() if isinstance(view := live[value], View)}
        sources = {name: value for name, value in inputs.items() if views[value].storage in read}

        ready = [
            isinstance(node.function, Repeated) and set(node.inputs) - {None} <= live.keys() for node in tracer.waiting
        ]
        loops = [node for node, is_ready in zip(tracer.waiting, ready, strict=True) if is_ready]
        truncated = [value for value, result in live.items() if isinstance(result, Truncated)]
        return Stage(
            model,
            self._plan(tracer, sources, results) if results else None,
            list(sources.values()),
            list(results.values()),
            loops,
            [node for node, is_ready in zip(tracer.waiting, ready, strict=True) if not is_ready],
            live,
            [*truncated, *(value for node in loops for value in node.outputs)],
            list(dict.fromkeys(value for node in tracer.waiting for value in tracer.deciding_inputs(node))),
        )

    def _plan(self, tracer: Tracer, inputs: Mapping[str, Value], outputs: Mapping[str, Value]) -> Plan:
        results = tracer.results_of(outputs)
        views = cast(dict[str, View], tracer.results_of(inputs))
        return Plan(self._context, tracer.program, views, results, optimize=self._optimize)


def _by_unique_name(values: Iterable[Value]) -> dict[str, Value]:
    return {f"{value.name} ({index})": value for index, value in enumerate(values)}
