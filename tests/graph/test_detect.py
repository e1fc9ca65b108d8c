"""`acl.detect` and its command: heads that encode known boxes, and published models on photos."""

import json

import numpy as np
import pytest
from PIL import Image

import arm_compute_py as acl
from arm_compute_py.graph.detection.forms import COCO_ANCHORS
from arm_compute_py.runtime.functions import Copy

HEIGHT, WIDTH = 64, 96
CELLS = sum(HEIGHT * WIDTH // stride**2 for stride in (8, 16, 32))
PICTURE = np.zeros((2 * HEIGHT, 2 * WIDTH, 3), np.uint8)
# Class, score, and centre and size in the input's pixels. The second overlaps the first, in the same class.
OBJECTS = [(2, 0.9, 44, 28, 40, 30), (2, 0.8, 50, 28, 40, 30), (0, 0.7, 45, 20, 38, 32), (1, 0.1, 76, 52, 14, 12)]
SURVIVORS = [OBJECTS[0], OBJECTS[2]]
UNITS = np.array([WIDTH, HEIGHT] * 2)


def corners(x, y, width, height):
    return np.array([x - width / 2, y - height / 2, x + width / 2, y + height / 2])


def logit(probability):
    return np.log(probability / (1 - probability))


def giving(*outputs, shape=(1, 3, HEIGHT, WIDTH), context=None):
    graph = acl.Graph()
    graph.input(acl.TensorInfo(shape))
    for output in outputs:
        graph.output(graph.add(Copy(), output if isinstance(output, acl.Tensor) else np.asarray(output, np.float32)))
    return graph.finalize(context=context)


def assert_finds(detections, objects=SURVIVORS):
    found = [(detection.index, detection.score, *detection.box) for detection in detections]
    np.testing.assert_allclose(found, [(index, score, *2 * corners(*box)) for index, score, *box in objects], atol=2e-3)


def table(count, objectness=None, units=1):
    rows = np.zeros((count, 7))
    for row, (index, score, *box) in zip(rows[5::7], OBJECTS, strict=False):
        row[:4], row[4 + index] = np.divide(box, units), score / (objectness or 1)
    return np.insert(rows, 4, objectness, axis=1) if objectness else rows


def raw_maps(head):
    """Each is (anchor, field, row, column). Objects take the middle map's anchors in turn."""
    maps = [np.full((3, 8, HEIGHT // stride, WIDTH // stride), -9.0) for stride in (8, 16, 32)]
    for place, (index, score, x, y, *size) in enumerate(OBJECTS):
        (column, row), moves = np.divmod([x / 16, y / 16], 1)
        growth = np.divide(size, COCO_ANCHORS[3 + place % 3])
        fields = maps[1][place % 3, :, int(row), int(column)]
        fields[:2] = logit(moves if head == "yolov3" else (moves + 0.5) / 2)
        fields[2:4] = np.log(growth) if head == "yolov3" else logit(np.sqrt(growth) / 2)
        fields[4], fields[5 + index] = logit(0.95), logit(score / 0.95)
    return maps


@pytest.mark.parametrize("units", [1, UNITS], ids=["pixels", "fractions"])
def test_tables_are_told_apart(units):
    assert_finds(acl.detect(giving(table(3 * CELLS, 0.95, units)[None]), PICTURE))
    assert_finds(acl.detect(giving(table(CELLS, units=units).T[None]), PICTURE))
    assert_finds(acl.detect(giving(table(CELLS, units=units).T, shape=(3, HEIGHT, WIDTH)), PICTURE))
    assert_finds(acl.detect(giving(table(CELLS, units=units)[None]), PICTURE, head="yolov8"))
    finished = [(*corners(*box) / units, score, index) for index, score, *box in [*SURVIVORS, OBJECTS[3]]]
    assert_finds(acl.detect(giving([finished]), PICTURE))


def test_threshold_overlap_limit_and_labels():
    network = giving(table(CELLS).T[None])
    assert_finds(acl.detect(network, PICTURE, threshold=0.05, overlap=0.9), OBJECTS)
    assert_finds(acl.detect(network, PICTURE, threshold=0.05, limit=2))
    assert acl.detect(network, PICTURE, threshold=0.95) == []
    assert [found.label for found in acl.detect(network, PICTURE, labels=["cat", "dog"])] == [None, "cat"]


def test_a_quantized_table():
    steps = np.rint(table(CELLS).T[None] * 200).astype(np.int16) - 7
    assert_finds(acl.detect(giving(acl.Tensor(steps, quantization=acl.QuantizationInfo(1 / 200, -7))), PICTURE))


@pytest.mark.parametrize("head", ["yolov3", "yolov5"])
@pytest.mark.parametrize(
    "arrange",
    [
        lambda fields: fields.reshape(24, *fields.shape[2:]),
        lambda fields: fields.transpose(2, 3, 0, 1).reshape(*fields.shape[2:], 24),
        lambda fields: fields.transpose(0, 2, 3, 1),
        lambda fields: fields.transpose(0, 2, 3, 1).reshape(3, -1, 8),
    ],
)
def test_raw_maps(head, arrange):
    maps = [arrange(fields)[None] for fields in raw_maps(head)]
    assert_finds(acl.detect(giving(*maps[::-1]), PICTURE, head=head))
    assert_finds(acl.detect(giving(*maps[1:]), PICTURE, head=head, anchors=COCO_ANCHORS[3:]))


def cell_maps(head):
    """Each is (field, row, column). Objects take the maps in turn."""
    classes = 5 if head == "yolox" else 64
    maps = [np.full((classes + 3, HEIGHT // step, WIDTH // step), -30.0 * (head != "yolox")) for step in (8, 16, 32)]
    for place, (index, score, *box) in enumerate(OBJECTS):
        in_cells = np.divide(box, 8 << place % 3)
        column, row = cell = in_cells[:2].astype(int)
        fields = maps[place % 3][:, row, column]
        if head == "yolox":
            fields[:5], fields[5 + index] = (*in_cells[:2] - cell, *np.log(in_cells[2:]), 0.95), score / 0.95
        else:
            reaches = (corners(*in_cells) - np.tile(cell + 0.5, 2)) * (-1, -1, 1, 1)
            fields[:64] = np.log(np.clip(1 - np.abs(np.arange(16) - reaches[:, None]), 1e-12, 1)).ravel()
            fields[64 + index] = logit(score)
    return maps


@pytest.mark.parametrize("head", ["yolov8-dfl", "yolox"])
def test_raw_tables_of_cells(head, context):
    planes = np.hstack([fields.reshape(len(fields), -1) for fields in cell_maps(head)])
    for output in (planes, planes.T):
        network = giving(output[None], context=context)
        assert_finds(acl.detect(network, PICTURE, head=head))
        assert_finds(acl.detect(network, PICTURE, head=head, threshold=0.05, overlap=0.9), OBJECTS)


def test_raw_maps_of_distributions():
    maps = cell_maps("yolov8-dfl")
    apart = [part for fields in maps for part in (fields[64:], fields[:64])]
    for outputs in (maps[::-1], [fields.transpose(1, 2, 0) for fields in maps], apart):
        assert_finds(acl.detect(giving(*(output[None] for output in outputs)), PICTURE, head="yolov8-dfl"))
    with pytest.raises(acl.Error, match="expected 64 values for each cell's box"):
        acl.detect(giving(table(CELLS).T[None]), PICTURE, head="yolov8-dfl")


def test_ssd_heads(context):
    priors = np.random.default_rng(0).uniform(0.2, 0.6, (len(OBJECTS), 4))
    boxes = np.array([box for _, _, *box in OBJECTS]) / UNITS
    deltas = np.hstack([(boxes - priors)[:, :2] / priors[:, 2:] / 0.1, np.log(boxes / priors)[:, 2:] / 0.2])
    scores = np.full((len(OBJECTS), 5), 1e-9)
    for row, (index, score, *_) in zip(scores, OBJECTS, strict=True):
        row[0], row[1 + index] = 1 - score, score
    assert_finds(acl.detect(giving(deltas[None], np.log(scores)[None], context=context), PICTURE, priors=priors))
    decoded = giving(scores[None], corners(*boxes.T).T[None], context=context)
    assert_finds(acl.detect(decoded, PICTURE, head="ssd-decoded"))


@pytest.mark.parametrize("count", [0, 1, 2])
def test_finished_detections(count):
    rows = np.array([(index + 1, score, *corners(*box) / UNITS) for index, score, *box in SURVIVORS])
    boxes, classes, scores = rows[None][..., [3, 2, 5, 4]], rows[None, :, 0] - 1, rows[None, :, 1]
    for network in (
        giving(rows[:count], shape=(3, HEIGHT, WIDTH)),
        giving(np.insert(rows, 0, 0, axis=1)[:count]),
        giving(boxes, classes, scores, [count]),
        giving(scores, boxes, [count], classes),
    ):
        assert_finds(acl.detect(network, PICTURE), SURVIVORS[:count])


@pytest.mark.parametrize("options", [{}, {"fit": "letterbox"}, {"fit": "crop", "crop_fraction": 0.8}])
@pytest.mark.parametrize("size", [(300, 300), (200, 500)])
def test_boxes_return_to_the_pictures_pixels(options, size):
    picture, preprocess = np.zeros((*size, 3), np.uint8), acl.Preprocess(**options, fill=0)
    left, top = size[1] // 2 - 60, size[0] // 2 - 30
    picture[top : top + 70, left : left + 100] = 255
    rows, columns = np.nonzero(preprocess(picture, acl.TensorInfo((3, HEIGHT, WIDTH)))[0] > 0.5)
    seen = np.array([columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]) / UNITS
    [found] = acl.detect(giving([[1, 0.9, *seen]], shape=(3, HEIGHT, WIDTH)), picture, preprocess=preprocess)
    np.testing.assert_allclose(found.box, (left, top, left + 100, top + 70), atol=3)


@pytest.mark.parametrize(
    ("shapes", "options", "cause"),
    [
        ([(1, 1000)], {}, "do not show the kind of head"),
        ([(1, CELLS, 9)], {}, "do not show the kind of head"),
        ([(1, 24, 4, 6), (1, 24, 2, 3)], {}, "do not show the kind of head"),
        ([(1, 24, 4, 6), (1, 24, 2, 3)], {"head": "yolov3"}, "the model's anchors"),
        ([(1, 24, 5, 5)], {"head": "yolov3", "anchors": [1, 2]}, "maps over an input"),
        ([(1, 24, 4, 6)], {"head": "yolov3", "anchors": [1, 2, 3]}, "anchors is not some rows of 2"),
        ([(1, 9, 4), (1, 9, 2)], {}, "needs its priors"),
        ([(1, 9, 4), (1, 9, 2)], {"priors": np.ones((8, 4))}, "priors is not 9 rows"),
        ([(1, 9, 4)], {"head": "tflite"}, "expected boxes, classes"),
        ([(1, 9, 6)], {"head": "yolo"}, "head is 'yolo'"),
        ([(1, 9, 6)], {"threshold": 50}, "threshold is 50"),
    ],
)
def test_refusals(shapes, options, cause):
    with pytest.raises(acl.Error, match=cause):
        acl.detect(giving(*map(np.zeros, shapes)), PICTURE, **options)


def test_tflite_ssd_finds_the_cup(shared):
    network = acl.load(shared / "models/tflite_ssd_mobilenet_v1_uint8/model.tflite")
    cup = acl.detect(network, shared / "models/photos/coffee.png")[0]
    assert cup.index == 46
    np.testing.assert_allclose(cup.box, (170, 20, 410, 300), atol=30)


def test_the_command_prints_and_draws(shared, arm_compute, tmp_path):
    model, photo = shared / "models/ncnn_yolo_fastest/model.param", tmp_path / "astronaut.png"
    photo.write_bytes((shared / "models/photos/astronaut.png").read_bytes())
    [report] = json.loads(arm_compute("detect", model, photo, "--json").stdout)["pictures"]
    [person] = report["detections"]
    np.testing.assert_allclose(np.divide(person["box"], 512), (0.03, 0.13, 0.71, 0.98), atol=0.01)

    (tmp_path / "labels.txt").write_text("person\x1b[2J\nbicycle\n")
    result = arm_compute("detect", model, photo, "--labels", tmp_path / "labels.txt", "--draw", tmp_path / "boxes.png")
    assert result.stdout.splitlines()[1].endswith(r"person\x1b[2J")
    changed = (np.asarray(Image.open(tmp_path / "boxes.png")) != np.asarray(Image.open(photo).convert("RGB"))).any(
        axis=2
    )
    assert changed[200:400, int(person["box"][0])].all()
    assert not changed[200:400, 100:300].any()

    assert "would replace a picture" in arm_compute("detect", model, photo, "--draw", tmp_path).stderr
    assert "cannot hold a picture" in arm_compute("detect", model, photo, "--draw", tmp_path / "boxes.txt").stderr


def test_a_folder_is_drawn_with_its_subfolders(shared, arm_compute, tmp_path):
    for camera in ("front", "back"):
        (tmp_path / "photos" / camera).mkdir(parents=True)
        Image.new("RGB", (40, 30)).save(tmp_path / "photos" / camera / "1.png")
    (tmp_path / "photos/empty.jpg").touch()
    model = shared / "models/ncnn_yolo_fastest/model.param"
    result = arm_compute("detect", model, tmp_path / "photos", "--draw", tmp_path / "drawn")
    assert (result.returncode, result.stdout.count("nothing found"), result.stderr.count("empty.jpg")) == (1, 2, 1)
    assert {path.parent.name for path in tmp_path.glob("drawn/*/1.png")} == {"front", "back"}
