"""The layers of convolutional networks against ncnn, inputs, and what is refused."""

import math

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from ncnn_models import checker, input_layer, layer, optional, param_text, run_ncnn, write_model

import arm_compute_py as acl

small = st.integers(1, 3)
blob_shapes = st.lists(st.integers(1, 5), min_size=1, max_size=4).map(tuple)
activations = st.sampled_from(
    [
        {},
        {9: 1},
        {9: 2, 10: (0.1,)},
        {9: 3, 10: (-0.5, 0.25)},
        {9: 4},
        {9: 5},
        {9: 6, 10: (0.25, 0.4)},
        {9: 3, 10: "0,1"},
    ]
)
thrice = settings(max_examples=3 * settings().max_examples)


@pytest.fixture(scope="module")
def check(tmp_path_factory):
    return checker(tmp_path_factory.mktemp("ncnn"))


def filter_parameters(options, groups, depth, channels):
    taps = options[1] * options.get(11, options[1])
    return options | {0: groups * channels, 6: groups * channels * depth * taps} | ({7: groups} if groups > 1 else {})


pads = st.integers(0, 2)
filters = optional(k11=small, k2=small, k12=small, k3=small, k13=small, k5=st.just(1))
filter_padding = optional(k4=pads, k14=pads, k15=pads, k16=pads) | st.sampled_from([{4: -233}, {4: -234}])


@thrice
@given(small, filters, filter_padding, activations, small, small, small, st.integers(7, 10))
def test_convolution(check, size, options, padding, activation, groups, depth, channels, width):
    parameters = filter_parameters({1: size} | options | padding | activation, groups, depth, channels)
    kind = "ConvolutionDepthWise" if groups > 1 else "Convolution"
    check([layer(kind, "x", "y", parameters)], x=(groups * depth, 9, width))


@thrice
@given(small, filters, filter_padding, optional(k18=pads, k19=pads), activations, small, small, small)
def test_deconvolution(check, size, options, padding, extra, activation, groups, depth, channels):
    parameters = filter_parameters({1: size} | options | padding | extra | activation, groups, depth, channels)
    kind = "DeconvolutionDepthWise" if groups > 1 else "Deconvolution"
    check([layer(kind, "x", "y", parameters)], x=(groups * depth, 5, 6))


def test_only_the_depthwise_layer_has_groups(check):
    check([layer("Convolution", "x", "y", {0: 4, 1: 1, 6: 16, 7: 2})], x=(4, 3, 3))


def test_convolution_of_a_vector_with_a_normalization_folded_in(check):
    lines = [
        layer("Pooling", "x", "pooled", {0: 1, 4: 1}),
        layer("Convolution", "pooled", "product", {0: 5, 1: 1, 5: 1, 6: 20}),
        layer("BatchNorm", "product", "y", {0: 5}),
    ]
    assert check(lines, x=(4, 3, 2))["y"].shape == (5,)


@thrice
@given(blob_shapes, st.booleans(), optional(k1=st.just(1)), activations)
def test_inner_product(check, shape, by_rows, bias, activation):
    inputs = shape[-1] if by_rows and len(shape) == 2 else math.prod(shape)
    check([layer("InnerProduct", "x", "y", {0: 3, 2: 3 * inputs} | bias | activation)], x=shape)


windows = st.integers(3, 5)


@thrice
@given(
    windows,
    optional(k0=st.just(1), k11=windows, k2=small, k12=small, k5=st.integers(1, 3), k6=st.just(1)),
    optional(k3=pads, k13=pads, k14=pads, k15=pads),
    st.integers(5, 9),
    st.sampled_from([3, 16]),
)
def test_pooling(check, size, options, padding, height, channels):
    mode = options.get(5, 0)
    if mode >= 2 and options.get(0) and not options.get(6):
        padding = {}
    # A window that holds nothing but padding has no value to agree on.
    stride = max(options.get(2, 1), options.get(12, 1))
    assume(mode or stride + max(padding.values(), default=0) <= min(size, options.get(11, size)))
    check([layer("Pooling", "x", "y", {1: size} | options | padding)], x=(channels, height, 8))


def test_full_pooling_keeps_a_window_that_is_all_padding(check):
    results = check([layer("Pooling", "x", "y", {0: 1, 1: 2, 2: 2, 3: 1, 6: 1})], x=(2, 17, 17))
    assert results["y"].shape == (2, 10, 10)


@pytest.mark.parametrize("kind", [0, 1])
def test_global_pooling(check, kind):
    check([layer("Pooling", "x", "y", {0: kind, 1: 2, 2: 2, 3: 1, 4: 1})], x=(5, 3, 4))


@given(blob_shapes, optional(k1=st.just(0.25)), optional(k1=st.just(1)))
def test_batch_norm_and_scale(check, shape, epsilon, bias):
    check([layer("BatchNorm", "x", "y", {0: shape[0]} | epsilon)], x=shape)
    check([layer("Scale", "x", "y", {0: shape[0]} | bias)], x=shape)


def test_batch_norm_of_a_channel_with_no_variance(check):
    gamma, mean, variance, beta = [1e-4, 1], [0.5, 0], [0, 2], [1, 2]
    weights = np.array([gamma, mean, variance, beta], np.float32).tobytes()
    check([layer("BatchNorm", "x", "y", {0: 2})], weights, x=(2, 3, 3))


@pytest.mark.parametrize("shape", [(7,), (2, 7), (3, 2, 7), (2, 3, 2, 7)])
@pytest.mark.parametrize(
    ("kind", "parameters"),
    [
        *((kind, {}) for kind in ("Clip", "Dropout", "Flatten", "HardSigmoid", "HardSwish", "Noop", "ReLU")),
        *((kind, {}) for kind in ("Sigmoid", "Softmax", "Swish", "TanH")),
        ("Clip", {0: -0.5, 1: 0.25}),
        ("Clip", {0: -1, 1: 1}),
        ("Dropout", {0: 0.5}),
        ("HardSigmoid", {0: 0.75, 1: 0.25}),
        ("HardSwish", {0: 0.75, 1: 0.25}),
        ("ReLU", {0: 0.1}),
    ],
)
def test_layers_of_one_blob(check, kind, parameters, shape):
    check([layer(kind, "x", "y", parameters)], x=shape)


@given(blob_shapes, st.data())
def test_softmax_and_concat_on_any_axis(check, shape, data):
    axis = data.draw(st.integers(-len(shape), len(shape) - 1))
    check([layer("Softmax", "x", "y", {0: axis, 1: 1})], x=shape)
    other = list(shape)
    other[axis] = 2
    check([layer("Concat", "a b", "y", {0: axis})], a=shape, b=tuple(other))


@pytest.mark.parametrize("parameters", [{}, {0: 1}, {0: 2}, {0: 1, 1: (0.5, 1.0, -2.0)}, {0: 2, 1: (0.5, 1.0, -2.0)}])
def test_eltwise(check, parameters):
    check([layer("Eltwise", "a b c", "y", parameters)], a=(2, 3, 4), b=(2, 3, 4), c=(2, 3, 4))


operations = st.sampled_from([0, 1, 2, 3, 4, 5, 7, 8, 10, 11, 14])


@given(operations, blob_shapes)
def test_binary_op_with_a_scalar(check, operation, shape):
    check([layer("BinaryOp", "x", "y", {0: operation, 1: 1, 2: 0.75})], x=shape)


@thrice
@given(operations, blob_shapes, st.booleans(), st.data())
def test_binary_op_broadcasts(check, operation, shape, swapped, data):
    leading = st.integers(1, len(shape)).map(lambda rank: shape[:rank])
    with_ones = st.tuples(*(st.sampled_from([1, extent]) for extent in shape))
    other = data.draw(leading | with_ones | st.sampled_from([shape[-1:], (1,)]))
    check([layer("BinaryOp", "b a" if swapped else "a b", "y", {0: operation})], a=shape, b=other)


def test_split_and_noop(check):
    lines = [layer("Split", "a", "c d"), layer("Noop", "c b", "e f")]
    assert list(check(lines, a=(2, 3), b=(4,))) == ["d", "e", "f"]


def test_yolo_detection_output(check):
    parameters = {0: 3, 1: 2, 2: 0.3, 3: 0.2, 4: (1.0, 2.0, 2.5, 0.5)}
    results = check([layer("YoloDetectionOutput", "a b", "y", parameters)], a=(16, 3, 4), b=(16, 6, 5))
    assert len(results["y"]) > 5


@pytest.mark.parametrize("storage", ["float16", "bfloat16", "codebook", "tagged float32"])
def test_stored_weights(check, storage):
    rng = np.random.default_rng(2)
    floats = rng.standard_normal(256, np.float32)
    tag, *arrays = {
        "float16": (0x01306B47, floats[:15].astype(np.float16)),
        "bfloat16": (0x01348B83, floats[:15].view(np.uint16)[1::2]),
        "codebook": (1, floats, rng.integers(256, size=15, dtype=np.uint8)),
        "tagged float32": (0x0002C056, floats[:15]),
    }[storage]
    stored = tag.to_bytes(4, "little") + b"".join(array.tobytes() for array in arrays)
    weights = stored + bytes(-len(stored) % 4) + floats[-5:].tobytes()
    check([layer("InnerProduct", "x", "y", {0: 5, 1: 1, 2: 15})], weights, x=(3,))


@pytest.mark.parametrize(
    ("parameters", "shape"),
    [
        ({}, ("channels", "height", "width")),
        ({0: -1, 1: -1, 2: 3}, (3, "height", "width")),
        ({0: 5, 2: 3}, (3, "height", 5)),
        ({0: 5}, (5,)),
        ({0: 5, 1: 4}, (4, 5)),
        ({0: 5, 1: 4, 11: 3, 2: 2}, (2, 3, 4, 5)),
    ],
)
def test_input_shapes(tmp_path, parameters, shape):
    path = write_model(tmp_path, param_text([layer("Input", "", "x", parameters), layer("ReLU", "x", "y")]))
    assert acl.load(path).inputs == {"x": acl.TensorInfo(shape)}


def test_an_open_input_takes_a_convolutions_channels_or_any_given_shape(tmp_path):
    path = write_model(
        tmp_path, param_text([layer("Input", "", "x"), layer("Convolution", "x", "y", {0: 2, 1: 1, 6: 6})])
    )
    network = acl.load(path)
    assert network.inputs["x"].shape == (3, "height", "width")
    assert network.outputs["y"].shape == (2, "y:1", "y:2")
    inputs = {"x": np.arange(3, dtype=np.float32)}
    result = acl.load(path, input_shapes={"x": (3,)}).run(inputs)["y"]
    np.testing.assert_allclose(result, run_ncnn(path, inputs, ["y"])["y"], rtol=1e-5, strict=True)


def test_a_declared_size_binds_only_when_it_is_asked_for(tmp_path):
    path = write_model(tmp_path, param_text([input_layer("x", (2, 4, 4)), layer("ReLU", "x", "y")]))
    other = np.ones((2, 3, 5), np.float32)
    assert acl.load(path).run(other)["y"].shape == other.shape
    with pytest.raises(acl.Error, match=r"expected \(2, 4, 4\)"):
        acl.load(path).run(other[:1])
    with pytest.raises(acl.Error, match=r"expected .*\(2, 5, 5\)"):
        acl.load(path, input_shapes={"x": (2, 5, 5)}).run(other)


CONVOLUTION = {0: 2, 1: 1, 6: 4}


@pytest.mark.parametrize(
    ("kind", "parameters", "cause"),
    [
        ("Convolution", CONVOLUTION | {8: 2, 18: 1.0}, "int8 padding with a value"),
        ("Convolution", CONVOLUTION | {9: 7}, r"activation \(parameter 9\) is 7"),
        ("Convolution", CONVOLUTION | {9: 2}, "parameter 10"),
        ("Convolution", CONVOLUTION | {19: 1}, "has 1 inputs, expected 2"),
        ("Convolution", CONVOLUTION | {4: -233, 14: 1}, "padding is"),
        ("Convolution", CONVOLUTION | {3: 0}, "parameter 3 is 0"),
        ("Convolution", CONVOLUTION | {3: 1.5}, "parameter 3 is 1.5"),
        ("Convolution", CONVOLUTION | {6: 5}, "5 weights"),
        ("Convolution", CONVOLUTION | {6: 6}, "do not fit 2 input channels"),
        ("Convolution", CONVOLUTION | {25: 1}, r"unknown option \(parameter 25\)"),
        ("Deconvolution", CONVOLUTION | {20: 8}, "fixed output size needs SAME"),
        ("InnerProduct", {0: 2, 2: 4}, "take 2 inputs"),
        ("Pooling", {7: 1}, "output size is"),
        ("Pooling", {1: 2, 3: -233}, "padding is"),
        ("Pooling", {0: 1, 1: 3, 3: 1, 5: 2}, "SAME padding"),
        ("BinaryOp", {0: 60, 1: 1, 2: 2.0}, r"operation \(parameter 0\) is 60"),
        ("BinaryOp", {}, "has 1 inputs, expected 2"),
        ("Clip", {1: "six"}, "'six' is not a number"),
        ("Concat", {0: -4}, "axis is -4"),
        ("Concat", {0: 10**400}, "32 bits"),
        ("Convolution3D", CONVOLUTION | {4: -234}, "SAME_LOWER"),
        ("Crop", {0: 9, 3: 1}, "no part of axis 2"),
        ("Crop", {0: -233}, "from a blob's contents"),
        ("Interp", {0: 1, 1: -2.0}, "scale is"),
        ("LRN", {0: 1, 1: 4}, "even size"),
        ("Permute", {0: 6}, "order .* is 6"),
        ("Reduction", {1: 0, 3: (1,)}, "convert the model again"),
        ("Reshape", {0: -1, 12: 0}, "batch axis"),
        ("Reshape", {0: 5}, "5"),
        ("Reshape", {6: '"//(0w,0)"'}, "cannot be evaluated: division by zero"),
        ("Reshape", {6: '"+(1w,2)"'}, "there is no input 1"),
        ("Reshape", {6: '"+(0w)"'}, "lacks an operand"),
        ("Reshape", {6: '"0n"'}, "0n"),
        ("SDPA", {7: 1}, "cache of keys and values"),
        ("Gemm", {5: 1, 8: 1, 9: 1, 18: 400}, "is 400"),
        ("Slice", {0: (1, 1)}, "has 1 outputs, expected 2"),
        ("Softmax", {0: 1}, "convert the model again"),
    ],
)
def test_refused_by_name(tmp_path, kind, parameters, cause):
    path = write_model(tmp_path, param_text([input_layer("x", (2, 4, 4)), layer(kind, "x", "y", parameters)]))
    with pytest.raises(acl.Error, match=f"model.param: .*'to_y': .*{cause}"):
        acl.load(path)


def test_a_crop_has_at_most_one_reference(tmp_path):
    with pytest.raises(acl.Error, match="has 3 inputs, expected 2"):
        acl.load(write_model(tmp_path, param_text([input_layer("x", (3,)), layer("Crop", "x x x", "y")])))


def test_eltwise_does_not_broadcast(tmp_path):
    lines = [input_layer("a", (3, 3, 3)), input_layer("b", (3,)), layer("Eltwise", "a b", "y")]
    with pytest.raises(acl.Error, match=r"shapes \(3, 3, 3\) and \(3,\)"):
        acl.load(write_model(tmp_path, param_text(lines)))
