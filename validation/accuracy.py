"""The errors of the transcendentals in units in the last place (ULP), over all of float32."""

import numpy as np

from arm_compute_py.core.data_types import Array
from arm_compute_py.runtime import functions
from arm_compute_py.runtime.context import Context
from arm_compute_py.runtime.function import Function
from arm_compute_py.validation.registry import expected_outputs

ACTIVATIONS = ("elu", "soft_relu", "logistic", "tanh", "swish", "mish", "gelu", "gelu_tanh")
UNARY = ("ExpLayer", "LogLayer", "SinLayer", "CosLayer", "Erf", "RsqrtLayer", "Reciprocal")


def sweeps(step: int) -> dict[str, tuple[Function, list[Array]]]:
    """Each Function with its operands, the first of which has each `step`th bit pattern."""
    x = np.arange(0, 2**32, step, dtype=np.uint32).view(np.float32)
    with np.errstate(all="ignore"):
        # These spread the powers over the whole range, and are whole for negative bases.
        exponents = np.random.default_rng(0).uniform(-150, 128, x.shape) / np.log2(np.abs(x))
        exponents = np.where(x < 0, np.rint(exponents), exponents).astype(np.float32)
    return {
        **{name: (getattr(functions, name)(), [x]) for name in UNARY},
        **{kind: (functions.ActivationLayer(kind), [x]) for kind in ACTIVATIONS},
        "ElementwisePower": (functions.ElementwisePower(), [x, exponents]),
    }


def errors_in_ulps(function: Function, operands: list[Array], context: Context) -> Array:
    """Against the float64 reference. An error is infinite where just one side is NaN or infinite."""
    result = function(*operands, context=context)
    with np.errstate(all="ignore"):
        [expected] = expected_outputs(function, operands)
        rounded = expected.values.astype(np.float32)
        unit = np.spacing(np.minimum(np.abs(rounded), np.float32(2.0**127)))
        errors = np.nan_to_num(np.abs(result - expected.values) / unit, nan=np.inf, posinf=np.inf)
    same_special = (np.isinf(rounded) & (result == rounded)) | (np.isnan(rounded) & np.isnan(result))
    return np.where(same_special, 0, errors)
