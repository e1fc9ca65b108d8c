"""Print the objects that a YOLO or SSD model finds in pictures, and draw them.

A file that cannot be used is reported, and the others are still searched. The exit status is then 1.
"""

import argparse
import os
from pathlib import Path

from arm_compute_py.core.errors import Error
from arm_compute_py.graph.detection import DEFAULT_LIMIT, DEFAULT_OVERLAP, DEFAULT_THRESHOLD, Detection, detect
from arm_compute_py.graph.detection.forms import FORMS
from arm_compute_py.graph.graph import read_array
from arm_compute_py.graph.samples import PICTURE_SUFFIXES
from arm_compute_py.tools.drawing import draw_detections, save_picture
from arm_compute_py.tools.labels import read_labels
from arm_compute_py.tools.model_options import add_model_options, add_picture_options, network_from, preprocess_from
from arm_compute_py.tools.options import add_json_option, positive_integer
from arm_compute_py.tools.picture_files import find_files, report_each
from arm_compute_py.tools.printing import print_table, printable

EXAMPLES = (
    "yolov8n.onnx street.jpg --fit letterbox --labels coco.txt --draw boxes.png",
    "ssd.tflite photos/ --threshold 0.5 --draw drawn/",
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_options(parser)
    parser.add_argument("pictures", nargs="+", metavar="picture", help="a picture, a folder or a glob")
    parser.add_argument("--labels", metavar="FILE", help="class names, without a background")
    parser.add_argument("--draw", type=Path, metavar="PATH", help="the picture with boxes, or a folder for several")
    parser.add_argument(
        "--threshold", type=float, default=DEFAULT_THRESHOLD, help="lowest score (default: %(default)s)"
    )
    parser.add_argument(
        "--overlap", type=float, default=DEFAULT_OVERLAP, help="most IoU in a class (default: %(default)s)"
    )
    parser.add_argument(
        "--limit", type=positive_integer, default=DEFAULT_LIMIT, help="most boxes (default: %(default)s)"
    )
    parser.add_argument("--head", type=str.lower, choices=FORMS, help="where the outputs' shapes do not tell")
    parser.add_argument("--anchors", type=_anchors, metavar="W,H,...", help="of raw YOLO maps, the finest map's first")
    parser.add_argument("--priors", type=Path, metavar="FILE", help="of a raw SSD head, as a .npy file")
    add_picture_options(parser, preset="plain")
    add_json_option(parser)


def execute(arguments: argparse.Namespace) -> int:
    pictures = find_files(arguments.pictures, PICTURE_SUFFIXES)
    are_several = len(pictures) > 1 or pictures != arguments.pictures
    drawings = _drawing_paths(arguments.draw, pictures, are_several=are_several) if arguments.draw else {}
    options = {name: getattr(arguments, name) for name in ("threshold", "overlap", "limit", "head", "anchors")}
    labels = read_labels(arguments.labels) if arguments.labels else None
    priors = read_array(arguments.priors) if arguments.priors else None
    preprocess, network = preprocess_from(arguments), network_from(arguments)

    def find(picture: str) -> list[Detection]:
        detections = detect(network, picture, preprocess=preprocess, labels=labels, priors=priors, **options)
        if drawings:
            save_picture(drawings[picture], draw_detections(picture, detections))
        return detections

    return report_each(pictures, find, _print, json_key="detections" if arguments.json else None)


def _print(picture: str, detections: list[Detection]) -> None:
    print(printable(picture) + ("" if detections else ": nothing found"))
    print_table(map(_row, detections))


def _row(detection: Detection) -> tuple[object, ...]:
    left, top, right, bottom = map(round, detection.box)
    return f"{detection.score:8.2%}", detection.index, f"({left}, {top}) to ({right}, {bottom})", detection.label or ""


def _anchors(text: str) -> list[float]:
    try:
        return [float(word) for word in text.replace(",", " ").split()]
    except ValueError:
        raise argparse.ArgumentTypeError(f"got {text!r}, expected widths and heights such as 10,13,16,30") from None


def _drawing_paths(destination: Path, pictures: list[str], *, are_several: bool) -> dict[str, Path]:
    """Drawings keep their pictures' names, and where two have one name, their subfolders too."""
    sources = {picture: Path(picture).parent.resolve() / Path(picture).name for picture in pictures}
    if not (are_several or destination.is_dir()):
        paths = dict.fromkeys(sources, destination)
    elif len({source.name for source in sources.values()}) == len(sources):
        paths = {picture: destination / source.name for picture, source in sources.items()}
    else:
        root = os.path.commonpath([source.parent for source in sources.values()])
        paths = {picture: destination / source.relative_to(root) for picture, source in sources.items()}
    places = {path.resolve() for path in paths.values()} - {source.resolve() for source in sources.values()}
    if len(places) < len(paths):
        raise Error(f"{destination}: a drawing would replace a picture or another drawing, expected a place of its own")
    return paths
