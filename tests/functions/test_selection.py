"""Top-k and the detection heads against ONNX Runtime and ncnn, at real sizes, and with operands that are wrong."""

import ncnn
import numpy as np
import onnx
import pytest
from graph.onnx_models import make_model, node, normal, run_onnxruntime

import arm_compute_py as acl
from arm_compute_py.runtime import functions as f
from arm_compute_py.validation.registry import expected_outputs


def crowded_boxes(*shape):
    rng = np.random.default_rng(shape)
    near = rng.uniform(0, 0.7, (*shape, 2))
    return np.concatenate([near, near + rng.uniform(0.05, 0.3, near.shape)], axis=-1).astype(np.float32)


def onnx_indices(operator, outputs, *operands, **attributes):
    """Operands are constants of a model of one node, whose last output is int64."""
    constants = {f"x{index}": operand for index, operand in enumerate(operands)}
    model = make_model([node(operator, " ".join(constants), outputs, **attributes)], {}, constants)
    model.graph.output[-1].type.tensor_type.elem_type = onnx.TensorProto.INT64
    return run_onnxruntime(model.SerializeToString(), {})["indices"]


@pytest.mark.parametrize(("shape", "axis", "k"), [((2, 70_000), 1, 300), ((3, 600, 5), 1, 600), ((9, 4), 0, 2)])
@pytest.mark.parametrize("largest", [True, False])
def test_top_k_breaks_ties_as_onnx_runtime_does(context, shape, axis, k, largest):
    x, layer = normal(*shape).round(1), f.TopK(k, axis=axis, largest=largest)
    wanted = onnx_indices("TopK", "values indices", x, [k], axis=axis, largest=largest)
    np.testing.assert_array_equal(layer(x, context=context)[1], wanted)
    np.testing.assert_array_equal(expected_outputs(layer, [x])[1].values, wanted)


@pytest.mark.parametrize("dtype", ["int32", "uint32", "int64", "uint64"])
@pytest.mark.parametrize("largest", [True, False])
def test_top_k_tells_the_extremes_from_its_padding(context, dtype, largest):
    x = np.array([np.iinfo(dtype).min, np.iinfo(dtype).max] * 37, dtype)
    _, indices = f.TopK(74, largest=largest)(x, context=context)
    assert indices.tolist() == [*range(largest, 74, 2), *range(not largest, 74, 2)]


@pytest.mark.parametrize("box_format", ["corners", "center_size"])
def test_suppression_matches_onnx_runtime(context, box_format):
    boxes, scores = crowded_boxes(2, 900), normal(2, 3, 900)
    limits = [40], np.float32([0.35]), np.float32([0.5])
    wanted = onnx_indices(
        "NonMaxSuppression", "indices", boxes, scores, *limits, center_point_box=box_format != "corners"
    )
    layer = f.NonMaximumSuppression(max_output_size=40, nms_threshold=0.35, score_threshold=0.5, box_format=box_format)
    np.testing.assert_array_equal(layer(boxes, scores, context=context), wanted)
    np.testing.assert_array_equal(expected_outputs(layer, [boxes, scores])[0].values, wanted)


def test_an_overlap_at_the_threshold_stays_and_a_score_there_does_not(context):
    boxes, scores = np.float32([[0, 0, 2, 2], [0, 0, 2, 1], [5, 5, 6, 6]]), np.float32([0.9, 0.8, 0])
    layer = f.NonMaximumSuppression(nms_threshold=0.5, score_threshold=0)
    assert layer(boxes, scores, context=context).tolist() == [0, 1, -1]


def test_the_ssd_head_matches_ncnn(context):
    net, unset = ncnn.Net(), "9=-233 10=-233 11=-233.0 12=-233.0"
    net.opt.num_threads, net.opt.use_fp16_storage, net.opt.use_bf16_storage = 1, False, False
    net.load_param_mem(
        "7767517\n6 6\n"
        + "".join(f"Input {name} 0 1 {name}\n" for name in ("cells", "image", "locations", "confidences"))
        + f"PriorBox priors 2 1 cells image priors -23300=1,30.0 -23301=1,60.0 -23302=2,2.0,3.0 {unset} 13=0.5\n"
        + "DetectionOutput found 3 1 locations confidences priors found 0=5 1=0.45 2=100 3=50 4=0.25\n"
    )
    net.load_model(ncnn.DataReaderFromEmpty())
    cells, image = normal(1, 2, 7, 9), normal(1, 3, 140, 200)
    priors = f.PriorBoxLayer(min_sizes=(30,), max_sizes=(60,), aspect_ratios=(2, 3), layout="NCHW")(cells, image)
    locations, confidences = normal(1, 7 * 9 * 6 * 4), f.SoftmaxLayer()(normal(7 * 9 * 6, 5)).reshape(1, -1)
    with net.create_extractor() as extractor:
        for name, array in {"cells": cells, "image": image, "locations": locations, "confidences": confidences}.items():
            extractor.input(name, ncnn.Mat(array[0]).clone())
        wanted_priors, wanted = (np.array(extractor.extract(name)[1]) for name in ("priors", "found"))
    np.testing.assert_allclose(priors, wanted_priors, atol=1e-6)
    layer = f.DetectionOutputLayer(class_count=5, top_k=100, keep_top_k=50, confidence_threshold=0.25, order="score")
    operands = locations, confidences, priors
    for result in (layer(*operands, context=context), expected_outputs(layer, operands)[0].values):
        np.testing.assert_allclose(result[:, 1:], wanted, atol=1e-5)


@pytest.mark.parametrize("soft_nms", [None, "linear", "gaussian"])
def test_both_back_ends_pick_the_same_among_wild_boxes(opencl, soft_nms):
    boxes, scores = 100 * crowded_boxes(200, 3).reshape(200, 12), normal(200, 3)
    rng = np.random.default_rng(0)
    for array in (boxes, scores):
        array.flat[rng.choice(array.size, array.size // 10)] = rng.choice(
            [np.nan, np.inf, -np.inf, 3e38], array.size // 10
        )
    layer = f.BoxWithNonMaximaSuppressionLimit(soft_nms=soft_nms, detections_per_image=120)
    on_cpu, on_opencl = layer(scores, boxes), layer(scores, boxes, context=opencl)
    assert len(on_cpu[0]) > 50
    for ours, theirs in zip(on_cpu, on_opencl, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-4)


def test_a_bad_target_is_an_error(context):
    with pytest.raises(acl.Error, match=r"TopKV.*out of range"):
        f.TopKV(1)(normal(2, 5), np.uint32([1, 5]), context=context)


@pytest.mark.parametrize(
    ("layer", "shapes", "message"),
    [
        (f.TopK(5), [(3, 4)], "only 4 values"),
        (f.TopK(-1), [(3, 4)], "k is -1"),
        (f.TopK(1, axis=2), [(3, 4)], "axis is 2"),
        (f.TopK(1), [(2**30,)], "over the limit"),
        (f.TopKV(1), [(3, 4), (3,)], "targets is float32"),
        (f.NonMaximumSuppression(), [(5, 4), (2, 5)], "scores has shape"),
        (f.NonMaximumSuppression(), [(6, 4), (5,)], "boxes has shape"),
        (f.NonMaximumSuppression(nms_threshold=1.5), [(5, 4), (5,)], "from 0 to 1"),
        (f.NonMaximumSuppression(score_threshold=np.nan), [(5, 4), (5,)], "score_threshold is nan"),
        (f.BoxWithNonMaximaSuppressionLimit(), [(5, 2), (5, 4)], "boxes has shape"),
        (f.BoxWithNonMaximaSuppressionLimit(soft_nms="cubic"), [(5, 1), (5, 4)], "soft_nms is 'cubic'"),
        (f.BoundingBoxTransform(image_size=9), [(5, 4), (5, 6)], "four columns"),
        (f.BoundingBoxTransform(image_size=9, scale=0), [(5, 4), (5, 4)], "scale is 0"),
        (f.GenerateProposalsLayer(image_size=9), [(2, 3, 3, 1), (2, 3, 3, 4), (1, 4)], "one picture"),
        (f.GenerateProposalsLayer(image_size=9), [(1, 3, 3, 2), (1, 3, 3, 4), (2, 4)], "deltas has shape"),
        (f.PriorBoxLayer(min_sizes=(1,)), [(1, 3, 3, 1)], "both missing"),
        (f.PriorBoxLayer(min_sizes=(1,), max_sizes=(2, 3), image_size=9), [(1, 3, 3, 1)], "none or as many"),
        (f.DetectionOutputLayer(class_count=3), [(1, 8), (1, 5), (2, 8)], "confidences has shape"),
        (f.DetectionOutputLayer(class_count=3, background_label=3), [(1, 8), (1, 6), (2, 8)], "background_label"),
        (f.DetectionPostProcessLayer(class_count=3, max_detections=2), [(1, 5, 4), (1, 5, 6), (5, 4)], "scores has"),
        (f.DetectionPostProcessLayer(class_count=3, max_detections=0), [(1, 5, 4), (1, 5, 4), (5, 4)], "max_det"),
    ],
)
def test_mistakes_are_named(layer, shapes, message):
    with pytest.raises(acl.Error, match=message):
        layer.validate(*map(acl.TensorInfo, shapes))
