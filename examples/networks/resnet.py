"""ResNet (He et al., 2015) and ResNeXt (Xie et al., 2016). A bottleneck has its stride in the 3 x 3 convolution.

Layers are written as they were trained. `finalize` fuses norms, activations and sums into the convolutions.
"""

from collections.abc import Callable
from functools import partial

import arm_compute_py as acl
from arm_compute_py.runtime.functions import ArithmeticAddition, PoolingLayer
from networks.layers import GLOBAL_AVERAGE, RELU, Layers, depth


def basic(stream: acl.SubStream, layers: Layers, name: str, channels: int, stride: int) -> None:
    layers.convolve(stream, f"{name}.conv1", channels, 3, stride=stride, norm=f"{name}.bn1") << RELU
    layers.convolve(stream, f"{name}.conv2", channels, 3, norm=f"{name}.bn2")


def bottleneck(
    stream: acl.SubStream, layers: Layers, name: str, channels: int, stride: int, *, groups: int = 1, widening: int = 1
) -> None:
    inner = channels * widening
    layers.convolve(stream, f"{name}.conv1", inner, norm=f"{name}.bn1") << RELU
    layers.convolve(stream, f"{name}.conv2", inner, 3, stride=stride, groups=groups, norm=f"{name}.bn2") << RELU
    layers.convolve(stream, f"{name}.conv3", 4 * channels, norm=f"{name}.bn3")


def resnet(stream: acl.SubStream, layers: Layers, *, block: Callable[..., None], repeats: tuple[int, ...]) -> None:
    layers.convolve(stream, "conv1", 64, 7, stride=2, norm="bn1") << RELU
    stream << PoolingLayer("max", size=3, stride=2, padding=1)
    for stage, count in enumerate(repeats):
        for index in range(count):
            name, stride = f"layer{stage + 1}.{index}", 2 if stage and not index else 1
            shortcut = acl.SubStream(stream)
            block(stream, layers, name, 64 * 2**stage, stride)
            if shortcut.info != stream.info:
                projection = f"{name}.downsample"
                layers.convolve(shortcut, f"{projection}.0", depth(stream), stride=stride, norm=f"{projection}.1")
            stream << ArithmeticAddition().bind(stream, shortcut) << RELU
    layers.connect(stream << GLOBAL_AVERAGE, "fc", 1000)


resnet18 = partial(resnet, block=basic, repeats=(2, 2, 2, 2))
resnet50 = partial(resnet, block=bottleneck, repeats=(3, 4, 6, 3))
resnext50 = partial(resnet50, block=partial(bottleneck, groups=32, widening=2))
