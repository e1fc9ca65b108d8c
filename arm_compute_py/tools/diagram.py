"""A model's layers in Graphviz's DOT language."""

from collections.abc import Sequence

from arm_compute_py.tools.inspection import LayerSummary
from arm_compute_py.tools.printing import printable

# Graphviz reads backslash sequences and HTML entities even in a quoted label.
ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})


def dot_text(layers: Sequence[LayerSummary]) -> str:
    """Nodes go by their places, so a layer's name is only ever a label."""
    lines = ['node [shape=box, style="rounded,filled", fontname="sans-serif", fontsize=10]']
    for place, layer in enumerate(layers):
        rows = (layer.name, layer.kind, *map(str, layer.outputs))
        label = "\\n".join(printable(row).translate(ESCAPES) for row in rows)
        lines.append(f'{place} [label="{label}", fillcolor={_colour(layer)}]')
        lines += [f"{source} -> {place}" for source in layer.sources]
    return "digraph model {\n" + "".join(f"  {line};\n" for line in lines) + "}\n"


def _colour(layer: LayerSummary) -> str:
    if layer.problem:
        return "salmon"
    return "lightblue" if layer.operations else "whitesmoke"
