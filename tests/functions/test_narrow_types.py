"""Quantized and 16-bit float operands: the types of results, the kernels that run, and what is refused."""

import ml_dtypes
import numpy as np
import pytest

import arm_compute_py as acl
from arm_compute_py.core.kernels.convolution import IntegerConvolutionKernel, cl_integer
from arm_compute_py.runtime import functions
from arm_compute_py.validation import Settings
from arm_compute_py.validation.checker import Checker
from arm_compute_py.validation.families.integers import QuantizedComposite
from arm_compute_py.validation.registry import all_cases
from arm_compute_py.validation.selection import sampled

Q = acl.QuantizationInfo
PICTURE = acl.TensorInfo((1, 6, 6, 8), "int8", Q(0.1, -3))
# What a driver would declare, for one that lacks the instruction.
DOT = "static int slow_dot(char4 a, char4 b) { return a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w; }\n"
DOT_PRODUCTS = {
    "HAS_KHRONOS_DOT": "#define __opencl_c_integer_dot_product_input_4x8bit_packed 1\n"
    "#define dot_4x8packed_ss_int(a, b) slow_dot(as_char4(a), as_char4(b))\n",
    "HAS_ARM_DOT": "#define arm_dot slow_dot\n",
    "HAS_ARM_DOT_ACCUMULATE": "#define arm_dot_acc(a, b, sum) (slow_dot(a, b) + (sum))\n",
}


def random_bytes(shape, dtype="int8", quantization=None):
    elements = np.random.default_rng(shape).integers(0, 256, shape).astype(dtype)
    return acl.Tensor(elements, quantization=quantization or Q(0.01))


def kernels_of(function, *operands):
    return [step.kernel for step in function.configure(*operands).plan.steps]


@pytest.mark.parametrize(
    ("function", "dtype", "expected"),
    [
        (functions.ActivationLayer("relu"), "uint8", Q(0.1, 7)),
        (functions.Permute(), "int16", Q(0.1, 7)),
        (functions.SoftmaxLayer(), "uint8", Q(1 / 256, 0)),
        (functions.SoftmaxLayer(), "int8", Q(1 / 256, -128)),
        (functions.LogSoftmaxLayer(), "int8", Q(1 / 16, 127)),
        (functions.ActivationLayer("logistic"), "int16", Q(1 / 32768, 0)),
        (functions.ActivationLayer("tanh"), "uint8", Q(1 / 128, 128)),
        (functions.SoftmaxLayer(output_quantization=Q(0.5, 1)), "int8", Q(0.5, 1)),
    ],
)
def test_a_result_carries_its_quantization(function, dtype, expected):
    assert function(random_bytes((3,), dtype, Q(0.1, 7))).info == acl.TensorInfo((3,), dtype, expected)


def test_the_type_of_a_result():
    softmax, add = functions.SoftmaxLayer, functions.ArithmeticAddition()
    assert softmax(output_dtype="float32").validate(PICTURE) == acl.TensorInfo(PICTURE.shape)
    assert softmax().validate(acl.TensorInfo((3,), "float16")) == acl.TensorInfo((3,), "float16")
    assert add.validate(0.5, PICTURE) == add.validate(PICTURE, 0.5) == PICTURE
    assert add.validate(acl.TensorInfo(PICTURE.shape), PICTURE).dtype == "float32"
    assert functions.ConcatenateLayer(axis=0).validate(PICTURE, acl.TensorInfo(PICTURE.shape)).dtype == "int8"


@pytest.mark.parametrize(
    ("function", "others"),
    [
        (functions.ConvolutionLayer(padding=1, activation="relu6"), [random_bytes((4, 3, 3, 8)), np.zeros(4, "int32")]),
        (functions.DeconvolutionLayer(stride=3), [random_bytes((4, 2, 2, 8))]),
        (functions.FullyConnectedLayer(), [random_bytes((2, 288), quantization=Q([0.1, 0.2]))]),
        (functions.PoolingLayer("max", size=2), []),
        (functions.ArithmeticAddition(), [acl.TensorInfo((8,), "uint8", Q(0.3))]),
        (functions.ConcatenateLayer(), [acl.TensorInfo(PICTURE.shape, "uint8", Q(0.3))]),
        (functions.PadLayer(((0, 0), (1, 1), (1, 1), (0, 0)), mode="reflect"), []),
        (functions.Scale(scale=2, interpolation="nearest"), []),
        (functions.Scale(scale=2, layout="NCHW"), []),
        (functions.Gather(axis=1), [acl.TensorInfo((2,), "int32")]),
    ],
    ids=lambda value: type(value).__name__,
)
def test_bytes_stay_bytes(function, others):
    written = [view.dtype for kernel in kernels_of(function, PICTURE, *others) for view in kernel.writes]
    assert {dtype.itemsize for dtype in written} == {1}


@pytest.mark.parametrize("quantization", [Q(0.1, 3), Q(np.linspace(0.1, 0.2, 1000))], ids=["whole", "by row"])
def test_only_the_gathered_rows_of_a_table_are_widened(quantization):
    table = acl.TensorInfo((1000, 8), "int8", quantization)
    kernels = kernels_of(functions.Gather(output_dtype="float32"), table, acl.TensorInfo((3,), "int32"))
    assert max(view.size for kernel in kernels for view in kernel.writes) == 3 * 8


def test_a_residual_add_joins_its_convolution():
    steps = ((functions.ConvolutionLayer(), 0, 1), (functions.ArithmeticAddition(activation="relu"), 2, 0))
    [kernel] = kernels_of(QuantizedComposite(steps), PICTURE, random_bytes((8, 1, 1, 8)))
    assert kernel.addition is not None


def test_a_dynamic_product_with_constant_weights_is_scaled_by_its_own_kernel():
    operands = acl.TensorInfo((5, 16)), random_bytes((16, 8)).numpy(), None, None, None, np.float32(0.1)
    product = kernels_of(functions.DynamicMatMul(), *operands)[-1]
    assert isinstance(product, IntegerConvolutionKernel)
    assert product.output.dtype == "float32"


def test_a_sum_too_long_for_int32_is_still_right():
    x = acl.Tensor(np.full((1, 40_000), 255, np.uint8), quantization=Q(1 / 255))
    result = functions.FullyConnectedLayer(output_dtype="float32")(x, x)
    np.testing.assert_allclose(result, [[40_000]], rtol=1e-4)


def test_a_layer_refuses_another_quantization_than_it_was_planned_for():
    layer = functions.ActivationLayer().configure(PICTURE)
    layer.run(random_bytes(PICTURE.shape, quantization=Q([0.1], -3, axis=1)))
    with pytest.raises(acl.Error, match=r"input 'x' has .*0\.25.*, expected"):
        layer.run(random_bytes(PICTURE.shape, quantization=Q(0.25, -3)))


@pytest.mark.parametrize("rounding", range(3))
def test_folding_layers_together_keeps_the_types_that_they_ask_for(rounding):
    asked = [{"output_quantization": Q(0.5, 128)} if index == rounding else {} for index in range(3)]
    x = np.random.default_rng(0).standard_normal((1, 3, 3, 2), np.float32)
    layers = [
        (functions.PadLayer(((0, 0), (1, 1), (1, 1), (0, 0)), **asked[0]), []),
        (functions.ConvolutionLayer(**asked[1]), [np.float32([2, 1]).reshape(1, 1, 1, 2)]),
        (functions.ScaleLayer(**asked[2]), [np.float32([3])]),
    ]
    stream, expected = acl.Stream(acl.TensorInfo(x.shape)), acl.Tensor(x)
    for function, constants in layers:
        stream << function.bind(*constants)
        expected = function(expected, *constants)
    [result] = stream.finalize().run(x).values()
    np.testing.assert_array_equal(result, expected.numpy(), strict=True)


def test_bfloat16_arrays_go_in_and_come_out(context):
    a, b = np.arange(12).reshape(2, 2, 3).astype(ml_dtypes.bfloat16)
    product = functions.MatMul(transpose_b=True)(a, b, context=context)
    assert (product.dtype, product.tolist()) == (a.dtype, [[23, 32], [86, 122]])
    on_device = functions.Permute()(acl.Tensor(a).to(context), context=context)
    assert on_device.numpy().tolist() == a.T.tolist()


@pytest.mark.parametrize(("precision", "dtype"), [("fp16", np.float16), ("bf16", ml_dtypes.bfloat16)])
def test_precision_rounds_the_operands_where_the_plan_says_so(context, precision, dtype):
    x, identity = np.random.default_rng(0).standard_normal((9, 6), np.float32), np.eye(6, dtype=np.float32)
    forced = acl.Context(context.target, precision=precision, variants=["half_gemm"])
    layer = functions.MatMul().configure(acl.TensorInfo(x.shape), identity, context=forced)
    in_halves = any("half_gemm" in choice.variant for choice in layer.plan.choices)
    if context.target == "opencl":
        assert in_halves == (precision == "fp16")
    else:
        assert in_halves == (np.dtype(dtype).name in context.backend.device.products)
    np.testing.assert_array_equal(layer.run(x), x.astype(dtype).astype(np.float32) if in_halves else x)


def test_nothing_is_rounded_unless_it_is_asked_for(context):
    x = np.random.default_rng(0).standard_normal((9, 6), np.float32)
    forced = acl.Context(context.target, variants=["half_gemm"])
    np.testing.assert_array_equal(functions.MatMul()(x, np.eye(6, dtype=np.float32), context=forced), x)


def test_integer_cases_have_the_same_bits_on_opencl(opencl):
    checker = Checker(Settings(target="opencl"))
    cases = [
        case for case in all_cases() if case.name == "QuantizedComposite" or case.matches(["PoolingLayer", "Conv"])
    ]
    cases = [case for case in cases if case.operands[0].quantization and "Layer(activation=A" not in case.id]
    chosen = [case for case in sampled(cases, 2, checker.device) if not case.name.startswith(("Direct", "GEMM"))]
    assert len(chosen) >= 10
    assert [failure for case in chosen for failure in checker.check(case).failures] == []


@pytest.mark.parametrize("macro", DOT_PRODUCTS)
def test_each_spelling_of_the_dot_product(opencl, macro, monkeypatch):
    source = cl_integer.convolution_source

    def with_dot_product(*arguments, **definitions):
        return DOT + DOT_PRODUCTS[macro] + source(*arguments, **definitions | {macro: True})

    monkeypatch.setattr(cl_integer, "convolution_source", with_dot_product)
    a, b = random_bytes((5, 16), "uint8", Q(1, 9)), random_bytes((16, 8), "uint8", Q(1, 77))
    product = functions.GEMMLowpMatrixMultiplyCore()(a, b, context=acl.Context("opencl"))
    np.testing.assert_array_equal(product, (a.numpy().astype(int) - 9) @ (b.numpy().astype(int) - 77))


def infos(*described):
    return [one and acl.TensorInfo(*one) for one in described]


SUMS = infos(((2, 3), "int32"))
MATRICES = infos(((2, 3), "uint8"), ((3, 4), "int8"))
STEP = infos(((1, 2), "int8", Q(1)), ((4, 2), "int8", Q(1)), ((4, 1), "int8", Q(1)), None, ((1, 1), "int8", Q(1)))


@pytest.mark.parametrize(
    ("function", "operands", "message"),
    [
        (functions.QuantizationLayer(), infos(((3,),)), "output_quantization is missing"),
        (functions.QuantizationLayer(output_quantization=Q(1, 300)), infos(((3,),)), "outside .0, 255."),
        (functions.QuantizationLayer(output_quantization=Q([1, 2])), infos(((3,),)), "2 scales along axis 0"),
        (functions.DequantizationLayer(), infos(((3,), "int8")), "no quantization"),
        (functions.NegLayer(output_dtype="int8"), infos(((3,),)), "needs an output_quantization"),
        (functions.NegLayer(output_dtype="float64"), infos(((3,),)), "output_dtype is float64"),
        (functions.NegLayer(output_quantization=Q(1)), SUMS, "no result is a real number"),
        (functions.GEMMLowpMatrixMultiplyCore(), infos(((2, 3),), ((3, 4), "int8")), "a is float32"),
        (functions.GEMMLowpMatrixMultiplyCore(), [MATRICES[0], *infos(((3, 4), "int8", Q([1, 2, 3])))], "vary by row"),
        (functions.GEMMLowpOutputStage(), SUMS, "multiplier is missing"),
        (functions.GEMMLowpOutputStage(multiplier=(1, 2)), SUMS, "one or 3"),
        (functions.GEMMLowpOutputStage(multiplier=2**31), SUMS, "int32 holds"),
        (functions.GEMMLowpOutputStage(multiplier=1, shift=32), SUMS, "expected -30 to 31"),
        (functions.GEMMLowpOutputStage(multiplier=0.5, shift=1), SUMS, "expected none"),
        (functions.GEMMLowpOutputStage(multiplier=1, bounds=(5, 1)), SUMS, "the lower first"),
        (functions.DynamicMatMul(), [*MATRICES, *infos(((), "int8"))], "expected one type"),
        (functions.DynamicMatMul(), [*MATRICES, *infos(None, ((3,), "int8"))], "b_zero_point.*does not broadcast"),
        (functions.DynamicMatMul(), [*MATRICES, *infos(None, None, None, None, ((4,),))], "without a scale"),
        (functions.QLSTMLayer(), STEP, "cell is missing"),
        (functions.QLSTMLayer(), [*STEP, *infos(((1, 1), "int16"))], "cell is int16 with no quantization"),
    ],
)
def test_what_is_refused(function, operands, message):
    with pytest.raises(acl.Error, match=message):
        function.validate(*operands)
