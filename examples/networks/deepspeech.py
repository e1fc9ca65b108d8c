"""Deep Speech (Hannun et al., 2014) in Mozilla's form, whose one recurrent layer is a forward LSTM.

The input is (batch, steps, 19 frames of 26 cepstral coefficients). The output has each step's odds of each symbol.
"""

import arm_compute_py as acl
from arm_compute_py.runtime.functions import LSTM, ActivationLayer, SoftmaxLayer
from networks.layers import Layers

UNITS = 2048
SYMBOLS = 29  # the letters, a space, an apostrophe and CTC's blank
CLIPPED_RELU = ActivationLayer("bounded_relu", alpha=20)


def deepspeech(stream: acl.SubStream, layers: Layers) -> None:
    for name in ("fc1", "fc2", "fc3"):
        layers.connect(stream, name, UNITS) << CLIPPED_RELU
    weights, recurrent = (layers.filters(f"lstm.weight_{side}_l0", (4 * UNITS, UNITS)) for side in ("ih", "hh"))
    bias = layers.array("lstm.bias_ih_l0", (4 * UNITS,)) + layers.array("lstm.bias_hh_l0", (4 * UNITS,))
    stream << LSTM(batch_first=True).bind(weights, recurrent, bias, name="lstm")
    layers.connect(stream, "fc4", UNITS) << CLIPPED_RELU
    layers.connect(stream, "out", SYMBOLS) << SoftmaxLayer().bind(name="symbols")
