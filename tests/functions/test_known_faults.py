"""Faults that have reached the users of other inference libraries."""

import gc

import numpy as np
import onnx
import pytest

import arm_compute_py as acl
from arm_compute_py.core.kernels.convolution import ConvolutionKernel
from arm_compute_py.runtime import functions
from arm_compute_py.validation import Case, Operand, Settings, constant
from arm_compute_py.validation.checker import Checker
from arm_compute_py.validation.families.fusions import Composite
from arm_compute_py.validation.registry import expected_outputs
from arm_compute_py.validation.values import normal, uniform

CONVOLUTION_METHODS = sorted({variant.name for variant in ConvolutionKernel.variants if variant.target == "cpu"})


@pytest.fixture(scope="module")
def failures():
    """With every variant, in an arena of NaN, and with operands that end at an inaccessible page after canaries."""
    checker = Checker(Settings())
    return lambda function, *operands: checker.check(Case(function, *operands)).failures


def random(*shape):
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


def test_dimensions_are_in_numpy_order(context):
    x, weights = random(2, 3, 5, 7), random(11, 3, 2, 3)
    windows = np.lib.stride_tricks.sliding_window_view(x.astype(float), (2, 3), axis=(2, 3))
    expected = np.einsum("nchwyx,ocyx->nohw", windows, weights)
    first = functions.ConvolutionLayer(layout="NCHW", weights_layout="OIHW")(x, weights, context=context)
    last = functions.ConvolutionLayer()(x.transpose(0, 2, 3, 1), weights.transpose(0, 2, 3, 1), context=context)
    np.testing.assert_allclose(first, expected, atol=1e-5)
    np.testing.assert_allclose(last, expected.transpose(0, 2, 3, 1), atol=1e-5)


@pytest.mark.parametrize(
    ("padding", "corners"),
    [("same", [[0, 2, 4], [12, 14, 16], [24, 26, 28]]), ("same_lower", [[0, 0, 0], [0, 7, 9], [0, 19, 21]])],
)
def test_uneven_same_padding_is_on_the_right_side(context, padding, corners):
    ramp = np.arange(36, dtype=np.float32).reshape(1, 6, 6, 1)
    top_left_tap = np.eye(1, 9, dtype=np.float32).reshape(1, 3, 3, 1)
    result = functions.ConvolutionLayer(stride=2, padding=padding)(ramp, top_left_tap, context=context)
    assert result[0, :, :, 0].tolist() == corners


@pytest.mark.parametrize("output_padding", [0, 1])
@pytest.mark.parametrize("auto_pad", ["SAME_UPPER", "SAME_LOWER"])
def test_transposed_convolution_with_same_padding(context, auto_pad, output_padding, tmp_path):
    x, weights = random(1, 2, 3, 3), random(2, 1, 3, 3)
    full = np.zeros((8, 8))
    for channel, row, column in np.ndindex(2, 3, 3):
        full[2 * row : 2 * row + 3, 2 * column : 2 * column + 3] += x[0, channel, row, column] * weights[channel, 0]
    crop = 1 if auto_pad == "SAME_LOWER" or output_padding else 0

    model = onnx.parser.parse_model(f"""
        <ir_version: 8, opset_import: ["": 17]>
        transposed (float[1, 2, 3, 3] x, float[2, 1, 3, 3] w) => (float[1, 1, 6, 6] y) {{
            y = ConvTranspose<strides=[2, 2], auto_pad="{auto_pad}", output_padding={[output_padding] * 2}>(x, w)
        }}""")
    onnx.save(model, tmp_path / "model.onnx")
    result = acl.load(tmp_path / "model.onnx", context=context).run({"x": x, "w": weights})["y"]
    np.testing.assert_allclose(result[0, 0], full[crop : crop + 6, crop : crop + 6], atol=1e-5)


@pytest.mark.parametrize("kind", ["max", "average"])
def test_ceil_mode_adds_no_window_that_is_wholly_in_the_padding(context, kind):
    pool = functions.PoolingLayer(kind, size=2, stride=2, padding=1, ceil_mode=True)
    result = pool(np.full((1, 17, 17, 3), -2, np.float32), context=context)
    np.testing.assert_array_equal(result, np.full((1, 9, 9, 3), -2, np.float32), strict=True)


def test_an_average_counts_padding_but_not_what_lies_beyond_it(context):
    pool = functions.PoolingLayer("average", size=(1, 7), stride=3, padding=(0, 3), ceil_mode=True, count_padding=True)
    result = pool(np.ones((1, 1, 9, 1), np.float32), context=context)
    np.testing.assert_allclose(result.ravel(), [4 / 7, 7 / 7, 6 / 7, 3 / 6], rtol=1e-6)


@pytest.mark.parametrize(
    ("layer", "x", "weights"),
    [
        (functions.ConvolutionLayer(), (1, 4, 4, 1), (1, 2, 2, 1)),
        (functions.DepthwiseConvolutionLayer(dilation=2, padding=2), (1, 5, 5, 4), (4, 3, 3, 1)),
        (functions.DepthwiseConvolutionLayer(dilation=2, padding=2), (1, 5, 5, 4), (8, 3, 3, 1)),
    ],
)
def test_even_dilated_and_multiplied_filters(failures, layer, x, weights):
    assert failures(layer, x, constant(weights)) == []


@pytest.mark.parametrize("padding", [0, 1, 100])
@pytest.mark.parametrize("variant", CONVOLUTION_METHODS)
def test_no_method_runs_outside_its_domain(variant, padding):
    for layer, weights in (
        (functions.ConvolutionLayer(padding=padding), random(5, 3, 3, 4)),
        (functions.DepthwiseConvolutionLayer(padding=padding), random(4, 3, 3, 1)),
    ):
        x = random(1, 6, 7, 4)
        [expected] = expected_outputs(layer, [x, weights])
        np.testing.assert_allclose(layer(x, weights, context=acl.Context(variants=variant)), expected.values, atol=2e-4)


@pytest.mark.parametrize("channels", [1, 3, 5])
def test_no_nan_comes_from_spare_lanes_or_scratch(failures, channels):
    steps = ((functions.ArithmeticDivision(), 0, 1), (functions.ConvolutionLayer(padding="same"), 3, 2))
    shape = (1, 5, 7, channels)
    assert failures(Composite(steps), shape, Operand(shape, values=uniform(1, 2)), (channels, 3, 3, channels)) == []
    assert failures(functions.MatMul(), (channels, 588), Operand((588, 7), values=normal(0.04))) == []


@pytest.mark.parametrize("length", range(1, 68))
def test_no_kernel_reads_past_the_end(failures, length):
    picture = (1, 3, 3, length)
    assert failures(functions.ActivationLayer("tanh"), (length,)) == []
    assert failures(functions.SoftmaxLayer(), (length,)) == []
    assert failures(functions.Permute(), (5, length)) == []
    assert failures(functions.PoolingLayer(size=2), picture) == []
    assert failures(functions.DepthwiseConvolutionLayer(), picture, (length, 3, 3, 1), (length,)) == []
    weights = Operand((length, 3, 3, length), values=normal(0.05))
    assert failures(functions.ConvolutionLayer(), picture, weights, (length,)) == []


@pytest.mark.parametrize("nbytes", [17, 31, 33])
def test_vector_tails_are_right_to_the_byte(failures, nbytes):
    rows = Operand((3, nbytes), "uint8")
    assert failures(functions.ConcatenateLayer(), rows, rows) == []
    assert failures(functions.PadLayer(((1, 0), (0, 1))), rows) == []
    assert failures(functions.Permute(), Operand((nbytes, 3), "uint8")) == []


def test_packing_is_not_assumed_from_the_rank(context):
    layer = functions.ConvolutionLayer(stride=2, padding=1, layout="NCHW", weights_layout="OIHW")
    x, weights = random(16, 640), random(8, 1, 3, 3)
    for lower_rank in (x, x[None]):
        with pytest.raises(acl.Error, match="expected 4 axes"):
            layer(lower_rank, weights, context=context)
    assert len({layer(x[None, None], weights, context=context).tobytes() for _ in range(30)}) == 1


@pytest.mark.parametrize(
    "view",
    [
        random(1, 5, 6, 7).transpose(0, 3, 2, 1),
        random(1, 7, 6, 5)[..., ::-1],
        random(1, 9, 9, 8)[:, 1:8, 2:8, :5],
        np.broadcast_to(random(6, 1), (1, 7, 6, 5)),
        np.frombuffer(random(1, 7, 6, 5).tobytes(), np.float32).reshape(1, 7, 6, 5),
        np.frombuffer(b"\0" + random(1, 7, 6, 5).tobytes(), np.float32, offset=1).reshape(1, 7, 6, 5),
    ],
    ids=["transposed", "reversed", "cropped", "broadcast", "read-only", "unaligned"],
)
def test_any_view_equals_its_copy(context, view):
    convolution, weights = functions.ConvolutionLayer(padding=1), random(4, 3, 3, 5)
    layer = convolution.configure(acl.TensorInfo(view.shape), weights, context=context)
    np.testing.assert_array_equal(layer.run(view), layer.run(view.copy()))
    as_weights = [
        convolution.configure(acl.TensorInfo(view.shape), one, context=context) for one in (view, view.copy())
    ]
    np.testing.assert_array_equal(*[layer.run(view) for layer in as_weights])


def test_buffers_outlive_their_sources_and_their_network(context):
    stream = acl.Stream(acl.TensorInfo((3, 200)))
    stream << functions.FullyConnectedLayer().bind(random(100, 200), random(100))
    stream << functions.ArithmeticAddition().bind(random(3, 100))
    expected = random(3, 200).astype(float) @ random(100, 200).T + random(100) + random(3, 100)
    with stream.finalize(context=context) as network:
        del stream
        gc.collect()
        churn = [np.full(size, np.nan, np.float32) for size in (100, 300, 20_000) for _ in range(50)]
        [first] = network.run(random(3, 200)).values()
        network.run(churn[-1][:600].reshape(3, 200))
    del network
    gc.collect()
    np.testing.assert_allclose(first, expected, atol=1e-4)


def test_softmax_of_a_huge_score_and_of_a_fully_masked_row(context):
    scores = np.zeros((2, 19), np.float32)
    scores[0, 18], scores[1] = 1e4, np.finfo(np.float32).min
    result = functions.SoftmaxLayer()(scores, context=context)
    np.testing.assert_allclose(result, [np.eye(19)[18], np.full(19, 1 / 19)], rtol=1e-6)


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize(("variant", "groups"), [("gemm", 1), ("winograd", 1), ("depthwise", 32)])
def test_products_flush_denormals_and_leave_the_callers_mode_alone(variant, groups, threads):
    context = acl.Context(threads=threads, variants=[variant])
    if context.backend.device.instruction_set == "portable":
        pytest.skip("plain C cannot flush denormals")
    x, weights = np.full((1, 32, 32, 32), 1e30, np.float32), np.full((32, 3, 3, 32 // groups), 1e-40, np.float32)
    layer = functions.ConvolutionLayer(groups=groups).configure(acl.TensorInfo(x.shape), weights, context=context)
    assert variant in layer.plan.choices[-1].variant
    assert not layer.run(x).any()
    # Both would be zero if the mode had stayed, on this thread or on a worker.
    doubled = functions.ArithmeticAddition()(np.full(1 << 20, 1e-40, np.float32), 1e-40, context=context)
    assert doubled.view(np.uint32).min() == (weights * 2).view(np.uint32).max() > 0
