"""The kernels for matrix units. On a device that has none, plain code stands in for the instructions."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import arm_compute_py as acl
from arm_compute_py.core.kernels.convolution import IntegerConvolutionKernel
from arm_compute_py.core.kernels.convolution.cl_mma import TILES, ClMmaHalfGemm, ClMmaIntegerGemm
from arm_compute_py.core.kernels.convolution.separable import SeparableKernel
from arm_compute_py.runtime import functions

RNG = np.random.default_rng(0)


class OnMatrixUnits(acl.Context):
    def __init__(self, tile=None):
        super().__init__("opencl", precision="fp16")
        self.tile, self.kernels = tile, []
        # Layers are joined where launches take longer than the work, as on a large GPU.
        self.backend.device = replace(self.backend.device, compute_units=132, has_fast_local_memory=True)

    def choose_variant(self, kernel):
        if "convolution" not in kernel.family:
            return super().choose_variant(kernel)
        self.kernels.append(kernel)
        return (ClMmaIntegerGemm if isinstance(kernel, IntegerConvolutionKernel) else ClMmaHalfGemm)(self.tile)


def whole_numbers(*shape):
    """Halves hold small sums of these exactly."""
    return RNG.integers(-1, 2, shape).astype(np.float32)


@pytest.mark.parametrize("tile", TILES, ids=str)
def test_every_tile_with_ragged_edges(opencl, tile):
    if not opencl.backend.device.has_ptx_matrix_units:
        pytest.skip("the device has no matrix units, and the tests below reach each kind of tile")
    depth = 8 * (tile.stages * tile.chunks + 1)
    a, b = whole_numbers(2, tile.rows + 3, depth), whole_numbers(2, depth, tile.columns + 8)
    assert_array_equal(
        functions.MatMul().configure(acl.TensorInfo(a.shape), b, context=OnMatrixUnits(tile)).run(a), a @ b
    )


def test_a_first_layer_and_a_separable_block_with_a_residual(opencl):
    def layer(*shape, **options):
        convolution = functions.ConvolutionLayer(padding="same", **options)
        return convolution.bind(whole_numbers(*shape), whole_numbers(shape[0]))

    x, context = whole_numbers(2, 5, 7, 3), OnMatrixUnits(min(TILES))
    stream = acl.Stream(acl.TensorInfo(x.shape)) << layer(8, 3, 3, 3, stride=(1, 2), activation="relu6")
    branch = acl.SubStream(stream) << layer(8, 3, 3, 1, groups=8, activation="relu6") << layer(8, 1, 1, 8)
    stream << functions.ArithmeticAddition().bind(stream, branch)

    [result], [expected] = (stream.finalize(context=chosen).run(x).values() for chosen in (context, acl.Context()))
    assert_array_equal(result, np.rint(expected))
    first, second = context.kernels
    assert isinstance(second, SeparableKernel)
    assert first.output.dtype == second.residual.dtype == np.float16


@pytest.mark.parametrize(
    ("depth", "dtype", "weights_zero_point", "tile"), [(3, "int8", 0, None), (40, "uint8", 99, max(TILES))]
)
def test_bytes_give_the_bits_of_the_cpu(opencl, depth, dtype, weights_zero_point, tile):
    def tensor(shape, zero_point):
        values = RNG.integers(0, 256, shape, np.uint8).view(dtype)
        return acl.Tensor(values, quantization=acl.QuantizationInfo(0.02, zero_point))

    operands = tensor((2, 15, 9, depth), 77), tensor((42, 3, 3, depth), weights_zero_point)
    layer = functions.ConvolutionLayer(padding=1, stride=(2, 1), output_quantization=acl.QuantizationInfo(0.9, 20))
    bias = RNG.integers(-999, 999, 42, np.int32)
    assert_array_equal(layer(*operands, bias, context=OnMatrixUnits(tile)).numpy(), layer(*operands, bias).numpy())
