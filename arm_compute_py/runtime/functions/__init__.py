"""The operators. Each is a `Function`, named as in the Arm Compute Library without the NE or CL prefix.

A family's module is imported when one of its Functions is first asked for.
"""

from typing import TYPE_CHECKING

from arm_compute_py.core.lazy import lazy_exports, listed_exports

if TYPE_CHECKING:
    from arm_compute_py.runtime.functions.activation import *
    from arm_compute_py.runtime.functions.arithmetic import *
    from arm_compute_py.runtime.functions.attention import *
    from arm_compute_py.runtime.functions.convolution import *
    from arm_compute_py.runtime.functions.convolution_methods import *
    from arm_compute_py.runtime.functions.detection import *
    from arm_compute_py.runtime.functions.dynamic_quantization import *
    from arm_compute_py.runtime.functions.filling import *
    from arm_compute_py.runtime.functions.fourier import *
    from arm_compute_py.runtime.functions.gemmlowp import *
    from arm_compute_py.runtime.functions.indexing import *
    from arm_compute_py.runtime.functions.logic import *
    from arm_compute_py.runtime.functions.matrix import *
    from arm_compute_py.runtime.functions.movement import *
    from arm_compute_py.runtime.functions.normalization import *
    from arm_compute_py.runtime.functions.patches import *
    from arm_compute_py.runtime.functions.pooling import *
    from arm_compute_py.runtime.functions.proposals import *
    from arm_compute_py.runtime.functions.quantization import *
    from arm_compute_py.runtime.functions.quantized_recurrent import *
    from arm_compute_py.runtime.functions.rearrangement import *
    from arm_compute_py.runtime.functions.recurrent import *
    from arm_compute_py.runtime.functions.reduction import *
    from arm_compute_py.runtime.functions.regions import *
    from arm_compute_py.runtime.functions.resize import *
    from arm_compute_py.runtime.functions.selection import *
    from arm_compute_py.runtime.functions.slicing import *
    from arm_compute_py.runtime.functions.standardization import *
    from arm_compute_py.runtime.functions.unary import *
    from arm_compute_py.runtime.functions.unpooling import *
    from arm_compute_py.runtime.functions.volumes import *
else:
    _families = listed_exports(__path__[0])
    __all__ = sorted(_families)
    __getattr__, __dir__ = lazy_exports(__name__, **_families)
