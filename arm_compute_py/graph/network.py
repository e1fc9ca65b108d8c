"""A model that is ready to run."""

import weakref
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any, Self, TypedDict

from arm_compute_py.core.block_formats import counting_numbers
from arm_compute_py.core.data_types import Array
from arm_compute_py.core.errors import Error, naming, out_of_memory, require_choice, require_instance
from arm_compute_py.core.tensor_info import Shape, TensorInfo
from arm_compute_py.core.view import View
from arm_compute_py.graph import passes
from arm_compute_py.graph.memory import MemoryUse, memory_use
from arm_compute_py.graph.nodes import Model
from arm_compute_py.graph.preprocess import Preprocess
from arm_compute_py.graph.stages import Executor, Stage
from arm_compute_py.graph.tracer import Tracer
from arm_compute_py.runtime.cache import RecentlyUsed
from arm_compute_py.runtime.context import PRECISIONS, Context, default_context
from arm_compute_py.runtime.plan import Plan
from arm_compute_py.runtime.program import Program, Result
from arm_compute_py.runtime.tensor import Tensor, as_operand

CACHED_PLANS = 16
# Stand-ins for symbolic dimensions. An output dimension that differs between them is symbolic too.
PROBE_EXTENTS = (256, 512)


class NetworkOptions(TypedDict, total=False):
    target: str | None
    threads: int | None
    context: Context | None
    precision: str | None
    preprocess: Preprocess | None
    optimize: bool


class Network:
    """What `acl.load` and `finalize` return. Several threads may run it at once, and it can be pickled."""

    def __init__(
        self,
        model: Model,
        inputs: Mapping[str, TensorInfo],
        *,
        target: str | None = None,
        threads: int | None = None,
        context: Context | None = None,
        precision: str | None = None,
        preprocess: Preprocess | None = None,
        optimize: bool = True,
    ) -> None:
        require_choice("precision", precision, PRECISIONS)
        if preprocess is not None:
            require_instance("preprocess", preprocess, Preprocess)
        self.inputs = dict(inputs)
        self._fed = dict(inputs)
        """The inputs of its plans, which include any state."""
        self.preprocess = preprocess
        self._context = _choose_context("cpu" if target == "auto" and context is None else target, threads, context)
        self.precision = precision or self._context.precision
        self._optimize = optimize
        self._resized = any(value.info != inputs[name] for name, value in model.inputs.items())
        self._resizable = {name for name, value in model.inputs.items() if value.is_resizable and not self._resized}
        self._declared = {name: value.info for name, value in model.outputs.items()}
        self._model: Model | None = passes.optimize(model) if optimize else passes.remove_dead_nodes(model)
        if not (target == "auto" and self._moves_to_opencl()):
            self.replan()

    def _moves_to_opencl(self) -> bool:
        """Plans on OpenCL if that is there, works and is faster."""
        from arm_compute_py.graph.auto_target import faster_opencl  # here, since most programs name their target

        cpu = self._context
        with suppress(Error):
            if opencl := faster_opencl(cpu, self._lower, self._fed):
                self._context = opencl
                self.replan()
                return True
        self._context = cpu
        return False

    def replan(self) -> None:
        """Plans afresh, with the variants that the context would choose now."""
        self._executor = Executor(self._context, self.precision, optimize=self._optimize)
        # The context may outlive its largest network. Those that remain allocate what they need again.
        weakref.finalize(self._executor, self._context.backend.arenas.clear).atexit = False
        self._first_stages: RecentlyUsed[Stage] = RecentlyUsed(CACHED_PLANS)
        first = self._first_stage() if all(info.is_static for info in self._fed.values()) else None
        self._only_plan = first.plan if first and first.is_last else None

    @property
    def plans_while_running(self) -> bool:
        """Whether a run may need a new plan, and so the original weights."""
        return not self._only_plan or bool(self._resizable)

    @property
    def context(self) -> Context:
        return self._context

    @property
    def model(self) -> Model:
        """After the passes."""
        if self._model is None:
            raise Error("the network is closed")
        return self._model

    @cached_property
    def outputs(self) -> dict[str, TensorInfo]:
        return self._output_infos()

    def _output_infos(self) -> dict[str, TensorInfo]:
        if self._only_plan:
            return self._only_plan.outputs
        declared = {name: info for name, info in self._declared.items() if info}
        is_declared = len(declared) == len(self.model.outputs)
        if is_declared and not self._resized:
            return declared
        try:
            small, large = (self._probe(extent) for extent in PROBE_EXTENTS)
        except Error:
            # What the model declares still holds if only symbolic dimensions were fixed.
            sources = self.model.inputs.items()
            if is_declared and all(value.info and value.info.admits(self._fed[name].shape) for name, value in sources):
                return declared
            raise
        return {name: self._generalized(name, small[name], large[name]) for name in small}

    def run(self, inputs: Any, *, out: Any = None) -> dict[str, Any]:
        """Fresh outputs by name, in the model's order. A lone input, or `out` for a lone output, may be passed bare."""
        try:
            operands = self._operands(inputs)
            targets = None if out is None else by_name("output", out, self._declared, required=False)
            if self._only_plan and not (self._resizable and self._has_other_shapes(operands)):
                results = self._only_plan.run(operands, targets)
            else:
                results = self._executor.run(*self._stage_for(operands), targets)
        except MemoryError as error:
            raise out_of_memory(error) from error
        return dict(zip(self._declared, results, strict=True))

    @property
    def state(self) -> dict[str, Array]:
        """Copies of what it remembers between runs, by name. Most networks remember nothing."""
        return {}

    def reset(self, state: Mapping[str, Any] | None = None) -> None:
        """Starts a stream afresh, from the first state or from the parts of `state` that are given."""
        if state:
            raise Error("the network has no state")

    def fork(self) -> Self:
        """A network that shares the weights and the plans, and has a fresh state of its own."""
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), _model=self.model)  # which refuses a closed network
        return twin

    def prepare(self, inputs: Any) -> tuple[Plan, list[Any]]:
        """The plan that `run` uses for these inputs, and its operands. Of several plans, it is the longest."""
        return max(self.prepare_all(inputs), key=lambda prepared: len(prepared[0].choices))

    def prepare_all(self, inputs: Any) -> list[tuple[Plan, list[Any]]]:
        """Each plan that `run` uses, with its operands. Where the data decides which those are, that takes a run."""
        first, operands = self._stage_for(self._operands(inputs))
        if first.plan and first.is_last:
            return [(first.plan, operands)]
        used: dict[Plan, list[Any]] = {}
        self._executor.run(first, operands, used=used)
        return list(used.items())

    def plan(self, shapes: Sequence[Shape] | None = None) -> Plan:
        """The plan for inputs of these shapes, in order, or of the declared ones."""
        first = self._first_stage(shapes)
        if not (first.plan and first.is_last):
            raise Error(f"{first.obstacle}, so there is no plan without the inputs themselves")
        return first.plan

    @property
    def memory(self) -> MemoryUse:
        """What it holds and what a run will add, with no run. Its `peak` is their sum."""
        if symbolic := [name for name, info in self.inputs.items() if not info.is_static]:
            raise Error(f"input {symbolic[0]!r} is {self.inputs[symbolic[0]]}: give its shape to memory_for()")
        return self.memory_for({})

    def memory_for(self, input_shapes: Mapping[str, Shape]) -> MemoryUse:
        """For inputs of these shapes, by name. It plans for them, as their first run would."""
        require_instance("input_shapes", input_shapes, Mapping)
        given = by_name("input", input_shapes, self._fed, required=False)
        shapes = [
            (info if shape is None else TensorInfo(shape)).static_shape
            for shape, info in zip(given, self._fed.values(), strict=True)
        ]
        return memory_use(self._first_stage(shapes))

    def close(self) -> None:
        """Lets go of the weights, the plans and their workspace. Outputs stay valid."""
        self._model = self._only_plan = None
        self._first_stages.clear()
        self._executor.clear()
        self._context.backend.arenas.clear()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: object) -> None:
        self.close()

    def __getstate__(self) -> dict[str, object]:
        plans = ("_executor", "_first_stages", "_only_plan")
        state = {name: value for name, value in vars(self).items() if name not in plans}
        return state | {"_model": self.model}  # which refuses a closed network

    def __setstate__(self, state: dict[str, object]) -> None:
        vars(self).update(state)
        self.replan()

    def _operands(self, inputs: Any) -> list[Any]:
        operands = by_name("input", inputs, self.inputs)
        if not self.preprocess:
            return operands
        infos = self.inputs.values()
        return [self.preprocess.for_input(value, info) for value, info in zip(operands, infos, strict=True)]

    def _has_other_shapes(self, operands: Sequence[Any]) -> bool:
        pairs = zip(operands, self._fed.values(), strict=True)
        return any(getattr(operand, "shape", None) != info.shape for operand, info in pairs)

    def _stage_for(self, given: Sequence[Any]) -> tuple[Stage, list[Any]]:
        """The first stage, and its operands as arrays or Tensors."""
        operands = []
        for (name, info), value in zip(self._fed.items(), given, strict=True):
            operand = as_operand(value, f"input {name!r}")
            if operand is None or operand.dtype != info.dtype:
                found = None if operand is None else f"{operand.dtype}{operand.shape}"
                raise Error(f"input {name!r} is {found}, expected {info}")
            operands.append(operand)
        shapes = [x.shape if isinstance(x, Tensor) else counting_numbers(x.shape, x.dtype) for x in operands]
        return self._first_stage(shapes), operands

    def _first_stage(self, shapes: Sequence[Shape] | None = None) -> Stage:
        key = tuple(info.static_shape for info in self._fed.values()) if shapes is None else tuple(map(tuple, shapes))
        if (stage := self._first_stages.get(key)) is None:
            self._check_shapes(key)
            stage = self._first_stages.put(key, self._executor.first_stage(self.model, self._views(key).values()))
        return stage

    def _check_shapes(self, shapes: Sequence[Shape]) -> None:
        if len(shapes) != len(self._fed):
            raise Error(f"got {len(shapes)} shapes, expected one for each of {list(self._fed)}")
        for (name, info), shape in zip(self._fed.items(), shapes, strict=True):
            is_resized = name in self._resizable and len(shape) == len(info.shape) > 2 and shape[0] == info.shape[0]
            if not (is_resized or info.admits(shape)):
                raise Error(f"input {name!r} has shape {shape}, expected {info.shape}")

    def _views(self, shapes: Sequence[Shape]) -> dict[str, View]:
        return {
            name: View.of_info(TensorInfo(shape, info.dtype, info.quantization))
            for (name, info), shape in zip(self._fed.items(), shapes, strict=True)
        }

    def _lower(self, shapes: Sequence[Shape]) -> tuple[Program, dict[str, View], dict[str, Result]]:
        views = self._views(shapes)
        tracer = Tracer({self.model.inputs[name]: view for name, view in views.items()}, self.precision)
        tracer.lower(self.model.nodes)
        if tracer.waiting:
            raise Error(f"layer {tracer.waiting[0].name!r} depends on the data")
        return tracer.program, views, tracer.results_of(self.model.outputs)

    def _probe(self, symbolic_extent: int) -> dict[str, TensorInfo]:
        shapes = [
            tuple(extent if isinstance(extent, int) else symbolic_extent for extent in info.shape)
            for info in self._fed.values()
        ]
        with naming("the outputs' shapes are unknown until input_shapes= fixes the inputs'"):
            return {name: result.info for name, result in self._lower(shapes)[2].items()}

    def _generalized(self, name: str, small: TensorInfo, large: TensorInfo) -> TensorInfo:
        """A dimension that varies takes the inputs' own symbol, where there is no doubt that it is that one."""
        symbols = {extent for info in self._fed.values() for extent in info.shape if isinstance(extent, str)}
        known: dict[tuple[int | str, ...], str] = {PROBE_EXTENTS: symbols.pop()} if len(symbols) == 1 else {}
        shape = [
            first if first == second else known.get((first, second), f"{name}:{axis}")
            for axis, (first, second) in enumerate(zip(small.shape, large.shape, strict=True))
        ]
        return TensorInfo(shape, small.dtype, small.quantization)


def _choose_context(target: str | None, threads: int | None, context: Context | None) -> Context:
    if context is None:
        is_default = target in (None, "cpu") and threads is None
        return default_context() if is_default else Context(target or "cpu", threads=threads)
    require_instance("context", context, Context)
    if threads is not None or target not in (None, context.target):
        raise Error("target= and threads= are shorthand for context=: give them to the Context instead")
    return context


def by_name(kind: str, given: Any, names: Mapping[str, object], *, required: bool = True) -> list[Any]:
    if not isinstance(given, Mapping):
        if len(names) != 1:
            raise Error(f"the network has the {kind}s {list(names)}, expected a dict of them by name")
        return [given]
    if given.keys() != names.keys():
        if unknown := [name for name in given if name not in names]:
            raise Error(f"there is no {kind} named {unknown[0]!r}, expected {', '.join(map(repr, names))}")
        if required:
            raise Error(f"{kind} {next(name for name in names if name not in given)!r} is missing")
    return [given.get(name) for name in names]
