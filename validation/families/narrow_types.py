"""Quantized and 16-bit float cases, made from the float32 cases of each Function that ACL has in those types."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from arm_compute_py.core.data_types import FLOAT32, is_half
from arm_compute_py.core.quantization import QuantizationInfo
from arm_compute_py.validation import Case, Draw, Operand
from arm_compute_py.validation.narrow import operand_names
from arm_compute_py.validation.registry import derived_cases
from arm_compute_py.validation.values import integers, normal

BYTES = ("uint8", "int8")
MOVES = """Copy FlattenLayer ReshapeLayer Permute Transpose PadLayer Slice StridedSlice Split StackLayer Unstack Tile
Reverse Gather ChannelShuffleLayer ReorgLayer DepthToSpaceLayer SpaceToDepthLayer BatchToSpaceLayer SpaceToBatchLayer
ConcatenateLayer ConvertFullyConnectedWeights DeconvolutionLayerUpsample FillBorder Select Crop CropResize"""
# The Functions that take each set of types.
NAMES_BY_TYPES = {
    (
        *BYTES,
        "float16",
    ): f"""{MOVES} ConvolutionLayer DirectConvolutionLayer DepthwiseConvolutionLayer DeconvolutionLayer
    DirectDeconvolutionLayer GEMMDeconvolutionLayer Conv3D FullyConnectedLayer PReluLayer SoftmaxLayer LogSoftmaxLayer
    Comparison AddMulAdd NormalizePlanarYUVLayer PoolingLayer Pooling3dLayer MaxPoolingWithIndices MaxUnpoolingLayer
    ReductionOperation ReduceMean ArgMinMaxLayer Scale ROIAlignLayer ROIPoolingLayer BoundingBoxTransform
    GenerateProposalsLayer DetectionPostProcessLayer TopKV""",
    (*BYTES, "float16", "bfloat16"): "GEMMConvolutionLayer GEMMConv2d MatMul",
    (*BYTES, "int16", "float16"): """ActivationLayer ArithmeticAddition ArithmeticSubtraction PixelWiseMultiplication
    ElementwiseMax ElementwiseMin ElementwiseSquaredDiff""",
    ("float16", "bfloat16"): "GEMM",
    (
        "float16",
    ): """IndirectConvolutionLayer WinogradConvolutionLayer FFTConvolutionLayer FFT1D FFT2D ArithmeticDivision
    ElementwisePower RsqrtLayer ExpLayer NegLayer LogLayer AbsLayer RoundLayer SinLayer Floor BatchNormalizationLayer
    FuseBatchNormalization InstanceNormalizationLayer L2NormalizeLayer MeanStdDevNormalizationLayer NormalizationLayer
    Scatter RNNLayer LSTMLayer LayerNorm RMSNorm Attention ComplexPixelWiseMultiplication""",
}
TYPES = {name: types for types, names in NAMES_BY_TYPES.items() for name in names.split()}
GIVE_NO_REAL_NUMBERS = ("Comparison", "ArgMinMaxLayer", "TopKV")
# Each value of these attributes is a computation of its own.
DISTINCTIONS = ("kind", "interpolation", "mode")
# Coordinates in pixels, which ACL keeps in eighths.
PIXEL_BOXES = ("rois", "boxes", "anchors")
EIGHTHS = QuantizationInfo(0.125)
MAX_ELEMENTS = 20_000
MAX_MAGNITUDE = 1024
NIGHTLY_ROUNDS = 12


@derived_cases
def in_narrow_types(originals: Sequence[Case], nightly: bool) -> Iterator[Case]:
    """A few cases of each computation, always the same ones, take a type each."""
    taken: Counter[object] = Counter()
    for case in sorted(originals, key=lambda case: case.digest):
        types = (
            () if case.tile_edge or case.precision or case.function.output_quantization else TYPES.get(case.name, ())
        )
        key = (case.name, *(getattr(case.function, name, None) for name in DISTINCTIONS))
        if taken[key] < len(types) * (NIGHTLY_ROUNDS if nightly else 1) and (peaks := _peaks(case)):
            first = types.index(Draw(str(key), nightly=nightly).one_of(*types))
            yield _narrowed(case, types[(first + taken[key]) % len(types)], peaks)
            taken[key] += 1


def _peaks(case: Case) -> dict[int, float]:
    """For each float32 operand, a power of two above its usual values. There are none if the case does not suit."""
    operands = {index: operand for index, operand in enumerate(case.operands) if operand}
    sizes = [math.prod(operand.shape) for operand in operands.values()]
    if 0 in sizes or sum(sizes) > MAX_ELEMENTS or any(operand.quantization for operand in operands.values()):
        return {}
    if next((one.info.dtype for one in operands.values() if one.info.dtype.kind != "b"), None) != FLOAT32:
        return {}
    # Weights in blocks or 16-bit floats have no scale for an integer bias to count in.
    if any(one.info.dtype.names or is_half(one.info.dtype) for one in operands.values()):
        return {}
    peaks = {}
    for index, operand in operands.items():
        if operand.info.dtype == FLOAT32 and index not in case.function.static_inputs:
            if operand.values and "specials" in operand.values.name:
                return {}
            peak = float(np.abs(operand.generate(np.random.default_rng(0))).max(initial=0)) if operand.values else 4
            if not peak <= MAX_MAGNITUDE:
                return {}
            peaks[index] = 2.0 ** math.frexp(peak or 1)[1]
    return peaks


def _narrowed(case: Case, dtype: str, peaks: dict[int, float]) -> Case:
    draw, function, operands = Draw(case.id, nightly=False), case.function, list(case.operands)
    names = dict(enumerate(operand_names(function)))
    shares_quantization = draw.chance()
    for index, peak in peaks.items():
        if not (operand := operands[index]):
            continue
        if "float" in dtype:
            operands[index] = replace(operand, dtype=dtype)
        elif names.get(index) == "bias":
            operands[index] = replace(operand, dtype="int32", values=integers(-2000, 2000))
        elif names.get(index) in PIXEL_BOXES and case.name not in ("CropResize", "DetectionPostProcessLayer"):
            operands[index] = _quantized(operand, "int16" if names[index] == "anchors" else "uint16", EIGHTHS)
        elif index == 0 or case.name != "CropResize":
            rounds = Draw(case.id, nightly=False) if shares_quantization else draw
            operands[index] = _quantized(operand, dtype, _draw_quantization(rounds, dtype, peak))
    gives_reals = case.name not in GIVE_NO_REAL_NUMBERS and not getattr(function, "kind", "").startswith("arg")
    if dtype in BYTES and gives_reals and function.narrow_types != "widen_inputs" and draw.chance():
        wanted = draw.one_of(*BYTES)
        quantization = _draw_quantization(draw, wanted, 1.5 * max(peaks.values()))
        function = replace(function, output_dtype=wanted, output_quantization=quantization)
    return Case(function, *operands, serves=case.serves)


def _quantized(operand: Operand, dtype: str, quantization: QuantizationInfo) -> Operand:
    return replace(operand, dtype=dtype, quantization=quantization, values=operand.values or normal())


def _draw_quantization(draw: Draw, dtype: str, peak: float) -> QuantizationInfo:
    if dtype == "int16":
        return QuantizationInfo(peak / 32768)
    return QuantizationInfo(peak / draw.integer(100, 200), draw.integer(-20, 20) + 128 * (dtype == "uint8"))
