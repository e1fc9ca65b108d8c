"""`acl.tune`, for networks, configured layers and Functions."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from arm_compute_py.core.errors import Error
from arm_compute_py.graph.network import Network
from arm_compute_py.runtime.context import Context, default_context
from arm_compute_py.runtime.function import Function
from arm_compute_py.runtime.layer import Layer
from arm_compute_py.runtime.plan import Plan
from arm_compute_py.runtime.tensor import as_operand
from arm_compute_py.runtime.tuning.report import TuningReport


def tune(
    subject: Network | Layer | Function,
    *inputs: Any,
    mode: str = "normal",
    budget: float | None = None,
    context: Context | None = None,
    progress: bool | None = None,
) -> TuningReport:
    """Time other ways to run each kernel, and use the fastest from now on, here and through the context's tuner file.

    Args:
        subject: A network, a configured layer, or a Function.
        *inputs: What the subject is run or called with. A layer, or a network of fixed shapes, needs none.
        mode: "rapid", "normal" or "exhaustive".
        budget: In seconds, which go to the slowest kernels first. The default is 15, 120 or 1800, by mode.
        context: For a Function. The others have their own.
        progress: Whether to draw a bar on standard error. The default is to, if that is a terminal.
    """
    from arm_compute_py.runtime.tuning.tuner import tune_plan  # here, since most programs never tune

    run = partial(tune_plan, mode=mode, budget=budget, progress=progress)
    if isinstance(subject, Function):
        context, operands = context or default_context(), [as_operand(operand) for operand in inputs]
        layer = subject.layer_for(operands, context)
        report = run(layer.plan, [operands[index] for index in layer.positions])
        context.layers.clear()
    elif context is not None:
        raise Error("context= is for a Function: a network or a layer is tuned on its own context")
    elif isinstance(subject, Layer):
        report = run(subject.plan, _counted(inputs, len(subject.positions)))
        subject.plan = subject.plan.replanned()
    elif isinstance(subject, Network):
        report = run(*subject.prepare(*inputs)) if _counted(inputs, 1) else run(_declared_plan(subject), None)
        subject.replan()
    else:
        raise Error(f"cannot tune a {type(subject).__name__}, expected a Network, a configured layer or a Function")
    return report


def _counted(inputs: Sequence[Any], count: int) -> Sequence[Any] | None:
    if inputs and len(inputs) != count:
        raise Error(f"got {len(inputs)} inputs, expected none, or {count} as `run` takes")
    return inputs or None


def _declared_plan(network: Network) -> Plan:
    for name, info in network.inputs.items():
        if not info.is_static:
            raise Error(f"input {name!r} has the shape {info.shape}: give real inputs to tune with, or fix its shape")
    return network.plan()
