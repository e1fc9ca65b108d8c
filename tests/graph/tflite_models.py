"""Small TFLite models, and what LiteRT makes of them."""

from dataclasses import dataclass, field, replace

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType

import arm_compute_py as acl


@dataclass(eq=False)
class Tensor:
    """With an array it is a constant, or if `is_fed` an input and what to feed it."""

    type: str = "float32"
    shape: tuple = ()
    array: np.ndarray | None = None
    is_fed: bool = False
    scale: object = None
    zero_point: int = 0
    axis: int = 0
    name: str | None = None
    fields: dict = field(default_factory=dict)
    """Any others of the schema's."""


@dataclass
class Layer:
    operator: str
    inputs: list
    outputs: list
    options: object = None
    """A table, or the bytes of a custom operator."""
    intermediates: tuple = ()


@dataclass
class Subgraph:
    layers: list
    inputs: list | None = None
    """By default, those that are fed, and the outputs of the last layer."""
    outputs: list | None = None

    def __post_init__(self):
        read = [tensor for layer in self.layers for tensor in layer.inputs if tensor]
        self.inputs = (
            [tensor for tensor in dict.fromkeys(read) if tensor.is_fed] if self.inputs is None else self.inputs
        )
        self.outputs = self.layers[-1].outputs if self.outputs is None else self.outputs
        written = [tensor for layer in self.layers for tensor in (*layer.outputs, *layer.intermediates)]
        self.tensors = list(dict.fromkeys([*self.inputs, *read, *written, *self.outputs]))


def constant(values, dtype=None, **details):
    """Python's numbers become int32 and float32."""
    array = np.asarray(values, dtype)
    if dtype is None and not isinstance(values, np.ndarray):
        array = array.astype({"i": np.int32, "f": np.float32, "b": bool}[array.dtype.kind])
    return Tensor(array.dtype.name, array.shape, array, **details)


def fed(values, dtype=None, **details):
    return constant(values, dtype, is_fed=True, **details)


def variable(*shape, type="float32", **details):
    return Tensor(type, shape, fields={"isVariable": True}, **details)


def like(tensor, **changes):
    """One to be computed, of the same type and quantization."""
    return replace(tensor, array=None, is_fed=False, name=None, **changes)


def options(kind, **values):
    table = getattr(schema, f"{kind}OptionsT")()
    assert values.keys() <= vars(table).keys()
    vars(table).update(values)
    return table


def layer(operator, inputs, table=None, outputs=None):
    """Lists and numbers are constants. The output is by default like the first input that is fed."""
    inputs = [item if item is None or isinstance(item, Tensor) else constant(item) for item in inputs]
    if outputs is None:
        outputs = like(next((tensor for tensor in inputs if tensor and tensor.is_fed), inputs[0]))
    outputs = [Tensor(item) if isinstance(item, str) else item for item in np.array(outputs, object, ndmin=1)]
    return Layer(operator, inputs, outputs, table)


def _table(kind, **values):
    table = getattr(schema, f"{kind}T")()
    vars(table).update(values)
    return table


def _tensor(tensor, index, buffers):
    table = _table("Tensor", name=f"t{index}" if tensor.name is None else tensor.name, shape=list(tensor.shape))
    table.type = getattr(schema.TensorType, tensor.type.upper())
    if tensor.array is not None and not tensor.is_fed:
        table.buffer = len(buffers)
        buffers.append(_table("Buffer", data=np.frombuffer(tensor.array.tobytes(), np.uint8)))
    if tensor.scale is not None:
        scales = np.ravel(tensor.scale).tolist()
        zero_points = [tensor.zero_point] * len(scales)
        table.quantization = _table(
            "QuantizationParameters", scale=scales, zeroPoint=zero_points, quantizedDimension=tensor.axis
        )
    vars(table).update(tensor.fields)
    return table


def _operator(layer, places, codes):
    table = _table("Operator", opcodeIndex=len(codes))
    table.inputs, table.outputs, table.intermediates = (
        [places[tensor] if tensor else -1 for tensor in tensors]
        for tensors in (layer.inputs, layer.outputs, layer.intermediates)
    )
    number = getattr(schema.BuiltinOperator, layer.operator, schema.BuiltinOperator.CUSTOM)
    codes.append(_table("OperatorCode", builtinCode=number, deprecatedBuiltinCode=min(number, 127)))
    codes[-1].version = 2 if layer.operator == "BROADCAST_TO" else 1  # the oldest that LiteRT has
    kind = type(layer.options).__name__.removesuffix("T")
    if number == schema.BuiltinOperator.CUSTOM:
        codes[-1].customCode, table.customOptions = layer.operator, list(layer.options or b"")
    elif hasattr(schema.BuiltinOptions2, kind):
        table.builtinOptions2, table.builtinOptions2Type = layer.options, getattr(schema.BuiltinOptions2, kind)
    elif layer.options:
        table.builtinOptions, table.builtinOptionsType = layer.options, getattr(schema.BuiltinOptions, kind)
    return table


def serialize(*subgraphs, signatures=()):
    """A signature is its key, a subgraph's index, and names for that one's inputs and outputs."""
    model = _table("Model", version=3, operatorCodes=[], buffers=[_table("Buffer")], subgraphs=[], signatureDefs=[])
    for subgraph in subgraphs:
        places = {tensor: index for index, tensor in enumerate(subgraph.tensors)}
        table = _table("SubGraph", tensors=[_tensor(tensor, index, model.buffers) for tensor, index in places.items()])
        table.inputs, table.outputs = ([places[end] for end in ends] for ends in (subgraph.inputs, subgraph.outputs))
        table.operators = [_operator(layer, places, model.operatorCodes) for layer in subgraph.layers]
        model.subgraphs.append(table)
    for key, index, *names in signatures:
        inputs, outputs = (
            [_table("TensorMap", name=name, tensorIndex=place) for name, place in zip(side, places, strict=True)]
            for side, places in zip(names, (model.subgraphs[index].inputs, model.subgraphs[index].outputs), strict=True)
        )
        signature = _table("SignatureDef", signatureKey=key, subgraphIndex=index, inputs=inputs, outputs=outputs)
        model.signatureDefs.append(signature)
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())


def save(folder, *subgraphs, **details):
    path = folder / "model.tflite"
    graphs = [Subgraph([item]) if isinstance(item, Layer) else item for item in subgraphs]
    path.write_bytes(serialize(*graphs, **details))
    return path


def litert(path):
    """With its own kernels, except for the operator that only its XNNPACK delegate has."""
    needs_delegate = b"Convolution2DTransposeBias" in path.read_bytes()
    resolver = OpResolverType.BUILTIN if needs_delegate else OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    interpreter = Interpreter(model_content=path.read_bytes(), experimental_op_resolver_type=resolver)
    interpreter.allocate_tensors()
    return interpreter


def invoke(interpreter, arrays):
    for details, array in zip(interpreter.get_input_details(), arrays, strict=True):
        interpreter.set_tensor(details["index"], array)
    interpreter.invoke()
    return [interpreter.get_tensor(details["index"]) for details in interpreter.get_output_details()]


def assert_agrees(folder, first, *others, runs=1, steps=1, tolerance=2e-5, **load_options):
    """Quantized results may differ by `steps`, since the rules of rounding do. Returns the network."""
    first = Subgraph([first]) if isinstance(first, Layer) else first
    path, arrays = save(folder, first, *others), [tensor.array for tensor in first.inputs]
    network, interpreter = acl.load(path, **load_options), litert(path)
    for _ in range(runs):
        results = network.run(dict(zip(network.inputs, arrays, strict=True))).values()
        for tensor, result, expected in zip(first.outputs, results, invoke(interpreter, arrays), strict=True):
            assert (result.dtype, result.shape) == (expected.dtype, expected.shape)
            if result.dtype.kind == "f":
                np.testing.assert_allclose(result, expected, rtol=tolerance, atol=tolerance)
            elif tensor.scale is None:
                np.testing.assert_array_equal(result, expected)
            else:
                assert np.abs(result.astype(int) - expected).max() <= steps
                assert np.ptp(expected.astype(int)) > 4 * steps, "the scales leave nothing to compare"
    return network
