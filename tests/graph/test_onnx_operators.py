"""Every ONNX operator and attribute that is translated, against ONNX Runtime."""

import math

import numpy as np
import onnx
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, mutually_broadcastable_shapes
from onnx.reference import ReferenceEvaluator
from onnx_models import make_model, node, normal, run_onnxruntime, save

import arm_compute_py as acl
from arm_compute_py import backend

small = st.integers(1, 3)
pairs = st.tuples(small, small)
shapes = array_shapes(min_dims=1, max_dims=4, max_side=4)
auto_pads = st.sampled_from([{"auto_pad": mode} for mode in ("NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER")])
paddings = auto_pads | st.fixed_dictionaries({"pads": st.tuples(*[st.integers(0, 2)] * 4)})
thrice = settings(max_examples=3 * settings().max_examples)


def optional(**attributes):
    return st.fixed_dictionaries({}, optional=attributes)


steps = optional(strides=pairs, dilations=pairs)
DILATED = {"kernel_shape": (2, 2), "dilations": (2, 2), "strides": (2, 2)}


@pytest.fixture(scope="module")
def check(tmp_path_factory):
    folder = tmp_path_factory.mktemp("onnx")

    def check(*nodes, constants=None, opset=21, **shapes):
        inputs = {name: normal(*shape, seed=seed) for seed, (name, shape) in enumerate(shapes.items(), 1)}
        path = save(make_model(nodes, shapes, constants, opset), folder)
        results = acl.load(path).run(inputs)
        for name, expected in run_onnxruntime(path, inputs).items():
            np.testing.assert_allclose(results[name], expected, rtol=1e-4, atol=2e-5, strict=True)
        return results

    return check


def is_same(padding):
    return padding.get("auto_pad", "").startswith("SAME")


@thrice
@given(pairs, steps, paddings, small, small, small, st.booleans(), st.booleans())
def test_conv(check, size, options, padding, groups, depth, channels, has_bias, weights_are_inputs):
    assume(not (is_same(padding) and "dilations" in options))  # ONNX Runtime refuses that
    operands = {"w": (groups * channels, depth, *size)} | ({"b": (groups * channels,)} if has_bias else {})
    conv = node("Conv", " ".join(["x", *operands]), group=groups, **options, **padding)
    if weights_are_inputs:
        check(conv, x=(2, groups * depth, 7, 8), **operands)
    else:
        check(conv, x=(2, groups * depth, 7, 8), constants={name: normal(*shape) for name, shape in operands.items()})


@thrice
@given(pairs, pairs, pairs, pairs, paddings, small, small, small)
def test_conv_transpose(check, size, strides, dilations, extra, padding, groups, depth, channels):
    extra = [amount % stride for amount, stride in zip(extra, strides, strict=True)]
    # Where windows leave gaps, ONNX Runtime's SAME gives fewer outputs than the specification's.
    assume(not is_same(padding) or all(taps >= stride for taps, stride in zip(size, strides, strict=True)))
    attributes = {"strides": strides, "dilations": dilations, "output_padding": extra, "kernel_shape": size}
    check(
        node("ConvTranspose", "x w b", "spread", group=groups, **attributes, **padding),
        node("BatchNormalization", "spread b b b variance"),
        constants={
            "w": normal(groups * depth, channels, *size),
            "b": normal(groups * channels),
            "variance": normal(groups * channels) ** 2 + 0.5,
        },
        x=(2, groups * depth, 5, 6),
    )


@thrice
@given(
    st.sampled_from(
        [("MaxPool", {"storage_order": 1}), ("AveragePool", {}), ("AveragePool", {"count_include_pad": 1})]
    ),
    st.tuples(st.integers(3, 4), st.integers(3, 4)),
    steps,
    paddings,
    optional(ceil_mode=st.just(1)),
    st.integers(10, 12),
)
def test_pools(check, kind, size, options, padding, rounding, height):
    assume(not (is_same(padding) and "dilations" in options))  # ONNX Runtime pads as if there were none
    operator, attributes = kind
    assume(not ("count_include_pad" in attributes and rounding and "dilations" in options))  # which is refused
    check(node(operator, "x", kernel_shape=size, **attributes, **options, **padding, **rounding), x=(2, 3, height, 11))


@pytest.mark.parametrize(
    "dilated",
    [
        node("Conv", "x w", dilations=(2, 3), strides=(2, 1), auto_pad="SAME_LOWER"),
        node("MaxPool", "x", kernel_shape=(3, 2), dilations=(2, 3), auto_pad="SAME_UPPER"),
    ],
)
def test_same_padding_with_dilation_follows_onnxs_reference(tmp_path, dilated):
    x = normal(1, 1, 6, 7)
    model = make_model([dilated], {"x": x.shape}, {"w": normal(1, 1, 2, 2)})
    [expected] = ReferenceEvaluator(model).run(None, {"x": x})
    np.testing.assert_allclose(acl.load(save(model, tmp_path)).run(x)["y"], expected, atol=1e-5, strict=True)


def test_same_conv_transpose_with_gaps_is_filled_up_at_the_end(tmp_path):
    x, spread = normal(1, 1, 4, 4), node("ConvTranspose", "x w", strides=(3, 3), auto_pad="SAME_UPPER")
    path = save(make_model([spread], {"x": x.shape}, {"w": normal(1, 1, 2, 2)}), tmp_path)
    expected = np.pad(run_onnxruntime(path, {"x": x})["y"], [(0, 0), (0, 0), (0, 1), (0, 1)])
    np.testing.assert_allclose(acl.load(path).run(x)["y"], expected, atol=1e-5, strict=True)


def test_ceil_mode_drops_a_window_that_is_all_padding(check):
    pool = node("MaxPool", "x", kernel_shape=(2, 2), strides=(2, 2), pads=(1, 1, 1, 1), ceil_mode=1)
    assert check(pool, x=(1, 1, 17, 17))["y"].shape == (1, 1, 9, 9)


@pytest.mark.parametrize("operator", ["GlobalAveragePool", "GlobalMaxPool"])
@pytest.mark.parametrize("shape", [(2, 3, 4), (2, 3, 4, 5), (2, 3, 4, 5, 2)])
def test_global_pools(check, operator, shape):
    check(node(operator, "x"), x=shape)


@pytest.mark.parametrize(
    ("operator", "attributes"),
    [
        *((name, {}) for name in ("Abs", "Dropout", "Elu", "Gelu", "HardSigmoid", "HardSwish", "Identity")),
        *((name, {}) for name in ("LeakyRelu", "Relu", "Sigmoid", "Softplus", "Sqrt", "Tanh", "Clip")),
        ("Dropout", {"seed": 1}),
        ("Elu", {"alpha": 0.5}),
        ("HardSigmoid", {"alpha": 0.7, "beta": 0.1}),
        ("LeakyRelu", {"alpha": 1.5}),
    ],
)
@pytest.mark.parametrize("shape", [(), (0, 2), (3, 19)])
def test_operators_of_one_tensor(check, operator, attributes, shape):
    check(node(operator, "x", **attributes), x=shape)


@pytest.mark.parametrize("inputs", ["x low", "x - high", "x low high", "x high low", "x alias"])
def test_clip(check, inputs):
    bounds = {"low": np.float32(-0.5), "high": np.float32(0.25)}
    check(node("Identity", "low", "alias"), node("Clip", inputs), constants=bounds, x=(3, 7))


def test_attributes_of_older_opsets(check):
    check(node("Clip", "x", min=-0.5, max=0.25), opset=9, x=(3, 7))
    check(node("Dropout", "x", "kept mask", ratio=0.5), node("Relu", "kept"), opset=9, x=(3, 7))
    check(node("Pad", "x", pads=(1, 0, 0, 2), value=1.5), opset=9, x=(3, 7))


@thrice
@given(st.sampled_from(["Add", "Sub", "Mul", "Div"]), mutually_broadcastable_shapes(num_shapes=2, max_dims=4))
def test_arithmetic(check, operator, shapes):
    check(node(operator, "a b"), **dict(zip("ab", shapes.input_shapes, strict=True)))


@given(st.sampled_from(["Sum", "Max", "Min"]), st.integers(1, 4), mutually_broadcastable_shapes(num_shapes=4))
def test_operators_of_many_tensors(check, operator, count, shapes):
    named = dict(zip("abcd"[:count], shapes.input_shapes, strict=False))
    check(node(operator, " ".join(named)), **named)


@pytest.mark.parametrize("slope", [(), (4,), (3, 1, 1), (2, 3, 4, 4)])
def test_prelu(check, slope):
    check(node("PRelu", "x slope"), constants={"slope": normal(*slope)}, x=(2, 3, 4, 4))


@given(array_shapes(min_dims=2, max_dims=5, max_side=3), optional(epsilon=st.just(0.5), momentum=st.just(0.1)))
def test_batch_normalization(check, shape, attributes):
    vectors = {name: normal(shape[1], seed=seed) ** 2 + 0.1 for seed, name in enumerate(["g", "b", "m", "v"])}
    check(node("BatchNormalization", "x g b m v", **attributes), constants=vectors, x=shape)


@thrice
@given(
    optional(transA=st.just(1), transB=st.just(1), alpha=st.just(0.5), beta=st.sampled_from([0.0, -2.0])),
    st.sampled_from([None, (), (4,), (1, 4), (2, 1), (2, 4)]),
)
def test_gemm(check, attributes, addend):
    constants = {"b": normal(4, 3) if "transB" in attributes else normal(3, 4)}
    constants |= {} if addend is None else {"c": normal(*addend)}
    gemm = node("Gemm", " ".join(["a", *constants]), **attributes)
    check(gemm, constants=constants, a=(3, 2) if "transA" in attributes else (2, 3))


@given(mutually_broadcastable_shapes(signature=np.matmul.signature, max_dims=2))
def test_matmul(check, shapes):
    check(node("MatMul", "a b"), **dict(zip("ab", shapes.input_shapes, strict=True)))


@thrice
@given(st.sampled_from(["Softmax", "LogSoftmax"]), st.sampled_from([11, 13]), optional(axis=st.integers(-3, 2)))
def test_softmax(check, operator, opset, attributes):
    check(node(operator, "x", **attributes), opset=opset, x=(2, 3, 4))


@given(shapes, st.data())
def test_movement(check, shape, data):
    rank = len(shape)
    check(node("Transpose", "x", **data.draw(optional(perm=st.permutations(range(rank))))), x=shape)
    check(node("Flatten", "x", **data.draw(optional(axis=st.integers(-rank, rank)))), x=shape)
    check(node("Concat", "a b a", axis=data.draw(st.integers(-rank, rank - 1))), a=shape, b=shape)


@given(st.lists(st.integers(-1, 2), min_size=6, max_size=6), st.sampled_from(["x pads", "x pads value"]))
def test_pad(check, pads, inputs):
    check(node("Pad", inputs), constants={"pads": np.array(pads), "value": np.float32(1.5)}, x=(3, 4, 5))


@pytest.mark.parametrize(
    ("shape", "target", "allow_zero"),
    [((2, 3, 4), (0, -1), 0), ((2, 3, 4), (4, 0, 2), 0), ((1, 1), (), 0), ((2, 0), (0, 5), 1), ((0, 4), (0, 2, 2), 0)],
)
def test_reshape(check, shape, target, allow_zero):
    check(node("Reshape", "x shape", allowzero=allow_zero), constants={"shape": np.array(target, np.int64)}, x=shape)


def test_constants_and_a_shape_computed_from_them(check):
    check(
        node("Constant", "", "rows", value_ints=[3]),
        node("Constant", "", "rest", value=onnx.numpy_helper.from_array(np.array([-1]))),
        node("Constant", "", "factor", value_float=0.5),
        node("Constant", "", "terms", value_floats=[1.0, math.pi]),
        node("Concat", "rows rest", "shape", axis=0),
        node("Reshape", "x shape", "matrix"),
        node("Mul", "terms factor", "addend"),
        node("Add", "matrix addend"),
        x=(6,),
    )


@pytest.mark.parametrize(
    ("refused", "cause"),
    [
        (node("Relu", "x", slope=0.5), "attribute slope is not supported"),
        (node("Conv", "x x", kernel_shape=(3,)), "weights has shape"),
        (node("Conv", "x x", auto_pad="SOME"), "auto_pad is 'SOME'"),
        (node("Conv", "x x", group=1.5), "attribute group is 1.5"),
        (node("MaxPool", "x"), "attribute kernel_shape is missing"),
        (node("BatchNormalization", "x x x x x", training_mode=1), "only inference"),
        (node("Dropout", "x - one"), "only inference"),
        (node("Pad", "x one", mode="mirror"), "mode is 'mirror'"),
        (node("Gelu", "x", approximate="fast"), "approximate is 'fast'"),
        (node("Clip", "x x"), "expected a scalar"),
        (node("Cast", "x", to=onnx.TensorProto.BFLOAT16), "the type bfloat16 is not supported"),
        (node("AveragePool", "x", ceil_mode=1, count_include_pad=1, **DILATED), "ceil_mode adds a dilated window"),
        (node("Pad", "x one - one"), "axes"),
        (node("Pad", "x", pads=1), "pads is 1"),
        (node("Constant", "", value_string="text"), "value_string"),
        (node("Constant", "", value_float="text"), "expected numbers"),
        (node("Add", "x one"), "b is int64, expected"),
        (node("Add", "x"), "b is missing"),
        (node("Add", "x z"), "no earlier node computes its input 'z'"),
    ],
)
def test_refused_by_name(tmp_path, refused, cause):
    path = save(make_model([refused], {"x": (1, 1, 4, 4)}, {"one": np.array([1])}), tmp_path)
    with pytest.raises(acl.Error, match=f"model.onnx: .*'y': .*{cause}"):
        acl.load(path)


@pytest.mark.parametrize(
    "operator", ["Tan", "Asin", "Acos", "Atan", "Sinh", "Cosh", "Asinh", "Acosh", "Atanh", "Expm1", "Log1p"]
)
def test_transcendentals_over_the_whole_range(operator):
    sizes = np.concatenate([np.geomspace(1e-30, 1e38, 3000), np.linspace(0, 3, 3001), [88.5, 89.3, 95, np.inf, np.nan]])
    x = np.concatenate([sizes, -sizes, 1 - sizes[:3000], 1 + sizes[:3000]]).astype(np.float32)
    name = operator.lower()
    with np.errstate(all="ignore"):
        expected = getattr(np, f"arc{name[1:]}" if name[0] == "a" else name)(x.astype(float)).astype(np.float32)
    [result] = backend.run_node(node(operator, "x"), [x], opset_version=29)
    np.testing.assert_allclose(result, expected, rtol=1e-6, atol=0, strict=True)


@pytest.mark.parametrize("mode", ["nearest", "linear"])
def test_resizing_in_older_opsets(check, mode):
    scales = np.array([1, 1, 2, 1.5], np.float32)
    check(node("Upsample", "x", mode=mode, scales=scales.tolist()), opset=7, x=(1, 2, 3, 4))
    check(node("Upsample", "x s", mode=mode), constants={"s": scales}, opset=9, x=(1, 2, 3, 4))
    check(node("Resize", "x s", mode=mode), constants={"s": scales}, opset=10, x=(1, 2, 3, 4))
    check(node("Resize", "x s", mode=mode), constants={"s": np.float32([1, 1, 0.6, 0.7])}, opset=10, x=(1, 2, 9, 11))


def test_inputs_that_were_attributes_in_older_opsets(check):
    check(node("Slice", "x", starts=(1, -9), ends=(99, -1), axes=(2, 0)), opset=9, x=(3, 4, 5))
    check(node("Split", "x", "a b", split=(1, 3), axis=1), opset=11, x=(3, 4, 5))
    check(node("Squeeze", "x", "a"), node("Unsqueeze", "a", axes=(-1, 0)), opset=11, x=(1, 4, 1))
    check(node("ReduceSum", "x", axes=(0, -1), keepdims=0), opset=11, x=(3, 4, 5))
    check(node("TopK", "x", "y places", k=2), node("Relu", "y", "z"), opset=9, x=(3, 4))
    check(node("Hardmax", "x"), opset=11, x=(3, 4, 5))
    check(node("GroupNormalization", "x s s", num_groups=2), constants={"s": normal(2)}, opset=18, x=(3, 4, 5))


def test_a_slice_that_runs_backwards_from_before_the_beginning(check):
    bounds = {"start": np.array([-9]), "end": np.array([-99]), "axis": np.array([0]), "step": np.array([-1])}
    check(node("Slice", "x start end axis step"), constants=bounds, x=(4,))


def test_max_roi_pool(check):
    regions = np.array([[0, 1, 2, 9, 8], [1, 0, 0, 5, 11]], np.float32)
    check(node("MaxRoiPool", "x r", pooled_shape=(2, 3), spatial_scale=0.5), constants={"r": regions}, x=(2, 3, 6, 6))
