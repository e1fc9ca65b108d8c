"""Writes functions.md beside this script, from the Functions' docstrings."""

import dataclasses
import inspect
import re
import sys
from collections import defaultdict
from pathlib import Path

from arm_compute_py.core.files import write_atomically
from arm_compute_py.runtime import Function
from arm_compute_py.runtime.functions.spatial import SpatialFunction
from arm_compute_py.validation.registry import public_functions

PAGE = Path(__file__).with_name("functions.md")
INTRODUCTION = """\
# Functions

<!-- Written by `python docs/write_functions.py` from the docstrings. Edit those. -->

Each of these imports from `arm_compute_py.runtime.functions`, and runs on the CPU and on OpenCL. Under its name are
its attributes, with their defaults, and then its operands. `arm-compute ops` lists the types that each takes.

```python
import numpy as np

import arm_compute_py as acl
from arm_compute_py.runtime.functions import ConvolutionLayer

info = acl.TensorInfo((1, 8, 8, 3), "float32")
x, weights, bias = (np.ones(shape, np.float32) for shape in [info.shape, (16, 3, 3, 3), 16])

conv = ConvolutionLayer(stride=2, padding=1)
y = conv(x, weights, bias)  # arrays or Tensors; context= and out= are optional
conv.validate(info, weights, bias)  # the output's TensorInfo, or an acl.Error
y = conv.configure(info, weights, bias).run(x)  # arrays are constants, packed once
stream = acl.Stream(info) << conv.bind(weights, bias)
```

Shapes are in NumPy's order, and pairs are (height, width). Several outputs are a tuple. Every Function also has the
attributes `output_dtype` and `output_quantization`. Quantized and float16 operands stand for float32, and results are
rounded to the first operand's type unless those two say otherwise: see [Types and arithmetic](types.md)."""


def description(kind: type) -> str:
    """Its own docstring as Markdown. A dataclass with none is given its signature, which is no description."""
    text = inspect.cleandoc(vars(kind).get("__doc__") or "")
    if text.startswith(f"{kind.__name__}("):
        return ""
    prose, _, attributes = text.partition("\nArgs:")
    items = re.sub(r"^ {4}(\w+):", r"- `\1`:", attributes, flags=re.MULTILINE)
    # Markdown would take a lone asterisk for emphasis, and brackets for HTML.
    return re.sub(r"`[^`]*`|[*<]", lambda found: found[0] if len(found[0]) > 1 else "\\" + found[0], prose + items)


def usage(kind: type[Function]) -> str:
    common = {field.name for field in dataclasses.fields(Function)}
    attributes = [parameter for name, parameter in inspect.signature(kind).parameters.items() if name not in common]
    operands = list(inspect.signature(kind.lower).parameters.values())[2:]
    return kind.__name__ + "".join(
        str(inspect.Signature([parameter.replace(annotation=parameter.empty) for parameter in parameters]))
        for parameters in (attributes, operands)
    )


def section(kind: type[Function]) -> str:
    """With what its unlisted base classes say, since that holds for it too. SpatialFunction speaks of kernels."""
    unwanted = {*public_functions().values(), SpatialFunction}
    bases = [base for base in kind.__mro__[1 : kind.__mro__.index(Function)] if base not in unwanted]
    parts = [f"### {kind.__name__}", f"`{usage(kind)}`", *map(description, [kind, *bases])]
    return "\n\n".join(filter(None, parts))


def page() -> str:
    families = defaultdict(list)
    for kind in sorted(set(public_functions().values()), key=lambda kind: (kind.__module__, kind.__name__)):
        families[kind.__module__].append(kind)
    index, sections = ["| Family | Functions |", "|---|---|"], []
    for module, kinds in families.items():
        title = module.rpartition(".")[2].replace("_", " ").capitalize()
        index.append(f"| {title} | {', '.join(f'[{kind.__name__}](#{kind.__name__.lower()})' for kind in kinds)} |")
        sections += [f"## {title} Functions", inspect.getdoc(sys.modules[module]), *map(section, kinds)]
    return "\n\n".join([INTRODUCTION, "\n".join(index), *sections]) + "\n"


if __name__ == "__main__":
    write_atomically(PAGE, page().encode())
