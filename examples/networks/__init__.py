"""Well-known networks on the Stream API. Each is a function that appends its layers to a stream."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import arm_compute_py as acl
from networks.alexnet import alexnet
from networks.deepspeech import deepspeech
from networks.googlenet import googlenet
from networks.inception import inception_v3
from networks.layers import Layers
from networks.mobilenet import mobilenet_v1, mobilenet_v2
from networks.resnet import resnet18, resnet50, resnext50
from networks.shufflenet import shufflenet_v2
from networks.squeezenet import squeezenet
from networks.srcnn import srcnn
from networks.ssd import ssd_mobilenet
from networks.vgg import vgg
from networks.yolov3 import yolov3


class Architecture(NamedTuple):
    append_to: Callable[[acl.SubStream, Layers], None]
    input_shape: tuple[int, ...] = (1, 224, 224, 3)

    def graph(self, layers: Layers, input_shape: Sequence[int] | None = None) -> acl.Graph:
        stream = acl.Stream(acl.TensorInfo(input_shape or self.input_shape, "float32"))
        self.append_to(stream, layers)
        if not stream.graph.outputs:
            stream.graph.output(stream.tail, "output")
        return stream.graph


NETWORKS = {
    "alexnet": Architecture(alexnet),
    "deepspeech": Architecture(deepspeech, (1, 16, 19 * 26)),
    "googlenet": Architecture(googlenet),
    "inception_v3": Architecture(inception_v3, (1, 299, 299, 3)),
    "mobilenet_v1": Architecture(mobilenet_v1),
    "mobilenet_v2": Architecture(mobilenet_v2),
    "resnet18": Architecture(resnet18),
    "resnet50": Architecture(resnet50),
    "resnext50": Architecture(resnext50),
    "shufflenet_v2": Architecture(shufflenet_v2),
    "squeezenet": Architecture(squeezenet),
    "srcnn": Architecture(srcnn, (1, 300, 300, 3)),
    "ssd_mobilenet": Architecture(ssd_mobilenet, (1, 300, 300, 3)),
    "vgg16": Architecture(partial(vgg, repeats=(2, 2, 3, 3, 3))),
    "vgg19": Architecture(partial(vgg, repeats=(2, 2, 4, 4, 4))),
    "yolov3": Architecture(yolov3, (1, 416, 416, 3)),
}
