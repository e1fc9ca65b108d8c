"""Faults of quantized and half-precision arithmetic that have reached the users of other inference libraries."""

import numpy as np
import pytest

import arm_compute_py as acl
from arm_compute_py.core.cpu_info import supported_instruction_sets
from arm_compute_py.core.kernels.convolution import IntegerConvolutionKernel
from arm_compute_py.runtime import functions

Q = acl.QuantizationInfo
METHODS = sorted({variant.name for variant in IntegerConvolutionKernel.variants})


@pytest.fixture(params=[*supported_instruction_sets(), "opencl"])
def options(request):
    """Of a Context, for each instruction set and for OpenCL."""
    if request.param == "opencl":
        return {"target": request.getfixturevalue("opencl").target}
    return {"instruction_set": request.param}


def contexts_for_each_method(options):
    return [acl.Context(**options, variants=[method]) for method in METHODS]


def quantized(elements, dtype, scale=1.0, zero_point=0):
    return acl.Tensor(np.asarray(elements, dtype), quantization=Q(scale, zero_point))


@pytest.mark.parametrize(
    "mean", [functions.PoolingLayer("average", layout="NCHW"), functions.ReduceMean(axis=(2, 3), keep_dims=True)]
)
def test_a_mean_whose_sum_overflows_float16(options, mean):
    result = mean(np.full((1, 32, 112, 112), 6, np.float16), context=acl.Context(**options, precision="fp16"))
    np.testing.assert_array_equal(result, np.full((1, 32, 1, 1), 6, np.float16), strict=True)


@pytest.mark.parametrize("kind", [functions.LayerNorm, functions.RMSNorm])
def test_a_variance_that_overflows_float16(options, kind):
    context, norm = acl.Context(**options, precision="fp16"), kind(epsilon=1e-12)
    x = np.random.default_rng(0).choice([-300.0, 300.0], (64, 768))
    centred = x - x.mean(axis=-1, keepdims=True) * (kind is functions.LayerNorm)
    expected = centred / np.sqrt((centred**2).mean(axis=-1, keepdims=True))
    np.testing.assert_allclose(norm(x.astype(np.float16), context=context), expected, rtol=1e-3)
    np.testing.assert_array_equal(norm(np.zeros(x.shape, np.float16), context=context), 0)


def test_requantizing_rounds_once_in_the_body_and_in_the_tail(options):
    x, weights = quantized(np.full((1, 1, 1, 17), 5), "int8"), quantized(np.ones((17, 1, 1, 1)), "int8")
    for context in contexts_for_each_method(options):
        result = functions.DepthwiseConvolutionLayer(output_quantization=Q(4))(x, weights, context=context)
        assert result.numpy().ravel().tolist() == [1] * 17
        result = functions.ConvolutionLayer(output_quantization=Q(4))(x[..., :1], weights, context=context)
        assert result.numpy().ravel().tolist() == [1] * 17


def test_the_fixed_point_stage_rounds_twice_as_acl_does(options):
    sums = np.resize(np.int32([1, 2, -2, 5, 10, -6]), 17)
    stage = functions.GEMMLowpOutputStage(multiplier=0.25, output_dtype="int8")
    assert stage(sums, context=acl.Context(**options)).tolist() == np.resize([1, 1, -1, 2, 3, -2], 17).tolist()


@pytest.mark.parametrize("dtype", ["int8", "int16"])
def test_ties_round_to_even(options, dtype):
    ties = np.resize(np.float32([-2.5, -1.5, -0.5, 0.5, 1.5, 2.5]), 37)
    layer = functions.QuantizationLayer(output_quantization=Q(1), output_dtype=dtype)
    assert layer(ties, context=acl.Context(**options)).tolist() == np.resize([-2, -2, 0, 0, 2, 2], 37).tolist()


def test_pairs_of_products_do_not_saturate(options):
    a, b = np.full((3, 64), 255, np.uint8), np.full((64, 17), 127, np.int8)
    for context in contexts_for_each_method(options):
        np.testing.assert_array_equal(functions.GEMMLowpMatrixMultiplyCore()(a, b, context=context), 2072640)


def test_results_clamp_and_do_not_wrap(options):
    context = acl.Context(**options)
    probabilities = functions.SoftmaxLayer()(quantized([127, -128, -128, -128], "int8"), context=context)
    assert probabilities.numpy().tolist() == [127, -128, -128, -128]
    layer = functions.QuantizationLayer(output_quantization=Q(1), output_dtype="int8")
    assert layer(np.float32([-129, 128, -1e30, np.inf]), context=context).tolist() == [-128, 127, -128, 127]


@pytest.mark.parametrize("groups", [1, 5])
def test_padding_holds_the_zero_point(options, groups):
    x = quantized(np.full((1, 4, 6, 5), -37), "int8", zero_point=-37)
    weights = quantized(np.random.default_rng(0).integers(-128, 128, (5, 3, 3, 5 // groups)), "int8")
    layer = functions.ConvolutionLayer(padding=1, groups=groups, output_quantization=Q(10, 3))
    for context in contexts_for_each_method(options):
        result = layer(x, weights, np.int32([-200, -10, 0, 70, 500]), context=context)
        np.testing.assert_array_equal(result.numpy(), np.broadcast_to([-17, 2, 3, 10, 53], x.shape))


@pytest.mark.parametrize("sign", [1, -1])
def test_a_bias_that_only_just_fits_an_int32_does_not_wrap(sign, context):
    x = acl.Tensor(np.full((1, 1, 1, 64), 255, np.uint8), quantization=Q(1.0, 0))
    weights = acl.Tensor(np.full((2, 1, 1, 64), 127 * sign, np.int8), quantization=Q([2.0**-25, 2.0**-15]))
    layer = functions.ConvolutionLayer(output_quantization=Q(1.0, 128))
    y = layer.configure(x.info, weights, np.int32([sign * (2**31 - 1000), 0]), context=context).run(x)
    assert y.numpy().ravel().tolist() == [128 + 64 * sign, 128 + 63 * sign]
