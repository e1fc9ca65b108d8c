"""Users' own kernels, in each of their three languages."""

import pickle
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pytest
from conftest import unavailable
from numpy.testing import assert_array_equal

import arm_compute_py as acl
from arm_compute_py.runtime import CCall, CustomFunction, MemoryGroup, OpenClCall, PythonFunction, Tunable
from arm_compute_py.runtime.functions import ActivationLayer, ArithmeticAddition, ConcatenateLayer, Permute

SCALED_SUM = """
__kernel void scaled_sum(float scale, __global const float *x, __global const float *y, __global float *sum) {
    size_t i = get_global_id(0);
    sum[i] = scale * x[i] + y[i];
}
"""
INFO = acl.TensorInfo((3, 7))


def whole_numbers(shape=(3, 7), seed=0):
    """Small enough for float32 arithmetic on them to be exact."""
    return np.random.default_rng(seed).integers(-99, 99, shape).astype(np.float32)


def in_order(pieces):
    for piece in pieces:
        piece()


@dataclass(frozen=True, kw_only=True)
class ScaledSum(CustomFunction):
    """Has the forms that `languages` names."""

    languages: tuple[str, ...]
    library: Path
    scale: float = 3

    def opencl(self, x, y, result):
        call = OpenClCall(SCALED_SUM, "scaled_sum", [self.scale, x, y, result], items=x.size)
        return call if "opencl" in self.languages else None

    def c(self, x, y, result):
        call = CCall(self.library, "scaled_sum", [self.scale, x, y, result], rows=x.size)
        return call if "c" in self.languages else None

    def python(self, x, y):
        return self.scale * x + y


@dataclass(frozen=True, kw_only=True)
class ReverseRows(CustomFunction):
    library: Path | str
    function: str = "reverse_rows"

    def c(self, x, y):
        rows, columns = x.shape
        return CCall(self.library, self.function, [x, y, columns], rows=rows, scratch_bytes=4 * columns)


@dataclass(frozen=True, eq=False)
class FromSource(CustomFunction):
    """Kernel `k`, which takes the input, the output and the scalars."""

    source: str
    scalars: tuple = ()
    options: dict = field(default_factory=dict)

    __hash__, __eq__ = object.__hash__, object.__eq__

    def __post_init__(self):
        """Keeps NumPy's scalars as they are."""

    def opencl(self, x, y):
        return OpenClCall(self.source, "k", [x, y, *self.scalars], **{"items": x.size, **self.options})


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    if not shutil.which("cc"):
        unavailable("no C compiler")
    path = tmp_path_factory.mktemp("kernels") / "libkernels.so"
    subprocess.run(["cc", "-shared", "-fPIC", "-o", path, Path(__file__).with_name("custom_kernels.c")], check=True)
    return path


@pytest.fixture(params=["cpu", "opencl"])
def context(request):
    return acl.Context(threads=3) if request.param == "cpu" else request.getfixturevalue("opencl")


@pytest.fixture(params=[("c", "opencl"), ()], ids=["native", "python"])
def scaled_sum(request, library):
    return ScaledSum(languages=request.param, library=library)


def test_the_target_picks_the_form_and_reports_it(context, scaled_sum):
    layer = scaled_sum.configure(INFO, INFO, context=context)
    expected = {
        ("cpu", True): "c",
        ("cpu", False): "python",
        ("opencl", True): "opencl",
        ("opencl", False): "python (on the host, for want of an OpenCL kernel)",
    }[context.target, bool(scaled_sum.languages)]
    assert layer.plan.choices == [("ScaledSum", expected)]


@pytest.mark.parametrize("shape", [(), (0, 4), (3, 7), (257, 131)])
def test_one_shot_calls(context, scaled_sum, shape):
    x, y = whole_numbers(shape), whole_numbers(shape, 1)
    assert_array_equal(scaled_sum(x, y, context=context), 3 * x + y, strict=True)
    assert_array_equal(replace(scaled_sum, scale=0.5)(x.T, y.T, context=context), 0.5 * x.T + y.T)


def test_constants_tensors_and_out(context, scaled_sum):
    x, y = whole_numbers(), whole_numbers(seed=1)
    layer = scaled_sum.configure(INFO, y, context=context)
    both = acl.Tensor(np.stack([x, x])).to(context)
    layer.run(both[1], out=both[0])
    layer.run(both[1], out=both[1])
    assert_array_equal(both.numpy(), [3 * x + y] * 2)
    assert scaled_sum.validate(INFO, y) == INFO


def test_between_tensors_that_share_a_block(context, scaled_sum):
    group, x = MemoryGroup(context), whole_numbers()
    first, second = group.manage(INFO), group.manage(INFO)
    with group:
        first.copy_from(x)
        scaled_sum(first, first, context=context, out=second)
        scaled_sum(second, x, context=context, out=first)
        assert_array_equal(first.numpy(), 13 * x)


def network_around(function, constant, **options):
    """Its operands are transposed, in the arena and in the middle of a concatenation."""
    graph = acl.Graph()
    x = graph.input(acl.TensorInfo((7, 3)))
    turned = graph.add(Permute((1, 0)), x)
    first = graph.add(function, turned, graph.add(ActivationLayer("relu"), turned), name="first")
    second = graph.add(function, first, graph.add(function, constant, constant), name='"; #error \\\n*/')
    joined = graph.add(ConcatenateLayer(axis=0), first, second)
    graph.output(graph.add(function, joined, joined), "result")
    graph.output(joined, "joined")
    return graph.finalize(**options)


def expected_around(x, constant):
    first = 3 * x.T + np.maximum(x.T, 0)
    return np.concatenate([first, 3 * first + 4 * constant])


def test_in_a_graph_that_is_pickled(context, scaled_sum):
    x, constant = whole_numbers((7, 3)), whole_numbers(seed=1)
    network = network_around(scaled_sum, constant, context=context)
    for copy in (network, pickle.loads(pickle.dumps(network))):
        outputs = copy.run(x)
        assert_array_equal(outputs["joined"], expected_around(x, constant))
        assert_array_equal(outputs["result"], 4 * expected_around(x, constant))


def test_each_command_is_timed(context, scaled_sum):
    plan, seconds = network_around(scaled_sum, whole_numbers(), context=context).plan(), []
    plan.run([whole_numbers((7, 3))], seconds=seconds)
    assert len(seconds) == len(plan.choices)


def test_a_network_with_one_in_it_can_be_tuned(context, scaled_sum):
    x, constant = whole_numbers((7, 3)), whole_numbers()
    network = network_around(scaled_sum, constant, context=acl.Context(context.target, tuner_file=False))
    acl.tune(network, mode="rapid", budget=0.2)
    assert_array_equal(network.run(x)["joined"], expected_around(x, constant))


def test_threads_share_a_network(context, scaled_sum):
    constant = whole_numbers()
    network = network_around(scaled_sum, constant, context=context)
    inputs = [whole_numbers((7, 3), seed) for seed in range(40)]
    with ThreadPoolExecutor(4) as threads:
        for x, outputs in zip(inputs, threads.map(network.run, inputs), strict=True):
            assert_array_equal(outputs["result"], 4 * expected_around(x, constant))


def test_python_with_several_outputs_in_a_stream(context):
    def halves(x):
        return x[:, :2], x[:, 2:].argmax(axis=1)

    outputs = (acl.TensorInfo((3, 2)), acl.TensorInfo((3,), "int64"))
    stream = acl.Stream(INFO) << PythonFunction(np.sort) << PythonFunction(halves, outputs=outputs)
    x = whole_numbers()
    lowest, places = stream.finalize(context=context).run(x).values()
    assert_array_equal(lowest, np.sort(x)[:, :2])
    assert_array_equal(places, np.sort(x)[:, 2:].argmax(axis=1), strict=True)


def test_python_may_keep_and_change_its_inputs_and_use_the_context(context):
    kept = []

    def meddle(x):
        kept.append(x)
        x += 1
        return ArithmeticAddition()(x, x, context=context).astype(np.float64)

    stream = acl.Stream(INFO) << ActivationLayer("relu")
    stream << ArithmeticAddition().bind(stream, acl.SubStream(stream) << PythonFunction(meddle))
    network = stream.finalize(context=context)
    inputs = [np.abs(whole_numbers(seed=seed)) for seed in range(2)]
    for x in inputs:
        assert_array_equal(*network.run(x).values(), 3 * x + 2, strict=True)
    assert_array_equal(kept, np.add(inputs, 1))


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (lambda x: x[0], r"returned float32\(7,\), expected float32\(3, 7\)"),
        (lambda x: x.astype(int), "returned int64"),
        (lambda x: None, "returned a NoneType"),
        (lambda x: (x, x), "returned 2 results, expected 1"),
        (lambda x: 1 // 0, "raised ZeroDivisionError"),
    ],
)
def test_a_python_fault_names_the_layer_and_the_network_goes_on(context, fault, message):
    faults = [fault]
    sometimes = PythonFunction(lambda x: faults.pop()(x) if faults else -x)
    network = (acl.Stream(INFO) << sometimes.bind(name="mine") << ActivationLayer("relu")).finalize(context=context)
    x = whole_numbers()
    with pytest.raises(acl.Error, match=f"layer 'mine': its Python function {message}"):
        network.run(x)
    assert_array_equal(*network.run(x).values(), np.maximum(-x, 0))


@pytest.mark.parametrize("scheduler", [None, in_order], ids=["ours", "a user's"])
def test_c_has_scratch_for_each_thread_and_a_status(library, scheduler):
    x = np.arange(300 * 500, dtype=np.int32).reshape(300, 500)
    stream = acl.Stream(acl.TensorInfo(x.shape, x.dtype)) << ReverseRows(library=library).bind(name="mine")
    network = stream.finalize(context=acl.Context(threads=4, scheduler=scheduler))
    with pytest.raises(acl.Error, match="layer 'mine': its kernel returned status 7"):
        network.run(np.where(x == 200 * 500, -1, x))
    assert_array_equal(network.run(x)["mine"], x[:, ::-1])


@pytest.mark.parametrize("scheduler", [None, in_order], ids=["ours", "a user's"])
def test_python_runs_while_a_kernel_does(library, scheduler):
    function, flag = ReverseRows(library=library, function="await_answer"), np.zeros((1, 1), np.int32)
    with ThreadPoolExecutor(1) as thread:
        call = thread.submit(function, flag.copy(), out=flag, context=acl.Context(scheduler=scheduler))
        while not call.done():
            flag[flag == 1] = 0
        assert call.result() is flag


def test_a_missing_library_function_or_form_is_named(library, opencl):
    x = np.ones((2, 2), np.int32)
    with pytest.raises(acl.Error, match=r"cannot load .*absent\.so"):
        ReverseRows(library=library.with_name("absent.so"))(x)
    with pytest.raises(acl.Error, match="has no function absent"):
        ReverseRows(library=library, function="absent")(x)
    with pytest.raises(acl.Error, match="no kernel for opencl, expected a method named opencl or python"):
        ReverseRows(library=library)(x, context=opencl)
    with pytest.raises(acl.Error, match="no kernel for cpu, expected a method named c or python"):
        FromSource("")(x)


def test_badly_defined_functions_are_refused(library):
    class WithAttribute(CustomFunction):
        def __init__(self, scale):
            self.scale = scale

    for function, message in [
        (WithAttribute(2), "defines __init__, expected a frozen dataclass"),
        (CustomFunction(), "has no kernel"),
        (ScaledSum(languages=(), library=library), r"opencl takes \(x, y, result\), and got 2 operands"),
        (PythonFunction(abs, outputs=lambda info: info.shape), r"infer returned \(3, 7\), expected"),
    ]:
        with pytest.raises(acl.Error, match=message):
            function.validate(INFO)


def kernel_with(parameters, body=""):
    return f"__kernel void k(__global const float *x, /* a, b) */ __global float *y{parameters}) {{\n{body}\n}}"


def test_numbers_take_the_declared_types(opencl):
    parameters = ", const float a, long b, unsigned char c, // comment\r\n REAL d, mine e"
    source = "\ufefftypedef short mine;\n" + kernel_with(parameters, "y[0] = a + (b >> 40) + c + d + e;")
    function = FromSource(source, (1, 2 << 40, 255, 4, np.int16(-8)), {"macros": {"REAL": "float"}})
    assert function(np.zeros(1, np.float32), context=opencl).tolist() == [254]


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (FromSource(kernel_with(", int n")), "takes 3 arguments .* and was given 2"),
        (FromSource(kernel_with(", int n"), (0.5,)), r"argument 2 \(int n\): got 0.5, expected an integer"),
        (FromSource(kernel_with(", uint n"), (-1,)), "expected an integer from 0"),
        (FromSource(kernel_with(", mine n"), (1,)), "needs one, as in np.float32"),
        (FromSource(kernel_with(", __global int *z"), (1,)), "expected an operand"),
        (FromSource(kernel_with(", __local int *z"), (1,)), "local memory cannot be passed"),
        (FromSource(kernel_with(", int n"), ("1",)), "argument 2 is a str"),
        (FromSource(kernel_with("").replace("const float", "int4")), "the operand is float32, expected int32"),
        (FromSource(kernel_with(""), options={"group": 16}), "no work-group divides its items"),
        (FromSource(kernel_with(""), options={"group": (1, 1)}), "more axes than the items"),
        (FromSource(kernel_with(""), options={"items": 2.5}), "an extent of items is 2.5"),
        (FromSource(kernel_with(""), options={"macros": {"A B": 1}}), "expected an identifier"),
        (FromSource(kernel_with(""), options={"macros": {"A": "1\n2"}}), "one line of text"),
        (FromSource(kernel_with(""), options={"macros": dict.fromkeys("ABC", Tunable(*range(99)))}), "over the limit"),
    ],
)
def test_a_bad_opencl_call_is_refused_without_a_device(function, message):
    with pytest.raises(acl.Error, match=f"FromSource: kernel k: .*{message}"):
        function.validate(INFO)


def test_a_build_failure_shows_the_log_and_the_context_goes_on(opencl):
    x = whole_numbers()
    broken = FromSource(kernel_with("", "y[0] = undeclared_name;"))
    with pytest.raises(acl.Error, match=r"(?s)did not build.*undeclared_name"):
        broken(x, context=opencl)
    with pytest.raises(acl.Error, match=r"no kernel named k, only \['scaled_sum'\]"):
        FromSource(SCALED_SUM)(x, context=opencl)
    with pytest.raises(acl.Error, match="needs work-groups of"):
        FromSource(kernel_with(""), options={"group": 1 << 20, "checks_bounds": True})(x, context=opencl)
    assert_array_equal(ArithmeticAddition()(x, x, context=opencl), x + x)


def test_the_grid_is_exact_unless_the_kernel_checks_bounds(opencl):
    source = kernel_with(", int n", "if (get_global_id(0) < n) y[get_global_id(0)] = get_global_size(0);")
    for options, size in [({}, 21), ({"group": Tunable(16, 7)}, 21), ({"group": 8, "checks_bounds": True}, 24)]:
        assert_array_equal(FromSource(source, (21,), options)(whole_numbers(), context=opencl), size)


def test_the_tuner_searches_macros_and_groups_and_discards_a_wrong_setting(opencl, tmp_path):
    source = kernel_with("", "for (int i = 0; i < RUN; i++) y[get_global_id(0) * RUN + i] = RUN == 4 ? 0 : 1;")
    options = {"macros": {"RUN": Tunable(1, 2, 4)}, "group": Tunable(8, 16)}
    function = FromSource(source, options=options | {"items": lambda macros: 32 // macros["RUN"]})
    layer = function.configure(acl.TensorInfo((32,)), context=acl.Context("opencl", tuner_file=tmp_path / "tuned.json"))
    [search] = acl.tune(layer).kernels
    others = ["RUN=1,group=16", "RUN=2,group=8", "RUN=2,group=16"]
    assert set(search.timings) == {"opencl", *(f"opencl({setting})" for setting in others)}
    assert list(search.discarded) == ["opencl(RUN=4,group=8)"]
    assert_array_equal(layer.run(whole_numbers(32)), 1)

    forced = acl.Context("opencl", variants="opencl(RUN=4,group=8)")
    assert_array_equal(function(whole_numbers(32), context=forced), 0)
