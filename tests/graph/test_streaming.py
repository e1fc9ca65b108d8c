"""State that lasts between runs: TFLite's recurrent layers and variables, and pairs that the user names."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from tflite_models import Layer, Subgraph, Tensor, assert_agrees, constant, fed, layer, like, options, save, variable

import arm_compute_py as acl
from arm_compute_py.runtime.functions import ArithmeticAddition, ConcatenateLayer, Gather, NegLayer

RELU, TANH = 1, 4
rng = np.random.default_rng(0)


def normal(*shape):
    return 0.4 * rng.standard_normal(shape, np.float32)


def gates(*shape, count=4, coupled=False):
    return [None if coupled and not index else constant(normal(*shape)) for index in range(count)]


def lstm_parameters(width, units, *, coupled=False, peephole=False, projected=0):
    return [
        *gates(units, width, coupled=coupled),
        *gates(units, projected or units, coupled=coupled),
        *(gates(units, count=3, coupled=coupled) if peephole else [None] * 3),
        *gates(units, coupled=coupled),
        *([normal(projected, units), normal(projected)] if projected else [None] * 2),
    ]


def lstm_inputs(x, batch, units, *, normalized=False, **kind):
    states = [variable(batch, kind.get("projected", units)), variable(batch, units)]
    norm = gates(units, coupled=kind.get("coupled")) if normalized else []
    return [x, *lstm_parameters(x.shape[-1], units, **kind), *states, *norm]


def rnn_parameters(batch, width, units):
    return [normal(units, width), normal(units, units), normal(units), variable(batch, units)]


def sequence_lstm(inputs, **values):
    table = options("UnidirectionalSequenceLSTM", **{"fusedActivationFunction": TANH} | values)
    return layer("UNIDIRECTIONAL_SEQUENCE_LSTM", inputs, table)


def recurrent_layers():
    def x(*shape):
        return fed(3 * normal(*shape))

    yield sequence_lstm(lstm_inputs(x(2, 3, 4), 2, 5))
    yield sequence_lstm(lstm_inputs(x(3, 2, 4), 2, 5, coupled=True, peephole=True), timeMajor=True, cellClip=0.3)
    yield sequence_lstm(lstm_inputs(x(2, 3, 4), 2, 5, peephole=True, projected=3, normalized=True), projClip=0.4)
    step = options("LSTM", fusedActivationFunction=RELU)
    yield layer("LSTM", lstm_inputs(x(2, 4), 2, 5, coupled=True, normalized=True), step)
    yield layer("RNN", [x(2, 4), *rnn_parameters(2, 4, 5)], options("RNN", fusedActivationFunction=RELU))
    table = options("SequenceRNN", fusedActivationFunction=TANH)
    yield layer("UNIDIRECTIONAL_SEQUENCE_RNN", [x(2, 3, 4), *rnn_parameters(2, 4, 5)], table)
    table = options("SVDF", rank=2, fusedActivationFunction=RELU)
    yield layer("SVDF", [x(2, 4), normal(6, 4), normal(6, 3), normal(3), variable(2, 18)], table)

    for merged, auxiliary, weighted in ((True, False, False), (False, True, False), (False, True, True)):
        values = {"fusedActivationFunction": TANH, "mergeOutputs": merged, "timeMajor": not weighted}
        shape, outputs = (2, 3, 4) if weighted else (3, 2, 4), ["float32"] * (1 if merged else 2)
        second = x(*shape) if auxiliary else None
        inputs = [x(*shape), *rnn_parameters(2, 4, 5), *rnn_parameters(2, 4, 3), second]
        inputs += [normal(5, 4), normal(3, 4)] if weighted else [None] * 2
        yield layer("BIDIRECTIONAL_SEQUENCE_RNN", inputs, options("BidirectionalSequenceRNN", **values), outputs)
        inputs = [x(*shape), *lstm_parameters(4, 5, peephole=True), *lstm_parameters(4, 5)]
        inputs += [*(variable(2, 5) for _ in range(4)), second, *(gates(5, 4, count=8) if weighted else [None] * 8)]
        yield layer("BIDIRECTIONAL_SEQUENCE_LSTM", inputs, options("BidirectionalSequenceLSTM", **values), outputs)


@pytest.mark.parametrize("case", list(recurrent_layers()), ids=lambda case: case.operator)
def test_recurrent_layers_remember_as_litert_does(tmp_path, case):
    assert_agrees(tmp_path, case, runs=4)


def in_steps(array, dtype, scale, zero_point=0):
    limits = np.iinfo(dtype)
    steps = np.clip(np.rint(array / scale) + zero_point, limits.min, limits.max)
    return constant(steps, dtype, scale=scale, zero_point=zero_point)


def test_an_integer_lstm(tmp_path):
    x = replace(in_steps(3 * normal(2, 3, 4), "int8", 0.03, -5), is_fed=True)
    weights = [in_steps(normal(5, width), "int8", 0.01) for width in [4] * 4 + [5] * 4]
    biases = [in_steps(normal(5), "int32", 0.0003) for _ in range(4)]
    hidden = {"type": "int8", "scale": 1 / 128, "zero_point": 9}
    states = [variable(2, 5, **hidden), variable(2, 5, type="int16", scale=2**-11)]
    case = sequence_lstm([x, *weights, None, None, None, *biases, None, None, *states])
    case.outputs, case.intermediates = [Tensor(**hidden)], [Tensor(**hidden) for _ in range(5)]
    assert_agrees(tmp_path, case, runs=3, steps=2)


def test_an_integer_svdf(tmp_path):
    x = replace(in_steps(3 * normal(2, 4), "int8", 0.03, -5), is_fed=True)
    weights = [in_steps(normal(6, 4), "int8", 0.01), in_steps(normal(6, 3), "int16", 2**-13)]
    inputs = [x, *weights, in_steps(normal(3), "int32", 2**-23), variable(2, 18, type="int16", scale=2**-10)]
    table = options("SVDF", rank=2, fusedActivationFunction=RELU)
    assert_agrees(tmp_path, layer("SVDF", inputs, table, Tensor("int8", scale=0.02, zero_point=3)), runs=4)


def test_single_frames_equal_one_long_call(tmp_path):
    frames = 3 * normal(2, 20, 7)
    x = fed(frames[:, :1], name="x", fields={"shapeSignature": [2, -1, 7]})
    network = acl.load(save(tmp_path, sequence_lstm(lstm_inputs(x, 2, 33))))
    assert list(network.inputs) == ["x"]
    [name] = network.outputs
    singles = [network.run(frames[:, time : time + 1])[name] for time in range(20)]
    network.reset()
    np.testing.assert_allclose(np.concatenate(singles, axis=1), network.run(frames)[name], atol=1e-5)
    assert np.abs(network.run(frames[:, :1])[name] - singles[0]).max() > 0.01


def resource(name):
    return layer("VAR_HANDLE", [], options("VarHandle", sharedName=name, container=""), "resource")


def test_resource_variables(tmp_path):
    history, gain = resource("history"), resource("gain")
    reads = [layer("READ_VARIABLE", handle.outputs, outputs=Tensor(shape=(4,))) for handle in (history, gain)]
    tail = layer("STRIDED_SLICE", [*reads[0].outputs, [1], [4], [1]], options("StridedSlice"))
    join = layer("CONCATENATION", [*tail.outputs, fed([2.0])], options("Concatenation"))
    start = Layer("CALL_ONCE", [], [], options("CallOnce", initSubgraphIndex=1))
    store = Layer("ASSIGN_VARIABLE", [*history.outputs, *join.outputs], [])
    main = Subgraph([start, history, gain, *reads, tail, join, store, layer("MUL", join.outputs + reads[1].outputs)])
    handles = [resource("history"), resource("gain")]
    first = [Layer("ASSIGN_VARIABLE", [*handle.outputs, constant(normal(4))], []) for handle in handles]

    network = assert_agrees(tmp_path, main, Subgraph([*handles, *first]), runs=3)
    assert list(network.state) == ["history"]  # the gain is never written
    network.reset()
    np.testing.assert_array_equal(network.state["history"], first[0].inputs[1].array)
    with pytest.raises(acl.Error, match="variable 'history' is read before anything is assigned"):
        acl.load(save(tmp_path, main, Subgraph([], outputs=[])))


def test_a_state_must_be_a_variable(tmp_path):
    inputs = lstm_inputs(fed(normal(1, 2, 3)), 1, 4)
    inputs[18] = like(inputs[18], fields={})
    with pytest.raises(acl.Error, match="input 18 is not a variable tensor"):
        acl.load(save(tmp_path, sequence_lstm(inputs)))


def accumulator(shape=(2,), **load_options):
    graph = acl.Graph()
    total = graph.input(acl.TensorInfo(shape), "total")
    added = graph.add(ArithmeticAddition(), total, graph.input(acl.TensorInfo(shape), "x"), name="sum")
    graph.output(added)
    graph.output(graph.add(NegLayer(), added, name="y"))
    return graph.finalize(**{"state": {"total": "sum"}} | load_options)


ONES = np.ones(2, np.float32)


def test_a_named_pair_is_hidden_and_carried(context):
    network, out = accumulator(context=context), np.empty(2, np.float32)
    assert (list(network.inputs), list(network.outputs)) == (["x"], ["y"])
    assert network.run(ONES)["y"][0] == -1
    assert isinstance(network.run(acl.Tensor(ONES).to(context))["y"], acl.Tensor)
    assert pickle.loads(pickle.dumps(network)).run(ONES)["y"][0] == -3
    assert network.run(ONES, out=out)["y"] is out
    assert out[0] == -3
    assert type(network.run(ONES)["y"]) is np.ndarray
    network.plan()
    network.prepare(ONES)
    np.testing.assert_array_equal(network.state["total"], 4 * ONES)
    network.reset({"total": 10 * ONES})
    assert network.run(ONES)["y"][0] == -11


def test_writing_to_an_output_leaves_the_state_alone():
    network = accumulator(outputs=["sum"])
    network.run(ONES)["sum"][:] = 99
    network.state["total"][:] = 99
    assert network.run(ONES)["sum"][0] == 2


def test_forks_share_the_plan_and_not_the_state():
    network = accumulator()
    network.run(ONES)
    streams = [network.fork() for _ in range(3)]
    assert all(stream.plan() is network.plan() for stream in streams)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda index: streams[index % 2].run(ONES), range(100)))
    assert [stream.state["total"][0] for stream in (network, *streams)] == [1, 50, 50, 0]
    network.close()
    assert streams[2].run(ONES)["y"][0] == -1


def test_a_state_that_grows_and_a_run_that_fails():
    graph = acl.Graph()
    past, x = graph.input(acl.TensorInfo(("time",)), "past"), graph.input(acl.TensorInfo((2,)), "x")
    present = graph.add(ConcatenateLayer(), past, x, name="present")
    graph.add(Gather(), present, graph.input(acl.TensorInfo((), "int64"), "at"), name="y")
    network = graph.finalize(state={"past": "present"})
    with pytest.raises(acl.Error, match=r"state 'past' is .*: fix its shape with input_shapes=, or give reset"):
        network.run({"x": ONES, "at": np.array(0)})
    network.reset({"past": ONES[:0]})
    network.run({"x": ONES, "at": np.array(0)})
    with pytest.raises(acl.Error, match="index"):
        network.run({"x": ONES, "at": np.array(9)})
    assert network.run({"x": 2 * ONES, "at": np.array(-1)})["y"] == 2
    np.testing.assert_array_equal(network.state["past"], [1, 1, 2, 2])
    with pytest.raises(acl.Error, match=r"state 'past' would become float32\(5,\), expected float32\(3,\)"):
        graph.finalize(state={"past": "present"}, input_shapes={"past": (3,)})


def test_wrong_pairs_and_states():
    causes = {"no input named 'sum'": {"sum": "total"}, "no tensor named 'z'": {"x": "z"}, "expected a dict": ["x"]}
    for cause, state in causes.items():
        with pytest.raises(acl.Error, match=cause):
            accumulator(state=state)
    for cause, state in {"name of a state is 'x'": {"x": ONES}, "would become": {"total": ONES[:1]}}.items():
        with pytest.raises(acl.Error, match=cause):
            accumulator().reset(state)
    with pytest.raises(acl.Error, match="has no state"):
        accumulator(state=None).reset({"total": ONES})


def test_silero_streams_as_when_its_state_is_fed_back(shared):
    folder = shared / "models/onnx_silero_vad"
    case = np.load(folder / "case.npz")
    plain, feeds = acl.load(folder / "model.onnx"), {"input": case["in/input"], "sr": case["in/sr"]}
    stream = acl.load(folder / "model.onnx", state={"state": "stateN"}, input_shapes={"state": (2, 1, 128)})
    assert list(stream.outputs) == ["output"]
    state = np.zeros((2, 1, 128), np.float32)
    for _ in range(3):
        expected, state = plain.run(feeds | {"state": state}).values()
        np.testing.assert_array_equal(stream.run(feeds)["output"], expected)
