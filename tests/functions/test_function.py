"""Calling, validating and configuring single layers."""

import dataclasses
from contextlib import suppress

import numpy as np
import pytest

import arm_compute_py as acl
from arm_compute_py.runtime import functions
from arm_compute_py.runtime.functions import ArithmeticAddition, ConvolutionLayer, MatMul, Permute, SoftmaxLayer

RNG = np.random.default_rng(0)
X, WEIGHTS, BIAS = (RNG.standard_normal(shape, np.float32) for shape in [(1, 4, 4, 6), (2, 3, 3, 6), (2,)])
INFO = acl.TensorInfo(X.shape, X.dtype)


def test_call_validate_and_configure_agree():
    conv = ConvolutionLayer(stride=2, padding=1, dilation=1, groups=1, activation="relu")
    y = conv(X, WEIGHTS, BIAS)
    corner = np.maximum((X[0, :2, :2] * WEIGHTS[:, 1:, 1:]).sum(axis=(1, 2, 3)) + BIAS, 0)
    np.testing.assert_allclose(y[0, 0, 0], corner, atol=1e-5)
    assert conv.validate(INFO, WEIGHTS, BIAS) == acl.TensorInfo(y.shape, y.dtype)
    np.testing.assert_array_equal(conv.configure(INFO, WEIGHTS, BIAS, context=acl.Context("cpu")).run(X), y)
    np.testing.assert_array_equal(Permute((0, 3, 1, 2))(X), X.transpose(0, 3, 1, 2))


def test_validate_allocates_nothing():
    huge = acl.TensorInfo((2**18, 2**18))
    assert MatMul().validate(huge, huge) == huge


def test_one_shot_calls_keep_their_plan_and_never_the_contents():
    context, b = acl.Context(threads=1), np.eye(6, dtype=np.float32)
    np.testing.assert_array_equal(MatMul()(X, b, context=context), X)
    context.backend.link = None  # so that planning again would fail
    b *= 2
    np.testing.assert_array_equal(MatMul()(X, b, context=context), 2 * X)


def test_constants_ignore_later_writes():
    addend = BIAS.repeat(3)
    layer, expected = ArithmeticAddition().configure(INFO, addend), X + addend
    addend[:] = 0
    np.testing.assert_array_equal(layer.run(X), expected)


def test_a_result_never_aliases_its_input():
    assert not np.shares_memory(functions.ReshapeLayer((-1,))(X), X)


def test_out_may_be_the_input():
    square = X[0, :, :, 0].copy()
    expected = square.T.copy()
    assert Permute()(square, out=square) is square
    np.testing.assert_array_equal(square, expected)


def test_scalars_and_empty_tensors():
    def empty(*shape):
        return np.empty(shape, np.float32)

    for result, expected in [
        (ArithmeticAddition()(1.0, np.float32(2)), np.array(3, np.float32)),
        (ArithmeticAddition()(X, 0.5), X + 0.5),
        (ArithmeticAddition()(empty(0, 2), BIAS), empty(0, 2)),
        (MatMul()(empty(2, 0), empty(0, 3)), np.zeros((2, 3), np.float32)),
        (ConvolutionLayer()(X[:0], WEIGHTS), empty(0, 2, 2, 2)),
        (SoftmaxLayer()(empty(2, 0)), empty(2, 0)),
        (functions.ConcatenateLayer()(empty(0), BIAS), BIAS),
    ]:
        np.testing.assert_array_equal(result, expected, strict=True)


def test_attributes_may_be_lists_and_numpy_values():
    assert ConvolutionLayer(stride=[1, np.int64(2)], padding=np.array([1, 0])) == ConvolutionLayer(
        stride=(1, 2), padding=(1, 0)
    )


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        (lambda: ConvolutionLayer()(X), "ConvolutionLayer: weights is missing"),
        (lambda: SoftmaxLayer()(X, X), "got 2 inputs, expected x"),
        (lambda: SoftmaxLayer()(X.astype(np.float64)), "x is float64, expected .*float32"),
        (lambda: SoftmaxLayer()("text"), "an operand is a str"),
        (lambda: SoftmaxLayer()(np.ones((1,) * 40, np.float32)), "40 axes is over the limit"),
        (lambda: SoftmaxLayer()(X, context="cpu"), "context is 'cpu'"),
        (lambda: SoftmaxLayer()(X, out=np.broadcast_to(X, X.shape)), "read-only"),
        (lambda: SoftmaxLayer(beta="1"), "SoftmaxLayer: beta is '1', expected a number"),
        (lambda: MatMul(transpose_a="no"), "transpose_a is 'no', expected True or False"),
        (lambda: SoftmaxLayer().validate(acl.TensorInfo(("n",))), "symbolic dimension"),
        (
            lambda: SoftmaxLayer().configure(INFO).run(X[0]),
            r"'x' is float32\(4, 4, 6\), expected float32\(1, 4, 4, 6\)",
        ),
        (lambda: SoftmaxLayer().configure(INFO).run(X, X), "got 2 inputs, expected 1"),
        (lambda: functions.PadLayer(((1, 1),), value=-1)(np.ones(1, np.uint8)), "value is -1, which uint8 cannot hold"),
    ],
)
def test_mistakes(mistake, cause):
    with pytest.raises(acl.Error, match=cause):
        mistake()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("function", "operands"),
    [
        (functions.ActivationLayer("linear"), [X]),
        (functions.BatchNormalizationLayer(), [X, X[0, 0, 0], X[0, 0, 0] ** 2]),
        (functions.ConcatenateLayer(), [X]),
        (ConvolutionLayer(), [X, WEIGHTS]),
        (functions.DeconvolutionLayer(), [X, WEIGHTS]),
        (functions.FlattenLayer(), [X]),
        (functions.FullyConnectedLayer(), [X, X[0, 0]]),
        (MatMul(), [BIAS, BIAS]),
        (functions.PadLayer(((1, 1),) * 4), [X]),
        (Permute(), [X]),
        (functions.PixelWiseMultiplication(), [X, X]),
        (functions.PoolingLayer(size=2), [X]),
        (functions.ReshapeLayer((-1,)), [X]),
        (SoftmaxLayer(), [X]),
        (functions.YoloDetectionOutput(anchors=((1, 1),), class_count=1), [X]),
    ],
)
def test_any_attribute_works_or_gives_an_error(function, operands):
    for field in dataclasses.fields(function):
        for senseless in ["text", {"a": 1}, (("a", "b"),), ((1, (2, 3)),) * 4, object(), 1j]:
            with pytest.raises(acl.Error, match=type(function).__name__):
                dataclasses.replace(function, **{field.name: senseless})(*operands)
        for doubtful in [None, (), -1, 0, 1.5, 2**70, 1e300, float("nan")]:
            with suppress(acl.Error):
                dataclasses.replace(function, **{field.name: doubtful})(*operands)
