"""Seeded random graphs, with each value computed in float64 NumPy as it is added."""

import random
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

import arm_compute_py as acl
from arm_compute_py.graph import Value
from arm_compute_py.runtime import functions

MAX_ELEMENTS = 6000
ACTIVATIONS = {
    "relu": lambda x: np.maximum(x, 0),
    "tanh": np.tanh,
    "leaky_relu": lambda x: np.where(x < 0, 0.01 * x, x),
    "identity": lambda x: x,
    None: lambda x: x,
}
ARITHMETIC = [
    *[(functions.ArithmeticAddition, np.add)] * 3,
    (functions.ArithmeticSubtraction, np.subtract),
    (functions.ElementwiseMax, np.maximum),
    (functions.PixelWiseMultiplication, np.multiply),
]


class Known(NamedTuple):
    value: Value
    array: np.ndarray


class RandomGraph:
    """Most layers read a recent value and keep its shape, so that the patterns that passes look for do occur."""

    def __init__(self, seed):
        self.random, self.rng = random.Random(seed), np.random.default_rng(seed)
        self.layout = self.random.choice(["NHWC", "NCHW"])
        self.graph = acl.Graph()
        shape = (self.random.choice([1, 1, 2]), *self.random.choices([1, 2, 4, 4, 5, 6], k=3))
        self.inputs = {name: self.normal(shape) for name in ("a", "b")}
        self.known = [
            Known(self.graph.input(acl.TensorInfo(shape), name), x.astype(np.float64))
            for name, x in self.inputs.items()
        ]
        kinds = [self.convolution, self.arithmetic, self.activation, self.concatenation] * 3
        kinds += [self.normalization, self.normalization, self.pad, self.permute, self.reshape, self.pool, self.softmax]
        for _ in range(self.random.randint(2, 14)):
            self.random.choice(kinds)(self.known[-1] if self.random.random() < 0.7 else self.random.choice(self.known))
        outputs = [self.known[-1], *self.random.choices(self.known, k=self.random.randint(0, 3))]
        self.expected = {f"output {index}": known.array for index, known in enumerate(outputs)}
        for name, known in zip(self.expected, outputs, strict=True):
            self.graph.output(known.value, name)

    def normal(self, shape, scale=1.0):
        return (self.rng.standard_normal(shape) * scale).astype(np.float32)

    def add(self, result, function, *operands):
        if 0 < result.size <= MAX_ELEMENTS and np.abs(result).max() < 100:
            inputs = [operand.value if isinstance(operand, Known) else operand for operand in operands]
            self.known.append(Known(self.graph.add(function, *inputs), result))

    def pick_layout(self):
        return self.layout if self.random.random() < 0.85 else self.random.choice(["NHWC", "NCHW"])

    def pick_activation(self):
        return self.random.choice([None, None, *ACTIVATIONS])

    def convolution(self, x):
        layout, activation = self.pick_layout(), self.pick_activation()
        size, stride = self.random.choice([1, 3]), self.random.choice([1, 1, 1, 2])
        windows = windows_of(x.array, layout, size, stride, 0)
        depth = windows.shape[3]
        groups = self.random.choice([1, 1, *(count for count in (2, depth) if depth % count == 0)])
        channels = self.random.choice([depth, depth, groups * 3])
        weights = self.normal((channels, depth // groups, size, size), (groups / depth) ** 0.5 / size)
        bias = self.random.choice([None, self.normal(channels)])
        grouped = windows.reshape(*windows.shape[:3], groups, -1)
        sums = np.einsum("nhwgk,gok->nhwgo", grouped, weights.reshape(groups, channels // groups, -1))
        result = ACTIVATIONS[activation](sums.reshape(*sums.shape[:3], channels) + (0 if bias is None else bias))
        weights_layout = self.random.choice(["OIHW", "OHWI", "HWIO"])
        options = {"stride": stride, "padding": size // 2, "groups": groups, "activation": activation}
        function = functions.ConvolutionLayer(layout=layout, weights_layout=weights_layout, **options)
        self.add(relabel(result, "NHWC", layout), function, x, relabel(weights, "OIHW", weights_layout), bias)

    def pool(self, x):
        layout, stride = self.pick_layout(), self.random.choice([1, 2])
        kind, reduce = self.random.choice([("max", np.nanmax), ("average", np.nanmean)])
        result = relabel(reduce(windows_of(x.array, layout, 3, stride, np.nan), axis=(4, 5)), "NHWC", layout)
        self.add(result, functions.PoolingLayer(kind, size=3, stride=stride, padding=1, layout=layout), x)

    def normalization(self, x):
        layout, activation = self.pick_layout(), self.pick_activation()
        pixels = relabel(x.array, layout, "NHWC")
        mean, beta, gamma, spread = self.normal((4, pixels.shape[-1]))
        variance = spread**2 + 1
        if self.random.random() < 0.5:
            kind, operands, result = functions.ScaleLayer, (gamma, beta), pixels * gamma + beta
        else:
            kind, operands = functions.BatchNormalizationLayer, (mean, variance, beta, gamma)
            result = (pixels - mean) / np.sqrt(variance + 1e-5) * gamma + beta
        result = relabel(ACTIVATIONS[activation](result), "NHWC", layout)
        self.add(result, kind(layout=layout, activation=activation), x, *operands)

    def arithmetic(self, x):
        (kind, compute), activation = self.random.choice(ARITHMETIC), self.pick_activation()
        if self.random.random() < 0.2:
            constant = self.normal([self.random.choice([1, extent]) for extent in x.array.shape])
            self.known.append(Known(self.graph.constant(constant), constant.astype(np.float64)))
            other = self.known[-1]
        else:
            other = self.random.choice([known for known in self.known if broadcasts(known.array.shape, x.array.shape)])
        a, b = self.random.sample([x, other], 2)
        self.add(ACTIVATIONS[activation](compute(a.array, b.array)), kind(activation=activation), a, b)

    def activation(self, x):
        kind = self.pick_activation() or "relu"
        self.add(ACTIVATIONS[kind](x.array), functions.ActivationLayer(kind), x)

    def softmax(self, x):
        axis, powers = self.random.randrange(4), np.exp(x.array)
        self.add(powers / powers.sum(axis, keepdims=True), functions.SoftmaxLayer(axis=axis), x)

    def concatenation(self, x):
        axis = self.random.choice([*range(4), *[self.layout.index("C")] * 3])
        outside = np.delete(x.array.shape, axis).tolist()
        fitting = [known for known in self.known if np.delete(known.array.shape, axis).tolist() == outside]
        parts = [x, *self.random.choices(fitting, k=self.random.randint(0, 2))]
        self.random.shuffle(parts)
        self.add(np.concatenate([part.array for part in parts], axis), functions.ConcatenateLayer(axis=axis), *parts)

    def pad(self, x):
        axes = self.random.choice(["HW", "HW", "NHWC", "C"])
        amounts = self.random.choice([(0, 1, 2), (0, 1, 2), (-1, 0, 1)])
        sides = [tuple(self.random.choices(amounts, k=2)) if axis in axes else (0, 0) for axis in self.layout]
        value = self.random.choice([0, 0, 0, 1.5])
        padded = np.pad(x.array, np.maximum(sides, 0), constant_values=value)
        cropped = padded[tuple(slice(max(-before, 0), min(after, 0) or None) for before, after in sides)]
        self.add(cropped, functions.PadLayer(sides, value=value), x)

    def permute(self, x):
        order = self.random.sample(range(4), 4)
        self.add(x.array.transpose(order), functions.Permute(order), x)

    def reshape(self, x):
        n, a, b, c = x.array.shape
        shape = self.random.choice([(n, b, a, c), (n, c, a, b), (n, 1, a * b, c), (n, a, 1, b * c), (1, n * a, b, c)])
        self.add(x.array.reshape(shape), functions.ReshapeLayer(shape), x)


def relabel(array, have, want):
    return np.einsum(f"{have}->{want}", array)


def windows_of(image, layout, size, stride, fill):
    """(batch, row, column, channel, size, size), centred on the pixels."""
    border = (size // 2, size // 2)
    padded = np.pad(relabel(image, layout, "NHWC"), [(0, 0), border, border, (0, 0)], constant_values=fill)
    return sliding_window_view(padded, (size, size), axis=(1, 2))[:, ::stride, ::stride]


def broadcasts(first, second):
    return all(a == b or 1 in (a, b) for a, b in zip(first, second, strict=True))
