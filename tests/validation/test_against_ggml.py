"""ggml itself confirms what the references take its operators to mean, and how well it encodes."""

import ctypes
import json
import re
from ctypes import c_bool, c_float, c_int64, c_size_t, c_void_p
from pathlib import Path

import gguf
import numpy as np
import pytest

from arm_compute_py.core.block_formats import BLOCK_FORMATS, type_label
from arm_compute_py.runtime.functions import Cast
from arm_compute_py.validation.blocks import LLAMA_CPP_ERRORS, decode
from arm_compute_py.validation.ggml import read_cases
from arm_compute_py.validation.ggml.elementwise import GATES, UNARY
from arm_compute_py.validation.trial import Trial

llama_cpp = pytest.importorskip("llama_cpp", reason="llama.cpp takes minutes to compile: see `make test-llama`")
GGML = ctypes.CDLL(str(next((Path(llama_cpp.__file__).parent / "lib").glob("libggml-cpu.*"))))
PLAIN_TYPES = {"float32": "F32", "float16": "F16", "bfloat16": "BF16", "int32": "I32", "int64": "I64"}
ROWS_OF_EACH_OPERATOR = 60


def call(name, *arguments, returns=c_void_p):
    function = GGML[f"ggml_{name}"]
    function.restype = returns
    result = function(*arguments)
    return c_void_p(result) if returns is c_void_p else result


def type_of(dtype):
    return gguf.GGMLQuantizationType[PLAIN_TYPES.get(type_label(dtype), type_label(dtype).upper())]


def ggml_encoded(x, name, *, with_importances=False):
    kind, blocks = type_of(BLOCK_FORMATS[name].dtype), BLOCK_FORMATS[name]
    result, ones = np.zeros((len(x), x.shape[1] // blocks.length), blocks.dtype), np.ones(x.shape[1], np.float32)
    importances = ones.ctypes if with_importances or call("quantize_requires_imatrix", kind, returns=c_bool) else None
    call("quantize_chunk", kind, x.ctypes, result.ctypes, *map(c_int64, (0, *x.shape)), importances)
    return result


def error_of(blocks, x):
    return np.sqrt(np.mean(np.square(decode(blocks) - x)))


@pytest.mark.parametrize("name", LLAMA_CPP_ERRORS)
def test_the_listed_errors_are_those_of_ggml(name):
    x = np.random.default_rng(1).uniform(-1, 1, (32, 1024)).astype(np.float32)
    least = min(error_of(ggml_encoded(x, name, with_importances=choice), x) for choice in (False, True))
    assert least == pytest.approx(LLAMA_CPP_ERRORS[name], rel=0.015)


@pytest.mark.parametrize("name", BLOCK_FORMATS)
def test_weights_are_encoded_at_least_as_well_as_by_ggml(name):
    rng = np.random.default_rng(0)
    for x in (rng.normal(size=(32, 1024)).astype(np.float32), rng.standard_t(3, (32, 1024)).astype(np.float32) / 50):
        ours, theirs = error_of(Cast(name)(x), x), error_of(ggml_encoded(x, name), x)
        print(f"{name}: {ours / x.std():.4f} and ggml {theirs / x.std():.4f} of the standard deviation")
        assert ours <= theirs


class InitParameters(ctypes.Structure):
    _fields_ = (("mem_size", c_size_t), ("mem_buffer", c_void_p), ("no_alloc", c_bool))


class Computer:
    """Builds a row's graph as llama.cpp's test does, but over dense copies of its views."""

    def __init__(self, case):
        self.context = call("init", InitParameters(2**28, None, False))
        self.operator, self.text = case.name, case.id

    def number(self, name):
        return int(re.search(rf"\b{name}=(\d+)", self.text)[1])

    def numbers(self, *stems):
        return [self.number(f"{stem}{axis}") for stem in stems for axis in "01"]

    def tensor(self, array):
        shape = decode(array).shape if array.dtype.names else array.shape
        made = self.node("new_tensor", type_of(array.dtype), len(shape), (c_int64 * 4)(*shape[::-1]))
        ctypes.memmove(call("get_data", made), array.tobytes(), array.nbytes)
        return made

    def node(self, name, *arguments):
        return call(name, self.context, *arguments)

    def build(self, x, *others):
        name, tensor, node = self.operator, self.tensor, self.node
        if name in UNARY:
            return node(name.lower(), tensor(x))
        if name in GATES:
            suffix = "_split" if others else "_swapped" * self.number("swapped")
            return node(name.lower() + suffix, *map(tensor, (x, *others)))
        match name:
            case "GET_ROWS":
                return node("get_rows", tensor(x), tensor(others[0]))
            case "GET_ROWS_BACK":
                gradient = decode(others[0]) if others[0].dtype.names else others[0].astype(np.float32)
                return node("get_rows_back", tensor(gradient), tensor(others[1][:, 0]), tensor(x))
            case "SET_ROWS":
                return node("set_rows", tensor(x), tensor(others[1]), tensor(others[0]))
            case "POOL_2D":
                return node(
                    "pool_2d", tensor(x), "avg" in self.text, *self.numbers(*"ks"), *map(c_float, self.numbers("p"))
                )
            case "IM2COL":
                kernel = np.zeros(json.loads(re.search(r"ne_kernel=(.*?])", self.text)[1])[::-1], np.float16)
                is_2d = self.number("is_2d")
                picture = tensor(x if is_2d else x[:, :, 0])
                return node(
                    "im2col", tensor(kernel), picture, *self.numbers(*"spd"), is_2d, int("dst_type=f16" in self.text)
                )
            case "CONV_2D":
                return node(
                    "conv_2d_direct", tensor(others[0]), tensor(x), *self.numbers("stride", "padding", "dilation")
                )
            case "CONV_2D_DW":
                sliding = [self.number(name) for name in ("stride", "padding", "dilation") for _ in "01"]
                return node("conv_2d_dw_direct", tensor(others[0]), tensor(x), *sliding)
        return node(
            "conv_transpose_1d", tensor(others[0][:, :, 0]), tensor(x[0, :, 0]), *map(self.number, ("s0", "p0", "d0"))
        )

    def compute(self, arrays):
        result, graph = self.build(*arrays), self.node("new_graph")
        call("build_forward_expand", graph, result)
        self.node("graph_compute_with_ctx", graph, 1)
        data = ctypes.string_at(call("get_data", result), call("nbytes", result, returns=c_size_t))
        call("free", self.context)
        return data


def is_comparable(case):
    """ggml has its own order of axes for these convolutions, and its own choice of blocks for those rows."""
    searched = case.name == "SET_ROWS" and type_label(case.operands[0].info.dtype) in LLAMA_CPP_ERRORS
    return not searched and "cwhn=1" not in case.id


def test_the_references_agree_with_ggml(shared):
    cases = sorted(
        filter(is_comparable, read_cases(shared / "reference" / "ggml-op-cases.csv")), key=lambda c: c.digest
    )
    for operator in {case.name for case in cases}:
        for case in [case for case in cases if case.name == operator][:ROWS_OF_EACH_OPERATOR]:
            trial = Trial(case, 0)
            [expected] = trial.expected
            dtype = expected.dtype or expected.values.dtype
            result = np.frombuffer(Computer(case).compute(case.function.viewed(trial.arrays)), dtype)
            numbers = decode(result) if dtype.names else result
            with np.errstate(over="ignore"):
                wanted = expected.values.astype(numbers.dtype).astype(float).ravel()
            if operator == "POOL_2D":
                wanted = np.maximum(wanted, np.finfo(np.float32).min)
            # ggml looks some activations up in tables of float16, and rounds a float16 convolution's input.
            rough = 3e-3 * np.max(expected.scale, initial=1) if expected.terms else 0
            if type_label(dtype) == "q8_0":
                rough = 1.01 / 127  # its vectorized encoder breaks ties unlike its reference one
            np.testing.assert_allclose(numbers.astype(float), wanted, 3e-3 * bool(rough), rough, err_msg=case.id)
