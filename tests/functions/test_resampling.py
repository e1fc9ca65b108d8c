"""Resizing and sampling against ONNX Runtime and Pillow, and with coordinates and attributes that are wrong."""

import itertools

import numpy as np
import pytest
from graph.onnx_models import make_model, node, normal, run_onnxruntime
from PIL import Image

import arm_compute_py as acl
from arm_compute_py.runtime import functions as f
from arm_compute_py.validation.memory import GuardedArray
from arm_compute_py.validation.registry import expected_outputs

MODES = {"nearest": "nearest", "bilinear": "linear", "cubic": "cubic"}
COORDINATES = ["half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "asymmetric", "align_corners"]
WILD = np.array([np.nan, np.inf, -np.inf, 3e38, -3e38, 2**31, -(2**31), 1e6, -7, 0, 0.5, 4], np.float32)
X = normal(2, 3, 7, 9)


def onnx_result(operator, *operands, **attributes):
    """Operands are constants of a model of one node."""
    constants = {f"x{index}": operand for index, operand in enumerate(operands) if operand is not None}
    names = " ".join("-" if operand is None else f"x{index}" for index, operand in enumerate(operands))
    return run_onnxruntime(make_model([node(operator, names, **attributes)], {}, constants).SerializeToString(), {})[
        "y"
    ]


def assert_both_match(wanted, function, *operands, context=None, tolerance=1e-4):
    """The Function, and the reference that validation holds it to."""
    [reference] = expected_outputs(function, operands)
    for result in (function(*operands, context=context), reference.values):
        np.testing.assert_allclose(result, wanted, atol=tolerance, rtol=0)


@pytest.mark.parametrize("coordinates", COORDINATES)
@pytest.mark.parametrize("interpolation", MODES)
def test_9x9_to_257x257_in_every_mode(context, interpolation, coordinates):
    x = normal(1, 2, 9, 9)
    modes = {"mode": MODES[interpolation], "coordinate_transformation_mode": coordinates}
    wanted = onnx_result("Resize", x, None, None, [1, 2, 257, 257], nearest_mode="round_prefer_ceil", **modes)
    scale = f.Scale(size=257, interpolation=interpolation, coordinates=coordinates, layout="NCHW")
    assert_both_match(wanted, scale, x, context=context)


def test_the_scale_and_not_the_ratio_of_sizes_places_the_outputs(context):
    x = np.arange(1, 9, dtype=np.float32).reshape(1, 2, 4, 1)
    np.testing.assert_allclose(f.Scale(scale=0.6)(x, context=context).ravel(), [8 / 3, 13 / 3], rtol=1e-6)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        *[
            ({"interpolation": "nearest", "rounding": rounding}, {"nearest_mode": rounding})
            for rounding in ("floor", "ceil", "round_prefer_floor")
        ],
        (
            {"interpolation": "cubic", "border": "exclude", "cubic_coefficient": -0.5},
            {"exclude_outside": 1, "cubic_coeff_a": -0.5},
        ),
        ({"interpolation": "bilinear", "antialias": True}, {"antialias": 1}),
        ({"interpolation": "cubic", "antialias": True}, {"antialias": 1}),
        (
            {"interpolation": "bilinear", "coordinates": "half_pixel_symmetric"},
            {"coordinate_transformation_mode": "half_pixel_symmetric"},
        ),
    ],
)
def test_resize_options_match_onnx_runtime(ours, theirs):
    wanted = onnx_result("Resize", X, None, np.float32([1, 1, 0.5, 0.75]), mode=MODES[ours["interpolation"]], **theirs)
    assert_both_match(wanted, f.Scale(scale=(0.5, 0.75), layout="NCHW", **ours), X)


def test_crop_and_resize_matches_onnx_runtime():
    x, box = X[:1], np.float32([0.13, 0.9, 1.2, 0.27])
    roi = np.float32([0, 0, *box[:2], 1, 1, *box[2:]])
    modes = {"mode": "linear", "coordinate_transformation_mode": "tf_crop_and_resize", "extrapolation_value": 9.0}
    wanted = onnx_result("Resize", x, roi, None, [1, 3, 5, 4], **modes)
    common = {"size": (5, 4), "layout": "NCHW"}
    assert_both_match(wanted, f.Scale(coordinates="tf_crop_and_resize", region=box, border_value=9, **common), x)
    crop = f.CropResize(convention="tensorflow", extrapolation_value=9, **common)
    assert_both_match(wanted, crop, x, box[None], np.int32([0]))


def test_a_nan_reaches_only_the_outputs_that_depend_on_it(context):
    x = np.float32([0, 1, np.nan, 3, 4]).reshape(1, 1, 5, 1)
    result = f.Scale(size=(1, 9), coordinates="align_corners")(x, context=context)
    np.testing.assert_array_equal(result.ravel(), [0, 0.5, 1, np.nan, np.nan, np.nan, 3, 3.5, 4])


@pytest.mark.parametrize(("interpolation", "method"), [("bilinear", "BILINEAR"), ("cubic", "BICUBIC")])
@pytest.mark.parametrize(("fit", "box"), [("resize", None), ("crop", (25, 10, 55, 30))])
def test_preprocessing_matches_pillow(interpolation, method, fit, box):
    picture = np.random.default_rng(0).integers(60, 200, (40, 80, 3), np.uint8)
    planes = [Image.fromarray(plane.astype(np.float32)) for plane in picture.transpose(2, 0, 1)]
    wanted = np.array([plane.resize((18, 12), Image.Resampling[method], box) for plane in planes])
    layer = f.PreprocessLayer(
        size=(12, 18),
        fit=fit,
        crop_fraction=0.5,
        interpolation=interpolation,
        channels="BGR",
        mean=0.5,
        std=0.25,
        layout="NCHW",
    )
    assert_both_match((wanted[None, ::-1] / 255 - 0.5) / 0.25, layer, picture[None])


def test_nv12_matches_pillows_colours():
    frame = np.random.default_rng(0).integers(0, 256, (9, 8), np.uint8)
    chroma = frame[6:].reshape(3, 4, 2).repeat(2, 0).repeat(2, 1)
    wanted = Image.frombytes("YCbCr", (8, 6), np.dstack([frame[:6], chroma]).tobytes()).convert("RGB")
    layer = f.PreprocessLayer(size=(6, 8), format="NV12", full_range=True, scale=1)
    assert_both_match(np.asarray(wanted)[None], layer, frame[None], tolerance=1.5)  # Pillow rounds down


@pytest.mark.parametrize("interpolation", MODES)
@pytest.mark.parametrize("padding", ["zeros", "border", "reflection"])
@pytest.mark.parametrize("aligned", [False, True])
def test_grid_sample_matches_onnx_runtime(interpolation, padding, aligned):
    grid = normal(2, 5, 6, 2)
    wanted = onnx_result("GridSample", X, grid, mode=MODES[interpolation], padding_mode=padding, align_corners=aligned)
    layer = f.GridSample(interpolation=interpolation, padding=padding, align_corners=aligned, layout="NCHW")
    assert_both_match(wanted, layer, X, grid)


ROIS = np.float32([[0, 1.3, 2.1, 12.4, 9.9], [1, -4.2, -3.3, 25.1, 19.7], [1, 6.2, 6.3, 6.9, 7.4]])


@pytest.mark.parametrize(
    ("mode", "ratio", "aligned"), list(itertools.product(["average", "max"], [0, 2], [False, True]))
)
def test_roi_align_matches_onnx_runtime(mode, ratio, aligned):
    theirs = {"mode": "max" if mode == "max" else "avg", "output_height": 2, "output_width": 3}
    theirs["coordinate_transformation_mode"] = "half_pixel" if aligned else "output_half_pixel"
    common = {"spatial_scale": 0.5, "sampling_ratio": ratio}
    wanted = onnx_result("RoiAlign", X, ROIS[:, 1:], ROIS[:, 0].astype(np.int64), **theirs, **common)
    assert_both_match(
        wanted, f.ROIAlignLayer(size=(2, 3), mode=mode, aligned=aligned, layout="NCHW", **common), X, ROIS
    )


def test_roi_pooling_matches_onnx_runtime():
    wanted = onnx_result("MaxRoiPool", X, ROIS, pooled_shape=[2, 4], spatial_scale=0.5)
    assert_both_match(
        wanted, f.ROIPoolingLayer(size=(2, 4), spatial_scale=0.5, convention="caffe", layout="NCHW"), X, ROIS
    )


def test_unpooling_matches_onnx_runtime(context):
    window = {"kernel_shape": [3, 3], "strides": [2, 2], "pads": [1] * 4}
    model = make_model([node("MaxPool", "x", "v i", **window), node("MaxUnpool", "v i", **window)], {"x": X.shape})
    common = {"size": 3, "stride": 2, "padding": 1, "index_scope": "tensor", "layout": "NCHW"}
    values, indices = f.MaxPoolingWithIndices(**common)(X, context=context)
    np.testing.assert_array_equal(X.ravel()[indices], values)
    assert_both_match(
        run_onnxruntime(model.SerializeToString(), {"x": X})["y"],
        f.MaxUnpoolingLayer(**common),
        values,
        indices,
        context=context,
    )


@pytest.mark.parametrize(
    "layer",
    [
        *[f.GridSample(interpolation=how, padding=what) for how in MODES for what in ("zeros", "border", "reflection")],
        *[f.CropResize(size=3, convention=whose) for whose in ("acl", "tensorflow")],
        *[f.ROIAlignLayer(size=2, aligned=aligned, sampling_ratio=n) for aligned in (False, True) for n in (0, 2)],
        *[f.ROIPoolingLayer(size=2, convention=whose) for whose in ("acl", "caffe")],
    ],
    ids=lambda layer: type(layer).__name__,
)
def test_wild_coordinates_read_only_the_picture(context, layer):
    picture = GuardedArray(acl.TensorInfo((1, 5, 4, 3))).operand
    picture[...] = 1
    boxes = np.random.default_rng(0).choice(WILD, (600, 4))
    if isinstance(layer, f.GridSample):
        boxes, places = boxes[:, :2], [boxes[None, None, :, :2]]
    else:
        places = (
            [boxes, np.zeros(600, np.int32)] if isinstance(layer, f.CropResize) else [np.pad(boxes, [(0, 0), (1, 0)])]
        )
    results = layer(picture, *places, context=context).reshape(600, -1)
    unknown = np.isnan(boxes).any(axis=1)
    assert np.isnan(results[unknown]).all()
    assert (np.abs(results[~unknown] - 0.5) < 0.8).all()  # a cubic overshoots


@pytest.mark.parametrize("index", [-1, 2, 1e30, np.nan, -np.inf])
def test_a_bad_batch_index_is_an_error(context, index):
    with pytest.raises(acl.Error, match=r"ROIAlignLayer.*batch index is out of range.*under 2"):
        f.ROIAlignLayer(size=2)(X, np.float32([[0, 0, 0, 2, 2], [index, 0, 0, 2, 2]]), context=context)


def test_a_bad_unpooling_index_is_an_error(context):
    with pytest.raises(acl.Error, match="index is out of range"):
        f.MaxUnpoolingLayer(size=2, stride=2)(X, np.full(X.shape, 2**32 - 1, np.uint32), context=context)


BYTES = np.zeros((1, 6, 4, 3), np.uint8)


@pytest.mark.parametrize(
    ("layer", "operands", "message"),
    [
        (f.Scale(), [X], "size and scale are both missing"),
        (f.Scale(size=0), [X], "size is 0"),
        (f.Scale(scale=float("nan")), [X], "scale is nan"),
        (f.Scale(scale=0.01), [X], "leaves none"),
        (f.Scale(scale=1e30), [X], "over the limit"),
        (f.Scale(size=2**40), [X], "over the limit"),
        (f.Scale(size=2, scale=1e-30, antialias=True), [X], "over the limit"),
        (f.Scale(size=2, interpolation="lanczos"), [X], "interpolation is 'lanczos'"),
        (f.Scale(size=2, coordinates="tf_crop_and_resize", region=(0, 1)), [X], "region is"),
        (f.Scale(size=2, border_value=300), [BYTES], "that uint8 holds"),
        (f.Scale(size=2), [X.astype(np.int32)], "x is int32"),
        (f.PreprocessLayer(size=2), [X], "pictures is float32"),
        (f.PreprocessLayer(size=2, format="RGBA"), [BYTES], r"expected \(batch, height, width, 4\)"),
        (f.PreprocessLayer(size=2, format="NV12"), [BYTES[:, :5, :, 0]], "even sides"),
        (f.PreprocessLayer(size=2, std=(1, 0, 1)), [BYTES], "std is"),
        (f.PreprocessLayer(size=2, fit="crop", crop_fraction=2), [BYTES], "at most 1"),
        (f.Crop(start=(0, 0), end=(1, 1), batch_index=2), [X], "x has 2 pictures"),
        (f.CropResize(size=2), [X, ROIS, np.int32([0, 0, 0])], r"boxes has shape \(3, 5\)"),
        (f.CropResize(size=2), [X, ROIS[:, 1:], ROIS[:, 0]], "batch_indices is float32"),
        (f.GridSample(), [X, X], "grid has shape"),
        (f.ROIAlignLayer(size=2, sampling_ratio=10**6), [X, ROIS], "over the limit"),
        (f.ROIPoolingLayer(size=2, spatial_scale=0), [X, ROIS], "spatial_scale is 0"),
        (f.MaxPoolingWithIndices(size=2, index_scope="row"), [X], "index_scope is 'row'"),
        (f.MaxUnpoolingLayer(size=2), [X, BYTES], "indices has shape"),
    ],
)
def test_mistakes_are_named(layer, operands, message):
    with pytest.raises(acl.Error, match=message):
        layer.validate(*operands)
