"""Writes ncnn models with seeded weights, and runs them in ncnn itself."""

import math

import ncnn
import numpy as np
from hypothesis import strategies as st

import arm_compute_py as acl

FLOAT32_TAG = bytes(4)
INT8_TAG = (0x000D4B38).to_bytes(4, "little")
BLOB_SCALE = 31.7


def layer(kind, inputs, outputs, parameters=None):
    """One line of a `.param`. The layer is named after its first output."""
    inputs, outputs = inputs.split(), outputs.split()
    settings = [_setting(key, value) for key, value in (parameters or {}).items()]
    return " ".join([kind, f"to_{outputs[0]}", str(len(inputs)), str(len(outputs)), *inputs, *outputs, *settings])


def input_layer(name, shape):
    keys = {1: (0,), 2: (1, 0), 3: (2, 1, 0), 4: (2, 11, 1, 0)}[len(shape)]
    return layer("Input", "", name, dict(zip(keys, shape, strict=True)))


def param_text(lines):
    blobs = sum(int(line.split()[3]) for line in lines)
    return "\n".join(["7767517", f"{len(lines)} {blobs}", *lines, ""])


def write_model(folder, text, weights=None):
    path = folder / "model.param"
    path.write_text(text)
    path.with_suffix(".bin").write_bytes(seeded_weights(text) if weights is None else weights)
    return path


def seeded_weights(text, gains=None):
    """Weights that keep activations near one. `gains` has another factor for a layer's weights, by its name."""
    rng = np.random.default_rng(0)

    def uniform(count, low, high):
        return (rng.random(count, np.float32) * np.float32(high - low) + np.float32(low)).tobytes()

    chunks = []
    for line in text.splitlines()[2:]:
        kind, name, *words = line.split()
        settings = dict(word.split("=") for word in words if "=" in word)
        if "onvolution" in kind or kind == "InnerProduct":
            size_key, bias_key = ("2", "1") if kind == "InnerProduct" else ("6", "5")
            channels, size = int(settings["0"]), int(settings[size_key])
            limit = (4 * channels / size) ** 0.5 * (gains or {}).get(name, 1)
            has_bias = settings.get(bias_key) == "1"
            if term := int(settings.get("8", 0)):
                count = channels if "DepthWise" not in kind else int(settings["7"]) if term % 100 == 1 else 1
                scales = rng.uniform(90, 110, count) / limit  # so that blobs keep using most of their bits
                # Whole steps of the sums, so that the float bias of ncnn and the integer one here are the same.
                steps = 1 / (BLOB_SCALE * scales.repeat(channels // count))
                bias = np.rint(rng.uniform(-0.2, 0.2, channels) / steps) * steps
                chunks += [int8_weights(rng, size), *[floats(*bias)] * has_bias, floats(*scales)]
                chunks += [floats(BLOB_SCALE)] * (1 + (term > 100))
            else:
                chunks += [FLOAT32_TAG, uniform(size, -limit, limit), *[uniform(channels, -0.2, 0.2)] * has_bias]
        elif kind == "MemoryData":
            chunks += [uniform(math.prod(int(settings.get(key, 0)) or 1 for key in ("0", "1", "2", "11")), -1, 1)]
        elif kind == "LayerNorm":
            chunks += [uniform(int(settings["0"]), 0.8, 1.4), uniform(int(settings["0"]), -0.2, 0.2)]
        elif kind == "Gemm":
            columns, depth = int(settings["8"]), int(settings["9"])
            chunks += [FLOAT32_TAG, uniform(columns * depth, -(depth**-0.5), depth**-0.5)]
            chunks += [FLOAT32_TAG, uniform(columns, -0.2, 0.2)]
        elif kind == "MultiHeadAttention":
            width = int(settings["0"])
            for _ in range(4):
                chunks += [FLOAT32_TAG, uniform(width**2, -2 * width**-0.5, 2 * width**-0.5), uniform(width, -0.2, 0.2)]
        elif kind == "BatchNorm":
            chunks += [uniform(int(settings["0"]), *bounds) for bounds in [(0.8, 1.4), (-0.2, 0.2)] * 2]
        elif kind == "Scale":
            chunks += [uniform(int(settings["0"]), 0.8, 1.4)]
            chunks += [uniform(int(settings["0"]), -0.2, 0.2)] * (settings.get("1") == "1")
    return b"".join(chunks)


def int8_weights(rng, count):
    return INT8_TAG + rng.integers(-127, 128, count, np.int8).tobytes() + bytes(-count % 4)


def stored(*parts):
    """Seeded weights. A part is a count of plain floats, [count] for tagged ones, or bytes that stand as they are."""
    rng = np.random.default_rng(3)

    def chunk(part):
        if isinstance(part, list):
            return FLOAT32_TAG + chunk(*part)
        return part if isinstance(part, bytes) else rng.uniform(-1, 1, part).astype(np.float32).tobytes()

    return b"".join(map(chunk, parts))


def floats(*values):
    return np.array(values, np.float32).tobytes()


def optional(**ranges):
    """Parameters that may be left to their defaults. `k3` stands for key 3."""
    return st.fixed_dictionaries({}, optional={int(key[1:]): values for key, values in ranges.items()})


def checker(folder):
    """Compares layers with ncnn's. Each input is an array, or the shape of a normal one."""

    def check(lines, weights=None, tolerance=2e-5, **given):
        rng = np.random.default_rng(1)
        inputs = {name: rng.standard_normal(x, np.float32) if isinstance(x, tuple) else x for name, x in given.items()}
        declarations = [input_layer(name, x.shape) for name, x in inputs.items()]
        path = write_model(folder, param_text([*declarations, *lines]), weights)
        results = acl.load(path).run(inputs)
        for name, expected in run_ncnn(path, inputs, results).items():
            np.testing.assert_allclose(results[name], expected, rtol=1e-4, atol=tolerance, strict=True)
        return results

    return check


def run_ncnn(path, inputs, outputs):
    """In float32 throughout."""
    with ncnn.Net() as net:
        for option in (
            "fp16_packed",
            "fp16_storage",
            "fp16_arithmetic",
            "bf16_packed",
            "bf16_storage",
            "vulkan_compute",
        ):
            setattr(net.opt, f"use_{option}", False)
        net.opt.use_winograd_convolution = False
        net.opt.num_threads = 1
        assert net.load_param(str(path)) == 0
        assert net.load_model(str(path.with_suffix(".bin"))) == 0
        results = {}
        with net.create_extractor() as extractor:
            for name, array in inputs.items():
                assert extractor.input(name, ncnn.Mat(array).clone()) == 0
            for name in outputs:
                status, blob = extractor.extract(name)
                assert status == 0
                results[name] = np.array(blob)
        return results


def _setting(key, value):
    if isinstance(value, tuple):
        return f"{-23300 - key}={','.join(map(str, (len(value), *value)))}"
    return f"{key}={value}"
