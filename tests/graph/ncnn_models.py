"""Writes ncnn models with seeded weights, and runs them in ncnn itself."""

import ncnn
import numpy as np

FLOAT32_TAG = bytes(4)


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
            chunks += [FLOAT32_TAG, uniform(size, -limit, limit)]
            chunks += [uniform(channels, -0.2, 0.2)] * (settings.get(bias_key) == "1")
        elif kind == "BatchNorm":
            chunks += [uniform(int(settings["0"]), *bounds) for bounds in [(0.8, 1.4), (-0.2, 0.2)] * 2]
        elif kind == "Scale":
            chunks += [uniform(int(settings["0"]), 0.8, 1.4)]
            chunks += [uniform(int(settings["0"]), -0.2, 0.2)] * (settings.get("1") == "1")
    return b"".join(chunks)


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
