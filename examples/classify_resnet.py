"""Builds ResNet-18 with the graph API, from timm's trained weights, and classifies a photo."""

import argparse
import sys
from dataclasses import replace
from pathlib import Path

from huggingface_hub import hf_hub_download
from matplotlib.cbook import get_sample_data
from safetensors.numpy import load_file

import arm_compute_py as acl
from arm_compute_py.tools.classification import classify, print_guesses
from arm_compute_py.tools.labels import read_labels
from arm_compute_py.tools.timing import benchmark
from networks.layers import Layers
from networks.resnet import resnet18

INPUT = acl.TensorInfo((1, 224, 224, 3), "float32")
# The network sees the whole photo, where the usual centre crop would cut off its edges.
PREPROCESS = replace(acl.Preprocess.imagenet(), fit="resize")


def main(picture: Path) -> None:
    pixels = PREPROCESS(picture, INPUT)
    stream = acl.Stream(INPUT)
    resnet18(stream, Layers(load_file(hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors"))))
    network = stream.finalize()
    labels = read_labels(hf_hub_download("microsoft/resnet-50", "config.json"))

    print(picture.name)
    print_guesses(classify(network, pixels, labels=labels))
    median = benchmark(network, pixels, runs=20).statistics["p50"]
    print(f"{median:.1f} ms a picture, the median of 20 runs on {network.context.backend}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("picture", nargs="?", type=Path, default=get_sample_data("grace_hopper.jpg", asfileobj=False))
    try:
        main(parser.parse_args().picture.expanduser())
    except acl.Error as error:
        sys.exit(f"error: {error}")
