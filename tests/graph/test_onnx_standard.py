"""ONNX's own node tests, and the published models beside the checkout."""

import re
import warnings
from contextlib import suppress

import numpy as np
import onnx
import pytest
from onnx.backend.test.case.node import collect_testcases

import arm_compute_py as acl
from arm_compute_py import backend

PLAIN_TYPES = re.compile(r"BOOL|U?INT(8|16|32|64)|B?FLOAT16|FLOAT|DOUBLE")
OUT_OF_SCOPE = re.compile("_expanded|training|_adagrad|_adam|_momentum|_nllloss|_sce_|_bernoulli|_optional")
# Their expected values are a float32 transform's, with 1.9e-7 where the exact answer is zero.
NOISY = {"test_dft_inverse": 1e-6, "test_dft_inverse_opset19": 1e-6}


@pytest.fixture(scope="module")
def cases():
    state = np.random.get_state()  # noqa: NPY002 - ONNX seeds the global generator
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        found = collect_testcases(None)
    np.random.set_state(state)  # noqa: NPY002
    return [case for case in found if "_expanded" not in case.name]


def is_in_scope(case):
    ends = [*case.model.graph.input, *case.model.graph.output]
    types = [onnx.TensorProto.DataType.Name(end.type.tensor_type.elem_type) for end in ends]
    return all(map(PLAIN_TYPES.fullmatch, types)) and not OUT_OF_SCOPE.search(case.name)


def as_arrays(tensors):
    return [onnx.numpy_helper.to_array(item) if isinstance(item, onnx.TensorProto) else item for item in tensors]


def passes(case, context):
    """A wrong answer fails the test, and so does a refusal that names neither an operator nor a type."""
    try:
        model = backend.prepare(case.model, context=context)
        results = [model.run(as_arrays(inputs)) for inputs, _ in case.data_sets]
    except acl.Error as error:
        refusal = str(error)
    else:
        for outputs, (_, expected) in zip(results, case.data_sets, strict=True):
            for output, wanted in zip(outputs, as_arrays(expected), strict=True):
                tolerance = {"rtol": case.rtol, "atol": NOISY.get(case.name, case.atol)}
                np.testing.assert_allclose(output, wanted, **tolerance, strict=True, err_msg=case.name)
        return True
    operators = re.findall(r'op_type: "(\w+)"', str(case.model.graph))
    assert re.search("|".join([r"the type \w+ is not supported", *operators]), refusal), case.name
    return False


def test_node_tests(cases, record_property):
    context = acl.Context(threads=1)
    outcomes = {case.name: passes(case, context) for case in cases}
    in_scope = [outcomes[case.name] for case in cases if is_in_scope(case)]
    record_property("passed", f"{sum(in_scope)} of {len(in_scope)}")
    assert len(in_scope) > 1000
    assert sum(in_scope) >= 0.9 * len(in_scope)


def test_node_tests_of_new_kernel_rows_on_opencl(cases, opencl):
    names = [
        "asinh",
        "bitshift_right_int8_negative_shift",
        "mod_float_edge_cases_fmod_0_float64",
        "mod_mixed_sign_int8",
    ]
    names += ["dynamicquantizelinear", "nonzero_example", "loop11", "reduce_log_sum_exp_keepdims_example"]
    chosen = [case for case in cases if case.name.removeprefix("test_") in names]
    assert chosen
    assert all(passes(case, opencl) for case in chosen)


def damage(model, inputs, rng):
    """Changes one attribute, one input's shape or contents, or the list of operands."""
    node, odd = model.graph.node[0], rng.choice([-(2**40), -3, -1, 0, 1, 2, 3, 7]).item()
    index, kind = rng.integers(max(len(inputs), 1)), rng.integers(5)
    if kind == 0 and node.attribute:
        attribute = node.attribute[rng.integers(len(node.attribute))]
        attribute.i, attribute.f = odd, odd
        attribute.ints[:] = [*attribute.ints[rng.integers(2) :], odd][rng.integers(2) :]
    elif kind == 1 and node.input:
        node.input[rng.integers(len(node.input))] = rng.choice(["", node.input[0]])
    elif kind == 2 and inputs:
        inputs[index] = np.resize(inputs[index], rng.integers(0, 4, rng.integers(5)))
    elif kind == 3 and inputs:
        inputs[index] = np.full_like(inputs[index], np.array(odd).astype(inputs[index].dtype))
    elif inputs:
        inputs[index] = inputs[index].astype(rng.choice(["bool", "int8", "int64", "float16", "float32", "float64"]))
    for described, array in zip(model.graph.input, inputs, strict=True):
        element = onnx.helper.np_dtype_to_tensor_dtype(array.dtype)
        described.type.CopyFrom(onnx.helper.make_tensor_type_proto(element, array.shape))


def test_a_damaged_node_runs_or_gives_an_error(cases):
    context, rng, ran = acl.Context(threads=1), np.random.default_rng(0), 0
    chosen = list(filter(is_in_scope, cases))
    for case in chosen:
        model, inputs = onnx.ModelProto(), list(map(np.asarray, as_arrays(case.data_sets[0][0])))
        model.CopyFrom(case.model)
        with np.errstate(all="ignore"):
            damage(model, inputs, rng)
        with suppress(acl.Error):
            backend.run_model(model, inputs, context=context)
            ran += 1
    assert 0 < ran < len(chosen)


@pytest.mark.parametrize(
    ("name", "limit"),
    [("retinaface_qdq", 0.12), ("shufflenet_v2_int8", 0.12), ("silero_vad", 1e-4), ("yunet", 1e-4)],
)
def test_published_models(shared, context, name, limit):
    folder = shared / "models" / f"onnx_{name}"
    case = np.load(folder / "case.npz")
    outputs = acl.load(folder / "model.onnx", context=context).run(
        {key[3:]: case[key] for key in case if key[:3] == "in/"}
    )
    for key in (key for key in case if key.startswith("out/")):
        output, expected = outputs[key[4:]], case[key]
        assert (output.shape, output.dtype) == (expected.shape, expected.dtype)
        # ONNX Runtime made these, and its sigmoid is good to half a step of 2^-23, however small the result.
        noise = 2**-24 * np.sqrt(expected.size) if key.startswith("out/obj_") else 0
        assert np.linalg.norm(output - expected) <= limit * np.linalg.norm(expected) + noise, key
