"""Races many models, each against its format's own runtime, to see whether our speed is general.

They are the float models and ncnn's benchmark graphs in ../shared, and the race's networks at odd sizes and at batch 8.
`make_models.py` in ../shared/race writes those networks.
"""

import argparse
import re
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

sys.path.append(str(Path(__file__).parents[1] / "tests/graph"))  # for the seeded weights

import numpy as np
from race import PeerFailure, add_race_options, peer_for, race, random_inputs, summary
from race_engines import OWN_RUNTIMES, Arrays

SHARED = Path(__file__).resolve().parents[2] / "shared"
QUANTIZED = re.compile(r"int8|qdq")
GRAPH_SIZES = re.compile(r"\| `(.+\.param)` \| (\d+) x (\d+) x (\d+) \|")
# A picture's height and width, or a text's length.
ODD_SIZES = {
    "minilm/model.onnx": (77,),
    "mobilenet/model.param": (161, 97),
    "mobilenet/model.tflite": (199, 301),
    "mobilenet_v2/model.onnx": (97, 131),
    "mobilenet_v2/model.tflite": (257, 193),
    "mobilenet_yolo/model.onnx": (319, 447),
    "resnet18/model.onnx": (113, 175),
    "resnet18/model.param": (263, 211),
    "resnet50/model.onnx": (199, 301),
    "squeezenet/model.onnx": (331, 173),
    "squeezenet/model.tflite": (131, 149),
}
BATCH = 8
BATCHED = ("*/model.onnx", "mobilenet_v2/model.tflite", "resnet18/model.tflite", "squeezenet/model.tflite")


class Entrant(NamedTuple):
    name: str
    source: Path
    prepare: Callable[[Path], tuple[Path, Arrays]]
    """From a folder to write in, the model and its inputs."""


def case_inputs(model: Path) -> Arrays:
    """Real ones, in the model's layout."""
    case = np.load(model.with_name("case.npz"))
    return {key.removeprefix("in/"): case[key] for key in case if key.startswith("in/")}


def published() -> Iterator[Entrant]:
    for model in sorted(SHARED.glob("models/*/model.*")):
        if model.suffix in OWN_RUNTIMES and not QUANTIZED.search(model.parent.name):
            yield Entrant(model.parent.name, model, lambda folder, model=model: (model, case_inputs(model)))


def ncnn_graphs() -> Iterator[Entrant]:
    def seeded(source: Path, shape: tuple[int, ...], folder: Path) -> tuple[Path, Arrays]:
        from ncnn_models import param_text, write_model  # here, since it imports ncnn, and each round imports this file

        _, counts, *layers = source.read_text().splitlines()
        model = write_model(folder, param_text(layers[: int(counts.split()[0])]))  # ncnn ignores any others
        return model, random_inputs(
            model, dict.fromkeys(re.findall(r"(?m)^Input +\S+ +0 1 (\S+)", model.read_text()), shape)
        )

    for name, *shape in GRAPH_SIZES.findall((SHARED / "ncnn-graphs/README.md").read_text()):
        source = SHARED / "ncnn-graphs" / name
        yield Entrant(name, source, partial(seeded, source, tuple(map(int, shape))))


def resized(model: Path, batch: int, size: tuple[int, ...], folder: Path) -> tuple[Path, Arrays]:
    """Its case's inputs, which are channels first, repeated or cut to fit."""
    inputs = {}
    for name, array in case_inputs(model).items():
        for axis, extent in [(0, batch), *enumerate(size, array.ndim - len(size))]:
            array = array.take(range(extent), axis, mode="wrap")
        inputs[name] = {".onnx": array, ".param": array[0], ".tflite": np.moveaxis(array, 1, -1)}[model.suffix].copy()
    return model, inputs


def odd_sizes(networks: Path) -> Iterator[Entrant]:
    for name, size in ODD_SIZES.items():
        label = f"{name} at {'x'.join(map(str, size))}"
        yield Entrant(label, networks / name, partial(resized, networks / name, 1, size))


def batches(networks: Path) -> Iterator[Entrant]:
    for model in sorted(model for pattern in BATCHED for model in networks.glob(pattern)):
        yield Entrant(f"{model.relative_to(networks)} at batch {BATCH}", model, partial(resized, model, BATCH, ()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("networks", type=Path, help="the folder that make_models.py wrote")
    parser.add_argument("--only", default="", metavar="PATTERN", help="a regular expression to find in the names")
    add_race_options(parser, rounds=1, seconds=0.4)
    options = parser.parse_args()
    if not (SHARED.is_dir() and options.networks.is_dir()):
        parser.error(f"expected the folders {SHARED} and {options.networks}")

    groups = {
        "published models": published(),
        "ncnn's graphs": ncnn_graphs(),
        "odd sizes": odd_sizes(options.networks),
        f"batch {BATCH}": batches(options.networks),
    }
    results: dict[str, dict[str, float]] = {}
    for group, entrants in groups.items():
        for name, source, prepare in entrants:
            if re.search(options.only, name) and peer_for(source, options):
                try:
                    with tempfile.TemporaryDirectory() as folder:
                        speedup = race(name, *prepare(Path(folder)), options)
                    results.setdefault(group, {})[name] = speedup
                except PeerFailure as failure:
                    print(f"left out: {failure}", flush=True)
    if not results:
        parser.error("no model is left to race")
    results["all"] = {name: speedup for speedups in results.values() for name, speedup in speedups.items()}
    for group, speedups in results.items():
        print(f"{group} ({len(speedups)}): {summary(speedups)}")


if __name__ == "__main__":
    main()
