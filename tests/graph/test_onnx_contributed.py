"""Quantized operators, and those of com.microsoft, against ONNX Runtime."""

import numpy as np
import pytest
from onnx_models import model_of, node, normal, run_onnxruntime

import arm_compute_py as acl

SCALE = np.float32(0.05)


def microsoft(operator, inputs, outputs="y", **attributes):
    return node(operator, inputs, outputs, domain="com.microsoft", **attributes)


def whole(dtype, *shape, low=None, high=None):
    limits = np.iinfo(dtype)
    bounds = limits.min if low is None else low, limits.max if high is None else high
    return np.random.default_rng(shape).integers(*bounds, shape, dtype, endpoint=True)


def weights(*shape):
    """Small enough that ONNX Runtime's 16-bit pairs of products never saturate."""
    return whole(np.int8, *shape, low=-60, high=60)


def compare(nodes, inputs, constants=None, *, steps=1):
    """Integers may differ by some steps, since the rounding rules do."""
    model = model_of(nodes if isinstance(nodes, list) else [nodes], inputs, constants).SerializeToString()
    session = acl.InferenceSession(model)
    for result, expected in zip(session.run(None, inputs), run_onnxruntime(model, inputs).values(), strict=True):
        assert (result.shape, result.dtype) == (expected.shape, expected.dtype)
        tolerance = {"atol": steps} if expected.dtype.itemsize == 1 else {"rtol": 1e-4, "atol": 1e-4}
        np.testing.assert_allclose(result.astype(float), expected, **tolerance)
    return session.network


PARAMETERS = {"s": SCALE, "z": np.uint8(120), "t": np.float32(0.11), "u": np.uint8(90), "w0": np.int8(0)}


@pytest.mark.parametrize(
    "operator",
    [
        microsoft("QLinearAdd", "x s z v t u t z"),
        microsoft("QLinearMul", "x s z v t u t z"),
        microsoft("QLinearConcat", "t z x s z v t u", axis=1),
        microsoft("QLinearAveragePool", "x s z t u", kernel_shape=(3, 2), pads=(1, 0, 1, 0), strides=(2, 1)),
        microsoft("QLinearAveragePool", "x s z t u", kernel_shape=(2, 2), channels_last=1),
        microsoft("QLinearGlobalAveragePool", "x s z t u"),
        microsoft("QLinearGlobalAveragePool", "x s z t u", channels_last=1),
        microsoft("QLinearLeakyRelu", "x s z t u", alpha=0.2),
        microsoft("QLinearSigmoid", "x s z fine none"),
        microsoft("QLinearSoftmax", "x s z fine none", axis=1, opset=13),
        microsoft("QLinearSoftmax", "x s z fine none", axis=2, opset=11),
        microsoft("QLinearWhere", "flags x s z v t u t z"),
        node("MaxPool", "x", kernel_shape=(2, 2)),
    ],
    ids=lambda operator: operator.op_type,
)
def test_operators_on_bytes(operator):
    inputs = {"x": whole(np.uint8, 2, 3, 5, 4), "v": whole(np.uint8, 4, 5, 3, 2).T.copy()}
    compare(
        operator, inputs, PARAMETERS | {"fine": np.float32(1 / 256), "none": np.uint8(0), "flags": normal(5, 4) > 0}
    )


@pytest.mark.parametrize("per_channel", [False, True])
@pytest.mark.parametrize(
    ("operator", "x", "w"),
    [
        (node("QLinearConv", "x s z w ws wz t u b", pads=(1, 1, 1, 1), group=2), (1, 4, 6, 5), (6, 2, 3, 3)),
        (node("QLinearConv", "x s z w ws wz t u b", strides=(2,)), (2, 4, 9), (6, 4, 3)),
        (node("QLinearMatMul", "x s z w ws wz t u"), (2, 3, 7), (7, 6)),
        (microsoft("QGemm", "x s z w ws wz b t u", transB=1), (3, 7), (6, 7)),
        (microsoft("QGemm", "x s z w ws wz b"), (3, 7), (7, 6)),
    ],
)
def test_quantized_products_run_in_integers(operator, x, w, per_channel):
    scales = np.linspace(0.004, 0.01, 6, dtype=np.float32) if per_channel else np.float32(0.01)
    constants = {
        "w": weights(*w),
        "ws": scales,
        "wz": np.zeros(scales.shape, np.int8),
        "b": 9 * weights(6).astype(np.int32),
    }
    network = compare(operator, {"x": whole(np.uint8, *x)}, PARAMETERS | constants)
    families = {kernel.family for _, kernel in network.plan().steps}
    assert "integer_convolution" in families
    assert "convolution" not in families


def test_a_quantized_tensor_is_plain_integers_to_other_operators():
    nodes = [node("QuantizeLinear", "x s z", "q"), node("Cast", "q", "wide", to=6), node("Add", "wide wide")]
    compare(nodes, {"x": normal(3, 4)}, PARAMETERS)


DYNAMIC = node("DynamicQuantizeLinear", "x", "q scale zero")


@pytest.mark.parametrize(
    "nodes",
    [
        [microsoft("DynamicQuantizeMatMul", "x w ws wz b")],
        [DYNAMIC, microsoft("MatMulIntegerToFloat", "q w scale ws zero wz b")],
        [DYNAMIC, node("ConvInteger", "q filters zero w0", pads=(1, 0))],
        [DYNAMIC, microsoft("QAttention", "q w b scale ws - zero wz", num_heads=2)],
        [
            DYNAMIC,
            node("MatMulInteger", "q w zero wz", "sums"),
            node("Cast", "sums", "real", to=1),
            node("Mul", "scale ws", "scales"),
            node("Mul", "real scales", "product"),
            node("Add", "b product"),
        ],
    ],
    ids=lambda nodes: nodes[-1].op_type,
)
def test_dynamic_quantization(nodes):
    constants = {"w": weights(8, 24), "ws": np.linspace(0.004, 0.01, 24, dtype=np.float32), "wz": np.zeros(24, np.int8)}
    network = compare(
        nodes, {"x": normal(2, 5, 8)}, PARAMETERS | constants | {"b": normal(24), "filters": weights(3, 5, 2)}
    )
    assert len(network.model.nodes) <= 3


@pytest.mark.parametrize("inputs", ["x w s", "x w s z - b"])
def test_weights_in_blocks_of_four_bits(inputs):
    constants = {"w": whole(np.uint8, 5, 3, 8), "s": normal(15) / 9, "z": whole(np.uint8, 10), "b": normal(5)}
    compare(microsoft("MatMulNBits", inputs, K=40, N=5, bits=4, block_size=16), {"x": normal(2, 3, 40)}, constants)


@pytest.mark.parametrize(
    "operator",
    [
        microsoft("Gelu", "x"),
        microsoft("BiasGelu", "x b"),
        microsoft("FastGelu", "x b"),
        microsoft("QuickGelu", "x", alpha=1.5),
        microsoft("FusedMatMul", "x v", alpha=0.5, transB=1),
        microsoft("FusedMatMul", "x v", transBatchA=1, transBatchB=1, transA=1),
        microsoft("SkipLayerNormalization", "x v g b b", epsilon=1e-3),
        microsoft("SkipLayerNormalization", "x v g", "y - - total"),
        microsoft("SkipSimplifiedLayerNormalization", "x v g b"),
        node("SimplifiedLayerNormalization", "x g"),
        microsoft("FusedConv", "x filters", activation="LeakyRelu", activation_params=(0.3,)),
        microsoft("FusedConv", "x filters - v", activation="Clip", activation_params=(-0.5, 1.0)),
        microsoft("Attention", "x w wb", num_heads=2),
        microsoft("Attention", "x w wb ends", num_heads=2, scale=0.3),
        microsoft("Attention", "x w wb spans", num_heads=4),
        microsoft("Attention", "x w wb flags - bias", num_heads=2, qkv_hidden_sizes=(6, 6, 12)),
        microsoft("Attention", "x w wb - past", "y present", num_heads=2, unidirectional=1),
        microsoft("MultiHeadAttention", "x v x wb flags bias", num_heads=2),
        microsoft("MultiHeadAttention", "x v x - - - heads heads", "y keys values", num_heads=2, unidirectional=1),
        microsoft("MultiHeadAttention", "x heads heads", num_heads=2),
        microsoft("RotaryEmbedding", "x tokens cosines sines", num_heads=2),
        microsoft("RotaryEmbedding", "x first cosines sines", interleaved=1),
        microsoft("EmbedLayerNormalization", "ids flags table table table g b flags", "y lengths"),
        microsoft("EmbedLayerNormalization", "ids - table table - g b - flags", "y lengths total"),
    ],
    ids=lambda operator: operator.op_type,
)
def test_transformer_operators(operator):
    inputs = {
        "x": normal(2, 5, 8),
        "v": normal(2, 5, 8, seed=1),
        "bias": normal(1, 2, 5, 5),
        "past": normal(2, 2, 2, 3, 4),
        "heads": normal(2, 2, 3, 4),
        "flags": np.array([[1, 1, 1, 0, 0], [1, 1, 1, 1, 1]], np.int32),
        "ends": np.array([3, 5], np.int32),
        "spans": np.array([3, 5, 1, 2], np.int32),
        "ids": whole(np.int32, 2, 5, low=0, high=8),
        "tokens": whole(np.int64, 2, 5, low=0, high=8),
        "first": np.array([2]),
    }
    shapes = {"g": (8,), "b": (8,), "w": (8, 24), "wb": (24,), "filters": (5, 5, 1), "table": (9, 8)}
    constants = {name: normal(*shape, seed=seed) for seed, (name, shape) in enumerate(shapes.items())}
    compare(operator, inputs, constants | {"cosines": np.cos(normal(9, 2)), "sines": np.sin(normal(9, 2))})


@pytest.mark.parametrize("optimize", [False, True])
@pytest.mark.parametrize(
    ("operator", "x", "w"),
    [
        (node("Conv", "x w", strides=(2,), pads=(2, 1), dilations=(2,), group=2), (2, 4, 11), (6, 2, 3)),
        (node("Conv", "x w", auto_pad="SAME_LOWER", strides=(1, 2, 1)), (2, 3, 4, 5, 6), (2, 3, 2, 3, 2)),
        (
            node("ConvTranspose", "x w", strides=(2, 1, 2), pads=(0, 1, 2, 1, 0, 0), group=2),
            (1, 4, 3, 4, 3),
            (4, 3, 2, 3, 2),
        ),
        (node("ConvTranspose", "x w", strides=(3,), output_shape=(13,)), (2, 2, 5), (2, 3, 4)),
        (node("LpPool", "x", kernel_shape=(3, 2), strides=(2, 2), ceil_mode=1, p=3), (1, 2, 6, 5), ()),
        (node("MaxPool", "x", "y places", kernel_shape=(2, 3), storage_order=1), (2, 3, 4, 5), ()),
        (node("Einsum", "x w x", equation="...ij,jk,...lk->...li"), (2, 3, 4), (4, 4)),
        (node("Einsum", "x w", equation="iij, k"), (3, 3, 2), (4,)),
        (node("Det", "x"), (3, 6, 6), ()),
        (
            node("GRU", "x w w", "y h", direction="bidirectional", hidden_size=3, linear_before_reset=1),
            (4, 2, 3),
            (2, 9, 3),
        ),
        (
            node("RNN", "x w w", hidden_size=3, activations=["LeakyRelu"], activation_alpha=[0.3], clip=1.0),
            (4, 2, 3),
            (1, 3, 3),
        ),
    ],
)
def test_forms_that_the_node_tests_leave_out(operator, x, w, optimize):
    inputs = {"x": normal(*x)}
    model = model_of([operator], inputs, {"w": normal(*w)}).SerializeToString()
    results = acl.InferenceSession(model, optimize=optimize).run(None, inputs)
    for result, expected in zip(results, run_onnxruntime(model, inputs).values(), strict=True):
        np.testing.assert_allclose(result, expected, rtol=1e-4, atol=1e-4, strict=True)


def test_a_fused_gemm():
    gemm = microsoft("FusedGemm", "x w b", transB=1, activation="LeakyRelu", activation_alpha=0.3)
    compare(gemm, {"x": normal(3, 4)}, {"w": normal(5, 4), "b": normal(5)})


def test_quantized_embeddings():
    embed = microsoft("QEmbedLayerNormalization", "ids ids table table table g g - s t s t s z u z u z", "y lengths")
    constants = {"table": whole(np.uint8, 9, 8), "g": whole(np.uint8, 8)}
    compare(embed, {"ids": whole(np.int32, 2, 5, low=0, high=8)}, PARAMETERS | constants)


@pytest.mark.parametrize("parameters", [(2,), (2, 12)])
def test_a_dynamic_lstm_is_the_float_one_of_its_weights(parameters):
    inputs, options = {"x": normal(4, 2, 3)}, {"hidden_size": 3, "direction": "bidirectional"}
    steps, scales = weights(2, 3, 12), abs(normal(*parameters)) / 50
    quantized = microsoft("DynamicQuantizeLSTM", "x w w - - - - - s z s z", **options)
    model = model_of([quantized], inputs, {"w": steps, "s": scales, "z": np.zeros(parameters, np.int8)})
    plain = model_of(
        [node("LSTM", "x w w", **options)], inputs, {"w": (steps * scales.reshape(2, 1, -1)).swapaxes(1, 2)}
    )
    [result] = acl.InferenceSession(model.SerializeToString()).run(None, inputs)
    np.testing.assert_allclose(result, run_onnxruntime(plain.SerializeToString(), inputs)["y"], atol=1e-5)
    np.testing.assert_allclose(result, run_onnxruntime(model.SerializeToString(), inputs)["y"], atol=0.05)
