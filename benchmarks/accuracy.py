"""The worst error of each transcendental, in units in the last place (ULP), over a sweep of all float32 values.

python benchmarks/accuracy.py [--target opencl] [--step 257]
"""

import argparse

import numpy as np

import arm_compute_py as acl
from arm_compute_py.core.data_types import Array
from arm_compute_py.runtime import functions
from arm_compute_py.runtime.function import Function
from arm_compute_py.validation.trial import expected_outputs

ACTIVATIONS = ("elu", "soft_relu", "logistic", "tanh", "swish", "mish", "gelu", "gelu_tanh")
UNARY = ("ExpLayer", "LogLayer", "SinLayer", "CosLayer", "Erf", "RsqrtLayer", "Reciprocal")
LARGEST = float(np.finfo(np.float32).max)


def every_float(step: int) -> Array:
    """Each `step`th bit pattern: both signs, denormals and NaNs."""
    return np.arange(0, 2**32, step, dtype=np.uint32).view(np.float32)


def power_operands(x: Array) -> list[Array]:
    """Exponents that spread the results over the whole range. They are whole for negative bases."""
    with np.errstate(all="ignore"):
        exponents = np.random.default_rng(0).uniform(-150, 128, x.shape) / np.log2(np.abs(x))
        return [x, np.where(x < 0, np.rint(exponents), exponents).astype(np.float32)]


def errors_in_ulps(function: Function, operands: list[Array], context: acl.Context) -> Array:
    """Infinite where just one side is NaN or infinite."""
    result = function(*operands, context=context)
    with np.errstate(all="ignore"):
        [expected] = expected_outputs(function, operands)
        rounded = expected.values.astype(np.float32)
        unit = np.spacing(np.minimum(np.abs(rounded), np.float32(LARGEST * 0.75)))
        errors = np.nan_to_num(np.abs(result - expected.values) / unit, nan=np.inf, posinf=np.inf)
    return np.where(~np.isfinite(rounded) & ((result == rounded) | np.isnan(result) & np.isnan(rounded)), 0, errors)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--target", default="cpu")
    parser.add_argument("--step", type=int, default=257, help="between the bit patterns that are tried")
    options = parser.parse_args()
    context, x = acl.Context(options.target), every_float(options.step)
    sweeps = {name: (getattr(functions, name)(), [x]) for name in UNARY}
    sweeps |= {kind: (functions.ActivationLayer(kind), [x]) for kind in ACTIVATIONS}
    sweeps["ElementwisePower"] = functions.ElementwisePower(), power_operands(x)
    print(f"{x.size:,} values on {context.backend}")
    for name, (function, operands) in sweeps.items():
        errors = errors_in_ulps(function, operands, context)
        worst = errors.argmax()
        print(f"{name:18}{errors[worst]:8.2f} ULP at {', '.join(str(operand[worst]) for operand in operands)}")


if __name__ == "__main__":
    main()
