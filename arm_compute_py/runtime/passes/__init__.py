"""Rewrites of kernels and their memory. They know no Function, so every Function and back end has them."""

from collections.abc import Sequence

from arm_compute_py.core.kernel import Device
from arm_compute_py.core.opencl import OpenClDevice
from arm_compute_py.core.view import View
from arm_compute_py.runtime.passes.chains import fuse_chains
from arm_compute_py.runtime.passes.copies import elide_copies
from arm_compute_py.runtime.passes.dataflow import Dataflow
from arm_compute_py.runtime.passes.epilogues import fuse_epilogues
from arm_compute_py.runtime.passes.quantized_adds import fuse_quantized_adds
from arm_compute_py.runtime.passes.rectified import mark_rectified
from arm_compute_py.runtime.passes.separable import fuse_separable
from arm_compute_py.runtime.passes.stored_halves import store_halves
from arm_compute_py.runtime.program import Step


def optimize(
    steps: Sequence[Step], external: Sequence[View], device: Device | None = None, *, fuse: bool = True
) -> list[Step]:
    """`external` has the inputs and outputs, whose memory is the caller's. Unread steps are always dropped."""
    flow = Dataflow(steps, {view.storage for view in external})
    flow.remove_unread()
    for rewrite in (fuse_epilogues, fuse_chains, fuse_quantized_adds, elide_copies, mark_rectified) if fuse else ():
        rewrite(flow)
    if fuse and device:
        store_halves(flow, device)
    if fuse and isinstance(device, OpenClDevice):
        fuse_separable(flow, device)
    return list(flow.steps.values())
