"""Ways to spoil a model. Each takes a `Sample` and a `random.Random`, and returns another sample."""

import copy
import math
from contextlib import suppress
from dataclasses import replace

import flatbuffers
import numpy as np
import onnx
from ai_edge_litert import schema_py_generated as schema
from onnx import helper, numpy_helper

SMALL = [-3, -2, -1, -1, 0, 0, 0, 1, 1, 2, 2, 3, 4, 5, 7, 17, 65]
LARGE = [-233, -234, 255, 4097, 70000, 2**20, 2**24, 2**30, 2**31 - 1, -(2**31)]
HUGE = [2**31, 2**32 + 1, 2**40, -(2**40), 2**62, 2**63 - 1, -(2**63)]
REAL = [0.0, -1.0, 0.5, 1e-30, 1e-44, 1e5, 3e9, 3e38, -3e38, np.inf, -np.inf, np.nan]
MAX_ELEMENTS = 1 << 20
TYPES = ["bool", "int8", "uint8", "int16", "int32", "int64", "uint64", "float16", "float32", "float64"]


def damaged(kind, sample, others, rng):
    if rng.random() < 0.15:
        part = "weights" if sample.weights and rng.random() < 0.3 else "model"
        return replace(sample, **{part: _bytes(getattr(sample, part), rng)})
    if sample.inputs and rng.random() < 0.15:
        return replace(sample, inputs=[_contents(x, rng) if rng.random() < 0.6 else x for x in sample.inputs])
    return {"onnx": _onnx, "tflite": _tflite, "ncnn": _ncnn}[kind](sample, rng.choice(others), rng)


def _changes(rng):
    return range(rng.choice([1, 1, 1, 2, 2, 3]))


def _integer(rng, *, wide=True):
    return rng.choice(rng.choice([SMALL, SMALL, SMALL, LARGE, HUGE if wide else LARGE]))


def _bytes(whole, rng):
    if rng.random() < 0.15:
        return whole[: rng.randrange(len(whole))]
    changed = bytearray(whole)
    for _ in _changes(rng):
        place = rng.randrange(len(changed))
        changed[place] = rng.choice([changed[place] ^ 1 << rng.randrange(8)] * 4 + [0, 127, 255])
    return bytes(changed)


def _contents(array, rng):
    changed = np.array(array)
    for _ in _changes(rng) if changed.size else ():
        odd = rng.choice(REAL) if changed.dtype.kind == "f" and rng.random() < 0.7 else _integer(rng)
        place = rng.randrange(changed.size) if rng.random() < 0.7 else slice(None)
        changed.reshape(-1)[place] = np.array(odd).astype(changed.dtype)
    return changed


def _list(items, rng, new):
    """With one item changed, added, dropped or moved, or with none."""
    items, place = list(items), rng.randrange(len(items) + 1)
    match rng.randrange(8) if items else 0:
        case 0:
            items.insert(place, new)
        case 1:
            del items[place - 1]
        case 2:
            rng.shuffle(items)
        case 3:
            items = [new] * len(items) if place else []
        case _:
            items[place - 1] = new
    return items


def _array(array, rng):
    match rng.randrange(5):
        case 0:
            return array.astype(rng.choice(TYPES))
        case 1 | 2:
            shape = _list(array.shape, rng, rng.choice([0, 0, 0, 1, 1, 1, 2, 2, 3, 7, 17, 65, 70000]))
            if math.prod(filter(None, shape)) <= MAX_ELEMENTS:
                return np.resize(array, shape)
    return _contents(array, rng)


def _onnx(sample, other, rng):
    model, donor = onnx.load_from_string(sample.model), onnx.load_from_string(other.model)
    graph = model.graph
    inputs = dict(zip((end.name for end in graph.input), sample.inputs, strict=False))
    changes = [
        rng.choice(["array", "array", "array", "attribute", "attribute", "node", "field"]) for _ in _changes(rng)
    ]
    constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    if rng.random() < 0.5:
        constants |= {name: inputs.pop(name) for name in list(inputs)[rng.randrange(2) :]}
    for _ in range(changes.count("array")):
        if arrays := rng.choice([inputs, constants]) or inputs or constants:
            name = rng.choice(list(arrays))
            arrays[name] = _array(np.asarray(arrays[name]), rng)
    del graph.input[:], graph.initializer[:]
    for name, x in inputs.items():
        graph.input.append(helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape))
    graph.initializer.extend(numpy_helper.from_array(array, name) for name, array in constants.items())
    for change in changes:
        nodes = [message for message in _messages(model) if isinstance(message, onnx.NodeProto)]
        if change == "field":
            _onnx_field(rng.choice(_messages(model)), rng)
        elif change == "attribute" and nodes:
            _onnx_attribute(rng.choice(nodes), rng)
        elif change == "node" and nodes:
            _onnx_node(rng.choice(nodes), donor.graph.node[0], [*inputs, *constants, *nodes[-1].output, ""], rng)
    return replace(sample, model=model.SerializeToString(), inputs=list(inputs.values()))


def _messages(message):
    found = [message]
    for field, value in message.ListFields():
        if field.message_type:
            for child in [value] if hasattr(value, "ListFields") else value:
                found += _messages(child)
    return found


def _onnx_node(node, donor, names, rng):
    """Its own output among the names makes a cycle."""
    if rng.random() < 0.3:
        node.op_type, node.domain = donor.op_type, donor.domain
        del node.attribute[:]
        node.attribute.extend(donor.attribute)
    else:
        side = rng.choice([node.input, node.input, node.output])
        side[:] = _list(side, rng, rng.choice(names))


def _onnx_attribute(node, rng):
    """One that it has, or one that its operator may have."""
    if onnx.defs.has(node.op_type) and rng.random() < 0.5:
        given = {attribute.name for attribute in node.attribute}
        known = sorted(onnx.defs.get_schema(node.op_type).attributes.items())
        if absent := [(name, int(described.type)) for name, described in known if name not in given]:
            name, kind = rng.choice(absent)
            node.attribute.add(name=name, type=kind, ints=[1] * rng.choice([0, 1, 3]))
            return _onnx_value(node.attribute[-1], rng)
    return _onnx_value(rng.choice(node.attribute), rng) if node.attribute else None


def _onnx_value(attribute, rng):
    attribute.i, attribute.f = _integer(rng), rng.choice(REAL)
    attribute.ints[:] = _list(attribute.ints, rng, _integer(rng))
    attribute.floats[:] = _list(attribute.floats, rng, rng.choice(REAL))
    if rng.random() < 0.1:
        attribute.type = rng.choice(onnx.AttributeProto.AttributeType.values())


def _onnx_field(message, rng):
    if not (present := message.ListFields()):
        return
    field, value = rng.choice(present)
    with suppress(TypeError, ValueError):  # protobuf holds only what fits the field
        if isinstance(value, int):
            setattr(message, field.name, _integer(rng))
        elif isinstance(value, bytes) and value:
            setattr(message, field.name, _bytes(value, rng))
        elif field.message_type or isinstance(value, str | float):
            message.ClearField(field.name)
        else:
            value[:] = _list(value, rng, _integer(rng))


def _tflite(sample, other, rng):
    model, donor = (schema.ModelT.InitFromPackedBuf(bytearray(part.model)) for part in (sample, other))
    for _ in _changes(rng):
        subgraph = rng.choice(model.subgraphs)
        tensor, operator = rng.choice(subgraph.tensors), rng.choice(subgraph.operators)
        match rng.randrange(10):
            case 0 | 1 | 2 | 3:
                _tflite_tensor(tensor, model.buffers, rng)
            case 4 | 5 if operator.builtinOptions:
                _tflite_field(operator.builtinOptions, rng)
            case 6:
                owner, side = rng.choice([operator, operator, subgraph]), rng.choice(["inputs", "inputs", "outputs"])
                places = np.ravel(getattr(owner, side) if getattr(owner, side) is not None else []).tolist()
                setattr(owner, side, _list(places, rng, rng.randrange(-1, len(subgraph.tensors))))
            case 7:
                model.operatorCodes[0] = donor.operatorCodes[0]
                ends = {"inputs": operator.inputs, "outputs": operator.outputs}
                vars(operator).update(vars(donor.subgraphs[0].operators[0]), **ends)
            case _:
                _tflite_field(rng.choice(_tables(model)), rng)
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return replace(sample, model=bytes(builder.Output()))


def _tflite_tensor(tensor, buffers, rng):
    """A constant's bytes stay in step with its shape and its type."""
    shape = [] if tensor.shape is None else np.ravel(tensor.shape).tolist()
    dtypes = {getattr(schema.TensorType, name.upper()): name for name in TYPES}
    if 0 < tensor.buffer < len(buffers):
        with suppress(TypeError, ValueError, KeyError):  # an earlier change may have spoiled it
            stored = np.array(buffers[tensor.buffer].data, np.uint8).view(dtypes[tensor.type])
            array = _array(stored.reshape(shape), rng)
            tensor.shape, tensor.type = list(array.shape), getattr(schema.TensorType, array.dtype.name.upper())
            buffers[tensor.buffer].data = np.frombuffer(array.tobytes(), np.uint8)
    elif rng.random() < 0.3:
        tensor.type = rng.choice(list(dtypes))
    else:
        tensor.shape = _list(shape, rng, _integer(rng, wide=False))


def _tables(table):
    children = [item for value in vars(table).values() for item in (value if isinstance(value, list) else [value])]
    return [table, *(found for child in children if hasattr(child, "Pack") for found in _tables(child))]


def _tflite_field(table, rng):
    numeric = [name for name, value in vars(table).items() if isinstance(value, int | float | np.ndarray)]
    if not numeric:
        return
    name, trial = rng.choice(numeric), copy.copy(table)
    value = getattr(table, name)
    if isinstance(value, np.ndarray):
        odd = _array(value, rng).astype(value.dtype).ravel()
    else:
        odd = rng.choice(REAL) if isinstance(value, float) else _integer(rng)
    setattr(trial, name, odd)
    with suppress(TypeError):  # a flatbuffer holds only what fits the field
        trial.Pack(flatbuffers.Builder())
        setattr(table, name, odd)


def _ncnn(sample, other, rng):
    magic, counts, *lines = (line.split() for line in sample.model.decode().splitlines())
    for _ in _changes(rng):
        words = rng.choice([*lines, lines[-1], lines[-1]])
        start = 4 + int(words[2]) + int(words[3])
        match rng.randrange(10):
            case 0:
                words[0] = other.model.decode().splitlines()[-1].split()[0]
            case 1:
                blobs = [name for line in lines for name in line[4 : 4 + int(line[2]) + int(line[3])]]
                inputs = _list(words[4 : 4 + int(words[2])], rng, rng.choice(blobs))
                words[2 : 4 + int(words[2])] = [str(len(inputs)), words[3], *inputs]
            case 2:
                words[start:] = _list(words[start:], rng, _ncnn_setting(f"{-23300 - rng.randrange(12)}=1,1", rng))
            case 3 | 4 | 5 if words[start:]:
                place = rng.randrange(start, len(words))
                words[place] = _ncnn_setting(words[place], rng)
            case _:
                key = rng.randrange(rng.choice([6, 20, 32]))
                words[start:] = [word for word in words[start:] if not word.startswith(f"{key}=")]
                words.append(_ncnn_setting(f"{key}=0", rng))
    return replace(sample, model="".join(" ".join(words) + "\n" for words in (magic, counts, *lines)).encode())


def _ncnn_setting(word, rng):
    key, value = word.split("=")
    odd = f"{rng.choice(REAL):e}" if rng.random() < (0.7 if "." in value else 0.1) else str(_integer(rng, wide=False))
    if key.startswith("-"):
        items = _list(value.split(",")[1:], rng, odd)
        return f"{key}={','.join([str(len(items)), *items])}"
    if value.startswith('"'):
        return f"{key}={''.join(_list(value, rng, rng.choice([odd, *'(),/-0w'])))}"
    return f"{key}={odd}"
