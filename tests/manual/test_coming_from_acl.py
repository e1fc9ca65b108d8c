"""Every name of ACL's and Arm NN's has the counterpart that the manual gives it."""

import re
import runpy
from functools import cache

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from pages import ROOT

import arm_compute_py as acl
from arm_compute_py.runtime import PythonFunction, functions
from arm_compute_py.validation.registry import all_cases, public_functions

STRUCTURAL_NODES = {"Input", "Output", "Const", "Print", "Dummy"}
FUSED_NODES = {
    "FusedConvolutionBatchNormalization": (functions.ConvolutionLayer(), (4, 3, 3, 4)),
    "FusedDepthwiseConvolutionBatchNormalization": (functions.DepthwiseConvolutionLayer(), (4, 3, 3, 1)),
}
PICTURE = np.random.default_rng(0).standard_normal((1, 6, 5, 4), np.float32)


def counterparts(heading):
    """The Functions for each name in the table under that heading."""
    section = (ROOT / "docs/from-acl.md").read_text().split(f"### {heading}\n")[1].split("\n#")[0]
    table = {}
    for names, here in re.findall(r"^\| (.+) \| (.+) \|$", section, re.MULTILINE)[1:]:
        for name in names.split(", "):
            by_rule = {"The same name": [name], 'The name with "Layer" after it': [f"{name}Layer"]}
            table[name] = by_rule.get(here) or re.findall(r"`([A-Z]\w+)`", here)
    return table


NODES = counterparts("Nodes")
COMPUTING_NODES = [name for node, names in NODES.items() if node not in STRUCTURAL_NODES for name in names]


@cache
def cases_with_an_input():
    return [case for case in all_cases() if case.operands and case.operands[0] and not case.operands[0].constant]


def test_every_function_of_acl_imports(shared):
    names = (shared / "reference/acl-functions.txt").read_text().split()
    assert len(names) > 100
    assert [name for name in names if name not in public_functions()] == []


def test_every_workload_is_mapped_to_a_function(shared):
    workloads = counterparts("Workloads")
    assert set(workloads) == set((shared / "reference/armnn-workloads.txt").read_text().split())
    assert [workload for workload, names in workloads.items() if not names] == ["Constant"]
    assert {name for names in workloads.values() for name in names} <= set(public_functions())


def test_every_node_is_mapped(shared):
    inventory = (shared / "reference/acl-inventory.md").read_text()
    listed = re.search(r"44 node classes\.\*\* (.+?)\. ", inventory)[1]
    assert set(NODES) == set(re.sub(r" \(.+?\)", "", listed).split(", "))
    assert len(NODES) == 44
    assert {node for node, names in NODES.items() if not names} <= {*STRUCTURAL_NODES, *FUSED_NODES}


@pytest.mark.parametrize("name", COMPUTING_NODES)
def test_a_node_gives_in_a_stream_what_its_validated_function_gives(name):
    chosen = [case for case in cases_with_an_input() if case.name == name and not case.precision][:3]
    assert chosen
    for case in chosen:
        rng = np.random.default_rng(case.digest)
        x, *others = (
            operand and acl.Tensor(operand.generate(rng), quantization=operand.info.quantization)
            for operand in case.operands
        )
        stream = acl.Stream(x.info) << case.function.bind(*others)
        results = stream.finalize().run(x).values()
        expected = case.function.configure(x.info, *others).run(x)
        for result, wanted in zip(results, expected if isinstance(expected, tuple) else [expected], strict=True):
            np.testing.assert_allclose(result.numpy(), wanted.numpy(), rtol=1e-5, atol=1e-5, strict=True)


def test_input_const_print_dummy_and_output_nodes():
    printed = []
    stream = acl.Stream(acl.TensorInfo(PICTURE.shape), name="picture")
    stream << functions.ArithmeticAddition().bind(np.float32([1, 2, 3, 4]))
    stream << PythonFunction(lambda x: printed.append(x) or x)
    stream.graph.output(stream.tail, "sum")
    stream << functions.Fill(shape=(2, 7)).bind(name="dummy")
    results = stream.finalize().run({"picture": PICTURE})
    np.testing.assert_array_equal(results["sum"], PICTURE + np.float32([1, 2, 3, 4]))
    np.testing.assert_array_equal(printed, [results["sum"]])
    assert results["dummy"].shape == (2, 7)


@pytest.mark.parametrize(("convolution", "shape"), FUSED_NODES.values(), ids=FUSED_NODES)
def test_batch_normalization_fuses_into_a_convolution(convolution, shape):
    rng = np.random.default_rng(1)
    weights, (mean, variance) = rng.standard_normal(shape, np.float32), rng.random((2, 4), np.float32) + 1
    stream = acl.Stream(acl.TensorInfo(PICTURE.shape)) << convolution.bind(weights)
    network = (stream << functions.BatchNormalizationLayer(epsilon=0).bind(mean, variance, name="y")).finalize()
    expected = (convolution(PICTURE, weights) - mean) / np.sqrt(variance)
    np.testing.assert_allclose(network.run(PICTURE)["y"], expected, atol=1e-5)
    assert not any("elementwise" in choice.variant for choice in network.plan().choices)


@pytest.mark.parametrize("port", ["with_functions", "with_a_stream"])
def test_the_ported_program(port):
    example = runpy.run_path(ROOT / "examples/ported_from_acl.py")
    operands = example["random_operands"]()
    picture, filters, biases, matrix = (operand.astype(np.float64) for operand in operands)
    windows = sliding_window_view(np.pad(picture[0], [(0, 0), (1, 1), (2, 2)]), (3, 5), axis=(1, 2))[:, :, ::2]
    features = (np.einsum("iyxhw,oihw->oyx", windows, filters) + biases[:, None, None]).clip(0)
    powers = np.exp(matrix @ features.reshape(8, 16, 2, 10, 2).max(axis=(2, 4)).ravel())
    np.testing.assert_allclose(example[port](*operands), [powers / powers.sum()], rtol=1e-4)
