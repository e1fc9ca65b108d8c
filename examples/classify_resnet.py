"""Builds ResNet-18 with the graph API, from timm's trained weights, and classifies a photo."""

import argparse
import sys
from dataclasses import replace
from pathlib import Path

from huggingface_hub import hf_hub_download
from matplotlib.cbook import get_sample_data
from safetensors.numpy import load_file

import arm_compute_py as acl
from arm_compute_py.runtime.functions import (
    ActivationLayer,
    ArithmeticAddition,
    BatchNormalizationLayer,
    ConvolutionLayer,
    FullyConnectedLayer,
    PoolingLayer,
)
from arm_compute_py.tools.classification import classify, print_guesses
from arm_compute_py.tools.labels import read_labels
from arm_compute_py.tools.timing import benchmark

INPUT = acl.TensorInfo((1, 224, 224, 3), "float32")
# The network sees the whole photo, where the usual centre crop would cut off its edges.
PREPROCESS = replace(acl.Preprocess.imagenet(), fit="resize")


def resnet18(weights) -> acl.Network:
    """Layers are written as they were trained. `finalize` fuses norms, activations and sums into the convolutions."""

    def convolve(stream, convolution, norm, stride=1):
        filters = weights[f"{convolution}.weight"]
        statistics = [weights[f"{norm}.{part}"] for part in ("running_mean", "running_var", "bias", "weight")]
        layer = ConvolutionLayer(stride=stride, padding=filters.shape[-1] // 2, weights_layout="OIHW")
        return stream << layer.bind(filters, name=convolution) << BatchNormalizationLayer().bind(*statistics)

    def residual_block(stream, name, stride):
        shortcut = acl.SubStream(stream)
        if stride > 1:
            convolve(shortcut, f"{name}.downsample.0", f"{name}.downsample.1", stride)
        convolve(stream, f"{name}.conv1", f"{name}.bn1", stride) << ActivationLayer("relu")
        convolve(stream, f"{name}.conv2", f"{name}.bn2")
        stream << ArithmeticAddition().bind(stream, shortcut) << ActivationLayer("relu")

    stream = acl.Stream(INPUT)
    convolve(stream, "conv1", "bn1", stride=2) << ActivationLayer("relu")
    stream << PoolingLayer("max", size=3, stride=2, padding=1)
    for stage, stride in enumerate((1, 2, 2, 2), start=1):
        residual_block(stream, f"layer{stage}.0", stride)
        residual_block(stream, f"layer{stage}.1", stride=1)
    stream << PoolingLayer("average") << FullyConnectedLayer().bind(weights["fc.weight"], weights["fc.bias"])
    return stream.finalize()


def main(picture: Path) -> None:
    pixels = PREPROCESS(picture, INPUT)
    network = resnet18(load_file(hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors")))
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
