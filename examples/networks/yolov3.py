"""YOLOv3 (Redmon and Farhadi, 2018), for the 80 classes of COCO. The outputs are its three heads, undecoded."""

import arm_compute_py as acl
from arm_compute_py.runtime.functions import ActivationLayer, ArithmeticAddition, Scale
from networks.layers import Layers, join

HEAD_CHANNELS = 3 * (4 + 1 + 80)  # for each of three anchors: a box, its confidence and the classes


def yolov3(stream: acl.SubStream, layers: Layers) -> None:
    *_, fine, middle, _ = darknet53(stream, layers)
    for stride, channels, earlier in ((32, 512, None), (16, 256, middle), (8, 128, fine)):
        name = f"head{stride}"
        if earlier:
            unit(stream, layers, f"{name}.reduce", channels) << Scale(scale=2, interpolation="nearest")
            join(stream, stream, earlier)
        for index, size in enumerate((1, 3, 1, 3, 1)):
            unit(stream, layers, f"{name}.{index}", channels if size == 1 else 2 * channels, size)
        head = unit(acl.SubStream(stream), layers, f"{name}.5", 2 * channels, 3)
        stream.graph.output(layers.convolve(head, name, HEAD_CHANNELS).tail)


def darknet53(stream: acl.SubStream, layers: Layers) -> list[acl.SubStream]:
    """Returns a branch from the end of each stage."""
    unit(stream, layers, "stem", 32, 3)
    branches = []
    for stage, count in enumerate((1, 2, 8, 8, 4)):
        channels = 64 * 2**stage
        unit(stream, layers, f"stage{stage}.shrink", channels, 3, stride=2)
        for index in range(count):
            shortcut = acl.SubStream(stream)
            unit(stream, layers, f"stage{stage}.{index}.reduce", channels // 2)
            unit(stream, layers, f"stage{stage}.{index}.expand", channels, 3)
            stream << ArithmeticAddition().bind(stream, shortcut)
        branches.append(acl.SubStream(stream))
    return branches


def unit(
    stream: acl.SubStream, layers: Layers, name: str, channels: int, size: int = 1, stride: int = 1
) -> acl.SubStream:
    layers.convolve(stream, f"{name}.conv", channels, size, stride=stride, norm=f"{name}.bn")
    return stream << ActivationLayer("leaky_relu", alpha=0.1)
