"""A small classifier, ported line by line from the Arm Compute Library's C++. docs/from-acl.md has the original."""

import numpy as np

import arm_compute_py as acl
from arm_compute_py.runtime.functions import ConvolutionLayer, FullyConnectedLayer, PoolingLayer, SoftmaxLayer

# TensorShape(W=40, H=32, C=3, N=1) in NCHW. Reversed, it describes the same bytes.
SOURCE = acl.TensorInfo((1, 3, 32, 40), "float32")
# TensorShape(5, 3, 3, 8): eight filters of three channels, three rows and five columns.
CONVOLUTION = ConvolutionLayer(layout="NCHW", weights_layout="OIHW", stride=(1, 2), padding=(1, 2), activation="relu")
POOLING = PoolingLayer(layout="NCHW", kind="max", size=2, stride=2)


def with_functions(picture, filters, biases, matrix, context=None):
    """As with NEConvolutionLayer and the rest: configure once, and then run."""
    features = CONVOLUTION.validate(SOURCE, filters, biases)
    pooled = POOLING.validate(features)
    logits = FullyConnectedLayer().validate(pooled, matrix)
    layers = [
        CONVOLUTION.configure(SOURCE, filters, biases, context=context),
        POOLING.configure(features, context=context),
        FullyConnectedLayer().configure(pooled, matrix, context=context),
        SoftmaxLayer(axis=-1).configure(logits, context=context),
    ]
    tensor = picture
    for layer in layers:
        tensor = layer.run(tensor)
    return tensor


def with_a_stream(picture, filters, biases, matrix, context=None):
    """As with graph::frontend::Stream, which can also fuse layers and share their memory."""
    stream = acl.Stream(SOURCE, name="picture")
    stream << CONVOLUTION.bind(filters, biases) << POOLING << FullyConnectedLayer().bind(matrix)
    stream << SoftmaxLayer().bind(name="scores")
    return stream.finalize(context=context).run(picture)["scores"]


def random_operands():
    rng = np.random.default_rng(0)
    shapes = [SOURCE.shape, (8, 3, 3, 5), (8,), (10, 8 * 16 * 10)]
    return [rng.normal(0, 0.2, shape).astype(np.float32) for shape in shapes]


if __name__ == "__main__":
    print(with_functions(*random_operands()))
    print(with_a_stream(*random_operands()))
