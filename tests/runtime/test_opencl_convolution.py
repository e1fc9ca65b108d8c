"""The OpenCL convolutions with settings that small cases never choose, and the choices on other devices."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import arm_compute_py as acl
from arm_compute_py.core.kernels.cl_divisor import divisor
from arm_compute_py.core.kernels.convolution import ConvolutionKernel
from arm_compute_py.core.kernels.convolution.cl_depthwise import ClLocalDepthwise, ClTiledDepthwise
from arm_compute_py.core.kernels.convolution.cl_local_gemm import TILES, ClLocalGemm, ClMatrixVector
from arm_compute_py.core.kernels.convolution.cl_register_gemm import ClRegisterGemm, ClTextureGemm
from arm_compute_py.core.opencl import OpenClDevice
from arm_compute_py.core.view import View
from arm_compute_py.runtime import functions
from arm_compute_py.runtime.passes import optimize
from arm_compute_py.runtime.program import Program
from arm_compute_py.runtime.tuning.choices import ranked_variants
from arm_compute_py.validation import Case, constant
from arm_compute_py.validation.families.convolution import unit_weights
from arm_compute_py.validation.families.fusions import Composite
from arm_compute_py.validation.trial import Trial
from arm_compute_py.validation.variants import lowered_kernels

DESKTOP = OpenClDevice(
    name="any",
    driver="any",
    compute_units=132,
    max_group_size=1024,
    max_group_extents=(1024, 1024, 64),
    local_memory_bytes=48 << 10,
    has_fast_local_memory=True,
    has_unified_memory=False,
    max_image_pixels=1 << 27,
    max_allocation_bytes=1 << 34,
    extensions=frozenset(),
)
OLD_MALI = replace(DESKTOP, compute_units=4, max_group_size=384, has_fast_local_memory=False, has_unified_memory=True)
NEW_MALI = replace(OLD_MALI, extensions=frozenset({"cl_arm_integer_dot_product_int8"}))
ADRENO = replace(OLD_MALI, has_fast_local_memory=True, extensions=frozenset({"cl_qcom_ext_host_ptr"}))


class Forcing(acl.Context):
    def __init__(self, variant):
        super().__init__("opencl")
        self.variant = variant

    def choose_variant(self, kernel):
        if not isinstance(kernel, ConvolutionKernel):
            return super().choose_variant(kernel)
        if not self.variant.accepts(kernel, self.backend.device):
            pytest.skip(f"{self.variant.name} does not fit this device")
        return self.variant


def convolution(x, channels, taps, *, groups=1, stride=1):
    layer = functions.ConvolutionLayer(padding="same", groups=groups, stride=stride)
    weights = constant((channels, taps, taps, x[-1] // groups), values=unit_weights(taps**2 * x[-1] // groups))
    return Case(layer, x, weights, constant((channels,)))


def check_with_residual(variant, case):
    """The second convolution adds the first's result, and writes over it."""
    add = functions.ArithmeticAddition(activation="relu")
    steps = ((case.function, 0, 1), (case.function, 0, 1, 2), (add, 3, 4), (functions.Permute(), 5))
    trial = Trial(Case(Composite(steps), *case.operands), seed=0)
    trial.verify(trial.run(Forcing(variant)).outputs)


def default(case, device):
    [kernel] = [kernel for kernel in lowered_kernels(case) if isinstance(kernel, ConvolutionKernel)]
    return ranked_variants(kernel, device)[0], kernel


@pytest.mark.parametrize("tile", TILES, ids=str)
def test_every_tile_with_ragged_edges(opencl, tile):
    """Tiles take turns at being pointwise, and at channels that are not whole quads."""
    turn = list(TILES).index(tile)
    taps, spare = (3, 1)[turn % 2], (4, 4, 1)[turn % 3]
    case = convolution((2, 3, tile.rows // 4 + 1, 2 * tile.depth + spare), tile.columns + spare, taps)
    check_with_residual(ClLocalGemm(tile, parts=1), case)


@pytest.mark.parametrize(
    ("variant", "case"),
    [
        (ClLocalGemm(parts=4), convolution((1, 3, 3, 44), 10, 3, groups=2)),
        (ClRegisterGemm(rows=4, parts=3), convolution((2, 5, 11, 21), 70, 3, stride=2)),
        (ClRegisterGemm(rows=8, parts=1), convolution((1, 3, 7, 8), 12, 1)),
        (ClTextureGemm(rows=2, parts=2), convolution((1, 3, 7, 24), 12, 3, groups=2)),
        (ClMatrixVector(quads=4, slices=16), convolution((1, 1, 3, 301), 21, 1)),
        (ClTiledDepthwise(rows=4), convolution((2, 9, 5, 8), 8, 5, groups=8, stride=2)),
        (ClLocalDepthwise(quads=4, rows=2), convolution((2, 9, 11, 20), 20, 3, groups=20)),
    ],
    ids=lambda value: getattr(value, "name", ""),
)
def test_other_settings(opencl, variant, case):
    check_with_residual(variant, case)


@pytest.mark.parametrize(
    ("device", "pointwise", "depthwise"),
    [
        (DESKTOP, "local_gemm", "local_depthwise"),
        (replace(DESKTOP, max_group_size=12), "register_gemm", "tiled_depthwise"),
        (replace(DESKTOP, local_memory_bytes=0), "register_gemm", "tiled_depthwise"),
        (OLD_MALI, "register_gemm", "tiled_depthwise"),
        (NEW_MALI, "texture_gemm", "tiled_depthwise"),
        (replace(NEW_MALI, max_image_pixels=1000), "register_gemm", "tiled_depthwise"),
        (ADRENO, "texture_gemm", "tiled_depthwise"),
    ],
)
def test_the_default_follows_the_capabilities(device, pointwise, depthwise):
    assert default(convolution((1, 28, 28, 128), 256, 1), device)[0].method == pointwise
    assert default(convolution((1, 28, 28, 128), 128, 3, groups=128), device)[0].method == depthwise


def planned_steps(device, batch, precision=None):
    """Of a pointwise layer, a depthwise one, a pointwise one and a softmax, after the passes."""
    program, x = Program(precision), View.empty((batch, 14, 14, 64))
    y = x
    for shape, groups in (((192, 1, 1, 64), 1), ((192, 3, 3, 1), 192), ((64, 1, 1, 192), 1)):
        layer = functions.ConvolutionLayer(padding="same", groups=groups)
        [y] = layer.apply(program, [y, View.adopting(np.ones(shape, np.float32))])
    [y] = functions.SoftmaxLayer().apply(program, [y])
    return [step.kernel for step in optimize(program.steps, [x, y], device)]


def test_a_depthwise_layer_joins_the_next_only_where_launches_dominate():
    def families(device, batch):
        return [kernel.family for kernel in planned_steps(device, batch)]

    assert families(DESKTOP, 1) == ["convolution", "separable_convolution", "softmax"]
    assert families(DESKTOP, 256) == families(OLD_MALI, 1) == ["convolution"] * 3 + ["softmax"]


def test_fp16_is_stored_between_products_and_takes_the_matrix_units():
    device = replace(DESKTOP, has_ptx_matrix_units=True)
    kernels = planned_steps(device, 256, "fp16")
    assert [kernel.output.dtype.name for kernel in kernels] == ["float16", "float16", "float32", "float32"]
    methods = [ranked_variants(kernel, device)[0].method for kernel in kernels[:3]]
    assert methods == ["mma_half_gemm", "tiled_depthwise", "mma_half_gemm"]
    assert {kernel.output.dtype.name for kernel in planned_steps(device, 256)} == {"float32"}


def test_the_default_follows_the_shape():
    assert default(convolution((32, 28, 28, 128), 128, 3), DESKTOP)[0].name == "winograd(tile=4)"
    assert default(convolution((1, 7, 7, 512), 512, 3), DESKTOP)[0].method == "local_gemm"
    assert default(convolution((1, 1, 1, 2048), 1000, 1), DESKTOP)[0].method == "matrix_vector_gemm"


@pytest.mark.parametrize("device", [DESKTOP, replace(DESKTOP, max_group_size=64, local_memory_bytes=20_000), OLD_MALI])
@pytest.mark.parametrize("case", [convolution((1, 1, 2, 512), 64, 1), convolution((1, 9, 9, 64), 64, 3, groups=64)])
def test_alternatives_fit_the_device_and_have_names_of_their_own(device, case):
    _, kernel = default(case, device)
    others = [other for variant in kernel.able_variants(device) for other in variant.alternatives(kernel, device)]
    assert all(other.accepts(kernel, device) for other in others)
    assert len({other.name for other in others}) == len(others) > 0


@given(st.integers(0, 2**31 - 1), st.integers(1, 2**31 - 1) | st.integers(1, 100))
@example(2**31 - 1, 1)
@example(2**31 - 1, 7)
@example(2**31 - 2, 2**31 - 1)
def test_a_divisor_divides(index, value):
    _, multiplier, shift = np.array(divisor(value), np.int32).view(np.uint32).tolist()
    assert ((index * multiplier >> 32) + index) % 2**32 >> shift == index // value
