"""The other layers that ncnn's converters emit, with their options, against ncnn."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from ncnn_models import checker, floats, int8_weights, layer, optional, param_text, stored, write_model

import arm_compute_py as acl

SHAPES = [(6,), (4, 6), (4, 5, 6), (4, 3, 5, 6)]
small, pads, on = st.integers(1, 3), st.integers(0, 2), st.just(1)
shapes = st.sampled_from(SHAPES)


@pytest.fixture(scope="module")
def check(tmp_path_factory):
    return checker(tmp_path_factory.mktemp("ncnn"))


def uniform(low, high, *shape):
    return np.random.default_rng(4).uniform(low, high, shape).astype(np.float32)


def int8(count):
    return int8_weights(np.random.default_rng(count), count)


def sliding(rank, **keys):
    """Each argument is the strategy and the keys for width, height and depth."""
    return optional(**{f"k{key}": values for values, *own in keys.values() for key in own[:rank]})


def filter_case(data, kind, rank, groups, extra):
    options = data.draw(
        sliding(rank, taps=(small, 1, 11, 21), dilation=(small, 2, 12, 22), stride=(small, 3, 13, 23), bias=(on, 5))
    )
    options = {1: 2} | options | data.draw(optional(k9=st.sampled_from([1, 4]))) | data.draw(extra)
    taps = math.prod(options.get(key, options[1]) for key in (1, 11, 21)[:rank])
    name = kind + "DepthWise" * (groups > 1) + ("1D", "", "3D")[rank - 1]
    return [
        layer(name, "x", "y", options | {0: 2 * groups, 6: 6 * groups * taps} | ({7: groups} if groups > 1 else {}))
    ]


def filter_padding(rank):
    return sliding(rank, before=(pads, 4, 14, 24), after=(pads, 15, 16, 17))


@pytest.mark.parametrize("rank", [1, 2, 3])
@given(groups=small, value=optional(k18=st.just(0.5)), data=st.data())
def test_convolutions(check, rank, groups, value, data):
    padding = filter_padding(rank) | st.sampled_from([{4: -233}, {4: -234}][: 1 if rank == 3 else 2])
    lines = filter_case(data, "Convolution", rank, groups, padding.map(lambda sides: sides | value))
    check(lines, x=(3 * groups, *(7, 8, 9)[-rank:]))


@pytest.mark.parametrize("rank", [1, 2, 3])
@given(groups=small, extra=optional(k18=pads), data=st.data())
def test_deconvolutions(check, rank, groups, extra, data):
    sized = st.sampled_from([{4: same, 25 if rank == 3 else 20: 4} for same in (-233, -234)])
    lines = filter_case(
        data, "Deconvolution", rank, groups, (filter_padding(rank) | sized).map(lambda own: own | extra)
    )
    check(lines, x=(3 * groups, *(5, 6, 7)[-rank:]))


@pytest.mark.parametrize(
    ("kind", "options", "x", "weights"),
    [
        ("Convolution", {19: 1, 4: 1}, (3, 5, 6), (4, 3, 2, 3)),
        ("ConvolutionDepthWise", {19: 1, 7: 2}, (6, 5, 6), (4, 3, 2, 3)),
        ("Convolution1D", {19: 1, 3: 2}, (3, 9), (4, 3, 2)),
        ("Deconvolution", {28: 1, 3: 2}, (3, 5, 6), (3, 4, 2, 3)),
        ("DeconvolutionDepthWise1D", {28: 1, 7: 2}, (6, 5), (6, 2, 3)),
    ],
)
def test_weights_from_blobs(check, kind, options, x, weights):
    check([layer(kind, "x w b", "y", options | {5: 1})], b"", x=x, w=weights, b=(4,))


@pytest.mark.parametrize("rank", [1, 3])
@given(options=optional(k0=on, k4=on, k5=st.integers(0, 3)), data=st.data())
def test_pooling_of_rows_and_volumes(check, rank, options, data):
    options |= data.draw(sliding(rank, size=(st.integers(3, 4), 1, 11, 21), stride=(st.just(2), 2, 12, 22)))
    if options.get(5, 0) < 2:
        options |= data.draw(sliding(rank, before=(on, 3, 13, 23), after=(on, 14, 15, 16), counted=(on, 6)))
    check([layer(f"Pooling{rank}D", "x", "y", {1: 3} | options)], x=(3, *(5, 6, 7)[-rank:]))


@given(small, optional(k0=on), st.lists(st.integers(1, 8), min_size=3, max_size=3))
def test_adaptive_pooling(check, rank, kind, size):
    options = kind | {7: 1} | dict(zip((8, 18, 28)[:rank], size, strict=False))
    check([layer(("Pooling1D", "Pooling", "Pooling3D")[rank - 1], "x", "y", options)], x=(3, *(4, 6, 7)[-rank:]))


@pytest.mark.parametrize("operation", range(11))
@pytest.mark.parametrize("options", [{}, {4: 1}, {1: 0, 3: (0, -1)}, {1: 0, 2: 0.5, 3: (1,), 4: 1}])
def test_reduction(check, operation, options):
    check([layer("Reduction", "x", "y", {0: operation, 5: 1} | options)], x=uniform(0.5, 1.5, 3, 4, 5))


@pytest.mark.parametrize("operation", range(28))
def test_unary_op(check, operation):
    low, high = (1, 4) if operation in (5, 6, 8, 17, 25, 27) else (-0.9, 0.9) if operation in (12, 13, 26) else (-3, 3)
    check([layer("UnaryOp", "x", "y", {0: operation})], x=uniform(low, high, 3, 17))


@pytest.mark.parametrize("operation", [6, 9, 12, 13, 15, 16, 17, 18])
def test_powers_and_remainders(check, operation):
    a = uniform(0.1 if operation < 10 else -3, 3, 3, 17)
    check([layer("BinaryOp", "a b", "y", {0: operation})], a=a, b=np.ascontiguousarray(a[::-1, ::-1]) * 0.7)


ANY_RANK = [
    *((kind, {}, ()) for kind in ("AbsVal", "BNLL", "CELU", "DeepCopy", "ELU", "Erf", "Exp", "GELU", "Mish", "SELU")),
    *((kind, {}, ()) for kind in ("Softplus", "Threshold", "Shrink", "CumulativeSum", "GLU")),
    ("CELU", {0: 0.5}, ()),
    ("CumulativeSum", {0: -1}, ()),
    ("Exp", {0: 2.0, 1: 0.5, 2: 0.25}, ()),
    ("Flip", {0: (-1,)}, ()),
    ("GELU", {0: 1}, ()),
    ("GLU", {0: -1}, ()),
    ("LayerNorm", {0: 6}, (6, 6)),
    ("LayerNorm", {1: 0.1, 2: 0}, ()),
    ("Log", {0: 2.0, 1: 0.5, 2: 5.0}, ()),
    ("Power", {0: 1.5, 1: 0.5, 2: 5.0}, ()),
    ("PReLU", {0: 1}, (1,)),
    ("RMSNorm", {0: 6}, (6,)),
    ("Shrink", {0: 0.25, 1: 0.75}, ()),
    ("Tile", {0: 0, 1: 2}, ()),
    ("Tile", {2: (2, 1, 3)}, ()),
    ("Reshape", {0: -1}, ()),
    ("Reshape", {0: 0, 1: -1}, ()),
    ("Reshape", {0: 3, 1: -1, 11: 1, 2: 2}, ()),
    ("Reshape", {6: '"//(0w,2),*(0h,max(2,1)),-1"'}, ()),
    ("Reshape", {6: "ceil(/(0w,2.5)),-1"}, ()),
    ("Crop", {0: 1, 1: 1, 2: 1, 13: 1, 3: 3, 4: -233, 5: 9, 14: 1, 7: 1}, ()),
    ("Crop", {9: (-4,), 10: (-1,), 11: (-1,)}, ()),
    ("Crop", {9: (1,), 10: (2147483647,), 11: (0,)}, ()),
    ("Crop", {19: '"1"', 20: '"-(0w,2)"', 21: '"-1"'}, ()),
    *(("Padding", {0: 1, 1: 2, 2: 2, 3: 1, 4: kind, 5: 0.5, 7: 1, 8: 2}, ()) for kind in range(3)),
]
PICTURES = [
    ("Bias", {0: 4}, (4,)),
    ("GroupNorm", {0: 2, 1: 4}, (4, 4)),
    ("GroupNorm", {0: 2, 1: 4, 2: 0.1, 3: 0}, ()),
    ("InstanceNorm", {0: 4}, (4, 4)),
    ("LayerNorm", {0: 30}, (30, 30)),
    ("LRN", {1: 3, 2: 0.5, 4: 2.0}, ()),
    ("LRN", {0: 1, 1: 3, 3: 0.5}, ()),
    *(("MVN", {0: divides, 1: across}, ()) for divides in (0, 1) for across in (0, 1)),
    *(("Normalize", {2: 2.0, 3: 4, 9: mode}, (4,)) for mode in range(3)),
    ("Normalize", {0: 1, 1: 1, 3: 1}, (1,)),
    ("Normalize", {0: 1, 3: 4, 4: 0}, (4,)),
    ("Padding", {0: 1, 3: 2, 6: 4}, (4,)),
    ("PixelShuffle", {0: 2}, ()),
    ("PReLU", {0: 4}, (4,)),
]


@pytest.mark.parametrize(("kind", "options", "weights"), ANY_RANK)
def test_layers_of_any_rank(check, kind, options, weights):
    for shape in SHAPES:
        check([layer(kind, "x", "y", options)], stored(*weights), x=shape)


@pytest.mark.parametrize(("kind", "options", "weights"), PICTURES)
def test_layers_of_pictures(check, kind, options, weights):
    check([layer(kind, "x", "y", options)], stored(*weights), x=(4, 5, 6))


@pytest.mark.parametrize("mode", [0, 1])
@pytest.mark.parametrize("kind", ["PixelShuffle", "Reorg", "ShuffleChannel"])
def test_shuffles(check, kind, mode):
    check([layer(kind, "x", "y", {0: 2, 1: mode})], x=(12, 4, 6))


@given(
    sliding(2, taps=(small, 1, 11), dilation=(st.just(2), 2, 12), stride=(small, 3, 13)), filter_padding(2), st.data()
)
def test_patches(check, options, padding, data):
    options = {1: 2} | options | padding
    columns = check([layer("Unfold", "x", "y", options | data.draw(optional(k18=st.just(0.5))))], x=(2, 6, 7))["y"]
    check([layer("Fold", "x", "y", options | {20: 7, 21: 6})], x=columns)


@pytest.mark.parametrize("masks", [{}, {"m": (6, 3, 6)}])
def test_deformable_convolution(check, masks):
    options = {0: 4, 1: 3, 11: 2, 13: 2, 4: 1, 5: 1, 6: 48, 9: 1}
    lines = [layer("DeformableConv2D", " ".join(["x", "o", *masks]), "y", options)]
    check(lines, stored([48], 4), x=(2, 5, 6), o=(12, 3, 6), **masks)


def test_every_permutation(check):
    for shape in SHAPES:
        for order in range(math.factorial(len(shape))):
            check([layer("Permute", "x", "y", {0: order})], x=shape)


@given(shapes, st.sampled_from([{0: (1, -233, -233)}, {0: (-233, 1, -233)}, {2: (1, -1)}]), st.data())
def test_slice(check, shape, parts, data):
    axis = data.draw(st.integers(-len(shape), len(shape) - 1))
    check([layer("Slice", "x", "a b c", parts | {1: axis})], x=shape)


@pytest.mark.parametrize(
    ("kind", "options", "shape"),
    [
        ("Squeeze", {0: 1, 1: 1, 2: 1}, (1, 4, 1)),
        ("Squeeze", {3: (0, -1)}, (1, 4, 1, 2)),
        ("Squeeze", {3: (0, 1)}, (1, 1)),
        ("ExpandDims", {3: (0, -1)}, (3, 4)),
        ("ExpandDims", {3: (1,)}, (3, 4, 2)),
    ],
)
def test_axes_of_one(check, kind, options, shape):
    check([layer(kind, "x", "y", options)], x=shape)


@pytest.mark.parametrize(
    ("kind", "options", "a", "b"),
    [
        ("Crop", {0: 1, 1: 2, 2: 1}, (4, 5, 6), (2, 3, 4)),
        ("Crop", {0: 1, 1: 2}, (4, 5, 6), (3, 4)),
        ("CopyTo", {0: 1, 1: 2, 2: 1}, (4, 5, 6), (2, 3, 4)),
        ("CopyTo", {9: (-4,), 11: (1,)}, (4, 6), (4, 3)),
        ("Reshape", {6: '"1w,-1"'}, (4, 6), (2, 3)),
        ("Scale", {0: -233}, (4, 5, 6), (4,)),
        ("Interp", {0: 2, 5: 1}, (4, 5, 6), (2, 7, 9)),
        ("Interp", {0: 1, 9: '"*(1w,2),+(0h,3)"'}, (4, 5, 6), (2, 7, 9)),
        ("MatMul", {}, (3,), (3,)),
        ("MatMul", {}, (2, 4, 3), (3,)),
        ("MatMul", {0: 1}, (3,), (2, 5, 3)),
        ("MatMul", {0: 1}, (2, 1, 4, 3), (3, 5, 3)),
        *(("GridSample", {0: kind, 1: kind, 2: kind % 2}, (4, 5, 6), (3, 7, 2)) for kind in (1, 2, 3)),
        ("Einsum", {0: tuple(b"ikl,jl->ijk")}, (2, 3, 4), (5, 4)),
        ("GridSample", {3: 1}, (4, 5, 6), (2, 3, 7)),
    ],
)
def test_layers_of_two_blobs(check, kind, options, a, b):
    check([layer(kind, "a b", "y", options)], b"", a=a, b=b)


@pytest.mark.parametrize("kind", [1, 2, 3])
@pytest.mark.parametrize("options", [{1: 2.0, 2: 3.0}, {1: 1.3, 2: 1.6}, {3: 8, 4: 5}, {3: 9, 4: 4, 6: 1}])
def test_interp(check, kind, options):
    for shape in [(3,), (3, 7), (3, 6, 7)]:
        check([layer("Interp", "x", "y", {0: kind} | options)], x=shape)


def test_nearest_pixels_are_found_in_float32(check):
    check([layer("Interp", "x", "y", {0: 1, 3: 4, 4: 46})], x=(2, 2, 14))


@pytest.mark.parametrize(("options", "weights"), [({0: 6}, 6), ({0: 6, 1: 4, 21: 0}, [24]), ({0: 6, 1: 1, 2: 4}, 24)])
def test_memory_data(check, options, weights):
    check([layer("MemoryData", "", "c", options), layer("BinaryOp", "x c", "y")], stored(weights), x=(4, 6))


@given(optional(k0=st.just(0.5), k1=st.just(2.0), k2=on, k3=on, k11=on, k14=on), st.integers(-1, 4), st.data())
def test_gemm(check, options, addend, data):
    shapes = {"a": (3, 4)[:: -1 if 2 in options else 1], "b": (4, 5)[:: -1 if 3 in options else 1]}
    shapes |= {"c": [(1,), (3,), (3, 1), (3, 5), (1, 5)][addend]} if addend >= 0 else {}
    constants = data.draw(st.sampled_from(["", "a", "b", "c", "ac", "bc"]))
    options |= {4 + "abc".index(name): 1 for name in constants} | {7: 3, 8: 5, 9: 4, 10: addend}
    weights = stored(*([math.prod(shapes.pop(name))] for name in constants if name in shapes))
    check([layer("Gemm", " ".join(shapes), "y", options)], weights, **shapes)


@pytest.mark.parametrize("mask", [None, (3, 5), (2, 3, 5)])
def test_attention(check, mask):
    masks, options = ({"m": mask}, {5: 1, 6: 0.25}) if mask else ({}, {})
    names = " ".join(["q", "k", "v", *masks])
    check([layer("SDPA", names, "y", options)], q=(2, 3, 4), k=(1, 5, 4), v=(1, 5, 6), **masks)
    lines = [layer("MultiHeadAttention", names, "y", {0: 8, 1: 2, 2: 48, 3: 4, 4: 7} | options)]
    check(lines, stored([48], 8, [32], 8, [56], 8, [48], 6), q=(3, 6), k=(5, 4), v=(5, 7), **masks)


@pytest.mark.parametrize(("options", "others"), [({}, {}), ({}, {"k": (5, 4)}), ({5: 1}, {"m": (3, 3)})])
def test_attention_that_shares_its_inputs(check, options, others):
    lines = [layer("MultiHeadAttention", " ".join(["q", *others]), "y", {0: 4, 1: 2, 2: 16} | options)]
    check(lines, stored(*[[16], 4] * 4), q=(3, 4), **others)


@pytest.mark.parametrize("interleaved", [0, 1])
def test_rotary_embed(check, interleaved):
    check([layer("RotaryEmbed", "x c s", "y", {0: interleaved})], x=(2, 3, 8), c=(3, 4), s=(3, 4))


def test_embed(check):
    words = np.array([4, 0, 2, 9, -1], np.int32)
    check([layer("Embed", "x", "y", {0: 3, 1: 5, 2: 1, 3: 15})], stored([15], 3), x=words)
    check([layer("Embed", "x", "y", {0: 3, 1: 5, 3: 15, 18: 2})], stored(int8(15), floats(50)), x=words)


@pytest.mark.parametrize("has_states", [False, True])
@pytest.mark.parametrize("direction", [0, 1, 2])
@pytest.mark.parametrize(
    ("kind", "gates", "biases", "units"), [("RNN", 1, 1, 4), ("GRU", 3, 4, 4), ("LSTM", 4, 4, 4), ("LSTM", 4, 4, 6)]
)
def test_recurrent(check, kind, gates, biases, units, direction, has_states):
    count = 2 if direction == 2 else 1
    rows = count * gates * units
    weights = stored([rows * 3], [count * biases * units], [rows * 4], *[[count * 4 * units]] * (units != 4))
    states = ({"h": (count, 4)} | ({"c": (count, units)} if kind == "LSTM" else {})) if has_states else {}
    options = {0: 4, 1: rows * 3, 2: direction} | ({3: units} if units != 4 else {})
    outputs = " ".join(["y", *(f"last_{name}" for name in states)])
    check([layer(kind, " ".join(["x", *states]), outputs, options)], weights, x=(5, 3), **states)


@pytest.mark.parametrize(
    ("kind", "options", "weights"),
    [
        ("Gemm", {3: 1, 5: 1, 8: 5, 9: 4, 18: 2}, (int8(20), floats(200))),
        ("Gemm", {2: 1, 4: 1, 7: 2, 9: 3, 18: 2}, (int8(6), floats(100, 300))),
        ("GRU", {0: 2, 1: 24, 8: 2}, (int8(24), [8], int8(12), floats(*range(100, 340, 20)))),
        ("LSTM", {0: 2, 1: 32, 8: 2}, (int8(32), [8], int8(16), floats(*range(100, 420, 20)))),
        ("MultiHeadAttention", {0: 4, 2: 16, 18: 2}, (*[int8(16), 4] * 4, floats(*range(150, 280, 10)))),
    ],
)
def test_int8_weights_whose_inputs_ncnn_rounds_too(check, kind, options, weights):
    check([layer(kind, "x", "y", options)], stored(*weights), tolerance=0.02, x=(3, 4))


@pytest.mark.parametrize("weights", [int8(24), [24]], ids=["int8", "float32"])
@pytest.mark.parametrize(
    ("kind", "options", "scales"),
    [
        ("Convolution", {0: 3, 1: 2, 11: 1, 4: 1, 6: 24, 8: 2}, (90, 127, 200)),
        ("ConvolutionDepthWise", {0: 4, 1: 3, 11: 2, 6: 24, 7: 4, 8: 1, 9: 2, 10: (0.1,)}, (90, 0, 127, 50)),
        ("ConvolutionDepthWise", {0: 6, 1: 2, 11: 1, 6: 24, 7: 2, 8: 2}, (90,)),
        ("InnerProduct", {0: 1, 2: 24, 8: 2}, (90,)),
    ],
)
def test_int8_layers_round_ties_away_from_zero_and_clamp_to_127(check, kind, options, scales, weights):
    ties = np.array([-300, -2.5, -0.5, 0.5, 2.5, 300, 1.5, -4.5], np.float32).repeat(3).reshape(4, 2, 3) / 4
    check([layer(kind, "x", "y", options)], stored(weights, floats(*scales, 4)), x=ties)


def test_an_int8_blob_between_layers_is_read_by_integer_kernels(check, tmp_path):
    lines = [
        layer("Convolution", "x", "a", {0: 4, 1: 1, 6: 16, 8: 102}),
        layer("Split", "a", "b c"),
        layer("Convolution", "b", "y", {0: 1, 1: 1, 6: 4, 8: 2}),
        layer("Convolution", "c", "z", {0: 1, 1: 1, 6: 4, 8: 2}),
    ]
    weights = stored(int8(16), floats(90, 100, 110, 120, 30, 99.7), int8(4), floats(90, 99.7), int8(4), floats(90, 50))
    check(lines, weights, x=(4, 5, 5))
    path = write_model(tmp_path, param_text([layer("Input", "", "x", {0: 5, 1: 5, 2: 4}), *lines]), weights)
    choices = acl.load(path).plan().choices
    assert [choice.layer for choice in choices if "int8" in choice.variant] == ["to_a", "to_y", "to_z"]


def test_yolov3_detection_output(check):
    mask = tuple(np.array([2, 3, 0, 1], np.float32).view(np.int32).tolist())
    options = {0: 3, 1: 2, 2: 0.4, 3: 0.3, 4: (10.0, 20.0, 25.0, 15.0, 40.0, 30.0, 20.0, 50.0), 6: (33.6, 16.0)}
    for indices in (mask, (2.0, 3.0, 0.0, 1.0)):
        results = check(
            [layer("Yolov3DetectionOutput", "a b", "y", options | {5: indices})], a=(16, 3, 4), b=(16, 6, 8)
        )
        assert len(results["y"]) > 5


@pytest.mark.parametrize("options", [{9: -233, 10: -233}, {7: 0, 8: 1, 9: 40, 10: 30, 11: 9.0, 12: 8.0, 3: 0.3}])
def test_ssd_head(check, options):
    count = 3 * 4 * (3 if 7 in options else 4)
    lines = [
        layer("PriorBox", "x image", "priors", {0: (8.0,), 1: (14.0,), 2: (2.0,), 13: 0.5} | options),
        layer("DetectionOutput", "boxes scores priors", "y", {0: 3, 1: 0.3, 2: 12, 3: 15, 4: 0.3}),
    ]
    scores = np.random.default_rng(5).dirichlet([1, 1, 1], count).astype(np.float32).ravel()
    assert len(check(lines, x=(2, 3, 4), image=(3, 30, 40), boxes=(count * 4,), scores=scores)["y"]) > 5


@pytest.mark.parametrize(
    ("kind", "options", "weights", "info"),
    [
        ("Convolution1D", {0: 2, 1: 1, 6: 6}, ([6],), acl.TensorInfo((3, "width"))),
        ("Convolution3D", {0: 2, 1: 1, 6: 6}, ([6],), acl.TensorInfo((3, "depth", "height", "width"))),
        ("Embed", {0: 2, 1: 3, 3: 6}, ([6],), acl.TensorInfo(("words",), "int32")),
        ("Gemm", {5: 1, 8: 2, 9: 3}, ([6],), acl.TensorInfo(("rows", 3))),
        ("RNN", {0: 2, 1: 6}, ([6], [2], [4]), acl.TensorInfo(("time", 3))),
    ],
)
def test_an_open_input_suits_its_reader(tmp_path, kind, options, weights, info):
    text = param_text([layer("Input", "", "x"), layer(kind, "x", "y", options)])
    assert acl.load(write_model(tmp_path, text, stored(*weights))).inputs == {"x": info}
