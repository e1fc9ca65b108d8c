"""What the validation cases leave out: last places, signs of zeros, Python's numbers, and bad operands."""

import math

import numpy as np
import pytest

import arm_compute_py as acl
from arm_compute_py.core.cpu_info import supported_instruction_sets
from arm_compute_py.runtime import Tensor, functions
from arm_compute_py.runtime.functions import ActivationLayer
from arm_compute_py.validation.accuracy import errors_in_ulps, sweeps
from arm_compute_py.validation.registry import expected_outputs

ULP_LIMITS = {"soft_relu": 4, "gelu": 9, "ElementwisePower": 4, "swish": 54, "mish": 54, "gelu_tanh": 250}
SWEEPS = sweeps(step=65521)
QUANTIZATION = acl.QuantizationInfo(0.5, 3)


def info(*shape, dtype="float32"):
    return acl.TensorInfo(shape, dtype)


def assert_same_bits(result, expected):
    """But for which NaN it is."""
    assert result.dtype == expected.dtype
    np.testing.assert_array_equal(result, expected)
    np.testing.assert_array_equal(*(np.signbit(side[~np.isnan(expected)]) for side in (result, expected)))


@pytest.mark.parametrize("name", SWEEPS)
@pytest.mark.parametrize("instruction_set", supported_instruction_sets())
def test_transcendentals_are_accurate_over_their_whole_range(instruction_set, name):
    errors = errors_in_ulps(*SWEEPS[name], acl.Context(instruction_set=instruction_set))
    assert errors.max() <= ULP_LIMITS.get(name, 3)


@pytest.mark.parametrize("kind", ["tanh", "gelu", "gelu_tanh", "sigmoid", "swish", "mish", "soft_relu", "elu"])
def test_activations_do_not_overflow(context, kind):
    x = np.array([*range(4, 13), *range(-11, -3), 100, -100], np.float32)
    [expected] = expected_outputs(ActivationLayer(kind), [x])
    assert len(x) == 19
    np.testing.assert_allclose(ActivationLayer(kind)(x, context=context), expected.values, rtol=3e-5, atol=1e-37)


@pytest.mark.parametrize("kind", ["gelu", "gelu_tanh", "swish", "hard_swish", "mish"])
def test_gated_activations_reach_their_limits(context, kind):
    x = np.array([-np.inf, -3e38, -0.0, 0.0, 3e38, np.inf, np.nan], np.float32)
    assert_same_bits(ActivationLayer(kind)(x, context=context), np.where(x < 0, np.float32(-0.0), x))


@pytest.mark.parametrize("name", ["SinLayer", "Erf", "RoundLayer", "Floor", "Ceil", "NegLayer", "RsqrtLayer"])
def test_zeros_keep_their_sign(context, name):
    function, x = getattr(functions, name)(), np.array([-0.0, 0.0], np.float32)
    [expected] = expected_outputs(function, [x])
    assert_same_bits(function(x, context=context), expected.values.astype(np.float32))


def test_powers_have_the_special_cases_of_c(context):
    bases = np.array([-np.inf, -1, -0.0, 0, 1, np.inf, np.nan], np.float32)[:, None]
    exponents = np.array([-np.inf, -3, -2, -0.5, -0.0, 0, 1e-30, 0.5, 2, 3, 3e38, np.inf, np.nan], np.float32)
    with np.errstate(all="ignore"):
        expected = np.float_power(bases, exponents).astype(np.float32)
    assert_same_bits(functions.ElementwisePower()(bases, exponents, context=context), expected)


def test_every_half_converts_and_every_tie_rounds_to_even(context):
    halves = np.arange(2**16, dtype=np.uint16).view(np.float16)
    with np.errstate(all="ignore"):
        floats = halves.astype(np.float32)
        ties = floats[:-1] / 2 + floats[1:] / 2
        near = np.concatenate([floats, ties, np.nextafter(ties, np.inf), np.nextafter(ties, -np.inf), [65519, 65520]])
        near = near.astype(np.float32)
        expected = near.astype(np.float16)
    assert_same_bits(functions.Cast("float32")(halves, context=context), floats)
    assert_same_bits(functions.Cast("float16")(near, context=context), expected)


def test_a_slice_keeps_its_step(context):
    x = np.arange(189, dtype=np.float32).reshape(1, 3, 7, 9)
    layer = functions.Slice(starts=(1, -2), ends=(2**63 - 1, -(2**63)), steps=(2, -1), axes=(2, 3))
    np.testing.assert_array_equal(layer(x, context=context), x[:, :, 1::2, -2::-1])


@pytest.mark.parametrize("dtype", ["uint8", "int16", "int64", "float32"])
def test_a_python_number_takes_the_type_of_its_tensor(dtype):
    x, subtract = np.array([1, 2, 3], dtype), functions.ArithmeticSubtraction()
    graph = acl.Graph()
    graph.output(graph.add(subtract, 7, graph.input(info(3, dtype=dtype))))
    network = graph.finalize()
    configured = subtract.configure(7.0, info(3, dtype=dtype))
    for result in (subtract(7, x), subtract(7, Tensor(x)).numpy(), configured.run(x), *network.run(x).values()):
        assert_same_bits(result, np.array([6, 5, 4], dtype))
    assert subtract.validate(x, 7).dtype == dtype
    assert_same_bits(functions.Select()(functions.Comparison("greater")(x, 1), x, 0), np.array([0, 2, 3], dtype))


def test_a_python_integer_is_never_narrowed():
    assert functions.ArithmeticAddition()(np.ones(1, "uint64"), 2**64 - 2).tolist() == [2**64 - 1]


def test_a_product_of_complex_numbers_can_be_written_at_an_odd_place(context):
    x, graph = np.array([1, 2], np.float32), acl.Graph()
    data = graph.input(info(2), "x")
    product = graph.add(functions.ComplexPixelWiseMultiplication(), data, data)
    graph.output(graph.add(functions.ConcatenateLayer(), x[:1], product))
    [result] = graph.finalize(context=context).run(x).values()
    assert result.tolist() == [1, -3, 4]


def test_only_constant_zeros_are_folded_into_a_convolution():
    sides = ((0, 0), (1, 1), (1, 1), (0, 0))
    assert functions.PadLayer(sides).adds_only_zeros
    assert not functions.PadLayer(sides, mode="reflect").adds_only_zeros


def test_quantized_pictures_are_padded_with_their_zero_point():
    x = Tensor(np.full((1, 1, 2, 1), 9, np.int8), quantization=QUANTIZATION)
    result = functions.Upsample(stride=2)(x)
    assert result.numpy().ravel().tolist() == [9, 3, 9]
    assert result.info.quantization == QUANTIZATION


def test_numbers_beside_a_quantized_tensor_are_real():
    x = Tensor(np.array([5, 7], np.int8), quantization=QUANTIZATION)
    assert functions.ArithmeticAddition()(x, 1.5).numpy().tolist() == [8, 10]
    assert functions.PadLayer(((1, 0),), value=1)(x).numpy().tolist() == [5, 5, 7]
    assert functions.Fill(-math.inf)(x).numpy().tolist() == [-128, -128]


BYTES, PICTURE = info(3, dtype="uint8"), info(1, 4, 6, 3)


@pytest.mark.parametrize(
    ("function", "operands", "message"),
    [
        (functions.ExpLayer(), [BYTES], "x is uint8, expected float32"),
        (functions.Cast("complex64"), [BYTES], "not supported"),
        (functions.Cast(None), [BYTES], "dtype is None"),
        (functions.Cast("int8", policy="clip"), [BYTES], "policy is 'clip'"),
        (functions.ArithmeticAddition(), [BYTES, 300], "300, which uint8 cannot hold"),
        (functions.ArithmeticAddition(), [0.5, BYTES], "0.5, which uint8 cannot hold"),
        (functions.ArithmeticAddition(), [BYTES, math.nan], "nan, which uint8 cannot hold"),
        (functions.ArithmeticAddition(), [BYTES, info(3)], "expected one type"),
        (functions.ArithmeticAddition(), [BYTES, info(3, dtype="int8")], "that the output's uint8 holds"),
        (functions.ArithmeticAddition(output_dtype="float32"), [BYTES, BYTES], "that the output's float32 holds"),
        (functions.ArithmeticAddition(activation="tanh"), [BYTES, BYTES], "only clamps"),
        (functions.PixelWiseMultiplication(scale=0.3), [BYTES, BYTES], "expected 1/255 or"),
        (functions.PixelWiseMultiplication(rounding="up"), [BYTES, BYTES], "rounding is 'up'"),
        (functions.PixelWiseMultiplication(policy="saturate"), [info(dtype="int64")] * 2, "cannot be scaled or"),
        (functions.BitwiseAnd(), [info(), info()], "a is float32"),
        (functions.ComplexPixelWiseMultiplication(), [info(3), info(3)], "a last axis of 2"),
        (functions.AddMulAdd(), [PICTURE, PICTURE, info(3), info(4)], r"shift has shape \(4,\)"),
        (functions.NormalizePlanarYUVLayer(), [PICTURE, info(4), info(3)], r"mean has shape \(4,\)"),
        (functions.Comparison("=="), [BYTES, BYTES], "predicate is '=='"),
        (functions.LogicalNot(), [info(3)], "expected bool or uint8"),
        (functions.Select(), [BYTES, info(4), info(4)], "do not broadcast"),
        (functions.Select(rowwise=True), [info(1, 4, dtype="bool"), PICTURE, PICTURE], "expected one axis"),
        (functions.Fill(1), [], "shape is None"),
        (functions.Fill(-1), [BYTES], "which uint8 cannot hold"),
        (functions.Range(end=3, step=0), [], "not zero"),
        (functions.Range(end=math.inf), [], "finite numbers"),
        (functions.Range(end=1e30, step=1e-300), [], "over the limit"),
        (functions.Range(end=3, step=0.5, dtype="int32"), [], "whole numbers"),
        (functions.Range(end=257, dtype="uint8"), [], "the last element is 256"),
        (functions.Slice(starts=(0,), ends=(1,), steps=0), [BYTES], "none to be zero"),
        (functions.Slice(starts=(0, 0), ends=(1, 1)), [BYTES], "2 starts for 1 axes"),
        (functions.Slice(starts=(0.5,), ends=(1,)), [BYTES], "integers or None"),
        (functions.StridedSlice(starts=(3,), ends=(4,), shrink_axis_mask=1), [BYTES], "where an axis shrinks"),
        (functions.StridedSlice(starts=(0, 0), ends=(0, 0), ellipsis_mask=3), [BYTES], "one ellipsis"),
        (functions.StridedSlice(starts=(0,), ends=(0,), end_mask=(1,)), [BYTES], "expected an integer"),
        (functions.Reverse(axes=(0, -1)), [BYTES], "twice"),
        (functions.Split(parts=(1, 1)), [BYTES], "does not cut up the 3"),
        (functions.Split(parts=10**12), [BYTES], "does not cut up the 3"),
        (functions.Split(parts=0), [BYTES], "at least 1"),
        (functions.Unstack(count=2), [BYTES], "expected the 3"),
        (functions.StackLayer(), [info(3), info(4)], "expected one shape"),
        (functions.StackLayer(), [], "no inputs"),
        (functions.Tile((10**15,)), [BYTES], "over the limit"),
        (functions.Transpose(), [info()], "is a scalar"),
        (functions.PadLayer(((1, 1),), mode="mirror"), [BYTES], "mode is 'mirror'"),
        (functions.PadLayer(((1, 1),), mode="edge"), [info(0)], "keeps no element"),
        (functions.PadLayer(((1, 1),), value=256), [BYTES], "which uint8 cannot hold"),
        (functions.DepthToSpaceLayer(2), [PICTURE], "channels is 3, expected a multiple of 4"),
        (functions.SpaceToDepthLayer(3), [PICTURE], "height is 4, expected a multiple of 3"),
        (functions.SpaceToBatchLayer(0), [PICTURE], "at least 1"),
        (functions.BatchToSpaceLayer(1, crops=3), [PICTURE], "more than an extent of 4"),
        (functions.ChannelShuffleLayer(2), [PICTURE], "expected a multiple of 2"),
        (functions.Upsample(padding="same"), [PICTURE], "padding is 'same'"),
        (functions.FillBorder(1, mode="undefined"), [PICTURE], "mode is 'undefined'"),
        (functions.ConvertFullyConnectedWeights(input_shape=(2, 2, 2)), [info(3, 9)], "whose product is 9"),
        (functions.ReorderLayer(), [BYTES], "at least 2 axes"),
    ],
)
def test_bad_operands_and_attributes_are_named(function, operands, message):
    with pytest.raises(acl.Error, match=f"{type(function).__name__}: .*{message}"):
        function.validate(*operands)
