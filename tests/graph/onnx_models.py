"""Writes small ONNX models, and runs them in ONNX Runtime."""

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

onnxruntime.disable_telemetry_events()
onnxruntime.set_default_logger_severity(4)


def normal(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape, np.float32)


def node(operator, inputs, outputs="y", **attributes):
    """Names are separated by spaces, and a dash is an operand that is left out."""
    names = (["" if name == "-" else name for name in side.split()] for side in (inputs, outputs))
    return helper.make_node(operator, *names, **attributes)


def make_model(nodes, shapes, constants=None, opset=21):
    """Its outputs are those of the last node."""
    graph = helper.make_graph(
        nodes,
        "model",
        [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape) for name, shape in shapes.items()],
        [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None) for name in nodes[-1].output if name],
        [numpy_helper.from_array(np.asarray(array), name) for name, array in (constants or {}).items()],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=10)


def model_of(nodes, inputs, constants=None, *, symbolic=False):
    """For inputs like these arrays, of any types. It may use ONNX Runtime's own operators."""
    model = make_model(nodes, {}, constants)
    model.opset_import.append(helper.make_opsetid("com.microsoft", 1))
    for name, array in inputs.items():
        shape = [None] * array.ndim if symbolic else array.shape
        model.graph.input.append(
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), shape)
        )
    for output in model.graph.output:
        output.ClearField("type")
    return model


def save(model, folder):
    path = folder / "model.onnx"
    path.write_bytes(model.SerializeToString())
    return path


def run_onnxruntime(path, inputs):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    return dict(zip([output.name for output in session.get_outputs()], session.run(None, inputs), strict=True))
