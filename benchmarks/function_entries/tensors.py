"""The Function benchmark's entries that map, move, index and reduce tensors."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import torch
import torch.nn.functional as nn
from onnx import TensorProto

import arm_compute_py as acl
from arm_compute_py.runtime import functions as f
from function_entries.entry import RNG, Entry, Onnx, integers, normal, uniform

Streaming = partial(Entry, streams=True)


def picture_shape(large: bool) -> tuple[int, int, int, int]:
    """Of 8 MB, or of 25 kB."""
    return (2, 128, 128, 64) if large else (1, 14, 14, 32)


def unary(large: bool) -> Iterator[Entry]:
    x = normal(*picture_shape(large))
    positive = np.abs(x) + 0.5
    yield Streaming(f.AbsLayer(), x, numpy=np.abs, torch=torch.abs, onnx=Onnx("Abs"))
    yield Streaming(f.NegLayer(), x, numpy=np.negative, torch=torch.neg, onnx=Onnx("Neg"))
    yield Streaming(f.Ceil(), x, numpy=np.ceil, torch=torch.ceil, onnx=Onnx("Ceil"))
    yield Streaming(f.Floor(), x, numpy=np.floor, torch=torch.floor, onnx=Onnx("Floor"))
    yield Streaming(f.RoundLayer(), x, numpy=np.rint, torch=torch.round, onnx=Onnx("Round"))
    yield Streaming(f.Sign(), x, numpy=np.sign, torch=torch.sign, onnx=Onnx("Sign"))
    yield Entry(f.Reciprocal(), positive, numpy=np.reciprocal, torch=torch.reciprocal, onnx=Onnx("Reciprocal"))
    yield Entry(f.RsqrtLayer(), positive, torch=torch.rsqrt)
    yield Entry(f.LogLayer(), positive, numpy=np.log, torch=torch.log, onnx=Onnx("Log"))
    yield Entry(f.ExpLayer(), x, numpy=np.exp, torch=torch.exp, onnx=Onnx("Exp"))
    yield Entry(f.SinLayer(), x, numpy=np.sin, torch=torch.sin, onnx=Onnx("Sin"))
    yield Entry(f.CosLayer(), x, numpy=np.cos, torch=torch.cos, onnx=Onnx("Cos"))
    yield Entry(f.Erf(), x, torch=torch.erf, onnx=Onnx("Erf"))
    yield Entry(f.Mish(), x, torch=nn.mish, onnx=Onnx("Mish"))
    yield Streaming(f.ActivationLayer(kind="relu"), x, torch=nn.relu, onnx=Onnx("Relu"), note="relu")
    yield Entry(f.ActivationLayer(kind="gelu"), x, torch=nn.gelu, onnx=Onnx("Gelu"), note="gelu")
    yield Entry(f.ActivationLayer(kind="logistic"), x, torch=torch.sigmoid, onnx=Onnx("Sigmoid"), note="logistic")
    yield Entry(f.ActivationLayer(kind="tanh"), x, numpy=np.tanh, torch=torch.tanh, onnx=Onnx("Tanh"), note="tanh")
    yield Entry(f.GatedLinearUnit(swapped=True), x, torch=nn.glu)


def conversions(large: bool) -> Iterator[Entry]:
    x = uniform(*picture_shape(large)) * 255
    for kind, source, target, code in [
        (f.Cast, x, "uint8", TensorProto.UINT8),
        (f.Cast, x.astype("uint8"), "float32", TensorProto.FLOAT),
        (f.DepthConvertLayer, x, "float16", TensorProto.FLOAT16),
        (f.DepthConvertLayer, x.astype("float16"), "float32", TensorProto.FLOAT),
    ]:
        yield Streaming(
            kind(dtype=target),
            source,
            numpy=partial(np.ndarray.astype, dtype=target),
            torch=partial(torch.Tensor.to, dtype=getattr(torch, target)),
            onnx=Onnx("Cast", to=code),
            note=f"{source.dtype} to {target}",
        )
    steps, parameters = acl.QuantizationInfo(2.0, 3), (np.float32(2), np.uint8(3))
    yield Streaming(f.QuantizationLayer(output_quantization=steps), x, onnx=Onnx("QuantizeLinear", *parameters))
    yield Streaming(
        f.DequantizationLayer(quantization=steps), x.astype("uint8"), onnx=Onnx("DequantizeLinear", *parameters)
    )
    yield Entry(f.DynamicQuantizationLayer(), x, onnx=Onnx("DynamicQuantizeLinear", outputs=3), rounding=1)


def binary(large: bool) -> Iterator[Entry]:
    shape = picture_shape(large)
    a, b, channels = normal(*shape), uniform(*shape) + 0.5, uniform(shape[-1]) + 0.5
    bits = [integers(256, *shape[:-1], 4 * shape[-1], dtype="uint8") for _ in range(2)]
    truths = [array > 127 for array in bits]
    for function, operands, in_numpy, operator in [
        (f.ArithmeticAddition(), (a, b), "add", "Add"),
        (f.ArithmeticSubtraction(), (a, b), "subtract", "Sub"),
        (f.PixelWiseMultiplication(), (a, b), "multiply", "Mul"),
        (f.ArithmeticDivision(), (a, b), "divide", "Div"),
        (f.ElementwiseMax(), (a, b), "maximum", "Max"),
        (f.ElementwiseMin(), (a, b), "minimum", "Min"),
        (f.Comparison(predicate="less"), (a, b), "less", "Less"),
        (f.BitwiseAnd(), bits, "bitwise_and", "BitwiseAnd"),
        (f.BitwiseOr(), bits, "bitwise_or", "BitwiseOr"),
        (f.BitwiseXor(), bits, "bitwise_xor", "BitwiseXor"),
        (f.BitwiseNot(), bits[:1], "bitwise_not", "BitwiseNot"),
        (f.LogicalAnd(), truths, "logical_and", "And"),
        (f.LogicalOr(), truths, "logical_or", "Or"),
        (f.LogicalXor(), truths, "logical_xor", "Xor"),
        (f.LogicalNot(), truths[:1], "logical_not", "Not"),
        (f.Select(), (a > 0, a, b), "where", "Where"),
    ]:
        yield Streaming(
            function, *operands, numpy=getattr(np, in_numpy), torch=getattr(torch, in_numpy), onnx=Onnx(operator)
        )
    yield Entry(f.ElementwisePower(), b, a, numpy=np.power, torch=torch.pow, onnx=Onnx("Pow"))
    yield Streaming(f.ElementwiseSquaredDiff(), a, b, torch=partial(nn.mse_loss, reduction="none"))
    yield Streaming(f.PReluLayer(), a.reshape(-1, shape[-1]), constants=(channels,), torch=nn.prelu, onnx=Onnx("PRelu"))
    yield Streaming(
        f.ComplexPixelWiseMultiplication(),
        a.reshape(-1, 2),
        b.reshape(-1, 2),
        numpy=lambda a, b: (a.view(np.complex64) * b.view(np.complex64)).view(np.float32),
        torch=lambda a, b: torch.view_as_real(torch.view_as_complex(a) * torch.view_as_complex(b)),
    )
    per_channel = partial(Streaming, constants=(channels, channels + 1))
    yield per_channel(f.ScaleLayer(), a, torch=lambda x, scale, shift: torch.addcmul(shift, x, scale))
    for function, operands, formula in [
        (f.NormalizePlanarYUVLayer(), (a,), lambda x, mean, std: (x - mean) / std),
        (f.AddMulAdd(), (a, b), lambda a, b, scale, shift: (total := a + b, total * scale + shift)),
    ]:
        yield per_channel(function, *operands, numpy=formula, torch=formula, composed=True)


def rearranged(function: acl.Function, x: np.ndarray, split: tuple, order: tuple, joined: tuple) -> Entry:
    """What a user writes as a reshape, a transpose and another reshape."""
    return Streaming(
        function,
        x,
        numpy=lambda x: x.reshape(split).transpose(order).copy().reshape(joined),
        torch=lambda x: x.view(split).permute(order).contiguous().view(joined),
    )


def layouts(large: bool) -> Iterator[Entry]:
    n, h, w, c = shape = picture_shape(large)
    x, swap = normal(*shape), (0, 1, 3, 2, 4, 5)
    matrix, cells = x.reshape(n * h * 2, -1), (n, h // 2, 2, w // 2, 2, c)
    for function, new_shape in [(f.Copy(), shape), (f.FlattenLayer(), (n, -1)), (f.ReshapeLayer((-1, c)), (-1, c))]:
        yield Streaming(
            function,
            x,
            numpy=lambda x, to=new_shape: x.reshape(to).copy(),
            torch=lambda x, to=new_shape: x.view(to).clone(),
            onnx=Onnx("Reshape", new_shape),
        )
    for function, source, order in [(f.Permute((0, 3, 1, 2)), x, (0, 3, 1, 2)), (f.Transpose(), matrix, (1, 0))]:
        yield Streaming(
            function,
            source,
            numpy=lambda x, order=order: x.transpose(order).copy(),
            torch=lambda x, order=order: x.permute(order).contiguous(),
            onnx=Onnx("Transpose", perm=order),
        )
    yield rearranged(f.ChannelShuffleLayer(groups=4), x, (-1, 4, c // 4), (0, 2, 1), shape)
    yield rearranged(f.DepthToSpaceLayer(block=2), x, (n, h, w, 2, 2, -1), swap, (n, 2 * h, 2 * w, -1))
    yield rearranged(f.SpaceToDepthLayer(block=2), x, cells, swap, (n, h // 2, w // 2, -1))
    yield rearranged(f.ReorgLayer(stride=2), x, cells, swap, (n, h // 2, w // 2, -1))
    yield rearranged(f.SpaceToBatchLayer(block=2), x, cells, (2, 4, 0, 1, 3, 5), (-1, h // 2, w // 2, c))
    batches = x.reshape(-1, h // 2, w // 2, c)
    yield rearranged(f.BatchToSpaceLayer(block=2), batches, (2, 2, n, h // 2, w // 2, c), (2, 3, 0, 4, 1, 5), shape)
    yield rearranged(
        f.ReorderLayer(interleave=4), matrix, (-1, 4, matrix.shape[1]), (0, 2, 1), (-1, matrix.shape[1], 4)
    )
    convert = f.ConvertFullyConnectedWeights(input_shape=(c, 2, w // 2))
    yield rearranged(convert, x.reshape(n * h, -1), (n * h, c, w), (0, 2, 1), (n * h, -1))


def pieces(large: bool) -> Iterator[Entry]:
    n, h, w, c = shape = picture_shape(large)
    x, y, border = normal(*shape), normal(*shape), ((0, 0), (1, 1), (1, 1), (0, 0))
    for function in (f.PadLayer(padding=border), f.FillBorder(width=1)):
        yield Streaming(function, x, torch=lambda x: nn.pad(x, (0, 0, 1, 1, 1, 1)), onnx=Onnx("Pad", [0, 1, 1, 0] * 2))
    yield Streaming(
        f.ConcatenateLayer(),
        x,
        y,
        numpy=lambda *parts: np.concatenate(parts, -1),
        torch=lambda *parts: torch.cat(parts, -1),
        onnx=Onnx("Concat", axis=-1),
    )
    yield Streaming(f.StackLayer(), x, y, numpy=lambda *parts: np.array(parts), torch=lambda *parts: torch.stack(parts))
    split = Onnx("Split", outputs=2, axis=-1, num_outputs=2)
    yield Streaming(f.Split(parts=2), x, torch=lambda x: tuple(torch.split_copy(x, c // 2, -1)), onnx=split)
    yield Streaming(
        f.Unstack(count=2), x.reshape(2, -1), numpy=lambda x: (x[0].copy(), x[1].copy()), torch=torch.unbind_copy
    )
    yield Streaming(f.Reverse(axes=(2,)), x, numpy=lambda x: x[:, :, ::-1].copy(), torch=lambda x: x.flip(2))
    yield Streaming(
        f.Tile(multiples=(1, 1, 2, 1)), x, torch=lambda x: x.repeat(1, 1, 2, 1), onnx=Onnx("Tile", [1, 1, 2, 1])
    )
    inside = slice(1, -1)
    for function, index in [
        (f.Slice(starts=(1, 1), ends=(-1, -1), axes=(1, 2)), np.s_[:, inside, inside]),
        (f.StridedSlice(starts=(0, 0, 0), ends=(n, h, w), steps=(1, 2, 2)), np.s_[:, ::2, ::2]),
        (f.Crop(start=(1, 1), end=(h - 2, w - 2)), np.s_[0, inside, inside]),
    ]:
        yield Entry(function, x, numpy=lambda x, at=index: x[at].copy(), torch=lambda x, at=index: x[at].clone())

    def spread(zeros, x):
        result = zeros((n, 2 * h - 1, 2 * w - 1, c), dtype=x.dtype)
        result[:, ::2, ::2] = x
        return result

    for function in (f.Upsample(), f.DeconvolutionLayerUpsample()):
        yield Streaming(function, x, numpy=partial(spread, np.zeros), torch=partial(spread, torch.zeros), composed=True)
    fill = f.Fill(value=2.0, shape=shape)
    yield Streaming(fill, numpy=partial(np.full, shape, 2, np.float32), torch=partial(torch.full, shape, 2.0))
    count = x.size
    yield Streaming(
        f.Range(end=count), numpy=partial(np.arange, count, dtype=np.float32), torch=partial(torch.arange, float(count))
    )


def indexing(large: bool) -> Iterator[Entry]:
    rows, width = (8192, 256) if large else (196, 32)
    x, updates = normal(rows, width), normal(rows // 2, width)
    chosen = RNG.permutation(rows)[: rows // 2]
    columns = uniform(rows, width).argsort(axis=1)

    def scatter(x, indices, updates):
        result = x.copy()
        result[indices[:, 0]] = updates
        return result

    take = partial(np.ndarray.take, axis=0)
    yield Entry(f.Gather(), x, chosen, numpy=take, torch=lambda x, at: x.index_select(0, at), onnx=Onnx("Gather"))
    yield Entry(f.GatherNd(), x, chosen[:, None], numpy=lambda x, at: x[at[:, 0]], onnx=Onnx("GatherND"))
    yield Entry(
        f.GatherElements(axis=1), x, columns, torch=lambda x, at: x.gather(1, at), onnx=Onnx("GatherElements", axis=1)
    )
    yield Entry(f.SetRows(), x, chosen, updates, torch=lambda x, at, rows: x.index_copy(0, at, rows))
    yield Entry(f.ScatterNd(), x, chosen[:, None], updates, numpy=scatter, onnx=Onnx("ScatterND"))
    yield Entry(
        f.Scatter(),
        x,
        updates,
        chosen[:, None],
        numpy=lambda x, updates, at: scatter(x, at, updates),
        torch=lambda x, updates, at: x.index_copy(0, at[:, 0], updates),
    )
    yield Entry(
        f.ScatterElements(axis=1),
        x,
        columns,
        -x,
        torch=lambda x, at, updates: x.scatter(1, at, updates),
        onnx=Onnx("ScatterElements", axis=1),
    )
    distinct = columns.astype(np.float32)
    yield Entry(f.TopK(k=5), distinct, torch=lambda x: tuple(x.topk(5)), onnx=Onnx("TopK", [5], outputs=2))
    yield Entry(
        f.TopKV(k=5),
        distinct,
        integers(width, rows),
        numpy=lambda x, at: (x > np.take_along_axis(x, at[:, None], 1)).sum(1) < 5,
        torch=lambda x, at: (x > x.gather(1, at[:, None])).sum(1) < 5,
        composed=True,
    )


def reductions(large: bool) -> Iterator[Entry]:
    x = normal(*((2048, 1024) if large else (49, 128)))
    gains = (normal(x.shape[1]), normal(x.shape[1]))
    total = f.ReductionOperation(axis=1)
    yield Streaming(total, x, numpy=lambda x: x.sum(1), torch=lambda x: x.sum(1), onnx=Onnx("ReduceSum", [1]))
    yield Streaming(
        f.ReduceMean(axis=0), x, numpy=lambda x: x.mean(0), torch=lambda x: x.mean(0), onnx=Onnx("ReduceMean", [0])
    )
    yield Streaming(
        f.ArgMinMaxLayer(), x, numpy=lambda x: x.argmax(1), torch=lambda x: x.argmax(1), onnx=Onnx("ArgMax", axis=1)
    )
    yield Streaming(f.CumSum(), x, numpy=lambda x: x.cumsum(1), torch=lambda x: x.cumsum(1), onnx=Onnx("CumSum", 1))
    yield Entry(f.SoftmaxLayer(), x, torch=lambda x: x.softmax(1), onnx=Onnx("Softmax"))
    yield Entry(f.LogSoftmaxLayer(), x, torch=lambda x: x.log_softmax(1), onnx=Onnx("LogSoftmax"))
    yield Streaming(f.L2NormalizeLayer(), x, torch=nn.normalize, onnx=Onnx("LpNormalization"))
    yield Streaming(f.MeanStdDevNormalizationLayer(), x, torch=lambda x: nn.layer_norm(x, x.shape[1:], eps=1e-8))
    yield Streaming(
        f.LayerNorm(),
        x,
        constants=gains,
        torch=lambda x, *gains: nn.layer_norm(x, x.shape[1:], *gains),
        onnx=Onnx("LayerNormalization"),
    )
    yield Streaming(
        f.RMSNorm(),
        x,
        constants=gains[:1],
        torch=lambda x, gain: nn.rms_norm(x, x.shape[1:], gain),
        onnx=Onnx("RMSNormalization", opset=23),
    )
    side = 512 if large else 32
    for function, name in [(f.FFT1D(), "fft"), (f.FFT2D(), "fft2")]:
        in_numpy, in_torch = getattr(np.fft, name), getattr(torch.fft, name)
        yield Entry(
            function,
            normal(2, side, side, 2),
            numpy=lambda x, fft=in_numpy: fft(x.view(np.complex64)[..., 0])[..., None].view(np.float32),
            torch=lambda x, fft=in_torch: torch.view_as_real(fft(torch.view_as_complex(x))),
        )


TABLES = (unary, conversions, binary, layouts, pieces, indexing, reductions)
