"""How far int8, fp16 and bf16 move an ImageNet classifier's logits, beside ONNX Runtime's quantizer.

Crops and flips of half the photos calibrate both quantizers, and those of the other half judge them. Then the halves
change places. The exit status is 1 if we are further off than ONNX Runtime, or if 16 bits change a photo's top class.
"""

import argparse
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import onnxruntime
from matplotlib import cbook
from onnxruntime import quantization
from PIL import Image, ImageOps

import arm_compute_py as acl
from arm_compute_py.core.data_types import Array
from arm_compute_py.graph.preprocess import open_picture
from arm_compute_py.graph.samples import files_in

CROPS = 7
OURS, THEIRS = "int8, acl.quantize", "int8, ONNX Runtime"


class Feed(quantization.CalibrationDataReader):
    def __init__(self, name: str, arrays: Sequence[Array]) -> None:
        self._inputs = ({name: array} for array in arrays)

    def get_next(self) -> dict[str, Array] | None:
        return next(self._inputs, None)


def views_of(photo: Path) -> Iterator[Image.Image]:
    """The whole photo and seeded crops, each with its mirror image."""
    picture, generator = open_picture(photo), np.random.default_rng(0)
    for share in (1, *generator.uniform(0.6, 0.95, CROPS)):
        corner = generator.uniform(0, 1 - share, 2) * picture.size
        crop = picture.crop((*corner, *corner + share * np.array(picture.size)))
        yield from (crop, ImageOps.mirror(crop))


def our_logits(model: Path, arrays: Sequence[Array], precision: str | None = None) -> Array:
    with acl.load(model, precision=precision) as network:
        return np.concatenate([next(iter(network.run(array).values())) for array in arrays])


def their_logits(model: Path, arrays: Sequence[Array]) -> Array:
    session = onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"])
    return np.concatenate([session.run(None, {session.get_inputs()[0].name: array})[0] for array in arrays])


def quantized_runners(
    model: Path, name: str, calibration: Sequence[Array], folder: Path
) -> dict[str, Callable[[Sequence[Array]], Array]]:
    ours, plain, theirs = (folder / f"{stem}.onnx" for stem in ("ours", "plain", "theirs"))
    report = acl.quantize(model, ours, calibration)
    print(f"percentile {report.percentile}, in float: {[layer.name for layer in report.float_layers]}")
    acl.quantize(model, plain, calibration, method="minmax", tolerance=None)
    quantization.quantize_static(
        model, theirs, Feed(name, calibration), per_channel=True, activation_type=quantization.QuantType.QUInt8
    )
    return {
        OURS: partial(our_logits, ours),
        f"{OURS}, run by ONNX Runtime": partial(their_logits, ours),
        f"{OURS}, min-max and all layers": partial(our_logits, plain),
        THEIRS: partial(their_logits, theirs),
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="a trained classifier in ONNX, such as ResNet-50")
    parser.add_argument("photos", type=Path, help="a folder, to which matplotlib's grace_hopper.jpg is added")
    options = parser.parse_args()
    onnxruntime.disable_telemetry_events()
    photos = [*files_in(options.photos), Path(cbook.get_sample_data("grace_hopper.jpg", asfileobj=False))]
    [(name, info)] = acl.load(options.model).inputs.items()
    first, second = (
        [acl.Preprocess.imagenet()(view, info) for photo in half for view in views_of(photo)]
        for half in (photos[::2], photos[1::2])
    )

    expected = their_logits(options.model, first + second)
    logits: dict[str, Array] = {}
    for calibration, judged in ((second, first), (first, second)):
        with tempfile.TemporaryDirectory() as folder:
            for label, run in quantized_runners(options.model, name, calibration, Path(folder)).items():
                logits[label] = np.concatenate([logits.get(label, expected[:0]), run(judged)])
    logits |= {precision: our_logits(options.model, first + second, precision) for precision in ("fp16", "bf16")}

    errors = {label: np.linalg.norm(found - expected) / np.linalg.norm(expected) for label, found in logits.items()}
    same = {label: found.argmax(1) == expected.argmax(1) for label, found in logits.items()}
    whole_photos = slice(None, None, 2 * (CROPS + 1))
    print(f"{acl.Context().backend}, ONNX Runtime {onnxruntime.__version__}")
    for label, found in logits.items():
        print(
            f"{label:44} error {errors[label]:7.3%}  largest {np.abs(found - expected).max():6.3f}  same top class: "
            f"{same[label][whole_photos].sum()} of {len(photos)} photos, {same[label].sum()} of {len(expected)} views"
        )
    for precision in ("fp16", "bf16"):
        variants = [choice.variant for choice in acl.load(options.model, precision=precision).plan().choices]
        rounded = sum(variant.count("half") for variant in variants)
        print(f"{precision} ran in {rounded} layers, float32 in the others")
    keeps_classes = same["fp16"][whole_photos].all() and same["bf16"][whole_photos].all()
    return 0 if errors[OURS] <= errors[THEIRS] and keeps_classes else 1


if __name__ == "__main__":
    sys.exit(main())
