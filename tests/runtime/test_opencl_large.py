"""The programs that OpenCL builds only for large operands, which validation's small cases never reach."""

import pytest

from arm_compute_py.runtime import functions
from arm_compute_py.validation import Case, Operand
from arm_compute_py.validation.trial import Trial

CASES = {
    "short rows, several to a work-group": Case(functions.SoftmaxLayer(), (821, 40)),
    "rows too long to hold": Case(functions.LogSoftmaxLayer(), (2, 20001)),
    "ragged rows": Case(functions.LayerNorm(), (91, 387), (387,), (387,)),
    "columns": Case(functions.ArgMinMaxLayer(axis=0), (701, 50)),
    "one sum in parts": Case(functions.ReduceMean(), (40001,)),
    "running sums": Case(functions.CumSum(), Operand((21, 1601), dtype="int32")),
    "no vectors": Case(functions.ChannelShuffleLayer(2), (1, 3, 60001, 6)),
    "quads of channels": Case(functions.Scale(size=(45, 47), interpolation="bilinear"), (2, 20, 31, 8)),
}


@pytest.mark.parametrize("name", CASES)
def test_a_large_operand(opencl, name):
    trial = Trial(CASES[name], seed=0)
    trial.verify(trial.run(opencl).outputs)
