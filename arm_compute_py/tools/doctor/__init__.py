"""What this machine offers the library, what is wrong with it, and how to fix that."""

from pathlib import Path

from arm_compute_py.tools.doctor.drivers import check_device_nodes, check_drivers
from arm_compute_py.tools.doctor.finding import Finding
from arm_compute_py.tools.doctor.host import check_cache, check_cpu
from arm_compute_py.tools.doctor.opencl import check_opencl

__all__ = ["Finding", "diagnose"]


def diagnose(root: Path = Path("/")) -> list[Finding]:
    """Drivers are loaded in other processes, so one that crashes or hangs is only a finding.

    ICD files, GPU libraries and device nodes are looked for under `root`.
    """
    return [*check_cpu(), *check_drivers(root), *check_device_nodes(root), *check_opencl(), *check_cache()]
