"""Computes, once, the nodes whose inputs are all constants."""

from dataclasses import replace

from arm_compute_py.core.view import View
from arm_compute_py.graph.nodes import Model, Node, Value
from arm_compute_py.runtime.context import default_context
from arm_compute_py.runtime.custom import CustomFunction
from arm_compute_py.runtime.plan import Plan
from arm_compute_py.runtime.program import Program


def fold_constants(model: Model) -> Model:
    folded: dict[Value, Value] = {}
    nodes = []
    for original in model.nodes:
        node = replace(original, inputs=tuple(value and folded.get(value, value) for value in original.inputs))
        # A user's kernel may exist only for OpenCL, and folding runs on the CPU.
        is_ours = not isinstance(node.function, CustomFunction)
        if is_ours and all(value is None or value.constant for value in node.inputs):
            folded |= {
                value: Value(value.name, constant=view)
                for value, view in zip(node.outputs, _evaluate(node), strict=True)
            }
        else:
            nodes.append(node)
    return replace(
        model, nodes=nodes, outputs={name: folded.get(value, value) for name, value in model.outputs.items()}
    )


def _evaluate(node: Node) -> list[View]:
    program = Program()
    results = node.function.apply(program, [value.constant if value else None for value in node.inputs], node.name)
    views = [result for result in results if isinstance(result, View) and result.is_constant]
    if len(views) == len(results):
        return views
    plan = Plan(default_context(), program, {}, {f"output {index}": result for index, result in enumerate(results)})
    return [View.adopting(array, result.info.quantization) for array, result in zip(plan.run(()), results, strict=True)]
