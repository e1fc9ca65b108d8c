"""Control flow, shapes that vary or depend on the data, functions, users' operators, and the limits."""

import pickle
from dataclasses import dataclass

import numpy as np
import onnx
import onnxruntime
import pytest
from ncnn_models import input_layer, layer, param_text, write_model
from numpy.testing import assert_allclose, assert_array_equal
from onnx import TensorProto, helper
from onnx_models import make_model, model_of, node, normal, run_onnxruntime, save

import arm_compute_py as acl
from arm_compute_py import backend
from arm_compute_py.graph import network, stages
from arm_compute_py.runtime import CustomFunction
from arm_compute_py.runtime.functions import ActivationLayer
from arm_compute_py.runtime.planner import CommandPlanner

TYPES = {"i": TensorProto.INT64, "go": TensorProto.BOOL, "more": TensorProto.BOOL}


def body(inputs, outputs, *nodes):
    def described(names):
        return [
            helper.make_tensor_value_info(name, TYPES.get(name, TensorProto.FLOAT), () if name in TYPES else None)
            for name in names.split()
        ]

    return helper.make_graph(nodes, "body", described(inputs), described(outputs))


def agree(nodes, feeds, constants=None, **options):
    """On each of several inputs in turn, whose extents are all symbolic."""
    model = model_of(nodes, feeds[0], constants, symbolic=True).SerializeToString()
    session = acl.InferenceSession(model, **options)
    for inputs in feeds * 2:
        for result, expected in zip(session.run(None, inputs), run_onnxruntime(model, inputs).values(), strict=True):
            assert_allclose(result, expected, rtol=1e-4, atol=1e-5, strict=True)
    return session.network


def test_branches_of_different_shapes(context):
    same, negated = body("", "same", node("Identity", "x", "same")), body("", "c", node("Neg", "doubled", "c"))
    inner = node("If", "flag", "b", then_branch=same, else_branch=negated)
    nodes = [
        node("Add", "x x", "doubled"),
        node("ReduceSum", "x", "total", keepdims=0),
        node("Greater", "total zero", "positive"),
        node(
            "If",
            "positive",
            "z",
            then_branch=body("", "a", node("MatMul", "doubled w", "a")),
            else_branch=body("", "b", inner),
        ),
        node("Tanh", "z"),
    ]
    feeds = [{"x": sign * abs(normal(rows, 3)), "flag": np.array(rows == 2)} for sign in (1, -1) for rows in (1, 2)]
    loaded = agree(nodes, feeds, {"zero": np.float32(0), "w": normal(3, 5)}, context=context)
    assert_array_equal(pickle.loads(pickle.dumps(loaded)).run(feeds[0])["y"], loaded.run(feeds[0])["y"])
    assert len(loaded.prepare_all(feeds[0])) == 2
    with pytest.raises(acl.Error, match="layer 'z' depends on the data"):
        loaded.plan([(1, 3), ()])


def test_a_loop_whose_state_grows_until_the_data_stops_it():
    step = body(
        "i go state",
        "more longer total",
        node("Mul", "x w", "term"),
        node("Concat", "state term", "longer", axis=0),
        node("ReduceSum", "longer", "total", keepdims=0),
        node("Less", "total bound", "more"),
    )
    feeds = [
        {"x": np.ones(2, np.float32), "trips": np.array(trips), "bound": np.array(bound, np.float32)}
        for trips, bound in [(9, 7), (2, 99), (1, 0)]
    ]
    agree(
        [node("Loop", "trips start x", "y totals", body=step)], feeds, {"w": np.float32(1.5), "start": np.array(True)}
    )


def test_a_scan_along_other_axes_and_backwards():
    step = body("state row", "total doubled", node("Add", "state row", "total"), node("Add", "total total", "doubled"))
    options = {
        "scan_input_axes": [1],
        "scan_input_directions": [1],
        "scan_output_axes": [-1],
        "scan_output_directions": [1],
    }
    scan = node("Scan", "first x", "last y", body=step, num_scan_inputs=1, **options)
    agree([scan], [{"first": normal(2), "x": normal(2, steps)} for steps in (1, 4)])


def test_what_is_computed_from_tensors_whose_lengths_depend_on_the_data(context):
    nodes = [
        node("Greater", "x zero", "positive"),
        node("NonZero", "positive", "places"),
        node("Transpose", "places", "rows"),
        node("GatherND", "x rows", "kept"),
        node("Ceil", "kept", "whole"),
        node("Unique", "whole", "y firsts inverse counts", sorted=0),
    ]
    agree(nodes, [{"x": 2 * normal(3, 4, seed=seed)} for seed in range(2)], {"zero": np.float32(0)}, context=context)


def test_nothing_is_found():
    nodes = [node("NonZero", "x", "places"), node("Shape", "places", "shape"), node("ReduceProd", "shape")]
    agree(nodes, [{"x": np.zeros((2, 3), np.float32)}, {"x": np.zeros((0, 3), np.float32)}, {"x": normal(2, 3)}])


def test_plans_are_cached_by_the_values_of_shapes_and_stay_bounded(monkeypatch):
    monkeypatch.setattr(stages, "CACHED_LATER_STAGES", 4)
    feeds = [{"x": normal(12), "shape": np.array([rows, -1])} for rows in (1, 2, 3, 4, 6)]
    loaded = agree([node("Reshape", "x shape", "rows"), node("Softmax", "rows")], feeds)
    plans = [loaded.prepare(inputs)[0] for inputs in (feeds[0], *feeds, feeds[0])]
    assert plans[0] is plans[1]
    assert len(set(plans)) == 6
    with pytest.raises(acl.Error, match=r"Reshape 'rows': cannot reshape \(12,\)"):
        loaded.run({"x": normal(12), "shape": np.array([5, -1])})


def test_arithmetic_on_shapes_runs_no_kernel():
    nodes = [
        node("Shape", "x", "shape"),
        node("Gather", "shape one", "width"),
        node("Div", "width two", "half"),
        node("Unsqueeze", "half zeros", "halves"),
        node("Concat", "rest halves", "target", axis=0),
        node("Reshape", "x target", "z"),
        node("Relu", "z"),
    ]
    constants = {"one": np.array(1), "two": np.array(2), "zeros": np.array([0]), "rest": np.array([-1])}
    loaded = agree(nodes, [{"x": normal(3, width)} for width in (4, 6)], constants)
    assert [choice.variant for choice in loaded.plan([(3, 8)]).choices] == ["elementwise"]


@pytest.mark.parametrize("axes", [(0, 1), (1, 0)])
def test_a_reshape_that_is_spelled_from_its_own_input(axes):
    nodes = [node("Shape", "x", "shape")]
    for axis in axes:
        nodes += [
            node("Gather", f"shape at{axis}", f"extent{axis}"),
            node("Unsqueeze", f"extent{axis} zeros", f"part{axis}"),
        ]
    nodes += [node("Concat", "part{} part{} rest".format(*axes), "target", axis=0), node("Reshape", "x target")]
    constants = {"at0": np.array(0), "at1": np.array(1), "zeros": np.array([0]), "rest": np.array([-1])}
    loaded = agree(nodes, [{"x": normal(2, 3, 4)}], constants)
    assert (len(loaded.model.nodes) == 1) == (axes == (0, 1))


def test_weights_are_packed_once_however_many_sizes_are_seen(monkeypatch):
    nodes = [
        node("Conv", "x w", "z", pads=(1, 1, 1, 1)),
        node("Conv", "z v", group=8),
    ]
    model = model_of(
        nodes, {"x": normal(1, 3, 9, 9)}, {"w": normal(8, 3, 3, 3), "v": normal(8, 1, 3, 3)}, symbolic=True
    )
    loaded = backend.prepare(model, context=acl.Context(variants=["folded_gemm", "depthwise"])).network
    loaded.run(normal(1, 3, 9, 9))
    monkeypatch.setattr(CommandPlanner, "_pack_now", lambda *details: pytest.fail("packed again"))
    for side in range(10, 12 + network.CACHED_PLANS):
        assert loaded.run(normal(1, 3, side, side))["y"].shape == (1, 8, side - 2, side - 2)


def test_single_frames_with_their_state_equal_one_long_call():
    inputs = {"x": normal(20, 2, 5), "h": normal(1, 2, 33), "c": normal(1, 2, 33, seed=1)}
    constants = {"w": normal(1, 132, 5) / 3, "r": normal(1, 132, 33) / 6, "b": normal(1, 264)}
    loaded = agree([node("LSTM", "x w r b - h c", "y last cell", hidden_size=33)], [inputs], constants)
    state = {"last": inputs["h"], "cell": inputs["c"]}
    for frame, expected in zip(inputs["x"], loaded.run(inputs)["y"], strict=True):
        state = loaded.run({"x": frame[None], "h": state["last"], "c": state["cell"]})
        assert_allclose(state["y"][0], expected, atol=1e-5)


def with_functions(nodes, *functions):
    model = make_model(nodes, {"x": (2, 3)})
    model.opset_import.append(helper.make_opsetid("own", 1))
    model.functions.extend(functions)
    return model


def function(name, inputs, *nodes, **options):
    opsets = [helper.make_opsetid("", 21), helper.make_opsetid("own", 1)]
    return helper.make_function("own", name, inputs.split(), ["y"], nodes, opsets, **options)


def test_functions_with_attributes_defaults_and_inputs_left_out():
    leaky = node("LeakyRelu", "x", "z")
    leaky.attribute.append(helper.make_attribute_ref("alpha", onnx.AttributeProto.FLOAT))
    leaky.attribute[0].ref_attr_name = "slope"
    inner = function(
        "Inner", "x low", leaky, node("Clip", "z low"), attribute_protos=[helper.make_attribute("slope", 0.5)]
    )
    outer = function("Outer", "x", node("Inner", "x", "z", domain="own"), node("Inner", "z", domain="own", slope=3.0))
    x = normal(2, 3)
    [y] = backend.run_model(with_functions([node("Outer", "x", "z", domain="own"), node("Neg", "z")], inner, outer), x)
    assert_allclose(y, -np.where(x < 0, 1.5 * x, x), rtol=1e-6)


def test_functions_that_never_end_or_multiply_are_refused():
    with pytest.raises(acl.Error, match="a function calls itself"):
        backend.prepare(
            with_functions([node("F", "x", domain="own")], function("F", "x", node("F", "x", domain="own")))
        )
    calls = [[node(f"F{level + 1}", "x", f"y{'z' * index}", domain="own") for index in range(10)] for level in range(9)]
    levels = [function(f"F{level}", "x", *nodes) for level, nodes in enumerate([*calls, [node("Relu", "x")]])]
    with pytest.raises(acl.Error, match="limit of 1,048,576 nodes"):
        backend.prepare(with_functions([node("F0", "x", domain="own")], *levels))


def test_graphs_that_nest_too_deep_are_refused():
    inner = node("Relu", "x", "y0")
    for level in range(25):
        inner = node("If", "flag", f"y{level + 1}", then_branch=body("", f"y{level}", inner), else_branch=body("", "x"))
    with pytest.raises(acl.Error, match="nest past the limit of 24"):
        backend.prepare(make_model([inner], {"x": (2,)}, {"flag": np.array(True)}))


def test_a_loop_that_never_ends(monkeypatch):
    monkeypatch.setattr("arm_compute_py.graph.importers.functions.control.MAX_ITERATIONS", 50)
    loop = node("Loop", "- - x", body=body("i go state", "go state"))
    with pytest.raises(acl.Error, match="not ended within the limit of 50"):
        backend.run_model(make_model([loop], {"x": (2,)}), normal(2))


@pytest.mark.parametrize("elements", [2**38, 2**37 - 1])
@pytest.mark.parametrize("claim", ["input", "initializer", "Expand", "ConstantOfShape"])
def test_a_file_that_claims_a_huge_tensor(claim, elements):
    first = {"Expand": node("Expand", "x shape", "z"), "ConstantOfShape": node("ConstantOfShape", "shape", "z")}
    nodes = [first.get(claim, node("Add", "x w", "z")), node("Exp", "z")]
    model = make_model(
        nodes, {"x": (elements if claim == "input" else 1,)}, {"w": normal(1), "shape": np.array([elements])}
    )
    if claim == "initializer":
        model.graph.initializer[0].dims[0] = elements
    with pytest.raises(acl.Error, match=r"over the limit|cannot be read"):
        backend.prepare(model)


@dataclass(frozen=True, kw_only=True)
class Rotate(CustomFunction):
    places: int

    def python(self, x):
        return np.roll(x, self.places, axis=0)


def test_a_function_for_an_unknown_onnx_operator(tmp_path):
    nodes = [node("Rotate", "x", "z", domain="own", places=1), node("Relu", "z")]
    path, x = save(make_model(nodes, {"x": (3, 2)}), tmp_path), normal(3, 2)
    loaded = acl.load(path, operators={"own.Rotate": Rotate, "Relu": ActivationLayer("abs")})
    assert_array_equal(loaded.run(x)["y"], abs(np.roll(x, 1, axis=0)))
    for operators, cause in [
        ({"own.Rotate": ActivationLayer}, "does not take"),
        ({"own.Rotate": dict}, "Function"),
        ([], "dict"),
    ]:
        with pytest.raises(acl.Error, match=cause):
            acl.load(path, operators=operators)


def test_a_function_for_an_unknown_ncnn_layer(tmp_path):
    lines = [input_layer("x", (3, 2, 2)), layer("Rotate", "x", "z", {0: 2}), layer("ReLU", "z", "y")]
    loaded = acl.load(write_model(tmp_path, param_text(lines), b""), operators={"Rotate": lambda p0: Rotate(places=p0)})
    assert_array_equal(loaded.run(normal(3, 2, 2))["y"], np.roll(normal(3, 2, 2), 2, axis=0).clip(0))


def test_a_session_describes_and_runs_a_model_as_onnx_runtime_does(tmp_path):
    model = make_model([node("Split", "x", "left right", axis=1, num_outputs=2)], {"x": ("batch", 4, None)})
    for output in model.graph.output:
        output.CopyFrom(helper.make_tensor_value_info(output.name, TensorProto.FLOAT, ("batch", 2, None)))
    helper.set_model_props(model, {"labels": "cat dog"})
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    arguments = save(model, tmp_path), options, ["CPUExecutionProvider"]
    ours, theirs = acl.InferenceSession(*arguments), onnxruntime.InferenceSession(*arguments)

    def description(session):
        ends = [(end.name, end.type, end.shape) for end in [*session.get_inputs(), *session.get_outputs()]]
        return ends, session.get_providers(), session.get_modelmeta().custom_metadata_map

    assert description(ours) == description(theirs)
    assert ours.network.context.backend.scheduler.threads == 1
    feed = {"x": normal(1, 4, 2).tolist()}
    assert_array_equal(ours.run(["right"], feed), theirs.run(["right"], feed), strict=True)
    with pytest.raises(acl.Error, match="no output named 'middle'"):
        ours.run(["middle"], feed)


def test_the_backend_runs_a_lone_node():
    assert_array_equal(backend.run_node(node("Mod", "a b"), [np.array([-7]), np.array([3])])["y"], [2])
    assert backend.supports_device("CPU")
    assert not backend.supports_device("CUDA")
    assert not backend.is_compatible(make_model([node("Mystery", "x")], {"x": (1,)}))
