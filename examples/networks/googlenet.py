"""GoogLeNet (Szegedy et al., 2014) as torchvision has it: with batch normalization, and 3 x 3 in place of 5 x 5."""

import arm_compute_py as acl
from arm_compute_py.runtime.functions import PoolingLayer
from networks.inception import unit
from networks.layers import GLOBAL_AVERAGE, Layers, join

# The channels of a module's 1 x 1 branch, of both layers of its two deep branches, and of its pooled branch.
STAGES = (
    {"3a": (64, 96, 128, 16, 32, 32), "3b": (128, 128, 192, 32, 96, 64)},
    {
        "4a": (192, 96, 208, 16, 48, 64),
        "4b": (160, 112, 224, 24, 64, 64),
        "4c": (128, 128, 256, 24, 64, 64),
        "4d": (112, 144, 288, 32, 64, 64),
        "4e": (256, 160, 320, 32, 128, 128),
    },
    {"5a": (256, 160, 320, 32, 128, 128), "5b": (384, 192, 384, 48, 128, 128)},
)


def googlenet(stream: acl.SubStream, layers: Layers) -> None:
    unit(stream, layers, "conv1", 64, 7, stride=2) << PoolingLayer("max", size=3, stride=2, ceil_mode=True)
    unit(stream, layers, "conv2", 64)
    unit(stream, layers, "conv3", 192, 3)
    for window, modules in zip((3, 3, 2), STAGES, strict=True):
        stream << PoolingLayer("max", size=window, stride=2, ceil_mode=True)
        for label, channels in modules.items():
            module(stream, layers, f"inception{label}", channels)
    layers.connect(stream << GLOBAL_AVERAGE, "fc", 1000)


def module(stream: acl.SubStream, layers: Layers, name: str, channels: tuple[int, ...]) -> None:
    direct, first, second, pooled = (acl.SubStream(stream) for _ in range(4))
    unit(direct, layers, f"{name}.branch1", channels[0])
    unit(first, layers, f"{name}.branch2.0", channels[1])
    unit(first, layers, f"{name}.branch2.1", channels[2], 3)
    unit(second, layers, f"{name}.branch3.0", channels[3])
    unit(second, layers, f"{name}.branch3.1", channels[4], 3)
    unit(pooled << PoolingLayer("max", size=3, padding=1), layers, f"{name}.branch4.1", channels[5])
    join(stream, direct, first, second, pooled)
