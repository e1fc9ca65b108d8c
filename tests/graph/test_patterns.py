"""The passes that find a layer in its exported pieces: what they find, and that the answer stays ONNX Runtime's."""

import math

import numpy as np
import pytest
from onnx_models import model_of, node, normal, run_onnxruntime

import arm_compute_py as acl

NUMBERS = {"half": 0.5, "one": 1, "two": 2, "three": 3, "six": 6, "zero": 0, "root2": math.sqrt(2), "near": 1.4}
NUMBERS |= {"cubic": 0.044715, "slope": math.sqrt(2 / math.pi), "epsilon": 1e-3}
CONSTANTS = {name: np.float32(value) for name, value in NUMBERS.items()}
CONSTANTS |= {"last": np.array([-1]), "second": np.array([1]), "gamma": normal(6), "beta": normal(6, seed=1)}
CONSTANTS |= {f"w{index}": normal(6, 6, seed=index) for index in range(3)}


def formula(text, **attributes):
    """Lines such as "a = Add x one". Attributes go to every node of the operator that they are named after."""
    lines = (line.split(maxsplit=3) for line in text.split(";"))
    return [node(operator, inputs, name, **attributes.get(operator, {})) for name, _, operator, inputs in lines]


def layers_after_passes(nodes, **shapes):
    inputs = {
        name: 2 * normal(*shape, seed=seed) for seed, (name, shape) in enumerate((shapes or {"x": (2, 5, 6)}).items())
    }
    model = model_of(nodes, inputs, CONSTANTS).SerializeToString()
    sessions = [acl.InferenceSession(model, optimize=optimize) for optimize in (True, False)]
    for session in sessions:
        np.testing.assert_allclose(
            session.run(None, inputs)[0], run_onnxruntime(model, inputs)["y"], rtol=1e-4, atol=1e-4, strict=True
        )
    functions = [layer.function for layer in sessions[0].network.model.nodes]
    return [getattr(function, "kind", type(function).__name__) for function in functions]


ERF = "a = Div x root2; b = Erf a; c = Add b one; "
CENTRED = "m = ReduceMean x last; d = Sub x m; "
ROOT = "v = ReduceMean q last; e = Add v epsilon; r = Sqrt e; "


@pytest.mark.parametrize(
    ("text", "found"),
    [
        (ERF + "d = Mul x c; y = Mul d half", "gelu"),
        (ERF + "d = Mul half x; y = Mul c d", "gelu"),
        (ERF + "d = Div c two; y = Mul x d", "gelu"),
        (
            "a = Pow x three; b = Mul cubic a; c = Add x b; d = Mul slope c; e = Tanh d; "
            "f = Add one e; g = Mul x half; y = Mul g f",
            "gelu_tanh",
        ),
        ("a = Sigmoid x; y = Mul x a", "swish"),
        ("a = Mul x near; b = Sigmoid a; y = Mul b x", "swish"),
        ("a = HardSigmoid x; y = Mul x a", "hard_swish"),
        ("a = Add x three; b = Clip a zero six; c = Mul x b; y = Div c six", "hard_swish"),
        (CENTRED + "q = Pow d two; " + ROOT + "n = Div d r; s = Mul n gamma; y = Add s beta", "LayerNorm"),
        (CENTRED + "q = Mul d d; " + ROOT + "y = Div d r", "LayerNorm"),
        ("q = Pow x two; " + ROOT + "i = Div one r; n = Mul x i; y = Mul gamma n", "RMSNorm"),
        ("p = MatMul x w0; y = Add beta p", "FullyConnectedLayer"),
    ],
)
def test_found(text, found):
    assert layers_after_passes(formula(text)) == [found]


@pytest.mark.parametrize(
    "text",
    [
        "a = Div x near; b = Erf a; c = Add b one; d = Mul x c; y = Mul d half",
        ERF + "n = Neg x; d = Mul n c; y = Mul d half",
        "a = Add x three; b = Clip a zero three; c = Mul x b; y = Div c six",
        "m = ReduceMean x second; d = Sub x m; q = Pow d two; " + ROOT + "y = Div d r",
    ],
)
def test_near_misses_are_left(text):
    assert not {"gelu", "hard_swish", "LayerNorm"} & set(layers_after_passes(formula(text)))


def test_a_piece_that_something_else_reads_is_still_computed():
    assert layers_after_passes(formula("a = Sigmoid x; b = Mul x a; y = Sub a b")) == ["logistic", "swish", "Sub"]


@pytest.mark.parametrize("axis", [-1, 1])
@pytest.mark.parametrize(
    "shapes",
    [
        {"q": (2, 3, 4, 5), "k": (2, 3, 5, 6), "v": (2, 3, 6, 7), "mask": (2, 1, 1, 6)},
        {"q": (3, 4, 5), "k": (3, 5, 6), "v": (3, 6, 7), "mask": (4, 1)},
        {"q": (4, 5), "k": (5, 6), "v": (6, 7), "mask": (1,)},
        {"q": (2, 3, 4, 5), "k": (5, 6), "v": (3, 6, 7), "mask": (6,)},
        {"q": (4, 5), "k": (5, 6), "v": (6, 7), "mask": (2, 1, 6)},
    ],
)
def test_attention_of_any_shapes(shapes, axis):
    text = "s = MatMul q k; t = Div s three; u = Add mask t; p = Softmax u; y = MatMul p v"
    assert layers_after_passes(formula(text, Softmax={"axis": axis}), **shapes) == ["FoundAttention"]


def test_projections_of_one_input_become_one_product():
    text = "".join(f"p{index} = MatMul x w{index}; b{index} = Add p{index} beta; " for index in range(3))
    layers = layers_after_passes(formula(text + "y = Concat b2 b0 b1", Concat={"axis": 0}))
    assert layers == ["FullyConnectedLayer", "Split", "ConcatenateLayer"]
