"""Each TFLite operator against LiteRT."""

import struct
from dataclasses import replace

import numpy as np
import pytest
from flatbuffers import flexbuffers
from tflite_models import Subgraph, Tensor, assert_agrees, constant, fed, layer, like, options, schema

from arm_compute_py.graph.importers.tflite.node import OPERATORS

SAME, VALID = 0, 1
RELU, RELU_N1_TO_1, RELU6 = 1, 2, 3
rng = np.random.default_rng(0)


def normal(*shape):
    return rng.standard_normal(shape, np.float32)


def x(*shape):
    return fed(normal(*shape))


def positive(*shape):
    return fed(np.abs(normal(*shape)) + 0.1)


def whole(*shape, low=-9, high=9, dtype="int32"):
    return fed(rng.integers(low, high, shape), dtype)


def flags(*shape):
    return fed(rng.random(shape) < 0.5)


def steps(dtype, reach=4.0):
    """The quantization of real numbers up to about that size."""
    scale = reach / 2 ** (np.iinfo(dtype).bits - 1)
    return {"scale": scale, "zero_point": {"uint8": 120, "int8": -3, "int16": 0}[dtype]}


def quantized(dtype, *shape, reach=4.0):
    limits = np.iinfo(dtype)
    return fed(rng.integers(limits.min, limits.max, shape), dtype, **steps(dtype, reach))


def result(dtype, reach):
    return Tensor(dtype, **steps(dtype, reach))


def weights(*shape, axis=None):
    scale = 0.002 if axis is None else rng.uniform(0.001, 0.003, shape[axis]).astype(np.float32)
    return constant(rng.integers(-127, 128, shape), "int8", scale=scale, axis=axis or 0)


def window(kind, padding, stride=(1, 1), activation=0, **others):
    return options(
        kind, padding=padding, strideH=stride[0], strideW=stride[1], fusedActivationFunction=activation, **others
    )


def elementwise():
    unary = "ABS CEIL COS ELU EXP FLOOR HARD_SWISH LOGISTIC NEG RELU RELU6 RELU_0_TO_1 RELU_N1_TO_1 ROUND SIGN SIN"
    for name in [*unary.split(), "SQUARE", "TANH", "ZEROS_LIKE", "LOG_SOFTMAX", "L2_NORMALIZATION"]:
        yield layer(name, [fed(4 * normal(3, 7))])
    for name in ("LOG", "RSQRT", "SQRT"):
        yield layer(name, [positive(3, 7)])
    for name in ("FLOOR_DIV", "FLOOR_MOD", "MAXIMUM", "MINIMUM", "SQUARED_DIFFERENCE"):
        yield layer(name, [x(2, 3, 4), x(3, 1)])
        yield layer(name, [whole(5, 4), fed([3, -3, 2, -7])])
    for name in ("ADD", "SUB", "MUL", "DIV"):
        yield layer(name, [x(2, 1, 4), x(3, 1)], options(name.title(), fusedActivationFunction=RELU_N1_TO_1))
        yield layer(name, [whole(5, 4), [3, -3, 2, -7]], options(name.title(), fusedActivationFunction=RELU6))
    for name in ("EQUAL", "NOT_EQUAL", "LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL"):
        yield layer(name, [whole(9, 4, low=6, dtype="int64"), whole(4, low=6, dtype="int64")], outputs="bool")
    yield layer("LOGICAL_AND", [flags(3, 8), flags(8)])
    yield layer("LOGICAL_OR", [flags(3, 8), flags(8)])
    yield layer("LOGICAL_NOT", [flags(8)])
    yield layer("BITWISE_XOR", [whole(3, 4), whole(4)])
    yield layer("RIGHT_SHIFT", [whole(3, 4, low=-999), whole(4, low=0)])
    yield layer("POW", [positive(3, 4), x(4)])
    yield layer("ATAN2", [fed(np.repeat([-2, -0.0, 0, 1], 4), "float32"), fed([-3, -0.0, 0, 2] * 4)])
    yield layer("PRELU", [x(1, 2, 3, 4), normal(1, 1, 4)])
    yield layer("ADD_N", [x(3, 4), x(3, 4), x(3, 4)])
    yield layer("LEAKY_RELU", [x(9)], options("LeakyRelu", alpha=0.3))
    yield layer("GELU", [x(9)], options("Gelu"))
    yield layer("GELU", [x(9)], options("Gelu", approximate=True))
    yield layer("SELECT", [flags(3), x(3, 3), x(3, 3)], outputs="float32")
    yield layer("SELECT_V2", [flags(3), x(3, 3), x(1)], outputs="float32")
    yield layer("CAST", [fed(9 * normal(9))], outputs="int32")
    yield layer("CAST", [quantized("uint8", 9)], outputs="float32")
    yield layer("BUCKETIZE", [fed([-3, 0, 0.5, 1, 7])], options("Bucketize", boundaries=[0, 1, 1, 5]), "int32")
    yield layer("FAKE_QUANT", [x(40)], options("FakeQuant", min=-1.1, max=1.7, numBits=4))


def products():
    dilated = {"dilationHFactor": 2, "dilationWFactor": 3}
    yield layer("CONV_2D", [x(2, 8, 9, 3), normal(5, 3, 2, 3), normal(5)], window("Conv2D", SAME, (2, 3), RELU6))
    yield layer("CONV_2D", [x(1, 8, 9, 6), normal(4, 3, 2, 3), normal(4)], window("Conv2D", VALID, **dilated))
    depthwise = window("DepthwiseConv2D", SAME, (2, 1), RELU, depthMultiplier=2, **dilated)
    yield layer("DEPTHWISE_CONV_2D", [x(1, 8, 9, 3), normal(1, 3, 2, 6), normal(6)], depthwise)
    for padding, size in ((SAME, (8, 9)), (SAME, (7, 7)), (VALID, (9, 8)), (VALID, (10, 10))):
        operands = [[1, *size, 5], normal(5, 3, 2, 2), x(1, 4, 3, 2), normal(5)]
        yield layer("TRANSPOSE_CONV", operands, window("TransposeConv", padding, (2, 3), RELU))
    for padding, taps, size in ((1, 4, (8, 18)), (2, 3, (9, 18))):
        operands, settings = [x(1, 4, 6, 2), normal(5, taps, 3, 2), normal(5)], struct.pack("3i", padding, 3, 2)
        yield layer("Convolution2DTransposeBias", operands, settings, Tensor(shape=(1, *size, 5)))
    volume = window("Conv3D", SAME, (1, 2), RELU, strideD=2)
    yield layer("CONV_3D", [x(1, 5, 4, 6, 2), normal(3, 2, 3, 2, 4), normal(4)], volume)
    yield layer("CONV_3D_TRANSPOSE", [[1, 5, 4, 6, 3], normal(3, 2, 3, 3, 2), x(1, 3, 4, 3, 2), normal(3)], volume)
    yield layer("FULLY_CONNECTED", [x(2, 3, 4), normal(5, 6), None], options("FullyConnected"))
    kept = options("FullyConnected", keepNumDims=True, fusedActivationFunction=RELU)
    yield layer("FULLY_CONNECTED", [x(2, 3, 4), normal(5, 4), normal(5)], kept)
    yield layer("BATCH_MATMUL", [x(2, 1, 4, 3), x(3, 5, 4)], options("BatchMatMul", adjX=True, adjY=True))


def pictures():
    for name in ("AVERAGE_POOL_2D", "MAX_POOL_2D", "L2_POOL_2D"):
        for padding, activation in ((SAME, 0), (VALID, RELU_N1_TO_1)):
            pool = window("Pool2D", padding, (2, 3), activation, filterHeight=3, filterWidth=2)
            yield layer(name, [x(1, 8, 7, 3)], pool)
    for flag in ({}, {"alignCorners": True}, {"halfPixelCenters": True}):
        for size in ([12, 28], [4, 46], [1, 14]):
            yield layer("RESIZE_BILINEAR", [x(1, 6, 14, 2), size], options("ResizeBilinear", **flag))
            yield layer("RESIZE_NEAREST_NEIGHBOR", [x(1, 6, 14, 2), size], options("ResizeNearestNeighbor", **flag))
    yield layer("DEPTH_TO_SPACE", [x(1, 2, 3, 8)], options("DepthToSpace", blockSize=2))
    yield layer("SPACE_TO_DEPTH", [x(1, 4, 6, 3)], options("SpaceToDepth", blockSize=2))
    yield layer("SPACE_TO_BATCH_ND", [x(2, 3, 5, 2), [2, 3], [[1, 0], [0, 1]]])
    yield layer("SPACE_TO_BATCH_ND", [quantized("int8", 2, 5, 2), [3], [[1, 3]]])
    yield layer("BATCH_TO_SPACE_ND", [x(12, 2, 2, 2), [2, 3], [[1, 0], [0, 1]]])
    yield layer("BATCH_TO_SPACE_ND", [x(6, 3, 2), [3], [[1, 2]]])
    response = options("LocalResponseNormalization", radius=2, bias=1.5, alpha=0.3, beta=0.7)
    yield layer("LOCAL_RESPONSE_NORMALIZATION", [x(1, 2, 3, 8)], response)


def shapes():
    yield layer("RESHAPE", [x(2, 6), fed([3, -1, 2])])
    yield layer("RESHAPE", [x(2, 6)], options("Reshape", newShape=[-1, 4]))
    yield layer("RESHAPE", [x(1, 1)], options("Reshape", newShape=[0]))
    yield layer("SQUEEZE", [x(1, 3, 1, 1)], options("Squeeze", squeezeDims=[-1, 0]))
    yield layer("SQUEEZE", [x(1, 3, 1)], options("Squeeze"))
    yield layer("EXPAND_DIMS", [x(2, 3), -1])
    yield layer("TRANSPOSE", [x(2, 3, 4), [2, 0, 1]])
    yield layer("REVERSE_V2", [x(2, 3, 4), [1, 2]])
    yield layer("SLICE", [x(4, 5, 3), [1, 2, 0], [2, -1, 3]], outputs=Tensor(shape=(2, 3, 3)))
    masks = options("StridedSlice", beginMask=1, shrinkAxisMask=8, ellipsisMask=2, newAxisMask=4)
    yield layer("STRIDED_SLICE", [x(5, 2, 3, 4), [0, 0, 0, -1], [1, 0, 0, 0], [-2, 1, 1, 1]], masks)
    yield layer("STRIDED_SLICE", [x(9), [2], [5], [2]], options("StridedSlice", offset=True))
    yield layer("SPLIT", [-1, x(2, 6)], options("Split", numSplits=3), ["float32"] * 3)
    yield layer("SPLIT_V", [x(7, 2), [1, -1, 2], 0], options("SplitV", numSplits=3), ["float32"] * 3)
    yield layer("CONCATENATION", [x(2, 3), x(2, 1)], options("Concatenation", axis=-1))
    yield layer("PACK", [x(2, 3), x(2, 3)], options("Pack", axis=1, valuesCount=2))
    yield layer("UNPACK", [x(3, 2)], options("Unpack", axis=-1, num=2), ["float32"] * 2)
    yield layer("PAD", [x(2, 3), [[1, 0], [2, 3]]])
    yield layer("PADV2", [x(2, 3), fed([[1, 0], [2, 3]]), 1.5])
    yield layer("MIRROR_PAD", [x(3, 4), [[1, 2], [3, 0]]], options("MirrorPad", mode=0))
    yield layer("MIRROR_PAD", [x(3, 4), [[1, 2], [3, 0]]], options("MirrorPad", mode=1))
    yield layer("DILATE", [x(3, 4), [2, 3], 7.0])
    yield layer("TILE", [x(2, 3), [2, 2]])
    yield layer("BROADCAST_TO", [x(3, 1), [2, 3, 4]])
    yield layer("BROADCAST_ARGS", [fed([3, 1]), [2, 1, 4]])
    yield layer("FILL", [[2, 3], fed(1.5)])
    yield layer("RANGE", [fed(9), 1, -3])
    yield layer("RANGE", [fed(0.5), 2.0, 0.25])
    yield layer("SHAPE", [quantized("int8", 2, 3)], options("Shape", outType=schema.TensorType.INT32), "int32")
    yield layer("RANK", [x(2, 3)], outputs="int32")
    yield layer("BITCAST", [x(3)], outputs="uint8")
    yield layer("BITCAST", [whole(3, 2, dtype="int16")], outputs="int32")


def indexing():
    yield layer("GATHER", [x(2, 5, 3), whole(2, 4, low=0, high=5)], options("Gather", axis=1))
    yield layer("GATHER", [x(2, 3, 5), whole(2, 4, low=0, high=5)], options("Gather", axis=-1, batchDims=-1))
    yield layer("GATHER_ND", [x(4, 4, 3), whole(5, 2, low=0, high=4)])
    for table in (normal(9, 4), weights(9, 4), weights(9, 4, axis=0)):
        yield layer("EMBEDDING_LOOKUP", [whole(5, low=0), table], outputs="float32")
    yield layer("WHERE", [flags(3, 4)], outputs="int64")
    yield layer("ONE_HOT", [fed([[0, -1, 2], [3, 4, 1]]), 4, 2.0, -1.0], options("OneHot", axis=1), "float32")
    yield layer("SCATTER_ND", [fed([[1], [3], [1]]), x(3, 2), [5, 2]], outputs="float32")
    yield layer("SPARSE_TO_DENSE", [fed([[0, 1], [2, 2]]), [3, 4], x(2), 9.0], options("SparseToDense"), "float32")
    yield layer("SEGMENT_SUM", [x(4, 3), fed([0, 0, 1, 2])])
    for kind in ("SUM", "PROD", "MAX", "MIN"):
        yield layer(f"UNSORTED_SEGMENT_{kind}", [x(5, 3), fed([2, 0, -1, 2, 0]), 4])
    yield layer("DYNAMIC_UPDATE_SLICE", [x(2, 6, 5), x(2, 2, 3), fed([1, 3, 9])])
    yield layer("REVERSE_SEQUENCE", [x(2, 3, 5), fed([2, 5, 0])], options("ReverseSequence", seqDim=2, batchDim=1))
    yield layer("MATRIX_DIAG", [x(2, 3)])
    yield layer("MATRIX_SET_DIAG", [x(2, 3, 4), x(2, 3)])
    yield layer("MATRIX_SET_DIAG", [x(4, 3), x(3)])


def reductions():
    for name in ("MEAN", "SUM", "REDUCE_MAX", "REDUCE_MIN", "REDUCE_PROD"):
        yield layer(name, [x(2, 3, 4), [0, -1, 2]], options("Reducer", keepDims=True))
        yield layer(name, [whole(2, 3, 4, dtype="int64"), 1], options("Reducer"))
    yield layer("SUM", [x(2, 3), constant([], "int32")], options("Reducer"))
    yield layer("REDUCE_ALL", [flags(9, 2), [1]], options("Reducer"))
    yield layer("REDUCE_ANY", [flags(9, 2), [1]], options("Reducer"))
    yield layer("ARG_MAX", [quantized("int8", 3, 5), -1], options("ArgMax", outputType=4), "int64")
    yield layer("ARG_MIN", [whole(9, 5), [0]], options("ArgMin", outputType=2), "int32")
    yield layer("CUMSUM", [x(3, 5), 1], options("Cumsum", exclusive=True, reverse=True))
    yield layer("SOFTMAX", [x(3, 5)], options("Softmax", beta=0.7))
    yield layer("TOPK_V2", [x(3, 9), 4], outputs=["float32", "int32"])
    yield layer("UNIQUE", [whole(20)], options("Unique"), ["int32", "int32"])


def detection():
    corners = rng.random((30, 2), np.float32)
    boxes, scores = fed(np.hstack([corners, corners + 0.5])), fed(rng.random(30, np.float32))
    yield layer("NON_MAX_SUPPRESSION_V4", [boxes, scores, 20, 0.3, 0.2], outputs=["int32", "int32"])
    yield layer("NON_MAX_SUPPRESSION_V5", [boxes, scores, 20, 0.3, 0.2, 0.0], outputs=["int32", "float32", "int32"])
    settings = {"num_classes": 3, "max_detections": 4, "max_classes_per_detection": 1, "nms_score_threshold": 0.1}
    settings |= {"nms_iou_threshold": 0.4, "y_scale": 10.0, "x_scale": 8.0, "h_scale": 5.0, "w_scale": 4}
    operands = [x(1, 30, 4), fed(rng.random((1, 30, 4), np.float32)), boxes.array]
    for more in ({}, {"use_regular_nms": True, "detections_per_class": 2}):
        yield layer("TFLite_Detection_PostProcess", operands, flexbuffers.Dumps(settings | more), ["float32"] * 4)


def quantized_filter(name, source, shape, axis, table):
    kernel = weights(*shape, axis=axis)
    if source.type == "uint8":
        kernel = constant(rng.integers(0, 256, shape), "uint8", scale=0.002, zero_point=131)
    bias_type = "int64" if source.type == "int16" else "int32"
    scale = np.float32(source.scale) * np.float32(kernel.scale)
    bias = constant(np.rint(normal(shape[axis]) / scale), bias_type, scale=scale)
    operands = [[1, 10, 12, 4], kernel, source, bias] if name == "TRANSPOSE_CONV" else [source, kernel, bias]
    return layer(name, operands, table, result(source.type, 6))


def quantized_layers(dtype):
    def picture():
        return quantized(dtype, 1, 5, 6, 4)

    yield quantized_filter("CONV_2D", picture(), (5, 3, 3, 4), 0, window("Conv2D", SAME, (2, 1), RELU))
    yield quantized_filter("DEPTHWISE_CONV_2D", picture(), (1, 3, 3, 8), 3, window("DepthwiseConv2D", SAME))
    yield quantized_filter("TRANSPOSE_CONV", picture(), (4, 3, 3, 4), 0, window("TransposeConv", SAME, (2, 2)))
    yield quantized_filter("FULLY_CONNECTED", picture(), (7, 24), 0, options("FullyConnected"))
    for name in ("ADD", "SUB", "MUL"):
        table = options(name.title(), **({} if name == "MUL" else {"potScaleInt16": False}))
        yield layer(name, [picture(), quantized(dtype, 4, reach=3)], table, result(dtype, 7))
    for name in ("AVERAGE_POOL_2D", "MAX_POOL_2D"):
        yield layer(name, [picture()], window("Pool2D", SAME, (2, 2), RELU, filterHeight=3, filterWidth=2))
    yield layer("MEAN", [picture(), [1]], options("Reducer"), result(dtype, 3))
    yield layer("RELU6", [picture()], outputs=result(dtype, 3))
    yield layer("PAD", [picture(), [[0, 0], [1, 1], [0, 2], [0, 0]]])
    yield layer("PADV2", [quantized(dtype, 2, 3), [[1, 1], [0, 2]], constant([77], dtype, **steps(dtype))])
    yield layer("CONCATENATION", [picture(), picture()], options("Concatenation", axis=3))
    yield layer("RESHAPE", [picture(), [-1]], outputs=result(dtype, 9))
    yield layer("RESIZE_NEAREST_NEIGHBOR", [picture(), [10, 9]], options("ResizeNearestNeighbor"))
    yield layer("TILE", [quantized(dtype, 4, 5), [2, 1]]) if dtype != "int16" else layer("ABS", [picture()])
    yield layer("SPLIT", [3, picture()], options("Split", numSplits=2), [result(dtype, 4), result(dtype, 4)])
    yield layer("QUANTIZE", [x(40)], outputs=result(dtype, 2))
    yield layer("QUANTIZE", [picture()], outputs=result("int8", 3))
    yield layer("DEQUANTIZE", [picture()], outputs="float32")
    if dtype != "int16":
        probabilities = Tensor(dtype, scale=1 / 256, zero_point=int(np.iinfo(dtype).min))
        yield layer("SOFTMAX", [picture()], options("Softmax", beta=1.0), probabilities)
        yield layer("LOGISTIC", [picture()], outputs=probabilities)
        yield layer("HARD_SWISH", [picture()], outputs=result(dtype, 4))
        yield layer("RESIZE_BILINEAR", [picture(), [10, 9]], options("ResizeBilinear", halfPixelCenters=True))
        yield layer("GREATER", [picture(), picture()], outputs="bool")
    if dtype == "uint8":
        yield layer("CONCATENATION", [picture(), quantized(dtype, 1, 5, 6, 4, reach=2)], options("Concatenation"))
    else:
        operands = [quantized(dtype, 2, 3, 4), quantized(dtype, 2, 4, 5, reach=1)]
        yield layer("BATCH_MATMUL", operands, options("BatchMatMul"), result(dtype, 8))


FAMILIES = (elementwise, products, pictures, shapes, indexing, reductions, detection)
CASES = [case for family in FAMILIES for case in family()]
CASES += [case for dtype in ("uint8", "int8", "int16") for case in quantized_layers(dtype)]


def case_name(case):
    return f"{case.operator}-{case.outputs[0].type}"


@pytest.mark.parametrize("case", CASES, ids=case_name)
def test_agrees_with_litert(tmp_path, case):
    assert_agrees(tmp_path, case)


def test_every_operator_has_a_case():
    spectral = {"RFFT2D", "REAL", "IMAG", "COMPLEX_ABS"}
    nesting = {"IF", "WHILE", "STABLEHLO_COMPOSITE", "CALL_ONCE", "VAR_HANDLE", "READ_VARIABLE", "ASSIGN_VARIABLE"}
    recurrent = {name for name in OPERATORS if name.endswith(("LSTM", "RNN", "SVDF"))}
    assert OPERATORS.keys() - {case.operator for case in CASES} == spectral | nesting | recurrent | {"DENSIFY"}


@pytest.mark.parametrize(("part", "lengths"), [("REAL", [1, 16]), ("IMAG", [4, 8]), ("COMPLEX_ABS", [2, 32])])
def test_spectra(tmp_path, part, lengths):
    transform = layer("RFFT2D", [x(2, 3, 12), lengths], outputs="complex64")
    reshape = layer("RESHAPE", [*transform.outputs, [2, -1]])
    assert_agrees(tmp_path, Subgraph([transform, reshape, layer(part, reshape.outputs, outputs="float32")]))


def as_uint8(tensor):
    return replace(tensor, type="uint8", array=tensor.array.view(np.uint8))


@pytest.mark.parametrize(
    "case",
    [
        layer("FULLY_CONNECTED", [x(3, 16), weights(5, 16), normal(5)], options("FullyConnected")),
        layer("FULLY_CONNECTED", [x(3, 16), as_uint8(weights(5, 16)), normal(5)], options("FullyConnected")),
        layer("CONV_2D", [x(1, 4, 4, 3), weights(5, 2, 2, 3, axis=0), normal(5)], window("Conv2D", SAME)),
        layer(
            "DEPTHWISE_CONV_2D",
            [x(1, 4, 4, 3), weights(1, 3, 3, 3, axis=3), normal(3)],
            window("DepthwiseConv2D", SAME),
        ),
        layer("BATCH_MATMUL", [x(2, 3, 16), weights(16, 4)], options("BatchMatMul")),
    ],
    ids=case_name,
)
def test_hybrid_weights(tmp_path, case):
    """LiteRT rounds the activations to 8 bits, which we do not."""
    assert_agrees(tmp_path, case, tolerance=0.02)


@pytest.mark.parametrize(
    ("operator", "stored"),
    [
        ("DEQUANTIZE", constant(normal(3, 5), "float16")),
        ("DEQUANTIZE", weights(3, 5, axis=1)),
        ("DEQUANTIZE", Tensor("int4", (3, 5), rng.integers(0, 256, 8, np.uint8), scale=0.5)),
        ("DEQUANTIZE", Tensor("uint4", (3, 5), rng.integers(0, 256, 8, np.uint8), scale=0.5, zero_point=7)),
        ("DEQUANTIZE", Tensor("int2", (3, 5), rng.integers(0, 256, 4, np.uint8), scale=0.5)),
        ("CAST", Tensor("bfloat16", (3, 5), normal(3, 5).view(np.uint16)[:, 1::2])),
    ],
)
def test_narrow_constants_are_widened_once(tmp_path, operator, stored):
    widen = layer(operator, [stored], outputs="float32")
    network = assert_agrees(tmp_path, Subgraph([widen, layer("MUL", [x(3, 5), *widen.outputs])]))
    assert len(network.model.nodes) == 1


@pytest.mark.parametrize("block", [1, 4])
def test_sparse_weights(tmp_path, block):
    kept = rng.random((6, 8 // block)) < 0.4
    segments, indices = schema.Int32VectorT(), schema.Uint8VectorT()
    segments.values, indices.values = [0, *kept.sum(axis=1).cumsum()], kept.nonzero()[1].tolist()
    rows, columns, inner = (schema.DimensionMetadataT() for _ in range(3))
    rows.denseSize, columns.format, inner.denseSize = 6, schema.DimensionType.SPARSE_CSR, block
    columns.arraySegments, columns.arraySegmentsType = segments, schema.SparseIndexVector.Int32Vector
    columns.arrayIndices, columns.arrayIndicesType = indices, schema.SparseIndexVector.Uint8Vector
    sparsity, levels = schema.SparsityParametersT(), 2 + (block > 1)
    sparsity.traversalOrder, sparsity.dimMetadata = [0, 1, 2][:levels], [rows, columns, inner][:levels]
    sparsity.blockMap = [1] * (block > 1)
    stored = Tensor("float32", (6, 8), normal(kept.sum() * block), fields={"sparsity": sparsity})

    densify = layer("DENSIFY", [stored], outputs=like(stored, fields={}))
    assert_agrees(tmp_path, Subgraph([densify, layer("MUL", [x(6, 8), *densify.outputs])]))
    assert_agrees(tmp_path, layer("FULLY_CONNECTED", [x(2, 8), stored, normal(6)], options("FullyConnected")))


def unary_subgraph(operator):
    source = Tensor(shape=(3,))
    return Subgraph([layer(operator, [source])], [source])


@pytest.mark.parametrize("condition", [True, False])
def test_if(tmp_path, condition):
    branch = layer("IF", [fed([condition]), x(3)], options("If", thenSubgraphIndex=1, elseSubgraphIndex=2), "float32")
    assert_agrees(tmp_path, branch, unary_subgraph("EXP"), unary_subgraph("NEG"))


@pytest.mark.parametrize("start", [0, 9])
def test_while(tmp_path, start):
    operands = [constant(normal(3, 3)), fed(start), x(1, 3)]
    loop = layer("WHILE", operands, options("While", condSubgraphIndex=1, bodySubgraphIndex=2), [*map(like, operands)])
    seen = [*map(like, operands)]
    condition = Subgraph([layer("LESS", [seen[1], 4], outputs="bool")], seen)
    matrix, count, row = map(like, operands)
    layers = [layer("ADD", [count, 1]), layer("FULLY_CONNECTED", [row, matrix, None], options("FullyConnected"))]
    body = Subgraph(layers, [matrix, count, row], [matrix, *layers[0].outputs, *layers[1].outputs])
    assert_agrees(tmp_path, loop, condition, body)


def test_a_composite_is_its_decomposition(tmp_path):
    table = options("StableHLOComposite", name="any.name", decompositionSubgraphIndex=1, compositeAttributes=[0])
    assert_agrees(tmp_path, layer("STABLEHLO_COMPOSITE", [x(3)], table), unary_subgraph("EXP"))
