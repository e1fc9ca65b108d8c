"""The Function benchmark's entries that slide windows, multiply matrices, resample and recur."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import torch
import torch.nn.functional as nn

import arm_compute_py as acl
from arm_compute_py.runtime import functions as f
from function_entries.entry import Entry, Onnx, integers, normal, uniform
from function_entries.tensors import picture_shape

Planar = partial(Entry, planar=True)
PADS = [1, 1, 1, 1]


def convolutions(large: bool) -> Iterator[Entry]:
    side, c = (56, 64) if large else (14, 16)
    x, weights, bias = normal(1, side, side, c), normal(c, 3, 3, c), normal(c)
    with_weights = partial(Planar, constants=(weights, bias))
    for kind in (
        f.ConvolutionLayer,
        f.DirectConvolutionLayer,
        f.GEMMConv2d,
        f.GEMMConvolutionLayer,
        f.IndirectConvolutionLayer,
        f.WinogradConvolutionLayer,
    ):
        yield with_weights(kind(padding=1), x, torch=partial(nn.conv2d, padding=1), onnx=Onnx("Conv", pads=PADS))
    wide = normal(c, 9, 9, c), bias
    yield Planar(
        f.FFTConvolutionLayer(padding=4),
        x,
        constants=wide,
        torch=partial(nn.conv2d, padding=4),
        onnx=Onnx("Conv", pads=[4] * 4),
        note="9x9",
    )
    for kind in (f.DeconvolutionLayer, f.DirectDeconvolutionLayer, f.GEMMDeconvolutionLayer):
        yield with_weights(
            kind(stride=2, weights_layout="IHWO"),
            x,
            torch=partial(nn.conv_transpose2d, stride=2),
            onnx=Onnx("ConvTranspose", strides=[2, 2]),
        )
    yield Planar(
        f.DepthwiseConvolutionLayer(padding=1),
        x,
        constants=(normal(c, 3, 3, 1), bias),
        torch=partial(nn.conv2d, padding=1, groups=c),
        onnx=Onnx("Conv", pads=PADS, group=c),
    )
    volume = normal(1, 4, side // 2, side // 2, c)
    yield Planar(f.Conv3D(), volume, constants=(normal(c, 3, 3, 3, c), bias), torch=nn.conv3d, onnx=Onnx("Conv"))
    yield Planar(
        f.DynamicConvolutionLayer(padding=1),
        integers(256, *x.shape, dtype="uint8"),
        constants=(integers(64, *weights.shape, dtype="uint8"),),
        onnx=Onnx("ConvInteger", pads=PADS),
    )

    def fuse(weights, mean, variance):
        scale = (variance + 1e-5) ** -0.5
        return weights * scale[:, None, None, None], -mean * scale

    yield Entry(f.FuseBatchNormalization(), weights, bias, uniform(c) + 1, numpy=fuse, torch=fuse, composed=True)


def pictures(large: bool) -> Iterator[Entry]:
    n, h, w, c = picture_shape(large)
    x, gains, ones = normal(n, h, w, c), (normal(c), normal(c)), np.ones(c, np.float32)
    max_pool = Onnx("MaxPool", kernel_shape=[3, 3], strides=[2, 2])
    yield Planar(f.PoolingLayer(size=3, stride=2), x, torch=lambda x: nn.max_pool2d(x, 3, 2), onnx=max_pool)
    yield Planar(
        f.Pooling3dLayer(size=2, stride=2),
        x.reshape(n, 2, h // 2, w, c),
        torch=lambda x: nn.max_pool3d(x, 2),
        onnx=Onnx("MaxPool", kernel_shape=[2, 2, 2], strides=[2, 2, 2]),
    )
    yield Entry(
        f.Im2Col(3, stride=2),
        x,
        torch=lambda x: x.unfold(1, 3, 2).unfold(2, 3, 2).permute(0, 1, 2, 4, 5, 3).flatten(3),
        composed=True,
    )
    pool = f.MaxPoolingWithIndices(size=2, stride=2, index_scope="plane", index_type="int64")
    yield Planar(pool, x, torch=lambda x: nn.max_pool2d(x, 2, return_indices=True))
    unpool = f.MaxUnpoolingLayer(size=2, stride=2, index_scope="plane")
    yield Planar(unpool, *pool(x), torch=lambda x, indices: nn.max_unpool2d(x, indices, 2))
    yield Planar(
        f.BatchNormalizationLayer(),
        x,
        constants=(gains[0], ones),
        torch=nn.batch_norm,
        streams=True,
    )
    yield Planar(
        f.InstanceNormalizationLayer(),
        x,
        constants=gains,
        torch=lambda x, gamma, beta: nn.instance_norm(x, weight=gamma, bias=beta),
        onnx=Onnx("InstanceNormalization"),
    )
    yield Planar(f.GroupNorm(groups=8), x, constants=gains, torch=lambda x, *gains: nn.group_norm(x, 8, *gains))
    yield Planar(
        f.NormalizationLayer(beta=0.75), x, torch=partial(nn.local_response_norm, size=5), onnx=Onnx("LRN", size=5)
    )
    size = (h * 3 // 2, w * 3 // 2)
    yield Planar(
        f.Scale(size=size),
        x,
        torch=partial(nn.interpolate, size=size, mode="bilinear"),
        onnx=Onnx("Resize", None, None, [n, c, *size], mode="linear"),
    )
    grid = uniform(n, h, w, 2) * 2 - 1
    sample = partial(nn.grid_sample, grid=torch.from_numpy(grid), align_corners=False)
    yield Entry(
        f.GridSample(layout="NCHW"),
        np.moveaxis(x, -1, 1).copy(),
        grid,
        torch=lambda x, _: sample(x),
        onnx=Onnx("GridSample"),
    )
    photo, side = (
        (integers(256, 1, 720, 1280, 3, dtype="uint8"), 224)
        if large
        else (integers(256, 1, 48, 64, 3, dtype="uint8"), 32)
    )
    yield Planar(
        f.PreprocessLayer(size=side),
        photo,
        torch=lambda x: nn.interpolate(x.float(), side, mode="bilinear", antialias=True) / 255,
        composed=True,
    )


def matrices(large: bool) -> Iterator[Entry]:
    side = 512 if large else 32
    a, b, bias = normal(side, side), normal(side, side), normal(side)
    yield Entry(f.MatMul(), a, b, numpy=np.matmul, torch=torch.matmul, onnx=Onnx("MatMul"))
    yield Entry(f.GEMM(), a, b, bias, torch=lambda a, b, c: torch.addmm(c, a, b), onnx=Onnx("Gemm"))
    yield Entry(f.FullyConnectedLayer(), a, constants=(b, bias), torch=nn.linear, onnx=Onnx("Gemm", transB=1))
    left, right = integers(256, side, side, dtype="uint8"), integers(64, side, side, dtype="int8")
    for function in (f.DynamicMatMul(), f.GEMMLowpMatrixMultiplyCore()):
        yield Entry(function, left, constants=(right,), onnx=Onnx("MatMulInteger"))
    yield Entry(
        f.GEMMLowpOutputStage(kind="integer", multiplier=3, shift=10),
        integers(100_000, side, side, dtype="int32"),
        numpy=lambda x: (x * 3 >> 10).clip(0, 255).astype(np.uint8),
        torch=lambda x: (x * 3 >> 10).clamp(0, 255).to(torch.uint8),
        composed=True,
    )
    heads = [normal(*((1, 8, 384, 64) if large else (1, 2, 16, 32))) for _ in range(3)]
    yield Entry(f.Attention(), *heads, torch=nn.scaled_dot_product_attention, onnx=Onnx("Attention", opset=23))
    tokens, depth = (256, 64) if large else (4, 32)
    yield Entry(
        f.CachedAttention(),
        *[normal(tokens, 8, depth) for _ in range(3)],
        np.arange(tokens, dtype=np.int32),
        np.zeros((-(-tokens // 64), 8, 2, 64 * depth), np.float16),
        torch=lambda queries, keys, values, positions, cache: nn.scaled_dot_product_attention(
            *(x.transpose(0, 1)[None] for x in (queries, keys.half().float(), values.half().float())), is_causal=True
        )[0].transpose(0, 1),
        composed=True,
    )
    x = normal(*((1, 32, 512, 128) if large else (1, 4, 16, 64)))
    angles = normal(1, x.shape[2], x.shape[3] // 2)
    yield Entry(
        f.RotaryEmbedding(), x, np.cos(angles), np.sin(angles), onnx=Onnx("RotaryEmbedding", opset=23), streams=True
    )


def recurrences(large: bool) -> Iterator[Entry]:
    steps, batch, units = (32, 16, 256) if large else (8, 1, 32)
    x, hidden, cell = normal(steps, batch, units), normal(batch, units), normal(batch, units)

    def parameters(gates: int) -> tuple[np.ndarray, np.ndarray]:
        weights, recurrent = normal(2, 1, gates * units, units, scale=units**-0.5)
        return weights, recurrent

    def in_torch(layers, states, x, weights, recurrent):
        zeros = torch.zeros(1, batch, units)
        return layers(
            x, (zeros, zeros) if states == 2 else zeros, [weights[0], recurrent[0]], False, 1, 0, False, False, False
        )

    rnn = partial(in_torch, torch.rnn_tanh, 1)
    yield Entry(f.RNN(), x, constants=parameters(1), torch=rnn, onnx=Onnx("RNN", hidden_size=units))
    # The two peers order the gates differently, so each has an entry.
    gru = Onnx("GRU", hidden_size=units, linear_before_reset=1)
    yield Entry(f.GRU(gate_order="zrn"), x, constants=parameters(3), onnx=gru, note="zrn")
    yield Entry(f.GRU(), x, constants=parameters(3), torch=partial(in_torch, torch.gru, 1), note="rzn")
    lstm = Onnx("LSTM", hidden_size=units)
    yield Entry(f.LSTM(gate_order="iofg"), x, constants=parameters(4), onnx=lstm, note="iofg")
    yield Entry(f.LSTM(), x, constants=parameters(4), torch=partial(in_torch, torch.lstm, 2), note="ifgo")

    weights, recurrent = (matrix[0] for matrix in parameters(4))
    bias = normal(4 * units)
    yield Entry(
        f.RNNLayer(),
        x[0],
        constants=(weights[:units], recurrent[:units], bias[:units], hidden),
        torch=lambda x, weights, recurrent, bias, hidden: torch.rnn_tanh_cell(x, hidden, weights, recurrent, bias),
    )

    def step(x, weights, recurrent, bias, hidden, cell):
        return torch.lstm_cell(x, (hidden, cell), weights, recurrent, bias)

    yield Entry(f.LSTMLayer(), x[0], constants=(weights, recurrent, bias, hidden, cell), torch=step)


def quantized_recurrences(large: bool) -> Iterator[Entry]:
    batch, units = (16, 256) if large else (1, 32)
    state, weight, cell_step = acl.QuantizationInfo(1 / 128, 128), acl.QuantizationInfo(1 / 1024, 128), 16 / 32768
    x, hidden = integers(256, 2, batch, units, dtype="uint8")
    matrices = integers(256, 2, 4 * units, units, dtype="uint8")
    real_matrices = torch.from_numpy((matrices.astype(np.float32) - 128) / 1024)
    constants = (
        *(acl.Tensor(matrix, quantization=weight) for matrix in matrices),
        np.zeros(4 * units, np.int32),
        acl.Tensor(hidden, quantization=state),
        acl.Tensor(integers(2048, batch, units, dtype="int16"), quantization=acl.QuantizationInfo(cell_step)),
    )

    def step(x, _weights, _recurrent, _bias, hidden, cell):
        hidden, cell = torch.lstm_cell(x / 128 - 1, (hidden / 128 - 1, cell * cell_step), *real_matrices)
        return (hidden * 128 + 128).round().clamp(0, 255).byte(), (cell / cell_step).round().short()

    for function in (f.QLSTMLayer(), f.LSTMLayerQuantized()):
        yield Entry(function, x, constants=constants, torch=step, composed=True, rounding=1, quantization=state)


TABLES = (convolutions, pictures, matrices, recurrences, quantized_recurrences)
